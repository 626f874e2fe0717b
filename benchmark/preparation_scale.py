"""How preparation's CPU time, and a model's brief, grow with the rows: python -m benchmark.preparation_scale"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.sql import over, sql
from vtharness.contracts.bindings import Binding
from vtharness.knowledge.preparing import with_steps
from vtharness.knowledge.search import tokens
from vtharness.preparation.preparer import Preparer
from vtharness.reasoners.briefs import Awaited
from vtharness.sources import connect

REQUEST = "Get the labs ready for analysis. Make encounters fit for a 90-day revisit rate."
FIELDS = {"patient": "patient_id", "time": "taken_at", "encounter": "visit_id", "name": "test", "value": "value"}
# Ten labs to a visit and five visits to a patient. One lab in 50 is a copy, and one visit in 20 shares its day.
TABLES = {
    "patients": "SELECT n AS patient_id, ['F', 'M'][1 + n % 2] AS sex FROM range($rows // 50) t(n)",
    "visits": """SELECT n AS visit_id, n // 5 AS patient_id,
        TIMESTAMP '2020-01-01' + to_days(CAST(40 * (n % 5 - CAST(n % 20 = 1 AS INT)) AS INT)) + to_hours(n % 5)
            AS start_time, start_time + to_hours(n % 70) AS end_time FROM range($rows // 10) t(n)""",
    "labs": """SELECT n AS lab_id, m // 50 AS patient_id, m // 10 AS visit_id,
        TIMESTAMP '2020-01-01' + to_minutes(m % 250000) AS taken_at,
        ['CREAT', 'Creatinine', 'Potassium', 'Glucose'][1 + m % 4] AS test,
        CASE WHEN m % 97 = 0 THEN -999 ELSE round([80, 1, 4, 100][1 + m % 4] * (0.5 + m % 101 / 100), 2) END AS value,
        ['umol/L', 'mg/dL', 'mmol/L', 'mg/dl'][1 + m % 4] AS unit
        FROM (SELECT n, n - CAST(n % 50 = 1 AS INT) AS m FROM range($rows) t(n))""",
}


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(rows: int, folder: Path) -> str:
    (source := folder / "source").mkdir()
    for name, query in TABLES.items():
        duckdb.execute(f"COPY ({query.replace('$rows', str(rows))}) TO '{source / name}.parquet'")
    with closing(connect(source)) as engine:
        preparer = Preparer(engine, [folder / "pack"])
        planning = cpu_seconds(lambda: preparer.apply(preparer.propose(REQUEST)))
        labs = with_steps({"labs": Binding(kind="measurement", table="labs", fields=FIELDS)}, preparer.steps)["labs"]
        totals = (sql(f"COUNT({field}) AS n_{field}") for field in FIELDS)
        query_of_labs = over(compile_binding(labs, FIELDS), "labs", *totals)
        reading = cpu_seconds(lambda: engine.query(query_of_labs))
        try:
            preparer.consult("Sort out the lab feed", "external")
        except Awaited as awaited:
            brief = tokens(awaited.request.text) if awaited.request else 0
    return f"| {rows:,} | {len(preparer.steps)} | {planning:.1f} | {reading:.1f} | {brief:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[550_000, 1_375_000, 2_750_000, 5_500_000])
    print("| Lab rows | Steps | Profile and plan, CPU s | One read, CPU s | Brief, tokens |\n|---|---|---|---|---|")
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(rows, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
