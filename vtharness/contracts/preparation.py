"""Steps that prepare a source's tables. Every read of a table goes through its steps, in order."""

from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from vtharness.contracts.base import Contract, digest, is_unsaid
from vtharness.contracts.inference import Inferred

SourceName = Annotated[str, Field(min_length=1), AfterValidator(str.casefold)]
Condition = Annotated[str, Field(min_length=1, max_length=10_000, description="A fragment over the table's columns")]
SameDayRule = Literal["first", "last", "longest", "highest class", "span"]

INFERRED = "(inferred)"
NODE = "preparation step "


class OnTable(Contract):
    name: str = Field(default="", pattern=r"^[a-z0-9_-]*$", description="`prepare` gives one to a step that has none")
    table: SourceName


class Entry(Contract):
    """A dictionary's row, which becomes the term only while it has both this id and this name."""

    id: str
    name: str
    term: str

    @property
    def is_set_apart(self) -> bool:
        """The term only adds to the name, as "Glucose (Urine)" does, and does not say which test it is."""
        return self.term.startswith(f"{self.name} (")


class MapNames(OnTable):
    """A cell that is one of the local names, but for spaces at its ends, becomes the term."""

    step: Literal["map names"]
    column: SourceName
    names: dict[str, str] = {}
    id: SourceName | None = Field(default=None, exclude_if=is_unsaid, description="Of a dictionary: its key")
    entries: tuple[Entry, ...] = Field(default=(), exclude_if=is_unsaid, description="They go before `names`")

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if not (self.names or self.entries):
            raise ValueError("say what is mapped, with `names` or `entries`")
        if self.entries and not self.id:
            raise ValueError("`entries` need `id`")
        return self

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each local name, with a term that it becomes."""
        return [*((one.name, one.term) for one in self.entries), *self.names.items()]


class Conversion(Contract):
    """A value in `unit` times `factor`, plus `offset`, is in the unit `to`."""

    of: tuple[str, ...] = Field(default=(), description="The labels that it holds for; with none, for all")
    unit: str
    to: str
    factor: float = Field(default=1, gt=0)
    offset: float = 0

    @property
    def is_scaled(self) -> bool:
        return (self.factor, self.offset) != (1, 0)


class MapUnits(OnTable):
    """A row takes the first conversion that fits it."""

    step: Literal["map units"]
    column: SourceName
    label: SourceName | None = Field(default=None, description="The column that says what was measured")
    values: tuple[SourceName, ...] = Field(default=(), description="Columns of numbers in that unit")
    results: tuple[SourceName, ...] = Field(default=(), description="Columns of results as written, such as <10")
    conversions: tuple[Conversion, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if not self.label and any(one.of for one in self.conversions):
            raise ValueError("a conversion with `of` needs `label`")
        if not (self.values or self.results) and any(one.is_scaled for one in self.conversions):
            raise ValueError("a conversion with a factor or an offset needs `values` or `results`")
        if len({self.column, *self.values, *self.results}) <= len(self.values) + len(self.results):
            raise ValueError("`column`, `values` and `results` name each column once")
        return self


class Infer(OnTable):
    """Fills the column's empty cells, and marks those rows as inferred."""

    step: Literal["infer"]
    column: SourceName
    rules: tuple[Inferred, ...] = Field(min_length=1)


class Pointer(Contract):
    table: SourceName
    column: SourceName


class MergeSameDay(OnTable):
    """Of a patient's encounters that start on one day, one stays. Ties go to the earlier start, then the lower id."""

    step: Literal["merge same day"]
    rule: SameDayRule
    id: SourceName
    patient: SourceName
    start: SourceName
    end: SourceName | None = None
    label: SourceName | None = Field(default=None, description="The column of the patient class")
    classes: tuple[str, ...] = Field(default=(), description="Highest first, in any letter case; others rank last")
    touching: bool = Field(default=False, description="Also those that start by the day on which an earlier one ends")
    where: Condition | None = None
    pointers: tuple[Pointer, ...] = Field(default=(), description="Columns that hold `id`, and follow the merge")

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if not self.end and (self.touching or self.rule in ("longest", "span")):
            raise ValueError("the rules longest and span, and `touching`, need `end`")
        if self.rule == "highest class" and not (self.label and self.classes):
            raise ValueError("the rule highest class needs `label` and `classes`")
        return self


