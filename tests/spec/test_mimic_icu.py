"""MIMIC-IV: treatments, cultures and vital signs of intensive care. Every row is invented."""

import os
from pathlib import Path

import duckdb
import pytest
from tiny import F, T, U, flags, protocol, question, report, rows
from tiny_icu import Icu, at

from vtharness.study.study import Study

DATA = os.environ.get("VTHARNESS_DATA")


@pytest.fixture
def icu(engine, tmp_path):
    return Icu(engine, tmp_path)


def with_lists(study):
    while asked := study.questions():
        each = [part for one in asked for part in one.covers or [one]]
        assert all(one.topic.startswith("codes for") or one.default for one in each), [one.text for one in each]
        study.answer({one.id: one.default or one.options[0] for one in asked})
    return study


def check(icu, expected):
    """Like `Site.check`, for procedures that are named without codes: it asks only to confirm their lists."""
    study = with_lists(icu.start(include=expected, accept_defaults=True))
    asked = [part.topic for one in study.questions(answered=True) for part in one.covers or [one]]
    assert all(topic.startswith(("codes for", "empty")) for topic in asked), asked
    assert dict(zip(expected, flags(study).values(), strict=True)) == expected
    return study


def test_charted_times_decide_hours_and_counts_and_either_record_shows_that_it_happened(icu):
    """1 had one bag, whose rate changed, and its bill. 2 had only a bill, 3 two bags, and 4 platelets."""
    icu.enrol(4)
    icu.infuse(1, -20, -19, 225168)
    icu.infuse(1, -19, -18, 225168, linkorderid=0)
    icu.bill(1, "2020-05-31", "30233N1")
    icu.bill(2, "2020-05-31", "30233N1")
    icu.infuse(3, -30, -29, 225168)
    icu.infuse(3, -25, -23, 226368)
    icu.bill(3, "2020-01-01", "30233R1")
    icu.infuse(4, -2, -1, 225170)
    study = check(
        icu,
        {
            "PRBC transfusion in the 24 hours before time zero": [T, F, F, F],
            "PRBC transfusion in the 7 days before time zero": [T, T, T, F],
            "At least 2 red cell transfusions in the 7 days before time zero": [F, F, T, F],
            "Blood transfusion in the 24 hours before time zero": [T, F, F, T],
            "Platelet transfusion (ICD-10-PCS 30233R1, 30243R1; ICD-9 procedure 99.05) before time zero": [F, F, T, F],
        },
    )
    assert "only those charted with a time of day" in report(study)


def test_ventilation_is_an_interval_and_a_chart_shows_it_going_on_but_not_starting(icu):
    """1 was ventilated throughout, 2 earlier, 3 by mask, 4 by the chart alone, and 5 by the bill, long ago."""
    icu.enrol(6)
    icu.procedure(1, -40, 10, 225792)
    icu.procedure(2, -60, -25, 225792)
    icu.procedure(3, -10, -5, 225794)
    icu.chart(3, -8, 226732, text="Bipap mask ")
    icu.chart(3, -8, 223849, text="CPAP/PSV")
    icu.chart(4, -3, 223849, text="CMV/ASSIST/AutoFlow")
    icu.bill(5, "2020-01-01", "5A1945Z")
    icu.procedure(6, -5, 5, 225792)
    icu.procedure(6, -30, -20, 225802)
    check(
        icu,
        {
            "Mechanically ventilated during the 24 hours before time zero": [T, F, F, T, F, T],
            "Mechanically ventilated during the 7 days before time zero": [T, T, F, T, F, T],
            "Mechanical ventilation started in the 24 hours before time zero": [F, F, F, F, F, T],
            "NIV during the 24 hours before time zero": [F, F, T, F, F, F],
            "RRT during the 24 hours before time zero": [F, F, F, F, F, T],
        },
    )


