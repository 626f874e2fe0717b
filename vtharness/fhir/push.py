"""Carries out a confirmed plan, in transactions with version checks, and reads the result back."""

from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.fhir import resources
from vtharness.fhir.client import Client
from vtharness.fhir.elements import Resource, ServerError, checked, chunks, if_match, reference_to
from vtharness.fhir.planning import Plan, Request, is_marked, make_plan, some_of
from vtharness.fhir.resources import STUDY, type_of
from vtharness.study.store import Store


def preview(client: Client, request: Request) -> Plan:
    with Store(request.study).revising():
        return make_plan(client, request)


def push(client: Client, request: Request, confirmed: str, by: str | None, size: int) -> Plan:
    """Plans again, and writes only if that gives the confirmed plan. The study cannot be revised meanwhile."""
    with Store(request.study).revising():
        plan = make_plan(client, request)
        if not plan.actions:
            return plan
        if plan.id != confirmed:
            raise InputError(
                "Nothing was written, since that is not the present plan: the study or the server has changed. "
                "Run the command without --confirm to see the plan."
            )
        revision = {"revision": plan.cohort.revision, "hash": plan.cohort.hash} if plan.cohort else {}
        action = "withdraw" if request.withdraws else "push"
        skipped = sorted(plan.edited.values())
        plan.ledger.begin(
            by, action=action, plan=plan.id, identifier_system=plan.identifier_system, skipped=skipped, **revision
        )
        try:
            _Writer(client, plan, size).run()
        except ServerError as error:
            plan.ledger.log("failed", why=str(error))
            raise VtharnessError(
                f"{error}{_cause(error, size)} The work is unfinished. Run the command again, for a plan of the rest."
            ) from None
        plan.ledger.log("verified")
        return plan


def _cause(error: ServerError, size: int) -> str:
    if error.status in (409, 412):
        return " Someone else changed a resource meanwhile, and that change stands."
    return " The server may want a smaller --transaction-size." * (error.status in (400, 413) and size > 1)


class _Writer:
    def __init__(self, client: Client, plan: Plan, size: int) -> None:
        self._client, self._plan, self._ledger, self._size = client, plan, plan.ledger, size
        self._found = dict(plan.found)
        self._references = {key: reference_to(one) for key, one in plan.found.items()}

    def run(self) -> None:
        """The ResearchStudy goes first, to say that it is incomplete, and last, once the rest is verified."""
        plan = self._plan
        self._settle()
        parts = {key: plan.wanted[key] for key in plan.actions if key != STUDY}
        if parts and STUDY in plan.actions:
            self._write({STUDY: resources.in_progress(plan.wanted[STUDY])})
        for kind, size in (("ResearchSubject", self._size), ("Group", 1)):
            keys = sorted(key for key in parts if type_of(key) == kind)
            for number, some in enumerate(chunks(keys, size)):
                self._client.progress(f"Writing {kind}: {number * size:,} of {len(keys):,}")
                self._write({key: parts[key] for key in some})
                self._delete([key for key in some if plan.actions[key] == "delete" and kind != "Group"])
        self._verify(key for key in plan.wanted if key != STUDY and key in self._found)
        if STUDY in plan.actions:
            self._write({STUDY: plan.wanted[STUDY]})
            self._verify([STUDY])
        # Only now does nothing refer to them.
        for key in sorted(self._found):
            if plan.actions.get(key) == "delete":
                self._delete([key])

    def _settle(self) -> None:
        """Logs how the writes of an earlier run ended, where it did not learn that."""
        owned = self._ledger.owned
        if gone := [key for key, one in owned.items() if one.is_being_deleted and key not in self._found]:
            self._ledger.log("deleted", keys=gone)
        seen = {key: (self._references[key], self._digest(one)) for key, one in self._found.items()}
        if news := {
            key: (reference, state)
            for key, (reference, state) in seen.items()
            if key not in self._plan.edited and (owned[key].reference, owned[key].digests) != (reference, {state})
        }:
            self._ledger.log("written", resources=news)

    def _digest(self, resource: Resource) -> str:
        return digest(resources.own_part(resource, self._client.url))

    def _write(self, wanted: Mapping[str, Resource]) -> None:
        linked = {key: resources.linked(own, self._references) for key, own in wanted.items()}
        digests = {key: digest(own) for key, own in linked.items()}
        entries = [self._entry(key, own) for key, own in linked.items()]
        replacing = {key: if_match(self._found[key]) for key in wanted if key in self._found}
        self._ledger.log("sending", digests=digests, replacing=replacing)
        replies = self._client.transact(entries)
        written = {
            # The reply to an update need not say where it went.
            key: self._references.get(key) or _reference_in(reply, type_of(key))
            for key, reply in zip(wanted, replies, strict=True)
        }
        self._ledger.log("written", resources={key: (written[key], digests[key]) for key in wanted})
        self._references |= written
        given = {reference_to(one["resource"]): one["resource"] for one in replies if one.get("resource")}
        given |= self._client.read_many(one for one in written.values() if one not in given)
        # A later version check rests on these, so they must hold nobody else's edit.
        self._check(wanted, given)
        self._found |= {key: given[one] for key, one in written.items()}

    def _entry(self, key: str, own: Resource) -> Resource:
        if found := self._found.get(key):
            return self._client.putting(resources.others_part(found) | own, found)
        kind, system = type_of(key), self._ledger.system
        return {
            "fullUrl": f"urn:uuid:{uuid4()}",
            "resource": {"resourceType": kind, "identifier": [{"system": system, "value": key}], **own},
            "request": {"method": "POST", "url": kind, "ifNoneExist": f"identifier={system}|{key}"},
        }

    def _delete(self, keys: Sequence[str]) -> None:
        """Each was just written under a version check, since not every server checks the version on a delete."""
        if not keys:
            return
        references = [self._references[key] for key in keys]
        if any(resources.has_additions(self._found[key]) for key in keys):
            raise ServerError("A resource was added to while it was being withdrawn.", 409)
        self._ledger.log("deleting", keys=keys)
        self._client.transact([self._client.deleting(self._found[key]) for key in keys])
        if left := self._client.read_many(references):
            raise ServerError(f"The server still has {', '.join(left)}, which it said it deleted.")
        self._ledger.log("deleted", keys=keys)
        for key in keys:
            del self._found[key]

    def _verify(self, keys: Iterable[str]) -> None:
        self._client.progress("Reading back what was written")
        wanted = {key: self._plan.wanted[key] for key in keys}
        self._check(wanted, self._client.read_many(self._references[key] for key in wanted))

    def _check(self, wanted: Mapping[str, Resource], there: Mapping[str, Resource]) -> None:
        wrong = {
            key: self._references[key]
            for key, own in wanted.items()
            if not (found := there.get(self._references[key]))
            or not is_marked(found, self._ledger, key)
            or self._digest(found) != digest(resources.linked(own, self._references))
        }
        if wrong:
            raise ServerError(f"What the server has differs from what was written: {some_of(wrong)}.")


def _reference_in(reply: Resource, kind: str) -> str:
    location = str(reply["response"].get("location", "")).partition("/_history/")[0]
    reference = "/".join(location.split("/")[-2:]) or reference_to(reply.get("resource", {}))
    if not reference.startswith(f"{kind}/"):
        raise ServerError(f"The server did not say where it put a {kind}.")
    return checked(reference)
