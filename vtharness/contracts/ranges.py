"""The ranges that numbers are tested against."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from vtharness.contracts.base import Contract

ULN = "ULN"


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
