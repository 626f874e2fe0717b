"""The protocols set in the clinic. Each function bears the name of its document."""

from datetime import timedelta

from vtharness.bench.reference import terms
from vtharness.bench.reference.bounds import (
    BEFORE,
    WITH_ZERO,
    above,
    at_least,
    at_most,
    below,
    between,
    days_after,
    days_before,
    from_day,
    months_before,
)
from vtharness.bench.reference.designs import AfterWashout, FirstUse, Landmark
from vtharness.bench.reference.events import encounter, given, ordered, result
from vtharness.bench.reference.rules import Age, AtLeast, Count, Has, Observed, Sex, Value
from vtharness.bench.reference.trials import Case, Trial


def fibrillation_landmark() -> Case:
    risks = (Age(at_least(75)), Has(terms.HYPERTENSION, BEFORE), Has(terms.DIABETES, BEFORE))
    trial = Trial(
        {"Apixaban": given("apixaban"), "Warfarin": given("warfarin")},
        Landmark(terms.ATRIAL_FIBRILLATION, timedelta(days=30)),
        {
            "I1": Observed(at_least(365)),
            "I2": AtLeast(2, risks),
            "E1": Has(terms.VALVE_REPLACEMENT, BEFORE),
            "E2": Has(terms.STROKE, days_before(30)),
        },
    )
    return Case(trial, trial.revised(design=FirstUse()))


def fibrillation_liver() -> Case:
    enzymes = [Value("any", enzyme, above(3), days_before(90), "ULN") for enzyme in ("ALT", "AST")]
    trial = Trial(
        {"Apixaban": given("apixaban"), "Warfarin": given("warfarin")},
        FirstUse(terms.ENROLMENT),
        {
            "I1": Age(above(50)),
            "I2": Value("most recent", "creatinine", at_most(132.6), days_before(90), "umol/L"),
            "E1": enzymes[0] | enzymes[1],
            "E2": Has(terms.GASTROINTESTINAL_BLEEDING, months_before(12)),
        },
    )
    return Case(trial, trial.revised({"Apixaban": ordered("apixaban"), "Warfarin": ordered("warfarin")}))


def fibrillation_women() -> Case:
    trial = Trial(
        {"DOAC": given("apixaban"), "Warfarin": given("warfarin")},
        FirstUse(),
        {
            "I1": Sex("female") & Age(at_least(50)),
            "I2": ~Age(at_least(65)) | Value("most recent", "hemoglobin", at_least(10), days_before(90)),
            "E1": Has(given(*terms.ANTIPLATELETS, *terms.NSAIDS), days_before(30)),
        },
    )
    return Case(trial, trial.revised(trial.arms | {"DOAC": given(*terms.DIRECT_ANTICOAGULANTS)}))


def diabetes_washout() -> Case:
    trial = Trial(
        {"SGLT2 inhibitor": given(*terms.GLIFLOZINS), "Sulfonylurea": given(*terms.SULFONYLUREAS)},
        AfterWashout(days_before(180), Observed(at_least(365))),
        {
            "I1": Has(terms.TYPE_2_DIABETES, days_before(365)),
            "I2": Value("most recent", "HbA1c", between(7, 10), days_before(180)),
            "E1": Has(given(*terms.INSULINS), days_before(90)),
            "E2": Value("lowest", "eGFR", below(45), days_before(365)),
        },
    )
    return Case(trial, trial.revised(design=AfterWashout(days_before(365), Observed(at_least(365)))))


def diabetes_second_line() -> Case:
    classes = {"Gliflozin": terms.GLIFLOZINS, "Gliptin": terms.GLIPTINS, "Sulfonylurea": terms.SULFONYLUREAS}
    trial = Trial(
        {name: ordered(*members) for name, members in classes.items()},
        FirstUse(),
        {
            "I1": Age(at_least(18)) & Age(below(75)),
            "I2": Count(given("metformin"), at_least(2), days_before(180), of_days=True),
            "E1": Has(terms.PANCREATITIS, BEFORE),
            "E2": Value("any", "glucose", below(4), days_before(30)),
            "E3": Count(encounter("hospital"), at_least(2), days_before(365)),
        },
    )
    return Case(trial, trial.revised({name: given(*members) for name, members in classes.items()}))


def diabetes_infarction() -> Case:
    trial = Trial(
        {"Gliptin": given("sitagliptin"), "Sulfonylurea": given(*terms.SULFONYLUREAS)},
        FirstUse(),
        {
            "I1": Has(terms.MYOCARDIAL_INFARCTION, BEFORE),
            "I2": Observed(at_least(365)),
            "E1": Value("mean", "HbA1c", above(10), days_before(90)),
            "E2": Has(encounter("emergency"), days_before(30)),
        },
    )
    return Case(trial, trial.revised(trial.arms | {"Gliptin": given(*terms.GLIPTINS)}))


def hypertension_washout() -> Case:
    trial = Trial(
        {"ACE inhibitor": given(*terms.ACE_INHIBITORS), "ARB": given(*terms.ANGIOTENSIN_BLOCKERS)},
        AfterWashout(days_before(180), Observed(at_least(365)), terms.ENROLMENT),
        {
            "I1": Has(terms.HYPERTENSION, days_before(365, WITH_ZERO)),
            "I2": Value("most recent", "potassium", between(3.5, 5), days_before(90)),
            "E1": Has(terms.HYPERKALEMIA, days_before(365)),
            "E2": Has(ordered("spironolactone"), days_before(90)),
        },
    )
    return Case(trial, trial.revised(design=FirstUse(terms.ENROLMENT)))


def hypertension_men() -> Case:
    recovered = Value("most recent", "creatinine", below(1.5), days_before(365))
    trial = Trial(
        {"Lisinopril": given("lisinopril"), "Losartan": given("losartan")},
        FirstUse(),
        {
            "I1": Sex("male"),
            "I2": Count(encounter("outpatient"), at_least(2), days_before(365)),
            "E1": Has(terms.ADVANCED_KIDNEY_DISEASE, BEFORE) & ~recovered,
            "E2": Has(given(*terms.NSAIDS), days_before(90)),
        },
    )
    return Case(trial, trial.revised(E2=Count(given(*terms.NSAIDS), at_least(2), days_before(90), of_days=True)))


def hypertension_monitoring() -> Case:
    trial = Trial(
        {"ACE inhibitor": given(*terms.ACE_INHIBITORS), "ARB": given(*terms.ANGIOTENSIN_BLOCKERS)},
        FirstUse(),
        {
            "I1": Has(result("potassium"), days_after(7)),
            "I2": Value("lowest", "sodium", at_least(135), days_before(90)),
            "E1": Has(given("hydrochlorothiazide"), from_day(0, 0)),
            "E2": Has(given("furosemide"), from_day(-30, -1)),
        },
    )
    return Case(trial, trial.revised(design=AfterWashout(days_before(180), Observed(at_least(365)))))


CASES = (
    fibrillation_landmark,
    fibrillation_liver,
    fibrillation_women,
    diabetes_washout,
    diabetes_second_line,
    diabetes_infarction,
    hypertension_washout,
    hypertension_men,
    hypertension_monitoring,
)
