"""Divides a passage that lists several outcomes, so that each gets an id of its own."""

import re
from collections import Counter
from itertools import pairwise

from vtharness.contracts import limits
from vtharness.contracts.outline import Outline, Passage
from vtharness.documents.blocks import read_item, sentences
from vtharness.reasoners.briefs import Setting
from vtharness.reasoners.builtin.context import Context
from vtharness.reasoners.builtin.endpoints.follow_up import FollowUp
from vtharness.reasoners.builtin.endpoints.outcomes import COMPOSITE, LABEL
from vtharness.reasoners.builtin.endpoints.phrases import LENGTH, UNIT, folded
from vtharness.reasoners.builtin.endpoints.pieces import Reader, bracketed, trimmed
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import normalised

_LENGTHS = re.compile(rf"(?i)\b(?:at|within|by) (\d+(?: {UNIT})?(?:, \d+(?: {UNIT})?)*,? and \d+ ({UNIT}))\b")
_LEADING_LENGTHS = re.compile(rf"(?i)(\d+(?:-{UNIT}|-)?(?:, \d+(?:-{UNIT}|-)?)*,? and \d+-({UNIT}))(?= )")
_PLURAL = re.compile(r"(?i)\b(?:outcomes|end ?points|controls)\b")
_PROSE = re.compile(r"(?i)\b(?:we|is|are|was|were|will|that|which|such)\b")


def with_outcomes_apart(outline: Outline, language: Language) -> Outline:
    places = Counter(one.place for one in outline.passages if one.part == "outcome")

    def texts(passage: Passage) -> list[str]:
        apart = several_outcomes(passage.text, language)
        # A heading in the plural, with one passage under it, says that the passage is a list.
        if len(apart) == 1 and places[passage.place] == 1 and _PLURAL.search(passage.place):
            label = LABEL.match(passage.text)
            plural = (
                re.sub(r"(?i)outcome(?=:)", "outcomes", passage.text, count=1) if label else f"Outcomes: {passage.text}"
            )
            apart = several_outcomes(plural, language)
        return apart if len(apart) > 1 else [passage.text]

    passages = (
        one.model_copy(update={"text": text})
        for one in outline.passages
        for text in (texts(one) if one.part == "outcome" else [one.text])
    )
    return outline.model_copy(update={"passages": tuple(passages)})


def several_outcomes(text: str, language: Language) -> list[str]:
    """The passage itself, unless its words show it to be several outcomes."""
    reader, item = Reader(language, Context(language.terminology, Setting(), {})), read_item(text)
    line = trimmed(normalised(item.text))
    if len(sentences(line)) > 1 or len(line.split()) > limits.SENTENCE_WORDS:
        return [text]
    if not item.children and len(clauses := _labelled(reader, line)) > 1:
        return [one for clause in clauses for one in several_outcomes(clause, language)]
    label, is_plural = "", False
    while (found := LABEL.match(line)) and "composite" not in found[0].lower():
        is_plural, line = bool(found["plural"] or found["controls"]), line[found.end() :]
        label = _singular(found[0]) if not label or len(_singular(found[0])) > len("Outcome: ") else label
    if item.children:
        is_header = is_plural and line.lower() in ("", "the following", "as follows")
        return [label + child.whole() for child in item.children] if is_header else [text]
    if COMPOSITE.match(line) or LABEL.match(line):
        return [text]
    parts = [one for piece in _by_length(line) for one in (_listed(reader, piece) if is_plural else [piece])]
    return [label + one for one in parts] if len(parts) > 1 else [text]


def _singular(label: str) -> str:
    words = re.sub(r"(?i)^(?:the|our) |(?: (?:are|were|will|shall|include|comprise|is|was)\b.*|:)\s*$", "", label)
    return re.sub(r"(?i)(outcome|point|control|measure)s\b", r"\1", words.strip()).capitalize() + ": "


def _labelled(reader: Reader, line: str) -> list[str]:
    """As in "The primary outcome is A, and the secondary outcome is B"."""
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
    if len(by_semicolons) == 1 and (not reader.has(line, "AND") and reader.has(line, "OR")):
        return [line]
    if (
        any(COMPOSITE.search(one) or reader.has(one, "COLON", "DEFINED", "BOTH") for one in items[:-1])
        and len(by_semicolons) == 1
    ):
        return [line]
    # A part of "2-month and 3-month mortality", or of a sentence about the outcomes, is no outcome.
    if not items or any(re.fullmatch(LENGTH, folded(one)) or _PROSE.search(bracketed(one)[0]) for one in items):
        return [line]
    # "Nausea and vomiting (codes)" is one name.
    is_bare = len(items) == 2 and all(word.type == "WORD" for word in reader.language.words(items[0]))
    if (
        is_bare
        and not reader.context.terminology.suggested_codes(items[0])
        and not reader.has(line, "COMMA", "SEMICOLON")
    ):
        return [line]
    tails = [_tail(reader, one) for one in items]
    if tails[-1] == items[-1] or re.match(r"(?i)(?:each|all|both) ", items[-1]):
        shared = re.sub(r"(?i)^(?:each|all|both) ", "", items[-1])
        is_follow_up = FollowUp.of(shared, reader.context.setting).is_whole
        return [f"{one}, {shared}" for one in items[:-1]] if is_follow_up else [line]
    if any(tail == one for tail, one in zip(tails, items, strict=True)):
        return [line]
    has_own = any(tails[:-1]) or any(
        re.match(r"(?i)\S+-(?:day|week|month|year|hospital)|ICU |hospital m", one) for one in items
    )
    shared = re.sub(r"(?i)^,? ?(?:each|all|both) ", "", tails[-1])
    return items if has_own or not shared else [*(f"{one} {shared}" for one in items[:-1]), items[-1]]


def _tail(reader: Reader, item: str) -> str:
    tails = (item[word.start :] for word in reader.outermost(item))
    return next((one for one in tails if FollowUp.of(one, reader.context.setting).is_whole), "")
