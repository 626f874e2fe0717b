"""The second step: one outcome's power, and its crude and adjusted effects."""

from dataclasses import replace

import numpy as np

from vtharness.contracts.errors import InputError
from vtharness.contracts.estimates import Comparison, Design, Effects, Method, Power
from vtharness.estimation.comparison import compare
from vtharness.estimation.days import last_well_followed
from vtharness.estimation.design import is_adjusted
from vtharness.estimation.diagnostics import diagnose, minimum_detectable_ratio
from vtharness.estimation.follow_up import EVENT, Sample
from vtharness.estimation.inputs import FollowUp, Patients, Weights, require_length

_UNWEIGHTED = "The crude estimate censors patients when they deviate, and takes no account of who does."


def effects(patients: Patients, follow_up: FollowUp, method: Method, design: Design, weights: Weights) -> Effects:
    _check(patients, follow_up, method, weights)
    adjusts, is_generated = is_adjusted(patients, method), bool(patients.generated)
    patients = replace(patients, generated=None)
    everyone = kept = Sample(patients, follow_up, method)
    if adjusts and not design.not_estimable:
        kept = Sample(patients, follow_up, method, weights)
    notes = []
    day = last_well_followed([everyone, kept]) if follow_up.horizon is None else follow_up.horizon
    if method.model == "logistic":
        if follow_up.horizon is None:
            notes.append("A risk is the share who had the outcome while followed, however long that was.")
        elif everyone.lost.any():
            notes.append("Follow-up ended before the horizon for some patients. They count as not having the outcome.")
    elif follow_up.horizon is None:
        notes.append(
            f"With no horizon, risks are taken on day {day:g}, "
            "the last round day on which a tenth of each arm is still followed."
        )

    def compared(sample: Sample, method: Method, notes: list[str], failure: str | None = None) -> Comparison:
        found = compare(sample, method, day, notes, failure)
        if method.model != "cox" or not sample.is_stretched:
            return found
        # A risk is taken at each patient's own horizon, but a hazard needs the time that was really followed.
        timed = Sample(patients, replace(follow_up, completed=None), method, None if sample is everyone else weights)
        ratio = compare(timed, method, day, notes, failure)
        e_value = ratio.e_value if ratio.e_value and ratio.e_value.of == "hazard_ratio" else found.e_value
        return found.model_copy(update={"hazard_ratio": ratio.hazard_ratio, "e_value": e_value})

    unweighted = [_UNWEIGHTED] if everyone.deviated.any() else []
    crude = compared(everyone, method.model_copy(update={"adjustment": "none"}), notes + unweighted)
    if (weights.weight[~follow_up.at_risk] > 0).any():
        notes.append("The propensity model and Table 1 include patients who are not at risk of this outcome.")
    if is_generated and kept.deviated.any():
        notes.append("The censoring weights use only the named covariates, and none of the generated ones.")
    if method.conditional and method.model != "cox":
        notes.append("Only a Cox model is fitted within matched sets or strata. These risks are weighted instead.")
    adjusted = compared(kept, method, notes, design.not_estimable) if adjusts else None
    return Effects(crude=crude, adjusted=adjusted, power=_power(kept))


def _power(sample: Sample) -> Power:
    n_events = int(np.count_nonzero(sample.ending == EVENT))
    detectable = minimum_detectable_ratio(n_events, int(sample.treated.sum()), len(sample))
    return Power(n_patients=len(sample), n_events=n_events, diagnostic=diagnose("minimum_detectable_ratio", detectable))


def _check(patients: Patients, follow_up: FollowUp, method: Method, weights: Weights) -> None:
    require_length(len(patients.treated), {"time": follow_up.time, "weight": weights.weight, "group": weights.group})
    if method.adjustment == "regression" and patients.generated:
        raise InputError("Generated covariates cannot enter the outcome model. Use a propensity score.")
    if method.contrast == "per_protocol" and follow_up.deviation is None:
        raise InputError("A per-protocol analysis needs each patient's time of deviation.")
