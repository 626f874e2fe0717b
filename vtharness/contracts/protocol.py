"""The first role's contract: what the protocol says, each part with its words. It knows no table."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts import limits
from vtharness.contracts.base import Contract, find
from vtharness.contracts.endpoints import Analysis, Outcome
from vtharness.contracts.lists import CodeList
from vtharness.contracts.rules import Events, Rule
from vtharness.contracts.time import Bound, Duration

Side = Literal["inclusion", "exclusion"]


class Arm(Contract):
    name: str = Field(min_length=1)
    text: str = ""
    events: Events

    @model_validator(mode="after")
    def _has_no_window(self) -> Self:
        if self.events.window:
            raise ValueError("an arm's events take their window from time zero")
        return self


class Period(Contract):
    """Calendar dates, both included."""

    first: date | None = None
    last: date | None = None

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if not self.first and not self.last:
            raise ValueError("a period needs a first or a last date")
        if self.first and self.last and self.first > self.last:
            raise ValueError("the period ends before it starts")
        return self


class FirstUse(Contract):
    """The earliest event of any arm. With a washout, the earliest in the period that follows one."""

    kind: Literal["first_use"] = "first_use"
    text: str = ""
    period: Period | None = None
    washout: Duration | None = None
    prior_observation: Duration | None = None
    tie: Literal["moment", "day"] = Field(default="moment", description="Two arms this close leave a patient out")

    @model_validator(mode="after")
    def _is_a_washout_design(self) -> Self:
        if self.washout and self.washout.amount <= 0:
            raise ValueError("a washout is longer than zero")
        if self.prior_observation and not self.washout:
            raise ValueError("without a washout, prior observation is an inclusion criterion")
        if self.prior_observation and (self.prior_observation.is_elapsed or self.prior_observation.amount < 0):
            raise ValueError("observation is counted in days, weeks, months or years, from zero up")
        return self


class Landmark(Contract):
    """A fixed time after the first anchor event. `period` is where that event must fall."""

    kind: Literal["landmark"] = "landmark"
    text: str = ""
    anchor: Events
    after: Duration
    period: Period | None = None

    @model_validator(mode="after")
    def _follows_a_first_event(self) -> Self:
        if self.anchor.window or self.after.amount < 0:
            raise ValueError("a landmark follows the patient's first anchor event, which has no window")
        return self


TimeZero = Annotated[FirstUse | Landmark, Field(discriminator="kind")]


class Criterion(Contract):
    id: str = Field(pattern=r"^[IE][1-9][0-9]*$", description="I for an inclusion, E for an exclusion")
    order: int = Field(default=0, description="Place among the inclusions or exclusions; ties keep the order listed")
    text: str = ""
    rule: Rule
    if_unknown: Literal["pass", "fail"] | None = None

    @property
    def side(self) -> Side:
        return "inclusion" if self.id.startswith("I") else "exclusion"


class Protocol(Contract):
    title: str = ""
    arms: tuple[Arm, ...] = Field(min_length=2, max_length=limits.ARMS)
    time_zero: TimeZero
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=limits.CRITERIA)
    outcomes: tuple[Outcome, ...] = ()
    analysis: Analysis = Analysis()
    set_aside: tuple[str, ...] = Field(default=(), description="Passages that an answer left unread")
    background: tuple[str, ...] = Field(default=(), description="The sections that define nothing")
    places: dict[str, str] = Field(default={}, description="By criterion: its section and page in the document")
    notes: dict[str, tuple[str, ...]] = Field(
        default={}, description="By criterion, outcome, arm or time_zero: what a model added or left out"
    )
    lists: tuple[CodeList, ...] = Field(default=(), description="Those that it uses, each with its origin")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        ids = [part.id for part in self.criteria] + [part.id for part in self.outcomes]
        for names in (ids, [arm.name.casefold() for arm in self.arms]):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f'"{repeated[0]}" stands twice')
        anchors = {bound.anchor for bound in find(self, Bound)}
        if "landmark_event" in anchors and not isinstance(self.time_zero, Landmark):
            raise ValueError("a window is anchored on the landmark's event, but time zero is no landmark")
        return self


def in_order(criteria: tuple[Criterion, ...]) -> list[Criterion]:
    """Inclusions, then exclusions: the steps of attrition."""
    return sorted(criteria, key=lambda criterion: (criterion.side == "exclusion", criterion.order))
