"""Read-only engines over a site's data."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.sources.duck import DuckEngine
from vtharness.sources.engine import Engine


def locate(source: object) -> str:
    """The form in which a study remembers its source. It holds no password."""
    text = str(source)
    if "://" in text or re.search(r"(?i)\b(?:password|pwd)\s*=", text):
        # The address may hold a password, so it is not repeated.
        raise InputError("Database URLs are not supported. Give a folder of CSV or Parquet files, or a DuckDB file.")
    return str(Path(text).resolve())


def connect(source: object, resources: Resources = UNLIMITED) -> Engine:
    return DuckEngine(Path(str(source)), resources)


@dataclass(frozen=True)
class Access:
    """How this process reaches a source. None of it is stored."""

    resources: Resources = UNLIMITED
    given: object = field(default=None, repr=False)
    """The source as it was handed in, which may hold a password or be a live session."""

    def connect(self, located: str) -> Engine:
        is_given = self.given is not None and locate(self.given) == located
        return connect(self.given if is_given else located, self.resources)
