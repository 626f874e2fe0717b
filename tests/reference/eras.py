"""Stretches of use, built one row at a time."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from reference.moments import Moment, day, edge, precedes, shift
from vtharness.contracts.rules import Era

Span = tuple[Moment, Moment]


def closed(start: Moment, end: Moment | None) -> Span:
    return start, max(start, end or start)


def on_one_clock(moment: Moment | None, is_dated: bool) -> Moment | None:
    return day(moment) if moment and is_dated else moment


def eras(spans: Iterable[tuple[Moment, Moment | None]], era: Era) -> list[Span]:
    """The spans are all dates, or all timestamps."""

    def with_grace(end: Moment) -> Moment:
        return shift(end, era.grace) if era.grace else end

    built: list[list[Moment]] = []
    for start, stated in sorted({closed(*span) for span in spans}):
        end = stated
        if built and era.stockpiling:
            # A date is supplied whole, so the next row is begun the day after.
            free = built[-1][1] + timedelta(days=not isinstance(start, datetime))
            end = max(start, free) + (stated - start)
        if built and precedes(start, edge(with_grace(built[-1][1]), era.gap)):
            built[-1][1] = max(built[-1][1], end)
        else:
            built.append([start, end])
    return [(start, with_grace(end)) for start, end in built]
