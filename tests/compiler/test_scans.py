"""What makes a scan fast changes no result: integer ids, the days that can matter, and who has no row at all."""

from contextlib import closing
from datetime import date, datetime, timedelta

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vtharness.compiler.flags import absent_column, compile_absent, compile_flags
from vtharness.compiler.reach import Reach
from vtharness.contracts.bindings import Binding, Filter
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Selector
from vtharness.contracts.plans import CriterionPlan, Feed, Supply
from vtharness.contracts.rules import Events, Exists
from vtharness.contracts.time import BEFORE, Bound, Duration, Window
from vtharness.sources import connect

ZERO = datetime(2020, 6, 1)
BINDINGS = {
    "rows": Binding(
        kind="measurement", table="chart", clock="date", fields={"patient": "who", "time": "day", "code": "id"}
    )
}
MEMBERS = {"base_cohort": pa.table({"patient": [1, 2, 3, 4], "index_time": [ZERO] * 4})}


def having(*codes, window=BEFORE):
    concept = Concept(domain="measurement", name="it")
    supply = Supply(concept=concept, feeds=(Feed(binding="rows", selector=Selector(values={"code": codes})),))
    rule = Exists(events=Events(concepts=(concept,), window=window))
    return {"I1": CriterionPlan(id="I1", text="", rule=rule, if_unknown="fail", supplies=(supply,))}


@pytest.fixture(params=["int16", "int32", "int64", "string"])
def source(tmp_path, request):
    days = [date(2020, 1, 1), date(2020, 1, 1), date(2021, 1, 1), date(2020, 1, 1)]
    chart = pa.table({"who": [1, 2, 3, 9], "day": days, "id": pa.array([7, -8, 7, 7]).cast(request.param)})
    pq.write_table(chart, tmp_path / "chart.parquet")
    with closing(connect(tmp_path)) as engine:
        yield engine


def patients(rows, label):
    return sorted(row["patient"] for row in rows.to_pylist() if row[label])


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        (("7",), [1]),
        (("-8", "3000000000"), [2]),
        (("007", "-8"), [2]),
        (("7.0", "+7", " 7"), []),
        (("7", "K74", "9" * 19), [1]),
    ],
)
@pytest.mark.parametrize("others", [(), ("1", "2", "3", "4", "999999999")], ids=["short", "long"])
def test_an_integer_id_matches_only_its_own_spelling(source, codes, others, expected):
    flags = source.query(compile_flags(having(*codes, *others), BINDINGS, "date"), MEMBERS)
    assert patients(flags, "I1") == expected


@pytest.mark.parametrize(("code", "expected"), [("id", [1, 2]), ("CONCAT('0', id)", [])])
def test_a_long_list_is_joined_only_to_a_column_of_integers(source, caplog, request, code, expected):
    bindings = {"rows": BINDINGS["rows"].model_copy(update={"fields": BINDINGS["rows"].fields | {"code": code}})}
    with caplog.at_level("DEBUG", "vtharness.sql"):
        flags = source.query(compile_flags(having("7", "-8", "1", "2", "3"), bindings, "date"), MEMBERS)
    assert patients(flags, "I1") == expected
    assert ("UNNEST" in caplog.text) == (code == "id" and request.node.callspec.params["source"] != "string")


@pytest.mark.parametrize(
    "extra",
    [
        {"fields": BINDINGS["rows"].fields | {"time": "written"}},
        {"steps": (Filter(where="CAST(written AS DATE) IS NOT NULL"),)},
    ],
    ids=["cell", "filter"],
)
@pytest.mark.parametrize("codes", [("10", "50"), ("10", "20", "30", "40", "50")], ids=["short", "long"])
def test_the_cells_of_a_row_with_another_id_are_not_read(tmp_path, codes, extra):
    chart = {"who": [1, 2, 3], "id": [10, 25, 50], "written": ["2020-01-01", "pending", "2020-01-01"]}
    pq.write_table(pa.table(chart | {"day": [date(2020, 1, 1)] * 3}), tmp_path / "chart.parquet")
    bindings = {"rows": BINDINGS["rows"].model_copy(update=extra)}
    with closing(connect(tmp_path)) as engine:
        assert patients(engine.query(compile_flags(having(*codes), bindings, "date"), MEMBERS), "I1") == [1, 3]


def test_both_ways_find_who_has_no_row_on_any_day(source):
    in_the_scan = source.query(compile_flags(having("7"), BINDINGS, "date", ["rows"]), MEMBERS)
    assert patients(in_the_scan, absent_column("rows")) == [4]
    counts = source.query(compile_absent(dict.fromkeys(["rows", "again"], BINDINGS["rows"])), MEMBERS).to_pylist()
    assert {one["binding"]: one["n_patients"] for one in counts} == {"rows": 1, "again": 1}


@pytest.mark.parametrize(("unit", "most"), [("hours", 48), ("months", 2400), ("years", 200)])
def test_a_scan_reaches_every_calendar_offset(unit, most):
    shifted = f"CAST(zero + n * INTERVAL 1 {unit} AS DATE) - CAST(zero AS DATE)"
    found = duckdb.execute(
        f"SELECT n, min({shifted}), max({shifted}) FROM range(-?, ? + 1) AS _(n), "
        "range(?::TIMESTAMP, ?::TIMESTAMP, INTERVAL 125 HOUR) AS __(zero) GROUP BY n",
        [most, most, ZERO, ZERO + timedelta(days=1461)],
    ).fetchall()
    for amount, nearest, furthest in found:
        bound = Bound(offset=Duration(amount=amount, unit=unit), inclusive=True)
        reach = Reach.of(Window(start=bound, end=bound))
        assert reach.first <= nearest <= furthest <= reach.last, amount
