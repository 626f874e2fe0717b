"""MIMIC-IV: patients, encounters, codes and labs. Every row is invented. Time zero is 2020-06-01 12:00."""

import pytest
from tiny import F, T, U, answer, cohort, flags, question

from vtharness.contracts.errors import InputError

LABS = {
    "creatinine": (50912, "mg/dL"),
    "urea nitrogen": (51006, "mg/dL"),
    "sodium": (50983, "mEq/L"),
    "potassium": (50971, "mEq/L"),
    "bicarbonate": (50882, "mEq/L"),
    "glucose": (50931, "mg/dL"),
    "lactate": (50813, "mmol/L"),
    "albumin": (50862, "g/dL"),
    "hemoglobin": (51222, "g/dL"),
    "platelets": (51265, "K/uL"),
    "white cells": (51301, "K/uL"),
    "INR": (51237, ""),
    "ALT": (50861, "IU/L"),
    "AST": (50878, "IU/L"),
    "total bilirubin": (50885, "mg/dL"),
    "HbA1c": (50852, "%"),
}


def test_age_is_the_anchor_age_plus_the_difference_in_years(mimic):
    mimic.enrol(3, at="2152-01-01 00:00")
    mimic.add(
        patients="""
        subject_id | gender | anchor_age | anchor_year
        1          | F      | 63         | 2150
        2          | M      | 62         | 2150
        3          | M      | 65         | 2153
        """
    )
    mimic.check({"Aged 65 or older": [T, F, F], "Aged 64 or older": [T, T, T], "Female": [T, F, F]})


def test_admissions_and_icu_stays(mimic):
    mimic.enrol(3)
    mimic.add(
        admissions="""
        subject_id | hadm_id | admittime        | dischtime
        1          | 10      | 2020-05-30 00:00 | 2020-06-05 00:00
        2          | 20      | 2020-05-30 00:00 | 2020-06-05 00:00
        3          | 30      | 2020-05-30 00:00 | 2020-06-01 11:59
        """,
        icustays="""
        subject_id | hadm_id | stay_id | intime           | outtime
        1          | 10      | 100     | 2020-05-31 00:00 | 2020-06-01 12:00
        2          | 20      | 200     | 2020-05-31 00:00 | 2020-06-01 11:59
        """,
    )
    mimic.check({"In hospital at time zero": [T, T, F], "In the ICU at time zero": [T, F, F]})


def add_diagnoses(mimic):
    """Diabetes is coded in the index admission of 1, in earlier ones of 2 and 3, and in a later one of 4."""
    mimic.enrol(5)
    mimic.add(
        admissions="""
        subject_id | hadm_id | admittime        | dischtime
        1          | 10      | 2020-05-30 00:00 | 2020-06-05 00:00
        2          | 20      | 2020-05-30 00:00 | 2020-06-05 00:00
        2          | 21      | 2020-04-01 00:00 | 2020-05-02 00:00
        3          | 31      | 2020-04-01 00:00 | 2020-05-01 23:59
        4          | 40      | 2020-05-30 00:00 | 2020-06-05 00:00
        4          | 41      | 2020-07-01 00:00 | 2020-07-05 00:00
        5          | 51      | 2020-04-01 00:00 | 2020-05-20 00:00
        """,
        diagnoses_icd="""
        subject_id | hadm_id | icd_code | icd_version
        1          | 10      | E119     | 10
        2          | 21      | 25000    | 9
        3          | 31      | E119     | 10
        4          | 41      | E119     | 10
        5          | 51      | E119     | 9
        """,
    )


DIABETES = "diabetes (ICD-10 E11; ICD-9 250)"


def test_a_diagnosis_is_timed_at_discharge_and_belongs_to_its_admission(mimic):
    add_diagnoses(mimic)
    mimic.check(
        {
            f"{DIABETES} in the 30 days before time zero": [F, T, F, F, F],
            f"{DIABETES} during the index admission": [T, F, F, F, F],
        }
    )


def test_history_of_shows_both_counts_and_defaults_to_earlier_admissions_only(mimic):
    add_diagnoses(mimic)
    study = mimic.start(include=[f"History of {DIABETES}"])
    asked = question(study)
    assert asked.default == "earlier admissions only"
    totals = {option == asked.default: sum(by_arm.values()) for option, by_arm in asked.counts.items()}
    assert totals == {True: 2, False: 3}
    assert flags(answer(study, "index admission")) == {"I1": [T, T, T, F, F]}


def test_history_of_by_default_leaves_out_the_index_admission(mimic):
    add_diagnoses(mimic)
    assert flags(mimic.start(include=[f"History of {DIABETES}"], accept_defaults=True)) == {"I1": [F, T, T, F, F]}


def test_a_procedure_has_only_a_date(mimic):
    mimic.enrol(3)
    mimic.add(
        procedures_icd="""
        subject_id | hadm_id | chartdate  | icd_code | icd_version
        1          | 10      | 2020-05-31 | 5A1D70Z  | 10
        2          | 20      | 2020-06-01 | 5A1D70Z  | 10
        3          | 30      | 2020-06-02 | 5A1D70Z  | 10
        """
    )
    mimic.check(
        {
            "Dialysis (ICD-10-PCS 5A1D) before time zero": [T, F, F],
            "Dialysis (ICD-10-PCS 5A1D) on or before time zero": [T, T, F],
        }
    )


