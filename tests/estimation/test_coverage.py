"""How often intervals hold the truth in simulated cohorts. As a script, this prints the table in docs/estimation.md.

The drug's conditional hazard ratio is 0.6. The marginal one is nearer to 1, and differs by target population, so each
truth is integrated from the hazards that make the data, with nothing from the package.
"""

import math
import sys
from functools import cache

import numpy as np
import pytest
from cohorts import analyse, follow_up, patients
from scipy.optimize import brentq
from scipy.special import expit

PATIENTS, HORIZON, LAST_LOSS, EFFECT = 2000, 365, 1200, 0.6

# Each analysis, and the population that it is about.
ANALYSES = {
    "crude": ({}, "everyone"),
    "ate": ({"adjustment": "weighting"}, "everyone"),
    "att": ({"adjustment": "weighting", "estimand": "att"}, "treated"),
    "overlap": ({"adjustment": "overlap"}, "overlap"),
    "matching": ({"adjustment": "matching"}, "treated"),
    "5 strata": ({"adjustment": "strata"}, "everyone"),
    "10 strata": ({"adjustment": "strata", "strata": 10}, "everyone"),
    "regression": ({"adjustment": "regression"}, "everyone"),
    "per protocol": ({"adjustment": "weighting", "contrast": "per_protocol"}, "everyone"),
    "per protocol, censored only": ({"adjustment": "weighting"}, "everyone"),
}


class People:
    def __init__(self, draw, n):
        age, lab, frail = draw.normal(size=n), draw.normal(size=n), draw.random(n) < 0.3
        self.columns = {"age": age, "lab": lab, "frail": frail}
        self.score = expit(-1.2 + 0.5 * age + 0.2 * lab + 0.6 * frail)
        hazard = np.exp(0.6 * age + 0.5 * lab + 0.5 * frail) / 1000
        # By arm: comparator, then treated. The sick stop the drug, and the well stop the comparator.
        self.hazard = np.array([hazard, EFFECT * hazard])
        self.stopping = np.array([np.exp(-0.3 * age - 0.3 * lab) / 800, np.exp(0.4 * age + 0.5 * lab) / 600])
        self.death = np.exp(0.5 * age) / 4000


def simulate(seed, analysis):
    draw = np.random.default_rng(seed)
    people = People(draw, PATIENTS)
    treated = draw.random(PATIENTS) < people.score
    rates = (np.where(treated, rate[1], rate[0]) for rate in (people.hazard, people.stopping))
    event, stopping, death = (draw.exponential(1 / rate) for rate in (*rates, people.death))
    if analysis.startswith("per protocol"):
        # The drug stops working when it is stopped.
        event = np.where(treated & (event > stopping), stopping + (event - stopping) * EFFECT, event)
    lost = draw.uniform(0, LAST_LOSS, PATIENTS)
    ends = np.array([np.minimum(lost, stopping) if analysis.endswith("censored only") else lost, event, death])
    return patients(treated, **people.columns), follow_up(ends.min(axis=0), ends.argmin(axis=0), HORIZON, stopping)


@cache
def truth(analysis):
    """The log hazard ratio that the same Cox model would tend to with no confounding, and the risk difference."""
    choices, population = ANALYSES[analysis]
    people = People(np.random.default_rng(0), 30_000)
    weight = {"everyone": people.score**0, "treated": people.score, "overlap": people.score * (1 - people.score)}
    weight, leaving = weight[population], people.hazard + people.death
    risks = people.hazard / leaving * -np.expm1(-leaving * HORIZON) @ weight / weight.sum()
    if analysis == "regression":
        return math.log(EFFECT), risks[1] - risks[0]

    strata = choices.get("strata", 5) if "strata" in analysis else 1
    member = np.eye(strata)[people.score.argsort().argsort() * strata // len(weight)] * weight[:, None]
    treated = people.score @ member / member.sum(axis=0) if population == "everyone" else np.array([0.5])
    days = (np.arange(40) + 0.5) * HORIZON / 40
    followed = np.ones((len(days), 2)) * (1 - days[:, None] / LAST_LOSS)
    alive = np.exp(-days[:, None, None] * leaving)  # By day, arm and person.
    if analysis.startswith("per protocol"):
        # Stabilised weights leave each arm thinned by its overall rate of stopping.
        seen = alive * np.exp(-days[:, None, None] * people.stopping) * [1 - people.score, people.score]
        rate = (seen * people.stopping).sum(axis=2) / seen.sum(axis=2) * HORIZON / len(days)
        followed *= np.exp(rate / 2 - rate.cumsum(axis=0))
    at_risk, events = (
        followed[..., None] * (each @ member) * [1 - treated, treated] for each in (alive, alive * people.hazard)
    )

    def score(log_ratio):
        share = 1 / (1 + at_risk[:, 0] / at_risk[:, 1] / math.exp(log_ratio))
        return (events[:, 1] - events.sum(axis=1) * share).sum()

    return brentq(score, -2, 2), risks[1] - risks[0]


@cache
def analysed(seed, analysis):
    return analyse(*simulate(seed, analysis), **ANALYSES[analysis][0])


def measure(analysis, n_cohorts=200):
    """The bias and the coverage: of the log hazard ratio, then of the risk difference."""
    log_ratio, difference = truth(analysis)
    rows = []
    for seed in range(1, n_cohorts + 1):
        found = analysed(seed, "ate").crude if analysis == "crude" else analysed(seed, analysis).adjusted
        ratio, gap = found.hazard_ratio, found.risk_difference
        rows.append(
            (
                math.log(ratio.estimate) - log_ratio,
                ratio.lower < math.exp(log_ratio) < ratio.upper,
                gap.estimate - difference,
                gap.lower < difference < gap.upper,
            )
        )
    return np.mean(rows, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("analysis", ["ate", "per protocol"])
def test_adjusted_intervals_hold_the_truth(analysis):
    ratio_bias, ratio_coverage, difference_bias, difference_coverage = measure(analysis)
    assert ratio_coverage >= 0.92
    assert difference_coverage >= 0.92
    assert abs(ratio_bias) < 0.03
    assert abs(difference_bias) < 0.006


@pytest.mark.slow
@pytest.mark.parametrize(("analysis", "n_cohorts"), [("crude", 200), ("per protocol, censored only", 50)])
def test_the_same_cohorts_mislead_without_the_weights(analysis, n_cohorts):
    bias, _, _, coverage = measure(analysis, n_cohorts)
    assert abs(bias) > 0.1
    assert coverage < 0.8


if __name__ == "__main__":
    for name in ANALYSES:
        cells = "{:+.3f} | {:.1%} | {:+.4f} | {:.1%}".format(*measure(name, int(sys.argv[1])))
        print(f"| {name} | {math.exp(truth(name)[0]):.3f} | {cells} |", flush=True)
