"""What is asked instead of guessed, and the default of each question."""

import pytest
from tiny import F, T, U, answer, cohort, flags, question, report

from vtharness.contracts.errors import WaitingForAnswers


def test_a_window_with_no_direction_defaults_to_before(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient | time\n1 | 2020-05-30 08:00\n2 | 2020-06-03 08:00")
    study = tiny.start(include=["Warfarin given within 7 days of time zero"])
    asked = question(study)
    assert (asked.about, asked.default) == ("I1", "before")
    with pytest.raises(WaitingForAnswers):
        study.product("cohort_index")
    study.answer({asked.id: asked.default})
    assert flags(study) == {"I1": [T, F]}


def test_an_arm_that_says_neither_given_nor_ordered_defaults_to_given(tiny):
    tiny.enrol(2)
    tiny.add(orders="patient | drug\n3 | enoxaparin\n4 | heparin")
    study = tiny.start(arms=["Enoxaparin: enoxaparin", "Heparin: heparin"], time_zero="First use of either drug.")
    assert question(study).default == "given"
    assert set(cohort(answer(study, "ordered"))) == {3, 4}


def test_the_wording_of_the_arms_does_not_carry_over_and_an_accepted_default_is_read_back(tiny):
    tiny.add(orders="patient | drug\n1 | enoxaparin\n2 | heparin")
    tiny.add(doses="patient | time\n1 | 2020-05-01 08:00", orders="patient | time\n2 | 2020-05-01 08:00")
    study = tiny.start(
        arms=["Enoxaparin: enoxaparin is ordered", "Heparin: heparin is ordered"],
        time_zero="The first order of either drug.",
        include=["Warfarin before time zero"],
        accept_defaults=True,
    )
    assert [(one.about, one.default) for one in study.questions(answered=True)] == [("I1", "given")]
    assert flags(study) == {"I1": [T, F]}
    assert "given (default)" in report(study)


def test_a_question_with_no_default_stays_open(tiny):
    tiny.enrol(2)
    tiny.add(
        labs="patient | test | result\n1 | creatinine | 3",
        doses="patient\n1",
        dispensings="patient | day | drug\n1 | 2020-05-31 | warfarin",
    )
    criteria = {
        "a threshold with no window": "Creatinine above 2 mg/dL",
        "a unit that cannot be converted": "Creatinine above 2 mmHg before time zero",
        "hours on a date clock": "Warfarin dispensed in the 48 hours before time zero",
        "minutes on a date clock": "Warfarin dispensed in the 30 minutes before time zero",
        "A and B or C": "Female and aged 65 or older or warfarin given before time zero",
        "a clinical criterion is not waived": "Life expectancy under 6 months",
        "nor is one that is partly clinical": "Active bleeding, or unable to give informed consent",
    }
    asked = tiny.start(exclude=criteria.values(), accept_defaults=True).questions()
    defaults = {why: [one.default for one in asked if one.words == text] for why, text in criteria.items()}
    assert defaults == {why: [None] for why in criteria}


def test_a_skill_can_give_the_default_window_of_a_threshold(tiny):
    tiny.enrol(2)
    tiny.add(
        labs="""
        patient | time             | test       | result
        1       | 2020-05-29 00:00 | creatinine | 3
        2       | 2020-05-28 23:59 | creatinine | 3
        """
    )
    tiny.add_skill("Eligibility", "look_back: {creatinine: {amount: 3, unit: days}}")
    study = tiny.start(include=["Creatinine above 2 mg/dL"], accept_defaults=True)
    assert flags(study) == {"I1": [T, U]}
    (asked,) = study.questions(answered=True)
    assert "3 days" in asked.default


def test_what_no_record_can_show_defaults_to_waived(tiny):
    tiny.enrol(2)
    study = tiny.start(
        include=["Written informed consent"],
        exclude=["Unsuitable in the investigator's judgement"],
        accept_defaults=True,
    )
    assert {one.about: one.default for one in study.questions(answered=True)} == {"I1": "waive", "E1": "waive"}
    assert flags(study, "met") == {"I1": [U, U], "E1": [U, U]}
    assert flags(study, "passed") == {"I1": [T, T], "E1": [T, T]}


def test_a_concept_that_matches_nothing_and_a_criterion_that_empties_the_cohort_default_to_keep(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient\n1\n2")
    study = tiny.start(exclude=["Aspirin given before time zero", "Warfarin given before time zero"])
    assert {one.about: one.default for one in study.questions()} == {"E1": "keep", "E2": "keep"}
