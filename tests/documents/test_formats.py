"""One protocol in every format, files that are refused, and each criterion's place."""

import zipfile
import zlib

import pytest
from documents.saving import as_pdf, as_text, as_word, criteria, parts, passages
from markdown_it import MarkdownIt
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from vtharness import InputError
from vtharness.contracts import limits
from vtharness.documents.blocks import UNREADABLE
from vtharness.documents.files import read_document

PROTOCOL = """# Heparins

## Background
Earlier audits left out patients over 80.

## Treatment strategies
| Arm | Definition |
|---|---|
| Heparin | heparin given |
| Enoxaparin | enoxaparin given |

## Time zero
The first dose of either drug.

## Inclusion criteria
1. Aged ≥ 18
2. At least 2 of the following in the 24 hours before time zero:
   - lactate > 2 mmol/L
   - bicarbonate ≤ 22 mEq/L

## Exclusion criteria
- Most recent platelet count < 120 x 10^9/L in the 48 hours before time zero, or a creatinine above 150 µmol/L then
- Liver disease (ICD-10 K70-K77)
"""
SAVERS = {
    "docx": as_word,
    "pdf": as_pdf,
    "html": lambda text, path: as_text(MarkdownIt("js-default").render(text).replace("^9", "<sup>9</sup>"), path),
    "Rmd": lambda text, path: as_text(
        text.replace("# Heparins", '---\ntitle: "Heparins"\n---\n```{r, include=FALSE}\n# Exclusion criteria\n```')
        .replace("^9", "^9^")
        .replace("≥", r"$\geq$")
        .replace("## Time zero", "## Time zero {#zero}"),
        path,
    ),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_every_format_gives_the_same_passages(tmp_path, suffix):
    saved = [(part, text.replace("μ", "µ")) for part, text in parts(SAVERS[suffix](PROTOCOL, tmp_path / f"p.{suffix}"))]
    assert saved == parts(as_text(PROTOCOL, tmp_path / "p.md"))
    assert len(saved) == 7


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Aged <del>18</del><ins>21</ins> or older<!-- or 40 -->", "Aged 21 or older"),
        ('Aged 21<span style="display: none">0</span> or older<script>1</script>', "Aged 21 or older"),
        ('Platelets &lt; 50 x 10<span class="up">9</span>/L', "Platelets < 50 x 10^9/L"),
        ("Aged <u>&gt;</u> 18", "Aged ≥ 18"),
        ('Aged <span style="font-family:Symbol">³</span> 18', "Aged ≥ 18"),
        ('Aged <img src="sign.gif"> 18', f"Aged {UNREADABLE} 18"),
        ("ICD-10 I50.*, I11.*, or ~~this~~ &lt;!-- that", "ICD-10 I50.*, I11.*, or ~~this~~ <!-- that"),
        ("Warfarin use.<sup>3,4</sup> Aspirin too.", "Warfarin use. Aspirin too."),
    ],
)
def test_html_reads_as_it_shows(tmp_path, html, text):
    page = f"<style>.up {{vertical-align: super}}</style><h2>Exclusion criteria</h2><ul><li>{html}<li>Women</ul>"
    assert criteria(as_text(page, tmp_path / "p.html")) == [("exclusion", text), ("exclusion", "Women")]


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("- Aged `r youngest` or older", ("inclusion", f"Aged {UNREADABLE} or older")),
        ("```{r}\nknitr::kable(criteria)\n```", ("stray", "A picture")),
        ('```{r child="criteria.Rmd"}\n```', ("stray", "Another file")),
    ],
)
def test_what_r_would_print_is_not_passed_over(tmp_path, code, found):
    assert criteria(as_text(f"## Inclusion criteria\n\n{code}\n", tmp_path / "p.Rmd")) == [found]


def test_a_criterion_has_its_section_and_page(tmp_path):
    long = PROTOCOL.replace(
        "## Exclusion criteria", "## Rationale\n" + "It is common.\n\n" * 30 + "## Exclusion criteria"
    )
    places = [one.place for one in passages(as_pdf(long, tmp_path / "p.pdf")) if one.part.endswith("clusion")]
    assert places == ["Inclusion criteria, page 1"] * 2 + ["Exclusion criteria, page 2"] * 2


def scanned(path):
    Image.new("L", (60, 80)).save(path)


def locked(path):
    page = Canvas(str(path), encrypt="secret")
    page.drawString(72, 700, "Inclusion criteria")
    page.save()


def long_pdf(path):
    pages = Canvas(str(path))
    for _ in range(limits.DOCUMENT_PAGES + 1):
        pages.showPage()
    pages.save()


def zipped(name, size):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, b" " * size)

    return write


def cut_short(save):
    return lambda path: path.write_bytes(save(PROTOCOL, path).read_bytes()[:900])


def with_a_broken_stream(path):
    broken = b"99 0 obj <<>> stream\n" + zlib.compress(b"Women")[:-1] + b"?endstream endobj\n"
    path.write_bytes(as_pdf(PROTOCOL, path).read_bytes().replace(b"startxref", broken + b"startxref"))


def holding(content):
    return lambda path: path.write_bytes(content)


REFUSED = [
    ("p.pdf", scanned, "is scanned"),
    ("p.pdf", locked, "has a password"),
    ("p.pdf", long_pdf, "Too many pages"),
    ("p.pdf", cut_short(as_pdf), "damaged"),
    ("p.pdf", holding(b"%PDF-1.4\nstream\n" + zlib.compress(b" " * 2_000_001) + b"endstream"), "Too many unpacked"),
    ("p.pdf", with_a_broken_stream, "is damaged"),
    ("p.pdf", holding(b""), "is empty"),
    ("p.pdf", holding(b"Inclusion criteria"), r"not a \.pdf file"),
    ("p.pdf", lambda path: as_word(PROTOCOL, path), r"looks like a \.docx"),
    ("p.txt", lambda path: as_pdf(PROTOCOL, path), r"looks like a \.pdf"),
    ("p.md", holding(b"<!DOCTYPE html><p>Inclusion criteria"), r"looks like an \.html"),
    ("p.txt", holding(b"{\\rtf1 Inclusion criteria}"), r"is a \.rtf file"),
    ("p.docx", holding(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "has a password"),
    ("p.docx", cut_short(as_word), "damaged"),
    ("p.docx", zipped("xl/workbook.xml", 10), "damaged"),
    ("p.docx", zipped("word/media/image.png", 2_000_001), "Too many unpacked"),
    ("p.docx", lambda path: as_word("", path), "is empty"),
    ("p.md", holding(b"a\n" * (limits.PROTOCOL_LINES + 1)), "Too many lines"),
    ("p.html", holding(b"<div>" * 5000 + b"Women"), "damaged"),
    ("p.json", holding(b'{"protocolSection": {\n"a"'), "damaged at line 2"),
    ("p.json", holding(b'{"protocolSection": {}}'), "eligibilityModule"),
    ("p.json", holding(b'{"studies": [{"protocolSection": {}}, {"protocolSection": {}}]}'), "2 registry records"),
]


@pytest.mark.parametrize(("name", "write", "message"), REFUSED, ids=[f"{one[0]} {one[2]}" for one in REFUSED])
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, monkeypatch, name, write, message):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2_000_000)
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / name)
