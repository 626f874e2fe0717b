"""What a rule may ask of a row, as small whole numbers per row and as SQL."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlglot import exp

from vtharness.catalog.privacy import SMALL, may_show

Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]

EMPTY, RARE = 0, 1
_NUMBER = r"^\s*[-+]?(\d{1,15}\.?\d*|\.\d+)([eE][-+]?\d\d?)?\s*$"
_TIME = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?$"
_MOST_VALUES, _MOST_TIMES = 400, 6
_MINUTES = {"DAY": 1440, "HOUR": 60, "MINUTE": 1}
_SPANS = (0, 5, 15, 30, *(60 * hours for hours in (1, 2, 4, 8, 12, 24, 36, 48, 72, 120, 168, 336, 720)))


@dataclass(frozen=True, eq=False)
class Choice:
    """A cell is empty, is rare, or is one of the values that many patients have."""

    columns: tuple[str, ...]
    codes: Codes
    cell: str
    values: tuple[str, ...]
    """As SQL, for the codes from 2 on."""
    is_text: bool
    is_of_form: bool = False
    """It is about how a cell is written, which another extract may change."""

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def sql(self, allowed: Mask) -> str:
        named = [value for value, is_allowed in zip(self.values, allowed[2:], strict=True) if is_allowed]
        barred = [value for value, is_allowed in zip(self.values, allowed[2:], strict=True) if not is_allowed]
        is_empty = f"COALESCE({self.cell}, '') = ''" if self.is_text else f"{self.cell} IS NULL"
        if not allowed[RARE]:
            return f"{self.cell} = {named[0]}" if named else is_empty
        if self.is_text:
            barred += [] if allowed[EMPTY] else ["''"]
            return f"COALESCE({self.cell}, '') NOT IN ({', '.join(barred)})"
        if not barred:
            return f"{self.cell} IS NOT NULL"
        is_other = f"{self.cell} NOT IN ({', '.join(barred)})"
        return f"({is_empty} OR {is_other})" if allowed[EMPTY] else is_other


@dataclass(frozen=True, eq=False)
class Amount:
    """A number is empty, or has the code of the first edge that it does not pass, counted from 1."""

    columns: tuple[str, ...]
    codes: Codes
    cell: str
    edges: tuple[str, ...]
    is_empty: str

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def sql(self, allowed: Mask) -> str:
        steps = np.flatnonzero(allowed[1:])
        if not len(steps):
            return f"({self.is_empty})"
        bounds = [f"{self.cell} > {self.edges[steps[0] - 1]}"] if steps[0] else []
        bounds += [f"{self.cell} <= {self.edges[steps[-1]]}"] if steps[-1] < len(self.edges) else []
        within = " AND ".join(bounds) or f"NOT ({self.is_empty})"
        return f"({self.is_empty} OR {within})" if allowed[EMPTY] else within


Feature = Choice | Amount


@dataclass(frozen=True)
class Cells:
    """A column as its distinct texts, in order, and each row's place among them. The first text is the empty one."""

    name: str
    texts: pa.Array
    places: Codes

    @classmethod
    def of(cls, name: str, column: pa.ChunkedArray) -> "Cells":
        cells = pc.fill_null(column.cast(pa.string()), "")
        texts = pc.unique(pa.chunked_array([pa.array([""]), *cells.chunks])).sort()
        return cls(name, texts, pc.index_in(cells, texts).to_numpy().astype(np.intp))

    @property
    def sql(self) -> str:
        return exp.to_identifier(self.name, quoted=True).sql("duckdb")

    @property
    def is_time(self) -> bool:
        return len(self.texts) > 1 and bool(pc.all(pc.match_substring_regex(self.texts[1:], _TIME)).as_py())

    def numbers(self) -> NDArray[np.float64]:
        """NaN where a cell is no number."""
        texts = pc.if_else(pc.match_substring_regex(self.texts, _NUMBER), pc.utf8_trim_whitespace(self.texts), "nan")
        return np.array([float(text) for text in texts.to_pylist()])[self.places]

    def times(self) -> NDArray[np.datetime64] | None:
        """None if a cell looks like a time but is none."""
        try:
            times = np.array(
                ["NaT", *(text.rstrip("Z") for text in self.texts[1:].to_pylist())], dtype="datetime64[us]"
            )
        except ValueError:
            return None
        return times[self.places]


