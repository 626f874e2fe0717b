"""The agent's tools and the person's commands, on Medplum."""

import asyncio

import pytest
from fhir_server import seed
from fhir_server.front import Reply
from fhir_server.habits import embellishing
from mcp import Client as Agent

from vtharness.cli.main import main
from vtharness.contracts.errors import InputError
from vtharness.fhir.client import Client
from vtharness.fhir.elements import ServerError
from vtharness.fhir.proposals import Refused, checked_query, checked_resource
from vtharness.fhir.seeding import NotSeeded, SeededServer, content
from vtharness.fhir.staging import Conflict, Staging
from vtharness.fhir.tools import Call, Tools
from vtharness.mcp.fhir import add_tools
from vtharness.mcp.server import server_for

slow = pytest.mark.slow

ANN = {"resourceType": "Patient", "id": "ann", "name": [{"family": "Invented"}]}
BEN = ANN | {"id": "ben"}
REAL = {"resourceType": "Patient", "id": "real", "name": [{"family": "Secret"}]}
TOKEN = "t0ken-of-the-site"


def condition(patient):
    return {"resourceType": "Condition", "subject": {"reference": patient}}


def is_write(request):
    return request.is_transaction


@pytest.fixture
def server(front):
    with Client(front.url, TOKEN, sleep=lambda _: None) as client:
        (seeded := SeededServer(client)).reset([ANN, BEN])
        yield seeded


@pytest.fixture
def tool(server):
    return lambda name, **arguments: Tools(server)(Call(tool=name, **arguments))


def refusals(tool):
    """Of calls that are about the stranger, about nobody, and about a seeded patient."""
    calls = [("writes", {}), ("create", {"resource": condition("Patient/real")})]
    for name, family in (("real", "Secret"), ("nobody", "Nobody"), ("ann", "Invented")):
        calls += [(verb, {"type": "Patient", "id": name}) for verb in ("read", "delete")]
        calls += [("search", {"type": "Patient", "query": f"family={family}"})]
        calls += [("update", {"resource": {"resourceType": "Patient", "id": name}})]
    said = set()
    for name, arguments in calls:
        with pytest.raises(NotSeeded) as refusal:
            tool(name, **arguments)
        said.add(str(refusal.value))
    return said


@slow
def test_a_server_that_was_not_seeded_is_not_even_asked(front, medplum):
    seed(medplum, [REAL])
    with Client(front.url) as client:
        [said] = refusals(lambda name, **arguments: Tools(SeededServer(client))(Call(tool=name, **arguments)))
    assert "has not seeded" in said and not front.requests


@slow
@pytest.mark.parametrize(
    "added",
    [
        REAL,
        ANN | {"name": REAL["name"]},
        ANN | {"meta": {"tag": [{"display": "Secret"}]}},
        ANN | {"text": {"status": "generated", "div": "Secret"}},
        ANN | {"id": "copy"},
        {"resourceType": "Claim", "id": "bill"},
    ],
    ids=["beside", "edited in", "in a tag", "in a narrative", "a copy", "of another type"],
)
def test_data_added_later_closes_every_tool_alike_and_stops_a_reset(server, tool, medplum, front, added):
    assert tool("search", type="Patient")["total"] == 2
    seed(medplum, [added])
    [said] = refusals(tool)
    assert "did not seed" in said and "Secret" not in said
    held, sent = list(server.everything()), len(front.requests)
    with pytest.raises(NotSeeded, match="nothing was deleted"):
        server.reset([])
    assert not any(one.is_transaction for one in front.requests[sent:]) and list(server.everything()) == held


@slow
def test_a_stranger_past_the_first_page_is_found(server, tool, medplum, monkeypatch):
    monkeypatch.setattr("vtharness.fhir.seeding._PAGE", 1)
    assert tool("search", type="Patient")["total"] == 2
    seed(medplum, [REAL])
    with pytest.raises(NotSeeded):
        tool("writes")


@slow
def test_a_server_that_hides_a_part_is_refused(tool, front):
    def hiding(change):
        def act(request):
            bundle = request.forward().json()
            change(bundle["entry"][0])
            return Reply(200, bundle)

        return act

    for change in (lambda one: one["response"].update(status="403"), lambda one: one["resource"].update(total=1)):
        front.upset(lambda request: b'"batch"' in request.body, hiding(change))
        with pytest.raises(NotSeeded, match="so it is not used"):
            tool("read", type="Patient", id="ann")


