"""Marks that the compiler leaves in a tree's `meta`, so that an engine can tell the source's names from its own."""

from dataclasses import dataclass

from vtharness.contracts.bindings import DateStyle

SOURCE_TABLE = "source_table"
SOURCE_COLUMN = "source_column"
# An id, which a spreadsheet or pandas may have saved as 123.0.
IDENTIFIER = "identifier"
SORTED = "sorted"
# A cast to text that is only counted, grouped, or compared with quoted whole numbers. An integer may stay one.
LISTED = "listed"
# The list of ids by which a statement's one reader of a binding keeps its rows.
SIEVE = "sieve"
# A column that a subquery only hands on, under the source's own name and type, to be read further out.
STORED = "stored"


@dataclass(frozen=True)
class SourceColumn:
    table: str
    column: str
    dates: DateStyle

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"

    def __deepcopy__(self, _memo: object) -> "SourceColumn":
        return self
