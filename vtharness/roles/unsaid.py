"""What an outcome's words suggest and its reading does not hold. It is asked whichever reasoner read them."""

import re
from collections.abc import Sequence

from vtharness.contracts import rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, FROM_DAY_0, Outcome, OutcomeReading, has_onset
from vtharness.contracts.time import BEFORE, Bound, Duration, Window
from vtharness.reasoners.builtin.endpoints.events import history_in, readmissions_in
from vtharness.reasoners.builtin.endpoints.follow_up import starts_on_the_date
from vtharness.reasoners.builtin.lexer import normalised
from vtharness.reasoners.builtin.truths import some
from vtharness.roles.loop import Subject
from vtharness.roles.sharing import first_to_ask

_FIRST = "count the first event after time zero, whatever the history"
_NEW_ONLY = "leave out of that outcome those who had it before"
_ONCE = "count only each patient's first event"
_AFTER, _ON_THE_DATE = "only events after time zero count", "events on that date count too"
_ANY, _LATER = "any admission after time zero", "admissions from day 2 on"
_DAY_2 = Duration(amount=2, unit="days")


def with_its_start(subject: Subject, one: OutcomeReading) -> OutcomeReading:
    # A death on the day of time zero always counts.
    is_open = one.start in (None, AFTER_TIME_ZERO) and find(one.rule, Concept) != [DEATH]
    if not is_open or not starts_on_the_date(normalised(subject.words)):
        return one
    why = "Follow-up starts on the date of time zero. An event of that date may have come before the treatment."
    counts = _ask(subject, "events on the index date", why, _AFTER, _ON_THE_DATE) == _ON_THE_DATE
    return one.model_copy(update={"start": FROM_DAY_0}) if counts else one


def with_its_meaning(subject: Subject, outcome: Outcome, earlier: Sequence[Subject] = ()) -> Outcome:
    """`earlier` are the other outcomes' subjects. A question that one of them raised holds for this one too."""
    words, concepts = normalised(subject.words), find(outcome.rule, Concept)
    outcome = _with_its_history(subject, outcome, earlier)
    if concepts != [DEATH] and re.search(r"(?i)\brates? of\b", words):
        _ask(subject, "rate", "A rate may count every event. Only the time to the first is estimated.", _ONCE)
    if DEATH in concepts and re.search(r"(?i)\bsurvival\b", words):
        subject.notes.append("The event is death. Each risk is that of dying, and a ratio below 1 favours survival.")
        outcome = outcome.model_copy(update={"text": f"{outcome.text.rstrip('.')} (estimated as the risk of death)"})
    return _with_later_stays(subject, outcome, [one for one in readmissions_in(words) if one in concepts])


def _with_its_history(subject: Subject, outcome: Outcome, earlier: Sequence[Subject]) -> Outcome:
    events = rules.outer_events(outcome.rule)
    named = {one for each in events for one in each.concepts if one != DEATH and one.domain != "encounter"}
    word = history_in(normalised(subject.words)) if named else None
    if not word or outcome.prior or outcome.role == "negative_control" or any(one.after_gap for one in events):
        return outcome
    if word.startswith(("recur", "relapse")):
        why = (
            f'"{word}" speaks of what came before, and an outcome is counted whatever came before. To count '
            "recurrences, add an inclusion of those who had it before. A code that is repeated for the earlier "
            "episode counts too, unless risk starts later or the outcome needs a time with none before it."
        )
        _ask(first_to_ask(subject, earlier, why), "history", why, _FIRST)
    elif not any(one.first_ever for one in events):
        why = (
            f'"{word}" speaks of what came before, and an outcome is counted whatever came before. To count only new '
            "cases, leave those who had it before time zero out of that outcome, or add an exclusion of them."
        )
        if len(named) > 1:
            _ask(subject, "history", f'{why} Of several parts, say which are "first-ever".', _FIRST)
        elif _ask(first_to_ask(subject, earlier, why), "history", why, _FIRST, _NEW_ONLY) == _NEW_ONLY:
            return outcome.model_copy(update={"prior": BEFORE})
    return outcome


def _with_later_stays(subject: Subject, outcome: Outcome, stays: list[Concept]) -> Outcome:
    lag = outcome.start.offset.rough_minutes if outcome.start and outcome.start.offset else 0
    if not stays or lag >= _DAY_2.rough_minutes:
        return outcome
    why = (
        "Time zero can come before the index admission, as with a first dose in the emergency room. That admission "
        "would then count as a readmission."
    )
    has_room = not outcome.horizon or outcome.horizon.rough_minutes >= _DAY_2.rough_minutes
    if _ask(subject, "first day of readmission", why, *[_LATER] * has_room, _ANY) != _LATER:
        return outcome
    end = Bound(offset=outcome.horizon, inclusive=True) if outcome.horizon and not has_onset(outcome.rule) else None
    window = Window(start=Bound(offset=_DAY_2, inclusive=True), end=end)

    def apart(exists: rules.Exists) -> rules.Truth:
        groups = ([one for one in exists.events.concepts if (one in stays) == kind] for kind in (False, True))
        parts = (exists.events.model_copy(update={"concepts": tuple(group)}) for group in groups if group)
        return some(1, [exists.model_copy(update={"events": events}) for events in parts])

    def later(events: rules.Events) -> rules.Events:
        is_a_stay = not events.window and all(one in stays for one in events.concepts)
        return events.model_copy(update={"window": window}) if is_a_stay else events

    return outcome.model_copy(update={"rule": rewrite(rewrite(outcome.rule, rules.Exists, apart), rules.Events, later)})


def _ask(subject: Subject, topic: str, why: str, *options: str) -> str | None:
    """The first option is the default."""
    return subject.ask(topic, why, options, options[0], open_to_agents=True)
