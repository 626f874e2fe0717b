"""Covariates that the protocol does not name one by one: whatever is recorded in a domain and a window."""

from typing import Literal, Self, cast, get_args

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract
from vtharness.contracts.bindings import Kind
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Selector
from vtharness.contracts.time import ON_OR_BEFORE, Bound, Duration, Window

OfThePerson = Literal["age_group", "sex", "race", "year", "month"]
OfTheRecord = Literal["diagnosis", "drug", "procedure", "device", "measurement", "measurement_value", "visit_count"]


class Family(Contract):
    """One covariate for each code, or each value, that is found."""

    of: OfThePerson | OfTheRecord
    window: Window | None = Field(default=None, description="Of a record. None is the protocol's look-back")
    grouped: bool = Field(default=False, description="A code counts for each of its ancestors, too")
    primary: bool = Field(default=False, description="Only diagnoses in primary position")

    @model_validator(mode="after")
    def _fits_its_domain(self) -> Self:
        if self.primary and self.of != "diagnosis":
            raise ValueError("only a diagnosis has a position")
        if self.window and self.window.observed:
            raise ValueError("generated covariates cannot be kept to an observation period")
        if self.grouped and (self.is_of_the_person or self.of in ("measurement_value", "visit_count")):
            raise ValueError(f"{self.of.replace('_', ' ')} has no codes to group")
        return self

    @property
    def is_of_the_person(self) -> bool:
        return self.of in get_args(OfThePerson)

    @property
    def kind(self) -> Kind:
        """Of the bindings that it reads."""
        other = {"measurement_value": "measurement", "visit_count": "encounter"}
        return cast(Kind, "person" if self.is_of_the_person else other.get(self.of, self.of))


class Generated(Contract):
    """The arms' own treatments are always left out."""

    families: tuple[Family, ...] = Field(default=(), description="None stands for the usual ones")
    without: tuple[Concept, ...] = Field(default=(), description="More to leave out")
    rarest: float | None = Field(default=None, ge=0, lt=1, description="A smaller share of patients drops a covariate")


def usual_families(look_back: Window | None = None) -> tuple[Family, ...]:
    """Those of OHDSI's FeatureExtraction that bindings can give. A look-back takes the place of its two windows."""
    year, month = (
        Window(start=Bound(offset=Duration(amount=-days, unit="days"), inclusive=True), end=ON_OR_BEFORE.end)
        for days in (365, 30)
    )
    windows = [look_back] if look_back else [year, month]
    lasting = [one.model_copy(update={"holds": "any_part"}) for one in windows]
    running = Window(start=Bound(inclusive=True), end=ON_OR_BEFORE.end, holds="any_part")
    return (
        *(Family(of=fact) for fact in get_args(OfThePerson)),
        *(Family(of="diagnosis", window=one, grouped=True) for one in lasting),
        *(Family(of="drug", window=one, grouped=True) for one in (*lasting, running)),
        *(Family(of=domain, window=one) for domain in ("procedure", "device", "measurement") for one in windows),
    )


class Rows(Contract):
    binding: str
    selector: Selector


class FamilyPlan(Contract):
    family: Family = Field(description="With its window")
    fields: dict[str, tuple[str, ...]] = Field(default={}, description="By binding that is read: those that it fills")
    grouped: tuple[str, ...] = Field(default=(), description="The bindings whose codes can be rolled up")
    name: str | None = Field(default=None, description="Of a named covariate that has a value for each category")


class GeneratedPlan(Contract):
    families: tuple[FamilyPlan, ...]
    without: tuple[Rows, ...] = Field(default=(), description="Rows that no covariate is made from")
    left_out: tuple[str, ...] = Field(default=(), description="The names of the concepts that those rows stand for")
    stays: dict[str, tuple[Rows, ...]] = Field(default={}, description="By kind of encounter that a window rests on")
    lookups: tuple[str, ...] = Field(default=(), description="The vocabularies and ancestries that are read")
    rarest: float = 0.001

    @property
    def bindings(self) -> list[str]:
        stays = [one.binding for rows in self.stays.values() for one in rows]
        return list(dict.fromkeys([*(name for one in self.families for name in one.fields), *stays, *self.lookups]))

    @property
    def is_large_scale(self) -> bool:
        """Otherwise it only gives named covariates their categories."""
        return any(not one.name for one in self.families)
