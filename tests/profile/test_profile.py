"""A profile finds what was planted in a small hospital, on each engine, and shares none of its canaries."""

import json
import re
from contextlib import closing

import duckdb
import pytest
from bs4 import BeautifulSoup
from engines.stores import csv_folder

from vtharness import sources
from vtharness.catalog import profiling
from vtharness.catalog.code_systems import systems_of
from vtharness.catalog.columns import OLD_AGES, Setting, described
from vtharness.catalog.profiling import profile
from vtharness.catalog.sharing import shareable
from vtharness.catalog.summary import summary
from vtharness.catalog.tallies import Count, Tally
from vtharness.cli.main import main
from vtharness.knowledge.search import tokens
from vtharness.report.page.profile import profile_page
from vtharness.sources.engine import Column

LEAK = re.compile("canary|7357|1987", re.IGNORECASE)
MARKUP = "<b>held</b>"


def stay(n):
    return 50_000 + 7 * n


def lab(n):
    result = "<0.1" if n % 5 == 0 else "canary clot" if n == 1 else "999" if n % 7 == 0 else n % 4 + 0.5
    ward = "Canary" if n < 10 else "North"
    note = "The canary was seen on the ward today and is doing well"
    return (stay(n % 80), f"{n % 28 + 1:02}/03/1987", result, "mg/dL", ["done", MARKUP][n % 2], ward, note, "Dr Canary")


HOSPITAL = {
    "patients": (
        ("patient_id", "sex", "age", "c1"),
        [(7357000 + n, "FM"[n % 2], "> 89" if n < 12 else 30 + n, f"Canaryson{max(n, 14)}") for n in range(40)],
    ),
    "stays": (
        ("stay_id", "patient_id", "began", "ended", "dx"),
        [
            (stay(n), 7357000 + n % 44, f"1987-03-05 09:{n % 60:02}:00", "9999-12-31 00:00:00", f"I{n + 10}.9;E11.9")
            for n in range(80)
        ],
    ),
    "labs": (
        ("row_id", "visit", "taken", "result", "unit", "status", "c2", "c3", "signed_by"),
        [(row, *lab(n)) for row, n in enumerate([*range(160), 3, 4, 5])],
    ),
    "wards": (("ward", "head"), [("North", "Canary")]),
    "unused": (("patient_id", "code"), []),
}


def profile_of(source):
    with closing(sources.connect(source)) as engine:
        return profile(engine)


@pytest.fixture(scope="module")
def source(engine, tmp_path_factory):
    return engine(HOSPITAL, tmp_path_factory.mktemp("profile") / "site")


@pytest.fixture(scope="module")
def found(source):
    return profile_of(source)


def test_the_patient_and_a_path_through_a_renamed_column(found):
    assert (found.patient.table, found.patient.column) == ("patients", "patient_id")
    first, second = found.table("labs").path
    assert (str(first), first.basis, first.overlap) == ("labs.visit = stays.stay_id", "overlap only", 1)
    assert (second.basis, second.keys, second.found, second.fan_out) == ("same name", 44, 40, 1)
    assert found.table("wards").path is None


def test_rows_keys_and_duplicates(found):
    counts = {one.name: (one.rows, one.patients, one.duplicates) for one in found.tables if one.name != "unused"}
    assert counts == {"patients": (40, 40, 0), "stays": (80, 40, 0), "labs": (163, 40, 3), "wards": (1, None, 0)}
    assert found.table("stays").keys[0] == "stay_id" and found.table("unused").rows == 0


def test_what_the_cells_hold(found):
    labs, stays = found.table("labs"), found.table("stays")
    result = labs.column("result")
    assert (result.numbers.low, result.numbers.high, result.unit_column) == (0.5, 3.5, "unit")
    assert [(one.text, one.rows) for one in result.exceptions] == [("<0.1", 33), ("canary clot", 1)]
    assert [one.text for one in result.sentinels] == ["999"]
    assert (labs.column("taken").times.form, labs.column("taken").times.order) == ("date", "day first")
    assert stays.column("began").times.form == "timestamp"
    assert stays.column("ended").sentinels[0].text.startswith("9999-12-31")
    assert (stays.column("dx").separator, stays.column("dx").codes[0].system) == (";", "ICD10CM")


def test_what_is_shared_has_no_canary_and_still_has_what_is_common(found):
    shared = shareable(found)
    page = profile_page(shared)
    assert LEAK.search(found.model_dump_json())
    for text in (shared.model_dump_json(), summary(shared), BeautifulSoup(page, "lxml").get_text()):
        assert not LEAK.search(text)
        assert all(value in text for value in ("North", "<0.1", "> 89", MARKUP))
    assert MARKUP not in page


@pytest.mark.slow
def test_a_wide_table_with_odd_names(engine, tmp_path):
    names = ("patient_id", "place", "cell's value", *(f"c{n}" for n in range(110)))
    found = profile_of(engine({"places": (names, [("a",) * len(names)] * 3)}, tmp_path / "site"))
    assert found.table("places").duplicates == 2


@pytest.mark.slow
def test_large_tables_give_the_same_figures(found, source, monkeypatch):
    monkeypatch.setattr(profiling, "_MOST_ROWS", 35)
    assert profile_of(source) == found


