"""Assigns a document's passages to the parts of the study."""

import re
from dataclasses import dataclass

from vtharness.contracts.outline import Outline, Part, Passage
from vtharness.documents.blocks import Block, Heading, Table, Text, plain_cell, read_blocks, sentences
from vtharness.reasoners.builtin import arms, frames, remarks
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.titles import Topic, topic_of_heading, topic_of_label

_CRITERIA = ("eligibility", "inclusion", "exclusion")
_DESIGN = ("arms", "time_zero", "design")
_LABEL = re.compile(r"(?P<label>[^:.—]{1,60}?)(?::|\.(?=\s|$)| [-–—=] |—)\s*(?P<rest>.*)", re.DOTALL)
_ID = re.compile(r"(?:(?P<side>[IE])(?:C|NC|XC)?[- ]?)?\d{1,3}[.)]?|[a-z][.)]?", re.IGNORECASE)
_ENUMERATOR = re.compile(r"(?:^|(?<=[\s:;,]))\(?(?:\d{1,2}|[a-h]|i{1,3}|iv|vi{0,2})\)\s")
_DEFINES_ZERO = re.compile(
    r"(?i)^(?:for \w+ \w+, )?(?:the |each \w+'s |their )?(?:time zero|index (?:date|time)|cohort entry|landmark|t0|baseline|anchor(?: event)?)"
    r"(?: \([^()]*\))? (?:is|will be|occurs|falls|=)\b|^(?:patients|people|persons) enter"
)
_DEFINES_OUTCOME = re.compile(
    r"(?i)^(?:the |our )?(?:\w+ )?(?:outcome|end ?point)s?(?: of interest)? (?:is|are|will be)\b"
)
_FOLLOWS = re.compile(r"(?i)^(?:follow-up|\w+(?: \w+)? (?:is|are|will be) followed|we follow)")
_INTRO_WORDS = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "to",
        "in",
        "on",
        "at",
        "for",
        "and",
        "or",
        "is",
        "are",
        "be",
        "will",
        "must",
        "we",
        "they",
        "patients",
        "patient",
        "person",
        "persons",
        "people",
        "each",
        "every",
        "participants",
        "subjects",
        "individuals",
        "who",
        "that",
        "if",
        "when",
        "meet",
        "meets",
        "meeting",
        "met",
        "satisfy",
        "satisfies",
        "fulfil",
        "fulfill",
        "all",
        "any",
        "one",
        "more",
        "least",
        "none",
        "following",
        "these",
        "below",
        "criteria",
        "criterion",
        "conditions",
        "requirements",
        "apply",
        "applies",
        "applied",
        "hold",
        "holds",
        "order",
        "this",
        "listed",
        "given",
        "written",
        "eligible",
        "included",
        "include",
        "excluded",
        "exclude",
        "exclusion",
        "inclusion",
        "ineligible",
        "not",
        "enter",
        "study",
        "cohort",
        "from",
        "have",
        "has",
        "with",
        "time",
        "zero",
        "index",
        "date",
        "assessed",
        "evaluated",
        "checked",
        "as",
        "follows",
        "then",
        "also",
        "need",
        "needs",
        "require",
        "required",
        "qualify",
        "true",
        "reasons",
        "reason",
        "left",
        "out",
        "there",
        "two",
        "three",
        "four",
        "five",
        "six",
        "it",
        "leave",
    ]
)
_SIGNALS = re.compile(r"(?i)wash-?out|\benrol|\bonly\b|restrict|\bmust\b|\brequire|\bmissing\b|\beligib|\bexclu[sd]")


def outline(document: str, language: Language) -> Outline:
    return _Walk(language).read(read_blocks(document))


@dataclass
class _Found:
    part: Part
    text: str
    is_summary: bool = False
    """A sentence that names all the arms at once. It yields to a list of them."""
    in_design: bool = True


