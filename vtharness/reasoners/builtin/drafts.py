"""What a parse means before it is checked: clauses with their modifiers, joined by logic."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, TypeVar

from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Duration, Window

T = TypeVar("T")


class Misfit(Exception):
    """This parse makes no sense. A message, if there is one, is worth showing when no other parse does."""


@dataclass(frozen=True)
class Mark:
    kind: str


@dataclass(frozen=True)
class Amount:
    number: float
    unit: str | None = None


@dataclass(frozen=True)
class Edge:
    amount: Amount
    inclusive: bool


@dataclass(frozen=True)
class Tested:
    """Ranges of (lower, upper). A bare amount is a lower edge that only a change or an observation may use."""

    ranges: tuple[tuple[Edge | None, Edge | None], ...]
    bare: bool = False
    of_age: bool = False
    of_level: bool = False
    of_summary: bool = False
    glue: str | None = None
    sex: str | None = None


@dataclass(frozen=True)
class Times:
    operator: str
    number: int


@dataclass(frozen=True)
class When:
    window: Window
    undirected: Duration | None = None
    needs: Literal["negation", "pause", "event", None] = None
    zero_words: frozenset[str] = frozenset()
    other: Clause | None = None
    """What the anchor `row` stands for. If nothing, it is the event that the sentence has just named."""
    is_loose: bool = False
    """It does not say whether the other event's own moment counts."""


@dataclass(frozen=True)
class Span:
    duration: Duration


@dataclass(frozen=True)
class Codes:
    codes: tuple[Code, ...]


@dataclass(frozen=True)
class Tie:
    """The other events lie in this window around the clause's own. `is_open` if their words come last."""

    other: Clause
    window: Window
    same_encounter: bool = False
    absent: bool = False
    is_open: bool = True
    needs: Literal["any_one", "no_time_zero", "a_stay", "one_subject", None] = None
    is_loose: bool = False


@dataclass(frozen=True)
class Stretch:
    """One term of an era, the `quiet` time that makes an episode new, or how far `apart` or `close` records must be."""

    term: Literal["gap", "grace", "stockpiling", "quiet", "apart", "close"]
    value: Duration | bool


Modifier = Mark | Tested | Times | When | Span | Codes | Tie | Stretch


@dataclass(frozen=True)
class Thing:
    """`family` says what it can share a list with."""

    family: str
    name: str = ""
    concepts: tuple[Concept, ...] = ()
    codes: tuple[Code, ...] = ()
    implies: tuple[Modifier, ...] = ()
    needed: int | None = None
    article: str = field(default="", compare=False)

    @property
    def is_bare_name(self) -> bool:
        return self.family == "coded" and not self.codes


ALL = -1


@dataclass(frozen=True)
class Things:
    """`needed` of them must hold: 1 for "or", ALL for "and", 0 for none, None when only commas join them.

    `parted` is 2 for a semicolon, and 1 for the comma of "A, or B", which a plain list does not need.
    """

    things: tuple[Thing, ...]
    needed: int | None = 1
    enclosed: bool = False
    parted: int = 0

    @property
    def family(self) -> str:
        return self.things[0].family


@dataclass(frozen=True)
class Clause:
    subjects: Things
    before: tuple[Modifier, ...] = ()
    after: tuple[Modifier, ...] = ()
    inherited: tuple[Modifier, ...] = ()

    @property
    def modifiers(self) -> tuple[Modifier, ...]:
        implied = tuple(modifier for thing in self.subjects.things for modifier in thing.implies)
        return self.before + implied + self.after + self.inherited

    @property
    def marks(self) -> set[str]:
        return {mark.kind for mark in self.of(Mark)}

    def has(self, *kinds: type) -> bool:
        return any(isinstance(one, kinds) for one in self.modifiers)

    def of(self, kind: type[T]) -> list[T]:
        return only(self.modifiers, kind)


@dataclass(frozen=True)
class Logic:
    operator: Literal["not", "needed", "if"]
    members: tuple[Draft, ...]
    needed: int | None = None
    enclosed: bool = False
    greedy: bool = False


Draft = Clause | Logic

DEMOGRAPHIC = frozenset(("age", "sex", "adult", "alive"))
STATES = DEMOGRAPHIC | {"place", "observation", "follow_up", "score"}
TESTABLE = frozenset(("lab", "age", "adult", "observation", "follow_up", "following", "score", "organs"))
OTHER_DRUG, EACH_DRUG = "the other study drug", "both study drugs"
NOW = frozenset(("at_zero", "on_the_day", "by_zero"))
WEAK_PAST = frozenset(("prior", "history"))
RECORDS = frozenset(("given", "received", "ordered", "dispensed"))
STATISTICS = frozenset(("most_recent", "first", "lowest", "highest", "mean"))
# What stands under one of these labels holds for only some of the patients, or for somebody else.
GROUPS = Regex(
    r"(?i)\b(?:groups?|cohorts?|arms?|cases|controls?|part|phase|donors?|care(?:giver|r)s?|parents?|subgroups?)\b"
)
UNCLEAR_WINDOW = "It is not clear whether the window at the end applies to the first part too. Give each its own."
# They pick among one subject's rows, and do not reach from it to its neighbours.
PICKING = frozenset(("first_ever", "episode", "continuous", "inpatient", "outpatient"))
SETTINGS = {"inpatient": "hospital", "outpatient": "outpatient"}
QUANTIFIERS = frozenset(("any", "all"))


def can_be_a_label(name: str) -> bool:
    """A name that joins two things, or says how a drug affects someone, means more than any definition after it."""
    return not re.search(
        r"(?i)\b(?:or|and)\b|[,/]|allerg|hypersens|intoleran|reaction|contraindic|resistan|overdos", name
    )


def only(parts: tuple[Hashable, ...], kind: type[T]) -> list[T]:
    return [part for part in parts if isinstance(part, kind)]


def clauses(draft: Draft) -> list[Clause]:
    return [draft] if isinstance(draft, Clause) else [clause for member in draft.members for clause in clauses(member)]


def each_clause(draft: Draft, change: Callable[[Clause], Draft]) -> Draft:
    if isinstance(draft, Clause):
        return change(draft)
    return replace(draft, members=tuple(each_clause(member, change) for member in draft.members))


def window_is_set_off(clause: Clause) -> bool:
    """The comma of "A, or B, in the past year" shows that the window is not B's alone."""
    return any(one == Mark("pause") and isinstance(later, When) for one, later in pairwise(clause.after))


def negated(draft: Draft) -> Draft:
    return Logic("not", (draft,))


def both(*members: Draft) -> Draft:
    return Logic("needed", members, ALL, enclosed=True)
