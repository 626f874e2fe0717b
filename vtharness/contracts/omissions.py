"""What an imported definition says, and its protocol does not."""

from pydantic import Field

from vtharness.contracts.base import Contract


class Omission(Contract):
    place: str = Field(description="The file, and the path in its JSON")
    text: str
    decisive: bool = Field(default=True, description="It could change who is in the cohort, when, or an estimate")

    @property
    def in_words(self) -> str:
        return f"{self.place}: {self.text}"
