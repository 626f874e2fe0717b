"""Whether two readings of a passage mean the same, however each is built."""

from collections.abc import Callable, Hashable, Mapping
from itertools import product

from vtharness.contracts import rules
from vtharness.contracts.base import Contract, find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import AtEvent, Landmark
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import briefs
from vtharness.reasoners.model.things import flags_of

Truths = Mapping[Hashable, bool]
Test = Callable[[Truths], bool]

_MOST_FACTS = 12


def agree(one: Contract, other: Contract, terms: Terminology) -> bool:
    if isinstance(one, briefs.CriterionReading) and isinstance(other, briefs.CriterionReading):
        return one.if_unknown == other.if_unknown and are_equivalent(one.rule, other.rule, terms)
    designs = [getattr(each, "time_zero", None) for each in (one, other)]
    provided = [each.provided for each in designs if isinstance(each, AtEvent) and each.provided]
    is_provided_alike = len(provided) < 2 or are_equivalent(provided[0], provided[1], terms)
    return is_provided_alike and _gist(one, terms) == _gist(other, terms)


def _gist(reading: Contract, terms: Terminology) -> object:
    def of(events: rules.Events | None) -> object:
        return events and _key(events, terms)

    match reading:
        case briefs.ArmsReading():
            return [of(arm.events) for arm in reading.arms]
        case briefs.TimeZeroReading(time_zero=Landmark() | AtEvent() as design):
            rest = design.model_dump(exclude={"text", "anchor", "provided"})
            return of(design.anchor), bool(getattr(design, "provided", None)), rest
    assert isinstance(reading, briefs.TimeZeroReading)
    return reading.time_zero.model_dump(exclude={"text"})


def _parts(concept: Concept, terms: Terminology) -> list[Hashable]:
    """Codes decide what a concept is, and a class is its members."""
    domain = "diagnosis" if concept.domain == "coded" else concept.domain
    rest = domain, *(value for name, value in concept if name not in ("domain", "name", "codes"))
    codes: list[Hashable] = [(code.system, code.first, code.last, flags_of(code)) for code in concept.codes]
    # An exception holds within its own list, and a name finds records that no one code does.
    if concept.by_name or any(code.excluded for code in concept.codes):
        return [(frozenset(codes), rest)]
    names = (terms.ingredients(concept.name) if concept.domain == "drug" else ()) or (concept.name,)
    return [(part, rest) for part in codes or names]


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
            # The first of A or B is not the first of A or the first of B.
            case rules.Exists(events=events) if events.is_by_sequence:
                return fact(_key(events, terms))
            case rules.Exists(events=events):
                kinds = {tuple(part in group for group in groups) for part in _all_parts(events, terms)}
                each = [fact(kind, _manner(events, terms)) for kind in kinds]
                return lambda truths: any(part(truths) for part in each)
            case rules.Compare(value=rules.Count() as count):
                return within((_key(count.events, terms), count.of or "moments"), rule.test)
            case rules.Compare(value=rules.Summary() as summary):
                return within((_key(summary.events, terms), summary.statistic), rule.test)
            case rules.Compare():
                return within(rule.value, rule.test)
        return fact(rule)

    tests = test(one), test(other)
    if len(facts) > _MOST_FACTS:
        return one == other
    rows = (dict(zip(facts, row, strict=True)) for row in product((False, True), repeat=len(facts)))
    return all(tests[0](row) == tests[1](row) for row in rows)


def _key(events: rules.Events, terms: Terminology) -> Hashable:
    return frozenset(_all_parts(events, terms)), _manner(events, terms)


def _manner(events: rules.Events, terms: Terminology) -> Hashable:
    """All but the concepts: records, window, qualifiers and the events that they are tied to."""
    ties = (tuple(_key(value, terms) if name == "events" else value for name, value in one) for one in events.near)
    return frozenset(ties), *(value for name, value in events if name not in ("concepts", "near"))


def _all_parts(events: rules.Events, terms: Terminology) -> list[Hashable]:
    return [part for concept in events.concepts for part in _parts(concept, terms)]
