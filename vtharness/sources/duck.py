"""The engine for files: a private, locked-down DuckDB that can only read them."""

import logging
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import duckdb
import pyarrow as pa
from sqlglot import exp

from vtharness.contracts.errors import InputError
from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.sources import duck_cells
from vtharness.sources.cells import UNREADABLE
from vtharness.sources.duck_errors import stoppable
from vtharness.sources.duck_file import DuckFile
from vtharness.sources.duck_folder import Folder
from vtharness.sources.duck_lists import join_sieves
from vtharness.sources.duck_tables import Relation, Tables, literal, quoted
from vtharness.sources.engine import Spelling, Table
from vtharness.sources.fhir.export import is_fhir
from vtharness.sources.resolving import Cell, UnreadableCell, learning_styles, resolved
from vtharness.sources.sqlite import SqliteFile, is_sqlite

statements = logging.getLogger("vtharness.sql")


class DuckEngine:
    def __init__(self, path: Path, resources: Resources = UNLIMITED) -> None:
        if not path.exists():
            raise InputError(f"The source {path} does not exist.")
        self._timeout = resources.timeout
        self._styles: dict[str, str | None] = {}
        self._has_unusual_times = False
        self._held: dict[str, pa.Table] = {}
        self._spill = tempfile.TemporaryDirectory(prefix="vtharness-")
        self._db = duckdb.connect(
            config=resources.duckdb_settings
            | {
                "temp_directory": self._spill.name,
                "preserve_insertion_order": False,
                # Each criterion adds a join to the one statement.
                "max_expression_depth": 10_000,
                # It would test every row of a scan against all the rules that read it, and take seconds to plan.
                "disabled_optimizers": "cte_filter_pusher",
            }
        )
        self._db.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false")
        self._db.execute(duck_cells.MACROS)
        try:
            self._tables = self._open(path, resources)
        except BaseException:
            self._db.close()
            self._spill.cleanup()
            raise
        self._db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def _open(self, path: Path, resources: Resources) -> Tables:
        if is_fhir(path):
            # Imported late, since most sources are not FHIR.
            from vtharness.sources.fhir.tables import FhirFiles

            return FhirFiles(path, self._db, Path(self._spill.name), self._timeout)
        if path.is_dir():
            return Folder(path, self._db, Path(self._spill.name), resources)
        if is_sqlite(path):
            return SqliteFile(path, self._db, Path(self._spill.name), self._timeout)
        return DuckFile(path, self._db)

    def close(self) -> None:
        self._tables.close()
        self._db.close()
        self._spill.cleanup()

    def columns(self, table: str) -> frozenset[str] | None:
        found = self._tables.find(table.casefold())
        return frozenset(found.types) if found else None

    def zoned(self, table: str) -> frozenset[str]:
        found = self._tables.find(table.casefold())
        return frozenset(name for name, kind in (found.types if found else {}).items() if kind == duck_cells.ZONED)

    def whereabouts(self, table: str) -> str:
        return ""

    def notes(self, table: str) -> tuple[str, ...]:
        return self._tables.notes(table.casefold())

    def spelling(self, table: str) -> Spelling | None:
        return None

    def catalog(self) -> list[Table]:
        return self._tables.catalog()

    def fingerprint(self, table: str) -> str:
        return self._tables.fingerprint(table.casefold())

    def rereads_cheaply(self) -> bool:
        return self._tables.is_columnar()

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> pa.Table:
        self._tables.prepare(tree)
        for name, rows in inputs.items():
            self._hold(name, rows)
        return learning_styles(self._run, tree, self._styles)

    def spool(self, tree: exp.Query) -> Path:
        """The rows in a Parquet file that lasts as long as the engine, for a result that may not fit in memory."""
        self._tables.prepare(tree)
        path = Path(tempfile.mkdtemp(dir=self._spill.name)) / "rows.parquet"
        learning_styles(lambda one: self._run(one, path if one is tree else None), tree, self._styles)
        return path

    def _hold(self, name: str, rows: pa.Table) -> None:
        """As a table, whose statistics make each join to it faster."""
        if self._held.get(name) is not rows:
            self._db.register("handed", rows)
            self._db.execute(f"CREATE OR REPLACE TEMP TABLE {quoted(name)} AS FROM handed")
            self._held[name] = rows

    def _run(self, tree: exp.Query, into: Path | None = None) -> pa.Table:
        local = resolved(tree, self._read)
        for node in list(local.find_all(exp.Table)):
            if name := node.meta_get(SOURCE_TABLE):
                node.replace(exp.alias_(self._known(name).relation, node.alias_or_name, table=True, quoted=True))
        join_sieves(local)
        sql = local.sql(dialect="duckdb", comments=False, copy=False)
        statements.debug("%s", sql)
        try:
            if into:
                copy = f"COPY ({sql}) TO {literal(into)} (FORMAT parquet)"
                return stoppable(self._db, self._timeout, lambda: pa.table({"n": self._db.execute(copy).fetchone()}))
            return stoppable(self._db, self._timeout, lambda: self._db.sql(sql).to_arrow_table())
        except duckdb.Error as error:
            if duck_cells.UNUSUAL in str(error) and not self._has_unusual_times:
                self._has_unusual_times = True
                return self._run(tree, into)
            # DuckDB's own messages quote cells, so none is passed on whole.
            cell = re.search(rf"{UNREADABLE}\|(\w+)\|([^|]+)\|(.*)", str(error))
            raise UnreadableCell(*cell.groups()) if cell else self._tables.explained(error) from None

    def _read(self, cell: Cell) -> exp.Expr:
        stored = self._known(cell.source.table).types[cell.source.column]
        style, has_loose_ids = self._styles.get(str(cell.source)), self._tables.has_loose_ids(stored)
        return duck_cells.reader(cell, stored, style, has_loose_ids, self._has_unusual_times)

    def _known(self, name: str) -> Relation:
        if table := self._tables.find(name.casefold()):
            return table
        raise InputError(f"The source has no table {name}.")