@slow
def test_nothing_of_the_servers_own_words_is_passed_on(tool, front, medplum):
    outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "diagnostics": "Secret"}]}
    marked = ANN | {"meta": {"source": "Secret", "versionId": "Secret Person"}}
    entries = [{"resource": one} for one in (marked, REAL, condition("Patient/real") | {"id": "c"}, outcome)]
    front.upset("_search", Reply(200, {"resourceType": "Bundle", "total": 977, "entry": entries}))
    assert tool("search", type="Patient") == {"total": 1, "page": 1, "pages": 1, "resources": [ANN]}
    front.upset("_search", Reply(400, outcome))
    with pytest.raises(Refused, match=r"^The server did not accept that search. Check its parameters.$"):
        tool("search", type="Patient")
    front.upset("_search", lambda request: seed(medplum, [REAL]) or request.forward())
    with pytest.raises(NotSeeded):
        tool("search", type="Patient", query="family=Nobody")


@pytest.mark.parametrize(
    "query",
    ["_include=Condition:subject", "_revinclude=*", "_has:Condition:subject:code=1", "subject.name=a", "code:in=x"],
)
def test_a_query_stays_within_its_type(query):
    with pytest.raises(Refused, match="not allowed"):
        checked_query(f"status=active&{query}")


@pytest.mark.parametrize(
    ("resource", "fault"),
    [
        ("[1]", "one JSON object"),
        ('{"resourceType": "Patient", "x": NaN}', "one JSON object"),
        ({"resourceType": "Subscription"}, "type must be one of"),
        (ANN | {"name": []}, "Leave out name"),
        (ANN | {"birthDate": "yesterday"}, "not a valid R4 Patient: .*birthDate"),
        (ANN | {"name": "Ann"}, "R4 Patient: name: HumanName only takes"),
        (ANN | {"colour": "red"}, "not a valid R4 Patient: .*colour"),
        (ANN | {"contained": [BEN]}, "may not contain"),
    ],
)
def test_a_malformed_resource_is_refused(resource, fault):
    with pytest.raises(Refused, match=fault):
        checked_resource(resource)


@slow
def test_no_argument_leads_away_from_the_server(tool, front):
    for name, arguments in [
        ("read", {"type": "Patient", "id": "ann/_history"}),
        ("read", {"type": f"{front.origin}/Patient", "id": "ann"}),
        ("search", {"type": "Patient/_history"}),
        ("search", {"type": "Patient", "page": 2}),
        ("create", {"resource": condition(f"{front.origin}/other/Patient/ann")}),
        ("update", {"resource": ANN | {"id": ".."}}),
        ("update", {"resource": ANN}),
    ]:
        with pytest.raises(Refused):
            tool(name, **arguments)
    assert {one.path for one in front.requests} == {"/fhir", "/fhir/metadata", "/fhir/Patient/_search"}


@slow
def test_an_agent_stages_and_only_a_person_approves_rejects_and_reverts(server, medplum, tmp_path, capsys):
    add_tools(served := server_for(tmp_path), Tools(server))

    async def agent():
        async with Agent(served) as client:
            tools = (await client.list_tools()).tools
            results = [
                await client.call_tool(f"fhir_{name}", arguments)
                for name, arguments in [
                    ("search", {"type": "Patient", "query": "family=Inv"}),
                    ("read", {"type": "Patient", "id": "ann"}),
                    ("update", {"resource": ANN | {"name": [{"family": "New\n\x1b[2Jname"}]}}),
                    ("create", {"resource": condition("Patient/ann") | {"id": "ann"}}),
                    ("delete", {"type": "Patient", "id": "ben"}),
                    ("delete", {"type": "Patient", "id": "ann"}),
                    ("read", {"type": "Patient", "id": "nobody"}),
                    ("writes", {}),
                ]
            ]
            return tools, results

    def person(verb, *writes):
        by = ["--by", "Dr Who"] * bool(writes)
        return main(["fhir", verb, server.client.url, *writes, *by]), "".join(capsys.readouterr())

    def held():
        return {name: content(one) for name, one in server.state().items()}

    before, (tools, results) = held(), asyncio.run(agent())
    assert {one.name.removeprefix("fhir_") for one in tools if one.name.startswith("fhir_")} == {
        *("search", "read", "create", "update", "delete", "writes")
    }
    assert TOKEN not in str((tools, results)) and server.client.origin not in str((tools, results))
    assert results[0].structured_content["total"] == 2 and "There is no Patient/nobody" in results[6].content[0].text
    update, create, delete, unwanted = (one["write"] for one in results[7].structured_content["writes"])
    assert held() == before
    listing = person("writes")[1]
    assert '- name[0].family: "Invented"\n    + name[0].family: "New\\n\\u001b[2Jname"' in listing
    assert person("reject", unwanted)[0] == 0
    assert person("approve", unwanted)[0] == person("approve", "nonsense")[0] == person("revert", update)[0] == 2
    assert person("approve", update, create, delete)[0] == 0
    assert medplum.read("Patient/ann")["name"] != ANN["name"] and not medplum.read("Patient/ben")
    assert len(list(medplum.search("Condition"))) == 1 and person("approve", create)[0] == 2
    assert person("revert", delete, create, update)[0] == 0 and held() == before
    assert person("writes")[1].count("reverted, by Dr Who") == 3
    assert TOKEN not in "".join(file.read_text() for file in server.folder.iterdir())


