"""Sentences that say by themselves which part they are of, though they stand with the arms or time zero."""

from collections.abc import Sequence
from dataclasses import replace

from vtharness.contracts.regex import Regex
from vtharness.reasoners.builtin import frames, routing
from vtharness.reasoners.builtin.found import Found
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.lines import Words
from vtharness.reasoners.builtin.routing import Route

_OF_THE_METHOD = Regex(
    r"(?i)\b(?:Cox|Poisson|Kaplan|Fine.Gray|A?IPT?W|propensity.scores?|regression|hazard ratios?|bootstrap\w*"
    r"|inverse.probability|doubly.robust|\d ?: ?\d+ (?:[\w-]+ ){0,2}match\w+)\b(?!-\d| inhibitor)"
)
_ENDS_FOLLOW_UP = Regex(r"(?i)\bfollow-up\b[^.;]* (?:ends?|ended|continues?|lasts?)\b|\b(?:are|is|were|be) censored\b")
# Time zero's own reader checks what is said of these against the design.
_OF_THE_DESIGN = frozenset(("WASHOUT", "DATE", "BOTH", "BOTH_DRUGS", "STUDY_DRUG"))
_OF_THE_ARMS = Regex(r"(?i)\b(?:n?either|discharg\w+|alive|surviv\w+|landmark|arms?|tie[sd]?|same (?:day|time))\b")
_OF_PATIENTS = frozenset(("ADULT", "AGE", "SEX"))
_WITH_A_CONDITION = Regex(r"(?i)(?:patients|people|persons|subjects|participants|individuals|those) with (?!no\b)")


def is_of_the_method(sentence: str) -> bool:
    return bool(_OF_THE_METHOD.search(sentence))


def sent_home(found: Sequence[Found], words_of: Words) -> list[Found]:
    """Time zero keeps only what is about time zero."""
    zero = [one for one in found if one.route == "time_zero"]
    defining = [one for one in zero if routing.defines_zero_outright(one.text)] or [
        *zero[:1],
        *(one for one in zero if any(word.type in ("FIRST", "WHICHEVER") for word in words_of(one.text))),
    ]
    naming = (*defining, *(one for one in found if one.route == "arm"))
    arms = {name for one in naming for name in _names(words_of(one.text))}
    # Under another heading, a sentence went to time zero for what it says.
    staying = {id(one) for one in (*defining, *(each for each in zero if each.section.topic != "time_zero"))}
    return [
        replace(one, route=_home(one.text, words_of, arms) or one.route)
        if one.route in ("note", "time_zero") and id(one) not in staying
        else one
        for one in found
    ]


def _home(text: str, words_of: Words, arms: set[object]) -> Route | None:
    words = words_of(text)
    if routing.is_of_another_analysis(text, words_of):
        return "variant"
    if is_of_the_method(text):
        return "analysis"
    if _ENDS_FOLLOW_UP.search(text) and not frames.sides(words):
        return "follow_up"
    sides, types = frames.sides(words), {word.type for word in words}
    if len(sides) != 1 or types & _OF_THE_DESIGN or not routing.is_of_people(text):
        return None
    names_more = types & _OF_PATIENTS or _names(words) - arms
    is_plain = not (types & {"DEATH", "OBSERVATION"} or _names(words) or _OF_THE_ARMS.search(text))
    return min(sides) if names_more or (is_plain and ("CODES" in types or _WITH_A_CONDITION.match(text))) else None


def _names(words: Sequence[Word]) -> set[object]:
    return {word.value for word in words if word.type == "TERM"}
