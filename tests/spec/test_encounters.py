"""Time: encounters and observation periods. Time zero is 2020-06-01 12:00."""

from tiny import F, T

STAYS = """
    patient | stay | began            | ended
    1       | 10   | 2020-06-01 12:00 | 2020-06-05 00:00
    2       | 20   | 2020-06-01 12:01 | 2020-06-05 00:00
    3       | 30   | 2020-05-20 00:00 | 2020-06-01 12:00
    4       | 40   | 2020-05-20 00:00 | 2020-06-01 11:59
    5       | 50   | 2020-05-20 00:00 |
    6       | 60   | 2020-05-20 00:00 | 2020-06-05 00:00
    6       | 61   | 2020-05-25 00:00 | 2020-05-26 00:00
    """


def test_in_hospital_or_the_icu_means_that_any_such_encounter_covers_time_zero(tiny):
    tiny.enrol(7)
    tiny.add(admissions=STAYS, icu_stays=STAYS)
    tiny.add(admissions="patient | stay | began\n7 | 70 | 2020-05-20 00:00")
    tiny.check(
        {
            "In hospital at time zero": [T, F, T, F, T, T, T],
            "Still in hospital at time zero": [T, F, T, F, T, T, T],
            "In the ICU at time zero": [T, F, T, F, T, T, F],
            "Still in the ICU at time zero": [T, F, T, F, T, T, F],
        }
    )


def test_an_admission_is_an_event_at_its_start_and_the_index_admission_counts(tiny):
    tiny.enrol(4)
    tiny.add(
        admissions="""
        patient | stay | began            | ended
        1       | 10   | 2020-05-31 00:00 | 2020-06-05 00:00
        2       | 20   | 2020-05-01 23:59 | 2020-05-20 00:00
        3       | 30   | 2020-05-02 00:00 | 2020-05-03 00:00
        3       | 31   | 2020-05-31 00:00 | 2020-06-05 00:00
        4       | 40   | 2020-06-01 12:00 | 2020-06-05 00:00
        """
    )
    tiny.check(
        {
            "A hospital admission in the 30 days before time zero": [T, F, T, F],
            "At least 2 hospital admissions in the 30 days before time zero": [F, F, T, F],
        }
    )


def test_the_index_admission_has_the_latest_start_then_the_latest_end(tiny):
    tiny.enrol(8)
    tiny.add(
        admissions="""
        patient | stay | began            | ended
        1       | 11   | 2020-05-20 00:00 | 2020-06-20 00:00
        1       | 12   | 2020-05-25 00:00 | 2020-06-05 00:00
        2       | 21   | 2020-05-20 00:00 | 2020-06-20 00:00
        2       | 22   | 2020-05-25 00:00 | 2020-06-05 00:00
        3       | 31   | 2020-05-25 00:00 | 2020-06-20 00:00
        3       | 32   | 2020-05-25 00:00 | 2020-06-05 00:00
        4       | 41   | 2020-05-25 00:00 | 2020-06-20 00:00
        4       | 42   | 2020-05-25 00:00 | 2020-06-05 00:00
        5       | 51   | 2020-05-25 00:00 |
        5       | 52   | 2020-05-25 00:00 | 2020-06-05 00:00
        6       | 61   | 2020-05-25 00:00 |
        6       | 62   | 2020-05-25 00:00 | 2020-06-05 00:00
        7       | 71   | 2020-05-25 00:00 | 2020-05-31 00:00
        8       | 81   | 2020-05-25 00:00 | 2020-06-05 00:00
        """,
        diagnoses="""
        patient | stay | time             | code
        1       | 11   | 2020-05-30 00:00 | I50
        2       | 22   | 2020-05-30 00:00 | I50
        3       | 31   | 2020-05-30 00:00 | I50
        4       | 42   | 2020-05-30 00:00 | I50
        5       | 51   | 2020-05-30 00:00 | I50
        6       | 62   | 2020-05-30 00:00 | I50
        7       | 71   | 2020-05-30 00:00 | I50
        8       | 81   | 2020-06-04 00:00 | I50
        """,
    )
    tiny.check({"Heart failure (ICD-10 I50) during the index admission": [F, T, T, F, T, F, F, T]})


def test_prior_observation_is_that_of_the_period_covering_time_zero(tiny):
    tiny.enrol(7)
    tiny.add(
        periods="""
        patient | began      | ended
        1       | 2020-05-02 | 2020-06-01
        2       | 2020-05-03 | 2020-12-31
        3       | 2010-01-01 | 2020-05-31
        4       | 2010-01-01 |
        5       | 2010-01-01 | 2020-12-31
        5       | 2020-05-20 | 2020-06-30
        6       | 2010-01-01 | 2020-12-31
        6       | 2020-05-20 | 2020-05-25
        """
    )
    tiny.check({"At least 30 days of prior observation": [T, F, F, T, F, T, F]})


def test_look_back_reads_past_the_enrolment_and_observation_periods(tiny):
    tiny.enrol(2)
    tiny.add(
        periods="patient | began\n1 | 2020-01-01\n2 | 2020-01-01",
        doses="patient | time\n1 | 2001-01-01 00:00",
    )
    tiny.check(
        {"Warfarin given before time zero": [T, F], "At least 30 days of prior observation": [T, T]},
        time_zero="The first dose of either drug between 2020-01-01 and 2020-12-31.",
    )
