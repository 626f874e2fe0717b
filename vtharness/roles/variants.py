"""A named variant as a reading of its own, which the other roles plan as they do the study's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import TypeVar, get_args

from pydantic import ValidationError

from vtharness.contracts import rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.endpoints import DEVIATIONS, Analysis, Contrast, Outcome
from vtharness.contracts.errors import InputError
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.generated import Family, Generated, usual_families
from vtharness.contracts.hindsight import reads_the_future
from vtharness.contracts.joining import UNTIL_RISK_STARTS, before_risk, with_stopping
from vtharness.contracts.protocol import Arm, Criterion, Landmark, Variant, in_order
from vtharness.contracts.time import MINUTES, Bound, Duration, Window
from vtharness.roles.endpoints import Endpoints
from vtharness.roles.reading import Reading

C = TypeVar("C", Criterion, Analysis)

# The criteria that a variant adds are numbered from here, far from the study's own.
_ADDED = 901
# These hold for one way of adjusting, and so lapse with it.
_OF_THE_ADJUSTMENT = ("estimand", "truncate", "caliper", "caliper_scale", "ratio", "strata", "conditional")


def named_apart(variants: Sequence[Variant], earlier: Iterable[Sequence[Variant]]) -> tuple[Variant, ...]:
    """A name that is taken, also by the study's own contrasts, gets a number."""
    taken = {PRIMARY, *get_args(Contrast), *(one.name.casefold() for group in earlier for one in group)}
    found = []
    for one in variants:
        names = chain([one.name], (f"{one.name} {number}" for number in count(2)))
        found.append(one.model_copy(update={"name": next(name for name in names if name.casefold() not in taken)}))
        taken.add(found[-1].name.casefold())
    return tuple(found)


def varied(reading: Reading, entry: str, variant: Variant) -> Reading:
    """Raises `InputError` if the variant does not fit the study."""
    design = reading.time_zero
    assert design
    if strangers := set(variant.drops) - {one.id for one in reading.criteria}:
        raise InputError(f"The study has no criterion {min(strangers)}.")
    criteria = [one for one in reading.criteria if one.id not in variant.drops]
    endpoints = reading.endpoints
    if variant.landmark:
        if not isinstance(design, Landmark):
            raise InputError("It moves the landmark, but time zero is no landmark.")
        criteria = [_criterion_at(one, design, variant.landmark) for one in criteria]
        passages = {name: _moved(one, design, variant.landmark) for name, one in endpoints.passages.items()}
        endpoints = replace(endpoints, passages=passages, analysis=_moved(endpoints.analysis, design, variant.landmark))
        design = design.model_copy(update={"after": variant.landmark})
    if variant.period:
        design = design.model_copy(update={"period": variant.period})
    added = [
        one.model_copy(update={"id": f"{one.id[0]}{place}", "order": place})
        for place, one in enumerate(variant.adds, start=_ADDED)
    ]
    if variant.records and all(one.domain != "drug" for arm in reading.all_arms for one in arm.events.concepts):
        raise InputError("It changes which records of a drug count, but the arms are no drugs.")
    return replace(
        reading,
        subjects=reading.subjects | {one.id: reading.subjects[entry] for one in added},
        arms={name: tuple(_recorded(arm, variant) for arm in arms) for name, arms in reading.arms.items()},
        time_zero=design,
        criteria=in_order((*(_of_the_arms(one, reading, variant) for one in criteria), *added)),
        alternatives={},
        endpoints=_endpoints(endpoints, entry, variant),
    )


def _recorded(arm: Arm, variant: Variant) -> Arm:
    if not variant.records or all(one.domain != "drug" for one in arm.events.concepts):
        return arm
    return arm.model_copy(update={"events": arm.events.model_copy(update={"records": variant.records})})


def _of_the_arms(criterion: Criterion, reading: Reading, variant: Variant) -> Criterion:
    """A criterion on the arms' own events, such as "received neither", follows them to the other kind of record."""
    of_arms = {concept: arm.events.records for arm in reading.all_arms for concept in arm.events.concepts}

    def change(events: rules.Events) -> rules.Events:
        is_same = all(one.domain == "drug" and of_arms.get(one) == events.records for one in events.concepts)
        return events.model_copy(update={"records": variant.records}) if is_same else events

    return rewrite(criterion, rules.Events, change) if variant.records else criterion


def _criterion_at(criterion: Criterion, design: Landmark, after: Duration) -> Criterion:
    moved, other = _moved(criterion, design, after), design.model_copy(update={"after": after})
    if _is_late(moved, other) and not _is_late(criterion, design):
        raise InputError(
            f"With the landmark at {words.duration(after)}, {criterion.id} would read past time zero. "
            f"Drop {criterion.id} in this variant, and add it with a shorter window."
        )
    return moved


def _is_late(criterion: Criterion, design: Landmark) -> bool:
    return reads_the_future(criterion.rule, design, "timestamp" if design.after.is_elapsed else "date")


