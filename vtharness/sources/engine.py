"""What the rest of the program may ask of a source."""

from collections.abc import Mapping
from typing import Protocol

import pyarrow as pa
from sqlglot import exp


class Engine(Protocol):
    """Runs compiled trees where the data lives, and creates nothing there. Names match in any letter case."""

    def columns(self, table: str) -> frozenset[str] | None:
        """The table's columns in lower case, or None if the source has no such table."""

    def fingerprint(self, table: str) -> str:
        """Changes whenever the table may have."""

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = ...) -> pa.Table: ...

    def close(self) -> None: ...


def changed_tables(engine: Engine, fingerprints: Mapping[str, str]) -> list[str]:
    return [table for table, earlier in fingerprints.items() if engine.fingerprint(table) != earlier]
