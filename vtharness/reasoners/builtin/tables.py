"""A protocol's tables as labels and list items, so that they read like the rest of it."""

import re
from dataclasses import dataclass

from vtharness.documents.blocks import Block, Text, plain_cell, read_blocks
from vtharness.reasoners.builtin.arms import ROLE
from vtharness.reasoners.builtin.titles import CRITERIA, Topic, topic_of_heading, topic_of_label

_ID = re.compile(r"(?:(?P<side>[IE])(?:C|NC|XC)?[- ]?)?\d{1,3}[.)]?|[a-z][.)]?", re.IGNORECASE)
_SHORT_SIDES = dict.fromkeys(("i", "in", "inc", "incl"), "inclusion") | dict.fromkeys(
    ("e", "ex", "exc", "excl", "out"), "exclusion"
)
_SIDES = {"inclusion": "I1", "exclusion": "E1"}


@dataclass
class Label:
    """Opens a section, as a row's first cell does."""

    topic: Topic
    text: str


def as_blocks(rows: list[list[str]], within: Topic) -> list[Block | Label]:
    header = [plain_cell(cell) for cell in rows[0]]
    topics = [_topic(plain_cell(row[0])) for row in rows]
    if {"inclusion", "exclusion"} <= set(map(topic_of_label, header)):
        columns = [
            (title, row[place]) for place, title in enumerate(header) if topic_of_label(title) for row in rows[1:]
        ]
        return [block for title, cell in columns for block in _cell(title, cell, within, is_one_of_several=True)]
    named = set(topics[1:]) - {None}
    lists_arms = named <= {"arms"} and (within == "arms" or len(header) > 2)
    lists_criteria = named <= set(_SIDES) and len(header) > 2
    if named and 2 * sum(map(bool, topics[1:])) >= len(rows) - 1 and not lists_arms and not lists_criteria:
        blocks: list[Block | Label] = []
        # Beside a target trial's own column stands its emulation, unless that only says "same".
        for row in rows[0 if topics[0] and len(header[-1].split()) > 3 else 1 :]:
            label = plain_cell(row[0])
            cells = [
                cell for cell, title in zip(row[1:], header[1:], strict=False) if cell and not _is_commentary(title)
            ]
            cells = [cell for cell in cells if not re.fullmatch(r"(?i)(?:the )?same(?: as [\w ]+)?\.?", cell)]
            several = not label or topics.count(_topic(label)) > 1
            blocks += _cell(
                label,
                cells[-1] if cells else "",
                next((one.topic for one in reversed(blocks) if isinstance(one, Label)), within),
                several,
            )
        return [*blocks, Label(within, "")]
    items = [_row(header, [plain_cell(cell) for cell in row], within) for row in rows[1:]]
    sides = {topic for title in header if (topic := topic_of_heading(title)) in _SIDES and not re.search("[/?]", title)}
    return [*(Label(side, "") for side in sides if len(sides) == 1), *filter(None, items), Label(within, "")]


def _topic(label: str) -> Topic | None:
    if side := re.fullmatch(r"([IE])\d+", label):
        return "inclusion" if side[1] == "I" else "exclusion"
    bare = re.sub(r"\s+(?:\d+|[A-E])$", "", label)
    return topic_of_label(bare) or ("arms" if ROLE.fullmatch(label) or bare.lower() in ("arm", "group") else None)


def _is_commentary(title: str) -> bool:
    return bool(re.search(r"(?i)rationale|reason|why|justif", title))


def _cell(label: str, cell: str, above: Topic, is_one_of_several: bool) -> list[Block | Label]:
    """An empty label continues the row above."""
    topic = _topic(label) or topic_of_heading(label) if label else above
    lines = [line for line in cell.split("\n") if line.strip()]
    if lines and topic == "other" and label:
        lines[0] = f"{label}: {lines[0]}"
    if any(isinstance(block, Text) and block.marker for block in read_blocks(cell)):
        return [*[Label(topic, label)] * bool(label), *read_blocks("\n".join(lines))]
    if topic in CRITERIA and (is_one_of_several or len(lines) > 1):
        lines = [line if topic_of_label(line.partition(":")[0]) else f"- {line}" for line in lines]
    return [*[Label(topic, label)] * bool(label), *read_blocks("\n\n".join(lines))]


def _row(header: list[str], cells: list[str], within: Topic) -> Text | None:
    """One arm, criterion or outcome, spread over columns."""
    marker = "-"
    kept: list[str] = []
    for title, cell in zip(header, cells, strict=False):
        numbered = _ID.fullmatch(cell)
        is_of_sides = not re.search(r"(?i)^(?:no\.?|#|id|number|item)?$", title)
        if side := _SIDES.get(
            topic_of_label(cell) or (_SHORT_SIDES.get(cell.lower().rstrip("."), "") if is_of_sides else "")
        ):
            marker = side
        elif numbered and not kept and (within != "arms" or len(cells) > 2):
            marker = cell if numbered["side"] else marker
        elif within == "arms" and ROLE.fullmatch(cell) and len(cells) > 2:
            continue
        elif cell.strip("-–— ") and cell.lower() != "n/a" and not _is_commentary(title):
            is_policy = re.search(r"(?i)missing|no value|unknown", title)
            kept.append(f"({title}: {cell.rstrip('.')})" if is_policy else cell.rstrip("."))
    if not kept:
        return None
    return Text(
        kept[0]
        + "".join((" " if cell[0] == "(" else ", " if place else ": ") + cell for place, cell in enumerate(kept[1:])),
        marker,
    )
