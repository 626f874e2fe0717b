"""What a criterion can say of a patient at time zero: true, false or unknown (None)."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Literal, NamedTuple

from vtharness.bench.reference.bounds import ON_OR_AFTER, ON_OR_BEFORE, Range, Window
from vtharness.bench.reference.charts import Chart, Record
from vtharness.bench.reference.events import Events, encounter, result

# How many of a protocol's unit make one of the simulator's.
_FACTORS = {
    ("creatinine", "umol/L"): 88.4,
    ("total bilirubin", "umol/L"): 17.1,
    ("glucose", "mg/dL"): 18.016,
    ("hemoglobin", "g/L"): 10,
    ("platelets", "/mm3"): 1000,
}


class Rule:
    def met(self, chart: Chart, zero: datetime) -> bool | None:
        raise NotImplementedError

    def __and__(self, other: "Rule") -> "Rule":
        return AtLeast(2, (self, other))

    def __or__(self, other: "Rule") -> "Rule":
        return AtLeast(1, (self, other))

    def __invert__(self) -> "Rule":
        return Not(self)


@dataclass(frozen=True)
class AtLeast(Rule):
    needed: int
    parts: tuple[Rule, ...]

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        truths = [part.met(chart, zero) for part in self.parts]
        if truths.count(True) >= self.needed:
            return True
        return None if len(truths) - truths.count(False) >= self.needed else False


@dataclass(frozen=True)
class Not(Rule):
    part: Rule

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        truth = self.part.met(chart, zero)
        return None if truth is None else not truth


@dataclass(frozen=True)
class Unrecorded(Rule):
    """Consent, or an investigator's judgement."""

    def met(self, chart: Chart, zero: datetime) -> None:
        return None


@dataclass(frozen=True)
class Age(Rule):
    years: Range

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        age = chart.age_on(zero.date())
        return None if age is None else self.years.holds(age)


@dataclass(frozen=True)
class Sex(Rule):
    sex: str

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        return None if chart.sex is None else chart.sex == self.sex


@dataclass(frozen=True)
class Observed(Rule):
    days: Range

    def met(self, chart: Chart, zero: datetime) -> bool:
        day = zero.date()
        return chart.first_day <= day <= chart.last_day and self.days.holds((day - chart.first_day).days)


@dataclass(frozen=True)
class Staying(Rule):
    kind: str
    began: Window = ON_OR_BEFORE
    ended: Window = ON_OR_AFTER

    def met(self, chart: Chart, zero: datetime) -> bool:
        stays = encounter(self.kind).within(self.began, chart, zero)
        return any(stay.end is None or self.ended.holds(stay.end, zero) for stay in stays)


@dataclass(frozen=True)
class Has(Rule):
    events: Events
    window: Window

    def met(self, chart: Chart, zero: datetime) -> bool:
        return bool(self.events.within(self.window, chart, zero))


@dataclass(frozen=True)
class Count(Rule):
    events: Events
    number: Range
    window: Window
    of_days: bool = False

    def met(self, chart: Chart, zero: datetime) -> bool:
        records = self.events.within(self.window, chart, zero)
        return self.number.holds(len({record.time.date() if self.of_days else record.time for record in records}))


class Reading(NamedTuple):
    time: datetime
    number: float
    comparator: str | None


def _readings(test: str, unit: str | None, window: Window, chart: Chart, zero: datetime) -> set[Reading]:
    records = result("creatinine" if test == "eGFR" else test).within(window, chart, zero)
    numbers = ((record, _number(test, unit, record, chart, zero)) for record in records)
    return {Reading(record.time, number, record.comparator) for record, number in numbers if number is not None}


def _number(test: str, unit: str | None, record: Record, chart: Chart, zero: datetime) -> float | None:
    assert record.value is not None
    if test == "eGFR":
        return _ckd_epi_2021(record.value, chart.age_on(zero.date()), chart.sex)
    if unit == "ULN":
        return record.value / record.upper_limit if record.upper_limit else None
    return record.value * (_FACTORS[test, unit] if unit else 1)


def _ckd_epi_2021(creatinine: float, age: int | None, sex: str | None) -> float | None:
    if age is None or sex is None:
        return None
    knee, slope, scale = (0.7, -0.241, 1.012) if sex == "female" else (0.9, -0.302, 1.0)
    return float(142 * (creatinine / knee) ** (slope if creatinine < knee else -1.2) * 0.9938**age * scale)


def _at(moment: datetime, readings: set[Reading]) -> float:
    return fmean(reading.number for reading in readings if reading.time == moment)


_SUMMARIES: dict[str, Callable[[set[Reading]], float]] = {
    "most recent": lambda readings: _at(max(reading.time for reading in readings), readings),
    "first": lambda readings: _at(min(reading.time for reading in readings), readings),
    "lowest": lambda readings: min(reading.number for reading in readings),
    "highest": lambda readings: max(reading.number for reading in readings),
    "mean": lambda readings: fmean(reading.number for reading in readings),
}


@dataclass(frozen=True)
class Value(Rule):
    """`unit` is that of the range, where it differs from the simulator's."""

    which: Literal["any", "all", "most recent", "first", "lowest", "highest", "mean"]
    test: str
    range: Range
    window: Window
    unit: str | None = None

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        readings = _readings(self.test, self.unit, self.window, chart, zero)
        if self.which in _SUMMARIES:
            assert not any(reading.comparator for reading in readings), "no protocol summarises bounded results"
            return self.range.holds(_SUMMARIES[self.which](readings)) if readings else None
        verdicts = {self.range.verdict(reading.number, reading.comparator) for reading in readings} - {None}
        if not verdicts:
            return None
        return any(verdicts) if self.which == "any" else all(verdicts)


@dataclass(frozen=True)
class Change(Rule):
    direction: Literal["rise", "fall"]
    test: str
    size: Range
    hours_apart: Range
    window: Window
    unit: str | None = None

    def met(self, chart: Chart, zero: datetime) -> bool | None:
        readings = _readings(self.test, self.unit, self.window, chart, zero)
        if len({reading.time for reading in readings}) < 2:
            return None
        sign = 1 if self.direction == "rise" else -1
        return any(
            self.size.holds(sign * (later.number - earlier.number))
            for earlier in readings
            for later in readings
            if earlier.time < later.time and self.hours_apart.holds((later.time - earlier.time).total_seconds() / 3600)
        )
