"""Wordings of outcomes, follow-up and the analysis, each with its read-back or its question."""

import re
from pathlib import Path

import pytest

from vtharness.contracts import endpoint_words
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.outline import Entry
from vtharness.contracts.protocol import Arm, Landmark
from vtharness.contracts.rules import Events
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Duration
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Brief, Doubt, OutlineTask, ReadTask, Setting
from vtharness.reasoners.builtin.endpoints import reworded_in_part, several_outcomes, with_outcomes_apart
from vtharness.reasoners.builtin.endpoints.events import EXAMPLES
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.roles.assumed import assumed_by
from vtharness.roles.endpoints import read_endpoints
from vtharness.roles.loop import Loop, Subject
from vtharness.study.check import _Forgetful

HERE = Path(__file__).parent
LIBRARY = load_library([])
REASONER = BuiltinReasoner(Terminology(LIBRARY.sections("Interpretation")))
MANUAL = (HERE.parents[1] / "docs/outcomes.md").read_text("utf-8")
LOOP = Loop(REASONER, Selector(LIBRARY, "staged"), None, _Forgetful(), {})
STROKE, BLEEDING = "Stroke (ICD-10 I63)", "Bleeding (ICD-10 K92)"
ARMS = tuple(
    Arm(name=one, events=Events(concepts=(Concept(domain="drug", name=one),))) for one in ("heparin", "warfarin")
)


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


def landmark(hours):
    admission = Events(concepts=(Concept(domain="encounter", name="icu"),))
    return Landmark(anchor=admission, after=Duration(amount=hours, unit="hours"))


def together(outcome, follow_up=(), analysis=()):
    """The reading, and the topics of the open questions by entry. An outcome may be a pair: written and reworded."""
    pairs = [one if isinstance(one, tuple) else (one, None) for one in outcome]
    entries = [Entry(id=f"O{n}", part="outcome", written=was, reworded=now) for n, (was, now) in enumerate(pairs, 1)]
    for part, texts in (("follow_up", follow_up), ("analysis", analysis)):
        entries += [Entry(id=f"{part}{n}", part=part, written=text) for n, text in enumerate(texts, 1)]
    subjects = {}

    def decide(entry, expected, *_):
        subjects[entry.id] = Subject(LOOP, "Interpretation", entry.id, entry.words)
        return subjects[entry.id].decide(ReadTask(part=entry.part, words=entry.words), expected)

    found = read_endpoints(entries, decide, subjects)
    return found, {name: one.questions[0].topic for name, one in subjects.items() if one.questions}


def test_each_outcome_takes_the_horizon_that_names_it_even_when_reworded():
    outcomes = [
        ("Major bleed (MB): as in the code book", BLEEDING),
        f"{STROKE} or death",
        "Death",
        "Sepsis (ICD-10 A41)",
    ]
    found, asked = together(outcomes, ["14 days for MB and stroke, 28 days for mortality"])
    assert [one.horizon.amount for one in found.outcomes[:3]] == [14, 14, 28]
    assert asked == {"O4": "own horizon"}


def test_a_horizon_for_what_is_no_outcome_is_asked_about():
    assert together([STROKE], ["30 days, and 90 days for pneumonia"])[1] == {"follow_up1": "wording"}


def test_a_prior_outcome_holds_for_those_it_names_and_reaches_the_start_of_risk():
    named = "Patients with a prior stroke are excluded from the analysis of that outcome."
    assert [one.prior for one in together([STROKE, BLEEDING], analysis=[named])[0].outcomes] == [BEFORE, None]
    every = "Patients with the outcome before the risk window starts are removed."
    early, late = together([STROKE, f"{BLEEDING} from day 8 to day 30"], [every])[0].outcomes
    assert early.prior == ON_OR_BEFORE
    assert (late.prior.end.offset.amount, late.prior.end.inclusive) == (8, False)


def test_a_definition_of_stopping_censors_only_where_stopping_does():
    era = "Treatment ends with the drug era, allowing 14 days between exposures"
    plain, treated = together([STROKE, f"{BLEEDING} while on treatment"], [era])[0].outcomes
    assert not plain.censoring and treated.censoring[0].gap.amount == 14


