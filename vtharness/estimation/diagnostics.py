"""The checks that a comparison should pass before its estimate is believed."""

import math
from statistics import NormalDist

from vtharness.contracts.estimates import Diagnostic, DiagnosticName
from vtharness.estimation.inputs import Floats

_AT_MOST = {"balance": 0.1, "minimum_detectable_ratio": 10.0}
_AT_LEAST = {"equipoise": 0.2, "effective_sample_size": 30.0}


def diagnose(name: DiagnosticName, value: float) -> Diagnostic:
    """A value that is infinite or NaN fails."""
    known = value if math.isfinite(value) else None
    if name in _AT_MOST:
        limit = _AT_MOST[name]
        return Diagnostic(name=name, value=known, threshold=limit, passes_if="at_most", passed=value <= limit)
    limit = _AT_LEAST[name]
    return Diagnostic(name=name, value=known, threshold=limit, passes_if="at_least", passed=value >= limit)


def effective_size(weight: Floats) -> float:
    """Kish's. It is rounded so that equal weights give a whole number."""
    return round(float(weight.sum() ** 2 / (weight @ weight)), 9) if weight.any() else 0.0


def minimum_detectable_ratio(n_events: int, n_treated: int, n_patients: int) -> float:
    """Schoenfeld's formula, for 80% power at a two-sided 5%."""
    if not n_events or n_treated in (0, n_patients):
        return math.inf
    share = n_treated / n_patients
    exponent = (NormalDist().inv_cdf(0.975) + NormalDist().inv_cdf(0.8)) / math.sqrt(n_events * share * (1 - share))
    return math.exp(exponent) if exponent < 700 else math.inf
