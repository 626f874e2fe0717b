"""The method of estimation in plain language."""

from vtharness.contracts import words
from vtharness.contracts.estimates import Limits, Method, Trim
from vtharness.contracts.generated import Family, Generated, GeneratedPlan
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Window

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
    "l1": "an L1 penalty on the propensity model",
    "logit": "matched on the score's logit",
    "score": "matched on the score itself",
}
_SWITCHES = {
    "splines": ("continuous covariates are linear", "splines for continuous covariates"),
    "conditional": ("the outcome model is not conditioned", "the outcome model is conditioned on sets or strata"),
    "calibrate": ("no calibration", "calibrated by the negative controls"),
}
_FAMILIES = {
    "age_group": "age group",
    "year": "year of time zero",
    "month": "month of time zero",
    "measurement": "measurement done",
    "measurement_value": "latest value",
    "visit_count": "number of visits",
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
            return _SWITCHES[name][value]
        case Generated():
            listed = ", ".join(map(family, value.families)) or "the usual families"
            rare = f", for at least {100 * value.rarest:g}% of patients" if value.rarest else ""
            without = "".join(f" and {words.concept(one)}" for one in value.without)
            return f"generated covariates [{listed}], without the study treatments{without}{rare}"
        case str():
            return _METHOD[value]
    return {
        "caliper": f"a caliper of {value} standard deviations",
        "ratio": f"up to {value} matched to each treated patient",
        "strata": f"{value} strata",
        "folds": f"{value}-fold cross-validation of the penalty",
    }[name]


def family(one: Family) -> str:
    what = "primary " * one.primary + _FAMILIES.get(one.of, one.of) + " group" * one.grouped
    return f"{what} {_window(one.window)}" if one.window else what


def _window(when: Window) -> str:
    """The usual ones briefly, since each covariate's name has its window."""
    start, end = when.start, when.end
    is_plain = not start or (start.anchor == "time_zero" and start.inclusive)
    if when.stay or when.holds not in (None, "any_part") or not is_plain or end not in (BEFORE.end, ON_OR_BEFORE.end):
        return words.window(when)
    until = f"{'before' if end == BEFORE.end else 'up to'} time zero"
    if start and not start.offset:
        return f"{'overlapping' if when.holds else 'at'} time zero" if end != BEFORE.end else words.window(when)
    span = f"the {words.duration(-start.offset)}" if start and start.offset else "any time"
    return f"{'overlapping' if when.holds else 'in' if start else 'at'} {span} {until}"


def generated(plan: GeneratedPlan) -> str:
    """As applied."""
    if not plan.is_large_scale:
        return ""
    listed = "; ".join(family(one.family) for one in plan.families if not one.name)
    without = f" Without {', '.join(plan.left_out)}." * bool(plan.left_out)
    return f"One for each {listed}.{without} Each must be found in {100 * plan.rarest:g}% of the patients compared."


def in_effect(one: Method) -> list[str]:
    has_scores = one.adjustment not in ("none", "regression")
    applies = {
        "estimand": one.adjustment in ("weighting", "strata"),
        "ties": one.model == "cox",
        "splines": has_scores,
        "caliper": one.adjustment == "matching",
        "ratio": one.adjustment == "matching",
        "strata": one.adjustment == "strata",
        "caliper_scale": one.adjustment == "matching",
        "penalty": one.adjustment != "none",
        "folds": one.adjustment != "none" and bool(one.penalty),
        "conditional": one.has_groups,
        "calibrate": one.calibrate,
        "missing": one.adjustment != "none",
    }
    return [name for name, value in one if value is not None and applies.get(name, True)]
