"""What a line without markup is, by its shape: a title, an arm, a remark, or the head of a list."""

import re
from collections.abc import Callable, Sequence

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Heading, Text, ends_open, sentences
from vtharness.reasoners.builtin import arms, frames, narrative, routing
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.titles import (
    CLOSED,
    CRITERIA,
    ENDPOINTS,
    Topic,
    is_category,
    topic_of_heading,
    topic_of_label,
)

Words = Callable[[str], Sequence[Word]]

LABELLED = Regex(r"(?P<label>[^:.—(]{1,60}?)(?: \((?P<aside>[^()]*)\))?(?::|\.(?=\s|$)| [-–—=] |—|$)\s*(?P<rest>.*)")
ARM_LINE = Regex(r"[^:]{1,60}(?::| [-–—=] )\s*\S")
_LOOKS_BACK = Regex(r"(?i)\b(?:before|prior|previous|preceding|baseline|look-?back)\b|\bdays? [-−–]\d")
_OF_WHO_IS_IN = Regex(r"(?i)(?:new|incident)[- ](?:users?|use)|(?:[\w-]+[- ])?na[iï]ve|(?:no )?prior (?:use|exposure)")


def is_title(first: Heading | Text) -> bool:
    if topic_of_label(first.text) or isinstance(first, Heading):
        return not topic_of_label(first.text)
    label = first.text.partition(":")[0]
    is_section = (
        ":" in first.text and "title" not in label.lower() and (topic_of_label(label) or arms.ROLE.fullmatch(label))
    )
    return not (first.marker or is_section or first.text.endswith("."))


def is_title_line(text: str, words: Sequence[Word], topic: Topic, is_before_list: bool) -> bool:
    """A heading without markup: short, no sentence, and with nothing in it to test."""
    if text.endswith(".") or ":" in text[:-1] or len(text.split()) > 7 or is_category(text):
        return False
    if text.isupper():
        return not routing.looks_like_a_rule(words)
    if routing.names_a_subject(words) or any(
        word.type in ("FOLLOWING", "NUMBER", "EITHER", "BOTH", "PEOPLE") for word in words
    ):
        return False
    is_unknown = topic_of_heading(text) == "other"
    if is_unknown:
        return is_before_list and all(word.type in ("WORD", "STOP", "COLON", "AND") for word in words)
    return (is_before_list or text.endswith("?")) and not (
        text.endswith(":") and routing.is_lead_in(text, words, topic)
    )


def is_arm_line(text: str, words_of: Words, topic: Topic) -> bool:
    first = (sentences(text) or [""])[0]
    if not ARM_LINE.match(first) or arms.COMPARES.fullmatch(first.partition(":")[0] + " x"):
        return False
    if is_of_the_washout(first) or is_a_labelled_criterion(first, words_of):
        return False
    words = words_of(first)
    if topic != "arms":
        return bool(routing.names_a_treatment(words)) and not any(
            word.type in ("ZERO", "WASHOUT") for word in words[:3]
        )
    return not narrative.says_who_is_left_out(words) and any(
        word.type in ("TERM", "CODES", "PLACEBO") or (not narrative.is_inert(word) and word.type == "WORD")
        for word in words
    )


def is_of_the_washout(text: str) -> bool:
    return ":" in text and bool(re.search(r"(?i)wash[- ]?out", re.split(r"[:(]", text)[0]))


def is_a_labelled_criterion(text: str, words_of: Words) -> bool:
    """As "Naive: no statin in the year before" is. "Non-users: no statin" may be an arm."""
    label, _, rest = text.partition(": ")
    denies = _OF_WHO_IS_IN.fullmatch(label) and any(word.type in ("NOT", "WITHOUT") for word in words_of(rest)[:1])
    return bool(denies and _LOOKS_BACK.search(rest))


def announces_criteria(text: str, words_of: Words) -> bool:
    """Whether a paragraph's last sentence leads to a list of criteria, whatever section it stands in."""
    last = sentences(text)[-1]
    bare = re.sub(r" \((?![^()]*\b(?:any|one|only|either|not?|arm)\b)[^()]*\)", "", last)
    words = words_of(bare)
    is_of_criteria = re.search(r"(?i)criteria", bare) or frames.sides(words)
    return bool(is_of_criteria) and not topic_of_label(last) and routing.is_lead_in(bare, words, "eligibility")


def heads_a_criterion(text: str, words_of: Words, topic: Topic) -> bool:
    """Whether a paragraph's last sentence is a criterion whose sub-items follow, not a lead-in to criteria."""
    last = (sentences(text) or [""])[-1]
    labelled = LABELLED.fullmatch(last)
    is_open = last.endswith(":") or ends_open(last) or re.search(r"(?i)of the following\)?$", last)
    if not is_open or topic_of_label(last) or (labelled and topic_of_label(labelled["label"])):
        return False
    return topic in CRITERIA and not (
        routing.is_lead_in(last, words_of(last), topic)
        or is_category(last)
        or is_title_line(last, words_of(last), topic, True)
    )


def heads_endpoints(text: str, words_of: Words, topic: Topic, label: str) -> bool:
    """Whether a paragraph's last sentence leads to a list about outcomes, follow-up or the primary analysis."""
    last = sentences(text)[-1]
    if topic not in ENDPOINTS or not last.endswith(":"):
        return False
    if routing.other_analysis_at(text) is not None and not routing.is_of_subgroups(last):
        return False
    words = words_of(last)
    leads_to_criteria = frames.sides(words) and routing.is_lead_in(last, words, topic)
    is_a_title = is_title_line(last, words, topic, True) and not label
    is_a_title &= not topic == topic_of_heading(last) == "outcome"
    return not (topic_of_label(last) or is_a_title or (leads_to_criteria and label not in CLOSED))


def may_be_a_remark(sentence: str, follows_criteria: bool) -> bool:
    """After a list of criteria, "Patients with a stent are eligible" allows them and requires nothing."""
    allows = re.search(
        r"(?i)\b(?:are|is|be|remains?) (?:also |still )?(?:eligible|included|enrolled)(?! (?:only|if))", sentence
    )
    is_note = re.match(r"(?i)(?:note|nb|n\.b|rationale)\b", sentence)
    return bool(is_note or (follows_criteria and allows and not re.search(r"(?i)\bonly\b|\bmust\b|\bnot\b", sentence)))
