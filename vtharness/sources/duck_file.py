"""A DuckDB file, attached read-only, with its comments and declared keys."""

from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import duckdb
from sqlglot import exp

from vtharness.contracts.errors import InputError
from vtharness.sources import files
from vtharness.sources.duck_errors import is_in_use, without_cells
from vtharness.sources.duck_tables import Relation, Tables, literal
from vtharness.sources.engine import Column, Table

_OF_SITE = "WHERE database_name = 'site'"
_COLUMNS = (
    "SELECT lower(schema_name), lower(table_name), lower(column_name), data_type, coalesce(comment, '') "
    f"FROM duckdb_columns() {_OF_SITE} ORDER BY 1, 2, column_index"
)
_TYPES = (
    "SELECT [lower(table_name), lower(schema_name || '.' || table_name)], schema_name, table_name, "
    f"list((lower(column_name), data_type)) FROM duckdb_columns() {_OF_SITE} GROUP BY ALL ORDER BY schema_name"
)
_COMMENTS = (
    f"SELECT lower(schema_name), lower(table_name), comment FROM duckdb_tables() {_OF_SITE} "
    f"UNION ALL SELECT lower(schema_name), lower(view_name), comment FROM duckdb_views() {_OF_SITE}"
)
_KEYS = (
    "SELECT lower(schema_name), lower(table_name), lower(constraint_column_names[1]), lower(referenced_table), "
    f"lower(referenced_column_names[1]) FROM duckdb_constraints() {_OF_SITE} AND len(constraint_column_names) = 1 "
    "AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') ORDER BY ALL"
)


class DuckFile(Tables):
    def __init__(self, path: Path, db: duckdb.DuckDBPyConnection) -> None:
        self._path, self._db = path.resolve(), db
        self._found: dict[str, Relation | None] = {}
        try:
            db.execute(f"ATTACH {literal(self._path)} AS site (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            if is_in_use(error):
                raise InputError(
                    f"Another program or connection is writing to {path}. Close it and run again."
                ) from None
            raise InputError(
                f"The source {path} is not a DuckDB file, a SQLite file or a folder of CSV or Parquet files."
            ) from None

    def find(self, name: str) -> Relation | None:
        if name not in self._found:
            try:
                self._found[name] = self._stored_table(name)
            except duckdb.Error as error:
                raise without_cells(error, str(self._path)) from None
        return self._found[name]

    def catalog(self) -> list[Table]:
        return _stored_tables(self._db)

    def fingerprint(self, name: str) -> str:
        return files.fingerprint([self._path, Path(f"{self._path}.wal")])

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str, list[tuple[str, str]]]]]:
        """Each table's schema, spelling and typed columns, under its name with the schema and without."""
        found = defaultdict(list)
        for names, *table in self._db.execute(_TYPES).fetchall():
            for name in names:
                found[name].append(tuple(table))
        return found

    def _stored_table(self, name: str) -> Relation | None:
        found = self._by_name.get(name, [])
        if len(found) > 1:
            schemas = " and ".join(row[0] for row in found)
            raise InputError(f"The table {name} is in the schemas {schemas}. Name one in the skill, as schema.{name}.")
        if not found:
            return None
        schema, table, types = found[0]
        return Relation(exp.table_(table, schema, "site", quoted=True), dict(types))


def _stored_tables(db: duckdb.DuckDBPyConnection) -> list[Table]:
    """A name has its schema only where two schemas share it."""
    columns: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for schema, table, *column in db.execute(_COLUMNS).fetchall():
        columns[schema, table].append(Column(*column))
    uses = Counter(table for _, table in columns)

    def name(schema: str, table: str) -> str:
        return f"{schema}.{table}" if uses[table] > 1 else table

    comments = {(schema, table): comment for schema, table, comment in db.execute(_COMMENTS).fetchall()}
    keys: dict[tuple[str, str], list[str]] = defaultdict(list)
    references: dict[tuple[str, str], list[tuple[str, str, str]]] = defaultdict(list)
    for schema, table, own, target, its_column in db.execute(_KEYS).fetchall():
        if target:
            references[schema, table].append((own, name(schema, target), its_column))
        else:
            keys[schema, table].append(own)
    return [
        Table(name(*place), tuple(found), comments.get(place) or "", tuple(keys[place]), tuple(references[place]))
        for place, found in columns.items()
    ]
