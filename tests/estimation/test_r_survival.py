"""Four public data sets against the values that R's survival package gives for them."""

import csv
import json
import math
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from vtharness.contracts.estimates import Method
from vtharness.estimation.cox import Cox
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects
from vtharness.estimation.follow_up import Spells
from vtharness.estimation.inputs import Covariate, FollowUp, Patients

DATA = Path(os.environ.get("VTHARNESS_DATA", "")) / "statistics"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="VTHARNESS_DATA does not name the public samples")

WEIGHTINGS = {
    "crude": {"adjustment": "none"},
    "ate_stabilised": {"adjustment": "weighting"},
    "att": {"adjustment": "weighting", "estimand": "att"},
    "overlap": {"adjustment": "overlap"},
}


def close(value):
    return pytest.approx(value, abs=1e-6, rel=0)


@cache
def expected():
    return json.loads((DATA / "expected_values.json").read_text())


@cache
def table(name):
    with (DATA / f"{name}.csv").open(newline="") as file:
        return {column[0]: np.array(column[1:]) for column in zip(*csv.reader(file), strict=True)}


def numbers(texts):
    return np.where(texts == "", "nan", texts).astype(float)


def model_column(columns, name):
    """A column of R's model matrix, from its name."""
    if name in columns:
        return numbers(columns[name])
    if name.startswith("log1p("):
        return np.log1p(numbers(columns[name[6:-1]]))
    if name.startswith("I("):
        return numbers(columns[name[2:-3]]) ** 2
    name = name.replace("factor(", "").replace(")", "", name.startswith("factor("))
    variable = max((column for column in columns if name.startswith(column)), key=len)
    return (np.where(columns[variable] == "", "None", columns[variable]) == name[len(variable) :]).astype(float)


def covariates(columns, names):
    values = {name: model_column(columns, name) for name in names}
    return tuple(Covariate(name, each, set(each) == {0, 1}) for name, each in values.items())


@cache
def study(name):
    columns = table(name.split("_")[0])
    competing = np.zeros(len(next(iter(columns.values()))), dtype=bool)
    if name == "rhc":
        treated, time, event = columns["swang1"] == "RHC", numbers(columns["t3d30"]), columns["dth30"] == "Yes"
    elif name == "nhefs_death":
        treated, event = columns["qsmk"] == "1", columns["death"] == "1"
        time = np.where(event, (numbers(columns["yrdth"]) - 83) * 12 + numbers(columns["modth"]), 120)
    else:
        treated, time, event = columns["hormon"] == "1", numbers(columns["dtime"]), columns["death"] == "1"
        if name == "rotterdam_recurrence":
            competing = event & (columns["recur"] == "0") & (time == numbers(columns["rtime"]))
            time, event = numbers(columns["rtime"]), columns["recur"] == "1"
    patients = Patients(treated, covariates(columns, expected()[name]["results"]["crude"]["smd"]))
    return patients, (np.ones_like(treated), time, event, competing)


@cache
def designed(name, weighting):
    return design(study(name)[0], Method(**WEIGHTINGS[weighting]))


def analysed(name, weighting, horizon=None, **choices):
    patients, outcome = study(name)
    method = Method(**WEIGHTINGS[weighting], **choices)
    found = effects(patients, FollowUp(*outcome, horizon=horizon), method, *designed(name, weighting))
    return found.adjusted or found.crude, found.power


def diagnostic(found, name):
    return next(each for each in found.diagnostics if each.name == name)


each_study = pytest.mark.parametrize("name", ["rhc", "rotterdam_death", "rotterdam_recurrence", "nhefs_death"])
each_weighting = pytest.mark.parametrize("weighting", WEIGHTINGS)


@each_study
def test_counts_scores_and_power(name):
    wanted = expected()[name]
    found, weights = designed(name, "ate_stabilised")
    assert {
        "loglik": found.scores.log_likelihood,
        "n_parameters": found.scores.n_parameters,
        "min": weights.propensity.min(),
        "max": weights.propensity.max(),
        "first5": weights.propensity[:5].tolist(),
        "auc": found.scores.auc,
        "equipoise": diagnostic(found, "equipoise").value,
    } == {key: close(value) for key, value in wanted["ps"].items()}
    result, power = analysed(name, "ate_stabilised")
    assert (power.n_patients, result.arms.treated.n_patients) == (wanted["n"], wanted["n_treated"])
    assert result.arms.comparator.n_events == wanted["events_arm0"]
    assert result.arms.treated.n_events == wanted["events_arm1"]
    assert power.diagnostic.value == close(wanted["mdrr"])


@each_study
@each_weighting
def test_weights_and_balance(name, weighting):
    wanted = expected()[name]["results"][weighting]
    found, weights = designed(name, weighting)
    assert {
        "mean": found.weights.mean if found.weights else weights.weight.mean(),
        "max": found.weights.maximum if found.weights else weights.weight.max(),
        "ess_arm0": found.effective_size.comparator,
        "ess_arm1": found.effective_size.treated,
    } == close(wanted["weights"])
    assert {row.name: row.smd_after if row.after else row.smd_before for row in found.balance} == close(wanted["smd"])
    assert diagnostic(found, "balance").value == close(wanted["max_abs_smd"])


