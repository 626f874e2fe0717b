"""Generated covariates, from a site's tables to each patient's values. Time zero is 2020-06-01, at noon."""

import json
import os
from pathlib import Path

import duckdb
import pytest
from studies import statements, tables_read
from tiny import question

from vtharness import Study
from vtharness.contracts.errors import VtharnessError
from vtharness.study.generated import names_key

DATA = os.environ.get("VTHARNESS_DATA")
DEATH = {"kind": "exists", "events": {"concepts": [{"domain": "death", "name": "death"}]}}
CONCEPTS = """
    concept_id | concept_name     | domain_id   | vocabulary_id | concept_class_id | concept_code
    14         | Warfarin tablet  | Drug        | RxNorm        | Clinical Drug    | 914
    15         | Heparin vial     | Drug        | RxNorm        | Clinical Drug    | 915
    16         | Antithrombotics  | Drug        | ATC           | ATC 3rd          | B01A
    17         | aspirin          | Drug        | RxNorm        | Ingredient       | 917
    21         | Heart failure    | Condition   | SNOMED        | Clinical Finding | 84114007
    23         | Heart disease    | Condition   | SNOMED        | Clinical Finding | 56265001
    41         | Creatinine       | Measurement | LOINC         | Lab Test         | 2160-0
    51         | mg per deciliter | Unit        | UCUM          | Unit             | mg/dL
    """
LINKS = ((13, 14), (14, 14), (12, 15), (16, 11), (16, 12), (16, 13), (16, 14), (16, 15), (23, 21), (99, 21), (17, 17))


def days(before, **more):
    start = {"offset": {"amount": -before, "unit": "days"}, "inclusive": True}
    return {"start": start, "end": {"inclusive": True}, **more}


def contract(analysis, drugs=("enoxaparin", "heparin")):
    return {
        "arms": [
            {"name": one, "events": {"concepts": [{"domain": "drug", "name": one}], "records": ["given"]}}
            for one in drugs
        ],
        "time_zero": {"kind": "first_use"},
        "outcomes": [{"id": "O1", "rule": DEATH, "horizon": {"amount": 365, "unit": "days"}}],
        "analysis": analysis,
    }


def started(site, analysis, **options):
    """The site's helper writes the tables, and the contract is run on them."""
    folder = site.start(accept_defaults=True).path.parent
    (folder / "protocol.yaml").write_text(json.dumps(contract(analysis)))
    return Study.run(folder / "protocol.yaml", source=site.source, out=folder / "own", skills=site.skills, **options)


def values(study):
    """For each family: {name: {patient: value}}"""
    key = study.revision.state.results.analysed.generated
    found = [{} for _ in study.contracts().analysis.generated.families]
    with duckdb.connect(study.path / "study.duckdb", read_only=True) as db:
        tables = f"results.r_{key} JOIN results.r_{names_key(key)} USING (covariate)"
        for family, name, patient, value in db.sql(f"SELECT family, name, patient_id, value FROM {tables}").fetchall():
            assert found[family].setdefault(name.partition(" (")[0], {}).setdefault(int(patient), [value]) == [value]
    return [{name: {who: cell for who, (cell,) in cells.items()} for name, cells in one.items()} for one in found]


