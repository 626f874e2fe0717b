"""Pushes as a script would, and reads the server as another client would."""

import re

from fhirclient.models.fhirelementfactory import FHIRElementFactory

from vtharness.fhir.elements import reference_to

KINDS = ("ResearchStudy", "Group", "ResearchSubject")


def plan_id(cli, *arguments):
    return re.search(r"--confirm (\w+)", cli("fhir", *arguments, code=3).out)[1]


def confirmed(cli, *arguments, code=0):
    return cli("fhir", *arguments, "--confirm", plan_id(cli, *arguments), code=code)


def written(server):
    return {reference_to(one): one for kind in KINDS for one in server.search(kind, {"_count": 1000})}


def of_type(state, kind):
    return [one for one in state.values() if one["resourceType"] == kind]


def eligible(study):
    return {
        f"Patient/{one['patient_id']}": one["arm"]
        for one in study.product("eligibility").to_pylist()
        if one["eligible"]
    }


def arms_on(server):
    """By patient, once the R4 models accept each resource and the subjects agree with the Groups."""
    state = written(server)
    for one in state.values():
        FHIRElementFactory.instantiate(one["resourceType"], one)
    (study,) = of_type(state, "ResearchStudy")
    assert study["status"] == "active"
    subjects = of_type(state, "ResearchSubject")
    assert {one["study"]["reference"] for one in subjects} == {reference_to(study)}
    assert len({one["individual"]["reference"] for one in subjects}) == len(subjects)
    arms = {one["individual"]["reference"]: one["assignedArm"] for one in subjects if one["status"] == "eligible"}
    groups = [state[one["reference"]] for one in study["enrollment"]]
    listed = [
        (one["entity"]["reference"], arm["name"])
        for arm, group in zip(study["arm"], groups, strict=True)
        for one in group.get("member", ())
    ]
    assert sorted(listed) == sorted(arms.items())
    return arms
