"""What every format is read into, and how that is written as the Markdown that `blocks` reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from vtharness.documents.blocks import BOLD_LEVEL, UNREADABLE, ends_open, marker_of

# The Symbol font draws these for Latin-1 characters, which Word stores as they are or moved up by 0xF000.
_SYMBOL_FONT = dict(zip("³£¹±´»·®°-abgdkmD", "≥≤≠±×≈•→°-αβγδκµΔ", strict=True))
_SAME_IN_SYMBOL_FONT = frozenset(" 0123456789<>=+()[]/.,:;%≥≤≠×≈•→−αβγδκµμΔ\t\n\xa0")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})*(?=\.?\s)")
_SAME_INDENT = 5
_HEADING_WORDS = 14


@dataclass(frozen=True)
class Run:
    """Characters in one style."""

    text: str
    is_bold: bool = False
    is_raised: bool = False
    is_underlined: bool = False
    size: float = 0


@dataclass
class Paragraph:
    text: str
    marker: str = ""
    """Of a real list item. One that was typed is part of the text."""
    indent: float = 0
    """In points."""
    level: int = 0
    """Of a heading."""
    is_bold: bool = False
    size: float = 0
    page: int = 0
    doubt: str = ""
    """Why a person must look at it."""


Row = list[list[Paragraph]]


@dataclass
class Grid:
    """A row with a single cell spans the table."""

    rows: list[Row] = field(default_factory=list)


Element = Paragraph | Grid


def in_symbol_font(text: str) -> str:
    plain = (chr(ord(one) - 0xF000) if "\uf000" <= one <= "\uf0ff" else one for one in text)
    return "".join(_SYMBOL_FONT.get(one, one if one in _SAME_IN_SYMBOL_FONT else UNREADABLE) for one in plain)


def paragraph_of(runs: Iterable[Run]) -> Paragraph:
    runs = [run for run in runs if run.text]
    text = ""
    for (is_raised, is_underlined), group in groupby(runs, lambda run: (run.is_raised, run.is_underlined)):
        part = "".join(run.text for run in group)
        if is_underlined and part.strip() in ("<", ">"):
            part = part.replace("<", "≤").replace(">", "≥")
        text += _raised(part, text) if is_raised else part
    inked = [run for run in runs if run.text.strip(" \t\n\xa0:") and not run.is_raised]
    text = re.sub(r"^(\s*)[\ue000-\uf8ff](?=\s+[^\s\d])", r"\1•", text)
    return Paragraph(
        re.sub(r"[\ue000-\uf8ff\ufffd\0-\x08\x0e-\x1f]+", UNREADABLE, text),
        is_bold=bool(inked) and all(run.is_bold for run in inked),
        size=min((run.size for run in inked), default=0),
    )


def _raised(part: str, before: str) -> str:
    """A power keeps a caret, so 10⁹ is never 109. Numbers after a word and its stop cite a reference."""
    said = part.strip()
    if said in ("", "st", "nd", "rd", "th", "®", "™"):
        return part
    if re.search(r"[^\d\s][.,;:]$", before) and re.fullmatch(r"\[?\d[\d,–\s-]*\]?", said):
        return part.removeprefix(part.rstrip())
    return "^" + part.lstrip()


def markdown(elements: Sequence[Element]) -> str:
    opened = [one for element in elements for one in _opened(element)]
    _find_headings([one for one in opened if isinstance(one, Paragraph)])
    parts: list[str] = []
    for is_table, group in groupby(opened, lambda one: isinstance(one, Grid)):
        same = list(group)
        parts += [_table(one) for one in same if isinstance(one, Grid)]
        parts += [] if is_table else [_paragraphs([one for one in same if isinstance(one, Paragraph)], "\n\n")]
    return "\n\n".join(parts).strip("\n")


def flattened(elements: Iterable[Element]) -> list[Paragraph]:
    """For a table inside a cell, whose rows become lines."""
    found: list[Paragraph] = []
    for element in (one for each in elements for one in _opened(each)):
        if isinstance(element, Paragraph):
            found.append(element)
        else:
            lines = (" | ".join(" ".join(one.text for one in cell) for cell in row) for row in element.rows)
            found += map(Paragraph, lines)
    return found


def _opened(element: Element) -> Iterator[Element]:
    """A box, or a band across a table, is ordinary text."""
    if isinstance(element, Paragraph):
        yield from [element] * bool(element.text.strip())
        return
    header: list[Row] = []
    rows = [[[one for one in cell if one.text.strip()] for cell in row] for row in element.rows]
    for is_band, group in groupby(filter(any, rows), lambda row: len(row) == 1):
        same = list(group)
        if is_band:
            yield from (paragraph for (cell,) in same for paragraph in cell)
        elif all(one.is_bold for cell in same[0] for one in cell):
            header = same[:1]
            yield from [Grid(same)] * (len(same) > 1 or len(rows) == 1)
        else:
            yield Grid(header + same)


def _find_headings(paragraphs: list[Paragraph]) -> None:
    """Short paragraphs that are larger than the rest, or bold, rank below the headings that a style names."""
    sizes: dict[float, int] = {}
    for one in paragraphs:
        sizes[one.size] = sizes.get(one.size, 0) + len(one.text) * (not one.level)
    usual = max(sizes, key=lambda size: sizes[size], default=0)
    ranks: dict[int, tuple[float, int]] = {}
    for place, one in enumerate(paragraphs):
        text = " ".join(f"{one.marker} {one.text}".split())
        number = _SECTION_NUMBER.match(text)
        is_larger = bool(usual) and one.size > usual * 1.08
        is_subsection = bool(number and "." in number[0])
        stands_out = is_larger or (one.is_bold and len(text.split()) <= _HEADING_WORDS + 6 * is_subsection)
        if one.level or one.doubt or not stands_out or (marker_of(text) and not number):
            continue
        # What could be a rule stays text, since a heading is never read as one.
        name = text[number.end() :] if number else text
        if re.search(r"[<>≤≥=]|\.$", name) or len(name.split()) > 2 * _HEADING_WORDS:
            continue
        if not (is_larger or is_subsection) and re.search(r"[,;]$|:\s*\S|\b[1-9]|\n", one.text.strip()[-len(name) :]):
            continue
        if is_larger or (number and not _is_among_items(paragraphs, place)):
            ranks[place] = (-round(one.size) * is_larger, number[0].count(".") if number else 0)
        elif not number:
            one.level = BOLD_LEVEL
    styled = max((one.level for one in paragraphs if one.level < BOLD_LEVEL), default=0)
    order = sorted(set(ranks.values()))
    for place, rank in ranks.items():
        paragraphs[place].level = min(styled + 1 + order.index(rank), BOLD_LEVEL)


def _is_among_items(paragraphs: Sequence[Paragraph], place: int) -> bool:
    """A bold "2. Warfarin" is an item, not a section, if its list has a plain item or starts under a label."""

    def number(one: Paragraph) -> int:
        found = re.match(r"(\d+)[.)]\s", f"{one.marker} {one.text}".strip())
        return int(found[1]) if found else -9

    own = paragraphs[place]
    if number(own) < 0:
        return False
    earlier, later = paragraphs[max(place - 1, 0)], paragraphs[min(place + 1, len(paragraphs) - 1)]
    if number(own) == 1 and re.search(r"(?i)(?::|criteria)\s*$", earlier.text):
        return True
    if number(earlier) == number(own) - 1 and not earlier.level and (earlier.is_bold or number(later) != 1):
        return earlier.is_bold or bool(later is own or later.is_bold or number(later) == number(own) + 1)
    return number(later) == number(own) + 1


def _table(grid: Grid) -> str:
    width = max(map(len, grid.rows))
    lines = []
    for row in grid.rows:
        cells = [_paragraphs([replace(one, page=0, level=0) for one in cell], "\n") for cell in row]
        cells = [cell.replace("|", r"\|").replace("\n", "<br>") for cell in cells] + [""] * (width - len(row))
        page = next((one.page for cell in row for one in cell), 0)
        lines.append(f"| {' | '.join(cells)} |" + f"<!-- page {page} -->" * bool(page))
    return "\n".join([lines[0], "|" + "---|" * width, *lines[1:]])


def _paragraphs(paragraphs: Sequence[Paragraph], between: str) -> str:
    written = ""
    items: list[float] = []
    previous = ""
    for one in paragraphs:
        first, *others = [" ".join(line.split()) for line in one.text.strip().split("\n")]
        is_item = not one.level and bool(one.marker or marker_of(first))
        lead = re.match(r"[ \t\xa0]*", one.text)
        indent = one.indent + 3 * len(lead[0].expandtabs(8) if lead else "")
        goes_on = not (is_item or one.level or one.doubt) and _goes_on(
            previous, first, bool(items) and indent > items[-1]
        )
        if not goes_on:
            may_be_under = not is_item and not one.level and not first.endswith(":")
            while items and indent < items[-1] + (-_SAME_INDENT if may_be_under and indent > 0 else _SAME_INDENT):
                items.pop()
        if one.level or one.doubt:
            items, first, others = [], " ".join([first, *others]), []
        margin = "    " * len(items)
        opening = f"{'#' * one.level} " * bool(one.level) + f"{one.marker} " * bool(one.marker)
        marks = f"<!-- page {one.page} -->" * bool(one.page) + f"<!-- ask: {one.doubt} -->" * bool(one.doubt)
        written += (" " if goes_on else between * bool(written) + margin + opening) + _escaped(first)
        written += marks * (not goes_on)
        for line in others:
            is_under = is_item and (one.marker or not marker_of(line))
            written += f"\n{margin}{'    ' * bool(is_under)}{_escaped(line)}"
        items += [indent] * is_item
        previous = "" if one.level else [first, *others][-1]
    return written


def names_a_side(line: str) -> bool:
    """Such a line is never joined to the one before, or its criteria would change sides."""
    return bool(re.match(r"(?:Key )?(?:In|Ex|IN|EX)(?i:clu)", line))


def _goes_on(previous: str, line: str, is_under_an_item: bool) -> bool:
    """People end a line with Enter in the middle of a sentence."""
    if not previous or previous.endswith((".", ":", ";", "--", "==")) or line == UNREADABLE:
        return False
    if ends_open(previous) and previous[-1] != ",":
        return not line[0].isupper() or (len(previous) > 55 and not names_a_side(line) and line[-1] != ":")
    is_unfinished = len(previous) > 55 or previous[-1] == "," or previous.count("(") > previous.count(")")
    return is_unfinished and (line[0].islower() or line[0] == "(" or (is_under_an_item and line[0].isdigit()))


def _escaped(text: str) -> str:
    """So that nothing in it is taken for markup."""
    text = re.sub(r"[\\`]|(?<!^)\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|~(?=~)|&(?=#?\w+;)|\](?=[(:])", r"\\\g<0>", text)
    return re.sub(r"<(?=[A-Za-z!/][^<>]*>|!--)", "&lt;", re.sub(r"^(?:>|#(?!#))", r"\\\g<0>", text))
