"""Studies on a small FHIR export, with the `fhir` pack."""

import pytest
from resources import ICD10, LOINC, NOON, SNOMED, amount, coded, event, export, opened_once, resource
from tiny import F, T, U, cohort, flags, protocol, rows, warnings

from vtharness.contracts.errors import InputError
from vtharness.knowledge.packs import load_library
from vtharness.study.study import Study

pytestmark = pytest.mark.slow

EARLIER = "2020-06-01T08:00:00-04:00"


@pytest.fixture(autouse=True)
def _opened_once():
    with opened_once():
        yield


def dose(name, patient, drug, time=NOON, status="completed", **elements):
    concept = coded(("http://www.nlm.nih.gov/research/umls/rxnorm", "1"), ("http://site/drugs", "2"), text=drug)
    elements |= {"effectiveDateTime": time, "status": status, "medicationCodeableConcept": concept}
    return event("MedicationAdministration", name, patient, **elements)


def creatinine(name, patient, value, time=EARLIER, codes=("2160-0",), shown="Creatinine", **more):
    code = coded(*((LOINC if "-" in one else "http://site/tests", one, shown) for one in codes))
    return event(
        "Observation", name, patient, code=code, effectiveDateTime=time, valueQuantity=amount(value, "mg/dL", **more)
    )


def run(folder, *resources, skills=(), accept_defaults=False, **parts):
    patients = [resource("Patient", n, birthDate="1960-06-02", gender="male") for n in (1, 2, 3)]
    arms = [dose(n, n, drug) for n, drug in enumerate(("enoxaparin", "heparin", "heparin"), 1)]
    (folder / "protocol.md").write_text(protocol(**parts))
    source = export(folder / "export", *patients, *arms, *resources)
    return Study.run(
        folder / "protocol.md", source=source, out=folder / "study", skills=skills, accept_defaults=accept_defaults
    )


def test_several_codings_count_once_and_what_is_left_out_is_said(tmp_path):
    study = run(
        tmp_path,
        dose("refused", 2, "enoxaparin", EARLIER, "not-done"),
        *(dose(f"m{n}", n, "morphine", EARLIER, dosage={"dose": amount(10 * n, "mg")}) for n in (1, 2)),
        creatinine("a", 1, 3, codes=("7", "2160-0", "14682-9")),
        creatinine("b", 1, 1, "2020-06-01T09:00:00Z"),
        creatinine("c", 2, 2, comparator=">"),
        creatinine("d", 3, 9, codes=("2161-8",), shown="Creatinine in Urine"),
        accept_defaults=True,
        include=[
            "Mean creatinine below 2.1 mg/dL in the 2 days before time zero",
            "Any creatinine above 2 mg/dL in the 6 hours before time zero",
            "Morphine given at a dose of at least 15 mg per dose in the 2 days before time zero",
        ],
        exclude=["At least 2 doses of morphine given in the 2 days before time zero"],
    )
    assert cohort(study) == {
        n: (arm, "2020-06-01 12:00") for n, arm in enumerate(("Enoxaparin", "Heparin", "Heparin"), 1)
    }
    assert flags(study) == {"I1": [T, U, U], "I2": [T, T, U], "I3": [F, T, F], "E1": [F, F, F]}
    assert "In the source: 1 row of MedicationAdministration left out as not-done." in warnings(study)
    assert not study.status().stale
    assert study.replay()
    assert any("morphine" in str(one) for one in study.explain(2))
    with pytest.raises(InputError, match="FHIR files"):
        study.sql("postgres")
    export(tmp_path / "export", resource("Patient", 4))
    assert study.status().stale


def asked(study):
    return {one.topic: one for one in study.questions()}


