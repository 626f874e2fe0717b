"""A table with all that can be joined to it, from which its bindings are made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlglot
from sqlglot import exp

from vtharness.catalog import privacy
from vtharness.compiler.bindings import alias_of
from vtharness.contracts.bindings import Binding, DateStyle, Filter, Join, Kind, Latest, Unnest
from vtharness.onboarding.draft.joins import Link
from vtharness.onboarding.draft.source import SLOTS, Cell, Group, Source, Table, literal
from vtharness.onboarding.draft.words import Tags, is_vocabulary, legend, value_tags

Step = Filter | Latest | Unnest
FEW = 40


@dataclass(frozen=True)
class Meaning:
    """One of a column's few values."""

    value: str
    label: str
    """What a dictionary or a comment calls it, or else the value."""
    rows: int
    may_quote: bool

    @property
    def tags(self) -> Tags:
        return value_tags(self.label)

    def __str__(self) -> str:
        return self.value if self.label == self.value else f"{self.value} ({self.label})"


@dataclass(eq=False)
class View:
    source: Source
    table: Table
    dates: DateStyle = field(default_factory=DateStyle)
    patient: str = ""
    """Empty until a way to the patient is found."""
    person: str = ""
    """Where the patient is a stay, the person who had it."""
    way: str = ""
    """That way, in words."""
    root: dict[str, Cell] = field(default_factory=dict)
    """The columns of the table where it ends."""
    has_a_stay: bool = False
    """The way ends at one row of that table, and not at all of a person's stays."""
    joined: list[Cell] = field(default_factory=list)
    joins: list[Join] = field(default_factory=list)
    filters: list[Filter] = field(default_factory=list)
    """They hold for each binding of it."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def own(self) -> Sequence[Cell]:
        return self.table.cells

    @property
    def near(self) -> list[Cell]:
        """Its own columns, and those of the dictionaries that they point to."""
        return [*self.own, *(cell for cell in self.joined if cell.is_looked_up and cell.depth == 1)]

    def alias_for(self, table: str, hint: str) -> str:
        taken = {alias_of(self.name, None), *(alias_of(one.join, one.alias) for one in self.joins)}
        names = (alias_of(table, None), f"{hint}_{alias_of(table, None)}", f"joined_{len(taken)}")
        return next(name for name in names if name not in taken and name.isidentifier())

    def add(self, table: Table, hint: str, match: str, through: Cell, is_looked_up: bool = False) -> dict[str, Cell]:
        """Joins a table. In `match`, a NUL stands for its alias."""
        alias = self.alias_for(table.name, hint)
        is_plain = alias == alias_of(table.name, None)
        self.joins.append(Join(join=table.name, alias=None if is_plain else alias, match=match.replace("\0", alias)))
        cells = [replace(one, alias=alias, through=through, is_looked_up=is_looked_up) for one in table.cells]
        self.joined += cells
        return {cell.name: cell for cell in cells}

    def follow(self, link: Link, cell: Cell, is_looked_up: bool = False) -> dict[str, Cell]:
        """`cell` is the link's column, as this view reads it."""
        known = {one.name: one for one in self.joined if one.through is cell and one.table == link.key.table}
        match = f"\0.{link.key.ref} = {cell.ref}"
        if link.only:
            match += f" AND CAST(\0.{link.only[0].ref} AS TEXT) = {literal(link.only[1])}"
        return known or self.add(self.source.tables[link.key.table], cell.name, match, cell, is_looked_up)

    def binding(self, kind: Kind, fields: Mapping[str, str | None], steps: Sequence[Step] = (), **rest: Any) -> Binding:
        given = {"patient": self.patient} | {name: text for name, text in fields.items() if text}
        needed = self._steps(given.values(), steps)
        return Binding(kind=kind, table=self.name, steps=needed, fields=given, dates=self.dates, **rest)

    def rows(self, fields: Mapping[str, str], steps: Sequence[Step] = ()) -> Binding:
        """Any fields, to be measured."""
        needed = self._steps(fields.values(), steps)
        return Binding.model_construct(
            kind="death", table=self.name, steps=needed, fields=dict(fields), dates=self.dates
        )

    def groups(self, *expressions: str, steps: Sequence[Step] = ()) -> list[Group]:
        fields = {"patient": self.person or self.patient or "''", **dict(zip(SLOTS, expressions, strict=False))}
        return self.source.groups(self.rows(fields, steps))

    def count(self, condition: str, steps: Sequence[Step] = ()) -> int:
        found = self.groups(f"CASE WHEN {condition} THEN 'yes' END", steps=steps)
        return sum(group.rows for group in found if group.value)

    def labels(self, cell: Cell) -> list[Cell]:
        """A dictionary's words for the column's codes, those that tell most of them apart first."""
        entries = (one for one in self.joined if one.through is cell and one.is_looked_up and not one.is_id)
        worded = (one for one in entries if one.has("name") or (one.has("value") and one.profile.kind != "code"))
        return sorted((one for one in worded if not one.profile.numbers), key=lambda one: -one.profile.distinct)

    def meanings(self, cell: Cell, steps: Sequence[Step] = ()) -> list[Meaning]:
        labels = self.labels(cell)
        found = [one for one in self.groups(cell.ref, *(one.ref for one in labels[:1]), steps=steps) if one.value]
        stated = legend(cell.comment, [one.value for one in found[:FEW]])
        return [
            Meaning(
                one.value,
                (one.values[1] if labels else None) or stated.get(one.value) or one.value,
                one.rows,
                may_quote(one.value, one.patients, cell.is_looked_up or bool(labels) or one.value in stated),
            )
            for one in sorted(found, key=lambda one: one.value)
        ]

    def _steps(self, fragments: Iterable[str], steps: Sequence[Step]) -> tuple[Join | Step, ...]:
        """With only the joins that are read."""
        steps = (*self.filters, *steps)
        read = _aliases([*fragments, *(text for step in steps for text in _fragments(step))])
        joins: list[Join] = []
        for join in reversed(self.joins):
            if alias_of(join.join, join.alias) in read:
                joins.insert(0, join)
                read |= _aliases([join.match])
        return (*joins, *steps)


def may_quote(value: str, patients: int, is_listed: bool = False) -> bool:
    """Whether a cell may stand in a skill: it is of a vocabulary, or too many patients have it for it to be theirs."""
    # A dictionary's code may look like a year.
    may_show = privacy.may_show(value, is_listed) or (is_listed and len(value) == 4)
    return may_show and (is_listed or patients >= privacy.SMALL or is_vocabulary(value))


def _fragments(step: Step) -> tuple[str, ...]:
    if isinstance(step, Latest):
        return (step.latest, *step.per)
    return (step.where if isinstance(step, Filter) else step.unnest,)


def _aliases(fragments: Iterable[str]) -> set[str]:
    trees = (sqlglot.parse_one(text, dialect="duckdb") for text in fragments)
    return {found.table for tree in trees for found in tree.find_all(exp.Column)}
