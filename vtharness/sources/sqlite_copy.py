"""The columns of one SQLite table that were needed so far, in a private Parquet file. One batch is in memory at a time.

SQLite types each cell, not each column, so a column gets the narrowest type that holds all its cells.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from vtharness.sources.duck_tables import quoted

BATCH_ROWS = 20_000

_INTEGER, _HUGE_INTEGER, _REAL, _TEXT, _BLOB = 1, 2, 4, 8, 16
_KINDS = f"""coalesce(sum(DISTINCT CASE typeof({{0}})
    WHEN 'integer' THEN CASE WHEN {{0}} BETWEEN {-(2**53)} AND {2**53} THEN {_INTEGER} ELSE {_HUGE_INTEGER} END
    WHEN 'real' THEN {_REAL} WHEN 'text' THEN {_TEXT} * (trim({{0}}) <> '') WHEN 'blob' THEN {_BLOB} END), 0)"""
_AS_NUMBER = "CASE WHEN typeof({0}) <> 'text' THEN {0} END"
_AS_TEXT = "nullif(trim(CASE WHEN typeof({0}) = 'blob' THEN blob_text({0}) ELSE {0} END), '')"
_ARROW = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string()}


class Copy:
    def __init__(self, source: sqlite3.Connection, table: str, stem: Path) -> None:
        self._source, self.table, self._stem = source, table, stem
        found = source.execute("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", [table]).fetchall()
        self._spelt = {name.strip().casefold(): name for name, _ in found}
        self.declared: dict[str, str] = {name.strip().casefold(): kind for name, kind in found}
        self.types = {name: _by_affinity(kind) for name, kind in self.declared.items()}
        """Of a column that is not copied yet, a guess."""
        self._held: list[str] = []
        self._file: Path | None = None

    def holds(self, columns: Collection[str]) -> bool:
        return bool(self._file) and set(columns) <= set(self._held)

    def extended(self, columns: Collection[str]) -> Path:
        """The file that also holds these columns."""
        # Imported late, since no other source needs it.
        import pyarrow.parquet as pq

        rows, is_repeatable = self._rows()
        kept = self._held if is_repeatable else []
        # Rows can be counted only in some column.
        fresh = sorted({*columns, *self._held} - set(kept)) or list(self._spelt)[:1]
        types = self._types_of(fresh, rows)
        schema = pa.schema([(name, _ARROW[(self.types | types)[name]]) for name in (*kept, *fresh)])
        file = self._stem.with_suffix(f".{len(schema)}.parquet")
        with pq.ParquetWriter(file, schema) as writer:
            earlier = pq.ParquetFile(self._file) if kept else None
            for place, batch in enumerate(self._batches(types, rows)):
                cells = [*earlier.read_row_group(place).columns, *batch] if earlier else batch
                writer.write_table(pa.table(cells, schema=schema))
            if earlier:
                earlier.close()
        if self._file:
            self._file.unlink()
        self._file, self._held = file, schema.names
        self.types |= types
        return file

    def _rows(self) -> tuple[str, bool]:
        """What to select from, and whether that always gives one order, so that columns can be set side by side."""
        query = "SELECT rootpage FROM sqlite_master WHERE name = ? AND type IN ('table', 'view')"
        ((is_stored,),) = self._source.execute(query, [self.table])
        if not is_stored:
            return quoted(self.table), False
        # Only a table WITHOUT ROWID is an index too.
        key = self._source.execute("SELECT name FROM pragma_index_info(?)", [self.table]).fetchall()
        order = ", ".join(f"{quoted(name)} COLLATE BINARY" for (name,) in key)
        return f"{quoted(self.table)} " + (f"ORDER BY {order}" if key else "NOT INDEXED"), True

    def _types_of(self, columns: list[str], rows: str) -> dict[str, str]:
        kinds = ", ".join(_KINDS.format(quoted(self._spelt[name])) for name in columns)
        found = self._source.execute(f"SELECT {kinds} FROM {rows}").fetchone()
        return {name: _narrowest(one) if one else self.types[name] for name, one in zip(columns, found, strict=True)}

    def _batches(self, types: dict[str, str], rows: str) -> Iterator[list[pa.Array]]:
        cells = (
            (_AS_TEXT if kind == "VARCHAR" else _AS_NUMBER).format(quoted(self._spelt[name]))
            for name, kind in types.items()
        )
        with closing(self._source.execute(f"SELECT {', '.join(cells)} FROM {rows}")) as cursor:
            while batch := cursor.fetchmany(BATCH_ROWS):
                columns = zip(zip(*batch, strict=True), types.values(), strict=True)
                yield [pa.array(column, _ARROW[kind]) for column, kind in columns]


def blob_text(cell: bytes) -> str:
    """Text that a program stored as bytes is that text. Other bytes, such as a UUID's, are written in hex."""
    text = cell.decode(errors="surrogateescape")
    return text if text.isprintable() else cell.hex()


def _narrowest(kinds: int) -> str:
    if kinds & (_TEXT | _BLOB) or (kinds & _REAL and kinds & _HUGE_INTEGER):
        return "VARCHAR"
    return "DOUBLE" if kinds & _REAL else "BIGINT"


def _by_affinity(declared: str) -> str:
    declared = declared.upper()
    if "INT" in declared or "BOOL" in declared:
        return "BIGINT"
    return "DOUBLE" if any(word in declared for word in ("REAL", "FLOA", "DOUB", "NUM", "DEC")) else "VARCHAR"
