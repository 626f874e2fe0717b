"""Finishes clauses about how things stand at time zero: age, sex, place and observation."""

from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Window
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.drafts import (
    ALL,
    NOW,
    WEAK_PAST,
    Clause,
    Edge,
    Misfit,
    Tested,
    When,
)
from vtharness.reasoners.builtin.qualifiers import length_of
from vtharness.reasoners.builtin.truths import sex_named, some

ADULT = rules.Compare(value=rules.Age(), test=(rules.Range(lower=rules.Limit(value=18, inclusive=True)),))


def _now(clause: Clause) -> None:
    if clause.of(When):
        raise Misfit


def age(clause: Clause) -> rules.Truth:
    _now(clause)
    parts: list[rules.Truth] = [rules.Sex(sex=sex_named(thing.name)) for thing in clause.subjects.things if thing.name]
    tests = clause.of(Tested)
    if not tests or any(test.bare or test.glue in ("BY", "FOR") for test in tests):
        raise Misfit
    by_sex = []
    for test in tests:
        edges = [edge for pair in test.ranges for edge in pair if edge]
        if any(edge.amount.unit not in (None, "age", "years") for edge in edges):
            raise Misfit("Age is counted in years.")
        ranges = tuple(rules.Range(lower=_plain(lower), upper=_plain(upper)) for lower, upper in test.ranges)
        aged = rules.Compare(value=rules.Age(), test=ranges)
        by_sex.append(some(ALL, [rules.Sex(sex=sex_named(test.sex)), aged]) if test.sex else aged)
    return some(ALL, [*parts, some(1, by_sex)])


def adult(clause: Clause) -> rules.Truth:
    _now(clause)
    parts = [age(clause)] if clause.of(Tested) else []
    return some(ALL, parts if any(map(has_lowest_age, parts)) else [ADULT, *parts])


def sex(clause: Clause) -> rules.Truth | None:
    _now(clause)
    sexes = {thing.name for thing in clause.subjects.things}
    return None if len(sexes) > 1 or "any" in sexes else rules.Sex(sex=sex_named(min(sexes)))


def alive(clause: Clause) -> rules.Truth:
    _now(clause)
    return rules.Not(rule=rules.Exists(events=rules.Events(concepts=(DEATH,), window=ON_OR_BEFORE)))


def place(clause: Clause) -> rules.Truth:
    if clause.of(Tested):
        return _stay_length(clause)
    if "so_far" in clause.marks:
        raise Misfit
    if clause.of(When):
        raise Misfit('Being in a unit is tested at time zero. For a window, write "an admission in ...".')
    kinds = [rules.InEncounter.model_validate({"encounter": thing.name}) for thing in clause.subjects.things]
    return some(clause.subjects.needed, kinds)


def _stay_length(clause: Clause) -> rules.Truth:
    (thing, *others), windows = clause.subjects.things, {when.window for when in clause.of(When)}
    so_far = bool(windows or clause.marks & (NOW | {"so_far", "still"}))
    if others or windows - {BEFORE} or (so_far and "total" in clause.marks):
        raise Misfit
    if clause.subjects.family == "place" and clause.of(Tested)[0].glue != "FOR":
        raise Misfit
    test, unit = length_of(clause)
    until = "time_zero" if so_far else "discharge" if "total" in clause.marks else None
    return rules.Compare(
        value=rules.StayLength.model_validate({"encounter": thing.name, "until": until, "unit": unit}), test=test
    )


def observation(clause: Clause) -> rules.Truth:
    windows = {when.window for when in clause.of(When)}
    after = bool(windows) and windows <= {Window(start=Bound(inclusive=inclusive)) for inclusive in (True, False)}
    if (after or not windows) and "new" in clause.marks:
        raise Misfit
    if not after and not windows <= {BEFORE, ON_OR_BEFORE}:
        raise Misfit
    is_follow_up = clause.subjects.family == "follow_up"
    if not windows and not clause.marks & (WEAK_PAST | NOW) and not is_follow_up:
        raise Misfit("It does not say whether the observation comes before or after time zero.")
    tests = clause.of(Tested)
    if len(tests) != 1 or len(tests[0].ranges) > 1 or all(tests[0].ranges[0]):
        raise Misfit
    lower, upper = tests[0].ranges[0]
    edge = lower or upper
    assert edge
    unit, strictly_more = edge.amount.unit, edge.inclusive != bool(lower)
    if unit not in ("days", "weeks", "months", "years") or (strictly_more and unit != "days"):
        raise Misfit
    length = Duration.model_validate({"amount": whole(edge.amount.number) + strictly_more, "unit": unit})
    observed = rules.Observed(side="after" if after or (is_follow_up and not windows) else "before", at_least=length)
    return observed if lower else rules.Not(rule=observed)


def _plain(edge: Edge | None) -> rules.Limit | None:
    return rules.Limit(value=edge.amount.number, inclusive=edge.inclusive) if edge else None


def has_lowest_age(rule: rules.Truth) -> bool:
    if isinstance(rule, rules.AllOf):
        return any(map(has_lowest_age, rule.rules))
    return (
        isinstance(rule, rules.Compare) and isinstance(rule.value, rules.Age) and all(part.lower for part in rule.test)
    )
