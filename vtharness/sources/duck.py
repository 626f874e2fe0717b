"""The engine for a folder of files or a DuckDB file: a private, locked-down DuckDB that can only read them."""

import logging
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from sqlglot import exp

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.marks import IDENTIFIER, SORTED, SOURCE_COLUMN, SOURCE_TABLE, SourceColumn
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.sources import cells, duck_catalog, files
from vtharness.sources.engine import Column, Table

statements = logging.getLogger("vtharness.sql")


@dataclass(frozen=True)
class _Table:
    relation: exp.Table
    types: dict[str, str]


class DuckEngine:
    def __init__(self, path: Path, resources: Resources = UNLIMITED) -> None:
        if not path.exists():
            raise InputError(f"The source {path} does not exist.")
        self._path = path.resolve()
        self._files = files.find_tables(self._path) if path.is_dir() else None
        if self._files == {}:
            raise InputError(f"The source {path} holds no CSV, CSV.gz or Parquet file.")
        self._tables: dict[str, _Table | None] = {}
        self._seen_as: dict[str, str] = {}
        self._styles: dict[str, str | None] = {}
        self._originals: dict[Path, Path] = {}
        self._spill = tempfile.TemporaryDirectory(prefix="vtharness-")
        self._db = duckdb.connect(
            config=resources.duckdb_settings
            | {
                "temp_directory": self._spill.name,
                "preserve_insertion_order": False,
                # Each criterion adds a join to the one statement.
                "max_expression_depth": 10_000,
            }
        )
        try:
            self._lock_down()
        except duckdb.Error as error:
            self.close()
            if "lock" in str(error):
                raise InputError(f"Another program is writing to {path}. Close it and run again.") from None
            raise InputError(f"The source {path} is not a DuckDB file or a folder of CSV or Parquet files.") from None

    def _lock_down(self) -> None:
        self._db.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false")
        self._db.execute(cells.MACROS)
        if self._files is None:
            self._db.execute(f"ATTACH {_text(self._path)} AS site (TYPE duckdb, READ_ONLY)")
        else:
            paths = [_text(path) for same in self._files.values() for table in same for path in table]
            self._db.execute(f"SET allowed_paths = [{', '.join(paths)}]")
        self._db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def close(self) -> None:
        self._db.close()
        self._spill.cleanup()

    def columns(self, table: str) -> frozenset[str] | None:
        found = self._table(table)
        return frozenset(found.types) if found else None

    def catalog(self) -> list[Table]:
        if self._files is None:
            return duck_catalog.stored_tables(self._db)
        tables = []
        for name in sorted(self._files):
            # A broken file that no study uses does no harm.
            with suppress(InputError):
                first = self._paths(name)[0]
                if first.suffix.lower() == ".parquet":
                    columns = [Column(column, stored) for column, stored in self._known(name).types.items()]
                else:
                    columns = [Column(one.strip().casefold(), "") for one in files.csv_layout(first).header]
                tables.append(Table(name, tuple(column for column in columns if column.name)))
        return tables

    def fingerprint(self, table: str) -> str:
        if self._files is None:
            return files.fingerprint([self._path, Path(f"{self._path}.wal")])
        found = files.fingerprint(self._paths(table))
        # A copy must not outlive what it was made from.
        if self._seen_as.get(table.casefold(), found) != found:
            self._tables.pop(table.casefold(), None)
        self._seen_as[table.casefold()] = found
        return found

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> pa.Table:
        for name, rows in inputs.items():
            self._db.register(name, rows)
        while True:
            sql = self._localised(tree).sql(dialect="duckdb", comments=False, copy=False)
            statements.debug("%s", sql)
            try:
                return self._db.sql(sql).to_arrow_table()
            except duckdb.Error as error:
                self._learn_style_or_raise(error)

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
                is_text = self._known(source.table).types[source.column] == "VARCHAR"
                if is_text and node.meta_get(SORTED):
                    raise InputError(f"{source} is text, in which 9 comes after 10. CAST it in the skill's `latest`.")
                if is_text and self._files:
                    node.replace(exp.Anonymous(this="read_id", expressions=[node.copy()]))
        return local

    def _learn_style_or_raise(self, error: duckdb.Error) -> None:
        """DuckDB's own messages quote cells, so none is passed on whole."""
        cell = re.search(rf"{cells.UNREADABLE}\|(\w+)\|([^|]+)\|(.*)", str(error))
        if not cell:
            raise self._explained(error) from None
        kind, place, shape = cell.groups()
        if place not in self._styles:
            table, column = place.rsplit(".", 1)
            text = exp.cast(exp.column(column, quoted=True), "TEXT").sql("duckdb")
            probe = cells.style_probe(kind, text, self._known(table).relation.sql("duckdb"))
            try:
                self._styles[place] = self._db.execute(probe).fetchall()[0][0]
            except duckdb.Error as second:
                raise self._explained(second) from None
            if self._styles[place]:
                return
        raise InputError(cells.explain(kind, place, shape)) from None

    def _content_of(self, path: Path) -> Path:
        """DuckDB reads only strict UTF-8, so a file saved otherwise is read from a private copy."""
        if (content := files.tidied(path)) is None:
            return path
        copy = Path(self._spill.name) / f"tidied-{len(self._originals)}.csv"
        copy.write_bytes(content)
        self._originals[copy] = path
        return copy

    def _explained(self, error: duckdb.Error) -> Exception:
        message = str(error)
        for copy, path in self._originals.items():
            message = message.replace(str(copy), str(path))
        return _without_cells(type(error)(message))

    def _known(self, name: str) -> _Table:
        if table := self._table(name):
            return table
        raise InputError(f"The source has no table {name}.")

    def _table(self, name: str) -> _Table | None:
        name = name.casefold()
        if name not in self._tables:
            self.fingerprint(name)
            try:
                self._tables[name] = self._stored_table(name) if self._files is None else self._file_table(name)
            except duckdb.Error as error:
                raise _without_cells(error, str(next(iter(self._paths(name)), self._path))) from None
        return self._tables[name]

    def _stored_table(self, name: str) -> _Table | None:
        found = self._db.execute(
            "SELECT schema_name, table_name, list((lower(column_name), data_type)) FROM duckdb_columns() "
            f"WHERE database_name = 'site' AND {_text(name)} "
            "IN (lower(table_name), lower(schema_name || '.' || table_name)) GROUP BY ALL ORDER BY ALL"
        ).fetchall()
        if len(found) > 1:
            schemas = " and ".join(row[0] for row in found)
            raise InputError(f"The table {name} is in the schemas {schemas}. Name one in the skill, as schema.{name}.")
        if not found:
            return None
        schema, table, types = found[0]
        return _Table(exp.table_(table, schema, "site", quoted=True), dict(types))

    def _paths(self, name: str) -> list[Path]:
        same = (self._files or {}).get(name.casefold().rpartition(".")[2], [])
        if len(same) > 1:
            raise InputError(
                f"Both {same[0][0]} and {same[1][0]} could be the table {name}. Move one out of the source."
            )
        return same[0] if same else []

    def _file_table(self, name: str) -> _Table | None:
        paths = self._paths(name)
        if not paths:
            return None
        reads = [
            f"read_parquet({_text(path)})"
            if path.suffix.lower() == ".parquet"
            else _read_csv(path, self._content_of(path))
            for path in paths
        ]
        rows = " UNION ALL BY NAME ".join(f"FROM {read}" for read in reads)
        described = self._db.execute(f"DESCRIBE {rows}").fetchall()
        columns = {column.strip().casefold(): (column, stored) for column, stored, *_ in described}
        renamed = ", ".join(f"{_name(column)} AS {_name(clean)}" for clean, (column, _) in columns.items() if clean)
        view = exp.table_(f"file:{name}", quoted=True)
        self._db.execute(f"CREATE OR REPLACE VIEW {view.sql('duckdb')} AS SELECT {renamed} FROM ({rows})")
        return _Table(view, {clean: stored for clean, (_, stored) in columns.items()})


