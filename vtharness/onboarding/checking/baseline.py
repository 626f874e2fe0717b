"""What a source was like when a pack fitted it. It is kept in the pack, so it holds only what may be shared."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from vtharness.contracts.base import Contract, first_problem
from vtharness.contracts.errors import InputError

NAME = "baseline.json"


class Watched(Contract):
    """The values of one column."""

    topic: Literal["values", "units", "code system"]
    common: tuple[str, ...]
    others: int = Field(description="How many more there are, which may not be named")


class Joined(Contract):
    overlap: float
    fan_out: float


class Bound(Contract):
    """What one binding reads."""

    definition: str = Field(description="A hash. Once the binding is edited, its figures no longer apply")
    rows: int = 0
    filled: dict[str, float] = Field(default={})
    joins: dict[str, Joined] = Field(default={})
    watched: dict[str, Watched] = Field(default={})
    held: tuple[str, ...] = Field(default=(), description="The concepts of `holds` that at least 11 patients have")


class Baseline(Contract):
    format: Literal[1] = 1
    tables: tuple[str, ...]
    columns: dict[str, dict[str, str]] = Field(description="The types, in the tables that the pack reads")
    bindings: dict[str, Bound]
    lacks: tuple[str, ...] = Field(default=(), description="Tables and columns that the site is known not to have")
    joins: dict[str, Joined] = Field(default={}, description="Those that the prose states")


def read(path: Path) -> Baseline:
    try:
        return Baseline.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            f"{path} is no baseline ({first_problem(error)}). Write it again with `skills check --accept`."
        ) from None


def write(pack: Path, now: Baseline) -> Path:
    draft = pack / f"{NAME}.draft"
    draft.write_text(now.model_dump_json(indent=1) + "\n", encoding="utf-8", newline="\n")
    return draft.replace(pack / NAME)
