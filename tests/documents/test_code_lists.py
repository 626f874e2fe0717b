import re
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from vtharness import InputError
from vtharness.documents import code_lists
from vtharness.knowledge.lists import Names
from vtharness.knowledge.packs import load_library

NAMES = Names(load_library([]))
FAILURE = {"heart failure": {"ICD10CM I50", "ICD10CM I11.0", "ICD9CM 428"}}
LONG = "name,system,code\nheart failure,ICD10CM,I50\nheart failure,ICD10CM,I11.0\nheart failure,ICD9CM,428\n"


def read(*paths):
    return {
        one.name.lower(): {*(f"{code.system} {code.written}" for code in one.codes), *one.drugs}
        for one in code_lists.read_code_lists(paths, NAMES)
    }


def saved(folder, content, name="lists.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, change=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(folder / "lists.xlsx")
    return folder / "lists.xlsx"


LAYOUTS = {
    "long": LONG,
    "excel": ("\ufeff" + LONG.replace(",", ";").replace("\n", "\r\n") + ";;\r\n").encode(),
    "utf-16 tabs": LONG.replace(",", "\t").encode("utf-16"),
    "titled": "ICD-10 codes for the study\n\n" + LONG.upper(),
    "other headers": "Code,Description,Vocabulary ID,Concept Set Name\nI50.x,Insuffisance,ICD-10,Heart failure\n"
    'i11.0,"Hypertensive, with",icd10,Heart failure\n428.*,,ICD-9-CM,Heart_failure',
    "wide": 'Condition,ICD-10 codes,ICD-9 codes\nHeart failure,"I50.-, I11.0",428.xx',
    "named once": "phenotype,icd_version,icd_code\nheart failure,10,I50*\n,10,I11.0\n,9,428%",
    "systems in the cell": 'name,codes\nheart failure,"ICD-10: I50, I11.0; ICD-9 428"',
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_list(tmp_path, content):
    assert read(saved(tmp_path, content)) == FAILURE


def test_a_file_names_its_one_list_and_its_system_and_a_folder_joins_them(tmp_path):
    saved(tmp_path, "code,term,category\nI50,Heart failure,a\nI11.0,Hypertensive,b", "opensafely-heart-failure.csv")
    saved(tmp_path, "code\n428", "heart_failure_icd9.csv")
    saved(tmp_path, "not a list", "notes.txt")
    assert read(tmp_path) == FAILURE


def test_ranges_procedures_and_ingredients(tmp_path):
    content = (
        "list,system,code,type\nliver,ICD-10,K70 – K77; B18-19\nliver,ICD-9,570 to 573\nbypass,ICD-9,36.1,procedure\n"
        "thinners,ingredient,Coumadin; Ximelagatranum\nbleed,SNOMED CT,74474003"
    )
    assert read(saved(tmp_path, content)) == {
        "liver": {"ICD10CM K70-K77", "ICD10CM B18-B19", "ICD9CM 570-573"},
        "bypass": {"ICD9Proc 36.1"},
        "thinners": {"warfarin", "ximelagatranum"},
        "bleed": {"SNOMED 74474003"},
    }


def test_each_sheet_of_a_workbook_is_a_list(tmp_path):
    sheets = {"README": [["Made in 2024"]], "Bleed": [["SNOMED"], [74474003]], "DOAC": [["Drug"], ["Apixaban"]]}
    assert read(workbook(tmp_path, **sheets)) == {"bleed": {"SNOMED 74474003"}, "doac": {"apixaban"}}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,,428", "nothing says which system 428"),
        ("a,,V45.81", "could be ICD-9 or ICD-10"),
        ("a,,E880.9", "could be ICD-9 or ICD-10"),
        ("a,,G58..", "nothing says which system"),
        ("a,ICD-9,38.9", "If it lost a zero, write 038.9"),
        ("sepsis,ICD-9,389", "seems to be 0389"),
        ("a,SNOMED,1.23E+15", "rounded it"),
        ("a,SNOMED,10811201000119100", "rounded it"),
        ("a,LOINC,Jan-60", "into a date"),
        ('a,ICD-9,"428,10"', "decimal comma"),
        ("a,ICD-10,428", "not written as a ICD10CM code"),
        ("a,ICD-10,I50 except I51", "no code before it"),
        ("a,ICD-10,K77-K70", "runs backwards"),
        ("a,ICD-10,I50,I11.0", "has no header"),
        ("a,ATC,B01AA03", "not one system"),
        ("a,drug,warfarn", 'If it is not "warfarin"'),
        ("a,drug,Warfarin 5 mg", 'Write "warfarin" alone'),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause_and_cell(tmp_path, row, cause):
    with pytest.raises(InputError, match=rf"lists.csv, line 3, column \d holds .*{re.escape(cause)}"):
        read(saved(tmp_path, f"name,system,code\nb,ICD-10,I10\n{row}\n"))


@pytest.mark.parametrize(
    ("value", "cause"), [(428.0, "stored as a number"), (date(2024, 1, 2), "into a date"), ("=A1", "formula")]
)
def test_a_cell_that_a_spreadsheet_has_changed_is_refused(tmp_path, value, cause):
    with pytest.raises(InputError, match=f"sheet HF, cell A2 .*{cause}"):
        read(workbook(tmp_path, HF=[["ICD-9"], [value]]))


def test_rows_that_are_marked_as_not_counting_are_refused(tmp_path):
    def strike(book):
        book["HF"]["A2"].font = Font(strike=True)

    with pytest.raises(InputError, match="struck out"):
        read(workbook(tmp_path, strike, HF=[["ICD-10"], ["I50"]]))
    with pytest.raises(InputError, match="cannot leave codes out"):
        read(saved(tmp_path, "code,exclude\nI50,no\nI50.1,yes", "hf.csv"))


def test_files_that_disagree_or_are_no_lists_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="give different lists"):
        read(saved(tmp_path, LONG), saved(tmp_path, "code\nI50", "heart failure.csv"))
    with pytest.raises(InputError, match="no header"):
        read(saved(tmp_path, "heart failure,ICD10,I50\nheart failure,ICD10,I11.0"))
    with pytest.raises(InputError, match="damaged"):
        read(saved(tmp_path, LONG, "lists.xlsx"))
    monkeypatch.setattr(code_lists, "CODES", 2)
    with pytest.raises(InputError, match="Too many entries"):
        read(saved(tmp_path, LONG))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,ICD-10,ICD-10 except\nstroke,I63,I67.4", "cannot leave codes out"),
        ("name,ICD-10,ICD-10 not counted\nstroke,I63,I67.4", "cannot leave codes out"),
        ("name,ICD-10,Codes to omit\nstroke,I63,I67.4", "cannot leave codes out"),
        ("name,ICD-10,ICD-10 block\nstroke,I63,I60-I69", "whether its codes count"),
        ("name,code,to\nliver,K70,K77", "whether its codes count"),
        ("name,code,decision\nstroke,I63,include\nstroke,I67.4,exclude", "cannot leave codes out"),
        ("code,notes\nI63,\nI64,do not use", "cannot leave codes out"),
        ("code,relevant\nI63,Y\nI64,N", "choose among the rows"),
        ("code,term\nI63,a\n,Codes to exclude\nI64,b", "heads codes to leave out"),
        ("list,code\nstroke,I63\nstroke (exclusions),I63.6", "take codes out of another"),
        ("code,name\nI64,Stroke\nI63,Cerebral infarction", 'Head it "list" or "term"'),
        ("name,drug,route\nsteroids,prednisone,oral", "cannot narrow"),
        ("name,ICD-10,drugs\ndiabetes,E11,metformin", "both codes and ingredients"),
        ("name,drug\nthinners,other anticoagulants", "nor a whole class"),
    ],
)
def test_nothing_that_changes_which_codes_count_is_passed_over(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, content, "stroke.csv"))


def test_columns_that_only_describe_the_codes_are_passed_over(tmp_path):
    content = "ICD-10 code,undotted code,ICD-10 title,checked,position\nI63.1,I631,Drop 10,yes,any\nI64,I64,b,yes,"
    assert read(saved(tmp_path, content, "stroke.csv")) == {"stroke": {"ICD10CM I63.1", "ICD10CM I64"}}
