"""The numbers of a passage, each with the comparison and unit beside it, and which of them a reading has used."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.rules import ULN
from vtharness.contracts.time import Duration
from vtharness.documents.blocks import UNREADABLE
from vtharness.knowledge.terminology import Terminology, fold_unit
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.forms import Limit

_BEFORE_NUMBER, _AFTER_NUMBER = ("CMP", "AGE_CMP", "EXACTLY"), ("POST_CMP", "AGE_POST_CMP")
_BETWEEN_NUMBER_AND_UNIT = (*_AFTER_NUMBER, "TIMES", "PLUS", "RPAR")
_ADULT = 18


@dataclass
class _Amount:
    value: float
    text: str
    op: str | None = None
    unit: str | None = None
    after: tuple[Concept, ...] = ()
    """The measurement last named before it."""
    is_optional: bool = False
    is_in_range: bool = False
    is_used: bool = False


class Amounts:
    def __init__(
        self, words: Sequence[Word], terms: Terminology, unverified: list[str], answered: Sequence[Word]
    ) -> None:
        self._words, self._terms, self._unverified = words, terms, unverified
        self._amounts = _amounts(words)
        self._answered = _amounts(answered)
        self._days: list[Any] = [word.value for word in words if word.type == "DATE"]
        self._unused_days = list(self._days)
        self.has_zero = False

    def _with_value(self, value: float) -> list[_Amount]:
        if found := [one for one in self._amounts if one.value == value]:
            return sorted(found, key=lambda one: one.is_used)
        if found := [one for one in self._answered if one.value == value]:
            return found
        # As in "grown-ups" and "a fortnight". A number that the passage does have must still be used.
        if any(word.type == "WORD" for word in self._words):
            self._unverified.append(f"the number {value:g} is not in the words")
            return [_Amount(value, f"{value:g}")]
        raise Fault(f"The number {value:g} is not in the passage. Keep its own numbers and units, or ask.")

    def duration(self, length: Duration, op: str = "<=") -> None:
        """`op` is the comparison that it stands for: a window is at most so long, and a washout at least."""
        if not length.amount:
            return
        is_signed = any(one.value == -abs(length.amount) for one in self._amounts)
        found = self._with_value(length.amount if is_signed and length.amount < 0 else abs(length.amount))
        fitting = [one for one in found if one.unit == length.unit] or [one for one in found if not one.unit]
        if not fitting:
            raise Fault(f"The passage has {found[0].text} {found[0].unit}, not {length.unit}.")
        if not fitting[0].unit:
            self._unverified.append(f"it reads {fitting[0].text} as {length.unit}")
        if fitting[0].op not in (None, op) and not fitting[0].is_in_range:
            self._unverified.append(f"it takes {fitting[0].op} {fitting[0].text} {length.unit} as the edge of a window")
        fitting[0].is_used = True

    def limit(self, limit: Limit, subject: Concept | None = None, is_count: bool = False) -> str | None:
        """Returns its unit, as the terminology spells it."""
        if is_count and limit.value == 0 and not any(one.value == 0 for one in self._amounts):
            raise Fault('Write "none" as `not` with a test of the kind exists.')
        self.has_zero |= is_count and limit.value == 0
        found = self._with_value(limit.value)
        unit = limit.unit if limit.unit == ULN else self._terms.unit_spellings.get(fold_unit(limit.unit), limit.unit)
        of_unit = [one for one in found if not subject or (one.unit or unit) == unit]
        if not subject and not is_count and all(one.unit not in (None, "age", "years") for one in found):
            raise Fault(f"Age is counted in completed years, and the passage has {found[0].unit}. Ask.")
        if not of_unit:
            raise Fault(f"The passage has {found[0].text} {found[0].unit}, and the reply has {unit or 'no unit'}.")
        one = next((one for one in of_unit if one.op == limit.op), None) or next((o for o in of_unit if not o.op), None)
        if not one:
            raise Fault(
                f"The passage says {of_unit[0].op} {of_unit[0].text}, not {limit.op}. Keep its comparison, and use "
                "`not` where it negates."
            )
        one.is_used = True
        if not one.op and not (is_count and limit.op == ">="):
            self._unverified.append(f"it reads {one.text} as {limit.op} {one.text}")
        if subject and unit and not one.unit and unit not in [other.unit for other in self._amounts]:
            self._unverified.append(f"it gives {one.text} the unit {unit}")
        if subject and one.after and subject.name not in [other.name for other in one.after]:
            shared = [o for o in self._amounts if subject.name in [other.name for other in o.after]]
            self._unverified += [f"it applies {one.text} to {subject.name}"] * bool(shared)
        return None if not subject and unit.casefold() in ("years", "year") else unit or None

    def period(self, first: date | None, last: date | None) -> None:
        for day, end in ((first, 0), (last, 1)):
            if not day:
                continue
            years = [
                one
                for one in self._amounts
                if day == (date(day.year, 1, 1), date(day.year, 12, 31))[end] and one.value == day.year
            ]
            if written := [days for days in self._days if days[end] == day]:
                self._unused_days = [days for days in self._unused_days if days not in written]
            elif years:
                years[0].is_used = True
            elif near := [days for days in self._days if abs((days[1 - end] - day).days) == 1]:
                self._unverified.append(f"it {('starts', 'ends')[end]} the period on {day}")
                self._unused_days = [days for days in self._unused_days if days not in near]
            else:
                raise Fault(f"The date {day} is not in the passage.")

    def restated(self, words: Sequence[Word]) -> None:
        """Uses the numbers and dates of a rewording."""
        for said in _amounts(words):
            is_written = any(abs(one.value) == abs(said.value) for one in self._amounts)
            if said.is_optional and not is_written:
                continue
            # "Day -7" may become "7 days before".
            found = [one for one in self._amounts if abs(one.value) == abs(said.value)] or self._with_value(said.value)
            fitting = [one for one in found if len({one.unit, said.unit} - {None, "age"}) < 2]
            if not fitting and not said.is_optional:
                raise Fault(f"The passage has {found[0].text} {found[0].unit}, not {said.unit}.")
            if said.op and fitting and all(one.op not in (None, said.op) for one in fitting):
                self._unverified.append(f"it has {said.op} {said.text} for {fitting[0].op} {said.text}")
            for one in fitting:
                one.is_used = True
        for word in (one for one in words if one.type == "DATE"):
            if word.value not in self._days:
                raise Fault(f"The date {word.text} is not in the passage.")
            self._unused_days = [days for days in self._unused_days if days != word.value]

    def close(self, in_names: Sequence[str]) -> None:
        unused = [one for one in self._amounts if not one.is_used and not one.is_optional]
        lost = [one.text for one in unused if one.unit or one.op in (">", "<") or one.text not in in_names]
        lost += [word.text for word in self._words if word.type == "DATE" and word.value in self._unused_days]
        lost += [
            word.text
            for word in self._words
            if word.type == "STOP" and (word.text[0].isdigit() or word.text == UNREADABLE)
        ]
        if lost:
            raise Fault(f'The passage says "{lost[0]}", which the reply neither uses nor lists in left_out.')


def _amounts(words: Sequence[Word]) -> list[_Amount]:
    found: list[_Amount] = []
    measured: tuple[Concept, ...] = ()
    places: dict[int, _Amount] = {}
    for place, word in enumerate(words):
        value: Any = word.value
        before = words[max(place - 3, 0) : place]
        if word.type == "TERM":
            measured = tuple(one for one in find(value, Concept) if one.domain == "measurement") or measured
        elif word.type == "ADULT":
            # "Adults aged 65 or more" needs no second limit.
            has_age = any(one.type.startswith("AGE") or one.value in ("age", _ADULT) for one in words)
            found.append(_Amount(_ADULT, word.text, ">=", is_optional=has_age))
        elif word.type in ("TIME_UNIT", "ULN") and not any(one.type == "NUMBER" for one in before[-2:]):
            unit = value or ULN
            beside = {one.type for one in (*before[-1:], *words[place + 1 : place + 2])}
            is_one = unit == ULN or (
                "NUMBER" not in beside and bool(beside & {"IN", "LAST", "PRIOR", "PRECEDING", "NEXT"})
            )
            found.append(_Amount(1, word.text, _op_before(before), unit, measured, is_optional=not is_one))
        elif word.type == "NUMBER":
            op, unit = _beside(before, words[place + 1 : place + 5])
            is_spelt = word.text.isalpha() and "TIMES" not in [one.type for one in words[place + 1 : place + 2]]
            # "At least one dose" is an event, and "any of the three" is no threshold.
            is_idle = not unit and ((value == 1 and op in (None, ">=")) or (not op and is_spelt))
            places[place] = _Amount(
                value, word.text, op, unit, measured, is_optional=is_idle or (not value and op in (None, "="))
            )
    for place, low in places.items():
        _as_range(low, places, words, place)
    return [*places.values(), *found]


def _op_before(before: Sequence[Word]) -> str | None:
    near = [one for one in before if one.type not in ("AGE", "OF", "COLON", "LPAR")][-1:]
    return next((str(one.value or "=") for one in near if one.type in (*_BEFORE_NUMBER, "EQUALS")), None)


def _beside(before: Sequence[Word], after: Sequence[Word]) -> tuple[str | None, str | None]:
    op, unit = _op_before(before), None
    for word in after:
        if word.type in (*_AFTER_NUMBER, "PLUS"):
            op = op or str(word.value or ">=")
        elif word.type in ("UNIT", "TIME_UNIT", "ULN") and not unit:
            unit = str(word.value or ULN)
        elif word.type not in _BETWEEN_NUMBER_AND_UNIT:
            break
    is_numbered_day = bool(before) and before[-1].value == "days"
    return op, unit or ("days" if is_numbered_day else None)


def _as_range(low: _Amount, places: dict[int, _Amount], words: Sequence[Word], place: int) -> None:
    """ "Between A and B" and "A to B" include both ends, and share B's unit."""
    link = next((at for at in range(place + 1, min(place + 3, len(words))) if words[at].type != "UNIT"), len(words))
    link += link < len(words) and words[link].type == "TIME_UNIT"
    before = {word.type for word in words[max(place - 3, 0) : place]}
    high = places.get(link + 1)
    if (
        not high
        or low.op
        or high.op
        or not (words[link].type == "TO" or (words[link].type == "AND" and "BETWEEN" in before))
    ):
        return
    low.op, high.op = ("<", ">") if "OUTSIDE" in before else (">=", "<=")
    low.unit, high.unit = low.unit or high.unit, high.unit or low.unit
    low.is_in_range = high.is_in_range = True
    low.is_optional, high.is_optional = not low.value, not high.value
