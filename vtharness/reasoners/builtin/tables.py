"""A protocol's tables as labels and list items, so that they read like the rest of it."""

import re
from dataclasses import dataclass, replace

from vtharness.contracts.outline import AMONG_CRITERIA
from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Block, Table, Text, plain_cell, read_blocks
from vtharness.reasoners.builtin.arms import ROLE
from vtharness.reasoners.builtin.columns import choose, sets_trial_beside_emulation
from vtharness.reasoners.builtin.titles import CRITERIA, DESIGN, Topic, topic_of_heading, topic_of_label

_ID = Regex(r"(?:(?P<side>[IE])(?:C|NC|XC)?[- ]?)?\d{1,3}[.)]?|[a-z][.)]?", re.IGNORECASE)
_SHORT_SIDES = dict.fromkeys(("i", "in", "inc", "incl"), "inclusion") | dict.fromkeys(
    ("e", "ex", "exc", "excl", "out"), "exclusion"
)
_NUMBERING = Regex(r"(?i)(?:no\.?|#|id|number|item)?")
_PLAIN_TITLES = frozenset(
    """criterion criteria inclusion exclusion reason reasons for of or and the definition defined as by description
    details detail specification wording statement text rule requirement condition name label item domain category
    concept variable variables covariate covariates characteristic
    window time timing when assessment assessed look back lookback period arm group
    cohort strategy treatment drug drugs medication medications medicine medicines ingredient ingredients exposure
    intervention code codes test analyte laboratory lab measure measurement statistic summary value values used
    threshold limit range unit units source record recorded type evidence operational how identified outcome horizon
    follow up eligibility what event qualifying which""".split()
)
_COLUMN_TITLES = frozenset("protocol component element target trial emulation study summary content role".split())
_JOINING = frozenset("for of or and the as by up used".split())
_SIDES = {"inclusion": "I1", "exclusion": "E1"}


@dataclass
class Label:
    """Opens a section, as a row's first cell does."""

    topic: Topic
    text: str


@dataclass
class Unplaced:
    """Text that may bear on the study, in a column that cannot be read with the others."""

    text: str
    doubt: str = ""
    is_only_listed: bool = False
    """Its text then names what is not read."""


def as_blocks(table: Table, within: Topic) -> list[Block | Label | Unplaced]:
    rows, pages = table.rows, table.pages
    if not _is_header([plain_cell(cell) for cell in rows[0]], within):
        rows, pages = [[""] * len(rows[0]), *rows], [0, *pages]
    header = [plain_cell(cell) for cell in rows[0]]
    topics = [_topic(plain_cell(row[0])) for row in rows]
    if {"inclusion", "exclusion"} <= set(map(topic_of_label, header)):
        columns = [
            _on_page(_cell(title, row[place], within, is_one_of_several=True), page)
            for place, title in enumerate(header)
            if topic_of_label(title)
            for row, page in zip(rows[1:], pages[1:], strict=True)
        ]
        others = [title for title in header if not topic_of_label(title) and not _NUMBERING.fullmatch(title)]
        listed = [block for cell in columns for block in cell]
        return [*listed, *(Unplaced(f"The column {title}") for title in others)]
    named = set(topics[1:]) - {None}
    lists_arms = named <= {"arms"} and (within == "arms" or len(header) > 2)
    lists_criteria = named <= set(_SIDES) and len(header) > 2
    lists_parts = 2 * sum(map(bool, topics[1:])) >= len(rows) - 1 and not lists_arms and not lists_criteria
    if (named and lists_parts) or sets_trial_beside_emulation(header[1:]):
        blocks: list[Block | Label | Unplaced] = []
        unread: dict[str, list[str]] = {}
        for row, page in zip(rows[1:], pages[1:], strict=True):
            label = plain_cell(row[0])
            above = next((one.topic for one in reversed(blocks) if isinstance(one, Label)), within)
            topic = _topic(label) or topic_of_heading(label) if label else above
            choice = choose(header[1:], row[1:], topic in CRITERIA, (_topic(label) or above) in (*CRITERIA, *DESIGN))
            cell = choice.cell
            if within == "outcome" and label and topic_of_label(header[0]) == within and not _topic(label):
                blocks += [Label(within, ""), Text(f"{label}: {plain_cell(cell)}", "-", page=page)]
            else:
                blocks += _on_page(_cell(label, cell, above, not label or topics.count(_topic(label)) > 1), page)
            lead = f"{AMONG_CRITERIA} " * (topic in CRITERIA)
            blocks += [Unplaced(text, doubt and lead + doubt) for text, doubt in choice.asked]
            for title in choice.unread:
                unread.setdefault(title, []).append(label)
        for title, labels in unread.items():
            where = "; ".join(dict.fromkeys(filter(None, labels)))
            blocks.append(Unplaced(f'the column "{title}"' + f" ({where})" * bool(where), is_only_listed=True))
        return [*blocks, Label(within, "")]
    items = [_row(header, [plain_cell(cell) for cell in row], within) for row in rows[1:]]
    sides = {side for title in header for side in _SIDES if re.search(rf"(?i){side[:5]}", title)}
    # Elsewhere, a column "Excluded" is about the table's own rows.
    is_of_criteria = within in CRITERIA or re.search(r"(?i)clusion|criteri", " ".join(header))
    opened = [Label(topic_of_heading(side), "") for side in sides if len(sides) == 1 and is_of_criteria]
    placed = [replace(item, page=page) for item, page in zip(items, pages[1:], strict=True) if item]
    return [*opened, *placed, Label(within, "")]


def _is_header(cells: list[str], within: Topic) -> bool:
    """Word's tables need no header, and a first row that was taken for one would be lost."""
    said = [set(re.findall(r"[a-z]+", cell.lower())) for cell in cells]
    if _ID.fullmatch(cells[0]) or re.search(r"[<>≤≥]", " ".join(cells)):
        return False
    if _topic(cells[0]) and not all(topic_of_label(cell) for cell in cells[1:]):
        is_titled = any(words and words <= _PLAIN_TITLES | _COLUMN_TITLES for words in said[1:])
        return len(cells[-1].split()) <= 3 and (is_titled or len(cells) > 2)
    is_titled = any(words & (_PLAIN_TITLES | _COLUMN_TITLES) - _JOINING and len(words) < 5 for words in said)
    return within not in (*CRITERIA, "arms") or (is_titled and not re.search(r"\d", " ".join(cells[:2])))


def _on_page(blocks: list[Block | Label], page: int) -> list[Block | Label]:
    return [replace(one, page=page) if isinstance(one, Text) else one for one in blocks]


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
            elif within == "analysis" and text and re.search(r"(?i)window|timing|period|look.?back", title):
                cell = f"({cell})"
            elif set(re.findall(r"[a-z]+", title.lower())) - _PLAIN_TITLES:
                cell = f"{title} {cell}"
            is_attached = cell[0] == "(" or title.lower() in ("unit", "units")
            text += ("" if not text else " " if is_attached else ": " if count == 1 else ", ") + cell
            count += 1
    return Text(text, marker) if text else None
