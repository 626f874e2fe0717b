"""The engine for a PostgreSQL server: one read-only snapshot, in which nothing is created."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from math import ceil
from typing import Any, cast

import psycopg
import pyarrow as pa
import sqlalchemy
from psycopg import errors
from sqlglot import exp

from vtharness.contracts.base import digest
from vtharness.contracts.errors import AccessError, InputError, VtharnessError
from vtharness.contracts.resources import Resources
from vtharness.sources import cells, postgres_address, postgres_arrow, postgres_catalog
from vtharness.sources.engine import Spelling, Table
from vtharness.sources.postgres_parts import shortened
from vtharness.sources.postgres_sql import SETTINGS, translated
from vtharness.sources.resolving import UnreadableCell, learning_styles

statements = logging.getLogger("vtharness.sql")

_OLDEST = 14
_SET = "SELECT set_config(name, value, true) FROM unnest(CAST($1 AS text[]), CAST($2 AS text[])) AS one(name, value)"
# The site's own path stays behind it, for the functions that its views call.
_OWN_NAMES_FIRST = """SELECT pg_catalog.set_config('search_path',
    pg_catalog.concat_ws(',', 'pg_catalog', nullif(pg_catalog.current_setting('search_path'), '')), true)"""
# So a statement ends even if this process is killed. A server on Windows cannot do it.
_WATCH_CLIENT = """SELECT set_config('client_connection_check_interval', '2s', true)
    WHERE version() !~* 'visual|msvc|mingw|windows'"""
# A table that is emptied or replaced after the snapshot began looks empty in it.
_REPLACED = """SELECT CAST(CAST(relation AS regclass) AS text) FROM pg_locks LEFT JOIN pg_class AS c ON c.oid = relation
    WHERE pid = pg_backend_pid() AND locktype = 'relation' AND pg_get_indexdef(relation) IS NULL
        AND (c.oid IS NULL OR c.relkind IN ('r', 'm') AND c.relfilenode NOT IN (0, pg_relation_filenode(relation)))"""


def locate(source: object) -> str:
    return postgres_address.parse(source).located


def connect(source: object, resources: Resources) -> "PostgresEngine":
    return PostgresEngine(postgres_address.parse(source), resources)


class PostgresEngine:
    def __init__(self, address: postgres_address.Address, resources: Resources) -> None:
        self._timeout = resources.timeout
        self._styles: dict[str, str | None] = {}
        self._pooled = _connected(address)
        self._db = cast(psycopg.Connection[Any], self._pooled.driver_connection)
        # Another database has other rows under the same names, and another account may see others.
        self._whose = (self._db.info.host, self._db.info.port, self._db.info.dbname, self._db.info.user)
        try:
            self._begin(address, resources)
        except BaseException:
            self.close()
            raise

    def _begin(self, address: postgres_address.Address, resources: Resources) -> None:
        if (version := self._db.info.server_version // 10_000) < _OLDEST:
            raise InputError(f"The server runs PostgreSQL {version}, and vtharness needs {_OLDEST} or later.")
        self._db.isolation_level, self._db.read_only = psycopg.IsolationLevel.REPEATABLE_READ, True
        postgres_arrow.load_times_as_integers(self._db)
        # With it off, the server refuses a statement from which a policy could hide rows.
        settings = SETTINGS | {"row_security": "on" if address.accepts_row_security else "off"}
        if resources.timeout:
            settings["statement_timeout"] = f"{ceil(resources.timeout * 1000)}ms"
        if resources.threads:
            settings["max_parallel_workers_per_gather"] = str(resources.threads - 1)
        # They end with the transaction, so a connection from a shared pool goes back as it came.
        self._rows(_SET, list(settings), list(settings.values()))
        self._catalog = postgres_catalog.Catalog(self._rows, address.schemas)
        self._rows(_OWN_NAMES_FIRST)
        self._rows(_WATCH_CLIENT)
        self._letters = postgres_catalog.letters(self._rows)

    def close(self) -> None:
        self._pooled.close()

    def columns(self, table: str) -> frozenset[str] | None:
        return self._catalog.names.columns(table)

    def zoned(self, table: str) -> frozenset[str]:
        return self._catalog.names.of_type(table, "timestamp with time zone")

    def notes(self, table: str) -> tuple[str, ...]:
        return ()

    def whereabouts(self, table: str) -> str:
        return self._catalog.whereabouts(table)

    def spelling(self, table: str) -> Spelling | None:
        return self._catalog.names.spelling(table, "postgres")

    def catalog(self) -> list[Table]:
        return self._catalog.tables()

    def fingerprint(self, table: str) -> str:
        return digest(self._whose, self._catalog.names.fingerprint(table))

    def rereads_cheaply(self) -> bool:
        return False

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> pa.Table:
        return learning_styles(lambda one: self._query(one, inputs), tree, self._styles)

    def _query(self, tree: exp.Query, inputs: Mapping[str, pa.Table]) -> pa.Table:
        self._catalog.require_grants(tree)
        kinds = {name: postgres_arrow.kinds_of(rows) for name, rows in inputs.items()}
        local = translated(tree, self._catalog.names, kinds, self._letters, self._styles)
        parameters: list[str] = []
        read = {table.name for table in local.find_all(exp.Table) if not table.db}
        given = [postgres_arrow.as_steps(name, rows, parameters) for name, rows in inputs.items() if name in read]
        if steps := [step for own in given for step in own]:
            local.set("with_", exp.With(expressions=[*steps, *local.ctes]))
        sql = local.sql(dialect="postgres", comments=False, copy=False)
        statements.debug("%s", sql)
        # A savepoint, so that the snapshot outlives a statement that fails.
        with self._explaining(), self._db.transaction():
            found = self._fetched(sql, parameters)
            if replaced := self._rows(_REPLACED):
                raise VtharnessError(f"{replaced[0][0]} was replaced while the source was being read. Run again.")
        longer = {shortened(name): name for name in tree.named_selects}
        return found.rename_columns([longer.get(name, name) for name in found.column_names])

    def _fetched(self, sql: str, parameters: list[str]) -> pa.Table:
        cursor = psycopg.RawCursor(self._db)

        def table(rows: list[tuple[Any, ...]]) -> pa.Table:
            described = cursor.description or []
            return pa.table(postgres_arrow.arrays(described, rows), names=[one.name for one in described])

        size = postgres_arrow.BATCH if psycopg.capabilities.has_stream_chunked() else 1
        with closing(cursor.stream(sql.encode(), parameters, binary=True, size=size)) as rows:  # type: ignore[type-var]
            if parts := [table(batch) for batch in postgres_arrow.batches(rows)]:
                return pa.concat_tables(parts, promote_options="permissive").combine_chunks()
        # A stream with no row does not name its columns.
        cursor.execute(f"SELECT * FROM ({sql}) AS nothing LIMIT 0".encode(), parameters, binary=True)
        return table([])

    def _rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._explaining():
            return psycopg.RawCursor(self._db).execute(sql.encode(), parameters).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: psycopg.Error) -> VtharnessError:
        """The server's messages can quote cells, so only those about the statement itself are passed on."""
        state, said = error.sqlstate or "", error.diag.message_primary or ""
        if self._db.closed or state.startswith(("08", "57P")):
            return VtharnessError("The connection to the server was lost. The last revision is unchanged; run again.")
        if isinstance(error, errors.QueryCanceled):
            limit = f"the time-out of {self._timeout:g} s" if self._timeout else "the server's time-out"
            return VtharnessError(f"A statement was cancelled: it ran past {limit}, or was stopped on the server.")
        if cell := re.search(rf"{cells.UNREADABLE}\|(\w+)\|([^|]+)\|(.*)\|", said):
            return UnreadableCell(*cell.groups())
        if isinstance(error, errors.UntranslatableCharacter | errors.CharacterNotInRepertoire):
            return InputError("A cell or a word of the study has a character that the database's encoding lacks.")
        if state.startswith("22"):
            return InputError(
                "A cell is not the date or number that a skill's expression or join needs, or is out of range "
                f"({type(error).__name__}). Use TRY_CAST there, or correct the cell."
            )
        if state.startswith("54"):
            return InputError("The study needs a larger statement than PostgreSQL allows. Use fewer criteria at once.")
        if error.diag.source_function == "check_enable_rls":
            return AccessError(
                f"Row-level security may hide rows from this account, which the study would silently lack ({said}). "
                "Use an account that sees every row. If the study is meant to cover only the rows that this one sees, "
                "add row_security=accept to the options of the source's URL."
            )
        # An error from inside a site's own function has a context, and may say anything.
        if not error.diag.context:
            if isinstance(error, errors.InsufficientPrivilege | errors.ObjectNotInPrerequisiteState):
                return AccessError(f"The server refused to read the source: {said}.")
            if state.startswith("42"):
                return InputError(f"A skill's expression does not fit the source: {said}. A CAST may settle it.")
        return VtharnessError(f"The server stopped the query with {type(error).__name__} (SQLSTATE {state}).")


def _connected(address: postgres_address.Address) -> sqlalchemy.PoolProxiedConnection:
    defaults = {"fallback_application_name": "vtharness", "keepalives_idle": 60, "keepalives_interval": 10}
    defaults |= {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 20)}
    options = {name: value for name, value in defaults.items() if name not in address.url.query}
    try:
        return sqlalchemy.create_engine(
            address.url,
            poolclass=sqlalchemy.NullPool,
            # Closing ends the transaction, and works on a broken connection too.
            pool_reset_on_return=None,
            use_native_hstore=False,
            connect_args=options | {"client_encoding": "utf8", "prepare_threshold": None},
        ).raw_connection()
    except (psycopg.Error, sqlalchemy.exc.SQLAlchemyError, UnicodeError) as error:
        said = " ".join(str(getattr(error, "orig", error)).partition("\n")[0].rpartition("failed: ")[2].split())
    if "password" in said:
        raise InputError(
            f"The server of {address.located} needs the right password ({said}). A study never stores it, so give it "
            "to each command in PGPASSWORD or ~/.pgpass."
        )
    raise InputError(f"Cannot connect to {address.located}: {said}.")
