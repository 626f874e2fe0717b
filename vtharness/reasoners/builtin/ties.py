"""One event tied to another: by a window around it, by its day, or by its encounter."""

from collections.abc import Callable
from dataclasses import replace

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.time import ANY_TIME, Bound, Duration, Window
from vtharness.reasoners.briefs import Doubt
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.drafts import (
    NOW,
    SETTINGS,
    STATES,
    WEAK_PAST,
    Clause,
    Codes,
    Mark,
    Misfit,
    Modifier,
    Tie,
    Times,
    When,
    only,
)
from vtharness.reasoners.builtin.parser import Parts, word
from vtharness.reasoners.builtin.windows import is_landmark_stay

Finish = Callable[[Context, Clause], rules.Truth | None]

TIED = frozenset(("drug", "coded", "lab", "encounter", "death"))

_THAT_DAY = Bound(anchor="row", offset=Duration(amount=0, unit="days"), inclusive=True)
_JUST_BESIDE = Bound(anchor="row", inclusive=False)
_APART, _TOGETHER = "it does not count", "it counts"
_SAME_DAY = Window(start=_THAT_DAY, end=_THAT_DAY)
_THAT_MOMENT = Bound(anchor="row", inclusive=True)
_UNDER_WAY = Window(start=_THAT_MOMENT, end=_THAT_MOMENT, holds="any_part")
_ON_OWN_DRUG = (
    "That is an arm's drug, so the other arm could hardly have the outcome. For each arm's own, write \"while on "
    'treatment".'
)
_WHOSE_WINDOW = (
    'The window at the end could be that of either event. Put it first, as in "A in the year before time zero, within '
    '7 days after a B".'
)
_WHICH_ONE = (
    'It counts from another event, which could be any such event or the one at time zero. Write "any" before its '
    'name, or write "time zero".'
)
_WHAT_IS_IT = '"It" could be time zero or the first event. Write "time zero" or "that event".'
_NO_DIRECTION = (
    'The time between the two has no direction. Write "before", "after" or "before or after", and then from what.'
)
_NO_TEST = (
    "The event that another is tied to can only be present or absent. For a test of a number, name the test first, "
    'as in "hemoglobin < 7 g/dL within 2 days after a ...".'
)


def _is_denied(parts: Parts) -> bool:
    return bool(word(parts, "NOT", "WITHOUT"))


def anchored_on_other(when: When) -> Tie:
    """ "A within 7 days after B" is A with a B in the 7 days before it."""
    assert when.other
    if when.needs not in (None, "event"):
        raise Misfit

    def mirrored(bound: Bound | None) -> Bound | None:
        return bound and bound.model_copy(update={"offset": bound.offset and -bound.offset})

    window = Window(start=mirrored(when.window.end), end=mirrored(when.window.start))
    return Tie(when.other, window, needs="any_one", is_loose=when.is_loose)


def on_undirected_tie(_parts: Parts) -> When:
    raise Misfit(_NO_DIRECTION)


def on_with_other(parts: Parts) -> Tie:
    (other,), stay = only(parts, Clause), word(parts, "STAY")
    tie = Tie(other, _SAME_DAY, absent=_is_denied(parts), is_open=parts[-1] is other)
    if stay:
        if not stay.text.lower().startswith("same") or stay.value != "hospital":
            raise Misfit
        return replace(tie, window=ANY_TIME, same_encounter=True)
    for when in only(parts, When):
        anchors, is_it = {bound.anchor for bound in when.window.bounds}, when.zero_words == {"pronoun"}
        if when.undirected:
            raise Misfit(_NO_DIRECTION)
        if when.other or when.needs or anchors != {"time_zero" if is_it else "row"}:
            raise Misfit
        window = rewrite(when.window, Bound, lambda bound: bound.model_copy(update={"anchor": "row"}))
        return replace(tie, window=window, needs="no_time_zero" if is_it else None, is_loose=_is_after(window))
    return tie


def _is_after(window: Window) -> bool:
    return window.start == _JUST_BESIDE and bool(window.end)


def on_pair(parts: Parts) -> Tie:
    """ "A and B within 2 days of each other", or on one day, or in one encounter. A's time is the pair's."""
    if not (lengths := only(parts, Duration)):
        return replace(on_with_other(parts), needs="one_subject")
    start, end = (Bound(anchor="row", offset=offset, inclusive=True) for offset in (-lengths[0], lengths[0]))
    return Tie(only(parts, Clause)[0], Window(start=start, end=end), is_open=False, needs="one_subject")


