"""Where the tests put their tables. `pytest --engine NAME` picks from `ENGINES`; the default is files."""

import csv
import gzip
import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

# Each module has `started(folder)`, a context manager that gives a `Store`, or skips if it cannot.
ENGINES = {
    "csv": None,
    "duckdb": "engines.duckdb_file",
    "sqlite": "engines.sqlite_file",
    "postgres": "engines.postgres_server",
    "spark": "engines.spark_server",
}

_WHOLE, _TIME = pa.int64(), pa.timestamp("us")
_CODES = "code|source_value|^value$|result|ndc|gsn|_val_|^position$|^unit$"
# By a column's name, the types that a site might have given it. The first that holds every cell is taken.
_TYPES = {
    _CODES: (),
    "time$|^began$|^ended$": (_TIME,),
    "date$|^day$|^born$|^dod$": (pa.date32(), _TIME),
    "id$|^patient$|^stay$|_of_birth$|^anchor_(age|year)$|_version$|^seq_num$": (_WHOLE,),
    "num$|number$|limit$|^dose$|per_day|range_(high|low|upper|lower)|^amount$|^rate$": (pa.float64(),),
}


def csv_folder(tables, folder):
    folder.mkdir()
    for name, (columns, records) in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *records])
    return folder


class Files:
    def __call__(self, tables, folder):
        """Takes {table: (columns, rows)} and a folder of its own, and returns the source."""
        return csv_folder(tables, folder)

    def copy_of(self, folder):
        """A source with the tables of these CSV or Parquet files."""
        return folder


class Store:
    """The same on a server, where columns have types."""

    def load(self, tables):
        """Takes {table: Arrow table}, and returns a source with these alone."""
        raise NotImplementedError

    def __call__(self, tables, _folder):
        return self.load({name: from_rows(*table) for name, table in tables.items()})

    def copy_of(self, folder):
        return self.load(typed_files(folder))


def typed_files(folder):
    paths = [path for path in sorted(Path(folder).rglob("*")) if re.search(r"\.(csv|csv\.gz|parquet)$", path.name)]
    return {path.name.partition(".")[0].lower(): _from_file(path) for path in paths}


def from_rows(columns, rows):
    texts = [[None if row[place] in (None, "") else str(row[place]) for row in rows] for place in range(len(columns))]
    return typed(pa.table([pa.array(cells, pa.string()) for cells in texts], names=list(columns)))


def _from_file(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        as_text = dict.fromkeys(next(csv.reader(file)), pa.string())
    cells = pyarrow.csv.ConvertOptions(column_types=as_text, null_values=[""], strings_can_be_null=True)
    lines = pyarrow.csv.ParseOptions(newlines_in_values=True)
    return typed(pyarrow.csv.read_csv(path, parse_options=lines, convert_options=cells))


def typed(texts):
    """Ids become integers, times timestamps, and so on. A column stays text if any cell does not fit."""
    return pa.table({name.lower(): _typed(name.lower(), texts[name]) for name in texts.column_names})


def _typed(name, cells):
    unnamed = (_WHOLE, pa.float64()) if cells.null_count < len(cells) else ()
    for kind in next((kinds for pattern, kinds in _TYPES.items() if re.search(pattern, name)), unnamed):
        with suppress(pa.ArrowInvalid):
            if kind == _TIME:
                return pc.utf8_rtrim(cells, "Z").cast(kind)
            if kind != _WHOLE or cells.cast(kind).cast(pa.string()).equals(cells):
                return cells.cast(kind)
    return cells
