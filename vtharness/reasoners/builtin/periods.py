"""The calendar period in which patients enter."""

import re
from datetime import date, timedelta

from vtharness.contracts.protocol import Period
from vtharness.reasoners.builtin.drafts import Misfit, only
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Action, Parts, values, word

_LETTERS = {
    **dict.fromkeys(("BETWEEN", "FROM", "SINCE", "AFTER", "ON_OR_AFTER", "BEFORE"), "<"),
    **{"ON_OR_BEFORE": "=", "AND": "-", "TO": "-", "DATE": "d"},
}


def _days(parts: Parts) -> list[tuple[date, date]]:
    days = []
    for one in only(parts, Word):
        for year in values((one,), "NUMBER"):
            if not 1800 < year < 2400 or year != int(year):
                raise Misfit
            days.append((date(int(year), 1, 1), date(int(year), 12, 31)))
        days += values((one,), "DATE")
    return days


def _dates(parts: Parts) -> Period:
    first, last = _days(parts)
    return Period(first=first[0], last=last[1])


def _one_date(parts: Parts) -> Period:
    ((first, last),), day = _days(parts), timedelta(days=1)
    if not 1 < first.year < 9999:
        raise Misfit
    if word(parts, "BEFORE", "ON_OR_BEFORE"):
        return Period(last=first - day if word(parts, "BEFORE") else last)
    return Period(first=last + day if word(parts, "AFTER") else first)


def _one_period(parts: Parts) -> Period:
    period, *others = only(parts, Period)
    if others:
        raise Misfit
    return period


ACTIONS = {"dates": _dates, "one_date": _one_date}


def without_period(text: str, language: Language) -> tuple[str, Period | None]:
    """`text` is normalised."""
    words = language.words(text)
    letters = "".join(
        "d" if one.type == "NUMBER" and re.fullmatch(r"(?:19|20)\d\d", one.text) else _LETTERS.get(one.type, "?")
        for one in words
    )
    if not (found := re.search("[<=]d(?:[-=]d)?", letters)):
        return text, None
    said = words[found.start() : found.end()]
    actions: dict[str, Action] = {**ACTIONS, "design": _one_period}
    period = language.meanings(said, "design", actions).the_one(lambda one: one)
    return text[: said[0].start].rstrip(" ,") + text[said[-1].end :], period
