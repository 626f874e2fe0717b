"""A clock for a source whose times are distances from the start of a stay."""

from dataclasses import dataclass

from vtharness.onboarding.draft.decisions import Decisions
from vtharness.onboarding.draft.source import Cell, Table
from vtharness.onboarding.draft.views import View
from vtharness.onboarding.draft.words import divided, name_tags

# Mid-year, so that a birth year gives the stated age for six months either way.
YEAR, FIRST_DAY = 2000, "2000-07-01"
_SECONDS = {"minutes": 60, "hours": 3_600, "days": 86_400, "seconds": 1, "milliseconds": 0.001}
_USUAL_STAY = (0.3 * 86_400, 15 * 86_400)
_OF_FORM = frozenset(("time", "offset", "minute", "hour", "second", "day"))


@dataclass(frozen=True)
class Offsets:
    unit: str
    evidence: str
    origin: str | None
    """The stay's column for the moment or the time of day that they count from."""
    is_dated: bool

    def seconds(self, cell: Cell) -> float:
        return _SECONDS[unit_of(cell) or self.unit]

    def moment(self, view: View, cell: Cell | None, zero: str | None = None) -> str:
        """With no cell, the origin. `zero` is the stay's offset of an earlier moment, which becomes the origin."""
        origin = view.root[self.origin] if self.origin else None
        if not origin:
            start = f"TIMESTAMP '{FIRST_DAY}'"
        else:
            start = f"CAST({origin.ref} AS TIMESTAMP)" if self.is_dated else on_day(view, f"'{FIRST_DAY}'", origin)
        if zero:
            shift = self._in_seconds(view.root[zero])
            # Whole days only, so that each moment keeps its time of day.
            days = f"FLOOR(({seconds_of_day(origin)} + {shift}) / 86400)" if origin else None
            start += f" - INTERVAL ({days}) DAY" if days else f" - INTERVAL ({shift}) SECOND"
        return f"{start} + INTERVAL ({self._in_seconds(cell)}) SECOND" if cell else start

    def _in_seconds(self, cell: Cell) -> str:
        return f"{self.seconds(cell):g} * {cell.number}".removeprefix("1 * ")


def is_offset(cell: Cell) -> bool:
    if cell.has("offset") and not cell.is_moment and not cell.has("birth"):
        return True
    if not cell.profile.numbers or cell.says("duration", "birth") or cell.has("age", "year", "id", "share"):
        return False
    words = divided(cell.name)
    # "Hours of dialysis" and "stay days" are lengths, and "weight on admission" is no time.
    is_length = "of" in words or cell.has("encounter") or cell.has("rate", "value")
    is_counted = cell.has("minute", "hour", "second", "day", "millisecond") and not is_length
    is_time = any("time" in name_tags(word) and (len(word) > 2 or word == words[-1]) for word in words)
    is_bare = len(words) == 1 and cell.has("start", "end") and cell.tags <= {"start", "end"}
    return bool(cell.profile.times) or cell.says("offset") or is_time or is_counted or is_bare


def is_an_end(cell: Cell) -> bool:
    """Of a stay. Its time in all, counted from its start, is its end."""
    is_whole = cell.tags - {"other"} == {"time", "encounter"} and not cell.has("start")
    return is_offset(cell) and (is_whole or (cell.says("end") and not cell.has("procedure")))


def is_time_of_day(cell: Cell) -> bool:
    return bool(cell.profile.times and cell.profile.times.form == "time of day")


def on_day(view: View, day: str, of_day: Cell) -> str:
    """A day, as text, with a column's time of day. A row that has none is at midnight."""
    if not view.count(f"{of_day.text} ILIKE '%m'"):
        return f"CAST({day} || ' ' || COALESCE({of_day.text}, '00:00') AS TIMESTAMP)"
    halves = [f"CASE WHEN {of_day.text} ILIKE '{pattern}' THEN 43200 ELSE 0 END" for pattern in ("%pm", "12%")]
    return f"CAST({day} AS TIMESTAMP) + INTERVAL ({seconds_of_day(of_day)} + {' - '.join(halves)}) SECOND"


