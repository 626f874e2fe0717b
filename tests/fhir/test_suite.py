"""Whole runs of `bench fhir` on Medplum, with each kind of agent."""

import asyncio
import json
import re

import pytest
from fhir_server import seed
from loopback import Loopback
from mcp import Client as Agent
from studies import edit

from vtharness.bench.fhir import SETTINGS
from vtharness.bench.fhir.replies import STEPS, fault_of_note, handbook
from vtharness.bench.fhir.tasks import drawn
from vtharness.cli.fhir_suite import outside
from vtharness.cli.main import main
from vtharness.fhir.proposals import leaves
from vtharness.mcp.fhir import server_for_suite

slow = pytest.mark.slow

NOTE = "Search by name first, then compare the birth dates."


def finish(outcome, *values):
    return {"reply": {"action": "finish", "outcome": outcome, "values": values}}


def calls(*some):
    return {"reply": {"action": "call", "calls": some}}


def remember(note):
    return {"reply": {"action": "remember", "note": note}}


@pytest.fixture
def bench(medplum, tmp_path, capsys):
    def run(*options, out="run"):
        code = main(["bench", "fhir", medplum.url, "--out", str(tmp_path / out), *options])
        return code, "".join(capsys.readouterr())

    return run


@slow
def test_the_reference_run_is_labelled_repeats_and_clears_up(bench, medplum, tmp_path):
    options = ("--tasks", "find-roster", "order-delete-draft", "move-plain", "--repeats", "2")
    code, said = bench(*options)
    assert code == 0 and "only check the harness" in said
    scores = json.loads((tmp_path / "run/report.json").read_text())["scores"]
    assert scores["training"] == {"tasks": 2, "runs": 4, "passed": 4, "pass_hat": [1, 1]}
    assert scores["held-out"]["passed"] == 2
    assert "1/6" in said and "1/6" not in bench(*options)[1]
    for wrong in (("--tasks", "nonsense"), ("--repeats", "0"), ("--reasoner", "x"), (*options, "--seed", "2")):
        assert bench(*wrong)[0] == 2
    assert bench("--clear")[0] == 0 and not list(medplum.search("Patient"))


@slow
def test_a_server_with_other_data_is_left_as_it_is(bench, medplum):
    seed(medplum, [{"resourceType": "Patient", "id": "real"}])
    before = list(medplum.search("Patient"))
    for options in ((), ("--clear",), ("--seed-only",)):
        code, said = bench(*options)
        assert code == 2 and "nothing was deleted" in said
    assert list(medplum.search("Patient")) == before


@slow
def test_an_outside_agent_plays_by_the_command_line(bench, tmp_path, capsys):
    def command(*words):
        return main([words[0], str(tmp_path / "run"), *words[1:]]), "".join(capsys.readouterr())

    def submit(reply, *options):
        (file := tmp_path / "reply.json").write_text(json.dumps(reply))
        return command("submit", str(file), *options)

    options = ("--reasoner", "external", "--memory", "on", "--tasks", "order-revoke", "find-absent")
    assert bench(*options)[0] == 3
    assert bench("--seed-only")[0] == 0
    assert "starts again" in submit(finish("done"))[1]
    brief = command("brief")[1]
    assert "## Handbook" in brief and "order-revoke" not in brief
    gene, mrn = re.search(r"Call off the (\w+) order of the patient with MRN (\d+)", brief).groups()

    def found(kind, query):
        code, said = submit(calls({"tool": "search", "type": kind, "query": query}))
        assert code == 3
        return json.loads(said.splitlines()[1])["resources"][0]

    order = found("ServiceRequest", f"subject=Patient/{found('Patient', f'identifier={mrn}')['id']}&code={gene}")
    update = {"tool": "update", "resource": order | {"status": "revoked"}}
    assert submit({"reply": {}})[0] == submit(calls(update), "--brief", "stale")[0] == 2
    said = submit(calls({"tool": "read", "type": "Patient", "id": "nobody"}, update))[1]
    assert "Failed: There is no" in said and "applied" not in said
    assert '"applied"' in submit(calls(update))[1]
    assert "The task passed" in submit(finish("done", order["id"]))[1]
    assert "patient's data" in submit(remember(f"Look up {mrn}."))[1]
    said = submit(remember(NOTE))[1]
    assert NOTE in said and mrn not in said and "task 2 of 2" in said
    code, said = submit(finish("ambiguous"))
    assert code == 0 and "failed" not in said
    code, said = bench(*options)
    assert code == 0 and "1 note kept" in said and "find-absent, repeat 1: wrong answer" in said


