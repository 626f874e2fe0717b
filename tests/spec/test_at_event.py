"""Time zero at an event, with the arm assigned around it."""

from tiny import cohort, report, rows

STROKE = "stroke (ICD-10 I63)"
AROUND = "The arm is the drug given from 2 days before time zero to day 0."


def add_strokes(tiny):
    """1 is treated at the first stroke, 2 only at the second, 3 with both drugs and then one, and 4 too early."""
    tiny.add(
        people="patient | born\n1 | 1950-01-01\n2 | 1950-01-01\n3 | 1950-01-01\n4 | 1950-01-01\n5 | 1980-07-01",
        diagnoses="""
        patient | time             | code
        1       | 2020-06-10 09:00 | I63
        1       | 2020-08-10 09:00 | I63
        2       | 2020-06-10 09:00 | I63
        2       | 2020-08-10 09:00 | I63
        3       | 2020-06-10 09:00 | I63
        3       | 2020-08-10 09:00 | I63
        4       | 2020-06-10 09:00 | I63
        5       | 2020-06-10 09:00 | I63
        5       | 2020-08-10 09:00 | I63
        """,
        doses="""
        patient | time             | drug
        1       | 2020-06-08 00:00 | enoxaparin
        1       | 2020-08-10 09:00 | heparin
        2       | 2020-08-10 23:00 | heparin
        3       | 2020-06-09 09:00 | heparin
        3       | 2020-06-10 09:00 | enoxaparin
        3       | 2020-08-09 09:00 | heparin
        4       | 2020-06-07 23:59 | heparin
        5       | 2020-06-10 08:00 | heparin
        5       | 2020-08-10 08:00 | enoxaparin
        """,
    )


JUNE, AUGUST = "2020-06-10 09:00", "2020-08-10 09:00"


def test_the_first_ever_event_has_an_arm_or_the_patient_is_left_out(tiny):
    add_strokes(tiny)
    study = tiny.run(time_zero=f"The first ever {STROKE}. {AROUND}")
    assert cohort(study) == {1: ("Enoxaparin", JUNE), 5: ("Heparin", JUNE)}
    assert "2 no study treatment around the event; 1 qualifies for two arms" in report(study)


def test_the_first_event_that_qualifies_may_be_a_later_one(tiny):
    add_strokes(tiny)
    study = tiny.run(time_zero=f"The first qualifying {STROKE}. {AROUND}", include=["Aged 40 or older"])
    assert cohort(study) == {
        1: ("Enoxaparin", JUNE),
        2: ("Heparin", AUGUST),
        3: ("Heparin", AUGUST),
        5: ("Heparin", JUNE),
    }
    assert ("5", False) in rows(study, "eligibility", "patient_id eligible")


def test_the_first_event_at_which_all_criteria_pass_moves_with_them(tiny):
    add_strokes(tiny)
    design = f"The first {STROKE} at which all eligibility criteria are met. {AROUND}"
    study = tiny.run(time_zero=design, include=["Aged 40 or older"])
    assert cohort(study)[5] == ("Enoxaparin", AUGUST)
    revision = study.revise("I1", "Aged 50 or older")
    assert "base cohort" in revision.redone and cohort(study)[5] == ("Heparin", JUNE)
    assert rows(study, "eligibility", "patient_id first_failed")[-1] == ("5", "I1")
    assert study.replay()
