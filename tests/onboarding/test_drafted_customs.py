"""Customs of claims, of a hospital with names of another language, and of stays with offsets, each in a few rows."""

from contextlib import closing
from datetime import date, datetime

import pytest
from onboarded.drafted import DRUGS, PEOPLE, Drafted

from vtharness.onboarding.checking import check
from vtharness.onboarding.draft.words import meant_tags
from vtharness.sources import connect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    tables = {
        "member": (
            "mbr_id sex birth_dt death_dt",
            [(f"M{n}", "FM"[n % 2], f"19{n}0213" if n > 10 else 19000101, 20210301 * (n > 37)) for n in PEOPLE],
        ),
        "eligibility": ("mbr_id eff_dt end_dt", [(f"M{n}", 20190101, (99991231, 20201231)[n % 2]) for n in PEOPLE]),
        "facility_claim": (
            "clm_id mbr_id admit_dt disch_dt paid_dt prin_icd_dgns_cd icd_dgns_cd1 icd_dgns_cd2",
            [(f"F{n}", f"M{n}", 20200301, 20200305, 20200420, "I509", "N179", "K7460" * (n % 2)) for n in PEOPLE],
        ),
        "programme": ("mbr_id request_dt dx_cd", [(f"M{n}", 20200101, ("C509", "J449")[n % 2]) for n in PEOPLE]),
        "rx_claim": (
            "mbr_id fill_dt drug_nm clm_status",
            [(f"M{n}", 20200310, DRUGS[n % 3], "PAID" if n < 28 else "DENIED") for n in PEOPLE],
        ),
        "lab_result": (
            "mbr_id svc_dt test_desc rslt_nbr rslt_txt rslt_unit",
            [(f"M{n}", 20200302, "CREATININE", n / 10, n / 10 if n > 10 else "___", "mg/dL") for n in PEOPLE],
        ),
    }
    return Drafted(tmp_path_factory.mktemp("claims"), tables)


def test_every_column_of_a_claims_diagnoses_counts_at_discharge_and_no_request_does(claims):
    assert claims.rows("diagnosis", "code", "time") == {(code, date(2020, 3, 5)) for code in ("I509", "N179", "K7460")}
    assert [one.caveats for one in claims.bindings("diagnosis")] == [("coded_at_discharge",)]
    assert claims.rows("encounter", "time", "end") == {(date(2020, 3, 1), date(2020, 3, 5))}


def test_a_paid_pharmacy_claim_is_a_dispensing(claims):
    assert [one.records for one in claims.bindings("drug")] == [("dispensed",)]
    assert claims.rows("drug", "patient") == {(f"M{n}",) for n in range(10, 28)}


def test_a_placeholder_among_packed_dates_is_no_date(claims):
    assert claims.rows("death", "patient", "time") == {("M38", date(2021, 3, 1)), ("M39", date(2021, 3, 1))}
    assert claims.rows("observation_period", "end") == {(None,), (date(2020, 12, 31),)}
    assert {patient for patient, born in claims.rows("person", "patient", "birth_date") if not born} == {"M10"}


def test_a_result_named_like_an_id_is_the_number(claims):
    assert claims.rows("measurement", "value") == {(n / 10,) for n in PEOPLE}


DICTIONARY = """| table | column | description |
|---|---|---|
| patient | geschl | Sex |
| patient | gebdat | Date of birth |
| fall | fall_nr | Admission number |
| fall | aufn | Admission time |
| fall | entl | Discharge time |
| verordnung | vo_id | Medication order id |
| verordnung | storno | X if it was cancelled |
| befund | bef_id | Laboratory result id |
| befund | bez | Test name |
| befund | wert | Result value |
| befund | stoff | Specimen |
"""


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    results = [
        ("Creatinine", "88,4", "umol/l", "Krew"),
        ("Creatinine", "<17,7", "umol/l", "Krew"),
        ("Platelets", "150", "G/l", "Krew"),
        ("Albumin", "35,5", "G/l", "Krew"),
        ("Sodium", "20", "mmol/l", "Mocz"),
    ]
    tables = {
        "patient": ("pat_nr geschl gebdat", [(f"P{n}", "WM"[n % 2], f"13.02.19{n}") for n in PEOPLE]),
        "fall": (
            "fall_nr pat_nr aufn entl",
            [(f"F{n}", f"P{n}", "13.03.2020 08:10", "17.03.2020 11:00") for n in PEOPLE],
        ),
        "diagnosis": ("fall_nr icd diag_dat", [(f"F{n}", ("I50.9", "N17.9")[n % 2], "17.03.2020") for n in PEOPLE]),
        "verordnung": (
            "vo_id pat_nr wirkstoff beginn storno vermerk",
            [(f"V{n}", f"P{n}", DRUGS[n % 3], "14.03.2020 09:00", "X" * (n < 15), "X" * (n > 30)) for n in PEOPLE],
        ),
        "befund": (
            "bef_id pat_nr zeit bez wert einheit stoff",
            [(f"B{n}{at}", f"P{n}", "14.03.2020 07:00", *one) for n in PEOPLE for at, one in enumerate(results)],
        ),
    }
    return Drafted(tmp_path_factory.mktemp("foreign"), tables, DICTIONARY)


