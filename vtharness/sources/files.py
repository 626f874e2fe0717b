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
from vtharness.contracts.decoding import decoded
from vtharness.contracts.errors import InputError

_TABLE_FILE = re.compile(r"(?P<stem>[^.~].*?)(?:\.snappy|\.zstd)?\.(?:csv|csv\.gz|tsv|tsv\.gz|parquet)", re.IGNORECASE)
_HEAD_BYTES, _HEAD_LINES = 200_000, 40
_NOT_ASCII = bytes(range(128, 256))
TIDIED_BYTES = 20_000_000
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


def is_table_file(path: Path) -> bool:
    return bool(_TABLE_FILE.fullmatch(path.name))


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
    head = _bytes(path, _HEAD_BYTES)
    # The head must not end in the middle of a character.
    lines = _text(path, head if len(head) < _HEAD_BYTES else head.rstrip(_NOT_ASCII)).split("\n")[:_HEAD_LINES]
    try:
        readings = {
            separator: [next(csv.reader([line], delimiter=separator), []) for line in lines] for separator in ",;\t|"
        }
    except csv.Error:
        raise _damaged(path) from None
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty. It needs at least a header.")
    layouts = []
    for separator, rows in readings.items():
        widths = Counter(len(row) for row in rows if len(row) > 1)
        for width, count in widths.items():
            filled = (place for place, row in enumerate(rows) if len(row) == width and 2 * sum(map(bool, row)) > width)
            layouts += [(count, width, Layout(separator, place, rows[place])) for place in islice(filled, 1)]
    return max(layouts, key=lambda one: one[:2])[2] if layouts else Layout(",", 0, lines[:1])


def tidied(path: Path) -> bytes | None:
    """A small file in UTF-8, with one kind of line ending and no line of spaces. None if it needs no change."""
    if path.suffix.lower() == ".gz" or path.stat().st_size > TIDIED_BYTES:
        return None
    content = _bytes(path, TIDIED_BYTES)
    tidy = re.sub(r"(?m)^[ \t\xa0\x1a]+$", "", _text(path, content)).encode(errors="replace")
    return None if content in (tidy, tidy.replace(b"\n", b"\r\n")) else tidy


def _bytes(path: Path, at_most: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(at_most)
    except (OSError, EOFError, zlib.error):
        raise _damaged(path) from None


def _text(path: Path, content: bytes) -> str:
    try:
        text = decoded(content)
    except UnicodeDecodeError:
        raise _damaged(path) from None
    if "\0" in text.partition("\n")[0]:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} cannot be read: it is damaged, cut short or not what its name says.")
