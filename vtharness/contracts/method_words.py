"""The method of estimation in plain language."""

from vtharness.contracts.estimates import Limits, Method, Trim

_METHOD = {
    "cox": "Cox model",
    "kaplan_meier": "Kaplan-Meier risks",
    "logistic": "binary outcome",
    "none": "no adjustment",
    "regression": "covariates in the outcome model",
    "weighting": "inverse probability of treatment weights",
    "overlap": "overlap weights",
    "matching": "propensity score matching",
    "strata": "propensity score strata",
    "ate": "effect in all patients (ATE)",
    "att": "effect in the treated (ATT)",
    "efron": "Efron ties",
    "breslow": "Breslow ties",
    "indicator": "a missing covariate takes the usual value and an indicator",
    "complete_case": "patients with a missing covariate are left out",
    "competing": "death competes with other outcomes",
    "censored": "death censors other outcomes",
    "intention_to_treat": "intention to treat",
    "as_treated": "as treated, with no censoring weights",
    "per_protocol": "per protocol, with censoring weights",
}


def setting(name: str, value: object) -> str:
    """One field of a method."""
    match value:
        case Trim(by="score"):
            return f"scores outside {value.lower:g} to {value.upper:g} are trimmed"
        case Limits():
            what = "scores are trimmed" if name == "trim" else "weights are truncated"
            return f"{what} at percentiles {100 * value.lower:g} and {100 * value.upper:g}"
        case bool():
            return "splines for continuous covariates" if value else "continuous covariates are linear"
        case str():
            return _METHOD[value]
    return {
        "caliper": f"a caliper of {value} standard deviations of the logit",
        "ratio": f"up to {value} matched to each treated patient",
        "strata": f"{value} strata",
    }[name]


def in_effect(one: Method) -> list[str]:
    has_scores = one.adjustment not in ("none", "regression")
    applies = {
        "estimand": one.adjustment in ("weighting", "strata"),
        "ties": one.model == "cox",
        "splines": has_scores,
        "caliper": one.adjustment == "matching",
        "ratio": one.adjustment == "matching",
        "strata": one.adjustment == "strata",
        "caliper_scale": False,
        "folds": False,
        "calibrate": one.calibrate,
        "missing": one.adjustment != "none",
    }
    return [name for name, value in one if value is not None and applies.get(name, True)]
