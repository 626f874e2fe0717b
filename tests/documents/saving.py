"""Saves a small Markdown protocol as Word and PDF would, and reads files back as passages."""

import re
from functools import cache
from xml.sax.saxutils import escape

import docx
from reportlab import platypus
from reportlab.lib.styles import ParagraphStyle

from vtharness.documents.files import read_document
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.outline import outline

BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=11, leading=14, spaceAfter=5)
_POWER = r"(?<=\d)\^(\d+)"


@cache
def _language():
    return Language(Terminology(load_library([]).sections("Interpretation")))


def passages(path):
    return outline(read_document(path).text, _language()).passages


def parts(path, *wanted):
    return [(one.part, one.text) for one in passages(path) if not wanted or one.part in wanted]


def criteria(path):
    """With the passages that are asked about in their place."""
    return parts(path, "inclusion", "exclusion", "stray")


def _pieces(text):
    """Each is a kind, a depth, a marker and a text, or for a table its rows."""
    text = re.sub(r"(?m)^(.+)\n=+$", r"# \1", text).replace("**", "")
    pieces, is_open = [], False
    for line in text.splitlines():
        item = re.fullmatch(r"( *)([-*]|\d+[.)]|[a-z]\.) (.+)", line)
        if heading := re.fullmatch(r"(#+) (.+)", line):
            pieces.append(["heading", len(heading[1]), "", heading[2]])
        elif line.startswith("|"):
            pieces += [["table", 0, "", []]] * (pieces[-1][0] != "table")
            pieces[-1][3] += [[cell.strip() for cell in line.strip("|").split("|")]] * ("---" not in line)
        elif item:
            is_nested = len(item[1]) > 0 and item[2] in "-*"
            pieces.append(["item", int(is_nested), item[2], item[3]])
        elif line.strip() and is_open:
            pieces[-1][3] += " " + line.strip()
        elif line.strip():
            pieces.append(["text", 0, "", line.strip()])
        is_open = len(line) > 65 and line[0] not in "#|" and not line.endswith(".")
    return pieces


def as_word(text, path):
    def write(paragraph, words):
        for place, part in enumerate(re.split(_POWER, words)):
            paragraph.add_run(part).font.superscript = bool(place % 2)

    document = docx.Document()
    for kind, depth, marker, content in _pieces(text):
        if kind == "heading":
            document.add_heading(content, depth)
        elif kind == "table":
            for row, cells in zip(document.add_table(len(content), len(content[0])).rows, content, strict=True):
                for cell, words in zip(row.cells, cells, strict=True):
                    for place, line in enumerate(words.split("<br>")):
                        paragraph = cell.add_paragraph() if place else cell.paragraphs[0]
                        paragraph.style = "List Bullet" if line.startswith("- ") else None
                        write(paragraph, line.removeprefix("- "))
        else:
            style = ("List Bullet" if marker in "-*" else "List Number") + " 2" * depth if marker else None
            write(document.add_paragraph(style=style), content)
    document.save(path)
    return path


def as_pdf(text, path, **page):
    """`page` is passed to the template's `build`."""

    def marked(words):
        return re.sub(_POWER, r"<super>\1</super>", escape(words).replace("&lt;br&gt;", "<br/>"))

    story = []
    for kind, depth, marker, content in _pieces(text):
        if kind == "table":
            cells = [[platypus.Paragraph(marked(cell), BODY) for cell in row] for row in content]
            story.append(platypus.Table(cells, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")], repeatRows=1))
        elif kind == "heading":
            style = BODY.clone("heading", fontName="Helvetica-Bold", fontSize=20 - 2 * depth, leading=22, spaceBefore=9)
            story.append(platypus.Paragraph(marked(content), style))
        else:
            style = BODY.clone("item", leftIndent=24 * (depth + 1), bulletIndent=24 * depth + 6) if marker else BODY
            story.append(platypus.Paragraph(marked(content), style, bulletText=re.sub("[-*]", "•", marker) or None))
    platypus.SimpleDocTemplate(str(path)).build(story, **page)
    return path


def as_text(text, path, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path