class _Walk:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._found: list[_Found] = []
        self._headings: list[tuple[int, Topic]] = []
        self._topic: Topic = "other"
        self._opened_by_item = False
        self._section = ""
        self._arm_label = ""
        self._background: list[str] = []

    def read(self, blocks: list[Block]) -> Outline:
        title = ""
        first = blocks[0] if blocks else None
        if isinstance(first, Heading | Text) and self._is_title(first, blocks):
            title, blocks = re.sub(r"(?i)^(?:study |protocol )?title:\s*", "", first.text), blocks[1:]
        self._blocks(blocks)
        found = self._found
        if any(one.part == "arm" and not one.is_summary for one in found):
            found = [
                _Found("time_zero", one.text) if one.is_summary else one
                for one in found
                if one.in_design or not one.is_summary
            ]
        elif any(one.is_summary and one.in_design for one in found):
            found = [one for one in found if one.in_design or not one.is_summary]
        passages = tuple(Passage(part=one.part, text=one.text) for one in found)
        return Outline(title=title, passages=passages, background=tuple(dict.fromkeys(self._background)))

    def _is_title(self, first: Heading | Text, blocks: list[Block]) -> bool:
        if topic_of_label(first.text):
            return False
        if isinstance(first, Heading):
            return True
        label = _LABEL.fullmatch(first.text)
        is_section = (
            label
            and label["label"].lower() != "title"
            and (topic_of_label(label["label"]) or arms.ROLE.fullmatch(label["label"]))
        )
        return not (first.marker or is_section or first.text.endswith(".")) and len(blocks) > 1

    def _blocks(self, blocks: list[Block]) -> None:
        place = 0
        while place < len(blocks):
            block = blocks[place]
            place += 1
            if isinstance(block, Heading):
                self._heading(block)
            elif self._headings and self._headings[-1][1] == "sealed":
                self._skip()
            elif isinstance(block, Table):
                self._table(block.rows)
            else:
                listed = place
                while listed < len(blocks) and isinstance(item := blocks[listed], Text) and item.marker:
                    listed += 1
                if not block.marker and listed > place and self._heads_a_criterion(block.text):
                    *before, last = sentences(block.text)
                    self._prose(" ".join(before))
                    block = Text(last, "-", children=[one for one in blocks[place:listed] if isinstance(one, Text)])
                    place = listed
                self._text(block, is_before_list=listed > place)

    def _heading(self, heading: Heading) -> None:
        while self._headings and self._headings[-1][0] >= heading.level:
            self._headings.pop()
        parent = self._headings[-1][1] if self._headings else "other"
        topic, self._arm_label = topic_of_heading(heading.text), ""
        is_arm = arms.ROLE.fullmatch(heading.text) or (parent == "arms" and not topic_of_label(heading.text))
        if parent == "sealed" or (parent in _CRITERIA and topic not in _CRITERIA and not topic_of_label(heading.text)):
            topic = parent
        elif is_arm and parent not in _CRITERIA and topic in ("arms", "other"):
            topic, self._arm_label = "arms", heading.text
        elif topic == "other" or (parent in ("inclusion", "exclusion") and topic in ("eligibility", "arms")):
            topic = parent
        self._headings.append((heading.level, topic))
        self._open(topic, heading.text)

    def _open(self, topic: Topic, title: str, by_item: bool = False) -> None:
        self._topic, self._section, self._opened_by_item = topic, title.strip(" :"), by_item

    def _skip(self) -> None:
        self._background.append(self._section or "the opening text")

    def _text(self, block: Text, is_before_list: bool = False, depth: int = 0) -> None:
        whole = topic_of_label(block.text)
        labelled = None if whole else _LABEL.fullmatch(block.text)
        label, rest = (labelled["label"], labelled["rest"]) if labelled else (block.text, "")
        topic = whole or (topic_of_label(label) if labelled else None)
        among_criteria = self._topic in _CRITERIA and block.marker and (depth or not self._opened_by_item)
        if among_criteria and topic not in _CRITERIA and (rest or depth or not block.marker[0].isdigit()):
            topic = None
        elif (
            labelled
            and rest
            and arms.ROLE.fullmatch(label)
            and not among_criteria
            and not arms.COMPARES.fullmatch(rest.rstrip("."))
        ):
            if self._topic != "arms":
                self._open("arms", label, bool(block.marker))
            return self._arm(block)
        if (
            not topic
            and not block.marker
            and block.text.isupper()
            and len(block.text.split()) < 7
            and not re.search(r"[<>≤≥]", block.text)
        ):
            topic, rest = topic_of_heading(block.text), ""
        if not topic:
            return self._item(block) if block.marker else self._paragraph(block, is_before_list)
        outer = (self._topic, self._section, self._opened_by_item)
        self._open(topic, label, bool(block.marker) and not depth)
        self._arm_label = label if arms.ROLE.fullmatch(label.strip(" :")) and topic == "arms" else ""
        if topic == "design" and rest:
            rest = rest if re.search(r"(?i)assign|alloc", label) else f"{label}: {rest}"
        if block.marker and rest and topic in _CRITERIA and outer[0] in _CRITERIA and not self._is_intro(rest):
            self._item(Text(rest, block.marker, children=block.children))
        else:
            self._paragraph(Text(rest), is_before_list or bool(block.children))
            for child in block.children:
                self._text(child, depth=depth + 1)
        if (depth and rest) or (topic in ("background", "sealed") and rest and outer[0] in _CRITERIA):
            self._open(*outer)

    def _paragraph(self, block: Text, is_before_list: bool) -> None:
        enumerated = _ENUMERATOR.split(block.text)
        if self._topic in _CRITERIA and len(enumerated) > 2 and self._is_intro(enumerated[0]):
            self._prose(enumerated[0])
            for text in enumerated[1:]:
                self._item(Text(re.sub(r"(?:[;,]\s*)?(?:\b(?:and|or))?\s*$", "", text), "-"))
        elif self._topic == "arms" and _LABEL.fullmatch(block.text) and self._is_labelled_arm(block.text):
            self._arm(block)
        elif is_before_list and self._topic in _CRITERIA and self._is_subheading(block.text):
            self._skip()
        else:
            self._prose(block.text)

    def _is_subheading(self, text: str) -> bool:
        return len(text.split()) <= 4 and all(
            word.type in ("WORD", "MARK", "COLON", "AND") for word in self._words(text)
        )

    def _is_labelled_arm(self, text: str) -> bool:
        first = sentences(text)[0].rstrip(".")
        return bool(re.match(r"[^:]{1,60}(?::| [-–—=] )\s*\S", first)) and not arms.COMPARES.fullmatch(
            first.partition(":")[0] + " x"
        )

    def _heads_a_criterion(self, text: str) -> bool:
        """Whether a paragraph's last sentence is a criterion whose sub-items follow, not a lead-in to criteria."""
        last = (sentences(text) or [""])[-1]
        labelled = _LABEL.fullmatch(last)
        if not last.endswith(":") or topic_of_label(last) or (labelled and topic_of_label(labelled["label"])):
            return False
        return self._topic in _CRITERIA and not self._is_intro(last) and not self._is_subheading(last)

    def _is_intro(self, sentence: str) -> bool:
        said = sentence.lower()
        if set(re.findall(r"[^\W_]+", said)) - _INTRO_WORDS:
            return False
        side = min(frames.sides(self._words(sentence)), default=self._topic)
        if re.search(
            r"(?:least|more of|any) (?:two|three|four)|(?:two|three|four) (?:or more )?of|\bnone\b|must not", said
        ):
            return False
        if side == "exclusion":
            return not re.search(r"\ball of|\bmeets? all|\bnot (?:meet|have|satisfy)", said)
        return not re.search(r"\b(?:any|one)\b|\bnot\b", said)

    def _item(self, item: Text) -> None:
        topic = self._topic
        if marked := re.match(r"(?i)([IE])[A-Z]*[- ]?\d", item.marker):
            topic = "inclusion" if marked[1].upper() == "I" else "exclusion"
        if topic in _CRITERIA:
            words = self._words(item.text)
            if item.children and topic == "eligibility" and self._is_intro(item.text) and frames.sides(words):
                topic = min(frames.sides(words))
                self._found += [_Found(topic, child.whole()) for child in item.children]
                return
            side = min(frames.sides(words[: self._first_sentence_length(item.text)]), default="inclusion")
            ends_open = re.search(r"(?i)\bor$", item.text) and not item.children
            if ends_open and (topic == "inclusion" or (topic == "eligibility" and side == "inclusion")):
                self._found.append(_Found("stray", item.whole()))
            else:
                self._found.append(_Found(side if topic == "eligibility" else topic, item.whole()))  # type: ignore[arg-type]
        elif topic == "arms" and not self._is_remark(item.text):
            self._arm(item)
        else:
            if topic == "other" and any(
                word.type in ("CMP", "POST_CMP", "AGE_POST_CMP", "CODES", "BEFORE") for word in self._words(item.text)
            ):
                self._found.append(_Found("stray", item.whole()))
                return
            self._prose(item.text)
            for child in item.children:
                self._item(child)

    def _first_sentence_length(self, text: str) -> int:
        return len(frames.split_policy(self._words((sentences(text) or [""])[0]))[0])

    def _is_remark(self, text: str) -> bool:
        words = self._words(text)
        is_sentence = len(text.split()) > 4 and not re.match(r"[^:]{1,60}:\s*\S", text)
        return (
            is_sentence
            and not any(word.type in ("TERM", "CODES", "PLACEBO") for word in words)
            and remarks.is_remark(text, words, None)
        )

    def _arm(self, item: Text) -> None:
        first, *others = sentences(item.text)
        if others and len(first.split()) <= 4 and ":" not in first:
            first = f"{first.rstrip('.')}: {others.pop(0)}"
        if self._arm_label and not re.match(r"[^:]{1,60}:", first) and not item.marker:
            first = f"{self._arm_label.strip(' :')}: {first}"
        self._found.append(_Found("arm", Text(first, children=item.children).whole()))
        self._prose(" ".join(others))

    def _prose(self, text: str) -> None:
        previous: _Found | None = None
        for sentence in sentences(text):
            words = self._words(sentence)
            criterion = previous if previous and previous.part in ("inclusion", "exclusion") else None
            has_window = any(word.type == "NUMBER" and word.value != 1 for word in words)
            if criterion and not has_window and frames.missing_policy(words, self._words(criterion.text)):
                criterion.text += " " + sentence
            elif previous := self._sentence(sentence, words):
                self._found.append(previous)

    def _sentence(self, sentence: str, words: list[Word]) -> _Found | None:
        topic, types, sides = self._topic, {word.type for word in words}, frames.sides(words)
        names_drugs = sum(word.type in ("TERM", "PLACEBO") for word in words)
        bare = sentence.rstrip(".")
        if topic == "sealed" or (
            topic == "background" and not re.match(r"(?i)we (?:will )?(?:exclude|include)\b", sentence)
        ):
            self._skip()
            return None
        if _DEFINES_ZERO.search(sentence):
            return _Found("time_zero", sentence)
        if _DEFINES_OUTCOME.search(sentence):
            return _Found("outcome", sentence)
        if _FOLLOWS.search(sentence) and topic != "outcome":
            return _Found("follow_up", sentence)
        if topic in (*_CRITERIA, "other") and self._is_intro(sentence) and (sides or topic != "other"):
            self._topic = min(sides, default=topic)
            return None
        could_be_remark = remarks.is_remark(sentence, words, None)
        if topic in ("arms", "other") and names_drugs and not sides:
            if names_drugs > 1 and arms.COMPARES.fullmatch(bare):
                return _Found("arm", sentence, is_summary=True, in_design=topic == "arms")
            if any(pattern.fullmatch(bare) for pattern in arms.NAMED_IN_PROSE) or (
                topic == "arms" and not could_be_remark
            ):
                return _Found("arm", f"{self._arm_label.strip(' :')}: {sentence}" if self._arm_label else sentence)
        if topic in _DESIGN or (topic == "other" and could_be_remark and (sides or "FIRST" in types)):
            return _Found("time_zero", sentence)
        if topic in _CRITERIA or ((topic == "other" and "FRAME" in types) or (sides and topic == "other")):
            if (
                "SEMICOLON" in {word.type for word in _outside_brackets(frames.split_policy(words)[0])}
                and ":" not in sentence
            ):
                return _Found("stray", sentence)
            if frames.missing_policy(words, words) and "NUMBER" not in types:
                return _Found("stray", sentence)
            side = topic if topic in ("inclusion", "exclusion") else min(sides, default=None)
            last = self._found[-1].part if self._found else None
            return _Found(side or ("stray" if last == "exclusion" else "inclusion"), sentence)  # type: ignore[arg-type]
        if topic in ("outcome", "follow_up", "analysis") and "FRAME" not in types:
            return _Found(topic, sentence)  # type: ignore[arg-type]
        if "FRAME" in types or _SIGNALS.search(sentence) or types & {"CODES", "CMP", "POST_CMP", "AGE_POST_CMP"}:
            return _Found("stray", sentence)
        self._skip()
        return None

    def _table(self, rows: list[list[str]]) -> None:
        header = [plain_cell(cell) for cell in rows[0]]
        labels = [self._cell_topic(row[0]) for row in rows]
        columns = [topic_of_label(cell) for cell in header]
        is_by_row = sum(map(bool, labels[1:])) * 2 >= len(rows) - 1 and any(labels[1:]) and len(header) <= 3
        if {"inclusion", "exclusion"} <= set(columns):
            for place, topic in enumerate(columns):
                for row in rows[1:] if topic else ():
                    self._cell(header[place], row[place], as_item=True)
        elif (
            is_by_row
            and not (self._topic == "arms" and set(labels[1:]) <= {"arms", None})
            and not (len(header) == 3 and set(labels[1:]) <= {"inclusion", "exclusion"})
        ):
            for row in rows[0 if labels[0] and len(header[-1].split()) > 3 else 1 :]:
                cells = [cell for cell in row[1:] if cell and not re.fullmatch(r"(?i)(?:the )?same\b.*", cell)]
                self._cell(
                    plain_cell(row[0]),
                    cells[-1] if cells else "",
                    as_item=sum(one == self._cell_topic(row[0]) for one in labels) > 1,
                )
        else:
            for row in rows[1:]:
                self._row(header, [plain_cell(cell) for cell in row])

    def _cell_topic(self, cell: str) -> Topic | None:
        label = re.sub(r"\s+\d+$", "", plain_cell(cell))
        return topic_of_label(label) or ("arms" if arms.ROLE.fullmatch(label) else None)

    def _cell(self, label: str, cell: str, as_item: bool) -> None:
        """One cell under its label. An empty label continues the row above."""
        if label:
            topic = self._cell_topic(label) or topic_of_heading(label)
            side = re.fullmatch(r"(?i)([IE])\d+", label)
            self._open(("inclusion" if side[1] in "Ii" else "exclusion") if side else topic, label)
            self._arm_label = label if arms.ROLE.fullmatch(label) or re.fullmatch(r"(?i)arm \w", label) else ""
        lines = [line for line in cell.split("\n") if line.strip()]
        if self._topic == "design" and not re.search(r"(?i)assign|alloc", label):
            lines = [f"{label}: {' '.join(lines)}"]
        has_markers = any(isinstance(block, Text) and block.marker for block in read_blocks(cell))
        if self._topic in _CRITERIA and not has_markers and (as_item or len(lines) > 1):
            lines = [line if topic_of_label(line) else f"- {line}" for line in lines]
        blocks = read_blocks("\n".join(lines) if has_markers else "\n\n".join(lines))
        self._blocks(blocks)

    def _row(self, header: list[str], cells: list[str]) -> None:
        """One arm, criterion or outcome, spread over columns."""
        marker, kept = "-", []
        for title, cell in zip(header, cells, strict=False):
            side, numbered = topic_of_label(cell), _ID.fullmatch(cell)
            if side in ("inclusion", "exclusion"):
                marker = f"{cell[0].upper()}1" if cell[0].upper() in "IE" else marker
            elif numbered and not kept and (self._topic != "arms" or len(cells) > 2):
                marker = cell if numbered["side"] else marker
            elif self._topic == "arms" and arms.ROLE.fullmatch(cell) and len(cells) > 2:
                continue
            elif cell.strip("-–— ") and cell.lower() != "n/a" and not re.search(r"(?i)rationale|reason|why", title):
                kept.append(cell.rstrip("."))
        if kept:
            self._item(
                Text(kept[0] + "".join((", " if place else ": ") + cell for place, cell in enumerate(kept[1:])), marker)
            )

    def _words(self, text: str) -> list[Word]:
        return self._language.words(text)


def _outside_brackets(words: list[Word]) -> list[Word]:
    depth, outside = 0, []
    for word in words:
        depth += (word.type == "LPAR") - (word.type == "RPAR")
        outside += [word] * (depth == 0)
    return outside
