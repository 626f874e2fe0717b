"""An answer, a reading or an approval must not outlive what it was about."""

import pytest
from studies import WARFARIN, Site, document, edit, products

from vtharness import InputError, Study
from vtharness.reasoners.briefs import ReadTask
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner

STRAY = "\n## Notes\n- Warfarin given in the 30 days before time zero\n"


@pytest.fixture
def place(tmp_path):
    return Site.make(tmp_path / "site")


def ids(study):
    return [criterion.id for criterion in study.contracts().protocol.criteria]


def test_a_revision_reads_no_other_passage_again(place, tmp_path, monkeypatch):
    study, tasks, propose = place.run(tmp_path / "study"), [], BuiltinReasoner.propose
    monkeypatch.setattr(
        BuiltinReasoner, "propose", lambda self, brief: tasks.append(brief.task) or propose(self, brief)
    )
    study.revise("I1", "Aged 70 or older")
    assert [task.words for task in tasks if isinstance(task, ReadTask)] == ["Aged 70 or older"]


def test_an_answer_about_names_lapses_when_the_data_gains_another(place, tmp_path):
    place.add_drug("X3", "2021-04-01", "Heparin irrigation")
    study = place.run(tmp_path / "study")
    study.answer({"arms": "keep"})
    place.add_drug("X3", "2021-02-01", "Heparin placebo")
    (question,) = place.run(study.path).questions()
    assert "Heparin placebo" in question.text


def test_an_accepted_default_follows_the_skills_default(place, tmp_path):
    text = document(exclusion=[WARFARIN])
    study = place.run(tmp_path / "study", text, accept_defaults=True)
    with place.skill.open("a") as skill:
        skill.write("\n## Eligibility\n```yaml\nchoices: {record: {default: ordered}}\n```\n")
    assert "flags of E1" in study.status().stale
    assert place.run(study.path, text, accept_defaults=True).revision.state.answered[0].text == "ordered"


def test_a_refiled_passage_goes_when_its_words_go(place, tmp_path):
    study = place.run(tmp_path / "study", document() + STRAY)
    study.answer({"passage1": "read it as an exclusion criterion"})
    study.save_answers(tmp_path / "answers.yaml")
    assert ids(place.run(study.path, document() + STRAY)) == ["I1", "E1", "E2", "E3"]
    assert ids(place.run(tmp_path / "same", document() + STRAY, answers=tmp_path / "answers.yaml"))[-1] == "E3"
    assert ids(place.run(tmp_path / "other", document(), answers=tmp_path / "answers.yaml"))[-1] == "E2"
    assert ids(place.run(study.path, document())) == ["I1", "E1", "E2"]


def test_a_skill_that_no_longer_loads_ends_the_approval(place, tmp_path):
    study = place.run(tmp_path / "study")
    study.approve("Ann")
    edit(place.skill, "bindings:", "bindngs:")
    assert study.status().stale
    assert study.status().approval is None


def test_an_edited_unit_factor_makes_a_computed_value_stale(place, tmp_path):
    study = place.run(tmp_path / "study", document(["Any eGFR above 50 mL/min/1.73m2 before time zero"]))
    facts = "measurements: {creatinine: {unit: mg/dL, equals: {umol/L: 44}}}"
    with place.skill.open("a") as skill:
        skill.write(f"\n## Interpretation\n```yaml\n{facts}\n```\n")
    assert "flags of I1" in study.status().stale


def test_a_refresh_keeps_the_results_of_earlier_revisions(place, tmp_path, monkeypatch):
    monkeypatch.setattr("vtharness.sources.files.fingerprint", lambda paths: "unchanging")
    study = place.run(tmp_path / "study")
    before = products(study)
    place.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    assert products(place.run(study.path)) == before
    assert place.run(study.path, refresh=True).diff().patients["entered the base cohort"] == 1
    study.undo()
    assert products(study) == before


@pytest.mark.parametrize("slip", ["7", "default", "yes"])
def test_a_slip_never_replaces_the_protocols_words(place, tmp_path, slip):
    study = place.run(tmp_path / "study", document(exclusion=["Frail"]))
    with pytest.raises(InputError, match="does not answer"):
        study.answer({"E1": slip})
    assert study.questions()[0].words == "Frail"


def test_a_suggested_code_list_is_used_only_when_chosen(place, tmp_path):
    study = place.run(tmp_path / "study", document(exclusion=["History of liver disease"]), accept_defaults=True)
    assert "model-labelled" in study.questions()[0].text
    study.answer({"E1": 1})
    assert study.explain("X2").criteria[1].met is True


def test_results_that_cannot_be_read_as_numbers_are_asked_about(place, tmp_path):
    labs = place.source / "lab_results.csv"
    labs.write_text(labs.read_text().replace(",10^9/L", " giant,10^9/L"))
    assert "no numbers of platelets" in [question.topic for question in place.run(tmp_path / "study").questions()]


def test_dates_bound_as_timestamps_are_asked_about(place, tmp_path):
    edit(place.skill, "time: charted, encounter: stay, name: drug", "time: CAST(charted AS DATE), name: drug")
    assert [one.topic for one in Study(place.run(tmp_path / "study").path).questions()] == ["midnights of doses"]
