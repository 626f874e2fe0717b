"""How counts are shown, so that none from 1 to 10 can be read off a page or had by subtraction.

A count is shown exactly or as a range that holds it. Two rules make that safe:

1. Counts that can be subtracted from each other go through one `Ladder`. Its exact counts are equal or at least 11
   apart, and any other is only placed next to one of them, in a range that does not depend on its own value.
2. Whatever follows from counts already shown (totals, remainders, percentages) is computed from the ranges and never
   from the true values, so it tells nothing new.
"""

import math
import re
from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass

SMALL = 10

_COUNTED = re.compile(r"(?<![\w.,])(\d[\d,]*) (patient|row)s?\b")
_MAGNITUDES = ((2_000, "thousands of"), (200, "hundreds of"), (21, "dozens of"), (0, "up to 20"))


@dataclass(frozen=True)
class Count:
    """Both ends are included."""

    low: int
    high: int

    @staticmethod
    def of(exact: int) -> "Count":
        return Count(exact, exact)

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def may_be_small(self) -> bool:
        return self.low <= SMALL and self.high > 0

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __add__(self, other: "Count") -> "Count":
        return Count(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Count") -> "Count":
        return Count(max(self.low - other.high, 0), max(self.high - other.low, 0))

    def __str__(self) -> str:
        return f"{self.low:,}" if self.is_exact else f"{self.low:,}–{self.high:,}"

    def percent(self, whole: "Count") -> str:
        if not whole.low:
            return ""
        if self.is_exact and whole.is_exact:
            return f"{100 * self.low / whole.low:.1f}%"
        low, high = math.floor(100 * self.low / whole.high), min(math.ceil(100 * self.high / whole.low), 100)
        return f"{low}%" if low == high else f"{low}–{high}%"


NOBODY = Count.of(0)


def total(counts: Iterable[Count]) -> Count:
    return sum(counts, NOBODY)


class Ladder:
    """Counts of patients among one `whole`, if there is one. Those shown first are the likeliest to be exact."""

    def __init__(self, whole: Count | None, hides: bool) -> None:
        self._whole, self._hides = whole, hides
        self._rungs = sorted({0, whole.low if whole and whole.is_exact else 0})

    def show(self, count: int) -> Count:
        """Exact, unless it is within 10 of a count that is exact already."""
        if not self._hides or count in self._rungs:
            return Count.of(count)
        below, above, highest = self._around(count)
        if above - below <= 2 * SMALL + 1:
            return Count(below + 1, highest)
        if count <= below + SMALL:
            return Count(below + 1, below + SMALL)
        if count >= above - SMALL:
            return Count(int(above) - SMALL, highest)
        insort(self._rungs, count)
        return Count.of(count)

    def band(self, count: int) -> Count:
        """A range of 10 or more, for a count whose ties to others are not all known. It adds no exact count."""
        if not self._hides or count in self._rungs:
            return Count.of(count)
        below, above, highest = self._around(count)
        if count >= above - SMALL:
            count = max(int(above) - SMALL, below + 1)
        low = count - (count - below - 1) % SMALL
        if low + SMALL > above and low > below + 1:
            low -= SMALL
        return Count(low, highest if low + 2 * SMALL > above else low + SMALL - 1)

    def _around(self, count: int) -> tuple[int, float, int]:
        """The rung below, the least that the next one can be, and the most that a count between them can be."""
        place = bisect_left(self._rungs, count)
        if place < len(self._rungs):
            return self._rungs[place - 1], self._rungs[place], self._rungs[place] - 1
        return (self._rungs[-1], self._whole.low, self._whole.high) if self._whole else (self._rungs[-1], math.inf, 0)


@dataclass(frozen=True)
class Guard:
    """Every count on a page passes through one. With `hides` off, all come out exact."""

    hides: bool = True

    def ladder(self, whole: Count | None = None) -> Ladder:
        return Ladder(whole, self.hides)

    def part(self, count: int, whole: Count | None = None) -> Count:
        return self.ladder(whole).show(count)

    def cell(self, count: int, row: Count, column: Count, whole: Count) -> Count:
        """The patients in both of two groups. With the groups' sizes, it gives all four cells of their table."""
        if not self.hides:
            return Count.of(count)
        if row.is_exact and column.is_exact and whole.is_exact:
            cells = (count, row.low - count, column.low - count, whole.low - row.low - column.low + count)
            if not any(map(self.is_small, cells)):
                return Count.of(count)
        least = row + column - whole
        most = Count(min(row.low, column.low), min(row.high, column.high))
        if most.low - least.high <= 2 * SMALL + 1:
            return Count(least.low, most.high)
        if count <= least.high + SMALL:
            return Count(least.low, least.high + SMALL)
        return Count(most.low - SMALL, most.high) if count >= most.low - SMALL else Count.of(count)

    def is_small(self, count: float) -> bool:
        return self.hides and 0 < count <= SMALL

    def conceals(self, *counts: Count) -> bool:
        """Whether one of them may be small, so that nothing computed from its true value may be shown."""
        return self.hides and any(one.may_be_small for one in counts)

    def decimals(self, part: Count, whole: Count) -> int | None:
        """The decimals that a proportion may have without narrowing its counts. None if too few to be of use."""
        if not whole.low:
            return None
        spread = part.high / whole.low - part.low / whole.high
        allowed = min(math.floor(-math.log10(5 * spread)), 4) if spread else 4
        return allowed if allowed >= 2 else None

    def magnitude(self, count: int, noun: str) -> str:
        """For counts that overlap the tables in ways that nothing records."""
        if self.hides and count:
            return f"{next(words for least, words in _MAGNITUDES if count >= least)} {noun}s"
        return f"{count:,} {noun}{'s' * (count != 1)}"

    def in_text(self, text: str) -> str:
        return _COUNTED.sub(lambda found: self.magnitude(int(found[1].replace(",", "")), found[2]), text)
