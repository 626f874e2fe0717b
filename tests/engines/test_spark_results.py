"""Spark against DuckDB, statement by statement."""

import re
from collections import Counter
from contextlib import closing
from random import Random

import pyarrow as pa
import pytest
from engines.spark_cases import CELLS, FRAGMENTS, TEMPLATES, listed_codes, over_cells, shapes
from sqlglot import exp
from tiny import Tiny, flags

from vtharness import sources
from vtharness.catalog.probes import rows_of as rows_of_table
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.fragments import ALLOWED
from vtharness.compiler.sql import union_all
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.sources.spark import SparkEngine
from vtharness.sources.spark_sql import SETTINGS, _Writer, spark_sql

ODD_SETTINGS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.caseSensitive": "true",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.sql.timestampType": "TIMESTAMP_NTZ",
    "spark.sql.parser.escapedStringLiterals": "true",
    "spark.sql.legacy.timeParserPolicy": "LEGACY",
    "spark.sql.execution.arrow.useLargeVarTypes": "true",
}


@pytest.fixture(scope="module")
def spark(started):
    return started("spark")


@pytest.fixture(scope="module")
def cells(spark):
    return spark.database({"Cells": CELLS})


def run(source, tree):
    with closing(sources.connect(source)) as engine:
        return engine.query(tree)


def differences(names, found, expected):
    def cells_of(column):
        # A decimal's scale is the engine's own business: a binding casts each field.
        return [
            repr(float(cell) if pa.types.is_decimal(column.type) and cell is not None else cell)
            for cell in column.to_pylist()
        ]

    pairs = zip(names, found.sort_by("c0").columns, expected.sort_by("c0").columns, strict=True)
    return "\n".join(
        f"{name}\n  Spark  {cells_of(one)}\n  DuckDB {cells_of(other)}"
        for name, one, other in pairs
        if cells_of(one) != cells_of(other)
    )


def test_the_cases_hold_every_node_that_a_fragment_may_or_that_is_rewritten():
    trees = over_cells(FRAGMENTS, templates=TEMPLATES)[1], shapes(), listed_codes()
    methods = (name.removesuffix("_sql") for name in vars(_Writer) if name.endswith("_sql"))
    rewritten = {*_Writer.TRANSFORMS, *(exp.EXPR_CLASSES[name] for name in methods)}
    assert not (ALLOWED | rewritten) - {type(node) for tree in trees for node in tree.walk()}


@pytest.mark.slow
def test_every_expression_agrees_whatever_the_session_has_set(spark, cells):
    session = spark.session.newSession()
    for key, value in ODD_SETTINGS.items():
        session.conf.set(key, value)
    names, tree = over_cells(FRAGMENTS, DateStyle(order="day first"), TEMPLATES)
    assert not (wrong := differences(names, run((session, cells), tree), run(spark.files_of(cells), tree))), wrong


@pytest.mark.slow
@pytest.mark.parametrize("has_catalog", [True, False])
def test_cells_are_read_alike_in_a_zone_and_with_no_catalog(spark, cells, has_catalog):
    casts = {
        "TIMESTAMP": ['"at"', "day", "instant", "dates", *["slashed"] * has_catalog],
        "INT": ["number", "exact", "digits"],
        "DOUBLE": ["single", "wild"],
        "TEXT": ["number", "exact", "big", "words"],
    }
    fragments = [f"CAST({column} AS {kind})" for kind, columns in casts.items() for column in columns]
    names, tree = over_cells(fragments, DateStyle(zone="America/New_York"))
    if has_catalog:
        found = run(spark.address(cells), tree)
    else:
        session = spark.session.newSession()
        session.sql(f"USE {cells}")
        for key, value in SETTINGS.items():
            session.conf.set(key, value)
        found = session.sql(spark_sql(tree, pretty=True)).toArrow()
    expected = run(spark.files_of(cells), tree)
    assert not (wrong := differences(names, found, expected)), wrong
    assert found.schema.types == expected.schema.types


@pytest.mark.slow
def test_rounding_agrees_to_the_last_bit(spark):
    draw = Random(1)
    near_ties = [round(draw.uniform(-300, 300), places) + 5 / 10 ** (places + 1) for places in (9, 12) * 300]
    numbers = [*near_ties, *(draw.uniform(-3, 3) * 10.0**power for power in range(-15, 20)), 2**-10, 1e300, None]
    database = spark.database(
        {"cells": pa.table({"row": range(len(numbers)), "x": numbers, "digits": ["1"] * len(numbers)})}
    )
    names, tree = over_cells([], templates={"ROUND($x, 9)": "x", "ROUND($x, 12)": "x"})
    assert not differences(names, run((spark.session, database), tree), run(spark.files_of(database), tree))


@pytest.mark.slow
@pytest.mark.parametrize("statement", [shapes, listed_codes])
def test_the_shapes_of_statements_agree(spark, cells, statement):
    found, expected = (run(source, statement()) for source in ((spark.session, cells), spark.files_of(cells)))
    assert found.schema == expected.schema
    assert rows_of(found) == rows_of(expected)
    assert len(found) > 3


