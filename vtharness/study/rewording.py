"""Reads an answer in words, which can do whatever an edit of the document could."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import dedent

from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import NOTE, Entry, Part, Script
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import marker_of
from vtharness.reasoners.builtin.glossary import split_definition
from vtharness.roles import script as scripts
from vtharness.study.leftovers import restates

_PARTS: dict[str, Part] = {
    r"inclusion(?: criterion)?": "inclusion",
    r"exclusion(?: criterion)?": "exclusion",
    r"time[ _]zero": "time_zero",
    r"arms?": "arm",
    r"outcome": "outcome",
    r"follow[-_ ]up": "follow_up",
    r"analysis": "analysis",
    r"variant": "variant",
    r"definition": "definition",
}
# These labels say more than the part, so they stay in the words.
_KEPT: dict[str, Part] = {
    r"(?:primary|secondary|safety|negative control) outcome": "outcome",
    r"covariates|subgroups": "analysis",
}
_IN_A_LINE = Regex(r"(?i)(?<=[^\s;.])[;.] (?=(?:inclusion|exclusion|time zero|arm|definition): )")
_DEFINES = Regex(r"(?i)define \"?(.+?)\"? as (.+)")
_READ_AS = Regex(r"(?i)(?:read (?:it|this) as|(?:it|this) is(?: really)?) (?:an? |the )?(.+?)\.?")
_KINDS: tuple[tuple[Part, ...], ...] = (("inclusion", "exclusion"), ("outcome",), ("follow_up", "analysis", "variant"))


@dataclass
class Said:
    """Words for a part of the study, for the passage with an id, or else for what was asked about."""

    words: str
    part: Part | None = None
    about: str = ""


def lines_of(text: str, script: Script, options: Sequence[str] = (), questions: Sequence[str] = ()) -> list[Said]:
    """A line with no label goes on from the one before, unless it is one of the `options`. `questions` are ids."""
    ids = {one.id.casefold(): one.id for one in script.entries if not one.removed and one.id != "time_zero"}
    ids |= {one: one for one in questions}
    lines = _IN_A_LINE.sub("\n", dedent(text).strip()).split("\n")
    is_a_list = len(lines) > 1 and bool(marker_of(lines[0])) and not re.match(r"(?i)[a-z]+ ?\d+:", lines[0])
    said: list[Said] = []
    for line in filter(str.strip, lines):
        is_item = is_a_list and bool(marker_of(line)) and not line[0].isspace()
        line = line.removeprefix(marker_of(line)).strip() if is_item else line.rstrip()
        label, colon, rest = (one.strip() for one in line.partition(":"))
        label = label * bool(colon and not line[0].isspace())
        if defined := _DEFINES.fullmatch(line):
            said.append(Said(f"{defined[1]}: {defined[2]}", "definition"))
        elif label.casefold() in ids:
            said.append(Said(rest, about=ids[label.casefold()]))
        elif part := _part(label, _PARTS):
            said.append(Said(rest, part))
        elif part := _part(label, _KEPT):
            said.append(Said(line, part))
        elif said and not is_item and line.casefold().rstrip(".") not in options:
            said[-1].words = f"{said[-1].words}\n{line}".strip()
        else:
            said.append(Said(line))
    if not all(one.words for one in said):
        raise InputError("A label in the answer has no words after it.")
    return said


def _part(label: str, parts: dict[str, Part]) -> Part | None:
    return next((part for pattern, part in parts.items() if re.fullmatch(pattern, label, re.IGNORECASE)), None)


def read_as(text: str, entry: Entry) -> Said | None:
    """For "read it as time zero", the passage's own words under that part."""
    label = found[1] if (found := _READ_AS.fullmatch(text.strip())) else ""
    if part := _part(label, _KEPT):
        return Said(f"{label.capitalize()}: {entry.words}", part)
    return Said(entry.words, part) if (part := _part(label, _PARTS)) else None


def takes_the_place(one: Said, entry: Entry, is_unread: bool) -> bool:
    """Words for another kind of part are an addition, so that supplying one never loses a criterion."""
    if not one.part or one.part == entry.part:
        return True
    if entry.part == "stray":
        return one.part != "definition"
    if is_unread and entry.part in ("arm", "outcome", "follow_up", "analysis") and restates(one.words, entry.words):
        return one.part not in ("definition", "time_zero")
    return any(one.part in kind and entry.part in kind for kind in _KINDS)


def rewritten(script: Script, said: Sequence[Said], entry: Entry | None = None) -> Script:
    """The first words for the entry's own part reword it, and the rest are added. With none, it is removed."""
    own = entry.part if entry else None
    zero = [one.words for one in said if (one.part or own) == "time_zero"]
    script = _with_time_zero(script, zero) if zero else script
    for one in said:
        part = one.part or own
        assert part
        if part == "time_zero":
            continue
        if entry and part == entry.part:
            script, entry = scripts.revised(script, entry.id, one.words), None
        else:
            script = scripts.revised(script, _defining(script, one.words) if part == "definition" else part, one.words)
    return scripts.revised(script, entry.id, remove=True) if entry and entry.part != "time_zero" else script


def _with_time_zero(script: Script, said: list[str]) -> Script:
    """What other sections say of it stays."""
    old = scripts.find_entry(script, "time_zero").words.split("\n")
    kept = old if all(one.startswith(NOTE) for one in said) else [one for one in old if one.startswith(NOTE)]
    return scripts.revised(script, "time_zero", "\n".join(dict.fromkeys(filter(None, (*said, *kept)))))


def _defining(script: Script, words: str) -> str:
    """The definition that these words replace, or else a new one."""

    def name(text: str) -> str:
        return found[0][0].casefold() if (found := split_definition(text)) else text

    earlier = (one for one in script.entries if one.part == "definition" and not one.removed)
    return next((one.id for one in earlier if name(one.words) == name(words)), "definition")


def with_other_cohort(script: Script, stray: Entry) -> Script:
    """The cohort that the passage defines, in place of the document's arms and criteria."""
    said = lines_of(stray.words, script)
    parts = {"inclusion", "exclusion", *(one.part for one in said if one.part == "arm")}
    for entry in script.entries:
        if entry.part in parts and entry.written and not entry.removed:
            script = scripts.revised(script, entry.id, remove=True)
    return rewritten(script, said, stray)
