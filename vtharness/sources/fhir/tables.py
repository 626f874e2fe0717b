"""A FHIR export as the engine's tables. Nothing is parsed until a table is read."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from vtharness.contracts.base import digest
from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.sources import files
from vtharness.sources.duck_errors import stoppable, without_cells
from vtharness.sources.duck_tables import Relation, Tables, literal
from vtharness.sources.engine import Table
from vtharness.sources.fhir.export import find_export
from vtharness.sources.fhir.flattening import Flattener
from vtharness.sources.fhir.layout import TABLES

# Raise it with any change to the flattening that can alter a row, so that stored results are computed again.
_VERSION = 2
# A site's pack may join these whether or not the export has any.
_ALWAYS = ("Patient", "Encounter", "Medication")


class FhirFiles(Tables):
    def __init__(self, path: Path, db: duckdb.DuckDBPyConnection, scratch: Path, timeout: float | None) -> None:
        self._db, self._scratch, self._timeout = db, scratch, timeout
        self._export = find_export(path.resolve())
        self._paths = [file.path for file in self._export.files]
        self._known = {*_ALWAYS, *(file.first_type for file in self._export.files)}
        self._flattener: Flattener | None = None
        self._read_as = ""
        allowed = {name for one in self._paths for name in (str(one), glob.escape(str(one)))}
        db.execute(f"SET allowed_paths = [{', '.join(map(literal, allowed))}]")

    def find(self, name: str) -> Relation | None:
        flat = TABLES.get(name)
        if not flat or not (flat.resource in self._known or flat.resource in self._read().types):
            return None
        return Relation(exp.table_(f"fhir:{name}", quoted=True), {one.name: one.type for one in flat.columns})

    def catalog(self) -> list[Table]:
        return [Table(name, flat.columns, flat.comment) for name, flat in sorted(TABLES.items()) if self.find(name)]

    def fingerprint(self, name: str) -> str:
        """Any file may hold any type, or a deletion."""
        found = digest(_VERSION, files.fingerprint(self._paths))
        if found != self._read_as:
            self._flattener, self._read_as = None, found
        return found

    def prepare(self, tree: exp.Query) -> None:
        names = {name for node in tree.find_all(exp.Table) if (name := node.meta_get(SOURCE_TABLE))}
        for name in sorted(names & TABLES.keys()):
            with _no_cells():
                self._read().flatten(TABLES[name].resource)

    def notes(self, name: str) -> tuple[str, ...]:
        with _no_cells():
            return tuple(self._read().notes(TABLES[name].resource)) if self.find(name) else ()

    def _read(self) -> Flattener:
        if not self._flattener:
            self.fingerprint("")
            with _no_cells():
                self._flattener = Flattener(self._export, self._run, self._scratch)
        return self._flattener

    def _run(self, script: str) -> list[Any]:
        return stoppable(self._db, self._timeout, lambda: self._db.execute(script).fetchall())


@contextmanager
def _no_cells() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise without_cells(error) from None
