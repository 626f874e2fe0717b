"""The rule language's events: the rows of some concepts, and all that can narrow them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Self, TypeVar, cast

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract, find, is_unsaid
from vtharness.contracts.concepts import Concept
from vtharness.contracts.ranges import Test, units_of
from vtharness.contracts.time import Bound, Duration, Window

T = TypeVar("T")

Record = Literal["given", "ordered", "dispensed"]
LabelField = Literal["route", "finding", "admission_type", "position"]
Counted = Literal["moments", "days", "records", "codes"]
# The fields that tell one from another, besides a record's binding and time.
IDENTIFIED_BY = {"records": ("source_row", "code"), "codes": ("code",)}
# Hours are elapsed time, and days the difference of the two dates.
LengthUnit = Literal["hours", "days"]

_DRUG, _STAY = ("drug",), ("encounter",)
_LABELLED = {
    "route": (_DRUG, "a route applies only to drugs"),
    "finding": (("measurement",), "a coded result applies only to measurements"),
    "admission_type": (_STAY, "a type of admission applies only to encounters"),
    "position": (("diagnosis", "procedure", "coded"), "a position applies only to diagnoses and procedures"),
}
# Their rows are moments, and have no end.
INSTANT = ("measurement", "death")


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

    gap: Duration = Field(description="The longest time from the end, with its grace, to a row that continues it")
    grace: Duration | None = Field(default=None, description="Added to the end of the supply")
    stockpiling: bool = Field(default=False, description="A row that starts early is used when the last one runs out")

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.gap.amount < 0 or (self.grace and self.grace.amount < 0):
            raise ValueError("an era's gap and grace are zero or longer")
        return self


class Near(Contract):
    """A row counts only if other events lie around it. In their window, the anchor `row` is the row's own time."""

    events: Events
    same_encounter: bool = False
    at_least: int = Field(default=1, ge=1, description="Distinct moments, unless `of` says otherwise")
    of: Literal["days", "records", "codes"] | None = Field(default=None, exclude_if=is_unsaid)
    absent: bool = Field(default=False, description="The row counts only if they do not")

    @model_validator(mode="after")
    def _ties_them_to_the_row(self) -> Self:
        if not self.events.window:
            raise ValueError("the other events need a window, which may be open at both ends")
        if not (self.same_encounter or self.events.window.is_around_a_row or self.events.window.observed):
            raise ValueError("the other events lie in the same encounter, or in a window around the row")
        if self.events.ongoing:
            raise ValueError("current use is judged at time zero, not around another event")
        check_countable(self.events, self.of)
        return self


class Events(Contract):
    """The events of any of the concepts. `records` and `window` are empty where the protocol names none.

    Rows are narrowed in this order: by their own cells, `era`, `first_ever` or `after_gap`, `near`, then the window
    and `ongoing`.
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
        of_drugs = {"a dose": self.dose, "current use": self.ongoing, "another arm": self.other_arm}
        said += [(_DRUG, f"{what} applies only to drugs") for what, is_said in of_drugs.items() if is_said]
        said += [(_STAY, "a length applies only to encounters")] * bool(self.lasting)
        for domains, problem in said:
            if any(concept.domain not in domains for concept in self.concepts):
                raise ValueError(problem)
        return self

    @model_validator(mode="after")
    def _sequence_fits(self) -> Self:
        if self.era and any(concept.domain in INSTANT for concept in self.concepts):
            raise ValueError("results and deaths form no eras")
        if self.era and self.lasting:
            raise ValueError("a length is that of one stay, not of an era")
        if self.after_gap and self.after_gap.amount <= 0:
            raise ValueError("the gap before an event is longer than zero")
        return self

    @property
    def name(self) -> str:
        return " or ".join(concept.name for concept in self.concepts)

    @property
    def plain(self) -> Events:
        """Without all that judges a row by other rows."""
        return self.model_copy(update={"era": None, "first_ever": False, "after_gap": None, "near": ()})

    @property
    def is_by_sequence(self) -> bool:
        """Whether a row is judged by the others of its kind, in the whole record."""
        return bool(self.era or self.first_ever or self.after_gap)

    @property
    def are_spans(self) -> bool:
        """Whether each runs from its start to its end, and is not just its start."""
        return self.must_end or bool(self.window and (self.window.holds or self.window.ends_observed))

    @property
    def must_end(self) -> bool:
        """Whether something counts from the end of each, so that none can still be running."""
        bounds = find([near.events.window for near in self.near], Bound)
        return bool(self.era) or any(bound.anchor == "row_end" for bound in bounds)


def check_countable(events: Events, of: Counted | None) -> None:
    if events.era and of in IDENTIFIED_BY:
        raise ValueError("an era has no record or code of its own to count")


def qualifying_fields(events: Events) -> list[str]:
    """The fields of a binding that its qualifiers read."""
    fields: list[str] = [label.field for label in events.labels]
    if events.dose:
        fields += ["dose", "dose_unit", *["doses_per_day"] * (events.dose.per != "dose")]
    return fields + ["end"] * bool(events.ongoing or events.lasting or events.are_spans)


def sharing_encounters(node: object) -> list[Events]:
    """The events on either side of each "in the same encounter"."""
    pairs = [(one, near.events) for one in find(node, Events) for near in one.near if near.same_encounter]
    return list(dict.fromkeys(one for pair in pairs for one in pair))


def rewrite_outer(node: T, change: Callable[[Events], Events]) -> T:
    """`node` with each of its events changed, but not those inside a `Near`."""
    if isinstance(node, Events):
        return cast(T, change(node))
    if isinstance(node, Contract):
        return node.model_copy(update={name: rewrite_outer(part, change) for name, part in vars(node).items()})
    return cast(T, tuple(rewrite_outer(part, change) for part in node)) if isinstance(node, tuple | list) else node


def outer_events(node: object) -> list[Events]:
    """The distinct events of `node` that lie inside no `Near`, in the order written."""
    found: dict[Events, Events] = {}
    rewrite_outer(node, lambda events: found.setdefault(events, events))
    return list(found)
