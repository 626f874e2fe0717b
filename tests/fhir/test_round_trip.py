import pytest
from fhir_server import seed
from fhir_server.front import Reply
from fhir_server.pushing import arms_on, confirmed, written
from studies import OLDER, document

from vtharness.fhir.elements import reference_to

pytestmark = pytest.mark.slow

# Year of birth, drug, and whether it was given.
PEOPLE = {
    "old-e": (1940, "Enoxaparin", "completed"),
    "old-h": (1945, "Heparin", "completed"),
    "middle-e": (1970, "Enoxaparin", "completed"),
    "young-h": (2000, "Heparin", "completed"),
    "refused": (1940, "Heparin", "not-done"),
}


NUMBERED = """---
name: fhir-medications
description: Patients are known by their record number.
metadata: {extends: fhir}
---
## Grounding
```yaml
bindings:
  doses:
    kind: drug
    records: [given]
    table: medication_administration
    steps: [{join: patient_identifier, alias: number, match: number.patient = patient, required: true}]
    fields: {patient: number.value, time: time, name: name}
```
"""


def records():
    for drug in ("Enoxaparin", "Heparin"):
        yield {"resourceType": "Medication", "id": drug, "code": {"text": drug}}
    for name, (year, drug, status) in PEOPLE.items():
        yield {"resourceType": "Patient", "id": name, "birthDate": f"{year}-01-01", "gender": "female"}
        yield {
            "resourceType": "MedicationAdministration",
            "id": name,
            "status": status,
            "subject": {"reference": f"Patient/{name}"},
            "medicationReference": {"reference": f"Medication/{drug}"},
            "effectiveDateTime": "2021-03-05T09:00:00Z",
        }


def test_from_a_server_to_a_cohort_and_back(cli, medplum, front, tmp_path):
    seed(medplum, list(records()))
    source, study, protocol = tmp_path / "pulled", tmp_path / "study", tmp_path / "protocol.md"
    protocol.write_text(document(exclusion=()))
    pull = ("fhir", "pull", front.url, "--to", source, "--method", "search", "--page-size", 2)
    run = ("run", protocol, "--source", source, "--skills", "fhir", "--out", study, "--accept-defaults")
    front.upset("MedicationAdministration", Reply(401), after=1)
    cli(*pull, code=1)
    assert "unfinished pull" in cli(*run, code=2).err
    cli(*pull)
    cli(*run)

    cli("approve", study, "--by", "Ann")
    assert "pulled from this server" in confirmed(cli, "push", study, front.url).out
    older = {"Patient/old-e": "Enoxaparin", "Patient/old-h": "Heparin"}
    assert arms_on(medplum) == older | {"Patient/middle-e": "Enoxaparin"}

    cli("revise", study, "I1", OLDER)
    cli("fhir", "push", study, front.url, code=1)
    cli("approve", study, "--by", "Ann")
    confirmed(cli, "push", study, front.url)
    assert arms_on(medplum) == older

    confirmed(cli, "withdraw", study, front.url, "--delete")
    assert not written(medplum)
    assert len(list(medplum.search("Patient"))) == len(PEOPLE)


def test_a_record_number_is_not_quietly_taken_for_another_patients_id(cli, medplum, tmp_path):
    others = dict(zip(PEOPLE, reversed(PEOPLE), strict=True))
    numbered = {f"Patient/{name}": [{"system": "urn:mrn", "value": other}] for name, other in others.items()}
    seed(medplum, [one | {"identifier": numbered.get(reference_to(one), [])} for one in records()])
    source, study, protocol = tmp_path / "pulled", tmp_path / "study", tmp_path / "protocol.md"
    protocol.write_text(document(inclusion=(), exclusion=()))
    (skill := tmp_path / "pack/fhir-medications/SKILL.md").parent.mkdir(parents=True)
    skill.write_text(NUMBERED)
    cli("fhir", "pull", medplum.url, "--to", source)
    cli("run", protocol, "--source", source, "--skills", tmp_path / "pack", "--out", study, "--accept-defaults")
    cli("approve", study, "--by", "Ann")
    said = " ".join(cli("fhir", "push", study, medplum.url, code=3).out.split())
    assert "know patients by another id" in said and "was pulled from" not in said