@slow
def test_neither_approving_nor_reverting_overwrites_a_later_edit(server, tool, medplum):
    staging, theirs = Staging(server), ANN | {"gender": "other"}
    read = tool("read", type="Patient", id="ann")
    first, stale = (tool("update", resource=read | {"active": one})["write"] for one in (True, False))
    deletion = tool("delete", type="Patient", id="ben")["write"]
    created = tool("create", resource=BEN)
    for one in (first, deletion, created["write"]):
        staging.approve(one, "a")
    with pytest.raises(Conflict, match="has changed since"):
        staging.approve(stale, "a")
    with pytest.raises(Refused, match="since you read it"):
        tool("update", resource=read | {"active": False})
    others = [theirs, BEN | {"gender": "male"}, condition(created["reference"]) | {"id": "c"}]
    seed(medplum, others)
    for one in (first, deletion, created["write"]):
        with pytest.raises(Conflict):
            staging.revert(one, "a")
    assert [content(medplum.read(f"{one['resourceType']}/{one['id']}")) for one in others] == others
    assert medplum.read(created["reference"])


@slow
def test_an_edit_between_the_check_and_the_write_is_kept(server, tool, medplum, front):
    write, theirs = tool("update", resource=ANN | {"active": True})["write"], ANN | {"gender": "other"}
    front.upset(is_write, lambda request: seed(medplum, [theirs]) or request.forward())
    with pytest.raises(Conflict, match="412"):
        Staging(server).approve(write, "a")
    assert content(medplum.read("Patient/ann")) == theirs and Staging(server).writes()[0].status == "failed"


@slow
def test_a_lost_reply_is_settled_and_an_altered_write_is_not_called_applied(server, tool, medplum, front):
    def altered(request):
        request.body = request.body.replace(b'"active": true', b'"active": false')
        return request.forward()

    staging = Staging(server)
    front.requests.clear()
    lost, changed = (tool("update", resource=one | {"active": True})["write"] for one in (ANN, BEN))
    front.upset(is_write, lambda request: request.forward() and None)
    with pytest.raises(ServerError, match="may have been made"):
        staging.approve(lost, "a")
    assert staging.approve(lost, "a").status == "applied"
    assert sum(map(is_write, front.requests)) == 1
    front.upset(is_write, altered)
    with pytest.raises(ServerError, match="reads back otherwise"):
        staging.approve(changed, "a")
    assert staging.writes()[1].status == "unverified"
    assert staging.revert(changed, "a").status == "reverted" and content(medplum.read("Patient/ben")) == BEN


@slow
def test_writes_keep_references_whole_and_end_with_their_seeding(server, tool):
    staging, patient = Staging(server), tool("create", resource=BEN)
    dependent = tool("create", resource=condition(patient["reference"]))["write"]
    with pytest.raises(Conflict, match="Write that first"):
        staging.approve(dependent, "a")
    staging.approve(patient["write"], "a")
    server.reset([ANN])
    assert set(server.state()) == {"Patient/ann"}
    with pytest.raises(InputError, match="no write"):
        staging.approve(dependent, "a")


@slow
def test_a_reset_that_breaks_off_closes_the_tools_until_the_next(server, tool, front):
    front.upset(lambda request: b'"PUT"' in request.body, lambda request: request.forward() and None)
    with pytest.raises(ServerError):
        server.reset([REAL])
    with pytest.raises(NotSeeded):
        tool("writes")
    server.reset([ANN])
    assert tool("search", type="Patient")["total"] == 1


@slow
def test_what_a_server_adds_to_our_writes_is_ours_and_is_not_shown(server, tool, medplum, front):
    front.upset("", embellishing, times=999)
    server.reset([ANN])
    assert "text" in medplum.read("Patient/ann")
    read = tool("read", type="Patient", id="ann")
    assert read == ANN | {"meta": {"versionId": read["meta"]["versionId"]}}
    staging, write = Staging(server), tool("update", resource=read | {"active": True})["write"]
    assert staging.approve(write, "a").events[-1].version == medplum.read("Patient/ann")["meta"]["versionId"]
    assert tool("read", type="Patient", id="ann")["active"]
    assert staging.revert(write, "a").status == "reverted"
    server.reset([])
    assert not medplum.read("Patient/ann")


@slow
def test_a_damaged_log_does_not_bring_a_rejected_write_back(server, tool):
    staging, write = Staging(server), tool("delete", type="Patient", id="ben")["write"]
    with staging.log.open("a") as log:
        log.write('{"cut by a cra')
    staging.reject(write, "a")
    assert staging.writes()[0].status == "rejected"
    staging.log.write_text(staging.log.read_text().replace("rejected", "rejec"))
    with pytest.raises(InputError, match=r"Line 2 .* is damaged"):
        staging.approve(write, "a")
