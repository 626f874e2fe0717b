"""A score of organ failure that the skills define, as a rule: each organ's worst grade in a window."""

from vtharness.contracts import rules
from vtharness.contracts.concepts import Concept
from vtharness.contracts.errors import InputError
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.knowledge.facts import Grade
from vtharness.knowledge.terminology import Terminology

_THEN = Bound(anchor="row", inclusive=True)


def of_organs(terms: Terminology, name: str, window: Window) -> rules.Score:
    entry = terms.scores[name]
    assert entry.look_back
    if window.is_history:
        window = Window(start=Bound(offset=-entry.look_back, inclusive=True), end=window.end)
    takes_totals = _minutes(window) == entry.look_back.rough_minutes
    groups = {
        organ: tuple(
            rules.Points(points=one.points, rule=_rule(terms, one, window))
            for one in grades
            if takes_totals or not one.total
        )
        for organ, grades in entry.organs.items()
    }
    if empty := [organ for organ, group in groups.items() if not group]:
        raise InputError(f'In the score "{name}", "{empty[0]}" needs a grade that is no total.')
    return rules.Score(name=name, groups=tuple(groups.values()), organs=tuple(groups))


def _rule(terms: Terminology, grade: Grade, window: Window) -> rules.Truth:
    if grade.of not in terms.measurements:
        raise InputError(f'A score in the skills grades "{grade.of}", which is not under `measurements`.')
    events = rules.Events(concepts=(Concept(domain="measurement", name=grade.of),), window=window)
    test = (_range(grade, terms.measurements[grade.of].unit),)
    if grade.total:
        # A low total says nothing of a patient who was watched for only a part of the window.
        watched = [rules.Exists(events=events.model_copy(update={"window": one})) for one in _outer_quarters(window)]
        total = rules.Compare(value=rules.Summary(events=events, statistic="total"), test=test)
        return rules.AllOf(rules=(total, *watched))
    if grade.running:
        events = events.model_copy(update={"window": window.model_copy(update={"holds": "any_part"})})
        return rules.AllOf(rules=(rules.Exists(events=events), rules.Results(events=events, test=test)))
    if grade.during:
        supported = events.model_copy(update={"near": (_during(terms, grade.during),)})
        return rules.AllOf(rules=(rules.Exists(events=supported), rules.Results(events=supported, test=test)))
    return rules.Results(events=events, test=test)


def _range(grade: Grade, unit: str | None) -> rules.Range:
    def limit(value: float | None, inclusive: bool) -> rules.Limit | None:
        return None if value is None else rules.Limit(value=value, inclusive=inclusive, unit=unit)

    return rules.Range(lower=limit(grade.above, False) or limit(grade.at_least, True), upper=limit(grade.below, False))


def _during(terms: Terminology, name: str) -> rules.Near:
    if name not in terms.conditions:
        raise InputError(f'A score in the skills asks for "{name}", which is not under `conditions`.')
    procedure = Concept(domain="procedure", name=name, codes=terms.suggested_codes(name), by_name=True)
    return rules.Near(
        events=rules.Events(concepts=(procedure,), window=Window(start=_THEN, end=_THEN, holds="any_part"))
    )


def _offset(bound: Bound) -> int:
    return bound.offset.rough_minutes if bound.offset else 0


def _minutes(window: Window) -> int | None:
    """Its length, if that is the same elapsed time for every patient."""
    start, end = window.start, window.end
    if not start or not end or start.anchor != end.anchor:
        return None
    is_elapsed = all(bound.offset.is_elapsed for bound in window.bounds if bound.offset)
    return _offset(end) - _offset(start) if is_elapsed else None


def _outer_quarters(window: Window) -> list[Window]:
    assert window.start and window.end
    first, last = _offset(window.start), _offset(window.end)

    def at(minutes: int, like: Bound) -> Bound:
        hours, rest = divmod(minutes, 60)
        offset = Duration(amount=minutes, unit="minutes") if rest else Duration(amount=hours, unit="hours")
        return Bound(anchor=like.anchor, offset=offset, inclusive=True)

    quarter = (last - first) // 4
    return [
        window.model_copy(update={"end": at(first + quarter, window.start)}),
        window.model_copy(update={"start": at(last - quarter, window.end)}),
    ]
