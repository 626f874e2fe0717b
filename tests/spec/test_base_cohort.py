"""Base cohort: who enters, in which arm, and when."""

import re

import pytest
from tiny import ARMS, cohort, report, rows


def left_out(study):
    """The counts that the report gives, one for each reason."""
    said = report(study).partition("Left out of the base cohort: ")[2].partition(" Step ")[0]
    return sorted(int(count) for count in re.findall(r"(?:^|; )(\d+) ", said))


def test_first_use_is_the_earliest_event_of_any_arm(tiny):
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-06-03 09:00 | enoxaparin
        1       | 2020-06-01 09:00 | enoxaparin
        2       | 2020-06-01 09:01 | enoxaparin
        2       | 2020-06-01 09:00 | heparin
        3       | 2020-06-01 09:00 | warfarin
        3       | 2020-06-02 09:00 | heparin
        4       | 2020-06-01 09:00 | aspirin
        5       |                  | heparin
        """,
        orders="patient | time | drug\n1 | 2020-01-01 09:00 | heparin\n6 | 2020-01-01 09:00 | heparin",
    )
    assert cohort(
        tiny.run(arms=[*ARMS, "Warfarin: a dose of warfarin is given"], time_zero="The first dose of any study drug.")
    ) == {
        1: ("Enoxaparin", "2020-06-01 09:00"),
        2: ("Heparin", "2020-06-01 09:00"),
        3: ("Warfarin", "2020-06-01 09:00"),
    }


def test_both_drugs_at_one_moment_put_a_patient_in_neither_arm(tiny):
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-06-01 09:00 | enoxaparin
        1       | 2020-06-01 09:00 | heparin
        1       | 2020-06-02 09:00 | heparin
        2       | 2020-06-01 09:00 | enoxaparin
        2       | 2020-06-02 09:00 | enoxaparin
        2       | 2020-06-02 09:00 | heparin
        """
    )
    study = tiny.run()
    assert cohort(study) == {2: ("Enoxaparin", "2020-06-01 09:00")}
    assert left_out(study) == [1]


@pytest.mark.parametrize(
    ("remark", "members"),
    [("", [2, 3, 4]), (" Patients who start two study drugs on the same day are excluded.", [3, 4])],
)
def test_any_two_of_three_arms_can_tie_but_only_at_the_start(tiny, remark, members):
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-06-01 09:00 | heparin
        1       | 2020-06-01 09:00 | warfarin
        2       | 2020-06-01 00:00 | warfarin
        2       | 2020-06-01 23:59 | enoxaparin
        3       | 2020-06-01 23:59 | warfarin
        3       | 2020-06-02 00:00 | enoxaparin
        3       | 2020-06-02 00:00 | heparin
        4       | 2020-06-01 09:00 | warfarin
        4       | 2020-06-01 10:00 | warfarin
        4       |                  | heparin
        """
    )
    arms = [*ARMS, "Warfarin: a dose of warfarin is given"]
    study = tiny.run(arms=arms, time_zero=f"The first dose of any study drug.{remark}")
    assert {patient: arm for patient, (arm, _) in cohort(study).items()} == dict.fromkeys(members, "Warfarin")
    assert left_out(study) == [4 - len(members)]


def test_the_first_exposure_ever_must_fall_in_the_enrolment_period(tiny):
    """Patient 5 had the comparator before the period, and so is a prevalent user."""
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2019-12-31 23:59 | enoxaparin
        2       | 2020-01-01 00:00 | enoxaparin
        3       | 2020-12-31 23:59 | heparin
        4       | 2021-01-01 00:00 | heparin
        5       | 2015-01-01 09:00 | heparin
        5       | 2020-06-01 09:00 | enoxaparin
        """
    )
    study = tiny.run(time_zero="First exposure to either drug between 2020-01-01 and 2020-12-31.")
    assert cohort(study) == {2: ("Enoxaparin", "2020-01-01 00:00"), 3: ("Heparin", "2020-12-31 23:59")}
    assert sum(left_out(study)) == 3


