"""Covariates that the protocol does not name one by one: whatever is recorded in a domain and a window."""

from typing import Literal, Self

from pydantic import Field, model_validator

from vtharness.contracts.base import Contract
from vtharness.contracts.concepts import Concept
from vtharness.contracts.time import Window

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
        return self


class Generated(Contract):
    """The arms' own treatments are always left out."""

    families: tuple[Family, ...] = Field(default=(), description="None stands for the usual ones")
    without: tuple[Concept, ...] = Field(default=(), description="More to leave out")
    rarest: float | None = Field(default=None, ge=0, lt=1, description="A smaller share of patients drops a covariate")
