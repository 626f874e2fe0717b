"""What a push writes. Each resource has a key, which is the value of its identifier and begins with its type."""

from collections.abc import Mapping
from typing import Any

from vtharness.contracts.base import digest
from vtharness.fhir.cohort import Cohort
from vtharness.fhir.elements import Resource, without_generated_text

STUDY = "ResearchStudy"
# The elements that a push writes. Whatever else a resource has gained on the server is kept.
OWN_ELEMENTS = {
    STUDY: ("title", "status", "description", "arm", "enrollment"),
    "Group": ("name", "active", "type", "actual", "quantity", "member"),
    "ResearchSubject": ("status", "period", "study", "individual", "assignedArm"),
}


def type_of(key: str) -> str:
    return key.partition("-")[0]


def wanted(cohort: Cohort, patients: Mapping[str, str]) -> dict[str, Resource]:
    """By key: the own elements. References between them are keys, until `linked` replaces those."""
    members: dict[str, list[str]] = {arm: [] for arm in cohort.arms}
    found = {}
    for member in cohort.members:
        members[member.arm].append(patient := patients[member.patient])
        # "on-study" would tell a clinician that the patient takes part in a trial.
        found[f"ResearchSubject-{digest(patient)}"] = {
            "status": "eligible",
            "period": {"start": member.day.isoformat()},
            "study": {"reference": STUDY},
            "individual": {"reference": patient},
            "assignedArm": member.arm,
        }
    groups = {
        f"Group-{digest(arm)}": {
            "name": f"{cohort.title}: {arm}",
            "active": True,
            "type": "person",
            "actual": True,
            "quantity": len(listed),
            **({"member": [{"entity": {"reference": one}} for one in sorted(listed)]} if listed else {}),
        }
        for arm, listed in members.items()
    }
    study = {
        "title": cohort.title,
        "status": "active",
        "description": f"A trial emulated on health records. Approved revision {cohort.revision}, hash {cohort.hash}.",
        "arm": [{"name": arm} for arm in cohort.arms],
        "enrollment": [{"reference": key} for key in groups],
    }
    return found | groups | {STUDY: study}


def in_progress(study: Resource) -> Resource:
    """While its subjects and Groups may be of two revisions."""
    description = "Being changed. Its subjects and Groups are incomplete."
    return _without(study, "enrollment") | {"status": "in-review", "description": description}


def retired(kind: str, own: Resource, is_withdrawal: bool) -> Resource:
    if kind == "Group":
        return _without(own, "member") | {"active": False, "quantity": 0}
    if kind == STUDY:
        return _without(own, "enrollment") | {"status": "withdrawn", "description": "Withdrawn by its authors."}
    return _without(own, "period", "assignedArm") | {"status": "withdrawn" if is_withdrawal else "ineligible"}


def linked(own: Resource, references: Mapping[str, str]) -> Resource:
    def link(one: Resource) -> Resource:
        return {"reference": references.get(one["reference"], one["reference"])}

    if "enrollment" in own:
        return own | {"enrollment": [link(one) for one in own["enrollment"]]}
    return own | {"study": link(own["study"])} if "study" in own else own


def own_part(resource: Resource, base: str) -> Resource:
    names = OWN_ELEMENTS[resource["resourceType"]]
    return {name: _plain(resource[name], base) for name in names if name in resource}


def others_part(resource: Resource) -> Resource:
    return _without(without_generated_text(resource), *OWN_ELEMENTS[resource["resourceType"]])


def has_additions(resource: Resource) -> bool:
    added = _without(others_part(resource), "resourceType", "id", "meta", "identifier")
    return bool(added) or len(resource.get("identifier", ())) > 1


def _plain(element: Any, base: str) -> Any:
    """A server may complete a reference, with its base, a version or a name. That is no edit."""
    if isinstance(element, list):
        return [_plain(one, base) for one in element]
    if not isinstance(element, dict):
        return element
    if isinstance(reference := element.get("reference"), str):
        bare = reference.removeprefix(f"{base}/").partition("/_history/")[0]
        return _without(element, "display", "type") | {"reference": bare}
    return {name: _plain(one, base) for name, one in element.items()}


def _without(resource: Resource, *names: str) -> Resource:
    return {name: one for name, one in resource.items() if name not in names}
