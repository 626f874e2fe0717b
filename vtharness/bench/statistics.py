"""Reliability over repeats, and paired differences between policies."""

from collections.abc import Sequence
from math import comb
from statistics import fmean, variance

import numpy as np

RESAMPLES = 20_000
ALPHA = 0.05


def pass_hat(outcomes: Sequence[Sequence[bool]], k: int) -> float:
    """The chance that all of k runs of a task are complete, estimated without bias. There is a row per task."""
    return fmean(comb(sum(runs), k) / comb(len(runs), k) for runs in outcomes)


def run_to_run_variance(outcomes: Sequence[Sequence[bool]]) -> float:
    """The sample variance, over repeats, of the share of tasks that are complete."""
    return variance(fmean(repeat) for repeat in zip(*outcomes, strict=True))


def paired_interval(differences: Sequence[float], comparisons: int, seed: int) -> tuple[float, float] | None:
    """A percentile bootstrap of the mean, at level 1 - ALPHA / comparisons. One difference gives no interval."""
    if len(differences) < 2:
        return None
    means = np.random.default_rng(seed).choice(differences, size=(RESAMPLES, len(differences))).mean(axis=1)
    tail = ALPHA / comparisons / 2
    low, high = np.quantile(means, [tail, 1 - tail])
    return float(low), float(high)
