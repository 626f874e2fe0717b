"""The protocols set in intensive care. Each function bears the name of its document."""

from datetime import timedelta

from vtharness.bench.reference import terms
from vtharness.bench.reference.bounds import (
    BEFORE,
    INDEX_ADMISSION,
    WITH_ZERO,
    above,
    at_least,
    at_most,
    below,
    between,
    days_before,
    hours_after,
    hours_before,
)
from vtharness.bench.reference.designs import FirstUse, Landmark
from vtharness.bench.reference.events import encounter, given, ordered, result
from vtharness.bench.reference.rules import Age, AtLeast, Change, Has, Staying, Value
from vtharness.bench.reference.trials import Case, Trial


def ulcer_landmark() -> Case:
    day = hours_before(24, WITH_ZERO)
    risks = (
        Has(terms.VENTILATION, day),
        Value("any", "platelets", below(50), day),
        Value("any", "INR", above(1.5), day),
    )
    trial = Trial(
        {"PPI": given(*terms.PROTON_PUMP_INHIBITORS), "H2RA": given(*terms.H2_BLOCKERS)},
        Landmark(encounter("icu"), timedelta(hours=24)),
        {
            "I1": Age(at_least(18)),
            "I2": Staying("icu"),
            "I3": AtLeast(1, risks),
            "E1": Has(terms.GASTROINTESTINAL_BLEEDING, days_before(30)),
        },
    )
    return Case(trial, trial.revised(design=Landmark(encounter("icu"), timedelta(hours=48))))


def ulcer_omeprazole() -> Case:
    risks = (Age(at_least(65)), Has(given(*terms.CORTICOSTEROIDS), hours_before(48)), Has(terms.PEPTIC_ULCER, BEFORE))
    trial = Trial(
        {"Omeprazole": given("omeprazole"), "Famotidine": given("famotidine")},
        FirstUse(),
        {
            "I1": AtLeast(2, risks),
            "E1": Value("any", "total bilirubin", above(34.2), days_before(7), "umol/L"),
            "E2": Has(given(*terms.ANTIPLATELETS), days_before(7)),
        },
    )
    return Case(trial, trial.revised(trial.arms | {"Omeprazole": given("omeprazole", "esomeprazole")}))


def ulcer_ventilated() -> Case:
    trial = Trial(
        {"Proton pump inhibitor": given(*terms.PROTON_PUMP_INHIBITORS), "H2 blocker": given(*terms.H2_BLOCKERS)},
        Landmark(encounter("icu"), timedelta(hours=24)),
        {
            "I1": Has(terms.VENTILATION, INDEX_ADMISSION),
            "E1": Change("fall", "hemoglobin", at_least(2), at_most(24), hours_before(48, WITH_ZERO)),
            "E2": Has(terms.TRANSFUSION, hours_before(48)),
            "E3": Has(terms.LIVER_DISEASE, BEFORE),
        },
    )
    return Case(trial, trial.revised(design=FirstUse()))


def shock_septic() -> Case:
    trial = Trial(
        {"Epinephrine": given("epinephrine"), "Norepinephrine": given("norepinephrine")},
        FirstUse(),
        {
            "I1": Staying("icu"),
            "I2": Has(terms.SEPSIS, days_before(7, WITH_ZERO)),
            "I3": Value("highest", "lactate", above(2), hours_before(24)),
            "I4": Has(given("vancomycin", "ceftriaxone"), hours_before(24)),
            "E1": Has(terms.MYOCARDIAL_INFARCTION, days_before(30)),
        },
    )
    return Case(trial, trial.revised(design=Landmark(encounter("icu"), timedelta(hours=24))))


def shock_organ_failure() -> Case:
    failures = (
        Value("any", "creatinine", at_least(2), hours_before(48)),
        Value("any", "total bilirubin", at_least(2), hours_before(48)),
        Value("any", "platelets", below(100_000), hours_before(48), "/mm3"),
    )
    trial = Trial(
        {name: given(name.lower()) for name in ("Vasopressin", "Epinephrine", "Norepinephrine")},
        FirstUse(),
        {
            "I1": Age(between(18, 75)),
            "I2": AtLeast(1, failures),
            "E1": Has(terms.DIALYSIS, days_before(7)),
            "E2": Has(ordered(*terms.BETA_BLOCKERS), days_before(7)),
        },
    )
    return Case(trial, trial.revised(I2=AtLeast(2, failures)))


def shock_lactate() -> Case:
    trial = Trial(
        {"vasopressin": given("vasopressin"), "norepinephrine": given("norepinephrine")},
        FirstUse(),
        {
            "I1": Value("first", "lactate", at_least(2), hours_before(24)),
            "I2": Has(result("lactate"), hours_after(24)),
            "E1": Value("mean", "glucose", above(180), hours_before(24), "mg/dL"),
            "E2": Has(terms.VENTILATION, hours_before(24)),
        },
    )
    return Case(trial, trial.revised(I1=Value("most recent", "lactate", at_least(2), hours_before(24))))


CASES = (ulcer_landmark, ulcer_omeprazole, ulcer_ventilated, shock_septic, shock_organ_failure, shock_lactate)
