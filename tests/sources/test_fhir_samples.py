"""MIMIC-IV on FHIR against its tables, and Synthea against references that share no code with the product."""

import csv
import gzip
import json
import os
import re
import shutil
from collections import Counter
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import pytest
from onboarded.references import COLUMNS, HERE, products
from resources import opened_once
from tiny import rows

from vtharness.study.study import Study

DATA = Path(os.environ.get("VTHARNESS_DATA", ""))
CASES = DATA.parent / "acceptance" / "cases"

pytestmark = pytest.mark.skipif(not DATA.name, reason="VTHARNESS_DATA does not name the public samples")


@pytest.fixture(scope="module", autouse=True)
def _opened_once():
    with opened_once():
        yield


@pytest.fixture(scope="module")
def drugs_only(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mimic")
    for file in (DATA / "mimic-iv-demo-fhir").iterdir():
        if re.match("Mimic(Patient|Encounter|Medication(?!Dispense|Statement))", file.name):
            shutil.copy(file, folder)
    return folder


@cache
def lines(pattern):
    return gzip.decompress(next(DATA.glob(pattern)).read_bytes()).decode().splitlines()


@cache
def table(name, patient=""):
    header, *rest = lines(f"mimic-iv-demo/*/{name}.csv.gz")
    return list(csv.DictReader([header, *(line for line in rest if line.startswith(patient))]))


def resources(name, holding):
    return [json.loads(line) for line in lines(f"mimic-iv-demo-fhir/Mimic{name}.ndjson.gz") if holding in line]


def cause(patient, in_tables, in_fhir, drugs):
    """Why a patient's time zero is later in FHIR, from the raw rows of both."""
    (subject,) = (one["id"] for one in resources("Patient", f'"{patient}"'))

    def doses(name, time):
        found = resources(name, f'"effectiveDateTime": "{time.isoformat()}')
        return [one for one in found if one["subject"]["reference"] == f"Patient/{subject}"]

    items = {row["itemid"] for row in table("d_items") if re.search(drugs, row["label"], re.IGNORECASE)}
    boluses = {
        row["itemid"]
        for row in table("inputevents", patient)
        if (row["subject_id"], row["starttime"], row["endtime"]) == (patient, str(in_tables), str(in_fhir))
    }
    codes = {
        one["medicationCodeableConcept"]["coding"][0]["code"] for one in doses("MedicationAdministrationICU", in_fhir)
    }
    if codes & items & boluses and in_fhir - in_tables == timedelta(minutes=1):
        return "an ICU bolus has its end time"
    charted = [
        row for row in table("emar", patient) if (row["subject_id"], row["charttime"]) == (patient, str(in_tables))
    ]
    if charted := [row for row in charted if re.search(drugs, row["medication"], re.IGNORECASE)]:
        for one in doses("MedicationAdministration", in_tables):
            (coding,) = one["medicationCodeableConcept"]["coding"]
            if "request" not in one and "display" not in coding and not resources("Medication", coding["code"]):
                return "a ward dose has a code that nothing names"
            if "method" not in one.get("dosage", {}) and [row["event_txt"] for row in charted] == ["Started"]:
                return "a ward infusion's start has no method"
    return f"unexplained: {patient}"


@pytest.mark.parametrize(
    ("case", "skills", "drugs", "causes"),
    [
        (
            "mimic-acid-suppression",
            [],
            "prazole|tidine",
            {"an ICU bolus has its end time": 42, "a ward infusion's start has no method": 1},
        ),
        (
            "mimic-cephalosporins",
            ["fhir", "mimic-fhir"],
            "cefepime|ceftriaxone",
            {"an ICU bolus has its end time": 17, "a ward dose has a code that nothing names": 1},
        ),
    ],
)
def test_mimic_has_the_same_patients_and_arms_and_each_other_time_is_explained(
    tmp_path, drugs_only, case, skills, drugs, causes
):
    # The base cohort does not rest on the criteria.
    (tmp_path / "protocol.md").write_text(re.split("(?m)^.*Inclusion", (CASES / case / "protocol.md").read_text())[0])
    study = Study.run(
        tmp_path / "protocol.md", source=drugs_only, skills=skills, out=tmp_path / "s", accept_defaults=True
    )
    with (CASES / case / "expected" / "cohort_index.csv").open() as file:
        expected = {
            (row["patient_id"], row["arm"]): datetime.fromisoformat(row["index_time"]) for row in csv.DictReader(file)
        }
    found = {(patient, arm): time for patient, arm, time in rows(study, "cohort_index", "patient_id arm index_time")}
    assert found.keys() == expected.keys()
    assert (
        Counter(cause(key[0], expected[key], time, drugs) for key, time in found.items() if time != expected[key])
        == causes
    )


@pytest.mark.parametrize("case", ["nsaids", "antibiotics"])
def test_synthea_matches_its_reference(tmp_path, case):
    protocol = HERE / "synthea-fhir" / case / "protocol.md"
    study = Study.run(protocol, source=DATA / "synthea-fhir", out=tmp_path / "study", accept_defaults=True)
    for name, expected in products("synthea-fhir", case, DATA).items():
        assert Counter(map(tuple, rows(study, name, " ".join(COLUMNS[name])))) == Counter(expected), name
