"""A binding is one SELECT that puts a site's rows into the single shape that rules compile against.

Strings typed `Fragment` are SQL expressions. They are checked against an allow-list and enter as trees.
"""

from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract, is_unsaid
from vtharness.contracts.concepts import Concept, IdCell, System
from vtharness.contracts.preparation import Step
from vtharness.contracts.rules import Record
from vtharness.contracts.time import Clock

Fragment = Annotated[str, Field(min_length=1, max_length=10_000)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]

Kind = Literal[
    "drug",
    "diagnosis",
    "procedure",
    "measurement",
    "encounter",
    "observation",
    "device",
    "drug_era",
    "diagnosis_era",
    "death",
    "observation_period",
    "person",
    "vocabulary",
    "ancestry",
    "mapping",
]
Caveat = Literal[
    "repeats_doses",
    "coded_at_discharge",
    "shifted_dates",
    "no_calendar",
    "often_absent",
    "spot_checks",
    "systems_vary",
    "all_visits",
]

# A field that no skill writes: the preparation steps that changed the row.
PREPARED = "prepared"
QUALIFYING = ("finding", "route", "dose", "dose_unit", "doses_per_day", "admission_type", "position")
EVENT_FIELDS = (
    *("patient", "time", "end", "encounter", "system", "code", "source_code", "name"),
    *("value", "comparator", "result", "unit", "upper_limit", "source_row"),
    *QUALIFYING,
    *(*get_args(IdCell), "days_supply", "occurrences", "assumed_end", "earliest", "latest"),
)
# For each kind: the fields that a binding must have, and those that it may have.
SHAPES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "person": (("patient",), ("birth_date", "birth_year", "birth_month", "birth_day", "sex", "race", "source_row")),
    "vocabulary": (("concept", "system", "code", "name", "domain"), ("class", "standard", "invalid")),
    "ancestry": (("ancestor", "descendant"), ()),
    "mapping": (("source", "target"), ()),
}


def kinds_of(concept: Concept) -> tuple[Kind, ...]:
    if concept.recorded_as:
        return (concept.recorded_as,)
    return ("diagnosis", "procedure") if concept.domain == "coded" else (concept.domain,)


class Join(Contract):
    join: str
    alias: str | None = None
    match: Fragment
    required: bool = Field(default=False, description="Drop rows that find no match")


class Filter(Contract):
    where: Fragment


class Latest(Contract):
    """Keep each key's latest version. Versions that tie are all kept."""

    latest: Fragment
    per: tuple[Fragment, ...] = Field(min_length=1)


class Unnest(Contract):
    """One row for each item in a cell that holds a list, as the column `into`."""

    unnest: Fragment
    separator: str = Field(min_length=1)
    into: Name


class DateStyle(Contract):
    """How to read a site's times: the zone that offsets are converted to, and the order in 01/02/2024."""

    zone: str | None = None
    order: Literal["day first", "month first"] | None = None

    @model_validator(mode="after")
    def _names_a_zone(self) -> Self:
        try:
            if self.zone:
                ZoneInfo(self.zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{self.zone} is no time zone; use a name such as Europe/London") from None
        return self


class Lookup(Contract):
    """`code` holds ids of a vocabulary, and `source_code` the ids of the `source_systems`."""

    vocabulary: Name
    ancestry: Name | None = None
    mapping: Name | None = Field(default=None, exclude_if=is_unsaid)
    source_systems: tuple[System, ...] = ()


class Binding(Contract):
    kind: Kind
    table: str
    steps: tuple[Join | Filter | Latest | Unnest, ...] = ()
    fields: dict[str, Fragment]
    clock: Clock = "timestamp"
    timestamps: dict[Literal["time", "end"], Fragment] = Field(
        default={}, description="On a date clock: the fields again with a time of day, offered for windows in hours"
    )
    optional: tuple[str, ...] = Field(default=(), description="Fields that are empty where their columns are absent")
    records: tuple[Record, ...] = ()
    systems: tuple[System, ...] = Field(default=(), description="The code systems that can be searched for")
    lookup: Lookup | None = None
    traits: dict[str, str] = Field(default={}, description="Bindings that differ in a trait are alternatives")
    caveats: tuple[Caveat, ...] = ()
    dates: DateStyle = DateStyle()
    prepared: tuple[Step, ...] = Field(
        default=(), exclude_if=is_unsaid, description="The site's preparation steps that its tables are read through"
    )

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        required, allowed = SHAPES.get(self.kind, (("patient", "time"), EVENT_FIELDS))
        if missing := [field for field in required if field not in self.fields]:
            raise ValueError(f"a {self.kind} binding needs the field {missing[0]}")
        if unknown := [field for field in self.fields if field not in required + allowed]:
            raise ValueError(f"{unknown[0]} is not a field; use {', '.join(dict.fromkeys(required + allowed))}")
        if set(self.optional) & set(required):
            raise ValueError(f"{' and '.join(required)} cannot be optional")
        if self.kind == "drug" and not self.records:
            raise ValueError("a drug binding needs `records`: given, ordered or dispensed")
        if (self.systems or self.lookup) and "code" not in self.fields:
            raise ValueError("a binding with code systems needs the field code")
        if len(self.systems) > 1 and not self.lookup and "system" not in self.fields:
            raise ValueError("a binding with several code systems needs the field system")
        return self

    @property
    def searchable(self) -> set[System]:
        return {*self.systems, *(self.lookup.source_systems if self.lookup else ())}

    @property
    def tables(self) -> list[str]:
        own = [self.table, *(step.join for step in self.steps if isinstance(step, Join))]
        return [*own, *sorted({step.table for step in self.prepared} - {table.casefold() for table in own})]