def _moved(part: C, design: Landmark, after: Duration) -> C:
    """Windows that run from the landmark's event to time zero still do, and so does a stay that lasts until then."""
    length = design.after.rough_minutes
    stays: list[str] = [one.name for one in design.anchor.concepts]

    def bound(one: Bound) -> Bound:
        minutes = one.offset.rough_minutes if one.offset else None
        if minutes == length and one.anchor in ("landmark_event", *stays):
            return one.model_copy(update={"offset": after})
        return one.model_copy(update={"offset": -after}) if minutes == -length and one.anchor == "time_zero" else one

    def stay(one: rules.Compare) -> rules.Compare:
        value = one.value
        if not isinstance(value, rules.StayLength) or value.encounter not in stays:
            return one

        def limit(end: rules.Limit) -> rules.Limit:
            is_it = end.value * MINUTES[value.unit] == length
            return end.model_copy(update={"value": after.rough_minutes / MINUTES[value.unit]}) if is_it else end

        return rewrite(one, rules.Limit, limit)

    def score(one: rules.Score) -> rules.Score:
        """A grade by a total, such as a day's urine, holds only for the window's old length."""
        if not one.organs or rewrite(one, Bound, bound) == one:
            return one
        groups = (tuple(grade for grade in group if not _has_a_total(grade)) for group in one.groups)
        return one.model_copy(update={"groups": tuple(groups)})

    if not length:
        return part
    graded = rewrite(part, rules.Score, score)
    moved = rewrite(rewrite(graded, Bound, bound), rules.Compare, stay)
    if any(_has_a_total(one) and one not in find(moved, rules.Compare) for one in find(graded, rules.Compare)):
        raise InputError("It would hold a total over another window to the same limit.")
    try:
        return moved.model_validate(moved.model_dump())
    except ValidationError:
        raise InputError(
            f"With the landmark at {words.duration(after)}, a window would end before it starts."
        ) from None


def _has_a_total(part: object) -> bool:
    return any(one.statistic == "total" for one in find(part, rules.Summary))


def _endpoints(endpoints: Endpoints, entry: str, variant: Variant) -> Endpoints:
    """Without subgroups, and with negative controls only where they calibrate."""
    stated, whole = variant.analysis or Analysis(), endpoints.analysis
    changes = {name: cell for name, cell in stated if name != "text" and cell not in (None, ())}
    if changes.get("adjustment", whole.adjustment) != whole.adjustment:
        changes = dict.fromkeys(_OF_THE_ADJUSTMENT) | changes
    changes["contrasts"] = (stated.contrasts or whole.contrasts)[:1]
    window = variant.follow_up
    if window and not stated.contrasts and any(one.at in DEVIATIONS for one in window.censoring):
        changes["contrasts"] = tuple(one for one in whole.contrasts[:1] if one != "intention_to_treat")
    _check_windows(stated, whole)
    passages = {name: _kept(one, variant) for name, one in endpoints.passages.items()}
    whole = _kept(whole, variant)
    changes |= {
        "covariates": (*whole.covariates, *stated.covariates),
        "generated": _both(whole.generated, stated.generated),
    }
    analysis = whole.model_copy(update=changes)
    outcomes = [one for one in endpoints.outcomes if analysis.calibrate or one.role != "negative_control"]
    return replace(
        endpoints,
        outcomes=[_followed(one, variant, analysis) for one in outcomes],
        analysis=analysis,
        passages=passages | ({entry: stated} if stated.covariates or stated.generated else {}),
    )


def _kept(analysis: Analysis, variant: Variant) -> Analysis:
    """A covariate of the variant replaces the study's of the same name."""
    if variant.own_covariates:
        return analysis.model_copy(update={"covariates": (), "generated": None, "subgroups": ()})
    names = {one.name.casefold() for one in variant.analysis.covariates} if variant.analysis else set()
    covariates = tuple(one for one in analysis.covariates if one.name.casefold() not in names)
    return analysis.model_copy(update={"covariates": covariates, "subgroups": ()})


def _both(study: Generated | None, added: Generated | None) -> Generated | None:
    if not study or not added:
        return study or added
    return Generated(
        families=tuple(dict.fromkeys((*(study.families or usual_families()), *added.families))),
        without=(*study.without, *added.without),
        rarest=study.rarest if added.rarest is None else added.rarest,
    )


def _check_windows(stated: Analysis, study: Analysis) -> None:
    """With no window, a covariate would read the whole record, where the study's own may all have a look-back."""
    windows = [one.window for one in find(stated, Family) if not one.is_of_the_person]
    windows += [one.window for one in rules.outer_events(stated.covariates)]
    has_look_back = any(one.start for one in find((study.covariates, study.generated), Window))
    if has_look_back and not all(windows):
        raise InputError('Give each of its covariates a window, such as "in the 90 days before time zero".')


def _followed(outcome: Outcome, variant: Variant, analysis: Analysis) -> Outcome:
    window, censoring = variant.follow_up, {one.at: one for one in outcome.censoring}
    stopping = censoring.get("stopping")
    if analysis.contrasts == ("intention_to_treat",):
        censoring = {at: one for at, one in censoring.items() if at not in DEVIATIONS}
    changes: dict[str, object] = {"horizon": None} if variant.open_ended else {}
    if window:
        censoring |= {one.at: one for one in with_stopping(window.censoring, stopping)}
        changes |= {name: cell for name in ("start", "horizon") if (cell := getattr(window, name))}
        if window.start and outcome.prior == before_risk(UNTIL_RISK_STARTS, outcome.start):
            changes["prior"] = before_risk(UNTIL_RISK_STARTS, window.start)
    try:
        return Outcome.model_validate(dict(outcome) | changes | {"censoring": tuple(censoring.values())})
    except ValueError:
        raise InputError(f"In it, the risk window of {outcome.id} would end before it starts.") from None
