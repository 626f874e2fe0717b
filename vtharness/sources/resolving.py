"""Ties a tree's marked tables and columns to a source's own names and types. It knows no dialect."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import sqlglot
from sqlglot import exp

from vtharness.contracts.base import digest
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.contracts.marks import IDENTIFIER, LISTED, SORTED, SOURCE_COLUMN, SOURCE_TABLE, STORED, SourceColumn
from vtharness.sources import cells
from vtharness.sources.engine import Spelling

Place = tuple[str, ...]
"""A table's catalog, schema and name, or the last of them, as the server spells them."""


@dataclass(frozen=True)
class Cell:
    """One use of a source's column."""

    column: exp.Column
    source: SourceColumn
    stored: str
    """The column's type on the server. Empty where there is no catalog."""
    to: exp.DataType | None
    """The type that the tree casts it to, or None where it is used as it is."""
    is_id: bool
    is_sorted: bool
    """Its order picks a row's latest version."""
    is_listed: bool
    """An integer may stay one, though it is cast to text."""

    def refuse_order_of_text(self) -> None:
        if self.is_sorted:
            raise InputError(f"{self.source} is text, in which 9 comes after 10. CAST it in the skill's `latest`.")


Reader = Callable[[Cell], exp.Expr]
"""Gives what stands in for the column and its cast."""


class Names:
    """The tables of a server. Each is described when it is first needed, as {column: type}."""

    def __init__(self, places: Callable[[], Iterable[Place]], describe: Callable[[Place], Mapping[str, str]]) -> None:
        self._places, self._describe = places, describe
        self._described: dict[Place, Mapping[str, str]] = {}

    @classmethod
    def untyped(cls, spellings: Iterable[Spelling]) -> "Names":
        tables = {tuple(one.place): dict.fromkeys(one.columns, "") for one in spellings}
        return cls(tables.keys, tables.__getitem__)

    @cached_property
    def _by_name(self) -> dict[str, list[Place]]:
        found = defaultdict(list)
        for place in sorted(self._places()):
            for name in _names_of(place):
                found[name].append(place)
        return dict(found)

    def name_of(self, place: Place) -> str | None:
        """The shortest name that means this table alone. None if another differs from it only in letter case."""
        return next((name for name in _names_of(place) if self._by_name.get(name) == [place]), None)

    def columns(self, table: str) -> frozenset[str] | None:
        place = self._find(table)
        return frozenset(name.casefold() for name in self._types(place)) if place else None

    def of_type(self, table: str, kind: str) -> frozenset[str]:
        place = self._find(table)
        return frozenset(name.casefold() for name, its in (self._types(place) if place else {}).items() if its == kind)

    def fingerprint(self, table: str) -> str:
        """A server has no cheap exact one, so this changes only with the table's place, columns and types."""
        place = self._find(table)
        return digest(place, sorted(self._types(place).items()) if place else None)

    def spelling(self, table: str, dialect: str) -> Spelling | None:
        place = self._find(table)
        return Spelling(dialect, place, list(self._types(place))) if place else None

    def place(self, table: str) -> Place:
        if place := self._find(table):
            return place
        raise InputError(f"The source has no table {table} that this account can read.")

    def column(self, source: SourceColumn) -> tuple[str, str]:
        """Its spelling and its type."""
        types = self._types(self.place(source.table))
        found = sorted(name for name in types if name.casefold() == source.column)
        if len(found) > 1:
            raise InputError(
                f'The table {source.table} has the columns "{found[0]}" and "{found[1]}", which differ only in letter '
                "case. Read it through a view that keeps one."
            )
        if not found:
            raise InputError(f"The source has no column {source} that this account can read.")
        return found[0], types[found[0]]

    def _types(self, place: Place) -> Mapping[str, str]:
        if place not in self._described:
            self._described[place] = self._describe(place)
        return self._described[place]

    def _find(self, table: str) -> Place | None:
        found = self._by_name.get(table.casefold(), [])
        if len(found) < 2:
            return next(iter(found), None)
        first, second = (".".join(place) for place in found[:2])
        if first.casefold() == second.casefold():
            raise InputError(f'The tables "{first}" and "{second}" differ only in letter case, so {table} is unclear.')
        raise InputError(
            f"The table {table} could be {first} or {second}. Name the schemas that are meant in the source's "
            f"address, or write {first} in the skill."
        )


def _names_of(place: Place) -> list[str]:
    return [".".join(place[-length:]).casefold() for length in range(1, len(place) + 1)]


def resolved(tree: exp.Query, read: Reader, names: Names | None = None) -> exp.Query:
    """A copy in the server's spelling, with each source column read by `read`. With no `names`, spellings stay."""
    tree = tree.copy()
    for node in list(tree.find_all(exp.Table, exp.Column)):
        if isinstance(node, exp.Column):
            if isinstance(source := node.meta_get(SOURCE_COLUMN), SourceColumn):
                _read(node, source, read, names)
        elif names and (name := node.meta_get(SOURCE_TABLE)):
            if not node.alias:
                node.set("alias", exp.TableAlias(this=node.this.copy()))
            parts = [exp.to_identifier(part, quoted=True) for part in reversed(names.place(name))]
            for key, part in zip(("this", "db", "catalog"), [*parts, None, None], strict=False):
                node.set(key, part)
    return tree


def _read(node: exp.Column, source: SourceColumn, read: Reader, names: Names | None) -> None:
    column, stored = node.copy(), ""
    if names:
        spelled, stored = names.column(source)
        column.set("this", exp.to_identifier(spelled, quoted=True))
    if node.meta_get(STORED):
        node.replace(column)
        return
    cast = node.parent if type(node.parent) is exp.Cast else None
    whole = cast or node
    marks = (bool(whole.meta_get(mark)) for mark in (IDENTIFIER, SORTED, LISTED))
    cell = read(Cell(column, source, stored, cast.to.copy() if cast else None, *marks))
    is_selected = whole is node and isinstance(node.parent, exp.Select) and node.arg_key == "expressions"
    whole.replace(exp.Alias(this=cell, alias=node.this.copy()) if is_selected else cell)


class UnreadableCell(InputError):
    def __init__(self, kind: str, place: str, shape: str) -> None:
        super().__init__(cells.explain(kind, place, shape))
        self.kind, self.place = kind, place


def learning_styles(run: Callable[[exp.Query], pa.Table], tree: exp.Query, styles: dict[str, str | None]) -> pa.Table:
    """Runs the tree again whenever a column proves its order of day and month, or its decimal mark."""
    while True:
        try:
            return run(tree)
        except UnreadableCell as cell:
            if cell.place in styles:
                raise
            styles[cell.place] = run(_style_probe(cell))[0][0].as_py()
            if not styles[cell.place]:
                raise


def _style_probe(cell: UnreadableCell) -> exp.Query:
    table, column = cell.place.rsplit(".", 1)
    probe = sqlglot.parse_one(cells.style_probe(cell.kind, "CAST(cell AS TEXT)", "source"), dialect="duckdb")
    assert isinstance(probe, exp.Query)
    for node in probe.find_all(exp.Table):
        node.meta[SOURCE_TABLE] = table
    for found in probe.find_all(exp.Column):
        found.set("this", exp.to_identifier(column, quoted=True))
        found.meta[SOURCE_COLUMN] = SourceColumn(table, column, DateStyle())
    return probe
