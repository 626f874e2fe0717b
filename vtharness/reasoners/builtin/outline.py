"""Walks a document's headings, labels and lists, and assigns each passage to a part of the study."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import cast

from vtharness.contracts.outline import Outline
from vtharness.contracts.protocol import Side
from vtharness.documents.blocks import UNREADABLE, Block, Heading, Table, Text, read_blocks, sentences
from vtharness.reasoners.builtin import arms, defining, frames, labelling, lines, narrative, routing, tables
from vtharness.reasoners.builtin.found import Found, Section, label_under, section_after
from vtharness.reasoners.builtin.headings import Headings
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.pending import Pending
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.settling import ELSEWHERE, SEALED, settled
from vtharness.reasoners.builtin.tables import Label, Unplaced
from vtharness.reasoners.builtin.titles import (
    CLOSED,
    CRITERIA,
    DESIGN,
    ENDPOINTS,
    LISTS,
    Topic,
    bare_title,
    is_category,
    topic_of_heading,
    topic_of_label,
)

_ENUMERATOR = re.compile(r"(?:^|(?<=[\s:;,]))\(?(?:\d{1,2}|[a-h]|i{1,3}|iv|vi{0,2})\)\s")
_NOTHING = re.compile(r"(?i)(?:none|n/a|not applicable|(?:there are )?no (?:exclusions|(?:in|ex)clusion criteria))\.?")
_PICTURE = "A picture, or the output of code, stands among the criteria and cannot be read. Write out any rule in it."


def outline(document: str, language: Language) -> Outline:
    return _Walk(language).read(read_blocks(document))


class _Walk:
    def __init__(self, language: Language) -> None:
        self._language, self._words = language, language.words
        self._found: list[Found] = []
        self._headings = Headings(language.words)
        self._page = 0
        self._section = Section()

    def read(self, blocks: list[Block]) -> Outline:
        title = ""
        blocks = list(dropwhile(lambda one: isinstance(one, Text) and one.text == UNREADABLE, blocks))
        if len(blocks) > 1 and isinstance(first := blocks[0], Heading | Text) and lines.is_title(first):
            title, blocks = re.sub(r"(?i)^(?:study |protocol )?title:\s*", "", first.text), blocks[1:]
        self._blocks(blocks)
        return settled(title, self._found, self._language)

    @property
    def _label(self) -> str:
        return label_under(self._section, self._headings)

    @property
    def _elsewhere(self) -> Route:
        """Where words about a secondary or sensitivity analysis go."""
        return "analysis" if self._section.topic == "analysis" else "background"

    def _add(self, route: Route, text: str, doubt: str = "", is_item: bool = False) -> None:
        if not (self._section.topic in (*CRITERIA, *ENDPOINTS) and _NOTHING.fullmatch(text)):
            self._found.append(Found(route, text, self._section, self._headings.spot(self._page), doubt, is_item))

    def _blocks(self, blocks: Sequence[Block | Label | Unplaced]) -> None:
        pending = Pending(blocks)
        while pending:
            block = pending.popleft()
            self._page = getattr(block, "page", 0) or self._page
            is_before_list = pending.is_before_list
            opens_a_list = is_before_list and isinstance(block, Text) and not block.marker
            if isinstance(block, Heading):
                self._heading(block, is_before_list)
            elif isinstance(block, Text) and block.doubt:
                self._add("stray", block.whole(), block.doubt)
            elif self._headings.shares_subgroups and isinstance(block, Text) and routing.is_of_subgroups(block.text):
                below = block.children or (pending.take_items() if opens_a_list else [])
                self._add("analysis", Text(block.text, children=below).whole())
            elif self._headings.topic == "sealed":
                self._sealed(block.text if isinstance(block, Text) and topic_of_label(block.text) else "")
            elif self._section.topic == "definitions" and isinstance(block, Text | Table):
                self._definitions(block, pending)
            elif isinstance(block, Label):
                self._section = self._section if self._headings.label in CLOSED else Section(block.topic, block.text)
            elif isinstance(block, Unplaced):
                self._add("stray", block.text)
            elif isinstance(block, Table):
                pending.extendleft(reversed(tables.as_blocks(block, self._section.topic)))
            elif block.text == UNREADABLE and not block.children:
                self._add("stray" if self._section.topic in CRITERIA else "background", "A picture", _PICTURE)
            elif opens_a_list and lines.heads_endpoints(block.text, self._words, self._section.topic, self._label):
                self._endpoint_list(block.text, pending)
            elif self._headings.label in CLOSED:
                self._item(block) if block.marker else self._prose(block.text * (not topic_of_label(block.text)))
            elif opens_a_list and routing.is_of_another_analysis(sentences(block.text)[-1], self._words):
                self._list_of_another_analysis(block.text, pending.take_items())
            elif opens_a_list and lines.heads_a_criterion(block.text, self._words, self._section.topic):
                self._headed_list(block.text, pending.take_items())
            else:
                self._text(block, is_before_list)

    def _endpoint_list(self, text: str, pending: Pending) -> None:
        *before, last = sentences(text)
        self._prose(" ".join(before))
        if labelling.heads_its_list(last, self._section.topic):
            self._add(cast(Route, self._section.topic), Text(last, children=pending.take_items()).whole())
        else:
            self._section = replace(self._section, title=last)

    def _list_of_another_analysis(self, text: str, items: list[Text]) -> None:
        """The list may be that analysis's, or may go on with the primary study's."""
        *before, last = sentences(text)
        self._prose(" ".join(before))
        section, whole = self._section, Text(last, children=items).whole()
        if not text.endswith(":") and section.topic in (*CRITERIA, *DESIGN):
            return self._add("stray", whole)
        self._section = Section("sealed", last.strip(" :.")) if topic_of_label(last) else section
        self._add(self._elsewhere, whole)
        self._section = section

    def _definitions(self, block: Text | Table, pending: Pending) -> None:
        name = self._headings.defined_name
        for item in defining.items_of(block, name, pending.take_items):
            if defining.is_definition(item.whole()):
                self._add("definition", item.whole())
            elif title := self._headings.code_appendix:
                is_lost = re.search(r"\d\d", item.whole()) and all(one.text != title for one in self._found)
                self._add("stray" if is_lost else "background", title, ELSEWHERE)
            else:
                self._among_definitions(item, pending.is_before_list)

    def _among_definitions(self, item: Text, is_before_list: bool) -> None:
        """It is read as under no heading, and the definitions go on after it unless it opens a section."""
        section = self._section
        self._section = other = replace(section, topic="other")
        self._text(item, is_before_list)
        is_one_line = self._section.is_inline or (self._section.topic == "arms" and not self._section.title)
        is_within = (item.marker or self._headings.topic == "definitions") and self._section.topic not in CRITERIA
        if self._section == other or (is_one_line and is_within):
            self._section = section

    def _headed_list(self, text: str, items: list[Text]) -> None:
        *before, last = sentences(text)
        self._prose(" ".join(before))
        words, topic = self._words(last), self._section.topic
        is_each = last.endswith(":") and routing.governs_each(last, words, topic)
        for group in [[one] for one in items] if is_each else [items]:
            self._criterion(Text(last, "-", children=group), routing.side_announced(last, words, topic))

    def _sealed(self, title: str) -> None:
        self._add("sealed" if re.search(r"(?i)clusion|eligib|population", title) else "background", title, SEALED)

    def _heading(self, heading: Heading, is_before_list: bool) -> None:
        topic = self._headings.open(heading, is_before_list)
        self._section = Section(topic, heading.text.strip(" :"))
        if self._headings.names_an_arm:
            self._add("arm", re.sub(r"^[\d.]+ ", "", heading.text))
        elif topic == "sealed":
            self._sealed(heading.text)
        self._check_title(heading.text)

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

    def _text(self, block: Text, is_before_list: bool = False, depth: int = 0) -> None:
        outer = self._section
        if not block.marker and (noted := re.fullmatch(r"(.+:) \((?i:note): ([^()]+)\)", block.text)):
            self._prose(noted[2])
            block = replace(block, text=noted[1])
        labelled = None if topic_of_label(block.text) else lines.LABELLED.fullmatch(block.text)
        label, aside, rest = labelled.group("label", "aside", "rest") if labelled else (block.text, None, "")
        topic = topic_of_label(label)
        if outer.topic == "analysis" and rest and routing.other_analysis_at(label) == 0:
            if not routing.is_of_subgroups(label):
                return self._add("analysis", block.whole())
        among_criteria = outer.topic in CRITERIA and block.marker and (depth or not outer.opened_by_item)
        is_a_criterion = among_criteria and topic not in CRITERIA and (rest or depth or not block.marker[0].isdigit())
        is_listed = self._label in LISTS and (depth or not outer.opened_by_item) and topic in (*DESIGN, None)
        is_a_covariate = block.marker and (
            is_listed or (not rest and topic == "arms" and self._headings.topic == "analysis")
        )
        if is_a_criterion or is_a_covariate:
            topic = None
        elif (
            rest and arms.ROLE.fullmatch(label) and not among_criteria and not arms.COMPARES.fullmatch(rest.rstrip("."))
        ):
            if (
                routing.names_a_treatment(self._words(block.text))
                or len(rest.split()) < 4
                or "CODES" in {word.type for word in self._words(rest)}
            ):
                self._section = outer if outer.topic == "arms" else Section("arms", "", bool(block.marker))
                return self._arm(block)
        if (
            not topic
            and not block.marker
            and lines.is_title_line(block.text, self._words(block.text), self._section.topic, is_before_list)
        ):
            topic, label, aside, rest = topic_of_heading(block.text), block.text, None, ""
            may_sort = topic == "other" or "characteristics" in label.lower()
            topic = "unsided" if may_sort and outer.topic in CRITERIA and is_before_list else topic
            # An outcome has an index date of its own.
            topic = None if self._headings.topic in ("outcome", "analysis") and topic not in CRITERIA else topic
        if not topic:
            return self._item(block) if block.marker else self._paragraph(block.text, is_before_list)
        self._section = Section(topic, label.strip(" :"), bool(block.marker), bool(rest))
        if topic in CRITERIA:
            self._check_title(f"{label} ({aside})" if aside else label)
            self._check_switch(label, topic)
        elif aside and topic in ENDPOINTS:
            self._section = replace(self._section, title=f"{label} ({aside})")
        elif aside and not topic_of_label(aside):
            self._add("note" if topic in DESIGN else "background", aside)
        if block.marker and rest and topic in CRITERIA and outer.topic in CRITERIA and not self._is_lead_in(rest):
            self._item(Text(rest, block.marker, children=block.children))
        else:
            self._paragraph(rest, is_before_list or bool(block.children))
            for child in block.children:
                self._text(child, depth=depth + 1)
        is_an_aside = topic in ("background", "sealed", "definitions") or self._label in CLOSED
        if rest and (depth or (is_an_aside and outer.topic in CRITERIA)):
            self._section = outer
        elif (rest or block.children) and not labelling.leads_on(block, label, is_before_list):
            self._section = section_after(self._section, outer)

    def _paragraph(self, text: str, is_before_list: bool) -> None:
        topic, enumerated = self._section.topic, _ENUMERATOR.split(text)
        if topic == "definitions" and text:
            self._definitions(Text(text), Pending())
        elif (
            topic in (*CRITERIA, "other")
            and len(enumerated) > 2
            and self._is_lead_in((sentences(enumerated[0]) or [""])[-1])
        ):
            self._prose(enumerated[0])
            for item in enumerated[1:-1]:
                self._item(Text(re.sub(r"(?:[;,]\s*)?(?:\band)?\s*$", "", item), "-"))
            last, *more = sentences(enumerated[-1]) or [""]
            self._item(Text(last, "-"))
            self._prose(" ".join(more))
        elif (
            topic in DESIGN or (topic in ("other", "background") and arms.is_labelled_as_one(text))
        ) and lines.is_arm_line(text, self._words, topic):
            self._arm(Text(text))
        elif not (is_before_list and topic in CRITERIA and is_category(text)):
            self._prose(text)

    def _is_lead_in(self, sentence: str) -> bool:
        return routing.is_lead_in(sentence, self._words(sentence), self._section.topic)

    def _item(self, item: Text) -> None:
        topic, words = self._section.topic, self._words(item.text)
        if (marked := re.match(r"(?i)([IE])[A-Z -]*\d", item.marker)) and self._label not in CLOSED:
            topic = "inclusion" if marked[1].upper() == "I" else "exclusion"
        is_of_another = topic == "analysis" and routing.is_of_another_analysis(item.text.split(". ")[0], self._words)
        is_sentence = len(item.text.split()) > 4 and not lines.ARM_LINE.match(item.text)
        is_note = topic == "arms" and (
            narrative.says_who_is_left_out(words) or (is_sentence and not routing.names_a_treatment(words))
        )
        if (
            topic in CRITERIA
            and item.marker.endswith(")")
            and not item.children
            and re.search(r"; (?:and )?\(?(?:2|b|ii)\) ", item.text)
        ):
            for text in _ENUMERATOR.split(item.text):
                self._criterion(Text(re.sub(r"; (?:and )?$", "", text), "-"), topic)
        elif topic in CRITERIA:
            self._criterion(item, topic)
        elif topic in ENDPOINTS and (item.children or self._label in LISTS or is_of_another):
            is_ours = routing.other_analysis_at(item.text) is None or routing.is_of_subgroups(item.text)
            self._add(cast(Route, topic) if is_ours else self._elsewhere, item.whole(), is_item=True)
        elif topic == "definitions":
            self._definitions(item, Pending())
        elif (
            (topic == "arms" and not is_note)
            or (topic in DESIGN and lines.is_arm_line(item.text, self._words, topic))
            or (
                topic == "other"
                and lines.is_arm_line(item.text, self._words, topic)
                and not any(word.type in ("BEFORE", "HISTORY", "UNIT") for word in words)
            )
        ):
            self._arm(item)
        elif topic == "other" and (
            routing.looks_like_a_rule(words) or (not is_sentence and routing.names_a_subject(words))
        ):
            self._add("stray", item.whole())
        else:
            start = len(self._found)
            self._prose(item.text)
            self._found[start:] = [replace(one, is_in_an_item=True) for one in self._found[start:]]
            for child in item.children:
                self._item(child)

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

    def _arm(self, item: Text) -> None:
        first, *others = sentences(item.text)
        if others and len(first.split()) <= 4 and ":" not in first:
            first = f"{first.rstrip('.')}: {others.pop(0)}"
        self._add("arm", Text(first, children=item.children).whole())
        for sentence in others:
            self._add("note", sentence)

    def _prose(self, text: str) -> None:
        criterion: Found | None = None
        is_of_another = False
        for sentence in sentences(text):
            words, section = self._words(sentence), self._section
            has_window = any(word.type == "NUMBER" and word.value != 1 for word in words)
            if criterion and not has_window and frames.missing_policy(words, self._words(criterion.text)):
                criterion.text += " " + sentence
                continue
            if is_of_another and self._found[-1].is_of_another_analysis and routing.refers_back(sentence):
                self._found[-1].text += " " + sentence
                continue
            route = routing.route(sentence, words, section.topic, section.is_inline)
            if routing.is_of_subgroups(sentence) and section.topic in ("other", *ENDPOINTS) and not is_of_another:
                self._add("analysis", sentence)
                criterion, is_of_another = None, section.topic == "other"
                continue
            if self._label in CLOSED:
                route = cast(Route, section.topic)
            if routing.is_of_another_analysis(sentence, self._words):
                self._add(self._elsewhere, sentence)
                criterion, is_of_another = None, True
                continue
            is_of_another |= routing.other_analysis_at(sentence) is not None
            if section.topic not in ("sealed", "background", "analysis") and routing.points_elsewhere(sentence):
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
