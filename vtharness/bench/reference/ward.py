"""The protocols set on the wards. Each function bears the name of its document."""

from datetime import timedelta

from vtharness.bench.reference import terms
from vtharness.bench.reference.bounds import (
    BEFORE,
    INDEX_ADMISSION,
    ON_OR_BEFORE,
    WITH_ZERO,
    above,
    at_least,
    at_most,
    below,
    days_before,
    from_day,
    hours_before,
    months_before,
)
from vtharness.bench.reference.designs import FirstUse, Landmark
from vtharness.bench.reference.events import encounter, given, ordered, result
from vtharness.bench.reference.rules import Age, Change, Count, Has, Staying, Unrecorded, Value
from vtharness.bench.reference.trials import Case, Trial


def heparins_medical() -> Case:
    trial = Trial(
        {"Enoxaparin": given("enoxaparin"), "Heparin": given("heparin")},
        FirstUse(),
        {
            "I1": Age(at_least(50)),
            "I2": Staying("hospital"),
            "I3": Value("most recent", "eGFR", at_least(45), hours_before(48)),
            "E1": Value("any", "platelets", below(100), hours_before(48)),
            "E2": Has(given(*terms.DIRECT_ANTICOAGULANTS), days_before(30)),
        },
    )
    return Case(trial, trial.revised({"Enoxaparin": ordered("enoxaparin"), "Heparin": ordered("heparin")}))


def heparins_arthroplasty() -> Case:
    trial = Trial(
        {"Fondaparinux": given("fondaparinux"), "Enoxaparin": given("enoxaparin"), "Heparin": given("heparin")},
        FirstUse(),
        {
            "I1": Age(at_least(18)),
            "I2": Has(terms.JOINT_REPLACEMENT, from_day(-7, 0)),
            "E1": Value("lowest", "hemoglobin", below(100), days_before(7), "g/L"),
            "E2": Has(terms.DIALYSIS, days_before(30)),
            "E3": Has(terms.THROMBOEMBOLISM, days_before(90)),
        },
    )
    return Case(trial, trial.revised(design=FirstUse(terms.ENROLMENT)))


def heparins_cancer() -> Case:
    trial = Trial(
        {"LMWH": ordered("enoxaparin"), "UFH": ordered("heparin")},
        FirstUse(),
        {
            "I1": Has(terms.CANCER, months_before(12)),
            "I2": Unrecorded(),
            "E1": Value("any", "INR", above(1.5), hours_before(24)),
            "E2": Has(terms.GASTROINTESTINAL_BLEEDING, days_before(90)),
        },
        if_unknown={"E1": False},
    )
    return Case(trial, trial.revised({"LMWH": given("enoxaparin"), "UFH": given("heparin")}))


def antibiotics_pneumonia() -> Case:
    white_cells = [Value("any", "white cells", abnormal, hours_before(48)) for abnormal in (above(12), below(4))]
    trial = Trial(
        {"Piperacillin": given("piperacillin"), "Other beta-lactam": given("cefepime")},
        Landmark(encounter("hospital"), timedelta(hours=48)),
        {
            "I1": Has(terms.PNEUMONIA, days_before(7, WITH_ZERO)),
            "I2": Staying("hospital"),
            "I3": white_cells[0] | white_cells[1],
            "E1": Has(given(*terms.FLUOROQUINOLONES), months_before(1)),
        },
    )
    return Case(trial, trial.revised(trial.arms | {"Other beta-lactam": given("cefepime", "meropenem")}))


def antibiotics_kidney() -> Case:
    trial = Trial(
        {"Piperacillin": given("piperacillin"), "Cefepime": given("cefepime")},
        FirstUse(),
        {
            "I1": Count(result("creatinine"), at_least(2), days_before(7)),
            "E1": Change("rise", "creatinine", at_least(0.3), at_most(48), days_before(7)),
            "E2": Has(terms.DIALYSIS, days_before(30)),
            "E3": Has(given("vancomycin"), hours_before(48, WITH_ZERO)),
        },
    )
    larger_rise = Change("rise", "creatinine", at_least(44.2), at_most(48), days_before(7), "umol/L")
    return Case(trial, trial.revised(E1=larger_rise))


def antibiotics_carbapenem() -> Case:
    trial = Trial(
        {"Meropenem": given("meropenem"), "Piperacillin": given("piperacillin"), "Cefepime": given("cefepime")},
        FirstUse(),
        {
            "I1": Value("all", "CRP", above(5), hours_before(72)),
            "I2": Value("most recent", "lactate", at_most(4), hours_before(48)),
            "E1": Value("any", "CRP", at_least(100), hours_before(48)) & ~Has(terms.SEPSIS, days_before(7)),
            "E2": Has(terms.EPILEPSY, BEFORE),
        },
        if_unknown={"I2": True},
    )
    return Case(trial, trial.revised(design=Landmark(encounter("hospital"), timedelta(hours=48))))


def delirium_older_adults() -> Case:
    trial = Trial(
        {"Haloperidol": given("haloperidol"), "Olanzapine": given("olanzapine"), "Quetiapine": given("quetiapine")},
        FirstUse(),
        {
            "I1": Age(at_least(65)),
            "I2": Has(terms.DELIRIUM, INDEX_ADMISSION),
            "E1": Has(terms.PARKINSONS_DISEASE, BEFORE) | Has(given("levodopa"), days_before(90)),
            "E2": Value("most recent", "sodium", below(130), hours_before(48)),
        },
    )
    return Case(trial, trial.revised({name: ordered(name.lower()) for name in trial.arms}))


def delirium_ward() -> Case:
    trial = Trial(
        {"Haloperidol": given("haloperidol"), "Atypical": given("quetiapine")},
        FirstUse(terms.ENROLMENT),
        {
            "I1": Staying("hospital"),
            "I2": ~(Has(terms.VENTILATION, hours_before(48)) | Value("any", "glucose", below(4), hours_before(24))),
            "E1": Staying("icu"),
            "E2": Count(given(*terms.BENZODIAZEPINES), at_least(2), hours_before(48)),
        },
    )
    return Case(trial, trial.revised(trial.arms | {"Atypical": given(*terms.ATYPICAL_ANTIPSYCHOTICS)}))


def delirium_opioids() -> Case:
    trial = Trial(
        {"Typical": given("haloperidol"), "Atypical": given(*terms.ATYPICAL_ANTIPSYCHOTICS)},
        FirstUse(),
        {
            "I1": Has(given(*terms.OPIOIDS), days_before(7)),
            "I2": Value("all", "potassium", at_least(3.5), hours_before(24)),
            "E1": Has(terms.DEMENTIA, ON_OR_BEFORE),
            "E2": Value("highest", "ALT", at_least(3), days_before(7), "ULN"),
            "E3": Unrecorded(),
        },
    )
    return Case(trial, trial.revised(I1=Has(ordered(*terms.OPIOIDS), days_before(7))))


CASES = (
    heparins_medical,
    heparins_arthroplasty,
    heparins_cancer,
    antibiotics_pneumonia,
    antibiotics_kidney,
    antibiotics_carbapenem,
    delirium_older_adults,
    delirium_ward,
    delirium_opioids,
)
