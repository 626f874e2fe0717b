"""HTML, without what is deleted or hidden. Nothing that it links to is fetched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag

from vtharness.contracts import limits
from vtharness.documents.blocks import BOLD_LEVEL, UNREADABLE
from vtharness.documents.markup import Element, Grid, Row, Run, flattened, in_symbol_font, paragraph_of

_SKIPPED = frozenset("head script style template nav button del s strike annotation".split())
_PICTURES = frozenset("img svg object embed iframe canvas mfrac msup msqrt".split())
_BLOCKS = frozenset(
    """p div li ul ol dl dt dd h1 h2 h3 h4 h5 h6 pre blockquote section article main header footer aside figure
    figcaption caption details summary center hr body""".split()
)
_GONE = re.compile(r"display:none|visibility:hidden|line-through|mso-element:(?:comment|footnote)")
_POINTS = {"pt": 1, "px": 0.75, "in": 72, "cm": 28.35, "mm": 2.835, "em": 12}
_LIST_INDENT = 30


@dataclass(frozen=True)
class _Setting:
    """What an element passes on to those inside it."""

    run: Run
    indent: float = 0
    level: int = 0
    is_symbol: bool = False
    keeps_lines: bool = False


def read_web(text: str) -> list[Element]:
    page = BeautifulSoup(re.sub(r"^\s*<\?xml.*?\?>", "", text), "lxml")
    classes: dict[str, str] = {}
    for rule in " ".join(sheet.get_text() for sheet in page("style")).split("}"):
        selectors, _, declared = rule.rpartition("{")
        for selector in selectors.split(","):
            if named := re.fullmatch(r"(?:span|p|li)?\.([\w-]+)", selector.strip()):
                classes[named[1]] = f"{classes.get(named[1], '')};{declared}"
    return _Reader(classes).read(page, _Setting(Run("", size=12)))


class _Reader:
    def __init__(self, classes: dict[str, str]) -> None:
        self._classes = classes
        self._found: list[Element] = []
        self._runs: list[Run] = []
        self._marker = ""

    def read(self, tag: Tag, setting: _Setting) -> list[Element]:
        self._children(tag, setting)
        self._end(setting)
        return self._found

    def _children(self, tag: Tag, setting: _Setting) -> None:
        for child in tag.children:
            if isinstance(child, Tag):
                self._tag(child, setting)
            elif type(child) is NavigableString:
                text = str(child) if setting.keeps_lines else re.sub(r"[ \t\r\n]+", " ", child)
                self._runs.append(replace(setting.run, text=in_symbol_font(text) if setting.is_symbol else text))

    def _tag(self, tag: Tag, outer: _Setting) -> None:
        if self._is_gone(tag):
            return
        setting = _setting(tag, self._style(tag), outer)
        if tag.name == "br" or tag.name in _PICTURES:
            self._runs.append(Run("\n" if tag.name == "br" else UNREADABLE))
        elif tag.name == "table":
            self._end(outer)
            for caption in tag("caption", recursive=False):
                self._tag(caption, setting)
            self._found.append(Grid(list(self._rows(tag, replace(setting, indent=0)))))
        elif tag.name in _BLOCKS:
            self._end(outer)
            self._marker = "-" if tag.name == "li" else self._marker
            self._children(tag, setting)
            self._end(setting)
            self._marker = "" if tag.name == "li" else self._marker
        else:
            self._children(tag, setting)

    def _style(self, tag: Tag) -> str:
        declared = [
            *(self._classes.get(name, "") for name in tag.get_attribute_list("class")),
            str(tag.get("style", "")),
        ]
        return re.sub(r"""[\s"']""", "", ";".join(declared).lower())

    def _is_gone(self, tag: Tag) -> bool:
        is_aside = tag.get("id") == "TOC" or {"footnotes", "footnote-ref"} & set(tag.get_attribute_list("class"))
        return bool(tag.name in _SKIPPED or tag.has_attr("hidden") or is_aside or _GONE.search(self._style(tag)))

    def _end(self, setting: _Setting) -> None:
        paragraph, self._runs = paragraph_of(self._runs), []
        if paragraph.text.strip():
            texts = paragraph.text.split("\n") if setting.keeps_lines else [paragraph.text.lstrip(" ")]
            for text in texts:
                self._found.append(
                    replace(paragraph, text=text, marker=self._marker, indent=setting.indent, level=setting.level)
                )
                self._marker = ""

    def _rows(self, table: Tag, setting: _Setting) -> Iterator[Row]:
        covered: dict[int, int] = {}
        for row in (one for one in table("tr") if one.find_parent("table") is table and not self._is_gone(one)):
            cells: Row = []
            own = row(("td", "th"), recursive=False)
            for cell in own:
                while covered.get(len(cells), 0) > 0:
                    cells.append([])
                across, down = (int(re.sub(r"\D", "", str(cell.get(span))) or 1) for span in ("colspan", "rowspan"))
                covered[len(cells)] = down
                inside = _Reader(self._classes).read(cell, _setting(cell, self._style(cell), setting))
                cells.append(flattened(inside))
                cells += [[] for _ in range(min(across, limits.COLUMNS) - 1) if len(own) > 1]
            cells += [[] for column, left in covered.items() if column >= len(cells) and left > 0]
            covered = {column: left - 1 for column, left in covered.items()}
            yield cells


def _setting(tag: Tag, style: str, outer: _Setting) -> _Setting:
    name, run = tag.name, outer.run
    is_lifted = re.search(r"vertical-align:super|position:relative;top:-", style)
    run = Run(
        "",
        is_bold=run.is_bold or name in ("b", "strong", "th") or bool(re.search(r"font-weight:(?:bold|[6-9]00)", style)),
        is_raised=run.is_raised or name == "sup" or bool(is_lifted),
        is_underlined=run.is_underlined or name == "u" or "underline" in style,
        size=_length("font-size", style) or run.size,
    )
    font = re.search(r"(?:^|;)font(?:-family)?:([^;]*)", style)
    family = font[1] if font else str(tag.get("face", "")).lower()
    return _Setting(
        run,
        indent=outer.indent + _length("margin-left", style) + _LIST_INDENT * (name in ("ul", "ol", "dd")),
        level=min(int(name[1]), BOLD_LEVEL - 1) if re.fullmatch(r"h[1-6]", name) else outer.level,
        is_symbol=family.startswith("symbol") if family else outer.is_symbol,
        keeps_lines=outer.keeps_lines or name == "pre",
    )


def _length(name: str, style: str) -> float:
    found = re.findall(rf"(?:^|;){name}:(\d*\.?\d+)({'|'.join(_POINTS)})", style)
    return float(found[-1][0]) * _POINTS[found[-1][1]] if found else 0
