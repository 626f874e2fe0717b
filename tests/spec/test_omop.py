"""OMOP: every row and every clinical concept id is invented. Time zero is 2020-06-01, and 13 is warfarin."""

import pytest
from tiny import F, T, U, answer, cohort, flags, question

from vtharness.contracts.errors import InputError

CONCEPTS = """
    concept_id | concept_name            | domain_id   | vocabulary_id | concept_class_id | concept_code
    14         | Brandname 5 mg tablet   | Drug        | RxNorm        | Branded Drug     | 914
    15         | warfarin test strip     | Drug        | RxNorm        | Clinical Drug    | 915
    21         | Heart failure           | Condition   | SNOMED        | Clinical Finding | 84114007
    22         | Acute heart failure     | Condition   | SNOMED        | Clinical Finding | 56675007
    23         | Heart disease           | Condition   | SNOMED        | Clinical Finding | 56265001
    24         | Heart failure, unstated | Condition   | ICD10CM       | 4-char code      | I50.9
    31         | Appendectomy            | Procedure   | SNOMED        | Procedure        | 80146002
    32         | Keyhole appendectomy    | Procedure   | SNOMED        | Procedure        | 6025007
    41         | A serum test            | Measurement | LOINC         | Lab Test         | 2160-0
    42         | Creatinine              | Measurement | LOINC         | Lab Test         | 2161-8
    51         | milligram per deciliter | Unit        | UCUM          | Unit             | mg/dL
    52         | micromole per liter     | Unit        | UCUM          | Unit             | umol/L
    """
ANCESTRY = "ancestor_concept_id | descendant_concept_id\n13 | 14\n23 | 21\n23 | 22\n21 | 22\n31 | 32"


@pytest.fixture(autouse=True)
def vocabulary(omop):
    omop.add(concept=CONCEPTS, concept_ancestor=ANCESTRY)


def test_birth_and_sex_and_a_missing_month_or_day_counts_as_1(omop):
    omop.enrol(6)
    omop.add(
        person="""
        person_id | gender_concept_id | year_of_birth | month_of_birth | day_of_birth
        1         | 8532              | 2002          | 12             | 31
        2         | 8507              | 2002          | 6              | 2
        3         | 0                 | 2002          | 6              |
        4         |                   | 2002          | 7              |
        5         | 8532              | 2002          |                |
        6         | 8507              |               |                |
        """
    )
    omop.check({"Aged 18 or older": [F, F, T, F, T, U], "Female": [T, F, U, U, T, F], "Male": [F, T, U, U, F, T]})


def test_the_date_is_the_clock_and_ids_may_be_64_bit_hashes(omop):
    """Patient 3 has both drugs on one date. The two long ids are one number as floats."""
    omop.dose(9223372036854775807, "enoxaparin", "2020-06-01 09:00")
    omop.dose(9223372036854775806, "heparin", "2020-06-01 09:00")
    omop.dose(-9223372036854775807, "heparin", "2020-06-01 23:00")
    omop.dose(-9223372036854775807, "enoxaparin", "2020-06-02 01:00")
    omop.dose(3, "enoxaparin", "2020-06-01 01:00")
    omop.dose(3, "heparin", "2020-06-01 23:00")
    assert cohort(omop.run()) == {
        9223372036854775807: ("Enoxaparin", "2020-06-01 00:00"),
        9223372036854775806: ("Heparin", "2020-06-01 00:00"),
        -9223372036854775807: ("Heparin", "2020-06-01 00:00"),
    }


def test_a_window_in_hours_is_a_question_that_offers_the_datetime_columns(omop):
    omop.enrol(2)
    omop.add(
        drug_exposure="""
        person_id | drug_exposure_start_date | drug_exposure_start_datetime
        1         | 2020-06-01               | 2020-06-01 06:00
        2         | 2020-06-01               | 2020-06-01 05:59
        """
    )
    study = omop.start(include=["Warfarin given in the 6 hours before time zero"], accept_defaults=True)
    (option,) = question(study).options
    assert flags(answer(study, option)) == {"I1": [T, F]}


def test_an_ingredient_is_itself_and_its_descendants_and_orders_are_not_told_from_doses(omop):
    """As in the samples, the row id repeats and the visit is absent."""
    omop.enrol(4)
    omop.add(
        drug_exposure="""
        drug_exposure_id | person_id | drug_concept_id | drug_exposure_start_date | visit_occurrence_id
        1                | 1         | 13              | 2020-05-31               | 999
        1                | 2         | 14              | 2020-05-31               | 999
        1                | 3         | 15              | 2020-05-31               | 999
        1                | 4         | 13              | 2020-06-01               | 999
        """
    )
    expected = {f"Warfarin {verb} before time zero": [T, T, F, F] for verb in ("given", "ordered", "use")}
    omop.check(expected | {"Warfarin on or before time zero": [T, T, F, T]})


