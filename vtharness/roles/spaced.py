"""An outcome of several records so far apart. All of them lie in its risk window, unless an answer says otherwise."""

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, Outcome
from vtharness.contracts.time import Bound
from vtharness.roles.loop import Subject

_ANY_TIME = "the earlier record may lie before time zero"


def in_its_risk_window(subject: Subject, outcome: Outcome) -> Outcome | None:
    """None while it waits for an answer."""
    if not any(map(_counts_from_time_zero, find(outcome.rule, rules.Near))):
        return outcome
    start: Bound | None = outcome.start or AFTER_TIME_ZERO
    if outcome.prior:
        why = (
            "Its records all lie after time zero, so nobody had it before. Let the earlier one lie at any time, or "
            "leave prior cases out by an exclusion criterion."
        )
        if not subject.ask("earlier record", why, (_ANY_TIME,)):
            return None
        start = None

    def moved(near: rules.Near) -> rules.Near:
        if not near.events.window or not _counts_from_time_zero(near):
            return near
        window = near.events.window.model_copy(update={"start": start})
        return near.model_copy(update={"events": near.events.model_copy(update={"window": window})})

    return outcome.model_copy(update={"rule": rewrite(outcome.rule, rules.Near, moved)})


def _counts_from_time_zero(near: rules.Near) -> bool:
    window = near.events.window
    return bool(window and window.start == AFTER_TIME_ZERO and window.is_around_a_row)
