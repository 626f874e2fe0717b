"""What a criterion takes for granted is shown, and what it leaves open is quick to answer."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import document
from tiny import F, T, U, flags, question, report

import vtharness
from vtharness.contracts import words
from vtharness.contracts.errors import InputError
from vtharness.knowledge.packs import load_library
from vtharness.reasoners.briefs import Brief, CriterionReading, Doubt, Noted, ReadTask
from vtharness.reasoners.builtin import effort
from vtharness.reasoners.builtin.nearest import with_codes
from vtharness.study.site import builtin_for

REASONER = builtin_for(load_library([]).sections("Interpretation"))
WEEK = "in the 7 days before time zero"


@pytest.fixture
def check(tmp_path):
    def checked(*texts):
        (tmp_path / "protocol.md").write_text(document([], texts), "utf-8")
        return vtharness.check(tmp_path / "protocol.md")

    return checked


@pytest.mark.parametrize(
    ("text", "lacks", "said"),
    [
        ("Age = 18", ("wording",), 'A bare "="'),
        (f"eGFR = 30 mL/min/1.73m2 {WEEK}", ("wording",), 'A bare "="'),
        ("History of severe heart failure", ("codes",), '"severe" grades'),
        ("History of severe heart failure (ICD-10 I50)", ("wording",), '"severe" holds only'),
        ("History of severe asthma or COPD", ("wording",), "[[severe]] asthma"),
        ("History of uncontrolled hypertension", ("wording",), "[[uncontrolled]] hypertension"),
        ("Family history of breast cancer", ("wording",), "relatives"),
        ("Patients with asthma will not be excluded", ("wording",), "who is not excluded"),
        (f"Anticoagulants such as warfarin {WEEK}", ("codes",), "gives examples"),
        (f"Anticoagulants (e.g., warfarin) {WEEK}", ("codes",), "gives examples"),
        ("History of cancer, including melanoma", ("codes",), "gives examples"),
        (f"Platelets < 100 x 109/L {WEEK}", ("wording",), "[[ x 109]]/L"),
        (f"Creatinine > 2 {WEEK}", ("unit",), "no unit"),
        (f"BP < 90/60 mmHg {WEEK}", ("wording",), "both or either"),
        ("History of stroke and dementia", ("wording",), "often means either"),
        ("Currently on ACE inhibitors and ARBs", ("wording",), "often means either"),
        (f"Use of warfarin and use of aspirin {WEEK}", ("wording",), "often means either"),
        (f"AST and ALT > 3 x ULN {WEEK}", ("wording",), "often means either"),
        ("History of epilepsy; stroke in the past 6 months", ("wording",), "first part too"),
        ("Type 2 diabetes diagnosed in the last 6 months", ("wording",), "first diagnosed"),
        ("Not eligible for dialysis", ("wording",), '"Not eligible"'),
        ("Stroke", ("window",), "does not say when"),
        ("Active hepatitis B", ("window",), "does not say when"),
        ("Antibiotics within 3 months", ("window",), "no direction"),
        ("Previous abdominal surgery", ("codes",), "--codes"),
        ("Heparin or warfarin allergy", ("codes", "window"), '"Heparin allergy"'),
        ("Deaf or unable to speak English", ("wording",), "Deaf"),
    ],
)
def test_it_is_never_read_silently(check, text, lacks, said):
    found = check(text)
    (one,), (asked,) = found.criteria, found.questions
    assert (one.status, one.lacks) == ("asks", lacks)
    assert said in asked.text and asked.default != "waive"
    assert one.readback or "wording" in lacks


@pytest.mark.parametrize(
    ("text", "window"),
    [("Patients with T 2D", "at any time up to time zero"), ("Currently pregnant", "280 days before time zero")],
)
def test_a_lasting_condition_takes_its_usual_window_and_says_so(check, text, window):
    (one,) = check(text).criteria
    rule, *notes = one.readback.split("\n")
    assert one.status == "read" and window in rule
    assert ["default is" in note for note in notes] == [True, False] and "model-labelled" in notes[1]


def test_a_run_confirms_the_list_and_then_the_window(tiny):
    tiny.enrol(2)
    tiny.add(diagnoses="patient | code\n1 | J45.9")
    study = tiny.start(exclude=["Asthma"])
    assert (question(study).options, question(study).default) == (("use that list",), None)
    study.answer({"E1": "use that list"})
    assert question(study).default == "use that window"
    study.answer({"E1": "default"})
    assert flags(study) == {"E1": [T, F]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Never been pregnant", "at any time up to time zero"),
        ("Ever smoker", "at any time up to time zero"),
        ("Two or more strokes in the past year", "not episodes"),
        ("Diagnosed with asthma (ICD-10 J45) in the past year", "first diagnosed earlier"),
    ],
)
def test_the_read_back_says_how_far_the_records_go(check, text, said):
    (one,) = check(text).criteria
    assert one.status == "read" and said in one.readback and "default" not in one.readback


def test_a_diagnosis_in_a_window_can_be_made_the_first():
    task = ReadTask(part="inclusion", words="Asthma diagnosed in the past year")
    answers = {REASONER.propose(Brief(task, ())).topic: "use that list"}
    doubt = REASONER.propose(Brief(task, (), answers))
    first, every = (REASONER.propose(Brief(task, (), answers | {doubt.topic: one})) for one in doubt.options)
    recent, earlier = first.rule.rules
    assert recent == every.proposal.rule and not doubt.default
    assert words.rule(earlier).startswith("NOT") and "up to the date 1 year before" in words.rule(earlier)


def test_each_answer_leads_on_and_codes_alone_keep_the_other_words(tiny):
    tiny.enrol(2)
    tiny.add(diagnoses="patient | code\n1 | J45.9")
    zork = "Zork disease in the 90 years up to and including time zero"
    study = tiny.start(exclude=["History of lung disease such as asthma", zork])
    examples, uncoded = study.questions()
    study.answer({examples.id: 'read it as "History of asthma"', uncoded.id: "ICD-10 J44–J45"})
    study.answer({question(study).id: "use that list"})
    assert flags(study) == {"E1": [T, F], "E2": [T, F]}
    assert zork.replace("disease", "disease (ICD-10 J44-J45)") in report(study)


@pytest.mark.parametrize("bound", [", including the day of time zero", " (including the index date)"])
def test_codes_alone_keep_the_end_of_a_window(bound):
    assert with_codes(f"Gout in the last year{bound}", "gout", "M10") == f"Gout (M10) in the last year{bound}"


def test_a_qualifier_can_be_dropped_or_the_criterion_waived_and_the_read_back_says_which(tiny):
    tiny.enrol(2)
    tiny.add(doses="patient\n1")
    study = tiny.start(exclude=["Prophylactic warfarin given before time zero", "Poor oral hygiene"])
    dropping, waiving = study.questions()
    assert dropping.options == ('read it as "warfarin given before time zero"', "waive") and not dropping.default
    study.answer({dropping.id: "1", waiving.id: "waive"})
    assert flags(study) == {"E1": [T, F], "E2": [U, U]}
    said = " ".join(report(study).split())
    assert 'without "Prophylactic"' in said and "waived by an answer" in said


def test_a_check_that_runs_out_of_work_asks_about_the_rest(check, monkeypatch):
    monkeypatch.setattr(effort, "_PROTOCOL_STEPS", 0)
    monkeypatch.setattr(effort, "_LEAST_STEPS", 150_000)
    found = check("Women", " or ".join(["prior warfarin, aspirin"] * 40), "Age over 80")
    assert [one.status for one in found.criteria] == ["read", "asks", "asks"]
    assert "Not checked" in found.questions[-1].text


PIECES = """warfarin|creatinine|HBsAg|Charlson|diabetes|pregnant|zork|severe|other|non|allergy to|age|women|or|and
|with|no|,|;|(|)|:|/|-|=|.|of|in the|within|30|2.5|0|days|hours|before|after|time zero|at screening|>|≤|mg|mg/dL|daily
|prior|history|most recent|given|such as|unless|if|admission|ICU stay|between|to|rise|currently|oral|positive
|(ICD-10 I50)|BP|140/90"""
SALAD = st.lists(st.sampled_from(PIECES.replace("\n", "").split("|")), max_size=8).map(" ".join)


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(SALAD | st.text(max_size=20), st.sampled_from(["inclusion", "exclusion"]))
@pytest.mark.slow
def test_any_words_give_a_reading_or_a_question(text, side):
    with contextlib.suppress(InputError):
        found = REASONER.propose(Brief(ReadTask(part=side, words=text), ()))
        assert isinstance(found, CriterionReading | Noted) or (isinstance(found, Doubt) and found.text)
