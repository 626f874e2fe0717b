"""What an agent can do on a FHIR server: search, read, and stage writes. Nothing here approves one.

Every answer is made from a state that has just been found to be all ours. None of the server's own counts, links,
included resources or error texts is passed on.
"""

import uuid
from typing import Any, Literal

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.fhir.elements import ID, Resource, ServerError, reference_to, version_of
from vtharness.fhir.proposals import (
    Refused,
    checked_query,
    checked_reference,
    checked_resource,
    checked_type,
    references_in,
)
from vtharness.fhir.seeding import SeededServer, State, content, hash_of
from vtharness.fhir.staging import Change, Staging, Write

PAGE = 10

Result = dict[str, Any]


class Call(Contract):
    tool: Literal["search", "read", "create", "update", "delete", "writes"]
    type: str = ""
    id: str = ""
    query: str = ""
    page: int = 1
    # The model APIs cannot enforce a free object, so a model sends it as text.
    resource: Resource | str = Field(default="", json_schema_extra={"type": "string"})


class Tools:
    def __init__(self, server: SeededServer) -> None:
        self._server, self._staging = server, Staging(server)

    def __call__(self, call: Call) -> Result:
        with self._server.lock:
            # First, so that whether a server is refused never depends on what was asked.
            state = self._server.state()
            match call.tool:
                case "search":
                    return self._search(checked_type(call.type), call.query, call.page)
                case "read":
                    return _shown(_held(state, checked_reference(call.type, call.id)))
                case "create":
                    return self._stage(state, None, checked_resource(call.resource) | {"id": str(uuid.uuid4())})
                case "update":
                    return self._update(state, checked_resource(call.resource))
                case "delete":
                    return self._stage(state, _held(state, checked_reference(call.type, call.id)), None)
                case "writes":
                    return {"writes": list(map(summary, self._staging.writes()))}

    def _search(self, kind: str, text: str, page: int) -> Result:
        query = checked_query(text)
        try:
            hits = list(self._server.client.search(kind, {**query, "_count": 200}))
        except ServerError as error:
            if error.status in (400, 422):
                raise Refused("The server did not accept that search. Check its parameters.") from None
            raise
        finally:
            # Data may have come in while the search ran.
            state = self._server.state()
        # A stranger that only this search shows is dropped in silence, since a refusal would say that it matched.
        found = [one for one in hits if hash_of(one) == hash_of(state.get(reference_to(one)))]
        if "_sort" not in query:
            found.sort(key=reference_to)
        pages = max(1, -(-len(found) // PAGE))
        if not 1 <= page <= pages:
            raise Refused(f"The page must be from 1 to {pages}.")
        shown = list(map(_shown, found[(page - 1) * PAGE : page * PAGE]))
        return {"total": len(found), "page": page, "pages": pages, "resources": shown}

    def _update(self, state: State, resource: Resource) -> Result:
        before = _held(state, checked_reference(resource["resourceType"], resource.get("id")))
        if version_of(resource) not in (None, version_of(before)):
            raise Refused(f"{reference_to(before)} has changed since you read it. Read it again.")
        return self._stage(state, before, resource)

    def _stage(self, state: State, before: Resource | None, after: Resource | None) -> Result:
        change = Change(reference=reference_to(before or after or {}), before=before, after=after and content(after))
        if not change.difference:
            raise Refused("That would change nothing.")
        staged = {one.change.reference for one in self._staging.writes() if one.status == "staged"}
        if missing := sorted(references_in(after) - state.keys() - staged):
            raise Refused(f"The reference {missing[0][:80]!r} is not Type/id of a resource on this server.")
        return summary(self._staging.stage(change)) | {"difference": change.difference}


def summary(write: Write) -> Result:
    return {"write": write.id, "does": write.change.verb, "reference": write.change.reference, "status": write.status}


def _held(state: State, reference: str) -> Resource:
    if reference not in state:
        raise Refused(f"There is no {reference}.")
    return state[reference]


def _shown(resource: Resource) -> Resource:
    version = str(version_of(resource) or "")
    return content(resource) | ({"meta": {"versionId": version}} if ID.fullmatch(version) else {})
