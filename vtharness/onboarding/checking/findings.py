"""What a check of a pack reports."""

from dataclasses import dataclass
from typing import Literal, get_args

Level = Literal["error", "drift", "note"]
"""The pack does not fit the source; the source has changed since the baseline; or it is only worth knowing."""
LEVELS: tuple[Level, ...] = get_args(Level)

Topic = Literal[
    "table", "column", "type", "cast", "rows", "values", "codes", "units", "code system", "overlap", "fan-out"
]


@dataclass(frozen=True)
class Finding:
    level: Level
    topic: Topic
    about: str
    """A binding, a table or a column."""
    text: str
