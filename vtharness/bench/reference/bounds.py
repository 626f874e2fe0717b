"""Windows of time and ranges of numbers. Each end says whether it is `closed`, so that a test can flip it."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Literal


def _ordered(earlier: Any, later: Any, closed: bool) -> bool:
    return bool(earlier <= later if closed else earlier < later)


@dataclass(frozen=True)
class Edge:
    """Hours are elapsed time; days and months compare calendar dates."""

    offset: int
    unit: Literal["hours", "days", "months"]
    closed: bool = True

    def is_before(self, time: datetime, zero: datetime) -> bool:
        return _ordered(self._from(zero), time if self.unit == "hours" else time.date(), self.closed)

    def is_after(self, time: datetime, zero: datetime) -> bool:
        return _ordered(time if self.unit == "hours" else time.date(), self._from(zero), self.closed)

    def _from(self, zero: datetime) -> date:
        if self.unit == "hours":
            return zero + timedelta(hours=self.offset)
        if self.unit == "days":
            return zero.date() + timedelta(days=self.offset)
        year, month = divmod(zero.year * 12 + zero.month - 1 + self.offset, 12)
        return date(year, month + 1, min(zero.day, monthrange(year, month + 1)[1]))


@dataclass(frozen=True)
class Window:
    start: Edge | None = None
    end: Edge | None = None
    in_index_admission: bool = False

    def holds(self, time: datetime, zero: datetime) -> bool:
        if self.start and not self.start.is_before(time, zero):
            return False
        return self.end is None or self.end.is_after(time, zero)


WITH_ZERO = Edge(0, "hours")
WITHOUT_ZERO = Edge(0, "hours", closed=False)

BEFORE = Window(end=WITHOUT_ZERO)
ON_OR_BEFORE = Window(end=WITH_ZERO)
ON_OR_AFTER = Window(start=WITH_ZERO)
INDEX_ADMISSION = Window(in_index_admission=True)


def hours_before(hours: int, end: Edge = WITHOUT_ZERO) -> Window:
    return Window(Edge(-hours, "hours"), end)


def days_before(days: int, end: Edge = WITHOUT_ZERO) -> Window:
    return Window(Edge(-days, "days"), end)


def months_before(months: int) -> Window:
    return Window(Edge(-months, "months"), WITHOUT_ZERO)


def hours_after(hours: int) -> Window:
    return Window(WITHOUT_ZERO, Edge(hours, "hours"))


def days_after(days: int) -> Window:
    return Window(WITHOUT_ZERO, Edge(days, "days"))


def from_day(first: int, last: int) -> Window:
    return Window(Edge(first, "days"), Edge(last, "days"))


@dataclass(frozen=True)
class Limit:
    value: float
    closed: bool = True


@dataclass(frozen=True)
class Range:
    low: Limit | None = None
    high: Limit | None = None

    def holds(self, number: float) -> bool:
        number = round(number, 9)
        if self.low and not _ordered(self.low.value, number, self.low.closed):
            return False
        return self.high is None or _ordered(number, self.high.value, self.high.closed)

    def verdict(self, number: float, comparator: str | None) -> bool | None:
        """None for a result such as "<10" that has numbers both inside and outside the range."""
        if comparator is None:
            return self.holds(number)
        toward, away, sign = (self.low, self.high, 1) if comparator == "<" else (self.high, self.low, -1)
        if toward:
            return False if sign * round(number - toward.value, 9) <= 0 else None
        return True if away is None or sign * round(number - away.value, 9) <= 0 else None


def at_least(value: float) -> Range:
    return Range(low=Limit(value))


def above(value: float) -> Range:
    return Range(low=Limit(value, closed=False))


def at_most(value: float) -> Range:
    return Range(high=Limit(value))


def below(value: float) -> Range:
    return Range(high=Limit(value, closed=False))


def between(low: float, high: float) -> Range:
    return Range(Limit(low), Limit(high))


def dates(first: date, last: date) -> Range:
    return between(first.toordinal(), last.toordinal())
