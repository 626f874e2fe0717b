"""The Cox model, with weights that may change over time, strata, and Efron's or Breslow's ties."""

from dataclasses import dataclass

import numpy as np

from vtharness.estimation.fitting import Likelihood, gram, maximise
from vtharness.estimation.follow_up import EVENT, Spells
from vtharness.estimation.inputs import Floats, Ints


class _RiskSets:
    """Weighted sums over the patients at risk at each event time of each stratum, in time linear in the spells."""

    def __init__(self, spells: Spells, n_patients: int, cause: int, stratum: Ints | None) -> None:
        from scipy.sparse import coo_array

        fails = spells.ending == cause
        times = np.unique(spells.stop[fails])
        offset = 0 if stratum is None else stratum[spells.patient] * (len(times) + 1)
        enters, leaves = (offset + np.searchsorted(times, edge, "right") for edge in (spells.start, spells.stop))
        keys, self.ties = np.unique(leaves[fails], return_counts=True)
        enters, leaves = np.searchsorted(keys, enters, "right"), np.searchsorted(keys, leaves, "right")
        self.times: Floats = times[keys % (len(times) + 1) - 1]
        seen = enters < leaves
        weight, patient = spells.weight[seen], spells.patient[seen]
        self._changes = coo_array(
            (np.r_[weight, -weight], (np.r_[leaves[seen], enters[seen]], np.r_[patient, patient])),
            shape=(len(keys) + 1, n_patients),
        ).tocsc()
        self.events = coo_array(
            (spells.weight[fails], (leaves[fails] - 1, spells.patient[fails])), shape=(len(keys), n_patients)
        ).tocsr()

    def at_risk(self, of_patient: Floats) -> Floats:
        return np.cumsum((self._changes @ of_patient)[::-1])[::-1][1:]

    def while_at_risk(self, of_time: Floats) -> Floats:
        """For each patient, the weighted sum over the times at which they are at risk."""
        return np.asarray(self._changes.T @ np.r_[0, np.cumsum(of_time)])


@dataclass(frozen=True)
class _Steps:
    """One step for each event. Under Efron's method, tied events leave the risk set by equal parts."""

    relative: Floats  # Each patient's relative hazard.
    total: Floats
    hazard: Floats
    means: Floats  # Of each term over the risk set.


class Cox:
    """A fitted model. `terms` has a row per term, and may have none. Raises NotEstimable."""

    def __init__(
        self, terms: Floats, spells: Spells, efron: bool, model: str, cause: int = EVENT, stratum: Ints | None = None
    ) -> None:
        self.terms = terms
        self._sets = sets = _RiskSets(spells, terms.shape[1], cause, stratum)
        self.times = sets.times
        self._time = np.repeat(np.arange(len(sets.ties)), sets.ties)
        place = np.arange(len(self._time)) - (np.cumsum(sets.ties) - sets.ties)[self._time]
        self._gone = place / sets.ties[self._time] * efron
        self._mean_weight = (sets.events.sum(axis=1) / sets.ties)[self._time]
        self._event_weight = sets.events.sum(axis=0)
        self.fit = maximise(self._likelihood, terms, float(self._mean_weight.sum()), model)
        self._fitted = self._steps(self.fit.coefficients)
        self.relative = self._fitted.relative
        self.hazard = self._by_time(self._fitted.hazard)  # The baseline's rise at each of `times`.

    def cumulative_hazard(self, days: Floats, before: bool = False) -> Floats:
        """Of a model with no strata."""
        passed = np.searchsorted(self.times, days, "left" if before else "right")
        return np.asarray(np.r_[0, np.cumsum(self.hazard)][passed])

    def influence(self, direction: Floats) -> Floats:
        """Each patient's part in the error of `direction @ coefficients`. Their squares sum to the robust variance."""
        direction = self.fit.covariance @ direction
        ones = np.ones(len(self._time))
        return (direction @ self.terms) * self._residual(ones) - self._residual(direction @ self._fitted.means)

    def hazard_influence(self, of_time: Floats, direction: Floats) -> Floats:
        """The same for `of_time @ hazard + direction @ coefficients`."""
        steps = self._fitted
        sensitivity = of_time * self._by_time(steps.hazard / steps.total) / self.hazard
        through_coefficients = direction - steps.means @ (of_time[self._time] * steps.hazard)
        return self._residual(sensitivity[self._time]) + self.influence(through_coefficients)

    def _residual(self, of_step: Floats) -> Floats:
        """For each patient, the sum of `of_step` over observed minus expected events."""
        observed = self._sets.events.T @ (self._by_time(of_step) / self._sets.ties)
        return np.asarray(observed - self._expected(self._fitted, of_step))

    def _expected(self, steps: _Steps, of_step: Floats | float) -> Floats:
        rise = steps.hazard * of_step
        after_failing = self._sets.events.T @ self._by_time(rise * self._gone)
        return np.asarray(steps.relative * (self._sets.while_at_risk(self._by_time(rise)) - after_failing))

    def _likelihood(self, coefficients: Floats) -> Likelihood:
        steps = self._steps(coefficients)
        expected = self._expected(steps, 1.0)
        return (
            float(self._event_weight @ (coefficients @ self.terms) - self._mean_weight @ np.log(steps.total)),
            self.terms @ (self._event_weight - expected),
            gram(self.terms, expected) - gram(steps.means, self._mean_weight),
        )

    def _steps(self, coefficients: Floats) -> _Steps:
        def summed(of_patient: Floats) -> Floats:
            failing = self._sets.events @ of_patient
            return np.asarray(self._sets.at_risk(of_patient)[self._time] - self._gone * failing[self._time])

        # The cap is for an outlier who is in no risk set, and so is no bound on the coefficients.
        relative = np.exp(np.minimum(coefficients @ self.terms, 300))
        total = summed(relative)
        means = np.array([summed(relative * term) / total for term in self.terms]).reshape(len(self.terms), len(total))
        return _Steps(relative, total, self._mean_weight / total, means)

    def _by_time(self, of_step: Floats) -> Floats:
        return np.asarray(np.bincount(self._time, of_step, len(self.times)), dtype=np.float64)
