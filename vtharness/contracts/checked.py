"""A protocol as it reads with no database."""

from typing import Literal

from vtharness.contracts.base import Contract
from vtharness.contracts.lists import CodeList
from vtharness.contracts.questions import Question


class CheckedCriterion(Contract):
    id: str
    text: str
    status: Literal["read", "asks", "not_computable"]
    readback: str
    """Empty where the words were not understood."""
    place: str = ""


class Checked(Contract):
    arms: dict[str, str]
    time_zero: str
    criteria: tuple[CheckedCriterion, ...]
    outcomes: dict[str, str]
    questions: tuple[Question, ...]
    warnings: tuple[str, ...]
    background: tuple[str, ...]
    lists: tuple[CodeList, ...] = ()
