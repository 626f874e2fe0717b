"""Divides a passage that lists several outcomes, so that each gets an id of its own."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vtharness.contracts import limits
from vtharness.contracts.outline import Outline
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import read_item, sentences
from vtharness.reasoners.briefs import Setting
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp
from vtharness.reasoners.builtin.endpoints.outcomes import LABEL, read_outcome
from vtharness.reasoners.builtin.endpoints.peeling import COMPOSITE
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, UNIT, folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import normalised

_LENGTHS = Regex(rf"(?i)\b(?:at|within|by) (\d+(?: {UNIT})?(?:, \d+(?: {UNIT})?)*,? and \d+ ({UNIT}))\b")
_LEADING_LENGTHS = Regex(rf"(?i)(\d+(?:-{UNIT}|-)?(?:, \d+(?:-{UNIT}|-)?)*,? and \d+-({UNIT}))(?= )")
_PROSE = Regex(r"(?i)\b(?:we|is|are|was|were|will|that|which|such)\b")
JOINS_INTO_ONE = Regex(
    r"(?i)\b(?:whichever|composite|combined|combination|together|(?:first|earliest|earlier|any|either|one) of"
    r"|(?:comes?|occurs?|happens?|occurring) first|first to|first event)\b"
)
# "Requiring admission" goes on with the item before it, although "admission" alone is an outcome.
_QUALIFIES = Regex(
    r"(?i)(?:from|with|without|due|by|for|of|on|not|no|only|if|when|unless|except|then|either|whether|after|before"
    r"|(?!bleeding)\w+ing|\w+ed (?:by|with|as|to|in|on|for|from))\b"
)
_OPENS_TIMED = Regex(r"(?i)\S+-(?:day|week|month|year|hospital)|ICU |hospital m")


def with_outcomes_apart(outline: Outline, language: Language) -> Outline:
    passages = (
        one.model_copy(update={"text": text})
        for one in outline.passages
        for text in (several_outcomes(one.text, language) if one.part == "outcome" else [one.text])
    )
    return outline.model_copy(update={"passages": tuple(passages)})


def several_outcomes(
    text: str, language: Language, under_a_plural: bool = False, defined: Sequence[str] = ()
) -> list[str]:
    """The passage itself, unless its words or its title show it to be several. The protocol has `defined` names."""
    reader, item = Reader(language, Context(language.terminology, Setting(), {})), read_item(text)
    line = trimmed(normalised(item.text))
    if len(sentences(line)) > 1 or len(line.split()) > limits.SENTENCE_WORDS:
        return [text]
    if not item.children and len(clauses := _labelled(reader, line)) > 1:
        return [one for clause in clauses for one in several_outcomes(clause, language, defined=defined)]
    label, is_plural = "", False
    while (found := LABEL.match(line)) and "composite" not in found[0].lower():
        is_plural, line = bool(found["plural"] or found["controls"]), line[found.end() :]
        label = _singular(found[0]) if not label or len(_singular(found[0])) > len("Outcome: ") else label
    if item.children:
        is_header = is_plural and line.lower() in ("", "the following", "as follows")
        return [label + child.whole() for child in item.children] if is_header else [text]
    if COMPOSITE.match(line) or LABEL.match(line):
        return [text]
    parts = _by_length(line)
    if len(parts) == 1 and (is_plural or under_a_plural):
        parts = _listed(reader, line)
        # "Outcomes" is the usual heading even of one, so it does not settle what "stroke and death" is.
        is_a_pair = not (label or reader.has(line, "COMMA", "SEMICOLON") or parts[0] in line)
        if is_a_pair or (len(parts) > 1 and not all(_is_an_outcome(reader, one, defined) for one in parts)):
            return [text]
    return [label + one for one in parts] if len(parts) > 1 else [text]


def _is_an_outcome(reader: Reader, text: str, defined: Sequence[str]) -> bool:
    if _QUALIFIES.match(text):
        return False
    if any(not found.start() for name in defined for found in mentions(text, name)):
        return True
    try:
        return bool(read_outcome(text, "outcome", reader.language, reader.context).rule)
    except Undecided as undecided:
        # It is understood, and only a choice is left, such as whether to use the terminology's codes.
        return bool(undecided.doubt.options)


def _singular(label: str) -> str:
    words = re.sub(r"(?i)^(?:the|our) |(?: (?:are|were|will|shall|include|comprise|is|was)\b.*|:)\s*$", "", label)
    return re.sub(r"(?i)(outcome|point|control|measure)s\b", r"\1", words.strip()).capitalize() + ": "


def _labelled(reader: Reader, line: str) -> list[str]:
    """As in "The primary outcome is A, and the secondary outcome is B"."""
    if not re.search(r"(?i).(?:outcome|end[- ]?point|primary|secondary|safety|exploratory|control)", line):
        return [line]
    cuts = [
        word
        for word in reader.outermost(line)
        if word.type in ("AND", "SEMICOLON") and LABEL.match(trimmed(line[word.end :]))
    ]
    edges = [0, *(word.end for word in cuts), len(line)]
    return list(filter(None, (trimmed(line[start:end]) for start, end in pairwise(edges))))


def _by_length(line: str) -> list[str]:
    """As in "death at 30 and 90 days", where nothing else is listed."""
    found = _LENGTHS.search(line) or _LEADING_LENGTHS.match(line)
    if not found or re.search(r",| and |;", line[: found.start(1)] + line[found.end(1) :]):
        return [line]
    joiner = "-" if "-" in found[1] else " "
    lengths = re.findall(rf"(?i)(\d+)(?:[ -]({UNIT})\b)?", found[1])
    return [
        f"{line[: found.start(1)]}{amount}{joiner}{unit or found[2]}{line[found.end(1) :]}" for amount, unit in lengths
    ]


def _listed(reader: Reader, line: str) -> list[str]:
    """Follow-up at the end holds for every item, unless another has its own."""
    by_semicolons = reader.split(line, "SEMICOLON")
    items = by_semicolons if len(by_semicolons) > 1 else reader.listed(line)
    if len(by_semicolons) == 1 and reader.has(line, "OR") and not reader.has(line, "AND"):
        return [line]
    if JOINS_INTO_ONE.search(items[-1] if len(by_semicolons) > 1 else line):
        return [line]
    if (
        any(COMPOSITE.search(one) or reader.has(one, "COLON", "DEFINED", "BOTH") for one in items[:-1])
        and len(by_semicolons) == 1
    ):
        return [line]
    # A part of "2-month and 3-month mortality", or of a sentence about the outcomes, is no outcome.
    if not items or any(re.fullmatch(LENGTH, folded(one)) or _PROSE.search(bracketed(one)[0]) for one in items):
        return [line]
    shared = re.sub(r"(?i)^(?:each|all|both) ", "", items[-1])
    if FollowUp.of(shared, reader.context.setting).is_whole:
        return [f"{one}, {shared}" for one in _each_timed(reader, items[:-1], len(by_semicolons) == 1)] or [line]
    return _each_timed(reader, items, len(by_semicolons) == 1) or [line]


def _each_timed(reader: Reader, items: list[str], may_share: bool) -> list[str]:
    """Empty if it is unclear which of them a follow-up holds for."""
    tails = [_tail(reader, one) for one in items]
    has_own = [bool(tail or _OPENS_TIMED.match(one)) for one, tail in zip(items, tails, strict=True)]
    if not any(tail and not all(has_own[:place]) for place, tail in enumerate(tails)):
        return items
    if any(has_own[:-1]) or not may_share:
        return []
    shared = re.sub(r"(?i)^,? ?(?:each|all|both) ", "", tails[-1])
    return [*(f"{one} {shared}" for one in items[:-1]), items[-1]]


def _tail(reader: Reader, item: str) -> str:
    tails = (item[word.start :] for word in reader.outermost(item))
    return next((one for one in tails if FollowUp.of(one, reader.context.setting).is_whole), "")
