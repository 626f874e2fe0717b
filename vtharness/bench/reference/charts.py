"""The facts, indexed by patient."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from vtharness.synth.facts import Facts


class Record(NamedTuple):
    time: datetime
    admission: int | None
    end: datetime | None = None
    value: float | None = None
    comparator: str | None = None
    upper_limit: float | None = None


@dataclass
class Chart:
    """`records` is keyed by source ("given", "ordered", "encounter", "result" or a code system), then by name."""

    patient: int
    birth_date: date | None
    sex: str | None
    death: datetime | None
    first_day: date
    last_day: date
    records: dict[str, dict[str, list[Record]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))

    def age_on(self, day: date) -> int | None:
        if (born := self.birth_date) is None:
            return None
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))

    def admission_at(self, moment: datetime) -> int | None:
        for stay in self.records["encounter"]["hospital"]:
            if stay.time <= moment and (stay.end is None or moment <= stay.end):
                return stay.admission
        return None


Charts = tuple[Chart, ...]


def prepare(facts: Facts) -> Charts:
    """Indexing takes longer than any reference, so do it once for many."""
    tables = facts.tables()

    def rows(table: str, columns: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(tables[table][column].to_pylist() for column in columns.split()), strict=True)

    observed = {patient: days for patient, *days in rows("observation", "patient first_day last_day")}
    charts = {
        patient: Chart(patient, born, sex, death, *observed[patient])
        for patient, born, sex, death in rows("patients", "patient birth_date sex death")
    }
    for patient, kind, *stay in rows("encounters", "patient kind start_time admission end_time"):
        charts[patient].records["encounter"][kind].append(Record(*stay))
    for source, table in (("given", "doses"), ("ordered", "orders")):
        for patient, drug, time, admission in rows(table, "patient drug time admission"):
            for ingredient in drug.split(" / "):
                charts[patient].records[source][ingredient].append(Record(time, admission))
    for table in ("diagnoses", "procedures"):
        for patient, system, code, time, admission in rows(table, "patient system code time admission"):
            charts[patient].records[system][code.replace(".", "")].append(Record(time, admission))
    results = rows("results", "patient test time admission value comparator upper_limit")
    for patient, test, time, admission, value, comparator, limit in results:
        if value is not None:
            charts[patient].records["result"][test].append(Record(time, admission, None, value, comparator, limit))
    return tuple(charts.values())
