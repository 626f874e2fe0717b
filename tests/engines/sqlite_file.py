"""Tables in a SQLite file, where numbers have types and times are text."""

import sqlite3
from contextlib import closing, nullcontext
from itertools import count

import pyarrow as pa
from engines.stores import Store


class SqliteFiles(Store):
    def __init__(self, folder):
        self._files = (folder / f"site{number}.db" for number in count())

    def load(self, tables):
        file = next(self._files)
        with closing(sqlite3.connect(file)) as db, db:
            for name, table in tables.items():
                kinds = [_declared(field.type) for field in table.schema]
                columns = ", ".join(f'"{one}" {kind}' for one, kind in zip(table.column_names, kinds, strict=True))
                db.execute(f'CREATE TABLE "{name}" ({columns})')
                rows = zip(*(cells.cast(pa.string()).to_pylist() for cells in table.columns), strict=True)
                db.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(kinds))})', rows)
        return file


def _declared(kind):
    return "INTEGER" if pa.types.is_integer(kind) else "REAL" if pa.types.is_floating(kind) else "TEXT"


def started(folder):
    return nullcontext(SqliteFiles(folder))
