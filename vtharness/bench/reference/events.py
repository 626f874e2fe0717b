"""Which of a chart's records a protocol means."""

from dataclasses import dataclass
from datetime import datetime

from vtharness.bench.reference.bounds import Window
from vtharness.bench.reference.charts import Chart, Record


class Events:
    def of(self, chart: Chart) -> list[Record]:
        raise NotImplementedError

    def within(self, window: Window, chart: Chart, zero: datetime) -> list[Record]:
        found = [record for record in self.of(chart) if window.holds(record.time, zero)]
        if not window.in_index_admission:
            return found
        admission = chart.admission_at(zero)
        return [record for record in found if admission is not None and record.admission == admission]


@dataclass(frozen=True)
class Named(Events):
    source: str
    names: tuple[str, ...]

    def of(self, chart: Chart) -> list[Record]:
        by_name = chart.records[self.source]
        return [record for name in self.names for record in by_name.get(name, ())]


@dataclass(frozen=True)
class Coded(Events):
    """For each code system, its (first, last) prefixes."""

    ranges: tuple[tuple[str, str, str], ...]

    def of(self, chart: Chart) -> list[Record]:
        return [
            record
            for system, first, last in self.ranges
            for code, records in chart.records[system].items()
            if first <= code and code[: len(last)] <= last
            for record in records
        ]


def given(*ingredients: str) -> Named:
    return Named("given", ingredients)


def ordered(*ingredients: str) -> Named:
    return Named("ordered", ingredients)


def encounter(kind: str) -> Named:
    return Named("encounter", (kind,))


def result(test: str) -> Named:
    return Named("result", (test,))


def diagnosis(icd10: str, icd9: str) -> Coded:
    return _coded(ICD10CM=icd10, ICD9CM=icd9)


def procedure(icd10: str, icd9: str) -> Coded:
    return _coded(ICD10PCS=icd10, ICD9Proc=icd9)


def _coded(**systems: str) -> Coded:
    spans = [(system, span.split("-")) for system, text in systems.items() for span in text.replace(".", "").split()]
    return Coded(tuple((system, ends[0], ends[-1]) for system, ends in spans))
