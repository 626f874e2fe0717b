"""The official client against the server. `recorded/` has a language model's replies, from briefs alone."""

import asyncio
import csv
import json
import os
import sys
from pathlib import Path

import pytest
from blind.verdicts import folded
from mcp import Client, StdioServerParameters
from scripted import right_reply
from studies import PRODUCTS, WARFARIN, document, products

from vtharness import Study
from vtharness.bench.prose import stripped
from vtharness.mcp.server import server_for

DATA = os.environ.get("VTHARNESS_DATA")


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


@pytest.mark.slow
def test_an_agent_plays_the_roles_and_answers_a_question(prose, tmp_path):
    (tmp_path / "served").mkdir()
    study = prose.run(tmp_path / "served" / "one", document(exclusion=[WARFARIN]), reasoner="external")
    prose.run(tmp_path / "elsewhere", reasoner="external")

    async def agent():
        async with Client(server_for(tmp_path / "served")) as client:
            assert await call(client, "studies") == {"result": ["one"]}
            for name in ("../elsewhere", str(tmp_path / "elsewhere")):
                assert "Name one of the studies: one." in await call(client, "brief", study=name)
            assert "No question is open" in await call(client, "answer", question="E1", option="given")
            turn = await call(client, "submit", reply={"reply": {}})
            assert turn["fault"]
            while turn["waits_for"] == "a reply":
                turn = await call(client, "submit", reply=right_reply(turn["text"]), brief_id=turn["id"])
            assert "must be one of" in await call(client, "answer", question="E1", option="Aged 1 or older")
            return await call(client, "answer", question="E1", option="given", study="one")

    assert asyncio.run(agent())["waits_for"] == "nothing"
    assert products(study)


@pytest.mark.slow
def test_the_command_serves_on_standard_input_and_output(paused):
    study = paused("outline")

    async def agent():
        command = StdioServerParameters(command=sys.executable, args=["-m", "vtharness", "mcp", str(study.path)])
        async with Client(command) as client:
            return await call(client, "submit", reply=right_reply((await call(client, "brief"))["text"]))

    assert "about time_zero" in asyncio.run(agent())["text"]


async def past_follow_up(client, turn, recorded):
    """The recordings have no reply to the briefs that only the end of follow-up needs, so these are scripted."""
    stays = {"binding": "hospital_admissions", "every_row": True}
    replies = {"of the kind `observation_period`": {"bindings": []}, "no observation periods": {"verdict": "silent"}}
    if json.dumps(stays) not in recorded.read_text("utf-8"):
        replies['Find the encounter "hospital"'] = {"searches": [stays]}
    while reply := next((one for words, one in replies.items() if words in turn["text"]), None):
        turn = await call(client, "submit", reply={"reply": {"action": "propose", **reply}})
        assert not turn["fault"]
    return turn


@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the public samples")
@pytest.mark.parametrize("recorded", sorted(Path(__file__).parent.glob("recorded/*.jsonl")), ids=lambda path: path.stem)
def test_a_models_recorded_proposals_give_the_exact_products(recorded, tmp_path):
    case = Path(DATA).parent / "acceptance" / "cases" / recorded.stem
    options = {"source": Path(DATA) / "mimic-iv-demo", "skills": [stripped("mimic-iv", tmp_path / "pack")]}
    study = Study.run(
        next(case.glob("protocol.*")), out=tmp_path / "study", reasoner="external", accept_defaults=True, **options
    )

    async def agent():
        async with Client(server_for(study.path)) as client:
            turn = await call(client, "brief")
            for line in map(json.loads, recorded.read_text("utf-8").splitlines()):
                turn = await past_follow_up(client, turn, recorded)
                assert f"about {line['about']}\n" in turn["text"] and line["form"] in turn["text"]
                turn = await call(client, "submit", reply={"reply": line["reply"]})
                assert not turn["fault"]
            return await past_follow_up(client, turn, recorded)

    assert asyncio.run(agent())["waits_for"] == "nothing"
    for name in PRODUCTS:
        header, *expected = csv.reader((case / "expected" / f"{name}.csv").read_text().splitlines())
        rows = study.product(name).select(header).to_pylist()
        assert folded(["" if cell is None else cell for cell in row.values()] for row in rows) == folded(expected)
