"""Studies on a small FHIR export, with the `fhir` pack."""

import pytest
from resources import ICD10, LOINC, NOON, SNOMED, amount, coded, event, export, resource
from tiny import F, T, U, answer, cohort, flags, protocol, question, warnings

from vtharness.contracts.errors import InputError
from vtharness.knowledge.packs import load_library
from vtharness.study.study import Study

pytestmark = pytest.mark.slow

EARLIER = "2020-06-01T08:00:00-04:00"


def dose(name, patient, drug, time=NOON, status="completed", **elements):
    concept = coded(("http://www.nlm.nih.gov/research/umls/rxnorm", "1"), ("http://site/drugs", "2"), text=drug)
    elements |= {"effectiveDateTime": time, "status": status, "medicationCodeableConcept": concept}
    return event("MedicationAdministration", name, patient, **elements)


def creatinine(name, patient, value, time=EARLIER, codes=("2160-0",), **more):
    code = coded(*((LOINC, one, "Creatinine") for one in codes))
    return event(
        "Observation", name, patient, code=code, effectiveDateTime=time, valueQuantity=amount(value, "mg/dL", **more)
    )


def run(folder, *resources, skills=(), **parts):
    patients = [resource("Patient", n, birthDate="1960-06-02") for n in (1, 2, 3)]
    arms = [dose(n, n, drug) for n, drug in enumerate(("enoxaparin", "heparin", "heparin"), 1)]
    (folder / "protocol.md").write_text(protocol(**parts))
    source = export(folder / "export", *patients, *arms, *resources)
    return Study.run(folder / "protocol.md", source=source, out=folder / "study", skills=skills)


def test_several_codings_count_once_and_what_is_left_out_is_said(tmp_path):
    study = run(
        tmp_path,
        dose("refused", 2, "enoxaparin", EARLIER, "not-done"),
        *(dose(f"m{n}", n, "morphine", EARLIER, dosage={"dose": amount(10 * n, "mg")}) for n in (1, 2)),
        creatinine("a", 1, 3, codes=("2160-0", "14682-9")),
        creatinine("b", 1, 1, "2020-06-01T09:00:00Z"),
        creatinine("c", 2, 2, comparator=">"),
        creatinine("d", 3, 9, codes=("12345-6",)),
        include=[
            "Mean creatinine below 2.1 mg/dL in the 2 days before time zero",
            "Any creatinine above 2 mg/dL in the 6 hours before time zero",
            "Morphine given at a dose of at least 15 mg per dose in the 2 days before time zero",
        ],
        exclude=["At least 2 doses of morphine given in the 2 days before time zero"],
    )
    answer(study, "keep")  # Nobody meets all three.
    assert cohort(study) == {
        n: (arm, "2020-06-01 12:00") for n, arm in enumerate(("Enoxaparin", "Heparin", "Heparin"), 1)
    }
    assert flags(study) == {"I1": [T, U, U], "I2": [T, T, U], "I3": [F, T, F], "E1": [F, F, F]}
    assert "In the source: 1 row of MedicationAdministration left out as not-done." in warnings(study)
    assert any("other codes have its name" in one and "12345-6" in one for one in warnings(study))
    assert not study.status().stale
    assert study.replay()
    assert any("morphine" in str(one) for one in study.explain(2))
    with pytest.raises(InputError, match="FHIR files"):
        study.sql("postgres")
    (tmp_path / "export" / "more.ndjson").write_text('{"resourceType": "Patient", "id": "4"}')
    assert study.status().stale


def test_a_partial_date_is_a_question_with_no_default(tmp_path):
    onsets = {1: "2019", 2: "2020", 3: "2020-06-01"}
    conditions = (event("Condition", n, n, code=coded((ICD10, "I50.9")), onsetDateTime=at) for n, at in onsets.items())
    study = run(tmp_path, *conditions, exclude=["Heart failure (ICD-10 I50) in the 365 days before time zero"])
    assert question(study).default is None and "Heart failure" in question(study).text
    for option, met in {"no time": [F, F, F], "last day": [T, F, F]}.items():
        assert flags(answer(study, option)) == {"E1": met}
        study.undo()
    assert flags(answer(study, "first day")) == {"E1": [F, T, F]}
    assert cohort(study)[1][1] == "2020-06-01 12:00"
    assert not study.status().stale


def test_a_dose_with_only_a_date_makes_time_zero_a_date_and_an_absent_type_can_be_waived(tmp_path):
    criterion = "Any platelet count below 100 K/uL in the 2 days before time zero"
    study = run(tmp_path, dose("dated", 1, "enoxaparin", "2020-05-01"), exclude=[criterion])
    assert "lacks the table observation" in question(study).text
    study.answer({question(study).id: "waive"})
    assert [time for _, time in map(cohort(study).get, (1, 2))] == ["2020-05-01 00:00", "2020-06-01 00:00"]
    assert any("a date but no time of day" in one for one in warnings(study))


def test_codes_of_a_system_that_the_export_lacks_are_a_question_with_no_default(tmp_path):
    failure = event("Condition", 1, code=coded((SNOMED, "84114007")), onsetDateTime=EARLIER)
    study = run(tmp_path, failure, exclude=["History of heart failure (ICD-10 I50)"])
    assert question(study).default is None and "by ICD10CM codes" in question(study).text


def test_a_skill_may_name_the_zone_that_offsets_are_converted_to(tmp_path):
    (skill := tmp_path / "pack" / "zone").mkdir(parents=True)
    head = "---\nname: zone\ndescription: The zone.\nmetadata: {extends: fhir}\n---\n"
    (skill / "SKILL.md").write_text(f"{head}## Grounding\n```yaml\ndates: {{zone: Europe/London}}\n```\n")
    assert cohort(run(tmp_path, skills=[skill.parent]))[1] == ("Enoxaparin", "2020-06-01 17:00")


@pytest.mark.parametrize("named", [["mimic-fhir"], ["fhir", "mimic-fhir"], ["mimic-fhir", "fhir"]])
def test_a_pack_loads_after_the_one_that_it_extends(named):
    assert load_library(named).packs == ("clinical", "fhir", "mimic-fhir")
