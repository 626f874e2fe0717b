"""Whether an event lies in a window. An event that lasts is tried moment by moment."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from reference.moments import Moment, day, edge, precedes, stamp
from reference.records import Chart, Row, winners
from vtharness.contracts.time import Bound, Window

_TICK, _DAY = timedelta(milliseconds=1), timedelta(days=1)


@dataclass(frozen=True)
class Placing:
    """An event's `end` is None only while it still runs. `row` is the event that a `Near` looks around."""

    chart: Chart
    zero: Moment | None
    landmark_event: Moment | None
    row: Row | None = None

    def holds(self, event: Row, window: Window, *, is_era: bool = False) -> bool:
        if window.holds == "end" and not event.end:
            return False
        centre = self.row.time if self.row else self.zero
        periods = (period for binding in self.chart.plan.periods for period in self.chart.rows_of(binding))
        watched = [event.time, centre, *[event.end or date.max] * window.ends_observed]
        if window.observed and not any(all(map(one.covers, watched)) for one in periods):
            return False
        if window.holds == "throughout":
            first, last = map(self._edge, window.bounds)
            return bool(first and last) and precedes(event.time, first) and precedes(last, event.end or date.max)
        moments = {None: [event.time], "end": [event.end]}.get(window.holds) or self._moments(event, window)
        inside = any(self._is_between(moment, window) for moment in moments)
        if not window.stay:
            return inside
        belongs = self._belongs(event, moments, window.stay.encounter, is_era)
        by_relation = {"during": inside and belongs, "outside": inside and not belongs, "also": inside or belongs}
        return by_relation[window.stay.relation]

    def days(self, event: Row, window: Window) -> set[date]:
        """The dates on which some moment of the event is in the window. A stay cuts off whole dates."""
        inside = [day(one) for one in self._moments(event, window) if self._is_between(one, window)]
        days = [min(inside) + _DAY * step for step in range((max(inside) - min(inside)).days + 1)] if inside else []
        stays = self._stays(window.stay.encounter) if window.stay else []
        return {one for one in days if all(stay.covers(one) for stay in stays)}

    def _moments(self, event: Row, window: Window) -> list[Moment]:
        """Its own ends, and those of its moments that are at or beside anything that they could be compared with."""
        marks = [event.time, event.end, *map(self._edge, window.bounds)]
        marks += (
            [mark for stay in self._stays(window.stay.encounter) for mark in (stay.time, stay.end)]
            if window.stay
            else []
        )
        near = [
            stamp(mark) + days * _DAY + ticks * _TICK
            for mark in marks
            if mark
            for days in (-1, 0, 1)
            for ticks in (-1, 0, 1)
        ]
        on_clock = near if isinstance(event.time, datetime) else map(day, near)
        return [moment for moment in on_clock if event.covers(moment)]

    def _is_between(self, moment: Moment, window: Window) -> bool:
        start, end = (bound and self._edge(bound) for bound in (window.start, window.end))
        has_begun = not window.start or bool(start and precedes(start, moment, or_equal=window.start.inclusive))
        return has_begun and (not window.end or bool(end and precedes(moment, end, or_equal=window.end.inclusive)))

    def _edge(self, bound: Bound) -> Moment | None:
        if bound.anchor in ("hospital", "icu"):
            anchor = next((stay.time for stay in self._stays(bound.anchor)), None)
        elif bound.anchor in ("row", "row_end"):
            anchor = self.row.time if bound.anchor == "row" else self.row.end
        else:
            anchor = {"time_zero": self.zero, "landmark_event": self.landmark_event}[bound.anchor]
        return anchor and edge(anchor, bound.offset)

    def _stays(self, kind: str) -> list[Row]:
        return winners(self.chart.stays(kind), self.zero)

    def _belongs(self, event: Row, moments: list[Moment], kind: str, is_era: bool) -> bool:
        stays = self._stays(kind)
        if kind == "hospital" and not is_era and "encounter" in self.chart.bindings[event.binding].fields:
            if event.encounter is not None:
                return any(stay.encounter == event.encounter for stay in stays)
            if not self.chart.plan.unlinked_by_time:
                return False
        return any(stay.covers(moment) for stay in stays for moment in moments)
