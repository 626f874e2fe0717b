"""Time zero where it rests on a second event: a dose soon after an admission, or a stay with a diagnosis."""

import re
from contextlib import suppress

from vtharness.contracts import rules
from vtharness.contracts.concepts import Concept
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
IN_THE_FIRST_STAY = re.compile(r"(?i)\b(?:during|in) (?:the|their) first (?P<kind>ICU|hospital) (?:stay|admission)$")
_STAY = r"(?:ICU|hospital) (?:admission|stay)$"
_FIRST_HOURS = re.compile(r"(?i)\b(?:in|within|during) the first (\w+ (?:hours|days)) (?:of|after) ")
_UNDIRECTED = re.compile(rf"(?i)(?<=within )(\w+ \w+) of (?=(?:the |their )?(?:first|{_STAY}))")
_SOME_STAY = re.compile(rf"(?i)(?<=after )(?:the )?(?={_STAY})")
_THE_FIRST = re.compile(r"(?i)\b(after|following) (?:the |their )?first(?![- ](?:ever|degree|line)) ")
_TIED_ANCHOR = re.compile(
    r"(?i)(?:(?!first|within).)*\b(?:hours?|days?|weeks?) after (?:the )?first "
    r"(?P<event>[^,;]+ (?:same|after an?y?|with an? (?:primary )?diagnosis) [^;]+?)\.?"
)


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
    """A sentence's words. A landmark's event that is tied to another is one of them."""
    text, words = normalised(sentence), language.words(sentence)
    if found := _TIED_ANCHOR.fullmatch(text):
        with suppress(Unread):
            rule = read_criterion(found["event"], "inclusion", language, context).rule
            if isinstance(rule, rules.Exists) and rule.events.near and not rule.events.window:
                start, end = found.span("event")
                return [*(one for one in words if one.end <= start), Word("EVENT", rule.events, "event", start, end)]
    return words
