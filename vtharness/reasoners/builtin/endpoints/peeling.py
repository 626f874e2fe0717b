"""Takes the follow-up, and the words that say nothing, from around an outcome's event."""

import re

from vtharness.contracts import rules
from vtharness.contracts.endpoints import AFTER_TIME_ZERO
from vtharness.contracts.regex import Regex
from vtharness.reasoners.builtin.endpoints import events
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, Phrase, folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, trimmed
from vtharness.reasoners.builtin.language import Unread

COMPOSITE = Regex(
    r"(?i)(?:(?:the|an?) )?(?:composite(?: (?:outcome|end[- ]?point))?(?:,? (?:consisting|composed|made up))?"
    r"(?: of| comprising| including|:|$)|combination of|(?:first|earliest)(?: occurrence| event)? of(?= any| either"
    r"| the following| these|:"
    r"|$|.*(?:,| or | and ))"
    r"|any(?: one)? of|(?:at least )?one(?: or more)? of)"
    r"(?: (?:any|either)(?: of)?\b)?(?: (?:the following|these)(?: events| outcomes| components)?)?:? ?"
)
LEAD = Regex(
    r"(?i)(?:the|an?|we (?:will )?(?:also )?"
    r"(?:(?:count|report|assess)(?:ed)?|stud(?:y|ied)|(?:measure|estimate|examine|evaluate|compare|use|include)d?|(?:de|em)ploy(?:ed)?)"
    r"|time (?:from (?:time zero|(?:the )?index(?: date)?|baseline|cohort entry|randomi[sz]ation) )?(?:to|until)"
    r"|whether(?: or not)?(?: the| a)? patient|(?:proportion|percentage) of patients(?: who| with)?"
    r"|(?:cumulative )?(?:incidence|risk|rate|occurrence|recurrence|development|onset|hazard) of"
    r"|newly[- ]diagnosed|de novo"
    r"|(?:first|incident|new[- ]onset|new|recurrent|subsequent)(?![- ](?:ever|time|of|degree|episode|occurrence of"
    r"|event of)\b)"
    r"|first (?:occurrence|event) of(?!.*(?:,| or | and |:|following)))\s+"
)
_PLACES = {"in hospital": "in hospital", "inpatient": "in hospital", "hospital": "in hospital", "icu": "in the ICU"}
_PLACE = Regex(
    r"(?i)(?:(in[- ]hospital|on[- ]treatment)|(?:in[- ])?(inpatient|hospital|icu)(?= (?:all[- ]cause )?(?:mortality"
    r"|death)))\s+"
)
_LONGEST_TAIL = 80


def peeled(reader: Reader, text: str, said: FollowUp) -> str:
    """Without the follow-up before and after the event, which is added to `said`."""
    setting = reader.context.setting
    text = _without_opening(reader, events.plainer(trimmed(text)), said)
    if (lead := LEAD.match(text)) and lead[0].lower().startswith("time"):
        text = text[lead.end() :]
    words = list(reader.outermost(text))
    for word in words[1:][-_LONGEST_TAIL:]:
        event, tail = trimmed(text[: word.start]), text[word.start :]
        if not _may_open_a_tail(tail) or not (later := FollowUp.of(tail, setting)).is_whole:
            continue
        if (
            events.is_of_a_change(reader, event, tail)
            or events.is_of_a_sequence(event, tail)
            or re.search(r"(?i)\bor $", text[: word.start])
        ):
            continue
        said.add(later)
        text = event
        break
    is_one_event = not reader.has(text, "OR", "AND", "COMMA")
    while not COMPOSITE.match(text):
        opening = next((one for one in _openings(text) if re.fullmatch(rf"{LENGTH}|day \d+", folded(one))), None)
        if opening:
            said.add(FollowUp.of(f"by {opening}", setting))
        elif place := _PLACE.match(text):
            if not is_one_event and not COMPOSITE.match(text[place.end() :]):
                raise Unread(f'"{place[0].strip()}" could hold for its first part or for all. Write it at the end.')
            where = folded(place[1] or place[2])
            said.add(FollowUp.of(_PLACES.get(where, where), setting))
            opening = place[0]
        elif lead := LEAD.match(text):
            opening = lead[0]
        else:
            break
        text = text[len(opening) :].strip()
    return text


def _may_open_a_tail(text: str) -> bool:
    """Words that say nothing in follow-up may still end an event, as "recorded" does."""
    return not re.match(
        r"(?i)(?:or|and|of|following|these|(?:that |each )?event|events|outcome|risk|patients?)\b(?! (?:is|are|will) )",
        text,
    )


def _openings(text: str) -> list[str]:
    words = text.split(" ")
    return [" ".join(words[:count]) for count in (1, 2, 3) if count < len(words)]


def _without_opening(reader: Reader, text: str, said: FollowUp) -> str:
    """As in "We follow each patient for a year for ..." and "Within 30 days, ..."."""
    for word in reversed(list(reader.outermost(text))[:_LONGEST_TAIL]):
        if word.type in ("FOR", "COMMA") and word.start:
            opening, rest = FollowUp.of(text[: word.start], reader.context.setting), text[word.end :].strip()
            is_event = not FollowUp.of(text[word.start :], reader.context.setting, is_announced=True).is_whole
            if opening.is_whole and is_event and (word.type == "COMMA" or "followed" in opening.kinds):
                said.add(opening)
                return re.sub(r"(?<=\S) (?=for (?:up to |at most )?(?:\d|one |two |three |five ))", ", followed ", rest)
    return text


def lifted(rule: rules.Truth, said: FollowUp) -> rules.Truth:
    """A window that all the events share is the risk window."""
    windows = {one.window for one in rules.outer_events(rule)}
    window = windows.pop() if len(windows) == 1 else None
    if (
        not window
        or not window.start
        or window.stay
        or window.holds
        or any(one.anchor != "time_zero" for one in window.bounds)
    ):
        return rule
    if window.start.offset and window.start.offset.amount < 0:
        return rule
    if window.end and not (window.end.offset and window.end.inclusive):
        return rule
    said.starts |= {window.start} - {AFTER_TIME_ZERO}
    if window.end and window.end.offset:
        said.horizons[window.end.offset] = Phrase("within", "zero")
    return rules.rewrite_outer(rule, lambda one: one.model_copy(update={"window": None}))