def _read_csv(path: Path, content: Path) -> str:
    """Every column is text, so that the code 0389 stays 0389."""
    layout = files.csv_layout(path)
    names = [name.strip().casefold() or f"column {place}" for place, name in enumerate(layout.header)]
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of one name, or no header.")
    columns = ", ".join(f"{_text(name)}: 'VARCHAR'" for name in names)
    trimmed = ", ".join(f"nullif(trim({_name(name)}), '') AS {_name(name)}" for name in names)
    return (
        f"""(SELECT {trimmed} FROM read_csv({_text(content)}, quote = '"', escape = '"', """
        "auto_detect = false, header = true, "
        f"delim = {_text(layout.separator)}, skip = {layout.lines_above}, columns = {{{columns}}}))"
    )


def _text(value: object) -> str:
    return exp.Literal.string(str(value)).sql("duckdb")


def _name(value: str) -> str:
    return exp.to_identifier(value, quoted=True).sql("duckdb")


def _without_cells(error: duckdb.Error, where: str = "The source") -> VtharnessError:
    message = str(error)
    if named := re.search(r"^\s*file = (.+)$", message, re.MULTILINE):
        where = named[1]
    line = re.search(r"CSV Error on Line: (\d+)", message)
    at = f" at line {line[1]}" if line else ""
    if re.search(r"invalid unicode|not utf-8", message, re.IGNORECASE):
        return InputError(f"{where} is not UTF-8 text{at}. Save it as CSV UTF-8.")
    if "state machine" in message or ("new_line" in message and not line):
        return InputError(f"{where} mixes kinds of line ending, or has a stray quote. Save it again as CSV.")
    if line:
        return InputError(f"{where} is not well-formed CSV{at}: a row has too few or too many cells, or an open quote.")
    if isinstance(error, duckdb.ConversionException):
        return InputError("A cell does not have the type that a skill's expression or join needs. Add a CAST there.")
    if isinstance(error, duckdb.BinderException | duckdb.NotImplementedException):
        return InputError(f"A skill's expression does not fit the source: {message.splitlines()[0]}")
    if isinstance(error, duckdb.PermissionException):
        return InputError(f"{where} has a view that reads outside the source, which is not allowed.")
    if isinstance(error, duckdb.IOException | duckdb.InvalidInputException):
        return InputError(f"{where} cannot be read: a file is damaged, cut short or not what its name says.")
    return VtharnessError(f"The query stopped with {type(error).__name__}.")