@slow
def test_an_outside_agent_plays_over_mcp(bench, tmp_path):
    options = ("--reasoner", "external", "--tasks", "find-ambiguous")
    bench(*options)

    async def agent(server):
        async with Agent(server) as client:
            assert "What is the MRN" in (await client.call_tool("brief")).structured_content["text"]
            [patient, *_] = (await client.call_tool("fhir_search", {"type": "Patient"})).structured_content["resources"]
            await client.call_tool("fhir_update", {"resource": patient | {"active": False}})
            return (await client.call_tool("submit", {"reply": finish("ambiguous")})).structured_content

    with outside(str(tmp_path / "run")) as run:
        assert asyncio.run(agent(server_for_suite(run.call, run.brief, run.submit)))["waits_for"] == "nothing"
    assert "find-ambiguous, repeat 1: collateral change" in bench(*options)[1]


@slow
def test_the_token_does_not_follow_an_address_in_a_run_folder(bench, cli, medplum, other, tmp_path):
    bench("--reasoner", "external", "--tasks", "find-absent")
    edit(tmp_path / "run" / SETTINGS, medplum.url, other.url)
    assert "not seeded from this account" in cli("brief", tmp_path / "run", code=2).err and not other.requests


@pytest.fixture
def model(monkeypatch):
    server = Loopback()
    for name, address in (("ANTHROPIC", server.url), ("OPENAI", f"{server.url}/v1")):
        monkeypatch.setenv(f"{name}_BASE_URL", address)
        monkeypatch.setenv(f"{name}_API_KEY", "made-up")
    # The mock takes a brief that it does not know for a choice.
    server.replies = server.upsets["choice"] = []
    yield server
    server.stop()


@slow
@pytest.mark.parametrize(("reasoner", "memory"), [("anthropic:m", "on"), ("openai:m", "off")])
def test_a_model_plays_and_carries_on_after_its_server_fails(bench, model, tmp_path, reasoner, memory):
    world, _ = drawn("order-revoke", 1, 1)
    [(reference, revoked)] = world.expected.changed.items()
    update = {"tool": "update", "type": "", "id": "", "query": "", "page": 1, "resource": json.dumps(revoked)}
    model.replies += ["max_tokens", calls(update), 401, finish("done", reference)]
    model.replies += [remember(NOTE)] * (memory == "on") + ["refusal"]
    options = ("--reasoner", reasoner, "--memory", memory, "--tasks", "order-revoke", "find-absent")
    assert bench(*options)[0] == 1
    code, said = bench(*options)
    assert code == 0 and f"played by {reasoner}" in said and not model.replies
    report = json.loads((tmp_path / "run/report.json").read_text())
    assert report["failed"] == ["find-absent, repeat 1: no answer"]
    assert report["tokens"] == 1050 * (len(model.requests) - 1)
    assert '"applied"' in model.requests[3]["brief"]
    held_out = model.requests[-1]
    assert (NOTE in held_out["brief"]) == (memory == "on") and revoked["id"] not in held_out["brief"]
    assert '"resource": {"type": "string"}' in json.dumps(held_out["body"])


@slow
def test_an_agent_that_never_answers_is_stopped(bench, model, monkeypatch):
    monkeypatch.setattr("vtharness.bench.fhir.replies.STEPS", 2)
    model.replies += [calls({"tool": "writes"}), {"reply": {}}, calls({"tool": "writes"})]
    code, said = bench("--reasoner", "openai:m", "--tasks", "find-absent")
    assert code == 0 and "no answer" in said and not model.replies


def test_no_patient_data_fits_in_a_note():
    assert fault_of_note(NOTE) is None and f"{STEPS} calls" in handbook()
    telling = re.compile(r"^id$|family|given|value|Date|start|end|reference$")
    for name in ("result-misfiled", "move-plain"):
        for resource in drawn(name, 1, 1)[0].resources:
            for path, value in leaves(resource).items():
                if resource["resourceType"] != "ResearchStudy" and telling.search(path):
                    assert fault_of_note(f"Remember {value.upper()}."), path
