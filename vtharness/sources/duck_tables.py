"""What the DuckDB engine needs from each kind of file that it reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import duckdb
from sqlglot import exp

from vtharness.contracts.errors import VtharnessError
from vtharness.sources.duck_errors import without_cells
from vtharness.sources.engine import Table


@dataclass(frozen=True)
class Relation:
    relation: exp.Table
    types: dict[str, str]


class Tables(ABC):
    """Made before the private DuckDB is locked down, so that each kind can open what it must. Names are lower case."""

    @abstractmethod
    def find(self, name: str) -> Relation | None: ...

    @abstractmethod
    def catalog(self) -> list[Table]: ...

    @abstractmethod
    def fingerprint(self, name: str) -> str: ...

    def prepare(self, tree: exp.Query) -> None:
        """Makes readable what the tree reads. Only then are its columns' types final."""
        return

    def notes(self, name: str) -> tuple[str, ...]:
        return ()

    def is_columnar(self) -> bool:
        return True

    def has_loose_ids(self, stored: str) -> bool:
        """Whether an id in a column of this type may be written in several ways, such as 123 and 123.0."""
        return False

    def explained(self, error: duckdb.Error) -> VtharnessError:
        return without_cells(error)

    def close(self) -> None:
        return


def literal(value: object) -> str:
    return exp.Literal.string(str(value)).sql("duckdb")


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")
