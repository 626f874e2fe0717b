"""A PDF page's characters as lines of text. A sign that has no text still leaves a mark."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdfminer.encodingdb import EncodingDB

from vtharness.documents.blocks import UNREADABLE, marker_of
from vtharness.documents.markup import Run, in_symbol_font, paragraph_of

Shape = dict[str, Any]
COLUMN_GAP = " | "

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi|cmbx|sfbx")
_LABEL = re.compile(r"^([A-Z][A-Za-z-]+(?: [A-Za-z-]+){0,3}):? \| (?!\d+$|(?:In|Ex)clu|.*\|)")
# pdfminer reads the built-in Symbol font as if it were Latin, and then knows no width for its characters.
_STANDARD_CODES = {text: chr(code) for code, text in EncodingDB.std2unicode.items()}
_STRUCK = "\t"
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "⩾": "≥", "⩽": "≤"})


@dataclass(frozen=True)
class Glyph:
    text: str
    left: float
    right: float
    base: float
    """The baseline, from the top of the page."""
    size: float
    is_bold: bool = False
    is_underlined: bool = False
    is_drawn: bool = False


@dataclass(frozen=True)
class Line:
    text: str
    left: float
    right: float
    base: float
    size: float
    is_bold: bool
    page: int
    first_word: float
    """Its width, which tells whether it would have fitted on the line before."""
    hang: float
    """Where the text after a list marker starts."""
    edge: float = 0
    """The right edge of its column or cell."""


def is_level(character: Shape) -> bool:
    """A watermark or a margin note is turned."""
    along, across = character["matrix"][:2]
    return bool(along > 0 and abs(across) < 0.1 * along)


def glyphs_of(page: Any) -> list[Glyph]:
    """Struck-out text is left out, and small drawings stand as unreadable characters."""
    rules: dict[int, list[Shape]] = {}
    for rule in (*page.lines, *page.rects):
        if rule["height"] < 1.6 < rule["width"]:
            rules.setdefault(round(rule["top"]), []).append(rule)
    found: dict[tuple[str, int, int], Glyph] = {}
    for one in filter(is_level, page.chars):
        size, left, right = (
            one["size"],
            one["x0"],
            one["x1"] + 0.55 * one["size"] * (_is_symbol(one) and not one["width"]),
        )
        base = one["bottom"] + one["y0"] - one["matrix"][5]
        # Text that is set to rise keeps its line's matrix.
        base = one["bottom"] - 0.2 * size if one["bottom"] < base - 0.1 else base
        crossing = [
            rule
            for height in range(round(base - 0.45 * size), round(base + 0.25 * size) + 1)
            for rule in rules.get(height, ())
            if rule["x0"] < (left + right) / 2 < rule["x1"]
        ]
        is_struck = any(rule["top"] < base - 0.15 * size for rule in crossing)
        is_underlined = any(rule["width"] < right - left + size for rule in crossing)
        text = _STRUCK if is_struck else _text(one)
        glyph = Glyph(text, left, right, base, size, bool(_BOLD.search(one["fontname"])), is_underlined)
        # Some writers make bold type by printing it twice.
        found[text, round(left), round(base)] = glyph
    if any(one.text == _STRUCK for one in found.values()):
        # Where changes are tracked, an underlined ">" may be an insertion and not "≥".
        found |= {
            key: replace(one, text=UNREADABLE) for key, one in found.items() if one.is_underlined and one.text in "<>"
        }
    usual = Counter(round(one.size) for one in found.values()).most_common(1)
    size = usual[0][0] if usual else 0
    drawn = {
        (round(one["x0"]), round(one["bottom"])): Glyph(
            "•"
            if max(one["width"], one["height"]) < 0.45 * size and abs(one["width"] - one["height"]) < 1
            else UNREADABLE,
            one["x0"],
            one["x1"],
            one["bottom"],
            size,
            is_drawn=True,
        )
        for one in (*page.images, *page.curves, *page.lines, *page.rects)
        if 1.6 < one["height"] < 1.5 * size and 1.6 < one["width"] < (4 if "srcsize" in one else 1) * size
        if one["object_type"] != "rect" or one["height"] < 0.45 * size
    }
    return [*found.values(), *drawn.values()]


def _is_symbol(character: Shape) -> bool:
    return bool(character["fontname"] == "Symbol")


def _text(character: Shape) -> str:
    text: str = character["text"]
    if not text or text.startswith("(cid:") or (text.strip() and "dings" in character["fontname"].lower()):
        return UNREADABLE
    if _is_symbol(character):
        return in_symbol_font(_STANDARD_CODES.get(text, text))
    if "\uf000" <= text <= "\uf0ff" and "symbol" in character["fontname"].lower():
        return in_symbol_font(text)
    return text.translate(_LIGATURES)


def rows_of(glyphs: Sequence[Glyph]) -> list[list[Glyph]]:
    """Glyphs that share a baseline, with those raised or lowered beside them, each row from left to right."""
    levels: dict[int, list[Glyph]] = {}
    for glyph in glyphs:
        levels.setdefault(round(glyph.base), []).append(glyph)
    rows: list[list[Glyph]] = []

    def weight(level: list[Glyph]) -> tuple[float, int]:
        return max(one.size * (not one.is_drawn and not one.text.isspace()) for one in level), len(level)

    for level in sorted(levels.values(), key=weight, reverse=True):
        base = level[0].base
        row = min(rows, key=lambda row: abs(row[0].base - 0.15 * row[0].size - base), default=None)
        if row and -0.35 < (row[0].base - base) / row[0].size < 0.62:
            row += level
        elif weight(level)[0]:
            rows.append(sorted(level, key=lambda one: one.text.isspace() or one.is_drawn))
    return [sorted(row, key=lambda one: one.left) for row in sorted(rows, key=lambda row: row[0].base)]


def lines_of(glyphs: Sequence[Glyph], page: int, edge: float, origin: float) -> list[Line]:
    """Measured from `origin`, the left of their column or cell."""
    return [
        replace(line, left=line.left - origin, right=line.right - origin, hang=line.hang - origin, edge=edge - origin)
        for line in (_line(row, page) for row in rows_of(glyphs))
    ]


def _line(row: list[Glyph], page: int) -> Line:
    inked = [one for one in row if not one.text.isspace()]
    size = Counter(round(one.size, 1) for one in inked).most_common(1)[0][0]
    base = Counter(round(one.base, 1) for one in inked if one.size > 0.9 * size).most_common(1)[0][0]
    runs: list[Run] = []
    starts: list[float] = []
    earlier, is_spaced = None, False
    for glyph in row:
        if glyph.text.isspace():
            earlier, is_spaced = glyph if earlier and glyph.text == _STRUCK else earlier, True
            continue
        gap = glyph.left - earlier.right if earlier else 0
        if earlier and (is_spaced or gap > 0.15 * size):
            opening = "".join(run.text for run in runs) if not starts else ""
            if opening == UNREADABLE and gap > 0.6 * size and not glyph.text.isdigit():
                runs, opening = [Run("•")], "•"
            is_marker = len(opening) == 1 or marker_of(f"{opening} Text") or re.fullmatch(r"[\d.]+", opening)
            runs.append(Run(COLUMN_GAP if gap > 2.2 * size and not is_marker else " "))
            starts.append(glyph.left)
        is_small_digit = glyph.text.isdigit() and glyph.size < 0.85 * size and glyph.base < base + 0.1
        is_raised = not glyph.is_drawn and bool(earlier) and (is_small_digit or base - glyph.base > 0.15 * size)
        runs.append(Run(glyph.text, glyph.is_bold, is_raised, glyph.is_underlined, size))
        earlier, is_spaced = glyph, False
    paragraph, left, right = paragraph_of(runs), inked[0].left, inked[-1].right
    text = _LABEL.sub(r"\1: ", paragraph.text)
    hang = starts[0] if starts and marker_of(paragraph.text) else left
    return Line(text, left, right, base, size, paragraph.is_bold, page, [*starts, right][0] - left, hang)
