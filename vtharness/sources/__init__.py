"""Read-only engines over a site's data."""

import re
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.sources.duck import DuckEngine
from vtharness.sources.engine import Engine


def locate(source: str) -> str:
    """The form in which a study remembers its source."""
    if "://" in source or re.search(r"(?i)\b(?:password|pwd)\s*=", source):
        # The address may hold a password, so it is not repeated.
        raise InputError("Database URLs are not supported. Give a folder of CSV or Parquet files, or a DuckDB file.")
    return str(Path(source).resolve())


def connect(source: str) -> Engine:
    return DuckEngine(Path(source))
