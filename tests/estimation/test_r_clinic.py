"""The methods that the public data sets leave out, against clinic.R. As a script, this prints its input."""

import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
from cohorts import analyse, clinic, split

from vtharness.contracts.estimates import Limits, Method, Trim
from vtharness.estimation.design import design

METHODS = {
    "splines": {"adjustment": "weighting", "splines": True},
    "trimmed": {
        "adjustment": "weighting",
        "estimand": "att",
        "trim": Trim(lower=0.2, upper=0.6),
        "truncate": Limits(lower=0.1, upper=0.9),
    },
    "strata": {"adjustment": "strata"},
    "matching": {"adjustment": "matching", "ratio": 2},
    "regression": {"adjustment": "regression", "death": "censored"},
    "logistic_regression": {"model": "logistic", "adjustment": "regression"},
    "logistic_weighting": {"model": "logistic", "adjustment": "weighting"},
    "per_protocol": {"adjustment": "weighting", "contrast": "per_protocol"},
    "per_protocol_breslow": {"adjustment": "weighting", "contrast": "per_protocol", "ties": "breslow"},
}


@pytest.mark.parametrize("name", METHODS)
def test_agrees_with_r(name):
    wanted = json.loads(Path(__file__).with_name("clinic.json").read_text())[name]
    result = analyse(*split(clinic()), **METHODS[name]).adjusted
    ratio = result.hazard_ratio or result.odds_ratio
    found = {
        "log_ratio": math.log(ratio.estimate),
        "error": ratio.standard_error,
        "risk": result.arms.treated.risk.estimate,
        "difference": result.risk_difference.estimate,
        "difference_error": result.risk_difference.standard_error,
    }
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=1e-7, rel=0)


if __name__ == "__main__":
    _, matched = design(split(clinic())[0], Method(**METHODS["matching"]))
    columns = clinic() | {"matched_weight": matched.weight, "matched_set": matched.group}
    np.savetxt(sys.stdout, np.transpose(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
