"""From propensity scores to who is kept, and with what weight."""

import numpy as np

from vtharness.contracts.estimates import Limits, Method, Trim
from vtharness.estimation.inputs import Flags, Floats, Ints
from vtharness.estimation.logistic import expit
from vtharness.estimation.propensity import tied


def within(logit: Floats, trim: Trim) -> Flags:
    score = tied(expit(logit))
    limits = np.array([trim.lower, trim.upper])
    lower, upper = np.quantile(score, limits) if trim.by == "percentile" else limits
    return np.asarray((score >= lower) & (score <= upper))


def score_weights(logit: Floats, treated: Flags, method: Method) -> Floats:
    other_arm = np.clip(np.where(treated, -logit, logit), -200, 200)  # The log odds of the arm not taken.
    if method.adjustment == "overlap":
        return expit(other_arm)
    if method.estimand == "att":
        return np.where(treated, 1.0, np.exp(other_arm))
    return np.asarray(np.where(treated, treated.mean(), 1 - treated.mean()) / expit(-other_arm))


def truncated(weight: Floats, limits: Limits | None) -> Floats:
    if limits is None:
        return weight
    lower, upper = np.quantile(weight, [limits.lower, limits.upper])
    return np.asarray(np.clip(weight, lower, upper))


def stratify(logit: Floats, treated: Flags, method: Method) -> tuple[Floats, Ints]:
    """Weights that spread each arm over the strata as the target population is. A stratum with one arm gets 0."""
    target = treated if method.estimand == "att" else np.ones_like(treated)
    count = min(method.strata, len(logit))
    cuts = np.unique(np.quantile(logit[target], np.arange(1, count) / count, method="inverted_cdf"))
    stratum = np.searchsorted(cuts, logit)
    sizes = np.array([np.bincount(stratum[arm], minlength=len(cuts) + 1) for arm in (~treated, treated)])
    kept = sizes.min(axis=0)[stratum] > 0
    wanted = np.bincount(stratum[target & kept], minlength=len(cuts) + 1)
    arm = treated.astype(np.int64)
    arm_size = np.bincount(arm[kept], minlength=2)[arm]
    weight = wanted[stratum] / max(wanted.sum(), 1) * arm_size / sizes[arm, stratum]
    return weight, np.where(kept, stratum, -1)
