import pytest

from vtharness.contracts.preparation import Conversion, Limits
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.preparation.mapping import Local, conversion, limits_for, map_names


@pytest.fixture(scope="module")
def terminology():
    return Terminology(load_library([]).sections("Interpretation"))


def test_a_name_is_mapped_only_if_all_its_rows_agree(terminology):
    seen = [
        Local("CREAT SERPL", "mg/dL"),
        Local("Hgb ", "g/dL"),
        Local("Hgb"),
        Local("sodium"),
        Local("Glucose", "mg/dL", "Blood"),
        Local("Glucose", "mg/dL", "Urine"),
        Local("Potassium", None, "Serum"),
        Local("Potassium", None, "Blood gas"),
    ]
    found = map_names(seen, "measurement", terminology)
    assert list(found.names.items()) == [("Hgb", "hemoglobin"), ("CREAT SERPL", "creatinine")]
    assert list(found.suggested) == ["CREAT SERPL"]
    assert list(found.left) == ["Glucose", "Potassium"]


def test_a_drug_keeps_the_words_of_its_form(terminology):
    seen = map(Local, ("Decadron eye drops", "Metoprolol 25 mg", "Percocet", "NS"))
    assert map_names(seen, "drug", terminology).names == {
        "Decadron eye drops": "dexamethasone (Decadron eye drops)",
        "Percocet": "acetaminophen / oxycodone (Percocet)",
        "NS": "normal saline",
    }


def test_units_convert_by_their_measurement(terminology):
    pairs = [("Temp", "deg F"), ("PLT", "G/L"), ("Zinc", "MCG/DL")]
    temperature, platelets, zinc = (conversion(*pair, terminology)[0] for pair in pairs)
    assert platelets == Conversion(of=("PLT",), unit="G/L", to="10^9/L")
    assert 98.6 * temperature.factor + temperature.offset == pytest.approx(37)
    assert zinc == Conversion(unit="MCG/DL", to="ug/dL")
    assert conversion("Creatinine", "mg/dL", terminology) == conversion("pH", "units", terminology) == (None, None)
    unsure, why = conversion("Zinc", "G/L", terminology)
    assert unsure is None and why


def test_limits_hold_only_where_the_unit_is_known(terminology):
    pairs = [("Creatinine", "umol/L"), ("Creatinine", None), ("Urine creatinine", "mg/dL"), ("INR", None)]
    assert limits_for([*pairs, ("pH", None), ("pH", "units")], terminology) == (
        Limits(of=("Creatinine",), units=("umol/L",), low=0.884, high=4420),
        Limits(of=("INR",), low=0.3, high=40),
    )


def test_a_name_with_a_date_or_an_id_is_left(terminology):
    names = ["Lasix 10014354", "Lasix 40mg 2020-03-12 10:30", "Lasix 1000000 units"]
    assert list(map_names(map(Local, names), "drug", terminology).names) == names[2:]
