import hashlib
import json
import math
import shutil
from functools import cache

import pytest
from fhir_server import seed
from fhir_server.front import Reply
from fhir_server.habits import embellishing
from fhir_server.pushing import arms_on, confirmed, eligible, of_type, plan_id, written
from fhirclient.models.bundle import Bundle
from studies import OLDER, copy_of, document, edit

from vtharness.fhir.cohort import approved_cohort
from vtharness.fhir.elements import reference_to
from vtharness.study.study import Study

pytestmark = pytest.mark.slow

MRN = "https://hospital.invalid/mrn"


@cache
def _revisions(site):
    """Approved, and then with older patients only and approved again. With each one's eligible patients."""
    first = site.run(site.folder / "pushed")
    first.approve("Ann")
    second = copy_of(first, site.folder / "pushed-again")
    second.revise("I1", OLDER)
    second.approve("Ann")
    return [(one, eligible(one)) for one in (first, second)]


_COHORTS = {}


@pytest.fixture(autouse=True)
def remembered(monkeypatch):
    """Reading a study is most of a plan's cost, so each state of its file is read once. Call this to read afresh."""

    def once(study):
        if (stored := hashlib.sha256((study / "study.duckdb").read_bytes()).digest()) not in _COHORTS:
            _COHORTS[stored] = approved_cohort(study)
        return _COHORTS[stored]

    monkeypatch.setattr("vtharness.fhir.planning.approved_cohort", once)
    return _COHORTS.clear


@pytest.fixture
def cohort(site):
    return _revisions(site)[0][1]


@pytest.fixture
def approved(site, cohort, medplum, tmp_path):
    seed(medplum, [{"resourceType": "Patient", "id": one.split("/")[1]} for one in cohort])
    return copy_of(_revisions(site)[0][0], tmp_path / "approved")


@pytest.fixture
def revise(site, approved):
    def to_older():
        later, cohort = _revisions(site)[1]
        shutil.copy(later.path / "study.duckdb", approved.path)
        return cohort

    return to_older


@pytest.fixture
def push(approved, front):
    return "push", approved.path, front.url


@pytest.fixture
def withdraw(approved, front):
    return "withdraw", approved.path, front.url


def is_transaction(request):
    return request.is_transaction


def subject_of(server, patient):
    (found,) = server.search("ResearchSubject", {"individual": patient})
    return found


def test_a_push_writes_valid_resources_once(cli, push, approved, cohort, medplum, front):
    front.upset(is_transaction, Reply(429), after=1)
    assert "not a pull from this server" in confirmed(cli, *push).out
    assert arms_on(medplum) == cohort and len(cohort) > 16
    for request in filter(is_transaction, front.requests):
        Bundle(json.loads(request.body))
    days = {f"Patient/{one['patient_id']}": one["index_time"] for one in approved.product("cohort_index").to_pylist()}
    before = written(medplum)
    for one in of_type(before, "ResearchSubject"):
        assert one["period"] == {"start": str(days[one["individual"]["reference"]].date())}
    assert "nothing to write" in cli("fhir", *push).out
    assert written(medplum) == before
    log = (approved.path / "fhir/log.jsonl").read_text()
    assert json.loads(log.splitlines()[-1])["event"] == "verified" and "Patient" not in log and "t0ken" not in log


def test_only_the_plan_shown_for_an_approved_current_revision_is_written(cli, push, revise, approved, front, own_site):
    shown = plan_id(cli, *push)
    revise()
    assert "not the present plan" in cli("fhir", *push, "--confirm", shown, code=2).err
    shown = plan_id(cli, *push)
    approved.undo()
    assert "not approved" in cli("fhir", *push, "--confirm", shown, code=1).err
    stale = own_site.run(own_site.folder / "stale")
    stale.approve("Ann")
    edit(own_site.protocol, "40", "41")
    assert "stale" in cli("fhir", "push", stale.path, front.url, code=1).err
    assert not any(map(is_transaction, front.requests))


def test_a_terminal_asks(cli, push, cohort, medplum, monkeypatch):
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True, raising=False)
    replies = ["yes", ""]
    monkeypatch.setattr("builtins.input", lambda _: replies.pop())
    cli("fhir", *push, code=3)
    assert not written(medplum)
    cli("fhir", *push)
    assert arms_on(medplum) == cohort


