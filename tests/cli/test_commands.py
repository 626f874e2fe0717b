"""Each command's output and exit code: 0 done, 1 failed, 2 bad input, 3 waiting for answers."""

import json
from pathlib import Path

import pytest
from studies import AGE, LIVER, OLDER, PRODUCTS, WARFARIN, contents, document, products

from vtharness.study.study import Study


def test_a_run_waits_is_answered_and_passes_its_answers_on(cli, site, tmp_path):
    protocol, study, saved = tmp_path / "protocol.md", tmp_path / "study", tmp_path / "answers.yaml"
    protocol.write_text(document([], [WARFARIN]))
    shown = cli(*site.arguments(study, protocol), code=3).out
    (question,) = json.loads(cli("questions", study, "--json").out)
    assert {"id", "about", "text", "options", "default"} <= set(question)
    assert question["id"] in shown and WARFARIN in shown and "vtharness answer" in shown
    for option, counts in question["counts"].items():
        (line,) = (line for line in shown.splitlines() if f". {option}" in line and "Heparin" in line)
        assert f"Enoxaparin {counts['Enoxaparin']}, Heparin {counts['Heparin']}" in line

    assert "Revision 2" in cli("answer", study, question["id"], "2", "--by", "Ada").out
    assert json.loads(cli("questions", study, "--json").out) == []
    assert json.loads(cli("questions", study, "--json", "--answered").out)[0]["answer"] == "ordered"
    log = cli("log", study).out
    assert f"Asked: {question['id']}" in log and f"Answered: {question['id']}" in log and "by Ada" in log

    cli("questions", study, "--save", saved)
    cli(*site.arguments(tmp_path / "other", protocol), "--answers", saved)
    assert products(Study(tmp_path / "other")) == products(Study(study))


def test_revise_diff_approve_export_undo_replay_and_explain(cli, study, tmp_path):
    first, before = products(study), contents(study.path)
    preview = cli("revise", study.path, "I1", OLDER, "--preview").out
    assert contents(study.path) == before
    cli("revise", study.path, "I1", OLDER, "--why", "The reviewer asked")
    lost = study.changed_patients()["patient_id"].to_pylist()
    diff = cli("diff", study.path, "--patients").out
    for shown in (preview, diff):
        assert "I1: changed" in shown and f"{len(lost)} ceased to be eligible" in shown
    assert all(patient in diff and patient not in preview for patient in lost)

    assert study.revision.hash in cli("approve", study.path, "--by", "Ada").out
    for command in (["status"], ["report"], ["export", "--to", tmp_path / "export"]):
        assert "approved by Ada" in cli(command[0], study.path, *command[1:]).out
    assert {f"{name}.csv" for name in PRODUCTS} < set(contents(tmp_path / "export"))

    assert "Restored revision 1" in cli("undo", study.path).out
    assert products(study) == first
    assert json.loads(cli("status", study.path, "--json").out)["approval"] is None
    log = cli("log", study.path).out
    assert "The reviewer asked" in log and "Approved by Ada" in log
    assert "match their recorded hashes" in cli("replay", study.path).out
    explained = cli("explain", study.path, "X2").out
    assert "lab_results" in explained and "2021-03-04 18:00" in explained


def test_changed_data_shows_in_status_marks_the_export_and_fails_the_replay(cli, own_site, tmp_path):
    study = own_site.run(tmp_path / "study", document([AGE], []))
    own_site.add_drug("X3", "2021-03-05", "Heparin 5000 units")
    assert "table drug_chart changed" in cli("status", study.path).out
    out, err = cli("export", study.path, "--to", tmp_path / "export")
    assert "STALE" in out and err.startswith("Warning:")
    assert "drug_chart" in cli("replay", study.path, code=1).err


def test_a_revision_says_when_the_protocol_file_has_been_edited_meanwhile(cli, own_site, tmp_path):
    study = own_site.run(tmp_path / "study", document([AGE], []))
    assert "STALE" not in cli("revise", study.path, "I1", "Aged 50 or older").out
    Path(study.revision.state.inputs.protocol).write_text(document([AGE], [LIVER]))
    assert "STALE" in cli("revise", study.path, "I1", "Aged 60 or older").out


