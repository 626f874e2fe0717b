"""Finds the tables in a folder of CSV and Parquet files."""

import re
from collections import defaultdict
from pathlib import Path

from vtharness.contracts.base import digest

_TABLE_FILE = re.compile(r"(?P<stem>[^.~].*?)(?:\.snappy|\.zstd)?\.(?:csv|csv\.gz|tsv|tsv\.gz|parquet)", re.IGNORECASE)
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
