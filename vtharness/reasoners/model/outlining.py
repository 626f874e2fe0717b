"""A model divides a document by its numbered lines, so every passage has the document's own words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat

from vtharness.contracts.outline import Outline, Passage
from vtharness.documents.blocks import Heading, Table, Text, read_blocks, sentences
from vtharness.knowledge.search import tokens
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.reasoners.builtin.endpoints import with_outcomes_apart
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.forms import OutlineForm, Piece

_PAGE_TOKENS, _PAGE_LINES = 4_500, 150
_CRITERIA = ("inclusion", "exclusion")
_ROW_NUMBER = re.compile(r"[A-Za-z]{0,3}\d{1,3}[.)]?")
_DISPUTED = "The model files this as {}, but its heading or its words suggest another part of the study."
_TELLING = frozenset(("NUMBER", "NOT", "WITHOUT", "EXCEPT", "TERM", "CODES", "DATE", "SEX", "ADULT"))


@dataclass(frozen=True)
class Line:
    kind: str
    text: str
    page: int
    depth: int = 0
    doubt: str = ""
    number: int = 0
    under: str = ""
    """The nearest heading."""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.under, f"page {self.page}" * bool(self.page))))


def pages(document: str) -> list[list[Line]]:
    """Each fits one brief. A list item stays with its sub-items."""
    found: list[list[Line]] = [[]]
    heading, spent = "", 0
    for number, line in enumerate(_lines(document), start=1):
        heading = line.text if line.kind == "heading" else heading
        if found[-1] and not line.depth and (spent + tokens(line.text) > _PAGE_TOKENS or len(found[-1]) >= _PAGE_LINES):
            found.append([])
            spent = 0
        found[-1].append(replace(line, number=number, under=heading))
        spent += tokens(line.text) + 8
    return found


def _lines(document: str) -> Iterator[Line]:
    def of_text(block: Text, depth: int) -> Iterator[Line]:
        for text in [block.text] if block.marker else sentences(block.text):
            yield Line("item" if block.marker else "sentence", text, block.page, depth, block.doubt)
        for child in block.children:
            yield from of_text(child, depth + 1)

    for block in read_blocks(document):
        if isinstance(block, Heading):
            yield Line("heading", block.text, block.page)
        elif isinstance(block, Table):
            for row, page in zip(block.rows, chain(block.pages, repeat(0)), strict=False):
                yield from _cells(row, page)
        else:
            yield from of_text(block, 0)


def _cells(row: Sequence[str], page: int) -> Iterator[Line]:
    for place, cell in enumerate(row):
        if place or not _ROW_NUMBER.fullmatch(cell.strip()):
            for part in filter(str.strip, cell.split("\n")):
                yield from (Line(f"column {place + 1}", text, page) for text in sentences(part))


def outlined(form: OutlineForm, page: Sequence[Line], by_headings: Outline, language: Language) -> Outline:
    """`by_headings` is the built-in reasoner's. A criterion that it sees and the model does not is asked about."""
    lines = {line.number: line for line in page}
    used = [number for piece in form.passages for number in piece.lines]
    if unknown := set(used) - lines.keys():
        raise Fault(f"There is no line {min(unknown)}.")
    if missed := [number for number, line in lines.items() if number not in used and line.kind != "heading"]:
        raise Fault(f"These lines are in no passage: {', '.join(map(str, missed[:30]))}.")
    tidy = (piece.model_copy(update={"quote": " ".join(piece.quote.split())}) for piece in form.passages)
    pieces = sorted(tidy, key=lambda piece: min(piece.lines))
    for line in page:
        _check_division(line, [piece for piece in pieces if line.number in piece.lines], language)
    passages, title = [], ""
    for piece in pieces:
        own = [lines[number] for number in sorted(set(piece.lines))]
        if piece.part in _CRITERIA and sum(one.kind == "item" and one.depth == own[0].depth for one in own) > 1:
            if own[0].kind == "item" and not any(_is_joined(*pair) for pair in pairwise(own)):
                raise Fault(f"The lines {own[0].number} to {own[-1].number} are several items. Each is one criterion.")
        text = piece.quote or _joined(own, piece.part == "time_zero")
        if piece.part in ("title", "background"):
            title = title or (text if piece.part == "title" else "")
            passages += [
                Passage(part="stray", text=line.text, place=line.place, doubt=line.doubt or _DISPUTED.format("no rule"))
                for line in own
                if line.doubt or _parts_seen([line], by_headings) & {"stray", *_CRITERIA} - _filed(line, pieces)
            ]
            continue
        filed = {part for line in own for part in _filed(line, pieces)}
        doubts = [one.doubt for one in own if one.doubt]
        doubts += [one.doubt for one in by_headings.passages if one.doubt and words_of(one.text) == words_of(text)]
        doubts += [_DISPUTED.format(piece.part)] * bool(_parts_seen(own, by_headings) & set(_CRITERIA) - filed)
        is_a_variant = _parts_seen(own, by_headings) == {"variant"}
        if is_a_variant and piece.part == "variant" and not doubts:
            # The built-in reasoner's passage is kept, which has the variant's name.
            continue
        doubts += [_DISPUTED.format(piece.part)] * (is_a_variant and piece.part in (*_CRITERIA, "arm", "time_zero"))
        doubt = doubts[0] if doubts else ""
        passages.append(Passage(part="stray" if doubt else piece.part, text=text, place=own[0].place, doubt=doubt))
    read = {lines[number].under for piece in pieces if piece.part != "background" for number in piece.lines}
    idle = dict.fromkeys(
        line.under for line in page if line.under and line.under not in read and line.kind != "heading"
    )
    return with_outcomes_apart(Outline(title=title, passages=tuple(passages), background=tuple(idle)), language)


