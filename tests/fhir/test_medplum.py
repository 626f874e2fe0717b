"""What docs/fhir-servers.md says of the test server. The other tests mean less if one of these changes."""

import pytest
from fhir_server import seed

from vtharness.fhir.elements import ServerError, if_match, reference_to

pytestmark = pytest.mark.slow

PATIENT = {"resourceType": "Patient", "id": "a", "identifier": [{"system": "urn:x", "value": "1"}]}


def put(resource, **request):
    return {"resource": resource, "request": {"method": "PUT", "url": reference_to(resource), **request}}


def create(value):
    resource = {"resourceType": "Patient", "identifier": [{"system": "urn:x", "value": value}]}
    request = {"method": "POST", "url": "Patient", "ifNoneExist": f"identifier=urn:x|{value}"}
    return {"resource": resource, "request": request}


def test_a_failed_version_check_stops_a_transaction_but_undoes_nothing(medplum):
    seed(medplum, [PATIENT])
    with pytest.raises(ServerError) as refused:
        medplum.transact([put(PATIENT | {"id": "b"}), put(PATIENT, ifMatch='W/"old"'), put(PATIENT | {"id": "c"})])
    assert refused.value.status == 412
    assert set(medplum.read_many(["Patient/b", "Patient/c"])) == {"Patient/b"}


def test_a_delete_ignores_its_version_check_and_takes_the_history(medplum):
    seed(medplum, [PATIENT])
    medplum.transact([put(PATIENT | {"active": True}, ifMatch=if_match(medplum.read("Patient/a")))])
    first, second = ([one["resource"] for one in medplum.get("Patient/a/_history", "Bundle")["entry"]] for _ in "12")
    assert len(first) == 2 and first == second[::-1]
    medplum.request("DELETE", "Patient/a", headers={"If-Match": 'W/"old"'})
    for path in ("Patient/a", "Patient/a/_history"):
        with pytest.raises(ServerError, match="404"):
            medplum.request("GET", path)


def test_conditional_creates_find_what_exists_and_go_eight_at_a_time(medplum):
    seed(medplum, [PATIENT])
    replies = medplum.transact([create(str(number)) for number in range(1, 9)])
    assert [one["response"]["status"] for one in replies] == ["200"] + ["201"] * 7
    with pytest.raises(ServerError, match="400"):
        medplum.transact([create(str(number)) for number in range(10, 19)])
    with pytest.raises(ServerError, match="400"):
        medplum.transact([put(PATIENT | {"id": f"p{number}"}) for number in range(51)])
    assert len(list(medplum.search("Patient", {"_count": 3}))) == 8


def test_it_ignores_include_and_validates_nothing(medplum):
    seed(medplum, [PATIENT, {"resourceType": "Condition", "id": "c", "subject": {"reference": "Patient/a"}, "x": 1}])
    page = medplum.get("Condition?_include=Condition:subject", "Bundle")
    assert [one["resource"]["x"] for one in page["entry"]] == [1]
