"""Time zero at an event, and the wordings of arms and criteria that only a design gives a meaning."""

import pytest
from reasoners.test_criteria import REASONER

from vtharness.contracts import rules
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.protocol import AtEvent, Landmark
from vtharness.contracts.time import Bound, Duration, Window
from vtharness.reasoners.briefs import USE_THE_LIST, Brief, Doubt, ReadTask, Setting
from vtharness.reasoners.builtin.examples import BY_CUE

STENT = Concept(domain="procedure", name="stenting", codes=(Code(system="OMOP", code="1"),))
STROKE = Concept(domain="diagnosis", name="stroke", codes=(Code(system="OMOP", code="2"),))
NAMES = Setting(definitions=(STENT, STROKE))
ARM = "The arm is the drug from day -7 to day 0."


def read(part, words, setting=NAMES, picks=()):
    """Each question that offers a list of codes, or one of `picks`, is answered with it."""
    answers = {}
    while isinstance(
        found := REASONER.propose(Brief(ReadTask(part=part, words=words, setting=setting), (), answers)), Doubt
    ):
        offered = [one for one in found.options if one.startswith((USE_THE_LIST, *picks))]
        if not offered or found.topic in answers:
            return found
        answers[found.topic] = offered[0]
    return getattr(found, "proposal", found)


def study(time_zero, *arms):
    setting = NAMES.model_copy(update={"time_zero": read("time_zero", time_zero).time_zero})
    return setting.model_copy(update={"arms": tuple(read("arm", arm, setting).arms[0] for arm in arms)})


def days(first, last):
    start, end = (Bound(offset=Duration(amount=day, unit="days"), inclusive=True) for day in (first, last))
    return Window(start=start, end=end)


def at_stenting(**facts):
    return AtEvent(anchor=rules.Events(concepts=(STENT,)), **{"assigned": days(-7, 0)} | facts)


OBSERVED = rules.Observed(at_least=Duration(amount=365, unit="days"))
AFTER_STROKE = rules.Exists(events=rules.Events(concepts=(STROKE,), window=Window(end=Bound(inclusive=False))))
AT_STENTING = study(f"The first stenting. {ARM}", "Warfarin", "Apixaban")
LANDMARK = study("ICU admission + 12 h", "Heparin given", "Enoxaparin given")
FIRST_USE = study("The first exposure to either drug", "Warfarin", "Apixaban")


@pytest.mark.parametrize(
    ("words", "design"),
    [
        (
            "Time zero is the first stenting. The arm is the drug dispensed from 7 days before to the day of it.",
            at_stenting(),
        ),
        (
            "Arms are assigned in the 7 days before or on the day of stenting.\nIndex date: the earliest stenting",
            at_stenting(),
        ),
        ("The first-ever stenting, with warfarin or apixaban between 7 days before and 0 days after it", at_stenting()),
        (f"The first stenting. {ARM} Patients with both drugs or neither are excluded.", at_stenting()),
        (f"The first stenting that qualifies. {ARM}", at_stenting(which="first_qualifying")),
        (f"The first stenting at which all criteria are met. {ARM}", at_stenting(which="first_eligible")),
        (
            f"The first stenting from 2015 to 2016. {ARM}",
            at_stenting(period={"first": "2015-01-01", "last": "2016-12-31"}),
        ),
        ("The first stenting, and the arm is the drug given on the same day", at_stenting(assigned=days(0, 0))),
        ("The first stenting. The arm is the drug in the same visit.", at_stenting(assigned=None, same_encounter=True)),
        (
            "a procedure of stenting, for the first time in the person's history, with continuous observation of at "
            "least 365 days prior and 0 days after event index date, and limit initial events to: earliest event per "
            "person.\nat least 1 occurrences of a drug exposure of any study drug where event starts between 7 days "
            "Before and 0 days After index start date",
            at_stenting(provided=OBSERVED),
        ),
        (
            "drug exposure of any study drug, with continuous observation of 365 days before event\n"
            "- Limit cohort entry events to the earliest event per person.",
            AtEvent(which="first_qualifying", provided=OBSERVED),
        ),
        ("The first dose of either drug at which all criteria are met", AtEvent(which="first_eligible")),
        (
            "The first qualifying dose of either drug after a stroke",
            AtEvent(which="first_qualifying", provided=AFTER_STROKE),
        ),
    ],
)
def test_time_zero_at_an_event(words, design):
    assert read("time_zero", words).time_zero == design


