"""What the rest of the program may ask of a source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
from sqlglot import exp


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """Empty where the file has no types."""
    comment: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    comment: str = ""
    keys: tuple[str, ...] = ()
    """The columns that are each declared unique."""
    references: tuple[tuple[str, str, str], ...] = ()
    """Declared foreign keys: the column, then the table and column that it points to."""


@dataclass(frozen=True)
class Spelling:
    """A table's names as a server has them."""

    dialect: str
    place: Sequence[str]
    columns: Sequence[str]


class Engine(Protocol):
    """Runs compiled trees where the data lives, and creates nothing there. Names match in any letter case."""

    def columns(self, table: str) -> frozenset[str] | None:
        """The table's columns in lower case, or None if the source has no such table."""

    def zoned(self, table: str) -> frozenset[str]:
        """Those of its columns whose type is a time with a zone."""

    def whereabouts(self, table: str) -> str:
        """Of a table that the source lacks: where its server has one of that name, in words. Empty if nowhere."""

    def notes(self, table: str) -> tuple[str, ...]:
        """What was left out or assumed in making the table from the source's files, with counts."""

    def spelling(self, table: str) -> Spelling | None:
        """None for files, and if there is no such table."""

    def catalog(self) -> list[Table]:
        """Every table, with names in lower case. One that cannot be read has no column. It reads no row."""

    def fingerprint(self, table: str) -> str:
        """Changes whenever the table may have."""

    def rereads_cheaply(self) -> bool:
        """Whether a second look at one column costs less than carrying every row through the first."""

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = ...) -> pa.Table: ...

    def close(self) -> None: ...


def with_unreadable(tables: Sequence[Table], names: Iterable[str]) -> list[Table]:
    described = {table.name: table for table in tables}
    return [described.get(name) or Table(name, ()) for name in sorted(names)]


def changed_tables(engine: Engine, fingerprints: Mapping[str, str]) -> list[str]:
    return [table for table, earlier in fingerprints.items() if engine.fingerprint(table) != earlier]
