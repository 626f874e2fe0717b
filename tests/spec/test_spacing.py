"""Records so far apart, and one event during a treatment, from their words to the patients."""

import pytest
from tiny import F, T, answer, flags, protocol, rows

TWO = "2 diagnoses of gout (ICD-10 M10)"
# Time zero is 1 June. The first two records of 1 lie on either side of the window's start, and those of 3 of time zero.
DAYS = {
    1: "03-01 03-10 05-01 06-10 06-10",
    2: "04-01 04-20 06-05 08-01 08-20",
    3: "05-25 06-03 09-01",
    4: "06-03 06-20",
}


def with_gout(tiny):
    tiny.enrol(4)
    tiny.add(
        diagnoses=[
            {"patient": patient, "time": f"2020-{day} {8 + place:02}:00", "code": "M10"}
            for patient, days in DAYS.items()
            for place, day in enumerate(days.split())
        ],
        periods=[{"patient": patient, "began": "2019-01-01", "ended": "2022-01-01"} for patient in DAYS],
        orders="""
        patient | time             | ended
        2       | 2020-04-15 00:00 | 2020-04-25 00:00
        3       | 2020-05-01 00:00 | 2020-05-20 00:00
        """,
    )


@pytest.mark.slow
def test_all_the_records_lie_in_the_window(tiny):
    with_gout(tiny)
    window = "in the 90 days before time zero"
    criteria = [
        f"{TWO} within 30 days of each other, {window}",
        f"{TWO} at least 30 days apart, {window}",
        f"Gout (ICD-10 M10) while on warfarin ordered, {window}",
    ]
    assert list(flags(tiny.run(include=criteria)).values()) == [[F, T, F, F], [T, F, F, F], [F, T, F, F]]


@pytest.mark.slow
def test_an_outcome_is_dated_by_its_second_record_in_the_risk_window(tiny):
    with_gout(tiny)
    close = f"{TWO} on separate days within 30 days of each other"
    outcomes = [f"{close}, within 1 year", f"{close}, from day 7 to day 365", f"Incident gout, defined as {close}"]
    study = tiny.start(protocol(outcomes=outcomes))
    answer(answer(study, "leave out"), "may lie before time zero")
    found = rows(study, "follow_up", "outcome_id patient_id days ended_by")
    events = {(outcome, int(patient)): days for outcome, patient, days, end in found if end == "outcome"}
    assert events == {("O1", 2): 80, ("O1", 4): 19, ("O2", 2): 74, ("O3", 3): 2, ("O3", 4): 19}
