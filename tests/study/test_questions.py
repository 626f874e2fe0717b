"""Each local decision is asked, and each option's counts are what answering so really gives."""

from collections import Counter

import pytest
from studies import AGE, ARMS, LIVER, OLDER, WARFARIN, copy_of, document, edit, products

from vtharness.contracts.errors import InputError, WaitingForAnswers

ALTERNATIVES = """---
name: ward
description: One table of doses, with two ids and two times.
---

## Grounding

```yaml
bindings:
{}
```
"""
BINDING = """  {name}:
    kind: drug
    records: [given]
    table: ward_doses
    traits: {{{trait}: {option}}}
    fields: {{patient: {patient}, time: {time}, name: drug}}"""
# Charts c1 and c2 are one person. The doses on c3 were charted in one order and scanned in the other.
WARD_DOSES = """chart,person,charted,scanned,drug
c1,p1,2021-01-01 08:00,2021-01-01 08:05,Enoxaparin
c2,p1,2021-06-01 08:00,2021-06-01 08:05,Heparin
c3,p2,2021-01-01 08:00,2021-01-03 08:00,Enoxaparin
c3,p2,2021-01-02 08:00,2021-01-02 08:05,Heparin
c4,p3,2021-01-01 08:00,2021-01-01 08:05,Heparin
"""


def per_arm(enoxaparin, heparin):
    return {"Enoxaparin": enoxaparin, "Heparin": heparin}


def really_counted(study, question, option, tmp_path):
    """Answers on a copy, and counts those who pass the criterion, or else the base cohort."""
    copy = copy_of(study, tmp_path / f"answered {option}")
    copy.answer({question.id: option})
    found = products(copy)
    failed = {
        patient for patient, name, _, passed, *_ in found["criterion_flags"] if name == question.about and not passed
    }
    arms = Counter(arm for patient, arm, _ in found["cohort_index"] if patient not in failed)
    return per_arm(arms["Enoxaparin"], arms["Heparin"])


def the_question(study, tmp_path, about, options, default):
    (question,) = study.questions()
    assert (question.about, question.options, question.default) == (about, options, default)
    assert question.text and question.counted
    assert question.counts == {option: really_counted(study, question, option, tmp_path) for option in options}
    return question


def test_order_or_dose_in_a_criterion(waiting, tmp_path):
    question = the_question(waiting, tmp_path, "E1", ("given", "ordered"), "given")
    assert question.words == WARFARIN
    assert question.counts["given"]["Heparin"] > question.counts["ordered"]["Heparin"]


def test_order_or_dose_in_the_arms(site, tmp_path):
    arms = ["Enoxaparin: start enoxaparin", "Heparin: start heparin"]
    text = document([], [], arms).replace("The first dose of either drug", "First exposure to either drug")
    question = the_question(site.run(tmp_path / "study", text), tmp_path, "arms", ("given", "ordered"), "given")
    assert all(arm in question.words for arm in arms)
    assert question.counts["given"] != question.counts["ordered"]


@pytest.mark.parametrize(
    ("trait", "field", "counts"),
    [
        ("patient id", "patient", {"chart": per_arm(2, 2), "person": per_arm(2, 1)}),
        ("time of a dose", "time", {"charted": per_arm(2, 1), "scanned": per_arm(1, 2)}),
    ],
)
def test_which_id_is_the_patient_and_which_time_anchors(own_site, tmp_path, trait, field, counts):
    (own_site.source / "ward_doses.csv").write_text(WARD_DOSES)
    usual = {"patient": "person", "time": "charted"}
    bindings = [BINDING.format(name=f"by_{one}", trait=trait, option=one, **usual | {field: one}) for one in counts]
    own_site.skill.write_text(ALTERNATIVES.format("\n".join(bindings)).replace("name: ward", "name: demo-tables"))
    study = own_site.run(tmp_path / "study", document([], []), accept_defaults=True)
    question = the_question(study, tmp_path, "time_zero", tuple(counts), None)
    assert question.counts == counts
    assert trait in question.text
    assert question.words == "The first dose of either drug."


