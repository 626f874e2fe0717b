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
from vtharness.contracts.marks import IDENTIFIER, SORTED, SOURCE_COLUMN, SOURCE_TABLE, SourceColumn
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.sources import cells
from vtharness.sources.duck_errors import stoppable
from vtharness.sources.duck_file import DuckFile
from vtharness.sources.duck_folder import Folder
from vtharness.sources.duck_tables import Relation, Tables, quoted
from vtharness.sources.engine import Table
from vtharness.sources.sqlite import SqliteFile, is_sqlite

statements = logging.getLogger("vtharness.sql")


class DuckEngine:
    def __init__(self, path: Path, resources: Resources = UNLIMITED) -> None:
        if not path.exists():
            raise InputError(f"The source {path} does not exist.")
        self._timeout = resources.timeout
        self._styles: dict[str, str | None] = {}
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
        self._db.execute(cells.MACROS)
        try:
            self._tables = self._open(path)
        except BaseException:
            self._db.close()
            self._spill.cleanup()
            raise
        self._db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def _open(self, path: Path) -> Tables:
        if path.is_dir():
            return Folder(path, self._db, Path(self._spill.name))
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
        while True:
            sql = self._localised(tree).sql(dialect="duckdb", comments=False, copy=False)
            statements.debug("%s", sql)
            try:
                return self._run(sql)
            except duckdb.Error as error:
                self._learn_style_or_raise(error)

    def _hold(self, name: str, rows: pa.Table) -> None:
        """As a table, whose statistics make each join to it faster."""
        if self._held.get(name) is not rows:
            self._db.register("handed", rows)
            self._db.execute(f"CREATE OR REPLACE TEMP TABLE {quoted(name)} AS FROM handed")
            self._held[name] = rows

    def _run(self, sql: str) -> pa.Table:
        return stoppable(self._db, self._timeout, lambda: self._db.sql(sql).to_arrow_table())

    def _localised(self, tree: exp.Query) -> exp.Query:
        local = tree.copy()
        for node in list(local.find_all(exp.Table, exp.Cast, exp.Column)):
            if isinstance(node, exp.Table) and (name := node.meta_get(SOURCE_TABLE)):
                relation = self._known(name).relation.copy()
                node.replace(exp.alias_(relation, node.alias_or_name, table=True, quoted=True))
            elif type(node) is exp.Cast and isinstance(source := node.this.meta_get(SOURCE_COLUMN), SourceColumn):
                stored = self._known(source.table).types[source.column]
                is_id = bool(node.meta_get(IDENTIFIER))
                node.replace(cells.reader(node, source, stored, is_id, self._styles.get(str(source))))
            elif isinstance(node, exp.Column) and (node.meta_get(IDENTIFIER) or node.meta_get(SORTED)):
                source = node.meta[SOURCE_COLUMN]
                stored = self._known(source.table).types[source.column]
                if stored == "VARCHAR" and node.meta_get(SORTED):
                    raise InputError(f"{source} is text, in which 9 comes after 10. CAST it in the skill's `latest`.")
                if node.meta_get(IDENTIFIER) and self._tables.has_loose_ids(stored):
                    text = node.copy() if stored == "VARCHAR" else exp.cast(node, "TEXT")
                    node.replace(exp.Anonymous(this="read_id", expressions=[text]))
        return local

    def _learn_style_or_raise(self, error: duckdb.Error) -> None:
        """DuckDB's own messages quote cells, so none is passed on whole."""
        cell = re.search(rf"{cells.UNREADABLE}\|(\w+)\|([^|]+)\|(.*)", str(error))
        if not cell:
            raise self._tables.explained(error) from None
        kind, place, shape = cell.groups()
        if place not in self._styles:
            table, column = place.rsplit(".", 1)
            text = exp.cast(exp.column(column, quoted=True), "TEXT").sql("duckdb")
            probe = cells.style_probe(kind, text, self._known(table).relation.sql("duckdb"))
            try:
                self._styles[place] = self._run(probe)[0][0].as_py()
            except duckdb.Error as second:
                raise self._tables.explained(second) from None
            if self._styles[place]:
                return
        raise InputError(cells.explain(kind, place, shape)) from None

    def _known(self, name: str) -> Relation:
        if table := self._tables.find(name.casefold()):
            return table
        raise InputError(f"The source has no table {name}.")
