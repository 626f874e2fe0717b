"""Warehouses that spread one admission or one order over several tables."""

from datetime import datetime

import pytest
from onboarded.drafted import DRUGS, PEOPLE, Drafted

pytestmark = pytest.mark.slow

IN, MOVED, OUT = (datetime(2021, 3, day, 9) for day in (1, 3, 8))
CODES = ("I509", "E119", "J189", "N179")
PATIENTS = ("patient_id sex birth_date", [(f"P{n}", "FM"[n % 2], f"19{n + 30}-01-15") for n in PEOPLE])


@pytest.fixture(scope="module")
def spells(tmp_path_factory):
    halves = {"a": (IN, MOVED), "b": (MOVED, OUT)}
    episodes = [(f"E{n}{half}", f"S{n}", f"P{n}", *times) for n in PEOPLE for half, times in halves.items()]
    coded = [(f"E{n}a", CODES[n % 4], "2021-03-20") for n in PEOPLE]
    billed = [(f"P{n}", code, "2020-05-14") for n in PEOPLE for code in CODES]
    orders = [(f"P{n}", DRUGS[n % 3], "2021-03-03", MOVED) for n in PEOPLE]
    tables = {
        "patients": PATIENTS,
        "ip_spell": ("spell_id patient_id admitted_at discharged_at", [(f"S{n}", f"P{n}", IN, OUT) for n in PEOPLE]),
        "ip_episode": ("episode_id spell_id patient_id start_time end_time", episodes),
        "ip_diagnosis": ("episode_id diagnosis_code coded_date", coded),
        "billing_diagnoses": ("patient_id dx_code dx_date", billed),
        "medication_orders": ("patient_id drug_name start_date ordered_ts", orders),
    }
    return Drafted(tmp_path_factory.mktemp("spells"), tables)


def test_the_episodes_of_a_spell_are_no_admissions_and_their_codes_count_at_its_end(spells):
    assert spells.rows("encounter", "encounter", "time", "end") == {(f"S{n}", IN, OUT) for n in PEOPLE}
    assert spells.rows("diagnosis", "encounter", "time") == {(f"S{n}", OUT) for n in PEOPLE}


def test_bills_that_have_most_of_the_diagnoses_are_not_left_out_by_default(spells):
    assert set(spells.without_default["billing_diagnoses as diagnosis"]) == {"use it", "leave it out"}


def test_a_time_on_the_same_day_is_taken_before_a_date(spells):
    assert spells.rows("drug", "time") == {(MOVED,)}


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    loaded = "2025-03-01 04:00:00"
    visits = [(f"V{n}{kind}", f"P{n}", kind, IN) for n in PEOPLE for kind in "IO"[: 1 + (n % 5 == 0)]]
    orders = [(f"R{n}", f"V{n}I", MOVED, ("Completed", "Cancelled")[n > 27]) for n in PEOPLE]
    results = [
        (f"V{n}I", test, 4, unit, MOVED)
        for n in PEOPLE
        for test, unit in (("100.0200", "mg/dL"), ("100.0110", "mmol/L"))
    ]
    tables = {
        "patients": PATIENTS,
        "admvisits": ("visitid patient_id inpatientoroutpatient servicedatetime", visits),
        "admdischarge": ("visitid dischargedatetime", [(f"V{n}I", OUT) for n in PEOPLE]),
        "pharmacyorders": ("prescriptionid visitid startdatetime status", orders),
        "rxmedications": (
            "prescriptionid drugname rowupdatedatetime",
            [(f"R{n}", DRUGS[n % 3], loaded) for n in PEOPLE],
        ),
        "rxadministrations": ("prescriptionid givendatetime", [(f"R{n}", at) for n in PEOPLE for at in (MOVED, OUT)]),
        "labresults": ("visitid testid result units collectiondatetime", results),
        "dlabtest": ("testid name", [("100.0200", "Creatinine"), ("100.0110", "Potassium")]),
        "problems": ("patient_id icd_code rowupdatedatetime", [(f"P{n}", CODES[n % 4], loaded) for n in PEOPLE]),
    }
    return Drafted(tmp_path_factory.mktemp("split"), tables)


def test_a_visit_ends_in_the_table_of_discharges(split):
    assert split.rows("encounter", "code", "time", "end") == {("I", IN, OUT), ("O", IN, None)}
    assert split.facts.holds["encounters_in_admvisits"]["hospital"].codes == ("I",)


def test_the_line_of_an_order_has_its_time_and_status_and_names_its_doses(split):
    ordered = {(f"P{n}", DRUGS[n % 3], MOVED) for n in PEOPLE if n <= 27}
    given = {(f"P{n}", DRUGS[n % 3], at) for n in PEOPLE for at in (MOVED, OUT)}
    assert split.rows("drug", "patient", "name", "time", records=("ordered",)) == ordered
    assert split.rows("drug", "patient", "name", "time", records=("given",)) == given


def test_an_id_may_look_like_a_fraction(split):
    assert split.facts.holds["results_in_labresults"]["creatinine"].codes == ("100.0200",)


def test_the_time_of_loading_is_no_default(split):
    assert "rowupdatedatetime" in split.without_default["problems"]


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    visits = [(f"V{n}", f"P{n}", "IMP", IN, "0000-00-00 00:00:00", OUT) for n in PEOPLE]
    coded = [(f"P{n}", IN, f"I50{n % 4}", CODES[n % 4], f"K7{n % 4}0", f"C3{n % 4}1") for n in PEOPLE]
    header = "patient_id diagnosis_date primary_diagnosis secondary_diagnosis_1 secondary_diagnosis_2 complication_icd"
    drugs = [(f"P{n}", (*DRUGS, "Co-amilofruse 5mg/40mg")[n % 4], IN) for n in PEOPLE]
    tables = {
        "patients": PATIENTS,
        "encounters": ("encounter_id patient_id class_code date onset_date date_end", visits),
        "diagnoses": (header, coded),
        "prescriptions": ("patient_id drug start_time", drugs),
    }
    return Drafted(tmp_path_factory.mktemp("flat"), tables)


def test_the_primary_diagnosis_is_read_with_the_others_and_a_further_column_is_asked_about(flat):
    assert {code for patient, code in flat.rows("diagnosis", "patient", "code") if patient == "P12"} == {
        "I500",
        "I509",
        "K700",
    }
    caution = flat.facts.cautions["other codes in diagnoses"]
    assert caution.asks and "`complication_icd`" in caution.says


def test_a_further_column_is_asked_about_though_its_name_is_part_of_one_that_is_read(tmp_path):
    coded = [(f"P{n}", IN, f"I50{n % 4}", f"C3{n % 4}1") for n in PEOPLE]
    tables = {"patients": PATIENTS, "diagnoses": ("patient_id diagnosis_date diagnosis_icd_code icd", coded)}
    drafted = Drafted(tmp_path, tables)
    assert ("P12", "I500") in drafted.rows("diagnosis", "patient", "code")
    assert "`icd`" in drafted.facts.cautions["other codes in diagnoses"].says


def test_a_column_of_placeholders_is_no_time(flat):
    assert flat.rows("encounter", "time", "end") == {(IN, OUT)}


def test_a_british_combination_counts_for_each_ingredient(flat):
    assert flat.facts.holds["orders_in_prescriptions"]["furosemide"].names == ("amilofruse",)
