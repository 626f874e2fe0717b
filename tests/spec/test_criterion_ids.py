"""Criteria: their ids."""

from tiny import F, T, flags, protocol


def enrol(tiny):
    tiny.enrol(3)
    tiny.add(
        people="""
        patient | born       | sex
        1       | 1950-01-01 | female
        2       | 1950-01-01 | male
        3       | 2010-01-01 | male
        """,
        doses="patient | drug\n1 | warfarin\n3 | aspirin",
    )


def test_each_top_level_item_is_a_criterion_and_sub_items_belong_to_it(tiny):
    enrol(tiny)
    study = tiny.run(
        include=["Aged 18 or older", "Male"],
        exclude=[
            "Any of the following:\n  - Warfarin given before time zero\n  - Aspirin given before time zero",
            "Female",
        ],
    )
    assert flags(study) == {"I1": [T, T, F], "I2": [F, T, T], "E1": [T, F, T], "E2": [T, F, F]}


def test_each_sentence_of_prose_is_a_criterion(tiny):
    enrol(tiny)
    prose = (
        "Patients must be aged 18 or older. Patients who received warfarin before time zero are excluded. "
        "Patients must be male. Patients who received aspirin before time zero are excluded."
    )
    study = tiny.run(f"{protocol()}\n## Eligibility\n{prose}\n")
    assert flags(study) == {"I1": [T, T, F], "I2": [F, T, T], "E1": [T, F, F], "E2": [F, F, T]}


def test_an_id_stays_with_its_criterion_through_revisions(tiny):
    enrol(tiny)
    study = tiny.run(include=["Aged 18 or older", "Male"])
    study.revise("I1", remove=True)
    assert flags(study) == {"I2": [F, T, T]}
    study.revise("inclusion", "Aged under 18 years")
    assert flags(study) == {"I2": [F, T, T], "I3": [F, F, T]}
