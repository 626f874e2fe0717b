"""The study's log of pushes, which is also its only proof of what it owns on a server.

Each write is logged before it is sent, so one whose reply was lost is still recognised.
"""

import getpass
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from vtharness.contracts.base import digest
from vtharness.fhir import journal

FOLDER = "fhir"


@dataclass
class Owned:
    reference: str | None = None
    digests: set[str] = field(default_factory=set)
    """Of the own elements as last seen, and as sent since. Anything else is someone's edit."""
    replaced: str | None = None
    """The version that the last write was to replace. If the server still has it, nobody has edited it."""
    is_being_deleted: bool = False


class Ledger:
    def __init__(self, study: Path, server: str) -> None:
        self.file, self.server = study / FOLDER / "log.jsonl", server
        # A copy has the same log, but another path or inode.
        self.place = digest(os.fsencode(study.resolve()).hex(), study.stat().st_ino)
        self.system: str | None = None
        self.last_place: str | None = None
        self.identifier_system: str | None = None
        self.owned: dict[str, Owned] = {}
        self.other_servers: set[str] = set()
        journal.replay(self.file, lambda line: self._apply(json.loads(line)))

    @property
    def is_elsewhere(self) -> bool:
        return bool(self.owned) and self.last_place != self.place

    @property
    def references(self) -> dict[str, str]:
        return {key: one.reference for key, one in self.owned.items() if one.reference}

    def disown(self) -> None:
        self.system, self.identifier_system, self.owned = None, None, {}

    def begin(self, by: str | None, **what: object) -> None:
        with suppress(KeyError, OSError):
            by = by or getpass.getuser()
        system = self.system if self.owned else f"urn:uuid:{uuid4()}"
        self.log("began", system=system, place=self.place, by=by, **what)

    def log(self, name: str, **details: object) -> None:
        event = {"at": datetime.now(UTC).isoformat(timespec="seconds"), "server": self.server, "event": name, **details}
        journal.append(self.file, json.dumps(event))
        self._apply(event)

    def _apply(self, event: dict[str, Any]) -> None:
        if event["server"] != self.server:
            self.other_servers.add(event["server"])
            return
        match event["event"]:
            case "began":
                if event["system"] != self.system:
                    self.disown()
                self.system, self.last_place = event["system"], event["place"]
                self.identifier_system = event["identifier_system"]
            case "sending":
                for key, sent in event["digests"].items():
                    self.owned.setdefault(key, Owned()).digests.add(sent)
                    self.owned[key].replaced = event["replacing"].get(key)
            case "written":
                for key, (reference, seen) in event["resources"].items():
                    self.owned[key] = Owned(reference, {seen}, self.owned[key].replaced)
            case "deleting":
                for key in event["keys"]:
                    self.owned[key].is_being_deleted = True
            case "deleted":
                for key in event["keys"]:
                    self.owned.pop(key, None)
