"""Which column is read, where a table states each part of the study more than once."""

import re
from dataclasses import dataclass, field
from typing import Literal

from vtharness.contracts.regex import Regex

# A `note` may hold a rule. A `comment` only explains.
Kind = Literal["emulation", "trial", "note", "comment", "other"]

_KINDS: list[tuple[Kind, str]] = [
    ("emulation", r"^(?:\w+ )?emulation (?:and|with|in|using)\b"),
    ("comment", r"^(?:reason|why)$|rationale|justification|deviation|limitation|differences?\b|\bbias|challenge"),
    ("note", r"\b(?:notes?|comments?|remarks?)\b"),
    ("trial", r"\b(?:to|to be|being|we) emulated?\b"),
    ("emulation", r"emulat|observational|implement|\banalog|real.world|\bRW[DE]\b|operationali[sz]"),
    ("trial", r"\btrial\b|hypothetical|\bideal|\bRCT\b"),
]
_AS_THE_OTHER = (
    r"(?:(?:the )?same|identical|idem|ditto|unchanged|as (?:specified|stated))\b"
    r"(?: (?:as|to)(?: for| in)?(?: the)?(?: (?:target|hypothetical|ideal|pragmatic|randomi[sz]ed))*"
    r" (?:trial(?: protocol| specification)?|target|protocol|specification|specified|RCT|emulation|left))?"
    r"|as (?:for |in |per )?(?:the )?(?:target |hypothetical )?trial"
)
_SAME = Regex(rf"(?i)(?:{_AS_THE_OTHER}|[-–—]*)\.?")
_SAME_BUT = Regex(rf"(?i)(?:{_AS_THE_OTHER})(?: ?[,;:.(+–—]| (?:but|except|plus|and|with|as|apart)\b)")
_CHANGED = (
    'Under "{title}", this changes or adds to the cell beside it, and only that cell is read. Give the part again '
    "with this in it, or set this aside to go on without it."
)
_RIVAL = (
    'This stands under "{title}", and the cell under "{read}" is what is read. If the study should follow this one, '
    "or both, say where it belongs. Otherwise set it aside."
)


@dataclass
class Choice:
    cell: str = ""
    asked: list[tuple[str, str]] = field(default_factory=list)
    """Other cells that could change the study, each with its doubt."""
    unread: list[str] = field(default_factory=list)
    """The titles over the remaining cells that say something else."""


def kind_of(title: str) -> Kind:
    return next((kind for kind, pattern in _KINDS if re.search(pattern, title, re.IGNORECASE)), "other")


def sets_trial_beside_emulation(titles: list[str]) -> bool:
    return {"trial", "emulation"} <= set(map(kind_of, titles))


def choose(titles: list[str], cells: list[str], is_of_criteria: bool, is_of_design: bool) -> Choice:
    """The emulation is what is run. Beside a target trial, a column of any other name is taken for it."""
    kinds = [kind_of(title) for title in titles]
    order: list[Kind] = ["emulation", "other", "trial", "note", "comment"]
    if "emulation" in kinds:
        order[1:3] = ["trial", "other"]
    said = sorted(
        (one for one in zip(kinds, titles, cells, strict=False) if not _SAME.fullmatch(one[2])),
        key=lambda one: (one[0] in ("note", "comment"), bool(_SAME_BUT.match(one[2])), order.index(one[0])),
    )
    if not said:
        return Choice()
    (read_kind, read_title, read), *others = said
    choice = Choice(read)
    for kind, title, cell in others:
        if _bare(cell) in (_bare(read), "none", "n/a"):
            continue
        # An emulation's cell often says only how the trial's criteria were applied.
        yields = kind == "trial" and read_kind == "emulation" and not is_of_criteria
        if yields or kind == "comment" or (kind == "note" and not (is_of_criteria or is_of_design)):
            choice.unread.append(title)
        else:
            doubt = _CHANGED if _SAME_BUT.match(cell) else _RIVAL
            choice.asked.append((cell, doubt.format(title=title, read=read_title) * bool(title and read_title)))
    return choice


def _bare(cell: str) -> str:
    return " ".join(cell.lower().split()).rstrip(".")
