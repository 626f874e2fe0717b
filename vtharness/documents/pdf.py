"""PDF files: their pages, columns and ruled tables, without running headers, page numbers or the list of contents."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from typing import Any

import pdfplumber
from pdfminer.layout import LTChar, LTItem
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.page import Page
from pdfplumber.utils.exceptions import PdfminerException

from vtharness.contracts import limits
from vtharness.contracts.errors import InputError
from vtharness.documents.blocks import UNREADABLE, marker_of
from vtharness.documents.markup import Element, Grid, Paragraph
from vtharness.documents.pdf_lines import Glyph, Line, Shape, glyphs_of, is_level, rows_of
from vtharness.documents.pdf_paragraphs import Joiner
from vtharness.documents.pdf_tables import Table, continued, lines_and_tables, ruled, texts

# It warns about every oddity of a font or colour, which no reader of a protocol can act on.
logging.getLogger("pdfminer").setLevel(logging.ERROR)

_PAGE_NUMBER = re.compile(r"(?i)(?:page |p\. ?|[-–] )?\d{1,3}(?: ?(?:of|/) ?\d{1,3}| [-–])?")
_MARGIN = 0.12
_ADVICE = "Keep only the pages about the design."


@dataclass
class _Picture:
    base: float
    paragraph: Paragraph


_Piece = Line | Table | _Picture


class _Page(Page):
    def process_object(self, obj: LTItem) -> Shape:
        """Of a character, only what is used. Describing each in full takes a third of the time."""
        if not isinstance(obj, LTChar) or not isinstance(obj.fontname, str):
            return super().process_object(obj)
        left, top = self.mediabox[0], self.mediabox[1] + self.height
        box = {"x0": left + obj.x0, "x1": left + obj.x1, "top": top - obj.y1, "bottom": top - obj.y0, "y0": obj.y0}
        font = {"fontname": obj.fontname, "size": obj.size, "width": obj.width, "matrix": obj.matrix}
        return {"object_type": "char", "text": obj.get_text(), **box, **font}


def read_pdf(content: bytes, name: str) -> list[Element]:
    _check_streams(content, name)
    try:
        document = pdfplumber.open(BytesIO(content))
    except PdfminerException as error:
        if isinstance(error.args[0], PDFEncryptionError):
            raise InputError(f"{name} has a password. Save a copy without one.") from None
        raise
    with document:
        limits.refuse_past(limits.DOCUMENT_PAGES, len(document.pages), f"Pages in {name}", _ADVICE)
        pages, heights, characters, has_pictures = [], [], 0, False
        for page in (_Page(document, one.page_obj, one.page_number) for one in document.pages):
            characters += len(page.chars)
            limits.refuse_past(limits.PROTOCOL_BYTES, characters, f"Characters in {name}", _ADVICE)
            has_pictures |= bool(page.images or page.curves)
            pages.append(_pieces(page))
            heights.append(float(page.height))
            page.close()
    pages = _without_running_lines(pages, heights)
    pieces = list(_without_contents([piece for page in pages for piece in page]))
    text = "".join(line.text for line in _lines(pieces))
    if has_pictures and len(text) < 20 * len(pages):
        raise InputError(f"{name} is scanned: its pages are pictures, with no text. Use the file it was printed from.")
    if text.count(UNREADABLE) > len(text) / 5:
        raise InputError(f"The fonts in {name} do not say which letters they draw. Use the file it was made from.")
    return list(_elements(pieces))


def _check_streams(content: bytes, name: str) -> None:
    """The library would unpack a stream of any size, and read a broken one up to the break. It skips pictures."""
    unpacked, view = 0, memoryview(content)
    for stream in re.finditer(rb"(?<!end)stream\r?\n(?=\x78[\x01\x5e\x9c\xda]|\x48[\x0d\x4b\x89\xc7])", content):
        if b"/Image" in content[max(stream.start() - 600, 0) : stream.start()].rpartition(b"obj")[2]:
            continue
        end = content.find(b"endstream", stream.end())
        try:
            unpacked += len(zlib.decompressobj().decompress(view[stream.end() : end], limits.UNPACKED_BYTES + 1))
        except zlib.error:
            # A PDF that opens without a password may still be enciphered.
            if b"/Encrypt" not in content:
                raise
        limits.refuse_past(limits.UNPACKED_BYTES, unpacked, f"Unpacked bytes in {name}", _ADVICE)


def _pieces(page: Any) -> list[_Piece]:
    number, glyphs = page.page_number, glyphs_of(page)
    tables, glyphs = ruled(page, glyphs) if len(page.edges) < limits.RULED_LINES else ([], glyphs)
    others: list[_Piece] = [*_pictures(page), *tables]
    found: list[_Piece] = []
    for column, shift in _columns(glyphs, float(page.width)):
        inked = [one for one in column if not one.text.isspace()]
        edge = max((one.right for one in inked), default=0)
        if shift is None and edge < 0.75 * page.width:
            edge = page.width - min((one.left for one in inked), default=0)
        found += lines_and_tables(column, number, edge, shift or 0)
    for other in others:
        found.insert(next((place for place, one in enumerate(found) if one.base > other.base), len(found)), other)
    return found


def _pictures(page: Any) -> Iterator[_Picture]:
    number = page.page_number
    doubt = ""
    if sum(one["width"] * one["height"] for one in page.images) > 0.7 * page.width * page.height:
        doubt = "It is a picture, as from a scanner, so its text and signs may be missing or wrong. Check them."
    elif sum(not is_level(one) for one in page.chars) > max(len(page.chars) / 2, 200):
        doubt = "Its text is turned sideways, and is not read. Check that it holds no rule of the study."
    if doubt:
        yield _Picture(0, Paragraph(f"Page {number}", page=number, doubt=doubt))
        return
    for one in page.images:
        if one["height"] > 18 and page.height * _MARGIN < (one["top"] + one["bottom"]) / 2 < page.height * (
            1 - _MARGIN
        ):
            yield _Picture(one["top"], Paragraph(UNREADABLE, page=number))


def _columns(glyphs: list[Glyph], width: float) -> Iterator[tuple[list[Glyph], float | None]]:
    """In reading order, each with its distance from the first column. None marks text across the whole page."""
    middle = width / 2

    def crosses(row: list[Glyph]) -> bool:
        return any(one.left - 4 < middle < one.right + 4 and not one.text.isspace() for one in row)

    for is_across, group in groupby(rows_of(glyphs), crosses):
        rows = list(group)
        sides = [[one for row in rows for one in row if (one.left > middle) == is_right] for is_right in (False, True)]
        filled = [sum(row[-1].right - row[0].left > width / 4 for row in rows_of(side)) for side in sides]
        if not is_across and min(filled) >= 3:
            break
    else:
        yield glyphs, None
        return
    top, bottom = rows[0][0].base - rows[0][0].size, rows[-1][0].base + 0.4 * rows[-1][0].size
    starts = [min(one.left for one in side) for side in sides]
    taken = {one for side in sides for one in side}
    rest = [one for one in glyphs if one not in taken]
    yield [one for one in rest if one.base < (top + bottom) / 2], None
    yield sides[0], 0
    yield sides[1], starts[1] - starts[0]
    yield from _columns([one for one in rest if one.base >= (top + bottom) / 2], width)


def _without_running_lines(pages: list[list[_Piece]], heights: list[float]) -> list[list[_Piece]]:
    def key(piece: _Piece, height: float) -> tuple[str, int] | None:
        if isinstance(piece, _Picture) or _MARGIN * height < piece.base < (1 - _MARGIN) * height:
            return None
        text = " ".join(line.text for line in _lines([piece]))
        numbered = re.sub(r"(?i)^\d+\b|(?:(?<=page )|(?<=\| )|(?<=[-–] ))\d+|\d+$", "#", text)
        return None if marker_of(text) else (numbered, round(min(piece.base, height - piece.base) / 4))

    seen = Counter(one for page, height in zip(pages, heights, strict=True) for one in {key(p, height) for p in page})
    kept = []
    for page, height in zip(pages, heights, strict=True):
        ends = sorted(page, key=lambda piece: piece.base)
        numbers = [
            piece
            for piece, inner in (
                *zip(ends[:1], ends[1:2] or ends, strict=False),
                *zip(ends[-1:], ends[-2:-1], strict=False),
            )
            if isinstance(piece, Line) and _PAGE_NUMBER.fullmatch(piece.text) and key(piece, height)
            if piece is inner or abs(piece.base - inner.base) > 1.6 * piece.size
        ]
        running = [p for p in page if key(p, height) and seen[key(p, height)] >= max(2, len(pages) / 2)]
        kept.append([piece for piece in page if piece not in numbers and piece not in running])
    return kept


def _without_contents(pieces: list[_Piece]) -> Iterator[_Piece]:
    def is_entry(piece: _Piece) -> bool:
        if isinstance(piece, Table):
            return all(re.search(r"(?:^|[ .])\d+$", texts(row)[-1]) for row in piece.rows)
        return isinstance(piece, Line) and bool(re.search(r"(?:\||\. ?\. ?\.) ?\d+$", piece.text))

    is_listing = False
    for piece, following in zip(pieces, [*pieces[1:], *pieces[-1:]], strict=True):
        is_title = isinstance(piece, Line) and re.fullmatch(r"(?i)(?:\d\.? )?(?:table of )?contents", piece.text)
        is_listing = bool(is_title or is_listing) and (is_entry(piece) or is_entry(following))
        if not is_listing:
            yield piece


def _lines(pieces: Sequence[_Piece]) -> Iterator[Line]:
    for piece in pieces:
        if isinstance(piece, Table):
            yield from piece.lines
        elif isinstance(piece, Line):
            yield piece


def _elements(pieces: list[_Piece]) -> Iterator[Element]:
    joiner = Joiner(list(_lines(pieces)))
    for kind, group in groupby(pieces, type):
        same = list(group)
        yield from (one.paragraph for one in same if isinstance(one, _Picture))
        if kind is Line:
            yield from joiner.paragraphs(_lines(same))
        for table in continued([one for one in same if isinstance(one, Table)]):
            yield Grid([[joiner.paragraphs(cell) for cell in row] for row in table.rows])
