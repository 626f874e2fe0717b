"""Cells and expressions on which Spark, left to itself, would differ from DuckDB."""

from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.fragments import parse_fragment
from vtharness.compiler.sql import named, select, sql
from vtharness.contracts.bindings import Binding, DateStyle
from vtharness.contracts.marks import IDENTIFIER, SOURCE_TABLE

_TIMES = [
    datetime(2020, 1, 31, 23, 59, 59, 120000),
    datetime(2020, 3, 8, 2, 30),  # No clock in New York showed this.
    datetime(1500, 2, 28, 12),
    datetime(1582, 10, 10),
    datetime(1899, 12, 31, 23, 30),
    datetime(2188, 2, 29, 0, 0, 1),
    datetime(2020, 11, 1, 5, 30),
    None,
]
CELLS = pa.table(
    {
        "row": range(8),
        "Whole": pa.array([0, 1, -3, 7, 100, 2, 3, None], pa.int32()),
        "big": [2**53 + 1, 1, 0, -5, 10**12, 2, 3, None],
        "number": [2.5, -0.5, 1.0000000005, 12345678.0, 0.0001, 0.00001234, 0.0, None],
        "wild": [nan, inf, -inf, 1e16, 1.5e300, 1e15, -1e-20, None],
        "single": pa.array([1.2, 0.1, 2.5, nan, 3e7, 0, 250, None], pa.float32()),
        "exact": pa.array(
            [*map(Decimal, ("2.5", "-0.5", "1.2", "250", "0", "0.001", "3.5")), None], pa.decimal128(9, 3)
        ),
        "yes": [True, False] * 3 + [True, None],
        "at": _TIMES,
        "day": [time and time.date() for time in _TIMES],
        "other day": [date(2020, 2, 29)] * 8,
        "instant": [time.replace(tzinfo=UTC) if time and time.year > 1900 else None for time in _TIMES],
        "words": ["a\\b%", "\xa0Straße ", "ΟΔΟΣ İ", "it's ${x} {y} :z ?", "a. b..c\n", "", "x1 é😀 x22\r", None],
        "digits": ["007", " 2.5 ", "-1e2", "NA", "12.0", "", ".5", None],
        "counts": ["01", "2", "3", " 7", "100", "-3", "0", None],
        "commas": ["1,25", "1,234", "7", "0,5", "NULL", "-2,0", "3", None],
        "dates": [
            *("2020-01-31T10:00:00+02:00", "2020/1/2 3:04", "20240131", "31 JAN 2024 1:05 PM", "Jan 31, 2024"),
            *("31-Jan-2024 10:11:12.5", "1500-02-28", "N/A"),
        ],
        "slashed": [
            "01/02/2024",
            "13/02/2024 10:00",
            "1.3.2024",
            "2 March 2024",
            "2024.03.04",
            "2020-01-01 1:00 PM",
            "05Jun2024",
            None,
        ],
    }
)

