"""The rule language. It has three types: events, per-patient values, and truths (true, false or unknown)."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from vtharness.contracts.base import Contract, find, is_unsaid
from vtharness.contracts.concepts import Concept
from vtharness.contracts.time import Duration, EncounterKind, Window

Record = Literal["given", "ordered", "dispensed"]
LabelField = Literal["route", "finding", "admission_type", "position"]
# Hours are elapsed time, and days the difference of the two dates.
LengthUnit = Literal["hours", "days"]
ULN = "ULN"

_LABELLED = {
    "route": ("drug", "a route"),
    "finding": ("measurement", "a coded result"),
    "admission_type": ("encounter", "a type of admission"),
    "position": ("diagnosis", "a position"),
}


class Limit(Contract):
    """One end of a range. The unit `ULN` is a multiple of the row's own upper reference limit."""

    value: float
    inclusive: bool
    unit: str | None = None


class Range(Contract):
    lower: Limit | None = None
    upper: Limit | None = None

    @model_validator(mode="after")
    def _holds_a_number(self) -> Self:
        lower, upper = self.lower, self.upper
        if not lower and not upper:
            raise ValueError("a range needs a lower or an upper limit")
        if lower and upper and lower.unit == upper.unit:
            closed = lower.inclusive and upper.inclusive
            if lower.value > upper.value or (lower.value == upper.value and not closed):
                raise ValueError(f"no number lies between {lower.value:g} and {upper.value:g}")
        return self


def units_of(test: tuple[Range, ...]) -> set[str | None]:
    return {limit.unit for part in test for limit in (part.lower, part.upper) if limit}


def _on_one_scale(test: tuple[Range, ...]) -> tuple[Range, ...]:
    if ULN in units_of(test) and len(units_of(test)) > 1:
        raise ValueError("one test cannot mix ULN with other numbers")
    return test


# A number passes a test when it lies in any of its ranges.
Test = Annotated[tuple[Range, ...], Field(min_length=1), AfterValidator(_on_one_scale)]


class Label(Contract):
    """The row's cell means one of these, by their names in the terminology."""

    field: LabelField
    any_of: tuple[str, ...] = Field(min_length=1)


class Dose(Contract):
    """One row's own dose, or with `day` that times its doses per day."""

    test: Test
    per: Literal["dose", "day"] | None = None


class Lasting(Contract):
    """A stay's whole length. One that covers time zero, or has no end, has none."""

    test: Test
    unit: LengthUnit

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if units_of(self.test) != {None}:
            raise ValueError("a length is compared with a plain number")
        return self


class Era(Contract):
    """Rows are joined into stretches of use. Each is then one event, with a start and an end."""

    gap: Duration = Field(description="The longest time from the end of the supply to a row that continues it")
    grace: Duration | None = Field(default=None, description="Added to the end of each stretch")
    stockpiling: bool = Field(default=False, description="A row that starts early is used when the last one runs out")


class Near(Contract):
    """A row counts only if other events lie around it. In their window, the anchor `row` is the row's own time."""

    events: Events
    same_encounter: bool = False
    at_least: int = Field(default=1, ge=1, description="Distinct moments")
    absent: bool = Field(default=False, description="The row counts only if they do not")

    @model_validator(mode="after")
    def _ties_them_to_the_row(self) -> Self:
        if not self.events.window:
            raise ValueError("the other events need a window, which may be open at both ends")
        if not self.same_encounter and all(bound.anchor != "row" for bound in self.events.window.bounds):
            raise ValueError("the other events lie in the same encounter, or in a window around the row")
        return self


class Events(Contract):
    """The events of any of the concepts. `records` and `window` are empty where the protocol names none.

    Rows are narrowed in this order: by their own cells, `era`, `first_ever` or `after_gap`, `near`, the window.
    """

    concepts: tuple[Concept, ...] = Field(min_length=1)
    records: tuple[Record, ...] = ()
    window: Window | None = None
    labels: tuple[Label, ...] = Field(default=(), exclude_if=is_unsaid)
    dose: Dose | None = Field(default=None, exclude_if=is_unsaid)
    lasting: Lasting | None = Field(default=None, exclude_if=is_unsaid)
    ongoing: bool = Field(default=False, exclude_if=is_unsaid, description="Only those that end on or after time zero")
    other_arm: bool = Field(default=False, exclude_if=is_unsaid, description="Never the drug of the patient's own arm")
    era: Era | None = Field(default=None, exclude_if=is_unsaid)
    first_ever: bool = Field(default=False, exclude_if=is_unsaid, description="Only the earliest in the whole record")
    after_gap: Duration | None = Field(
        default=None, exclude_if=is_unsaid, description="Only those with no other in this time before them"
    )
    near: tuple[Near, ...] = Field(default=(), exclude_if=is_unsaid)

    @model_validator(mode="after")
    def _only_drugs_have_records(self) -> Self:
        if self.records and all(concept.domain != "drug" for concept in self.concepts):
            raise ValueError("only a drug is given, ordered or dispensed")
        return self

    @model_validator(mode="after")
    def _qualifiers_fit(self) -> Self:
        said = [_LABELLED[label.field] for label in self.labels]
        if len(set(said)) < len(said):
            raise ValueError("a row has one label of each kind")
        said += [("drug", "a dose")] * bool(self.dose) + [("encounter", "a length")] * bool(self.lasting)
        said += [("drug", "current use")] * self.ongoing + [("drug", "another arm")] * self.other_arm
        for domain, what in said:
            if any(concept.domain != domain for concept in self.concepts):
                raise ValueError(f"{what} applies only to {domain}s")
        return self


def qualifying_fields(events: Events) -> list[str]:
    """The fields of a binding that its qualifiers read."""
    fields: list[str] = [label.field for label in events.labels]
    if events.dose:
        fields += ["dose", "dose_unit", *["doses_per_day"] * (events.dose.per != "dose")]
    return fields + ["end"] * bool(events.ongoing or events.lasting)


class _OfOneMeasurement(Contract):
    events: Events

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


class Count(Contract):
    """Distinct moments, or distinct dates, with an event. Never unknown."""

    kind: Literal["count"] = "count"
    events: Events
    of: Literal["moments", "days"] | None = Field(default=None, description="Moments, unless the site says otherwise")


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


class DaysExposed(Contract):
    """The calendar days inside the window that some event covers, from its start to its end. Never unknown."""

    kind: Literal["days_exposed"] = "days_exposed"
    events: Events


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


class Exists(Contract):
    """At least one event. Never unknown."""

    kind: Literal["exists"] = "exists"
    events: Events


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
