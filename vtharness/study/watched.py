"""An engine that says what it is reading, and one that stands in for it without reaching the source."""

import json
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any, NoReturn

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.bindings import source_tables
from vtharness.contracts.base import digest
from vtharness.contracts.progress import Notice
from vtharness.contracts.study import State
from vtharness.sources.engine import Engine, Spelling, Table
from vtharness.study.derive import Progress
from vtharness.study.workspace import Workspace


class Watched:
    def __init__(self, engine: Engine, progress: Progress) -> None:
        self._engine, self._progress, self._stage = engine, progress, "Working"
        self._asked: set[str] = set()

    def progress(self, text: str) -> None:
        if not isinstance(text, Notice):
            self._stage = text
        self._progress(text)

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> pa.Table:
        self._progress(f"{self._stage}: reading {', '.join(source_tables(tree)) or 'the source'}")
        rows = self._engine.query(tree, inputs)
        self._progress(self._stage)
        return rows

    def columns(self, table: str) -> frozenset[str] | None:
        found = self._engine.columns(table)
        self._asked.add(table.casefold())
        return found

    def fingerprint(self, table: str) -> str:
        found = self._engine.fingerprint(table)
        self._asked.add(table.casefold())
        return found

    def rereads_cheaply(self) -> bool:
        return self._engine.rereads_cheaply()

    def zoned(self, table: str) -> frozenset[str]:
        return self._engine.zoned(table)

    def notes(self, table: str) -> tuple[str, ...]:
        return self._engine.notes(table)

    def whereabouts(self, table: str) -> str:
        return self._engine.whereabouts(table)

    def spelling(self, table: str) -> Spelling | None:
        return self._engine.spelling(table)

    def catalog(self) -> list[Table]:
        return self._engine.catalog()

    def close(self) -> None:
        self._engine.close()

    def record(self, workspace: Workspace, state: State) -> None:
        """Keeps what was learnt of the tables, for `Recorded`."""
        known = workspace.recall(_key(state)) or "{}"
        tables = json.loads(known)
        for name in sorted(self._asked):
            tables[name] = [self._engine.fingerprint(name), sorted(self._engine.columns(name) or ())]
            if spelling := self._engine.spelling(name):
                tables[name] += astuple(spelling)
        if (text := json.dumps(tables)) != known:
            workspace.remember(_key(state), text)


class NotRecorded(Exception):
    """Only the source could tell."""


class Recorded:
    """The tables as a state found them."""

    def __init__(self, workspace: Workspace, state: State) -> None:
        self._tables: dict[str, Any] = json.loads(workspace.recall(_key(state)) or "{}")

    def fingerprint(self, table: str) -> str:
        return str(self._table(table)[0])

    def columns(self, table: str) -> frozenset[str] | None:
        return frozenset(self._table(table)[1]) or None

    def rereads_cheaply(self) -> NoReturn:
        raise NotRecorded

    def zoned(self, table: str) -> frozenset[str]:
        """It decides only a warning, which no node of the graph rests on."""
        return frozenset()

    def notes(self, table: str) -> tuple[str, ...]:
        return ()

    def whereabouts(self, table: str) -> str:
        return ""

    def spelling(self, table: str) -> Spelling | None:
        _, _, *spelled = self._tables.get(table.casefold(), (None, None))
        return Spelling(*spelled) if spelled else None

    def catalog(self) -> NoReturn:
        raise NotRecorded

    def query(self, tree: exp.Query, inputs: Mapping[str, pa.Table] = {}) -> NoReturn:
        raise NotRecorded

    def close(self) -> None:
        pass

    def _table(self, name: str) -> Any:
        if name.casefold() not in self._tables:
            raise NotRecorded
        return self._tables[name.casefold()]


def _key(state: State) -> str:
    return digest("tables", state.inputs.source, state.inputs.generation, state.manifest.tables)
