import json
from importlib.resources import files

import pytest
from studies import AGE, document

import vtharness


def checked(tmp_path, **parts):
    (tmp_path / "protocol.md").write_text(document(**parts))
    return vtharness.check(tmp_path / "protocol.md")


def test_the_template_is_read_whole_runs_and_is_never_overwritten(cli, site, tmp_path):
    file = tmp_path / "mine.md"
    cli("new", file)
    shown = cli("check", file).out
    assert "Criteria read: 4 of 4. 0 questions." in shown and "Warnings" not in shown
    cli(*site.arguments(tmp_path / "study", file))
    assert "exists already" in cli("new", file, code=2).err
    assert "Markdown" in cli("new", tmp_path / "mine.docx", code=2).err


def test_each_criterion_has_a_status_and_any_question_exits_with_three(cli, tmp_path):
    statuses = {
        "Warfarin in the 30 days before time zero": "read",
        "Warfarin given": "asks",
        "Creatinine above 2 in the 7 days before time zero": "asks",
        "Severe frailty": "asks",
        "Unable to give informed consent": "not_computable",
    }
    (tmp_path / "protocol.md").write_text(document([], list(statuses)))
    found = json.loads(cli("check", tmp_path / "protocol.md", "--json", code=3).out)
    assert {one["text"]: one["status"] for one in found["criteria"]} == statuses
    assert [bool(one["readback"]) for one in found["criteria"]] == [True, True, True, False, True]
    assert sorted(one["about"] for one in found["questions"]) == ["E2", "E3", "E4"]
    assert "does not say when" in cli("check", tmp_path / "protocol.md", code=3).out


def test_criteria_are_checked_even_with_no_arms(tmp_path):
    found = checked(tmp_path, arms=[], exclusion=[])
    assert [one.status for one in found.criteria] == ["read"] and [one.about for one in found.questions] == ["arms"]


def sodium(test):
    return f"Most recent sodium {test} mmol/L in the 2 days before time zero"


def warfarin(days):
    return f"Warfarin given in the {days} days before time zero"


@pytest.mark.parametrize(
    ("inclusion", "exclusion", "contradicts"),
    [
        (AGE, "Aged 18 or older", True),
        (AGE, "Aged 41 or older", False),
        ("Aged over 40", "Aged 41 or older", True),
        ("Women aged 40 or older", "Women", True),
        ("Women", "Men", False),
        (sodium("above 140"), sodium("at least 140"), True),
        (sodium("at least 140"), sodium("above 140"), False),
        (warfarin(30), warfarin(90), True),
        (warfarin(90), warfarin(30), False),
    ],
)
def test_contradictions(inclusion, exclusion, contradicts, tmp_path):
    warnings = checked(tmp_path, inclusion=[inclusion], exclusion=[exclusion]).warnings
    assert any("I1 and E1 contradict" in one for one in warnings) == contradicts


@pytest.mark.parametrize(
    ("exclusion", "said"),
    [
        ("Warfarin given in the 2 days after time zero", "immortal-time"),
        ("Heparin given on or before time zero", "removes all of the arm Heparin"),
        ("Heparin given before time zero", None),
    ],
)
def test_other_faults_of_design(exclusion, said, tmp_path):
    washout, *others = checked(tmp_path, exclusion=[exclusion]).warnings
    assert "no washout" in washout and [said in one for one in others] == [True] * bool(said)


def test_an_offered_code_list_names_its_origin(tmp_path):
    found = checked(tmp_path, inclusion=[], exclusion=["Prior asthma", "Prior Charlson dementia", "Prior statins"])
    own, published, drugs = (one.readback for one in found.criteria)
    assert {one.status for one in found.criteria} == {"read"} and not found.questions
    assert "J45" in own and "model-labelled list" in own and "list from Quan 2005" in published
    assert "model-labelled list: atorvastatin" in drugs


def test_variants_and_what_an_outcome_takes_for_granted_are_shown(cli):
    shown = cli("check", files("vtharness.protocols") / "tutorial.md").out
    assert "Variant Three years: every outcome's horizon is 1095 days" in shown and "Note on O1: " in shown
