"""Combines a clause's words about time into one window."""

from collections.abc import Mapping

from vtharness.contracts.protocol import AtEvent, FirstUse, Landmark
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Stay, Window
from vtharness.reasoners.briefs import Doubt
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.drafts import (
    RECORDS,
    UNCLEAR_WINDOW,
    WEAK_PAST,
    Clause,
    Misfit,
    Tested,
    Times,
    When,
)
from vtharness.reasoners.builtin.names import names_of

_DAY_ZERO = Bound(offset=Duration(amount=0, unit="days"), inclusive=True)
FOR_OR_AGO = (
    '"At least" or "more than" so long before could mean for all that time, or that long ago. Write "in the ... '
    'before", or "at any time more than ... before".'
)
FOR_SO_LONG = (
    '"For" so many days is a length of treatment. Write "in the 30 days before time zero" for any use, "at least 20 '
    'days of ... in the 30 days before time zero", or "continuous use of ... for the 30 days before time zero, '
    'allowing gaps of 7 days".'
)
SAME_STAY = (
    '"The same" stay could be that of time zero or of the other event. Write "during the index admission", or "A '
    'during the same admission as B".'
)


def is_landmark_stay(context: Context, kind: str) -> bool:
    design = context.setting.time_zero
    return isinstance(design, Landmark) and [concept.name for concept in design.anchor.concepts] == [kind]


def check_zero(context: Context, words: set[str] | frozenset[str]) -> None:
    design = context.setting.time_zero
    if "start" in words and isinstance(design, Landmark):
        raise Misfit('In a landmark design treatment does not start at time zero. Write "time zero".')
    if "start" in words and isinstance(design, AtEvent) and design.anchor:
        raise Misfit('Time zero is an event, and treatment need not start at it. Write "time zero".')
    if "landmark" in words and isinstance(design, FirstUse):
        raise Misfit("It refers to a landmark, but time zero is the first use of a treatment.")
    if "landmark" in words and isinstance(design, AtEvent):
        raise Misfit('It refers to a landmark, and this study has none. Write "time zero".')


def is_dated(clause: Clause) -> bool:
    return bool(clause.of(When) or clause.marks & WEAK_PAST)


def window_of(context: Context, clause: Clause, of_arm: bool = False) -> Window | None:
    marks = clause.marks
    window = None
    for when in dict.fromkeys(clause.of(When)):
        if when.needs == "negation" and "not" not in marks:
            raise Misfit(FOR_SO_LONG)
        if when.needs == "event" and not _is_an_event(context, clause):
            raise Misfit(FOR_OR_AGO)
        if "assignment" in when.zero_words and not of_arm:
            raise Misfit
        if "earlier_stay" in when.zero_words and clause.subjects.family != "coded":
            raise Misfit
        if "some_stay" in when.zero_words and not is_landmark_stay(context, when.window.bounds[0].anchor):
            raise Misfit
        if "same_stay" in when.zero_words and clause.subjects.needed != 1:
            raise Misfit(SAME_STAY)
        if any(bound.anchor == "row" for bound in when.window.bounds):
            raise Misfit
        check_zero(context, when.zero_words)
        own = when.window
        if when.undirected and not marks & (WEAK_PAST | {"by_zero"}):
            own = directed(context.answers, when.window, when.undirected)
        window = _merged(window, own)
    if "borrowed" in marks and any(_lasts(context, one.name) for one in clause.subjects.things if one.is_bare_name):
        raise Misfit(UNCLEAR_WINDOW)
    if marks & WEAK_PAST:
        window = _in_the_past(window, "history" in marks)
    elif window and window.stay and window.stay.relation != "during" and not window.bounds:
        raise Misfit
    elif not window and "by_zero" in marks:
        window = ON_OR_BEFORE
    elif not window and "on_the_day" in marks and not marks & {"most_recent"}:
        window = Window(start=_DAY_ZERO, end=_DAY_ZERO)
    elif not window and "lifelong" in marks:
        window = BEFORE
    if "recent" in marks and window and not window.start:
        raise Misfit('"Recent" needs a length, such as "in the 30 days before time zero".')
    return window and _anchored(context, window)


def _is_an_event(context: Context, clause: Clause) -> bool:
    """Something that happened once, unlike an absence, a treatment or a level, which go on."""
    marks, family = clause.marks, clause.subjects.family
    if "not" in marks or any("<" in times.operator or not times.number for times in clause.of(Times)):
        return False
    if any(isinstance(_look_back(context, thing.name), int) for thing in clause.subjects.things if thing.is_bare_name):
        return False
    if family == "drug":
        return bool(marks & (RECORDS - {"received"} | {"countable"}))
    return not marks & {"drug", "on", "received"} and not (family == "lab" and clause.of(Tested))


def _lasts(context: Context, name: str) -> bool:
    """Then it can stand without a window. So may a condition that is not known."""
    return not names_of(context.terminology).listed(name) or bool(_look_back(context, name))


def _look_back(context: Context, name: str) -> int | str | None:
    listed = names_of(context.terminology).listed(name)
    return context.terminology.conditions[listed].look_back if listed else None


def directed(answers: Mapping[str, str], before: Window, length: Duration) -> Window:
    """A window that names no direction, as the answer has it."""
    later = Bound(offset=length, inclusive=True)
    options = {
        "before": before,
        "after": Window(start=Bound(inclusive=False), end=later),
        "before or after": Window(start=before.start, end=later),
    }
    if answers.get("direction") not in options:
        text = "The window has no direction. A window after time zero lets the future decide who is eligible."
        raise Undecided(Doubt(topic="direction", text=text, options=tuple(options), default="before"))
    return options[answers["direction"]]


def _anchored(context: Context, window: Window) -> Window:
    """In a landmark study, "ICU admission" is the admission that time zero is counted from."""
    moved = {
        side: bound.model_copy(update={"anchor": "landmark_event"})
        for side in ("start", "end")
        if (bound := getattr(window, side)) and is_landmark_stay(context, bound.anchor)
    }
    return window.model_copy(update=moved)


def _merged(window: Window | None, other: Window) -> Window:
    if not window:
        return other
    if window.holds or other.holds:
        raise Misfit("It has two windows that differ.")
    if (
        other.start
        and other.start == window.start
        and other.end
        and other.end.offset
        and window.end
        and not window.end.offset
    ):
        # "in the 30 days before (day -30 to day -1)": the days are the more exact wording.
        if other.end.offset == Duration(amount=0 if window.end.inclusive else -1, unit="days"):
            return Window(start=window.start, end=other.end, stay=window.stay)
    fields = {}
    for field in ("start", "end", "stay"):
        mine, theirs = getattr(window, field), getattr(other, field)
        if mine and theirs and mine != theirs:
            raise Misfit("It has two windows that differ.")
        fields[field] = mine or theirs
    if window.bounds and other.bounds and len(window.bounds) + len(other.bounds) == 2 and window.end != other.end:
        if {bound.anchor for bound in window.bounds + other.bounds} == {"time_zero"} and not any(
            b.offset for b in window.bounds + other.bounds
        ):
            raise Misfit
    return Window(**fields)


def _in_the_past(window: Window | None, is_history: bool) -> Window:
    if not window:
        return BEFORE
    if window.end:
        if window.end.anchor == "time_zero" and window.end.offset and window.end.offset.amount > 0:
            raise Misfit("It speaks of the past, but its window ends after time zero.")
        return window
    if window.start or (window.stay == Stay(relation="during") and is_history):
        raise Misfit("It speaks of the past, but its window runs on after time zero.")
    return window.model_copy(update={"end": BEFORE.end})
