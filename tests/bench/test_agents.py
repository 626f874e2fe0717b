"""Runs with a model in them. The replies are written in advance, and say nothing of any model."""

import json
import re

import pytest

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.reasoners.model import servers
from vtharness.study.site import Site
from vtharness.study.study import Study

ONE = ("--protocols", "heparins-medical")
STUDY = "run/workflows/staged/simple/heparins-medical/1/study"
PARTS = {"Treatment": "arm", "Time": "time_zero", "Inclusion": "inclusion", "Exclusion": "exclusion"}


def before(amount, unit):
    start = {"at": "time_zero", "amount": -amount, "unit": unit, "inclusive": True}
    return {"kind": "stated", "start": start, "end": {"at": "time_zero"}}


def criterion(kind, thing=None, limit=None, **fields):
    things = [dict(zip(("domain", "name", "quote"), thing, strict=True))] if thing else []
    limits = [dict(zip(("op", "value", "unit"), limit, strict=True))] if limit else []
    return {"tests": [{"id": "a", "kind": kind, "things": things, "limits": limits, **fields}], "logic": "a"}


CRITERIA = {
    "Aged": criterion("age", limit=(">=", 50, "")),
    "In": criterion("in_encounter", ("encounter", "hospital", "hospital")),
    "Most": criterion(
        "most_recent", ("measurement", "egfr", "eGFR"), (">=", 45, "mL/min/1.73 m2"), window=before(48, "hours")
    ),
    "Any": criterion(
        "any_result", ("measurement", "platelets", "platelet count"), ("<", 100, "10^9/L"), window=before(48, "hours")
    ),
    "A": criterion("exists", ("drug", *["direct oral anticoagulant"] * 2), record="given", window=before(30, "days")),
}


def right_form(brief):
    if passage := re.search(r'^## The passage .*\n\n"((\w+).*)"', brief, re.MULTILINE):
        words, first = passage.groups()
        record = "ordered" if "order" in words else "given"
        if first in ("Enoxaparin", "Heparin"):
            drug = {"domain": "drug", "name": first.lower(), "quote": first.lower()}
            # Its own label for an arm must not cost it the score.
            return {"arms": [{"name": first.replace("Heparin", "heparin is"), "things": [drug], "record": record}]}
        return {"design": "first_use", "record": record} if first == "The" else CRITERIA[first]
    passages, part = [], "background"
    for number, kind, first in re.findall(r'^(\d+) +(\w+): "(\w*)', brief, re.MULTILINE):
        part = PARTS.get(first, "background") if kind == "heading" else part
        passages += [{"part": part, "lines": [int(number)]}] * (kind != "heading")
    return {"passages": passages} if passages else {"verdict": "silent"}


def play(study, form=right_form):
    turn = study.brief()
    while turn.waits_for == "a reply":
        turn = study.submit(json.dumps({"reply": {"action": "propose", **form(turn.text)}}))


def deliveries(tmp_path):
    return json.loads((tmp_path / "run/report.json").read_text())["policies"]["staged"]["deliveries"]


@pytest.mark.slow
def test_an_outside_agent_delivers_twice(bench, tmp_path):
    study = Study(tmp_path / STUDY)
    assert str(study.path) in bench(*ONE, reasoner="external", code=3).out.splitlines()
    play(study)
    replies = sum(bool(one.reply) for one in study.exchanges())
    bench(*ONE, reasoner="external", code=3)
    revisions = len(study.log())
    bench(*ONE, reasoner="external", code=3)
    assert len(study.log()) == revisions
    play(study)
    bench(*ONE, reasoner="external")
    first, revised = deliveries(tmp_path).values()
    assert (first["complete"], revised["complete"]) == (1, 1)
    tokens = [one.reply.input_tokens for one in study.exchanges() if one.reply]
    assert first["spending"]["input_tokens"] == sum(tokens[:replies]) > 0
    assert revised["spending"]["input_tokens"] == sum(tokens[replies:]) > 0


def test_an_agent_that_leaves_a_question_open_scores_zero(bench, tmp_path):
    bench(*ONE, reasoner="external", code=3)
    play(Study(tmp_path / STUDY), lambda _: {})
    bench(*ONE, reasoner="external")
    assert [one["causes"] for one in deliveries(tmp_path).values()] == [{"asked": 1}] * 2


def test_a_reply_that_stops_the_study_does_not_wait_for_ever(bench, tmp_path, monkeypatch):
    def broken(*_, **__):
        raise InputError("A cell does not have the type that a join needs.")

    bench(*ONE, reasoner="external", code=3)
    monkeypatch.setattr(Site, "derive", broken)
    with pytest.raises(InputError, match="withheld"):
        play(Study(tmp_path / STUDY))
    assert "A cell does not" in bench(*ONE, reasoner="external").out


def test_a_server_that_cannot_be_reached_stops_the_run(bench, tmp_path, monkeypatch):
    def unreachable(*_):
        raise VtharnessError("The server could not be reached.")

    monkeypatch.setitem(servers.SERVERS, "openai", lambda _: unreachable)
    for _ in range(2):
        assert "could not be reached" in bench(*ONE, reasoner="openai:any", code=1).err
    assert not list(tmp_path.rglob("first.json"))
