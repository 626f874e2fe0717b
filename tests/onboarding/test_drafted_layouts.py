"""Layouts of ICU databases and of vendors' warehouses, each in a few rows."""

from datetime import date, datetime

import pytest
from onboarded.drafted import DRUGS, PEOPLE, Drafted

pytestmark = pytest.mark.slow

DAY, FOR_EVER = 86_400_000, "2100-12-31 00:00:00"
REAL = [n for n in PEOPLE if n != 30]
CODES = ("I509", "E119", "J189", "N179")


@pytest.fixture(scope="module")
def icu(tmp_path_factory):
    """Each person has two stays, ten days apart."""
    stays = [
        (f"P{n // 2}", f"S{n}", ("Man", "Vrouw")[n // 2 % 2], ("60-69", "80+")[n > 29], start, start + 2 * DAY)
        for n in PEOPLE
        for start in [n % 2 * 10 * DAY]
    ]
    results = [
        (f"S{n}", "Kreatinine (bloed)", value, "umol/l", DAY, at)
        for n in PEOPLE
        for at, value in ((DAY, 900), (2 * DAY, 90))
    ]
    drips = [(f"S{n}", DRUGS[n % 3], DAY // 2, ("Rate Change", "Stopped")[n % 2]) for n in PEOPLE]
    tables = {
        "admissions": ("patientid admissionid gender agegroup admittedat dischargedat", stays),
        "labs": ("admissionid item value unit measuredat revisedat", results),
        "infusions": ("admissionid item start action", drips),
    }
    return Drafted(tmp_path_factory.mktemp("icu"), tables)


def test_offsets_from_a_first_stay_put_a_persons_stays_on_one_clock(icu):
    assert icu.without_default == {}
    starts = {(f"P{n // 2}", datetime(2000, 7, 1 + n % 2 * 10)) for n in PEOPLE}
    assert icu.rows("encounter", "patient", "time") == starts


def test_a_band_of_age_counts_as_its_first_year_and_any_limit_of_age_asks(icu):
    assert icu.rows("person", "sex", "birth_year") == {
        (sex, year) for sex in ("female", "male") for year in (1940, 1920)
    }
    assert icu.facts.cautions["steps of age"].ages_from == 0


def test_a_test_with_a_foreign_name_counts_in_its_last_revision(icu):
    assert set(icu.facts.holds["results_in_labs"]) == {"creatinine"}
    assert icu.rows("measurement", "value") == {(90,)}


def test_a_change_of_rate_shows_a_drip_and_its_end_does_not(icu):
    assert icu.rows("drug", "encounter", "time") == {(f"S{n}", datetime(2000, 7, 1, 12)) for n in PEOPLE[::2]}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    words = {701: "Female", 702: "Male", 2001: "Pharmacy", 2002: "Laboratory"}
    people = [(f"K{n}", f"D{n}", 701 + n % 2, f"19{n}-02-13", "2021-03-01" * (n > 37), 1) for n in PEOPLE]
    people += [(f"J{n}", f"D{n}", 701 + n % 2, f"19{n}-02-13", "", 0) for n in PEOPLE[:9]]
    orders = [(f"{'JK'[n > 18]}{n}", DRUGS[n % 3], 2001, "2020-03-14 08:00") for n in PEOPLE]
    results = [("Serum", 1.1, FOR_EVER), ("Serum", 9.9, "2020-03-15 08:00:00"), ("Urine", 80, FOR_EVER)]
    tables = {
        "patient": (
            "patient_key durable_key sex_cd birth_date death_date is_current status end_date",
            [(*row, "Deceased" if row[4] else "Alive", "2022-01-01") for row in people],
        ),
        "patient_2": ("patient_key is_test_pat_yn", [(row[0], "NY"[row[0] == "K30"]) for row in people]),
        "dx_list": ("dx_id icd10_list", [(1, "I50.9"), (2, "E11.22, N18.30"), (3, "J18.9"), (4, "K74.60")]),
        "diagnosis": (
            "condition_no patient_key dx_id noted_at",
            [(400 + n, f"K{n}", 1 + n % 4, "2020-03-14") for n in PEOPLE],
        ),
        "code_value": ("code_value display", list(words.items())),
        "orders": (
            "patient_key name catalog_type_cd start_time",
            orders + [(f"K{n}", "Heparin Anti-Xa", 2002, "2020-03-14 09:00") for n in PEOPLE],
        ),
        "labs": (
            "patient_key drawn_at test_name unit specimen value valid_until",
            [(f"K{n}", "2020-03-14 07:00", "Creatinine", "mg/dL", *one) for n in PEOPLE for one in results],
        ),
    }
    return Drafted(tmp_path_factory.mktemp("warehouse"), tables)


def test_all_versions_of_a_person_are_one_patient_whose_sex_a_dictionary_of_all_codes_tells(warehouse):
    assert warehouse.rows("person", "patient", "sex") == {(f"D{n}", ("female", "male")[n % 2]) for n in REAL}


def test_an_order_for_a_test_is_no_drug(warehouse):
    assert warehouse.rows("drug", "patient", "name") == {(f"D{n}", DRUGS[n % 3]) for n in REAL}


def test_a_single_list_of_codes_in_a_dictionary_is_split(warehouse):
    assert warehouse.rows("diagnosis", "code") == {(code,) for code in ("I50.9", "E11.22", "N18.30", "J18.9", "K74.60")}


def test_a_date_of_death_is_not_replaced_by_a_status(warehouse):
    assert warehouse.rows("death", "patient", "time") == {("D38", date(2021, 3, 1)), ("D39", date(2021, 3, 1))}


def test_one_name_for_blood_and_urine_counts_for_blood_alone_and_only_while_it_is_valid(warehouse):
    held = warehouse.facts.holds["results_in_labs"]["creatinine"].codes
    assert {value for code, value in warehouse.rows("measurement", "code", "value") if code in held} == {1.1}


@pytest.fixture(scope="module")
def unnamed(tmp_path_factory):
    """No name says which column is a status, or which table has the diagnoses."""
    stays = [(f"E{n}", f"P{n}", "IP", "2021-03-01 08:00:00", "2021-03-05 11:00:00") for n in PEOPLE]
    states = {1: "Final", 2: "Corrected", 9: "Entered in error"}
    labs = [(f"P{n}", "Creatinine", v, "mg/dL", "2021-03-02 06:00:00", states[v]) for n in PEOPLE for v in states]
    letters = [
        (f"P{n}", "Potassium", v, "mmol/L", "2021-03-02 06:00:00", "FFW"[v - 4]) for n in PEOPLE for v in (4, 5, 6)
    ]
    codes = [(f"E{n}", CODES[n % 4], n % 2, "2021-03-20") for n in PEOPLE]
    tables = {
        "patients": ("pt_key sex birth_dt", [(f"P{n}", "FM"[n % 2], f"19{n + 30}-01-15") for n in PEOPLE]),
        "episodes": ("epi_key pt_key epi_type adm_dttm disch_dttm", stays),
        "epi_coding": ("epi_key code cof coded_dt", codes),
        "lab_results": ("pt_key test_name result_val units collect_dttm result_stg", labs),
        "lab_feed": ("pt_key test_name result_val units collect_dttm obx11", letters),
    }
    return Drafted(tmp_path_factory.mktemp("unnamed"), tables)


def test_a_status_is_known_by_its_values(unnamed):
    assert {value for name, value in unnamed.rows("measurement", "name", "value") if name == "Creatinine"} == {1, 2}
    assert "only F" in unnamed.without_default["lab_feed.obx11"]


def test_codes_are_found_by_their_form_and_count_at_the_discharge_that_their_date_follows(unnamed):
    discharge = datetime(2021, 3, 5, 11)
    assert unnamed.rows("diagnosis", "code", "time") == {(code, discharge) for code in CODES}
    assert unnamed.bindings("diagnosis")[0].caveats == ("coded_at_discharge",)


def test_a_skill_names_the_columns_that_it_does_not_read(unnamed):
    skill = (unnamed.pack.path / "site-diagnoses" / "SKILL.md").read_text()
    assert "Not read from `epi_coding`: `cof` and `coded_dt`." in skill
