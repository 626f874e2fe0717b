"""The propensity score, and how far the arms' scores overlap."""

from dataclasses import dataclass

import numpy as np

from vtharness.contracts.estimates import Dropped, Histogram, Lasso, Pair, Scores
from vtharness.estimation.fitting import NotEstimable
from vtharness.estimation.inputs import Flags, Floats, Patients
from vtharness.estimation.logistic import expit, fit_logistic
from vtharness.estimation.terms import model_terms

_MOST_WITHOUT_COUNTERPART = 0.2  # Of either arm.
_BINS = 20
_SEPARATING = "The patients it marks out are all in one arm."


@dataclass(frozen=True)
class Propensity:
    logit: Floats  # Infinite for a patient who has no counterpart in the other arm.
    scores: Scores
    dropped: tuple[Dropped, ...] = ()
    separating: tuple[str, ...] = ()
    lasso: Lasso | None = None


def fit_propensity(patients: Patients, splines: bool) -> Propensity:
    """Separated patients are set aside and the rest fitted again, which is the limit that the likelihood tends to."""
    treated = patients.treated
    logit = np.where(treated, np.inf, -np.inf)
    rows, rest = np.arange(len(treated)), patients
    separating: dict[str, bool] = {}
    while True:
        terms = model_terms(rest, intercept=True, splines=splines)
        fit = fit_logistic(terms.values, rest.treated, np.ones(len(rows)), "propensity model")
        if min(rest.treated.sum(), (~rest.treated).sum()) < fit.identified.sum():
            raise NotEstimable("An arm has fewer patients than the propensity model has terms.")
        if not fit.drift.any():
            break
        separating |= terms.unbounded(fit)
        rows = rows[np.abs(fit.drift @ terms.values) < 0.1]
        rest = patients.take(rows)
        if any(arm[rows].sum() < (1 - _MOST_WITHOUT_COUNTERPART) * arm.sum() for arm in (treated, ~treated)):
            raise NotEstimable(
                f"The arms are separated by {', '.join(separating)}: "
                "over a fifth of an arm has no counterpart in the other."
            )
    logit[rows] = fit.coefficients @ terms.values
    scores = overlap(logit, treated, int(fit.identified.sum()), fit.log_likelihood)
    dropped = tuple(
        Dropped(name=term.name, reason=_SEPARATING) if term.name in separating else term for term in terms.dropped(fit)
    )
    return Propensity(logit, scores, dropped, tuple(separating))


def overlap(logit: Floats, treated: Flags, n_parameters: int, log_likelihood: float) -> Scores:
    preference = expit(logit - np.log(treated.sum() / (~treated).sum()))
    return Scores(
        propensity=_histogram(expit(logit), treated),
        preference=_histogram(preference, treated),
        auc=_auc(tied(logit), treated),
        equipoise=float(np.mean((tied(preference) >= 0.3) & (tied(preference) <= 0.7))),
        n_parameters=n_parameters,
        log_likelihood=log_likelihood,
    )


def tied(scores: Floats) -> Floats:
    """Rounded, so that scores which differ only by floating-point error compare as equal."""
    return np.round(scores, 10)


def _histogram(scores: Floats, treated: Flags) -> Histogram:
    edges = np.arange(_BINS + 1) / _BINS
    first, second = (tuple(np.histogram(tied(scores[arm]), edges)[0].tolist()) for arm in (treated, ~treated))
    return Histogram(edges=tuple(edges.tolist()), counts=Pair(treated=first, comparator=second))


def _auc(scores: Floats, treated: Flags) -> float:
    ours, theirs = np.sort(scores[treated]), np.sort(scores[~treated])
    below = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(below.mean() / (2 * len(theirs)))
