"""Empirical calibration: the negative controls' estimates show the bias that other estimates may share.

Schuemie et al., Statistics in Medicine 2014 and PNAS 2018. With no positive controls, the error is taken not to vary
with the true effect.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from vtharness.contracts.estimates import Calibration, Comparison, Estimate, SystematicError
from vtharness.estimation.inputs import Floats
from vtharness.estimation.measures import ratio

FEWEST_CONTROLS = 5
_GRID = 200


def calibrate(found: Comparison, controls: Sequence[Comparison]) -> Calibration:
    """By the controls' estimates of the same measure."""
    ratios: list[Estimate | None] = [getattr(one, found.measure) for one in controls]
    known = sorted(
        (math.log(one.estimate), one.standard_error) for one in ratios if one and one.estimate and one.standard_error
    )
    error = systematic_error(tuple(known)) if len(known) >= FEWEST_CONTROLS else None
    estimate, p_value, plain = found.ratio, None, found.ratio
    if not error:
        why = f"{len(known)} of the {len(controls)} negative controls have an estimate"
        estimate = Estimate(not_estimable=f"{why}, and calibration needs at least {FEWEST_CONTROLS}.")
    elif plain.estimate and plain.standard_error:
        logarithm, parts = math.log(plain.estimate) - error.mean, np.array([plain.standard_error, error.sd])
        estimate = ratio(logarithm, parts)
        p_value = 2 * NormalDist().cdf(-abs(logarithm) / math.hypot(*parts))
    return Calibration(
        measure=found.measure,
        n_controls=len(controls),
        n_estimable=len(known),
        error=error,
        estimate=estimate,
        p_value=p_value,
    )


@lru_cache(maxsize=64)
def systematic_error(controls: tuple[tuple[float, float], ...]) -> SystematicError:
    """By maximum likelihood, from each control's log ratio and its standard error."""
    from scipy.optimize import minimize_scalar

    logarithms, errors = np.array(controls).T

    def best_mean(variances: Floats) -> float:
        return float(np.average(logarithms, weights=1 / variances))

    def deviance(sd: float) -> float:
        variances = errors**2 + sd**2
        return float(np.sum(np.log(variances) + (logarithms - best_mean(variances)) ** 2 / variances))

    # The likelihood can have a second peak at 0, so a grid finds the higher one first.
    grid = np.linspace(0, 1, _GRID) ** 2 * (np.ptp(logarithms) + 1e-6)
    near = int(np.argmin([deviance(sd) for sd in grid]))
    around = (grid[max(near - 1, 0)], grid[min(near + 1, _GRID - 1)])
    sd = min(0.0, float(minimize_scalar(deviance, bounds=around, options={"xatol": 1e-10}).x), key=deviance)
    return SystematicError(mean=best_mean(errors**2 + sd**2), sd=sd)
