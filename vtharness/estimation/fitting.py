"""Newton's method for the logistic and Cox models, which tells a finite maximum from one at infinity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vtharness.estimation.inputs import Flags, Floats

# The log-likelihood, its gradient and the information, at some coefficients.
Likelihood = tuple[float, Floats, Floats]

_ITERATIONS, _HALVINGS = 60, 30
_BLOCK = 4096  # Patients whose terms fit in the processor's cache.


class NotEstimable(Exception):
    """Its message is for the reader. It never leaves this package."""


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    log_likelihood: float
    covariance: Floats
    identified: Flags  # The other terms repeat earlier ones, and are held at 0.
    drift: Floats  # Under separation, the direction in which the likelihood rises for ever. Otherwise 0.

    @property
    def unbounded(self) -> Flags:
        return np.abs(self.drift) > 1e-3 * float(np.abs(self.drift).max(initial=0))


def maximise(likelihood: Callable[[Floats], Likelihood], terms: Floats, scale: float, model: str) -> Fit:
    """`terms` has a row per term, of about unit variance. `scale` is about the information in one such term."""
    coefficients = np.zeros(len(terms))
    value, gradient, information = likelihood(coefficients)
    identified = _independent(information, 1e-10 * scale)
    block = np.ix_(identified, identified)
    covariance = np.zeros_like(information)
    settled = False
    for _ in range(_ITERATIONS):
        covariance[block] = np.linalg.pinv(information[block], hermitian=True)
        if settled:
            return Fit(coefficients, value, covariance, identified, np.zeros(len(terms)))
        step = covariance @ gradient
        movement = np.abs(step @ terms).max()
        # Separated patients' predictors move by about 1 at every step, long after the likelihood has stopped rising.
        if movement > 0.5 and abs(gradient @ step) < 1e-6:
            return Fit(coefficients, value, covariance, identified, step)
        settled = movement < 1e-6
        for _ in range(_HALVINGS):
            with np.errstate(all="ignore"):
                tried = likelihood(coefficients + step)
            if all(np.isfinite(part).all() for part in tried) and tried[0] >= value - 1e-10 * (1 + abs(value)):
                break
            step = step / 2
        else:
            break
        coefficients = coefficients + step
        value, gradient, information = tried
    raise NotEstimable(f"The {model} did not converge.")


def gram(terms: Floats, weight: Floats) -> Floats:
    """The weighted sums of products of terms, with no second copy of them all."""
    root = np.sqrt(np.maximum(weight, 0))
    total = np.zeros((len(terms), len(terms)))
    for start in range(0, len(weight), _BLOCK):
        block = terms[:, start : start + _BLOCK] * root[start : start + _BLOCK]
        total += block @ block.T
    return total


def _independent(information: Floats, tolerance: float) -> Flags:
    """Elimination in the order given, so that of two terms that say the same the first is kept."""
    rest = information.copy()
    kept = np.zeros(len(rest), dtype=bool)
    for term in range(len(rest)):
        if rest[term, term] > tolerance:
            kept[term] = True
            rest -= np.outer(rest[term], rest[term]) / rest[term, term]
    return kept