def test_each_patient_needs_one_match(cli, push, approved, cohort, medplum):
    def patient(name, value, system=MRN, **more):
        return {"resourceType": "Patient", "id": name, "identifier": [{"system": system, "value": value}], **more}

    absent, doubled, merged, *rest = ids = [one.split("/")[1] for one in cohort]
    link = [{"type": "replaced-by", "other": {"reference": "Patient/survivor"}}]
    seed(medplum, [patient(f"n-{one}", one) for one in (doubled, *rest)])
    seed(medplum, [patient("twin", doubled), patient("old", merged, link=link), patient("alien", absent, "urn:x")])
    err = cli("fhir", *push, "--identifier-system", MRN, code=2).err
    listed = json.loads((approved.path / "fhir/unmatched.json").read_text())
    assert listed == {absent: "no match", doubled: "several matches", merged: "merged into another Patient"}
    assert not any(one in err for one in ids) and not written(medplum)
    medplum.request("DELETE", "Patient/twin")
    seed(medplum, [patient(f"n-{one}", one) for one in (absent, merged)])
    confirmed(cli, *push, "--identifier-system", MRN)
    assert arms_on(medplum) == {one.replace("/", "/n-"): arm for one, arm in cohort.items()}
    assert "nothing to write" in cli("fhir", *push).out


def lose_reply(request):
    request.forward()


def fail_halfway(request):
    bundle = json.loads(request.body)
    request.body = json.dumps(bundle | {"entry": bundle["entry"][:3]}).encode()
    request.forward()
    return Reply(500)


@pytest.mark.parametrize(("fault", "after"), [(lose_reply, 0), (fail_halfway, 2)])
def test_running_again_finishes_a_push_that_failed(cli, push, revise, approved, cohort, medplum, front, fault, after):
    front.upset(is_transaction, fault, after=after)
    assert "unfinished" in confirmed(cli, *push, code=1).err
    assert [one["status"] for one in of_type(written(medplum), "ResearchStudy")] == ["in-review"]
    with (approved.path / "fhir/log.jsonl").open("a") as log:
        log.write('{"cut by a cra')
    confirmed(cli, *push)
    assert arms_on(medplum) == cohort
    older = revise()
    front.upset(is_transaction, fault, after=min(after, 1))
    confirmed(cli, *push, code=1)
    confirmed(cli, *push)
    assert arms_on(medplum) == older != cohort


def test_what_a_failed_push_made_unseen_is_withdrawn_too(cli, push, withdraw, medplum, front):
    front.upset(is_transaction, lose_reply, after=1)
    confirmed(cli, *push, code=1)
    front.upset(lambda request: b'"DELETE"' in request.body, lose_reply)
    confirmed(cli, *withdraw, "--delete", code=1)
    confirmed(cli, *withdraw, "--delete")
    assert not written(medplum)


def test_an_edit_in_mid_push_stands(cli, push, revise, cohort, medplum, front):
    confirmed(cli, *push)
    older = revise()
    leaver = min(cohort.keys() - older.keys())
    theirs = subject_of(medplum, leaver) | {"status": "on-study"}
    front.upset(is_transaction, lambda request: seed(medplum, [theirs]) or request.forward(), after=1)
    assert "412" in confirmed(cli, *push, code=1).err
    assert f"{reference_to(theirs)} was edited" in cli("fhir", *push, code=1).err
    confirmed(cli, *push, "--skip-edited")
    assert arms_on(medplum) == older and subject_of(medplum, leaver)["status"] == "on-study"


def test_additions_are_kept_and_deletions_respected(cli, push, withdraw, revise, cohort, medplum):
    confirmed(cli, *push)
    older = revise()
    leaver, consent = min(cohort.keys() - older.keys()), {"reference": "Consent/1"}
    shown = plan_id(cli, *push)
    seed(medplum, [subject_of(medplum, leaver) | {"consent": consent}])
    cli("fhir", *push, "--confirm", shown, code=2)
    confirmed(cli, *push)
    assert [subject_of(medplum, leaver)[name] for name in ("status", "consent")] == ["ineligible", consent]
    medplum.request("DELETE", reference_to(subject_of(medplum, min(older))))
    assert "was deleted" in cli("fhir", *push, code=1).err
    assert "was added to" in cli("fhir", *withdraw, "--delete", code=1).err
    confirmed(cli, *withdraw, "--delete", "--skip-edited")
    assert [(one["resourceType"], one["status"]) for one in written(medplum).values()] == [
        ("ResearchStudy", "withdrawn"),
        ("ResearchSubject", "ineligible"),
    ]


