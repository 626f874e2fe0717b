"""One patient's entry into the base cohort."""

from dataclasses import dataclass
from datetime import datetime

from reference.moments import Moment, day, edge, precedes, shift, stamp
from reference.records import Chart
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.protocol import FirstUse, Landmark, Period
from vtharness.contracts.rules import Events

LEFT_OUT = "left out"


@dataclass(frozen=True)
class Member:
    arm: str
    index_time: datetime
    landmark_event: datetime | None = None


def entry(chart: Chart) -> Member | str | None:
    """None for a patient who has no event to enter with, and so is not even counted as left out."""
    design = chart.plan.time_zero
    entering = [design.anchor] if isinstance(design, Landmark) else [arm.events for arm in chart.plan.arms]
    if not any(list(chart.found(events)) for events in entering):
        return None
    uses = [(arm.name, time) for arm in chart.plan.arms for time in _times(chart, arm.events)]
    feeds = [feed for arm in chart.plan.arms for feed in chart.plan.feeds_of(arm.events)]
    if isinstance(design, FirstUse) and any(chart.bindings[feed.binding].clock == "date" for feed in feeds):
        uses = [(arm, day(time)) for arm, time in uses]
    return _first_use(chart, design, uses) if isinstance(design, FirstUse) else _landmark(chart, design, uses)


def _first_use(chart: Chart, design: FirstUse, uses: list[tuple[str, Moment]]) -> Member | str:
    times = sorted(time for _, time in uses)

    def is_new_use(zero: Moment) -> bool:
        since = edge(zero, -design.washout)
        is_washed_out = not any(precedes(since, time) and time < zero for time in times)
        needed = design.prior_observation
        return is_washed_out and (not needed or chart.is_observed(zero, "before", needed))

    candidates = filter(is_new_use, times) if design.washout else times[:1]
    zero = next((time for time in candidates if _is_in(time, design.period)), None)
    if zero is None:
        return LEFT_OUT
    grain = day if design.tie == "day" else stamp
    arms = {arm for arm, time in uses if grain(time) == grain(zero)}
    return Member(arms.pop(), stamp(zero)) if len(arms) == 1 else LEFT_OUT


def _landmark(chart: Chart, design: Landmark, uses: list[tuple[str, Moment]]) -> Member | str:
    anchors = [day(time) if chart.plan.clock == "date" else time for time in _times(chart, design.anchor)]
    if not anchors:
        return LEFT_OUT
    anchor = min(anchors)
    zero = shift(anchor, design.after)
    arms = {arm for arm, time in uses if precedes(anchor, time) and precedes(time, zero)}
    is_dead = any(precedes(time, zero) for time in _times(chart, Events(concepts=(DEATH,))))
    if is_dead or len(arms) != 1 or not _is_in(anchor, design.period):
        return LEFT_OUT
    return Member(arms.pop(), stamp(zero), stamp(anchor))


def _times(chart: Chart, events: Events) -> list[Moment]:
    return [row.time for row, _ in chart.timed(events)]


def _is_in(moment: Moment, period: Period | None) -> bool:
    return not period or (period.first or day(moment)) <= day(moment) <= (period.last or day(moment))
