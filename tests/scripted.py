"""Replies written in advance for the demo hospital. They test the harness, and say nothing of any model."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from studies import AGE, LIVER, OLDER, PLATELETS, WARFARIN, Site

from vtharness import Study
from vtharness.bench.prose import stripped


def propose(**fields):
    return {"reply": {"action": "propose", **fields}}


def look_up(*wanted):
    keys = ("tool", "table", "column", "containing", "other_table", "other_column")
    return {"reply": {"action": "look_up", "look_ups": [dict(zip(keys, one, strict=False)) for one in wanted]}}


def reword(words):
    return {"reply": {"action": "reword", "words": words}}


def ask(question, *options):
    return {"reply": {"action": "ask", "question": question, "options": options}}


def thing(domain, name, quote=None, *codes):
    listed = [dict(zip(("system", "code", "through"), code, strict=False)) for code in codes]
    return {"domain": domain, "name": name, "quote": quote or name, "codes": listed}


def before(amount=None, unit=None):
    start = {"at": "time_zero", "amount": -amount, "unit": unit, "inclusive": True} if amount else {}
    return {"kind": "stated", "start": start, "end": {"at": "time_zero"}}


def criterion(kind, *things, logic="a", limit=None, more=None, **fields):
    limits = [dict(zip(("op", "value", "unit"), limit, strict=False))] if limit else []
    test = {"id": "a", "kind": kind, "things": things, "limits": limits, **fields}
    return propose(tests=[test], logic=logic, **(more or {}))


def binding(name, kind, table, steps=(), more=None, **fields):
    pairs = [{"name": field, "value": value} for field, value in ({"patient": "person"} | fields).items()]
    steps = [dict(zip(("step", "sql", "table", "alias"), step, strict=False)) for step in steps]
    return {"name": name, "kind": kind, "table": table, "steps": steps, "fields": pairs, **(more or {})}


def doses(steps=(("where", "outcome = 'given'"),), table="drug_chart", **fields):
    fields = {"time": "charted", "encounter": "stay", "name": "drug"} | fields
    found = binding("doses", "drug", table, steps, {"records": ["given"]})
    return found | {
        "fields": found["fields"][: "patient" not in fields] + [{"name": k, "value": v} for k, v in fields.items()]
    }


def arm(drug):
    return propose(arms=[{"name": drug.title(), "things": [thing("drug", drug)], "record": "given"}])


PLATELET_COUNT = thing("measurement", "platelets", "platelet count")
LIVER_DISEASE = thing("diagnosis", "liver disease", None, ("ICD10CM", "K70", "K77"))
READINGS = {
    "The first dose of either drug.": propose(design="first_use", record="given"),
    **{f"{drug.title()}: a dose of {drug} is given": arm(drug) for drug in ("enoxaparin", "heparin", "warfarin")},
    AGE: criterion("age", limit=(">=", 40)),
    OLDER: criterion("age", limit=(">=", 65)),
    PLATELETS: criterion("any_result", PLATELET_COUNT, limit=("<", 150, "10^9/L"), window=before(48, "hours")),
    LIVER: criterion("exists", LIVER_DISEASE, window=before()),
    WARFARIN: criterion("exists", thing("drug", "warfarin"), window=before(30, "days")),
    "Death within 30 days": propose(things=[thing("death", "death")], horizon={"amount": 30, "unit": "days"}),
}
ORDERS = doses((), "drug_orders") | {"name": "orders", "records": ["ordered"]}
LABS = {"time": "charted", "encounter": "stay", "code": "test", "result": "result", "unit": "unit"}
BINDINGS = {
    "person": [binding("people", "person", "people", birth_date="born", sex="sex")],
    "drug": [doses(), ORDERS],
    "measurement": [binding("labs", "measurement", "lab_results", **LABS)],
    "diagnosis": [
        binding("problems", "diagnosis", "problems", (), {"systems": ["ICD10CM"]}, time="noted", code="icd10")
    ],
    "encounter": [binding("stays", "encounter", "stays", time="arrived", end="departed", encounter="stay")],
    "death": [binding("deaths", "death", "people", [("where", "died IS NOT NULL")], {"clock": "date"}, time="died")],
}
_PARTS = {
    "Treatment": "arm",
    "Time": "time_zero",
    "Inclusion": "inclusion",
    "Exclusion": "exclusion",
    "Outcome": "outcome",
}


def decision_in(brief: str) -> str:
    """A passage's words, a kind of record, a concept, "outline" or "choice"."""
    if passage := re.search(r"^## The passage .*\n\n(.*)", brief, re.MULTILINE):
        return json.loads(passage[1])
    if "\n## The request\n" in brief:
        return "preparation"
    found = re.search(r'^Bind .* kind `(\w+)`|^Find the \w+ "(.*)"', brief, re.MULTILINE)
    return (found[1] or found[2]) if found else "outline" if "\n## The protocol" in brief else "choice"


def right_reply(brief: str) -> dict:
    decision = decision_in(brief)
    if decision == "outline":
        passages, part = [], "background"
        for number, kind, text in re.findall(r'^(\d+) +(\w+): "(\w*)', brief, re.MULTILINE):
            part = _PARTS.get(text, "background") if kind == "heading" else part
            passages += [{"part": part, "lines": [int(number)]}] * (kind != "heading")
        return propose(passages=passages)
    if decision in BINDINGS:
        return propose(bindings=BINDINGS[decision])
    if decision == "hospital":
        return propose(searches=[{"binding": "stays", "every_row": True}])
    if decision == "platelets":
        return propose(searches=[{"binding": "labs", "codes": ["PLT"]}])
    if decision == "choice":
        return propose(verdict="silent")
    return READINGS.get(decision) or propose(searches=[], not_words=["flush"])


def play(study: Study, until: str | None = None, reply: Callable[[str], dict] = right_reply):
    """Answers briefs, up to the one about `until`. Returns that turn."""
    turn = study.brief()
    while turn.waits_for == "a reply" and decision_in(turn.text) != until:
        turn = study.submit(json.dumps(reply(turn.text)))
    return turn


def in_prose(folder: Path) -> Site:
    site = Site.make(folder)
    stripped("demo-hospital", site.pack)
    return site


@cache
def shared_prose_site(base: Path) -> Site:
    return in_prose(base / "prose-site")
