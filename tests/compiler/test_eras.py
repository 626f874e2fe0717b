"""Eras, against OHDSI Circe's own SQL and against a loop over the rows."""

from datetime import date, datetime, timedelta
from importlib.resources import files
from random import Random

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from reference import eras as reference

from vtharness.compiler.eras import eras
from vtharness.compiler.sql import sql
from vtharness.contracts.rules import Era
from vtharness.contracts.time import Duration


def days(amount):
    return Duration(amount=amount, unit="days")


def uses(origin, step, shortest):
    """Rows for 100 patients, with ties and repeats, in no order."""
    random = Random(0)
    starts = [(random.randrange(100), origin + step * random.randrange(60)) for _ in range(600)]
    rows = [(patient, start, start + step * random.randrange(shortest, 9)) for patient, start in starts]
    return random.sample(rows + rows[:100], 700)


def run(text, rows):
    with duckdb.connect() as db:
        db.register("source", pa.table(list(zip(*rows, strict=True)), names=["patient", "time", "end"]))
        return sorted(db.sql(text).fetchall())


def built(rows, era, clock):
    return run(eras(sql("SELECT * FROM source"), era, clock).sql("duckdb"), rows)


@pytest.mark.parametrize(("gap", "offset"), [(0, 0), (1, 0), (5, 0), (0, 4), (3, 2)])
def test_eras_are_the_custom_eras_of_circe(gap, offset):
    script = files("duckcdm").joinpath("circe/sql/customEraStrategy.sql").read_text()
    circe = script[script.index("select person_id, min(start_date)") : script.index(") ERAS on")]
    source = '(SELECT patient person_id, time drug_exposure_start_date, "end" drug_exposure_end_date FROM source) s'
    circe = circe.replace("@gapDays", str(gap)).replace("@offset", str(offset)).replace("#drugTarget", source)
    rows = uses(date(2020, 2, 1), timedelta(days=1), shortest=0)
    theirs = run(sqlglot.transpile(circe, read="tsql", write="duckdb")[0], rows)
    assert 100 < len(theirs) < 600
    expected = [(patient, start, end.date()) for patient, start, end in theirs]
    assert built(rows, Era(gap=days(gap), grace=days(offset)), "date") == expected


@pytest.mark.parametrize(
    ("clock", "origin", "step"),
    [("date", date(2020, 2, 1), timedelta(days=1)), ("timestamp", datetime(2020, 2, 1), timedelta(hours=17))],
)
def test_stockpiled_ends_are_those_of_using_each_row_in_turn(clock, origin, step):
    rows, era = uses(origin, step, shortest=-2), Era(gap=days(1), grace=days(2), stockpiling=True)
    expected = [
        (patient, *span)
        for patient in range(100)
        for span in reference.eras([row[1:] for row in rows if row[0] == patient], era)
    ]
    assert built(rows, era, clock) == expected != built(rows, era.model_copy(update={"stockpiling": False}), clock)


def test_two_supplies_of_30_days_cover_60():
    rows = [(1, date(2021, 1, 1), date(2021, 1, 30)), (1, date(2021, 1, 21), date(2021, 2, 19))]
    assert built(rows, Era(gap=days(0), stockpiling=True), "date") == [(1, date(2021, 1, 1), date(2021, 3, 1))]
