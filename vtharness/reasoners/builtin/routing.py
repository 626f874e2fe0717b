"""Says which part of the study one sentence of prose defines, from its section and its own words."""

import re
from collections.abc import Sequence
from typing import Literal

from vtharness.contracts.outline import Part
from vtharness.reasoners.builtin import arms, frames, narrative
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.titles import CRITERIA, DESIGN, Topic

# A `note` bears on time zero without defining it. A `summary` names arms, and yields to a list of them.
Route = Part | Literal["note", "summary", "criterion", "lead_in", "background"]

_DEFINES_ZERO = re.compile(
    r"(?i)^(?:for \w+ \w+, )?(?:the |each \w+'s |their |a \w+'s )?(?:time zero|index (?:date|time)|cohort entry|landmark|t0|baseline|anchor(?: event)?)"
    r"(?: \([^()]*\)|, [^,]*,)? (?:is|will be|occurs|falls|=)\b|^(?:\w+ ){1,2}enters?\b(?! only| if)|\b(?:is|as|defines|marks|sets) (?:the |their )?(?:time zero|index date|cohort entry)\.?$"
)
_DEFINES_OUTCOME = re.compile(
    r"(?i)^(?:the |our )?(?:\w+ )?(?:outcome|end ?point)s?(?: of interest)? (?:is|are|will be)\b"
)
_FOLLOWS = re.compile(r"(?i)^(?:follow-up|\w+(?: \w+)? (?:is|are|will be) followed|we (?:will )?follow)")
_STARTS = re.compile(r"(?i)\bfollow-up (?:will )?(?:start|begin)")
_SIGNALS = re.compile(
    r"(?i)wash-?out|\benrol|\bonly (?:\w+ )?(?:patients|people|adults|those|doses|orders|men|women)|restrict|\bmust\b|\brequire|\bmissing\b|\beligib|\bexclu[sd]"
)
_LEAD_IN_WORDS = frozenset(
    """a an the of to in on at for and or is are be will must shall should we they patients patient person persons
    people each every participant participants subjects individuals anyone who that if when meet meets meeting met
    satisfy satisfies satisfying fulfil fulfils fulfill all any one more least none following these below criteria
    criterion conditions condition requirements requirement apply applies applied hold holds order this listed given
    written eligible included include excluded exclude exclusion inclusion ineligible not enter study cohort from
    have has with time zero index date entry baseline assessed evaluated checked as follows then also need needs
    require required qualify true reasons reason left out there two three four five six it leave both only taken
    take part considered judged turn used use eligibility defined by were was whom remove removed drop dropped""".split()
)
_SUBJECTS = frozenset(
    "TERM CODES AGE SEX ADULT ENCOUNTER PLACE STAY TIME_UNIT DATE OBSERVATION DEFINED HISTORY PRIOR BEFORE AFTER STOP".split()
)
_TESTS = frozenset(("CODES", "CMP", "POST_CMP", "AGE_POST_CMP", "AGE_CMP"))


def is_lead_in(sentence: str, words: Sequence[Word], topic: Topic) -> bool:
    """ "Patients must meet all of the following:" announces criteria. "Any of the following" is one inclusion."""
    said = sentence.lower()
    unknown = set(re.findall(r"[^\W_]+", said)) - _LEAD_IN_WORDS
    announces = said.endswith(":") and re.search(r"criteri|exclu|eligib|inclu[sd]|disqualif|enrol|enter|qualif", said)
    if unknown and not (announces and all(word.type not in _SUBJECTS for word in words)):
        return False
    if re.search(
        r"(?:least|more of|any) (?:two|three|four)|(?:two|three|four) (?:or more )?of|\bnone\b|must not", said
    ):
        return False
    if side_announced(sentence, words, topic) == "exclusion":
        return not re.search(r"\b(?:all|both) of|\b(?:meets?|meeting) (?:all|both)|\bnot (?:meet|have|satisfy)", said)
    return not re.search(r"\bany\b|(?<!every )(?<!each )\bone\b|\bnot\b", said)