@pytest.mark.files_only
def test_every_family_on_omop_without_the_study_drugs(omop):
    omop.enrol(4)
    omop.add(
        concept=CONCEPTS,
        concept_ancestor=[{"ancestor_concept_id": above, "descendant_concept_id": below} for above, below in LINKS],
        person="person_id | gender_concept_id | year_of_birth\n1 | 8507 | 1956\n2 | 8532 | 1955\n3 | 0 |",
        drug_exposure="""
            person_id | drug_concept_id | drug_exposure_start_date | drug_exposure_end_date
            1         | 14              | 2020-05-02               | 2020-05-31
            2         | 14              | 2020-01-01               | 2020-06-01
            2         | 15              | 2020-06-01               |
            3         | 14              | 2020-06-02               |
            3         | 17              | 2020-05-20               |
            4         | 0               | 2020-05-20               |
            4         | 13              | 2020-05-01               |
            """,
        condition_occurrence="""
            person_id | condition_concept_id | condition_start_date
            1         | 21                   | 2020-06-01
            2         | 21                   | 2011-01-01
            """,
        measurement="""
            person_id | measurement_concept_id | measurement_date | value_as_number | unit_concept_id
            1         | 41                     | 2020-05-10       | 9               | 51
            1         | 41                     | 2020-05-11       | 1               | 51
            1         | 41                     | 2020-05-11       | 1               | 51
            1         | 41                     | 2020-05-11       | 2               | 51
            1         | 41                     | 2020-06-02       | 7               | 51
            2         | 41                     | 2020-05-11       | 0               | 51
            3         | 41                     | 2020-05-11       |                 |
            """,
        visit_occurrence="""
            visit_occurrence_id | person_id | visit_concept_id | visit_start_date
            1                   | 1         | 9202             | 2020-05-11
            2                   | 1         | 9202             | 2020-05-11
            3                   | 1         | 9201             | 2020-05-12
            """,
    )
    running = {"start": {"inclusive": True}, "end": {"inclusive": True}, "holds": "any_part"}
    expected = [
        ({"of": "age_group"}, {"60 to 64": {1: 1}, "65 to 69": {2: 1}}),
        ({"of": "sex"}, {"male": {1: 1}, "female": {2: 1}}),
        ({"of": "month"}, {"6": dict.fromkeys(range(1, 5), 1)}),
        ({"of": "drug", "window": days(30)}, {"Warfarin tablet": {1: 1}}),
        (
            {"of": "drug", "window": days(31), "grouped": True},
            {"warfarin": {1: 1, 4: 1}, "Antithrombotics": {1: 1, 4: 1}},
        ),
        ({"of": "drug", "window": running}, {"Warfarin tablet": {2: 1}}),
        ({"of": "diagnosis"}, {"Heart failure": {2: 1}}),
        ({"of": "diagnosis", "window": days(30), "grouped": True}, {"Heart failure": {1: 1}, "Heart disease": {1: 1}}),
        ({"of": "measurement", "window": days(30)}, {"Creatinine": {1: 1, 2: 1, 3: 1}}),
        ({"of": "measurement_value", "window": days(30)}, {"Creatinine": {1: 1.5, 2: 0}}),
        ({"of": "visit_count", "window": days(30)}, {"visits": {1: 2}}),
    ]
    lacking = [{"of": "race"}, {"of": "device"}, {"of": "diagnosis", "primary": True}]
    asked = {"families": [*(one for one, _ in expected), *lacking], "without": [{"domain": "drug", "name": "aspirin"}]}
    study = started(omop, {"generated": asked}, accept_defaults=True)
    (gaps,) = [one.question for one in study.revision.state.answered if "generated" in one.question.topic]
    assert all(words in gaps.text for words in ("race", "device", "primary diagnosis"))
    assert values(study) == [found for _, found in expected]
    rows = {one["covariate"]: one for one in study.product("generated_covariates").to_pylist()}
    value = "Creatinine (LOINC 2160-0) in mg/dL [latest value in the 30 days up to time zero]"
    assert [rows[name]["mean_before_comparator"] for name in (value, f"having {value}")] == [0, 0.5]

    with statements() as seen:
        study.revise("inclusion", "Male sex")
    assert study.findings().designs[0].design.n_before.treated == 1 and tables_read(seen) == {"person"}
    assert "generated covariates" not in study.revision.redone
    study.replay()
    with (study.path.parent / "source/measurement.csv").open("a") as file:
        file.write("9,1,41,2020-05-30,,3,51,,,\n")
    assert "generated covariates" in study.status().stale
    with pytest.raises(VtharnessError, match="differs from the record in generated covariates"):
        study.replay()