def test_a_partial_date_a_dose_with_no_hour_and_an_absent_type_are_questions(tmp_path):
    onsets = {1: "2019", 2: "2020", 3: "2020-06-01"}
    conditions = (event("Condition", n, n, code=coded((ICD10, "I50.9")), onsetDateTime=at) for n, at in onsets.items())
    exclude = [
        "Heart failure (ICD-10 I50) in the 365 days before time zero",
        "Any platelet count below 100 K/uL in the 2 days before time zero",
    ]
    found = asked(study := run(tmp_path, *conditions, dose("dated", 1, "enoxaparin", "2020-05-31"), exclude=exclude))
    partial, hour, absent = (
        found[one] for one in ("partial dates", "time zero without an hour", "source of platelets")
    )
    assert partial.default is None and "Heart failure" in partial.text
    assert hour.default == "the start of their day" and "lacks the table observation" in absent.text
    for answers, met, noon in (
        ({partial.id: "no time", hour.id: hour.default, absent.id: "waive"}, [F, F, F], "12:00"),
        ({partial.id: "the last day"}, [T, F, F], "12:00"),
        ({partial.id: "the first day", hour.id: "dates for every patient"}, [F, T, F], "00:00"),
    ):
        study.answer(answers)
        assert flags(study)["E1"] == met
        assert [cohort(study)[n][1] for n in (1, 2)] == ["2020-05-31 00:00", f"2020-06-01 {noon}"]
    assert not study.status().stale


def test_what_may_be_a_test_a_drug_or_a_stay_is_asked_about(tmp_path):
    study = run(
        tmp_path,
        creatinine("serum", 1, 3),
        creatinine("blood", 2, 3, codes=("38483-4",)),
        creatinine("local", 3, 3, codes=("7",)),
        dose("misspelt", 3, "enoxeparin", EARLIER),
        event("Encounter", 1, period={"start": EARLIER}, **{"class": {"code": "4", "display": "Inpatient"}}),
        event("Encounter", 2, 2, period={"start": EARLIER}, **{"class": {"code": "3", "display": "Hospital Visit"}}),
        event("Condition", 1, code=coded((SNOMED, "84114007")), onsetDateTime=EARLIER),
        exclude=[
            "eGFR below 60 mL/min/1.73m2 in the 2 days before time zero",
            "In hospital at time zero",
            "History of heart failure (ICD-10 I50)",
        ],
    )
    found = asked(study)
    assert {topic: one.default for topic, one in found.items()} == {
        "brand names of enoxaparin": "leave them out",
        "specimens of eGFR": "count them",
        "namesakes of eGFR": None,
        "encounter classes of hospital": None,
        "source of heart failure": None,
    }
    assert "38483-4 Creatinine [mg/dL] (1 row)" in found["specimens of eGFR"].text
    assert "3 Hospital Visit (1 row)" in found["encounter classes of hospital"].text
    assert "by ICD10CM codes" in found["source of heart failure"].text
    said = {"namesakes of eGFR": "count them", "source of heart failure": "waive"}
    study.answer({one.id: said.get(topic, "leave them out") for topic, one in found.items()})
    assert flags(study) == {"E1": [T, U, T], "E2": [T, F, F], "E3": [U, U, U]}


def test_follow_up_ends_at_the_last_visit_or_death_in_the_zone_that_a_skill_names(tmp_path):
    def visit(patient, start):
        elements = {"status": "finished", "period": {"start": start}, "class": {"code": "AMB"}}
        return event("Encounter", patient, patient, **elements)

    died = resource("Patient", 2, meta={"versionId": "2"}, deceasedDateTime="2020-06-21")
    visits = visit(1, "2020-06-11T09:00:00-04:00"), visit(2, EARLIER), visit(3, "2021-01-01")
    (skill := tmp_path / "pack" / "zone").mkdir(parents=True)
    head = "---\nname: zone\ndescription: The zone.\nmetadata: {extends: fhir}\n---\n"
    (skill / "SKILL.md").write_text(f"{head}## Grounding\n```yaml\ndates: {{zone: Europe/London}}\n```\n")
    study = run(tmp_path, died, *visits, skills=[skill.parent], outcomes=["Death within 90 days"], accept_defaults=True)
    assert cohort(study)[1] == ("Enoxaparin", "2020-06-01 17:00")
    assert sorted(rows(study, "follow_up", "patient_id days ended_by")) == [
        ("1", 10, "end of observation"),
        ("2", 20, "outcome"),
        ("3", 90, "horizon"),
    ]


@pytest.mark.parametrize("named", [["mimic-fhir"], ["fhir", "mimic-fhir"], ["mimic-fhir", "fhir"]])
def test_a_pack_loads_after_the_one_that_it_extends(named):
    assert load_library(named).packs == ("clinical", "fhir", "mimic-fhir")
