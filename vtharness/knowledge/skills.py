"""Reads one SKILL.md: front matter, then a section per role with prose and typed facts."""

import itertools
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from markdown_it import MarkdownIt

from vtharness.contracts import limits, yaml_text
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import InputError
from vtharness.knowledge.facts import FACTS, Role

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_ROLES = {role.casefold(): role for role in FACTS}


@dataclass(frozen=True)
class Section:
    skill: str
    role: Role
    text: str
    facts: tuple[Contract, ...] = field(compare=False)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    sections: tuple[Section, ...]
    hash: str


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
    sections = _sections(header["name"], text[front.end() :], where)
    if not sections:
        raise InputError(f"{where} has no section for a role. Add one of: {', '.join(f'## {role}' for role in FACTS)}.")
    return Skill(header["name"], header["description"], tuple(sections), digest(text))


_REQUIRED = ("name", "description")


def _sections(skill: str, body: str, where: str) -> list[Section]:
    tokens = MarkdownIt().parse(body)
    lines = body.split("\n")
    starts = [(0, "")] + [
        (token.map[0], title.content)
        for token, title in itertools.pairwise(tokens)
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.map
    ]
    fences = [
        (token.map[0], token.content)
        for token in tokens
        if token.type == "fence" and token.info.strip().lower() in ("yaml", "yml") and token.map
    ]
    sections = []
    for (start, title), (end, _) in zip(starts, [*starts[1:], (len(lines), "")], strict=True):
        blocks = [content for line, content in fences if start <= line < end]
        role = _ROLES.get(title.strip().casefold())
        if role:
            facts = [yaml_text.load(block, FACTS[role], f"The {role} block of {where}") for block in blocks]
            sections.append(Section(skill, role, "\n".join(lines[start + 1 : end]).strip(), tuple(facts)))
        elif blocks:
            raise InputError(f'{where} has facts under "{title}", which is no role. Use one of: {", ".join(FACTS)}.')
    return sections
