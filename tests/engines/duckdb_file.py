"""Tables in a DuckDB file, where columns have types."""

from contextlib import nullcontext
from itertools import count

import duckdb
from engines.stores import Store


class DuckFiles(Store):
    def __init__(self, folder):
        self._files = (folder / f"site{number}.duckdb" for number in count())

    def load(self, tables):
        file = next(self._files)
        with duckdb.connect(file) as db:
            db.execute("BEGIN")
            for name, table in tables.items():
                db.register("handed", table)
                db.execute(f'CREATE TABLE "{name}" AS FROM handed')
            db.execute("COMMIT")
        return file


def started(folder):
    return nullcontext(DuckFiles(folder))
