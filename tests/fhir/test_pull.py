import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from fhir_server import seed
from fhir_server.front import Reply
from fhir_server.habits import embellishing
from studies import contents

from vtharness.fhir.elements import reference_to
from vtharness.fhir.holding import holding

pytestmark = pytest.mark.slow

RECORDS = [
    *({"resourceType": "Patient", "id": f"p{n}", "name": [{"text": "Zoë\u2028Ng"}]} for n in range(25)),
    *(
        {"resourceType": "Observation", "id": f"o{n}", "subject": {"reference": f"Patient/p{n % 25}"}}
        for n in range(210)
    ),
    {"resourceType": "Medication", "id": "m"},
]
ALL = sorted(map(reference_to, RECORDS))
SEARCH = ("--method", "search", "--page-size", 40)
FAILURE = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "exception"}]}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "pulled"


@pytest.fixture
def pull(cli, medplum, front, folder):
    seed(medplum, RECORDS)
    return lambda *options, code=0: cli("fhir", "pull", front.url, "--to", folder, *options, code=code)


def pulled(folder):
    assert not list(folder.glob(".pull-unfinished*"))
    lines = [line for file in folder.glob("*.ndjson") for line in file.read_bytes().splitlines()]
    return sorted(reference_to(json.loads(line)) for line in lines)


def asked(front, part):
    return sum(part in one.path for one in front.requests)


def is_status(request):
    return request.method == "GET" and request.path.count("/") == 3 and "_exports" in request.path


def is_file(request):
    return request.path.count("/") == 4 and "_exports" in request.path


def changing(change):
    """Changes the JSON of the server's own reply, unless that only says to wait."""

    def act(request):
        reply = request.forward()
        return Reply(200, change(reply.json())) if reply.status == 200 else reply

    return act


def cut(request):
    reply = request.forward()
    reply.cut_at = len(reply.body) // 2
    return reply


@pytest.mark.parametrize("options", [(), ("--method", "patient"), SEARCH])
def test_each_method_gets_everything_once_through_429_and_dropped_connections(
    pull, front, folder, waits, token, options
):
    front.upset("", Reply(429, headers={"Retry-After": "9"}), after=1, times=2)
    front.upset("", None, after=3)
    front.upset("", cut, after=5)
    front.upset("", embellishing, times=3)
    pull(*options)
    assert pulled(folder) == ALL
    assert waits.count(9) == 2 and not any(one.times for one in front.faults)
    assert {one.headers["Authorization"] for one in front.requests} == {f"Bearer {token}"}
    assert [one.method for one in front.requests].count("DELETE") == (options != SEARCH)
    assert json.loads((folder / "Patient.ndjson").read_bytes().splitlines()[0])["name"] == RECORDS[0]["name"]
    assert "finished pull" in pull(*options, code=2).err


def test_a_group_export_has_its_patients_and_every_medication(pull, medplum, folder):
    seed(medplum, [{"resourceType": "Group", "id": "g", "member": [{"entity": {"reference": "Patient/p24"}}]}])
    pull("--group", "g")
    assert pulled(folder) == sorted(["Patient/p24", "Medication/m", *(f"Observation/o{n}" for n in range(24, 210, 25))])


def test_a_server_without_export_is_searched_for_the_types_that_it_lists(pull, front, folder):
    rest = [{"mode": "server", "resource": [{"type": "Patient"}, {"type": "Medication"}]}]
    front.upset("metadata", changing(lambda found: found | {"rest": rest}))
    out, err = pull()
    assert "by search" in out and "does not list Encounter" in err
    assert len(pulled(folder)) == 26


def test_a_killed_search_carries_on_where_it_was(pull, front, folder, token):
    command = "import sys; from vtharness.cli.main import main; sys.exit(main())"
    front.upset("_offset=120", lambda _: process.kill())
    process = subprocess.Popen(
        [sys.executable, "-c", command, "fhir", "pull", front.url, "--to", folder, *map(str, SEARCH)]
    )
    assert process.wait(60) < 0
    assert not list(folder.glob("*.ndjson")) and not any(token.encode() in one for one in contents(folder).values())
    assert "--restart" in pull(code=2).err
    pull(*SEARCH)
    assert pulled(folder) == ALL
    assert asked(front, "_offset=40") == asked(front, "Patient?") == 1


def test_a_deletion_between_pages_hides_nothing_else(pull, front, medplum, folder):
    front.upset("_offset=80", lambda request: medplum.request("DELETE", "Observation/o3") and request.forward())
    pull(*SEARCH)
    assert pulled(folder) == [one for one in ALL if one != "Observation/o3"]


