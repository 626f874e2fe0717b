"""Durations and windows."""

from typing import Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract, is_unsaid

TimeUnit = Literal["minutes", "hours", "days", "weeks", "months", "years"]
EncounterKind = Literal["hospital", "icu", "emergency", "outpatient"]
Anchor = Literal["time_zero", "landmark_event", "hospital", "icu", "row", "row_end"]
OF_THE_ROW = ("row", "row_end")
Clock = Literal["timestamp", "date"]

MINUTES: dict[TimeUnit, int] = {
    "minutes": 1,
    "hours": 60,
    "days": 1_440,
    "weeks": 10_080,
    "months": 43_830,
    "years": 525_960,
}
LONGEST_YEARS = 200


class Duration(Contract):
    """Minutes and hours are elapsed time. Longer units are calendar steps."""

    amount: int
    unit: TimeUnit

    @model_validator(mode="after")
    def _fits_a_calendar(self) -> Self:
        if abs(self.rough_minutes) > LONGEST_YEARS * MINUTES["years"]:
            raise ValueError(f"a duration may be at most {LONGEST_YEARS} years")
        return self

    @property
    def is_elapsed(self) -> bool:
        return self.unit in ("minutes", "hours")

    @property
    def rough_minutes(self) -> int:
        return self.amount * MINUTES[self.unit]

    def __neg__(self) -> "Duration":
        return Duration(amount=-self.amount, unit=self.unit)


class Bound(Contract):
    """One end of a window: the anchor's own moment, or an offset from it. A calendar offset compares dates.

    The anchors `hospital` and `icu` are the start of that encounter covering time zero. `row` and `row_end` stand
    only inside `Near`, for the start and end of the row that the other events lie around.
    """

    anchor: Anchor = "time_zero"
    offset: Duration | None = None
    inclusive: bool


class Stay(Contract):
    """Ties a window to the encounter that covers time zero.

    `during` and `outside` narrow the window. `also` adds the encounter's events to it.
    """

    relation: Literal["during", "outside", "also"]
    encounter: Literal["hospital", "icu"] = "hospital"


class Window(Contract):
    """When an event counts. A missing bound is open. An event with no time is in no window."""

    start: Bound | None = None
    end: Bound | None = None
    stay: Stay | None = None
    holds: Literal["end", "any_part", "throughout"] | None = Field(
        default=None,
        exclude_if=is_unsaid,
        description="What of an event must lie in it. None is its start, and `throughout` reaches over both bounds",
    )
    observed: bool = Field(
        default=False,
        exclude_if=is_unsaid,
        description="One observation period covers both its start and time zero, or inside `Near` the row",
    )
    ends_observed: bool = Field(default=False, exclude_if=is_unsaid, description="Nor does it outlast that period")

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        start, end = self.start, self.end
        if start and end and start.anchor == end.anchor:
            first, last = (bound.offset.rough_minutes if bound.offset else 0 for bound in (start, end))
            if first > last:
                raise ValueError("the window ends before it starts")
        return self

    @model_validator(mode="after")
    def _can_be_tested(self) -> Self:
        if self.holds == "throughout" and (self.stay or [one.inclusive for one in self.bounds] != [True, True]):
            raise ValueError("an event lasts throughout a window that has two included bounds, and no stay")
        if self.ends_observed and not self.observed:
            raise ValueError("an event ends in the observation period that it starts in")
        return self

    @property
    def bounds(self) -> list[Bound]:
        return [bound for bound in (self.start, self.end) if bound]

    @property
    def is_around_a_row(self) -> bool:
        return any(bound.anchor in OF_THE_ROW for bound in self.bounds)

    @property
    def is_history(self) -> bool:
        """The whole record up to time zero."""
        return self in (BEFORE, ON_OR_BEFORE)


BEFORE = Window(end=Bound(inclusive=False))
ON_OR_BEFORE = Window(end=Bound(inclusive=True))
ANY_TIME = Window()
