import docx
import pytest
from documents.saving import criteria
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from vtharness.documents.blocks import UNREADABLE


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, style="ListBullet", properties=""):
    runs = content if content.startswith("<") else run(content)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'


def bold(text):
    return paragraph(run(text, "<w:b/>"), "Normal")


def table(*rows):
    cells = ("".join(f"<w:tc>{paragraph(cell, 'Normal')}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


HEADING = paragraph("Exclusion criteria", "Heading2")


@pytest.fixture
def read(tmp_path):
    def read(*body, levels=""):
        document = docx.Document()
        document.add_heading("A study", 0)
        document.element.body[1:] = list(parse_xml(f"<w:body {nsdecls('w', 'm')}>{''.join(body)}</w:body>"))
        own = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
        own += '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
        document.part.numbering_part.element.extend(list(parse_xml(f"<w:numbering {nsdecls('w')}>{own}</w:numbering>")))
        document.save(tmp_path / "p.docx")
        return criteria(tmp_path / "p.docx")

    return read


@pytest.mark.parametrize(
    ("middle", "text"),
    [
        (f"<w:ins>{run('over')}</w:ins><w:del><w:r><w:delText>under</w:delText></w:r></w:del>", "over"),
        (f"<w:moveTo>{run('over')}</w:moveTo><w:moveFrom>{run('under')}</w:moveFrom>", "over"),
        (run("over") + run("under", "<w:strike/>") + run("under", "<w:vanish/>"), "over"),
        (run("over", '<w:strike w:val="0"/>') + '<w:r><w:footnoteReference w:id="2"/></w:r>', "over"),
        (f"<w:sdt><w:sdtContent><w:hyperlink>{run('over')}</w:hyperlink></w:sdtContent></w:sdt>", "over"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "≥"),
        (run("£", '<w:rFonts w:ascii="Symbol"/>'), "≤"),
        (run("&gt;", '<w:u w:val="single"/>'), "≥"),
        ("<m:oMath><m:r><m:t>≥</m:t></m:r></m:oMath>", "≥"),
        ('<w:r><w:sym w:font="Other" w:char="F0B3"/></w:r>', UNREADABLE),
        ("<w:r><w:object/></w:r>", UNREADABLE),
    ],
)
def test_text_reads_as_with_every_change_accepted(read, middle, text):
    assert read(HEADING, paragraph(run("Aged ") + middle + run(" 80"))) == [("exclusion", f"Aged {text} 80")]


def test_a_deleted_paragraph_end_joins_two_items_and_a_deleted_row_is_gone(read):
    rows = table(["No.", "Criterion"], ["1", "Men"], ["2", "Women"])
    rows = "<w:tr><w:trPr><w:del/></w:trPr>".join(rows.rsplit("<w:tr>", 1))
    found = read(HEADING, paragraph("Aged 80", properties="<w:rPr><w:del/></w:rPr>"), paragraph(" Or older"), rows)
    assert found == [("exclusion", "Aged 80 Or older"), ("exclusion", "Men")]


def test_automatic_numbers_give_the_side_and_the_nesting(read):
    def item(text, level):
        return paragraph(text, "Normal", f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>')

    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:numFmt w:val="decimal"/><w:lvlText w:val="{label}"/></w:lvl>'
        for level, label in enumerate(["E%1.", "%2)"])
    )
    body = [paragraph("Eligibility", "Heading2"), item("Any of", 0), item("Men", 1), item("Women", 0)]
    assert read(*body, levels=levels) == [("exclusion", "Any of\n  - Men"), ("exclusion", "Women")]


def test_a_line_ended_in_mid_sentence_goes_on_and_a_title_does_not(read):
    lines = ["Inclusion criteria", "a. Warfarin ordered in the", "30 days before time zero", "b. Hepatitis A"]
    found = read(*(paragraph(line, "Normal") for line in [*lines, "Exclusion criteria", "a. Men"]))
    assert found == [
        ("inclusion", "Warfarin ordered in the 30 days before time zero"),
        ("inclusion", "Hepatitis A"),
        ("exclusion", "Men"),
    ]


def test_bold_paragraphs_are_headings(read):
    body = [bold("Exclusion criteria"), paragraph("Men"), bold("Sensitivity analyses"), paragraph("Aged over 80")]
    assert read(*body) == [("exclusion", "Men")]


def test_no_criterion_is_lost_to_bold_type(read):
    body = [bold("Exclusion criteria"), bold("Aged over 80"), bold("Obstetric"), paragraph("Pregnancy")]
    assert read(*body) == [("exclusion", "Aged over 80"), ("stray", "Obstetric"), ("exclusion", "Pregnancy")]


@pytest.mark.parametrize(
    "body",
    [
        HEADING + table(["1", "Men"], ["2", "Aged over 80"]),
        HEADING + table(["Men"], ["Aged over 80"]),
        table(["Exclusion", "Men"], ["Exclusion", "Aged over 80"]),
        table(["Exclusion criteria"], ["1", "Men"], ["2", "Aged over 80"]),
        HEADING + paragraph("1.\tMen", "Normal") + paragraph("2.\tAged over 80", "Normal"),
        HEADING + paragraph("Men", "Normal") + paragraph("Aged over 80", "Normal"),
    ],
    ids=["no header", "one column", "labels", "a band", "typed numbers", "no markers"],
)
def test_other_ways_to_list_criteria(read, body):
    assert read(body) == [("exclusion", "Men"), ("exclusion", "Aged over 80")]
