"""Stores the clinic's rows under a site's own names, and in its kind of file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path

import duckdb
import pyarrow as pa
import yaml
from pyarrow import csv, parquet

from vtharness.bench.preparation.clinic import NUMBERS, Rows
from vtharness.sources.duck_tables import literal, quoted

ROLES = {
    "patients": ("patient", "sex", "born"),
    "encounters": ("encounter", "patient", "start", "end", "class"),
    "labs": ("lab", "patient", "encounter", "taken", "entered", "test", "value", "unit", "low", "high", "note"),
}
TYPES = {
    **dict.fromkeys(("patient", "encounter", "lab"), pa.int64()),
    **dict.fromkeys(("born", "start", "end", "taken", "entered"), pa.timestamp("s")),
    **dict.fromkeys(("sex", "class", "test", "unit", "note"), pa.string()),
    **dict.fromkeys(NUMBERS, pa.float64()),
}


@dataclass(frozen=True)
class Schema:
    storage: str
    tables: Mapping[str, str]
    columns: Mapping[str, Mapping[str, str]]
    """By table, then by role."""
    comment: str = ""
    """On every table and column of a database file."""

    @property
    def names(self) -> dict[str, str]:
        """What a request's placeholders stand for."""
        return {**self.tables, **self.columns["encounters"], **self.columns["labs"]}

    def renamed(self, table: str, role: str, name: str) -> "Schema":
        return replace(self, columns={**self.columns, table: {**self.columns[table], role: name}})

    def source(self, folder: Path) -> Path:
        return folder / "site.duckdb" if self.storage == "duckdb" else folder

    def write(self, rows: Rows, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for table, name in self.tables.items():
            cells = {
                column: pa.array([row[role] for row in rows[table]], TYPES[role])
                for role, column in self.columns[table].items()
            }
            if self.storage == "duckdb":
                self._create(name, pa.table(cells), self.source(folder))
            else:
                write = csv.write_csv if self.storage == "csv" else parquet.write_table
                write(pa.table(cells), folder / f"{name}.{self.storage}")

    def _create(self, name: str, cells: pa.Table, file: Path) -> None:
        with duckdb.connect(file) as db:
            db.from_arrow(cells).create(name)
            places = [f"TABLE {quoted(name)}", *(f"COLUMN {quoted(name)}.{quoted(one)}" for one in cells.column_names)]
            for place in places if self.comment else ():
                db.execute(f"COMMENT ON {place} IS {literal(self.comment)}")


@cache
def schemas() -> dict[str, Schema]:
    listed = yaml.safe_load((files(__package__) / "schemas.yaml").read_text(encoding="utf-8"))
    return {
        name: Schema(
            one["storage"],
            {table: one[table][0] for table in ROLES},
            {table: dict(zip(roles, one[table][1:], strict=True)) for table, roles in ROLES.items()},
        )
        for name, one in listed.items()
    }
