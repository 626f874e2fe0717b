"""Made-up arrays for estimation, and the shortest way to analyse them."""

import numpy as np

from vtharness.contracts.estimates import Method
from vtharness.estimation.design import design
from vtharness.estimation.effects import effects
from vtharness.estimation.inputs import Covariate, FollowUp, Patients


def patients(treated, **columns):
    """A covariate of zeros and ones is binary."""
    values = {name: np.array(column, dtype=float) for name, column in columns.items()}
    covariates = (Covariate(name, each, set(each[~np.isnan(each)]) <= {0, 1}) for name, each in values.items())
    return Patients(np.array(treated, dtype=bool), tuple(covariates))


def follow_up(time, ending, horizon=None, deviation=None, at_risk=None):
    """An ending is 1 for the event, 2 for a competing death and 0 for censoring."""
    ending = np.array(ending)
    return FollowUp(
        at_risk=np.ones(len(ending), dtype=bool) if at_risk is None else np.array(at_risk, dtype=bool),
        time=np.array(time, dtype=float),
        event=ending == 1,
        competing=ending == 2,
        deviation=None if deviation is None else np.array(deviation, dtype=float),
        horizon=horizon,
    )


def analyse(pair, outcome, **choices):
    method = Method(**choices)
    return effects(pair, outcome, method, *design(pair, method))


def diagnostic(found, name):
    return next(each for each in found.diagnostics if each.name == name)


def clinic(n=600, seed=1):
    """Confounded, with missing values, tied times, competing deaths and informative stopping on a few days."""
    draw = np.random.RandomState(seed)  # Its stream is the same in every version of NumPy.
    age, lab, frail = draw.normal(size=n), draw.normal(size=n), draw.rand(n) < 0.3
    treated = draw.logistic(size=n) < -0.7 + 0.6 * age + 0.2 * age**2 + 0.5 * frail
    event = draw.exponential(40 * np.exp(0.4 * treated - 0.5 * age - 0.3 * lab))
    ends = np.array([draw.uniform(5, 90, n), event, draw.exponential(120 * np.exp(-0.5 * age))])
    stopping = 4 * np.ceil(draw.exponential(15 * np.exp(-0.5 * age - 0.4 * frail)))
    return {
        "treated": treated,
        "age": age,
        "lab": np.where(draw.rand(n) < 0.1, np.nan, lab),
        "frail": frail,
        "time": np.ceil(ends.min(axis=0)),
        "ending": ends.argmin(axis=0),
        "deviation": np.where(stopping < ends.min(axis=0), stopping, np.nan),
    }


def split(columns, horizon=30):
    pair = patients(columns["treated"], **{name: columns[name] for name in ("age", "lab", "frail")})
    return pair, follow_up(columns["time"], columns["ending"], horizon, columns["deviation"])
