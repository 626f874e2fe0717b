"""The codes that the protocols give, and the members of each drug class that the simulator uses."""

from datetime import date

from vtharness.bench.reference.bounds import dates
from vtharness.bench.reference.events import diagnosis, procedure

ENROLMENT = dates(date(2013, 1, 1), date(2019, 12, 31))

ACE_INHIBITORS = ("lisinopril", "ramipril")
ANGIOTENSIN_BLOCKERS = ("losartan", "valsartan")
ANTIPLATELETS = ("aspirin", "clopidogrel", "dipyridamole")
ATYPICAL_ANTIPSYCHOTICS = ("olanzapine", "quetiapine")
BENZODIAZEPINES = ("lorazepam", "midazolam")
BETA_BLOCKERS = ("metoprolol", "carvedilol")
CORTICOSTEROIDS = ("hydrocortisone", "prednisone")
DIRECT_ANTICOAGULANTS = ("apixaban", "dabigatran", "rivaroxaban")
FLUOROQUINOLONES = ("ciprofloxacin", "levofloxacin")
GLIFLOZINS = ("empagliflozin", "dapagliflozin")
GLIPTINS = ("sitagliptin", "linagliptin")
H2_BLOCKERS = ("famotidine", "ranitidine")
INSULINS = ("insulin glargine", "insulin lispro")
NSAIDS = ("ibuprofen", "naproxen", "celecoxib")
OPIOIDS = ("morphine", "hydromorphone", "oxycodone")
PROTON_PUMP_INHIBITORS = ("omeprazole", "esomeprazole", "pantoprazole")
SULFONYLUREAS = ("glipizide", "glimepiride")

ADVANCED_KIDNEY_DISEASE = diagnosis("N18.4-N18.6", "585.4-585.6")
ATRIAL_FIBRILLATION = diagnosis("I48", "427.3")
CANCER = diagnosis("C00-C96", "140-208")
DELIRIUM = diagnosis("F05", "293.0")
DEMENTIA = diagnosis("F01-F03 G30", "294.2 331.0")
DIABETES = diagnosis("E10-E11", "250")
EPILEPSY = diagnosis("G40", "345")
GASTROINTESTINAL_BLEEDING = diagnosis("K92.0-K92.2", "578")
HYPERKALEMIA = diagnosis("E87.5", "276.7")
HYPERTENSION = diagnosis("I10", "401")
LIVER_DISEASE = diagnosis("K70-K77", "570-573")
MYOCARDIAL_INFARCTION = diagnosis("I21", "410")
PANCREATITIS = diagnosis("K85", "577.0")
PARKINSONS_DISEASE = diagnosis("G20", "332")
PEPTIC_ULCER = diagnosis("K25-K28", "531-534")
PNEUMONIA = diagnosis("J12-J18", "480-486")
SEPSIS = diagnosis("A40-A41", "038")
STROKE = diagnosis("I63", "434")
THROMBOEMBOLISM = diagnosis("I26 I82", "415.1 453")
TYPE_2_DIABETES = diagnosis("E11", "250.00 250.40")

DIALYSIS = procedure("5A1D", "39.95")
JOINT_REPLACEMENT = procedure("0SR9 0SRC", "81.51 81.54")
TRANSFUSION = procedure("30233N1", "99.04")
VALVE_REPLACEMENT = procedure("02RF 02RG", "35.2")
VENTILATION = procedure("5A19", "96.7")