@pytest.mark.parametrize(
    "words",
    [
        f"The index date is the day of stenting. {ARM}",
        "The first stenting with warfarin or apixaban from day -7 to day 0",
        "The first dose of either drug after a stroke",
    ],
)
def test_which_event_is_asked_unless_the_words_say(words):
    doubt = read("time_zero", words)
    assert doubt.default is None
    chosen = [read("time_zero", words, picks=[option]).time_zero.which for option in doubt.options]
    assert chosen == ["first_ever", "first_qualifying", "first_eligible"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("The first stenting", "when a patient must have"),
        (f"The last stenting. {ARM}", "for example"),
        (f"The second stenting. {ARM}", "for example"),
        (f"The first stenting, with stroke. {ARM}", 'when "stroke" counts'),
        ("The first stenting. The arm is the first drug in the 30 days after it.", "any use of its drug"),
        ("The first stenting. The arm is the drug not given on the same day.", "any use of its drug"),
        ("The first stenting. The arm is the drug given within 7 days of it.", "no direction"),
        (f"The first stenting. {ARM} The arm is the drug on the same day.", "in two ways"),
        (f"The first stenting. {ARM}\n- Only oral doses count.\n- Transfers are dropped.", "Transfers"),
    ],
)
def test_an_unclear_time_zero_is_asked_about(words, said):
    doubt = read("time_zero", words)
    assert said in doubt.text
    assert doubt.default != "set those sentences aside"


@pytest.mark.parametrize(
    ("setting", "side", "short", "in_full"),
    [
        (AT_STENTING, "inclusion", "No stroke in the 30 days before the stenting", "No stroke in the past 30 days"),
        (AT_STENTING, "inclusion", "No stroke before the index procedure", "No stroke before time zero"),
        (AT_STENTING, "inclusion", "Stroke on the day of stenting", "Stroke from day 0 to day 0"),
        (AT_STENTING, "inclusion", "Patients undergoing stenting", "Stenting from time zero to time zero"),
        (AT_STENTING, "inclusion", "History of any of:\n  - stenting\n  - stroke", "Prior stenting or stroke"),
        (AT_STENTING, "exclusion", "Previous stenting", "Stenting before time zero"),
        (AT_STENTING, "exclusion", "The opposing drug before time zero", "The other study drug before time zero"),
        (
            AT_STENTING,
            "inclusion",
            "Stenting (index event) with warfarin or apixaban between 7 days before and 0 days after the stenting",
            "All of:\n  - Stenting from time zero to time zero\n  - Warfarin from day -7 to day 0, or apixaban from "
            "day -7 to day 0",
        ),
        (
            FIRST_USE,
            "inclusion",
            "New users of warfarin or apixaban",
            "Warfarin from time zero to time zero, or apixaban from time zero to time zero",
        ),
        (LANDMARK, "inclusion", "INR > 2 within 0–12h", "INR > 2 in the first 12 hours of the ICU stay"),
        (LANDMARK, "inclusion", "INR > 2 within 12 hours", "INR > 2 in the first 12 hours of the ICU stay"),
        (
            LANDMARK,
            "inclusion",
            "INR > 2 within 12 h of ICU admission",
            "INR > 2 in the first 12 hours of the ICU stay",
        ),
        (LANDMARK, "inclusion", "INR > 2 (baseline window: 0-6h)", "INR > 2 in the first 6 hours of the ICU stay"),
        (LANDMARK, "inclusion", "Adult ICU patients who:", "Age at least 18"),
        (LANDMARK, "inclusion", "A first ICU stay (one stay per patient), and", "Only the first ICU admission"),
        (LANDMARK, "inclusion", "Alive at 12 hours after ICU admission (landmark)", "Alive at time zero"),
        (
            LANDMARK,
            "inclusion",
            "Meet the shock criteria in the first 12 hours:\n  - lactate > 2 mmol/L (predefined threshold), OR"
            "\n  - INR > 2",
            "Lactate > 2 mmol/L or INR > 2 within 0-12h",
        ),
        (
            LANDMARK,
            "exclusion",
            "Received both drugs within 0-12h (combination therapy)",
            "Received both heparin and enoxaparin within 0-12h",
        ),
        (
            LANDMARK,
            "exclusion",
            "Given neither within 0-12h (untreated)",
            "No heparin or enoxaparin given within 0-12h",
        ),
        (
            LANDMARK,
            "inclusion",
            "Mechanically ventilated during the first 12 hours",
            "Mechanical ventilation overlapping the first 12 hours",
        ),
    ],
)
def test_a_design_gives_its_shorthand_a_meaning(setting, side, short, in_full):
    assert read(side, short, setting).rule == read(side, in_full, setting).rule


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (AT_STENTING, "No stroke in the 30 days before treatment start"),
        (AT_STENTING, "No stroke in the 30 days before warfarin"),
        (AT_STENTING, "Stenting (index event) with warfarin or apixaban from day -30 to day 0"),
        (AT_STENTING, "In the aspirin arm: no stroke before time zero"),
        (LANDMARK, "INR > 2 within 3 hours of ICU admission"),
        (LANDMARK, "INR > 2 in the first 24 hours"),
        (LANDMARK, "Surgical ICU patients"),
        (LANDMARK, "A first ICU stay (not after surgery)"),
        (LANDMARK, "Received both drugs within 0-12h (unless one was a flush)"),
        (LANDMARK, "Received both drugs within 0-12h (not as a combination)"),
        (LANDMARK, "Coagulopathy within 0-12h (pre-specified thresholds)"),
    ],
)
def test_what_a_design_does_not_settle_is_asked_about(setting, words):
    assert isinstance(read("inclusion", words, setting), Doubt)


