"""A SQLite file, read in one transaction. SQLite's own date arithmetic is not trusted, so DuckDB does the work."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import duckdb
from sqlglot import exp

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.marks import SOURCE_COLUMN, SOURCE_TABLE
from vtharness.sources import files
from vtharness.sources.duck_errors import stoppable
from vtharness.sources.duck_tables import Relation, Tables, literal, quoted
from vtharness.sources.engine import Column, Table, with_unreadable
from vtharness.sources.sqlite_copy import Copy, blob_text

_MAGIC = b"SQLite format 3\0"
_LOCK_WAIT_SECONDS = 2.0
_NAMES = r"SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
_KEYS = """SELECT min(name) FROM pragma_table_info(:table) WHERE pk HAVING count(*) = 1
    UNION SELECT min(part.name) FROM pragma_index_list(:table) AS listed, pragma_index_info(listed.name) AS part
    WHERE listed."unique" AND NOT listed.partial GROUP BY listed.name HAVING count(*) = 1"""
_REFERENCES = """SELECT "from", "table", coalesce("to", (SELECT name FROM pragma_table_info("table") WHERE pk = 1))
    FROM pragma_foreign_key_list(?) GROUP BY id HAVING count(*) = 1 ORDER BY 1"""


def is_sqlite(path: Path) -> bool:
    return _header(path).startswith(_MAGIC)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


class SqliteFile(Tables):
    def __init__(self, path: Path, db: duckdb.DuckDBPyConnection, scratch: Path, timeout: float | None) -> None:
        self._path, self._db, self._scratch, self._timeout = path.resolve(), db, scratch, timeout
        self._log = Path(f"{self._path}-wal")
        # SQLite would make a log beside a file in WAL mode, even to read it. With none there, nobody has it open.
        self._is_unlocked = _header(path)[18:] == b"\2\2" and not self._log.exists()
        self._opened_as = self._state()
        self._copies: dict[str, Copy] = {}
        with self._reading():
            address = f"{self._path.as_uri()}?mode=ro" + "&immutable=1" * self._is_unlocked
            self._source = sqlite3.connect(address, _LOCK_WAIT_SECONDS, uri=True, check_same_thread=False)
        try:
            self._names = self._begin()
        except BaseException:
            self.close()
            raise

    def _begin(self) -> dict[str, str]:
        self._source.create_function("blob_text", 1, blob_text)
        with self._reading():
            self._source.execute("BEGIN")
            names = {name.casefold(): name for (name,) in self._source.execute(_NAMES)}
        if self._state() != self._opened_as:
            raise VtharnessError(f"{self._path} changed while it was being opened. Run again.")
        return names

    def close(self) -> None:
        self._source.close()

    def find(self, name: str) -> Relation | None:
        copy = self._copy(name)
        return Relation(exp.table_(_view_of(copy), quoted=True), copy.types) if copy else None

    def catalog(self) -> list[Table]:
        tables = []
        for name in sorted(self._names):
            # A broken view that no study uses does no harm.
            with suppress(InputError), self._reading(name):
                copy = self._copy(name)
                assert copy
                keys = self._source.execute(_KEYS, {"table": copy.table}).fetchall()
                references = self._source.execute(_REFERENCES, [copy.table]).fetchall()
                tables.append(
                    Table(
                        name,
                        tuple(Column(column, declared) for column, declared in copy.declared.items()),
                        keys=tuple(key.casefold() for (key,) in keys if key),
                        references=tuple((a.casefold(), b.casefold(), c.casefold()) for a, b, c in references if c),
                    )
                )
        return with_unreadable(tables, self._names)

    def fingerprint(self, name: str) -> str:
        """A transaction goes on seeing the file as it was."""
        return self._state() if self._is_unlocked else self._opened_as

    def prepare(self, tree: exp.Query) -> None:
        needed: dict[str, set[str]] = defaultdict(set)
        for node in tree.find_all(exp.Table, exp.Column):
            if source := node.meta_get(SOURCE_COLUMN):
                needed[source.table].add(source.column)
            elif name := node.meta_get(SOURCE_TABLE):
                needed.setdefault(name, set())
        for name, columns in needed.items():
            if (copy := self._copy(name)) and not copy.holds(columns):
                with self._reading(name):
                    file = stoppable(self._source, self._timeout, partial(copy.extended, columns))
                self._db.execute(
                    f"CREATE OR REPLACE VIEW {quoted(_view_of(copy))} AS FROM read_parquet({literal(file)})"
                )

    def has_loose_ids(self, stored: str) -> bool:
        """One id may be a number in one table and text in the next."""
        return True

    def _copy(self, name: str) -> Copy | None:
        name = name if name in self._names else name.rpartition(".")[2]
        if name in self._names and name not in self._copies:
            with self._reading(name):
                self._copies[name] = Copy(self._source, self._names[name], self._scratch / f"copy{len(self._copies)}")
        return self._copies.get(name)

    def _state(self) -> str:
        # A reader makes an empty log, and can touch a log's ctime.
        log = self._log.stat() if self._log.exists() else None
        return digest(files.fingerprint([self._path]), (log.st_size, log.st_mtime_ns) if log and log.st_size else None)

    @contextmanager
    def _reading(self, table: str = "") -> Iterator[None]:
        """SQLite's messages can quote a cell, so none is passed on."""
        try:
            yield
        except sqlite3.Error as error:
            raise _explained(error, self._path, table) from None


def _view_of(copy: Copy) -> str:
    return f"sqlite:{copy.table.casefold()}"


def _explained(error: sqlite3.Error, path: Path, table: str) -> VtharnessError:
    code, message = getattr(error, "sqlite_errorname", None) or "", str(error)
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return InputError(f"Another program is writing to {path}. Close it and run again.")
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return InputError(
            f"{path} has a journal beside it that cannot be applied read-only. Open it once in SQLite, and run again."
        )
    if code == "SQLITE_FULL":
        return VtharnessError("The temporary folder's disk is full. Free some space, or set TMPDIR.")
    if "decode to UTF-8" in message:
        return InputError(f"The table {table} in {path} holds text that is not UTF-8.")
    if code == "SQLITE_ERROR" and table:
        return InputError(f"SQLite cannot read {table} in {path}: it needs a table, function or module that is absent.")
    return InputError(f"{path} cannot be read: it is damaged or cut short.")
