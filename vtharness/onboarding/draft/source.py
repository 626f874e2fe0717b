"""The profile's tables and columns with what their names are signs of, and the counts that a draft adds to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqlglot import exp

from vtharness.catalog.probes import Probes, quoted, rows_of
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.sql import column, identifier, named, select, sql
from vtharness.contracts.bindings import Binding
from vtharness.contracts.profile import ColumnProfile, Profile, TableProfile
from vtharness.onboarding.draft.dictionary import Dictionary
from vtharness.onboarding.draft.words import Tags, comment_tags, meant_tags, value_tags
from vtharness.sources.cells import BLANKS
from vtharness.sources.engine import Engine

# Fields that a binding reads as plain text, in which any expression can be counted.
SLOTS = ("name", "code", "unit", "route")
PREFIX = r"([A-Za-z][\w|-]*):\S+$"
_MOST_GROUPS, _NEARLY_UNIQUE, _MOST_STATES = 50_000, 0.95, 12
# HL7's letters for the status of a result, of which F is final.
_RESULT_STATES = frozenset("ACDFINPRSUWX")
# Words that SQL reads as something else, though it does not reserve them.
_KEYWORDS = frozenset("date time timestamp end interval values year month day first last left right index row".split())


@dataclass(frozen=True, eq=False)
class Cell:
    """A column, as a binding of some table can read it."""

    table: str
    profile: ColumnProfile
    comment: str
    filled: float
    alias: str | None = None
    """None in the binding's own table."""
    through: "Cell | None" = None
    """The column by which its table is joined."""
    is_looked_up: bool = False
    """Its table is a dictionary, with no patient in it."""
    widened: str | None = None
    """The expression that reads it together with other columns."""

    def __str__(self) -> str:
        return f"{self.table}.{self.name}"

    @property
    def name(self) -> str:
        return self.profile.name

    @cached_property
    def tags(self) -> Tags:
        named = meant_tags(self.name, self.comment)
        is_a_status = named.isdisjoint(("reason", "discharge", "sex")) and _lists_states(self.profile)
        return named - {"value", "type", "other"} | {"status"} if is_a_status else named

    @property
    def said(self) -> Tags:
        """By its name or its comment."""
        return self.tags | comment_tags(self.comment)

    @property
    def ref(self) -> str:
        return self.widened or ".".join(spelled(part) for part in (self.alias, self.name) if part)

    @property
    def text(self) -> str:
        return f"CAST({self.ref} AS TEXT)"

    @property
    def number(self) -> str:
        return f"TRY_CAST({self.written} AS DOUBLE)" if self.has_words else f"CAST({self.ref} AS DOUBLE)"

    @property
    def written(self) -> str:
        """As text with a decimal point."""
        has_commas = self.profile.numbers and self.profile.numbers.decimal_comma
        return f"REPLACE({self.text}, ',', '.')" if has_commas else self.ref

    @property
    def has_words(self) -> bool:
        """Among its numbers are cells that would stop a cast."""
        marks = (one.text for one in self.profile.sentinels if one.text.upper() not in BLANKS)
        return bool(self.profile.exception_rows) or any(not re.search(r"\d", mark) for mark in marks)

    @property
    def depth(self) -> int:
        return self.through.depth + 1 if self.through else 0

    @property
    def is_moment(self) -> bool:
        return bool(self.profile.times and self.profile.times.form in ("timestamp", "date", "date at midnight"))

    @property
    def is_id(self) -> bool:
        if self.is_moment or (self.has("value", "offset") and self.profile.numbers):
            return False
        return self.profile.kind == "id" or self.has("id")

    def has_at_most(self, values: int) -> bool:
        return not self.is_moment and 0 < (self.profile.distinct or 0) <= values

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def says(self, *tags: str) -> bool:
        return not self.said.isdisjoint(tags)


@dataclass(frozen=True, eq=False)
class Table:
    profile: TableProfile
    comment: str
    cells: tuple[Cell, ...]

    @property
    def name(self) -> str:
        return self.profile.name

    @property
    def rows(self) -> int:
        return self.profile.rows

    @cached_property
    def tags(self) -> Tags:
        name = self.name.rpartition(".")[2]
        if self.comment or not self.keys or self.keys[0] is not self.cells[0]:
            return meant_tags(name, "")
        # Most dictionaries describe only columns. What the table's own id numbers is what its rows are.
        return meant_tags(name, self.keys[0].comment) - {"person"} | meant_tags(name, "") & {"person"}

    @cached_property
    def said(self) -> Tags:
        return self.tags | comment_tags(self.comment)

    @cached_property
    def keys(self) -> list[Cell]:
        keys = [cell for cell in self.cells if cell.name in self.profile.keys and not cell.is_moment]
        if keys or not any(cell.has("sex") for cell in self.cells):
            return keys
        # A list of patients or stays is one still, though a few rows were loaded twice.
        return [cell for cell in self.cells if cell.is_id and cell.profile.distinct >= _NEARLY_UNIQUE * self.rows]

    def cell(self, name: str) -> Cell | None:
        return next((cell for cell in self.cells if cell.name == name), None)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def says(self, *tags: str) -> bool:
        return not self.said.isdisjoint(tags)


