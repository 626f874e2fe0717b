"""Results by key: those stored in the study file, which is only read, and fresh ones held in memory."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.products import compile_products
from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.study import FORMAT_VERSION, Approval, Revision
from vtharness.sources import Access
from vtharness.sources.duck_errors import is_in_use
from vtharness.sources.duck_tables import literal as literal
from vtharness.sources.engine import Engine

_SHORT = 20_000
_OUT_OF_LINE = "its stored flags are not those of its base cohort"


def column_of(key: str) -> str:
    """The name of a result in its sheet."""
    return f"c_{key}"


def _sheet_with(key: str) -> str:
    return f"ordered sheet with {key}"


def patient_id(patients: pa.ChunkedArray) -> str:
    """Ids join in their own type, as `patient`, and are shown as text."""
    return f"{_as_text(patients)} AS patient_id"


def _as_text(patients: pa.ChunkedArray) -> str:
    has_fraction = pa.types.is_floating(patients.type) or pa.types.is_decimal(patients.type)
    return "regexp_replace(CAST(patient AS TEXT), '\\.0+$', '')" if has_fraction else "CAST(patient AS TEXT)"


class Workspace:
    """A private in-memory database, so it never blocks another reader or the writer."""

    def __init__(self, file: Path, may_read_source: bool = True, access: Access | None = None) -> None:
        self.may_read_source, self.access = may_read_source, access or Access()
        self.folder = file.parent
        self.generation = 0
        self.surveys: dict[str, str] = {}
        self.fresh_tables: dict[str, pa.Table] = {}
        self.fresh_views: dict[str, str] = {}
        self.fresh_values: dict[str, str] = {}
        self._aside = ThreadPoolExecutor(1)
        self._closing: list[Future[None]] = []
        self._spill = tempfile.TemporaryDirectory(prefix="vtharness-")
        settings: dict[str, Any] = {"temp_directory": self._spill.name, "preserve_insertion_order": True}
        self.db = duckdb.connect(config=self.access.resources.duckdb_settings | settings)
        self.db.execute("SET enable_progress_bar = false")
        self.exists = file.exists()
        self._stored: set[str] = set()
        self._created: set[str] = set()
        self._reuses = True
        if self.exists:
            self._attach(file)

    def _attach(self, file: Path) -> None:
        try:
            self.db.execute(f"ATTACH {literal(file)} AS stored (TYPE duckdb, READ_ONLY)")
            ((version,),) = self.rows("SELECT version FROM stored.record.format")
        except (duckdb.Error, ValueError) as error:
            self.close()
            if is_in_use(error):
                raise InputError(
                    f"Another program or connection has {file} open for writing. Close it, or open it read-only."
                ) from None
            raise InputError(f"{file} is not a vtharness study, or is damaged.") from None
        if version > FORMAT_VERSION:
            self.close()
            raise InputError(
                f"{file} has study format {version}, and this vtharness reads up to {FORMAT_VERSION}. Upgrade "
                "vtharness."
            )
        tables = self.rows("SELECT name FROM (SHOW TABLES FROM stored.results)")
        self._stored = {name.removeprefix("r_") for (name,) in tables}

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.close()
        if isinstance(error, duckdb.Error) and _OUT_OF_LINE in str(error):
            raise InputError(
                f"{self.folder} is damaged: {_OUT_OF_LINE}. `vtharness replay` rebuilds the current revision's."
            ) from None

    def close_aside(self, engine: Engine) -> None:
        """`close` waits for it. A large engine takes as long to give its memory back as the read-back to write."""
        self._closing.append(self._aside.submit(engine.close))

    def close(self) -> None:
        self.db.close()
        self._spill.cleanup()
        self._aside.shutdown()
        while self._closing:
            self._closing.pop().result()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.db.execute(query).fetchall()

    def stop_reusing(self) -> None:
        """Stored results stay readable, but every one that is needed is computed again."""
        self._reuses = False

    def forget_fresh(self) -> None:
        for key in self.fresh_tables:
            self.db.unregister(f"r_{key}")
        self.fresh_tables, self.fresh_views, self.fresh_values = {}, {}, {}

    # History

    def revisions(self, where: str = "TRUE", limit: int | None = None) -> list[Revision]:
        """The latest first."""
        if not self.exists:
            return []
        query = f"SELECT content FROM stored.record.revisions WHERE {where} ORDER BY number DESC LIMIT {limit or 'ALL'}"
        return [Revision.model_validate_json(content) for (content,) in self.rows(query)]

    def revision(self, number: int | None = None) -> Revision | None:
        return next(iter(self.revisions("TRUE" if number is None else f"number = {number:d}", 1)), None)

    def last_with_products(self, before: int) -> Revision | None:
        return next(iter(self.revisions(f"has_products AND number < {before:d}", 1)), None)

    def approvals(self) -> list[Approval]:
        found = self.rows("SELECT content FROM stored.record.approvals ORDER BY rowid") if self.exists else []
        return [Approval.model_validate_json(content) for (content,) in found]

    def approval_of(self, revision: Revision) -> Approval | None:
        signed = [one for one in self.approvals() if (one.revision, one.hash) == (revision.number, revision.hash)]
        return signed[-1] if signed else None

    # Small results

    def recall(self, key: str) -> str | None:
        if key in self.fresh_values or not (self.exists and self._reuses):
            return self.fresh_values.get(key)
        return self.stored_value(key) if key in self._memo else None

    def stored_value(self, key: str) -> str:
        """One that a revision names."""
        if key in self.fresh_values:
            return self.fresh_values[key]
        if (value := self._memo[key]) is None:
            ((value,),) = self.rows(f"SELECT value FROM stored.record.memo WHERE key = {literal(key)}")
        return str(value)

    @cached_property
    def _memo(self) -> dict[str, str | None]:
        """A walk asks for hundreds of short values. The long ones are left until they are needed."""
        return dict(self.rows(f"SELECT key, CASE WHEN strlen(value) < {_SHORT} THEN value END FROM stored.record.memo"))

    def remember(self, key: str, value: str) -> None:
        self.fresh_values[key] = value

    # Per-patient results

    def has(self, key: str) -> bool:
        return key in self.fresh_tables or key in self.fresh_views or (self._reuses and key in self._stored)

    def put(self, key: str, rows: pa.Table) -> None:
        self.fresh_tables[key] = rows
        self.db.register(f"r_{key}", rows)

    def put_patients(self, key: str, rows: pa.Table) -> None:
        """A view adds `patient_id`, since text is slow to store."""
        sheet = self._put_sheet([key], rows)
        self._put_view(key, f"SELECT {patient_id(rows['patient'])}, * FROM {{}}r_{sheet}")

    def put_columns(self, patients: pa.ChunkedArray, results: Mapping[str, pa.ChunkedArray], name: str) -> None:
        """Results of one statement share a sheet, so the ids are stored once. Each is a view, as the column `name`."""
        rows = pa.Table.from_arrays([patients, *results.values()], ["patient", *map(column_of, results)])
        sheet = self._put_sheet(sorted(results), rows)
        for key in results:
            self._put_view(key, f"SELECT {patient_id(patients)}, {column_of(key)} AS {name} FROM {{}}r_{sheet}")

    def _put_sheet(self, keys: Sequence[str], rows: pa.Table) -> str:
        """In the order of `patient_id`, so that the sheets of one cohort lie side by side with no join and no sort."""
        self.put(sheet := digest(keys), self.db.from_arrow(rows).order(_as_text(rows["patient"])).to_arrow_table())
        for key in keys:
            self.remember(_sheet_with(key), sheet)
        return sheet

    def _put_view(self, key: str, query: str) -> None:
        self.fresh_views[key] = query
        self._created.discard(key)

    def table(self, key: str) -> exp.Table:
        if key in self.fresh_views and key not in self._created:
            self.db.execute(f"CREATE OR REPLACE VIEW r_{key} AS {self.fresh_views[key].format('')}")
            self._created.add(key)
        is_fresh = key in self.fresh_views or key in self.fresh_tables
        return exp.table_(f"r_{key}") if is_fresh else exp.table_(f"r_{key}", "results", "stored")

    def beside(self, cohort: str, keys: Iterable[str]) -> str:
        """The end of a query of the members, in the order of `patient_id`, with each flag as `column_of` names it."""
        keys, members = list(dict.fromkeys(keys)), f"(FROM {self.table(cohort)} WHERE left_out IS NULL)"
        if not all(one in self.fresh_values or one in self._memo for one in map(_sheet_with, [cohort, *keys])):
            return self._joined_by_id(members, keys)
        sheets: dict[str, list[str]] = {}
        for key in keys:
            sheets.setdefault(self.stored_value(_sheet_with(key)), []).append(column_of(key))
        joins = (
            f"POSITIONAL JOIN (SELECT patient AS p_{sheet}, {', '.join(columns)} FROM {self.table(sheet)})"
            for sheet, columns in sheets.items()
        )
        in_line = " AND ".join(f"p_{sheet} = patient" for sheet in sheets) or "TRUE"
        return f"FROM {members} {' '.join(joins)} WHERE CASE WHEN {in_line} THEN TRUE ELSE error('{_OUT_OF_LINE}') END"

    def _joined_by_id(self, members: str, keys: Sequence[str]) -> str:
        """For results that were stored in no order."""
        flags = (f"(SELECT patient_id, met AS {column_of(key)} FROM {self.table(key)})" for key in keys)
        return f"FROM {members} {' '.join(f'JOIN {one} USING (patient_id)' for one in flags)} ORDER BY patient_id"

    def members(self, cohort: str) -> pa.Table:
        query = f"SELECT * EXCLUDE (patient_id, left_out) FROM {self.table(cohort)} WHERE left_out IS NULL"
        return self.db.sql(query).to_arrow_table()

    def show_products(
        self, arms: Sequence[str], plans: Sequence[CriterionPlan], cohort: str, flags: Mapping[str, str]
    ) -> None:
        """Defines the five products here, as views."""
        tables = {name: self.table(key) for name, key in flags.items()}
        for name, query in compile_products(arms, plans, self.table(cohort), tables).items():
            self.db.execute(f"CREATE OR REPLACE VIEW {name} AS {query.sql('duckdb')}")

    def hash_of(self, table: str, columns: Sequence[str]) -> str:
        """Independent of row order, threads and machine."""
        cells = ", ".join(f"coalesce(CAST({column} AS TEXT), '')" for column in columns)
        total = f"sum(CAST(md5_number_lower(concat_ws(chr(31), {cells})) AS HUGEINT))"
        return digest(self.rows(f"SELECT count(*), CAST({total} AS TEXT) FROM {table}"))
