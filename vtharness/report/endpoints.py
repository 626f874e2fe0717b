"""The read-back of outcomes, covariates and the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vtharness.contracts import endpoint_words, method_words, rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import CalendarYear, Category, Outcome
from vtharness.contracts.estimates import Method
from vtharness.contracts.plans import AnalysisPlan, Choice, CovariatePlan, EndingPlan, OutcomePlan, Supply
from vtharness.contracts.protocol import Protocol
from vtharness.report.text import wrapped

_ENDINGS = {
    "death": "death",
    "observation_period": "the end of the observation period",
    "last_discharge": "the last discharge",
    "last_visit": "the last visit of a patient not known to have died",
    "discharge": "discharge from the index admission",
    "icu_discharge": "discharge from the index ICU stay",
    "stopping": "the end of unbroken treatment",
    "switching": "the first event of another arm",
}
_MANY = 3
# A drug is called by its name alone.
_ANY_CONTROL = Concept(domain="drug", name="the control")


@dataclass(frozen=True)
class Part:
    title: str
    text: str
    meanings: Sequence[str]
    lines: Sequence[str] = ()
    supplies: Sequence[Supply] = ()
    choices: Sequence[Choice] = ()


def parts(protocol: Protocol, plan: AnalysisPlan) -> dict[str, Part]:
    found = _outcomes(protocol.outcomes, plan)
    for kind, plans in (("Covariate", plan.covariates), ("Subgroup", plan.subgroups)):
        for one in plans:
            found[f"{kind.lower()} {one.text}"] = Part(
                f"{kind} {one.text}", "", [trait(one)], (), one.supplies, one.choices
            )
    for name in (one.name for one in (plan.generated.families if plan.generated else ()) if one.name):
        found[f"covariate {name}"] = Part(f"Covariate {name}", "", [endpoint_words.trait(Category(of="race"))])
    if plan.generated and plan.generated.is_large_scale:
        found["covariate generation"] = Part("Generated covariates", "", [method_words.generated(plan.generated)])
    stated = endpoint_words.analysis(protocol.analysis)
    if protocol.outcomes or protocol.analysis.text or stated:
        applied_methods = "; ".join(f"{name}: {method(one)}" for name, one in plan.variants.items())
        meanings = [stated or "nothing stated", applied_methods or "no estimate is made"]
        found["analysis"] = Part("Analysis", protocol.analysis.text, meanings, choices=plan.choices)
    return found


def _outcomes(stated: Sequence[Outcome], plan: AnalysisPlan) -> dict[str, Part]:
    """Negative controls that differ only in what they look for are read back together."""
    planned = {one.outcome.id: one for one in plan.outcomes}
    groups: dict[object, list[Outcome]] = {}
    for read in stated:
        key: object = read.id
        if read.id in planned and read.role == "negative_control" and len(find(read.rule, Concept)) == 1:
            alike = _of_any(read, planned[read.id], plan)
            key = (*alike.meanings, *alike.lines)
        groups.setdefault(key, []).append(read)
    found = {}
    for group in groups.values():
        if len(group) >= _MANY:
            found[group[0].id] = _controls(group, planned, plan)
        else:
            found |= {read.id: _outcome(read, planned.get(read.id), plan) for read in group}
    return found


def _outcome(read: Outcome, applied: OutcomePlan | None, plan: AnalysisPlan) -> Part:
    if not applied:
        return Part(f"{read.id}, outcome (not computed)", read.text, [endpoint_words.outcome(read)])
    return Part(
        f"{read.id}, outcome",
        read.text,
        [endpoint_words.outcome(read), endpoint_words.outcome(applied.outcome)],
        [*_parts(applied), *(wrapped(line, 2, "Ends:    ") for line in _ends_by_variant(plan, applied))],
        applied.supplies,
        applied.choices,
    )


def _of_any(read: Outcome, applied: OutcomePlan, plan: AnalysisPlan) -> Part:
    """With a stand-in for its concept."""
    stated, run = (rewrite(one, Concept, lambda _: _ANY_CONTROL) for one in (read, applied.outcome))
    return _outcome(stated, applied.model_copy(update={"outcome": run}), plan)


def _controls(group: Sequence[Outcome], planned: Mapping[str, OutcomePlan], plan: AnalysisPlan) -> Part:
    plans = [planned[one.id] for one in group]
    alike = _of_any(group[0], plans[0], plan)
    listed = [wrapped(f"{one.id}, {words.concept(find(one.rule, Concept)[0])}", 2, "Control: ") for one in group]
    return Part(
        f"{len(group)} negative controls",
        "",
        alike.meanings,
        [*alike.lines, *listed],
        [supply for one in plans for supply in one.supplies],
        list(dict.fromkeys(choice for one in plans for choice in one.choices)),
    )


def _parts(plan: OutcomePlan) -> list[str]:
    lines = []
    if plan.parts:
        first = "the earliest is the event" + ("" if plan.outcome.is_in_hours else ", by date")
        lines.append(wrapped(f"{'; '.join(plan.parts)} ({first}; in a tie, the first listed)", 2, "Parts:   "))
    if len(plan.had_before) > bool(plan.outcome.prior):
        said = "a patient whose first-ever events before the start of risk rule it out is not at risk of it"
        lines.append(wrapped(said, 2, "At risk: "))
    elif plan.parts and any(one.first_ever for one in rules.outer_events(plan.found_by.rule)):
        said = "a patient who had a first-ever part before the start of risk stays at risk of the other parts"
        lines.append(wrapped(said, 2, "At risk: "))
    return lines


def trait(plan: CovariatePlan) -> str:
    return endpoint_words.trait(plan.rule or CalendarYear())


def ends(plan: OutcomePlan) -> str:
    listed = ["the outcome", *map(_ending, plan.endings), *["the horizon"] * bool(plan.outcome.horizon)]
    return f"at the earliest of {', '.join(listed)}"


def _ends_by_variant(plan: AnalysisPlan, outcome: OutcomePlan) -> list[str]:
    said = {
        name: ends(outcome.model_copy(update={"endings": tuple(plan.endings_in(name, outcome))}))
        for name in plan.variants
    }
    if len(set(said.values())) == 1:
        return [ends(outcome)]
    return [f"{plan.contrast_of(name, outcome).replace('_', ' ')}: {text}" for name, text in said.items()]


def _ending(plan: EndingPlan) -> str:
    return (f"{words.duration(plan.plus)} after " if plan.plus and plan.plus.amount else "") + _ENDINGS[plan.at]


def method(one: Method) -> str:
    """Only the settings that have an effect."""
    return ", ".join(method_words.setting(name, getattr(one, name)) for name in method_words.in_effect(one))
