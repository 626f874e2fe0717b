"""A request on its way from words to wishes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Said(NamedTuple):
    text: str
    """In the reader's own words."""
    quoted: list[str]
    background: list[str]


@dataclass
class Clause:
    verb: str | None = None
    thing: str | None = None
    tables: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    given: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, str] = field(default_factory=dict)
    """The columns that the request says play a part."""
    of: list[str] = field(default_factory=list)
    to: str | None = None
    is_exact: bool = False
    is_of_missing: bool = False
    is_of_all: bool = False
    is_of_tests: bool = False
    is_to_terms: bool = False
    keeps_one: bool = False
    is_list: bool = False
    """Its tables are named side by side, as in "labs and vitals"."""
    is_statement: bool = False
    """It says how things are, and not what to do."""

    @property
    def places(self) -> set[str]:
        return {*self.tables, *self.subjects}

    @property
    def names_a_fault(self) -> bool:
        return bool(self.thing or self.of or self.to or self.given.keys() & {"limits", "sentinels"})

    @property
    def is_only_a_place(self) -> bool:
        return not (self.verb or self.names_a_fault or self.given or self.parts or self.is_of_missing or self.keeps_one)
