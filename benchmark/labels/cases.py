"""Raw names with what they mean."""

import csv
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

HERE = Path(__file__).parent


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    unit: str | None = None
    specimen: str | None = None
    codes: tuple[str, ...] = ()
    truth: tuple[str, ...] = ()
    """Empty for a name that must not be mapped."""

    @property
    def key(self) -> str:
        """The truth is stored under this, so that no sample is copied."""
        return short_hash(f"{self.kind}|{self.name}|{self.unit}|{self.specimen}")

    @property
    def is_held_out(self) -> bool:
        """By the name's letters alone, so that one name in two samples falls on one side."""
        return int(short_hash("".join(filter(str.isalnum, self.name.casefold()))), 16) % 2 == 1


def unlabelled(data: Path) -> list[Case]:
    rows = duckdb.execute((HERE / "real_names.sql").read_text(), {"data": str(data)}).fetchall()
    return [Case(kind, name, unit, specimen, tuple(codes or ())) for kind, name, unit, specimen, codes in rows]


def real_cases(data: Path) -> list[Case]:
    with (HERE / "truth.csv").open(encoding="utf-8", newline="") as file:
        truths = {row["key"]: tuple(filter(None, row["truth"].split(" + "))) for row in csv.DictReader(file)}
    return [replace(case, truth=truths[case.key]) for case in unlabelled(data)]