def test_a_concept_that_matches_nothing(site, tmp_path):
    words = "Apixaban given in the 30 days before time zero"
    question = the_question(site.run(tmp_path / "study", document([], [words])), tmp_path, "E1", ("keep",), "keep")
    assert question.words == words
    assert '"apixaban" matches no row' in question.text


def test_a_suspicious_match(own_site, tmp_path):
    own_site.add_drug("X3", "2021-03-05", "Heparin topical gel")
    study = own_site.run(tmp_path / "study", document([], []))
    question = the_question(study, tmp_path, "arms", ("keep", "leave them out"), "keep")
    assert "Heparin topical gel" in question.text
    assert question.counts["keep"]["Heparin"] == question.counts["leave them out"]["Heparin"] + 1


def test_a_criterion_that_removes_everyone(site, tmp_path):
    study = site.run(tmp_path / "study", document(["Aged 110 or older"], [LIVER]))
    question = the_question(study, tmp_path, "I1", ("keep",), "keep")
    assert (question.words, question.counts) == ("Aged 110 or older", {"keep": per_arm(0, 0)})
    assert not study.answer({question.id: AGE}).questions
    assert any(eligible for _, _, eligible, _ in products(study)["eligibility"])


def test_all_that_can_be_known_is_asked_in_one_round_and_defaults_go_on_the_record(site, tmp_path):
    exclusion = ["Zorbly frobnicated at times", WARFARIN, "Apixaban in the 30 days before time zero"]
    text = document(["Aged 110 or older"], exclusion)
    study = site.run(tmp_path / "study", text)
    asked = study.questions()
    assert [(one.about, one.topic) for one in asked] == [
        ("I1", "empty cohort"),
        ("E1", "wording"),
        ("E2", "record"),
        ("E3", "record"),
        ("E3", "no match of apixaban"),
    ]
    state = site.run(study.path, text, accept_defaults=True).revision.state
    assert [one.id for one in state.questions] == [asked[1].id]
    assert {(one.question.id, one.text, one.origin) for one in state.answered} == {
        (one.id, one.default, "default") for one in asked if one.default
    }
    assert not study.answer({asked[1].id: LIVER}).questions


def test_a_study_that_waits_shows_no_earlier_products(study, tmp_path):
    assert study.revise("exclusion", WARFARIN).questions
    assert products(study) == {}
    assert not list(study.path.glob("contracts/*")) + list(study.path.glob("sql/*"))
    for refused in (
        lambda: study.product("eligibility"),
        lambda: study.export(tmp_path / "export"),
        lambda: study.approve("Ada"),
        lambda: study.explain("X2"),
        study.replay,
    ):
        with pytest.raises(WaitingForAnswers):
            refused()


def test_an_answer_stays_while_its_words_stand(waiting):
    waiting.answer({"E1": "ordered"})
    assert not waiting.revise("I1", OLDER).questions
    assert [one.text for one in waiting.revision.state.answered] == ["ordered"]
    (question,) = waiting.revise("E1", WARFARIN.replace("30", "60")).questions
    assert question.topic == "record"


def test_a_mistyped_option_does_not_replace_the_protocols_words(waiting):
    with pytest.raises(InputError, match="given; ordered"):
        waiting.answer({"E1": "giveen"})
    assert waiting.revision.number == 1


def test_saved_answers_carry_to_another_run(site, waiting, tmp_path):
    file = tmp_path / "answers.yaml"
    waiting.answer({"E1": "ordered"})
    waiting.revise("I1", OLDER)
    waiting.save_answers(file)
    other = site.run(tmp_path / "other", document([AGE], [WARFARIN], ARMS), answers=file)
    assert products(other) == products(waiting) != {}

    moved = site.run(tmp_path / "moved", document([AGE], [LIVER, WARFARIN]), answers=file)
    assert [(one.question.about, one.text) for one in moved.revision.state.answered] == [("E2", "ordered")]

    edit(tmp_path / "other.md", "30 days", "60 days")
    said = []
    reworded = site.run(tmp_path / "reworded", (tmp_path / "other.md").read_text(), answers=file, progress=said.append)
    assert [one.about for one in reworded.questions()] == ["E1"]
    assert any("Not using the saved answer" in line for line in said)
