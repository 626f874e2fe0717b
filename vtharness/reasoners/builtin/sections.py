"""Sections that are cut as a whole, because their heading or their table says what each part of them is."""

import re
from collections.abc import Sequence
from itertools import chain, takewhile

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Table, Text, plain_cell, sentences
from vtharness.documents.code_cells import systems_in
from vtharness.reasoners.builtin import defining, routing
from vtharness.reasoners.builtin.pending import Cut, Piece
from vtharness.reasoners.builtin.printed import INDEX_RULE, LATER_RULES
from vtharness.reasoners.builtin.titles import label_of, topic_of_label, unnumbered

_RANKED = Regex(
    r"(?i)(?:key |co-?)?(?:primary|main|secondary|safety|exploratory)(?: \w+)?(?: outcome| end ?point)?(?: #?\d+)?"
    r"(?::| [-–—]) (?P<name>.+)"
)
_NO_NAME = Regex(
    r"(?i)\b(?:outcomes?|end ?points?|timing|ascertain|valid|defin|measure|window|overview|general|note|other|cohort)"
    r"|^(?:key |co-?)?(?:primary|main|secondary|safety|efficacy|exploratory|tertiary|additional)$"
)
_TAGGED = Regex(r"(?i)(?P<name>[^:()]+?) ?\((?P<rank>primary|secondary|sensitivity)(?:,? [^()]*)?\)(?P<rest>.*)")
_OF_CONTROLS = Regex(
    r"(?i)(?:we (?:\w+ )?(?:select|identif)\w* (?:\d+|a (?:set|list))|negative control(?:s| outcomes) "
    r"(?:are|were|will be) (?:selected|identified|chosen|concepts|outcomes))\b"
)
_TERM = Regex(
    r"(?i)(?:(?:pre-?specified|operational) )?(?:(?:definition|thresholds?) (?:of|for) (?P<after>[^()]+?)"
    r"|(?P<before>[^()]+?) (?:thresholds?|cut-?offs?|definition))(?P<aside> \([^()]*\))?"
)
_NUMBERED = Regex(r"(?:^|(?<=[\s:;,]))\(?\d{1,2}\)\s")


def is_concept_set(piece: Piece) -> bool:
    return isinstance(piece, Table) and defining.is_concept_set(piece)


def caption_of(text: str) -> str:
    """The name in the line above a table."""
    name = re.sub(r"(?i)^(?:table|concept(?: set)?)(?: [A-Z]?[\d.]+)?[.:]? ", "", unnumbered(text)).strip(" .:")
    return name if len(name.split()) <= 12 and not re.search(r"(?i)\b(?:is|are|will|below)\b", name) else ""


def named_outcome(title: str, body: Sequence[Piece]) -> list[Piece] | None:
    """Under a heading that names one outcome, all that is said is of that outcome."""
    title = unnumbered(title)
    ranked, texts = _RANKED.fullmatch(title), [one for one in body if isinstance(one, Text)]
    rank = label_of(title.partition(":")[0], "outcome") if ranked else ""
    if not texts or not (ranked or not (topic_of_label(title) or _NO_NAME.search(title))):
        return None
    others: list[Piece] = [one for one in body if not isinstance(one, Text) or one.doubt]
    items = [one for one in texts if one.marker and not one.doubt]
    said = [each for one in texts if not one.marker and not one.doubt for each in sentences(one.text)]
    others += [Text(one) for one in said if routing.points_elsewhere(one)]
    said = [one for one in said if not routing.points_elsewhere(one)]
    if len(items) > 1 and all(tags := [_TAGGED.fullmatch(one.text) for one in items]):
        ranks = [_ranked(item, tag, rank) for item, tag in zip(items, tags, strict=True) if tag]
        return [*(Cut("background", one) if one.endswith(":") else Text(one) for one in said), *ranks, *others]
    has_index_rule = any(map(INDEX_RULE.fullmatch, said))
    said = [one for one in said if not INDEX_RULE.fullmatch(one) and not LATER_RULES.fullmatch(one)]
    if not said and items and (has_index_rule or len(items) == 1):
        first, *items = items
        said, items = [first.text], [*first.children, *items]
    if not said and not (ranked and items):
        return None
    name = re.sub(r"(?i) \([^()]*definitions?\)", "", ranked["name"] if ranked else title)
    head = " ".join((*[f"{rank}:"] * bool(rank), f"{name}:", *said))
    return [Cut("outcome", Text(head, children=items).whole(), texts[0].page), *others]


def _ranked(item: Text, tag: re.Match[str], of_heading: str) -> Cut:
    """An item's "(primary)" ranks it within its heading, and in the study only if no other heading claims that."""
    text = Text(tag["name"] + tag["rest"].rstrip(",;"), children=item.children).whole()
    if tag["rank"].lower() != "primary":
        return Cut("outcome", f"Secondary outcome: {text}", item.page)
    return Cut("outcome", f"{of_heading}: {text}", item.page) if of_heading else Cut("preferred", text, item.page)


def by_rank(item: Text) -> list[tuple[bool, str]] | None:
    """For risk windows or models that are each tagged "(primary)" or otherwise: whether it is, and its words."""
    items = item.children if item.text.endswith(":") and len(item.children) > 1 else [item]
    tags = [_TAGGED.fullmatch(one.text) for one in items]
    found = [
        (tag["rank"].lower() == "primary", Text(tag["name"] + tag["rest"], children=one.children).whole())
        for one, tag in zip(items, tags, strict=True)
        if tag and tag["rest"].startswith(":")
    ]
    return found if len(found) == len(items) else None


