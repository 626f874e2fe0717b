"""What a protocol talks about, before any table is known."""

import re
from datetime import date
from typing import Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from vtharness.contracts.base import Contract, is_unsaid

# `local` is one of the site's own codes, and `name` the whole of a name as the site records it.
System = Literal[
    "ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS", "SNOMED", "LOINC", "RxNorm", "CPT4", "OMOP", "local", "name"
]
# `coded` is a diagnosis or a procedure: the site's vocabulary says which.
Domain = Literal["drug", "diagnosis", "procedure", "coded", "measurement", "encounter", "death"]
RecordKind = Literal[
    "drug", "diagnosis", "procedure", "measurement", "encounter", "observation", "device", "drug_era", "diagnosis_era"
]
# Ids of a row's type, status, unit and coded answer; its numbers, of which `days` runs from start to end; its dates.
IdCell = Literal["type_id", "status_id", "unit_id", "answer_id"]
NumberCell = Literal["value", "days_supply", "occurrences", "days"]
DateCell = Literal["time", "end"]
Operator = Literal["<", "<=", "=", "<>", ">=", ">", "between", "not between"]

ICD: tuple[System, ...] = ("ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS")
OF_THE_SITE: tuple[System, ...] = ("local", "name")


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
        if code is None or info.data.get("system") in OF_THE_SITE:
            return code
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", code):
            raise ValueError("a code has only letters, digits, dots and hyphens")
        if info.data.get("system") == "OMOP" and not re.fullmatch(r"0|[1-9]\d{0,17}", code):
            raise ValueError("an OMOP concept id is a whole number")
        return code.upper()

    @model_validator(mode="after")
    def _is_a_forward_icd_range(self) -> Self:
        if self.through and self.system not in ICD:
            raise ValueError(f"{self.system} codes have no ranges")
        if self.first[: len(self.last)] > self.last:
            raise ValueError(f"the range {self.code}-{self.through} runs backwards")
        return self

    @model_validator(mode="after")
    def _has_flags_that_apply(self) -> Self:
        if self.without_descendants and self.system in (*ICD, *OF_THE_SITE):
            raise ValueError(f"{self.system} codes have no descendants to leave out")
        if self.mapped and self.system != "OMOP":
            raise ValueError("only OMOP concepts are mapped")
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

    def lies_in(self, other: "Code") -> bool:
        """Whether it can be an exception to the other. Only ICD codes show that without a vocabulary."""
        if other.excluded or self.system != other.system:
            return False
        inside = other.first <= self.first and self.last[: len(other.last)] <= other.last
        return self.system not in ICD or (inside and len(self.last) >= len(other.last))

    def overlaps(self, other: "Code") -> bool:
        return (
            self.system == other.system
            and self.first[: len(other.last)] <= other.last
            and other.first[: len(self.last)] <= self.last
        )


class IdTest(Contract):
    cell: IdCell
    ids: tuple[int, ...] = Field(min_length=1)
    excluded: bool = Field(default=False, exclude_if=is_unsaid)


class _Comparison(Contract):
    operator: Operator
    limits: tuple[object, ...]

    @model_validator(mode="after")
    def _has_its_limits(self) -> Self:
        if len(self.limits) != 1 + self.operator.endswith("between"):
            raise ValueError("a comparison has one limit, and `between` has two")
        return self


class NumberTest(_Comparison):
    """Of the number as stored, in whatever unit."""

    cell: NumberCell
    limits: tuple[float, ...]


class DateTest(_Comparison):
    cell: DateCell
    limits: tuple[date, ...]


# An empty cell fails every test.
CellTest = IdTest | NumberTest | DateTest


def fields_of(tests: tuple[CellTest, ...]) -> list[str]:
    return [field for one in tests for field in (("time", "end") if one.cell == "days" else (one.cell,))]


class Concept(Contract):
    """A drug, class or test by its name in the terminology, a kind of encounter, or anything by its codes."""

    domain: Domain
    name: str = Field(min_length=1)
    codes: tuple[Code, ...] = ()
    by_name: bool = Field(
        default=False, exclude_if=is_unsaid, description="The codes are the terminology's, so local records count too"
    )

    recorded_as: RecordKind | None = Field(
        default=None,
        exclude_if=is_unsaid,
        description="Only such records, wherever the vocabulary files the codes. With no codes, all of them",
    )
    by_source: bool = Field(default=False, exclude_if=is_unsaid, description="The codes are the rows' source concepts")
    only: tuple[CellTest, ...] = Field(default=(), exclude_if=is_unsaid, description="Tests of each row's own cells")

    @model_validator(mode="after")
    def _has_the_codes_it_needs(self) -> Self:
        if self.domain in ("diagnosis", "procedure", "coded") and not self.codes and not self.recorded_as:
            raise ValueError(f'"{self.name}" needs codes')
        if alone := excluded_from_nothing(self.codes):
            raise ValueError(
                f'"{self.name}" leaves out {alone.written}, and has no {alone.system} code to take it from'
            )
        if self.by_source and not self.is_a_set:
            raise ValueError("source concepts are OMOP concepts")
        return self

    @property
    def is_a_set(self) -> bool:
        """An OMOP concept set."""
        return is_a_set(self.codes)


def is_a_set(codes: tuple[Code, ...]) -> bool:
    return {code.system for code in codes} == {"OMOP"}


def excluded_from_nothing(codes: tuple[Code, ...]) -> Code | None:
    counted = {code.system for code in codes if not code.excluded}
    return next((code for code in codes if code.system not in counted), None)


DEATH = Concept(domain="death", name="death")
