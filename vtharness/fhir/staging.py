"""Writes that wait for a person, and their log. Only `approve` and `revert` change the server."""

import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.fhir import journal
from vtharness.fhir.elements import Resource, ServerError, reference_to, version_of
from vtharness.fhir.proposals import leaves, references_in
from vtharness.fhir.seeding import SeededServer, content, hash_of

Status = Literal["staged", "rejected", "sending", "failed", "applied", "unverified", "reverting", "reverted"]


class Conflict(VtharnessError):
    """The write does not fit what the server holds, and was not made."""


class Change(Contract):
    reference: str
    before: Resource | None
    after: Resource | None

    @property
    def verb(self) -> str:
        return "create" if not self.before else "update" if self.after else "delete"

    @property
    def difference(self) -> list[str]:
        old, new = (leaves(one and content(one)) for one in (self.before, self.after))
        return [
            f"{sign} {path}: {json.dumps(side[path], ensure_ascii=False)}"
            for path in old | new
            if old.get(path) != new.get(path)
            for sign, side in (("-", old), ("+", new))
            if path in side
        ]


class Event(Contract):
    """A line of the log."""

    write: str
    status: Status
    at: datetime
    by: str
    change: Change | None = None
    version: str | None = None
    """The one that the server gave to this write."""


@dataclass
class Write:
    id: str
    change: Change
    events: list[Event]

    @property
    def status(self) -> Status:
        return self.events[-1].status


class Staging:
    def __init__(self, server: SeededServer) -> None:
        self._server, self._client = server, server.client

    @property
    def log(self) -> Path:
        """One for each seeding, so a write that was staged before a reset cannot be approved after it."""
        return self._server.folder / f"writes-{self._server.require_seeding()}.jsonl"

    def writes(self) -> list[Write]:
        found: dict[str, Write] = {}

        def take(line: bytes) -> None:
            event = Event.model_validate_json(line)
            if event.change:
                found[event.write] = Write(event.write, event.change, [])
            found[event.write].events.append(event)

        journal.replay(self.log, take)
        return list(found.values())

    def stage(self, change: Change) -> Write:
        with self._server.lock:
            return self._note(Write(secrets.token_hex(4), change, []), "staged", "an agent")

    def reject(self, name: str, by: str) -> Write:
        with self._server.lock:
            return self._note(self._write(name, "rejected", "staged", "failed"), "rejected", by)

    def approve(self, name: str, by: str) -> Write:
        with self._server.lock:
            write = self._write(name, "approved", "staged", "failed", "sending")
            change, now = write.change, self._client.read(write.change.reference)
            if write.status == "sending" and self._is_as(now, change.after):
                return self._note(write, "applied", by)
            if (version_of(now), hash_of(now)) != (version_of(change.before), hash_of(change.before)):
                raise Conflict(f"{change.reference} has changed since write {name} was staged. Reject the write.")
            _check_links(change.reference, change.after, list(self._server.state().values()))
            self._note(write, "sending", by)
            version = self._send(write, now, change.after, "failed", by)
            if not self._is_as(self._client.read(change.reference), change.after):
                self._note(write, "unverified", by, version)
                raise ServerError(f"Write {name} was sent, but {change.reference} reads back otherwise. Check it.")
            return self._note(write, "applied", by, version)

    def revert(self, name: str, by: str) -> Write:
        """Also on a server that has since gained others' data, which is when it matters most."""
        with self._server.lock:
            write = self._write(name, "reverted", "applied", "unverified", "sending", "reverting")
            change, now = write.change, self._client.read(write.change.reference)
            if write.status != "applied" and self._is_as(now, change.before):
                return self._note(write, "reverted", by)
            is_our_version = any(event.version and event.version == version_of(now) for event in write.events)
            if hash_of(now) != hash_of(change.after) and not is_our_version:
                raise Conflict(f"{change.reference} has changed since write {name}. Reverting would undo that too.")
            _check_links(change.reference, change.before, list(self._server.everything()))
            status = write.status
            self._note(write, "reverting", by)
            self._send(write, now, change.before, status, by)
            if not self._is_as(self._client.read(change.reference), change.before):
                raise ServerError(f"The revert was sent, but {change.reference} reads back otherwise. Check it.")
            return self._note(write, "reverted", by)

    def _send(self, write: Write, now: Resource | None, to: Resource | None, if_refused: Status, by: str) -> str | None:
        """Returns the new version. After a failure that leaves the outcome open, the same command finds it out."""
        self._server.expect(to)
        entry = self._client.putting(content(to), now) if to else self._client.deleting(now or {})
        try:
            [reply] = self._client.transact([entry])
        except ServerError as error:
            if not 400 <= (error.status or 0) < 500:
                raise ServerError(f"{error} The write may have been made. Run the same command again.") from None
            self._note(write, if_refused, by)
            if error.status in (400, 409, 412, 422):
                raise Conflict(f"{error} {write.change.reference} was not written.") from None
            raise
        tag = str(reply["response"].get("etag", "")).removeprefix("W/").strip('"')
        return version_of(reply.get("resource")) or tag or None

    def _is_as(self, found: Resource | None, written: Resource | None) -> bool:
        """If it is, what the server added to it counts as ours too."""
        if is_same := hash_of(found) == hash_of(written):
            self._server.expect(found)
        return is_same

    def _write(self, name: str, done: str, *allowed: Status) -> Write:
        write = next((one for one in self.writes() if one.id == name), None)
        if not write:
            raise InputError(f'There is no write "{name}" since the last reset. See `vtharness fhir writes URL`.')
        if write.status not in allowed:
            raise InputError(f'Write {name} has the status "{write.status}", so it cannot be {done}.')
        return write

    def _note(self, write: Write, status: Status, by: str, version: str | None = None) -> Write:
        change = None if write.events else write.change
        event = Event(write=write.id, status=status, at=datetime.now(UTC), by=by, change=change, version=version)
        journal.append(self.log, event.model_dump_json())
        write.events.append(event)
        return write


def _check_links(reference: str, to: Resource | None, held: list[Resource]) -> None:
    """Not every server minds a reference that leads nowhere."""
    if missing := sorted(references_in(to) - {reference, *map(reference_to, held)}):
        raise Conflict(f"{reference} would refer to {missing[0]}, which is not on the server. Write that first.")
    if not to and any(reference in references_in(one) for one in held if reference_to(one) != reference):
        raise Conflict(f"{reference} is not deleted, since another resource refers to it.")
