"""Outcomes and the analysis in plain language."""

from vtharness.contracts import outcome_parts, rules, words
from vtharness.contracts.base import rewrite
from vtharness.contracts.endpoints import (
    Analysis,
    AnalysisReading,
    CalendarYear,
    Category,
    Censoring,
    Outcome,
    OutcomeReading,
    RiskWindow,
    Trait,
    has_onset,
)
from vtharness.contracts.method_words import setting
from vtharness.contracts.time import Bound, Window

_CENSORING = {
    "discharge": "discharge from the index admission",
    "icu_discharge": "discharge from the index ICU stay",
    "stopping": "stopping the arm's treatment",
    "switching": "the first event of another arm",
}
_COMPETES = " (a competing event)"


def censoring(one: Censoring) -> str:
    said = _CENSORING[one.at]
    if gap := one.gap or one.grace:
        said = f"the first gap of more than {words.duration(gap)} in the arm's treatment, even if it is resumed"
    if one.gap and one.grace:
        said += f", with {words.duration(one.grace)} at risk after the supply ends"
    return said + ", an early refill starting when the last runs out" * one.stockpiling + _COMPETES * one.competes


def risk_window(risk: RiskWindow) -> str:
    said = f"for at most {words.duration(risk.horizon)}" if risk.horizon else "until observation ends"
    start = f"at risk {words.window(Window(start=risk.start))}; " if risk.start else ""
    ends = f"; censored at {', and at '.join(map(censoring, risk.censoring))}" if risk.censoring else ""
    return f"{start}followed {said}{ends}"


def outcome_rule(one: Outcome) -> str:
    at_risk = Window(start=one.start or Bound(inclusive=False))

    def with_window(events: rules.Events) -> rules.Events:
        return events if events.window else events.model_copy(update={"window": at_risk})

    return words.rule(rewrite(one.rule, rules.Events, with_window))


def outcome(one: Outcome) -> str:
    role = f"{one.role.replace('_', ' ')}: " if one.role else ""
    said = [f"{role}{outcome_rule(one)}", *_dating(one), risk_window(one), *["binary"] * one.binary]
    said += [f"left out of this outcome if it happened {words.window(one.prior)}"] if one.prior else []
    return "; ".join(said)


def _dating(one: Outcome) -> list[str]:
    said, rule = [], one.rule
    if isinstance(rule, rules.AllOf) and one.dated_by is not None:
        rule = rule.rules[one.dated_by]
        said.append(f"dated by part {one.dated_by + 1} ({outcome_parts.name(rule)}), and the rest need only hold")
    elif isinstance(rule, rules.AllOf) and has_onset(rule):
        said.append("dated when the last of its parts comes true")
    if has_onset(rule) and any(events.near for events in rules.outer_events(rule)):
        said.append("an event is dated by its own time, not by that of the events around it")
    return said


def trait(rule: Trait) -> str:
    if isinstance(rule, CalendarYear):
        return "the calendar year of time zero"
    if isinstance(rule, Category):
        return f"{rule.of}, with one indicator for each value"
    return words.value(rule) if isinstance(rule, rules.Number) else words.rule(rule)


def analysis(plan: Analysis) -> str:
    listed = ("text", "contrasts", "covariates", "subgroups", "not_followed")
    fields = {name: getattr(plan, name) for name in Analysis.model_fields if name not in listed}
    said = [setting(name, value) for name, value in fields.items() if value is not None]
    said += [setting("contrast", one) for one in plan.contrasts]
    for label, parts in (("covariates", plan.covariates), ("subgroups", plan.subgroups)):
        said += [f"{label} " + ", ".join(f"{one.name} [{trait(one.rule)}]" for one in parts)] * bool(parts)
    return "; ".join(said + [f'no estimate is made, because of "{text}"' for text in plan.not_followed])


def reading(one: OutcomeReading | AnalysisReading) -> str:
    """One passage, before it is joined with the others."""
    if isinstance(one, AnalysisReading):
        said = [analysis(one), *(f"risks at {words.duration(length)}" for length in one.risks_at)]
        said += [f"{contrast.replace('_', ' ')} is secondary" for contrast in one.secondary]
        said += [f'"{text}" is set aside' for text in one.set_aside]
        said += [f"covariates are measured {words.window(one.look_back)}"] if one.look_back else []
        said += [f'"{name}" is an outcome' for name in one.outcomes]
        said += [risk_window(one.follow_up)] if one.follow_up else []
        said += [f'"{each.outcome}" is followed for {words.duration(each.horizon)}' for each in one.horizons]
        said += [f"who had an outcome {words.window(one.prior)} is left out of it"] if one.prior else []
        said += [f"stopping is {censoring(one.stopping)}"] if one.stopping else []
        said += [f"note: {note}" for note in one.notes]
    else:
        fields = {name: value for name, value in one if name in Outcome.model_fields}
        said = [outcome(Outcome(id="O1", **fields)) if one.rule else risk_window(one)]
        said += [f'"{name}" is an outcome' for name in one.ends_at]
        said += [reading(one.analysis)] if one.analysis else []
    return "; ".join(filter(None, said)) or "nothing that changes the study"
