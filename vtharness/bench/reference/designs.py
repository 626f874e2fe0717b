"""Who enters a base cohort, when, and in which arm."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from vtharness.bench.reference.bounds import ON_OR_AFTER, ON_OR_BEFORE, Range, Window
from vtharness.bench.reference.charts import Chart
from vtharness.bench.reference.events import Events
from vtharness.bench.reference.rules import Observed

# When each of a patient's events of any arm happened, and its arm.
Exposures = list[tuple[datetime, str]]
# Time zero, and every arm that the patient qualifies for.
Entry = tuple[datetime, set[str]] | None


class Design:
    def entry(self, chart: Chart, exposures: Exposures) -> Entry:
        raise NotImplementedError


def _entering_at(zero: datetime, exposures: Exposures) -> Entry:
    return zero, {arm for time, arm in exposures if time == zero}


def _enrolling(period: Range | None, zero: datetime) -> bool:
    return period is None or period.holds(zero.toordinal())


@dataclass(frozen=True)
class FirstUse(Design):
    period: Range | None = None

    def entry(self, chart: Chart, exposures: Exposures) -> Entry:
        zero = min(time for time, _ in exposures)
        return _entering_at(zero, exposures) if _enrolling(self.period, zero) else None


@dataclass(frozen=True)
class AfterWashout(Design):
    washout: Window
    observed: Observed
    period: Range | None = None

    def entry(self, chart: Chart, exposures: Exposures) -> Entry:
        times = sorted(time for time, _ in exposures)
        for zero in times:
            washed_out = not any(self.washout.holds(time, zero) for time in times)
            if washed_out and _enrolling(self.period, zero) and self.observed.met(chart, zero):
                return _entering_at(zero, exposures)
        return None


@dataclass(frozen=True)
class Landmark(Design):
    anchor: Events
    delay: timedelta
    from_anchor: Window = ON_OR_AFTER
    to_zero: Window = ON_OR_BEFORE
    died: Window = ON_OR_BEFORE

    def entry(self, chart: Chart, exposures: Exposures) -> Entry:
        if not (anchors := self.anchor.of(chart)):
            return None
        anchor = min(record.time for record in anchors)
        zero = anchor + self.delay
        if chart.death and self.died.holds(chart.death, zero):
            return None
        return zero, {
            arm for at, arm in exposures if self.from_anchor.holds(at, anchor) and self.to_zero.holds(at, zero)
        }
