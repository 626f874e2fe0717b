"""One answer settles many passages, and can do whatever an edit of the document could."""

import pytest
from studies import AGE, LIVER, OLDER, WARFARIN, document, products, with_analysis

from vtharness.contracts.errors import InputError
from vtharness.contracts.outline import Entry, Script
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Inputs
from vtharness.documents.blocks import sentences
from vtharness.study.answers import with_answer, with_answers

WORDS = {"time_zero": "First dose\n- Washout", "I1": "Frail", "O1": "Harm", "passage1": "Men only"}
PARTS = {"time_zero": "time_zero", "I1": "inclusion", "O1": "outcome", "passage1": "stray"}
SCRIPT = Script(entries=tuple(Entry(id=name, part=PARTS[name], written=text) for name, text in WORDS.items()))


def changed_by(about, text):
    """By id: the new words, or None for a passage that is gone."""
    inputs = Inputs(protocol="", document="", source="", packs=(), script=SCRIPT)
    question = Question(id="q", about=about, topic="wording", words=WORDS[about], text="")
    entries = with_answer(inputs, question, text).script.entries
    return {one.id: None if one.removed else one.words for one in entries if one not in SCRIPT.entries}


@pytest.mark.parametrize(
    ("about", "text", "expected"),
    [
        ("I1", "Any of:\n- Men\n- Old", {"I1": "Any of:\n- Men\n- Old"}),
        ("I1", "- Men\n- Any of:\n  - A\n  - B", {"I1": "Men", "I2": "Any of:\n  - A\n  - B"}),
        ("I1", "Men; exclusion: Gout", {"I1": "Men", "E1": "Gout"}),
        ("I1", "exclusion: Gout", {"I1": None, "E1": "Gout"}),
        ("I1", "define frail as aged 80 or older", {"definition1": "frail: aged 80 or older"}),
        ("I1", "time zero: First order", {"time_zero": "First order\n- Washout"}),
        ("I1", "This is really time zero", {"I1": None, "time_zero": "Frail\n- Washout"}),
        ("I1", "O1: Death\nfollow-up: 30 days", {"O1": "Death", "follow_up1": "30 days"}),
        ("O1", "Primary outcome: death", {"O1": "Primary outcome: death"}),
        ("passage1", "arm: A given\narm: B given", {"passage1": None, "arm1": "A given", "arm2": "B given"}),
        ("passage1", "read it as the primary outcome", {"passage1": None, "O2": "Primary outcome: Men only"}),
    ],
)
def test_an_answer_changes_what_it_names_and_nothing_else(about, text, expected):
    assert changed_by(about, text) == expected


@pytest.mark.parametrize(("about", "text"), [("time_zero", "set it aside"), ("I1", "exclusion:"), ("passage1", "Men")])
def test_an_answer_that_would_lose_something_is_refused(about, text):
    with pytest.raises(InputError):
        changed_by(about, text)


def test_many_passages_take_few_questions_and_the_answers_can_be_saved(site, tmp_path):
    outcomes = ("Primary outcome: death within 90 days", "Secondary outcome: zest", "Secondary outcome: vim")
    text = with_analysis(outcomes, "Cox model. We gild lilies. We herd cats.", exclusion=(WARFARIN, LIVER))
    text += "\n## Other matters\nAll staff must wash. All doors must shut.\n"
    study = site.run(tmp_path / "study", text)
    asked = {one.about: one for one in study.questions()}
    assert {name: [each.about for each in one.covers] for name, one in asked.items()} == {
        "E1": [],
        "secondary": ["O2", "O3"],
        "method": ["analysis2", "analysis3"],
        "passages": ["passage1", "passage2"],
    }
    assert [asked[name].default for name in ("secondary", "method", "passages")] == [
        "set them aside",
        "make no estimate",
        None,
    ]
    study.answer(
        {
            "E1": "waive",
            "secondary": "default",
            "method": "analysis2: Adjusted for age\nset them aside",
            "passages": f"passage1: inclusion: {OLDER}\nset them aside",
        }
    )
    protocol = study.contracts().protocol
    assert [one.text for one in protocol.criteria] == [AGE, OLDER, WARFARIN, LIVER]
    assert set(protocol.set_aside) == {*outcomes[1:], "We herd cats.", "All doors must shut."}
    assert {(met, passed) for _, name, met, passed, *_ in products(study)["criterion_flags"] if name == "E1"} == {
        (None, True)
    }
    assert [one.name for one in protocol.analysis.covariates] == ["age"]

    study.save_answers(tmp_path / "answers.yaml")
    assert products(site.run(tmp_path / "again", text, answers=tmp_path / "answers.yaml")) == products(study)

    study.answer({"O2": "Secondary outcome: death within 30 days", "E1": "read it"})
    assert [(one.about, one.topic) for one in study.questions()] == [("E1", "record")]


