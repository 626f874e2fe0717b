"""What is counted and reported as a warning."""

import pytest
from tiny import F, T, report, warnings

from vtharness.contracts import limits


def having(study, words):
    return [one for one in warnings(study) if words in one]


def test_events_with_no_time_match_no_window_and_are_counted(tiny):
    tiny.enrol(3)
    tiny.add(doses="patient | time\n1 |\n2 |\n3 | 2020-05-01 08:00")
    study = tiny.check({"Warfarin given before time zero": [F, F, T], "Warfarin given after time zero": [F, F, F]})
    assert any("I1" in one and "2 rows" in one for one in having(study, "no time"))


def test_date_only_events_on_the_day_of_time_zero_are_counted(tiny):
    tiny.enrol(4)
    tiny.add(
        procedures="""
        patient | day        | code
        1       | 2020-05-31 | 5A1D70Z
        2       | 2020-06-01 | 5A1D70Z
        3       | 2020-06-01 | 5A1D70Z
        4       | 2020-06-01 | 0DTJ4ZZ
        """
    )
    study = tiny.check({"Dialysis (ICD-10-PCS 5A1D) before time zero": [T, F, F, F]})
    (warning,) = having(study, "date-only")
    assert "I1" in warning and "2 patients" in warning


def test_patients_with_no_row_at_all_in_a_source_are_counted(tiny):
    """Patient 2 has another test, after time zero, and so has a row."""
    tiny.enrol(5)
    tiny.add(labs="patient | time | test | result\n1 | 2020-06-01 08:00 | sodium | 140\n2 | 2021-01-01 08:00 | alt | 9")
    study = tiny.check({"A sodium result before time zero": [T, F, F, F, F]})
    (warning,) = having(study, "no row at all")
    assert "3 patients" in warning and "labs" in warning


def test_a_criterion_that_reads_past_time_zero_is_warned_of(tiny):
    tiny.enrol(2)
    tiny.add(
        diagnoses="patient | stay | code\n1 | 10 | I50",
        admissions="patient | stay | began\n1 | 10 | 2020-01-01 00:00",
    )
    windows = {
        "before time zero": F,
        "on or before time zero": F,
        "from day -3 to day -1": F,
        "in the 6 hours after time zero": T,
        "from day -3 to day 1": T,
        "during the index admission": T,
        # Day 0 runs to midnight, and time zero is at noon.
        "from day -3 to day 0": T,
    }
    study = tiny.run(exclude=[f"Heart failure (ICD-10 I50) {window}" for window in windows])
    warned = " ".join(having(study, "immortal-time"))
    assert {window: f"E{place}" in warned for place, window in enumerate(windows, start=1)} == windows


def test_first_use_with_no_washout_or_prior_observation_is_warned_of(tiny):
    tiny.enrol(2)
    assert having(tiny.run(), "new use")


def test_a_washout_or_prior_observation_lifts_that_warning(tiny):
    tiny.enrol(2)
    tiny.add(periods="patient | began\n1 | 2010-01-01\n2 | 2010-01-01")
    assert not having(tiny.run(time_zero="The first dose of either drug after a washout of 30 days."), "new use")
    assert warnings(tiny.run(include=["At least 365 days of prior observation"])) == []


@pytest.mark.parametrize(("most", "counts"), [(3, "(3 rows, 2 patients)"), (2, "(3 rows)")])
def test_a_large_source_has_each_name_counted_in_rows_alone(tiny, monkeypatch, most, counts):
    monkeypatch.setattr(limits, "COUNTED_PATIENTS", most)
    tiny.enrol(3)
    tiny.add(people="patient\n1\n2\n3")
    tiny.add(doses="patient | time\n1 | 2020-05-01 08:00\n1 | 2020-05-02 08:00\n2 |")
    study = tiny.check({"Warfarin given before time zero": [T, F, F]})
    assert f"warfarin {counts}" in report(study).casefold()
    assert having(study, "1 row")