def test_pages_that_shifted_during_a_break_are_read_again_though_the_count_is_the_same(pull, front, medplum, folder):
    front.upset("_offset=80", Reply(401))
    pull(*SEARCH, code=1)
    medplum.request("DELETE", "Observation/o3")
    seed(medplum, [{"resourceType": "Observation", "id": "new"}])
    pull(*SEARCH)
    assert pulled(folder) == sorted({*ALL, "Observation/new"} - {"Observation/o3"})


def test_an_expired_search_begins_again_and_one_that_ends_early_fails(pull, front, folder):
    front.upset("_offset=80", changing(lambda page: page | {"link": []}), times=3)
    assert "never added up" in pull(*SEARCH, code=1).err
    front.upset("_offset=80", Reply(410))
    pull(*SEARCH)
    assert pulled(folder) == ALL


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_failed_export_carries_on_or_starts_afresh(pull, front, folder, has_expired):
    front.upset(is_file, lambda request: Reply(200, request.forward().body.split(b"\n", 1)[1]), after=2)
    assert "its manifest says 100" in pull(code=1).err
    front.upset(is_status, Reply(404), times=has_expired)
    pull()
    assert pulled(folder) == ALL
    assert asked(front, "$export") == 1 + has_expired
    assert sum(map(is_file, front.requests)) == (8 if has_expired else 6)


def test_an_export_that_the_server_gave_up_is_not_polled_again(pull, front, folder):
    front.upset(is_status, Reply(500, FAILURE))
    assert "The export failed" in pull(code=1).err
    pull()
    assert pulled(folder) == ALL and asked(front, "$export") == 2


def test_an_export_with_errors_is_taken_only_on_request(pull, front, folder, token):
    errors = [{"type": "OperationOutcome", "url": f"{front.origin}/errors"}]
    front.upset(is_status, changing(lambda manifest: manifest | {"error": errors}), times=9)
    front.upset("/errors", Reply(200, FAILURE | {"id": token}), times=9)
    assert "--accept-errors" in pull(code=1).err
    assert "1 error" in pull("--accept-errors").out
    assert pulled(folder) == ALL and token not in (folder / "export-errors.txt").read_text()


def test_files_on_another_host_are_read_only_without_the_token(pull, front, other, medplum, folder):
    def moved(manifest):
        files = [one | {"url": one["url"].replace(front.origin, other.origin)} for one in manifest["output"]]
        return manifest | {"output": files + files[:1], "requiresAccessToken": wants_token}

    other.upstream, wants_token = medplum.url, True
    front.upset(is_status, changing(moved), times=9)
    assert other.origin in pull(code=1).err and not other.requests
    wants_token = False
    pull()
    assert pulled(folder) == ALL
    assert {one.headers["Authorization"] for one in other.requests} == {None}


def test_a_status_address_on_another_host_is_not_polled(pull, front, other):
    front.upset("$export", Reply(202, headers={"Content-Location": f"{other.url}/status"}))
    assert "not followed" in pull(code=1).err
    pull("--restart")
    assert not other.requests


def test_bad_input_leaves_the_folder_alone(pull, front, folder):
    for options in (("--types", "Patient,Observation"), ("--group", "../x"), ("--page-size", 0), ("--types", "Patent")):
        pull(*options, code=2)
    front.upset("metadata", Reply(200, b"<html>Sign in</html>"))
    assert "Check the address" in pull(code=1).err
    front.upset("metadata", Reply(404))
    assert "base address" in pull(code=1).err
    assert not folder.exists()
    folder.mkdir()
    (folder / "Patient.ndjson").write_text("mine")
    pull(code=2)
    assert contents(folder) == {"Patient.ndjson": b"mine"}


def test_two_pulls_never_share_a_folder(pull, folder):
    with holding(folder):
        assert "Another pull" in pull(code=1).err


def test_files_that_only_their_query_tells_apart_may_come_back_in_another_order(pull, front, folder):
    def by_query(manifest):
        files = [one | {"url": f"{front.origin}/file?{urlsplit(one['url']).path}"} for one in manifest["output"]]
        patients, *observations, medications = files
        return manifest | {"output": [patients, *observations[::order], medications]}

    def serve(request):
        request.path = request.path.removeprefix("/file?")
        return request.forward()

    order = 1
    front.upset("/file?", Reply(401), after=2)
    front.upset("/file?", serve, times=99)
    front.upset(is_status, changing(by_query), times=9)
    pull(code=1)
    order = -1
    pull()
    assert pulled(folder) == ALL
