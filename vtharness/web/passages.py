"""The protocol's passages, each with what has been made of it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

from vtharness.contracts import words
from vtharness.contracts.grounding import Found, Grounding
from vtharness.contracts.outline import Entry, Part
from vtharness.contracts.plans import CriterionPlan, OutcomePlan, Plan
from vtharness.contracts.questions import Question
from vtharness.contracts.study import State, Step
from vtharness.report.page.implementation import taken_apart
from vtharness.report.readback import counted_and_not

HEADINGS: dict[Part, str] = {
    "arm": "Treatment arms",
    "time_zero": "Time zero",
    "inclusion": "Inclusion criteria",
    "exclusion": "Exclusion criteria",
    "outcome": "Outcomes",
    "follow_up": "Follow-up",
    "analysis": "Analysis",
    "variant": "Variants",
    "definition": "Definitions",
    "stray": "Other passages",
}
ADDABLE = {
    "inclusion": "Inclusion criterion",
    "exclusion": "Exclusion criterion",
    "outcome": "Outcome",
    "arm": "Treatment arm",
    "follow_up": "Sentence on follow-up",
    "analysis": "Sentence on the analysis",
    "variant": "Variant",
    "definition": "Definition",
}


@dataclass(frozen=True)
class Reading:
    """One part of the read-back. A passage may give several, such as two arms, or a method and its covariates."""

    subject: str
    meaning: str
    lines: tuple[tuple[str, str], ...] = ()

    @property
    def title(self) -> str:
        return label(self.subject)


@dataclass(frozen=True)
class Passage:
    entry: Entry
    readings: tuple[Reading, ...]
    questions: tuple[Question, ...]
    is_set_aside: bool
    steps: tuple[Step, Step] | None
    """Of a criterion: attrition before it, and after."""

    @property
    def title(self) -> str:
        return label(self.entry.id)

    @property
    def removed(self) -> int:
        return sum(self.steps[0].remaining.values()) - sum(self.steps[1].remaining.values()) if self.steps else 0


def label(subject: str) -> str:
    """An id or a subject, as a reader would say it."""
    stem = subject.rstrip("0123456789")
    if stem in ("arm", "follow_up", "analysis", "variant", "definition", "passage", "time_zero"):
        subject = f"{stem.replace('_zero', ' zero').replace('_', '-')} {subject.removeprefix(stem)}".strip()
    return subject[:1].upper() + subject[1:]


def full_label(subject: str) -> str:
    kind = {"I": "inclusion", "E": "exclusion", "O": "outcome"}.get(subject.rstrip("0123456789"))
    return f"{ADDABLE[kind]} {subject}" if kind else label(subject)


def passages(state: State, parts: Mapping[str, str]) -> dict[str, Passage]:
    """By id, in the order of the page. `parts` is the read-back, if there is one yet."""
    entries = [one for part in HEADINGS for one in state.inputs.script.entries if one.part == part and not one.removed]
    claimed = {one.id: dict(state.readings.get(one.id, {one.id: ""} if one.id in parts else {})) for one in entries}
    for plan in state.plans_so_far.eligibility.criteria if state.plans_so_far else ():
        claimed[plan.id] = {plan.id: _applied(plan)}
    of_the_method = [one.id for one in entries if one.part == "analysis" and "analysis" in claimed[one.id]]
    for subject in parts:
        if subject.startswith(("covariate ", "subgroup ")) and of_the_method:
            name = subject.partition(" ")[2].casefold()
            naming = (one.id for one in entries if one.id in of_the_method and name in one.words.casefold())
            alike = (one for one in of_the_method if subject.partition(" ")[0] in claimed[one]["analysis"])
            claimed[next(chain(naming, alike), of_the_method[-1])][subject] = ""
    for said in claimed.values():
        if "analysis" in said and said.keys() - {"analysis", "covariate generation"}:
            # Each covariate's rule now has a line of its own.
            said["analysis"] = re.sub(r" \[[^][]*\]", "", said["analysis"])
    steps = state.results.steps if state.results else ()
    pairs = {after.criterion_id: (before, after) for before, after in pairwise(steps)}
    set_aside = state.contracts.protocol.set_aside if state.contracts else ()
    return {
        one.id: Passage(
            one,
            tuple(_reading(subject, said, parts.get(subject)) for subject, said in claimed[one.id].items()),
            tuple(asked for asked in state.questions if one.id in [each.about for each in (asked, *asked.covers)]),
            one.words in set_aside,
            pairs.get(one.id),
        )
        for one in entries
    }


def _applied(plan: CriterionPlan) -> str:
    """With what the answers so far have filled in."""
    usual = "fail" if plan.id.startswith("I") else "pass"
    policy = words.if_unknown(plan.if_unknown) * (plan.if_unknown != usual)
    return words.rule(plan.rule) + policy if plan.rule else "waived"


def _reading(subject: str, said: str, block: str | None) -> Reading:
    title, lines = taken_apart(block or "")
    # The read-back's "analysis" is the whole method, and that of a negative control may stand for all of them.
    is_shared = bool(said) and (subject == "analysis" or title.endswith("negative controls"))
    meanings = {name: text for name, text in lines if name in ("Read as", "Applied")}
    meaning = said if is_shared or not meanings else meanings.get("Applied", meanings["Read as"])
    rest = [(name, text) for name, text in lines if name not in ("Words", "Matched") and text != meaning]
    meaning = re.sub(r"\] (AND|OR) \[", r"]\n\1 [", meaning)
    return Reading(subject, meaning, tuple((name, text) for name, text in rest if not is_shared or name != "Read as"))


@dataclass(frozen=True)
class Match:
    concept: str
    table: str
    counted: list[Found]
    not_counted: list[Found]
    codes: str


def matches(plan: Plan | OutcomePlan, grounding: Grounding) -> Iterator[Match]:
    for supply in plan.supplies:
        for feed in supply.feeds:
            counted, others = counted_and_not(supply, feed, grounding) or ([], [])
            table = grounding.bindings[feed.binding].table
            yield Match(supply.concept.name, table, counted, others, words.codes(supply.concept.codes))
