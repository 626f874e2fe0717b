"""The encounters, drugs, codes and results around each episode, as columns of numbers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vtharness.synth.catalogue import (
    ANALYTES,
    COMPARISONS,
    CONDITIONS,
    CONFOUNDING_CONDITION,
    CONFOUNDING_TEST,
    DAY,
    HOUR,
    PROCEDURES,
    ROUTINE_DRUGS,
    Comparison,
    Focus,
)
from vtharness.synth.draws import NEVER, Draws, Flags, Floats, Ints
from vtharness.synth.episodes import Episodes

# Every batch has `who`, a position in the episodes, and `time`. An `item` is a position in one of the lists below.
Columns = dict[str, NDArray[Any]]

KINDS = ("hospital", "icu", "emergency", "outpatient")
TESTS = tuple(ANALYTES)
DIAGNOSIS_CODES = tuple(code for group in CONDITIONS.values() for code in group)
PROCEDURE_CODES = tuple(code for group in PROCEDURES.values() for code in group)
DRUGS = tuple(
    sorted(
        {*ROUTINE_DRUGS}
        | {drug for comparison in COMPARISONS for arm in comparison.arms for drug in arm.drugs}
        | {drug for comparison in COMPARISONS for group in comparison.drugs for drug in group}
    )
)
COMPARATORS = (None, "<", ">")

_ROUTINE = Focus(0.5, tuple(days * DAY for days in (0, -1, -2, -7, -30, -90, -365)))


def joined(batches: Iterable[Columns]) -> Columns:
    parts = list(batches)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def where(columns: Columns, keep: NDArray[Any]) -> Columns:
    return {name: values[keep] for name, values in columns.items()}


class Histories:
    def __init__(self, comparison: Comparison, episodes: Episodes, draws: Draws) -> None:
        self.comparison, self.episodes, self.draws = comparison, episodes, draws
        self.size, self.pivot = len(episodes), episodes.pivot
        self.everyone = np.arange(self.size)
        landmark = comparison.landmark
        self.anchor = landmark.anchor if landmark else None
        self.anchor_time, self.anchored = self.pivot - episodes.delay, episodes.delay > 0
        # In a full chart, other records hide the one on a boundary. A sparse chart has at most one of each kind,
        # and they lie all just inside their windows or all just outside.
        self.sparse, self.outside = draws.chance(0.35, self.size), draws.chance(0.5, self.size)

    def encounters(self) -> Iterator[Columns]:
        draws, size, pivot = self.draws, self.size, self.pivot
        start, end = self._index_stay()
        admitted = draws.chance(0.4 if self.comparison.setting == "clinic" else 0.95, size)
        returns = self.anchored & draws.chance(0.08, size)
        yield from self._stays_with_returns("hospital", admitted, returns, start, end)
        arrival = start - draws.between(HOUR, 8 * HOUR, size)
        yield self._stays("emergency", admitted & draws.chance(0.5, size), arrival, start)

        icu_start = draws.sometimes(0.25, draws.on_edge(pivot, 0), draws.between(np.minimum(start, pivot), pivot, size))
        if self.anchor == "icu":
            icu_start = np.where(self.anchored, self.anchor_time, icu_start)
        icu_end = draws.sometimes(0.25, draws.on_edge(pivot, 0), pivot + draws.between(HOUR, 5 * DAY, size))
        icu_start, icu_end = np.maximum(icu_start, start), np.minimum(icu_end, end)
        in_icu = draws.chance(0.95 if self.comparison.setting == "icu" else 0.45, size)
        in_icu &= admitted & (icu_start < icu_end) & ~(returns & (self.anchor == "hospital") & (icu_start <= pivot))
        yield from self._stays_with_returns("icu", in_icu, returns, icu_start, icu_end)

        # These days lie further apart than any stay is long, so admissions cannot overlap.
        for days in (-365, -180, -90, -30, 30):
            other = self._at_limits(days * DAY)
            other_end = other + draws.between(DAY, 6 * DAY, size)
            happens = draws.chance(0.04 if self.anchor == "hospital" else 0.2, size) & ((days < 0) | (end < NEVER))
            yield self._stays("hospital", happens, other, other_end)
            yield self._stays("icu", happens & draws.chance(0.06, size), other + HOUR, other + 20 * HOUR)
        for kind, rate in (("emergency", 0.8), ("outpatient", 2.5)):
            who, time = self._scatter(Focus(rate, (0, -30 * DAY, -365 * DAY)))
            item = np.full(len(who), KINDS.index(kind))
            yield {"who": who, "time": time, "end": time + draws.between(15, 3 * HOUR, len(who)), "item": item}

    def courses(self) -> Iterator[Columns]:
        """Orders, each with the `start`, number of `doses` (perhaps none) and `interval` of its course."""
        draws, size, episodes = self.draws, self.size, self.episodes
        arms = len(self.comparison.arms)
        own = self._arm_drugs(episodes.arm)
        other = self._arm_drugs((episodes.arm + draws.between(1, arms - 1, size)) % arms)
        clinic = self.comparison.setting == "clinic"
        interval = 30 * DAY if clinic else 12 * HOUR
        order, dose = episodes.first_order, episodes.first_dose

        def course(chosen: NDArray[Any], drug: Ints, ordered: Ints, start: Ints, doses: Ints | int) -> Columns:
            columns = {"who": self.everyone, "time": ordered, "item": drug, "start": start}
            return where({**columns, "doses": np.full(size, doses), "interval": np.full(size, interval)}, chosen)

        doses = draws.sometimes(0.04, 0, draws.among([1, 1, 2, 3, 5], size))
        yield course(self.everyone, own, order, dose, doses)
        # Another arm: at the same moment, a minute later, after a switch, or ordered first and never given.
        lag = draws.among([0, 0, 1, DAY, interval // 2, 3 * interval], size)
        yield course(draws.chance(0.14, size), other, order + lag, dose + lag, 1)
        yield course(draws.chance(0.05, size), other, order - draws.between(10, interval, size), dose, 0)
        earlier = self._at_limits(*(days * DAY for days in (-365, -365, -180, -180, -90)))
        yield course(episodes.used_before, own, earlier - draws.between(5, HOUR, size), earlier, 1)

        for group, focus in (*self.comparison.drugs.items(), (ROUTINE_DRUGS, _ROUTINE._replace(rate=3))):
            who, time = self._scatter(focus)
            count = len(who)
            wait = draws.between(5, 3 * HOUR, count)
            start = draws.sometimes(0.35, time + wait, time)  # so that orders sit on edges too
            yield {
                "who": who,
                "time": start - wait,
                "item": draws.among([DRUGS.index(drug) for drug in group], count),
                "start": start,
                "doses": draws.among([0, 1, 1, 1, 1, 1, 2, 3], count),
                "interval": draws.among([8 * HOUR, DAY], count),
            }

    def diagnoses(self) -> Iterator[Columns]:
        draws, episodes = self.draws, self.episodes
        for condition, focus in self.comparison.conditions.items():
            yield self._diagnoses(condition, *self._scatter(focus))
        for condition in CONDITIONS:
            if condition not in (CONFOUNDING_CONDITION, self.anchor, *self.comparison.conditions):
                yield self._diagnoses(condition, *self._scatter(_ROUTINE._replace(rate=0.1)))
        who = np.flatnonzero(episodes.has_condition)
        onset = self.pivot[who] - draws.between(35 * DAY, 900 * DAY, len(who))
        yield self._diagnoses(CONFOUNDING_CONDITION, who, onset)
        if self.anchor in CONDITIONS:
            who = np.flatnonzero(draws.chance(0.95, self.size))
            yield self._diagnoses(self.anchor, who, self.anchor_time[who])
            who = draws.owners(1, self.size)
            yield self._diagnoses(
                self.anchor, who, self.anchor_time[who] + draws.between(-9 * DAY, 200 * DAY, len(who))
            )

    def procedures(self) -> Iterator[Columns]:
        for procedure, codes in PROCEDURES.items():
            who, time = self._scatter(self.comparison.procedures.get(procedure, _ROUTINE._replace(rate=0.05)))
            item = self.draws.among([PROCEDURE_CODES.index(code) for code in codes], len(who))
            yield {"who": who, "time": time, "item": item}

    def results(self) -> Iterator[Columns]:
        draws = self.draws
        for test, analyte in ANALYTES.items():
            if test == CONFOUNDING_TEST:
                time = self.episodes.first_order - draws.between(HOUR, 12 * HOUR, self.size)
                limit = np.full(self.size, analyte.upper_limits[0])
                yield self._results(test, self.everyone, time, self.episodes.marker, limit)
                continue
            who, time = self._scatter(self.comparison.tests.get(test, _ROUTINE._replace(rate=1.5)))
            repeated = draws.chance(0.05, len(who))
            who, time = np.append(who, who[repeated]), np.append(time, time[repeated])
            limit = draws.random.choice(np.array(analyte.upper_limits, float), len(who))
            value = self._values(test, who, limit)
            value[draws.chance(0.03, len(who))] = np.nan
            limit[draws.chance(0.04, len(who))] = np.nan
            yield self._results(test, who, time, value, limit)

    def _index_stay(self) -> tuple[Ints, Ints]:
        draws, size, pivot = self.draws, self.size, self.pivot
        if self.anchor == "hospital":
            start = self.anchor_time
        elif self.anchor == "icu":
            start = self.anchor_time - draws.sometimes(0.2, 0, draws.between(1, 3 * DAY, size))
        else:
            on_edge = draws.on_edge(pivot, draws.among([0, 0, -DAY, -2 * DAY], size))
            start = draws.sometimes(0.3, on_edge, pivot - draws.between(HOUR, 6 * DAY, size))
        end = draws.sometimes(0.15, draws.on_edge(pivot, 0), pivot + draws.between(DAY, 12 * DAY, size))
        end = np.where(end > start, end, start + DAY)
        return start, draws.sometimes(0.02, NEVER, end)

    def _stays(self, kind: str, chosen: NDArray[Any], start: Ints, end: Ints) -> Columns:
        item = np.full(self.size, KINDS.index(kind))
        return where({"who": self.everyone, "time": start, "end": end, "item": item}, chosen)

    def _stays_with_returns(self, kind: str, chosen: Flags, returns: Flags, start: Ints, end: Ints) -> list[Columns]:
        """Some leave the stay that is a landmark's anchor, and come back at the landmark or a minute later."""
        back = self.pivot + self.outside
        returns = returns & (kind == self.anchor) & (back < end)
        first = self._stays(kind, chosen, start, np.where(returns, self.pivot - 6 * HOUR, end))
        return [first, self._stays(kind, chosen & returns, back, end)]

    def _at_limits(self, *edges: int) -> Ints:
        return self.draws.at_limit(self.pivot, edges, self.draws.chance(0.5, self.size))

    def _scatter(self, focus: Focus) -> tuple[Ints, Ints]:
        draws = self.draws
        who = draws.owners(focus.rate, self.size)
        if focus.edges == _ROUTINE.edges:
            return who, draws.around(self.pivot[who], focus)
        who = who[~self.sparse[who]]
        lone = np.flatnonzero(self.sparse & draws.chance(min(focus.rate, 0.7), self.size))
        at_limit = draws.at_limit(self.pivot[lone], focus.edges, self.outside[lone])
        return np.append(who, lone), np.append(draws.around(self.pivot[who], focus), at_limit)

    def _arm_drugs(self, arm: Ints) -> Ints:
        options = [self.draws.among([DRUGS.index(d) for d in each.drugs], self.size) for each in self.comparison.arms]
        return np.stack(options)[arm, self.everyone]

    def _diagnoses(self, condition: str, who: Ints, time: Ints) -> Columns:
        item = self.draws.among([DIAGNOSIS_CODES.index(code) for code in CONDITIONS[condition]], len(who))
        return {"who": who, "time": time, "item": item}

    def _values(self, test: str, who: Ints, limit: Floats) -> Floats:
        analyte, draws, count = ANALYTES[test], self.draws, len(who)
        personal = draws.random.normal(0, 0.7, self.size)[who]
        value = analyte.median * np.exp(analyte.spread * (personal + draws.random.normal(0, 0.7, count)))
        if analyte.thresholds:
            threshold = draws.random.choice(analyte.thresholds, count)
        else:
            threshold = limit * draws.random.choice(analyte.limit_multiples, count)
        beside = threshold + draws.among([0, 0, -1, 1], count) / 10**analyte.decimals
        value = np.where(draws.chance(0.22, count), beside, value)
        abnormal = threshold + np.where(threshold < analyte.median, -1, 1) / 10**analyte.decimals
        return np.where(self.sparse[who] & draws.chance(0.6, count), abnormal, value).round(analyte.decimals)

    def _results(self, test: str, who: Ints, time: Ints, value: Floats, limit: Floats) -> Columns:
        comparator = np.zeros(len(who), np.int8)
        if assay_range := ANALYTES[test].assay_range:
            bounded = self.draws.chance(0.5, len(who))
            comparator[bounded & (value < assay_range[0])] = COMPARATORS.index("<")
            comparator[bounded & (value > assay_range[1])] = COMPARATORS.index(">")
            value = np.where(bounded, np.clip(value, *assay_range), value)
        item = np.full(len(who), TESTS.index(test), np.int8)
        return {"who": who, "time": time, "item": item, "value": value, "comparator": comparator, "limit": limit}