@pytest.mark.slow
def test_an_outcome_in_hours_is_dated_by_the_chart_and_ventilation_by_its_start(icu):
    """1 is transfused and newly ventilated after 30 hours. 2 has only a bill, and was ventilated already."""
    icu.enrol(2)
    icu.add(admissions=[{"subject_id": one, "admittime": at(-50), "dischtime": at(900)} for one in (1, 2)])
    icu.infuse(1, 30, 31, 225168)
    icu.procedure(1, 30, 40, 225792)
    icu.bill(2, "2020-06-02", "30233N1")
    icu.procedure(2, -5, 40, 225792)
    icu.chart(2, 20, 226732, text="Endotracheal tube")
    outcomes = ["PRBC transfusion within 48 hours", "PRBC transfusion within 7 days", "Ventilated within 7 days"]
    study = icu.start(outcomes=outcomes, accept_defaults=True)
    asked = [*study.questions(), *study.questions(answered=True)]
    study.answer({one.id: "use that list" for one in asked if one.topic.startswith("codes for")})
    events = {
        (outcome, int(patient))
        for outcome, patient, had in rows(study, "follow_up", "outcome_id patient_id event")
        if had
    }
    assert events == {("O1", 1), ("O2", 1), ("O2", 2), ("O3", 1)}


@pytest.mark.slow
def test_ventilation_needs_no_chart(icu):
    icu.enrol(2)
    icu.procedure(1, -40, 10, 225792)
    icu.drop("chartevents")
    study = check(icu, {"Mechanically ventilated during the 24 hours before time zero": [T, F]})
    assert "lacks the table chartevents" in report(study)


@pytest.mark.slow
def test_cultures_by_specimen_and_organism_count_once_whatever_was_tested_on_them(icu):
    icu.enrol(6)
    icu.add(
        microbiologyevents="""
        subject_id | charttime | chartdate | test_itemid | test_name | org_itemid | org_name | ab_name | comments
        1 | 2020-05-30 08:00 | 2020-05-30 | 90201 | Blood Culture    | 80002 | ESCHERICHIA COLI      | CEFEPIME  |
        1 | 2020-05-30 08:00 | 2020-05-30 | 90201 | Blood Culture    | 80002 | ESCHERICHIA COLI      | MEROPENEM |
        2 | 2020-05-30 08:00 | 2020-05-30 | 90201 | Blood Culture    |       |                       | | NO GROWTH.
        2 |                  | 2020-05-29 | 90201 | Blood Culture    |       |                       | | NO GROWTH.
        3 |                  | 2020-05-30 | 90039 | URINE CULTURE    | 80002 | ESCHERICHIA COLI      | |
        4 | 2020-05-30 08:00 | 2020-05-30 | 90201 | Blood Culture    | 90760 | CANCELLED             | |
        5 | 2020-05-30 08:00 | 2020-05-30 | 90221 | C. difficile PCR | 80139 | CLOSTRIDIUM DIFFICILE | |
        6 | 2020-05-30 08:00 | 2020-05-30 | 90221 | C. difficile PCR |       |        | | Negative for C. difficile.
        """
    )
    icu.check(
        {
            "A blood culture before time zero": [T, T, F, F, F, F],
            "At least 2 blood cultures before time zero": [F, T, F, F, F, F],
            "Positive microbiological culture before time zero": [T, F, T, F, F, F],
            "E. coli isolate before time zero": [T, F, T, F, F, F],
            "Blood culture with E. coli before time zero": [T, F, F, F, F, F],
            "Positive C. difficile test before time zero": [F, F, F, F, T, F],
            "Negative C. difficile PCR before time zero": [F, F, F, F, F, T],
        }
    )


def test_vital_signs(icu):
    """Each of 1 and 2 is just either side of a limit. What 3 has is impossible, or cannot be assessed."""
    icu.enrol(3)
    for item, numbers in {
        223761: (100.5, 100.4, 37),
        225312: (64, 65, 0),
        220045: (121, 120, 999),
        223835: (0.6, 50, 6),
        220739: (2, 2, 1),
        223901: (4, 5, 1),
    }.items():
        for patient, number in enumerate(numbers, start=1):
            icu.chart(patient, -2, item, number)
    for patient, (number, text) in enumerate([(2, "Sounds"), (2, "Sounds"), (1, "No Response-ETT")], start=1):
        icu.chart(patient, -2, 223900, number, text)
    icu.chart(1, -4, 223762, 37)
    icu.chart(2, -4, 223762, 37.5)
    for patient, hour, volume, item in [(1, -9, 900, 227489), (1, -9, 500, 227488), (2, -9, 300, 226559)]:
        icu.void(patient, hour, volume, item)
    icu.void(2, -1, 200)
    icu.gas(1, -1, 55)
    icu.gas(2, -1, 60)
    icu.gas(3, -1, 40, kind="VEN.")
    tests = [
        "Temperature above 38 °C",
        "Temperature above 100.4 °F",
        "A rise in temperature of at least 1.8 °F",
        "MAP below 65 mmHg",
        "Heart rate above 120 bpm",
        "FiO2 above 50%",
        "GCS of 8 or less",
        "Total urine output below 500 mL",
        "PaO2 below 60 mmHg",
        "PaO2/FiO2 below 100 mmHg",
    ]
    icu.check({f"{test} in the 24 hours before time zero": [T, F, U] for test in tests})


