"""What each form of a FHIR element becomes in the plain tables."""

from contextlib import closing

import pytest
from resources import ICD10, LOINC, NOON, SNOMED, amount, bundle, cells, coded, event, export, resource, to

from vtharness.sources import connect

MRN = {"system": "http://site/mrn", "value": "A 1"}
SHARED = {"system": "http://site/family", "value": "F"}
FOUND = {
    "relative": to("Patient", 1),
    "absolute": {"reference": "https://site/fhir/Patient/1"},
    "versioned": to("Patient", "1/_history/3"),
    "uuid": {"reference": "urn:uuid:aa"},
    "oid": {"reference": "urn:oid:1.2.3"},
    "contained": {"reference": "#me"},
    "logical": {"identifier": MRN},
    "conditional": {"reference": "Patient?identifier=http://site/mrn%7CA%201"},
    "replaced": to("Patient", "older"),
    "purged": to("Patient", "purged"),
}
LOST = {
    "elsewhere": {"reference": "https://other/fhir/Patient/1"},
    "group": to("Group", 1),
    "typed": {"identifier": MRN, "type": "Group"},
    "ambiguous": {"identifier": SHARED},
    "deleted": to("Patient", "deleted"),
    "searched": {"reference": "Patient?name=1"},
}
ONSETS = {
    "time": ({"onsetDateTime": NOON, "recordedDate": "2021-01-01"}, f"{NOON} - -"),
    "day": ({"onsetPeriod": {"start": "2020-02-03"}}, "2020-02-03 2020-02-03 2020-02-03"),
    "month": ({"onsetDateTime": "2020-02"}, "- 2020-02-01 2020-02-29"),
    "year": ({"onsetString": "2019"}, "- 2019-01-01 2019-12-31"),
    "age": ({"onsetAge": amount(40, "a")}, "- 2000-05-06 2001-05-05"),
    "ages": ({"onsetRange": {"low": amount(6, "mo"), "high": amount(2, "a")}}, "- 1960-11-06 1963-05-05"),
    "words": ({"onsetString": "as a child", "recordedDate": NOON}, f"{NOON} - -"),
    "stay": ({"encounter": to("Encounter", "stay")}, "2020-06-09T23:59:59 - -"),
    "never": ({}, "- - -"),
}
ONE = resource("Patient", 1, birthDate="1960-05-06", identifier=[MRN, SHARED])
ONE["link"] = [{"type": "replaces", "other": to("Patient", "purged")}]


def version(name, status, **meta):
    return event("Procedure", name, status=status, meta=meta, code={"text": "version"})


def deletion(url, **more):
    return {"request": {"method": "DELETE", "url": url}, **more}


def order(name, status="active", intent="order", **elements):
    return event("MedicationRequest", name, status=status, intent=intent, **elements)


def result(name, status="final", code="same", time=NOON, **elements):
    return event("Observation", name, status=status, code=coded(("x", code)), effectiveDateTime=time, **elements)


def ingredients(*items):
    return [{"itemReference" if "reference" in one else "itemCodeableConcept": one} for one in items]


