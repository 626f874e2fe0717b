"""The first role, for outcomes, follow-up and the analysis: joins their passages into one reading."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vtharness.contracts.endpoints import Analysis, Outcome, OutcomeReading
from vtharness.contracts.outline import Entry
from vtharness.roles.loop import Subject

SET_ASIDE = "set it aside"

Decide = Callable[[Entry, type[Any], Callable[[], Any], str | None], Any]


@dataclass
class Endpoints:
    outcomes: list[Outcome] = field(default_factory=list)
    analysis: Analysis = field(default_factory=Analysis)
    passages: dict[str, Analysis] = field(default_factory=dict)
    """By entry: what it adds to the analysis."""
    set_aside: list[str] = field(default_factory=list)


def read_endpoints(entries: Sequence[Entry], decide: Decide, subjects: Mapping[str, Subject]) -> Endpoints:
    """`decide` adds each entry's subject to `subjects`."""
    found = Endpoints()
    _outcomes([one for one in entries if one.part != "analysis"], decide, subjects, found)
    _analysis([one for one in entries if one.part == "analysis"], decide, subjects, found)
    return found


def _outcomes(entries: Sequence[Entry], decide: Decide, subjects: Mapping[str, Subject], into: Endpoints) -> None:
    read = [(entry, decide(entry, OutcomeReading, lambda entry=entry: entry.given, SET_ASIDE)) for entry in entries]  # type: ignore[misc]
    horizons = {found.horizon for _, found in read if found and not found.rule} - {None}
    for entry, found in read:
        if isinstance(found, Outcome):
            into.outcomes.append(found)
        elif found and found.rule and entry.part == "outcome":
            horizon = found.horizon or (next(iter(horizons)) if len(horizons) == 1 else None)
            into.outcomes.append(Outcome(id=entry.id, text=entry.words, **vars(found) | {"horizon": horizon}))
        elif found and (found.rule or (found.horizon and len(horizons) > 1)):
            text = "It is not clear which outcome this follow-up belongs to. Write each horizon with its outcome."
            if subjects[entry.id].ask("wording", text, (SET_ASIDE,), SET_ASIDE):
                into.set_aside.append(entry.words)


def _analysis(entries: Sequence[Entry], decide: Decide, subjects: Mapping[str, Subject], into: Endpoints) -> None:
    fields: dict[str, Any] = {}
    for entry in entries:
        found = decide(entry, Analysis, lambda entry=entry: entry.given, SET_ASIDE)  # type: ignore[misc]
        stated = {name: value for name, value in vars(found).items() if value and name != "text"} if found else {}
        if any(fields.get(name, value) != value for name, value in stated.items()):
            text = "It contradicts an earlier sentence about the analysis. Keep one."
            if subjects[entry.id].ask("wording", text, (SET_ASIDE,), SET_ASIDE):
                into.set_aside.append(entry.words)
        elif found:
            words = found.text if entry.given and entry.reworded is None else entry.words
            fields |= stated | {"text": f"{fields.get('text', '')} {words}".strip()}
            into.passages[entry.id] = found
    into.analysis = Analysis(**fields)