@pytest.mark.parametrize("ancestry", ["absent", "empty"])
def test_without_ancestry_an_ingredient_is_a_question(omop, ancestry):
    omop.enrol(2)
    omop.tables["concept_ancestor"] = []
    if ancestry == "absent":
        omop.drop("concept_ancestor")
    asked = omop.start().questions()
    assert asked and all("descendants" in one.text for one in asked)


def test_snomed_codes_include_descendants_and_icd_codes_match_the_source_concept(omop):
    omop.enrol(4)
    omop.add(
        condition_occurrence="""
        person_id | condition_concept_id | condition_source_concept_id
        1         | 21                   | 0
        2         | 22                   | 24
        3         | 23                   |
        4         | 0                    | 24
        """,
        procedure_occurrence="person_id | procedure_concept_id\n1 | 31\n3 | 32",
    )
    omop.check(
        {
            "History of heart failure (SNOMED 84114007)": [T, T, F, F],
            "History of heart failure (ICD-10 I50)": [F, T, F, T],
            "History of appendectomy (SNOMED 80146002)": [T, F, T, F],
        }
    )


def test_labs_go_by_loinc_code_with_unit_operator_and_upper_limit(omop):
    """Patient 2's operator has an id beyond 32 bits, patient 4's result is "<2", and patient 5's is of urine."""
    omop.enrol(5)
    omop.add(
        measurement="""
        person_id | measurement_concept_id | value_as_number | unit_concept_id | operator_concept_id | range_high
        1         | 41                     | 2               | 51              | 4172703             | 1.2
        2         | 41                     | 176.8           | 52              | 3000000003          | 80
        3         | 41                     | 176.7           | 52              |                     | 110
        4         | 41                     | 2               | 51              | 4171756             | 1.2
        5         | 42                     | 90              | 51              |                     | 1.2
        """
    )
    omop.check(
        {
            "Creatinine of at least 2 mg/dL before time zero": [T, T, F, F, U],
            "Creatinine above 1 mg/dL before time zero": [T, T, T, U, U],
            "Creatinine above 2 x ULN before time zero": [F, T, F, F, U],
        }
    )


def test_prior_observation_needs_a_covering_period_and_first_use_does_not(omop):
    """Patient 4 has no period, and the period of 99 has no person."""
    omop.enrol(4)
    omop.add(
        observation_period="""
        person_id | observation_period_start_date | observation_period_end_date
        1         | 2019-06-02                    | 2020-06-01
        2         | 2019-06-03                    | 2021-01-01
        3         | 2010-01-01                    | 2020-05-31
        99        | 2010-01-01                    | 2021-01-01
        """
    )
    omop.check({"At least 365 days of prior observation": [T, F, F, F]})


def test_death_is_the_death_date(omop):
    """The landmark is 2020-06-07."""
    omop.enrol(3)
    omop.add(
        condition_occurrence="person_id | condition_concept_id\n1 | 21\n2 | 21\n3 | 21",
        death="person_id | death_date\n1 | 2020-06-07\n2 | 2020-06-08",
    )
    study = omop.run(time_zero="7 days after the first diagnosis of heart failure (SNOMED 84114007).")
    assert cohort(study) == {2: ("Heparin", "2020-06-07 00:00"), 3: ("Enoxaparin", "2020-06-07 00:00")}


def test_tables_and_columns_that_a_protocol_does_not_need_may_be_absent(omop):
    omop.enrol(2)
    omop.add(person="person_id | year_of_birth\n1 | 2002\n2 | 2003")
    omop.keep_only("person", "drug_exposure", "concept", "concept_ancestor")
    omop.drop("person.month_of_birth", "person.day_of_birth", "person.gender_concept_id")
    needed = {"person_id", "drug_concept_id", "drug_exposure_start_date"}
    omop.drop(*(f"drug_exposure.{column}" for column in set(omop.schema["drug_exposure"].split()) - needed))
    omop.check({"Aged 18 or older": [T, F]})


@pytest.mark.parametrize("needed", ["concept", "observation_period", "person.year_of_birth"])
def test_a_needed_table_or_column_that_is_absent_is_named(omop, needed):
    omop.enrol(2)
    omop.drop(needed)
    with pytest.raises(InputError) as error:
        omop.run(include=["Aged 18 or older", "At least 365 days of prior observation"])
    assert all(name in str(error.value) for name in needed.split("."))
