"""Events that last: their ends and overlaps, eras, and the days that they cover."""

import pytest
from tiny import F, T, answer, flags, question, warnings

# Time zero is noon on 1 June. 1: two orders 10 days apart. 2: an early refill, and the first order twice.
# 3: runs through time zero. 4: ends before it starts.
ORDERS = """
    patient | time             | ended
    1       | 2020-04-01 08:00 | 2020-04-30 08:00
    1       | 2020-05-10 08:00 | 2020-06-01 11:00
    2       | 2020-05-01 08:00 | 2020-05-21 08:00
    2       | 2020-05-01 08:00 | 2020-05-21 08:00
    2       | 2020-05-11 08:00 | 2020-05-25 08:00
    3       | 2020-05-30 08:00 | 2020-07-30 08:00
    4       | 2020-05-31 20:00 | 2020-05-01 08:00
"""
DAYS = "At least {} days of warfarin ordered in the {} days before time zero"
CONTINUOUS = "Continuous warfarin ordered for the {} days before time zero, allowing gaps of {}"


def test_ends_overlaps_eras_and_days_covered(tiny):
    tiny.enrol(5)
    tiny.add(orders=ORDERS)
    study = tiny.check(
        {
            "Warfarin ordered overlapping the 12 hours before time zero": [T, F, T, F, F],
            "Warfarin ordered that ended in the 24 hours before time zero": [T, F, F, T, F],
            DAYS.format(53, 90): [T, F, F, F, F],
            DAYS.format(54, 90): [F] * 5,
            DAYS.format(25, 90): [T, T, F, F, F],
            DAYS.format(26, 90): [T, F, F, F, F],
            DAYS.format(3, 5): [T, F, T, F, F],
            DAYS.format(62, 90) + ", allowing gaps of 10 days": [T, F, F, F, F],
            CONTINUOUS.format(60, "9 days, with a grace period of 1 day"): [T, F, F, F, F],
            CONTINUOUS.format(60, "8 days, with a grace period of 1 day"): [F] * 5,
            CONTINUOUS.format(30, "0 days"): [F] * 5,
            CONTINUOUS.format(30, "0 days, with stockpiling"): [F, T, F, F, F],
            "At least 3 days of warfarin ordered from day -5 to day -1": [T, F, F, F, F],
        }
    )
    assert any(one.startswith("I1: 1 row of warfarin in the source with an end before") for one in warnings(study))
    # A refill after time zero can bridge a gap that holds it.
    assert [one.split()[0] for one in warnings(study) if "reads past time zero" in one] == ["I8", "I9", "I10"]
    parts = [one.parts[0] for one in study.explain("2").criteria]
    assert parts[4].rule.endswith("(here 25)")
    assert [(row.fields.get("era_end"), row.decided) for row in parts[11].rows] == [
        ("2020-06-04 08:00:00", True),
        (None, True),
    ]


@pytest.mark.slow
def test_a_missing_end_is_asked_about_and_in_an_era_never_runs_on(tiny):
    tiny.enrol(5)
    tiny.add(orders=ORDERS + "5 | 2020-01-01 08:00 |")
    study = tiny.start(include=["Warfarin ordered overlapping the 12 hours before time zero"])
    assert question(study).text.startswith('1 of 8 rows of "warfarin" have no end') and not question(study).default
    assert flags(answer(study, "still run"))["I1"] == [T, F, T, F, T]
    study.revise("I1", CONTINUOUS.format(30, "0 days"))
    assert question(study).options == ("they end where they start",)


@pytest.mark.slow
def test_a_dose_is_a_moment_but_orders_with_no_ends_are_a_question(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient | time \n 1 | 2020-05-30 08:00 \n 1 | 2020-05-31 08:00", orders=ORDERS)
    tiny.drop("orders.ended")
    study = tiny.start(include=[DAYS.format(2, 5).replace("ordered", "given"), DAYS.format(2, 5)], accept_defaults=True)
    assert question(study).about == "I2" and "lack that field for orders" in question(study).text
    assert flags(answer(study, "where they start")) == {"I1": [T, F], "I2": [F, F]}
