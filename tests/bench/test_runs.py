import json
import shutil
from functools import partial

import duckdb
import pytest
import yaml

from vtharness.bench import attempts, grounding, runner, workers, workflows
from vtharness.bench.folder import Folder
from vtharness.bench.tasks import tasks
from vtharness.bench.truth import task_named
from vtharness.contracts.errors import InputError
from vtharness.study.study import Study

ONE = ("--protocols", "heparins-arthroplasty")


def figures(tmp_path, policy="staged"):
    return json.loads((tmp_path / "run/report.json").read_text())["policies"][policy]


def complete(tmp_path, policy="staged"):
    return [one["complete"] for one in figures(tmp_path, policy)["deliveries"].values()]


@pytest.mark.parametrize(
    ("hospital", "protocol"),
    [("clinical", "antibiotics-kidney"), ("federated", "ulcer-landmark"), ("enterprise", "fibrillation-women")],
)
@pytest.mark.slow
def test_a_slice_is_complete(bench, tmp_path, hospital, protocol):
    said = bench("--protocols", protocol, hospital=hospital)
    assert complete(tmp_path) == [1, 1]
    assert (tmp_path / "run/report.txt").read_text() in said.out
    assert ("catalog reading" in said.out) == (hospital == "enterprise")


@pytest.mark.slow
def test_a_run_resumes_after_its_last_delivery(bench, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(attempts, "clarify", interrupted)
        bench(*ONE, code=1)
    monkeypatch.setattr(attempts, "start", interrupted)
    first = bench("run", *ONE)
    assert complete(tmp_path) == [1, 1]
    monkeypatch.setattr(attempts, "clarify", interrupted)
    assert bench(*ONE).out == first.out


def test_a_policy_that_shows_no_binding_scores_zero_with_its_cause(bench, tmp_path):
    said = bench(*ONE, "--knowledge", "schema-only", "--repeats", 2)
    assert figures(tmp_path, "schema-only")["deliveries"]["revised"]["causes"] == {"error": 2}
    assert "describe no table" in " ".join(said.out.split()) and "pass^2" in said.out
    assert len((tmp_path / "run/deliveries.csv").read_text().splitlines()) == 1 + 2 * 2


def test_prose_only_skills_give_the_builtin_reasoner_nothing(bench, tmp_path):
    bench(*ONE, prose_only=True)
    skill = (tmp_path / "run/skills/hospital-simple/simple-medications/SKILL.md").read_text()
    assert "medication_doses" in skill and "```" not in skill
    assert complete(tmp_path) == [0, 0]


def test_a_full_disk_is_not_a_zero(bench, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Study, "run", full)
    assert "No space" in bench(*ONE, code=1).err
    assert not list(tmp_path.rglob("first.json"))


def interrupted_query(*_, **__):
    raise RuntimeError("Query interrupted")


def wrapped_interrupt(*_, **__):
    try:
        raise RuntimeError("Any words") from KeyboardInterrupt()
    except RuntimeError as error:
        raise InputError("The query failed.") from error


@pytest.mark.parametrize("interrupted", [interrupted_query, wrapped_interrupt])
@pytest.mark.parametrize("stage", [(Study, "run"), (workflows, "_computed")], ids=["study", "copy"])
def test_ctrl_c_in_a_query_is_not_a_zero(built, tmp_path, monkeypatch, stage, interrupted):
    folder = Folder(tmp_path, built("simple").settings)
    (tmp_path / "hospitals").symlink_to(built("simple").path / "hospitals")
    monkeypatch.setattr(*stage, interrupted)
    with pytest.raises((RuntimeError, InputError)):
        workflows.Workflow("staged", "simple", ONE[1]).run(folder)
    assert not list(tmp_path.rglob("first.json"))


def test_a_narrower_run_says_that_it_replaces_the_report(bench):
    def said(*protocols):
        return bench("--knowledge", "schema-only", "--protocols", *protocols).err

    assert "replaces" not in said("heparins-medical") + said("heparins-medical", "heparins-cancer")
    assert "replaces a report with 1 task that" in said("heparins-cancer")


@pytest.mark.slow
def test_grounding_scores_the_tables_that_are_read(bench, tmp_path, monkeypatch):
    right = next(task for task in grounding.grounding_tasks() if task.hospital == "clinical" and len(task.tables) > 1)
    other = right.model_copy(update={"tables": (right.tables[0], "unread")})
    monkeypatch.setattr(runner, "grounding_tasks", lambda: [right, other])
    bench("grounding", hospital="clinical")
    found = json.loads((tmp_path / "run/grounding.json").read_text())["grounding"]["staged"]
    assert (found["exact"], found["recall"]) == (1, 0.75)
    assert found["precision"] == pytest.approx((1 + 1 / len(right.tables)) / 2)


def test_workers_return_results_and_pass_errors_on():
    names = [task.name for task in tasks()[:2]]
    jobs = {name: partial(task_named, name) for name in [*names, "no-such"]}
    found = {}
    with pytest.raises(InputError, match="no-such"):
        found.update(workers.completed(jobs, 2))
    assert found and all(task.name == name for name, task in found.items())


def test_a_folder_keeps_its_settings(command, tmp_path):
    def run(*arguments, code):
        small = ("--hospitals", "simple", "--knowledge", "schema-only", "--jobs", 1, *ONE)
        return command("bench", "--out", tmp_path / "run", "--patients", 12, *small, *arguments, code=code).err

    assert "Built simple-relabelled.duckdb" in run(code=0)
    assert "patients 12, and this run has 13" in run("--patients", 13, code=2)
    assert "seed 1, and this run has 2" in run("--seed", 2, code=2)
    assert "reasoner builtin" in run("--reasoner", "external", code=2)
    next(tmp_path.rglob("first.json")).write_text("{")
    assert "first.json is damaged" in run(code=2)
    (tmp_path / "run/settings.json").unlink()
    shutil.move(tmp_path / "run/.lock", tmp_path / "run/notes.txt")
    assert "not a benchmark run" in run(code=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bench --hospitals big", 'no synthetic hospital "big"'),
        ("bench --protocols aspirin", 'no benchmark protocol "aspirin"'),
        ("bench --knowledge some", 'no knowledge policy "some"'),
        ("bench --reasoner oracle", 'no reasoner "oracle"'),
        ("bench --repeats 0", "--repeats must be"),
        ("bench --jobs 0", "--jobs must be"),
        ("bench --seed -1 run", "--seed must be"),
        ("bench --patients 50001", "the limit is 50,000"),
        ("synth big", 'no synthetic hospital "big"'),
        ("synth simple --patients 0", "--patients must be"),
        ("synth simple --patients 1000001", "the limit is 1,000,000"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(command, tmp_path, arguments, cause):
    assert cause in command(*arguments.split(), "--out", tmp_path / "new", code=2).err
    assert not (tmp_path / "new").exists()


def test_synth_writes_a_hospital_or_its_copy_and_never_overwrites(command, tmp_path):
    def ids(name, *arguments):
        assert "hospital-simple" in command("synth", "simple", "--out", tmp_path / name, *arguments).out
        with duckdb.connect(tmp_path / name, read_only=True) as db:
            return {one for (one,) in db.sql("SELECT patient_id FROM patients").fetchall()}

    original, copy = ids("a.duckdb", "--patients", 20), ids("b.duckdb", "--patients", 20, "--relabelled")
    assert len(original) == len(copy) == 20 and not original & copy
    assert "not overwritten" in command("synth", "simple", "--out", tmp_path / "a.duckdb", code=2).err


def test_the_tasks_are_handed_out_whole(command, tmp_path):
    command("bench", "tasks", "--to", tmp_path)
    listed = yaml.safe_load((tmp_path / "tasks.yaml").read_text())["tasks"]
    assert len(listed) == 24 and all((tmp_path / one["protocol"]).is_file() for one in listed.values())
    assert listed["heparins-medical"]["clarification"][2]["subject"] == "time_zero"
    assert listed["heparins-medical"]["criteria"] == ["I1", "I2", "I3", "E1", "E2"]
    assert (tmp_path / "skills/hospital-enterprise/enterprise-doses/SKILL.md").is_file()
    assert "docs/semantics.md" in (tmp_path / "tasks.yaml").read_text()
    assert "not an empty folder" in command("bench", "tasks", "--to", tmp_path, code=2).err
