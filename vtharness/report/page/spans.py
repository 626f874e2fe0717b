"""An unweighted risk is nearly a fraction of two counts. Where they are ranges, it is shown as a range too.

Each figure is divided by what the true counts give, and multiplied by what the ends of their ranges would. What is
left of the truth is the effect of censoring, and so the range and its interval hold the true ones.
"""

import math
from dataclasses import dataclass

from vtharness.contracts.estimates import Curve, Estimate
from vtharness.report.page.counts import Count


class Span(Estimate):
    """An estimate that lies from `least` to `most`. `estimate` is only where to draw it."""

    least: float
    most: float


@dataclass(frozen=True)
class Fraction:
    """The true counts, and the ranges that are shown for them."""

    n_events: int
    n_patients: int
    events: Count
    patients: Count

    @property
    def true(self) -> float:
        return self.n_events / self.n_patients

    @property
    def ends(self) -> tuple[float, float]:
        return self.events.low / self.patients.high, self.events.high / self.patients.low

    @property
    def factors(self) -> tuple[float, float]:
        low, high = self.ends
        return low / self.true, high / self.true

    @property
    def is_narrow(self) -> bool:
        return self.ends[1] - self.ends[0] <= 0.02

    @property
    def variances(self) -> tuple[float, float]:
        """The true one, and the largest in the ranges."""
        worst = min(max(0.5, self.ends[0]), self.ends[1])
        return self.true * (1 - self.true) / self.n_patients, worst * (1 - worst) / self.patients.low

    @property
    def log_variances(self) -> tuple[float, float]:
        return 1 / self.n_events - 1 / self.n_patients, 1 / self.events.low - 1 / self.patients.high


def risk(found: Estimate, of: Fraction) -> Estimate:
    if found.estimate is None:
        return found
    least, most = (found.estimate * factor for factor in of.factors)
    return _around(found, least, min(most, 1), _widening(of.variances), floor=0)


def difference(found: Estimate, risks: tuple[Estimate, Estimate], treated: Fraction, comparator: Fraction) -> Estimate:
    ours, theirs = map(risk, risks, (treated, comparator))
    if not (isinstance(ours, Span) and isinstance(theirs, Span)):
        return Estimate(not_estimable=found.not_estimable)
    widening = _widening(treated.variances, comparator.variances)
    return _around(found, ours.least - theirs.most, ours.most - theirs.least, widening, floor=-1)


def ratio(found: Estimate, treated: Fraction, comparator: Fraction) -> Estimate:
    if not (found.estimate and found.lower and found.upper):
        return Estimate(not_estimable=found.not_estimable)
    least, most = (found.estimate * a / b for a, b in zip(treated.factors, comparator.factors[::-1], strict=True))
    reach = (found.upper / found.estimate) ** _widening(treated.log_variances, comparator.log_variances)
    return Span(estimate=math.sqrt(least * most), least=least, most=most, lower=least / reach, upper=most * reach)


def curve(found: Curve, of: Fraction) -> Curve:
    """It ends in the middle of the risk's range."""
    factor = sum(of.factors) / 2
    scaled = {name: [min(factor * one, 1) for one in getattr(found, name)] for name in ("risk", "lower", "upper")}
    return Curve.model_validate({"days": found.days, **scaled})


def _widening(*variances: tuple[float, float]) -> float:
    """The width of an interval would count the events too."""
    true, largest = map(sum, zip(*variances, strict=True))
    return math.sqrt(largest / true)


def _around(found: Estimate, least: float, most: float, widening: float, floor: float) -> Estimate:
    if found.estimate is None or found.lower is None or found.upper is None:
        return Estimate(not_estimable=found.not_estimable)
    lower, upper = least - (found.estimate - found.lower) * widening, most + (found.upper - found.estimate) * widening
    return Span(estimate=(least + most) / 2, least=least, most=most, lower=max(lower, floor), upper=min(upper, 1))
