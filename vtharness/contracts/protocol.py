"""The first role's contract: what the protocol says, each part with its words. It knows no table."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts import limits
from vtharness.contracts.base import Contract, find, is_unsaid
from vtharness.contracts.endpoints import Analysis, Outcome, RiskWindow
from vtharness.contracts.lists import CodeList
from vtharness.contracts.omissions import Omission
from vtharness.contracts.rules import Events, InArm, Record, Rule, Truth
from vtharness.contracts.time import Bound, Duration, Window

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


class AtEvent(Contract):
    """An event itself, such as an intervention. The arm is the one with an event in a window around it.

    An event qualifies if it is in the period, has exactly one arm and makes `provided` true. `first_ever` looks at
    the patient's earliest event alone. `first_eligible` prefers the earliest at which every criterion passes, too.
    """

    kind: Literal["at_event"] = "at_event"
    text: str = ""
    anchor: Events | None = Field(default=None, description="None is any arm's own event, which gives the arm")
    assigned: Window | None = Field(default=None, description="Where an arm's event must lie, from time zero")
    same_encounter: bool = Field(default=False, description="The arm's event names the anchor's encounter")
    which: Literal["first_ever", "first_qualifying", "first_eligible"] = "first_ever"
    provided: Truth | None = Field(default=None, description="Judged with each event in turn as time zero")
    period: Period | None = None

    @model_validator(mode="after")
    def _assigns_an_arm(self) -> Self:
        if self.anchor and self.anchor.window:
            raise ValueError("the event at time zero has no window")
        if bool(self.anchor) != bool(self.assigned or self.same_encounter):
            raise ValueError("an event that is no arm's own needs a window or an encounter in which arms are assigned")
        if window := self.assigned:
            is_plain = window == Window(start=window.start, end=window.end, holds=window.holds)
            if window.holds == "throughout":
                raise ValueError("an arm is assigned by an event that starts in its window, ends in it or overlaps it")
            if not is_plain or any(one.anchor != "time_zero" for one in window.bounds):
                raise ValueError("arms are assigned in a window that counts from time zero")
        return self


Design = FirstUse | Landmark | AtEvent
TimeZero = Annotated[Design, Field(discriminator="kind")]


class Criterion(Contract):
    id: str = Field(pattern=r"^[IE][1-9][0-9]*$", description="I for an inclusion, E for an exclusion")
    order: int = Field(default=0, description="Place among the inclusions or exclusions; ties keep the order listed")
    text: str = ""
    rule: Rule
    if_unknown: Literal["pass", "fail"] | None = None

    @property
    def side(self) -> Side:
        return "inclusion" if self.id.startswith("I") else "exclusion"


class Variant(Contract):
    """The study again under a name, with only what is stated here changed."""

    name: str = Field(min_length=1)
    text: str = ""
    landmark: Duration | None = Field(default=None, description="Windows of the old landmark's length move with it")
    period: Period | None = None
    records: tuple[Record, ...] = Field(default=(), description="What the arms' events are")
    adds: tuple[Criterion, ...] = Field(default=(), description="Their ids say only which side they are on")
    drops: tuple[str, ...] = Field(default=(), description="Criteria, by id")
    follow_up: RiskWindow | None = Field(default=None, description="What it states replaces that of every outcome")
    open_ended: bool = Field(default=False, description="The outcomes lose their horizons")
    analysis: Analysis | None = Field(default=None, description="What it states replaces that of the study")
    own_covariates: bool = Field(default=False, description="Its covariates replace the study's, and do not join them")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not any(cell for field, cell in self if field not in ("name", "text")):
            raise ValueError("a variant changes something")
        return self


class Protocol(Contract):
    title: str = ""
    arms: tuple[Arm, ...] = Field(min_length=1, max_length=limits.ARMS, description="With one, nothing is compared")
    time_zero: TimeZero
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=limits.CRITERIA)
    outcomes: tuple[Outcome, ...] = ()
    analysis: Analysis = Analysis()
    variants: tuple[Variant, ...] = Field(default=(), exclude_if=is_unsaid)
    not_carried: tuple[Omission, ...] = Field(
        default=(), exclude_if=is_unsaid, description="What an imported definition says, and this does not"
    )
    set_aside: tuple[str, ...] = Field(default=(), description="Passages that an answer left unread")
    replaced: dict[str, str] = Field(
        default={}, exclude_if=is_unsaid, description="By passage that was reworded or taken out: the document's words"
    )
    background: tuple[str, ...] = Field(default=(), description="The sections that define nothing")
    places: dict[str, str] = Field(default={}, description="By criterion: its section and page in the document")
    notes: dict[str, tuple[str, ...]] = Field(
        default={}, description="By criterion, outcome, arm or time_zero: what a model added or left out"
    )
    lists: tuple[CodeList, ...] = Field(default=(), description="Those that it uses, each with its origin")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        ids = [part.id for part in self.criteria] + [part.id for part in self.outcomes]
        for names in (ids, *([one.name.casefold() for one in parts] for parts in (self.arms, self.variants))):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f'"{repeated[0]}" stands twice')
        if strangers := {one.arm for one in find(self, InArm)} - {arm.name for arm in self.arms}:
            raise ValueError(f'there is no arm "{min(strangers)}"')
        anchors = {bound.anchor for bound in find(self, Bound)}
        if "landmark_event" in anchors and not isinstance(self.time_zero, Landmark):
            raise ValueError("a window is anchored on the landmark's event, but time zero is no landmark")
        return self


def in_order(criteria: tuple[Criterion, ...]) -> list[Criterion]:
    """Inclusions, then exclusions: the steps of attrition."""
    return sorted(criteria, key=lambda criterion: (criterion.side == "exclusion", criterion.order))
