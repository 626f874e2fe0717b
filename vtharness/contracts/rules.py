"""The rule language. It has three types: events, per-patient values, and truths (true, false or unknown)."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract, find, is_unsaid
from vtharness.contracts.events import Counted, check_countable
from vtharness.contracts.events import Dose as Dose
from vtharness.contracts.events import Era as Era
from vtharness.contracts.events import Events as Events
from vtharness.contracts.events import Label as Label
from vtharness.contracts.events import LabelField as LabelField
from vtharness.contracts.events import Lasting as Lasting
from vtharness.contracts.events import LengthUnit as LengthUnit
from vtharness.contracts.events import Near as Near
from vtharness.contracts.events import Record as Record
from vtharness.contracts.events import outer_events as outer_events
from vtharness.contracts.events import qualifying_fields as qualifying_fields
from vtharness.contracts.events import rewrite_outer as rewrite_outer
from vtharness.contracts.ranges import ULN as ULN
from vtharness.contracts.ranges import Limit as Limit
from vtharness.contracts.ranges import Range as Range
from vtharness.contracts.ranges import Test as Test
from vtharness.contracts.ranges import units_of as units_of
from vtharness.contracts.time import ANY_TIME, Duration, EncounterKind

STRAY_ROW = "a window counts from another event only where it says which"


class _OfEvents(Contract):
    events: Events

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        if self.events.window and self.events.window.is_around_a_row:
            raise ValueError(STRAY_ROW)
        return self


class _OfOneMeasurement(_OfEvents):
    @model_validator(mode="after")
    def _is_one_measurement(self) -> Self:
        if [concept.domain for concept in self.events.concepts] != ["measurement"]:
            raise ValueError("values come from exactly one measurement")
        if self.events.labels:
            raise ValueError("a result is a number or a code, not both")
        return self


class Age(Contract):
    """Completed years at time zero."""

    kind: Literal["age"] = "age"


class Count(_OfEvents):
    """The distinct moments, dates, source records or codes of the events. Never unknown."""

    kind: Literal["count"] = "count"
    of: Counted | None = Field(default=None, description="Moments, unless the site says otherwise")

    @model_validator(mode="after")
    def _can_be_counted(self) -> Self:
        check_countable(self.events, self.of)
        return self


class Summary(_OfOneMeasurement):
    """One number from a measurement's usable results. Unknown when there is none."""

    kind: Literal["summary"] = "summary"
    statistic: Literal["most_recent", "first", "lowest", "highest", "mean", "total"]


class StayLength(Contract):
    """Of the stay that covers time zero. Unknown with no such stay, or `until` a discharge that is not recorded."""

    kind: Literal["stay_length"] = "stay_length"
    encounter: Literal["hospital", "icu"] = "hospital"
    until: Literal["time_zero", "discharge"] | None = None
    unit: LengthUnit = "days"


class DaysExposed(_OfEvents):
    """The calendar days inside the window that some event covers, from its start to its end. Never unknown."""

    kind: Literal["days_exposed"] = "days_exposed"

    @model_validator(mode="after")
    def _is_clipped(self) -> Self:
        if self.events.window and self.events.window.holds not in (None, "any_part"):
            raise ValueError("covered days are counted for any part of an event")
        return self

    @property
    def spans(self) -> Events:
        """The events that have any part in the window."""
        window = (self.events.window or ANY_TIME).model_copy(update={"holds": "any_part"})
        return self.events.model_copy(update={"window": window})


class Points(Contract):
    points: int = Field(ge=1)
    rule: Truth


class Score(Contract):
    """A sum, to which each group adds the most points among its rules that are true.

    It is unknown when an unknown rule could change it.
    """

    kind: Literal["score"] = "score"
    name: str = Field(min_length=1)
    groups: tuple[Annotated[tuple[Points, ...], Field(min_length=1)], ...] = Field(min_length=1)
    unknown_is_normal: bool = Field(default=False, exclude_if=is_unsaid, description="An unknown rule adds nothing")
    organs: tuple[str, ...] = Field(default=(), exclude_if=is_unsaid, description="What each group grades, if organs")

    @model_validator(mode="after")
    def _names_each_group(self) -> Self:
        if self.organs and len(self.organs) != len(self.groups):
            raise ValueError("a score names the organ of every group, or of none")
        return self


