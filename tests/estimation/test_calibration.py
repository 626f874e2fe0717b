"""Empirical calibration, against a separate computation and in simulated studies.

PYTHONPATH=tests python tests/estimation/test_calibration.py 4000
"""

import math
import sys

import numpy as np
import pytest
from scipy import optimize, stats

from vtharness.contracts.estimates import Comparison, Estimate
from vtharness.estimation.calibration import calibrate


def compared(logarithm, error):
    ratio = Estimate(estimate=math.exp(logarithm), standard_error=error)
    return Comparison.model_construct(hazard_ratio=ratio)


@pytest.mark.parametrize("sd", [0, 0.1, 0.4])
def test_it_agrees_with_a_search_of_the_whole_likelihood(sd):
    draw = np.random.default_rng(4)
    errors = draw.uniform(0.05, 0.6, 40)
    logarithms = draw.normal(0.2, np.hypot(errors, sd))
    mean, spread = optimize.minimize(
        lambda at: -stats.norm.logpdf(logarithms, at[0], np.hypot(errors, at[1])).sum(),
        [0, 0.3],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-13},
    ).x
    found = calibrate(compared(0.7, 0.1), list(map(compared, logarithms, errors)))
    assert (found.error.mean, found.error.sd) == pytest.approx((mean, abs(spread)), abs=1e-5)

    def tail(truth):
        return stats.norm.cdf(0.7, truth + mean, math.hypot(0.1, spread))

    limits = [math.exp(optimize.brentq(lambda at, p=p: tail(at) - p, -9, 9)) for p in (0.975, 0.5, 0.025)]
    assert [found.estimate.lower, found.estimate.estimate, found.estimate.upper] == pytest.approx(limits, rel=1e-4)
    assert found.p_value == pytest.approx(2 * min(tail(0), 1 - tail(0)), rel=1e-3)


def test_it_says_when_too_few_controls_or_the_outcome_itself_have_no_estimate():
    nothing = Comparison.model_construct(hazard_ratio=Estimate(not_estimable="No events."))
    controls = [compared(place / 10, 0.1) for place in range(5)]
    found = calibrate(compared(0.7, 0.1), [*controls[1:], nothing, nothing])
    assert (found.error, found.p_value, found.estimate.estimate) == (None, None, None)
    assert "4 of the 6 negative controls have an estimate" in found.estimate.not_estimable
    found = calibrate(nothing, controls)
    assert found.error.mean == pytest.approx(0.2) and found.estimate.not_estimable == "No events."


def coverage(studies, n_controls):
    """Of a true ratio of 2, before and after calibration, where each outcome's bias is 0.2 give or take 0.2."""
    draw, covered = np.random.default_rng(5), []
    for _ in range(studies):
        errors = draw.uniform(0.05, 0.4, n_controls + 1)
        own, *others = draw.normal(draw.normal(0.2, 0.2, n_controls + 1), errors)
        found = calibrate(compared(math.log(2) + own, errors[0]), list(map(compared, others, errors[1:]))).estimate
        covered.append((abs(own) < 1.96 * errors[0], found.lower < 2 < found.upper))
    return np.mean(covered, axis=0)


def test_it_restores_coverage():
    before, after = coverage(200, 50)
    assert before < 0.75 and 0.9 < after < 0.985


if __name__ == "__main__":
    for n_controls in (5, 10, 20, 50, 100):
        print("| {} | {:.1%} | {:.1%} |".format(n_controls, *coverage(int(sys.argv[1]), n_controls)))