def test_each_test_is_its_central_laboratory_item(mimic):
    mimic.enrol(len(LABS))
    for patient, (item, unit) in enumerate(LABS.values(), start=1):
        mimic.add(labevents=[{"subject_id": patient, "itemid": item, "valuenum": 7, "valueuom": unit or None}])
    mimic.check(
        {
            f"{name} between 6.9 and 7.1 {unit} before time zero": [T if other == name else U for other in LABS]
            for name, (_, unit) in LABS.items()
        }
    )


def test_labs_go_by_itemid_subject_charttime_and_valuenum(mimic):
    """2 has a urine glucose and 3 a blood-gas one. 4 was stored before time zero, and drawn after."""
    mimic.enrol(5)
    mimic.add(
        d_labitems="itemid | label\n50931 | Glucose\n51478 | Glucose\n50809 | Glucose",
        labevents="""
        subject_id | itemid | charttime        | storetime        | value | valuenum | valueuom | ref_range_upper
        1          | 50931  | 2020-06-01 11:00 | 2020-06-01 13:00 | ___   | 300      | mg/dL    | 100
        2          | 51478  | 2020-06-01 11:00 | 2020-06-01 11:00 | 300   | 300      | mg/dL    | 100
        3          | 50809  | 2020-06-01 11:00 | 2020-06-01 11:00 | 300   | 300      | mg/dL    | 100
        4          | 50931  | 2020-06-01 13:00 | 2020-06-01 11:00 | 300   | 300      | mg/dL    | 100
        5          | 50931  | 2020-06-01 11:00 | 2020-06-01 11:00 | 300   | 300      | mg/dL    | 150
        """,
    )
    mimic.check(
        {
            "Glucose above 200 mg/dL before time zero": [T, U, U, U, T],
            "Blood gas glucose above 200 mg/dL before time zero": [U, U, T, U, U],
            "Glucose above 2 x ULN before time zero": [T, U, U, U, F],
        }
    )


def test_death_is_deathtime_where_there_is_one_and_otherwise_dod(mimic):
    """The landmark is 2020-06-02 12:00."""
    mimic.enrol(5)
    mimic.add(
        icustays=[{"subject_id": one, "hadm_id": one, "intime": "2020-06-01 12:00"} for one in range(1, 6)],
        admissions="""
        subject_id | hadm_id | admittime        | deathtime
        1          | 1       | 2020-06-01 00:00 | 2020-06-02 11:00
        2          | 2       | 2020-06-01 00:00 | 2020-06-02 13:00
        2          | 22      | 2019-06-01 00:00 |
        3          | 3       | 2020-06-01 00:00 |
        4          | 4       | 2020-06-01 00:00 |
        5          | 5       | 2020-06-01 00:00 |
        """,
        patients="subject_id | dod\n1 | 2020-06-02\n2 | 2020-06-02\n3 | 2020-06-01\n4 | 2020-06-03\n5 |",
    )
    assert set(cohort(mimic.run(time_zero="24 hours after the first ICU admission."))) == {2, 4, 5}


def test_without_the_column_of_units_no_unit_is_assumed(mimic):
    mimic.enrol(1)
    mimic.add(labevents="subject_id | itemid | valuenum\n1 | 50912 | 88")
    mimic.drop("labevents.valueuom")
    with pytest.raises(InputError, match="lacks the column valueuom"):
        mimic.start(include=["Creatinine above 2 mg/dL before time zero"], accept_defaults=True)


def test_tables_and_columns_that_a_protocol_does_not_need_may_be_absent(mimic):
    mimic.enrol(2)
    mimic.add(labevents="subject_id | itemid | valuenum | valueuom\n1 | 50912 | 3 | mg/dL")
    mimic.keep_only("emar", "inputevents", "d_items", "labevents")
    mimic.drop("emar.emar_id", "emar.hadm_id", "inputevents.endtime", "labevents.ref_range_upper", "labevents.value")
    mimic.check({"Creatinine above 2 mg/dL before time zero": [T, U]})


@pytest.mark.parametrize("needed", ["inputevents", "emar.event_txt", "labevents.ref_range_upper"])
def test_a_needed_table_or_column_that_is_absent_is_named(mimic, needed):
    mimic.enrol(2)
    mimic.add(labevents="subject_id | itemid | valuenum | ref_range_upper\n1 | 50861 | 300 | 40")
    mimic.drop(needed)
    with pytest.raises(InputError) as error:
        mimic.run(include=["Aged 18 or older", "ALT above 3 x ULN before time zero"])
    assert all(name in str(error.value) for name in needed.split("."))


def test_a_diagnosis_in_the_first_hours_of_a_stay_is_a_question(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions="""
        subject_id | hadm_id | admittime        | dischtime
        1          | 11      | 2020-06-01 08:00 | 2020-06-09 08:00
        2          | 21      | 2020-06-01 08:00 | 2020-06-09 08:00
        """,
        diagnoses_icd="subject_id | hadm_id | icd_code | icd_version\n1 | 11 | E119 | 10",
    )
    study = mimic.start(include=["Diabetes (ICD-10 E11) in the 24 hours before time zero"])
    assert "finds almost none" in question(study).text
    assert flags(answer(study, "the index admission too")) == {"I1": [T, F]}
