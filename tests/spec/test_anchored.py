"""One event judged by others: around it, in its encounter, or earlier in the record. And its position."""

import pytest
from tiny import F, T, U, answer, cohort, flags, question, warnings

INFARCTION = "myocardial infarction (ICD-10 I21)"
INFARCTIONS = """
    patient | time             | code | stay | position
    1       | 2020-03-01 23:00 | I21  | a    | primary
    2       | 2020-03-01 08:00 | I21  | a    | secondary
    3       | 2020-03-01 08:00 | I21  |      | secondary
    3       | 2020-05-20 08:00 | I21  | b    | primary
    4       | 2020-05-10 08:00 | I21  | a    | secondary
    4       | 2020-05-20 08:00 | I21  | a    | secondary
"""
WARFARIN = """
    patient | time             | stay
    1       | 2020-03-08 23:30 | a
    2       | 2020-03-09 00:00 | b
    3       | 2020-03-01 07:00 |
    5       | 2020-03-02 08:00 | a
"""
CREATININE = """
    patient | time             | test       | result
    1       | 2020-03-02 08:00 | creatinine | 1
    1       | 2020-04-02 08:00 | creatinine | 3
    2       | 2020-03-02 08:00 | creatinine | 3
    3       | 2020-04-02 08:00 | creatinine | 3
"""


@pytest.fixture
def site(tiny):
    tiny.enrol(5)
    tiny.add(diagnoses=INFARCTIONS, doses=WARFARIN, labs=CREATININE)
    return tiny


def test_events_are_judged_by_those_around_and_before_them(site):
    given = "Warfarin given before time zero"
    study = site.check(
        {
            f"{given}, on the day of or within 7 days after any {INFARCTION}": [T, F, T, F, F],
            f"{given}, on the same day as any {INFARCTION}": [F, F, T, F, F],
            f"{given}, with no {INFARCTION} 1 to 7 days before that event": [F, T, T, F, T],
            f"{given}, in the same admission as any {INFARCTION}": [T, F, F, F, F],
            f"Creatinine above 2 mg/dL before time zero, 1 to 2 days after any {INFARCTION}": [F, T, U, U, U],
            f"A primary diagnosis of {INFARCTION} before time zero": [T, F, T, F, F],
            f"First-ever {INFARCTION} in the 30 days before time zero": [F, F, F, T, F],
            f"A new episode of {INFARCTION} in the 15 days before time zero, with none in the 30 days before "
            "that event": [F, F, T, F, F],
            f"A {INFARCTION} in the 30 days before time zero, with warfarin given 1 to 7 days after that event": [F]
            * 5,
        }
    )
    # The day of an event before time zero, and its admission, can go on after it.
    assert [one.split()[0] for one in warnings(study) if "reads past time zero" in one] == ["I1", "I2", "I4", "I9"]
    assert "I4: 1 row of warfarin in the source with no encounter, and so sharing none." in warnings(study)

    def rows(patient, criterion):
        (part,) = study.explain(patient).criteria[criterion].parts
        return [(row.table, row.fields.get("read_as"), row.decided) for row in part.rows]

    assert rows("1", 0) == [("diagnoses", "the other event", True), ("doses", None, True)]
    assert rows("2", 0) == [("doses", "not an event by itself", False)]
    assert rows("3", 6) == [("diagnoses", "not an event by itself", False)] * 2


@pytest.mark.slow
def test_the_event_at_time_zero_can_be_tied_to_another(site):
    site.add(diagnoses="patient | time | code\n1 | 2020-06-01 08:00 | I63\n3 | 2020-06-01 08:00 | I63")
    anchor = f"The first ever stroke (ICD-10 I63), 1 to 30 days after any {INFARCTION}."
    study = site.run(time_zero=f"{anchor} The arm is the drug given from 2 days before time zero to day 0.")
    assert cohort(study) == {3: ("Enoxaparin", "2020-06-01 08:00")}
    assert "The arm Enoxaparin rests on what happens after time zero" in " ".join(warnings(study))
    assert [row.fields["time"] for row in study.explain("3").entry.rows] == ["2020-06-01 12:00:00"]


def test_what_the_site_does_not_record_is_a_question_with_no_default(site):
    site.add(orders="patient \n 1", procedures="patient | day | code \n 1 | 2020-03-02 | 5A1D70Z")
    site.drop("diagnoses.position", "doses.stay")
    said = {
        f"Warfarin ordered before time zero, in the same admission as any {INFARCTION}": "in orders names one",
        f"Warfarin given before time zero, in the same admission as any {INFARCTION}": "in doses names one",
        f"A primary diagnosis of {INFARCTION} before time zero": "6 of 6 rows",
        f"Dialysis (ICD-10-PCS 5A1D) before time zero, within 6 hours after any {INFARCTION}": "only dates",
    }
    asked = site.start(include=said, accept_defaults=True).questions()
    assert [one.about for one in asked] == ["I1", "I2", "I3", "I4"]
    assert [one.text for one, words in zip(asked, said.values(), strict=True) if words not in one.text] == []


@pytest.mark.slow
def test_time_from_a_diagnosis_that_is_dated_at_discharge_is_asked_about(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions="subject_id | hadm_id | admittime | dischtime \n 1 | 7 | 2020-03-01 08:00 | 2020-03-05 08:00",
        diagnoses_icd="subject_id | hadm_id | icd_code | icd_version \n 1 | 7 | I210 | 10",
        emar="subject_id | charttime \n 1 | 2020-03-06 08:00",
    )
    rule = f"Warfarin given before time zero, 1 to 2 days after any {INFARCTION}"
    study = mimic.start(include=[rule], accept_defaults=True)
    assert "dates diagnoses at discharge" in question(study).text
    assert flags(answer(study, "at discharge"))["I1"] == [T, F]