def test_the_summary_is_bounded_as_tables_grow(found):
    shared = shareable(found)
    copies = [shared.table("labs").model_copy(update={"name": f"labs_{n}"}) for n in range(1_000)]
    text = summary(shared.model_copy(update={"tables": (*shared.tables, *copies)}), 1_500, first=["labs_999"])
    assert 1_000 < tokens(text) <= 1_500 and "\n- labs_999" in text


def kind_of(name, cells):
    values = [Count(text, 5) for text in cells.split("|")]
    return described(Column(name, ""), Tally(values, len(values), 5 * len(values)), Setting("t", 99, ()))


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("a", "2020-01-02 00:00:00|2020-01-03T00:00:00", {"form": "date at midnight"}),
        ("a", "2020-01-02T10:00:00+01:00", {"form": "timestamp", "zoned": True}),
        ("a", "01/02/2020|01/13/2020 9:30 PM", {"order": "month first"}),
        ("a", "01/02/2020|03/04/2020", {"order": "ambiguous"}),
        ("a", "13/02/2020|02/13/2020", {"order": "mixed"}),
        ("admit_date", "20200102|20200103", {"form": "date"}),
        ("a", "02JAN2020|1900-01-01", {"years": (2020, 2020)}),
        ("dob", "1850-01-02|2080-01-02|2100-01-02", {"years": (2080, 2100)}),
        ("labresultoffset", "-30|1440", {"form": "offset", "unit": None}),
        ("days_since_entry", "1|20", {"form": "offset", "unit": "days"}),
        ("birth_year", "1950|1960|9999", {"form": "year", "years": (1950, 1960)}),
    ],
)
def test_forms_of_time(name, cells, expected):
    assert kind_of(name, cells).times.model_dump(include=set(expected)) == expected


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("pulse", "60|99|120|-1|999|N/A", {"-1", "999", "N/A"}),
        ("base_excess", "-4|-1|3", set()),
        ("age", "40|88|300|301.5", {OLD_AGES}),
    ],
)
def test_sentinels_stand_apart(name, cells, expected):
    assert {one.text for one in kind_of(name, cells).sentinels} == expected


@pytest.mark.parametrize(
    ("place", "cells", "expected"),
    [
        ("t.a", "I21.4 E11.9 N18.3 J44.9", ["ICD10CM"]),
        ("t.a", "41071 0389 V4581 E8790", ["ICD9CM"]),
        ("t.icd_code", "410.71 038.9 428.0 I21.4 E11.9", ["ICD9CM", "ICD10CM"]),
        ("procedures.icd_code", "3893 9604 966 02HV33Z", ["ICD9Proc", "ICD10PCS"]),
        ("t.a", "22298006 44054006 38341003 195967001", ["SNOMED"]),
        ("t.a", "22298007 44054007 38341004 195967002", []),
        ("t.a", "2160-0 718-7 4548-4 777-3", ["LOINC"]),
        ("medications.code", "197361 860975 1049221", ["RxNorm"]),
        ("t.a", "0002-8215-01 50090-2875-0", ["NDC"]),
        ("t.a", "A02BC02 B01AA03 C03CA01 N02BE01", ["ATC"]),
        ("t.atc", "A02 B01A C03CA N02BE01", ["ATC"]),
        ("t.cpt", "99213 0001F", ["CPT4"]),
        ("t.weight", "140.5 250.0 101.2 180.4", []),
        ("labs.itemid", "50912 51265 50983", []),
    ],
)
def test_code_systems(place, cells, expected):
    values = [Count(text, 1) for text in cells.split()]
    assert [one.system for one in systems_of(*place.split("."), values, None)] == expected


def test_serial_numbers_alone_make_no_join_but_a_declared_key_does(tmp_path):
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute(
            """CREATE TABLE person (id INT PRIMARY KEY, sex TEXT); INSERT INTO person SELECT n, 'F' FROM range(30) t(n);
            CREATE TABLE visit (id INT, who INT REFERENCES person);
            INSERT INTO visit SELECT n, n % 30 FROM range(90) t(n);
            CREATE TABLE stock AS SELECT n AS id, n % 25 AS shelves FROM range(200) t(n);
            CREATE TABLE dose AS SELECT n AS id, n % 90 AS enc_ref FROM range(180) t(n)"""
        )
    joins = [(str(join), join.basis) for table in profile_of(tmp_path / "site.duckdb").tables for join in table.joins]
    assert joins == [("dose.enc_ref = visit.id", "overlap only"), ("visit.who = person.id", "declared")]


def test_the_command_names_unreadable_tables_and_goes_on(tmp_path, capsys):
    folder = csv_folder({"patients": HOSPITAL["patients"]}, tmp_path / "site")
    (folder / "cut.parquet").write_bytes(b"PAR1 canary")
    (folder / "ragged.csv").write_text("patient_id,code\n" + "1,a\n" * 3 + "1,canary,3\n")
    assert main(["profile", str(folder), "--json", "--out", str(tmp_path / "page.html")]) == 0
    out, err = capsys.readouterr()
    assert list(json.loads(out)["unreadable"]) == ["cut", "ragged"] and json.loads(out)["tables"][0]["rows"] == 40
    assert "line 5" in err and not LEAK.search(out + err.replace(str(tmp_path), ""))
    assert "cut, ragged" in (tmp_path / "page.html").read_text()
    assert main(["profile", str(folder), "--out", str(folder / "patients.csv")]) == 2
