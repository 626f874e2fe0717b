"""Puts cohort definitions together as the arms and outcomes of one protocol."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from vtharness.contracts import rules
from vtharness.contracts.base import first_problem
from vtharness.contracts.endpoints import Outcome, RiskWindow
from vtharness.contracts.errors import InputError
from vtharness.contracts.protocol import Arm, AtEvent, Criterion, Protocol
from vtharness.documents.circe import exits, logic
from vtharness.documents.circe.cohorts import Cohort, opened, read_cohort
from vtharness.documents.circe.nodes import Node
from vtharness.documents.circe.shared_entry import tell_apart
from vtharness.documents.concept_sets import parsed

_ONE_ARM = "a person in several cohorts is in the one entered first, and in none if two are entered on one day"
_FIRST_OF_ANY = "only the earliest entry event of any arm is tried, so a person who fails there enters no other arm"


def protocol_of(arms: Sequence[tuple[Path, str]], outcomes: Sequence[tuple[Path, str]] = ()) -> Protocol:
    """Each file comes with its text. The first arm is the treatment, and the first outcome the primary one."""
    try:
        return _protocol(
            [read_cohort(_root(path, text), path.stem) for path, text in arms],
            [opened(_root(path, text), path.stem) for path, text in outcomes],
        )
    except ValidationError as error:
        raise InputError(f"{arms[0][0]} cannot be made a protocol: {first_problem(error)}.") from None


def _root(path: Path, text: str) -> Node:
    found = parsed(text, str(path))
    if not isinstance(found, dict) or "PrimaryCriteria" not in found:
        raise InputError(f'{path} is no ATLAS cohort definition: it has no "PrimaryCriteria". Export it as JSON again.')
    return Node(found, path.name)


def _protocol(cohorts: list[Cohort], outcome_cohorts: list[Cohort]) -> Protocol:
    time_zero = _time_zero(cohorts)
    window = _follow_up(cohorts) if outcome_cohorts else RiskWindow()
    for one in cohorts if not outcome_cohorts else ():
        exits.without_follow_up(one)
    outcomes = tuple(
        Outcome(
            id=f"O{place}",
            text=one.name,
            role="secondary" if place > 1 else "primary",
            rule=rule,
            prior=prior,
            **dict(window),
        )
        for place, one in enumerate(outcome_cohorts, start=1)
        for rule, prior in [exits.outcome_of(one)]
    )
    for one in (*cohorts, *outcome_cohorts):
        one.root.name_the_unread()
    criteria = _criteria(cohorts)
    return Protocol(
        title=" versus ".join(one.name for one in cohorts),
        arms=tuple(Arm(name=one.name, text=f"{one.name}: {one.events.name}", events=one.events) for one in cohorts),
        time_zero=time_zero,
        criteria=tuple(criteria),
        outcomes=outcomes,
        places={one.id: place for one, place in criteria.items()},
        not_carried=tuple(omission for one in (*cohorts, *outcome_cohorts) for omission in one.root.omissions),
    )


def _time_zero(cohorts: list[Cohort]) -> AtEvent:
    first, which = cohorts[0], cohorts[0].which
    if cohorts[1:]:
        first.root.omit("PrimaryCriteria", _ONE_ARM, decisive=False)
        # With one possible entry each, to prefer the eligible is to take each cohort as it is.
        strict = [one for one in cohorts if one.which == "first_qualifying" and one.criteria and not one.has_one_entry]
        which = "first_qualifying" if strict else "first_eligible"
        for one in strict[:1]:
            one.root.omit("PrimaryCriteria", _FIRST_OF_ANY)
        tell_apart(cohorts)
    provided = first.provided
    if any(one.provided != provided for one in cohorts):
        provided = logic.all_of([_in_arm(one, one.provided) for one in cohorts if not isinstance(one.provided, bool)])
    text = "The first entry event" + " at which every rule is met" * (which == "first_eligible")
    return AtEvent(text=text, which=which, provided=None if isinstance(provided, bool) else provided)


def _in_arm(cohort: Cohort, rule: rules.Truth) -> rules.Truth:
    return rules.IfThen(condition=rules.InArm(arm=cohort.name), then=rule)


def _criteria(cohorts: list[Cohort]) -> dict[Criterion, str]:
    """With the place of each. A rule that every arm has stands once."""
    found: dict[rules.Truth, tuple[str, str]] = {}
    for cohort in cohorts:
        for title, rule, place in cohort.criteria:
            if all(any(rule == other for _, other, _ in one.criteria) for one in cohorts):
                found.setdefault(rule, (title, place))
            else:
                found.setdefault(_in_arm(cohort, rule), (f"In {cohort.name}: {title}", place))
    return {
        Criterion(id=f"I{order}", order=order, text=title, rule=rule): place
        for order, (rule, (title, place)) in enumerate(found.items(), start=1)
    }


def _follow_up(cohorts: list[Cohort]) -> RiskWindow:
    first, *others = [exits.follow_up(one, [other for other in cohorts if other is not one]) for one in cohorts]
    for cohort, window in zip(cohorts[1:], others, strict=True):
        if window != first:
            cohort.root.omit("EndStrategy", f'every arm is followed as "{cohorts[0].name}" is')
    return first