def seconds_of_day(cell: Cell) -> str:
    parts = (f"TRY_CAST(LEFT(SPLIT_PART({cell.text}, ':', {place}), 2) AS INT)" for place in (1, 2, 3))
    return "COALESCE(3600 * {} + 60 * {} + COALESCE({}, 0), 0)".format(*parts)


def unit_of(cell: Cell) -> str | None:
    for tags in (cell.tags, cell.said):
        if len(named := [unit for unit in _SECONDS if unit[:-1] in tags]) == 1:
            return named[0]
    return None


def offsets_of(stays: View, tables: list[Table], decisions: Decisions) -> Offsets:
    starts = [cell for cell in stays.own if cell.says("start") and not cell.says("birth")]
    offsets = [cell for cell in stays.own if is_offset(cell)]
    dated = [cell for cell in starts if cell.is_moment]
    # The origin is the one start that has no offset of its own.
    origins = dated or [one for one in starts if is_time_of_day(one) and not any(_pair(one, o) for o in offsets)]
    origin = origins[0] if origins else None
    if len(origins) > 1:
        text = f"Times are offsets. Which column of `{stays.name}` is the moment that they count from?"
        origin = stays.table.cell(decisions.choose("origin", stays.name, text, [one.name for one in origins], None))
    every = [cell for table in tables for cell in table.cells if is_offset(cell)]
    # One column's "day" says nothing of the others.
    naming = [cell for cell in every if unit_of(cell)]
    stated = {unit for cell in naming if (unit := unit_of(cell)) and (cell.comment or 2 * len(naming) >= len(every))}
    if origin and not dated and (proven := _by_times_of_day(stays, origin, offsets)):
        unit, evidence = proven, f"as the times of day in `{stays.name}` bear out"
    elif len(stated) == 1:
        unit, evidence = stated.pop(), "as their names or comments say"
    else:
        unit, evidence = _asked(stays, offsets, decisions), "which the data does not prove"
    return Offsets(unit, evidence, origin.name if origin else None, bool(dated))


def _pair(one: Cell, other: Cell) -> bool:
    return one.tags - _OF_FORM == other.tags - _OF_FORM


def _by_times_of_day(stays: View, origin: Cell, offsets: list[Cell]) -> str | None:
    """Where a moment has both an offset and a time of day, only one unit makes them agree."""
    pairs = [(one, offset) for one in stays.own if is_time_of_day(one) for offset in offsets if _pair(one, offset)]
    for ending, offset in pairs:
        elapsed = f"{seconds_of_day(ending)} - {seconds_of_day(origin)}"
        found = [
            [float(part) for part in one.values] for one in stays.groups(elapsed, offset.number) if all(one.values)
        ]
        for unit, size in _SECONDS.items():
            if sum((size * amount - gap + 90) % 86_400 <= 180 for gap, amount in found) > 0.9 * len(found) >= 5:
                return unit
    return None


def _asked(stays: View, offsets: list[Cell], decisions: Decisions) -> str:
    ends = [cell for cell in offsets if is_an_end(cell) and cell.profile.numbers and not unit_of(cell)]
    usual = (ends[0].profile.numbers.median or 0) if ends and ends[0].profile.numbers else 0
    fitting = [unit for unit, size in _SECONDS.items() if _USUAL_STAY[0] <= usual * size <= _USUAL_STAY[1]]
    text = "Times are offsets from the start of a stay, and nothing states their unit."
    if fitting:
        text += f" In {fitting[0]}, the median stay lasts {usual * _SECONDS[fitting[0]] / 86_400:.0f} days."
    default = fitting[0] if len(fitting) == 1 else None
    return decisions.choose("unit of offsets", stays.name, text, [*fitting, *_SECONDS], default)
