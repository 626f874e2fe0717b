"""The read-back, taken apart for a table that sets the protocol's words beside what was done."""

import re
from dataclasses import dataclass

from vtharness.contracts.estimates import Method
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.method_words import setting
from vtharness.contracts.plans import Plan
from vtharness.contracts.study import Contracts, State
from vtharness.report import readback
from vtharness.report.page.counts import Guard
from vtharness.report.text import WIDTH

_LABELLED = re.compile(r"  (\w[\w ]*): +(.*)")
_GROUPS = (
    ("eligibility", r"[IE]\d+$"),
    ("strategies", r"arm "),
    ("assignment", r"time_zero$"),
    ("outcomes", r"O\d+$"),
    ("covariates", r"covariate |subgroup "),
    ("analysis", r""),
)


@dataclass(frozen=True)
class Part:
    title: str
    words: str
    lines: tuple[tuple[str, str], ...]
    """Each is a label and its text."""


def parts(contracts: Contracts, guard: Guard) -> dict[str, list[Part]]:
    """By component of the target trial."""
    grouped: dict[str, list[Part]] = {name: [] for name, _ in _GROUPS}
    for subject, block in readback.parts(contracts).items():
        title, lines = taken_apart(block)
        words = "".join(text for label, text in lines if label == "Words")
        rest = tuple((label, _shared(text, guard)) for label, text in lines if label != "Words")
        grouped[next(name for name, pattern in _GROUPS if re.match(pattern, subject))].append(Part(title, words, rest))
    return grouped


def _shared(text: str, guard: Guard) -> str:
    """Beside a rough number of patients, a rough number of rows says little."""
    return guard.in_text(re.sub(r"\([\d,]+ rows?, ", "(", text)) if guard.hides else text


def taken_apart(block: str) -> tuple[str, list[tuple[str, str]]]:
    title, *rows = block.split("\n")
    lines: list[tuple[str, str]] = []
    for before, row in zip([title, *rows], rows, strict=False):
        if found := _LABELLED.fullmatch(row):
            lines.append((found[1], found[2]))
        elif lines:
            # A line was wrapped if its first word did not fit on the one before.
            was_wrapped = len(before) + 1 + len("".join(row.split()[:1])) > WIDTH
            lines[-1] = (lines[-1][0], lines[-1][1] + (" " if was_wrapped else "\n") + row.strip())
        else:
            title += f" {row}"
    return title, lines


def unstated(contracts: Contracts, state: State, origin: str) -> dict[str, list[str]]:
    """The choices of one origin, each with the parts for which it was made."""
    analysis = contracts.analysis
    plans: dict[str, Plan] = {"time zero": contracts.cohort} | {one.id: one for one in contracts.eligibility.criteria}
    plans |= {one.text: one for one in (*analysis.covariates, *analysis.subgroups)}
    made = {subject: plan.choices for subject, plan in plans.items()}
    made |= {one.outcome.id: one.choices for one in analysis.outcomes} | {"the analysis": analysis.choices}
    found: dict[str, list[str]] = {}
    for subject, choices in made.items():
        for one in choices:
            if one.origin == origin:
                is_setting = one in analysis.choices and one.topic in Method.model_fields and analysis.variants
                said = setting(one.topic, getattr(analysis.variants[PRIMARY], one.topic)) if is_setting else None
                found.setdefault(said or f"{one.topic}: {one.value}", []).append(subject)
    for answer in (one for one in state.answered if one.origin == origin):
        found.setdefault(f"{answer.question.topic}: {answer.text}", [answer.question.about])
    for entry in (one for one in state.inputs.script.entries if one.is_learned and origin == "learned"):
        found.setdefault(f"read as: {entry.words}", []).append(entry.id)
    return found
