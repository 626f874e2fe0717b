"""Whether two readings of a passage mean the same, however each is built."""

from collections.abc import Callable, Hashable, Mapping
from itertools import product

from vtharness.contracts import rules
from vtharness.contracts.base import Contract, find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Landmark
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs

Truths = Mapping[Hashable, bool]
Test = Callable[[Truths], bool]

_MOST_FACTS = 12


def agree(one: Contract, other: Contract, terms: Terminology) -> bool:
    if isinstance(one, briefs.CriterionReading) and isinstance(other, briefs.CriterionReading):
        return one.if_unknown == other.if_unknown and are_equivalent(one.rule, other.rule, terms)
    return _gist(one, terms) == _gist(other, terms)


def _gist(reading: Contract, terms: Terminology) -> object:
    def of(events: rules.Events | None) -> object:
        return events and ({part for concept in events.concepts for part in _parts(concept, terms)}, _manner(events))

    match reading:
        case briefs.ArmsReading():
            return [of(arm.events) for arm in reading.arms]
        case briefs.TimeZeroReading(time_zero=Landmark() as design):
            return of(design.anchor), design.after, design.period
    assert isinstance(reading, briefs.TimeZeroReading)
    return reading.time_zero.model_dump(exclude={"text"})


def _parts(concept: Concept, terms: Terminology) -> list[Hashable]:
    """Codes decide what a concept is, and a class is its members."""
    if concept.codes:
        return [(code.system, code.first, code.last) for code in concept.codes]
    return list(terms.ingredients(concept.name) if concept.domain == "drug" else ()) or [concept.name]


def are_equivalent(one: rules.Rule, other: rules.Rule, terms: Terminology) -> bool:
    """By their truth tables. The parts that both always test together count as one fact."""
    groups = [set(_all_parts(events, terms)) for events in find((one, other), rules.Events)]
    facts: dict[Hashable, None] = {}

    def fact(*key: Hashable) -> Test:
        facts[key] = None
        return lambda truths: truths[key]

    def within(subject: Hashable, ranges: tuple[rules.Range, ...]) -> Test:
        def above(limit: rules.Limit, is_strict: bool) -> Test:
            return fact(subject, limit.value, limit.unit, is_strict)

        ends = [
            (
                above(part.lower, not part.lower.inclusive) if part.lower else None,
                above(part.upper, part.upper.inclusive) if part.upper else None,
            )
            for part in ranges
        ]
        return lambda truths: any((not low or low(truths)) and not (high and high(truths)) for low, high in ends)

    def key_of(events: rules.Events) -> Hashable:
        return frozenset(_all_parts(events, terms)), _manner(events)

    def test(rule: rules.Rule) -> Test:
        parts = [test(part) for part in getattr(rule, "rules", ())]
        match rule:
            case rules.Not():
                inner = test(rule.rule)
                return lambda truths: not inner(truths)
            case rules.IfThen():
                return test(rules.AnyOf(rules=(rules.Not(rule=rule.condition), rule.then)))
            case rules.AllOf() | rules.AnyOf() | rules.AtLeast():
                needed = {"all_of": len(parts), "any_of": 1}.get(rule.kind) or getattr(rule, "count", 0)
                return lambda truths: sum(part(truths) for part in parts) >= needed
            case rules.Exists(events=events):
                kinds = {tuple(part in group for group in groups) for part in _all_parts(events, terms)}
                each = [fact(kind, _manner(events)) for kind in kinds]
                return lambda truths: any(part(truths) for part in each)
            case rules.Compare(value=rules.Count() as count):
                return within((key_of(count.events), count.of == "days"), rule.test)
            case rules.Compare(value=rules.Summary() as summary):
                return within((key_of(summary.events), summary.statistic), rule.test)
            case rules.Compare():
                return within(rule.value, rule.test)
        return fact(rule)

    tests = test(one), test(other)
    if len(facts) > _MOST_FACTS:
        return one == other
    rows = (dict(zip(facts, row, strict=True)) for row in product((False, True), repeat=len(facts)))
    return all(tests[0](row) == tests[1](row) for row in rows)


def _manner(events: rules.Events) -> Hashable:
    """All but the concepts: records, window and qualifiers."""
    return tuple(value for name, value in events if name != "concepts")


def _all_parts(events: rules.Events, terms: Terminology) -> list[Hashable]:
    return [part for concept in events.concepts for part in _parts(concept, terms)]
