"""A model can say a route, a dose, current use, a score or a stay's length, and cannot drop one in silence."""

import pytest
from judging import GRAMMAR, verdict
from scripted import before, thing

from vtharness.contracts import rules, words
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Arm, FirstUse
from vtharness.reasoners.briefs import ReadTask, Setting
from vtharness.reasoners.model import forms
from vtharness.reasoners.model.agreement import agree
from vtharness.reasoners.model.readings import Reader, checked, passage_of

ARMS = tuple(
    Arm(name=name, events=rules.Events(concepts=(Concept(domain="drug", name=name),)))
    for name in ("enoxaparin", "heparin")
)
STAY = thing("encounter", "hospital", "hospital stay")


def exists(subject, *qualifiers, **more):
    things = subject if isinstance(subject, list) else [subject]
    return {"kind": "exists", "things": things, "window": before(), "qualifiers": list(qualifiers)} | more


def labelled(kind, label, quote=None):
    return {"kind": kind, "labels": [label], "quote": quote or label}


def above(value, unit=""):
    return {"limits": [{"op": ">", "value": value, "unit": unit}]}


def read(text, test):
    task = ReadTask(part="inclusion", words=text, setting=Setting(arms=ARMS, time_zero=FirstUse()))
    return verdict(task, {"action": "propose", "logic": "a", "tests": [{"id": "a"} | test]})


# The words, the right test, what its read-back says, and changes that make it wrong.
CASES = {
    "route": (
        "Prior IV vancomycin",
        exists(thing("drug", "vancomycin", "IV vancomycin"), labelled("route", "intravenous", "IV")),
        "by the route intravenous",
        [{"qualifiers": []}, {"qualifiers": [labelled("route", "oral", "IV")]}],
    ),
    "finding": (
        "Prior HBsAg non-reactive",
        exists(thing("measurement", "HBsAg"), labelled("finding", "negative", "non-reactive")),
        "reported as negative",
        [{"qualifiers": []}, {"qualifiers": [labelled("finding", "positive", "reactive")]}],
    ),
    "type": (
        "A prior elective hospital stay",
        exists(STAY, labelled("admission_type", "elective")),
        "of the type elective",
        [{"qualifiers": []}],
    ),
    "dose": (
        "Prior prednisone above 20 mg daily",
        exists(thing("drug", "prednisone"), {"kind": "daily_dose", "quote": "20 mg daily"} | above(20, "mg")),
        "at a dose above 20 mg a day",
        [
            {"qualifiers": []},
            *({"qualifiers": [{"kind": kind, "quote": "20 mg"} | above(20, "mg")]} for kind in ("dose", "each_dose")),
            {"qualifiers": [{"kind": "daily_dose", "quote": "20 mg daily"} | above(20, "g")]},
        ],
    ),
    "current": (
        "Current use of warfarin",
        exists(thing("drug", "warfarin"), {"kind": "current_use", "quote": "Current use"}, window={}),
        "ending on or after time zero",
        [{"qualifiers": []}, {"window": before()}],
    ),
    "other": (
        "Prior use of the other study drug",
        exists(
            [thing("drug", arm.name, "study drug") for arm in ARMS],
            {"kind": "other_study_drug", "quote": "the other study drug"},
        ),
        "other than the drug of the patient's own arm",
        [{"qualifiers": []}, {"things": [thing("drug", "heparin", "study drug")]}],
    ),
    "lasting": (
        "A prior hospital stay of more than 7 days",
        exists(STAY, {"kind": "lasting", "quote": "more than 7 days"} | above(7, "days")),
        "lasting above 7 calendar days",
        [{"qualifiers": []}],
    ),
    "length": (
        "A hospital stay of more than 48 hours so far",
        {"kind": "stay_so_far", "things": [STAY]} | above(48, "hours"),
        "the length of the index admission up to time zero, in hours, is above 48",
        [{"kind": "whole_stay"}, above(48, "days")],
    ),
    "score": (
        "Charlson index above 3",
        {"kind": "score", "score": "Charlson"} | above(3),
        "the Charlson score is above 3",
        [{"score": "CHA2DS2-VASc"}, {"kind": "age", "score": ""}],
    ),
}


@pytest.mark.parametrize(("text", "test", "said", "slips"), CASES.values(), ids=CASES)
def test_the_right_form_passes_and_each_slip_is_noticed(text, test, said, slips):
    reading = read(text, test)
    assert not isinstance(reading, str), reading
    assert said in words.rule(reading.rule)
    for slip in slips:
        noticed = read(text, test | slip)
        assert isinstance(noticed, str) and "validation error" not in noticed, slip


def test_a_variant_of_a_score_is_not_taken_for_it():
    assert "Age-adjusted" in read("Age-adjusted Charlson index above 3", CASES["score"][1])


def test_readings_that_differ_in_a_qualifier_or_in_what_is_measured_do_not_agree():
    terms = GRAMMAR.language.terminology
    oral = exists(thing("drug", "vancomycin"), labelled("route", "oral"))
    aged = {"kind": "age"} | above(3)
    pairs = [(CASES["route"][:2], ("Prior oral vancomycin", oral)), (CASES["score"][:2], ("Aged over 3", aged))]
    for one, other in pairs:
        assert agree(read(*one), read(*one), terms) and not agree(read(*one), read(*other), terms)


@pytest.mark.parametrize("qualifiers", [[], [labelled("route", "oral")]], ids=["dropped", "kept"])
def test_an_arm_keeps_its_route_or_is_asked_about(qualifiers):
    arm = {"name": "furosemide", "things": [thing("drug", "furosemide")], "qualifiers": qualifiers}
    form = forms.ArmsForm.model_validate({"action": "propose", "arms": [arm]})
    passage = passage_of(ReadTask(part="arm", words="Oral furosemide"), form, GRAMMAR.language)
    (found,) = checked(form, passage, {}, "", Reader).arms
    assert bool(found.events.labels) == bool(qualifiers) != bool(passage.unverified)