def test_first_use_after_a_washout(tiny):
    """
    1 and 2 had the comparator just outside and just inside the washout. 3 qualifies at a later dose.
    4 has a day too little observation, and 5 just enough. 6 has enough by the second dose. 7 has none.
    """
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2019-12-10 23:59 | heparin
        1       | 2020-01-10 09:00 | enoxaparin
        1       | 2020-09-01 09:00 | heparin
        2       | 2019-12-11 00:00 | heparin
        2       | 2020-01-10 09:00 | enoxaparin
        3       | 2019-12-31 09:00 | enoxaparin
        3       | 2020-01-10 09:00 | enoxaparin
        3       | 2020-06-01 09:00 | heparin
        4       | 2020-06-01 09:00 | heparin
        5       | 2020-06-01 09:00 | heparin
        6       | 2020-02-01 09:00 | heparin
        6       | 2020-06-01 09:00 | enoxaparin
        7       | 2020-06-01 09:00 | heparin
        """,
        periods="""
        patient | began
        1       | 2010-01-01
        2       | 2010-01-01
        3       | 2010-01-01
        4       | 2020-04-03
        5       | 2020-04-02
        6       | 2020-01-01
        """,
    )
    study = tiny.run(
        time_zero="The first dose of either drug between 2020-01-01 and 2020-12-31, "
        "after a washout of 30 days and with at least 60 days of prior observation."
    )
    assert cohort(study) == {
        1: ("Enoxaparin", "2020-01-10 09:00"),
        3: ("Heparin", "2020-06-01 09:00"),
        5: ("Heparin", "2020-06-01 09:00"),
        6: ("Enoxaparin", "2020-06-01 09:00"),
    }
    assert sum(left_out(study)) == 3


LANDMARK = "24 hours after the first ICU admission."


def test_the_landmark_arm_has_an_event_from_the_first_anchor_to_time_zero(tiny):
    tiny.add(
        icu_stays=[{"patient": patient, "began": "2020-06-01 12:00"} for patient in range(1, 8)],
        doses="""
        patient | time             | drug
        1       | 2020-06-01 11:59 | enoxaparin
        2       | 2020-06-01 12:00 | enoxaparin
        3       | 2020-06-02 12:00 | heparin
        4       | 2020-06-02 12:01 | heparin
        5       | 2020-06-01 13:00 | enoxaparin
        5       | 2020-06-02 11:00 | heparin
        6       | 2020-06-01 11:59 | enoxaparin
        6       | 2020-06-01 13:00 | heparin
        6       | 2020-06-02 12:01 | enoxaparin
        7       | 2020-06-01 13:00 | heparin
        8       | 2020-06-01 13:00 | heparin
        """,
    )
    tiny.add(icu_stays="patient | began | ended\n7 | 2019-01-01 12:00 | 2019-01-05 12:00")
    assert cohort(tiny.run(time_zero=LANDMARK)) == {
        2: ("Enoxaparin", "2020-06-02 12:00"),
        3: ("Heparin", "2020-06-02 12:00"),
        6: ("Heparin", "2020-06-02 12:00"),
    }


def test_death_by_the_landmark_leaves_a_patient_out_and_discharge_does_not(tiny):
    tiny.enrol(5, at="2020-06-01 13:00")
    tiny.add(
        icu_stays=[{"patient": one, "began": "2020-06-01 12:00", "ended": "2020-06-01 18:00"} for one in range(1, 6)],
        doses="patient | time | drug\n5 | 2020-06-01 14:00 | heparin",
        deaths="""
        patient | time
        1       | 2020-06-02 11:59
        2       | 2020-06-02 12:00
        3       | 2020-06-02 12:01
        """,
    )
    study = tiny.run(time_zero=LANDMARK)
    assert set(cohort(study)) == {3, 4}
    assert left_out(study) == [1, 2]


def test_a_diagnosis_can_anchor_a_landmark(tiny):
    tiny.enrol(3)
    tiny.add(
        diagnoses="""
        patient | time             | code
        1       | 2020-05-28 09:00 | I48
        1       | 2020-05-30 09:00 | I48
        2       | 2020-05-01 09:00 | I48
        3       | 2020-05-28 09:00 | I50
        """
    )
    study = tiny.run(time_zero="7 days after the first diagnosis of atrial fibrillation (ICD-10 I48).")
    assert cohort(study) == {1: ("Enoxaparin", "2020-06-04 09:00")}


def test_doses_and_orders_are_told_apart_by_the_verb(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient\n1", orders="patient\n2")
    verbs = {"administered": 1, "given": 1, "received": 1, "ordered": 2, "prescribed": 2}
    tiny.check({f"Warfarin {verb} before time zero": [who == 1, who == 2] for verb, who in verbs.items()})


def test_arms_can_be_orders_and_take_the_name_of_their_drug(tiny):
    tiny.enrol(3)
    tiny.add(
        orders="""
        patient | time             | drug
        1       | 2020-06-02 09:00 | heparin
        2       | 2020-06-03 09:00 | enoxaparin
        """
    )
    study = tiny.run(
        arms=["Exposure: enoxaparin is ordered", "Comparator: heparin is prescribed"],
        time_zero="The first order of either drug.",
    )
    assert {patient: (arm.lower(), at) for patient, (arm, at) in cohort(study).items()} == {
        1: ("heparin", "2020-06-02 09:00"),
        2: ("enoxaparin", "2020-06-03 09:00"),
    }


def test_no_result_depends_on_identifiers_row_order_or_duplicates(tiny):
    tiny.enrol(3)
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-05-30 08:00 | warfarin
        2       | 2020-05-30 08:00 | warfarin
        2       | 2020-05-31 08:00 | warfarin
        4       | 2020-06-01 12:00 | heparin
        4       | 2020-06-01 12:00 | enoxaparin
        """,
        labs="""
        patient | time             | test      | result
        1       | 2020-06-01 08:00 | potassium | 6
        1       | 2020-06-01 08:00 | potassium | 3
        2       | 2020-06-01 07:00 | potassium | 4
        2       | 2020-06-01 08:00 | potassium | 7
        """,
    )
    expected = {
        "At least 2 doses of warfarin given before time zero": [False, True, False],
        "Most recent potassium above 4.5 mmol/L before time zero": [False, True, None],
        "Mean potassium of at least 5.5 mmol/L before time zero": [False, True, None],
        "Mean potassium of at least 4.5 mmol/L before time zero": [True, True, None],
    }
    plain = tiny.check(expected)
    names = {"1": "9007199254740993", "2": "007", "3": "7", "4": "a-4"}
    for name, table in tiny.tables.items():
        # Only some rows are doubled, so that a mean over rows would move.
        tiny.tables[name] = [row | {"patient": names[str(row["patient"])]} for row in [*table, *table[::2]][::-1]]
    shuffled = tiny.run(include=expected)
    for product, columns in {"cohort_index": "arm index_time", "criterion_flags": "criterion_id met passed"}.items():
        renamed = {(names[patient], *rest) for patient, *rest in rows(plain, product, f"patient_id {columns}")}
        found = rows(shuffled, product, f"patient_id {columns}")
        assert (set(found), len(found)) == (renamed, len(renamed))