FRAGMENTS = (
    r"""
whole + 1 - -2 * whole ; whole / 2 ; number / whole ; exact / 3 ; 1 / 3.0 ; -ABS(number) ; exact * 1.1 ; big + 1
FLOOR(number) ; FLOOR(exact) ; FLOOR(whole / 2) ; LEAST(whole, 2, NULL) ; GREATEST(number, exact) ; 0.1 + 0.2 = 0.3
single > 1.2 ; single * 10 ; single / 3 ; single IN (1.2, 250) ; wild > 1e300 ; wild = wild ; number BETWEEN 0 AND 2.5
CAST(number AS INT) ; CAST(exact AS INT) ; CAST(number * 1 AS BIGINT) ; CAST(yes AS INT) ; CAST(big AS DOUBLE)
CAST(single AS DOUBLE) ; CAST(wild AS DOUBLE) ; CAST(exact AS DOUBLE) ; CAST(exact AS DECIMAL(6, 1))
CAST(digits AS DOUBLE) ; CAST(digits AS INT) ; CAST(commas AS DOUBLE) ; TRY_CAST(digits AS INT) ; CAST(whole AS BOOLEAN)
TRY_CAST(words AS DOUBLE) ; TRY_CAST(counts || 'd' AS DOUBLE) ; TRY_CAST(wild AS INT) ; TRY_CAST(dates AS DATE)
counts = whole ; counts IN (1, 7) ; whole = '7' ; yes = 1 ; day >= '1900-01-01' ; CASE counts WHEN 1 THEN 'one' END
CAST(number AS TEXT) ; CAST(wild AS TEXT) ; CAST(single AS TEXT) ; CAST(exact AS TEXT) ; CAST(big AS TEXT)
CAST("at" AS TEXT) ; CAST(day AS TEXT) ; CAST(yes AS TEXT) ; CAST(words AS TEXT) ; number || '' ; wild || whole
CAST("at" AS DATE) ; CAST(day AS TIMESTAMP) ; CAST(instant AS TIMESTAMP) ; CAST(instant AS DATE)
CAST(dates AS TIMESTAMP) ; CAST(slashed AS TIMESTAMP) ; CAST(CAST(day AS TEXT) || ' 10:00' AS TIMESTAMP)
day + 1 ; day - whole ; day - "other day" ; day + INTERVAL 30 DAY ; day - INTERVAL 5 HOUR ; "at" + INTERVAL 1 MONTH
"at" - INTERVAL 1 YEAR ; "at" + INTERVAL 2 WEEK ; "at" + INTERVAL (whole) MINUTE ; day + whole * INTERVAL 1 DAY
"at" + INTERVAL '1 day 2 hours' ; "at" > day ; COALESCE("at", "other day") ; day < DATE '1900-01-01'
YEAR(day) ; MONTH("at") ; DAY(day) ; EXTRACT(HOUR FROM "at") ; EXTRACT(SECOND FROM "at")
EXTRACT(ISODOW FROM day) ; EXTRACT(WEEK FROM day) ; EXTRACT(EPOCH FROM "at") ; EXTRACT(DAY FROM "at" - "other day")
EXTRACT(EPOCH FROM "at" - CAST("other day" AS TIMESTAMP))
LOWER(words) ; UPPER(words) ; TRIM(words) ; LTRIM(words, 'ax') ; LENGTH(words) ; REPLACE(words, '.', '$1\')
LEFT(words, 2) ; LEFT(words, -2) ; RIGHT(words, whole) ; SUBSTRING(words, 2, 3) ; SUBSTRING(words, 0, 3)
SUBSTRING(words, whole) ; SUBSTRING(words, 3, whole) ; SPLIT_PART(words, '.', 2) ; SPLIT_PART(words, '.', whole)
CONCAT(words, whole, NULL) ; words || NULL IS NULL ; words = 'it''s ${x} {y} :z ?' ; words < 'b' ; NULLIF(words, '')
words LIKE 'a\b%' ; words LIKE '%\%' ; words NOT LIKE '_._%' ; words ILIKE '%οδοσ%' ; words LIKE words
REGEXP_MATCHES(words, 'c$') ; REGEXP_MATCHES(words, '2.$') ; REGEXP_MATCHES(words, '^[[:alpha:]][[:digit:]]')
REGEXP_MATCHES(words, 'οδο', 'i') ; REGEXP_MATCHES(words, '\bé') ; REGEXP_MATCHES(words, '{y}|[[&&]')
REGEXP_MATCHES(words, '\p{Lu}\pL{2}') ; REGEXP_EXTRACT(words, '\w\d+') ; REGEXP_EXTRACT(words, '(?P<a_b>x)(9)?', 2)
REGEXP_REPLACE(words, '(x)(\d+)', '\2$\10') ; REGEXP_REPLACE(words, '[x.]', '<\0\\>', 'g')
CASE WHEN NOT yes OR whole <> 1 AND whole <= 2 THEN 1.5 ELSE whole END ; IF(yes, 'a', NULL) ; yes IS NOT TRUE
(whole NOT IN (1, NULL)) IS NULL
""".replace("\n", " ; ")
    .strip("; ")
    .split(" ; ")
)

