"""One patient's entry into the base cohort."""

from dataclasses import dataclass
from datetime import datetime

from reference.criteria import Assessment
from reference.moments import Moment, day, edge, precedes, shift, stamp
from reference.records import Chart, Row
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.protocol import AtEvent, FirstUse, Landmark, Period
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Window

LEFT_OUT = "left out"


@dataclass(frozen=True)
class Member:
    arm: str
    index_time: datetime
    landmark_event: datetime | None = None
    assigned_at: datetime | None = None


def entry(chart: Chart) -> Member | str | None:
    """None for a patient who has no event to enter with, and so is not even counted as left out."""
    design = chart.plan.time_zero
    anchor = getattr(design, "anchor", None)
    entering = [anchor] if anchor else [arm.events for arm in chart.plan.arms]
    if not any(list(chart.found(events)) for events in entering):
        return None
    if isinstance(design, AtEvent):
        return _at_event(chart, design, entering)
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


def _at_event(chart: Chart, design: AtEvent, entering: list[Events]) -> Member | str:
    on_clock = day if chart.plan.clock == "date" else stamp
    anchors = [row for events in entering for row, _ in chart.timed(events)]
    times = sorted({on_clock(row.time) for row in anchors})

    def passes(plan: CriterionPlan, zero: Moment, arm: str) -> bool:
        met = Assessment(Chart(chart._rows, plan, chart.bindings), zero, zero, arm).met(plan.rule)
        return plan.if_unknown == "pass" if met is None else met == plan.id.startswith("I")

    def encounter_of(row: Row) -> str | None:
        return row.encounter if "encounter" in chart.bindings[row.binding].fields else None

    def gives_the_arm(row: Row, zero: Moment) -> bool:
        if not design.anchor:
            return on_clock(row.time) == zero
        encounters = {encounter_of(one) for one in anchors if on_clock(one.time) == zero} - {None}
        return (not design.same_encounter or encounter_of(row) in encounters) and _is_around(row, zero, design.assigned)

    qualifying = []
    for zero in times[:1] if design.which == "first_ever" else times:
        uses = [
            (arm.name, row.time)
            for arm in chart.plan.arms
            for row, _ in chart.timed(arm.events)
            if gives_the_arm(row, zero)
        ]
        arms, provided = {arm for arm, _ in uses}, chart.plan.provided
        if len(arms) == 1 and _is_in(zero, design.period) and (not provided or passes(provided, zero, min(arms))):
            earlier = [stamp(time) for _, time in uses if precedes(time, zero)]
            used = max(earlier) if earlier else min(stamp(time) for _, time in uses)
            qualifying.append(
                (zero, Member(min(arms), stamp(zero), assigned_at=used if design.anchor else stamp(zero)))
            )
    eligible = [one for zero, one in qualifying if all(passes(gate, zero, one.arm) for gate in chart.plan.gates)]
    return next(iter([*eligible, *(one for _, one in qualifying)]), LEFT_OUT)


def _is_around(row: Row, zero: Moment, window: Window | None) -> bool:
    if not window:
        return True
    end = row.end if row.end and stamp(row.end) > stamp(row.time) else row.time
    first, last = {None: (row.time, row.time), "end": (end, end), "any_part": (row.time, end)}[window.holds]
    start, stop = window.start, window.end
    has_begun = not start or precedes(edge(zero, start.offset), last, or_equal=start.inclusive)
    return has_begun and (not stop or precedes(first, edge(zero, stop.offset), or_equal=stop.inclusive))


def _times(chart: Chart, events: Events) -> list[Moment]:
    return [row.time for row, _ in chart.timed(events)]


def _is_in(moment: Moment, period: Period | None) -> bool:
    return not period or (period.first or day(moment)) <= day(moment) <= (period.last or day(moment))
