"""Compiled trees as text, for a database that this program never reaches, and so whose column types it cannot see."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from vtharness.sources import postgres_sql, spark_sql
from vtharness.sources.resolving import Cell, Names, resolved

# DuckDB settles TYPEOF while it plans, so each column pays only for its own branch.
_DUCK_TEXT = r"""CASE WHEN TYPEOF($cell) SIMILAR TO 'FLOAT|DOUBLE|DECIMAL.*'
    THEN REGEXP_REPLACE(CAST($cell AS TEXT), '\.0+$', '') ELSE NULLIF(TRIM(CAST($cell AS TEXT)), '') END"""
# Through text, or a stored 1.2 widens to 1.2000000477 and passes "above 1.2".
_DUCK_NUMBER = """NULLIF(CASE WHEN TYPEOF($cell) = 'FLOAT' THEN CAST(CAST($cell AS TEXT) AS DOUBLE)
    ELSE CAST($cell AS DOUBLE) END, CAST('NaN' AS DOUBLE))"""
_DUCK_ZONED = r"""CASE WHEN REGEXP_MATCHES(CAST($cell AS TEXT), ':\d\d(\.\d+)?\s*(Z|[+-]\d\d(:?\d\d)?)\s*$')
    THEN TIMEZONE($zone, CAST($cell AS TIMESTAMPTZ)) ELSE CAST($cell AS TIMESTAMP) END"""


@dataclass(frozen=True)
class Dialect:
    how: str
    """What a reader of the script is told about running it."""
    opening: tuple[str, ...]
    written: Callable[[exp.Query, Names | None], str]
    closing: tuple[str, ...] = ()
    every_row: tuple[str, ...] = ()
    """Settings with which the server refuses to hide rows."""


def _duck_cell(cell: Cell) -> exp.Expr:
    if not cell.to:
        return cell.column
    zone = cell.source.dates.zone
    if cell.to.is_type(*exp.DataType.TEMPORAL_TYPES):
        template = _DUCK_ZONED if zone else "$cell"
    else:
        template = _DUCK_NUMBER if cell.to.is_type(*exp.DataType.NUMERIC_TYPES) else _DUCK_TEXT
    read = exp.replace_placeholders(sqlglot.parse_one(template, "duckdb"), cell=cell.column, zone=zone)
    return read if template is _DUCK_TEXT and cell.to.is_type("text") else exp.Cast(this=read, to=cell.to)


def _printed(tree: exp.Query, dialect: str, spelt_out: Callable[[str], exp.Expr]) -> str:
    """A text with a line break, an escape or an odd space is spelt out, so that no terminal or editor changes it."""
    for text in [one for one in tree.find_all(exp.Literal) if one.is_string and not one.name.isprintable()]:
        text.replace(spelt_out(text.name))
    return tree.sql(dialect, pretty=True, max_text_width=100, copy=False)


def _duck_text(text: str) -> exp.Expr:
    parts = (
        exp.Literal.string(part) if part.isprintable() else exp.func("CHR", str(ord(part)))
        for part in re.findall(r"[ -~]+|.", text, re.DOTALL)
    )
    return exp.func("CONCAT", *parts, dialect="duckdb")


def _postgres_text(text: str) -> exp.Expr:
    letters = (one if one.isprintable() and one not in "'\\" else f"\\+{ord(one):06X}" for one in text)
    return exp.Var(this=f"U&'{''.join(letters)}'")


DIALECTS = {
    "duckdb": Dialect(
        "Run it in DuckDB, with the tables on the search_path. In a view of a CSV file, state each column's type and "
        "the format of dates: DuckDB's guess can swap day and month, or drop a code's leading zero.",
        ("SET TimeZone = 'UTC'", "SET Calendar = 'gregorian'", "SET max_expression_depth = 10000"),
        lambda tree, names: _printed(resolved(tree, _duck_cell, names), "duckdb", _duck_text),
    ),
    "postgres": Dialect(
        "Run it with: psql -X -q -v ON_ERROR_STOP=1 --csv -f FILE. All its statements see one snapshot.",
        (
            "SET client_encoding = 'UTF8'",
            *(f"SET {name} = '{value}'" for name, value in postgres_sql.SETTINGS.items()),
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        ),
        lambda tree, names: _printed(postgres_sql.translated(tree, names), "postgres", _postgres_text),
        ("COMMIT",),
        ("SET row_security = off",),
    ),
    "spark": Dialect(
        "Run it on Spark 4 with: spark-sql --database NAME -f FILE. Spark takes no snapshot, so the tables must not "
        "change meanwhile.",
        tuple(f"SET {name} = {value}" for name, value in spark_sql.SETTINGS.items()),
        lambda tree, names: spark_sql.spark_sql(tree, names, pretty=True),
    ),
}
