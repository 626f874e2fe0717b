"""The simulator's tests, codes and drug comparisons. Data only; the codes and titles are model-labelled."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

HOUR = 60
DAY = 24 * HOUR

AGE_THRESHOLDS = (18, 50, 65, 75)
ENROLMENT = ("2013-01-01", "2019-12-31")
FIRST_ICD10_DAY = "2015-10-01"

# With age, these two decide both the treatment and the hazard of death. Each is recorded once, before treatment.
CONFOUNDING_CONDITION = "heart failure"
CONFOUNDING_TEST = "albumin"


@dataclass(frozen=True)
class Analyte:
    unit: str
    median: float
    spread: float  # standard deviation of the logarithm
    decimals: int
    upper_limits: tuple[float, ...]  # laboratories differ, so each result draws one
    thresholds: tuple[float, ...] = ()
    limit_multiples: tuple[float, ...] = ()  # thresholds that are multiples of the upper limit
    assay_range: tuple[float, float] | None = None  # outside it, half of the results give only a bound


ANALYTES = {
    "albumin": Analyte("g/dL", 3.8, 0.14, 1, (5.0,)),
    "creatinine": Analyte("mg/dL", 1.1, 0.35, 1, (1.1, 1.3), (1.5, 2.0)),
    "potassium": Analyte("mEq/L", 4.3, 0.12, 1, (5.1,), (3.5, 5.0, 5.5)),
    "sodium": Analyte("mEq/L", 138, 0.03, 0, (145,), (130, 135, 145)),
    "glucose": Analyte("mmol/L", 7.5, 0.35, 1, (7.8,), (4.0, 10.0)),
    "HbA1c": Analyte("%", 8.0, 0.15, 1, (5.6,), (7.0, 10.0)),
    "lactate": Analyte("mmol/L", 2.4, 0.55, 1, (2.0, 2.2), (2.0, 4.0)),
    "ALT": Analyte("U/L", 38, 0.7, 0, (33, 40, 55), limit_multiples=(3,)),
    "AST": Analyte("U/L", 34, 0.7, 0, (35, 40), limit_multiples=(3,)),
    "total bilirubin": Analyte("mg/dL", 0.9, 0.6, 1, (1.0, 1.2), (2.0,)),
    "hemoglobin": Analyte("g/dL", 11.8, 0.17, 1, (15.5, 17.5), (8.0, 10.0)),
    "platelets": Analyte("10^9/L", 200, 0.45, 0, (400, 450), (50, 100)),
    "white cells": Analyte("10^9/L", 10, 0.45, 1, (11.0,), (4.0, 12.0)),
    "INR": Analyte("", 1.2, 0.2, 1, (1.1, 1.2), (1.5,)),
    "CRP": Analyte("mg/L", 35, 1.4, 0, (5,), (5, 100), assay_range=(10, 200)),
}


class Code(NamedTuple):
    icd9: str
    icd10: str
    title: str


# A group also holds near misses: codes just outside the usual range, or alike in the other ICD version.
CONDITIONS = {
    "heart failure": (
        Code("428.0", "I50.9", "Heart failure"),
        Code("428.22", "I50.22", "Chronic systolic heart failure"),
    ),
    "liver disease": (
        Code("571.2", "K70.30", "Alcoholic cirrhosis"),
        Code("570", "K72.00", "Acute liver failure"),
        Code("573.8", "K77", "Liver disorder in another disease"),
        Code("574.20", "K80.20", "Gallstones"),
    ),
    "kidney disease": (
        Code("585.2", "N18.2", "Chronic kidney disease, stage 2"),
        Code("585.4", "N18.4", "Chronic kidney disease, stage 4"),
        Code("585.6", "N18.6", "End-stage renal disease"),
    ),
    "gastrointestinal bleeding": (
        Code("578.0", "K92.0", "Hematemesis"),
        Code("578.9", "K92.2", "Gastrointestinal hemorrhage"),
        Code("569.89", "K92.89", "Other digestive disease"),
    ),
    "peptic ulcer": (
        Code("531.90", "K25.9", "Gastric ulcer"),
        Code("534.90", "K28.9", "Gastrojejunal ulcer"),
        Code("535.50", "K29.70", "Gastritis"),
    ),
    "thromboembolism": (
        Code("415.19", "I26.99", "Pulmonary embolism"),
        Code("453.40", "I82.409", "Deep vein thrombosis of the leg"),
    ),
    "cancer": (
        Code("162.9", "C34.90", "Lung cancer"),
        Code("153.9", "C18.9", "Colon cancer"),
        Code("211.3", "D12.6", "Benign neoplasm of the colon"),
    ),
    "sepsis": (Code("038.9", "A41.9", "Sepsis"), Code("038.0", "A40.9", "Streptococcal sepsis")),
    "myocardial infarction": (
        Code("410.71", "I21.4", "Non-ST-elevation myocardial infarction"),
        Code("410.11", "I21.09", "Anterior myocardial infarction"),
        Code("412", "I25.2", "Old myocardial infarction"),
    ),
    "pneumonia": (
        Code("486", "J18.9", "Pneumonia"),
        Code("480.9", "J12.9", "Viral pneumonia"),
        Code("466.0", "J20.9", "Acute bronchitis"),
    ),
    "atrial fibrillation": (
        Code("427.31", "I48.91", "Atrial fibrillation"),
        Code("427.32", "I48.92", "Atrial flutter"),
    ),
    "stroke": (Code("434.91", "I63.9", "Cerebral infarction"), Code("435.9", "G45.9", "Transient ischemic attack")),
    "hypertension": (Code("401.9", "I10", "Essential hypertension"),),
    "diabetes": (
        Code("250.00", "E11.9", "Type 2 diabetes"),
        Code("250.40", "E11.21", "Type 2 diabetes with nephropathy"),
        Code("250.01", "E10.9", "Type 1 diabetes"),
    ),
    "pancreatitis": (Code("577.0", "K85.90", "Acute pancreatitis"),),
    "hyperkalemia": (Code("276.7", "E87.5", "Hyperkalemia"), Code("E875.0", "Y64.0", "Contaminated transfusion")),
    "dementia": (Code("294.20", "F03.90", "Dementia"), Code("331.0", "G30.9", "Alzheimer's disease")),
    "Parkinson's disease": (Code("332.0", "G20", "Parkinson's disease"),),
    "delirium": (Code("293.0", "F05", "Delirium"),),
    "epilepsy": (Code("345.90", "G40.909", "Epilepsy"),),
}

PROCEDURES = {
    "dialysis": (Code("39.95", "5A1D70Z", "Hemodialysis"),),
    "ventilation": (
        Code("96.71", "5A1945Z", "Invasive ventilation for up to 96 hours"),
        Code("96.72", "5A1955Z", "Invasive ventilation for more than 96 hours"),
        Code("93.90", "5A09357", "Non-invasive ventilation"),
    ),
    "transfusion": (Code("99.04", "30233N1", "Red cell transfusion"),),
    "joint replacement": (Code("81.51", "0SR9019", "Hip replacement"), Code("81.54", "0SRC0J9", "Knee replacement")),
    "valve replacement": (
        Code("35.24", "02RG0JZ", "Mitral valve replacement"),
        Code("35.22", "02RF0JZ", "Aortic valve replacement"),
    ),
}


class Arm(NamedTuple):
    name: str
    drugs: tuple[str, ...]
    hazard_ratio: float  # of death, against the last arm, given age and the two confounders
    channelling: float  # log odds of this arm against the last, per unit of the log hazard


class Landmark(NamedTuple):
    anchor: str  # a kind of encounter, or a condition
    delays: tuple[int, ...]  # in minutes; each patient has one
    share: float = 1  # of the patients, whose records crowd around it


class Focus(NamedTuple):
    """Records that crowd on window edges: how many a patient has on average, and the edges in minutes."""

    rate: float
    edges: tuple[int, ...]


def _hours(rate: float, *edges: int) -> Focus:
    return Focus(rate, tuple(edge * HOUR for edge in (0, *edges)))


def _days(rate: float, *edges: int) -> Focus:
    return Focus(rate, tuple(edge * DAY for edge in (0, *edges)))


@dataclass(frozen=True)
class Comparison:
    """Each patient belongs to one. Its arms' drugs appear nowhere else, so its hazard ratios hold in the data."""

    name: str
    setting: Literal["ward", "icu", "clinic"]
    arms: tuple[Arm, ...]
    yearly_hazard: float
    tests: dict[str, Focus]
    drugs: dict[tuple[str, ...], Focus]
    conditions: dict[str, Focus]
    procedures: dict[str, Focus]
    landmark: Landmark | None = None
    on_order: float = 0  # the share of patients whose records crowd around the first order, and not the first dose
    stream: int = 0  # of random numbers; chosen so that the default size and seed reach every boundary


