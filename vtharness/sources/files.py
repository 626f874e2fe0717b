"""Finds the tables in a folder of CSV and Parquet files, and how each is laid out."""

import csv
import gzip
import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError

_TABLE_FILE = re.compile(r"(?P<stem>[^.~].*?)(?:\.snappy|\.zstd)?\.(?:csv|csv\.gz|tsv|tsv\.gz|parquet)", re.IGNORECASE)
_HEAD_BYTES, _HEAD_LINES = 200_000, 40
_PART = re.compile(r"(?:part|data)[-_]\d.*|\d+(?:_\d+)?", re.IGNORECASE)


def find_tables(folder: Path) -> dict[str, list[list[Path]]]:
    """For each lower-case name, every table so named. A folder of numbered parts is one table."""
    tables: dict[tuple[str, Path], list[Path]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        named = _TABLE_FILE.fullmatch(path.name)
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        if named and not hidden and path.is_file():
            if _PART.fullmatch(named["stem"]):
                tables[path.parent.stem.casefold(), path.parent].append(path)
            else:
                tables[named["stem"].casefold(), path].append(path)
    by_name: dict[str, list[list[Path]]] = defaultdict(list)
    for (name, _), paths in tables.items():
        by_name[name].append(paths)
    return dict(by_name)


def fingerprint(paths: list[Path]) -> str:
    states = [path.stat() for path in paths if path.exists()]
    return digest([(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states])


@dataclass(frozen=True)
class Layout:
    separator: str
    lines_above: int
    header: list[str]


def csv_layout(path: Path) -> Layout:
    """The header is the first row that is as wide as the data and mostly filled, so a title above it is passed."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            lines = file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace").splitlines()[:_HEAD_LINES]
        readings = {
            separator: [next(csv.reader([line], delimiter=separator), []) for line in lines] for separator in ",;\t|"
        }
    except (OSError, EOFError, zlib.error, csv.Error):
        raise InputError(f"{path} cannot be read: it is damaged, cut short or not what its name says.") from None
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty. It needs at least a header.")
    if "\0" in lines[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    layouts = []
    for separator, rows in readings.items():
        widths = Counter(len(row) for row in rows if len(row) > 1)
        for width, count in widths.items():
            filled = (place for place, row in enumerate(rows) if len(row) == width and 2 * sum(map(bool, row)) > width)
            layouts += [(count, width, Layout(separator, place, rows[place])) for place in islice(filled, 1)]
    return max(layouts, key=lambda one: one[:2])[2] if layouts else Layout(",", 0, lines[:1])
