"""The first step, which sees no outcome: scores, weights, balance and their diagnostics."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from vtharness.contracts.estimates import Design, LeftOut, Method, Pair, WeightSummary
from vtharness.estimation.balance import count, table_one
from vtharness.estimation.diagnostics import diagnose, effective_size
from vtharness.estimation.fitting import NotEstimable
from vtharness.estimation.inputs import Flags, Floats, Ints, Patients, Weights
from vtharness.estimation.lasso import fit_lasso
from vtharness.estimation.logistic import expit
from vtharness.estimation.matching import match
from vtharness.estimation.propensity import Propensity, fit_propensity, tied
from vtharness.estimation.sparse_balance import SparseBalance
from vtharness.estimation.weighting import score_weights, stratify, truncated, within

_CERTAIN = 100  # A larger logit is that of a patient with no counterpart.
_Fitter = Callable[[Patients, Method], Propensity]
_Reason = Literal["incomplete", "no_counterpart", "trimmed", "unmatched"]
_NOBODY_LEFT: dict[_Reason, str] = {
    "incomplete": "Too few patients of an arm have a value for every covariate.",
    "no_counterpart": "Too few patients have a counterpart in the other arm.",
    "trimmed": "Trimming leaves too few patients in an arm.",
    "unmatched": "Too few patients have a match within the caliper.",
}


def design(patients: Patients, method: Method, lasso: _Fitter = fit_lasso) -> tuple[Design, Weights]:
    """`lasso` may recall a fit in place of making it."""
    treated, offered = patients.treated, patients.generated
    patients = replace(patients, generated=offered and offered.common())
    adjusts = is_adjusted(patients, method)
    allocation, failure = _Allocation(treated), None
    if adjusts:
        try:
            allocation.adjust(patients, method, lasso)
        except NotEstimable as reason:
            failure = allocation.give_up(reason)
    weight, propensity = allocation.weight, allocation.propensity
    regression = adjusts and method.adjustment == "regression"
    weighted = adjusts and not regression and not failure

    rows, imbalance = table_one(patients.covariates, treated, weight if weighted else None)
    generated = None
    if offered and patients.generated:
        many = SparseBalance(patients.generated, treated, weight if weighted else None)
        generated, imbalance = many.described(len(offered.names)), max(imbalance, many.largest)
    sizes = Pair[float](treated=effective_size(weight[treated]), comparator=effective_size(weight[~treated]))
    diagnostics = []
    if patients.has_covariates and not regression:
        diagnostics.append(diagnose("balance", imbalance if treated.any() and not treated.all() else math.nan))
    if adjusts:
        diagnostics.append(diagnose("equipoise", propensity.scores.equipoise if propensity else math.nan))
    diagnostics.append(diagnose("effective_sample_size", min(sizes.treated, sizes.comparator)))
    result = Design(
        n_before=count(np.ones_like(treated), treated),
        n_after=count(weight > 0, treated),
        left_out=tuple(LeftOut(reason=why, n_patients=count(who, treated)) for why, who in allocation.left_out.items()),
        effective_size=sizes,
        balance=rows,
        generated=generated,
        scores=propensity.scores if propensity else None,
        lasso=propensity.lasso if propensity else None,
        weights=allocation.summary() if weighted else None,
        dropped=propensity.dropped if propensity else (),
        diagnostics=tuple(diagnostics),
        notes=tuple(allocation.notes),
        not_estimable=failure,
    )
    return result, Weights(allocation.score, weight, allocation.group)


def narrowed(
    patients: Patients, method: Method, whole: Design, weights: Weights, among: Flags
) -> tuple[Design, Weights]:
    """For some of the patients, with the scores that all were given. Of the design, only the verdicts are new.

    Sets and strata are made again, so that none is broken. Other weights are each patient's own, and stay.
    """
    treated, failure = patients.treated, None
    if method.has_groups:
        with np.errstate(divide="ignore"):
            logit = np.log(weights.propensity) - np.log1p(-weights.propensity)
        rows, allocation = np.flatnonzero(among & (np.abs(logit) < _CERTAIN)), _Allocation(treated)
        allocation.weight[:] = 0
        try:
            require_two_arms(treated[rows])
            allocation.allot(rows[np.lexsort((treated[rows], logit[rows]))], logit, method)
        except NotEstimable as reason:
            failure = allocation.give_up(reason)
        weights = Weights(weights.propensity, allocation.weight, allocation.group)
    rest, weight = patients.take(among), weights.weight[among]
    after = None if failure else weight
    imbalance = table_one(rest.covariates, rest.treated, after)[1]
    if rest.generated:
        imbalance = max(imbalance, SparseBalance(rest.generated.common(), rest.treated, after).largest)
    size = min(effective_size(weight[arm]) for arm in (rest.treated, ~rest.treated))
    anew = {one.name: one for one in (diagnose("balance", imbalance), diagnose("effective_sample_size", size))}
    diagnostics = tuple(anew.get(one.name, one) for one in whole.diagnostics)
    return whole.model_copy(update={"diagnostics": diagnostics, "not_estimable": failure}), weights


def is_adjusted(patients: Patients, method: Method) -> bool:
    return patients.has_covariates and method.adjustment != "none"


def require_two_arms(treated: Flags, reason: str | None = None) -> None:
    """A lone patient has no spread, so a robust error would count that arm as known exactly."""
    for name, arm in (("treated", treated), ("comparator", ~treated)):
        if np.count_nonzero(arm) < 2:
            raise NotEstimable(reason or f"The {name} arm has {'too few' if arm.any() else 'no'} patients.")


class _Allocation:
    """Each patient's weight as the design narrows the pair down. What was learnt before a failure is kept."""

    def __init__(self, treated: Flags) -> None:
        self.treated = treated
        self.weight = np.ones(len(treated))
        self.score = np.full(len(treated), np.nan)
        self.group = np.full(len(treated), -1)
        self.propensity: Propensity | None = None
        self.left_out: dict[_Reason, Flags] = {}
        self.notes: list[str] = []
        self.n_truncated = 0

    def adjust(self, patients: Patients, method: Method, lasso: _Fitter) -> None:
        require_two_arms(self.treated)
        rows = patients.content_order()
        if method.missing == "complete_case" and patients.covariates:
            incomplete = np.any([np.isnan(covariate.values) for covariate in patients.covariates], axis=0)
            rows = self._keep(rows, ~incomplete[rows], "incomplete")
        regression = method.adjustment == "regression"
        if regression:
            self.notes.append("Regression leaves the arms as they are, so there is no balance to check.")
        try:
            fitted = patients.take(rows)
            is_sparse = method.penalty or patients.generated
            self.propensity = lasso(fitted, method) if is_sparse else fit_propensity(fitted, method.splines)
        except NotEstimable as reason:
            if not regression or method.trim:
                raise
            self.notes.append(f"The overlap of the arms could not be measured. {reason}")
            return
        logit = np.zeros(len(self.treated))
        logit[rows] = self.propensity.logit
        self.score[rows] = expit(logit[rows])
        if self.propensity.separating and not regression:
            self.notes.append(
                f"Patients marked out by {', '.join(self.propensity.separating)} are all in one arm. "
                "They are left out, and the estimate does not apply to patients like them."
            )
            rows = self._keep(rows, np.isfinite(logit[rows]), "no_counterpart")
        if self.propensity.lasso and not self.propensity.lasso.kept:
            self.notes.append("The propensity model kept no covariate, so all patients have the same score.")
        self.allot(rows, logit, method)

    def allot(self, rows: Ints, logit: Floats, method: Method) -> None:
        if method.trim:
            rows = self._keep(rows, within(logit[rows], method.trim), "trimmed")
        if method.adjustment != "regression":
            self._weigh(rows, logit[rows], method)

    def give_up(self, reason: NotEstimable) -> str:
        self.weight[:] = 0
        self.group[:] = -1
        return str(reason)

    def summary(self) -> WeightSummary:
        kept = self.weight[self.weight > 0]
        return WeightSummary(mean=kept.mean(), minimum=kept.min(), maximum=kept.max(), n_truncated=self.n_truncated)

    def _weigh(self, rows: Ints, logit: Floats, method: Method) -> None:
        treated = self.treated[rows]
        if method.adjustment == "matching":
            scale = tied(expit(logit) if method.caliper_scale == "score" else logit)
            self.weight[rows], self.group[rows] = match(scale, treated, method.caliper, method.ratio)
            rows = self._keep(rows, self.weight[rows] > 0, "unmatched")
            if len(np.unique(tied(self.score[rows]) * np.where(self.treated[rows], 1, -1))) < len(rows):
                self.notes.append("Patients with the same score share their matches, each with part of the weight.")
        elif method.adjustment == "strata":
            self.weight[rows], self.group[rows] = stratify(tied(logit), treated, method)
            rows = self._keep(rows, self.weight[rows] > 0, "no_counterpart")
            if len(np.unique(self.group[rows])) < method.strata:
                self.notes.append("There are fewer strata than asked for: scores are tied, or a stratum had one arm.")
        else:
            weight = score_weights(logit, treated, method)
            self.weight[rows] = truncated(weight, method.truncate)
            self.n_truncated = int(np.count_nonzero(~np.isclose(self.weight[rows], weight, rtol=1e-9, atol=0)))

    def _keep(self, rows: Ints, kept: Flags, reason: _Reason) -> Ints:
        if not kept.all():
            self.left_out.setdefault(reason, np.zeros_like(self.treated))[rows[~kept]] = True
            self.weight[rows[~kept]] = 0
        require_two_arms(self.treated[rows[kept]], _NOBODY_LEFT[reason])
        return rows[kept]
