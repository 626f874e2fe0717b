"""Time. A moment is a `datetime` on a timestamp clock, and a plain `date` on a date clock."""

from calendar import monthrange
from datetime import date, datetime, time, timedelta
from fractions import Fraction

from vtharness.contracts.time import Duration

Moment = date | datetime


def day(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def stamp(moment: Moment) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def precedes(first: Moment, second: Moment, *, or_equal: bool = True) -> bool:
    """If either is a date, both are compared as dates."""
    if not (isinstance(first, datetime) and isinstance(second, datetime)):
        first, second = day(first), day(second)
    return first <= second if or_equal else first < second


def shift(moment: Moment, by: Duration) -> Moment:
    """Keeps the time of day over calendar steps. A month step past a month's end stops at that end."""
    if by.unit not in ("months", "years"):
        assert isinstance(moment, datetime) or not by.is_elapsed, "a date has no hours"
        return moment + timedelta(**{by.unit: by.amount})
    year, month = divmod(moment.year * 12 + moment.month - 1 + by.amount * (12 if by.unit == "years" else 1), 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))


def edge(anchor: Moment, offset: Duration | None) -> Moment:
    """Where a window ends. After a calendar step that is a date."""
    if offset is None:
        return anchor
    return shift(anchor if offset.is_elapsed else day(anchor), offset)


def completed_years(born: date, on: date) -> int:
    return on.year - born.year - ((on.month, on.day) < (born.month, born.day))


def length(start: Moment, end: Moment, unit: str) -> Fraction:
    if unit == "days":
        return Fraction((day(end) - day(start)).days)
    return round(Fraction((end - start) // timedelta(seconds=1), 3600), 9)
