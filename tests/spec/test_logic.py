"""Criteria: three-valued logic, and the difference between `met` and `passed`."""

from itertools import product

from tiny import F, T, U, flags

A = "potassium above 5 mmol/L before time zero"
B = "sodium above 145 mmol/L before time zero"
C = "glucose above 200 mg/dL before time zero"
RESULTS = ({T: 6, F: 4}, {T: 150, F: 140}, {T: 300, F: 100})


def enrol_every_combination(tiny, parts):
    """One patient for each way that A, B and C can be true, false or unknown."""
    cases = list(product((T, F, U), repeat=parts))
    tiny.enrol(len(cases))
    for patient, case in enumerate(cases, start=1):
        for test, results, truth in zip(("potassium", "sodium", "glucose"), RESULTS, case, strict=False):
            if truth is not U:
                tiny.add(labs=[{"patient": patient, "test": test, "result": results[truth]}])
    return cases


def test_and_or_not_if_then_and_except(tiny):
    enrol_every_combination(tiny, 2)
    tiny.check(
        {
            A: [T, T, T, F, F, F, U, U, U],
            B: [T, F, U, T, F, U, T, F, U],
            f"No {A}": [F, F, F, T, T, T, U, U, U],
            f"{A} and {B}": [T, F, U, F, F, F, U, F, U],
            f"{A} or {B}": [T, T, T, T, F, U, T, U, U],
            f"If {A}, then {B}": [T, F, U, T, T, T, T, U, U],
            f"{A}, unless {B}": [F, T, U, F, F, F, F, U, U],
            f"{A}, except {B}": [F, T, U, F, F, F, F, U, U],
        }
    )


def test_at_least_k_is_unknown_only_when_the_unknown_parts_could_change_it(tiny):
    cases = enrol_every_combination(tiny, 3)
    tiny.check(
        {
            f"At least {k} of the following:\n  - {A}\n  - {B}\n  - {C}": [
                T if case.count(T) >= k else F if case.count(T) + case.count(U) < k else U for case in cases
            ]
            for k in (1, 2, 3)
        }
    )


def test_a_window_at_the_end_of_a_list_applies_to_every_member(tiny):
    tiny.enrol(4)
    tiny.add(
        doses="""
        patient | time             | drug
        1       | 2020-05-30 08:00 | warfarin
        2       | 2020-01-01 08:00 | warfarin
        2       | 2020-05-30 08:00 | aspirin
        3       | 2020-01-01 08:00 | warfarin
        3       | 2020-01-01 08:00 | aspirin
        4       | 2020-05-30 08:00 | warfarin
        4       | 2020-05-30 08:00 | aspirin
        """,
        diagnoses="patient | time | code\n2 | 2020-05-30 08:00 | I50\n3 | 2020-01-01 08:00 | I50",
    )
    tiny.check(
        {
            "Received warfarin, aspirin or clopidogrel in the 7 days before time zero": [T, T, F, T],
            "Received warfarin and aspirin in the 7 days before time zero": [F, F, F, T],
            "Heart failure (ICD-10 I50) or warfarin given in the 7 days before time zero": [T, T, F, T],
        }
    )


def test_brackets_group_and_with_or(tiny):
    tiny.enrol(3)
    tiny.add(doses="patient | drug\n1 | warfarin\n1 | aspirin\n2 | clopidogrel\n3 | warfarin")
    a, b, c = (f"{drug} given before time zero" for drug in ("warfarin", "aspirin", "clopidogrel"))
    tiny.check({f"({a} and {b}) or {c}": [T, T, F], f"{a} and ({b} or {c})": [T, F, F]})


def test_unknown_fails_an_inclusion_and_passes_an_exclusion_unless_the_protocol_says_otherwise(tiny):
    enrol_every_combination(tiny, 1)
    study = tiny.run(
        include=[A, f"{A}. Patients without a value are included."],
        exclude=[A, f"{A}. Patients without a value are excluded."],
    )
    assert flags(study, "met") == {criterion: [T, F, U] for criterion in ("I1", "I2", "E1", "E2")}
    assert flags(study, "passed") == {"I1": [T, F, F], "I2": [T, F, T], "E1": [F, T, T], "E2": [F, T, F]}