def test_a_write_that_the_server_only_claims_is_found_out(cli, push, revise, medplum, front):
    def pretend(request):
        entries = json.loads(request.body)["entry"]
        replies = [one | {"response": {"status": "200", "location": one["request"]["url"]}} for one in entries]
        return Reply(200, {"resourceType": "Bundle", "entry": replies})

    confirmed(cli, *push)
    older = revise()
    front.upset(is_transaction, pretend, after=1)
    assert "differs from what was written" in confirmed(cli, *push, code=1).err
    assert of_type(written(medplum), "ResearchStudy")[0]["status"] == "in-review"
    confirmed(cli, *push)
    assert arms_on(medplum) == older


def test_a_namesake_a_copy_and_a_look_alike_are_kept_apart(cli, push, withdraw, approved, medplum, front, tmp_path):
    namesake = copy_of(approved, tmp_path / "namesake")
    confirmed(cli, *push)
    mine = written(medplum)
    seed(medplum, [of_type(mine, "ResearchSubject")[0] | {"id": "look-alike"}])
    copy = copy_of(approved, tmp_path / "copy")
    for action in ("push", "withdraw"):
        assert "is a copy" in cli("fhir", action, copy.path, front.url, code=2).err
    confirmed(cli, "push", copy.path, front.url, "--as-new")
    confirmed(cli, "push", namesake.path, front.url)
    both = written(medplum)
    assert len(both) == 3 * len(mine) + 1 and mine.items() <= both.items()
    moved = Study(approved.path.rename(tmp_path / "moved"))
    confirmed(cli, "withdraw", moved.path, front.url, "--moved", "--delete")
    assert written(medplum) == {name: one for name, one in both.items() if name not in mine}


def test_a_push_follows_renamed_arms_and_comes_back_after_a_withdrawal(cli, push, withdraw, approved, site, medplum):
    confirmed(cli, *push)
    arms = ("LMWH: a dose of enoxaparin is given", "Heparin: a dose of heparin is given")
    site.run(approved.path, document(arms=arms)).approve("Ann")
    assert "Changing arm" in confirmed(cli, *push).out
    assert arms_on(medplum) == eligible(approved) and "LMWH" in eligible(approved).values()
    confirmed(cli, *withdraw)
    state = written(medplum)
    assert {one.get("status", one.get("active")) for one in state.values()} == {"withdrawn", False}
    assert not any("member" in one or "assignedArm" in one for one in state.values())
    assert "nothing to write" in cli("fhir", *withdraw).out
    confirmed(cli, *push)
    assert arms_on(medplum) == eligible(approved) and written(medplum).keys() == state.keys()


def test_an_arm_too_large_for_a_group_is_refused(cli, push, front, monkeypatch, remembered):
    remembered()
    monkeypatch.setattr("vtharness.fhir.cohort.LARGEST_ARM", 3)
    assert "at most 3" in cli("fhir", *push, code=2).err and not front.requests


def test_a_server_that_embellishes_and_replies_barely_is_no_editor(cli, push, withdraw, cohort, medplum, front):
    front.upset("", embellishing, times=math.inf)
    confirmed(cli, *push)
    assert "nothing to write" in cli("fhir", *push).out
    confirmed(cli, *withdraw)
    subjects = of_type(written(medplum), "ResearchSubject")
    assert len(subjects) == len(cohort) and all(">withdrawn<" in one["text"]["div"] for one in subjects)
    seed(medplum, [subjects[0] | {"text": subjects[0]["text"] | {"status": "additional"}}])
    assert f"wrote: {reference_to(subjects[0])} was added to." in cli("fhir", *withdraw, "--delete", code=1).err


def test_another_address_of_a_server_is_pointed_out(cli, push, approved, medplum, front):
    confirmed(cli, *push)
    assert front.url in cli("fhir", "push", approved.path, medplum.url, code=3).out
    assert f"has written to {front.url}" in cli("fhir", "withdraw", approved.path, medplum.url, code=2).err


@pytest.mark.parametrize("lack", [{"conditionalCreate": False}, {"versioning": "no-version"}])
def test_a_server_that_lacks_a_safeguard_is_refused(cli, push, front, lack):
    rest = [{"interaction": [{"code": "transaction"}], "resource": [{"type": "Group", **lack}]}]
    front.upset("metadata", lambda request: Reply(200, request.forward().json() | {"rest": rest}))
    assert "so a push could" in cli("fhir", *push, code=1).err
