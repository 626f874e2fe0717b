"""A patient's record, and the rows of it that a plan reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache

from reference.moments import Moment, completed_years, day, edge, precedes, stamp
from reference.results import Threshold, exact, rounded
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import Selector, label_key
from vtharness.contracts.plans import Feed, Plan
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Duration


@dataclass(frozen=True)
class Row:
    """One row of a binding. Fields that it lacks are None."""

    binding: str
    patient: str
    time: Moment | None = None
    end: Moment | None = None
    encounter: str | None = None
    name: str | None = None
    system: str | None = None
    code: str | None = None
    source_code: str | None = None
    source_row: str | None = None
    value: float | None = None
    comparator: str | None = None
    unit: str | None = None
    upper_limit: float | None = None
    route: str | None = None
    finding: str | None = None
    admission_type: str | None = None
    position: str | None = None
    dose: float | None = None
    dose_unit: str | None = None
    doses_per_day: float | None = None
    sex: str | None = None
    birth_date: date | None = None
    birth_year: int | None = None
    birth_month: int | None = None
    birth_day: int | None = None

    def __repr__(self) -> str:
        return " ".join(f"{field}={value}" for field, value in vars(self).items() if value is not None)

    def covers(self, moment: Moment) -> bool:
        return bool(self.time) and precedes(self.time, moment) and (not self.end or precedes(moment, self.end))


def selects(selector: Selector, row: Row) -> bool:
    code = (row.code or "").upper().replace(".", "")
    return (
        selector.everything
        or any(getattr(row, field) in values for field, values in selector.values.items())
        or any(
            row.system == prefix.system and prefix.first <= code and code[: len(prefix.last)] <= prefix.last
            for prefix in selector.prefixes
        )
    )


def fits(events: Events, feed: Feed, row: Row) -> bool:
    """The qualifiers that do not rest on time zero."""
    if any((getattr(row, label.field) or "") not in feed.cells.labels[label_key(label)] for label in events.labels):
        return False
    if not events.dose:
        return True
    units = feed.cells.units
    first = next(limit for part in events.dose.test for limit in (part.lower, part.upper) if limit)
    factors = {name: exact(one.size) / exact(units[first.unit].size) for name, one in units.items()}
    times = row.doses_per_day if events.dose.per == "day" else 1
    if (
        row.dose is None
        or not times
        or row.dose_unit not in units
        or units[row.dose_unit].kind != units[first.unit].kind
    ):
        return False
    amount = exact(row.dose) * factors[row.dose_unit] * exact(times)
    return Threshold(events.dose.test, factors).holds(rounded(amount))


def winners(spans: Sequence[Row], moment: Moment) -> list[Row]:
    """Of the spans that cover the moment, those with the latest start, then the latest end."""

    def rank(span: Row) -> tuple[datetime, datetime]:
        return stamp(span.time), stamp(span.end or datetime.max)

    covering = [span for span in spans if span.covers(moment)]
    return [span for span in covering if rank(span) == max(map(rank, covering))]


class Chart:
    """One patient's rows, as one plan sees them."""

    def __init__(self, rows: Sequence[Row], plan: Plan, bindings: Mapping[str, Binding]) -> None:
        self.plan, self.bindings = plan, bindings
        self._rows = rows
        self.rows_of, self.stays = cache(self._rows_of), cache(self._stays)

    def _rows_of(self, binding: str) -> list[Row]:
        rows = [row for row in self._rows if row.binding == binding]
        if "encounter" not in self.bindings[binding].fields:
            rows = [replace(row, encounter=None) for row in rows]
        if self.bindings[binding].clock == "timestamp":
            return rows
        return [replace(row, time=row.time and day(row.time), end=row.end and day(row.end)) for row in rows]

    def timed(self, events: Events) -> list[tuple[Row, Feed]]:
        return [(row, feed) for row, feed in self.found(events) if row.time]

    def found(self, events: Events) -> Iterator[tuple[Row, Feed]]:
        """The rows of the concepts. For plain events the window is not tested, and others have none."""
        if events != events.plain:
            from reference.criteria import Assessment

            yield from Assessment(self, zero=None).narrowed(events)
            return
        for supply in self.plan.supplies:
            records = events.records if supply.concept.domain == "drug" else ()
            if supply.concept in events.concepts and supply.records == records:
                for feed in supply.feeds:
                    rows = self.rows_of(feed.binding)
                    yield from ((row, feed) for row in rows if selects(feed.selector, row) and fits(events, feed, row))

    def _stays(self, kind: str) -> list[Row]:
        return [row for row, _ in self.timed(Events(concepts=(Concept(domain="encounter", name=kind),)))]

    def is_observed(self, zero: Moment, side: str, at_least: Duration) -> bool:
        periods = [row for binding in self.plan.periods for row in self.rows_of(binding)]
        if side == "before":
            return any(precedes(period.time, edge(zero, -at_least)) for period in winners(periods, zero))
        return any(not period.end or precedes(edge(zero, at_least), period.end) for period in winners(periods, zero))

    def age(self, zero: Moment) -> int | None:
        return _agreed({completed_years(born, day(zero)) for born in map(_birth, self._persons()) if born})

    @property
    def sex(self) -> str | None:
        return _agreed({{"f": "female", "m": "male"}.get((row.sex or "")[:1].lower()) for row in self._persons()})

    def _persons(self) -> list[Row]:
        return [row for binding in self.plan.persons for row in self.rows_of(binding)]


def _birth(row: Row) -> date | None:
    return row.birth_date or (row.birth_year and date(row.birth_year, row.birth_month or 1, row.birth_day or 1))


def _agreed(stated: set):
    stated = stated - {None}
    return stated.pop() if len(stated) == 1 else None
