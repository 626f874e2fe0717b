"""From estimates and their influence values to intervals, contrasts and E-values."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from vtharness.contracts.estimates import Curve, Estimate, EValue
from vtharness.estimation.inputs import Floats

_Z = NormalDist().inv_cdf(0.975)
_TINY = 1e-9
_NO_SPREAD = Estimate(not_estimable="There are too few patients to measure its uncertainty.")
_RARE = 0.15


@dataclass(frozen=True)
class Risks:
    """One arm's cumulative risk on some days."""

    days: Floats
    values: Floats
    errors: Floats
    influence: Floats  # Of each cluster, on the last day.

    @property
    def last(self) -> float:
        return float(self.values[-1])

    def curve(self) -> Curve:
        """The interval is symmetric in log(-log(1 - risk)), so it stays between 0 and 1."""
        inside = (self.values > 0) & (self.values < 1 - _TINY)
        risk = np.where(inside, self.values, 0.5)
        hazard = -np.log1p(-risk)
        spread = np.exp(np.minimum(_Z * self.errors / ((1 - risk) * hazard), 100))
        lower, upper = (np.where(inside, -np.expm1(-hazard * by), self.values).tolist() for by in (1 / spread, spread))
        return Curve(days=self.days.tolist(), risk=self.values.tolist(), lower=lower, upper=upper)


def risk(risks: Risks) -> Estimate:
    if risks.last > 1 - _TINY:
        return Estimate(not_estimable="Everyone still followed in an arm had the event, so its risk has no interval.")
    if risks.errors[-1] < _TINY * risks.last:
        return _NO_SPREAD
    curve = risks.curve()
    return Estimate(estimate=risks.last, lower=curve.lower[-1], upper=curve.upper[-1], standard_error=risks.errors[-1])


def risk_difference(treated: Risks, comparator: Risks) -> Estimate:
    value, error = treated.last - comparator.last, float(np.linalg.norm(treated.influence - comparator.influence))
    if error < _TINY:
        return _NO_SPREAD
    lower, upper = max(value - _Z * error, -1), min(value + _Z * error, 1)
    return Estimate(estimate=value, lower=lower, upper=upper, standard_error=error)


def risk_ratio(treated: Risks, comparator: Risks) -> Estimate:
    influence = treated.influence / treated.last - comparator.influence / comparator.last
    return ratio(math.log(treated.last / comparator.last), influence)


def odds_ratio(treated: Risks, comparator: Risks) -> Estimate:
    first, second = treated.last, comparator.last
    influence = treated.influence / (first * (1 - first)) - comparator.influence / (second * (1 - second))
    return ratio(math.log(first / (1 - first) * (1 - second) / second), influence)


def ratio(logarithm: float, influence: Floats) -> Estimate:
    error = float(np.linalg.norm(influence))
    if error < 1e-6 or abs(logarithm) + _Z * error > 100:
        return _NO_SPREAD
    lower, value, upper = (math.exp(logarithm + side * _Z * error) for side in (-1, 0, 1))
    return Estimate(estimate=value, lower=lower, upper=upper, standard_error=error)


def e_value(of: Literal["hazard_ratio", "risk_ratio"], found: Estimate, share_with_event: float) -> EValue | None:
    """VanderWeele and Ding's. The hazard ratio of a common outcome is first turned into a risk ratio."""
    if found.estimate is None or found.lower is None or found.upper is None:
        return None

    def strength(value: float) -> float:
        if of == "hazard_ratio" and share_with_event >= _RARE:
            value = math.expm1(-math.log(2) * math.sqrt(value)) / math.expm1(-math.log(2) / math.sqrt(value))
        value = round(max(value, 1 / value), 12)  # Near 1, the root would magnify rounding error.
        return value + math.sqrt(value * (value - 1))

    return EValue(of=of, estimate=strength(found.estimate), limit=strength(min(max(1, found.lower), found.upper)))
