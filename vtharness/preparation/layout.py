"""Which table holds what, and which column plays which part: by the bindings, then the profile, then plain names."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from vtharness.catalog.links import looks_like_id
from vtharness.contracts.bindings import Binding
from vtharness.contracts.preparation import Pointer
from vtharness.contracts.preparing import Unclear
from vtharness.contracts.profile import ColumnProfile, Profile, TableProfile
from vtharness.knowledge.facts import Holding
from vtharness.knowledge.preparing import column_of, columns_in, joined_on

# For each everyday word: the kind of record, and how its tables tend to be called.
SUBJECTS = {
    "labs": ("measurement", r"(?<![a-z])lab(?!el)|result|patholog"),
    "vitals": ("measurement", r"vital|flowsheet|chart"),
    "measurements": ("measurement", r"measure|observ"),
    "encounters": ("encounter", r"encounter|visit|admission|^enc\b|^adm\b|episode|spell"),
    "drugs": ("drug", r"drug|medic|^meds?\b|prescri|dose|pharma"),
    "diagnoses": ("diagnosis", r"diagnos|condition|^dx\b"),
    "procedures": ("procedure", r"procedure"),
}
_ENCOUNTER = (
    r"(enc(ounter)?|visit(_occurrence)?|h?adm(ission)?|stay|episode|spell)(_?(id|no|nr|nbr|num(ber)?|key|ref))?|csn"
)
_WHEN = r"(_?(date_?time|timestamp|time|date|dttm|dtm|dt|ts|at|on))?"
# For each part: the fields of a binding that play it, and then the names of such columns, the surest first.
_PARTS = {
    "patient": (["patient"], [r"(pat(ient)?|pt|person|subject|member)(_?(id|no|nr|nbr|num(ber)?|key|ref))?|mrn|pid"]),
    "encounter": (["encounter"], [_ENCOUNTER]),
    "time": (
        ["time"],
        [
            rf"(\w+_)?(start(ed)?|beg[ai]n|admit(ted)?|admission|adm|arriv(al|ed)|in){_WHEN}",
            rf"(\w+_)?(chart(ed)?|collect(ed|ion)|taken|drawn|measured|observed|performed|effective){_WHEN}",
            r"\w*(time|date|dttm|_dt|_ts|_at)|day",
        ],
    ),
    "end": (["end"], [rf"(\w+_)?(end(ed)?|stop(ped)?|disch(arged?)?|dc|depart(ure|ed)?|out|left){_WHEN}"]),
    "label": (
        ["name", "code"],
        [
            r"((test|lab|item|component|analyte|assay|measure(ment)?|obs(ervation)?|vital|drug|med(ication)?)_?)?"
            r"(name|label|desc(ription)?)|test|component|analyte|assay|item|measure(ment)?|drug|medication",
            r"(test|lab|item|component)_?(code|cd|id)|code",
        ],
    ),
    "value": (
        ["value", "result"],
        [
            r"value_?(num\w*|as_number)|((\w+_)?num\w*|result|lab|test|obs)_val(ue)?|result_num\w*",
            r"val(ue)?|result|reading",
        ],
    ),
    "unit": (
        ["unit"],
        [r"((value|result|lab|test|obs|ref(erence)?)_?)?(units?|uom)(_(name|text|source_value|of_measure))?"],
    ),
    "class": (
        ["admission_type"],
        [r"\w*class", r"((enc(ounter)?|visit|adm(ission|it)?|patient|pat|stay)_?)?(type|kind|category)|setting"],
    ),
    "specimen": ([], [r"(specimen|sample)(_?(type|source))?|fluid"]),
    "category": ([], [r"category|department|section"]),
    "loinc": ([], [r"loinc(_?(code|num))?"]),
}
PARTS = tuple(_PARTS)
_IN_THE_SAME_UNIT = (
    r"(ref(erence)?|range|normal|norm)_?\w*(low(er)?|high|upper|lo|hi|min|max)|(upper|lower)_limit|[ul]ln"
    r"|value(_?(text|num\w*|as_number))?|result(_(text|num\w*|value))?"
)
_NAME = r"(\w+_)?(name|label|title|desc(ription)?)|(test|item|lab|drug)name"
_OF_AN_ORDER = r"(\w+_)?(ord(er)?|request|prescription|rx|specimen|sample|accession)_?(id|no|nr|nbr|num(ber)?|key|ref)"
_OF_ITEMS = r"test|(?<![a-z])lab|item|component|analyte|assay|drug|med"

Held = dict[str, tuple[str, str | None]]
"""By a recorded label: its concept, and the unit of rows that state none."""


class Dictionary(NamedTuple):
    """The events' `column` holds the `key` of a row of `table`, which has the `name`."""

    column: str
    table: str
    key: str
    name: str


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, tuple[str, ...]]
    bindings: Mapping[str, Binding]
    holds: Mapping[str, Mapping[str, Holding]]
    profile: Callable[[str | None], Profile | None]
    """Of one table, or of the whole source."""
    told: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By table and part: the column that the person named for it."""

    def profiled(self, table: str) -> TableProfile | None:
        return found.table(table) if (found := self.profile(table)) else None

    def described(self, table: str) -> tuple[ColumnProfile, ...]:
        return found.columns if (found := self.profiled(table)) else ()

    def bound(self, table: str) -> dict[str, Binding]:
        return {name: one for name, one in self.bindings.items() if one.table.casefold() == table}

    def table(self, name: str) -> str:
        if name.casefold() in self.columns:
            return name.casefold()
        raise Unclear(f"The source has no table {name}.{perhaps(name, self.columns)}")

    def column(self, table: str, name: str) -> str:
        if name.casefold() in self.columns[table]:
            return name.casefold()
        raise Unclear(f"The table {table} has no column {name}.{perhaps(name, self.columns[table])}")

    def kind(self, table: str) -> str | None:
        kinds = [one.kind for one in self.bound(table).values()]
        if kinds:
            # Infusions may also be bound as rates and as transfusions.
            return next((one for one in ("encounter", "drug") if one in kinds), kinds[0])
        if not self.candidates(table, "patient"):
            return None
        named = [kind for kind, pattern in SUBJECTS.values() if re.search(pattern, table.replace("_", " "))]
        if self.candidates(table, "value") and self.candidates(table, "label") and "drug" not in named:
            return "measurement"
        has_span = self.candidates(table, "time") and self.candidates(table, "end")
        return next(iter(named), "encounter" if has_span and not self.candidates(table, "label") else None)

    def tables_of(self, subject: str) -> list[str]:
        kind, pattern = SUBJECTS[subject]
        bound = [table for table in self.columns if any(one.kind == kind for one in self.bound(table).values())]
        alike = bound or [table for table in self.columns if self.kind(table) == kind]

        def is_called(table: str, by: str) -> bool:
            return any(re.search(by, name.replace("_", " ")) for name in (table, *self.bound(table)))

        named = [table for table in alike if is_called(table, pattern)]
        named = named or [table for table in self.columns if is_called(table, pattern) and self.kind(table) == kind]
        # The only table of measurements is still not the labs if it is called the vitals.
        other = {"labs": "vitals", "vitals": "labs"}.get(subject)
        return named or [table for table in alike if not (other and is_called(table, SUBJECTS[other][1]))]

    def candidates(self, table: str, part: str) -> list[str]:
        if (table, part) in self.told:
            return [self.told[table, part]]
        for bound in _PARTS[part][0]:
            if found := self._in_field(table, bound):
                return found
        found = self._called(table, *_PARTS[part][1])
        if part == "label" and not self._called(table, _PARTS[part][1][0]) and (book := self.dictionary(table)):
            return [book.column]
        return found if len(found) == 1 else self._measured(table, part) or found

    def _called(self, table: str, *patterns: str) -> list[str]:
        """The columns that fit the first pattern that any fits."""
        return next(filter(None, ([one for one in self.columns[table] if _is_like(by, one)] for by in patterns)), [])

    def dictionary(self, table: str) -> Dictionary | None:
        """Where the names of its tests or drugs are, if its own rows have only their ids."""
        found = {
            Dictionary(own.column, name.table, key.column, name.column)
            for binding in self.bound(table).values()
            if (name := column_of(binding, "name")) and name.table != table and self._is_in(name.table, name)
            for own, key in joined_on(binding)
            if (own.table, key.table) == (table, name.table)
        }
        if not any("name" in one.fields for one in self.bound(table).values()) and not self._called(table, _NAME):
            found = set(self._unbound_dictionaries(table))
        fitting = [one for one in found if self.told.get((table, "label"), one.column) == one.column]
        fitting = [one for one in fitting if not self._is_of_patients(one)]
        return fitting[0] if len(fitting) == 1 else None

    def _is_of_patients(self, book: Dictionary) -> bool:
        """A step lists a dictionary's ids, so those of orders would end in a skill."""
        is_of_orders = any(_is_like(_OF_AN_ORDER, one) for one in (book.column, book.key))
        return is_of_orders or bool(self._called(book.table, *_PARTS["patient"][1], _ENCOUNTER))

    def _unbound_dictionaries(self, table: str) -> list[Dictionary]:
        """By a column that is called alike in both, or else by the profile's joins."""
        names = {
            other: found[0]
            for other in self.columns
            if other != table and re.search(_OF_ITEMS, other)
            if len(found := self._called(other, _PARTS["label"][1][0]) or self._called(other, _NAME)) == 1
        }
        codes = self._called(table, *_PARTS["label"][1])
        links = [(code, other, code) for other in names for code in codes if code in self.columns[other]]
        if names and not links and (whole := self.profile(None)) and (own := whole.table(table)):
            links = [(one.column, one.target, one.key) for one in own.joins if one.target in names]
        return [Dictionary(code, other, key, names[other]) for code, other, key in links if key != names[other]]

    def user_of(self, table: str, name: str | None) -> str | None:
        """The table whose dictionary this is."""
        if self.bound(table) or self._called(table, *_PARTS["patient"][1]):
            return None
        books = {other: self.dictionary(other) for other in self.columns if self.kind(other) in ("measurement", "drug")}
        users = [other for other, book in books.items() if book and book.table == table and name in (None, book.name)]
        if len(users) > 1:
            raise Unclear(f"{table} has the names of several tables. Which table is meant: {', '.join(users)}?")
        return next(iter(users), None)

    def _in_field(self, table: str, field: str) -> list[str]:
        read = (columns_in(one, field) for one in self.bound(table).values() if one.kind != "death")
        return list(dict.fromkeys(one[0].column for one in read if len(set(one)) == 1 and self._is_in(table, one[0])))

    def _is_in(self, table: str, place: Pointer) -> bool:
        return place.table == table and place.column in self.columns[table]

    def _measured(self, table: str, part: str) -> list[str]:
        described = self.described(table) if part in ("unit", "value", "time") else ()
        match part:
            case "patient" if (whole := self.profile(None)) and whole.patient and (own := whole.table(table)):
                if whole.patient.table == table:
                    return [whole.patient.column]
                return [own.path[0].column] if own.path and len(own.path) == 1 else []
            case "unit":
                return [one.name for one in described if one.is_unit]
            case "value":
                return [one.name for one in described if one.unit_column]
            case "time":
                return [one.name for one in described if one.kind == "time"]
        return []

    def part(self, table: str, part: str) -> str | None:
        """None unless exactly one column plays it."""
        return found[0] if len(found := self.candidates(table, part)) == 1 else None

    def needed(self, table: str, part: str) -> str:
        if len(found := self.candidates(table, part)) == 1:
            return found[0]
        raise which_column(table, part, found or self.columns[table])

    def in_the_same_unit(self, table: str) -> list[str]:
        """The value, the value as written, and the limits of normal."""
        bound = [name for one in ("value", "result", "upper_limit") for name in self._in_field(table, one)]
        return list(dict.fromkeys([*bound, *(one for one in self.columns[table] if _is_like(_IN_THE_SAME_UNIT, one))]))

    def results(self, table: str) -> list[str]:
        return self._in_field(table, "result")

    def encounter_id(self, table: str) -> str:
        """Of a table of encounters. An ICU stay's own id is not the admission's, which it also has."""
        own = self._in_field(table, "source_row")
        named = [one for one in self.columns[table] if _is_like(_ENCOUNTER, one)]
        found = [one for one in own if one in named] or self.candidates(table, "encounter") or self.row_ids(table)
        if len(found) == 1:
            return found[0]
        options = ", ".join(found or self.columns[table])
        raise Unclear(f'Which column of {table} is an encounter\'s id: {options}? Add "using COLUMN as the id".')

    def row_ids(self, table: str) -> list[str]:
        """The column, if any, that looks as if it only numbers the rows."""
        names, stem = self.columns[table], table.rpartition(".")[2].replace("_", "")
        others = {name for part in ("patient", "label") for name in self.candidates(table, part)}
        ids = [one for one in names if looks_like_id(one) and one not in others]
        by_name = [
            one for one in ids if (bare := re.sub(r"_|(id|key|no)$", "", one)) in ("row", "record") or bare in stem
        ]
        keys = found.keys if (found := self.profiled(table)) else ()
        first = [one for one in names[:1] if one in ids or (one in keys and one not in others)]
        return [one for one in (*self._in_field(table, "source_row"), *by_name, *first) if one not in others][:1]

    def pointers(self, table: str, key: str) -> list[Pointer]:
        """The other tables' columns that hold this one's ids."""
        profile, stem = self.profile(None), table.rpartition(".")[2].removesuffix("s")
        names = {stem, f"{stem}_id"} | ({key} if key not in ("id", "row_id", "key") else set())
        found = {(other, one) for other, own in self.columns.items() for one in own if one in names and other != table}
        joins = (join for one in (profile.tables if profile else ()) for join in one.joins)
        found |= {(one.table, one.column) for one in joins if (one.target, one.key) == (table, key)}
        return [Pointer(table=other, column=name) for other, name in sorted(found)]

    def holding(self, concepts: Iterable[str | None]) -> list[str]:
        """The tables in which the skills say that any of them is."""
        wanted = set(concepts)
        bound = (one for name, one in self.bindings.items() if wanted & self.holds.get(name, {}).keys())
        return [table for table in dict.fromkeys(one.table.casefold() for one in bound) if table in self.columns]

    def held(self, table: str, owner: str, label: str) -> Held:
        """What the skills say of the table's codes or names in the owner's column, which are in lower case."""
        found: Held = {}
        for name, binding in self.bound(table).items():
            for concept, holding in self.holds.get(name, {}).items() if binding.kind == self.kind(table) else ():
                for held_in, values in (("code", holding.codes), ("name", holding.names)):
                    if column_of(binding, held_in) == Pointer(table=owner, column=label):
                        found |= {one.casefold(): (concept, holding.unit) for one in values}
        return found


def _is_like(pattern: str, name: str) -> bool:
    """A spreadsheet's headings have spaces where a database's have underscores."""
    return bool(re.fullmatch(pattern, re.sub(r"[ -]+", "_", name)))


def which_column(table: str, part: str, options: Iterable[str]) -> Unclear:
    return Unclear(f'Which column of {table} is the {part}: {", ".join(options)}? Add "using COLUMN as the {part}".')


def perhaps(name: str, among: Mapping[str, object] | tuple[str, ...] | list[str]) -> str:
    close = get_close_matches(name.casefold(), list(among), 3)
    return f" Is it {' or '.join(close)}?" if close else ""