def patients_of(codes: Codes, patients: Codes, size: int) -> Codes:
    """How many patients have each code."""
    width = int(patients.max(initial=0)) + 1
    return np.bincount(np.unique(codes * width + patients) // width, minlength=size)


def of_values(cells: Cells, patients: Codes) -> list[Feature]:
    numbers, texts = cells.numbers(), cells.texts.to_pylist()
    is_number, is_filled = ~np.isnan(numbers), cells.places != EMPTY
    if 2 * is_number.sum() <= is_filled.sum():
        return [_texts(cells, texts, np.ones(len(texts), bool), patients)]
    cell = f"TRY_CAST({cells.sql} AS DOUBLE)"
    values, places = np.unique(numbers[is_number], return_inverse=True)
    # Two digits are enough to tell tests apart, and are nobody's own result.
    edges = np.unique([float(f"{value:.2g}") for value in values])
    edges = edges[:: len(edges) // (2 * _MOST_VALUES) + 1]
    steps = np.where(is_number, np.searchsorted(edges, numbers) + 1, EMPTY)
    found: list[Feature] = [Amount((cells.name,), steps, cell, tuple(map(_literal, edges)), f"{cell} IS NULL")]
    counts = np.sort(np.bincount(places))[::-1]
    if 10 * len(values) <= is_number.sum() and counts[:100].sum() >= 0.95 * is_number.sum():
        own = np.zeros(len(numbers), np.intp)
        own[is_number] = places + 1
        literals = ["", *map(_literal, values)]
        codes, kept = _common(own, patients, np.array([may_show(one, is_code=False) for one in literals]))
        found.insert(0, Choice((cells.name,), codes, cell, tuple(literals[place] for place in kept), is_text=False))
    else:
        found.append(_decimals(cells, texts, patients))
    if (is_filled & ~is_number).any():
        is_word = np.ones(len(texts), bool)
        is_word[cells.places[is_number]] = False
        found.append(_texts(cells, texts, is_word, patients))
    return found


def of_times(columns: list[Cells]) -> list[Feature]:
    """Whether each time is there, its hour of the day, and how far apart two of them are. No rule sees a date."""
    found: list[Feature] = [
        Choice((one.name,), np.minimum(one.places, RARE), f"CAST({one.sql} AS TEXT)", (), is_text=True)
        for one in columns
    ]
    fullest = sorted(columns, key=lambda one: -np.count_nonzero(one.places))[:_MOST_TIMES]
    timed = [(one, times) for one in fullest if (times := one.times()) is not None]
    for (first, starts), (second, ends) in combinations(timed, 2):
        spans = (ends - starts) / np.timedelta64(1, "m")
        if np.count_nonzero(spans < 0) > np.count_nonzero(spans > 0):
            first, second, spans = second, first, -spans
        start, end = (f"CAST({one.sql} AS TIMESTAMP)" for one in (first, second))
        steps = np.where(np.isnan(spans), EMPTY, np.searchsorted(_SPANS, spans) + 1)
        edges = tuple(_later(start, minutes) for minutes in _SPANS)
        found.append(Amount((first.name, second.name), steps, end, edges, f"{start} IS NULL OR {end} IS NULL"))
    # A zoned time is read in the site's zone, so its hour is not the one that is written.
    return found + [_hour(one, times) for one, times in timed if not pc.any(pc.ends_with(one.texts, "Z")).as_py()]


def _hour(cells: Cells, times: NDArray[np.datetime64]) -> Amount:
    hours = (times - times.astype("datetime64[D]")) / np.timedelta64(1, "h")
    steps = np.where(np.isnan(hours), EMPTY, np.floor(hours) + 1).astype(np.intp)
    time = f"CAST({cells.sql} AS TIMESTAMP)"
    return Amount((cells.name,), steps, f"EXTRACT(HOUR FROM {time})", tuple(map(str, range(23))), f"{time} IS NULL")


def _decimals(cells: Cells, texts: list[str], patients: Codes) -> Choice:
    """An analyser writes each test to a fixed number of places."""
    places = np.array([len(f"{text}.".split(".")[1]) for text in texts])[cells.places] + 1
    codes, kept = _common(places, patients, np.ones(places.max() + 1, bool))
    cell = f"LENGTH(SPLIT_PART(COALESCE(CAST({cells.sql} AS TEXT), ''), '.', 2))"
    return Choice((cells.name,), codes, cell, tuple(str(place - 1) for place in kept), is_text=False, is_of_form=True)


def _texts(cells: Cells, texts: list[str], wanted: Mask, patients: Codes) -> Choice:
    is_common = patients_of(cells.places, patients, len(texts)) >= SMALL
    may_stand = np.array(
        [bool(flag) and may_show(text, False) for text, flag in zip(texts, wanted & is_common, strict=True)]
    )
    codes, kept = _common(cells.places, patients, may_stand)
    values = tuple(exp.Literal.string(texts[place]).sql("duckdb") for place in kept)
    return Choice((cells.name,), codes, f"CAST({cells.sql} AS TEXT)", values, is_text=True)


def _common(places: Codes, patients: Codes, may_stand: Mask) -> tuple[Codes, Codes]:
    holders = patients_of(places, patients, len(may_stand)) * may_stand
    holders[EMPTY] = 0
    commonest = np.argsort(-holders, kind="stable")[:_MOST_VALUES]
    kept = np.sort(commonest[holders[commonest] >= SMALL])
    codes = np.full(len(may_stand), RARE, np.intp)
    codes[EMPTY], codes[kept] = EMPTY, np.arange(len(kept)) + 2
    return codes[places], kept


def _literal(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def _later(time: str, minutes: int) -> str:
    unit, size = next((unit, size) for unit, size in _MINUTES.items() if minutes % size == 0)
    return f"{time} + INTERVAL {minutes // size} {unit}" if minutes else time
