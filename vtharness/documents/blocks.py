"""Markdown or plain text as headings, tables, paragraphs and nested list items.

markdown-it finds headings, tables and inline markup. Lists are read here, line by line, because protocols also
use markers that Markdown does not know ("a.", "(ii)", "E3.", "•") and indent freely.
"""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from vtharness.contracts import limits
from vtharness.contracts.regex import Regex

# Stands for a picture, or a character that the file does not name. No sentence that has one is accepted.
UNREADABLE = "\ufffd"
# A heading that is only bold, so its rank among the others is unknown.
BOLD_LEVEL = 6

# The comments that the readers of other formats leave on a line.
_MARK = Regex(r"<!-- (?:page (\d{1,6})|ask: ([^<>\n]+)) -->")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("code")
_LAYOUT = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "inline", "text_join"])
_MAY_BE_MARKUP = Regex(r"[*_`~<&\\\[\x00]")
_MARKER = Regex(
    r"""(?P<bullet>[-*+–—o](?=\s)|-(?=[A-Z][a-z])|[•◦▪‣·●○■])\s*
      | \**(?: (?P<id>(?:[IE]C?|INC|EXC|(?:In|Ex)clusion(?:[ ]criterion)?)[-\s]?\d{1,3})
               \**(?:[.):]\**\s*|\s+[-–—]\s+|\s+)
             | (?P<number>\(?\d{1,3}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+(?=\s+[A-Z]))\**\s+
             | (?P<letter>\(?(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})[.)])\**\s+ )""",
    re.VERBOSE,
)
_ENDS_OPEN = Regex(
    r"(?:[,(/<>=≤≥-]|\b(?:an?|the|of|or|and|in|on|at|to|by|for|with|from|than|any|no|is|are|was|first|recent|latest"
    r"|lowest|highest|mean|before|after|between|whose|all|every|last|prior|previous))$",
    re.IGNORECASE,
)
_WRAPPED = 78
_MONTH = Regex(r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? \d")
# A full stop with the numbers of its references, as in "was used.14 The" and "was used.[3,4]".
_NUMBERS = r"\d{1,3}(?:[,–-] ?\d{1,3}){0,9}"
_CITED = Regex(
    rf"(?<=[a-z]{{4}}|...\))\.(?:{_NUMBERS}(?= [A-Z][a-z ])"
    rf"|(?:\[{_NUMBERS}\]|<sup>{_NUMBERS}</sup>|\^{_NUMBERS}\^?)(?= [A-Z]|$))"
)
# At a paragraph's end no capital confirms it, so it must close a sentence, and follow nothing that a number continues.
_CITED_LAST = Regex(rf"(?<=[a-z]{{4}}|..[^\d\s]\))\.{_NUMBERS}$")
_TAKES_A_NUMBER = Regex(r"(?i)(?:\b(?:approx|codes?|item|version|table|figure|section|than|below|least)|[./_]\w+)$")
_SENTENCE_END = Regex(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bSt)(?<!\bal)(?<=[^\s.])[.!?]\s+(?=[A-Z(\d])")


@dataclass
class Heading:
    level: int
    text: str
    page: int = 0


@dataclass
class Table:
    rows: list[list[str]]
    pages: list[int] = field(default_factory=list)
    """Of each row."""


@dataclass
class Text:
    """A paragraph, or with a `marker` a list item."""

    text: str
    marker: str = ""
    indent: int = 0
    children: list["Text"] = field(default_factory=list)
    page: int = 0
    doubt: str = ""
    """Why a person must look at it, wherever it stands."""

    def whole(self) -> str:
        """The text and its sub-items, in a form that `read_item` reads back."""
        lines = [self.text]
        for child in self.children:
            first, *rest = child.whole().split("\n")
            lines += [f"  - {first}", *(f"  {line}" for line in rest)]
        return "\n".join(lines)


Block = Heading | Table | Text


def read_blocks(text: str) -> list[Block]:
    text = re.sub(r"<!--.*?(?:-->|\Z)", lambda one: one[0] * bool(_MARK.fullmatch(one[0])), text, flags=re.DOTALL)
    text = re.sub(r"[\u200b-\u200d\u2060\ufeff\u00ad]", "", text).replace("\xa0", " ").expandtabs(4)
    lines = text.split("\n")
    blocks: list[Block] = []
    done = 0
    tokens = _LAYOUT.parse(_MARK.sub("", text))
    for place, token in enumerate(tokens):
        if token.map and token.type == "heading_open" and token.level == 0:
            blocks += _texts(lines[done : token.map[0]])
            blocks.append(Heading(int(token.tag[1]), _inline(tokens[place + 1].content), _page(lines[token.map[0]])))
            done = token.map[1]
        elif token.map and token.type == "table_open":
            blocks += [*_texts(lines[done : token.map[0]]), Table([])]
            done = token.map[1]
        elif isinstance(table := blocks[-1] if blocks else None, Table):
            if token.map and token.type == "tr_open":
                table.rows.append([])
                table.pages.append(_page(lines[token.map[0]]))
            elif token.type in ("th_open", "td_open"):
                table.rows[-1].append(_cell(tokens[place + 1].content))
    return [*blocks, *_texts(lines[done:])]


def read_item(whole: str) -> Text:
    """A passage as one item: its first line, and the items under it."""
    first, *rest = whole.strip().split("\n")
    item = Text(first)
    for block in _nested(_joined(rest), tidy=False):
        if block.marker or item.children:
            item.children.append(block)
        else:
            item.text += " " + block.text
    return item


def sentences(text: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        if text.count("(", start, end.start()) <= text.count(")", start, end.start()):
            found.append(text[start : end.start() + 1])
            start = end.end()
    return [*found, text[start:]] if text[start:].strip() else found


def marker_of(line: str) -> str:
    """The bullet, number or letter that makes a line a list item."""
    found = _MARKER.match(line.strip())
    return found[found.lastgroup or 0] if found and line.strip()[found.end() :] else ""


def ends_open(text: str) -> bool:
    """Whether it stops where no sentence can."""
    return bool(_ENDS_OPEN.search(text[-20:]))


def _page(line: str) -> int:
    return next((int(page) for page, _ in _MARK.findall(line) if page), 0)


def plain_cell(cell: str) -> str:
    return _inline(" ".join(cell.split()))


def _cell(content: str) -> str:
    content = re.sub(r"<li>", "\n- ", content.replace("&nbsp;", " "), flags=re.IGNORECASE)
    return re.sub(r"<br\s*/?>|</?(?:ul|ol|li|p)>", "\n", content, flags=re.IGNORECASE).strip()


def _inline(text: str) -> str:
    """Without markup. Struck-out text is deleted text."""
    text = _CITED.sub(".", re.sub(r"(?<=\S) ?\[\^[\w-]+\]", "", text))
    if (
        (cited := _CITED_LAST.search(text))
        and text.count(" ") > 2
        and not _TAKES_A_NUMBER.search(text[: cited.start()])
    ):
        text = text[: cited.start() + 1]
    if not _MAY_BE_MARKUP.search(text):
        return " ".join(text.split())
    text = re.sub(r"<sup>(\d+)</sup>", r"^\1", text).replace("<u>></u>", "≥").replace("<u><</u>", "≤")
    text = re.sub(r"(?<=\d)\*(?=\d)", r"\\*", re.sub(r"</?(?:b|i|u|em|strong|sub)>", "", text))
    kept, struck = [], False
    for token in _MARKDOWN.parseInline(text)[0].children or []:
        struck = token.type == "s_open" or (struck and token.type != "s_close")
        if not struck:
            kept.append(" " if token.type.endswith("break") else token.content)
    return " ".join("".join(kept).replace("**", "").split())


def _texts(lines: list[str]) -> list[Text]:
    return _nested(_joined(lines), tidy=True)


def _joined(lines: list[str]) -> list[Text]:
    """Wrapped lines as whole paragraphs and items."""
    blocks: list[Text] = []
    previous = ""
    for raw in (part for line in lines for part in _unaligned(line)):
        page, doubt = _page(raw), "".join(asked for _, asked in _MARK.findall(raw))
        raw = re.sub(r"^ {0,3}> (?=[^\d\s])", "", _MARK.sub("", raw))
        line, indent = raw.strip().removesuffix("\\"), len(raw) - len(raw.lstrip())
        if not line or re.fullmatch(r"[-=_*~#\s]{3,}|```\w*", line):
            previous = ""
            continue
        line = re.sub(r"^(?:={2,}|-{2,}) (.+) (?:={2,}|-{2,})$|^\[([A-Z][\w ]+)\]$", r"\1\2", line)
        marker = _MARKER.match(line)
        in_brackets = bool(previous) and blocks[-1].text.count("(") > blocks[-1].text.count(")")
        if marker and line[marker.end() :] and not (in_brackets and not marker["bullet"]):
            rest = re.sub(r"^\[[ xX]?\] ", "", line[marker.end() :])
            # "- **I1.** text" has two markers, and the id says more.
            if marker["bullet"] and (inner := _MARKER.match(rest)) and (inner["id"] or inner[0].startswith("(")):
                marker, rest = inner, rest[inner.end() :]
            blocks.append(Text(rest, marker[marker.lastgroup or 0], indent, page=page, doubt=doubt))
        elif previous and (in_brackets or _continues(blocks[-1], previous, line, indent)):
            blocks[-1].text += " " + line
        else:
            blocks.append(Text(line, "", indent, page=page, doubt=doubt))
        previous = line
    return blocks


def _unaligned(line: str) -> list[str]:
    """A label and its text in columns lined up by spaces, as the label with the text under it."""
    columns = re.match(r"[A-Z][A-Za-z-]+(?: [A-Za-z-]+){0,3} {3,}(?=\S)", line)
    return [f"{columns[0].strip()}:", " " * columns.end() + line[columns.end() :]] if columns else [line]


def _continues(block: Text, previous: str, line: str, indent: int) -> bool:
    previous, line = previous.rstrip("*_"), line.lstrip("*_")
    is_title = (
        block.text.rstrip("*_") in previous and len(block.text.split()) <= 4 and not re.search(r"[:\d]", block.text)
    )
    if ends_open(previous):
        return True
    if re.fullmatch(r"[\w -]{1,30}:", line.rstrip("*_")) or (is_title and not line[:1].islower()):
        return False
    if previous.endswith(":"):
        return line[:1].islower() and ":" not in line
    if block.marker and indent > block.indent:
        return True
    if indent < block.indent or re.match(r"[A-Z][\w ,-]{0,30}\**(?::| [=–—] )", line):
        return False
    starts_anew = bool(re.match(r"[A-Z][a-z]|An? ", line)) and not _MONTH.match(line)
    if previous.endswith("."):
        return not block.marker
    return (len(previous) > _WRAPPED and (not block.marker or len(line.split()) > 3)) or (
        not starts_anew and (len(previous) > 55 or line[:1].islower() or line.startswith("("))
    )


def _nested(blocks: list[Text], tidy: bool) -> list[Text]:
    roots: list[Text] = []
    path: list[Text] = []
    for block in blocks:
        block.text = _inline(block.text) if tidy else block.text
        if not block.text:
            continue
        while path and not _is_under(block, path[-1]):
            path.pop()
        (path[-1].children if path else roots).append(block)
        if block.marker or path:
            path.append(block)
            limits.refuse_past(limits.NESTING, len(path), "Levels of list nesting", "Flatten the list.")
    return roots


def _is_under(block: Text, parent: Text) -> bool:
    if block.indent != parent.indent:
        return bool(parent.marker) and block.indent > parent.indent + (len(parent.marker) > 1)
    if re.fullmatch(r"[\d.]+", parent.marker) and re.match(
        re.escape(parent.marker.rstrip(".")) + r"\.\d", block.marker
    ):
        return True
    # Without indentation, a colon and a new kind of marker open a sub-list.
    is_new_kind = _kind(block.marker) != _kind(parent.marker)
    return bool(block.marker and parent.marker) and parent.text.endswith(":") and is_new_kind


def _kind(marker: str) -> str:
    return re.sub(r"^[A-Z]+(?=[.)])", "A", re.sub(r"[a-z]+", "a", re.sub(r"\d+", "1", marker)))
