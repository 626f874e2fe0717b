"""What a protocol talks about, before any table is known."""

import re
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from vtharness.contracts.base import Contract, is_unsaid

System = Literal["ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS", "SNOMED", "LOINC", "RxNorm", "CPT4", "OMOP", "local"]
# `coded` is a diagnosis or a procedure: the site's vocabulary says which.
Domain = Literal["drug", "diagnosis", "procedure", "coded", "measurement", "encounter", "death"]

ICD: tuple[System, ...] = ("ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS")


class Code(Contract):
    """A code, or with `through` a range that includes both ends. ICD codes are prefixes."""

    system: System
    code: str = Field(min_length=1)
    through: str | None = None
    excluded: bool = Field(default=False, exclude_if=is_unsaid, description="Taken out of what the others find")
    without_descendants: bool = Field(default=False, exclude_if=is_unsaid, description="In a vocabulary with ancestry")
    mapped: bool = Field(default=False, exclude_if=is_unsaid, description="With the concepts that map to it")

    @field_validator("code", "through")
    @classmethod
    def _is_a_code(cls, code: str | None, info: ValidationInfo) -> str | None:
        """A site's own codes are kept exactly as written."""
        if code is None or info.data.get("system") == "local":
            return code
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", code):
            raise ValueError("a code has only letters, digits, dots and hyphens")
        return code.upper()

    @model_validator(mode="after")
    def _is_a_forward_icd_range(self) -> Self:
        if self.through and self.system not in ICD:
            raise ValueError(f"{self.system} codes have no ranges")
        if self.first[: len(self.last)] > self.last:
            raise ValueError(f"the range {self.code}-{self.through} runs backwards")
        return self

    @property
    def first(self) -> str:
        return self.code.replace(".", "") if self.system in ICD else self.code

    @property
    def last(self) -> str:
        return self.through.replace(".", "") if self.through else self.first

    @property
    def written(self) -> str:
        return f"{self.code}-{self.through}" if self.through else self.code

    def is_same(self, other: "Code") -> bool:
        """With or without its dots."""
        return (self.system, self.first, self.last) == (other.system, other.first, other.last)

    def overlaps(self, other: "Code") -> bool:
        return (
            self.system == other.system
            and self.first[: len(other.last)] <= other.last
            and other.first[: len(self.last)] <= self.last
        )


class Concept(Contract):
    """A drug, class or test by its name in the terminology, a kind of encounter, or anything by its codes."""

    domain: Domain
    name: str = Field(min_length=1)
    codes: tuple[Code, ...] = ()
    by_name: bool = Field(
        default=False, exclude_if=is_unsaid, description="The codes are the terminology's, so local records count too"
    )

    @model_validator(mode="after")
    def _has_the_codes_it_needs(self) -> Self:
        if self.domain in ("diagnosis", "procedure", "coded") and not self.codes:
            raise ValueError(f'"{self.name}" needs codes')
        return self


DEATH = Concept(domain="death", name="death")
