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
from vtharness.fhir.client import Client
from vtharness.fhir.elements import (
    TYPE,
    Resource,
    ServerError,
    chunks,
    matches,
    next_link,
    objects,
    reference_to,
    status_of,
    without_generated_text,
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
    """Without what a server adds of its own accord. No more than this is shown, written or judged."""
    return {name: part for name, part in without_generated_text(resource).items() if name != "meta"}


def hash_of(resource: Resource | None) -> str:
    # A server may write 1.0 as 1.
    return digest(json.loads(json.dumps(resource and content(resource)), parse_int=float))


def _seal(resource: Resource) -> str:
    """Also over the labels and the narrative, so that later ones show another hand."""
    meta = resource.get("meta", {})
    return digest(hash_of(resource), resource.get("text"), [meta.get(name) for name in _LABELS])


class SeededServer:
    def __init__(self, client: Client) -> None:
        root = Path(os.environ.get(STATE_VARIABLE) or user_state_path("vtharness") / "fhir")
        self.client, self.folder = client, root / digest(client.url)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock, self._file = FileLock(self.folder / ".lock"), self.folder / "seeded.json"

    @property
    def seeding(self) -> str:
        return self._record().seeding

    @property
    def was_ever_reset(self) -> bool:
        return self._file.exists()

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

    def expect(self, resource: Resource | None) -> None:
        """Before it is written, so that a crash leaves nothing on the server that seems another's."""
        if resource and (seal := _seal(resource)) not in (record := self._record()).hashes:
            self._keep(_Record(seeding=record.seeding, hashes=record.hashes | {seal}))

    def reset(self, resources: Sequence[Resource]) -> str:
        """Leaves the server with just these, which come after those that they refer to. Returns the seeding's id."""
        with self.lock:
            held = self._ours("It is not reset, and nothing was deleted. Use an empty test server.")
            wanted = {reference_to(one): hash_of(one) for one in resources}
            self._keep(_Record(hashes=self._record().hashes | set(map(_seal, resources))))
            # In one transaction, since a server may refuse to delete what is still referred to.
            if held:
                self.client.transact(list(map(self.client.deleting, held.values())))
            for some in chunks(resources, _WRITES_PER_TRANSACTION):
                self.client.transact([self.client.putting(one, None) for one in some])
            stored = list(self.everything())
            if {reference_to(one): hash_of(one) for one in stored} != wanted:
                raise ServerError(
                    f"After the reset, {self.client.origin} does not hold exactly what was written. The suite needs a "
                    "server of its own that stores resources as they are sent, and finds them at once."
                )
            self._keep(_Record(seeding=secrets.token_hex(8) if wanted else "", hashes=frozenset(map(_seal, stored))))
            return self.seeding

    def everything(self) -> Iterator[Resource]:
        """Unchecked, so not for an agent."""
        # One more than can be ours is enough to refuse, so little is fetched from a real server.
        count = min(len(self._record().hashes) + 1, _PAGE)
        for kinds in chunks(self._types, _SEARCHES_PER_BATCH):
            searches = [f"{kind}?_count={count}" for kind in kinds]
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
            if _seal(one) not in hashes:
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
