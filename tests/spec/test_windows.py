"""Time: which events each wording holds. Time zero is 2020-06-01 12:00 unless a test says otherwise."""

from tiny import F, T


def test_before_leaves_out_time_zero_and_on_or_before_holds_it(tiny):
    tiny.enrol(5)
    tiny.add(
        doses="""
        patient | time
        1       | 1990-01-01 00:00:00
        2       | 2020-06-01 11:59:59
        3       | 2020-06-01 12:00:00
        4       | 2020-06-01 12:00:01
        """
    )
    tiny.check(
        {
            "Warfarin given before time zero": [T, T, F, F, F],
            "Prior warfarin administration": [T, T, F, F, F],
            "Previous warfarin administration": [T, T, F, F, F],
            "History of warfarin administration": [T, T, F, F, F],
            "Warfarin given on or before time zero": [T, T, T, F, F],
            # The other names of time zero keep its time of day.
            "Warfarin given before the index date": [T, T, F, F, F],
            "Warfarin given before baseline": [T, T, F, F, F],
            "Warfarin given before cohort entry": [T, T, F, F, F],
            "Warfarin given on or before the index date": [T, T, T, F, F],
        }
    )


def test_hours_before_are_elapsed_time_and_days_before_start_at_midnight(tiny):
    tiny.enrol(7)
    tiny.add(
        doses="""
        patient | time
        1       | 2020-05-29 23:59
        2       | 2020-05-30 00:00
        3       | 2020-05-30 11:59
        4       | 2020-05-30 12:00
        5       | 2020-06-01 11:59
        6       | 2020-06-01 12:00
        7       | 2020-06-01 12:01
        """
    )
    tiny.check(
        {
            "Warfarin given in the 48 hours before time zero": [F, F, F, T, T, F, F],
            "Warfarin given within the 48 hours before time zero": [F, F, F, T, T, F, F],
            "Warfarin given in the 2880 minutes before time zero": [F, F, F, T, T, F, F],
            "Warfarin given in the 2 days before time zero": [F, T, T, T, T, F, F],
            "Warfarin given within 2 days before time zero": [F, T, T, T, T, F, F],
            "Warfarin given in the 48 hours up to and including time zero": [F, F, F, T, T, T, F],
            "Warfarin given in the 2 days up to and including time zero": [F, T, T, T, T, T, F],
            "Warfarin given in the 2 days on or before time zero": [F, T, T, T, T, T, F],
        }
    )


def test_hours_after_cross_midnight_and_days_after_end_at_midnight(tiny):
    tiny.enrol(7, at="2020-06-01 23:00")
    tiny.add(
        doses="""
        patient | time
        1       | 2020-06-01 23:00
        2       | 2020-06-01 23:01
        3       | 2020-06-02 04:59
        4       | 2020-06-02 05:00
        5       | 2020-06-02 05:01
        6       | 2020-06-02 23:59
        7       | 2020-06-03 00:00
        """
    )
    tiny.check(
        {
            "Warfarin given in the 6 hours after time zero": [F, T, T, T, F, F, F],
            "Warfarin given in the 1 day after time zero": [F, T, T, T, T, T, F],
        }
    )


def test_from_day_a_to_day_b_holds_both_days_whole(tiny):
    tiny.enrol(7)
    tiny.add(
        doses="""
        patient | time
        1       | 2020-05-28 23:59
        2       | 2020-05-29 00:00
        3       | 2020-05-31 23:59
        4       | 2020-06-01 00:00
        5       | 2020-06-01 23:59
        6       | 2020-06-03 23:59
        7       | 2020-06-04 00:00
        """
    )
    tiny.check(
        {
            "Warfarin given from day -3 to day -1": [F, T, T, F, F, F, F],
            "Warfarin given from day -3 to day 0": [F, T, T, T, T, F, F],
            "Warfarin given from day 0 to day 2": [F, F, F, T, T, T, F],
            "Warfarin given from day 1 to day 2": [F, F, F, F, F, T, F],
        }
    )


def test_a_month_step_stops_at_the_end_of_a_shorter_month(tiny):
    tiny.enrol(6, at="2020-03-31 12:00")
    tiny.add(
        doses="""
        patient | time
        1       | 2020-02-28 23:59
        2       | 2020-02-29 00:00
        3       | 2020-03-16 23:59
        4       | 2020-03-17 00:00
        5       | 2020-04-30 23:59
        6       | 2020-05-01 00:00
        """
    )
    tiny.check(
        {
            "Warfarin given in the 1 month before time zero": [F, T, T, T, F, F],
            "Warfarin given in the 2 weeks before time zero": [F, F, F, T, F, F],
            "Warfarin given in the 1 month after time zero": [F, F, F, F, T, F],
        }
    )


def test_a_year_is_a_calendar_step_and_not_365_days(tiny):
    tiny.enrol(3, at="2020-02-29 12:00")
    tiny.add(
        doses="""
        patient | time
        1       | 2019-02-27 23:59
        2       | 2019-02-28 00:00
        3       | 2019-03-01 00:00
        """
    )
    tiny.check(
        {
            "Warfarin given in the year before time zero": [F, T, T],
            "Warfarin given in the 12 months before time zero": [F, T, T],
            "Warfarin given in the 365 days before time zero": [F, F, T],
        }
    )


def test_an_event_with_only_a_date_is_compared_as_a_date(tiny):
    tiny.enrol(3)
    tiny.add(
        dispensings="""
        patient | day        | drug
        1       | 2020-05-31 | warfarin
        2       | 2020-06-01 | warfarin
        3       | 2020-06-02 | warfarin
        """
    )
    tiny.check(
        {
            "Warfarin dispensed before time zero": [T, F, F],
            "Warfarin dispensed on or before time zero": [T, T, F],
            "Warfarin dispensed in the 7 days after time zero": [F, F, T],
        }
    )


def test_a_time_zero_with_only_a_date_is_compared_as_a_date(tiny):
    tiny.add(
        dispensings="""
        patient | day        | drug
        1       | 2020-06-01 | enoxaparin
        2       | 2020-06-01 | heparin
        3       | 2020-06-01 | heparin
        """,
        doses="""
        patient | time
        1       | 2020-05-31 23:59
        2       | 2020-06-01 23:59
        3       | 2020-06-02 00:00
        """,
    )
    tiny.check(
        {
            "Warfarin given before time zero": [T, F, F],
            "Warfarin given on or before time zero": [T, T, F],
            "Warfarin given in the 7 days after time zero": [F, F, T],
        },
        arms=["Enoxaparin: enoxaparin is dispensed", "Heparin: heparin is dispensed"],
        time_zero="The first dispensing of either drug.",
    )
