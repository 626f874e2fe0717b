"""Walks a document's headings, labels and lists, and assigns each passage to a part of the study."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from typing import cast

from vtharness.contracts.outline import AMONG_CRITERIA, Outline
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import UNREADABLE, Block, Heading, Table, Text, read_blocks, sentences
from vtharness.reasoners.builtin import arms, defining, labelling, lines, narrative, routing, sections, tables
from vtharness.reasoners.builtin.collecting import Collector
from vtharness.reasoners.builtin.found import Found, Section, section_after
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.pending import Cut, Pending, Piece
from vtharness.reasoners.builtin.printed import Printed, in_rules, with_printed
from vtharness.reasoners.builtin.routing import Route
from vtharness.reasoners.builtin.settling import ELSEWHERE, SEALED, settled
from vtharness.reasoners.builtin.tables import Label, Unplaced
from vtharness.reasoners.builtin.titles import (
    CLOSED,
    CRITERIA,
    DESIGN,
    ENDPOINTS,
    LISTS,
    is_category,
    is_of_variants,
    names_several_parts,
    topic_of_heading,
    topic_of_label,
    unnumbered,
)

_ENUMERATOR = Regex(r"(?:^|(?<=[\s:;,]))\(?(?:\d{1,2}|[a-h]|i{1,3}|iv|vi{0,2})\)\s")
_NOTED = Regex(r"(?P<lead>.+?)(?P<colon>:)? \((?i:note)(?::| that)? (?P<note>[^()]+)\)(?(colon):?|:)")
_DESCRIPTIVE = Regex(r"(?i)descriptive (?:analys[ie]s|statistics) ?:?")
_PICTURE = "A picture, or the output of code, stands among the criteria and cannot be read. Write out any rule in it."


def outline(document: str, language: Language) -> Outline:
    return _Walk(language).read(read_blocks(document))


class _Walk(Collector):
    def read(self, blocks: list[Block]) -> Outline:
        title = ""
        blocks = list(dropwhile(lambda one: isinstance(one, Text) and one.text == UNREADABLE, blocks))
        if len(blocks) > 1 and isinstance(first := blocks[0], Heading | Text) and lines.is_title(first):
            title, blocks = re.sub(r"(?i)^(?:study |protocol )?title:\s*", "", first.text), blocks[1:]
        self._blocks(with_printed(blocks))
        return settled(title, self._found, self._language)

    def _blocks(self, blocks: Sequence[Piece]) -> None:
        pending = Pending(blocks)
        while pending:
            block = pending.popleft()
            self._page = getattr(block, "page", 0) or self._page
            if isinstance(block, Text) and not block.marker and (noted := _NOTED.fullmatch(block.text)):
                self._prose(noted["note"])
                block = replace(block, text=f"{noted['lead']}:")
            is_before_list = pending.is_before_list
            opens_a_list = is_before_list and isinstance(block, Text) and not block.marker
            if isinstance(block, Heading):
                self._heading(block, pending)
            elif isinstance(block, Cut):
                self._add(block.route, block.text)
                self._found[-1].is_whole = True
            elif isinstance(block, Printed):
                self._add("stray" if self._headings.topic != "sealed" else "variant", block.entry)
                self._found[-1].printed = block if self._headings.topic != "sealed" else None
            elif isinstance(block, Table) and sections.is_concept_set(block):
                self._concept_set(sections.caption_of(self._headings.spot(0).heading), block)
            elif isinstance(block, Text) and (table := self._captioned(block, pending)):
                self._concept_set(sections.caption_of(block.text), table)
            elif isinstance(block, Text) and block.doubt:
                self._add("stray", block.whole(), block.doubt)
            elif self._headings.shares_subgroups and isinstance(block, Text) and routing.is_of_subgroups(block.text):
                below = block.children or (pending.take_items() if opens_a_list else [])
                self._add("analysis", Text(block.text, children=below).whole())
            elif self._headings.variant_titles and isinstance(block, Text):
                pending.rewrite(0, sections.variants("", False, [block]))
            elif self._headings.topic == "sealed":
                self._sealed(block.text if isinstance(block, Text) and topic_of_label(block.text) else "")
            elif isinstance(block, Text) and opens_a_list and topic_of_label(block.text) and is_of_variants(block.text):
                self._list_of_variants(block.text, pending.take_items())
            elif self._section.topic == "definitions" and isinstance(block, Text | Table):
                self._definitions(block, pending)
            elif isinstance(block, Label):
                self._section = self._section if self._headings.label in CLOSED else Section(block.topic, block.text)
            elif isinstance(block, Unplaced):
                self._unplaced(block)
            elif isinstance(block, Table) and self._section.topic == "reporting":
                self._add("background", "A table")
            elif isinstance(block, Table):
                pending.extendleft(reversed(tables.as_blocks(block, self._section.topic)))
            elif block.text == UNREADABLE and not block.children:
                self._add("stray" if self._section.topic in CRITERIA else "background", "A picture", _PICTURE)
            elif opens_a_list and lines.heads_endpoints(block.text, self._words, self._section.topic, self._label):
                self._endpoint_list(block.text, pending)
            elif self._section.topic in ENDPOINTS and not block.marker and _DESCRIPTIVE.fullmatch(block.text):
                self._section = Section("analysis", block.text.strip(" :"))
            elif self._headings.label in CLOSED:
                self._item(block) if block.marker else self._prose(block.text * (not topic_of_label(block.text)))
            elif opens_a_list and routing.is_of_another_analysis(sentences(block.text)[-1], self._words):
                self._list_of_another_analysis(block.text, pending.take_items())
            elif opens_a_list and self._section.topic in DESIGN and lines.announces_criteria(block.text, self._words):
                self._criteria_after_the_design(block.text)
            elif opens_a_list and lines.heads_a_criterion(block.text, self._words, self._section.topic):
                self._headed_list(block.text, pending.take_items())
            else:
                self._text(block, is_before_list)

    def _unplaced(self, cell: Unplaced) -> None:
        if cell.is_only_listed:
            self._found.append(Found("background", "", Section("background", cell.text), self._headings.spot(0)))
        else:
            self._add("stray", cell.text, cell.doubt)

    def _cut_section(self, title: str, pending: Pending) -> bool:
        """Whether the section is of a kind that is cut as a whole."""
        body, topic = pending.body(), self._headings.topic
        pieces: list[Piece] | None = None
        if titles := self._headings.variant_titles:
            shares = self._headings.shares_subgroups
            is_one = len(titles) > 1 or bool(re.search(r"(?i)population|cohort", title))
            pieces = (
                None if shares else [*sections.variants(title, is_one, body), *filter(sections.is_concept_set, body)]
            )
        elif re.search(r"(?i)abbreviations|acronyms", title) and topic != "definitions":
            pieces = sections.abbreviations(body)
        elif self._label == "Negative control outcome":
            pieces = sections.negative_controls(body)
        elif topic == "outcome" and not any(isinstance(one, Printed) for one in body):
            pieces = sections.named_outcome(title, body)
        elif self._headings.parent == "arms" and (cohort := in_rules(body)):
            pieces = [*[Cut("arm", unnumbered(title))] * (not self._headings.names_an_arm), cohort]
        elif self._headings.parent in (*CRITERIA, "other") and (term := sections.defined_term(title, body)):
            rules = [one.text for one in self._found if one.section.topic in CRITERIA]
            pieces = term[1] if any(mentions(text, term[0]) for text in rules) else None
        if pieces is not None:
            pending.rewrite(len(body), pieces)
        return pieces is not None

    def _captioned(self, block: Text, pending: Pending) -> Table | None:
        """Takes the concept set that the line names, if it does."""
        is_a_rule = block.marker and self._section.topic in (*CRITERIA, *DESIGN, *ENDPOINTS)
        table = pending[0] if pending and not is_a_rule else None
        if isinstance(table, Table) and sections.is_concept_set(table) and sections.caption_of(block.text):
            pending.popleft()
            return table
        return None

    def _concept_set(self, name: str, table: Table) -> None:
        """Wherever it stands, it only defines its name."""
        spot = replace(self._headings.spot(self._page), parent="other", is_in_an_arm=False)
        for item in defining.items_of(table, name, list):
            self._found.append(Found("definition", item.whole(), Section("definitions"), spot))

    def _criteria_after_the_design(self, text: str) -> None:
        *before, last = sentences(text)
        self._prose(" ".join(before))
        topic = self._headings.topic if self._headings.topic in CRITERIA else "eligibility"
        self._section = Section(routing.side_announced(last, self._words(last), topic), last.strip(" :"))

    def _list_of_variants(self, title: str, items: list[Text]) -> None:
        section, self._section = self._section, Section("sealed", title.strip(" :"))
        for item in items:
            is_a_contrast = section.topic == "analysis" and routing.names_a_contrast(item.text)
            self._add("analysis" if is_a_contrast else "variant", f"{title} " * is_a_contrast + item.whole())
        self._section = section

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
        self._add_another_analysis(whole)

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
        if re.search(r"(?i)clusion|eligib|population", title):
            self._add("sealed", title, SEALED)
        elif not self._headings.variant_titles:
            self._add("background", title)

    def _heading(self, heading: Heading, pending: Pending) -> None:
        topic = self._headings.open(heading, pending.is_before_list)
        self._section = Section(topic, heading.text.strip(" :"))
        if self._headings.names_an_arm:
            self._add("arm", re.sub(r"^[\d.]+ ", "", heading.text))
        elif topic == "sealed":
            self._sealed(heading.text)
        if not self._cut_section(heading.text, pending) and not names_several_parts(heading.text):
            self._check_title(heading.text)

    def _text(self, block: Text, is_before_list: bool = False, depth: int = 0) -> None:
        outer = self._section
        labelled = None if topic_of_label(block.text) else lines.LABELLED.fullmatch(block.text)
        label, aside, rest = labelled.group("label", "aside", "rest") if labelled else (block.text, None, "")
        topic = topic_of_label(label)
        if outer.topic == "analysis" and rest and routing.other_analysis_at(label) == 0:
            if not routing.is_of_subgroups(label):
                return self._add_another_analysis(block.whole())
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
            is_within = self._headings.topic in ("outcome", "analysis", "reporting")
            topic = None if is_within and topic not in CRITERIA else topic
        if (
            topic == "analysis"
            and outer.topic == "follow_up"
            and re.fullmatch(r"(?i)(?:primary|main) analysis:?", label)
        ):
            topic = "follow_up"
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

    def _item(self, item: Text) -> None:
        topic, words = self._section.topic, self._words(item.text)
        if (marked := re.match(r"(?i)([IE])[A-Z -]*\d", item.marker)) and self._label not in CLOSED:
            topic = "inclusion" if marked[1].upper() == "I" else "exclusion"
        is_of_another = topic == "analysis" and routing.is_of_another_analysis(item.text.split(". ")[0], self._words)
        is_sentence = len(item.text.split()) > 4 and not lines.ARM_LINE.match(item.text)
        is_note = topic == "arms" and (
            narrative.says_who_is_left_out(words)
            or (is_sentence and not routing.names_a_treatment(words))
            or lines.is_of_the_washout(item.text)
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
        elif topic in DESIGN and lines.is_a_labelled_criterion(item.text, self._words):
            self._add("stray", item.whole(), AMONG_CRITERIA)
        elif topic == "arms" and item.marker.endswith(")") and re.search(r"; (?:and |or )?\(?(?:2|b|ii)\) ", item.text):
            for text in _ENUMERATOR.split(item.text):
                self._arm(Text(re.sub(r"; (?:and |or )?$", "", text)))
        elif topic in ENDPOINTS and (item.children or self._label in LISTS or is_of_another):
            is_ours = routing.other_analysis_at(item.text) is None or routing.is_of_subgroups(item.text)
            if is_ours:
                self._add(cast(Route, topic), item.whole(), is_item=True)
            else:
                self._add_another_analysis(item.whole())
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
