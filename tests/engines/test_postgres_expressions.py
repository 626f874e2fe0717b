"""Every node that a fragment may hold, and the arithmetic of the compiler, against DuckDB on awkward cells."""

import math
from contextlib import closing
from datetime import date, datetime
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlglot import exp

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.fragments import ALLOWED
from vtharness.compiler.sql import named, select, sql
from vtharness.contracts.bindings import Binding
from vtharness.contracts.errors import InputError
from vtharness.sources import connect
from vtharness.sources.postgres_sql import translated

pytestmark = pytest.mark.slow

_random = Random(1)
COLUMNS = {
    "word": [
        "İlaç",
        "insulin",
        "INSULIN",
        " a b\xa0",
        "a\\b",
        "50%",
        "a_b",
        "Zeta",
        "é",
        "ΟΔΟΣ",
        "µg",
        "x\ny",
        "",
        "it's",
    ],
    "written": [
        *("1", " 2.5 ", "-3.5", "1e3", ".5", "abc", "1,5", "99999999999", "yes", "F", "", "now", "01/02/2024", "12 mg"),
        *("2024-02-29", "2023-02-29", "2024-1-5 7:05", "2024-03-01T10:00:00.25+02:00", "2024-04-31", "2024/12/31"),
    ],
    "whole": [0, 1, -1, 2, 7, -7, 3, -3],
    "number": [0.0, 0.5, 1.5, 2.5, -2.5, 1.7, 1e-5, 0.1 + 0.2, 100.0, 1.0000000005, 2.0000000015, -0.0000000025],
    "random": [round(_random.uniform(-300, 300), 9) + 5e-10 for _ in range(200)],
    "day": [date(2020, 2, 29), date(2021, 1, 31), date(1899, 12, 31), date(2150, 6, 1), date(2021, 1, 3)],
    "moment": [datetime(2020, 3, 31, 23, 59, 59, 500000), datetime(2021, 1, 31), datetime(1969, 7, 20, 20, 17)],
    "truth": [True, False],
}
FRAGMENTS = r"""
word < 'a'
word >= 'Zeta' AND NOT (word <= 'insulin' OR word <> word)
word BETWEEN 'A' AND 'z'
'B' > 'a'
LEAST(word, written, 'b') || GREATEST(word, 'b')
word IN ('it''s', 'a\b', '50%', '$1', '%s')
word = NULL
truth IS TRUE
LOWER(word) || UPPER(word)
word LIKE 'a\b'
word NOT LIKE '%\_'
word LIKE word
word ILIKE 'INS%' OR word ILIKE 'É'
TRIM(word) || LTRIM(word, 'a ') || RTRIM(word)
LENGTH(word)
LEFT(word, whole) || RIGHT(word, whole)
SUBSTRING(word, whole)
SUBSTRING(word, 2, 3) || SUBSTRING(word, -2, 1) || SUBSTRING(word, 0, 2)
SUBSTRING(word, 3, whole)
CONCAT(word, whole, number, truth, day, moment, NULL)
whole || '-' || number || truth
REPLACE(word, '\', '/') || SPLIT_PART(written, '-', 2) || SPLIT_PART(written, '-', -1)
REGEXP_MATCHES(word, '\bb|^\w+$')
REGEXP_MATCHES(word, 'x.y|[\d%]$|\x5c')
REGEXP_MATCHES(word, '(?i)^(É|ins)')
REGEXP_MATCHES(word, 'ZETA', 'i')
REGEXP_EXTRACT(written, '\d+')
REGEXP_EXTRACT(written, '(?P<amount>\d+)\s*(mg|mcg)?', 2)
REGEXP_REPLACE(written, '(\d)', '<\1\0>') || REGEXP_REPLACE(word, '[^a-z]', '', 'g')
whole / 2 + whole * 3 - -whole
number / whole
ABS(whole) + FLOOR(number)
CAST(number AS INT)
CAST(number * 1 AS BIGINT)
CAST(number * 1 AS TEXT) || CAST(FLOOR(whole) AS TEXT) || CAST(number AS TEXT)
CAST(whole AS BOOLEAN)
CAST(truth AS BIGINT)
CAST(whole AS DECIMAL(9, 2))
CAST(whole AS TEXT) = 1
truth = 1
TRY_CAST(written AS DOUBLE)
TRY_CAST(written AS INT)
TRY_CAST(written AS DECIMAL(5, 1))
TRY_CAST(written AS BOOLEAN)
TRY_CAST(written AS DATE)
TRY_CAST(written AS TIMESTAMP)
CASE whole WHEN 1 THEN 'one' WHEN 2 THEN word END
CASE WHEN whole = 99 THEN 1 / 0 ELSE 1.5 END
COALESCE(NULLIF(whole, 0), IF(truth, 5, NULL))
day + INTERVAL 1 YEAR - INTERVAL 1 MONTH
moment - INTERVAL (number) HOUR + INTERVAL (number) SECOND
moment + whole * INTERVAL '1 day 2 hours'
day + CAST(whole AS INT)
day - CAST('2020-01-01' AS DATE)
day >= '2021-01-03'
CAST(moment AS DATE)
YEAR(day) * 10000 + MONTH(moment) * 100 + DAY(day)
EXTRACT(SECOND FROM moment) + 100 * EXTRACT(DOY FROM day) + 100000 * EXTRACT(WEEK FROM day)
EXTRACT(EPOCH FROM moment - CAST(day AS TIMESTAMP)) / 3600
""".strip().splitlines()
TOTALS = r"""
MIN(name) || MAX(name) || MIN(CASE WHEN value > 1 THEN 'B' ELSE 'a' END)
COUNT(DISTINCT LOWER(name))
ROUND(AVG(LENGTH(name)), 9)
MAX(STRPOS(name, 'b'))
ROUND(SUM(POWER(0.9938, LENGTH(name))), 9)
MAX(DATE_DIFF('day', CAST('2020-01-01' AS DATE), CAST(time AS DATE)))
""".strip().splitlines()