_ORAL_ANTICOAGULANTS = ("rivaroxaban", "dabigatran")
_ANTIPLATELETS = ("aspirin", "clopidogrel", "aspirin / dipyridamole")
_NSAIDS = ("ibuprofen", "naproxen", "celecoxib")
_STEROIDS = ("hydrocortisone", "prednisone")
_OPIOIDS = ("morphine", "hydromorphone", "oxycodone / acetaminophen")

ROUTINE_DRUGS = ("acetaminophen", "atorvastatin", "levothyroxine", "ondansetron", "senna", "amlodipine", "sertraline")

COMPARISONS = (
    Comparison(
        "thromboprophylaxis",
        "ward",
        (
            Arm("enoxaparin", ("enoxaparin",), 0.7, -1.0),
            Arm("fondaparinux", ("fondaparinux",), 0.9, -0.8),
            Arm("heparin", ("heparin",), 1.0, 0.0),
        ),
        0.35,
        tests={
            "creatinine": _hours(4, -48),
            "platelets": _hours(4, -24, -48),
            "hemoglobin": _days(4, -7),
            "INR": _hours(3, -24),
        },
        drugs={_ORAL_ANTICOAGULANTS: _days(0.5, -30), _ANTIPLATELETS: _days(0.6, -7)},
        conditions={
            "thromboembolism": _days(0.4, -90),
            "gastrointestinal bleeding": _days(0.5, -90),
            "cancer": _days(0.7, -365),
        },
        procedures={"joint replacement": _days(0.8, -7), "dialysis": _days(0.4, -30)},
        on_order=0.4,
    ),
    Comparison(
        "stress ulcer prophylaxis",
        "icu",
        (
            Arm("proton pump inhibitor", ("omeprazole", "omeprazole", "esomeprazole", "pantoprazole"), 1.2, 1.0),
            Arm("H2 receptor antagonist", ("famotidine", "famotidine", "ranitidine"), 1.0, 0.0),
        ),
        0.9,
        tests={
            "platelets": _hours(4, -24),
            "INR": _hours(3, -24),
            "hemoglobin": _hours(5, -24, -48),
            "total bilirubin": _days(3, -7),
        },
        drugs={_STEROIDS: _hours(1.2, -48), _ANTIPLATELETS: _days(0.6, -7)},
        conditions={
            "gastrointestinal bleeding": _days(0.6, -30),
            "peptic ulcer": _days(0.5),
            "liver disease": _days(0.4),
        },
        procedures={"ventilation": _hours(1.5, -24), "transfusion": _hours(0.5, -48)},
        landmark=Landmark("icu", (24 * HOUR, 48 * HOUR)),
    ),
    Comparison(
        "shock",
        "icu",
        (
            Arm("epinephrine", ("epinephrine",), 1.4, 1.0),
            Arm("vasopressin", ("vasopressin",), 1.0, 0.8),
            Arm("norepinephrine", ("norepinephrine",), 1.0, 0.0),
        ),
        1.2,
        tests={
            "lactate": _hours(5, -24, 24),
            "creatinine": _hours(4, -48),
            "total bilirubin": _hours(3, -48),
            "platelets": _hours(3, -48),
            "glucose": _hours(4, -24),
        },
        drugs={("vancomycin", "ceftriaxone"): _hours(1.2, -24, 24), ("metoprolol", "carvedilol"): _days(0.6, -7)},
        conditions={"sepsis": _days(1.5, -7), "myocardial infarction": _days(0.6, -30)},
        procedures={"dialysis": _days(0.4, -7), "ventilation": _hours(0.8, -24)},
        landmark=Landmark("icu", (24 * HOUR,), share=0.5),
        stream=3,
    ),
    Comparison(
        "empirical antibiotics",
        "ward",
        (
            Arm("piperacillin", ("piperacillin / tazobactam",), 1.0, -1.0),
            Arm("meropenem", ("meropenem",), 0.8, 0.8),
            Arm("cefepime", ("cefepime",), 1.0, 0.0),
        ),
        0.6,
        tests={
            "creatinine": _hours(6, -24, -72, -168),
            "white cells": _hours(4, -48),
            "CRP": _hours(4, -48, -72),
            "lactate": _hours(3, -48),
        },
        drugs={("vancomycin",): _hours(0.6, -48), ("ciprofloxacin", "levofloxacin"): _days(0.6, -30)},
        conditions={"pneumonia": _days(1.6, -7), "epilepsy": _days(0.3), "sepsis": _days(0.6, -7)},
        procedures={"dialysis": _days(0.4, -30)},
        landmark=Landmark("hospital", (48 * HOUR,)),
        stream=4,
    ),
    Comparison(
        "stroke prevention",
        "clinic",
        (Arm("apixaban", ("apixaban",), 0.75, -1.0), Arm("warfarin", ("warfarin",), 1.0, 0.0)),
        0.2,
        tests={
            "creatinine": _days(3, -90),
            "hemoglobin": _days(3, -90),
            "ALT": _days(3, -90),
            "AST": _days(3, -90),
        },
        drugs={_ANTIPLATELETS: _days(0.9, -30), _NSAIDS: _days(0.6, -30), _ORAL_ANTICOAGULANTS: _days(0.3)},
        conditions={
            "stroke": _days(0.7, -30),
            "hypertension": _days(1.0),
            "diabetes": _days(0.6),
            "gastrointestinal bleeding": _days(0.6, -365),
        },
        procedures={"valve replacement": _days(0.3)},
        landmark=Landmark("atrial fibrillation", (30 * DAY,)),
        on_order=0.35,
        stream=3,
    ),
    Comparison(
        "glucose lowering",
        "clinic",
        (
            Arm("SGLT2 inhibitor", ("empagliflozin", "dapagliflozin", "empagliflozin / metformin"), 0.65, -1.0),
            Arm("DPP-4 inhibitor", ("sitagliptin", "linagliptin", "sitagliptin / metformin"), 0.9, 0.8),
            Arm("sulfonylurea", ("glipizide", "glimepiride"), 1.0, 0.0),
        ),
        0.15,
        tests={"HbA1c": _days(4, -90, -180), "creatinine": _days(3, -365), "glucose": _days(3, -30)},
        drugs={("metformin",): _days(1.6, -180), ("insulin glargine", "insulin lispro"): _days(0.5, -90)},
        conditions={"diabetes": _days(2.0, -365), "pancreatitis": _days(0.3), "myocardial infarction": _days(0.8)},
        procedures={"dialysis": _days(0.3, -365)},
        on_order=0.4,
        stream=5,
    ),
    Comparison(
        "hypertension",
        "clinic",
        (
            Arm("ACE inhibitor", ("lisinopril", "ramipril", "lisinopril / hydrochlorothiazide"), 1.0, 1.0),
            Arm("angiotensin receptor blocker", ("losartan", "valsartan", "losartan / hydrochlorothiazide"), 1.0, 0.0),
        ),
        0.12,
        tests={"potassium": _days(4, -90, 7), "sodium": _days(3, -90), "creatinine": _days(3, -365)},
        drugs={("spironolactone",): _days(0.5, -90), _NSAIDS: _days(1.2, -90), ("furosemide",): _days(0.8, -1, -30)},
        conditions={"hypertension": _days(2.0, -365), "hyperkalemia": _days(0.6, -365), "kidney disease": _days(1.2)},
        procedures={"dialysis": _days(0.3, -365)},
        stream=5,
    ),
    Comparison(
        "delirium",
        "ward",
        (
            Arm("haloperidol", ("haloperidol",), 1.5, 1.0),
            Arm("olanzapine", ("olanzapine",), 1.1, -0.8),
            Arm("quetiapine", ("quetiapine",), 1.0, 0.0),
        ),
        0.5,
        tests={"sodium": _hours(4, -48), "potassium": _hours(4, -24), "glucose": _hours(3, -24), "ALT": _days(3, -7)},
        drugs={
            ("lorazepam", "midazolam"): _hours(1.2, -48),
            _OPIOIDS: _days(1.2, -7),
            ("carbidopa / levodopa",): _days(0.4, -90),
        },
        conditions={"delirium": _days(1.2, -7), "dementia": _days(0.5), "Parkinson's disease": _days(0.3)},
        procedures={"ventilation": _hours(0.6, -48), "joint replacement": _days(0.4, -30)},
        on_order=0.35,
        stream=9,
    ),
)