def test_an_outcomes_hours_are_not_the_landmarks():
    assert read("outcome", "Death within 12 hours", LANDMARK).horizon == Duration(amount=12, unit="hours")


def test_a_criterion_of_one_arm_lets_the_other_pass():
    words, arm = "stroke before time zero", rules.InArm(arm="Warfarin")
    assert read("inclusion", f"In the warfarin arm: {words}", AT_STENTING).rule == rules.IfThen(
        condition=arm, then=AFTER_STROKE
    )
    assert read("exclusion", f"{words} (warfarin arm only)", AT_STENTING).rule == rules.AllOf(rules=(arm, AFTER_STROKE))


@pytest.mark.parametrize(("answer", "counts"), [("it counts", True), ("it does not count", False)])
def test_an_answer_says_whether_two_events_may_share_a_moment(answer, counts):
    (near,) = read("inclusion", "Stenting within 7 days after a stroke", picks=[answer]).rule.events.near
    week = Bound(anchor="row", offset=Duration(amount=-7, unit="days"), inclusive=True)
    assert near.events.window == Window(start=week, end=Bound(anchor="row", inclusive=counts))


@pytest.mark.parametrize(
    ("words", "is_read"),
    [
        ("Warfarin from 7 days before to the day of the stenting", True),
        ("Warfarin users undergoing stenting", True),
        ("Warfarin in the 30 days before time zero", False),
        ("Warfarin on the index date", False),
        ("New users of warfarin", False),
    ],
)
def test_an_arm_may_only_restate_how_it_is_assigned(words, is_read):
    assert isinstance(read("arm", words, AT_STENTING), Doubt) != is_read


def test_an_arm_is_offered_without_its_remark():
    words = "Target: Warfarin users with stenting for stroke"
    assert read("arm", words, AT_STENTING).options == ('read it as "Target: Warfarin users"',)
    assert read("arm", words, AT_STENTING, ["read it as"]).arms[0].events == AT_STENTING.arms[0].events


@pytest.mark.parametrize("example", BY_CUE.values())
def test_the_wordings_that_questions_suggest_are_read(example):
    assert not isinstance(read("inclusion", example, FIRST_USE), Doubt)


def test_a_landmark_may_follow_the_first_dose_of_a_named_drug():
    reading = read("time_zero", "12 hours after the first dose of propofol.")
    doses = rules.Events(concepts=(Concept(domain="drug", name="propofol"),), records=("given",))
    assert reading.time_zero == Landmark(anchor=doses, after=Duration(amount=12, unit="hours"))
    assert not reading.mentions
    for words in ("Within 12 hours after the first dose of propofol", "12 hours after the first dose of either drug"):
        assert isinstance(read("time_zero", words), Doubt)


@pytest.mark.parametrize(
    "words", ["The first injection of any of the three drugs", "The first infusion of either drug"]
)
def test_a_route_in_time_zero_is_not_dropped_unasked(words):
    assert read("time_zero", words, picks=read("time_zero", words).options) == read(
        "time_zero", "The first dose of either drug"
    )


def test_the_other_study_drugs_may_be_several():
    assert read("exclusion", "Any of the other study drugs before time zero", FIRST_USE).rule.events.other_arm
