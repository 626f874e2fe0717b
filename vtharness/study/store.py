"""The study folder. A writer takes the lock, builds a copy of the file, and renames it into place."""

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout
from sqlglot import exp

from vtharness.compiler.products import PRODUCTS, compile_products
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.study import FORMAT_VERSION, Approval, Revision
from vtharness.sources import Access
from vtharness.study import findings, patients, variant_tables
from vtharness.study.copies import COPIES
from vtharness.study.workspace import Workspace, literal

_SCHEMA = f"""
CREATE SCHEMA record; CREATE SCHEMA results;
CREATE TABLE record.format AS SELECT {FORMAT_VERSION} AS version;
CREATE TABLE record.revisions (number INTEGER NOT NULL, has_products BOOLEAN NOT NULL, content TEXT NOT NULL);
CREATE TABLE record.approvals (content TEXT NOT NULL);
CREATE TABLE record.memo (key TEXT NOT NULL, value TEXT NOT NULL);
"""
_MARK = ".vtharness"
_LAYOUT = "TYPE duckdb, STORAGE_VERSION 'v1.4.0', BLOCK_SIZE 65536"


class Store:
    def __init__(self, folder: Path, access: Access | None = None) -> None:
        self.folder, self.access = folder, access or Access()
        self.file = folder / "study.duckdb"
        self._own = folder / _MARK

    def reading(self, may_read_source: bool = True) -> Workspace:
        self._require_study()
        return Workspace(self.file, may_read_source, self.access)

    def revising(self) -> AbstractContextManager[Workspace]:
        """Like `writing`, for a study that must exist already."""
        self._require_study()
        return self.writing()

    def _require_study(self) -> None:
        if not self.file.is_file():
            raise InputError(f"{self.folder} is not a study. Make one with `vtharness run`.")

    @contextmanager
    def writing(self) -> Iterator[Workspace]:
        is_new = not self.folder.exists()
        if not (is_new or self._own.exists()):
            if not self.folder.is_dir() or (not self.file.is_file() and any(self.folder.iterdir())):
                raise InputError(f"{self.folder} exists and is not a study. Choose a new or empty folder.")
            Workspace(self.file).close()
        lock = FileLock(self._own / "lock", blocking=False)
        try:
            with _disk_errors(self.folder):
                self._own.mkdir(parents=True, exist_ok=True)
                lock.acquire()
        except Timeout:
            raise VtharnessError(
                f"Another command is changing {self.folder}. Wait for it to finish, then try again."
            ) from None
        try:
            with Workspace(self.file, access=self.access) as workspace:
                yield workspace
        finally:
            shutil.rmtree(self._own / "draft", ignore_errors=True)
            if not self.file.exists() and [path.name for path in self.folder.iterdir()] == [_MARK]:
                shutil.rmtree(self.folder if is_new else self._own, ignore_errors=True)
            lock.release()

    def commit(
        self,
        workspace: Workspace,
        current: Revision,
        copies: Mapping[str, str],
        is_new: bool = False,
        approval: Approval | None = None,
    ) -> None:
        """All or nothing. A crash can leave a readable copy missing, but never one of another revision."""
        draft = self._own / "draft"
        with _disk_errors(self.folder):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            for name, text in copies.items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_text(text, encoding="utf-8", newline="\n")
            changes_file = is_new or approval or workspace.fresh_tables or workspace.fresh_values
            if changes_file:
                self._build(draft / self.file.name, workspace, current, is_new, approval)
                workspace.close()
                _sync(draft / self.file.name)
            for name in COPIES:
                (self.folder / name).unlink(missing_ok=True)
            if changes_file:
                (draft / self.file.name).replace(self.file)
                # Not every system can sync a folder.
                with suppress(OSError):
                    _sync(self.folder)
            # The revision is in. The next command writes any copy that is missing.
            with suppress(OSError):
                for name in copies:
                    (self.folder / name).parent.mkdir(exist_ok=True)
                    (draft / name).replace(self.folder / name)

    def _build(
        self, file: Path, workspace: Workspace, current: Revision, is_new: bool, approval: Approval | None
    ) -> None:
        if workspace.exists:
            shutil.copyfile(self.file, file)
        with workspace.db.cursor() as db:
            db.execute(f"SET enable_progress_bar = false; ATTACH {literal(file)} AS draft ({_LAYOUT}); USE draft")
            # Or each checkpoint would write the earlier results again, to pack them closer.
            db.execute("SET max_vacuum_tasks = 0")
            db.execute("BEGIN" + ("" if workspace.exists else ";" + _SCHEMA))
            for key, rows in workspace.fresh_tables.items():
                db.register("fresh", rows)
                db.execute(f"CREATE OR REPLACE TABLE results.r_{key} AS FROM fresh")
            for key, query in workspace.fresh_views.items():
                db.execute(f"CREATE OR REPLACE VIEW results.r_{key} AS {query.format('results.')}")
            if values := workspace.fresh_values:
                db.execute("DELETE FROM record.memo WHERE key IN (SELECT unnest(?))", [list(values)])
                db.execute("INSERT INTO record.memo SELECT unnest(?), unnest(?)", [list(values), list(values.values())])
            if is_new:
                # One that waited for an outside agent is carried on under its number.
                db.execute("DELETE FROM record.revisions WHERE number = ?", [current.number])
                row = [current.number, bool(current.state.results), current.model_dump_json()]
                db.execute("INSERT INTO record.revisions VALUES (?, ?, ?)", row)
            if approval:
                db.execute("INSERT INTO record.approvals VALUES (?)", [approval.model_dump_json()])
            _show(db, workspace, current, bool(approval or workspace.approval_of(current)))
            db.execute("COMMIT; CHECKPOINT draft; USE memory; DETACH draft")


def _show(db: duckdb.DuckDBPyConnection, workspace: Workspace, revision: Revision, is_approved: bool) -> None:
    """A study that waits for answers has no products, so that old ones cannot pass for current."""
    for name in (*variant_tables.VIEWS, *patients.VIEWS, *reversed(PRODUCTS)):
        db.execute(f"DROP VIEW IF EXISTS {name}")
    for name in findings.TABLES:
        db.execute(f"DROP TABLE IF EXISTS {name}")
    contracts, results = revision.state.contracts, revision.state.results
    if not contracts or not results:
        return
    flags, cohort = {name: _stored(key) for name, key in results.flags.items()}, _stored(results.cohort)
    products = compile_products(contracts.cohort.arm_names, contracts.eligibility.criteria, cohort, flags)
    views = {name: query.sql("duckdb") for name, query in products.items()}
    views |= variant_tables.views(contracts, results, _stored)
    found = findings.shown(workspace, revision, is_approved)
    if results.analysed and found and not found.hidden:
        views |= patients.views(contracts, results.analysed)
        views["follow_up"] = variant_tables.with_follow_up(views["follow_up"], contracts, results)
    for name, query in views.items():
        db.execute(f"CREATE VIEW {name} AS {query}")
    for name, rows in findings.tables(found).items():
        db.register("fresh", rows)
        db.execute(f"CREATE TABLE {name} AS FROM fresh")


def _stored(key: str) -> exp.Table:
    return exp.table_(f"r_{key}", "results")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise
    except (OSError, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space" in str(error)
        cause = "the disk is full" if is_full else getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
        raise VtharnessError(f"{folder} could not be written: {cause}. The last revision is unchanged.") from None