def test_one_cause_is_one_question_and_nothing_is_asked_for_want_of_a_design(site, tmp_path):
    text = document([AGE], ["Prior zestitis", "Zestitis in the 30 days before time zero", "Given both within 0-9 h"])
    study = site.run(tmp_path / "study", text.replace("The first dose of either drug", "Whenever"))
    assert [(one.about, [each.about for each in one.covers]) for one in study.questions()] == [
        ("time_zero", []),
        ("E1", ["E2"]),
    ]


def test_three_of_a_kind_are_one_question_and_each_can_still_be_answered_otherwise(site, tmp_path):
    drugs = [f"{name} in the 9 days before time zero" for name in ("Warfarin", "Heparin", "Enoxaparin")]
    study = site.run(tmp_path / "study", document([], [*drugs, "Prior sepsis", "Prior asthma", "Prior gout"]))
    assert {"codes", "records"} <= {one.about for one in study.questions()}
    study.answer({"codes": "use those lists", "records": "E2: ordered\ngiven"})
    assert [(one.question.about, one.text) for one in study.revision.state.answered if "E" in one.question.about] == [
        *((name, "use that list") for name in ("E4", "E5", "E6")),
        *(("E1", "given"), ("E2", "ordered"), ("E3", "given")),
    ]


def test_an_analysis_with_no_outcome_is_asked_for_one(site, tmp_path):
    study = site.run(tmp_path / "study", f"{document()}\n## Analysis\nCox model.\n")
    study.answer({"outcome": "Death within 90 days"})
    assert [one.id for one in study.contracts().protocol.outcomes] == ["O1"]


def test_every_sentence_of_the_document_is_read_or_listed_whatever_the_answers(site, tmp_path):
    zero = "Time zero is whenever. Zesty folk sit it out. Aged 80 or older."
    text = document([AGE], ["Frail folk. Vim counts too."]).replace("The first dose of either drug", zero)
    study = site.run(tmp_path / "study", text)
    study.answer({"time_zero": "Time zero is the first dose of either drug"})
    study.answer({"E1": "Frail folk who are rather gaunt"})
    study.answer({"E1": "Men"})
    left = {each.words.rstrip("."): each.id for one in study.questions() for each in one.covers}
    assert set(left) == {"Zesty folk sit it out", "Aged 80 or older", "Vim counts too"}
    study.answer({left["Aged 80 or older"]: "read it as an exclusion criterion"})
    study.answer({"passages": "set them aside"})
    assert [one.text.rstrip(".") for one in study.contracts().protocol.criteria] == [AGE, "Men", "Aged 80 or older"]
    shown = " ".join(study.report().split())
    written = [one.written for one in study.revision.state.inputs.script.entries]
    assert [one for words in written for line in words.split("\n") for one in sentences(line) if one not in shown] == []

    study.save_answers(tmp_path / "answers.yaml")
    again = site.run(tmp_path / "again", text, answers=tmp_path / "answers.yaml")
    assert again.contracts().protocol == study.contracts().protocol


def test_a_passage_restated_under_another_part_moves_and_unread_notes_are_not_asked_again():
    script = Script(
        entries=(
            Entry(id="time_zero", part="time_zero", written="First dose.\n- Washout.\n- Men must wait."),
            Entry(id="arm1", part="arm", written="Naive: no warfarin fill in the prior year"),
        )
    )
    inputs = Inputs(protocol="", document="", source="", packs=(), script=script)
    zero = Question(id="q", about="time_zero", topic='the sentence "Men must wait."', words="", text="")
    arm = Question(id="r", about="arm1", topic="wording", words="", text="")
    given = [(zero, "First order."), (arm, "inclusion: No warfarin fill in the prior year")]
    assert {one.id: one.words for one in with_answers(inputs, given).script.entries if not one.removed} == {
        "time_zero": "First order.\n- Washout.",
        "passage1": "Men must wait.",
        "I1": "No warfarin fill in the prior year",
    }
    with pytest.raises(InputError, match="about arm1 is refused, so none of the 2 answers was applied"):
        with_answers(inputs, [given[0], (arm, "7")])
