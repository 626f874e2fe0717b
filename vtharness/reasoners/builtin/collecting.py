"""Collects the passages of a document, given the section that each sentence or item stands in."""

import re
from dataclasses import replace
from typing import cast

from vtharness.contracts.protocol import Side
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item, sentences
from vtharness.reasoners.builtin import frames, labelling, lines, routing
from vtharness.reasoners.builtin.found import Found, Section, label_under
from vtharness.reasoners.builtin.headings import Headings
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.sections import variants_in
from vtharness.reasoners.builtin.settling import ELSEWHERE
from vtharness.reasoners.builtin.titles import (
    CLOSED,
    CRITERIA,
    ENDPOINTS,
    Topic,
    bare_title,
    is_category,
    is_of_variants,
    topic_of_label,
)

_NOTHING = Regex(r"(?i)(?:none|n/a|not applicable|(?:there are )?no (?:exclusions|(?:in|ex)clusion criteria))\.?")


class Collector:
    def __init__(self, language: Language) -> None:
        self._language, self._words = language, language.words
        self._found: list[Found] = []
        self._headings = Headings(language.words)
        self._page = 0
        self._section = Section()

    @property
    def _label(self) -> str:
        return label_under(self._section, self._headings)

    def _add_another_analysis(self, text: str) -> None:
        """Another contrast is estimated beside the primary one, and needs no variant."""
        topic = self._section.topic
        if topic == "analysis" and routing.names_a_contrast(text):
            return self._add("analysis", text)
        if topic in ("background", "sealed", "reporting") or re.search("(?i)objectives?", text):
            return self._add("background", text)
        for one in variants_in(read_item(text)):
            self._add("variant", one)

    def _add(self, route: Route, text: str, doubt: str = "", is_item: bool = False) -> None:
        if not (self._section.topic in (*CRITERIA, *ENDPOINTS) and _NOTHING.fullmatch(text)):
            self._found.append(Found(route, text, self._section, self._headings.spot(self._page), doubt, is_item))

    def _check_title(self, title: str) -> None:
        """A title over criteria may say more than their side: "(heparin arm only)", "(any one of)", "Permitted"."""
        topic, bare = self._section.topic, bare_title(title)
        if topic in CRITERIA and topic != "unsided" and not is_category(title):
            is_known = topic_of_label(title) and routing.governs_each(bare, self._words(bare), topic)
            is_opposite = topic == "inclusion" and routing.side_announced(bare, self._words(bare), topic) != topic
            if is_opposite or (not is_known and not self._is_lead_in(bare)):
                self._add("stray", title)

    def _check_switch(self, text: str, side: Topic) -> None:
        """Under a heading that names one side, a mere "must" or "none" is too little to switch to the other."""
        is_explicit = re.search(r"(?i)(?:in|ex)clu|eligib", text) or any(
            one.type == "FRAME" for one in self._words(text)
        )
        if {self._headings.topic, side} == {"inclusion", "exclusion"} and not is_explicit:
            self._add("stray", text)

    def _is_lead_in(self, sentence: str) -> bool:
        return routing.is_lead_in(sentence, self._words(sentence), self._section.topic)

    def _criterion(self, item: Text, topic: Topic) -> None:
        sides = frames.sides(frames.split_policy(self._words((sentences(item.text) or [""])[0]))[0])
        side: Side = (
            "exclusion" if topic == "exclusion" or (topic != "inclusion" and "exclusion" in sides) else "inclusion"
        )
        if (topic == "unsided" and not sides) or routing.other_analysis_at(item.text) is not None:
            self._add("stray", item.whole())
        elif item.children and topic == "eligibility" and sides and self._is_lead_in(item.text):
            for child in item.children:
                self._criterion(child, side)
        else:
            # An inclusion that ends in "or", or an exclusion in "and", is not a criterion by itself.
            joins_the_next = re.search(r"(?i)\bor$" if side == "inclusion" else r"(?i)(?<!;) and$", item.text)
            self._add("stray" if joins_the_next and not item.children else side, item.whole(), is_item=True)
            if side == "inclusion" and re.search(r"(?i)\((?:the )?(?:index|(?:cohort )?entry) event\)", item.text):
                self._add("time_zero", item.text)

    def _arm(self, item: Text) -> None:
        first, *others = sentences(item.text)
        if others and len(first.split()) <= 4 and ":" not in first:
            first = f"{first.rstrip('.')}: {others.pop(0)}"
        self._add("arm", Text(first, children=item.children).whole())
        for sentence in others:
            self._add("note", sentence)

    def _prose(self, text: str) -> None:
        criterion: Found | None = None
        is_of_another, start = False, len(self._found)
        for sentence in sentences(text):
            words, section = self._words(sentence), self._section
            has_window = any(word.type == "NUMBER" and word.value != 1 for word in words)
            if criterion and not has_window and frames.missing_policy(words, self._words(criterion.text)):
                criterion.text += " " + sentence
                continue
            if is_of_another and self._found[-1].is_of_another_analysis and routing.refers_back(sentence):
                self._found[-1].text += " " + sentence
                continue
            if len(self._found) > start and self._found[-1].route == "outcome" and routing.is_of_that_outcome(sentence):
                self._found[-1].text += " " + sentence
                continue
            route = routing.route(sentence, words, section.topic, section.is_inline)
            if routing.is_of_subgroups(sentence) and section.topic in ("other", *ENDPOINTS) and not is_of_another:
                self._add("analysis", sentence)
                criterion, is_of_another = None, section.topic == "other"
                continue
            if section.topic == "sealed" and is_of_variants(section.title):
                self._add("variant", sentence)
                continue
            is_a_covariate = self._label == "Covariates" and route == "stray" and not routing.is_of_people(sentence)
            if self._label in CLOSED or is_a_covariate:
                route = cast(Route, section.topic)
            if routing.is_of_another_analysis(sentence, self._words):
                self._add_another_analysis(sentence)
                criterion, is_of_another = None, True
                continue
            is_of_another |= routing.other_analysis_at(sentence) is not None
            if section.topic not in ("sealed", "background", "reporting", "analysis") and routing.points_elsewhere(
                sentence
            ):
                self._add("stray", sentence, ELSEWHERE)
                continue
            follows_items = any(one.section == section and one.is_item for one in self._found[-3:])
            if route in ("inclusion", "exclusion", "criterion") and (
                is_of_another or lines.may_be_a_remark(sentence, follows_items)
            ):
                route = "stray"
            if route == "lead_in":
                side = routing.side_announced(sentence, words, section.topic)
                self._check_switch(sentence, side)
                self._section = replace(section, topic=side)
                continue
            route, sentence = labelling.with_its_title(route, sentence, words, section, self._headings.parent)
            self._add(route, sentence)
            if route == "summary" and any(word.type in ("FIRST", "WHICHEVER") for word in words) and "zero" in sentence:
                self._add("time_zero", sentence)
            criterion = self._found[-1] if route in ("inclusion", "exclusion", "criterion") else None
