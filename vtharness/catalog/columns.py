"""What a column holds, from its name and the tally of its values."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import isfinite
from typing import Any

from vtharness.catalog import times
from vtharness.catalog.code_systems import CODE_NAME, separator_of, systems_of
from vtharness.catalog.links import looks_like_id
from vtharness.catalog.tallies import NUMBER, Count, Grain, Tally
from vtharness.contracts.profile import Codes, ColumnKind, ColumnProfile, Numbers, Times, Value
from vtharness.contracts.regex import Regex
from vtharness.sources.cells import BLANKS
from vtharness.sources.engine import Column

OLD_AGES = "ages near 300"
_UNKNOWN_WORDS = frozenset((*BLANKS, "UNKNOWN", "UNK", "MISSING", "NOT RECORDED", "?", "-", "--", "---", "___", "."))
_UNKNOWN_NUMBER = Regex(r"(?:-1|-9+|9{2,}|-?9{2,}\.9+)(?:\.0+)?")
_UNKNOWN_ID = Regex(r"-1|-9+|0")
_NO_DATE = Regex(r"0[-0: ]*|-1|9{8}")
_FRACTION = Regex(r"-?\d*[.,]\d*[1-9]\d*")
_NUMBER = Regex(NUMBER)
BOUNDED = Regex(r"[<>≤≥]=? ?-?[\d.,]+|\d+\+")
_THOUSANDS = Regex(r"-?[1-9]\d{0,2},\d{3}")
_TOKEN = Regex(r"[\w.:/|-]*\d[\w.:/|-]*")
_UUID = Regex(r"(?i)(?:urn:uuid:)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_AGE = Regex(r"(?<![a-z])age(?![a-z])")
_PLACE_IN_ORDER = Regex(r"seq|line|rank|order_n|position|version")
_UNIT_NAME = Regex(r"uom|(?<!care)(?<!care_)units?(?:_?(?:name|cd|code|source_value|of_measure))?$")
_MOST_KEPT, _MOST_ODD, _MOST_CATEGORIES = 200, 20, 200
_GRAINS: dict[ColumnKind, Grain] = {"id": "ids", "time": "times", "number": "numbers"}


@dataclass(frozen=True)
class Setting:
    """What is known of a column from outside its cells."""

    table: str
    rows: int
    units: Collection[str]
    """Spellings of units, in lower case."""
    is_id: bool = False


def grain_of(found: ColumnProfile) -> Grain:
    return "numbers" if found.numbers else _GRAINS.get(found.kind, "values")


def described(column: Column, tally: Tally, setting: Setting) -> ColumnProfile:
    unknown = [one for one in tally.values if one.text.upper() in _UNKNOWN_WORDS]
    values = [one for one in tally.values if one.text.upper() not in _UNKNOWN_WORDS]
    found: dict[str, Any]
    if setting.is_id and tally.filled:
        found = {"kind": "id", "sentinels": [one for one in values if _UNKNOWN_ID.fullmatch(one.text) and one.rows > 1]}
    else:
        found = _reading(column, tally, values, setting)
    found |= {"sentinels": _kept([*unknown, *found.get("sentinels", ())], _MOST_ODD)}
    odd = found.get("exceptions", ())
    found |= {"exceptions": _kept(odd, _MOST_ODD), "exception_rows": _rows(odd)}
    found |= {"values": _kept(found.get("values", ()), _MOST_KEPT)}
    counts = {"missing": setting.rows - tally.filled, "distinct": tally.distinct}
    return ColumnProfile(name=column.name, type=column.type, comment=column.comment, **counts, **found)


def _reading(column: Column, tally: Tally, values: list[Count], setting: Setting) -> dict[str, Any]:
    name = column.name
    if not values:
        return {"kind": "empty"}
    if found := _as_times(name, values):
        return found
    is_id = looks_like_id(name) and not _PLACE_IN_ORDER.search(name) and not name.endswith("num")
    # A result_nbr has fractions, though a test_id may look like 100.0200.
    is_id &= name.endswith("id") or not (_mostly(values, _NUMBER, 0.95) and _mostly(values, _FRACTION, 0.05))
    separator = None if is_id or _mostly(values, _NUMBER, 0.95) else separator_of(values)
    is_quantity = column.type.upper().startswith(("DOUBLE", "FLOAT", "REAL")) and not CODE_NAME.search(name)
    codes = () if is_quantity else systems_of(setting.table, name, values, separator)
    if codes or CODE_NAME.search(name):
        local = (Codes(system="local", share=1),)
        return {"kind": "code", "codes": codes or local, "separator": separator, "values": values}
    if is_id or _mostly(values, _UUID, 0.9):
        return {"kind": "id"}
    is_unique = tally.distinct == tally.filled >= 20
    # A few amounts are unique by chance.
    is_long = tally.filled >= 200 or all(len(one.text) > 4 for one in values)
    if is_unique and is_long and _mostly(values, _TOKEN, 1) and not any("." in one.text for one in values):
        if not times.counted_times(name, ()):
            return {"kind": "id"}
    if not separator and (found := _as_numbers(column, values)):
        return found
    units = _rows(one for one in values if one.text.casefold() in setting.units) / _rows(values)
    is_unit = units >= (0.1 if _UNIT_NAME.search(name) else 0.8) and any(len(one.text) > 1 for one in values)
    is_category = (tally.distinct <= _MOST_CATEGORIES and not is_unique) or tally.distinct < tally.filled / 10
    kind = "category" if is_category else "text"
    return {"kind": kind, "values": values, "separator": separator, "is_unit": is_unit}


def _as_times(name: str, values: list[Count]) -> dict[str, Any] | None:
    if all(times.is_time_of_day(one.text) for one in values):
        return {"kind": "time", "times": Times(form="time of day")}
    if not any(times.moment(one.text, name) for one in values[:20]):
        return None
    # Dates that are kept as numbers have zero for none.
    zeros = [one for one in values if _NO_DATE.fullmatch(one.text)]
    values = [one for one in values if one not in zeros]
    read = [(times.moment(one.text, name), one) for one in values]
    odd = [one for found, one in read if not found]
    if _rows(odd) > 0.3 * _rows(values):
        return None
    unknown = zeros + [one for found, one in read if found and times.is_placeholder(one.text, found)]
    real = [(found, one) for found, one in read if found and not times.is_placeholder(one.text, found)]
    shifted = times.last_shifted_year(name, {found.year for found, _ in real})
    unknown += _as_one(times.SHIFTED_BIRTHS, [one for found, one in real if found.year <= shifted])
    form = times.times_of([found for found, _ in real if found.year > shifted])
    return {"kind": "time", "times": form, "sentinels": unknown, "exceptions": odd}


def _as_numbers(column: Column, values: list[Count]) -> dict[str, Any] | None:
    written = [one for one in values if _NUMBER.fullmatch(one.text)]
    commas = [one.text for one in written if "," in one.text]
    # 1,234 could be a thousand.
    decimal_comma = not all(map(_THOUSANDS.fullmatch, commas)) and not any("." in one.text for one in written)
    read = ((float(one.text.replace(",", ".")), one) for one in written if decimal_comma or "," not in one.text)
    numbers = sorted(pair for pair in read if isfinite(pair[0]))
    plain = {one.text for _, one in numbers}
    odd = [one for one in values if one.text not in plain]
    if not numbers or _rows(one for one in odd if not BOUNDED.fullmatch(one.text)) > 0.5 * _rows(values):
        return None
    usual = [number for number, one in numbers if not _UNKNOWN_NUMBER.fullmatch(one.text)]
    unknown = [one for number, one in numbers if _UNKNOWN_NUMBER.fullmatch(one.text) and _stands_apart(number, usual)]
    old = [one for number, one in numbers if 250 <= number <= 350] if _AGE.search(column.name) else []
    old *= not any(130 < number < 250 for number in usual)
    gone = {one.text for one in (*unknown, *old)}
    numbers = [(number, one) for number, one in numbers if one.text not in gone]
    is_text = not column.type or any(word in column.type.upper() for word in ("CHAR", "TEXT", "STRING"))
    whole = all(number.is_integer() for number, _ in numbers)
    found = Numbers(whole=whole, as_text=is_text, decimal_comma=decimal_comma, **span(numbers))
    clock = times.counted_times(column.name, numbers)
    return {
        "kind": "time" if clock else "number",
        "times": clock,
        "numbers": found,
        "values": () if clock else [one for one in values if one.text in plain and one.text not in gone],
        "sentinels": [*unknown, *_as_one(OLD_AGES, old)],
        "exceptions": odd,
    }


def span(numbers: Sequence[tuple[float, Count | Value]]) -> dict[str, float | None]:
    """Of numbers in order."""
    if not numbers:
        return {"low": None, "median": None, "high": None}
    passed = list(accumulate(one.rows for _, one in numbers))
    median = next(number for (number, _), rows in zip(numbers, passed, strict=True) if 2 * rows >= passed[-1])
    return {"low": numbers[0][0], "median": median, "high": numbers[-1][0]}


def _stands_apart(number: float, usual: list[float]) -> bool:
    """A pulse of 99 is a pulse, and a base excess of -1 a base excess."""
    if not usual:
        return False
    return usual[0] >= 0 or number < 2 * usual[0] if number < 0 else number > (1.5 if number > 100 else 3) * usual[-1]


def _as_one(label: str, values: list[Count]) -> list[Count]:
    return [Count(label, _rows(values), max(one.patients or 0 for one in values) or None)] if values else []


def _mostly(values: list[Count], form: Regex, share: float) -> bool:
    return _rows(one for one in values if form.fullmatch(one.text)) >= share * _rows(values)


def _rows(values: Iterable[Count]) -> int:
    return sum(one.rows for one in values)


def _kept(values: Sequence[Count], most: int) -> tuple[Value, ...]:
    return tuple(Value(text=one.text, rows=one.rows, patients=one.patients) for one in values[:most])
