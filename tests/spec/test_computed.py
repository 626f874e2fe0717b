"""BMI, creatinine clearance, blood pressure, scores and lengths of stay."""

import pytest
from tiny import F, T, U, answer, flags, question, report, warnings


def test_bmi_is_the_recorded_one_and_otherwise_comes_from_weight_and_height(tiny):
    tiny.enrol(5)
    tiny.add(
        labs="""
        patient | time             | test   | result | unit
        1       | 2020-05-01 08:00 | BMI    | 29     |
        1       | 2020-05-30 08:00 | weight | 150    | kg
        1       | 2020-05-30 08:00 | height | 160    | cm
        2       | 2020-05-30 08:00 | weight | 120    | kg
        2       | 2016-01-01 08:00 | height | 150    | cm
        2       | 2017-01-01 08:00 | height | 200    | cm
        3       | 2020-05-30 08:00 | weight | 200    | lb
        3       | 2020-05-30 08:00 | height | 72     | inches
        4       | 2020-05-30 08:00 | weight | 120    | kg
        4       | 2010-01-01 08:00 | height | 100    | cm
        4       | 2020-06-02 08:00 | height | 160    | cm
        5       | 2018-01-01 08:00 | BMI    | 20     |
        5       | 2020-05-30 08:00 | weight | 150    | kg
        5       | 2020-05-30 08:00 | height | 160    | cm
        """
    )
    study = tiny.check(
        {
            "BMI at least 30 kg/m2 in the 365 days before time zero": [F, T, F, U, T],
            "BMI above 30 kg/m2 in the 365 days before time zero": [F, F, F, U, T],
        }
    )
    assert "computed from each weight, and the most recent body height" in report(study)
    shown = study.explain("2").criteria[0].parts[0].rows
    assert [(row.fields["value"], row.decided) for row in shown] == [("150.0", F), ("200.0", T), ("120.0", T)]


def test_creatinine_clearance_is_cockcroft_gault(tiny):
    tiny.enrol(4)
    tiny.add(
        people="patient | born | sex \n" + "\n".join(f"{n} | 1940-01-01 | {sex}" for n, sex in enumerate("MFMM", 1)),
        labs="""
        patient | test       | result | unit
        1       | creatinine | 88.4   | umol/L
        1       | weight     | 72     | kg
        2       | creatinine | 1      | mg/dL
        2       | weight     | 72     | kg
        3       | creatinine | 1      | mg/dL
        4       | creatinine | >2     | mg/dL
        4       | weight     | 72     | kg
        """,
    )
    tiny.check(
        {
            "Creatinine clearance at least 60 mL/min before time zero": [T, F, U, F],
            "CrCl between 51 and 60 mL/min before time zero": [T, T, U, F],
            "Creatinine clearance below 20 mL/min before time zero": [F, F, U, U],
        }
    )


@pytest.mark.slow
def test_a_blood_pressure_in_one_cell_is_two_measurements(mimic):
    mimic.enrol(3)
    mimic.add(
        omr="""
        subject_id | chartdate  | result_name    | result_value
        1          | 2020-05-01 | Blood Pressure | 150/80
        2          | 2020-05-01 | Blood Pressure | 130/95
        2          | 2020-05-01 | Weight (Lbs)   | 200
        """,
        chartevents="subject_id | charttime | itemid | valuenum \n 3 | 2020-06-01 08:00 | 220179 | 160",
    )
    mimic.check(
        {
            "Systolic blood pressure above 140 mmHg before time zero": [T, F, T],
            "Diastolic blood pressure above 90 mmHg before time zero": [F, T, U],
        }
    )
    study = mimic.start(include=["Systolic blood pressure above 140 mmHg in the 6 hours before time zero"])
    assert "only dates in clinic_values" in question(study).text
    assert flags(answer(study, "leave them out"))["I1"] == [U, U, T]
    mimic.drop("chartevents")
    study = mimic.start(include=["Systolic blood pressure above 140 mmHg before time zero"])
    assert "lacks the table chartevents" in question(study).text
    assert flags(answer(study, "without"))["I1"] == [T, F, U]


def diagnose(tiny, *histories):
    for patient, codes in enumerate(histories, start=1):
        tiny.add(diagnoses=[{"patient": patient, "code": code} for code in codes.split()])


def test_a_severe_category_of_charlson_displaces_its_mild_one(tiny):
    tiny.enrol(4)
    diagnose(tiny, "E11.9 E11.2 C50.9 I21.0 I25.2 I50.9", "K74.6 K72.1 C50.9 I50.9", "C50.9 C78.0", "C78.0 I21.0")
    study = tiny.start(include=["Charlson comorbidity index between 5.5 and 6"], accept_defaults=True)
    assert question(study).text.startswith("9 of the 17 code lists")
    assert flags(answer(study, "keep"))["I1"] == [T, T, T, F]


def test_cha2ds2_vasc_counts_age_once_and_is_unknown_without_it(tiny):
    tiny.enrol(5)
    tiny.add(
        people="""
        patient | born       | sex
        1       | 1945-06-01 | M
        2       | 1945-06-02 | M
        3       | 1940-01-01 | F
        4       | 1990-01-01 | M
        5       |            | M
        """
    )
    diagnose(tiny, "", "", "", "I63.9 I10 I50.9 E11.9", "")
    study = tiny.check({"CHA2DS2-VASc score between 2 and 3": [T, F, T, F, U]})
    assert study.explain("4").criteria[0].parts[0].rule.startswith("the CHA2DS2-VASc score, here 5, is")


STAYS = """
    patient | stay | began            | ended
    1       | a    | 2020-05-30 23:00 | 2020-06-02 08:00
    2       | b    | 2020-06-01 08:00 | 2020-06-20 08:00
    3       | c    | 2020-05-20 08:00 |
    4       | d    | 2020-01-01 08:00 | 2020-01-11 08:00
"""


def test_the_length_of_the_index_stay_is_so_far_or_whole(tiny):
    tiny.enrol(4)
    tiny.add(admissions=STAYS)
    criterion = ["Hospital length of stay of at least 48 hours"]
    study = tiny.start(include=criterion)
    assert question(study).default is None
    assert flags(answer(study, "so far"))["I1"] == [F, F, T, U]
    assert not any("immortal" in one for one in warnings(study))
    study = answer(tiny.start(include=criterion), "whole")
    assert flags(study)["I1"] == [T, T, U, U]
    assert "I1 reads past time zero, which can cause immortal-time bias." in warnings(study)


@pytest.mark.slow
def test_a_stays_days_are_calendar_days_unless_an_answer_says_otherwise(tiny):
    tiny.enrol(4)
    tiny.add(admissions=STAYS)
    criterion = ["Hospital length of stay of at least 2 days so far"]
    study = tiny.start(include=criterion)
    assert question(study).default == "calendar days"
    assert flags(answer(study, "calendar"))["I1"] == [T, F, T, U]
    assert flags(answer(tiny.start(include=criterion), "24 hours"))["I1"] == [F, F, T, U]


def test_an_earlier_stay_is_never_the_one_that_covers_time_zero(tiny):
    tiny.enrol(4)
    tiny.add(admissions=STAYS)
    tiny.check({"A hospital stay of more than 48 hours in the 365 days before time zero": [F, F, F, T]})
