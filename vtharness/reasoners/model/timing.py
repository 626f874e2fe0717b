"""Whether the words bear out a window. What they contradict is raised, and what they do not show is yielded."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from vtharness.contracts.time import Duration, Window
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model.conversation import Fault

_PAST = {"BEFORE", "PRECEDING", "ON_OR_BEFORE", "PRIOR", "HISTORY", "PRECEDED", "EARLIER_STAYS"}
_FUTURE = {"AFTER", "ON_OR_AFTER", "NEXT", "LATER"}
_WITH_ZERO = {"ON_OR_BEFORE", "ON_OR_AFTER", "INCLUDING", "INCLUDED", "THAT_DAY_TOO"}
_WITHOUT_AN_END = {"NOT_INCLUDING", "NOT_INCLUDED"}
_OF_STAYS = {"STAY", "PLACE", "ENCOUNTER", "EARLIER_STAYS"}


def doubts(window: Window, words: Sequence[Word]) -> Iterator[str]:
    said = {word.type for word in words}
    if window.stay and not any(one.type in _OF_STAYS and one.value in (None, window.stay.encounter) for one in words):
        yield "it ties the window to a stay"
    if {bound.anchor for bound in window.bounds} - {"time_zero"}:
        if not said & {*_OF_STAYS, "ANCHOR", "SINCE"}:
            yield "it counts from another event than time zero"
    else:
        yield from _of_direction(window, said, _numbers_days(words), _says_distance(words))
    for bound in window.bounds:
        if bound.offset and not bound.inclusive and not said & _WITHOUT_AN_END:
            if not _says_distance(words):
                raise Fault("An edge with an amount is inclusive, unless the passage says otherwise.")
            yield "it leaves the window's edge out"
        if bound.anchor == "time_zero" and not bound.offset and bound.inclusive and not said & _WITH_ZERO:
            if said & {"BEFORE", "AFTER", "HISTORY", "PRECEDING"} and "INCLUSIVE" not in said:
                raise Fault("The passage does not say that time zero itself is included.")
            if not any(one.type in ("AT", "BY", "TO") and other.type == "ZERO" for one, other in pairwise(words)):
                yield "it includes time zero itself"


def _of_direction(window: Window, said: set[str], numbers_days: bool, says_distance: bool) -> Iterator[str]:
    start, end, is_past, is_future = window.start, window.end, bool(said & _PAST), bool(said & _FUTURE)
    runs_on = (end.offset and end.offset.amount > 0) if end else not window.stay
    reaches_back = (start.offset and start.offset.amount < 0) if start else not window.stay
    if runs_on and is_past and not is_future and not numbers_days:
        raise Fault("The passage speaks of the past, but a window runs on after time zero.")
    if reaches_back and is_future and not is_past and not numbers_days:
        raise Fault("The passage speaks of the time after time zero, but a window reaches back before it.")
    if not window.stay and not end and (is_past or not is_future):
        yield "it leaves the window without an end"
    elif not window.stay and not start and (numbers_days or not (is_past or said & {"ANYTIME", "BY"})):
        yield "it leaves the window without a start"
    elif not start and end and end.offset and end.offset.amount < 0 and not says_distance:
        yield "it looks only further back than the stated length"
    elif window.bounds and not (is_past or is_future or numbers_days or said & {"LAST", "SAME_DAY", "ZERO"}):
        yield "it gives the window a direction"


def doubts_of_all(windows: Sequence[Window], words: Sequence[Word]) -> Iterator[str]:
    said = [word.type for word in words]
    at_zero = [end for one in windows for end in one.bounds if end.anchor == "time_zero" and not end.offset]
    if at_zero and _WITH_ZERO & set(said) and not any(end.inclusive for end in at_zero):
        if "ON_OR_BEFORE" in said:
            raise Fault("The passage says that time zero itself is included, and no window includes it.")
        yield "it leaves time zero itself out"
    # One phrase may serve a whole list, but two windows need two phrases.
    marks = (*_PAST, *_FUTURE, "STAY", "SAME_DAY", "SINCE", "LAST")
    phrases = sum(one in marks and other not in marks for one, other in pairwise([*said, ""]))
    if len(set(windows)) > max(1, phrases + sum(one == "FROM" for one in said) * _numbers_days(words)):
        yield "it gives its tests different windows, and the words seem to state one"


def doubts_of_washout(washout: Duration, observed: Duration, words: Sequence[Word]) -> Iterator[str]:
    def first(*wanted: object) -> int:
        return next((place for place, word in enumerate(words) if word.type in wanted or word.value in wanted), -1)

    cues = first("WASHOUT", "NOT", "WITHOUT"), first("OBSERVATION")
    if -1 in cues or (cues[0] < cues[1]) != (first(washout.amount) < first(observed.amount)):
        yield f"it takes {washout.amount} {washout.unit} as the washout, and the other length as prior observation"


def _says_distance(words: Sequence[Word]) -> bool:
    """As in "more than 30 days before"."""
    return any(one.type == "CMP" and unit.type == "TIME_UNIT" for one, unit in zip(words, words[2:], strict=False))


def _numbers_days(words: Sequence[Word]) -> bool:
    """As in "from day -7 to day 0"."""
    return any(
        one.value == "days" and (other.type == "NUMBER" or other.text == "zero") for one, other in pairwise(words)
    )
