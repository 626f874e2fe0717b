"""Which records stand for a procedure that a site both charts with its time and bills by date."""

from collections.abc import Mapping

from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Candidate
from vtharness.contracts.rules import Count, DaysExposed, Events
from vtharness.contracts.time import Window
from vtharness.roles.loop import Subject


class Charting:
    """Either record shows that it happened. Only the charted one shows when, for how long and how often."""

    def __init__(self, subject: Subject, bindings: Mapping[str, Binding]) -> None:
        self._subject, self._bindings = subject, bindings
        self._timed: set[Concept] = set()
        self._ongoing: set[Concept] = set()

    def read(self, part: object, needs_times: bool = False) -> None:
        """Learns what a part of the protocol asks of each concept."""
        events = find(part, Events)
        counted = [one.events for one in find(part, Count) if one.of != "days"]
        counted += [one.events for one in find(part, DaysExposed)]
        counted += [near.events for one in events for near in one.near if near.at_least > 1]
        timed = [one for one in events if needs_times or one in counted or _needs_times(one)]
        begun = [one for one in events if one in counted or not _asks_if_ongoing(one)]
        self._timed |= _concepts(timed)
        self._ongoing |= _concepts(events) - _concepts(begun)

    def narrowed(self, concept: Concept, candidates: list[Candidate]) -> list[Candidate]:
        spots = [one for one in candidates if "spot_checks" in self._bindings[one.binding].caveats]
        whole = [one for one in candidates if one not in spots]
        spots = spots if concept in self._ongoing else []
        for one in spots:
            if one.missing:
                self._subject.note(f"checks of {concept.name}", f"none, as the source lacks {one.missing}", "skill")
        charted = [one for one in whole if concept.by_name and self._is_charted(one)]
        if concept in self._timed and any(not one.missing for one in charted):
            whole = [one for one in whole if self._bindings[one.binding].clock == "timestamp"]
            why = "only those charted with a time of day; one that has only a dated code is missed"
            self._subject.note(f"records of {concept.name}", why, "skill")
        return whole + [one for one in spots if not one.missing]

    def _is_charted(self, candidate: Candidate) -> bool:
        binding = self._bindings[candidate.binding]
        return binding.clock == "timestamp" and binding.searchable <= {"local"}


def _concepts(events: list[Events]) -> set[Concept]:
    return {concept for one in events for concept in one.concepts}


def _asks_if_ongoing(events: Events) -> bool:
    return bool(events.window and events.window.holds == "any_part") and not (events.first_ever or events.after_gap)


def _needs_times(events: Events) -> bool:
    """Events with no window define time zero or an arm."""
    around = [near.events.window for near in events.near if near.events.window]
    return not events.window or bool(events.after_gap) or any(map(_is_finer_than_days, [events.window, *around]))


def _is_finer_than_days(window: Window) -> bool:
    offsets = [bound.offset for bound in window.bounds if bound.offset]
    return (
        any(offset.is_elapsed for offset in offsets)
        or (len(window.bounds) == 2 and not offsets)
        or window.holds == "end"
        or bool(window.stay and window.stay.encounter == "icu")
    )