@dataclass(frozen=True)
class Group:
    values: tuple[Any, ...]
    rows: int
    patients: int

    @property
    def value(self) -> Any:
        return self.values[0]


@dataclass
class Scratch:
    """A memo that ends with the process, since what is measured here holds cells."""

    may_read_source: bool = True
    generation: int = 0
    surveys: dict[str, str] = field(default_factory=dict)
    _known: dict[str, str] = field(default_factory=dict)

    def recall(self, key: str) -> str | None:
        return self._known.get(key)

    def remember(self, key: str, value: str) -> None:
        self._known[key] = value


class Source:
    def __init__(self, engine: Engine, profile: Profile, dictionary: Dictionary) -> None:
        self.engine, self.profile, self.probes = engine, profile, Probes(engine, Scratch())
        self.tables = {one.name: _table(one, dictionary) for one in profile.tables if one.rows}
        self._counted: dict[str, list[Group]] = {}

    def groups(self, rows: Binding) -> list[Group]:
        """The rows and patients of each combination of the fields in `SLOTS`, the most frequent first."""
        key = rows.model_dump_json()
        if key not in self._counted:
            slots = [slot for slot in SLOTS if slot in rows.fields]
            totals = (named(sql("COUNT(*)"), "n"), named(sql("COUNT(DISTINCT patient)"), "patients"))
            query = select(*slots, *totals).from_(compile_binding(rows, ["patient", *slots]).subquery("r"))
            query = query.group_by(*map(column, slots)).order_by("n DESC", *map(column, slots)).limit(_MOST_GROUPS)
            found = (list(row.values()) for row in self.engine.query(query).to_pylist())
            self._counted[key] = [Group(tuple(row[:-2]), *row[-2:]) for row in found]
        return self._counted[key]

    def overlap(self, cell: Cell, key: Cell) -> float:
        """The share of the column's values that the key has too."""
        return self.probes.found_in(ids_of(cell), ids_of(key)).share


def _lists_states(profile: ColumnProfile) -> bool:
    """Whatever the column is called, its values say what became of a row."""
    if profile.numbers or not 1 < profile.distinct <= _MOST_STATES:
        return False
    half, values = sum(one.rows for one in profile.values) / 2, profile.values
    if all(one.text in _RESULT_STATES for one in values):
        return any(one.text == "F" and one.rows > half for one in values)
    counting = sum(one.rows for one in values if "counts" in value_tags(one.text))
    return counting > half and any(value_tags(one.text) & {"void", "not given"} for one in values)


def is_prefixed(cell: Cell) -> bool:
    """As in ICD9:250.00, where one table holds every kind of fact."""
    return sum(bool(re.match(PREFIX, one.text)) for one in cell.profile.values) > len(cell.profile.values) / 2


def ids_of(cell: Cell) -> Binding:
    return rows_of(cell.table, {"encounter": quoted(cell.name)})


def _table(profile: TableProfile, dictionary: Dictionary) -> Table:
    cells = (
        Cell(profile.name, one, dictionary.of(profile.name, one.name) or one.comment, 1 - one.missing / profile.rows)
        for one in profile.columns
        if one.missing < profile.rows
    )
    return Table(profile, dictionary.of(profile.name) or profile.comment, tuple(cells))


def spelled(name: str) -> str:
    return quoted(name) if name in _KEYWORDS else identifier(name).sql("duckdb")


def literal(value: str) -> str:
    return exp.Literal.string(value).sql("duckdb")


def among(expression: str, values: Iterable[str]) -> str:
    return f"{expression} IN ({', '.join(map(literal, sorted(values)))})"


def translated(expression: str, meanings: Mapping[str, str]) -> str:
    """A CASE that gives each value its meaning, and any other none."""
    ways = (
        f"WHEN {among(expression, (value for value in meanings if meanings[value] == meaning))} THEN {literal(meaning)}"
        for meaning in sorted(set(meanings.values()))
    )
    return f"CASE {' '.join(ways)} END"


def in_words(items: Sequence[object], joiner: str = "and") -> str:
    texts = [str(item) for item in items]
    return f" {joiner} ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))