RESOURCES = [
    bundle(
        *({"fullUrl": url, "resource": ONE} for url in ("urn:uuid:aa", "urn:oid:1.2.3", "http://site/fhir/Patient/1"))
    ),
    resource("Patient", "old", link=[{"type": "replaced-by", "other": to("Patient", 1)}], deceasedDateTime="2021-03"),
    resource("Patient", "older", link=[{"type": "replaced-by", "other": to("Patient", "old")}], birthDate="1900"),
    resource(
        "Patient", 2, birthDate="1970", identifier=[SHARED], link=[{"type": "seealso", "other": to("Patient", 1)}]
    ),
    *(resource("Patient", a, link=[{"type": "replaced-by", "other": to("Patient", b)}]) for a, b in ("ab", "ba")),
    resource("Patient", "deleted"),
    event("Encounter", "stay", status="finished", period={"start": NOON, "end": "2020-06-09"}),
    event("Encounter", "ward", status="finished", partOf=to("Encounter", "stay")),
    event("Encounter", "bed", status="finished", partOf=to("Encounter", "ward")),
    event("Encounter", "off", status="cancelled"),
    *(
        event("Procedure", name, subject=link, code={"text": "link"}, contained=[ONE | {"id": "me"}])
        for name, link in (FOUND | LOST).items()
    ),
    version("voided", "entered-in-error", versionId="10"),
    version("voided", "completed", versionId="9"),
    version("mended", "completed", lastUpdated="2020-01-01T09:00:00-05:00"),
    version("mended", "not-done", lastUpdated="2020-01-01T10:00:00Z"),
    version("erased", "completed"),
    version("restored", "completed", lastUpdated="2021-01-01T00:00:00Z"),
    bundle(deletion("Procedure/erased"), deletion("Patient/deleted"), kind="transaction"),
    bundle(deletion("Procedure/restored", response={"lastModified": NOON}), kind="history"),
    *(event("Condition", name, **elements) for name, (elements, _) in ONSETS.items()),
    event("Condition", "refuted", verificationStatus=coded((SNOMED, "410516002"), ("s", "refuted"))),
    event("Condition", "negated", modifierExtension=[{"url": "absent"}]),
    event(
        "Condition",
        "twice",
        code=coded((ICD10, "I10"), (SNOMED, "38341003"), ("x", "7")),
        encounter=to("Encounter", "bed"),
    ),
    event(
        "Observation",
        "panel",
        status="amended",
        effectiveInstant=NOON,
        code=coded((LOINC, "85354-9")),
        component=[
            {"code": coded((LOINC, "8480-6")), "valueQuantity": amount(90, "mm[Hg]", unit="mmHg", comparator="<")},
            {"code": coded((LOINC, "1")), "valueCodeableConcept": coded((SNOMED, "2", "Positive (qualifier value)"))},
            {"code": coded((LOINC, "2")), "valueString": ">10"},
            {
                "code": coded((LOINC, "3")),
                "valueInteger": 3,
                "referenceRange": [{"high": {"value": n}} for n in (4, 5)],
            },
            {
                "code": coded((LOINC, "4")),
                "valueQuantity": amount(50, "U/L"),
                "referenceRange": [
                    {"type": coded(("s", "treatment")), "high": amount(9, "U/L")},
                    {"high": amount(40, "U/L")},
                ],
            },
        ],
    ),
    event("Observation", "void", status="cancelled"),
    *(
        result(status, status, time=time, valueQuantity={"value": value, "unit": "g"})
        for status, value, time in (
            ("final", 1, NOON),
            ("corrected", 2, NOON),
            ("preliminary", 3, "2020-06-01T09:00:00Z"),
        )
    ),
    *(
        result(text, code=text, valueString=text, referenceRange=[{"high": {"value": 1, "unit": "g"}}])
        for text in ("<0.1", "2.5 mg/dL", "1+", "3-5")
    ),
    resource("Medication", "heparin", code={"text": "heparin"}),
    resource("Medication", "brand", code={"text": "Zosyn"}, ingredient=ingredients({"text": "piperacillin"})),
    resource("Medication", "bag", ingredient=ingredients(to("Medication", "heparin"), {"text": "saline"})),
    resource("Medication", "nested", ingredient=ingredients(to("Medication", "bag"), to("Medication", "nested"))),
    order(
        "concept", medicationCodeableConcept=coded(("x", "1", "heparin"), ("y", "2", "Hep-Lock"), text="Heparin 5 mL")
    ),
    *(order(name, medicationReference=to("Medication", name)) for name in ("brand", "bag", "nested")),
    order("absent", medicationReference=to("Medication", "absent") | {"display": "senna"}),
    order(
        "contained",
        medicationReference={"reference": "#a"},
        contained=[
            resource("Medication", "a", ingredient=ingredients({"reference": "#b"})),
            resource("Substance", "b", code={"text": "morphine"}),
        ],
    ),
    order("draft", "draft"),
    order("plan", intent="plan"),
    order("never", doNotPerform=True),
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with closing(connect(export(tmp_path_factory.mktemp("fhir"), *RESOURCES))) as engine:
        yield engine


def test_every_form_of_reference_finds_its_patient_and_no_other_does(source):
    found = [row for row in cells(source, "procedure", "name id patient") if row.startswith("link")]
    assert found == sorted(f"link {name} 1" for name in FOUND)
    assert any(
        one.startswith(f"{len(LOST)} rows of Procedure left out for a subject") for one in source.notes("procedure")
    )


def test_merged_records_are_one_person(source):
    found = cells(source, "patient", "id birth_year birth_month death_time death_latest")
    assert found == ["1 1960 5 - 2021-03-31", "2 1970 - - -", "a - - - -"]


def test_the_latest_version_wins_and_a_deletion_is_one(source):
    found = [row for row in cells(source, "procedure", "name id") if row.startswith("version")]
    assert found == ["version mended", "version restored"]
    assert {
        "1 row of Procedure left out as deleted",
        "1 row of Procedure left out as entered-in-error",
        "2 rows of Procedure left out as a repeat or an earlier version",
    } <= set(source.notes("procedure"))


def test_each_choice_of_time_keeps_its_precision(source):
    found = [row for row in cells(source, "condition", "id time earliest latest") if not row.startswith("twice")]
    assert found == sorted(f"{name} {expected}" for name, (_, expected) in ONSETS.items())
    assert {"1 row of Condition left out as refuted", "1 row of Encounter left out as cancelled"} <= set(
        source.notes("condition")
    )


def test_a_concept_has_a_row_for_each_coding_in_the_outermost_encounter(source):
    found = [row for row in cells(source, "condition", "id system code admission") if row.startswith("twice")]
    assert found == ["twice ICD10CM I10 stay", "twice SNOMED 38341003 stay", "twice local 7 stay"]


def test_components_comparators_words_and_ranges(source):
    assert cells(source, "observation", "code component value comparator unit result upper_limit") == [
        "1 2 - - - Positive -",
        "1+ - - - - 1+ 1",
        "2 3 10 > - >10 -",
        "2.5 mg/dL - 2.5 - mg/dL 2.5 mg/dL -",
        "3 4 3 - - - -",
        "3-5 - - - - 3-5 1",
        "4 5 50 - U/L - 40",
        "8480-6 1 90 < mm[Hg] - -",
        "85354-9 - - - - - -",
        "<0.1 - 0.1 < g <0.1 1",
        "same - 2 - g - -",
        "same - 3 - g - -",
    ]
    for note in ("left out as replaced by a final or corrected", "timed in UTC"):
        assert any(one.startswith(f"1 row of Observation {note}") for one in source.notes("observation"))


def test_a_drug_is_named_by_concept_reference_or_ingredient(source):
    assert cells(source, "medication_request", "id is_ingredient name") == [
        "absent false senna",
        "bag true heparin",
        "bag true saline",
        "brand false Zosyn; piperacillin",
        *["concept false Heparin 5 mL; Hep-Lock"] * 2,
        "contained false morphine",
        "nested true heparin",
        "nested true saline",
    ]
    assert sum("MedicationRequest left out" in one for one in source.notes("medication_request")) == 3
    assert source.columns("medication_administration") is None