def on_with_diagnosis(parts: Parts) -> Tie:
    """ "A hospitalization with a primary diagnosis of ..."."""
    (other,) = only(parts, Clause)
    if Mark("diagnosis") not in other.before:
        raise Misfit
    return Tie(other, ANY_TIME, same_encounter=True, needs="a_stay")


def on_in_stay_of(parts: Parts) -> Tie:
    return Tie(only(parts, Clause)[0], ANY_TIME, same_encounter=True, absent=_is_denied(parts), needs="any_one")


def on_in_some_stay(parts: Parts) -> Tie:
    """ "During an inpatient visit"."""
    tie = on_in_stay_of(parts)
    kinds = {thing.name for thing in tie.other.subjects.things}
    # An ICU stay's rows name the hospital's encounter, which is longer.
    if tie.other.subjects.family != "encounter" or "icu" in kinds or not tie.other.marks & {"any", "article_a"}:
        raise Misfit
    return tie


def on_on_day_of(parts: Parts) -> Tie:
    return Tie(only(parts, Clause)[0], _SAME_DAY, absent=_is_denied(parts), needs="any_one")


def on_while_on(parts: Parts) -> Tie:
    (other,) = only(parts, Clause)
    if other.subjects.family != "drug" or other.has(Times):
        raise Misfit
    return Tie(other, _UNDER_WAY, absent=_is_denied(parts))


def on_sequence(parts: Parts) -> Tie:
    (other,), follows = only(parts, Clause), word(parts, "FOLLOWED")
    wrong_way = ("PRIOR", "PRECEDING", "LAST") if follows else ("NEXT", "FOLLOWING")
    if word(parts, *wrong_way) or (follows and follows.text.lower() != "followed"):
        raise Misfit
    near = _THAT_DAY if word(parts, "THAT_DAY_TOO", "ON_THE_DAY_OR") else _JUST_BESIDE
    (length,) = only(parts, Duration)
    far = Bound(anchor="row", offset=length if follows else -length, inclusive=True)
    window = Window(start=near, end=far) if follows else Window(start=far, end=near)
    return Tie(other, window, absent=_is_denied(parts), is_open=parts[-1] is other, is_loose=True)


def with_ties_checked(clause: Clause) -> Clause:
    """Words that follow a tie with no comma could be about either event."""
    after = list(clause.after)
    for place, tie in enumerate(after):
        if not isinstance(tie, Tie):
            continue
        earlier, later = after[:place], after[place + 1 :]
        if tie.needs == "no_time_zero" and (only(tuple(earlier), When) or {*map(Mark, NOW)} & {*earlier}):
            raise Misfit(_WHAT_IS_IT)
        if any(_could_be_the_others(tie, codes) for codes in only(tuple(later), Codes)):
            raise Misfit
        things = clause.subjects.things
        if tie.needs == "one_subject" and (things[1:] or earlier):
            raise Misfit
        if (
            not clause.subjects.enclosed
            and not earlier
            and things[-1].article
            and not (things[0].article or clause.before)
        ):
            raise Misfit(
                'It is not clear whether the other event is asked of each. Write "each with", or use sub-items.'
            )
        if tie.needs == "a_stay" and not _is_a_stay(clause, earlier):
            raise Misfit
        if later and later[0] != Mark("pause"):
            is_together = tie.window in (_SAME_DAY, _UNDER_WAY, ANY_TIME) and not tie.absent
            if isinstance(later[0], When) and not is_together:
                raise Misfit(_WHOSE_WINDOW)
            if not isinstance(later[0], When) and (tie.is_open or not isinstance(later[0], Tie)):
                raise Misfit
    if clause.of(Tie) and Mark("not") in after:
        raise Misfit
    return clause


def _could_be_the_others(tie: Tie, said: Codes) -> bool:
    """Codes belong to the name that they follow. Only an encounter can have no codes of diagnoses."""
    return tie.other.subjects.family != "encounter" or any(
        one.system not in ("ICD9CM", "ICD10CM") for one in said.codes
    )


def _is_a_stay(clause: Clause, said: list[Modifier]) -> bool:
    """With a window of its own, it may be a condition apart from the diagnosis."""
    is_undated = all(isinstance(one, When) and one.window.start == one.window.end is not None for one in said)
    kinds = {concept.name for thing in clause.subjects.things for concept in thing.concepts}
    return is_undated and clause.subjects.family == "encounter" and "icu" not in kinds


def could_continue_a_tie(left: Clause, right: Clause) -> bool:
    """In "A after a B or a C", C is no part of its own."""
    ties = [tie for tie in only(left.after[-1:], Tie) if tie.is_open]
    return any(tie.other.subjects.family == right.subjects.family for tie in ties)


