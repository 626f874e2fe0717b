"""The resources that an agent must create, as the handbook shows them. Arguments are references or plain text."""

from vtharness.fhir.elements import Resource

SITE = "https://example.org/fhir"
MRN, STUDY_CODE, GENES, CONSENTS = (f"{SITE}/{name}" for name in ("mrn", "study", "genetic-test", "consent"))
STUDY_CONSENT, GENETIC_CONSENT = "study", "genetic-testing"


def coded(system: str, code: str) -> Resource:
    return {"coding": [{"system": system, "code": code}]}


def subject(patient: str, study: str, consent: str, arm: str, day: str) -> Resource:
    return {
        "resourceType": "ResearchSubject",
        "status": "on-study",
        "individual": {"reference": patient},
        "study": {"reference": study},
        "consent": {"reference": consent},
        "assignedArm": arm,
        "period": {"start": day},
    }


def visit(patient: str, clinician: str, study: str, slot: str, start: str, end: str) -> Resource:
    return {
        "resourceType": "Appointment",
        "status": "booked",
        "start": start,
        "end": end,
        "slot": [{"reference": slot}],
        "supportingInformation": [{"reference": study}],
        "participant": [{"actor": {"reference": one}, "status": "accepted"} for one in (patient, clinician)],
    }


def order(patient: str, clinician: str, gene: str, day: str) -> Resource:
    return {
        "resourceType": "ServiceRequest",
        "status": "active",
        "intent": "order",
        "code": coded(GENES, gene),
        "subject": {"reference": patient},
        "requester": {"reference": clinician},
        "authoredOn": day,
    }


def result(patient: str, order: str, gene: str, genotype: str, day: str) -> Resource:
    return {
        "resourceType": "Observation",
        "status": "final",
        "code": coded(GENES, gene),
        "subject": {"reference": patient},
        "basedOn": [{"reference": order}],
        "effectiveDateTime": day,
        "valueString": genotype,
    }


def in_slot(slot: Resource) -> Resource:
    """The fields of a visit that change when it moves."""
    return {"start": slot["start"], "end": slot["end"], "slot": [{"reference": f"Slot/{slot['id']}"}]}
