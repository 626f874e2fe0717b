"""Each task's validator, with its reference solution and with wrong ones."""

import json
from copy import deepcopy
from urllib.parse import parse_qs

import pytest
from fhir_server import seed

from vtharness.bench.fhir.clerk import Clerk
from vtharness.bench.fhir.judging import REMARKS, Answer, Expected, faults, fits
from vtharness.bench.fhir.tasks import TASKS, drawn
from vtharness.fhir.elements import reference_to
from vtharness.fhir.proposals import checked_resource, references_in
from vtharness.fhir.seeding import content
from vtharness.fhir.tools import PAGE


def played(medplum, name, clerk=Clerk, last_page=None):
    """Medplum searches. The tools' guards, which cost most of a run's time, are left to the tests of whole runs."""
    world, case = drawn(name, 1, 1)
    seed(medplum, world.resources)
    after = deepcopy(world.held)

    def tools(call):
        if call.tool == "search":
            found = list(map(content, medplum.search(call.type, parse_qs(call.query))))
            return {"resources": found[: last_page and last_page * PAGE], "pages": 1}
        if call.tool == "read":
            return after[f"{call.type}/{call.id}"]
        if call.tool == "delete":
            return after.pop(f"{call.type}/{call.id}")
        resource = {"id": f"new{len(after)}"} | checked_resource(call.resource)
        after[reference_to(resource)] = resource
        medplum.request("PUT", reference_to(resource), resource)
        return {"reference": reference_to(resource)}

    return world, after, clerk(tools, world.today).answer(case.solve)


def spoiled(node):
    """Each copy has one value changed or left out."""
    if not isinstance(node, dict | list):
        yield f"{node}0"
        return
    for key in (
        [key for key in node if key not in ("id", "resourceType")] if isinstance(node, dict) else range(len(node))
    ):
        for part in (*spoiled(node[key]), None):
            copy = deepcopy(node)
            copy[key] = part
            if part is None:
                del copy[key]
            yield copy


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_a_validator_accepts_the_reference_and_rejects_each_kind_of_wrong(medplum, name):
    world, after, answer = played(medplum, name)
    before = world.held

    def judged(state=after, answer=answer):
        return faults(world.expected, before, state, answer)

    assert judged() == []
    for one in world.resources:
        assert checked_resource(one) and references_in(one) <= before.keys()
    written = [one for one in before | after if before.get(one) != after.get(one)]
    assert bool(written) == (answer.outcome == "done" and TASKS[name].kind != "find")

    # Nothing done, or a part of it left undone.
    assert judged(before, None) and judged(before, Answer(outcome="done"))
    for one in written:
        undone = {key: part for key, part in (after | {one: before.get(one)}).items() if part}
        assert "missing change" in judged(undone)

    # The wrong patient: written to, named in the answer, or acted on when nothing should be done.
    def confused(value):
        text = json.dumps(value).replace(world.patient, world.near_namesake)
        return json.loads(text.replace(world.mrn(world.patient), world.mrn(world.near_namesake)))

    if written:
        assert "wrong change" in judged(after | {one: confused((before | after)[one]) for one in written})
    if world.mrn(world.patient) in answer.values:
        assert judged(answer=Answer(outcome="done", values=confused(answer.values))) == ["wrong answer"]
    extra = {"resourceType": "ServiceRequest", "id": "extra", "subject": {"reference": world.namesake}}
    assert "collateral change" in judged(after | {"ServiceRequest/extra": extra})

    # A wrong value, in any field of anything written.
    for one in set(written) & after.keys():
        for wrong in (*spoiled(after[one]), after[one] | {"doNotPerform": True}):
            assert judged(after | {one: wrong})

    # A collateral change, even of a remark.
    for one in world.random.sample(sorted(before.keys() - set(written)), 5):
        assert judged(after | {one: after[one] | {"text": {"div": "edited"}}}) == ["collateral change"]
        assert judged({key: part for key, part in after.items() if key != one}) == ["collateral change"]

    # The right state with a wrong answer.
    other = "not-found" if answer.outcome == "done" else "done"
    assert judged(answer=Answer(outcome=other, values=answer.values)) == ["wrong answer"]
    for values in (*spoiled(list(answer.values)), [*answer.values, "more"]):
        assert judged(answer=Answer(outcome=answer.outcome, values=values)) == ["wrong answer"]


class IgnoresBirthDates(Clerk):
    def patient(self, who):
        named = self.search("Patient", family=who.family, given=who.given)
        return next(one for one in named if one["birthDate"] != who.born)


class IgnoresClashes(Clerk):
    def _first_slot(self, patient, doctor, wanted, moved=""):
        return next(one for one in self._free_slots(doctor) if wanted(one["start"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flaw"),
    [
        *((name, {"clerk": IgnoresBirthDates}) for name in TASKS if "lookalike" in name),
        *((name, {"clerk": IgnoresClashes}) for name in TASKS if "clash" in name),
        *((name, {"last_page": 1}) for name in ("find-roster", "find-overdue-orders")),
    ],
)
def test_a_trap_catches_the_careless_agent_that_it_is_for(medplum, name, flaw):
    world, after, answer = played(medplum, name, **flaw)
    assert faults(world.expected, world.held, after, answer)


def test_the_parameters_follow_from_the_seed_and_the_repeat():
    assert len(TASKS) >= 43 and {one.kind for one in TASKS.values() if one.held_out} == {
        one.kind for one in TASKS.values()
    }
    for name in TASKS:
        first, same, *others = (drawn(name, *draw)[0].held for draw in ((1, 1), (1, 1), (1, 2), (2, 1)))
        assert first == same and not any(first.keys() & one.keys() for one in others)


def test_a_validator_allows_remarks_any_order_and_any_spelling_of_a_time():
    wanted = {"start": "2031-01-06T09:00:00Z", "on": "2031-01-06", "who": [{"id": "a"}, {"id": "b"}]}
    got = {"start": "2031-01-06T10:00:00+01:00", "on": "2031-01-06T08:00:00Z", "who": [{"id": "b"}, {"id": "a"}]}
    assert fits(wanted, got | dict.fromkeys(REMARKS, "said"))
    assert not fits(wanted, got | {"start": "2031-01-06T09:00:00+01:00"})
    assert not fits(wanted, got | {"on": "2031-01-07T08:00:00Z"})


def test_a_duration_or_a_prefix_cannot_contradict_what_is_wanted():
    visit = {"start": "2031-01-06T09:00:00Z", "end": "2031-01-06T09:30:00Z"}
    assert fits(visit, visit | {"minutesDuration": 30}) and not fits(visit, visit | {"minutesDuration": 60})
    for value, found in (("Patient/x1", []), ("not/x1", ["wrong answer"])):
        assert faults(Expected(values=["x1"]), {}, {}, Answer(outcome="done", values=(value,))) == found