def test_what_narrows_generated_covariates_does_not_ask_for_them():
    rare = "Covariates with a prevalence below 1% are removed."
    found, asked = together([STROKE], analysis=[rare, "Covariates: age"])
    assert not found.analysis.generated and asked == {"analysis1": "wording"}
    passages = [rare, "Large-scale covariates", "Covariates are measured in the 90 days before time zero"]
    generated = together([STROKE], analysis=passages)[0].analysis.generated
    assert generated.rarest == 0.01
    assert {one.window.start.offset.amount for one in generated.families if one.of == "procedure"} == {-90}


def test_one_question_names_the_unread_covariates_and_an_answer_rewords_only_those():
    words = "Covariates:\n  - age, frailty, hypertension\n  - sex, pack-years"
    doubt = read("analysis", words)
    assert '"frailty"' in doubt.text and '"pack-years"' in doubt.text and "ICD-10 I10" in doubt.text
    left = read("analysis", words, {doubt.topic: "leave these out"})
    assert [one.name for one in left.covariates] == ["age", "hypertension", "sex"] and len(left.set_aside) == 2
    found = read("analysis", reworded_in_part(doubt.topic, words, "instead: BMI, warfarin"))
    assert [one.name for one in found.covariates] == ["age", "hypertension", "sex", "BMI", "warfarin"]
    assert read("analysis", reworded_in_part(doubt.topic, words, "instead: diabetes")).topic == "codes for diabetes"
    assert '"gait"' in read("analysis", reworded_in_part(doubt.topic, words, "instead: gait")).text
    assert reworded_in_part(doubt.topic, words, "Covariates: age") is None


def test_an_answer_says_which_value():
    words = "Covariates: hemoglobin, lactate (first or worst value within 0-24h)"
    doubt = read("analysis", words, time_zero=landmark(24))
    readings = [read("analysis", words, {doubt.topic: one}, time_zero=landmark(24)) for one in doubt.options]
    statistics = [[one.rule.statistic for one in each.covariates] for each in readings]
    assert statistics == [["first", "first"], ["lowest", "highest"]]
    assert all(one.rule.events.window.start.anchor == "landmark_event" for one in readings[0].covariates)


@pytest.mark.parametrize("words", [*EXAMPLES, "Composite of hypertension, diabetes and dyspnea"])
def test_an_outcome_asks_at_most_once_for_all_its_lists(words):
    found = read("outcome", words)
    found = read("outcome", words, {found.topic: "use that list"}) if isinstance(found, Doubt) else found
    assert found.rule


def test_an_admission_for_a_diagnosis_can_be_counted_in_three_ways():
    words = "Hospitalization for heart failure (ICD-10 I50) or death"
    doubt = read("outcome", words)
    parts = [read("outcome", words, {doubt.topic: one}).rule.rules for one in doubt.options]
    assert [(len(own.events.near), len(own.events.labels)) for own, _ in parts] == [(0, 0), (1, 0), (1, 1)]
    assert not any(death.events.near for _, death in parts)


def test_a_horizon_from_the_landmarks_event_is_shortened_by_the_landmark():
    words = "28-day mortality from ICU admission"
    assert read("outcome", words, time_zero=landmark(48)).horizon == Duration(amount=26, unit="days")
    assert read("outcome", words, time_zero=landmark(6)).options[0] == "666 hours after time zero"
    start = "Follow-up starts at ICU admission + 24h"
    assert read("follow_up", start, time_zero=landmark(24)).start.offset is None
    assert isinstance(read("follow_up", start, time_zero=landmark(6)), Doubt)


def test_an_estimand_is_checked_against_the_design():
    def estimand(arms, hours):
        words = f"Effect of starting {arms} within the first {hours} hours of the ICU stay on 7-day risk of stroke"
        return read("analysis", words, arms=ARMS, time_zero=landmark(24))

    assert estimand("heparin (vs warfarin)", 24).horizons[0].horizon.amount == 7
    assert "in that order" in estimand("warfarin (vs heparin)", 24).text
    assert "not the window" in estimand("heparin (vs warfarin)", 48).text


def test_what_an_outcome_takes_by_default_is_noted():
    def notes(words):
        return " ".join(
            assumed_by(Outcome(id="O1", **read("outcome", words).model_dump(include={"rule", "censoring"})), [words])
        )

    assert "another arm" in notes(f"{STROKE} while on treatment")
    assert not notes(f"{STROKE}, censored at switching")
    assert "starts that day" in notes(f"{STROKE} with a same-day hospital admission")
