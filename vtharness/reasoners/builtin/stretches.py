"""Which of a subject's rows count, and for how long: the first ever, new episodes, eras and days of exposure."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from vtharness.contracts import rules
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Window
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import PICKING, Clause, Mark, Misfit, Stretch, Tested, Times, When, only
from vtharness.reasoners.builtin.parser import Parts, values, word
from vtharness.reasoners.builtin.qualifiers import length_of
from vtharness.reasoners.builtin.spacing import is_spaced
from vtharness.reasoners.builtin.windows import FOR_SO_LONG, check_zero, is_landmark_stay, window_of

_NO_GAP = 'Continuous use needs the longest gap that it allows. Add, for example, "allowing gaps of 30 days".'
_NO_QUIET = 'A new episode needs the time that parts it from the last. Add "with none in the previous 30 days".'
_WHAT_OF_IT = (
    'Say what of the continuous use lies in the window: "that started in", "that ended in" or "overlapping" it. For '
    'all of it, write "for the 90 days before time zero".'
)
_STARTED = (
    '"Started" could mean any record, or the first. Write "first-ever", or "a new episode of ..., with none in the '
    'previous 365 days", or give only the window.'
)


def on_new_after(parts: Parts) -> tuple[Stretch | Mark, ...]:
    """Alone, "in the previous 30 days" would count from time zero."""
    (length,) = only(parts, Duration)
    if word(parts, "NEXT", "FOLLOWING") or set(values(parts, "ZERO")) - {"pronoun"}:
        raise Misfit
    if set(values(parts, "CMP")) - {">"}:
        raise Misfit(
            'Write "more than 30 days after the previous one", or "with none in the 30 days before that event".'
        )
    return Stretch("quiet", length), *[Mark("episode")] * bool(word(parts, "THAT_EVENT", "EARLIER_ONE"))


def on_era_term(parts: Parts) -> Stretch:
    if piles := values(parts, "STOCKPILING"):
        return Stretch("stockpiling", piles == ["yes"])
    if set(values(parts, "CMP")) - {"<="} or not word(parts, "ALLOWING", "GAP", "GRACE"):
        raise Misfit
    return Stretch("grace" if word(parts, "GRACE") else "gap", only(parts, Duration)[0])


def _narrowed(clause: Clause, events: rules.Events, is_summed: bool = False) -> rules.Events:
    terms: dict[str, Any] = {one.term: one.value for one in clause.of(Stretch)}
    marks, subjects = clause.marks, clause.subjects
    if len(terms) < len(clause.of(Stretch)) or {"first_ever", "episode"} <= marks:
        raise Misfit
    if marks & {"first_ever", "episode"} and subjects.things[1:] and not subjects.enclosed:
        raise Misfit('It could be the first of each, or of any of them. Say it for each, or write "either ... or".')
    quiet = terms.pop("quiet", None)
    if bool(quiet) != ("episode" in marks):
        raise Misfit(_NO_QUIET if not quiet else 'Write "a new episode of ...", or "in the 30 days before that event".')
    if (terms or "continuous" in marks) and any(one.domain != "drug" for one in events.concepts):
        raise Misfit
    if is_summed and [*terms] == ["stockpiling"]:
        terms["gap"] = Duration(amount=0, unit="days")
    if (terms or "continuous" in marks) and "gap" not in terms:
        raise Misfit(_NO_GAP)
    era = rules.Era(**terms) if terms else None
    return rules.Events(**vars(events) | {"era": era, "first_ever": "first_ever" in marks, "after_gap": quiet})


def picked(context: Context, clause: Clause, events: rules.Events) -> rules.Events:
    marks, window = clause.marks, events.window
    stays = [one.name for one in events.concepts if one.domain == "encounter"]
    # Before a landmark's own stay there is none of its kind.
    if window and window.holds == "end" and not window.start and not all(is_landmark_stay(context, s) for s in stays):
        raise Misfit('The end of any earlier stay would count. Give the window a start, or write "in hospital".')
    if "total" in marks and clause.subjects.family == "drug":
        raise Misfit
    if is_spaced(clause) or not (marks & {"new", *PICKING} or clause.of(Stretch)):
        return events
    events = _narrowed(clause, events)
    if "new" in marks:
        after = [one for one in clause.after if one != Mark("plain")]
        is_dated = any(a == Mark("new") and isinstance(b, When) for a, b in pairwise(after))
        has_a_start = all(one.domain in ("procedure", "encounter") for one in events.concepts) or "countable" in marks
        if not is_dated or (events.window and events.window.holds):
            raise Misfit
        if not (has_a_start or events.era or events.first_ever):
            raise Misfit(_STARTED)
    elif events.era and events.window and not (events.window.holds or events.ongoing):
        raise Misfit(_WHAT_OF_IT)
    return events


def under_way(context: Context, clause: Clause, events: rules.Events) -> list[rules.Events]:
    """A patient is ventilated in a window also when it began earlier. Any of the parts will do."""
    conditions, window, marks = context.terminology.conditions, events.window, clause.marks
    lasting = tuple(one for one in events.concepts if one.by_name and conditions[one.name].lasts)
    is_tied = any("tied" in when.zero_words for when in clause.of(When))
    if not lasting or context.is_outcome or is_tied or marks & {"new", *PICKING} or clause.of(Times):
        return [events]
    # One that has codes for its status, as dialysis has, also goes on between its sessions.
    if (
        not window
        and marks & {"at_zero", "current", "still"}
        and not any(conditions[one.name].history for one in lasting)
    ):
        window = Window(start=ON_OR_BEFORE.end, end=ON_OR_BEFORE.end)
    if not window or not window.start or window.holds:
        return [events]
    others = tuple(one for one in events.concepts if one not in lasting)
    held = events.model_copy(update={"concepts": lasting, "window": window.model_copy(update={"holds": "any_part"})})
    return [held, *[events.model_copy(update={"concepts": others})] * bool(others)]


def _lengths(clause: Clause) -> list[Tested]:
    units = ("hours", "days", "weeks", "months", "years")
    return [one for one in clause.of(Tested) if any(e and e.amount.unit in units for pair in one.ranges for e in pair)]


def is_of_a_length(clause: Clause) -> bool:
    is_throughout = "continuous" in clause.marks and any(when.needs == "negation" for when in clause.of(When))
    return clause.subjects.family == "drug" and bool(_lengths(clause) or is_throughout)


def length_rule(context: Context, clause: Clause, events_of: Callable[..., rules.Events]) -> rules.Truth:
    """So many days of exposure in a window, or one era that reaches back so far from time zero."""
    if clause.of(Times) or clause.marks & {"new", "first_ever", "episode", "not", "days", "moments"}:
        raise Misfit
    if is_spaced(clause):
        raise Misfit
    plain = replace(
        clause,
        before=tuple(one for one in clause.before if not isinstance(one, Tested)),
        after=tuple(one for one in clause.after if not isinstance(one, Tested)),
        inherited=tuple(one for one in clause.inherited if not isinstance(one, Tested)),
    )
    if "continuous" in clause.marks:
        events = _narrowed(clause, events_of(context, plain, window=Window(end=_reach(context, clause))))
        return rules.Exists(events=events.model_copy(update={"ongoing": True}))
    window, (said,) = window_of(context, clause), clause.of(Tested)
    is_summed = said.glue == "OF" and said in clause.before
    if not window and context.is_outcome:
        raise Misfit("Days of exposure add up, and have no moment at which they happen. Count doses or fills instead.")
    if not window or window.holds or not (is_summed or said.glue == "FOR"):
        raise Misfit(FOR_SO_LONG)
    if not (window.start or is_summed or "total" in clause.marks):
        raise Misfit(FOR_SO_LONG)
    if {edge.amount.unit for pair in said.ranges for edge in pair if edge} - {None, "days", "weeks"}:
        raise Misfit("Exposure is counted in calendar days. Give it in days.")
    test, _ = length_of(clause)
    exposed = rules.DaysExposed(events=_narrowed(clause, events_of(context, plain, window=window), is_summed=True))
    return rules.Compare(value=exposed, test=test)


def _reach(context: Context, clause: Clause) -> Bound:
    """Where the era must have begun, at the latest."""
    whens, tests = clause.of(When), clause.of(Tested)
    if len(whens) != 1 or "total" in clause.marks:
        raise Misfit(_WHAT_OF_IT)
    window = whens[0].window
    check_zero(context, whens[0].zero_words)
    if not tests and window.start and window.model_copy(update={"start": None}) in (BEFORE, ON_OR_BEFORE):
        return window.start
    (lower, upper), *more = tests[0].ranges if tests else ((None, None),)
    if more or upper or not lower or not lower.inclusive or window not in (BEFORE, ON_OR_BEFORE):
        raise Misfit(_WHAT_OF_IT)
    length = Duration.model_validate({"amount": -whole(lower.amount.number), "unit": lower.amount.unit})
    return Bound(offset=length, inclusive=True)
