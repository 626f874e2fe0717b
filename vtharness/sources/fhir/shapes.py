"""The elements that are read of each type of resource, as DuckDB's `from_json` takes them."""

from typing import Any

Shape = dict[str, Any]


def _texts(names: str) -> Shape:
    return dict.fromkeys(names.split(), "TEXT")


_CODING = _texts("system code display")
_CONCEPT = {"coding": [_CODING], "text": "TEXT"}
_IDENTIFIER = _texts("system value")
_REFERENCE = _texts("reference type display") | {"identifier": _IDENTIFIER}
_PERIOD = _texts("start end")
_QUANTITY = _texts("value comparator unit system code")
_RANGE = {"low": _QUANTITY, "high": _QUANTITY}
_PRODUCT = {
    "identifier": [_IDENTIFIER],
    "code": _CONCEPT,
    "ingredient": [{"itemCodeableConcept": _CONCEPT, "itemReference": _REFERENCE}],
}
_CONTAINED = {"contained": [_texts("resourceType id") | {"identifier": [_IDENTIFIER]}]}
_EVENT = {"status": "TEXT", "subject": _REFERENCE, "modifierExtension": [_texts("url")]} | _CONTAINED
_DRUG = {
    "medicationCodeableConcept": _CONCEPT,
    "medicationReference": _REFERENCE,
    "contained": [_texts("resourceType id") | _PRODUCT],
}
_RESULT = _texts("valueString valueInteger valueBoolean") | {
    "code": _CONCEPT,
    "valueQuantity": _QUANTITY,
    "valueCodeableConcept": _CONCEPT,
    "referenceRange": [_RANGE | {"type": _CONCEPT}],
}
_REPEAT = _texts("frequency frequencyMax period periodMax periodUnit") | {"boundsPeriod": _PERIOD}

# Elements that R4 does not have, by which another version is known.
FOREIGN = {
    "Encounter": "patient actualPeriod admission",
    "Condition": "patient context assertedDate dateRecorded",
    "Procedure": "patient context notDone notPerformed occurrenceDateTime occurrencePeriod occurrenceString",
    "Observation": "context",
    "MedicationRequest": "context medication",
    "MedicationAdministration": "patient medication notGiven wasNotGiven prescription",
}

_READ: dict[str, Shape] = {
    "Patient": _texts("gender birthDate deceasedBoolean deceasedDateTime")
    | {
        "identifier": [_IDENTIFIER],
        "link": [{"other": _REFERENCE, "type": "TEXT"}],
        "extension": [{"url": "TEXT", "extension": [{"url": "TEXT", "valueCoding": _CODING}]}],
    },
    "Encounter": _EVENT
    | {"identifier": [_IDENTIFIER], "class": _CODING, "priority": _CONCEPT, "type": [_CONCEPT]}
    | {"period": _PERIOD, "partOf": _REFERENCE},
    "Condition": _EVENT
    | _texts("onsetDateTime onsetString recordedDate abatementDateTime")
    | {"encounter": _REFERENCE, "code": _CONCEPT, "category": [_CONCEPT]}
    | {"clinicalStatus": _CONCEPT, "verificationStatus": "JSON"}
    | {"onsetPeriod": _PERIOD, "onsetAge": _QUANTITY, "onsetRange": _RANGE, "abatementPeriod": _PERIOD},
    "Procedure": _EVENT
    | _texts("performedDateTime performedString")
    | {"encounter": _REFERENCE, "code": _CONCEPT, "category": _CONCEPT}
    | {"performedPeriod": _PERIOD, "performedAge": _QUANTITY, "performedRange": _RANGE},
    "Observation": _EVENT
    | _RESULT
    | _texts("effectiveDateTime effectiveInstant issued")
    | {"encounter": _REFERENCE, "category": [_CONCEPT], "effectivePeriod": _PERIOD, "component": [_RESULT]},
    "Medication": _PRODUCT | {"contained": _DRUG["contained"]},
    "MedicationRequest": _EVENT
    | _DRUG
    | _texts("intent doNotPerform authoredOn")
    | {"encounter": _REFERENCE, "category": [_CONCEPT], "dispenseRequest": {"validityPeriod": _PERIOD}}
    | {
        "dosageInstruction": [
            {"route": _CONCEPT, "doseAndRate": [{"doseQuantity": _QUANTITY}], "timing": {"repeat": _REPEAT}}
        ]
    },
    "MedicationAdministration": _EVENT
    | _DRUG
    | {"context": _REFERENCE, "request": _REFERENCE, "category": _CONCEPT}
    | {"effectiveDateTime": "TEXT", "effectivePeriod": _PERIOD}
    | {"dosage": {"route": _CONCEPT, "method": _CONCEPT, "dose": _QUANTITY}},
}
SHAPES = {name: shape | _texts(FOREIGN.get(name, "")) for name, shape in _READ.items()}

# For each type: the statuses that count, and those that say that it did not happen.
STATUSES = {
    "Encounter": ("arrived triaged in-progress onleave finished unknown", "planned cancelled entered-in-error"),
    "Condition": ("confirmed provisional unconfirmed", "differential refuted entered-in-error"),
    "Procedure": ("in-progress on-hold stopped completed unknown", "preparation not-done entered-in-error"),
    "Observation": ("preliminary final amended corrected unknown", "registered cancelled entered-in-error"),
    "MedicationRequest": ("active on-hold completed stopped unknown", "draft cancelled entered-in-error"),
    "MedicationAdministration": ("in-progress on-hold completed stopped unknown", "not-done entered-in-error"),
}
