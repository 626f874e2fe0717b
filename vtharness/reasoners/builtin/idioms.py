"""Set phrases of published protocols, each spelled out in words that the grammar reads."""

import re

from vtharness.contracts.regex import Regex
from vtharness.reasoners.briefs import Doubt
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.language import Unread

_AMONG = Regex(
    r"(?i)(?P<event>.+?),? (?:in|among) (?:an? |the )?(?:patients?|persons?|people|those) with (?P<whom>.+?)\.?"
)
_BOTH, _ONLY_THEY = "both are required", "it is asked only of those patients, and the others pass"
_DATED = Regex(r"(?i)\b(?:hour|day|week|month|year)s?\b")
_BASELINE = Regex(
    r"(?i)\b(?:in|during|within) (?:the|a) (\w+)[- ](hour|day|week|month|year) (?:baseline|look-?back|pre-?index) "
    r"(?:period|window)(?=[,;.)]|$)"
)
_LENGTH = r"\d+ (?:minute|hour|day|week|month|year)s?"
_FROM_ZERO = Regex(rf"(?i)\b(?:in|during) the ({_LENGTH}) (?:starting )?from (time zero|the index date)(?=[,;.)]|$)")
_SHARED_SIDE = Regex(rf"(?i)\b(from {_LENGTH})( to {_LENGTH} (before|prior to) )")
_BARE_STAY = Regex(r"(?i)(?<!inpatient )(?<!index )\bhospitali[sz]ation\b(?! ?\(| or (?:an? )?(?:emergency|E[DR]))")
_STAYS = {
    "an inpatient admission that starts that day": "hospital admission",
    "an inpatient admission or emergency visit that starts that day": "hospitalization (inpatient or emergency visit)",
}
_COUNT = r"(?:at least |>= ?|≥ ?)?(\d|one|two|three)(?: or more)?"
_SETTING = r"(inpatient|outpatient)(?: (?:diagnos[ie]s codes?|diagnos[ie]s|claims?|codes?))?"
_APART = r"(?:,? (?:on (?:separate|different) (?:days|dates)|[\w >=≥-]{1,50}? (?:apart|of each other)))*"
# "1 inpatient or 2 outpatient diagnoses of X at least 30 days apart"
_BY_SETTING = Regex(
    rf"(?i)(?P<lead>(?:[^,()]+, defined as )?){_COUNT} {_SETTING} or {_COUNT} {_SETTING}(?P<early>{_APART}) (?:of|for) "
    rf"(?P<name>[^()]+\([^()]+\)|[^(),]+?(?=,| (?:at least|on|in|within|during|before|prior)\b|\.?$))"
    rf"(?P<late>{_APART})(?P<rest>.*)"
)


def spelled_out(text: str, context: Context) -> str:
    text = _BASELINE.sub(r"in the \1 \2s before time zero", text)
    text = _SHARED_SIDE.sub(r"\1 before\2", text)
    if context.side:
        text = _FROM_ZERO.sub(r"from \2 to \1 after \2", text)
    return _with_population(_with_settings(_with_kinds_of_stay(text, context)), context)


def _with_kinds_of_stay(text: str, context: Context) -> str:
    if not (context.is_outcome and _BARE_STAY.search(text) and re.search(r"(?i)\bsame[- ]day\b", text)):
        return text
    why = '"Hospitalization" on the same day often takes in emergency visits. The protocol may say so elsewhere.'
    return _BARE_STAY.sub(_STAYS[context.chosen(Doubt(topic="kind of stay", text=why, options=tuple(_STAYS)))], text)


def _with_settings(text: str) -> str:
    found = _BY_SETTING.fullmatch(text)
    if not found:
        return text
    first, there, second, here = found.groups()[1:5]
    spacing, name = found["early"] + found["late"], found["name"]
    if spacing and first.lower() not in ("1", "one"):
        return text
    either = f"at least {second} {here} diagnoses of {name}{spacing} or at least {first} {there} diagnosis of {name}"
    return f"{found['lead']}({either}){found['rest']}"


def _with_population(text: str, context: Context) -> str:
    """ "A in a patient with B". Among inclusions it may also be a condition for some patients alone."""
    found = _AMONG.fullmatch(text)
    outside = re.sub(r"\([^()]*\)", "", text)
    if not found or re.search(r"(?i)[;:]|\b(?:and|or(?! (?:more|less|older|younger))|except|unless|if)\b", outside):
        return text
    event, whom = found["event"], found["whom"]
    if event.count("(") != event.count(")") or re.search(r"(?i)\b(?:no|not|only|includ\w+|exclud\w+)$", event):
        return text
    if context.is_outcome:
        raise Unread(
            f'"{whom}" could hold at time zero, or by the time of the event. For the first, make it an inclusion or '
            'a subgroup. For the second, write "A after any B".'
        )
    if context.side == "inclusion":
        why = f'It could ask for "{whom}" too, or ask nothing of those without it.'
        if context.chosen(Doubt(topic="of whom", text=why, options=(_BOTH, _ONLY_THEY))) == _ONLY_THEY:
            return f"if {whom}, then {event}"
    # A window at the end could be that of both, or of the second alone.
    return (
        text
        if _DATED.search(whom) and not re.search(r"(?i)\b(?:aged?|before|prior|past|history)\b", event)
        else f"{event}, and {whom}"
    )
