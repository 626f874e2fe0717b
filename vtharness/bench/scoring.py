"""Compares delivered products with the true ones, as multisets of whole rows."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

from pydantic import Field

from vtharness.bench.reference import Products
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.base import Contract
from vtharness.report.text import counted

Cause = Literal[
    "asked",
    "error",
    "missing output",
    "invalid output",
    "wrong base cohort",
    "wrong flags",
    "wrong eligibility",
    "wrong counts",
    "wrong attrition",
    "only fails on relabelled ids",
    "relabelled copy not given",
]

# Upstream first, since a wrong base cohort makes all the rest wrong too.
CAUSES: dict[str, Cause] = {
    "cohort_index": "wrong base cohort",
    "criterion_flags": "wrong flags",
    "eligibility": "wrong eligibility",
    "criterion_counts": "wrong counts",
    "attrition": "wrong attrition",
}


class Agreement(Contract):
    shared: int
    missing: int
    extra: int

    @property
    def matches(self) -> bool:
        return not self.missing and not self.extra

    @property
    def overlap(self) -> float:
        """Jaccard's index."""
        return 1.0 if self.matches else self.shared / (self.shared + self.missing + self.extra)


class Score(Contract):
    """`agreement` is on the original database, and lacks any product that was not delivered."""

    cause: Cause | None
    detail: str = ""
    agreement: dict[str, Agreement] = Field(default_factory=dict)
    differing_rows: tuple[str, ...] = ()
    """For another system's files only: an agent can read a run's stored scores."""

    @property
    def is_complete(self) -> bool:
        return self.cause is None

    def with_copy(self, score_copy: Callable[[], "Score"]) -> Self:
        """Adds the verdict on the relabelled copy, which is needed only if the original matches."""
        if not self.is_complete or (copy := score_copy()).is_complete:
            return self
        is_wrong = copy.cause in (*CAUSES.values(), "error")
        cause = "only fails on relabelled ids" if is_wrong else copy.cause
        return self.model_copy(update={"cause": cause, "detail": copy.detail, "differing_rows": copy.differing_rows})


def compare(delivered: Products, truth: Products) -> Score:
    """The score on one database."""
    agreement = {name: _agreement(delivered[name], truth[name]) for name in PRODUCTS if name in delivered}
    if absent := [name for name in PRODUCTS if name not in delivered]:
        return Score(cause="missing output", detail=f"There is no {', '.join(absent)}.", agreement=agreement)
    for name, cause in CAUSES.items():
        if not (found := agreement[name]).matches:
            detail = f"{name} lacks {counted(found.missing, 'true row')} and has {counted(found.extra, 'wrong row')}."
            return Score(cause=cause, detail=detail, agreement=agreement)
    return Score(cause=None, agreement=agreement)


def differing_rows(delivered: Products, truth: Products, most: int = 3) -> tuple[str, ...]:
    """A few missing and wrong rows of the first product that differs, under its columns."""
    for name in (name for name in CAUSES if name in delivered):
        given, true = Counter(map(_caseless, delivered[name])), Counter(map(_caseless, truth[name]))
        lines = [
            f"{kind}: {', '.join('(empty)' if cell is None else str(cell) for cell in row)}"
            for kind, rows in (("missing", true - given), ("wrong", given - true))
            for row in sorted(rows, key=str)[:most]
        ]
        if lines:
            return (f"{name}: {', '.join(PRODUCTS[name].columns)}", *lines)
    return ()


def _agreement(delivered: Iterable[tuple[Any, ...]], truth: Iterable[tuple[Any, ...]]) -> Agreement:
    given, true = Counter(map(_caseless, delivered)), Counter(map(_caseless, truth))
    return Agreement(shared=(given & true).total(), missing=(true - given).total(), extra=(given - true).total())


def _caseless(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(cell.casefold() if isinstance(cell, str) else cell for cell in row)
