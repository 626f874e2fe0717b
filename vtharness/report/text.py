"""Layout for a terminal."""

import re
import textwrap
from collections.abc import Sequence

WIDTH = 100


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)


def wrapped(text: str, indent: int = 0, label: str = "") -> str:
    lines: list[str] = []
    for line in text.split("\n"):
        lead = " " * indent + (" " * len(label) if lines else label)
        hanging = " " * (indent + len(label) + len(line) - len(line.lstrip()))
        lines.append(
            textwrap.fill(line, WIDTH, initial_indent=lead, subsequent_indent=hanging, break_on_hyphens=False)
            or lead.rstrip()
        )
    return "\n".join(lines)


def table(rows: Sequence[Sequence[object]], left: int = 1, indent: int = 2) -> str:
    """The first `left` columns are text, and the others numbers."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        " " * indent
        + "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
