"""Notes on what an outcome takes by default, where its words do not say it."""

from collections.abc import Sequence

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.endpoints import Outcome, deviations_in
from vtharness.reasoners.builtin.endpoints import mentions

_SWITCHING = (
    "By default, the first event of another arm ends follow-up too. The words do not say so. To ignore it, write only "
    '"censored at discontinuation", with its gap or grace period.'
)
_SAME_DAY = "A stay on the same day is one that starts that day. One that began earlier does not count."


def assumed_by(outcome: Outcome, passages: Sequence[str]) -> list[str]:
    is_switching_unsaid = "switching" in deviations_in(outcome) and not any(map(mentions.names_switching, passages))
    return [_SWITCHING] * is_switching_unsaid + [_SAME_DAY] * any(map(_starts_that_day, find(outcome.rule, rules.Near)))


def _starts_that_day(near: rules.Near) -> bool:
    window, is_a_stay = near.events.window, any(one.domain == "encounter" for one in near.events.concepts)
    return bool(is_a_stay and window and window.start and window.start == window.end and not window.holds)
