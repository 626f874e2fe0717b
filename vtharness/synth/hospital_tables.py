"""Runs a hospital's SQL, turning the comments in it into keys and the data dictionary.

    -- What the table holds.
    CREATE TABLE doses AS SELECT
        n AS id, -- What the column holds. {PRIMARY KEY}
        patient, -- Who had the dose. {REFERENCES patients}
    FROM ...;

A column with no comment takes that of its namesake in the first table that the query reads, which suits copies.
Any other statement runs as it is, and must make only temporary objects.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

_STATEMENT_END = re.compile(r";[ \t]*(?:\n|\Z)")
_TABLE = re.compile(r"(?P<about>(?:^-- .*\n)+)CREATE TABLE (?P<name>\w+) AS\s(?P<query>(?s:.*))", re.MULTILINE)
_COLUMN = re.compile(r"(?P<name>\w+), -- (?P<about>[^{\n]+?)(?: \{(?P<key>.+)\})?$", re.MULTILINE)
_FIRST_SOURCE = re.compile(r"^FROM (\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    query: str
    comments: Mapping[str, str]
    keys: Mapping[str, str]


def run_script(db: DuckDBPyConnection, script: str) -> None:
    for statement in filter(str.strip, _STATEMENT_END.split(script)):
        if written := _TABLE.search(statement):
            create(db, _table(db, written["name"], written["about"], written["query"]))
        else:
            db.execute(statement)


def create(db: DuckDBPyConnection, table: Table) -> None:
    statements = [f"CREATE TABLE {table.name} AS {table.query}"]
    if table.keys:
        # DuckDB cannot add a foreign key to a table that exists.
        rows = db.sql(table.query)
        typed = zip(rows.columns, rows.types, strict=True)
        columns = ", ".join(f'"{name}" {kind} {table.keys.get(name, "")}' for name, kind in typed)
        statements = [f"CREATE TABLE {table.name} ({columns})", f"INSERT INTO {table.name} {table.query}"]
    statements.append(f"COMMENT ON TABLE {table.name} IS {literal(table.about)}")
    statements += [
        f'COMMENT ON COLUMN {table.name}."{name}" IS {literal(text)}' for name, text in table.comments.items()
    ]
    db.execute(";\n".join(statements))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _table(db: DuckDBPyConnection, name: str, heading: str, query: str) -> Table:
    written = list(_COLUMN.finditer(query))
    comments = {column["name"]: column["about"] for column in written}
    columns = db.sql(query).columns
    if set(columns) - comments.keys():
        comments = _comments_of(db, _FIRST_SOURCE.findall(query)[0]) | comments
    return Table(
        name,
        about=" ".join(line.removeprefix("-- ") for line in heading.splitlines()),
        query=f"FROM ({query}) ORDER BY ALL",
        comments={column: comments[column] for column in columns},
        keys={column["name"]: column["key"] for column in written if column["key"]},
    )


def _comments_of(db: DuckDBPyConnection, table: str) -> dict[str, str]:
    found = "SELECT column_name, comment FROM duckdb_columns() WHERE table_name = ? AND comment IS NOT NULL"
    return dict(db.execute(found, [table]).fetchall())