def side_announced(lead_in: str, words: Sequence[Word], topic: Topic) -> Topic:
    if re.search(
        r"(?i)exclu[sd]|disqualif|ineligib|rules? out|ruled out|\bbar(?:s|red)?\b|left out|leave out", lead_in
    ):
        return "exclusion"
    return min(frames.sides(words), default=topic)


def names_a_treatment(words: Sequence[Word]) -> int:
    return sum(word.type in ("TERM", "PLACEBO") for word in narrative.with_study_drugs(words))


def looks_like_a_rule(words: Sequence[Word]) -> bool:
    return any(word.type in _TESTS or word.type in ("BEFORE", "HISTORY") for word in words)


def route(sentence: str, words: Sequence[Word], topic: Topic) -> Route:
    types, sides = {word.type for word in words}, frames.sides(words)
    if topic == "sealed" or (
        topic == "background" and not re.match(r"(?i)we (?:will )?(?:exclude|include)\b", sentence)
    ):
        return "background"
    times_entry = (
        ("ZERO" in types or _STARTS.search(sentence))
        and types & {"FIRST", "WHICHEVER"}
        and not types & {"BEFORE", "PRECEDING", "FRAME"}
    )
    if (
        _DEFINES_ZERO.search(sentence)
        and types & {"FIRST", "WHICHEVER", "NUMBER", "MARK"}
        and topic not in ("inclusion", "exclusion", "outcome", "analysis")
    ) or (times_entry and topic in (*DESIGN, "other", "follow_up") and "DEATH" not in types and "CODES" not in types):
        if not sides or topic not in CRITERIA:
            return "time_zero"
    if _DEFINES_OUTCOME.search(sentence):
        return "outcome"
    if _FOLLOWS.search(sentence) and topic != "outcome" and not (topic == "time_zero" and "FIRST" in types):
        return "follow_up"
    if topic in (*CRITERIA, "other") and is_lead_in(sentence, words, topic) and (sides or topic != "other"):
        return "lead_in"
    if topic in (*DESIGN, "other") and (found := _of_design(sentence, words, topic)):
        return found
    if topic in CRITERIA or (topic == "other" and sides):
        return _criterion(sentence, words, topic)
    if topic in ("outcome", "follow_up", "analysis") and "FRAME" not in types:
        return topic
    return "stray" if "FRAME" in types or _SIGNALS.search(sentence) or types & _TESTS else "background"


def _of_design(sentence: str, words: Sequence[Word], topic: Topic) -> Route | None:
    types, bare = {word.type for word in words}, sentence.rstrip(".")
    leaves_out = narrative.says_who_is_left_out(words)
    if (drugs := names_a_treatment(words)) and not leaves_out and not frames.sides(words):
        if drugs > 1 and arms.COMPARES.fullmatch(bare):
            return "summary"
        if any(pattern.fullmatch(bare) for pattern in arms.NAMED_IN_PROSE) and topic != "time_zero":
            return "arm"
        if topic == "arms":
            return "summary"
    if topic == "time_zero":
        return "time_zero"
    if topic != "other":
        return "note"
    of_arms = types & {"BOTH", "BOTH_DRUGS"} or re.search(
        r"(?i)\bneither\b(?!.*\bnor\b)|\bdischarged\b|\bdie[sd]?\b", sentence
    )
    of_period = types & {"WASHOUT", "DATE"} and types & {"WASHOUT", "ENROLMENT", "OBSERVATION", "FRAME", "FIRST"}
    return (
        "note"
        if (leaves_out and of_arms and not looks_like_a_rule([one for one in words if one.type != "BEFORE"]))
        or of_period
        else None
    )


def _criterion(sentence: str, words: Sequence[Word], topic: Topic) -> Route:
    depth, is_a_series = 0, False
    for word in frames.split_policy(words)[0]:
        depth += (word.type == "LPAR") - (word.type == "RPAR")
        is_a_series |= word.type == "SEMICOLON" and not depth
    # Semicolons could part one criterion or several, and a lone policy could be about any of them.
    is_lone_policy = frames.missing_policy(words, words) and all(word.type != "NUMBER" for word in words)
    if (is_a_series and ":" not in sentence) or is_lone_policy:
        return "stray"
    if topic in ("inclusion", "exclusion"):
        return topic
    return min(frames.sides(words), default="criterion")
