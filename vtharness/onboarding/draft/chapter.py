"""One skill while it is being drafted: its paragraphs, and the facts that each explains."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from vtharness.catalog import privacy
from vtharness.contracts.bindings import Binding
from vtharness.knowledge.facts import Caution, ChoiceFacts, GroundingFacts, Policy, Role
from vtharness.knowledge.writing import Passage, skill_text
from vtharness.onboarding.draft.source import in_words
from vtharness.onboarding.draft.words import divided

PATIENTS = "site-patients"
DESCRIBE_IT = "If the source has one, describe its columns in a file, and draft again with `--dictionary`."
_MOST_NAMED = 12


@dataclass
class Chapter:
    name: str
    description: str
    metadata: dict[str, str] = field(default_factory=dict)
    bindings: dict[str, Binding] = field(default_factory=dict)
    held: set[str] = field(default_factory=set)
    _sections: dict[Role, list[Passage]] = field(default_factory=lambda: {"Grounding": []})
    _left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def say(self, *sentences: str, **facts: Any) -> None:
        given = {name: value for name, value in facts.items() if value}
        self.bindings |= given.get("bindings", {})
        self.held |= {concept for holdings in given.get("holds", {}).values() for concept in holdings}
        passage = Passage(" ".join(filter(None, sentences)), GroundingFacts(**given) if given else None)
        self._sections["Grounding"].append(passage)

    def caution(self, topic: str, says: str, **where: Any) -> None:
        """A limit that studies state, or ask about."""
        self.say(says, cautions={topic: Caution(says=says, **where)})

    def choose(self, role: Role, prose: str, choices: dict[str, Policy]) -> None:
        self._sections.setdefault(role, []).append(Passage(prose, ChoiceFacts(choices=choices)))

    def leave_out(self, table: str, why: str) -> None:
        self._left_out[why].append(table)

    def text(self) -> str:
        read = {table for binding in self.bindings.values() for table in binding.tables}
        unread = {why: [f"`{one}`" for one in tables if one not in read] for why, tables in self._left_out.items()}
        left = [Passage(f"Left out, {why}: {some(tables)}.") for why, tables in unread.items() if tables]
        sections = {role: own + left * (role == "Grounding") for role, own in self._sections.items()}
        metadata = ({} if self.name == PATIENTS else {"requires": PATIENTS}) | self.metadata
        return skill_text(self.name, self.description, sections, metadata)


def some(items: list[str], most: int = _MOST_NAMED) -> str:
    return in_words(items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"])


def rows(count: int) -> str:
    return f"{privacy.count(count)} rows"


def binding_name(table: str, what: str) -> str:
    words = [word for word in table.rpartition(".")[0].split(".") if word.isascii() and word.isalnum()]
    own = table.rpartition(".")[2]
    words += [own] if own.isascii() and own.isidentifier() else [one for one in divided(own) if one.isascii()]
    return "_".join([what, *["in"] * bool(words), *words])
