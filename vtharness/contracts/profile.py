"""What was measured of a source. It is exact, and holds cells: only `catalog.sharing.shareable` makes it safe."""

from typing import Literal

from pydantic import Field

from vtharness.contracts.base import Contract

Basis = Literal["declared", "skill", "same name", "overlap only"]
ColumnKind = Literal["empty", "id", "time", "number", "code", "category", "text"]
TimeForm = Literal["timestamp", "date", "date at midnight", "time of day", "offset", "year"]
CodeSystem = Literal[
    "ICD9CM", "ICD10CM", "ICD9Proc", "ICD10PCS", "SNOMED", "LOINC", "RxNorm", "NDC", "ATC", "CPT4", "local"
]


class Value(Contract):
    text: str
    rows: int
    patients: int | None = Field(default=None, description="None where the table has no sure path to the patient")


class Times(Contract):
    form: TimeForm
    order: Literal["day first", "month first", "ambiguous", "mixed"] | None = Field(
        default=None, description="Of cells such as 01/02/2024"
    )
    zoned: bool = False
    unit: Literal["seconds", "minutes", "hours", "days"] | None = Field(
        default=None, description="Of an offset, where its name says"
    )
    years: tuple[int, int] | None = Field(default=None, description="The first and the last, without sentinels")


class Numbers(Contract):
    """Without sentinels. In a column of very many values, the figures are good to about three digits."""

    whole: bool
    as_text: bool
    decimal_comma: bool = False
    low: float | None = None
    median: float | None = None
    high: float | None = None


class Codes(Contract):
    system: CodeSystem
    share: float = Field(description="Of the filled rows, those whose codes have this system's form")
    dotted: bool = False


class ColumnProfile(Contract):
    name: str
    type: str = Field(description="Empty where the file has no types")
    comment: str = ""
    kind: ColumnKind
    missing: int = Field(description="Rows that are null or empty")
    distinct: int = Field(default=0, description="Of the filled cells")
    times: Times | None = None
    numbers: Numbers | None = None
    codes: tuple[Codes, ...] = Field(default=(), description="The likeliest first")
    separator: str | None = Field(default=None, description="Where cells hold lists")
    is_unit: bool = Field(default=False, description="Its values are units of measure")
    unit_column: str | None = Field(default=None, description="Of a number: the column that gives its unit")
    values: tuple[Value, ...] = Field(default=(), description="The most frequent; none of an id or a time")
    sentinels: tuple[Value, ...] = Field(default=(), description="Values that stand for unknown, such as -1 or N/A")
    exceptions: tuple[Value, ...] = Field(default=(), description="The most frequent cells that are no number or time")
    exception_rows: int = 0
    personal: bool = Field(default=False, description="It may hold ids, dates, people or free text")


class JoinProfile(Contract):
    """From many rows to one."""

    table: str
    column: str
    target: str
    key: str
    basis: Basis
    keys: int = Field(description="Distinct values of the column that were tried")
    found: int = Field(description="Those of them that the target has")
    fan_out: float = Field(description="Rows of the target for each of its keys; above 1, the join repeats rows")
    rows_per_key: float = Field(description="Rows of the table for each value of the column")

    @property
    def overlap(self) -> float:
        return self.found / self.keys if self.keys else 0

    def __str__(self) -> str:
        return f"{self.table}.{self.column} = {self.target}.{self.key}"


class TableProfile(Contract):
    name: str
    comment: str = ""
    rows: int
    patients: int | None = None
    columns: tuple[ColumnProfile, ...]
    keys: tuple[str, ...] = Field(default=(), description="Columns that are each filled and unique")
    duplicates: int = Field(default=0, description="Rows that repeat another in every column but the keys")
    joins: tuple[JoinProfile, ...] = ()
    path: tuple[JoinProfile, ...] | None = Field(
        default=None, description="The best way to the patient's table, which itself has an empty one"
    )

    def column(self, name: str) -> ColumnProfile | None:
        return next((one for one in self.columns if one.name == name), None)


class Patient(Contract):
    table: str
    column: str
    basis: Literal["skill", "name", "joins"]


class Profile(Contract):
    patient: Patient | None = None
    tables: tuple[TableProfile, ...]
    unreadable: dict[str, str] = Field(default={}, description="For each table that could not be read, why")

    def table(self, name: str) -> TableProfile | None:
        return next((one for one in self.tables if one.name == name), None)
