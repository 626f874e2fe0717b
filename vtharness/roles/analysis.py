"""The fifth role: each outcome's events and risk window, and the estimator."""

from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import AnalysisPlan, Choice, CohortPlan, OutcomePlan
from vtharness.contracts.protocol import Analysis, Outcome
from vtharness.contracts.time import Bound, Stay, Window
from vtharness.roles.loop import Subject
from vtharness.roles.supplies import Supplier

_AT_DISCHARGE, _LATER_ONLY = "count it, dated at discharge", "later admissions only"
_NO_ONSET = (
    "This site codes diagnoses at discharge, with no onset. One in the index admission may have begun before time zero."
)
_DEFAULTS = {"model": "cox", "ties": "efron", "contrast": "intention_to_treat"}


def plan_outcome(subject: Subject, outcome: Outcome, grounding: Grounding, cohort: CohortPlan | None) -> OutcomePlan:
    supplier = Supplier(subject, grounding, cohort.traits if cohort else {})
    events = supplier.with_records(outcome.events)
    stay = None
    if any("coded_at_discharge" in binding.caveats for _, binding in supplier.chosen(events)):
        if subject.choose("onset", _NO_ONSET, (_AT_DISCHARGE, _LATER_ONLY)) == _LATER_ONLY:
            stay = Stay(relation="outside")
    horizon = Bound(offset=outcome.horizon, inclusive=True) if outcome.horizon else None
    events = events.model_copy(
        update={"window": events.window or Window(start=Bound(inclusive=False), end=horizon, stay=stay)}
    )
    try:
        supplies = supplier.supplies(events)
    except InputError as error:
        # The five products do not read an outcome, so its tables may be absent.
        supplies = ()
        subject.note("source", str(error), "skill")
    return OutcomePlan(
        outcome=outcome.model_copy(update={"events": events}), supplies=supplies, choices=tuple(subject.choices)
    )


def plan_analysis(analysis: Analysis, outcomes: list[OutcomePlan]) -> AnalysisPlan:
    defaults = _DEFAULTS | {"adjustment": "weighting" if analysis.covariates else "none"}
    applied = {name: value for name, value in defaults.items() if getattr(analysis, name) is None}
    choices = tuple(Choice(topic=name, value=value, origin="default") for name, value in applied.items())
    return AnalysisPlan(outcomes=tuple(outcomes), analysis=analysis.model_copy(update=applied), choices=choices)