# These are of the compiler's own making, and take a fragment as `$x`.
TEMPLATES = {
    "ROUND($x, 9)": "number",
    "ROUND($x * 1.005, 2)": "CAST(whole AS DOUBLE)",
    "POWER(0.9938, $x)": "whole",
    "STRPOS($x, 'b')": "words",
    "DATE_DIFF('day', DATE '2020-01-01', $x)": "day",
    "RANK() OVER (ORDER BY $x)": "wild",
    "ROW_NUMBER() OVER (ORDER BY $x DESC)": "big",
    "RANK() OVER (ORDER BY $x DESC NULLS FIRST)": "words",
    "AVG($x) OVER ()": "exact",
}


def over_cells(fragments, dates=None, templates=None):
    """A statement with a column for each fragment, also read as an id if it is a cast to text."""

    def tree(fragment):
        return parse_fragment(fragment, {"cells": "cells"}, frozenset(), dates or DateStyle())

    columns = {fragment: tree(fragment) for fragment in ("cells.row", *fragments)}
    columns |= {template: sql(template, x=tree(fragment)) for template, fragment in (templates or {}).items()}
    columns["an id"] = tree("CAST(digits AS TEXT)")
    columns["an id"].meta[IDENTIFIER] = True
    return list(columns), select(*(named(one, f"c{place}") for place, one in enumerate(columns.values()))).from_(
        _cells()
    )


# The shapes of the compiler's statements, over a step that several others read.
SHAPES = """
WITH events AS MATERIALIZED (SELECT whole AS patient, yes, number AS value, day AS time FROM source WHERE whole >= 0),
    runs AS (
        SELECT *, LAG(time) OVER (PARTITION BY yes ORDER BY time) AS previous,
            SUM(value) OVER (ORDER BY patient ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
        FROM events),
    totals AS (
        SELECT yes, patient, COUNT(DISTINCT time) FILTER (WHERE value > 0) AS n, BOOL_OR(value > 1) AS some,
            BOOL_AND(value > 1) AS every, MIN(time) AS first
        FROM events GROUP BY GROUPING SETS ((yes), (patient), ()) HAVING MAX(value) <> 0)
SELECT r.*, t.n, t.some, t.every, t.first, latest.time AS latest,
    NOT r.patient IN (SELECT patient FROM events WHERE yes UNION ALL SELECT 1) AS is_unlisted
FROM runs AS r LEFT JOIN totals AS t ON t.yes = r.yes
CROSS JOIN (SELECT DISTINCT time FROM events ORDER BY time DESC LIMIT 1) AS latest
WHERE r.time < $day OR EXISTS (SELECT 1 FROM events AS o WHERE o.patient = r.patient + 1 AND o.time <> r.time)
"""


def shapes():
    columns = (
        named(parse_fragment(one, {"cells": "cells"}, frozenset(), DateStyle()), one)
        for one in ("whole", "yes", "number", "day")
    )
    source = select(*columns).from_(_cells()).subquery("source")
    tree = sql(SHAPES, day=exp.convert(date(1900, 1, 1)))
    next(table for table in tree.find_all(exp.Table) if table.name == "source").replace(source)
    return tree


def listed_codes():
    """A cell that holds a list, in the latest version of its row."""
    steps = [{"unnest": "words", "separator": ".", "into": "item"}, {"latest": "day", "per": ["big"]}]
    fields = {"patient": "cells.row", "time": "day", "code": "item"}
    binding = Binding(kind="diagnosis", table="cells", systems=["ICD10CM"], steps=steps, fields=fields)
    return compile_binding(binding, fields)


def _cells():
    table = exp.table_("cells")
    table.meta[SOURCE_TABLE] = "cells"
    return table
