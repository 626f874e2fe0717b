"""The tables of a hospital's other departments, which hold none of the facts but must be looked past."""

import itertools
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection
from pydantic import Field

from vtharness.contracts import yaml_text
from vtharness.contracts.base import Contract
from vtharness.synth.hospital_tables import Table, create, literal

_FEWEST_ROWS, _MOST_ROWS = 4, 24


class Department(Contract):
    """Each subject has its columns, separated by commas."""

    prefix: str
    patient_records: dict[str, str] = Field(default_factory=dict)
    other_records: dict[str, str] = Field(default_factory=dict)


class Departments(Contract):
    departments: dict[str, Department]


class ColumnKind(Contract):
    value: str
    about: str


class ColumnKinds(Contract):
    by_last_word: dict[str, ColumnKind]
    choices: dict[str, tuple[str, ...]]


class Companion(Contract):
    """A table that some subjects have beside their own. With no columns, it is a copy of theirs."""

    about: str
    columns: str = ""


class Link(Contract):
    """The column that ties a row to a patient. With `references`, the tables declare their keys."""

    column: str
    about: str
    references: str | None = None


class Style(Contract):
    """How one site names and links its tables. Its SQL makes `filler_links(i, link, time)`."""

    tables: int
    link: Link
    departments: tuple[str, ...] = ()
    prefixed: bool = False
    letters_per_word: int | None = None
    abbreviations: dict[str, str] = Field(default_factory=dict)
    companions: dict[str, Companion] = Field(default_factory=dict)


@dataclass(frozen=True)
class _Subject:
    department: str
    prefix: str
    name: str
    columns: str
    about_patients: bool


@dataclass(frozen=True)
class _Column:
    name: str
    value: str
    about: str


def fill(db: DuckDBPyConnection, common: Path, style_path: Path) -> None:
    """Adds tables until the hospital has as many as its style says."""
    style = yaml_text.load(style_path.read_text(encoding="utf-8"), Style, style_path.name)
    kinds = yaml_text.load((common / "columns.yaml").read_text(encoding="utf-8"), ColumnKinds, "columns.yaml")
    listed = yaml_text.load((common / "departments.yaml").read_text(encoding="utf-8"), Departments, "departments.yaml")
    (present,) = db.execute("SELECT count(*) FROM duckdb_tables() WHERE NOT temporary").fetchall()[0]
    tables = _Writer(style, kinds).tables(_subjects(listed, style))
    for table in itertools.islice(tables, style.tables - present):
        create(db, table)


def _subjects(listed: Departments, style: Style) -> list[_Subject]:
    return [
        _Subject(name, department.prefix, subject, columns, records is department.patient_records)
        for name in style.departments or listed.departments
        for department in [listed.departments[name]]
        for records in (department.patient_records, department.other_records)
        for subject, columns in records.items()
    ]


def _chance(*words: str) -> int:
    return zlib.crc32(" ".join(words).encode())


class _Writer:
    def __init__(self, style: Style, kinds: ColumnKinds) -> None:
        self._style, self._kinds = style, kinds

    def tables(self, subjects: list[_Subject]) -> Iterator[Table]:
        """Each subject's own table first, then companions in a scattered order, so that any cut looks natural."""
        for subject in subjects:
            yield self._table(subject, "", f"One row for each {subject.name}.", self._own_columns(subject))
        pairs = itertools.product(subjects, self._style.companions.items())
        for subject, (suffix, companion) in sorted(pairs, key=lambda pair: _chance(pair[0].name, pair[1][0])):
            columns = self._own_columns(subject)
            if companion.columns:
                parent = _Column(columns[0].name, "(i + 1) // 2", f"The {subject.name} that the row belongs to.")
                columns = [parent, *self._columns(companion.columns, f"{subject.name} {suffix}")]
            yield self._table(subject, suffix, companion.about.format(subject=subject.name), columns)

    def _own_columns(self, subject: _Subject) -> list[_Column]:
        link = self._style.link
        key = _Column(self._spelled(f"{subject.name} id"), "i", f"Identifier of the {subject.name}.")
        linked = [_Column(link.column, "link", link.about)] * subject.about_patients
        return [key, *linked, *self._columns(subject.columns, subject.name)]

    def _columns(self, written: str, subject: str) -> list[_Column]:
        columns = []
        for words in written.split(", "):
            number = f"((i * {_chance(subject, words) % 9000 + 1009} + i * i) % 997)"
            if choices := self._kinds.choices.get(words):
                value = f"[{', '.join(map(literal, choices))}][{number} % {len(choices)} + 1]"
                about = f"{words.capitalize()} of the {subject}, such as {choices[0]} or {choices[1]}."
            else:
                rest, _, last = words.rpartition(" ")
                kind = self._kinds.by_last_word[last]
                value = kind.value.format(number=number, words=words, initial=words[0].upper())
                about = kind.about.format(subject=subject, words=words, rest=rest)
            columns.append(_Column(self._spelled(words), value, about))
        return columns

    def _table(self, subject: _Subject, suffix: str, about: str, columns: list[_Column]) -> Table:
        name = f"{subject.prefix}_" * self._style.prefixed + self._spelled(f"{subject.name} {suffix}")
        size = _FEWEST_ROWS + _chance(subject.name) % (_MOST_ROWS - _FEWEST_ROWS + 1)
        cells = ", ".join(f'{column.value} AS "{column.name}"' for column in columns)
        keys = {}
        if target := self._style.link.references:
            keys = {columns[0].name: "PRIMARY KEY", self._style.link.column: f"REFERENCES {target}"}
        return Table(
            name,
            about=f"{subject.department[0].upper()}{subject.department[1:]}. {about}",
            query=f"SELECT {cells} FROM filler_links WHERE i <= {size}",
            comments={column.name: column.about for column in columns},
            keys=keys,
        )

    def _spelled(self, words: str) -> str:
        return "_".join(self._style.abbreviations.get(word) or self._shortened(word) for word in words.split())

    def _shortened(self, word: str) -> str:
        letters = self._style.letters_per_word
        if not letters or len(word) <= letters:
            return word
        return (word[0] + re.sub(r"(.)\1", r"\1", re.sub("[aeiou]", "", word[1:])))[:letters]