def test_a_study_that_waits_exits_with_3_wherever_products_are_needed(cli, waiting, tmp_path):
    for command, *rest in (["report"], ["replay"], ["diff"], ["explain", "X2"], ["approve", "--by", "Ada"]):
        cli(command, waiting.path, *rest, code=3)
    cli("export", waiting.path, "--to", tmp_path / "export", code=3)
    assert not (tmp_path / "export").exists()
    assert "waiting for 1 answer" in cli("status", waiting.path).out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["revise", "E9", AGE], 'no "E9"'),
        (["revise", "E1"], "Give the new words"),
        (["revise", "E1", "   "], "Give the new words"),
        (["revise", "E1", AGE, "--remove"], "Give the new words"),
        (["revise", "E1", "--before", "I1"], "another exclusion"),
        (["revise", "time_zero", "--remove"], "needs a time zero"),
        (["answer", "q0000000", "given"], 'no question "q0000000"'),
        (["undo"], "no earlier revision"),
        (["diff", "1", "9"], "no revision 9"),
        (["approve", "--by", " "], "name"),
        (["approve"], "--by"),
        (["explain", "nobody"], "Check the id"),
        (["export", "--to", "unused", "--format", "xlsx"], "xlsx"),
        (["replay", "--source", "no-such-folder"], "does not exist"),
        (["questions", "--save", "no-such-folder/answers.yaml"], "no-such-folder"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(cli, study, tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    before = contents(tmp_path)
    assert said in cli(words[0], study.path, *words[1:], code=2).err
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "words",
    [
        "questions",
        "answer q1 given",
        "revise E1 --remove",
        "status",
        "report",
        "log",
        "diff",
        "undo",
        "approve --by Ada",
        "replay",
        "explain X2",
    ],
)
def test_a_missing_or_damaged_study_exits_with_2(cli, tmp_path, words):
    command, *rest = words.split()
    assert "not a study" in cli(command, tmp_path / "missing", *rest, code=2).err
    (tmp_path / "study.duckdb").write_text("Not a database")
    assert "damaged" in cli(command, tmp_path, *rest, code=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["study.duckdb"]


@pytest.mark.parametrize("option", ["--source", "--skills", "--answers", "--reasoner"])
def test_a_run_with_something_missing_exits_with_2_and_leaves_no_folder(cli, site, tmp_path, option):
    assert "no-such-thing" in cli(*site.arguments(tmp_path / "study"), option, "no-such-thing", code=2).err
    assert list(tmp_path.iterdir()) == []


def test_a_malformed_answers_file_is_named(cli, site, tmp_path):
    (tmp_path / "answers.yaml").write_text("answers: [{about: E1}]")
    said = cli(*site.arguments(tmp_path / "study"), "--answers", tmp_path / "answers.yaml", code=2).err
    assert "answers.yaml" in said


def test_out_on_a_folder_that_is_not_a_study_exits_with_2(cli, site, tmp_path):
    (tmp_path / "report.txt").write_text("mine")
    assert "not a study" in cli(*site.arguments(tmp_path), code=2).err
    assert "not a study" in cli("demo", "--out", tmp_path, code=2).err
    assert contents(tmp_path) == {"report.txt": b"mine"}


def test_a_password_in_the_source_is_neither_shown_nor_stored(cli, site, tmp_path):
    """The address names no host and no driver that exists, so nothing is contacted."""
    out, err = cli(*site.arguments(tmp_path / "study"), "--source", "nosuchdriver://ada:hunter2@/records", code=2)
    assert "hunter2" not in out + err
    assert not any(b"hunter2" in held for held in contents(tmp_path).values())


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), RuntimeError("Query interrupted")], ids=repr)
def test_ctrl_c_is_no_crash(stop, cli, study, monkeypatch):
    def interrupted(*_):
        raise stop

    monkeypatch.setattr("vtharness.sources.duck.DuckEngine.query", interrupted)
    assert "Stopped" in cli("revise", study.path, "I1", "Aged 50 or older", code=1).err
