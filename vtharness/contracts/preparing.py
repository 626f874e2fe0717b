"""What is asked of `prepare`, and what it proposes."""

from typing import Any, Literal

from pydantic import Field

from vtharness.contracts.base import Contract
from vtharness.contracts.preparation import Step

Action = Literal[
    "map names", "map units", "infer", "merge same day", "drop duplicates", "drop impossible", "blank impossible"
]
GOAL: Literal["get ready"] = "get ready"


class Wish(Contract):
    """A step as far as a request settles it. The rest comes from the skills and the data."""

    step: Action | Literal["get ready"]
    table: str
    given: dict[str, Any] = Field(default={}, description="Fields of the step")
    parts: dict[str, str] = Field(default={}, description="The columns that the request says play a part")
    of: str | None = Field(default=None, description="The one measurement that is meant")
    to: str | None = Field(default=None, description="The unit to convert to, or that limits are in")
    only: Literal["sentinels", "exact", "class"] | None = None


class Asked(Contract):
    wishes: tuple[Wish, ...]
    is_advice: bool = False
    notes: tuple[str, ...] = Field(default=(), description="On words that were passed over")


class Effect(Contract):
    """Of one step, after those before it."""

    rows_before: int
    rows_after: int
    changed: int = Field(default=0, description="Rows that stay, and that the step marks")
    abstained: int = Field(default=0, description="Rows whose cell an inference leaves empty")
    followed: dict[str, int] = Field(default={}, description="By table: rows that now point to another encounter")
    outranked: dict[str, int] = Field(default={}, description="By class: days that a merge leaves with none of it")
    left: dict[str, str] = Field(default={}, description="Each name or unit that is left for a person, with why")
    left_rows: int = 0


class Proposed(Contract):
    step: Step
    effect: Effect
    before: str | None = Field(default=None, description="The step that it goes in front of; with none, it goes last")
    meanings: dict[str, str] = Field(default={}, description="The test behind each label that is only a code")
    notes: tuple[str, ...] = ()


class Proposal(Contract):
    """Only a `plan` can be applied. It is for the person at the source, and may quote names and units."""

    status: Literal["plan", "advice", "no action", "question"]
    id: str | None = Field(default=None, description="Of a plan: its steps, their effects and the steps before them")
    steps: tuple[Proposed, ...] = ()
    removed: tuple[Step, ...] = ()
    question: str | None = None
    notes: tuple[str, ...] = ()
    reasoner: str = "builtin"


class Unclear(Exception):
    """A question for the person who asked. Nothing is guessed in its place."""


class Unread(Unclear):
    """Words that the built-in reasoner does not know, and a model may."""
