import pytest
from openpyxl import Workbook

from vtharness.contracts.errors import InputError
from vtharness.onboarding.draft.dictionary import read_dictionary
from vtharness.onboarding.draft.words import divided, legend
from vtharness.sources.engine import Column, Table

CATALOG = [
    Table("med_admin", (Column("state", ""), Column("t0", ""))),
    Table("person", (Column("state", ""),)),
]
SAVED = {
    "plain.csv": "table,column,description\nmed_admin,state,K = given; Q = held\nmed_admin,t0,When given\n",
    "titled.csv": "Our dictionary;;\n;;\nTable Name;Field Name;Definition\nMED_ADMIN.csv;T0;When given\n"
    ';State;"K = given; Q = held"\n',
    "dotted.tsv": "Variable\tLabel\tAllowed values\nmed_admin.t0\tWhen given\t\n"
    "med_admin.state\tState\tK, given | Q, held\n",
    "codes.csv": "table,column,value,meaning\nmed_admin,t0,,When given\nmed_admin,state,K,given\n,,Q,held\n",
    "tables.md": "# Data\n## The `med_admin` table\nDoses.\n\n| Name | Type | Comment |\n|-|-|-|\n"
    "| `t0` | int | When given |\n| **state** | text | K (given) or Q (held) |\n",
    "lists.md": "### MedAdmin\n- `t0` (timestamp): When given\n- state - Outcome\n  - K: given\n  - Q: held\n",
}


def check(path):
    found = read_dictionary(path, CATALOG)
    assert found.of("med_admin", "t0") == "When given"
    assert legend(found.of("med_admin", "state"), ["K", "Q"]) == {"K": "given", "Q": "held"}
    assert not found.of("person", "state")


@pytest.mark.parametrize("name", SAVED)
def test_a_dictionary_is_read_however_it_is_laid_out(name, tmp_path):
    (tmp_path / name).write_text(SAVED[name])
    check(tmp_path / name)


def test_a_workbook_may_have_a_sheet_for_each_table(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Med Admin")
    for row in (["Field", "Description", "Values"], ["t0", "When given"], ["state", None, "K=given\nQ=held"]):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    check(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a,b\n1,2\n", "needs a row of headings"), ("table,column,description\nx,y,z\n", "is in the source")],
)
def test_a_file_that_describes_nothing_here_is_refused(text, cause, tmp_path):
    (tmp_path / "other.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_dictionary(tmp_path / "other.csv", CATALOG)


def test_names_that_run_together_are_divided_but_not_inside_a_word():
    assert divided("HospitalDischargeOffset") == ("hospital", "discharge", "offset")
    assert divided("icd9code") == ("icd", "9", "code")
    assert [divided(word) for word in ("dosage", "tonsillitis")] == [("dosage",), ("tonsillitis",)]
