"""The follow-up that one analysis counts: cut at the horizon and, per protocol, at deviation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vtharness.contracts.estimates import Method
from vtharness.estimation.inputs import Flags, Floats, FollowUp, Ints, Patients, Weights

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class Spells:
    """Stretches of follow-up (start, stop] over which a patient's weight is constant."""

    patient: Ints
    start: Floats
    stop: Floats
    ending: Ints
    weight: Floats

    @staticmethod
    def whole(stop: Floats, ending: Ints, weight: Floats) -> "Spells":
        """One for each patient. It opens before 0, so that an event at 0 counts."""
        return Spells(np.arange(len(stop)), np.full(len(stop), -np.inf), stop, ending, weight)

    def take(self, rows: Flags) -> "Spells":
        return Spells(self.patient[rows], self.start[rows], self.stop[rows], self.ending[rows], self.weight[rows])


class Sample:
    """The patients at risk whom the design kept, or all of them, in order of time."""

    def __init__(self, pair: Patients, follow_up: FollowUp, method: Method, weights: Weights | None = None) -> None:
        rows = np.flatnonzero(follow_up.at_risk & (weights.weight > 0) if weights else follow_up.at_risk)
        horizon = np.inf if follow_up.horizon is None else follow_up.horizon
        time = follow_up.time[rows].astype(np.float64)
        ending = np.select(
            [time > horizon, follow_up.event[rows], follow_up.competing[rows]], [CENSORED, EVENT, COMPETING]
        )
        time, deviated = np.minimum(time, horizon), np.zeros(len(rows), dtype=bool)
        unfinished = (ending == CENSORED) & (time < horizon)
        completed = np.zeros_like(unfinished)
        if follow_up.completed is not None and follow_up.horizon is not None:
            completed = unfinished & follow_up.completed[rows]
        if method.contrast == "per_protocol" and follow_up.deviation is not None:
            deviation = follow_up.deviation[rows]
            # An outcome at the moment of deviation counts. One who deviates before the risk start is never at risk.
            deviated = (deviation < time) | ((deviation == time) & unfinished & ~completed)
            time = np.where(deviated, np.where(deviation < 0, -1, deviation), time)
            ending[deviated] = CENSORED
        followed, time = np.maximum(time - follow_up.start, 0), np.where(completed & ~deviated, horizon, time)
        self.is_stretched = bool((completed & ~deviated).any())
        order = np.arange(len(rows))
        if weights and (method.adjustment == "regression" or deviated.any()):
            order = pair.take(rows).content_order(ending + deviated / 2)
        order = order[np.argsort(time[order], kind="stable")]
        self._pair, self._rows = pair, rows[order]
        self.treated: Flags = pair.treated[self._rows]
        self.time: Floats = time[order]
        self.days_followed: Floats = followed[order]
        self.lost: Flags = (unfinished & ~completed & ~deviated)[order]
        self.deviated: Flags = deviated[order]
        self.died: Flags = ending[order] == COMPETING
        self.ending: Ints = np.where(self.died & (method.death == "censored"), CENSORED, ending[order])
        self.weight: Floats = weights.weight[self._rows] if weights else np.ones(len(rows))
        self.group: Ints = weights.group[self._rows] if weights else np.full(len(rows), -1)
        self._matched = weights is not None and method.adjustment == "matching"

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def patients(self) -> Patients:
        return self._pair.take(self._rows)

    @cached_property
    def cluster(self) -> Ints:
        """The independent units: matched sets of one treated patient, and otherwise patients.

        Tied scores can join a cohort into a few large sets, which would be too few to measure a variance by.
        """
        own = np.arange(len(self))
        if not self._matched:
            return own
        alone = np.bincount(self.group, self.treated)[self.group] == 1
        return np.unique(np.where(alone, len(self) + self.group, own), return_inverse=True)[1]

    def by_cluster(self, influence: Floats) -> Floats:
        return np.asarray(np.bincount(self.cluster, influence, len(self)), dtype=np.float64)
