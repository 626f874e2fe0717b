"""Time zero where it rests on a second event: a dose soon after an admission, or a stay with a diagnosis."""

import re
from contextlib import suppress

from vtharness.contracts import rules
from vtharness.contracts.concepts import Concept
from vtharness.contracts.regex import Regex
from vtharness.contracts.time import Bound, Window
from vtharness.reasoners.briefs import Doubt
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.criteria import read_criterion
from vtharness.reasoners.builtin.language import Language, Unread
from vtharness.reasoners.builtin.lexer import Word, normalised

DOSE_OR_LANDMARK = (
    'It names both a treatment and a time after another event. Write "The first dose of either drug within 24 hours '
    'after the first ICU admission", or "24 hours after the first ICU admission" for a landmark.'
)
IN_THE_FIRST_STAY = Regex(r"(?i)\b(?:during|in) (?:the|their) first (?P<kind>ICU|hospital) (?:stay|admission)$")
_STAY = r"(?:ICU|hospital) (?:admission|stay)$"
_FIRST_HOURS = Regex(r"(?i)\b(?:in|within|during) the first (\w+ (?:hours|days)) (?:of|after) ")
_UNDIRECTED = Regex(rf"(?i)(?<=within )(\w+ \w+) of (?=(?:the |their )?(?:first|{_STAY}))")
_SOME_STAY = Regex(rf"(?i)(?<=after )(?:the )?(?={_STAY})")
_THE_FIRST = Regex(r"(?i)\b(after|following) (?:the |their )?first(?![- ](?:ever|degree|line)) ")
_TIED_ANCHOR = Regex(
    r"(?i)(?:(?!first|within).)*\b(?:hours?|days?|weeks?) after (?:the )?first "
    r"(?P<event>[^,;]+ (?:same|after an?y?|with an? (?:primary )?diagnosis) [^;]+?)\.?"
)
_DOSE_ANCHOR = Regex(
    r"(?i)(?:(?!first|within).)*\b(?:hours?|days?|weeks?|months?) after (?:the |their )?first "
    r"(?P<event>(?:dose|administration|order|prescription|dispensing) (?:of|for) [^,;]+?)\.?"
)
_INJECTION = Regex(
    r"(?i)(?<=\bfirst )(?:injection|infusion)(?:(?: or |/)(?:injection|infusion))?"
    r"(?= of (?:either|any|one of|(?:the|a) study)\b)"
)
_ANY_DOSE = "the first dose that counts for an arm"


def with_plain_dose(text: str, context: Context) -> str:
    """A route belongs to the arms, so "the first injection of either drug" cannot add one."""
    if found := _INJECTION.search(text):
        why = f'"{found[0]}" may leave out other routes. If it does, write the route in each arm too.'
        context.chosen(Doubt(topic="route of the first dose", text=why, options=(_ANY_DOSE,)))
    return _INJECTION.sub("dose", text)


def with_plain_tie(text: str, context: Context) -> str:
    """With a direction, and with "any" or "first-ever" before the other event."""
    if not re.search(r"(?i)\b(?:dose|drug|use|exposure|prescription|dispensing|fill|order|administration)\b", text):
        return _THE_FIRST.sub(r"\1 first-ever ", text)
    text = _FIRST_HOURS.sub(r"within \1 after ", text)
    if near := _UNDIRECTED.search(text):
        why = f'"Within {near[1]} of" the other event has no direction. Only a treatment after it can be time zero.'
        side = context.chosen(Doubt(topic="side of the event", text=why, options=("after",), default="after"))
        text = _UNDIRECTED.sub(rf"\1 {side} ", text)
    if _SOME_STAY.search(text):
        why = "A patient may have several admissions. Which may the treatment follow?"
        which = context.chosen(Doubt(topic="which admission", text=why, options=("the first", "any")))
        text = _SOME_STAY.sub(f"{which} ", text)
    return _THE_FIRST.sub(r"\1 first-ever ", text)


def in_the_first(kind: str) -> rules.Truth:
    now, stay = Bound(inclusive=True), Concept(domain="encounter", name=kind.lower())
    window = Window(start=now, end=now, holds="any_part")
    return rules.Exists(events=rules.Events(concepts=(stay,), window=window, first_ever=True))


def with_tied_anchor(sentence: str, language: Language, context: Context) -> list[Word]:
    """A sentence's words. A landmark's event is one of them, if it is tied to another or is a named drug's dose."""
    text, words = normalised(sentence), language.words(sentence)
    if found := _TIED_ANCHOR.fullmatch(text):
        with suppress(Unread):
            rule = read_criterion(found["event"], "inclusion", language, context).rule
            if isinstance(rule, rules.Exists) and rule.events.near and not rule.events.window:
                return _ending_in(words, rule.events, *found.span("event"))
    if found := _DOSE_ANCHOR.fullmatch(text):
        with suppress(Unread):
            rule = read_criterion(found["event"], "inclusion", language, context).rule
            if isinstance(rule, rules.Exists) and _is_of_named_drugs(rule.events, language.words(found["event"])):
                return _ending_in(words, rule.events, *found.span("event"))
    return words


def _is_of_named_drugs(events: rules.Events, words: list[Word]) -> bool:
    is_plain = events == rules.Events(concepts=events.concepts, records=events.records, labels=events.labels)
    is_named = all(one.type != "STUDY_DRUG" for one in words)
    return is_plain and is_named and all(one.domain == "drug" for one in events.concepts)


def _ending_in(words: list[Word], events: rules.Events, start: int, end: int) -> list[Word]:
    return [*(one for one in words if one.end <= start), Word("EVENT", events, "event", start, end)]
