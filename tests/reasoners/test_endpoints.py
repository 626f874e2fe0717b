"""Wordings of outcomes, follow-up and the analysis, each with its read-back or its question."""

import re
from pathlib import Path

import pytest

from vtharness.contracts import endpoint_words
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Arm, Landmark
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Duration
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Brief, Doubt, OutlineTask, ReadTask, Setting
from vtharness.reasoners.builtin.endpoints import several_outcomes, with_outcomes_apart
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner

HERE = Path(__file__).parent
REASONER = BuiltinReasoner(Terminology(load_library([]).sections("Interpretation")))
MANUAL = (HERE.parents[1] / "docs/outcomes.md").read_text("utf-8")


def cases(name):
    """Under `[part]`, each run of passages is followed by one `=> expected`."""
    part, passages = None, []
    for line in (HERE / name).read_text("utf-8").splitlines():
        if line.startswith("=>"):
            yield from (pytest.param(part, one, line[2:].strip(), id=one[:60]) for one in passages)
            passages = []
        elif line.startswith("["):
            part = line.strip("[]")
        elif line and not line.startswith("#"):
            passages.append(line.replace("\\n", "\n"))


def read(part, words, answers=None, **setting):
    return REASONER.propose(Brief(ReadTask(part=part, words=words, setting=Setting(**setting)), (), answers or {}))


def read_back(part, words, **more):
    readings = [
        read(part, one, **more)
        for one in (several_outcomes(words, REASONER.language) if part == "outcome" else [words])
    ]
    assert not any(isinstance(one, Doubt) for one in readings), (words, readings)
    return " || ".join(map(endpoint_words.reading, readings))


@pytest.mark.parametrize(("part", "words", "expected"), list(cases("endpoint_wordings.txt")))
def test_a_wording_is_read_back(part, words, expected):
    assert read_back(part, words) == expected


@pytest.mark.parametrize(("part", "words", "expected"), list(cases("endpoint_must_ask.txt")))
def test_what_is_unclear_or_not_supported_is_asked_about(part, words, expected):
    doubt = read(part, words)
    assert isinstance(doubt, Doubt), endpoint_words.reading(doubt)
    assert expected in doubt.text


@pytest.mark.parametrize(
    ("part", "title"),
    [
        ("outcome", "Outcomes"),
        ("follow_up", "Follow-up"),
        ("analysis", "The method"),
        ("analysis", "Covariates"),
        ("analysis", "Subgroups"),
    ],
)
def test_the_manuals_examples_are_read_and_differ(part, title):
    examples = re.findall(
        r"^\| `(.*?)` \|", MANUAL.rpartition(f"\n## {title}\n")[2].partition("\n## ")[0], re.MULTILINE
    )
    assert len({read_back(part, one) for one in examples}) == len(examples) > 3


def test_a_passage_with_several_outcomes_is_never_one():
    words = "Secondary outcomes are stroke (ICD-10 I63), sepsis (ICD-10 A41) and death within 90 days"
    assert len(several_outcomes(words, REASONER.language)) == 3
    assert "several outcomes" in read("outcome", words).text


def test_an_unread_covariate_can_be_left_out_alone():
    words = "Covariates: age, frailty and sex"
    doubt = read("analysis", words)
    assert (doubt.options, doubt.default) == (("leave it out",), None)
    assert [one.name for one in read("analysis", words, {doubt.topic: "leave it out"}).covariates] == ["age", "sex"]


def test_an_answer_settles_whether_a_window_holds_for_the_whole_list():
    words = "Adjusted for diabetes (ICD-10 E11) and most recent creatinine in the 7 days before time zero"
    doubt = read("analysis", words)
    windows = [read("analysis", words, {doubt.topic: one}).covariates[0].rule.events.window for one in doubt.options]
    assert windows[0] is None and windows[1].start.offset == Duration(amount=-7, unit="days")


def test_treatment_does_not_start_at_a_landmark():
    admission = Events(concepts=(Concept(domain="encounter", name="icu"),))
    landmark = Landmark(anchor=admission, after=Duration(amount=24, unit="hours"))
    assert read("outcome", "Death within 28 days of the landmark", time_zero=landmark).horizon.amount == 28
    assert isinstance(read("outcome", "Death within 28 days of treatment initiation", time_zero=landmark), Doubt)


def test_the_arms_may_be_named_only_in_their_order():
    drugs = ("enoxaparin", "heparin")
    arms = tuple(Arm(name=one, events=Events(concepts=(Concept(domain="drug", name=one),))) for one in drugs)
    assert read("analysis", "A Cox model comparing enoxaparin with heparin", arms=arms).model == "cox"
    assert isinstance(read("analysis", "A Cox model comparing heparin with enoxaparin", arms=arms), Doubt)


@pytest.mark.parametrize(
    ("section", "count"),
    [
        ("## Secondary outcomes\nStroke (ICD-10 I63), sepsis (ICD-10 A41) and death within 90 days.", 3),
        ("## Outcomes\nPrimary outcome: death.\n\nSecondary outcomes: stroke (ICD-10 I63) and sepsis (ICD-10 A41).", 3),
        ("## Outcome\nDeath at 30 and 90 days.", 2),
        ("## Outcomes\nStroke (ICD-10 I63), sepsis (ICD-10 A41) or death within 90 days.", 1),
        ("## Outcomes\nA composite of stroke (ICD-10 I63) and death.", 1),
        ("## Outcomes\nDeath, censored at discharge and at switching.", 1),
        ("## Outcomes\nNausea and vomiting (ICD-10 R11).", 1),
        ("## Outcomes\nDeath from any cause, within 30 days.", 1),
        ("## Outcomes\nAKI, defined as creatinine above 2 mg/dL and potassium above 6 mmol/L.", 1),
    ],
)
def test_each_outcome_of_a_document_gets_a_passage(section, count):
    outline = REASONER.propose(Brief(OutlineTask(document=f"# A trial\n\n{section}\n"), ()))
    passages = with_outcomes_apart(outline, REASONER.language).passages
    assert len({read_back(one.part, one.text) for one in passages}) == len(passages) == count


@pytest.mark.parametrize("first", ["In a sensitivity analysis we used TMLE.", "Secondary analysis: per protocol."])
def test_what_follows_a_secondary_analysis_in_its_passage_is_set_aside_with_it(first):
    words = f"{first} Overlap weights are used."
    doubt = read("analysis", words)
    found = read("analysis", words, {doubt.topic: doubt.default})
    assert found.set_aside == (words,) and not found.adjustment
