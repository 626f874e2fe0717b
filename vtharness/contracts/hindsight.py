"""Whether a rule rests on anything after time zero.

A reach is the latest time that is read, in minutes after time zero. One minute past a whole day stands for
"until that day's midnight".
"""

from math import ceil, inf
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.protocol import Design, Landmark
from vtharness.contracts.time import MINUTES, ON_OR_BEFORE, Bound, Clock

T = TypeVar("T")

_DAY = MINUTES["days"]


def with_encounters_so_far(rule: T) -> T:
    """For a covariate: "in the same encounter" reads that encounter only up to time zero."""

    def so_far(near: rules.Near) -> rules.Near:
        window = near.events.window
        if not near.same_encounter or not window or window.end:
            return near
        events = near.events.model_copy(update={"window": window.model_copy(update={"end": ON_OR_BEFORE.end})})
        return near.model_copy(update={"events": events})

    return rewrite(rule, rules.Near, so_far)


def reads_the_future(rule: object, design: Design | None, clock: Clock) -> bool:
    """Events with no window are taken to lie at time zero at the latest, or at the landmark's event if they are it."""
    lead = design.after.rough_minutes if isinstance(design, Landmark) else 0
    anchor = design.anchor if isinstance(design, Landmark) else None
    counted = [one.events for one in find(rule, rules.DaysExposed)]

    def of_bound(bound: Bound, row: float, row_end: float) -> float:
        base = {"row": row, "row_end": row_end, "landmark_event": -lead}.get(bound.anchor, 0)
        offset = bound.offset
        if base == inf or (offset and offset.is_elapsed) or (not offset and clock == "timestamp"):
            return base + (offset.rough_minutes if offset else 0)
        day = ceil((base - 1) / _DAY) - (not bound.inclusive)
        return day * _DAY + (offset.rough_minutes if offset else 0) + (clock == "timestamp")

    def reach(events: rules.Events, row: float = 0, row_end: float = 0) -> float:
        window, era = events.window, events.era
        if not window:
            latest: float = -lead * (events == anchor)
        elif not window.end or (window.stay and window.stay.relation == "also"):
            latest = inf
        else:
            latest = of_bound(window.end, row, row_end)
        reaches = [latest]
        if era and window:
            # Whether an era goes on past a moment is known only once its gap has passed.
            judged = [0.0] * events.ongoing + [latest] * (window.holds in ("end", "throughout") or events in counted)
            judged += [of_bound(window.start, row, row_end)] if window.holds == "any_part" and window.start else []
            reaches += [moment + era.gap.rough_minutes for moment in judged]
        is_over = bool(window and window.stay and window.stay.relation == "outside") and latest <= 0
        around = [near.events for near in events.near if not (near.same_encounter and is_over)]
        ended = latest if is_over or (window and window.holds == "end") else inf
        return max(reaches + [reach(others, latest, ended) for others in around])

    return any(reach(one) > 0 for one in rules.outer_events(rule)) or rules.waits_for_later(rule)
