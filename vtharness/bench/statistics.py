"""Reliability over repeats, and paired differences between policies."""

from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean, variance

import numpy as np

RESAMPLES = 20_000
ALPHA = 0.05
FEW_PROTOCOLS = 20


def pass_hat(outcomes: Sequence[Sequence[bool]], k: int) -> float:
    """The chance that all of k runs of a task are complete, estimated without bias. There is a row per task."""
    return fmean(comb(sum(runs), k) / comb(len(runs), k) for runs in outcomes)


def run_to_run_variance(outcomes: Sequence[Sequence[bool]]) -> float:
    """The sample variance, over repeats, of the share of tasks that are complete."""
    return variance(fmean(repeat) for repeat in zip(*outcomes, strict=True))


def paired_interval(differences: Sequence[float], comparisons: int, seed: int) -> tuple[float, float] | None:
    """The expanded percentile bootstrap of the mean, at level 1 - ALPHA / comparisons. It needs two differences."""
    if (n := len(differences)) < 2:
        return None
    means = np.random.default_rng(seed).choice(differences, size=(RESAMPLES, n)).mean(axis=1)
    # Plain percentiles act like a z interval with divisor n, which is too narrow for a small sample.
    tail = NormalDist().cdf(-sqrt(n / (n - 1)) * t_quantile(1 - ALPHA / comparisons / 2, n - 1))
    low, high = np.quantile(means, [tail, 1 - tail])
    return float(low), float(high)


def t_quantile(share: float, freedom: int) -> float:
    """Of Student's t. The angle atan(t / sqrt(freedom)) has a bounded range and the density cos ** (freedom - 1)."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 20_001)
    below = np.append(0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)))
    return float(sqrt(freedom) * np.tan(np.interp(share, below / below[-1], angles)))