def test_a_dictionary_speaks_for_names_that_say_nothing_and_a_mark_that_it_omits_is_asked(foreign):
    assert [one.records for one in foreign.bindings("drug")] == [("ordered",)]
    assert foreign.rows("drug", "patient") == {(f"P{n}",) for n in range(15, 40)}
    assert foreign.without_default["verordnung.vermerk"] == ("count every row", "leave out rows with vermerk set")


def test_a_description_does_not_make_an_id_a_row_number_or_a_dose_an_offset():
    assert meant_tags("enterprise_id", "The enterprise record.") == meant_tags("enterprise_id", "")
    assert not meant_tags("menge", "Number of doses per day") & {"id", "day"}


def test_a_diagnosis_on_the_day_of_discharge_is_coded_at_discharge(foreign):
    assert [one.caveats for one in foreign.bindings("diagnosis")] == [("coded_at_discharge",)]


def test_results_have_decimal_commas_local_specimens_and_a_unit_of_two_meanings(foreign):
    assert foreign.without_default["befund.stoff"] == ("only Krew", "only Mocz", "none")
    assert set(foreign.facts.holds["results_in_befund"]) == {"creatinine", "platelets", "albumin"}
    assert foreign.rows("measurement", "code", "comparator", "value", "unit") >= {
        ("Creatinine", None, 88.4, "umol/l"),
        ("Creatinine", "<", 17.7, "umol/l"),
        ("Platelets", None, 150, "10^9/L"),
        ("Albumin", None, 35.5, "G/l"),
    }


def test_tables_and_times_that_nothing_explains_are_each_one_question_with_no_default(tmp_path):
    rows = [(f"P{n}", DRUGS[n % 3], "2020-03-14 08:00", "2020-03-14 09:00") for n in PEOPLE]
    tables = {
        "patient": ("pat_nr sex dob", [(f"P{n}", "FM"[n % 2], f"19{n}-02-13") for n in PEOPLE]),
        "gabe": ("pat_nr stoff soll ist", rows),
        "vorrat": ("pat_nr stoff zeit", [row[:3] for row in rows]),
    }
    asked = [(one.about, one.topic, one.default) for one in Drafted(tmp_path, tables).pack.questions()]
    assert sorted(asked) == [("gabe", "tables", None), ("gabe", "time columns", None), ("vorrat", "tables", None)]


def test_a_status_that_would_void_most_doses_has_no_default(tmp_path):
    doses = [(f"P{n}", DRUGS[n % 3], "2020-03-14 08:00", "Confirmed" if n > 20 else "Applied") for n in PEOPLE]
    tables = {
        "patient": ("pat_id sex dob", [(f"P{n}", "FM"[n % 2], f"19{n}-02-13") for n in PEOPLE]),
        "mar": ("pat_id drug given_at action", doses),
    }
    assert Drafted(tmp_path, tables).without_default["mar.action"][0] == "leave out Confirmed"


def test_tests_of_one_name_are_asked_about_and_an_explained_status_voids_a_row(tmp_path):
    tables = {
        "patient": ("pat_id sex dob", [(f"P{n}", "FM"[n % 2], f"19{n}-02-13") for n in PEOPLE]),
        "labs": (
            "pat_id drawn_at test_code test_name value unit xyzq_status",
            [(f"P{n}", "2020-03-14", f"C{n % 2}", "Creatinine", 1.5, "mg/dL", 9 if n < 22 else 2) for n in PEOPLE],
        ),
    }
    site = Drafted(tmp_path, tables, "## labs\n\n- xyzq_status: 2 = final, 9 = cancelled\n")
    assert site.facts.cautions["namesakes of creatinine in labs"].asks
    assert site.rows("measurement", "patient") == {(f"P{n}",) for n in range(22, 40)}


@pytest.fixture(scope="module")
def stays(tmp_path_factory):
    outcomes = {10: ("Expired", ""), 11: ("Expired", "Expired"), 12: ("Alive", "Expired")}
    tables = {
        "stays": (
            "stay_id person_id sex age unit_discharge_offset_min hospital_discharge_offset_min unit_discharge_status "
            "hospital_discharge_status",
            [
                (f"S{n}", f"P{n // 2}", "FM"[n % 2], n + 30, 1440, 2880, *outcomes.get(n, ("Alive",) * 2))
                for n in PEOPLE
            ],
        ),
        "infusions": (
            "stay_id offset_min drug rate amount",
            [(f"S{n}", 60, DRUGS[n % 3], 5 * (n > 12), 250) for n in PEOPLE],
        ),
        "vitals": (
            "stay_id offset_min name value",
            [(f"S{n}", 30, "Weight (Lbs)", 130 + n) for n in PEOPLE],
        ),
    }
    return Drafted(tmp_path_factory.mktemp("stays"), tables)


def test_a_death_in_the_unit_counts_at_the_units_discharge_whatever_the_hospital_says(stays):
    days = {"S10": 2, "S11": 2, "S12": 3}
    assert stays.rows("death", "patient", "time") == {(stay, datetime(2000, 7, day)) for stay, day in days.items()}


def test_a_full_bag_at_a_rate_of_zero_is_no_dose(stays):
    assert stays.rows("drug", "patient") == {(f"S{n}",) for n in range(13, 40)}


def test_a_unit_in_a_tests_name_is_its_unit(stays):
    assert stays.facts.holds["results_in_vitals"]["body weight"].unit == "Lbs"


def test_a_pack_whose_patient_is_a_stay_passes_its_check(stays):
    with closing(connect(stays.source)) as engine:
        assert [one for one in check(engine, stays.library)[0] if one.level == "error"] == []
