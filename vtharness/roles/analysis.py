"""The fifth role: each outcome's follow-up, the covariates and subgroups, and the estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.endpoints import DEVIATIONS, Analysis, CalendarYear, Category, Covariate, Outcome, Subgroup
from vtharness.contracts.errors import InputError
from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.generated import Family, FamilyPlan, GeneratedPlan
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.hindsight import reads_the_future, with_encounters_so_far
from vtharness.contracts.method_words import in_effect
from vtharness.contracts.plans import UNPLANNED, AnalysisPlan, Choice, CohortPlan, CovariatePlan, OutcomePlan
from vtharness.contracts.questions import LEAVE_OUT, NO_ESTIMATE, SET_ASIDE, Bearing
from vtharness.contracts.time import BEFORE
from vtharness.roles.eligibility import settled
from vtharness.roles.endpoints import Endpoints
from vtharness.roles.follow_up import OutcomePlanner, stays_of
from vtharness.roles.generated import NOT_BEFORE, OF_THEM, families_of, plan_category, plan_generated
from vtharness.roles.loop import Blocked, Loop, Subject
from vtharness.roles.sharing import primary_of

T = TypeVar("T")
P = TypeVar("P", OutcomePlan, CovariatePlan, FamilyPlan, GeneratedPlan)

_WEIGHT, _UNCONDITIONED = "weight by the propensity score", "do not condition it"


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
    families: list[object] = [Family(of=one.of) for one in traits if isinstance(one, Category)]
    if generated := endpoints.analysis.generated:
        families += [*families_of(generated), *(rules.Events(concepts=(one,)) for one in generated.without)]
    return [*endpoints.outcomes, *(stay for one in endpoints.outcomes for stay in stays_of(one)), *traits, *families]


def plan_analysis(
    loop: Loop, endpoints: Endpoints, words: Mapping[str, str], grounding: Grounding, cohort: CohortPlan | None
) -> PlannedAnalysis:
    """`words` are by entry."""
    if not cohort or not parts_of(endpoints):
        return PlannedAnalysis(AnalysisPlan(), {})
    written = {one.id: one for one in endpoints.outcomes}
    asking = [written[name] for name in endpoints.bearings if name in written]
    entries = [*(one.id for one in asking), *endpoints.passages]
    bearings: dict[str, Bearing] = {
        name: "secondary" if _has_only_subgroups(one) else "primary" for name, one in endpoints.passages.items()
    }
    bearings |= endpoints.bearings
    subjects = {name: Subject(loop, "Endpoint", name, words[name], bears_on=bearings[name]) for name in entries}
    analysis, plans = endpoints.analysis, {}

    def plan_outcome(outcome: Outcome, trial: Subject) -> OutcomePlan:
        planner = OutcomePlanner(trial, subjects[entries[0]], grounding, cohort, list(subjects.values()), asking)
        return planner.plan(outcome, bool(set(analysis.contrasts) - {"intention_to_treat"}))

    for outcome in asking:
        is_control = outcome.role == "negative_control"
        plans[outcome.id] = _attempt(subjects[outcome.id], partial(plan_outcome, outcome), "", (SET_ASIDE,), is_control)
    outcomes = list(filter(None, map(plans.get, written)))
    planned: dict[type, list[CovariatePlan]] = {Covariate: [], Subgroup: []}
    categories: dict[str, FamilyPlan | None] = {}
    for entry, passage in endpoints.passages.items():
        for trait in _traits(passage):
            kind = planned[type(trait)]
            if isinstance(trait.rule, Category):
                of_fact = partial(plan_category, name=trait.name, of=trait.rule, grounding=grounding, cohort=cohort)
                if trait.rule.of not in categories:
                    categories[trait.rule.of] = _attempt(subjects[entry], of_fact, trait.name, (NO_ESTIMATE, LEAVE_OUT))
            elif all(one.text.casefold() != trait.name.casefold() for one in kind):
                identity = f"{type(trait).__name__[0]}{len(kind) + 1}"
                planner = partial(_plan_trait, identity=identity, trait=trait, grounding=grounding, cohort=cohort)
                ways_out = (NO_ESTIMATE, LEAVE_OUT) if isinstance(trait, Covariate) else (LEAVE_OUT,)
                kind += filter(None, [_attempt(subjects[entry], planner, trait.name, ways_out)])

    def saying(field: str) -> Subject:
        return subjects[next((name for name, one in endpoints.passages.items() if getattr(one, field)), entries[0])]

    generated, of_generated = None, saying("generated")
    if analysis.generated:
        of_all = partial(plan_generated, asked=analysis.generated, grounding=grounding, cohort=cohort)
        generated = _attempt(of_generated, of_all, "generated covariates", (NO_ESTIMATE, LEAVE_OUT))
    generated = _with_categories(generated, list(filter(None, categories.values())))
    analysis = _possible(analysis, generated, of_generated, saying("conditional"))
    given_up = [
        choice for subject in subjects.values() for choice in subject.choices if choice.topic.startswith(UNPLANNED)
    ]
    if not outcomes or any(choice.value == NO_ESTIMATE for choice in given_up):
        return PlannedAnalysis(AnalysisPlan(choices=tuple(given_up)), subjects)
    variants, defaults = _methods(analysis, bool(planned[Covariate]), generated, outcomes)
    noted = [
        one
        for one in of_generated.choices
        if analysis.generated and one not in given_up and one.topic.endswith(OF_THEM)
    ]
    primary = primary_of({name: one.role for name, one in written.items()})
    whole = AnalysisPlan.model_validate(
        {
            "outcomes": outcomes,
            "primary_id": primary if primary and plans[primary] else None,
            "covariates": planned[Covariate],
            "subgroups": planned[Subgroup],
            "generated": generated,
            "variants": variants,
            "choices": (*given_up, *noted, *defaults),
        }
    )
    return PlannedAnalysis(whole, subjects)


def _with_categories(generated: GeneratedPlan | None, named: list[FamilyPlan]) -> GeneratedPlan | None:
    """A fact that is named is not generated as well."""
    if not generated:
        return GeneratedPlan(families=tuple(named)) if named else None
    rest = (one for one in generated.families if all(one.family != other.family for other in named))
    return generated.model_copy(update={"families": (*named, *rest)})


def _possible(
    analysis: Analysis, generated: GeneratedPlan | None, of_generated: Subject, of_model: Subject
) -> Analysis:
    """Asks about the settings that do not go together."""
    if generated and generated.is_large_scale and analysis.adjustment == "regression":
        why = "Generated covariates are too many for an outcome model. They can only enter a propensity score."
        of_generated.ask(f"{UNPLANNED}: regression", why, (NO_ESTIMATE, _WEIGHT), NO_ESTIMATE)
        analysis = analysis.model_copy(update={"adjustment": "weighting"})
    if analysis.conditional and (
        analysis.adjustment not in ("matching", "strata") or analysis.model not in (None, "cox")
    ):
        why = "Only a Cox model can be conditioned, and only on matched sets or propensity strata."
        of_model.ask(f"{UNPLANNED}: conditional model", why, (NO_ESTIMATE, _UNCONDITIONED), NO_ESTIMATE)
        analysis = analysis.model_copy(update={"conditional": None})
    return analysis


def _attempt(
    subject: Subject, planner: Callable[[Subject], P], name: str, ways_out: tuple[str, ...], is_optional: bool = False
) -> P | None:
    """The five products do not rest on this role, so what it cannot plan is a question with a way out.

    What is optional, as one of many negative controls is, takes the way out unasked, on the record.
    """
    trial = replace(subject, choices=[], questions=[], answers=[])
    plan: P | None
    try:
        plan = planner(trial)
    except (Blocked, InputError) as error:
        why = trial.questions.pop().text if isinstance(error, Blocked) else str(error)
        # An option that only stands in may be what fails.
        if not any(one.options and not one.default for one in trial.questions):
            topic = f"{UNPLANNED}: {name or subject.about}"
            if is_optional:
                subject.note(topic, f"{ways_out[0]}. {why}", "default")
            else:
                subject.ask(topic, f"{name}: {why}" if name else why, ways_out, ways_out[0], is_exact=True)
            return None
        plan = None
    subject.questions += [one for one in trial.questions if all(one.id != other.id for other in subject.questions)]
    subject.answers += trial.answers
    subject.choices += [one for one in trial.choices if one not in subject.choices]
    if isinstance(plan, OutcomePlan | CovariatePlan):
        return plan.model_copy(update={"choices": tuple(trial.choices)})
    return plan


def _has_only_subgroups(passage: Analysis) -> bool:
    return bool(passage.subgroups) and not any(cell for name, cell in passage if name not in ("text", "subgroups"))


def _traits(analysis: Analysis) -> list[Covariate | Subgroup]:
    return [*analysis.covariates, *analysis.subgroups]


def _with_windows(rule: T) -> T:
    timed = rewrite(rule, rules.Events, lambda one: one if one.window else one.model_copy(update={"window": BEFORE}))
    return with_encounters_so_far(timed)


def _plan_trait(
    subject: Subject, identity: str, trait: Covariate | Subgroup, grounding: Grounding, cohort: CohortPlan
) -> CovariatePlan:
    if isinstance(trait.rule, CalendarYear):
        if any("shifted_dates" in grounding.bindings[name].caveats for name in cohort.bindings):
            raise subject.block("year", "This site shifts each patient's dates, so a calendar year means nothing.")
        return CovariatePlan(id=identity, text=trait.name, rule=None)
    assert not isinstance(trait.rule, Category)
    rule = _with_windows(trait.rule)
    if rule != trait.rule:
        subject.note("window of a covariate", "at any time before time zero", "default")
    if reads_the_future(rule, cohort.time_zero, cohort.clock):
        raise subject.block("window", NOT_BEFORE)
    plan = CovariatePlan(id=identity, text=trait.name, **settled(subject, rule, grounding, cohort))
    if rules.waits_for_later(plan.rule):
        raise subject.block("window", NOT_BEFORE)
    return plan


def _methods(
    analysis: Analysis, has_covariates: bool, generated: GeneratedPlan | None, outcomes: Sequence[OutcomePlan]
) -> tuple[dict[str, Method], list[Choice]]:
    stated = {name: value for name, value in analysis if name in Method.model_fields and value is not None}
    adjustment = (analysis.adjustment or "weighting") if has_covariates or generated else "none"
    is_on_treatment = all(any(end.at in DEVIATIONS for end in one.endings) for one in outcomes)
    first, *others = analysis.contrasts or ("as_treated" if is_on_treatment else "intention_to_treat",)
    usual = {"penalty": "l1"} if generated and generated.is_large_scale else {}
    primary = Method(**usual | stated | {"adjustment": adjustment, "contrast": first})
    given = {*stated, *["contrast"] * bool(analysis.contrasts)}
    choices = [
        Choice(topic=name, value=str(getattr(primary, name)).replace("_", " ").lower(), origin="default")
        for name in in_effect(primary)
        if name not in given
    ]
    if analysis.adjustment and adjustment != analysis.adjustment:
        choices.append(Choice(topic="adjustment", value="none, since no covariate is named", origin="default"))
    return {PRIMARY: primary} | {other: primary.model_copy(update={"contrast": other}) for other in others}, choices
