"""Word files, as they read with every tracked change accepted. Comments, footnotes and headers are left out."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from vtharness.contracts import limits
from vtharness.documents.blocks import BOLD_LEVEL, UNREADABLE, marker_of
from vtharness.documents.markup import Element, Grid, Paragraph, Row, Run, flattened, in_symbol_font, paragraph_of

Xml = Any

_GONE = frozenset(("del", "moveFrom", "pPr", "rPr", "sdtPr", "Fallback", "instrText", "rt"))
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_PICTURES = frozenset(("drawing", "pict", "object"))
# Of an equation: fractions, roots, sums, matrices and brackets, whose text alone would say something else.
_LAID_OUT = frozenset(("f", "rad", "nary", "m", "d", "bar", "acc"))
_TWIPS = 20


def read_word(content: bytes, name: str) -> list[Element]:
    with ZipFile(BytesIO(content)) as archive:
        parts = archive.infolist()
    advice = "Keep only the design."
    limits.refuse_past(limits.UNPACKED_BYTES, sum(one.file_size for one in parts), f"Unpacked bytes in {name}", advice)
    markup = sum(one.file_size for one in parts if one.filename.endswith((".xml", ".rels")))
    limits.refuse_past(limits.MARKUP_BYTES, markup, f"Bytes of markup in {name}", advice)
    document = docx.Document(BytesIO(content))
    numberings = [
        one.target_part.element for one in document.part.rels.values() if one.reltype == RELATIONSHIP_TYPE.NUMBERING
    ]
    return list(_Reader(document.styles.element, numberings).elements(document.element.body))


def _name(node: Xml) -> str:
    return str(node.tag).rpartition("}")[2]


def _child(node: Xml, *path: str) -> Xml:
    return node.find("/".join(qn(f"w:{step}") for step in path))


def _setting(holders: list[Xml], *path: str, attribute: str = "val") -> str | None:
    """From the first of a node and its styles that has it. A switch without a value is on."""
    for holder in holders:
        found = _child(holder, *path)
        if found is not None and (value := found.get(qn(f"w:{attribute}"), "1" if attribute == "val" else None)):
            return str(value)
    return None


def _is_on(holders: list[Xml], switch: str) -> bool:
    return _setting(holders, "rPr", switch) not in (None, "0", "false", "off", "none")


def _within(node: Xml, *names: str) -> Iterator[Xml]:
    """Children of these kinds, also from inside content controls and tracked insertions."""
    for child in node:
        if _name(child) in names:
            yield child
        elif _name(child) not in _GONE:
            yield from _within(child, *names)


class _Reader:
    def __init__(self, styles: Xml, numberings: list[Xml]) -> None:
        self._styles = {one.get(qn("w:styleId")): one for one in _within(styles, "style")}
        self._defaults = [
            *(
                one
                for one in self._styles.values()
                if (one.get(qn("w:type")), one.get(qn("w:default"))) == ("paragraph", "1")
            ),
            *_within(styles, "rPrDefault"),
        ]
        self._lists = {one.get(qn("w:numId")): one for part in numberings for one in _within(part, "num")}
        self._kinds = {
            one.get(qn("w:abstractNumId")): one for part in numberings for one in _within(part, "abstractNum")
        }
        self._counts: dict[str, list[int]] = {}
        self._indents: dict[tuple[str, int], float] = {}

    def elements(self, container: Xml) -> Iterator[Element]:
        carried: list[Run] = []
        for node in _within(container, "p", "tbl", "altChunk"):
            if _name(node) == "altChunk":
                yield Paragraph("An embedded file", doubt="It cannot be read. Save the document again in Word.")
            elif _name(node) == "tbl":
                yield Grid([self._row(row) for row in _within(node, "tr") if _child(row, "trPr", "del") is None])
            else:
                styles = self._chain(_setting([node], "pPr", "pStyle"))
                carried += self._runs(node, styles)
                # A paragraph whose end is deleted runs on into the next.
                if all(_child(node, "pPr", "rPr", change) is None for change in ("del", "moveFrom")):
                    yield self._paragraph(node, styles, carried)
                    carried = []
                for box in _within(node, "txbxContent"):
                    yield from self.elements(box)
        yield paragraph_of(carried)

    def _row(self, row: Xml) -> Row:
        cells: Row = [[] for _ in range(min(int(_setting([row], "trPr", "gridBefore") or 0), limits.COLUMNS))]
        own = list(_within(row, "tc"))
        for cell in own:
            span = int(_setting([cell], "tcPr", "gridSpan") or 1) if len(own) > 1 else 1
            cells += [flattened(self.elements(cell)), *([] for _ in range(min(span, limits.COLUMNS) - 1))]
        return cells

    def _chain(self, style: str | None) -> list[Xml]:
        found: list[Xml] = []
        while style in self._styles and self._styles[style] not in found:
            found.append(self._styles[style])
            style = _setting(found[-1:], "basedOn")
        return found

    def _runs(self, node: Xml, styles: list[Xml], is_power: bool = False) -> Iterator[Run]:
        for child in node:
            if _name(child) == "r":
                yield from self._run(child, styles, is_power)
            elif _name(child) not in _GONE:
                yield from [Run(UNREADABLE)] * (_name(child) in _LAID_OUT)
                yield from self._runs(child, styles, is_power or _name(child) == "sup")

    def _run(self, run: Xml, styles: list[Xml], is_power: bool) -> Iterator[Run]:
        holders = [run, *self._chain(_setting([run], "rPr", "rStyle")), *styles, *self._defaults]
        if any(_is_on(holders, switch) for switch in ("vanish", "strike", "dstrike")):
            return
        is_symbol = _setting(holders, "rPr", "rFonts", attribute="ascii") == "Symbol"
        text = ""
        for part in _within(run, "t", "sym", *_CHARACTERS, *_PICTURES):
            if _name(part) == "t":
                text += in_symbol_font(part.text or "") if is_symbol else part.text or ""
            elif _name(part) == "sym":
                is_known = part.get(qn("w:font")) == "Symbol"
                text += in_symbol_font(chr(int(part.get(qn("w:char")), 16))) if is_known else "\uf000"
            elif _name(part) in _PICTURES:
                text += UNREADABLE * (next(_within(part, "txbxContent", "anchor"), None) is None)
            else:
                text += _CHARACTERS[_name(part)]
        is_lifted = float((_setting(holders, "rPr", "position") or "0").removesuffix("pt")) > 2
        yield Run(
            text,
            is_bold=_is_on(holders, "b"),
            is_raised=is_power or is_lifted or _setting(holders, "rPr", "vertAlign") == "superscript",
            is_underlined=_is_on(holders, "u"),
            size=float((_setting(holders, "rPr", "sz") or "20").removesuffix("pt")) / 2,
        )

    def _paragraph(self, node: Xml, styles: list[Xml], runs: list[Run]) -> Paragraph:
        paragraph, holders = paragraph_of(runs), [node, *styles]
        names = [(_setting([style], "name") or "").lower() for style in styles]
        if any(name.startswith(("toc ", "table of figures")) for name in names[:1]):
            return Paragraph("")
        outline = int(_setting(holders, "pPr", "outlineLvl") or 9) + 1
        named = [int(name[-1]) for name in names if name[:-1] == "heading " and name[-1].isdigit()]
        level = min(named[0] if named else outline, BOLD_LEVEL - 1) if named or outline < 10 else 0
        # Body text sometimes carries a heading's style or level by accident.
        is_sentence = paragraph.text.rstrip().endswith(".") and len(paragraph.text.split()) > 7
        paragraph.level = 0 if is_sentence else level
        identity = _setting(holders, "pPr", "numPr", "numId") or ""
        depth = min(int(_setting(holders, "pPr", "numPr", "ilvl") or self._depth_by_style(identity, styles)), 8)
        listed = self._levels(identity).get(depth)
        indenting = [node, *([] if listed is None else [listed]), *styles]
        left = next(
            filter(None, (_setting(indenting, "pPr", "ind", attribute=side) for side in ("left", "start"))), "0"
        )
        paragraph.indent = float(left.removesuffix("pt")) / (1 if left.endswith("pt") else _TWIPS)
        if listed is not None and paragraph.text.strip():
            paragraph.marker = self._marker(identity, depth, listed)
            above = self._indents.get((identity, depth - 1))
            if above is not None and paragraph.indent <= above:
                paragraph.indent = above + 18
            self._indents[identity, depth] = paragraph.indent
        if paragraph.level and not paragraph.marker[:1].isdigit():
            paragraph.marker = ""
        return paragraph

    def _levels(self, identity: str) -> dict[int, Xml]:
        if identity not in self._lists:
            return {}
        kind = self._kinds[_setting([self._lists[identity]], "abstractNumId")]
        if linked := _setting([kind], "numStyleLink"):
            kind = next((one for one in self._kinds.values() if _setting([one], "styleLink") == linked), kind)
        return {
            int(one.get(qn("w:ilvl"))): one
            for holder in (kind, self._lists[identity])
            for one in _within(holder, "lvl")
        }

    def _depth_by_style(self, identity: str, styles: list[Xml]) -> int:
        own = {style.get(qn("w:styleId")) for style in styles[:1]}
        return next((depth for depth, one in self._levels(identity).items() if _setting([one], "pStyle") in own), 0)

    def _marker(self, identity: str, depth: int, listed: Xml) -> str:
        """Letters and numerals are all written as numbers. A prefix such as "E" is kept, since it names a side."""
        counts = self._counts.setdefault(identity, [0] * 9)
        counts[depth:] = [counts[depth] + 1] + [0] * (8 - depth)
        label = _setting([listed], "lvlText") or ""
        for place, count in enumerate(counts, start=1):
            label = label.replace(f"%{place}", str(max(count, 1)))
        label = label.strip() + "." * label[-1:].isdigit()
        return label if _setting([listed], "numFmt") != "bullet" and marker_of(f"{label} Text") else "-"
