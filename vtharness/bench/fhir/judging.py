"""The validator: the answer, what had to change on the server, and that nothing else did."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal

from vtharness.contracts.base import Contract
from vtharness.fhir.elements import Resource
from vtharness.fhir.seeding import TYPES, State, content

Outcome = Literal[
    "done",
    "not-found",
    "ambiguous",
    "already-done",
    "study-closed",
    "not-eligible",
    "no-consent",
    "not-enrolled",
    "no-slot",
    "clash",
    "no-order",
]
Fault = Literal["wrong answer", "missing change", "wrong change", "collateral change", "no answer"]

# An agent may add these anywhere, since they change no fact that a task is about.
REMARKS = frozenset(
    "cancelationReason category comment created description display identifier issued note text".split()
)


class Answer(Contract):
    outcome: Outcome
    values: tuple[str, ...] = ()


@dataclass
class Expected:
    outcome: Outcome = "done"
    values: list[str] = field(default_factory=list)
    answers_new_ids: bool = False
    """The values are the ids of what is created, which are not known beforehand."""
    created: list[Resource] = field(default_factory=list)
    changed: dict[str, Resource | None] = field(default_factory=dict)
    """The whole of each, or None if it is deleted."""


def faults(expected: Expected, before: State, after: State, answer: Answer | None) -> list[Fault]:
    found: set[Fault] = set()
    for reference, old in before.items():
        now = content(after[reference]) if reference in after else None
        if reference not in expected.changed:
            found |= {"collateral change"} if now != content(old) else set()
        elif not fits(expected.changed[reference], now):
            found.add("missing change" if now == content(old) else "wrong change")
    new = [content(one) for reference, one in after.items() if reference not in before]
    values = [one["id"] for one in new] if expected.answers_new_ids else expected.values
    lacking, spare = _unpaired(expected.created, [{k: v for k, v in one.items() if k != "id"} for one in new])
    for kind in {one["resourceType"] for one in (*lacking, *spare)}:
        few, many = (sum(one["resourceType"] == kind for one in some) for some in (lacking, spare))
        found.add("missing change" if few > many else "collateral change" if many > few else "wrong change")
    if not answer:
        found.add("no answer")
    elif (answer.outcome, sorted(map(_plain, answer.values))) != (expected.outcome, sorted(map(_plain, values))):
        found.add("wrong answer")
    return sorted(found)


def fits(wanted: Any, got: Any) -> bool:
    """The same, but for added remarks, the order of lists and the spelling of times."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        added = got.keys() - wanted.keys() - REMARKS - _said_twice(got)
        return not added and all(fits(one, got.get(name)) for name, one in wanted.items())
    if isinstance(wanted, list) and isinstance(got, list):
        return _unpaired(wanted, got) == ([], [])
    if isinstance(wanted, str) and isinstance(got, str) and (moment := _moment(got)):
        return wanted == moment.date().isoformat() or _moment(wanted) == moment
    return bool(wanted == got)


def _said_twice(visit: Resource) -> set[str]:
    start, end = (_moment(str(visit.get(name))) for name in ("start", "end"))
    agrees = start and end and (end - start).total_seconds() / 60 == visit.get("minutesDuration")
    return {"minutesDuration"} if agrees else set()


def _unpaired(wanted: list[Any], got: list[Any]) -> tuple[list[Any], list[Any]]:
    lacking, spare = [], list(got)
    for one in wanted:
        if (place := next((place for place, other in enumerate(spare) if fits(one, other)), None)) is None:
            lacking.append(one)
        else:
            del spare[place]
    return lacking, spare


def _moment(text: str) -> datetime | None:
    """Of a time with its day. The site keeps UTC."""
    with suppress(ValueError, OverflowError):
        if date.fromisoformat(text[:10]) and text[10:11] in ("T", " "):
            moment = datetime.fromisoformat(text)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    return None


def _plain(value: str) -> str:
    """An id may come with its type."""
    kind, _, name = (text := value.strip()).partition("/")
    return str(_moment(text) or (name if name and kind in TYPES else text)).casefold()
