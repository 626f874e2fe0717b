"""A protocol as it reads with no database."""

from typing import Literal

from vtharness.contracts.base import Contract
from vtharness.contracts.lists import CodeList
from vtharness.contracts.questions import Question

Lack = Literal["codes", "window", "unit", "wording"]


class CheckedCriterion(Contract):
    id: str
    text: str
    status: Literal["read", "asks", "not_computable"]
    readback: str
    """The rule as far as it is understood, then a line for each list or default that it takes. Empty if none is."""
    lacks: tuple[Lack, ...] = ()
    """Why it asks."""
    place: str = ""


class Checked(Contract):
    arms: dict[str, str]
    time_zero: str
    criteria: tuple[CheckedCriterion, ...]
    outcomes: dict[str, str]
    analysis: str = ""
    variants: dict[str, str] = {}
    notes: dict[str, tuple[str, ...]] = {}
    """By passage, other than a criterion: what its reading takes for granted."""
    questions: tuple[Question, ...]
    warnings: tuple[str, ...]
    background: tuple[str, ...]
    lists: tuple[CodeList, ...] = ()
