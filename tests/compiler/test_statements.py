"""What the SQL looks like: one read of each table, and no text that turns into code."""

from collections import Counter
from contextlib import closing
from datetime import datetime
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from reference.generate import Generator
from sqlglot import exp

from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags
from vtharness.compiler.sql import formatted
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Scale, Selector
from vtharness.contracts.plans import CohortPlan, CriterionPlan, Feed, Supply
from vtharness.contracts.protocol import Arm, FirstUse
from vtharness.contracts.rules import Events, Limit, Range, Results
from vtharness.contracts.time import BEFORE
from vtharness.sources import connect

EARLIER, ZERO = datetime(2020, 1, 1), datetime(2020, 1, 2)
HOSTILE = [
    "it's",
    'a "quoted" name',
    "x'); SELECT 1; --",
    "*/ SELECT 1; /*",
    "/* never closed",
    "*/*/ /*/ **// ends in *",
    "-- one\nSELECT 1;\r-- two",
    "back\\slash\\",
    "$name ? :name {name} %s",
]


def reads(tree: exp.Query, bindings: dict[str, Binding]) -> Counter:
    tables = {binding.table for binding in bindings.values()}
    written = sqlglot.parse_one(formatted(tree), dialect="duckdb")
    return Counter(table.name for table in written.find_all(exp.Table) if table.name in tables)


@pytest.mark.parametrize("counts_the_absent", [False, True])
@pytest.mark.slow
def test_criteria_read_each_source_table_once(counts_the_absent):
    example = Generator(Random(0)).flags(criteria=40, patients=1)
    once = dict.fromkeys((name for plan in example.plans.values() for name in plan.bindings), 1)
    tree = compile_flags(example.plans, example.bindings, example.clock, list(once) * counts_the_absent)
    assert reads(tree, example.bindings) == once


@pytest.mark.parametrize("seed", range(6))
def test_arms_read_each_source_table_once(seed):
    example = Generator(Random(seed)).cohort(patients=1)
    assert set(reads(compile_cohort(example.plan, example.bindings), example.bindings).values()) == {1}


@pytest.fixture(params=["executed", "formatted"])
def run(request, tmp_path):
    def by_engine(tree, chart, inputs):
        pq.write_table(chart, tmp_path / "chart.parquet")
        with closing(connect(str(tmp_path))) as engine:
            return engine.query(tree, inputs)

    def as_written(tree, chart, inputs):
        with duckdb.connect(config={"enable_external_access": False}) as database:
            for name, rows in {"chart": chart, **inputs}.items():
                database.register(name, rows)
            (statement,) = database.extract_statements(formatted(tree))
            return database.sql(statement.query).to_arrow_table()

    return by_engine if request.param == "executed" else as_written


def supply(concept: Concept, scale: Scale | None = None, records: tuple[str, ...] = ()) -> Supply:
    feed = Feed(binding="rows", selector=Selector(values={"name": (concept.name,)}), scale=scale)
    return Supply(concept=concept, records=records, feeds=(feed,), scale=scale)


@pytest.mark.parametrize("text", HOSTILE)
def test_names_of_arms_drugs_and_columns_stay_text(run, text):
    drugs = [Concept(domain="drug", name=name) for name in (text, "plain")]
    plan = CohortPlan(
        arms=tuple(Arm(name=one.name, text=text, events=Events(concepts=(one,), records=("given",))) for one in drugs),
        time_zero=FirstUse(text=text),
        clock="timestamp",
        supplies=tuple(supply(drug, records=("given",)) for drug in drugs),
    )
    fields = {"patient": "who", "time": "charted", "name": exp.to_identifier(text, quoted=True).sql("duckdb")}
    binding = Binding(kind="drug", table="chart", fields=fields, records=("given",))
    chart = pa.table({"who": ["p1", "p2", "p3"], "charted": [ZERO] * 3, text: [text, "plain", "neither"]})

    rows = run(compile_cohort(plan, {"rows": binding}), chart, {}).to_pylist()
    assert {row["patient"]: row["arm"] for row in rows} == {"p1": text, "p2": "plain"}


@pytest.mark.parametrize("text", HOSTILE)
def test_criterion_text_test_names_and_units_stay_text(run, text):
    concept = Concept(domain="measurement", name=text)
    test = (Range(lower=Limit(value=2, inclusive=True, unit=text)),)
    plan = CriterionPlan(
        id="I1",
        text=text,
        rule=Results(events=Events(concepts=(concept,), window=BEFORE), test=test),
        if_unknown="fail",
        supplies=(supply(concept, Scale(unit=text, factors={text: 1})),),
    )
    fields = {"patient": "who", "time": "charted", "name": "test", "value": "number", "unit": "unit"}
    tree = compile_flags({"I1": plan}, {"rows": Binding(kind="measurement", table="chart", fields=fields)}, "timestamp")
    who = ["p1", "p2", "p3"]
    columns = {"charted": [EARLIER] * 3, "test": [text, text, "another"], "number": [2, 1, 2], "unit": [text] * 3}
    members = pa.table({"patient": who, "index_time": [ZERO] * 3})

    rows = run(tree, pa.table({"who": who, **columns}), {"base_cohort": members}).to_pylist()
    assert {row["patient"]: row["I1"] for row in rows} == {"p1": True, "p2": False, "p3": None}
