"""The fifth role: each outcome's follow-up, the covariates and subgroups, and the estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.endpoints import DEVIATIONS, Analysis, CalendarYear, Covariate, Outcome, Subgroup
from vtharness.contracts.errors import InputError
from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.hindsight import reads_the_future
from vtharness.contracts.method_words import in_effect
from vtharness.contracts.plans import UNPLANNED, AnalysisPlan, Choice, CohortPlan, CovariatePlan, OutcomePlan
from vtharness.contracts.time import BEFORE
from vtharness.roles.eligibility import settled
from vtharness.roles.endpoints import NO_ESTIMATE, SET_ASIDE, Endpoints
from vtharness.roles.follow_up import OutcomePlanner, stays_of
from vtharness.roles.loop import Blocked, Loop, Subject

T = TypeVar("T")
P = TypeVar("P", OutcomePlan, CovariatePlan)

_LEAVE_OUT = "leave it out"
_NOT_BEFORE = "It reads past time zero, where treatment may already have changed it. End its window at time zero."


@dataclass(frozen=True)
class PlannedAnalysis:
    plan: AnalysisPlan
    subjects: dict[str, Subject]
    """By entry. The plan is tentative while one has a question."""


def parts_of(endpoints: Endpoints) -> list[object]:
    """What must be grounded."""
    if not endpoints.outcomes or endpoints.analysis.not_followed:
        return []
    traits = [_with_windows(one.rule) for one in _traits(endpoints.analysis)]
    return [*endpoints.outcomes, *(stay for one in endpoints.outcomes for stay in stays_of(one)), *traits]


def plan_analysis(
    loop: Loop, endpoints: Endpoints, words: Mapping[str, str], grounding: Grounding, cohort: CohortPlan | None
) -> PlannedAnalysis:
    """`words` are by entry."""
    if not cohort or not parts_of(endpoints):
        return PlannedAnalysis(AnalysisPlan(), {})
    entries = [*(one.id for one in endpoints.outcomes), *endpoints.passages]
    subjects = {name: Subject(loop, "Endpoint", name, words[name]) for name in entries}
    analysis, outcomes = endpoints.analysis, []

    def plan_outcome(outcome: Outcome, trial: Subject) -> OutcomePlan:
        planner = OutcomePlanner(trial, subjects[entries[0]], grounding, cohort)
        return planner.plan(outcome, bool(set(analysis.contrasts) - {"intention_to_treat"}))

    for outcome in endpoints.outcomes:
        if plan := _attempt(subjects[outcome.id], partial(plan_outcome, outcome), "", (SET_ASIDE,)):
            outcomes.append(plan)
    planned: dict[type, list[CovariatePlan]] = {Covariate: [], Subgroup: []}
    for entry, passage in endpoints.passages.items():
        for trait in _traits(passage):
            kind = planned[type(trait)]
            if all(one.text.casefold() != trait.name.casefold() for one in kind):
                identity = f"{type(trait).__name__[0]}{len(kind) + 1}"
                planner = partial(_plan_trait, identity=identity, trait=trait, grounding=grounding, cohort=cohort)
                ways_out = (NO_ESTIMATE, _LEAVE_OUT) if isinstance(trait, Covariate) else (_LEAVE_OUT,)
                kind += filter(None, [_attempt(subjects[entry], planner, trait.name, ways_out)])
    given_up = [
        choice for subject in subjects.values() for choice in subject.choices if choice.topic.startswith(UNPLANNED)
    ]
    if not outcomes or any(choice.value == NO_ESTIMATE for choice in given_up):
        return PlannedAnalysis(AnalysisPlan(choices=tuple(given_up)), subjects)
    variants, defaults = _methods(analysis, bool(planned[Covariate]), outcomes)
    whole = AnalysisPlan.model_validate(
        {
            "outcomes": outcomes,
            "primary_id": next((one.outcome.id for one in outcomes if one.outcome.id == _primary(endpoints)), None),
            "covariates": planned[Covariate],
            "subgroups": planned[Subgroup],
            "variants": variants,
            "choices": (*given_up, *defaults),
        }
    )
    return PlannedAnalysis(whole, subjects)


def _attempt(subject: Subject, planner: Callable[[Subject], P], name: str, ways_out: tuple[str, ...]) -> P | None:
    """The five products do not rest on this role, so what it cannot plan is a question with a way out."""
    trial = replace(subject, choices=[], questions=[], answers=[])
    plan: P | None
    try:
        plan = planner(trial)
    except (Blocked, InputError) as error:
        why = trial.questions.pop().text if isinstance(error, Blocked) else str(error)
        # An option that only stands in may be what fails.
        if not any(one.options and not one.default for one in trial.questions):
            topic = f"{UNPLANNED}: {name or subject.about}"
            subject.ask(topic, f"{name}: {why}" if name else why, ways_out, ways_out[0], is_exact=True)
            return None
        plan = None
    subject.questions += [one for one in trial.questions if all(one.id != other.id for other in subject.questions)]
    subject.answers += trial.answers
    subject.choices += [one for one in trial.choices if one not in subject.choices]
    return plan.model_copy(update={"choices": tuple(trial.choices)}) if plan else None


def _primary(endpoints: Endpoints) -> str | None:
    """The first outcome that is called so, else the first with no role."""
    ranked = (one.id for role in ("primary", None) for one in endpoints.outcomes if one.role == role)
    return next(ranked, None)


def _traits(analysis: Analysis) -> list[Covariate | Subgroup]:
    return [*analysis.covariates, *analysis.subgroups]


def _with_windows(rule: T) -> T:
    return rewrite(rule, rules.Events, lambda one: one if one.window else one.model_copy(update={"window": BEFORE}))


def _plan_trait(
    subject: Subject, identity: str, trait: Covariate | Subgroup, grounding: Grounding, cohort: CohortPlan
) -> CovariatePlan:
    if isinstance(trait.rule, CalendarYear):
        if any("shifted_dates" in grounding.bindings[name].caveats for name in cohort.bindings):
            raise subject.block("year", "This site shifts each patient's dates, so a calendar year means nothing.")
        return CovariatePlan(id=identity, text=trait.name, rule=None)
    rule = _with_windows(trait.rule)
    if rule != trait.rule:
        subject.note("window of a covariate", "at any time before time zero", "default")
    if reads_the_future(rule, cohort.time_zero, cohort.clock):
        raise subject.block("window", _NOT_BEFORE)
    plan = CovariatePlan(id=identity, text=trait.name, **settled(subject, rule, grounding, cohort))
    if rules.waits_for_later(plan.rule):
        raise subject.block("window", _NOT_BEFORE)
    return plan


def _methods(
    analysis: Analysis, has_covariates: bool, outcomes: Sequence[OutcomePlan]
) -> tuple[dict[str, Method], list[Choice]]:
    stated = {name: value for name, value in analysis if name in Method.model_fields and value is not None}
    adjustment = (analysis.adjustment or "weighting") if has_covariates else "none"
    is_on_treatment = all(any(end.at in DEVIATIONS for end in one.endings) for one in outcomes)
    first, *others = analysis.contrasts or ("as_treated" if is_on_treatment else "intention_to_treat",)
    primary = Method(**stated | {"adjustment": adjustment, "contrast": first})
    given = {*stated, *["contrast"] * bool(analysis.contrasts)}
    choices = [
        Choice(topic=name, value=str(getattr(primary, name)).replace("_", " ").lower(), origin="default")
        for name in in_effect(primary)
        if name not in given
    ]
    if analysis.adjustment and adjustment != analysis.adjustment:
        choices.append(Choice(topic="adjustment", value="none, since no covariate is named", origin="default"))
    return {PRIMARY: primary} | {other: primary.model_copy(update={"contrast": other}) for other in others}, choices
