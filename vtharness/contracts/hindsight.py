"""Whether a rule rests on anything after time zero."""

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.protocol import Design, Landmark
from vtharness.contracts.time import Clock, Window


def reads_the_future(rule: object, design: Design | None, clock: Clock) -> bool:
    def is_late(window: Window) -> bool:
        if not window.end or (window.stay and window.stay.relation == "also"):
            return True
        is_from_event = isinstance(design, Landmark) and window.end.anchor == "landmark_event"
        lead = design.after.rough_minutes if isinstance(design, Landmark) and is_from_event else 0
        offset = window.end.offset
        # On a timestamp clock, "to day 0" runs until midnight.
        to_midnight = offset and not offset.is_elapsed and window.end.inclusive and clock == "timestamp"
        return bool(offset and offset.rough_minutes + bool(to_midnight) > lead)

    windows = [one.window for one in find(rule, rules.Events) if one.window]
    return any(map(is_late, windows)) or rules.waits_for_later(rule)
