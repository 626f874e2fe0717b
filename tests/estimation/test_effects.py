"""Risks, ratios and their refusals, on cohorts small enough to check by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from cohorts import analyse, clinic, follow_up, patients, split

from vtharness.contracts.errors import InputError
from vtharness.contracts.estimates import Estimate, Limits, Method
from vtharness.estimation.days import ticks
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects
from vtharness.estimation.inputs import Covariate, Patients
from vtharness.estimation.measures import e_value

FOURS = patients([1] * 4 + [0] * 4)
NAN = np.nan


def test_kaplan_meier_counts_events_at_zero_and_on_the_last_day():
    found = analyse(FOURS, follow_up([0, 2, 10, 12, 1.5, 10, 11, 20], [1, 0, 1, 1, 1, 0, 1, 0], horizon=10))
    treated, comparator = found.crude.arms.treated, found.crude.arms.comparator
    assert found.adjusted is None
    assert (treated.n_patients, treated.n_events, treated.person_days) == (4, 2, 22)
    assert treated.curve.days == (0, 10)
    assert treated.curve.risk == pytest.approx((1 / 4, 5 / 8))
    assert treated.risk.standard_error == pytest.approx(3 / 8 * math.sqrt(1 / 12 + 1 / 2))  # Greenwood's
    assert comparator.risk.standard_error == pytest.approx(math.sqrt(3 / 64))
    assert (found.crude.risk_difference.estimate, found.crude.risk_ratio.estimate) == pytest.approx((3 / 8, 2.5))
    assert {each.day: each.n_patients for each in treated.at_risk} == {0: 4, 2: 3, 4: 2, 6: 2, 8: 2, 10: 2}


@pytest.mark.parametrize(("death", "risk"), [("competing", 1 / 4), ("censored", 1 / 3)])
def test_death_competes_or_censors(death, risk):
    arm = analyse(FOURS, follow_up([1, 2, 5, 5] * 2, [2, 1, 0, 0] * 2, horizon=5), death=death).crude.arms.treated
    assert (arm.risk.estimate, arm.n_competing) == (pytest.approx(risk), 1)


def test_a_hazard_ratio_by_hand():
    # With one event time, Breslow's ratio is that of the proportions.
    found = analyse(FOURS, follow_up([1] * 8, [1, 1, 1, 0, 1, 0, 0, 0]), ties="breslow").crude.hazard_ratio
    assert (found.estimate, found.standard_error) == pytest.approx((3, math.sqrt(1 / 3 - 1 / 4 + 1 - 1 / 4)))


def test_a_binary_outcome_is_a_two_by_two_table():
    found = analyse(FOURS, follow_up([1, 9, 3, 2, 5, 1, 2, 30], [1, 1, 1, 0, 1, 2, 0, 1], 10), model="logistic").crude
    assert (found.arms.treated.risk.estimate, found.arms.comparator.risk.estimate) == pytest.approx((3 / 4, 1 / 4))
    assert (found.odds_ratio.estimate, found.odds_ratio.standard_error) == pytest.approx((9, math.sqrt(8 / 3)))
    assert (found.hazard_ratio, found.arms.treated.curve, found.e_value.of) == (None, None, "risk_ratio")


def test_those_who_keep_to_the_strategy_stand_for_those_who_left_in_a_binary_outcome():
    # Half stop on day 2. The early events could not have been censored, so they must not be weighted up.
    time, ending = [1] * 20 + [5] * 80, [1] * 20 + [1, 1, 0, 0, 0, 0, 0, 0] * 10
    outcome = follow_up(time * 2, ending * 2, deviation=([NAN] * 20 + [NAN, 2] * 40) * 2)
    found = analyse(patients([1] * 100 + [0] * 100), outcome, model="logistic", contrast="per_protocol").crude
    assert found.arms.treated.risk.estimate == pytest.approx(0.4, abs=0.002)


def test_per_protocol_censors_at_deviation():
    # Before the risk start; with an event at that moment; already cut there; before an event; after the horizon.
    outcome = follow_up([5, 3, 4, 8, 20] * 2, [1, 1, 0, 1, 0] * 2, horizon=10, deviation=[-2, 3, 4, 6, 15] * 2)
    arm = analyse(patients([1] * 5 + [0] * 5), outcome, contrast="per_protocol").crude.arms.treated
    assert (arm.n_events, arm.n_deviated, arm.person_days, arm.at_risk[0].n_patients) == (1, 3, 23, 4)
    assert arm.risk.estimate == pytest.approx(1 / 4)


@pytest.mark.parametrize(("n_deviating", "estimable"), [(1, True), (3, False)])
def test_too_few_deviations_to_model_are_passed_over_only_if_they_are_rare(n_deviating, estimable):
    columns = clinic(120)
    columns["deviation"][:] = NAN
    columns["deviation"][np.flatnonzero(columns["treated"])[:n_deviating]] = 0.5
    found = analyse(*split(columns), adjustment="overlap", contrast="per_protocol").adjusted
    assert "too few deviations" in (found.notes[0] if estimable else found.hazard_ratio.not_estimable)


def test_a_patient_who_completes_a_shorter_horizon_is_at_risk_through_the_longest():
    outcome = follow_up([10, 28, 29, 31] * 2, [1, 0, 0, 1] * 2, horizon=31, deviation=[NAN, 28, NAN, NAN] * 2)
    completed = replace(outcome, completed=~outcome.event)
    arm = analyse(FOURS, completed, contrast="per_protocol").crude.arms.treated
    assert (arm.risk.estimate, arm.person_days) == (pytest.approx(1 / 2), 98)
    assert (arm.at_risk[-1].day, arm.at_risk[-1].n_patients, arm.n_deviated) == (30, 3, 0)
    assert not analyse(FOURS, completed, model="logistic").crude.notes
    assert "ended before the horizon" in analyse(FOURS, outcome, model="logistic").crude.notes[0]


def test_patients_not_at_risk_are_not_read():
    outcome = follow_up([NAN, 2, 3, 4] * 2, [1, 1, 0, 0] * 2, at_risk=[0, 1, 1, 1] * 2)
    found = analyse(FOURS, outcome)
    assert (found.power.n_patients, found.crude.arms.treated.risk.estimate) == (6, pytest.approx(1 / 3))


def test_with_no_horizon_risks_are_taken_while_a_tenth_is_followed():
    outcome = follow_up([*range(10, 210, 10), *range(100, 2100, 100)], [1, 0] * 20)
    found = analyse(patients([1] * 20 + [0] * 20), outcome).crude
    assert (found.risk_day, found.arms.comparator.n_events) == (180, 10)
    assert "day 180" in found.notes[0]


def test_a_horizon_past_the_last_follow_up_is_not_extrapolated():
    found = analyse(FOURS, follow_up([1, 2, 3, 4, 1, 2, 3, 10], [1, 0, 1, 0] * 2, horizon=10)).crude
    assert found.risk_difference == Estimate(not_estimable="Nobody in the treated arm was followed to day 10.")
    assert found.arms.treated.curve.days[-1] == 4
    assert (found.arms.comparator.risk.estimate, found.hazard_ratio.estimate) == pytest.approx((5 / 8, 1))


@pytest.mark.parametrize(
    ("pair", "outcome", "reason"),
    [
        (FOURS, follow_up([5] * 8, [0] * 8), "no events in either arm"),
        (FOURS, follow_up([5] * 8, [1] + [0] * 7), "no events in the comparator arm"),
        (FOURS, follow_up([1, 2, 2, 2, 5, 6, 7, 7], [1, 1, 0, 0] * 2), "at risk beside it"),
        (patients([1] * 4), follow_up([1, 2, 3, 4], [1] * 4), "comparator arm has no patients"),
        (patients([]), follow_up([], []), "treated arm has no patients"),
        (patients([1, 0, 0]), follow_up([2, 1, 3], [1, 1, 0]), "too few patients"),
    ],
)
def test_what_cannot_be_estimated_has_a_reason_and_no_number(pair, outcome, reason):
    found = analyse(pair, outcome).crude
    assert reason in found.hazard_ratio.not_estimable
    assert (found.hazard_ratio.estimate, found.risk_ratio.estimate, found.e_value) == (None, None, None)


@pytest.mark.parametrize("adjustment", ["weighting", "regression"])
def test_a_covariate_that_is_the_arm_spoils_only_the_adjusted_estimate(adjustment):
    columns = clinic(200)
    found = analyse(*split(columns | {"frail": columns["treated"]}), adjustment=adjustment)
    assert found.crude.hazard_ratio.estimate
    assert found.adjusted.hazard_ratio.not_estimable
    assert found.adjusted.arms.treated.risk.not_estimable


@pytest.mark.parametrize("model", ["cox", "logistic"])
def test_in_regression_a_trait_with_no_events_is_as_if_its_patients_were_absent(model):
    columns = clinic(300)
    spared = (columns["ending"] == 0) & (np.arange(300) < 30)
    pair, outcome = split(columns)
    pair = replace(pair, covariates=(pair.covariates[0], Covariate("spared", spared.astype(float), True)))
    found, without = (
        analyse(pair, each, model=model, adjustment="regression").adjusted
        for each in (outcome, replace(outcome, at_risk=~spared))
    )
    first, second = (each.hazard_ratio or each.odds_ratio for each in (found, without))
    assert (first.estimate, first.lower) == pytest.approx((second.estimate, second.lower), rel=1e-5)
    assert any("marked out by spared" in note for note in found.notes)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["cox", "logistic"])
def test_the_error_of_a_standardised_risk_difference_is_near_the_jackknife(model):
    columns = clinic(120)
    pair, outcome = patients(columns["treated"], age=columns["age"]), split(columns, horizon=12)[1]

    def difference(at_risk):
        found = analyse(pair, replace(outcome, at_risk=at_risk), model=model, adjustment="regression")
        return found.adjusted.risk_difference

    each = [difference(~row).estimate for row in np.eye(120, dtype=bool)]
    assert difference(outcome.at_risk).standard_error == pytest.approx(np.std(each) * math.sqrt(119), rel=0.05)


def test_matching_on_one_binary_covariate_is_not_two_clusters():
    columns = clinic()
    pair, outcome = patients(columns["treated"], frail=columns["frail"]), split(columns)[1]
    matched = analyse(pair, outcome, adjustment="matching").adjusted.hazard_ratio
    weighted = analyse(pair, outcome, adjustment="weighting", estimand="att").adjusted.hazard_ratio
    assert matched.standard_error == pytest.approx(weighted.standard_error, rel=0.02)


def test_power_is_blind_to_which_arm_had_the_events():
    pair, method = patients([1] * 50 + [0] * 50), Method()
    found, weights = design(pair, method)
    first, second = (
        effects(pair, follow_up([1] * 100, ends), method, found, weights).power
        for ends in ([1] * 36 + [0] * 64, [0] * 64 + [1] * 36)
    )
    assert first == second
    assert first.diagnostic.value == pytest.approx(math.exp((1.959964 + 0.841621) / 3))
    assert not effects(pair, follow_up([1] * 100, [0] * 100), method, found, weights).power.diagnostic.passed


def test_e_values():
    found = e_value("risk_ratio", Estimate(estimate=0.25, lower=0.125, upper=0.5), 0.5)
    assert (found.estimate, found.limit) == pytest.approx((4 + math.sqrt(12), 2 + math.sqrt(2)))
    ratio = Estimate(estimate=4, lower=0.9, upper=18)
    assert e_value("hazard_ratio", ratio, 0.1).estimate == pytest.approx(4 + math.sqrt(12))
    as_risks = 0.75 / (1 - math.sqrt(0.5))
    common = e_value("hazard_ratio", ratio, 0.2)
    assert (common.estimate, common.limit) == pytest.approx((as_risks + math.sqrt(as_risks * (as_risks - 1)), 1))


def test_there_are_five_to_seven_round_days():
    assert [ticks(end)[1] for end in (28, 30, 90, 365, 1826)] == [7, 5, 15, 60, 365]
    assert all(5 <= len(ticks(end)) <= 7 and ticks(end)[-1] <= end for end in (0.1, 0.25, *range(1, 4000, 3)))


def test_a_long_curve_is_bounded_and_ends_at_the_estimate():
    draw = np.random.default_rng(0)
    outcome = follow_up(draw.exponential(100, 2000), draw.random(2000) < 0.8, horizon=150)
    pair = patients(draw.random(2000) < 0.5)
    curve = analyse(pair, outcome).crude.arms.treated.curve
    assert len(curve.days) == 200
    for point in (60, -1):
        risk = analyse(pair, replace(outcome, horizon=curve.days[point])).crude.arms.treated.risk
        assert (curve.risk[point], curve.lower[point]) == pytest.approx((risk.estimate, risk.lower))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: follow_up([-1], [1]), "negative"),
        (lambda: follow_up([1], [1], horizon=-1), "horizon"),
        (lambda: patients([1, 0], age=[1]), "2 patients, but 1 values of age"),
        (lambda: patients([1], age=[np.inf]), "age has an infinite"),
        (lambda: Covariate("sex", np.array([2.0]), True), "sex has a value other than"),
        (lambda: Patients(np.array([1, 0])), "true or false"),
        (lambda: analyse(FOURS, follow_up([1], [1])), "8 patients, but 1"),
        (lambda: analyse(FOURS, follow_up([1] * 8, [1] * 8), contrast="per_protocol"), "time of deviation"),
    ],
)
def test_malformed_arrays_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_limits_must_be_in_order():
    with pytest.raises(ValueError, match="must be below"):
        Limits(lower=0.9, upper=0.1)
