"""What makes a server a test server: all that it holds is, to the letter, what was written from here.

Anyone can copy a marker, or edit the resource under it. So the proof is kept on this machine, as a hash of each
resource that was written, and the whole server is compared with it each time.
"""

import json
import os
import secrets
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path
from pydantic import ValidationError

from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import InputError
from vtharness.fhir.client import (
    TYPE,
    Client,
    Resource,
    ServerError,
    chunks,
    if_match,
    matches,
    next_link,
    objects,
    reference_to,
    status_of,
)

STATE_VARIABLE = "VTHARNESS_FHIR_STATE"
# Not such as Subscription or Endpoint, with which an agent could have the server call another host.
TYPES = tuple(
    "AllergyIntolerance Appointment Condition Consent DiagnosticReport Encounter Group Location "
    "MedicationAdministration MedicationRequest Observation Organization Patient Practitioner Procedure ResearchStudy "
    "ResearchSubject Schedule ServiceRequest Slot Specimen".split()
)
# Servers come with these. They are never shown, written or deleted.
_DEFINITIONS = frozenset(
    "CapabilityStatement CodeSystem CompartmentDefinition OperationDefinition SearchParameter StructureDefinition "
    "ValueSet".split()
)
_LABELS = ("extension", "profile", "security", "tag")
_PAGE, _SEARCHES_PER_BATCH, _WRITES_PER_TRANSACTION = 500, 200, 50

State = dict[str, Resource]


class NotSeeded(InputError):
    """It says nothing of what was found: not its kind, and not how much."""


class _Record(Contract):
    seeding: str = ""
    """New with each reset, and empty until that is verified."""
    hashes: frozenset[str] = frozenset()


def content(resource: Resource) -> Resource:
    """Without what the server keeps for itself, such as the version."""
    labels = {name: part for name, part in resource.get("meta", {}).items() if name in _LABELS}
    return {name: part for name, part in resource.items() if name != "meta"} | ({"meta": labels} if labels else {})


def hash_of(resource: Resource | None) -> str:
    # A server may write 1.0 as 1.
    return digest(json.loads(json.dumps(resource and content(resource)), parse_int=float))


class SeededServer:
    def __init__(self, client: Client) -> None:
        root = Path(os.environ.get(STATE_VARIABLE) or user_state_path("vtharness") / "fhir")
        self.client, self.folder = client, root / digest(client.url)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock, self._file = FileLock(self.folder / ".lock"), self.folder / "seeded.json"

    @property
    def seeding(self) -> str:
        return self._record().seeding

    def require_seeding(self) -> str:
        if not (seeding := self.seeding):
            raise NotSeeded(
                "The benchmark has not seeded this FHIR server from this account, so it may hold real patients and "
                "is not used. Seed an empty test server with `vtharness bench fhir URL --seed-only`."
            )
        return seeding

    def state(self) -> State:
        """All that the server holds, if all of it is ours."""
        with self.lock:
            self.require_seeding()
            return self._ours("Nothing is shown or written until that is gone.")

    def expect(self, resources: Sequence[Resource]) -> None:
        """Before they are written, so that a crash leaves nothing on the server that seems another's."""
        record = self._record()
        self._keep(_Record(seeding=record.seeding, hashes=record.hashes | set(map(hash_of, resources))))

    def reset(self, resources: Sequence[Resource]) -> str:
        """Leaves the server with just these, which come after those that they refer to. Returns the seeding's id."""
        with self.lock:
            held = self._ours("It is not reset, and nothing was deleted. Use an empty test server.")
            wanted = {reference_to(one): hash_of(one) for one in resources}
            self._keep(_Record(hashes=self._record().hashes | set(wanted.values())))
            # In one transaction, since a server may refuse to delete what is still referred to.
            if deletes := [{"method": "DELETE", "url": name, "ifMatch": if_match(one)} for name, one in held.items()]:
                self.client.transact([{"request": one} for one in deletes])
            puts = [{"resource": one, "request": {"method": "PUT", "url": reference_to(one)}} for one in resources]
            for some in chunks(puts, _WRITES_PER_TRANSACTION):
                self.client.transact(some)
            if {reference_to(one): hash_of(one) for one in self.everything()} != wanted:
                raise ServerError(
                    f"After the reset, {self.client.origin} does not hold exactly what was written. The suite needs a "
                    "server of its own that stores resources as they are sent, and finds them at once."
                )
            self._keep(_Record(seeding=secrets.token_hex(8) if wanted else "", hashes=frozenset(wanted.values())))
            return self.seeding

    def everything(self) -> Iterator[Resource]:
        """Unchecked, so not for an agent."""
        # One more than can be ours is enough to refuse, so little is fetched from a real server.
        count = min(len(self._record().hashes) + 1, _PAGE)
        for kinds in chunks(self._types, _SEARCHES_PER_BATCH):
            searches = [{"request": {"method": "GET", "url": f"{kind}?_count={count}"}} for kind in kinds]
            for kind, entry in zip(kinds, self.client.batch(searches), strict=True):
                page = entry.get("resource", {})
                if status_of(entry) != 200 or page.get("resourceType") != "Bundle":
                    raise NotSeeded(f"The FHIR server would not list its {kind} resources, so it is not used.")
                found = matches(page, kind)
                yield from found
                if next_link(page) or page.get("total", 0) > len(found):
                    yield from (found := list(self.client.search(kind, {"_count": _PAGE})))
                if page.get("total", 0) > len(found):
                    raise NotSeeded("The FHIR server counts more resources than it lists, so it is not used.")

    def _ours(self, consequence: str) -> State:
        hashes, state = self._record().hashes, {}
        for one in self.everything():
            if hash_of(one) not in hashes:
                raise NotSeeded(f"The FHIR server holds data that the benchmark did not seed. {consequence}")
            state[reference_to(one)] = one
        return state

    @cached_property
    def _types(self) -> list[str]:
        searchable = {
            str(one.get("type"))
            for rest in objects(self.client.capabilities(), "rest")
            for one in objects(rest, "resource")
            if "interaction" not in one or any(way.get("code") == "search-type" for way in objects(one, "interaction"))
        }
        return sorted(set(filter(TYPE.fullmatch, searchable)) - _DEFINITIONS | set(TYPES))

    def _record(self) -> _Record:
        try:
            return _Record.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return _Record()
        except ValidationError:
            raise InputError("The record of what was seeded is damaged. Delete it, and empty the server.") from None

    def _keep(self, record: _Record) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_text(record.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)
