"""Computed values and qualifiers on the public samples, against SQL that shares nothing with the packs."""

import os
from pathlib import Path

import duckdb
import pytest
from tiny import protocol

from vtharness.study.study import Study

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not DATA.name, reason="VTHARNESS_DATA does not name the public samples"),
]

# Each is an expression over the cohort's row `c`, which has `id` and the time zero `t`.
MINE = "subject_id = c.id"
OMR = f"FROM omr WHERE {MINE} AND result_name"
AGE = f"(SELECT anchor_age::INT + year(c.t) - anchor_year::INT FROM patients WHERE {MINE})"
FEMALE = f"(SELECT gender = 'F' FROM patients WHERE {MINE})"
STAY = f"FROM admissions WHERE {MINE} AND c.t BETWEEN admittime::TIMESTAMP AND dischtime::TIMESTAMP"
GIVEN = f"{MINE} AND regexp_matches(event_txt, '^(Delayed |Partial )?(Administered|Started|Restarted)')"


def latest(name, days="c.t::DATE - 1", since="DATE '1900-01-01'"):
    """The mean of the last day's entries."""
    rows = f"""SELECT DISTINCT chartdate, result_value::DOUBLE AS v {OMR} = '{name}'
        AND chartdate::DATE BETWEEN {since} AND {days}"""
    return f"(SELECT avg(v) FROM ({rows}) GROUP BY chartdate ORDER BY chartdate DESC LIMIT 1)"


def coded(icd10, icd9):
    """In any admission up to the index one."""
    return f"""EXISTS (FROM diagnoses_icd JOIN admissions USING (subject_id, hadm_id) WHERE {MINE}
        AND admittime::TIMESTAMP <= c.t
        AND regexp_matches(icd_code, if(icd_version = '10', '^({icd10})', '^({icd9})')))::INT"""


HEIGHT = latest("Height (Inches)", "c.t::DATE", "c.t::DATE - INTERVAL 5 YEAR")
WEIGHT = latest("Weight (Lbs)", "c.t::DATE", "c.t::DATE - INTERVAL 1 YEAR")
CREATININE = f"""(SELECT arg_max(valuenum::DOUBLE, charttime) FROM labevents
    WHERE {MINE} AND itemid = '50912' AND valuenum IS NOT NULL AND charttime::TIMESTAMP < c.t)"""
VASC = " + ".join(
    [
        coded("I099|I110|I13[02]|I255|I42[05-9]|I43|I50|P290", "39891|402[019]1|404[019][13]|425[4-9]|428"),
        coded("I1[0-35]", "40[1-5]"),
        coded("E1[0-4]", "250"),
        "2 * " + coded("I6[34]|I693|I74|G45[0-389]|Z8673", "433[0-389]1|434[019]1|43[56]|444|V1254"),
        coded("I2[12]|I252|I70|I739", "41[02]|440|4439"),
        f"({AGE} >= 65)::INT + ({AGE} >= 75)::INT + {FEMALE}::INT",
    ]
)


def charlson():
    """On the published mapping."""
    lines = (Path(__file__).parents[1] / "knowledge" / "quan_2005.csv").read_text("utf-8").splitlines()
    rows = [line.replace(" ", "|").split(",") for line in lines if line.startswith("Charlson")]
    has = [coded(icd10, icd9) for _, icd9, icd10 in rows]
    *plain, mild, diabetes, complicated, paralysis, renal, cancer, severe, spread, aids = has
    ranked = [f"greatest({mild}, 3 * {severe})", f"greatest({diabetes}, 2 * {complicated})"]
    ranked += [f"greatest(2 * {cancer}, 6 * {spread})", f"2 * {paralysis}", f"2 * {renal}", f"6 * {aids}"]
    return " + ".join(plain + ranked)


