"""The propensity score from a logistic regression with an L1 penalty, which cross-validation sets."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np

from vtharness.contracts.estimates import Lasso, Method, Term
from vtharness.estimation.fitting import NotEstimable
from vtharness.estimation.inputs import Flags, Floats, Patients, Sparse
from vtharness.estimation.logistic import expit
from vtharness.estimation.propensity import Propensity, overlap
from vtharness.estimation.terms import model_terms

_DECIDING = 0.5  # The correlation with the arm at which OHDSI's CohortMethod stops.
_HALVINGS = 12  # Of the least penalty that keeps no covariate.
# liblinear penalises the intercept, by this many times less than any other term.
_INTERCEPT = 100.0
_SEARCHING, _FINAL = 1e-4, 1e-6
_OUTLYING = (0.01, 0.99)


def fit_lasso(patients: Patients, method: Method) -> Propensity:
    """`patients` must be in the order of their content, which is then all that decides the folds."""
    treated = patients.treated
    if min(treated.sum(), (~treated).sum()) < method.folds:
        raise NotEstimable("An arm has fewer patients than the cross-validation of the propensity model has folds.")
    terms, names, sizes = _terms(patients, method.splines)
    pull = terms.T @ (treated - treated.mean())
    strongest = float(np.abs(pull).max(initial=0))
    penalty, coefficients = strongest, np.zeros(len(names))
    if strongest > 1e-9:
        penalty = _cross_validated(terms, treated, strongest, method.folds)
        coefficients = _fit(terms, treated, penalty, _FINAL)[0] if penalty < strongest else coefficients
    logit = _with_intercept(terms @ coefficients, treated)
    spread = np.sqrt(terms.power(2).sum(axis=0) - terms.sum(axis=0) ** 2 / len(treated))
    correlations = pull / (spread * treated.std() * math.sqrt(len(treated)))

    def listed(values: Floats, least: float) -> tuple[Term, ...]:
        places = np.argsort(-np.abs(values).round(9), kind="stable")[: np.count_nonzero(np.abs(values) > least)]
        return tuple(Term(name=names[at], value=round(values[at], 6), n_patients=sizes[at]) for at in places)

    lasso = Lasso(
        penalty=penalty,
        folds=method.folds,
        n_offered=len(names),
        kept=listed(coefficients, 0),
        deciding=listed(correlations, _DECIDING),
    )
    return Propensity(logit, overlap(logit, treated, len(lasso.kept) + 1, _likelihood(logit, treated)), lasso=lasso)


def _terms(patients: Patients, splines: bool) -> tuple[Any, list[str], list[int]]:
    """The columns that vary and repeat no earlier one, with their names and the size of each one's rarer side.

    Named covariates have unit variance and generated ones a range of 1, so that the named are penalised less.
    """
    from scipy import sparse

    named, n_patients = model_terms(patients, splines=splines), len(patients.treated)
    names = [name for name, _ in named.covariates.values()]
    having = [int(np.count_nonzero(named.values[row] > 0)) for row in named.covariates]
    blocks = [sparse.csc_array(named.values.T)]
    if patients.generated:
        blocks.append(_scaled(patients.generated))
        names += patients.generated.names
        having += np.diff(blocks[-1].indptr).tolist()
    terms = sparse.hstack(blocks, format="csc")
    terms.eliminate_zeros()
    varies = (terms.max(axis=0) - terms.min(axis=0)).toarray().ravel() > 0 if names else np.zeros(0, dtype=bool)
    marks = terms.T @ np.random.default_rng(0).random((n_patients, 2))
    kept = [int(at) for at in np.sort(np.unique(marks, axis=0, return_index=True)[1]) if varies[at]]
    sizes = [min(having[at], n_patients - having[at]) or n_patients for at in kept]
    terms = terms[:, kept].tocsr()
    # liblinear takes no wider indices.
    terms.indices, terms.indptr = terms.indices.astype(np.int32), terms.indptr.astype(np.int32)
    return terms, [names[at] for at in kept], sizes


def _scaled(covariates: Sparse) -> Any:
    """A value counts from its median, which so stands in where there is none. Its outliers are pulled in."""
    columns = covariates.values.tocsc(copy=True)
    for column in range(columns.shape[1]):
        cells = columns.data[columns.indptr[column] : columns.indptr[column + 1]]
        if covariates.measured[column] and len(cells):
            lowest, highest = np.quantile(cells, _OUTLYING, method="nearest")
            cells[:] = (np.clip(cells, lowest, highest) - np.median(cells)) / ((highest - lowest) or np.inf)
        else:
            cells /= cells.max(initial=1)
    return columns


def _cross_validated(terms: Any, treated: Flags, strongest: float, folds: int) -> float:
    """Halves or doubles the penalty while the held-out likelihood rises, then takes the top of a parabola."""
    from sklearn.model_selection import StratifiedKFold

    splits = list(StratifiedKFold(folds, shuffle=True, random_state=0).split(treated, treated))

    @cache
    def likelihood(halvings: int) -> float:
        total = 0.0
        for seen, held in splits:
            coefficients, intercept = _fit(terms[seen], treated[seen], strongest / 2**halvings, _SEARCHING)
            total += _likelihood(terms[held] @ coefficients + intercept, treated[held])
        return total

    # The search starts at about the pull that chance gives a covariate which one patient in twenty has.
    by_chance = math.sqrt(len(treated) * treated.var() / 20)
    best = min(max(round(math.log2(strongest / by_chance)), 0), _HALVINGS)
    for step in (-1, 1):
        while 0 <= best + step <= _HALVINGS and likelihood(best + step) > likelihood(best):
            best += step
    if best in (0, _HALVINGS):
        return float(strongest / 2**best)
    stronger, middle, weaker = map(likelihood, (best - 1, best, best + 1))
    bend = 2 * middle - stronger - weaker
    return float(strongest / 2 ** (best + ((weaker - stronger) / (2 * bend) if bend else 0)))


def _fit(terms: Any, treated: Flags, penalty: float, tolerance: float) -> tuple[Floats, float]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=1 / penalty, l1_ratio=1, solver="liblinear", intercept_scaling=_INTERCEPT, tol=tolerance, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            model.set_params(max_iter=1000).fit(terms, treated)
        except ConvergenceWarning:
            raise NotEstimable("The propensity model did not converge.") from None
    return np.asarray(model.coef_[0], dtype=np.float64), float(model.intercept_[0])


def _with_intercept(logit: Floats, treated: Flags) -> Floats:
    """With no penalty at all on the intercept, the scores add up to the number treated."""
    from scipy.optimize import brentq

    reach = float(np.abs(logit).max()) + 50
    return logit + float(brentq(lambda shift: expit(logit + shift).sum() - treated.sum(), -reach, reach, xtol=1e-12))


def _likelihood(logit: Floats, treated: Flags) -> float:
    return -float(np.logaddexp(0, np.where(treated, -logit, logit)).sum())
