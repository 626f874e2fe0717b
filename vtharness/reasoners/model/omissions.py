"""Finds the telling words of a passage that a reading does not account for."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from vtharness.contracts.base import Contract, find
from vtharness.contracts.concepts import Code, Concept
from vtharness.contracts.protocol import AtEvent
from vtharness.contracts.rules import StayLength
from vtharness.contracts.time import Window
from vtharness.knowledge.terminology import has_words
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model import forms, qualifying
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.evidence import OF_VALUES, RECORDS, STATISTICS
from vtharness.reasoners.model.passage import Passage
from vtharness.reasoners.model.polarity import NEGATIONS

_COUNTS_FROM = r"(?i)\b(?:before|after|prior to|day of) (?:the |index )+"
_BETWEEN_LINK_AND_SUBJECT = ("MARK", "PEOPLE", "WHO", "WITH", "PRIOR", "HISTORY", "OF", "ON", "EITHER", "NOT")


def in_names(form: forms.Reading, passage: Passage) -> set[int]:
    """The places of the words that are only a part of a name, as "insulin" is in "insulin dependent diabetes"."""
    places = set()
    labels = [arm.name for arm in find(form, forms.Arm)]
    for quote in (*(thing.quote for thing in find(form, forms.Thing)), *labels):
        own = [word.text.casefold() for word in passage.lexed(quote)]
        for start in range(len(passage.words)):
            span = passage.words[start : start + len(own)]
            if [word.text.casefold() for word in span] == own:
                after = passage.words[start + len(own) : start + len(own) + 1]
                is_label = quote in labels and [word.type for word in after] == ["COLON"]
                places |= {start + at for at in range(len(span)) if is_label or _is_of_a_name(span, at)}
    return places


def _is_of_a_name(span: Sequence[Word], at: int) -> bool:
    before, after = ([word.type for word in part] for part in (span[:at], span[at + 1 :]))
    if span[at].type == "WORD":
        return True
    if span[at].type in (*NEGATIONS, "STOP"):
        return before[-1:] == ["WORD"] and span[at].type in ("WITHOUT", "STOP")
    if span[at].type == "NUMBER":
        return before[-1:] in (["WORD"], ["TERM"]) and after[:1] not in (["TIME_UNIT"], ["UNIT"])
    return span[at].type != "CODES" and (after[:1] == ["WORD"] or before[-1:] in (["WORD"], ["OF"]))


def check_nothing_is_lost(form: forms.Reading, reading: Contract, passage: Passage, named: set[int]) -> None:
    used = _Used(form, reading, passage)
    for place, word in enumerate(passage.words):
        if place not in named and used.lacks(word):
            raise Fault(f'The passage says "{word.text}", which the reply neither uses nor lists in left_out.')
    if passage.task.part in ("inclusion", "exclusion", "outcome"):
        passage.unverified += (f'it makes no use of "{words}"' for words in _perhaps_lost(form, used, passage, named))


def _perhaps_lost(form: forms.Reading, used: "_Used", passage: Passage, named: set[int]) -> Iterator[str]:
    quotes = [thing.quote for thing in find(form, forms.Thing)]
    text = passage.kept
    # "Before the PCI", where that is time zero.
    if isinstance(design := passage.task.setting.time_zero, AtEvent):
        for one in find(design.anchor, Concept):
            text = re.sub(_COUNTS_FROM + re.escape(one.name), "", text)
    for name, condition in passage.terms.conditions.items():
        for spelling in (name, *condition.names):
            if has_words(text, spelling) and not any(has_words(quote, spelling) for quote in quotes):
                # A label for the whole criterion, as in "Anemia: hemoglobin below 8 g/dL".
                yield from [spelling] * (not passage.has("COLON", "DEFINED", "LPAR", "FOLLOWING"))
    link, explained = False, set(qualifying.words_used(form, passage))
    for place, word in enumerate(passage.words):
        is_free = place not in named and word.text.casefold() not in explained
        if is_free and word.type in ("PLACE", "ENCOUNTER") and word.value not in used.encounters:
            yield word.text
        # The lexicon's stop words are qualifiers that change a rule, such as "severe" and "naive".
        if is_free and ((word.type == "WORD" and link) or (word.type == "STOP" and word.text.isalpha())):
            yield word.text
        link = word.type in ("AND", "OR", "NOR") or (link and word.type in _BETWEEN_LINK_AND_SUBJECT)


class _Used:
    def __init__(self, form: forms.Reading, reading: Contract, passage: Passage) -> None:
        self._passage, self._part = passage, passage.task.part
        tests, concepts, windows = find(form, forms.Test), find(reading, Concept), find(reading, Window)
        self._kinds = {kind for test in tests for kind in (test.kind, f"count of {test.count_of}")}
        self._names = {name for one in concepts for name in (one.name, *passage.terms.ingredients(one.name))}
        self._codes = find(reading, Code)
        self._has_drugs = any(one.domain == "drug" for one in concepts)
        parts = (form, *tests, *find(form, forms.Arm))
        self._has_records = any(
            getattr(one, name, "not stated") != "not stated" for one in parts for name in ("record", "anchor_record")
        )
        anchors = {bound.anchor for one in windows for bound in one.bounds} - {"time_zero"}
        self.encounters = {thing.name for thing in find(form, forms.Thing) if thing.domain == "encounter"}
        self.encounters |= {one.stay.encounter for one in windows if one.stay} | anchors
        self.encounters |= {one.name for one in find(passage.task.setting.time_zero, Concept)}
        is_of_a_stay = "in_encounter" in self._kinds or bool(find(reading, StayLength))
        self._has_stay = is_of_a_stay or bool(anchors) or any(one.stay for one in windows)

    def lacks(self, word: Word) -> bool:
        passage, is_criterion = self._passage, self._part in ("inclusion", "exclusion")
        value: Any = word.value
        match word.type:
            case "TERM":
                return not {one.name for one in value} & self._names
            case "CODES":
                return not all(any(code.is_same(one) for one in self._codes) for code in value)
            case "SEX":
                is_covariate = self._part == "analysis"
                return not is_covariate and value not in (*self._kinds, "any") and len(set(passage.values("SEX"))) == 1
            case "CHANGE":
                return is_criterion and value not in self._kinds and not passage.has("CMP")
            case "MISSING":
                return is_criterion and not passage.has(*NEGATIONS)
            case "DISTINCT_DAYS":
                return "count of days" not in self._kinds
            case "STAY":
                return is_criterion and not self._has_stay
            case "MARK":
                return self._lacks_mark(value)
        return word.type == "PLACEBO" or (word.type in NEGATIONS and self._part == "arm")

    def _lacks_mark(self, mark: str) -> bool:
        if mark in RECORDS:
            # Time zero often speaks of patients "given both", and the arms say what counts.
            is_of_drugs = RECORDS[mark] != "given" if self._part == "time_zero" else self._has_drugs
            return is_of_drugs and not self._has_records
        if mark == "all" and not self._passage.has("FOLLOWING"):
            mark = "all_results"
        return bool(self._kinds & {*OF_VALUES}) and mark in (*STATISTICS, "all_results") and mark not in self._kinds
