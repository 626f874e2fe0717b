import json

import pytest
from scripted import (
    PLATELET_COUNT,
    ask,
    before,
    criterion,
    decision_in,
    doses,
    look_up,
    play,
    propose,
    right_reply,
    thing,
)
from studies import AGE, ARMS, LIVER, OLDER, PLATELETS, WARFARIN, document, edit, products

from vtharness import InputError, WaitingForAnswers
from vtharness.cli.main import main


def decisions(study):
    """Those that it takes to finish."""
    seen = []
    play(study, reply=lambda brief: seen.append(decision_in(brief)) or right_reply(brief))
    return seen


def test_the_commands_take_a_study_to_its_products_in_one_revision(prose, study, tmp_path, capsys):
    out, file = tmp_path / "played", tmp_path / "reply.json"
    assert main([*prose.arguments(out), "--reasoner", "external"]) == 3
    assert [main([name, str(out)]) for name in ("status", "questions", "log", "report")] == [0, 0, 0, 3]
    assert "outside agent" in capsys.readouterr().out
    for text, said in (("", "not JSON"), ("{}", "Not accepted")):
        file.write_text(text)
        assert main(["submit", str(out), str(file)]) == 2
        assert said in "".join(capsys.readouterr())
    code = 3
    while code == 3:
        main(["brief", str(out)])
        file.write_bytes(json.dumps(right_reply(capsys.readouterr().out.rpartition("# Brief")[2])).encode("utf-16"))
        code = main(["submit", str(out), str(file)])
    played = type(study)(out)
    assert code == 0 and products(played) == products(study) and len(played.log()) == 1
    assert main(["submit", str(out), str(file)]) == 2
    assert main(["log", str(out), "--exchanges"]) == 0 and "CriterionForm" in capsys.readouterr().out


@pytest.mark.slow
def test_a_revision_sends_only_what_it_changes(paused):
    study = paused(None)
    earlier = products(study)
    study.revise("I1", OLDER)
    with pytest.raises(WaitingForAnswers, match="outside agent"):
        study.product("attrition")
    assert decisions(study) == [OLDER]
    assert [one.number for one in study.log()] == [1, 2] and "flags of E1" not in study.revision.redone
    study.revise("arm2", "Warfarin: a dose of warfarin is given")
    assert decisions(study) == ["Warfarin: a dose of warfarin is given", "warfarin"]
    study.undo()
    study.undo()
    assert products(study) == earlier


@pytest.mark.slow
def test_status_asks_no_model_and_new_rows_need_none(own_prose, tmp_path):
    study = own_prose.run(tmp_path / "study", reasoner="external")
    play(study)
    sent = len(study.exchanges())
    own_prose.add_drug("X3", "2021-04-01", "Heparin 5000 units")
    assert "base cohort" in study.status().stale
    assert own_prose.run(study.path, reasoner="external").revision.state.results
    edit(own_prose.skill, "A flush is not", "A rinse is not")
    assert study.status().stale == {"products": "a skill changed"}
    assert len(study.exchanges()) == sent


def test_a_late_reply_is_refused(paused):
    study = paused(AGE)
    turn = study.brief()
    study.submit(json.dumps(right_reply(turn.text)), brief=turn.id)
    with pytest.raises(InputError, match="moved on"):
        study.submit(json.dumps(right_reply(turn.text)), brief=turn.id)


@pytest.mark.slow
def test_a_models_question_waits_for_a_person_whose_answer_it_is_then_shown(paused):
    study = paused(AGE)
    study.submit(json.dumps(ask("Age when?", "at time zero", "at admission")))
    assert play(study).waits_for == "answers"
    (question,) = study.questions()
    assert (question.about, question.default) == ("I1", None)
    with pytest.raises(InputError, match="Only a person"):
        study.submit(json.dumps({"answers": {question.id: "at time zero"}}))
    study.answer({question.id: "1"})
    assert 'Age when?": "at time zero"' in study.brief().text
    assert decisions(study) == [AGE] and products(study)


@pytest.mark.slow
def test_what_a_reading_leaves_out_is_confirmed_by_a_person_and_shown(paused):
    words = "Frail and aged 40 or older"
    study = paused(words, document([words]))
    study.submit(json.dumps(criterion("age", limit=(">=", 40), more={"left_out": ["Frail"]})))
    play(study)
    (question,) = study.questions()
    assert 'leaves out "Frail"' in question.text and not question.default
    study.answer({question.id: "1"})
    assert 'the model left out "Frail"' in study.report()


@pytest.mark.slow
def test_codes_from_a_models_own_knowledge_are_marked(paused):
    words = "Prior liver trouble"
    study = paused(words, document(exclusion=[words, LIVER]))
    reply = json.dumps(right_reply(f"## The passage (x)\n\n{json.dumps(LIVER)}"))
    study.submit(reply.replace("liver disease", "liver trouble").replace("K77", "K76"))
    play(study)
    own, given = study.report().split("\nE1, ")[1].split("\nE2, ")
    assert "from its own knowledge: ICD10CM K70-K76" in " ".join(own.split())
    assert "Model:" not in given.partition("Warnings")[0] and "A model added" in given