@pytest.mark.slow
def test_ids_that_are_text_in_one_table_stay_text(spark):
    database = spark.database({"old": pa.table({"id": ["007", "x"]}), "new": pa.table({"id": [7]})})
    parts = [compile_binding(rows_of_table(name, {"patient": "id"}), ["patient"]) for name in ("old", "new")]
    found = run((spark.session, database), union_all(parts))
    assert sorted(found["patient"].to_pylist()) == ["007", "7", "x"]


@pytest.mark.parametrize(
    ("fragment", "said"),
    [
        ("REGEXP_MATCHES(words, digits)", "must be a quoted text"),
        ("REGEXP_MATCHES(words, '(?U)a+')", "not supported on Spark"),
        ("EXTRACT(CENTURY FROM day)", "unit of time CENTURY"),
        ("CAST(words || '' AS TIME)", "Spark does not have"),
    ],
)
def test_what_spark_would_read_otherwise_is_refused(fragment, said):
    with pytest.raises(InputError, match=said):
        spark_sql(over_cells([fragment])[1])


def test_a_comment_is_never_a_hint_or_a_variable():
    tree = exp.select(exp.Literal.string("${env:HOME}"))
    tree.selects[0].comments = ["+ REPARTITION(1) ${env:HOME} */ DROP"]
    assert not re.search(r"/\*\+|\$\{|\*/ DROP", spark_sql(tree, pretty=True))


def rows_of(table):
    return Counter(tuple(row.values()) for row in table.to_pylist())


@pytest.fixture
def statements(spark, monkeypatch):
    """Runs each statement on DuckDB too, and keeps its tree and the plan that Spark ended with."""
    from pyspark.sql.classic.dataframe import DataFrame

    query, to_arrow, kept, plans = SparkEngine.query, DataFrame.toArrow, [], []

    def with_plan(frame):
        rows = to_arrow(frame)
        plans.append(frame._jdf.queryExecution().executedPlan().toString().partition("== Initial Plan ==")[0])
        return rows

    def on_both(engine, tree, inputs={}):  # noqa: B006
        found = query(engine, tree, inputs)
        with closing(sources.connect(spark.files_of(*engine._address.databases))) as duck:
            expected = duck.query(tree, inputs)
        assert found.schema == expected.schema
        assert rows_of(found) == rows_of(expected), tree.sql("duckdb", pretty=True)
        kept.append((tree, plans[-1]))
        return found

    monkeypatch.setattr(DataFrame, "toArrow", with_plan)
    monkeypatch.setattr(SparkEngine, "query", on_both)
    return kept


@pytest.mark.slow
def test_a_study_agrees_in_rows_and_types_and_scans_each_table_once(spark, statements, tmp_path):
    session = spark.session.newSession()
    as_on_a_cluster = {"adaptive.enabled": "true", "shuffle.partitions": "2", "maxPlanStringLength": "10000000"}
    for key, value in as_on_a_cluster.items():
        session.conf.set(f"spark.sql.{key}", value)
    site = Tiny(lambda tables, folder: (session, spark(tables, folder)[1]), tmp_path)
    site.enrol(3)
    site.dose(1, "warfarin", "2020-05-30 08:00")
    site.add(
        people="patient | born \n 1 | 1899-12-31 \n 2 | 2002-06-02",
        admissions="patient | stay | began | ended \n 1 | 10 | 2020-05-31 09:00 | 2020-06-03 10:00",
        diagnoses="patient | code | stay | time \n 1 | I50.9 | 10 | 2020-06-01 08:00 \n 2 | I50.9 | | 2019-01-01 08:00",
        labs="""patient | test | result | unit | time
            1 | creatinine | 1.0  | mg/dL | 2020-05-31 08:00
            1 | creatinine | 1.3  | mg/dL | 2020-06-01 08:00
            2 | creatinine | <0.4 | mg/dL | 2020-06-01 08:00""",
    )
    expected = {
        "Aged 18 or older": [True, False, None],
        "Heart failure (ICD-10 I50) during the index admission or warfarin given in the 7 days before time zero": [
            True,
            False,
            False,
        ],
        "Most recent creatinine above 1.2 mg/dL in the 7 days before time zero": [True, False, None],
        "A rise in creatinine of at least 0.3 mg/dL within 48 hours in the 7 days before time zero": [True, None, None],
    }
    assert list(flags(site.run(include=expected)).values()) == list(expected.values())
    scans = [Counter(re.findall(r"FileScan parquet \S+?\.(\w+)\[", plan)) for _, plan in statements]
    assert max(scans, key=len) == dict.fromkeys(("people", "admissions", "diagnoses", "doses", "labs"), 1)
    assert all(set(scanned.values()) == {1} for scanned in scans)
    # What both criteria reuse is the labs after their join with the cohort, and not the shuffle before it.
    reused = re.findall(r"ReusedExchange .*comparator#.*, 2\), (\w+)", statements[scans.index(max(scans, key=len))][1])
    assert set(reused) == {"REPARTITION_BY_COL"}
    assert not any(re.search("NestedLoop|Cartesian|RoundRobin", plan) for _, plan in statements)