Number = Age | Count | Summary | StayLength | DaysExposed | Score
Value = Annotated[Number, Field(discriminator="kind")]


class Compare(Contract):
    kind: Literal["compare"] = "compare"
    value: Value
    test: Test

    @model_validator(mode="after")
    def _units_fit(self) -> Self:
        if not isinstance(self.value, Summary) and units_of(self.test) != {None}:
            raise ValueError("an age, a count, a length or a score is compared with a plain number")
        return self


class Exists(_OfEvents):
    """At least one event. Never unknown."""

    kind: Literal["exists"] = "exists"


class Results(_OfOneMeasurement):
    """Any, or all, of a measurement's usable results pass the test. Unknown when there is none."""

    kind: Literal["results"] = "results"
    quantifier: Literal["any", "all"] = "any"
    test: Test


class Change(_OfOneMeasurement):
    """Some later result differs from an earlier one by `by` or more. Unknown with fewer than two moments."""

    kind: Literal["change"] = "change"
    direction: Literal["rise", "fall"]
    by: Limit
    relative: bool = Field(default=False, description="`by` is a percentage of the earlier result")
    within: Duration | None = None

    @model_validator(mode="after")
    def _is_a_real_change(self) -> Self:
        if self.by.value <= 0 or (self.within and self.within.amount <= 0):
            raise ValueError("a change and its span are above zero")
        if self.by.unit == ULN or (self.relative and self.by.unit):
            raise ValueError("a change is an amount in a unit, or a percentage")
        return self


def takes_a_unit(rule: Results | Change | Compare) -> bool:
    """An age, a count and a relative change are plain numbers."""
    if isinstance(rule, Compare):
        return isinstance(rule.value, Summary)
    return not (isinstance(rule, Change) and rule.relative)


class Sex(Contract):
    kind: Literal["sex"] = "sex"
    sex: Literal["female", "male"]


class InArm(Contract):
    """With if-then, it gives one arm a criterion of its own."""

    kind: Literal["in_arm"] = "in_arm"
    arm: str = Field(min_length=1)


class InEncounter(Contract):
    """An encounter of this kind covers time zero."""

    kind: Literal["in_encounter"] = "in_encounter"
    encounter: EncounterKind


class Observed(Contract):
    """The observation period that covers time zero reaches at least this far from it. False with no such period."""

    kind: Literal["observed"] = "observed"
    side: Literal["before", "after"] = "before"
    at_least: Duration

    @model_validator(mode="after")
    def _is_in_calendar_steps(self) -> Self:
        if self.at_least.is_elapsed or self.at_least.amount < 0:
            raise ValueError("observation is counted in days, weeks, months or years, from zero up")
        return self


class Not(Contract):
    kind: Literal["not"] = "not"
    rule: Truth


class AllOf(Contract):
    kind: Literal["all_of"] = "all_of"
    rules: tuple[Truth, ...] = Field(min_length=2)


class AnyOf(Contract):
    kind: Literal["any_of"] = "any_of"
    rules: tuple[Truth, ...] = Field(min_length=2)


class AtLeast(Contract):
    kind: Literal["at_least"] = "at_least"
    count: int = Field(ge=1)
    rules: tuple[Truth, ...] = Field(min_length=2)

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.count > len(self.rules):
            raise ValueError(f"{self.count} of {len(self.rules)} can never hold")
        return self


class IfThen(Contract):
    kind: Literal["if_then"] = "if_then"
    condition: Truth
    then: Truth


Truth = Annotated[
    Compare | Exists | Results | Change | Sex | InArm | InEncounter | Observed | Not | AllOf | AnyOf | AtLeast | IfThen,
    Field(discriminator="kind"),
]


class Unrecordable(Contract):
    """A whole criterion that no record can show, such as consent."""

    kind: Literal["unrecordable"] = "unrecordable"
    by_answer: bool = Field(default=False, exclude_if=is_unsaid, description="It was not read, and an answer waived it")


Rule = Annotated[Truth | Unrecordable, Field(discriminator="kind")]


def waits_for_later(rule: object) -> bool:
    """Whether, its windows aside, it rests on what happens after time zero."""
    return any(one.side == "after" for one in find(rule, Observed)) or any(
        one.until == "discharge" for one in find(rule, StayLength)
    )


# Most contracts hold rules, and each would work out their schemas again unless these were ready.
for _shared in (Events, Not, Compare):
    _shared.model_rebuild()
