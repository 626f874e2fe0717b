"""A PDF's tables: those with ruled cells, and those that only white space divides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from vtharness.documents.blocks import ends_open, marker_of
from vtharness.documents.pdf_lines import Glyph, Line, Shape, lines_of, rows_of

_Span = tuple[float, float]


@dataclass
class Table:
    base: float
    rows: list[list[list[Line]]]

    @property
    def lines(self) -> list[Line]:
        return [line for row in self.rows for cell in row for line in cell]


def texts(row: list[list[Line]]) -> list[str]:
    return [" ".join(line.text for line in cell) for cell in row]


def ruled(page: Any, glyphs: list[Glyph]) -> tuple[list[Table], list[Glyph]]:
    """The tables, and the glyphs outside them."""
    found = []
    for table in page.filter(_is_not_shading).find_tables():
        if max(len(row.cells) for row in table.rows) > 1:
            rows = [[_cell(glyphs, box, page.page_number) for box in row.cells] for row in table.rows]
            # Double rules make extra columns, which hold nothing.
            used = [place for place in range(len(rows[0])) if any(row[place] for row in rows)]
            spans = [sum(map(bool, row.cells)) == 1 and bool(row.cells[0]) for row in table.rows]
            kept = [row[:1] if span else [row[place] for place in used] for row, span in zip(rows, spans, strict=True)]
            found += [Table(table.bbox[1], kept)] * bool(used)
            glyphs = [one for one in glyphs if not any(_is_in(one, box) for box in table.cells)]
    return found, glyphs


def _is_not_shading(shape: Shape) -> bool:
    return shape["object_type"] not in ("rect", "curve") or shape["stroke"] or min(shape["width"], shape["height"]) < 3


def _is_in(glyph: Glyph, box: Sequence[float]) -> bool:
    return box[0] <= (glyph.left + glyph.right) / 2 < box[2] and box[1] <= glyph.base - 0.3 * glyph.size < box[3]


def _cell(glyphs: Sequence[Glyph], box: Sequence[float] | None, page: int) -> list[Line]:
    return lines_of([one for one in glyphs if _is_in(one, box)], page, box[2] - 5, box[0]) if box else []


def lines_and_tables(glyphs: list[Glyph], page: int, edge: float, origin: float) -> list[Line | Table]:
    """Neighbouring rows through which a strip of white runs are a table."""
    found: list[Line | Table] = []
    rows = rows_of(glyphs)
    while rows:
        count, starts = _extent(rows)
        if count:
            found.append(_table(rows[:count], starts, page, edge))
        else:
            found += lines_of(rows[0], page, edge, origin)
        del rows[: count or 1]
    return found


def _inked(row: Sequence[Glyph]) -> list[Glyph]:
    return [one for one in row if not one.text.isspace()]


def _base(row: Sequence[Glyph]) -> float:
    return max(_inked(row), key=lambda one: one.size).base


def _columns(rows: Sequence[Sequence[Glyph]], gap: float) -> list[_Span]:
    """The stretches that have ink, with list markers joined to their text."""
    spans: list[_Span] = []
    for one in sorted((one for row in rows for one in _inked(row)), key=lambda one: one.left):
        if spans and one.left - spans[-1][1] < gap:
            spans[-1] = spans[-1][0], max(spans[-1][1], one.right)
        else:
            spans.append((one.left, one.right))
    for place in reversed(range(len(spans) - 1)):
        left, right = spans[place]
        words = {"".join(one.text for one in _inked(row) if left <= one.left < right) for row in rows} - {""}
        if all(marker_of(f"{word} Text") or (len(word) == 1 and not word.isalnum()) for word in words):
            spans[place : place + 2] = [(left, spans[place + 1][1])]
    return spans


def _extent(rows: list[list[Glyph]]) -> tuple[int, list[float]]:
    """How many of these rows make a table, if the first begins one, and where its columns start."""
    size = max(one.size for one in _inked(rows[0]))
    columns, count, filled = _columns(rows[:1], 0.9 * size), 1, 1
    while len(columns) > 1 and count < len(rows):
        row, grown = rows[count], _columns(rows[: count + 1], 0.75 * size)
        step, inked = _base(row) - _base(rows[count - 1]), _inked(row)
        if len(grown) < len(columns) or step > 3 * size or max(one.size for one in inked) > 1.08 * size:
            break
        is_first_only = inked[-1].right < grown[1][0]
        if is_first_only and (step > 1.5 * size or not _wraps(rows[count - 1], row, grown[1][0])):
            break
        filled += not is_first_only
        columns, count = grown, count + 1
    return (count, [left for left, _ in columns]) if filled > 1 else (0, [])


def _wraps(above: Sequence[Glyph], row: Sequence[Glyph], second: float) -> bool:
    """Whether a row's first column goes on with the one above."""
    earlier, text = ("".join(one.text for one in each if one.left < second - 1).strip() for each in (above, row))
    return not text or text[0].islower() or text[0] == "(" or ends_open(earlier)


def _table(rows: list[list[Glyph]], starts: list[float], page: int, edge: float) -> Table:
    steps = [_base(row) - _base(above) for above, row in pairwise(rows)]
    is_spaced = max(steps) > min(steps) + 1.5 and min(steps) < 1.5 * rows[0][0].size
    groups = [list(rows[0])]
    for above, row, step in zip(rows, rows[1:], steps, strict=False):
        has_first = _inked(row)[0].left < starts[1] - 1
        if has_first and ((is_spaced and step > min(steps) + 1.5) or not _wraps(above, row, starts[1])):
            groups.append([])
        groups[-1] += row
    columns = []
    for left, right in pairwise([*(start - 1 for start in starts), edge + 8]):
        cells = [
            lines_of([one for one in group if left <= one.left < right], page, right - 8, left) for group in groups
        ]
        # Where text is seen to wrap, the longest line shows the column's edge.
        if any(line.text[0].islower() for cell in cells for line in cell[1:]):
            widest = max(line.right for cell in cells for line in cell)
            cells = [[replace(line, edge=widest) for line in cell] for cell in cells]
        columns.append(cells)
    return Table(_base(rows[0]), [list(row) for row in zip(*columns, strict=True)])


def continued(tables: list[Table]) -> list[Table]:
    """A table that goes on over the page is one table, without its repeated header, and so is a row."""
    found: list[Table] = []
    for table in tables:
        if (
            not found
            or found[-1].lines[-1].page == table.lines[0].page
            or len(table.rows[0]) != len(found[-1].rows[-1])
        ):
            found.append(table)
            continue
        header, (first, *others) = found[-1].rows[0], table.rows
        if texts([cell[: len(title)] for cell, title in zip(first, header, strict=False)]) == texts(header):
            first = [cell[len(title) :] for cell, title in zip(first, header, strict=False)]
        rows = [first, *others] if any(first) else others
        if rows and (not all(rows[0]) or texts(rows[0])[0][:1].islower()):
            found[-1].rows[-1] = [one + more for one, more in zip(found[-1].rows[-1], rows.pop(0), strict=False)]
        found[-1].rows += rows
    return found
