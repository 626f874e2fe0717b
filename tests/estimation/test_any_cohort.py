"""Awkward cohorts under every method: no exception, no warning, and the same result in any order of rows."""

import math

import numpy as np
import pytest
from cohorts import follow_up, patients

from vtharness.contracts.base import find
from vtharness.contracts.estimates import Estimate, Limits, Method, Trim
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects

pytestmark = pytest.mark.filterwarnings("error")


def awkward(draw):
    def pick(*choices):
        return choices[draw.integers(len(choices))]

    n = pick(3, 8, 20, 40, 100, 100, 300, 300)
    kinds = [draw.normal(size=n), draw.random(n) < 0.5, draw.random(n) < 0.04, draw.integers(-2, 3, n)]
    kinds += [np.full(n, 0.1), np.exp(4 * draw.normal(size=n))]
    columns = [np.where(draw.random(n) < pick(0, 0, 0, 0.05, 0.5), np.nan, pick(*kinds)) for _ in range(pick(1, 2, 5))]
    illness = np.clip(np.nan_to_num(columns[0]), -3, 3)
    treated = draw.logistic(size=n) < pick(0, 0.3, 1, 1, 30) * (illness - illness.mean())
    time = pick(draw.exponential(10 * np.exp(-pick(0, 2) * illness)), draw.integers(0, pick(1, 4, 30), n))
    ending = np.where(draw.random(n) < pick(0, 0.1, 0.5, 0.5, 1), 1, 2 * (draw.random(n) < pick(0, 0.3)))
    stopping = pick(draw.exponential(10 * np.exp(illness)), draw.integers(-1, 3, n))
    deviation = np.where(draw.random(n) < pick(0, 0.03, 0.5, 1), stopping, np.nan)
    at_risk, horizon = draw.random(n) < pick(1, 0.8), pick(None, None, 0, 2, 10, 1000)
    method = Method(
        model=pick("cox", "cox", "kaplan_meier", "logistic"),
        adjustment=pick("regression", "weighting", "overlap", "matching", "strata"),
        estimand=pick("ate", "att"),
        ties=pick("efron", "breslow"),
        contrast=pick("intention_to_treat", "per_protocol"),
        splines=pick(False, True),
        trim=pick(None, None, Trim(lower=0.1, upper=0.9, by=pick("score", "percentile"))),
        truncate=pick(None, Limits(lower=0.05, upper=0.95)),
        ratio=pick(1, 3),
        missing=pick("indicator", "complete_case"),
        death=pick("competing", "censored"),
    )

    def analyse(order):
        pair = patients(treated[order], **{f"x{number}": column[order] for number, column in enumerate(columns)})
        outcome = follow_up(time[order], ending[order], horizon, deviation[order], at_risk[order])
        designed, weights = design(pair, method)
        return designed, effects(pair, outcome, method, designed, weights)

    return analyse(np.arange(n)), analyse(draw.permutation(n))


def leaves(node):
    if isinstance(node, dict | tuple | list):
        return [leaf for child in (node.values() if isinstance(node, dict) else node) for leaf in leaves(child)]
    return [node]


@pytest.mark.parametrize(
    "seeds", [range(80), pytest.param(range(80, 250), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_any_cohort_in_any_order(seeds):
    n_estimated = 0
    for seed in seeds:
        first, second = awkward(np.random.default_rng(seed))
        ours, theirs = (leaves([part.model_dump() for part in result]) for result in (first, second))
        for one, other in zip(ours, theirs, strict=True):
            assert one == other or math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9), seed
        for each in find(first, Estimate):
            assert each.estimate is None if each.not_estimable else each.lower <= each.estimate <= each.upper, seed
        n_estimated += first[1].adjusted.risk_ratio.estimate is not None
    assert n_estimated > len(seeds) / 5
