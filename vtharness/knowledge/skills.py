"""Reads one SKILL.md: front matter, then a section per role with prose and typed facts."""

import itertools
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from markdown_it import MarkdownIt
from pydantic import ConfigDict, ValidationError, field_validator

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.base import Contract, digest, first_problem
from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import FACTS, Role
from vtharness.knowledge.lessons import LearnedFacts

# The kind, and the name, of the skill that `skills learn` keeps.
LEARNED = "learned"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_BLOCKS = MarkdownIt().disable("inline")
_ROLES = {role.casefold(): role for role in FACTS}


@dataclass(frozen=True)
class Section:
    skill: str
    role: Role
    text: str
    facts: tuple[Contract, ...] = field(compare=False)
    blocks: tuple[str, ...] = ()
    """The text of each of the facts."""
    prose: str = ""


class Metadata(Contract):
    """Front matter that holds whichever sections are shown. Each value is names with spaces or commas between."""

    model_config = ConfigDict(extra="ignore")

    requires: str = ""
    extends: str = ""
    kind: str = "procedure"
    patient: str = ""
    dictionaries: str = ""
    withheld: str = ""

    @field_validator("requires", "dictionaries", "withheld", mode="before")
    @classmethod
    def _may_be_a_list(cls, value: object) -> object:
        return " ".join(map(str, value)) if isinstance(value, list) else value

    def listed(self, key: Literal["requires", "dictionaries", "withheld"]) -> list[str]:
        return re.findall(r"[^\s,]+", getattr(self, key))


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    sections: tuple[Section, ...]
    hash: str
    metadata: Metadata


def read_skill(path: Path) -> Skill:
    limits.refuse_past(limits.SKILL_BYTES, path.stat().st_size, f"Bytes in {path}", "Split the skill.")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@lru_cache(maxsize=256)
def _parse(text: str, where: str) -> Skill:
    front = _FRONT_MATTER.match(text)
    header = yaml_text.parse(front[1], f"The front matter of {where}") if front else None
    if not front or not isinstance(header, dict) or not all(isinstance(header.get(key), str) for key in _REQUIRED):
        raise InputError(f"{where} must begin with `name:` and `description:` between two lines of `---`.")
    try:
        metadata = Metadata.model_validate(header.get("metadata") or {})
    except ValidationError as error:
        raise InputError(f"The metadata of {where} is not valid: {first_problem(error)}.") from None
    sections = _sections(header["name"], text[front.end() :], where, metadata.kind == LEARNED)
    if not sections:
        raise InputError(f"{where} has no section for a role. Add one of: {', '.join(f'## {role}' for role in FACTS)}.")
    if metadata.patient and "." not in metadata.patient:
        raise InputError(f"The metadata of {where} must give `patient` as table.column.")
    return Skill(header["name"], header["description"], tuple(sections), digest(text), metadata)


_REQUIRED = ("name", "description")


def _sections(skill: str, body: str, where: str, is_learned: bool) -> list[Section]:
    tokens = _BLOCKS.parse(body)
    lines = body.split("\n")
    starts = [(0, "")] + [
        (token.map[0], title.content)
        for token, title in itertools.pairwise(tokens)
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.map
    ]
    fences = [
        (range(*token.map), token.content)
        for token in tokens
        if token.type == "fence" and token.info.strip().lower() in ("yaml", "yml") and token.map
    ]
    sections = []
    for (start, title), (end, _) in zip(starts, [*starts[1:], (len(lines), "")], strict=True):
        own = [(span, content) for span, content in fences if start <= span.start < end]
        blocks = [content for _, content in own]
        role = _ROLES.get(title.strip().casefold())
        # Half a list of steps may still be valid YAML.
        if role == "Preparation" and any(not lines[span[-1]].strip().startswith(("```", "~~~")) for span, _ in own):
            raise InputError(f"The Preparation block of {where} is cut short. Restore the file.")
        if role:
            model = LearnedFacts if is_learned else FACTS[role]
            facts = [yaml_text.load(block, model, f"The {role} block of {where}") for block in blocks]
            prose = [lines[line] for line in range(start + 1, end) if not any(line in span for span, _ in fences)]
            text = "\n".join(lines[start + 1 : end]).strip()
            sections.append(Section(skill, role, text, tuple(facts), tuple(blocks), "\n".join(prose).strip()))
        elif blocks:
            raise InputError(f'{where} has facts under "{title}", which is no role. Use one of: {", ".join(FACTS)}.')
    return sections
