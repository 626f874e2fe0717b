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
_NUMBERING = re.compile(r"(?i)(?:no\.?|#|id|number|item)?")
_SAME = re.compile(r"(?i)(?:the )?same(?: as [\w ]+)?\.?")
_PLAIN_TITLES = frozenset(
    """criterion criteria inclusion exclusion reason reasons for of or and the definition defined as by description
    details detail specification wording statement text rule requirement condition name label item domain category
    concept variable characteristic window time timing when assessment assessed look back lookback period arm group
    cohort strategy treatment drug drugs medication medications medicine medicines ingredient ingredients exposure
    intervention code codes test analyte laboratory lab measure measurement statistic summary value values used
    threshold limit range unit units source record recorded type evidence operational how identified outcome horizon
    follow up eligibility what event qualifying which""".split()
)
_SIDES = {"inclusion": "I1", "exclusion": "E1"}


@dataclass
class Label:
    """Opens a section, as a row's first cell does."""

    topic: Topic
    text: str


@dataclass
class Unplaced:
    """Text that may bear on the criteria, in a column that cannot be read with them."""

    text: str


def as_blocks(rows: list[list[str]], within: Topic) -> list[Block | Label | Unplaced]:
    header = [plain_cell(cell) for cell in rows[0]]
    topics = [_topic(plain_cell(row[0])) for row in rows]
    if {"inclusion", "exclusion"} <= set(map(topic_of_label, header)):
        columns = [
            (title, row[place]) for place, title in enumerate(header) if topic_of_label(title) for row in rows[1:]
        ]
        others = [title for title in header if not topic_of_label(title) and not _NUMBERING.fullmatch(title)]
        listed = [block for title, cell in columns for block in _cell(title, cell, within, is_one_of_several=True)]
        return [*listed, *(Unplaced(f"The column {title}") for title in others)]
    named = set(topics[1:]) - {None}
    lists_arms = named <= {"arms"} and (within == "arms" or len(header) > 2)
    lists_criteria = named <= set(_SIDES) and len(header) > 2
    if named and 2 * sum(map(bool, topics[1:])) >= len(rows) - 1 and not lists_arms and not lists_criteria:
        blocks: list[Block | Label | Unplaced] = []
        for row in rows[0 if topics[0] and len(header[-1].split()) > 3 else 1 :]:
            label = plain_cell(row[0])
            cell, extra = _specification(header[1:], row[1:])
            above = next((one.topic for one in reversed(blocks) if isinstance(one, Label)), within)
            blocks += _cell(label, cell, above, not label or topics.count(_topic(label)) > 1)
            if (_topic(label) or above) in CRITERIA:
                blocks += map(Unplaced, extra)
        return [*blocks, Label(within, "")]
    items = [_row(header, [plain_cell(cell) for cell in row], within) for row in rows[1:]]
    sides = {side for title in header for side in _SIDES if re.search(rf"(?i){side[:5]}", title)}
    opened = [Label(topic_of_heading(side), "") for side in sides if len(sides) == 1]
    return [*opened, *filter(None, items), Label(within, "")]


def _specification(titles: list[str], cells: list[str]) -> tuple[str, list[str]]:
    """The cell to read, and any other that might matter. Beside a target trial's column, its emulation is read."""
    said = [(title, cell) for title, cell in zip(titles, cells, strict=False) if cell and not _SAME.fullmatch(cell)]
    said = [(title, cell) for title, cell in said if not _is_commentary(title)] or said
    if said and re.search(r"(?i)emulat|observational|implement", said[-1][0]):
        return said[-1][1], []
    return said[0][1] if said else "", [cell for _, cell in said[1:]]


def _topic(label: str) -> Topic | None:
    if side := re.fullmatch(r"([IE])\d+", label):
        return "inclusion" if side[1] == "I" else "exclusion"
    bare = re.sub(r"\s+(?:\d+|[A-E])$", "", label)
    return topic_of_label(bare) or ("arms" if ROLE.fullmatch(label) or bare.lower() in ("arm", "group") else None)


def _is_commentary(title: str) -> bool:
    return bool(re.search(r"(?i)^(?:rationale|reason|why|justification)$", title))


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
    """One arm, criterion or outcome, spread over columns. A title that could change a cell's meaning is kept."""
    marker, text, count = "-", "", 0
    for title, cell in zip(header, cells, strict=False):
        numbered = _ID.fullmatch(cell)
        short = "" if _NUMBERING.fullmatch(title) else _SHORT_SIDES.get(cell.lower().rstrip("."), "")
        if side := _SIDES.get(topic_of_label(cell) or short):
            marker = side
        elif numbered and not text and (within != "arms" or len(cells) > 2):
            marker = cell if numbered["side"] else marker
        elif within == "arms" and ROLE.fullmatch(cell) and len(cells) > 2:
            continue
        elif cell.strip("-–— ") and cell.lower() != "n/a" and not (text and _is_commentary(title)):
            cell = cell.rstrip(".")
            if re.search(r"(?i)missing|no value|unknown", title):
                cell = f"({title}: {cell})"
            elif set(re.findall(r"[a-z]+", title.lower())) - _PLAIN_TITLES:
                cell = f"{title} {cell}"
            is_attached = cell[0] == "(" or title.lower() in ("unit", "units")
            text += ("" if not text else " " if is_attached else ": " if count == 1 else ", ") + cell
            count += 1
    return Text(text, marker) if text else None