@pytest.mark.slow
def test_grounding_that_fails_is_a_question_whose_answer_is_a_hint(paused):
    study = paused("measurement")
    for _ in range(4):
        study.submit("{}")
    play(study)
    (question,) = study.questions()
    study.answer({question.id: "Results are in lab_results."})
    assert "Results are in lab_results." in study.brief().text
    assert decisions(study) == ["measurement", "platelets"] and products(study)


@pytest.mark.slow
def test_an_outline_that_fails_can_be_taken_from_the_headings(paused):
    study = paused("outline")
    for _ in range(4):
        study.submit("{}")
    with pytest.raises(InputError, match="not yet divided"):
        study.revise("I1", OLDER)
    study.answer({"protocol": "divide it by its headings"})
    assert decisions(study)[1:6] == [*ARMS, AGE, PLATELETS, LIVER]


@pytest.mark.slow
def test_an_agent_answers_with_options_and_is_named_for_it(paused):
    study = paused(None, document(exclusion=[WARFARIN]))
    (question,) = study.questions()
    assert "under 11" in study.brief().text or "about" in study.brief().text
    with pytest.raises(InputError, match="must be one of"):
        study.submit(json.dumps({"answers": {question.id: "Aged 1 or older"}}))
    assert study.submit(json.dumps({"answers": {question.id: "ordered"}})).waits_for == "nothing"
    assert "record: ordered (chosen by a model)" in study.report() and study.revision.by == "an outside agent"


@pytest.mark.parametrize(("verdict", "asks"), [("settled", False), ("default", True)])
@pytest.mark.slow
def test_a_choice_follows_a_skills_prose_only_with_a_quote_from_it(verdict, asks, own_prose, tmp_path):
    with own_prose.skill.open("a") as skill:
        skill.write("\n## Eligibility\n\nWhere a criterion does not say, a drug means an order.\n")
    study = own_prose.run(tmp_path / "study", document(exclusion=[WARFARIN]), reasoner="external")
    play(study, "choice")
    reply = propose(verdict=verdict, option="ordered", quote="every drug is ordered")
    assert "quote" in study.submit(json.dumps(reply)).fault
    study.submit(json.dumps(reply).replace("every drug is ordered", "a drug means an order"))
    assert [one.default for one in study.questions()] == ["ordered"] * asks
    assert asks or "record: ordered (chosen by a model)" in study.report()


@pytest.mark.slow
def test_a_log_cut_short_by_a_crash_loses_only_its_last_line(paused):
    study = paused(AGE)
    with (study.path / "exchanges.jsonl").open("a") as log:
        log.write('{"at": "2026')
    assert decisions(study)[0] == AGE and products(study)


@pytest.mark.slow
def test_where_the_grammar_reads_it_otherwise_a_person_chooses_with_counts(paused, study):
    played = paused(PLATELETS)
    reply = criterion("lowest", PLATELET_COUNT, limit=("<", 150, "10^9/L"), window=before(48, "hours"))
    played.submit(json.dumps(reply))
    play(played)
    (question,) = played.questions()
    assert "reads it otherwise" in question.text and len(question.counts) == 2
    played.answer({question.id: "take the built-in reasoner's reading"})
    assert played.contracts().protocol.criteria == study.contracts().protocol.criteria


@pytest.mark.slow
def test_an_undo_while_the_agent_is_awaited_stays_undone(paused):
    study = paused(None)
    earlier = products(study)
    study.revise("I1", OLDER)
    study.revise("E2", remove=True)
    study.undo()
    play(study)
    study.undo()
    assert products(study) == earlier


@pytest.mark.slow
def test_a_model_that_found_nothing_is_asked_again_by_run(paused, prose):
    study = paused("diagnosis")
    study.submit(json.dumps(propose(bindings=[])))
    assert play(study).waits_for == "answers"
    assert decisions(prose.run(study.path, reasoner="external")) == ["diagnosis"] and products(study)


def test_a_tables_row_numbers_are_no_part_of_its_criteria(paused):
    study = paused("outline", document(exclusion=[]) + f"\n## Exclusion\n| No. | Rule |\n|--|--|\n| 2 | {LIVER} |\n")
    assert study.brief().text.endswith(f'11 column 2: "Rule"\n12 column 2: "{LIVER}"')


@pytest.mark.slow
def test_events_must_name_admissions_as_the_stays_do_once_those_are_bound(paused):
    study, words = paused("drug"), "In hospital at time zero"
    study.submit(json.dumps(propose(bindings=[doses(encounter="outcome")])))
    play(study)
    study.revise("I1", words)
    study.submit(json.dumps(criterion("in_encounter", thing("encounter", "hospital"))))
    assert "same ids" in play(study, "drug").fault
    assert play(study).waits_for == "nothing"
    assert study.contracts().grounding.bindings["doses"].fields["encounter"] == "stay"


@pytest.mark.slow
def test_a_local_code_is_the_models_own_unless_it_was_shown_it(paused):
    study = paused("platelets")
    study.submit(json.dumps(look_up(*(("frequent_values", "lab_results", "test", code) for code in ("PLT", "THR9")))))
    study.submit(json.dumps(propose(searches=[{"binding": "labs", "codes": ["PLT", "THR9"]}])))
    assert "took from its own knowledge: THR9, to find platelets" in study.report()
