"""Circe's start and end windows as one window."""

from dataclasses import dataclass

from vtharness.contracts.time import Anchor, Bound, Duration, Window
from vtharness.documents.circe.nodes import Node, Uncarried


def days(amount: int) -> Duration:
    return Duration(amount=amount, unit="days")


def on_day(day: int, anchor: Anchor = "row") -> Bound:
    return Bound(anchor=anchor, offset=days(day), inclusive=True)


def overlap(starts_by: Bound, ends_from: Bound) -> Window:
    assert starts_by.offset and ends_from.offset
    if starts_by.anchor == ends_from.anchor and starts_by.offset.amount < ends_from.offset.amount:
        return Window(start=starts_by, end=ends_from, holds="throughout")
    return Window(start=ends_from, end=starts_by, holds="any_part")


SAME_DAY = Window(start=on_day(0), end=on_day(0))
INDEX_DAY = Window(start=on_day(0, "time_zero"), end=on_day(0, "time_zero"))


@dataclass(frozen=True)
class _Limit:
    """On the event's start or end, from below or above. With no `day` it is the observation period's bound."""

    of_end: bool
    is_upper: bool
    day: int | None
    from_end: bool


class Timing:
    """When a criterion's events lie, around an index event."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.is_observed = not node.flag("IgnoreObservationPeriod")
        self.same_visit = node.flag("RestrictVisit")
        self._limits = self._limits_of(node.required("StartWindow"), False)
        if ends := node.child("EndWindow"):
            self._limits += self._limits_of(ends, True)

    def _limits_of(self, window: Node, of_end: bool) -> list[_Limit]:
        of_end, from_end = window.flag("UseEventEnd", of_end), window.flag("UseIndexEnd")
        limits = []
        for key, is_upper in (("Start", False), ("End", True)):
            point = window.required(key)
            sign = point.whole("Coeff", 0)
            day = sign * point.whole("Days") if "Days" in point else None
            if day is None and self.is_observed and (sign != -1) != is_upper:
                raise Uncarried(point, "the window opens at the end of observation, or closes at its start")
            limits.append(_Limit(of_end, is_upper, day, from_end))
        return limits

    @property
    def needs_index_row(self) -> bool:
        """Otherwise the index date is all that it needs."""
        return self.same_visit or self.uses_index_end

    @property
    def uses_index_end(self) -> bool:
        return any(one.from_end and one.day is not None for one in self._limits)

    def day(self, of_end: bool, is_upper: bool) -> int | None:
        limit = self._tightest(of_end, is_upper)
        return limit.day if limit else None

    def window(self, anchor: Anchor) -> Window:
        def bound(of_end: bool, is_upper: bool) -> Bound | None:
            limit = self._tightest(of_end, is_upper)
            return on_day(limit.day or 0, "row_end" if limit.from_end else anchor) if limit else None

        starts, ends = ((bound(of_end, False), bound(of_end, True)) for of_end in (False, True))
        is_open = any(one.of_end and one.is_upper and one.day is None for one in self._limits)
        if not any(ends):
            window = Window(start=starts[0], end=starts[1])
        elif not any(starts):
            window = Window(start=ends[0], end=ends[1], holds="end")
        elif starts[1] and ends[0] and not starts[0] and not ends[1]:
            window = overlap(starts[1], ends[0])
        else:
            raise Uncarried(self._node, "it limits both the start and the end of an event, other than as an overlap")
        return window.model_copy(update={"observed": self.is_observed, "ends_observed": self.is_observed and is_open})

    def _tightest(self, of_end: bool, is_upper: bool) -> _Limit | None:
        alike = [
            one for one in self._limits if (one.of_end, one.is_upper) == (of_end, is_upper) and one.day is not None
        ]
        if len({one.from_end for one in alike}) > 1:
            raise Uncarried(self._node, "two windows limit the same date, from the index's start and from its end")
        return (min if is_upper else max)(alike, key=lambda one: one.day or 0, default=None)
