"""The tables of an attached DuckDB file, with their comments and declared keys."""

from collections import Counter, defaultdict

import duckdb

from vtharness.sources.engine import Column, Table

_OF_SITE = "WHERE database_name = 'site'"
_COLUMNS = (
    "SELECT lower(schema_name), lower(table_name), lower(column_name), data_type, coalesce(comment, '') "
    f"FROM duckdb_columns() {_OF_SITE} ORDER BY 1, 2, column_index"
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


def stored_tables(db: duckdb.DuckDBPyConnection) -> list[Table]:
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
