"""Rules that fill an empty cell from the other cells of its row."""

from pydantic import Field

from vtharness.contracts.base import Contract


class Inferred(Contract):
    """The first rule that holds gives the value. Where none holds, the cell stays empty."""

    when: str = Field(min_length=1, max_length=10_000, description="A fragment over the table's own columns")
    then: str
