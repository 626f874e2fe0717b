"""Faults in a study's design that show in its protocol alone."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.hindsight import reads_the_future
from vtharness.contracts.protocol import Arm, AtEvent, Design, FirstUse, Landmark
from vtharness.contracts.time import ANY_TIME, Clock

# A criterion's id, a rule, and whether an eligible patient must meet it or must not.
Demand = tuple[str, rules.Truth, bool]

_AGES = range(131)
_QUALIFIERS = ("labels", "dose", "lasting", "ongoing", "other_arm", "era", "first_ever", "after_gap", "near")


def design_warnings(
    design: Design | None, arms: tuple[Arm, ...], criteria: Mapping[str, rules.Rule | None], clock: Clock
) -> list[str]:
    """`criteria` are by id."""
    found = []
    looks_back = any(one.side == "before" for one in find(tuple(criteria.values()), rules.Observed))
    if isinstance(design, FirstUse) and not design.washout and not looks_back:
        found.append("First use has no washout or prior observation, so it may not be new use.")
    found += [
        f"{name} reads past time zero, which can cause immortal-time bias."
        for name, rule in criteria.items()
        if reads_the_future(rule, design, clock)
    ]
    found += [
        f"{name} rests on what happens after time zero, which can cause immortal-time bias."
        for name, events in _entering(design, arms)
        if reads_the_future(events, design, clock)
    ]
    demands = [
        demand
        for name, rule in criteria.items()
        if rule and not isinstance(rule, rules.Unrecordable)
        for demand in _demands(name, rule, name.startswith("I"))
    ]
    found += dict.fromkeys(_contradictions(demands))
    return found + (list(_emptied_arms(arms, demands)) if isinstance(design, FirstUse) else [])


def _entering(design: Design | None, arms: tuple[Arm, ...]) -> Iterator[tuple[str, object]]:
    """What decides who enters, and in which arm."""
    assigned = None
    if isinstance(design, Landmark):
        yield "The landmark's event", design.anchor
    if isinstance(design, AtEvent):
        yield "The event at time zero", (design.anchor, design.provided)
        assigned = design.anchor and (design.assigned or ANY_TIME)
    for arm in arms:
        yield f"The arm {arm.name}", arm.events.model_copy(update={"window": assigned})


def _demands(name: str, rule: rules.Truth, must_hold: bool) -> Iterator[Demand]:
    if isinstance(rule, rules.Not):
        yield from _demands(name, rule.rule, not must_hold)
    elif isinstance(rule, rules.AllOf | rules.AnyOf) and isinstance(rule, rules.AllOf) == must_hold:
        for part in rule.rules:
            yield from _demands(name, part, must_hold)
    else:
        yield name, rule, must_hold


def _contradictions(demands: list[Demand]) -> Iterator[str]:
    for one, other in combinations(demands, 2):
        if _exclude_each_other(one, other) or _exclude_each_other(other, one):
            subject = (
                f"{one[0]} contradicts itself"
                if one[0] == other[0]
                else f"{one[0]} and {other[0]} contradict each other"
            )
            yield f"{subject}, so nobody can be eligible."


def _exclude_each_other(one: Demand, other: Demand) -> bool:
    (_, rule, must_hold), (_, second, second_holds) = one, other
    if not must_hold:
        return False
    match rule, second:
        case rules.Sex(), rules.Sex():
            return (rule == second) != second_holds
        case rules.Exists(), rules.Exists() if not second_holds:
            return _lies_within(rule.events, second.events)
        case rules.Compare(), rules.Compare() if rule.value == second.value:
            limits = find((rule.test, second.test), rules.Limit)
            near = [limit.value + step for limit in limits for step in (-1e-6, 0, 1e-6)]
            numbers = near if isinstance(rule.value, rules.Summary | rules.StayLength) else [*_AGES, *map(round, near)]
            is_possible = any(_passes(n, rule.test) and _passes(n, second.test) == second_holds for n in numbers)
            return len({limit.unit for limit in limits}) == 1 and not is_possible
    return rule == second and not second_holds


def _passes(number: float, test: tuple[rules.Range, ...]) -> bool:
    return any(
        (not one.lower or number > one.lower.value or (one.lower.inclusive and number == one.lower.value))
        and (not one.upper or number < one.upper.value or (one.upper.inclusive and number == one.upper.value))
        for one in test
    )


def _lies_within(events: rules.Events, others: rules.Events) -> bool:
    inner, outer = events.window, others.window
    if not inner or not outer or events.records != others.records or not {*events.concepts} <= {*others.concepts}:
        return False
    # The first of a list is not the first of a longer one, nor are their eras the same.
    if (events.era or others.is_by_sequence) and events.model_copy(update={"window": outer}) != others:
        return False
    if inner.model_copy(update={"start": outer.start}) != outer or not _is_no_narrower(others, events):
        return False
    if not outer.start or inner.start == outer.start:
        return True
    first, wider = inner.start and inner.start.offset, outer.start.offset
    is_alike = inner.start and inner.start.anchor == outer.start.anchor
    return bool(is_alike and first and wider and first.rough_minutes > wider.rough_minutes)


def _is_no_narrower(events: rules.Events, other: rules.Events) -> bool:
    """It has no qualifier that the other lacks."""
    return all(getattr(events, name) in ((), None, False, getattr(other, name)) for name in _QUALIFIERS)


def _emptied_arms(arms: tuple[Arm, ...], demands: list[Demand]) -> Iterator[str]:
    """The dose that sets time zero is itself an event on or before it."""
    for name, rule, must_hold in demands:
        window = rule.events.window if isinstance(rule, rules.Exists) and not must_hold else None
        end = (
            window.end
            if window and not (window.stay or window.observed or window.holds in ("end", "throughout"))
            else None
        )
        if isinstance(rule, rules.Exists) and end and end.inclusive and not (end.offset and end.offset.amount):
            for arm in arms:
                is_same = len({arm.events.records, rule.events.records} - {()}) < 2
                # What starts at time zero is in current use then.
                is_same &= _is_no_narrower(rule.events.model_copy(update={"ongoing": False}), arm.events)
                is_same &= not rule.events.is_by_sequence or arm.events.concepts == rule.events.concepts
                if is_same and end.anchor == "time_zero" and {*arm.events.concepts} <= {*rule.events.concepts}:
                    yield f"{name} counts the treatment at time zero itself, so it removes all of the arm {arm.name}."
