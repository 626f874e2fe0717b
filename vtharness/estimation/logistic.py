"""Logistic regression by maximum likelihood, with no penalty."""

import numpy as np

from vtharness.estimation.fitting import Fit, Likelihood, gram, maximise
from vtharness.estimation.inputs import Flags, Floats


def expit(logit: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logit, -700, 700))))


def fit_logistic(terms: Floats, outcome: Flags, weight: Floats, model: str) -> Fit:
    sign = np.where(outcome, 1.0, -1.0)

    def likelihood(coefficients: Floats) -> Likelihood:
        margin = sign * (coefficients @ terms)
        miss = expit(-margin)
        return (
            -float(weight @ np.logaddexp(0, -margin)),
            terms @ (weight * sign * miss),
            gram(terms, weight * miss * (1 - miss)),
        )

    return maximise(likelihood, terms, float(weight.sum()), model)