def _filed(line: Line, pieces: Sequence[Piece]) -> set[str]:
    parts = {str(piece.part) for piece in pieces if line.number in piece.lines} - {"title", "background"}
    return parts | {"stray"} if parts else parts


def _is_joined(one: Line, other: Line) -> bool:
    return "or" in (*words_of(one.text)[-1:], *words_of(other.text)[:1])


def _check_division(line: Line, pieces: Sequence[Piece], language: Language) -> None:
    rest = line.text
    for piece in pieces:
        if piece.quote and (len(piece.lines) > 1 or piece.quote not in line.text):
            raise Fault(f"The quote of a passage must be words of its one line, and line {line.number} lacks them.")
        if piece.part not in ("title", "background") or not piece.quote:
            rest = rest.replace(piece.quote, " ") if piece.quote else ""
    if len([piece for piece in pieces if not piece.quote]) > 1:
        raise Fault(f"Line {line.number} is in two passages. Give each a quote of its own words.")
    if lost := [word.text for word in language.words(rest) if word.type in _TELLING] if pieces else ():
        raise Fault(f'The quotes from line {line.number} leave out "{lost[0]}".')


def _joined(lines: Sequence[Line], one_per_line: bool) -> str:
    if one_per_line:
        return "\n".join(line.text for line in lines)
    first, *rest = lines
    text = first.text
    for line in rest:
        is_under = line.kind == "item" or line.depth > first.depth
        text += f"\n{'  ' * max(line.depth - first.depth, 1)}- {line.text}" if is_under else f" {line.text}"
    return text


def _parts_seen(lines: Sequence[Line], by_headings: Outline) -> set[str]:
    """Words that stand twice in a document may be seen in two parts, and then either will do."""
    parts: set[str] = set()
    for line in (one for one in lines if one.kind != "heading"):
        same = {one.part for one in by_headings.passages if words_of(one.text) == words_of(line.text)}
        found = same or {
            one.part
            for one in by_headings.passages
            if has_words(one.text, line.text) or has_words(line.text, one.text.split("\n")[0])
        }
        parts |= found if len(found) == 1 else set()
    return parts