MIMIC = {
    "Charlson index between 3 and 6": f"{charlson()} BETWEEN 3 AND 6",
    "Most recent BMI at least 28 kg/m2 before time zero": f"""coalesce({latest("BMI (kg/m2)")},
        {latest("Weight (Lbs)")} * 0.45359237 / ({HEIGHT} * 0.0254) ^ 2) >= 28""",
    "Most recent creatinine clearance at least 60 mL/min before time zero": f"""
        (140 - {AGE}) * {WEIGHT} * 0.45359237 / 72 / {CREATININE} * if({FEMALE}, 0.85, 1) >= 60""",
    "Diastolic blood pressure at least 85 mmHg before time zero": f"""(SELECT
        max(regexp_extract(result_value, '[0-9]+$')::INT) >= 85 {OMR} LIKE 'Blood%' AND chartdate::DATE < c.t::DATE)""",
    "CHA2DS2-VASc score of at least 4": f"{VASC} >= 4",
    "Current use of acetaminophen": f"""EXISTS (FROM prescriptions WHERE {MINE} AND drug ILIKE '%acetaminophen%'
        AND c.t BETWEEN starttime::TIMESTAMP AND stoptime::TIMESTAMP)""",
    "Oral furosemide given after time zero": f"""EXISTS (FROM emar JOIN pharmacy USING (subject_id, pharmacy_id)
        WHERE {GIVEN} AND emar.medication ILIKE 'furosemide%' AND route LIKE 'PO%' AND charttime::TIMESTAMP > c.t)""",
    "Acetaminophen ordered at a dose of at least 3 g daily after time zero": f"""EXISTS (FROM prescriptions WHERE {MINE}
        AND drug ILIKE '%acetaminophen%' AND dose_unit_rx = 'mg' AND starttime::TIMESTAMP > c.t
        AND try_cast(dose_val_rx AS DOUBLE) * doses_per_24_hrs::DOUBLE >= 3000)""",
    "The other study drug ordered after time zero": f"""EXISTS (FROM prescriptions WHERE {MINE}
        AND drug ILIKE if(c.arm = 'Vancomycin', '%cefazolin%', '%vancomycin%') AND starttime::TIMESTAMP > c.t
        AND NOT regexp_matches(drug, '(?i)lock|ophth'))""",
    "The index admission is urgent": f"EXISTS ({STAY} AND admission_type = 'URGENT')",
    "Hospital length of stay of at least 2 days so far": f"(SELECT c.t::DATE - max(admittime::DATE) >= 2 {STAY})",
    "A hospital stay of more than 72 hours in the 100 years before time zero": f"""EXISTS (FROM admissions
        WHERE {MINE} AND dischtime::TIMESTAMP < c.t
        AND dischtime::TIMESTAMP > admittime::TIMESTAMP + INTERVAL 72 HOUR)""",
    "Positive blood culture after time zero": f"""EXISTS (FROM microbiologyevents WHERE {MINE}
        AND test_name = 'Blood Culture, Routine' AND org_name <> 'CANCELLED'
        AND coalesce(charttime, chartdate)::TIMESTAMP > c.t)""",
}
EXPOSED = """EXISTS (FROM drug_exposure JOIN concept_ancestor ON descendant_concept_id = drug_concept_id
    JOIN concept ON concept_id = ancestor_concept_id WHERE person_id = c.id
    AND concept_class_id = 'Ingredient' AND {})"""
EUNOMIA = {
    "Current use of aspirin": EXPOSED.format(
        "concept_name = 'Aspirin' AND c.t::DATE BETWEEN drug_exposure_start_date::DATE AND drug_exposure_end_date::DATE"
    ),
    "The other study drug after time zero": EXPOSED.format(
        "lower(concept_name) = if(c.arm = 'Naproxen', 'acetaminophen', 'naproxen') "
        "AND drug_exposure_start_date::DATE > c.t"
    ),
    "A hospital stay of at least 1 day after time zero": """EXISTS (FROM visit_occurrence WHERE person_id = c.id
        AND visit_concept_id = '9201' AND visit_start_date::DATE > c.t
        AND visit_end_date::DATE > visit_start_date::DATE)""",
}


@pytest.mark.parametrize(
    ("which", "drugs", "criteria"),
    [("mimic-iv-demo", ("Vancomycin", "Cefazolin"), MIMIC), ("eunomia", ("Naproxen", "Acetaminophen"), EUNOMIA)],
    ids=["mimic", "eunomia"],
)
def test_each_flag_is_that_of_separately_written_sql(which, drugs, criteria, sample, tmp_path):
    arms = [f"{drug}: a dose of {drug} is given" for drug in drugs]
    (tmp_path / "protocol.md").write_text(protocol(arms=arms, include=criteria), encoding="utf-8")
    study = Study.run(tmp_path / "protocol.md", source=sample(which), out=tmp_path / "study")
    while asked := study.questions():
        study.answer({one.id: one.options[one.topic == "history"] for one in asked})
    db = duckdb.connect()
    for path in (DATA / which).rglob("*.csv.gz"):
        if (name := path.name.partition(".")[0].lower()) in " ".join(criteria.values()):
            db.sql(f"CREATE TABLE {name} AS FROM read_csv('{path}', all_varchar = true)")
    db.register("members", study.product("cohort_index"))
    flags = study.product("criterion_flags").to_pylist()
    for place, (text, query) in enumerate(criteria.items(), start=1):
        expected = dict(db.sql(f"SELECT id, {query} FROM members AS c(id, arm, t)").fetchall())
        assert {True, False} <= set(expected.values()), text
        assert {one["patient_id"]: one["met"] for one in flags if one["criterion_id"] == f"I{place}"} == expected, text