def test_an_absent_chart_is_one_question_that_names_it(icu):
    icu.enrol(2)
    icu.drop("chartevents")
    asked = question(icu.start(include=["Heart rate above 120 bpm in the 24 hours before time zero"]))
    assert "lacks the table chartevents" in asked.text and not asked.default


def test_the_first_diagnosis_of_an_admission_is_the_primary_one(icu):
    icu.enrol(2)
    icu.add(
        admissions=[{"subject_id": one, "hadm_id": one, "admittime": at(-99), "dischtime": at(-50)} for one in (1, 2)],
        diagnoses_icd="subject_id | hadm_id | seq_num | icd_code | icd_version\n1|1|1|I214|10\n2|2|2|I214|10",
    )
    icu.check({"Primary diagnosis of myocardial infarction (ICD-10 I21) in the 30 days before time zero": [T, F]})


def during_the_first_day(table, items, last="starttime"):
    return f"""EXISTS (FROM {table} WHERE subject_id = id AND itemid IN ({items})
        AND starttime::TIMESTAMP < t AND {last}::TIMESTAMP >= t - INTERVAL 24 HOUR)"""


ON_THE_DEMO = {
    "Ventilated during the 24 hours before time zero": during_the_first_day("procedureevents", "'225792'", "endtime"),
    "PRBC transfusion in the 24 hours before time zero": during_the_first_day("inputevents", "'225168', '226368'"),
    "Dialysis in the 30 days after time zero": """EXISTS (FROM procedureevents JOIN d_items USING (itemid)
        WHERE subject_id = id AND label ~ 'Dialysis - .*|Hemodialysis|Peritoneal Dialysis'
        AND endtime::TIMESTAMP > t AND starttime::DATE <= t::DATE + 30)
        OR EXISTS (FROM procedures_icd WHERE subject_id = id AND (icd_code IN ('3995', '5498') OR icd_code LIKE '5A1D%')
        AND chartdate::DATE - t::DATE BETWEEN 1 AND 30)""",
    "Positive C. difficile test after time zero": """EXISTS (FROM microbiologyevents WHERE subject_id = id
        AND test_name LIKE 'C. difficile%' AND org_name <> 'CANCELLED' AND charttime::TIMESTAMP > t)""",
    "E. coli isolate after time zero": """EXISTS (FROM microbiologyevents WHERE subject_id = id
        AND org_name = 'ESCHERICHIA COLI' AND COALESCE(charttime::TIMESTAMP > t, chartdate::DATE > t::DATE))""",
}


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the public samples")
def test_on_the_demo_each_flag_is_that_of_separately_written_sql(sample, tmp_path):
    demo = Path(DATA) / "mimic-iv-demo"
    arms = [f"{drug}: a dose of {drug} is given" for drug in ("Insulin", "Vancomycin")]
    text = protocol(arms=arms, time_zero="24 hours after the first ICU admission.", include=ON_THE_DEMO)
    (tmp_path / "protocol.md").write_text(text, encoding="utf-8")
    study = with_lists(
        Study.run(tmp_path / "protocol.md", source=sample(demo.name), out=tmp_path / "study", accept_defaults=True)
    )
    db = duckdb.connect()
    for path in demo.rglob("*.csv.gz"):
        db.sql(f"CREATE VIEW {path.name.partition('.')[0]} AS FROM read_csv('{path}', all_varchar = true)")
    db.register("members", study.product("cohort_index"))
    for found, (text, query) in zip(flags(study).values(), ON_THE_DEMO.items(), strict=True):
        expected = [met for (met,) in db.sql(f"SELECT {query} FROM members c(id, arm, t) ORDER BY id").fetchall()]
        assert set(expected) == {T, F} and found == expected, text
