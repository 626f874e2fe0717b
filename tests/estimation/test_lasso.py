"""The L1 propensity model, balance in sparse covariates, and the options of matching."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from vtharness.contracts.estimates import Method
from vtharness.estimation.design import design, narrowed
from vtharness.estimation.effects import effects
from vtharness.estimation.inputs import Covariate, FollowUp, Patients, Sparse

LASSO = Method(adjustment="weighting", penalty="l1", folds=3)


def generated(columns, measured=(), rarest=0):
    """NaN is a value that was not measured."""
    is_value = np.isin(np.arange(columns.shape[1]), measured)
    cells = np.nonzero(np.where(is_value, ~np.isnan(columns), columns != 0))
    values = sparse.csr_array((columns[cells].astype(float), cells), shape=columns.shape)
    names = tuple(f"x{column}" for column in range(columns.shape[1]))
    return Sparse(values, names, np.zeros(len(names), dtype=int), ("all",), is_value, rarest)


def cohort(n=1_500, width=60, seed=0):
    """The first four covariates decide both treatment and outcome, on which treatment has no effect."""
    draw = np.random.default_rng(seed)
    columns = (draw.random((n, width)) < 0.2).astype(float)
    illness = columns[:, :4].sum(axis=1)
    treated = draw.logistic(size=n) < illness - 1
    time = draw.exponential(np.exp(-illness))
    return columns, treated, FollowUp(np.ones(n, bool), np.minimum(time, 1), time < 1, np.zeros(n, bool), horizon=1)


def test_the_fit_is_the_penalised_optimum_with_a_free_intercept_and_the_penalty_is_near_the_best():
    columns, treated, _ = cohort()
    found, weights = design(Patients(treated, generated=generated(columns)), LASSO)
    penalty, kept = found.lasso.penalty, {one.name: one.value for one in found.lasso.kept}
    coefficients = np.array([kept.get(f"x{column}", 0) for column in range(60)])
    assert set(list(kept)[:4]) == {"x0", "x1", "x2", "x3"} and len(kept) < 40
    assert np.ptp(np.log(1 / weights.propensity - 1) + columns @ coefficients) < 1e-4
    slopes = columns.T @ (treated - weights.propensity)
    assert slopes[coefficients != 0] == pytest.approx(penalty * np.sign(coefficients[coefficients != 0]), rel=0.01)
    assert np.abs(slopes).max() < 1.01 * penalty
    assert weights.propensity.sum() == pytest.approx(treated.sum())

    def held_out(penalty):
        model = LogisticRegression(C=1 / penalty, l1_ratio=1, solver="liblinear", intercept_scaling=50, random_state=1)
        return cross_val_score(model, columns, treated, cv=StratifiedKFold(3), scoring="neg_log_loss").mean()

    assert held_out(penalty) > max(held_out(penalty / 4), held_out(penalty * 4))


def test_no_result_depends_on_the_order_of_patients():
    columns, treated, _ = cohort(400, 20)
    columns[:, 19] = np.where(columns[:, 19], np.arange(400) % 7, np.nan)
    patients = Patients(treated, (Covariate("age", np.arange(400.0) % 30, False),), generated(columns, [19]))
    order, method = np.random.default_rng(1).permutation(400), LASSO.model_copy(update={"adjustment": "matching"})
    (one, ours), (other, theirs) = design(patients, method), design(patients.take(order), method)
    assert one.lasso.kept and one.lasso == other.lasso
    assert all(np.array_equal(cells[order], vars(theirs)[name]) for name, cells in vars(ours).items())


def test_it_removes_most_confounding_and_names_what_nearly_decides_the_arm():
    columns, treated, follow_up = cohort(4_000)
    patients = Patients(treated, generated=generated(columns))
    found, weights = design(patients, LASSO)
    result = effects(patients, follow_up, LASSO, found, weights)
    assert result.crude.ratio.lower > 1.3 and result.adjusted.ratio.lower < 1 < result.adjusted.ratio.upper
    assert not found.lasso.deciding and found.diagnostics[0].passed
    columns[:, 9] = treated ^ (np.arange(4_000) % 20 == 0)
    (deciding,) = design(Patients(treated, generated=generated(columns)), LASSO)[0].lasso.deciding
    assert (deciding.name, deciding.value) == ("x9", pytest.approx(np.corrcoef(columns[:, 9], treated)[0, 1], abs=1e-6))


def test_sparse_balance_is_that_of_table_one_without_the_rare_covariates():
    columns, treated, _ = cohort(600, 8)
    draw = np.random.default_rng(2)
    columns[:, 5] = draw.poisson(2, 600)
    columns[:, 6] = np.where(draw.random(600) < 0.5, draw.integers(-1, 4, 600), np.nan)
    columns[:, 7] = np.arange(600) < 5
    named = tuple(Covariate(f"x{at}", columns[:, at], at < 5) for at in range(7))
    found, _ = design(Patients(treated, named, generated(columns, [6], rarest=0.01)), LASSO)
    rows = {one.name: one for one in found.generated.rows}
    assert (len(rows), found.generated.n_rare) == (7, 1)
    for dense in found.balance:
        row = rows[dense.name]
        assert row.binary == dense.binary
        assert (row.smd_before, row.smd_after, row.before.treated, row.after.comparator) == pytest.approx(
            (dense.smd_before, dense.smd_after, dense.before.treated.mean, dense.after.comparator.mean), rel=1e-5
        )


@pytest.mark.parametrize("width", [0, 3])
def test_with_nothing_to_learn_from_all_have_one_score_and_too_few_patients_are_not_estimable(width):
    treated = np.arange(40) < 10
    patients = Patients(treated, generated=generated(np.ones((40, width))))
    found, weights = design(patients, LASSO)
    assert weights.propensity == pytest.approx(0.25) and "kept no covariate" in found.notes[0]
    assert "folds" in design(patients, LASSO.model_copy(update={"folds": 11}))[0].not_estimable


def test_it_takes_named_covariates_alone_and_says_that_censoring_weights_take_no_generated_ones():
    columns, treated, follow_up = cohort(600, 8)
    named = tuple(Covariate(f"x{at}", column, True) for at, column in enumerate(columns.T))
    kept = design(Patients(treated, named), LASSO)[0].lasso.kept
    assert {one.name for one in kept[:4]} == {"x0", "x1", "x2", "x3"}
    patients, method = (
        Patients(treated, generated=generated(columns)),
        LASSO.model_copy(update={"contrast": "per_protocol"}),
    )
    stopping = replace(follow_up, deviation=np.where(np.arange(600) % 4, np.nan, np.arange(600) / 600))
    found = effects(patients, stopping, method, *design(patients, method)).adjusted
    assert found.ratio.estimate and any("only the named covariates" in note for note in found.notes)


def matched(n=500, **settings):
    draw = np.random.default_rng(3)
    illness = 2 * draw.normal(size=n)
    patients = Patients(draw.logistic(size=n) < illness - 1, (Covariate("illness", illness, False),))
    time = draw.exponential(np.exp(-illness / 2))
    follow_up = FollowUp(np.ones(n, bool), time, draw.random(n) < 0.7, np.zeros(n, bool))
    method = Method(adjustment="matching", **settings)
    return patients, follow_up, method, *design(patients, method)


@pytest.mark.parametrize("scale", ["logit", "score"])
def test_the_caliper_is_measured_on_its_scale(scale):
    patients, *_, weights = matched(caliper_scale=scale)
    scores = weights.propensity if scale == "score" else np.log(1 / weights.propensity - 1)
    gaps = [np.ptp(scores[weights.group == group]) for group in range(weights.group.max() + 1)]
    ours, theirs = (scores[(weights.group < 0) & (patients.treated == arm)] for arm in (True, False))
    assert max(gaps) <= 0.2 * scores.std(ddof=1) < np.abs(ours[:, None] - theirs).min()


def test_conditional_on_pairs_the_hazard_ratio_is_that_of_who_has_the_first_event():
    patients, follow_up, method, found, weights = matched(conditional=True)
    sets = [np.flatnonzero(weights.group == group) for group in range(weights.group.max() + 1)]
    first = [rows[follow_up.time[rows].argmin()] for rows in sets]
    ours, theirs = (
        sum(follow_up.event[one] and patients.treated[one] == arm for one in first) for arm in (True, False)
    )
    ratio = effects(patients, follow_up, method, found, weights).adjusted.ratio
    assert (ratio.estimate, ratio.standard_error) == pytest.approx((ours / theirs, math.sqrt(1 / ours + 1 / theirs)))


def test_strata_that_are_not_conditioned_on_are_weights():
    patients, follow_up, *_ = matched()
    method = Method(adjustment="strata")
    found, weights = design(patients, method)
    ratios = [
        effects(patients, follow_up, method.model_copy(update=change), found, weights).adjusted.ratio.estimate
        for change in ({}, {"conditional": False}, {"adjustment": "weighting"})
    ]
    assert ratios[0] != pytest.approx(ratios[1]) and ratios[1] == pytest.approx(ratios[2])


def test_without_some_patients_the_rest_are_matched_again_and_no_pair_is_broken():
    patients, _, method, found, weights = matched()
    among = np.arange(500) % 3 > 0
    again, given = narrowed(patients, method, found, weights, among)
    kept = given.weight > 0
    assert not kept[~among].any() and np.array_equal(given.propensity, weights.propensity)
    assert {*np.bincount(given.group[kept])} == {2} and {*np.bincount(given.group[kept], patients.treated[kept])} == {1}
    checked = {one.name: one.value for one in again.diagnostics}
    assert checked["effective_sample_size"] == kept.sum() / 2 < found.n_after.treated
    weighted = method.model_copy(update={"adjustment": "weighting"})
    found, weights = design(patients, weighted)
    again, given = narrowed(patients, weighted, found, weights, among)
    assert given is weights and again.diagnostics[0].value != found.diagnostics[0].value
