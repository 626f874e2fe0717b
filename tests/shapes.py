"""The simulator's facts in four very different schemas, and one study's true cohort, worked out from the facts."""

from functools import cache
from pathlib import Path

import duckdb

from vtharness import Study
from vtharness.synth.simulator import simulate

SCHEMAS = Path(__file__).parent / "onboarding" / "schemas"
PROTOCOL = """## Treatment strategies
- A: sertraline, vancomycin or cefepime {record}
- B: amlodipine, acetaminophen or midazolam {record}

## Time zero
The first of any study drug{period}.

## Inclusion criteria
1. Aged 60 or older
2. Female
3. In hospital at time zero

## Exclusion criteria
1. Most recent creatinine above 1.2 mg/dL in the 30 days before time zero
2. History of hypertension, delirium or sepsis (ICD-10 I10, F05, A40-A41; ICD-9 401, 293, 038)
3. Any CRP above 40 mg/L in the 72 hours before time zero

## Outcome
Death within 30 days.
"""
# A unit is a person, or with `by_stay` one admission and the rows that were filed under it.
_TRUTH = """
CREATE TEMP MACRO unit(patient, admission) AS CASE WHEN {by_stay} THEN admission ELSE patient END;
WITH used AS (
    SELECT unit(patient, admission) AS id, patient, time,
        CASE WHEN drug IN ('sertraline', 'vancomycin', 'cefepime') THEN 'A' ELSE 'B' END AS arm
    FROM {table} WHERE regexp_matches(drug, 'sertraline|vancomycin|cefepime|amlodipine|acetaminophen|midazolam')
    QUALIFY time = min(time) OVER (PARTITION BY id) AND id IS NOT NULL
), cohort AS (SELECT id, patient, time AS zero, min(arm) AS arm FROM used GROUP BY ALL HAVING min(arm) = max(arm))
SELECT id, arm, zero,
    year(age(coalesce((SELECT start_time FROM encounters WHERE {by_stay} AND encounter = id), zero), birth_date)) >= 60,
    sex = 'female',
    EXISTS (FROM encounters e WHERE unit(e.patient, admission) = id AND kind = 'hospital'
        AND zero BETWEEN start_time AND end_time),
    (SELECT avg(value) > 1.2 FROM results r WHERE unit(r.patient, admission) = id AND test = 'creatinine'
        AND time < zero AND time::DATE >= zero::DATE - 30 GROUP BY time ORDER BY time DESC LIMIT 1),
    EXISTS (FROM diagnoses d WHERE unit(d.patient, admission) = id AND time < zero
        AND regexp_matches(code, '^(I10|F05|A40|A41|401|293|038)')),
    (SELECT bool_or(value > 40) FROM results r WHERE unit(r.patient, admission) = id AND test = 'CRP' AND time < zero
        AND time >= zero - INTERVAL 72 HOUR)
FROM cohort JOIN patients USING (patient)
"""


@cache
def _facts():
    return simulate(240, 1).tables()


def _connect():
    db = duckdb.connect(config={"threads": 1})
    for name, table in _facts().items():
        db.from_arrow(table).create(name)
    return db


def write(schema: str, folder: Path) -> Path:
    """As a folder of CSV files."""
    folder.mkdir(parents=True)
    with _connect() as db:
        db.execute("ATTACH ':memory:' AS site; SET search_path = 'site,memory'")
        db.execute((SCHEMAS / f"{schema}.sql").read_text())
        for (table,) in db.sql("SELECT table_name FROM duckdb_tables() WHERE database_name = 'site'").fetchall():
            db.table(f"site.{table}").write_csv(str(folder / f"{table}.csv"))
    return folder


def truth(record: str, by_stay: bool) -> dict[int, tuple]:
    """By patient or admission: the arm, time zero, and `met` for each criterion."""
    with _connect() as db:
        query = _TRUTH.format(table={"ordered": "orders", "given": "doses"}[record], by_stay=by_stay)
        return {row[0]: row[1:] for row in db.execute(query).fetchall()}


def run(source, pack, folder: Path, record="ordered", period="", text=None, **options) -> Study:
    protocol = folder / "protocol.md"
    protocol.write_text(text or PROTOCOL.format(record=record, period=period))
    return Study.run(protocol, source=source, skills=[str(pack)], out=folder / "study", **options)


def cohort(study: Study) -> dict[int, tuple]:
    """In the form of `truth`."""
    met = {(one["patient_id"], one["criterion_id"]): one["met"] for one in study.product("criterion_flags").to_pylist()}
    return {
        int("".join(filter(str.isdigit, one["patient_id"]))) % 100_000: (
            one["arm"],
            one["index_time"],
            *(met[one["patient_id"], name] for name in ("I1", "I2", "I3", "E1", "E2", "E3")),
        )
        for one in study.product("cohort_index").to_pylist()
    }


def only_admissions() -> dict[int, int]:
    """Each admission that is a person's only one, with that person."""
    with _connect() as db:
        query = "SELECT min(encounter), patient FROM encounters WHERE kind = 'hospital' GROUP BY 2 HAVING count(*) = 1"
        return dict(db.sql(query).fetchall())