def is_tied_loosely(whole: Clause, part: Clause) -> bool:
    """In "A with B during the same admission", the admission is A's."""
    return whole.subjects.family not in STATES and any("same_stay" in when.zero_words for when in part.of(When))


def tied(context: Context, clause: Clause, rule: rules.Truth, finish: Finish) -> rules.Truth:
    near = tuple(_near(context, tie, find(rule, Concept), finish) for tie in dict.fromkeys(clause.of(Tie)))
    for setting in sorted(clause.marks & SETTINGS.keys()):
        stays = rules.Events(concepts=(Concept(domain="encounter", name=SETTINGS[setting]),), window=ANY_TIME)
        near += (rules.Near(events=stays, same_encounter=True),)
    if not find(rule, rules.Events):
        raise Misfit

    def narrowed(events: rules.Events) -> rules.Events:
        # Where records are spaced, the earlier ones are narrowed as the last is.
        spaced = (one.model_copy(update={"events": narrowed(one.events)}) for one in events.near)
        return events.model_copy(update={"near": (*near, *spaced)})

    return rules.rewrite_outer(rule, narrowed)


def _near(context: Context, tie: Tie, own: list[Concept], finish: Finish) -> rules.Near:
    said = tuple(one for one in tie.other.before if not (isinstance(one, Mark) and one.kind.startswith("article_")))
    if tie.other.marks & (WEAK_PAST | {"current", "still"}):
        raise Misfit
    window = When(ANY_TIME, zero_words=frozenset({"tied"}))
    found, at_least = finish(context, replace(tie.other, before=said, inherited=(window,))), 1
    if isinstance(found, rules.Compare) and isinstance(found.value, rules.Count) and found.value.of != "days":
        (limits,) = found.test
        if limits.lower and not limits.upper:
            at_least = int(limits.lower.value) + (not limits.lower.inclusive)
            found = rules.Exists(events=found.value.events)
    if not isinstance(found, rules.Exists):
        raise Misfit(*[_NO_TEST] * (tie.other.subjects.family == "lab"))
    if tie.needs == "any_one" and not _is_any_one(context, tie, found.events):
        raise Misfit(*[_WHICH_ONE] * (tie.other.subjects.family != "encounter"))
    if tie.window == _UNDER_WAY and context.is_outcome and _is_among(context, found.events, context.setting.arms):
        raise Misfit(_ON_OWN_DRUG)
    events = found.events.model_copy(update={"window": tie.window})
    if tie.is_loose and _JUST_BESIDE in tie.window.bounds and not {*events.concepts} & {*own} and _counts_too(context):
        events = rewrite(events, Bound, lambda bound: bound.model_copy(update={"inclusive": True}))
    return rules.Near(events=events, same_encounter=tie.same_encounter, at_least=at_least, absent=tie.absent)


def _counts_too(context: Context) -> bool:
    text = (
        "The two events may be recorded at one moment, or on one day where only dates are kept. Does such a pair "
        'count? To say so in the words, write "on the day of or within 7 days after", or "1 to 7 days after".'
    )
    return (
        context.chosen(Doubt(topic="same moment", text=text, options=(_APART, _TOGETHER), default=_APART)) == _TOGETHER
    )


def _is_any_one(context: Context, tie: Tie, events: rules.Events) -> bool:
    """ "Before surgery" and "after the admission" may mean those that the study is about."""
    marks, design = tie.other.marks, context.setting.time_zero
    if tie.other.subjects.family == "encounter":
        is_the_anchor = any(is_landmark_stay(context, one.name) for one in events.concepts)
        return bool(marks & {"any", "first_ever"}) or ("article_a" in marks and not is_the_anchor)
    if marks & {"any", "article_a", "first_ever"}:
        return True
    # With no article, only a name that the protocol gives codes is surely not the study's own event.
    is_coded = all(one.codes for one in tie.other.subjects.things) or {*events.concepts} <= {
        *context.setting.definitions
    }
    is_own = _is_among(context, events, (context.setting.arms, design))
    return bool(design) and is_coded and not is_own and "article_the" not in marks


def _is_among(context: Context, events: rules.Events, parts: object) -> bool:
    return any(_overlap(context, one, other) for one in find(parts, Concept) for other in events.concepts)


def _overlap(context: Context, one: Concept, other: Concept) -> bool:
    drugs = {*context.terminology.ingredients(one.name)} & {*context.terminology.ingredients(other.name)}
    return bool(drugs) or any(code.overlaps(another) for code in one.codes for another in other.codes)
