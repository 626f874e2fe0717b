"""Calendar dates in a sentence."""

import calendar
import re
from datetime import date

from vtharness.contracts.regex import Regex

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_SPELLINGS = [
    Regex(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)",
        rf"{_DAY}(?: of)?[ -]?{_MONTH},?[ -]?{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_MONTH},? {_YEAR}",
        rf"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.]{_YEAR}",
    )
]

Days = tuple[date, date]


def read_date(text: str, start: int) -> tuple[Days | None, int] | None:
    """The first and last day that the words stand for, and where they end. 01/02/2024 stands for no day."""
    for spelling in _SPELLINGS:
        if written := spelling.match(text, start):
            try:
                return _days(written.groupdict()), written.end()
            except ValueError:
                return None, written.end()
    return None


def _days(parts: dict[str, str]) -> Days | None:
    year = int(parts["year"])
    if "one" in parts:
        month, day = sorted((int(parts["one"]), int(parts["other"])))
        return (date(year, month, day),) * 2 if day > 12 or day == month else None
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3].lower()) + 1
    first, last = (int(parts["day"]),) * 2 if "day" in parts else (1, calendar.monthrange(year, month)[1])
    return date(year, month, first), date(year, month, last)