class DropDuplicates(OnTable):
    """Of rows that are alike in `key`, one stays. Rows whose whole key is empty all stay."""

    step: Literal["drop duplicates"]
    key: tuple[SourceName, ...] = Field(default=(), description="`prepare` fills an empty one with every column")
    keep: Literal["first", "last"] = "first"
    time: SourceName | None = Field(default=None, description="What first and last go by")
    ties: tuple[SourceName, ...] = Field(default=(), description="What they go by next; `prepare` adds the rest")


class Limits(Contract):
    """The least and the most that is possible."""

    of: tuple[str, ...] = Field(default=(), description="The labels that they hold for; with none, for all")
    units: tuple[str, ...] = Field(default=(), description="The units that they hold for; with none, for all")
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("limits need `low` or `high`")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("`low` is above `high`")
        return self


class RemoveImpossible(OnTable):
    """A cell is impossible if it is a sentinel, is outside any limits that hold for its row, or fails another test."""

    step: Literal["drop impossible", "blank impossible"]
    column: SourceName
    sentinels: tuple[str, ...] = Field(default=(), description="-999 is also -999.0, and a date is its whole day")
    limits: tuple[Limits, ...] = ()
    label: SourceName | None = None
    unit: SourceName | None = None
    as_written: bool = Field(default=False, description="The column also holds words, which no limit applies to")
    not_before: SourceName | None = Field(default=None, description="Of a time: the column that it cannot precede")
    when: Condition | None = None

    @model_validator(mode="after")
    def _has_its_columns(self) -> Self:
        if not (self.sentinels or self.limits or self.not_before or self.when):
            raise ValueError("say what is impossible, with `sentinels`, `limits`, `not_before` or `when`")
        if any((one.of and not self.label) or (one.units and not self.unit) for one in self.limits):
            raise ValueError("limits with `of` need `label`, and those with `units` need `unit`")
        return self


AnyStep = MapNames | MapUnits | Infer | MergeSameDay | DropDuplicates | RemoveImpossible
Step = Annotated[AnyStep, Field(discriminator="step")]


def columns_of(step: AnyStep) -> list[str]:
    """Those of its own table that it names, outside its fragments."""
    keys = ("column", "label", "unit", "id", "patient", "start", "end", "time", "not_before")
    single = (getattr(step, key, None) for key in keys)
    listed = (name for key in ("values", "results", "key", "ties") for name in getattr(step, key, ()))
    return list(dict.fromkeys([*filter(None, single), *listed]))


def mark_of(step: AnyStep) -> str:
    """What a row that the step changed is marked with."""
    return f"{step.name} {INFERRED}" if isinstance(step, Infer) else step.name


def steps_for(tables: Collection[str], steps: Sequence[AnyStep]) -> tuple[AnyStep, ...]:
    """Those that a read of the tables goes through: their own, the merges that they follow, and what those rest on."""
    read, found = set(tables), []
    for step in reversed(steps):
        if isinstance(step, MergeSameDay):
            step = step.model_copy(update={"pointers": tuple(one for one in step.pointers if one.table in read)})
        if step.table in read or (isinstance(step, MergeSameDay) and step.pointers):
            read.add(step.table)
            found.append(step)
    return tuple(reversed(found))


def as_inputs(steps: Iterable[AnyStep]) -> dict[str, str]:
    """For a node of the graph that reads through them."""
    return {f"{NODE}{step.name}": digest(step) for step in steps}
