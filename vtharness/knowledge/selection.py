"""Chooses, by one of four policies, what a decision is shown of the skills."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from vtharness.contracts import limits
from vtharness.contracts.study import Knowledge
from vtharness.knowledge.facts import Role
from vtharness.knowledge.packs import Library
from vtharness.knowledge.search import Index, tokens, within
from vtharness.knowledge.skills import Section

# A match this much weaker than the best is a passing mention.
_WEAK = 0.2


@dataclass(frozen=True)
class Shown:
    sections: tuple[Section, ...] = ()
    """Their `prose` is what a model reads."""
    left_out: tuple[str, ...] = ()
    """The skills that matched and did not fit."""

    @property
    def has_prose_only(self) -> bool:
        return bool(self.left_out) or any(not section.facts for section in self.sections)

    @property
    def text(self) -> str:
        return "\n\n".join(section.prose for section in self.sections)


class Selector:
    def __init__(self, library: Library, policy: Knowledge) -> None:
        self.library, self.policy = library, policy
        self._skills = {skill.name: skill for skill in library.skills}

    def typed(self, role: Role, query: str) -> tuple[Section, ...]:
        """The sections whose facts apply. Staged, facts are followed and never shown, so they cost no token."""
        return self.library.sections(role) if self.policy == "staged" else self._retrieved(query).sections

    def shown(self, role: Role, query: str, is_table: Callable[[str], bool]) -> Shown:
        return self._staged(role, query, is_table) if self.policy == "staged" else self._retrieved(query)

    def _staged(self, role: Role, query: str, is_table: Callable[[str], bool]) -> Shown:
        own = [section for section in self.library.sections(role) if section.prose]
        indexed = [self._indexed(one) for one in own]
        ranked = Index(indexed).ranked(query)
        # BM25 gives no weight to a word that most skills have, so a match in the description always counts.
        titled = dict(Index([(title, "") for title, _ in indexed]).ranked(query))
        matched = [own[place] for place, score in ranked if place in titled or score >= _WEAK * ranked[0][1]]
        names = [name for one in matched[:1] for name in self._with_needs(one.skill, set())]
        if role == "Grounding":
            names += [skill.name for skill in self.library.skills if skill.metadata.patient]
        names += [name for one in matched[1:] for name in self._with_needs(one.skill, set())]
        wanted = [one for name in dict.fromkeys(names) for one in own if one.skill == name]
        # A skill about one of the same tables may say which of its rows are void. Every skill names the shared ones.
        tables = {word for one in matched[:2] for word in _names(one.prose) if is_table(word)}
        needed = {name for one in wanted for name in self._skills[one.skill].metadata.listed("requires")}
        tables -= {word for one in wanted if one.skill in needed for word in _names(one.prose)}
        related = [one for one in own if one not in wanted and tables & _names(one.prose)]
        cut = [_best_of(one, query) if tokens(one.prose) > limits.KNOWLEDGE_TOKENS // 2 else one for one in wanted]
        kept = within(limits.KNOWLEDGE_TOKENS, [*cut, *related], _as_shown)
        return Shown(tuple(kept), tuple(dict.fromkeys(one.skill for one in wanted if one not in kept)))

    def _indexed(self, section: Section) -> tuple[str, str]:
        """The terminology's prose names many examples, so only its name says what it is about."""
        skill = self._skills[section.skill]
        is_terminology = section.role == "Interpretation" and skill.metadata.kind == "reference" and section.facts
        return (skill.name, "") if is_terminology else (f"{skill.name} {skill.description}", section.prose)

    def _with_needs(self, name: str, seen: set[str]) -> Iterator[str]:
        if name not in seen:
            seen.add(name)
            yield name
            for needed in self._skills[name].metadata.listed("requires"):
                yield from self._with_needs(needed, seen)

    def _retrieved(self, query: str) -> Shown:
        found = [self._passages[place] for place, _ in self._index.ranked(query)]
        kept = within(limits.KNOWLEDGE_TOKENS, found, _as_shown)
        # In the skills' order, so that a later fact still replaces an earlier one.
        return Shown(tuple(one for one in self._passages if one in kept))

    @cached_property
    def _index(self) -> Index:
        return Index([("", one.prose) for one in self._passages])

    @cached_property
    def _passages(self) -> list[Section]:
        """Each paragraph and each block of facts, of any role. The terminology is looked up, never retrieved."""
        passages = []
        for skill in self.library.skills:
            is_allowed = self.policy == "retrieval" or (
                self.policy == "retrieval-no-procedures" and skill.metadata.kind == "reference"
            )
            for one in (one for one in skill.sections if is_allowed and one.role != "Preparation"):
                passages += [Section(one.skill, one.role, text, (), prose=text) for text in _paragraphs(one.prose)]
                if one.role != "Interpretation":
                    blocks = zip(one.blocks, one.facts, strict=True)
                    passages += [Section(one.skill, one.role, text, (facts,), prose=text) for text, facts in blocks]
        return passages


def identifiers(text: str) -> set[str]:
    """Each word, and each dotted name that could be a schema and its table."""
    text = text.casefold()
    return {*re.findall(r"\w+", text), *re.findall(r"\w+\.\w+", text)}


def _names(text: str) -> set[str]:
    """The identifiers that are not plain words, as "patients" mostly is."""
    return identifiers(" ".join(re.findall(r"`[^`]*`|\w+(?:[._]\w+)+|\b[A-Z]{2,}\w*", text)))


def _as_shown(section: Section) -> str:
    return f"### Skill: {section.skill}\n\n{section.prose}\n"


def _paragraphs(prose: str) -> list[str]:
    """A long table or list is cut by lines."""
    found = []
    for paragraph in re.split(r"\n\s*\n", prose):
        lines = paragraph.split("\n")
        found += ["\n".join(lines[start : start + 15]) for start in range(0, len(lines), 15)]
    return [one for one in found if one.strip()]


def _best_of(section: Section, query: str) -> Section:
    parts = _paragraphs(section.prose)
    ranked = [place for place, _ in Index([("", part) for part in parts]).ranked(query)]
    kept = within(limits.KNOWLEDGE_TOKENS // 2, dict.fromkeys([0, *ranked, *range(len(parts))]), parts.__getitem__)
    return replace(section, prose="\n\n".join(parts[place] for place in sorted(kept)))
