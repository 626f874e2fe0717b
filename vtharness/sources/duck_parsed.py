"""Small CSV tables, parsed once into the private DuckDB. A study reads most tables several times."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import duckdb

from vtharness.contracts.resources import Resources
from vtharness.sources.duck_tables import quoted

_TABLE_BYTES, _ALL_BYTES = 20_000_000, 200_000_000
_GZIP_SHRINKS_BY = 8


class Parsed:
    """Tables are parsed side by side, and ahead of the statements that will read them."""

    def __init__(self, db: duckdb.DuckDBPyConnection, resources: Resources) -> None:
        # Under a limit, a table that is parsed ahead could take the memory that a statement needs.
        self._db, self._room = db, 0 if resources.memory_limit else _ALL_BYTES
        self._threads = ThreadPoolExecutor(resources.threads or os.cpu_count())
        self._offered: dict[str, str] = {}
        self._begun: dict[str, tuple[duckdb.DuckDBPyConnection, Future[object]]] = {}

    def offer(self, view: str, rows: str, paths: list[Path]) -> None:
        """`view` has just been made from the query `rows`, which reads these files."""
        self._abandon(view)
        size = sum(path.stat().st_size * (_GZIP_SHRINKS_BY if path.suffix.lower() == ".gz" else 1) for path in paths)
        if size <= min(_TABLE_BYTES, self._room):
            self._room -= size
            self._offered[view] = rows

    def use(self, views: Iterable[str]) -> None:
        """Turns each view to its parsed table. One that cannot be parsed stays, for its statement to say why."""
        views = list(views)
        for view in dict.fromkeys([*views, *self._offered]):
            if rows := self._offered.pop(view, None):
                cursor, parse = self._db.cursor(), f"CREATE OR REPLACE TABLE {_table_of(view)} AS {rows}"
                self._begun[view] = cursor, self._threads.submit(cursor.execute, parse)
        for view in filter(self._begun.__contains__, views):
            if not self._begun[view][1].exception():
                self._db.execute(f"CREATE OR REPLACE VIEW {quoted(view)} AS FROM {_table_of(view)}")
            self._abandon(view)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for view in list(self._begun):
            self._abandon(view)

    def _abandon(self, view: str) -> None:
        self._offered.pop(view, None)
        if view in self._begun:
            cursor, parsing = self._begun.pop(view)
            while not (parsing.cancel() or parsing.done()):
                cursor.interrupt()
                wait([parsing], 0.02)
            cursor.close()


def _table_of(view: str) -> str:
    return quoted(f"parsed {view}")
