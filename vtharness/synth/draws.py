"""Random draws that favour boundaries. Times are whole minutes since 1970."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vtharness.synth.catalogue import DAY, HOUR, Focus

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NEVER = 200 * 365 * DAY  # stands for a missing end or death


def minute_of(day: str) -> int:
    return int(np.datetime64(day, "m").astype(np.int64))


class Draws:
    def __init__(self, seed: list[int]) -> None:
        self.random = np.random.default_rng(seed)

    def chance(self, share: float | Floats, size: int) -> Flags:
        return self.random.random(size) < share

    def between(self, low: ArrayLike, high: ArrayLike, size: int) -> Ints:
        """Both ends are included."""
        return self.random.integers(np.asarray(low), np.asarray(high), size, endpoint=True)

    def among(self, options: ArrayLike, size: int) -> Ints:
        return self.random.choice(np.asarray(options, np.int64), size)

    def sometimes(self, share: float, special: ArrayLike, usual: Ints) -> Ints:
        return np.where(self.chance(share, len(usual)), special, usual)

    def owners(self, rate: float, patients: int) -> Ints:
        """One entry per record, naming its patient, for a Poisson number of records each."""
        return np.repeat(np.arange(patients), self.random.poisson(rate, patients))

    def on_edge(self, pivot: Ints, edge: ArrayLike) -> Ints:
        """Times on `pivot + edge` or next to it, as elapsed time and, from a week on, as calendar days."""
        size, exact = len(pivot), pivot + np.asarray(edge)
        by_minute = exact + self.among([0, 0, 0, -1, 1], size)
        midnight = exact // DAY * DAY
        by_day = midnight + self.among([-1, 0, 0, DAY - 1, DAY - 1, DAY], size)
        by_day = self.sometimes(0.25, exact + self.among([-DAY, DAY], size), by_day)
        return np.where((np.abs(edge) >= 7 * DAY) & self.chance(0.6, size), by_day, by_minute)

    def at_limit(self, pivot: Ints, edges: tuple[int, ...], outside: Flags) -> Ints:
        """The outermost minute of a window that reaches one of the edges, or the minute beyond it."""
        edge = self.among(edges, len(pivot))
        exact, is_start = pivot + edge, edge < 0
        by_day = exact // DAY * DAY + np.where(is_start, 0, DAY - 1)
        limit = np.where(np.abs(edge) >= 7 * DAY, by_day, exact)
        return np.where(outside, limit + np.where(is_start, -1, 1), limit)

    def around(self, pivot: Ints, focus: Focus) -> Ints:
        """Most times fall on the edges; the rest scatter over the longest window and somewhat beyond."""
        size = len(pivot)
        reach = max(-min(focus.edges), 0) * 5 // 4 or 1000 * DAY
        scattered = pivot + self.between(-reach, max(*focus.edges, 12 * HOUR, reach // 8), size)
        return self.sometimes(0.6, self.on_edge(pivot, self.among(focus.edges, size)), scattered)
