"""What an agent is told, and what it may reply."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal

from jinja2 import Environment, StrictUndefined
from pydantic import Field

from vtharness.bench.fhir import shapes
from vtharness.bench.fhir.judging import Answer
from vtharness.bench.fhir.world import FAMILIES, GIVEN
from vtharness.contracts.base import Contract
from vtharness.fhir.tools import PAGE, Call

STEPS, NOTE_CHARACTERS, NOTE_TRIES = 60, 500, 3
# All patients are made of these names, and of numbers, dates, ids and genotypes with these shapes.
_PATIENT_DATA = re.compile(
    rf"\b({'|'.join(FAMILIES + GIVEN)})\b|\d{{4}}|\b\d\d?:\d\d|\bx[0-9a-f]{{6}}\b|[0-9a-f]{{8}}-|\*\d", re.IGNORECASE
)


class Calls(Contract):
    action: Literal["call"]
    calls: tuple[Call, ...] = Field(min_length=1)


class Finish(Answer):
    action: Literal["finish"]


class Remember(Contract):
    action: Literal["remember"]
    note: str = ""


class Envelope(Contract):
    reply: Annotated[Calls | Finish | Remember, Field(discriminator="action")]


def data(value: Any) -> str:
    """On one line, so that no text can pass for a part of the brief."""
    return json.dumps(value, separators=(",", ":"))


@cache
def handbook() -> str:
    templates = Environment(undefined=StrictUndefined)
    templates.filters["data"] = data
    text = (files(__package__) / "handbook.jinja").read_text(encoding="utf-8")
    return templates.from_string(text).render(shapes=shapes, page=PAGE, steps=STEPS)


def asking_for_note(faults: tuple[str, ...]) -> str:
    verdict = f"failed: {', '.join(faults)}" if faults else "passed"
    return (
        f"The task {verdict}. You may keep one note for later tasks: a procedure, in at most {NOTE_CHARACTERS} "
        "characters, with no name, id, MRN, date, time or result. An empty note keeps nothing. Reply:\n"
        '{"reply": {"action": "remember", "note": "..."}}'
    )


def fault_of_note(note: str) -> str | None:
    if len(note) > NOTE_CHARACTERS:
        return f"A note may have {NOTE_CHARACTERS} characters."
    if found := _PATIENT_DATA.search(note):
        return f"A note holds only procedures, and {data(found[0])} looks like a patient's data."
    return None
