import pytest
from documents.saving import as_pdf, criteria, parts
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from vtharness.documents.blocks import UNREADABLE

LONG = "Any order for apixaban, rivaroxaban, dabigatran, edoxaban, warfarin, heparin or for hydro"


class Page:
    """Text put line by line, under a heading."""

    def __init__(self, path):
        self.path, self.canvas, self.height = path, Canvas(str(path)), 700
        self.line("Exclusion criteria", font="Helvetica-Bold", size=14)

    def line(self, *cells, left=72, step=14, font="Helvetica", size=11):
        self.height -= step
        self.canvas.setFont(font, size)
        for place, text in enumerate(cells):
            self.canvas.drawString(left + 250 * place, self.height, text)

    def criteria(self):
        self.canvas.save()
        return criteria(self.path)

    def texts(self):
        found = self.criteria()
        assert {part for part, _ in found} == {"exclusion"}
        return [text for _, text in found]


@pytest.fixture
def page(tmp_path):
    return Page(tmp_path / "p.pdf")


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("-", "morphone", "morphone"),
        ("x, or non-", "steroidal drugs", "x, or non-steroidal drugs"),
        ("x (ICD-9 140-", "208) at any time", "x (ICD-9 140-208) at any time"),
        ("x, aged at least", "18. Men too.", "x, aged at least 18. Men too."),
    ],
)
def test_a_wrapped_line_is_joined(page, end, start, joined):
    page.line(f"1. {LONG}{end}")
    page.line(start, left=84)
    page.line("2. Women")
    assert page.texts() == [LONG + joined, "Women"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda canvas, x, y: canvas.drawImage(ImageReader(Image.new("L", (4, 4))), x, y, 7, 8),
        lambda canvas, x, y: canvas.lines([(x, y + 8, x + 6, y + 5), (x + 6, y + 5, x, y + 2)]),
        lambda canvas, x, y: canvas.addLiteral(f"BT /F1 11 Tf {x} {y} Td (\\201) Tj ET"),
    ],
    ids=["a picture", "a drawing", "a character with no text"],
)
def test_a_sign_without_text_does_not_vanish(page, draw):
    page.line("- Aged")
    draw(page.canvas, 108, page.height)
    page.line("80 years", left=120, step=0)
    assert page.texts() == [f"Aged {UNREADABLE} 80 years"]


@pytest.mark.parametrize(
    ("is_underlined", "is_struck", "text"),
    [(True, False, "Aged ≥ 65 80"), (False, True, "Aged > 80"), (True, True, f"Aged {UNREADABLE} 80")],
)
def test_lines_under_and_through_text_count_and_a_watermark_does_not(page, is_underlined, is_struck, text):
    page.line("- Aged > 65 80", font="Courier", size=10)
    under, through = (114, page.height - 1, 120, page.height - 1), (126, page.height + 3, 138, page.height + 3)
    page.canvas.lines([under] * is_underlined + [through] * is_struck)
    page.canvas.rotate(45)
    page.canvas.drawString(540, 400, "DRAFT")
    assert page.texts() == [text]


def test_two_columns_are_read_one_after_the_other(page):
    items = [f"Warfarin ordered in the {days} days before" for days in range(10, 16)]
    for left, right in zip(items[:3], items[3:], strict=True):
        page.line(f"- {left}", f"- {right}")
    assert page.texts() == items


def test_a_table_without_rules_keeps_its_rows(page):
    page.line("Criterion", "Window", step=20)
    page.line("Warfarin ordered", "in the 30 days before", step=18)
    page.line("", "time zero")
    page.line("Heparin given", "at any time", step=18)
    assert page.texts() == ["Warfarin ordered: in the 30 days before time zero", "Heparin given: at any time"]


def test_a_page_that_is_a_picture_is_asked_about(page):
    page.line(f"- {LONG}")
    page.canvas.showPage()
    page.canvas.drawImage(ImageReader(Image.new("L", (4, 4))), 0, 0, 595, 842)
    assert page.criteria() == [("exclusion", LONG), ("stray", "Page 2")]


@pytest.mark.parametrize("header", ["", "| No. | Criterion |\n"], ids=["a list", "a table"])
def test_criteria_run_on_over_headers_and_page_numbers(tmp_path, header):
    def frame(canvas, _):
        canvas.drawString(72, 800, "Protocol 7, version 2")
        canvas.drawString(280, 40, f"Page {canvas.getPageNumber()} of 2")

    items = [f"{LONG}morphone in the {days} days before time zero" for days in range(2, 26)]
    lines = [f"| {n} | {item} |" if header else f"{n}. {item}" for n, item in enumerate(items, start=1)]
    text = f"## Exclusion criteria\n{header}" + "\n".join(lines)
    path = as_pdf(text, tmp_path / "p.pdf", onFirstPage=frame, onLaterPages=frame)
    assert parts(path) == [("exclusion", item) for item in items]


def test_the_list_of_contents_is_not_read(page):
    page.line("- Women")
    page.line("Contents", step=30)
    page.line("Inclusion criteria", "4", step=20)
    page.line("Exclusion criteria", "5")
    assert page.texts() == ["Women"]