def test_the_average_effect_in_rotterdam_fails_the_balance_check():
    assert not diagnostic(designed("rotterdam_death", "ate_stabilised")[0], "balance").passed
    assert diagnostic(designed("rotterdam_death", "overlap")[0], "balance").passed


@each_study
@each_weighting
@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_hazard_ratios(name, weighting, ties):
    wanted = expected()[name]["results"][weighting][f"cox_{ties}"]
    found = analysed(name, weighting, ties=ties)[0].hazard_ratio
    assert (found.estimate, math.log(found.estimate)) == close((wanted["hr"], wanted["log_hr"]))
    assert (found.standard_error, found.lower, found.upper) == close((wanted["robust_se"], *wanted["ci95"]))
    # The model-based error is never reported, so it is read from the fit.
    patients, (_, time, event, _) = study(name)
    spells = Spells.whole(time, event.astype(int), designed(name, weighting)[1].weight)
    cox = Cox(patients.treated[None].astype(float), spells, ties == "efron", "model")
    assert math.sqrt(cox.fit.covariance[0, 0]) == close(wanted["model_se"])
    assert len(cox.times) == expected()[name]["distinct_event_times"]


@each_study
@each_weighting
def test_kaplan_meier_risks(name, weighting):
    wanted = expected()[name]["results"][weighting]["km"]
    found, _ = analysed(name, weighting, wanted["horizon"], model="kaplan_meier", death="censored")
    for arm, key in ((found.arms.comparator, "arm0"), (found.arms.treated, "arm1")):
        assert {"risk": arm.risk.estimate, "robust_se": arm.risk.standard_error} == close(wanted[key])
    assert found.risk_difference.estimate == close(wanted["risk_difference"])
    assert found.risk_ratio.estimate == close(wanted["risk_ratio"])


@each_weighting
def test_aalen_johansen_risks(weighting):
    wanted = expected()["rotterdam_recurrence"]["results"][weighting]
    found, _ = analysed("rotterdam_recurrence", weighting, wanted["km"]["horizon"])
    for arm, key in ((found.arms.comparator, "arm0"), (found.arms.treated, "arm1")):
        assert {
            "cif_cause1": arm.risk.estimate,
            "se_cause1": arm.risk.standard_error,
            "cif_cause2": arm.competing_risk.estimate,
            "se_cause2": arm.competing_risk.standard_error,
        } == close(wanted["aalen_johansen"][key])


def test_weights_among_the_complete_cases_of_nhefs():
    wanted, gain = expected()["nhefs_weight_gain"], numbers(table("nhefs")["wt82_71"])
    patients, gain = study("nhefs_death")[0].take(~np.isnan(gain)), gain[~np.isnan(gain)]
    found, weights = design(patients, Method(adjustment="weighting"))
    assert (found.weights.minimum, found.weights.maximum) == close((wanted["weight_min"], wanted["weight_max"]))
    quit_, kept_on = (
        np.average(gain[arm], weights=weights.weight[arm]) for arm in (patients.treated, ~patients.treated)
    )
    assert quit_ - kept_on == close(wanted["difference"])


@pytest.mark.parametrize("treatment", ["fin", "race", "wexp", "mar", "paro"])
def test_each_binary_term_of_rossi_as_the_treatment(treatment):
    wanted, columns = expected()["rossi"], table("rossi")
    patients = Patients(columns[treatment] == "1", covariates(columns, [n for n in wanted["coef"] if n != treatment]))
    event = columns["arrest"] == "1"
    follow_up = FollowUp(np.ones_like(event), numbers(columns["week"]), event, np.zeros_like(event))
    method = Method(adjustment="regression")
    found = effects(patients, follow_up, method, *design(patients, method)).adjusted.hazard_ratio
    assert math.log(found.estimate) == close(wanted["coef"][treatment])
    assert found.standard_error == close(wanted["robust_se"][treatment])


def test_every_term_of_rossi():
    wanted, columns = expected()["rossi"], table("rossi")
    terms = np.array([numbers(columns[name]) for name in wanted["coef"]])
    spells = Spells.whole(numbers(columns["week"]), columns["arrest"].astype(int), np.ones(terms.shape[1]))
    cox = Cox(terms, spells, True, "model")
    assert cox.fit.coefficients.tolist() == close(list(wanted["coef"].values()))
    assert np.sqrt(np.diag(cox.fit.covariance)).tolist() == close(list(wanted["model_se"].values()))
    robust = [np.linalg.norm(cox.influence(direction)) for direction in np.eye(len(terms))]
    assert robust == close(list(wanted["robust_se"].values()))
