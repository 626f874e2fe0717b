"""What one part of a study rests on: its plans, the skill sections behind them, and its SQL."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags
from vtharness.compiler.moments import compile_values
from vtharness.compiler.sql import formatted
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.plans import Choice, CovariatePlan, CriterionPlan, Feed, OutcomePlan, Plan
from vtharness.contracts.study import Contracts, PlansSoFar, State
from vtharness.knowledge import packs
from vtharness.knowledge.facts import EligibilityFacts, GroundingFacts, InterpretationFacts
from vtharness.knowledge.skills import Section
from vtharness.reasoners.model.transcript import Transcript

_TERMS = ("drugs", "classes", "measurements", "scores")


@dataclass(frozen=True)
class Used:
    section: Section
    gives: tuple[str, ...]
    """What the part takes from it, in a few words each."""
    has_changed: bool


def plan_of(contracts: Contracts | PlansSoFar, subject: str) -> Plan | OutcomePlan | None:
    """`subject` is a name from the read-back. An arm's plan is the cohort's, with its own concepts alone."""
    cohort, analysis = contracts.cohort, contracts.analysis
    plans: dict[str, Plan | OutcomePlan] = {"time_zero": cohort}
    for arm in cohort.arms:
        plans[f"arm {arm.name}"] = Plan(supplies=tuple(cohort.supplies_of(arm.events)))
    if isinstance(contracts, PlansSoFar) and contracts.is_cohort_open:
        plans = {}
    plans |= {one.id: one for one in contracts.eligibility.criteria}
    plans |= {one.outcome.id: one for one in analysis.outcomes}
    plans |= {f"covariate {one.text}": one for one in analysis.covariates}
    plans |= {f"subgroup {one.text}": one for one in analysis.subgroups}
    return plans.get(subject)


def bindings_of(plan: Plan | OutcomePlan) -> list[str]:
    if isinstance(plan, Plan):
        return plan.bindings
    return list(dict.fromkeys(name for one in (plan.found_by, *plan.endings, *plan.details) for name in one.bindings))


def sql_of(contracts: Contracts | PlansSoFar, subject: str) -> str:
    """For this part alone. A run joins several parts into one statement."""
    plan, bindings, cohort = plan_of(contracts, subject), contracts.grounding.bindings, contracts.cohort
    match plan:
        case CriterionPlan():
            queries = [compile_flags({plan.id: plan}, bindings, cohort.clock)]
        case CovariatePlan():
            queries = compile_values({plan.id: plan}, bindings, cohort) if plan.rule else []
        case OutcomePlan():
            queries = compile_values({plan.outcome.id: plan.found_by}, bindings, cohort)
        case _:
            queries = [compile_cohort(cohort, bindings)] if plan else []
    return "\n".join(map(formatted, queries))


def skills_of(state: State, folder: Path, subjects: Sequence[str]) -> list[Used]:
    """As the skills are now. One that has changed since the revision says so."""
    if not (contracts := state.contracts or state.plans_so_far):
        return []
    plans = [plan for one in subjects if (plan := plan_of(contracts, one))]
    shown = _shown_to_a_model(folder, {*subjects, *(one.name for one in find(plans, Concept))})
    lists = {one.name for one in (contracts if isinstance(contracts, PlansSoFar) else contracts.protocol).lists}
    used = []
    for skill in packs.load_library(state.inputs.packs).skills:
        for section in skill.sections:
            gives = [said for plan in plans for facts in section.facts for said in _taken(facts, section, plan, lists)]
            gives += ["its text, which a model read"] * ((skill.name, section.role) in shown)
            if gives:
                has_changed = state.manifest.skills.get(skill.name) != skill.hash
                used.append(Used(section, tuple(dict.fromkeys(gives)), has_changed))
    return used


def _taken(facts: Any, section: Section, plan: Plan | OutcomePlan, lists: set[str]) -> Iterator[str]:
    names = [one.name for one in find(plan, Concept)] + [one.name for one in find(plan, rules.Score)]
    if isinstance(facts, InterpretationFacts):
        yield from (f"the meaning of {name}" for name in names if any(name in getattr(facts, one) for one in _TERMS))
        yield from (f"the codes of {name}" for name in names if name in facts.conditions and name in lists)
        units = {one.unit for one in find(plan, rules.Limit)}
        yield from (f"the unit {unit}" for unit in facts.units if unit in units)
    elif isinstance(facts, GroundingFacts):
        for binding in bindings_of(plan):
            written = {binding, binding.removesuffix("_timed")}
            yield from (f"where to find {name}" for name in written & facts.bindings.keys())
            selected = {value for one in find(plan, Feed) if one.binding == binding for value in _selected(one)}
            for name, held in (pair for one in written for pair in facts.holds.get(one, {}).items()):
                if name in names or selected & {*held.codes, *held.names}:
                    yield f"what this site calls {name}"
    else:
        role = "Eligibility" if isinstance(plan, CriterionPlan) else "Cohort"
        if section.role == ("Endpoint" if isinstance(plan, OutcomePlan | CovariatePlan) else role):
            yield from (f"the choice of {topic}" for topic in facts.choices if _is_chosen(topic, plan.choices))
        if isinstance(facts, EligibilityFacts) and _is_chosen("window", plan.choices):
            yield from (f"how far back {name} counts" for name in names if name in facts.look_back)


def _selected(feed: Feed) -> list[str]:
    return [value for values in feed.selector.values.values() for value in values]


def _is_chosen(topic: str, choices: Sequence[Choice]) -> bool:
    return any(one.origin != "protocol" and f"{one.topic} of ".startswith(f"{topic} of ") for one in choices)


def _shown_to_a_model(folder: Path, about: set[str]) -> set[tuple[str, str]]:
    requests = (one.request for one in Transcript(folder, "").exchanges)
    return {
        (name, one.role)
        for one in requests
        if one and one.about in about
        for name in re.findall(r"(?m)^### Skill: (.+)$", one.text)
    }