@pytest.fixture(scope="module")
def engines(started, tmp_path_factory):
    """DuckDB and the server, each with the same table."""
    folder = tmp_path_factory.mktemp("cells")
    cells = {name: [[*values, None][row % (len(values) + 1)] for row in range(201)] for name, values in COLUMNS.items()}
    pq.write_table(pa.table({"id": range(201), **cells}), folder / "cells.parquet")
    with closing(connect(folder)) as duck, closing(connect(started("postgres").copy_of(folder))) as server:
        yield duck, server


def rows_of(**fields):
    return compile_binding(Binding.model_construct(kind="death", table="cells", steps=(), fields=fields), fields)


def assert_same(engines, query):
    expected, found = (engine.query(query.copy()) for engine in engines)
    assert found.schema == expected.schema
    assert comparable(found) == comparable(expected)


def comparable(table):
    rows = (
        [("NaN" if isinstance(one, float) and math.isnan(one) else one) for one in row.values()]
        for row in table.to_pylist()
    )
    return sorted(rows, key=lambda row: repr(row[0]))


@pytest.mark.parametrize("fragment", FRAGMENTS)
def test_a_fragment_gives_the_same_cells_and_type(engines, fragment):
    # `patient` is the one field that is not cast.
    assert_same(engines, rows_of(source_row="id", patient=fragment))


def test_the_fragments_hold_every_allowed_node():
    assert {type(node) for fragment in FRAGMENTS for node in sql(fragment).walk()} == ALLOWED


@pytest.mark.parametrize("total", TOTALS)
def test_a_total_is_the_same(engines, total):
    rows = rows_of(name="word", value="number", time="moment").subquery("r")
    assert_same(engines, select(named(sql(total), "total")).from_(rows))


@pytest.mark.parametrize("column", ["number", "random", "random * 1e4", "number * 1e250"])
def test_rounding_is_the_same_to_the_last_bit(engines, column):
    rounded = (named(sql(f"ROUND(value, {digits})"), f"to_{digits}") for digits in (0, 9, 12))
    assert_same(engines, select("source_row", *rounded).from_(rows_of(source_row="id", value=column).subquery("r")))


@pytest.mark.parametrize("order", ["said", "said DESC", "name DESC"])
def test_rows_come_in_the_same_order(engines, order):
    query = select(named(sql("name"), "said")).from_(rows_of(name="word").subquery("r"))
    query.set("order", sql(f"SELECT 1 ORDER BY {order}").args["order"])
    assert engines[1].query(query) == engines[0].query(query)


@pytest.mark.parametrize(
    "test",
    [
        "e.patient IN (SELECT patient FROM known WHERE value > 2)",
        "NOT e.patient IN (SELECT patient FROM known WHERE value > 2)",
        "EXISTS (SELECT 1 FROM known AS o WHERE o.patient = e.patient AND e.value = o.value)",
        "EXISTS (SELECT 1 FROM known AS o WHERE o.patient = e.patient AND o.value > e.value AND o.name < 'b')",
        "NOT EXISTS (SELECT 1 FROM known AS o WHERE o.patient = e.patient AND e.value > 1)",
    ],
)
def test_a_subquery_that_would_run_for_each_row_is_a_join_with_the_same_result(engines, test):
    rows = rows_of(source_row="id", patient="whole", value="number", name="word")
    known = "SELECT * FROM every_row WHERE patient > 0 AND LENGTH(name) < 4"
    query = sql(f"WITH every_row AS ($rows), known AS ({known}) SELECT *, {test} AS met FROM every_row AS e", rows=rows)
    assert_same(engines, query)
    assert set(engines[1].query(query)["met"].to_pylist()) >= {True, False}
    assert not any(one.find(exp.Table) for one in translated(query).find_all(exp.In, exp.Exists))


def test_inputs_come_back_as_they_went_under_names_of_any_length(engines):
    long = "a_name_that_is_longer_than_the_sixty_three_bytes_which_a_server_keeps_"
    given = pa.table({"id": [1, 2, 3], f"{long}1": ['a"\\,{}', "NULL", None], f"{long}2": COLUMNS["moment"]})
    query = select(*given.column_names).from_("given")
    for rows in (given, given[:1], given[:0]):
        assert engines[1].query(query, {"given": rows}).sort_by("id") == rows


@pytest.mark.parametrize(
    ("fragment", "cause"),
    [
        ("REGEXP_EXTRACT(written, 'mg|mg/dL')", "alternatives"),
        ("REGEXP_REPLACE(word, 'a.*?b', '')", "lazy"),
        (r"REGEXP_MATCHES(word, '\pL')", r"\\p"),
        ("REGEXP_MATCHES(word, written)", "written out"),
        ("CAST(TRIM(written) AS DATE)", "not the date or number"),
        ("CAST(NULLIF(written, '') AS DOUBLE)", "not the date or number"),
        ("day + word", "does not fit"),
    ],
)
def test_what_cannot_be_the_same_is_refused_without_a_cell(engines, fragment, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        engines[1].query(rows_of(patient=fragment))
    assert "abc" not in str(refusal.value)
