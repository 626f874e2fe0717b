"""Tells how a column writes its times."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from vtharness.catalog.tallies import Count
from vtharness.contracts.profile import TimeForm, Times
from vtharness.contracts.regex import Regex

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_HOUR = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_MOMENT = Regex(
    r"(?i)(?:(?P<iso>\d{4})[-/.]\d\d?[-/.]\d\d?|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<last>\d{4})"
    rf"|(?:\d\d?[ -]?{_MONTH}[ -]?|{_MONTH} \d\d?, )(?P<worded>\d{{4}})|(?P<packed>\d{{4}})[01]\d[0-3]\d)"
    rf"(?:[ T:](?P<hour>{_HOUR}) ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
)
_OF_THE_DAY = Regex(rf"(?i){_HOUR}")
_MIDNIGHT = Regex(r"(?i)[0:.]+|12:00(?::00)? ?am")
_TEMPORAL = Regex(r"date|time|day|birth|(?<![a-z])(?:dt|dob|dod|ts|on|at)(?![a-z])")
_YEAR = Regex(r"year|(?<![a-z])(?:yr|yob)(?![a-z])")
_OFFSET = Regex(
    r"offset|(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day)s?_?(?:from|since|after|to)(?![a-z]{2}l)|rel(?:ative)?_"
)
_UNITS: dict[Literal["seconds", "minutes", "hours", "days"], Regex] = {
    "seconds": Regex(r"(?<![a-z])sec(?:ond)?s?(?![a-z])"),
    "minutes": Regex(r"(?<![a-z])min(?:ute)?s?(?![a-z])"),
    "hours": Regex(r"hour|(?<![a-z])hrs?(?![a-z])"),
    "days": Regex("day"),
}
_BIRTH = Regex(r"birth|born|dob")
_PLACEHOLDERS = Regex(r"1900-01-01|1899-12-3[01]|1800-01-01|19000101|0?1[-/.]0?1[-/.]1900|(?:2099|2999)-12-31")
SHIFTED_BIRTHS = "births some 300 years early"


class Moment(NamedTuple):
    year: int
    hour: str | None
    zoned: bool
    first: int
    second: int


def moment(text: str, column: str) -> Moment | None:
    found = _MOMENT.fullmatch(text)
    # Eight digits are as often an id.
    if not found or (found["packed"] and not _TEMPORAL.search(column)):
        return None
    year = int(found["iso"] or found["last"] or found["worded"] or found["packed"])
    return Moment(year, found["hour"], bool(found["zone"]), int(found["first"] or 0), int(found["second"] or 0))


def is_time_of_day(text: str) -> bool:
    return bool(_OF_THE_DAY.fullmatch(text))


def is_placeholder(text: str, found: Moment) -> bool:
    return not 1754 < found.year < 2900 or bool(_PLACEHOLDERS.match(text))


def last_shifted_year(column: str, years: set[int]) -> int:
    """To hide an age above 89, some sources move the birth back until the age is 300. Zero if this one does not."""
    gaps = [early for early, late in pairwise(sorted(years)) if late - early > 60 and early < 1915]
    return gaps[-1] if gaps and _BIRTH.search(column) else 0


def times_of(moments: Sequence[Moment]) -> Times:
    hours = {one.hour for one in moments if one.hour}
    form: TimeForm = (
        "date" if not hours else "date at midnight" if all(map(_MIDNIGHT.fullmatch, hours)) else "timestamp"
    )
    day_first, month_first = any(one.first > 12 for one in moments), any(one.second > 12 for one in moments)
    order: Literal["day first", "month first", "ambiguous", "mixed"] | None = None
    if day_first or month_first:
        order = "mixed" if day_first and month_first else "day first" if day_first else "month first"
    elif any(one.first for one in moments):
        order = "ambiguous"
    years = [one.year for one in moments]
    span = (min(years), max(years)) if years else None
    return Times(form=form, order=order, zoned=any(one.zoned for one in moments), years=span)


def counted_times(column: str, numbers: Sequence[tuple[float, Count]]) -> Times | None:
    """Of numbers that are years, or distances from some other time."""
    if _YEAR.search(column) and numbers and all(1800 <= number <= 2300 for number, _ in numbers):
        years = [int(number) for number, _ in numbers]
        return Times(form="year", years=(min(years), max(years)))
    if _OFFSET.search(column):
        return Times(form="offset", unit=next((unit for unit, name in _UNITS.items() if name.search(column)), None))
    return None