def negative_controls(body: Sequence[Piece]) -> list[Piece]:
    """Prose beside a table of them, or about how they were chosen, names none."""
    has_table = any(isinstance(one, Table) for one in body)
    pieces: list[Piece] = []
    is_of_choosing = False
    for one in body:
        if isinstance(one, Table):
            pieces += _controls(one)
        elif isinstance(one, Text) and not one.marker and (has_table or _OF_CONTROLS.match(one.text)):
            pieces += [Cut("reported", each, one.page) for each in sentences(one.text)]
            is_of_choosing = bool(re.search(r"(?i)criteria:$", one.text))
        elif isinstance(one, Text) and one.marker and is_of_choosing:
            pieces.append(Cut("background", one.text))
        else:
            pieces.append(one)
    return pieces


def _controls(table: Table) -> list[Piece]:
    header, *rows = [[plain_cell(cell) for cell in row] for row in table.rows]
    ids = [place for place, title in enumerate(header) if re.search(r"(?i)(?:concept|outcome)[ _]?id", title)]
    names = [place for place, title in enumerate(header) if re.search(r"(?i)name|outcome$|condition|^concept$", title)]
    coded = ids or [place for place, title in enumerate(header) if systems_in(title)]
    if not any(
        re.search(r"(?i)\d{3}|name|outcome|concept|code|condition|control", cell) for cell in chain(header, *rows[:1])
    ):
        return [Cut("outcome", cell, table.pages[0]) for row in (header, *rows) for cell in row if cell]
    if not names or not coded:
        return [table]
    # A long table may be set in several pairs of columns.
    pairs = list(zip(names, coded, strict=True)) if len(names) == len(coded) else [(names[0], coded[0])]
    return [
        Cut("outcome", f"{row[name]} ({'OMOP concept' if ids else header[code]} {row[code]})", page)
        for row, page in zip(rows, table.pages[1:], strict=True)
        for name, code in pairs
        if row[code]
    ]


def defined_term(title: str, body: Sequence[Piece]) -> tuple[str, list[Piece]] | None:
    """The term that a heading such as "Definition of shock" defines, and the section as that definition."""
    found, first = _TERM.fullmatch(unnumbered(title)), body[0] if body else None
    if not found or not isinstance(first, Text) or first.doubt:
        return None
    name, start = found["after"] or found["before"], int(not first.marker)
    items = [one for one in takewhile(lambda one: getattr(one, "marker", ""), body[start:]) if isinstance(one, Text)]
    meaning = first if len(items) == 1 and not start else Text(first.text * start, children=items)
    when = found["aside"] if re.search(r"\d", found["aside"] or "") else ""
    text = Text(f"{name[0].upper()}{name[1:]}: {meaning.text.rstrip('.')}{when}".strip(), children=meaning.children)
    return name, [Cut("definition", text.whole(), first.page), *body[start + len(items) :]]


def abbreviations(body: Sequence[Piece]) -> list[Piece]:
    rows = [" ".join(map(plain_cell, row)) for one in body if isinstance(one, Table) for row in one.rows]
    rows += [each for one in body if isinstance(one, Text) for each in one.text.split("; ")]
    found = (re.fullmatch(r"([a-z]?[A-Z][\w-]*[A-Z\d]s?)(?:[:,]| [-–—=])? ([^\W\d_].{2,80}?)\.?", row) for row in rows)
    return [Cut("abbreviation", f"{one[1]}: {one[2]}") for one in found if one]


def variants(title: str, is_one: bool, body: Sequence[Piece]) -> list[Piece]:
    """One for each item or paragraph. With `is_one`, the heading names a single one, such as another population."""
    texts = [one for one in body if isinstance(one, Text)]
    tables = [one for one in body if isinstance(one, Table) and not is_concept_set(one)]
    texts += [
        Text(": ".join(filter(None, map(plain_cell, row))), "-", page=page)
        for one in tables
        for row, page in zip(one.rows[1:], one.pages[1:], strict=True)
    ]
    if is_one and texts:
        head = " ".join((f"{unnumbered(title)}:", *(one.text for one in texts if not one.marker)))
        return [Cut("variant", Text(head, children=[one for one in texts if one.marker]).whole(), texts[0].page)]
    groups: list[Text] = []
    is_open = False
    for one in texts:
        if one.marker and is_open:
            groups[-1].children.append(one)
        elif one.marker or not re.search(r"(?i)analyses\b.*:$|^\W*none\W*$", one.text):
            groups.append(Text(one.text, children=list(one.children), page=one.page))
            is_open = not one.marker and one.text.endswith(":")
    return [Cut("variant", text, one.page) for one in groups for text in variants_in(one)]


def variants_in(item: Text) -> list[str]:
    """A paragraph may number several."""
    lead, *numbered = _NUMBERED.split(item.text)
    if len(numbered) > 1 and not item.children:
        return [re.sub(r"[;,]? ?(?:and )?$", "", one) for one in numbered]
    if item.children and re.search(r"(?i)analyses\b.*:$", lead):
        return [one.whole() for one in item.children]
    return [re.sub(r"^([A-Z]{1,2}\d{1,2})[.)] ", r"\1: ", item.whole())]