@pytest.mark.slow
def test_on_mimic_nothing_that_is_known_only_later_counts(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions="""
            subject_id | hadm_id | admittime        | dischtime
            1          | 10      | 2020-03-01 08:00 | 2020-03-05 08:00
            1          | 11      | 2020-05-30 08:00 | 2020-06-09 08:00
            """,
        diagnoses_icd="subject_id | hadm_id | icd_code | icd_version\n1 | 10 | I509 | 10\n1 | 11 | K922 | 10",
        procedures_icd="""
            subject_id | hadm_id | chartdate  | icd_code | icd_version
            1          | 11      | 2020-05-31 | 3893     | 9
            1          | 11      | 2020-06-01 | 9604     | 9
            """,
        emar="""
            subject_id | charttime        | medication
            1          | 2020-06-01 11:59 | Warfarin
            2          | 2020-06-01 12:01 | Warfarin
            """,
    )
    study = started(mimic, {"generated": {}}, accept_defaults=True)
    found = {name: set(cells) for family in values(study) for name, cells in family.items()}
    assert found == {name: {1} for name in ("ICD10CM I509", "any in ICD10CM I50", "ICD9Proc 3893", "warfarin")}
    assert "This site shifts each patient's dates: year of time zero; month" in " ".join(study.report().split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("analysis", "said"),
    [
        ({"generated": {"families": [{"of": "drug", "window": {"start": {"inclusive": True}}}]}}, "past time zero"),
        ({"generated": {"families": [{"of": "sex"}]}, "adjustment": "regression"}, "too many for an outcome model"),
        (
            {"covariates": [{"name": "Race", "rule": {"kind": "category", "of": "race"}}]},
            "where this site records race",
        ),
    ],
)
def test_what_cannot_be_done_is_a_question(tiny, analysis, said):
    tiny.enrol(2)
    tiny.add(deaths="patient | time\n1 | 2020-07-01 12:00")
    asked = question(started(tiny, analysis))
    assert said in asked.text and asked.default == "make no estimate"


def on_a_sample(folder, sample, protocol):
    (folder / "protocol.yaml").write_text(json.dumps(protocol))
    return Study.run(folder / "protocol.yaml", source=Path(DATA) / sample, out=folder / "study", accept_defaults=True)


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the folder of public samples")
def test_on_the_mimic_demo_no_covariate_is_a_study_drug_in_any_kind_of_record(tmp_path):
    protocol = contract({"generated": {}, "folds": 3}, ("pantoprazole", "famotidine"))
    names = on_a_sample(tmp_path, "mimic-iv-demo", protocol).product("generated_covariates")["covariate"].to_pylist()
    assert any("propofol" in name for name in names)
    assert not [name for name in names for word in ("pantopra", "famotid", "225910", "225907") if word in name.lower()]


@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the folder of public samples")
def test_five_strata_on_eunomia_fall_in_the_interval_that_the_book_of_ohdsi_publishes(tmp_path):
    words = (Path(DATA).parent / "acceptance/cases/eunomia-gi-bleed/protocol.md").read_text()
    analysis = "Cox model with Breslow ties, stratified into 5 propensity score strata, with generated covariates."
    (tmp_path / "protocol.md").write_text(f"{words.partition('## Analysis')[0]}## Analysis\n{analysis}\n")
    study = Study.run(tmp_path / "protocol.md", source=Path(DATA) / "eunomia", out=tmp_path / "study")
    (found,) = study.findings().headlines("O1")
    assert found.analysis == "adjusted" and 0.92 < found.estimate.estimate < 1.40
    # The crude ratio, 1.35, is inside that interval too.
    assert found.estimate.lower < 1 and found.estimate.estimate < 1.25
    rows = study.findings().designs[0].design.generated.rows
    assert max(abs(one.smd_after) for one in rows) < 0.11 < 0.2 < max(abs(one.smd_before) for one in rows)
