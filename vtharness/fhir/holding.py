"""An unfinished pull: one SQLite file, in which resources and the place reached are committed together."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.fhir.elements import Resource
from vtharness.sources.fhir.export import UNFINISHED_PULL

RECORD = ".pull.json"

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS resources (type TEXT, id TEXT, updated REAL, line BLOB, UNIQUE (type, id));
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
COMMIT;
"""
_KEEP_LATEST = """
INSERT INTO resources VALUES (?, ?, coalesce(julianday(?), 0), ?)
ON CONFLICT (type, id) DO UPDATE SET updated = excluded.updated, line = excluded.line WHERE excluded.updated >= updated
"""


class Holding:
    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder, self._db = folder, db

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._db:
            yield

    def note(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(value)])

    def noted(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else None

    def add(self, resources: Iterable[tuple[Resource, bytes]]) -> int:
        """Each with its line. Returns how many were given, repeats included."""
        given = 0
        for resource, line in resources:
            updated = str((resource.get("meta") or {}).get("lastUpdated"))
            self._db.execute(_KEEP_LATEST, [resource["resourceType"], resource["id"], updated, line])
            given += 1
        return given

    def count(self, kind: str) -> int:
        return int(self._db.execute("SELECT count(*) FROM resources WHERE type = ?", [kind]).fetchone()[0])

    def drop(self, kind: str) -> None:
        self._db.execute("DELETE FROM resources WHERE type = ?", [kind])
        self.note(kind, None)

    def begin_again(self, settings: object) -> None:
        for file in self.folder.glob("*.ndjson"):
            if file.stem in (self.noted("settings") or {}).get("types", ()):
                file.unlink()
        with self.together():
            self._db.execute("DELETE FROM resources")
            self._db.execute("DELETE FROM notes")
            self.note("settings", settings)

    @property
    def has_begun(self) -> bool:
        return bool(self.noted("export") or self._db.execute("SELECT 1 FROM resources LIMIT 1").fetchone())

    def write(self, kind: str) -> None:
        rows = self._db.execute("SELECT line FROM resources WHERE type = ? ORDER BY id", [kind])
        _write(self.folder / f"{kind}.ndjson", (line + b"\n" for (line,) in rows))

    def finish(self, record: str) -> None:
        _write(self.folder / RECORD, [record.encode()])
        self._db.close()
        (self.folder / UNFINISHED_PULL).unlink()


def check_folder(folder: Path) -> None:
    if folder.exists() and not (folder / UNFINISHED_PULL).exists():
        if (folder / RECORD).exists():
            raise InputError(f"{folder} holds a finished pull. To pull again, name a new folder.")
        if not folder.is_dir() or any(folder.iterdir()):
            raise InputError(f"{folder} exists and is not a pull. Choose a new or empty folder.")


@contextmanager
def holding(folder: Path) -> Iterator[Holding]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / UNFINISHED_PULL, timeout=0)) as db:
            db.executescript(_SCHEMA)
            yield Holding(folder, db)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise VtharnessError(f"Another pull is writing to {folder}.") from None
        raise VtharnessError(f"{folder / UNFINISHED_PULL} could not be used: {error}.") from None


def _write(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(lines)
        file.flush()
        os.fsync(file.fileno())
