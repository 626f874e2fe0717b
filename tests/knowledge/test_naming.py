import pytest

from vtharness.knowledge.naming import Namer, drugs, measurements, plausible, ranges, units
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology


@pytest.fixture(scope="module")
def namer():
    return Namer(Terminology(load_library([]).sections("Interpretation")))


def test_a_test_is_known_by_its_words_specimen_unit_and_code(namer):
    expected = {
        ("Creatinine", "mg/dL", "Blood, Chemistry"): ("creatinine", "curated"),
        ("Bilirubin, Direct",): ("direct bilirubin", "suggested"),
        ("Alanine Aminotransferase (ALT)", "IU/L"): ("ALT", "suggested"),
        ("Potasium (mmol/L)",): ("potassium", "suggested"),
        ("Glucose", "mg/dL", "Blood, Blood Gas"): ("blood gas glucose", "suggested"),
        ("Glucose", "mg/dL", None, "2339-0"): ("blood gas glucose", "curated"),
        ("Sodium [Moles/volume] in Blood",): ("blood gas sodium", "suggested"),
        ("Hemoglobin [Mass/volume] in Blood",): ("hemoglobin", "suggested"),
        ("pO2", "mmHg", "arterial blood"): ("PaO2", "suggested"),
        ("Neutrophils", "K/uL"): ("neutrophil count", "curated"),
        ("Nitrite", None, "Urine"): ("urine nitrite", "suggested"),
        ("XQ17", None, None, "2160-0"): ("creatinine", "suggested"),
    }
    assert {given: ((match := namer.measurement(*given)).target, match.basis) for given in expected} == expected


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (("Creatinine", "mg/dL", "Urine"), "urine"),
        (("Creatinine", "mg/dL", "Urine", "2160-0"), "name or specimen"),
        (("Creatinine", "mg/dL", None, "2161-8"), "2161-8"),
        (("Sodium", None, None, "2823-3"), "name or specimen"),
        (("Creatine",), "no measurement"),
        (("Cholesterol/HDL",), "ratio"),
        (("Bilirubin, Indirect",), "indirect"),
        (("Free PSA",), "free"),
        (("Lymphocytes", "%"), "not measured in"),
        (("Lymphocytes",), "no unit"),
        (("pH",), "no specimen"),
        (("Albumin", "mg/L"), "another specimen"),
        (("Protein S",), "another test"),
        (("Chloride, whole blood",), "blood-gas"),
        (("PaO2", None, "venous"), "arterial"),
        (("",), "no measurement"),
    ],
)
def test_a_test_in_doubt_is_left_with_the_reason(namer, given, reason):
    match = namer.measurement(*given)
    assert not match.targets and reason in match.reason


def test_a_drug_is_its_ingredients(namer):
    expected = {
        "LASIX 40MG TAB": ("furosemide",),
        "furosemde": ("furosemide",),
        "Losartan Potassium": ("losartan",),
        "Dexamethasone sodium phosphate": ("dexamethasone",),
        "Insulin lispro protamine": ("insulin lispro",),
        "Vancomycin in D5W": ("vancomycin",),
        "5-ASA": ("mesalamine",),
        "Zosyn": ("piperacillin", "tazobactam"),
        "oxycodone-APAP 5-325": ("acetaminophen", "oxycodone"),
        "NS 1000 mL bag": ("normal saline",),
    }
    assert {name: namer.drug(name).targets for name in expected} == expected


def test_a_drug_in_doubt_is_left(namer):
    names = (
        *("quinine", "prednisoone", "Heparin flush", "Aspirin or placebo", "Tylenol PM", "Diovan 160/12.5"),
        *("imipenem-cilastatin", "calcium with vitamin D", "0.45 NS", "D5 1/2NS", "NS nasal spray", ""),
    )
    assert [name for name in names if namer.drug(name).targets] == []
    assert namer.drug("Heparin flush").candidates == ("heparin",)


def test_units_and_patient_classes(namer):
    spellings = {"x10E3/uL": "10^9/L", "mmole per litre": "mmol/L", "µg/100ml": "ug/dL", "G/L": None, "mg/24h": None}
    assert {one: namer.unit(one).target for one in spellings} == spellings
    classes = {"IMP": "inpatient", "ED visit": "emergency", "Emergency admission": "inpatient", "Urgent": None}
    classes |= {"ED to inpatient": None, "Not admitted": None}
    assert {one: namer.encounter_class(one).target for one in classes} == classes


def test_a_plausible_range_follows_the_unit(namer):
    terminology = namer.terminology
    assert plausible(terminology, "body temperature", "°F") == (50, 116.6)
    assert plausible(terminology, "creatinine", "umol/L") == (0.884, 4420)
    assert plausible(terminology, "creatinine", "%") is None


def test_the_lists_name_only_what_the_terminology_has(namer):
    terminology = namer.terminology
    tests = read_lexicon("measurements/local-names.yaml", measurements._Lexicon)
    named = {*tests.names, *tests.loinc, *tests.odd_units, *tests.any_blood, *tests.whole_blood, *tests.twins.values()}
    assert named.union(*tests.methods.values()) <= terminology.measurements.keys()
    products = read_lexicon("drugs/local-names.yaml", drugs._Lexicon)
    assert set(products.names).union(*products.products.values()) <= terminology.drugs.keys()
    spellings = read_lexicon("units/local-names.yaml", units._Lexicon)
    assert set(spellings.spellings).union(*spellings.doubtful.values()) <= terminology.units.keys()
    assert all(plausible(terminology, key) for key in read_lexicon("measurements/ranges.yaml", ranges._Lexicon).ranges)


def test_no_name_of_the_terminology_maps_to_another_entry(namer):
    for key, entry in namer.terminology.measurements.items():
        assert {namer.measurement(name, entry.unit).target for name in (key, *entry.names)} <= {key, None}
    for key, drug in namer.terminology.drugs.items():
        assert drug.combination or {namer.drug(name).target for name in (key, *drug.names)} == {key}
