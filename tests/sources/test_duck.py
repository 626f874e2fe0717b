import gzip
from contextlib import closing
from datetime import datetime

import duckdb
import pytest
import sqlglot

from vtharness import InputError, sources
from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding
from vtharness.contracts.resources import Resources
from vtharness.sources import files

FIELDS = {"patient": "id", "time": "taken", "code": "code", "value": "amount"}
CLEAN = "id,taken,code,amount\n007,2021-03-25 10:15:00,0389,1.25\n8,2021-04-02 23:00:00,250.0,30\n"
ROWS = [("007", datetime(2021, 3, 25, 10, 15), "0389", 1.25), ("8", datetime(2021, 4, 2, 23), "250.0", 30.0)]


def read(source, **binding):
    engine = sources.connect(str(source))
    try:
        query = compile_binding(Binding(kind="measurement", table="labs", fields=FIELDS, **binding), FIELDS)
        return sorted(tuple(row.values()) for row in engine.query(query).to_pylist() if row["patient"])
    finally:
        engine.close()


def dated(first, second):
    return CLEAN.replace("2021-03-25 10:15:00", first).replace("2021-04-02 23:00:00", second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("1.25", "1,25"),
        CLEAN.replace("id,taken,code,amount", " ID , Taken,CODE,Amount"),
        CLEAN.replace(",", " , "),
        "Lab export,,,\n\n" + CLEAN + ",,,\n\n",
        "Lab export, March\n" + CLEAN,
        CLEAN.replace("\n8,", "\n8.0,"),
        dated("25/03/2021 10:15", "02/04/2021 23:00"),
        dated("3/25/2021 10:15 AM", "4/2/2021 11:00 PM"),
        dated("2021-03-25 10:15 am", "2021/04/02 11:00:00 PM"),
        dated("25 Mar 2021 10:15", "2 April 2021 23:00"),
        dated("2021-03-25T10:15:00Z", "2021-04-02T23:00:00-05:00"),
        dated("25-MAR-2021 10:15:00", "2021/04/02 23:00"),
        CLEAN.replace("\n", "\r\n", 1),
        CLEAN.replace("1.25\n", "1.25\r\n"),
        CLEAN.replace("\n8,", "\n  \n8,") + " \n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Résultats\n" + CLEAN + ",,µ,\n").encode("cp1252"),
    ],
    ids=range(21),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "labs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert read(tmp_path) == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dated("03/04/2021", "04/05/2021"), "labs.taken holds a cell shaped like 99/99/9999"),
        (dated("21-03-25", "21-04-02"), "not clearly a date"),
        (CLEAN.replace("1.25", '"1,250"'), "labs.amount holds a cell shaped like 9,999"),
        (CLEAN + "9,2021-01-01,Smith,1,extra\n", "line 4"),
        ((CLEAN + " \n9,2021-01-01,Smithé\n").encode("cp1252"), r"labs.csv is not well-formed CSV at line 5"),
        (CLEAN + '9,2021-01-01,"Smith,1\n9,2021-01-01,a,1\n', "labs.csv .*quote"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("", "is empty"),
    ],
    ids=range(8),
)
def test_an_unclear_file_is_refused_without_showing_a_cell(tmp_path, content, cause):
    (tmp_path / "labs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path)
    assert "Smith" not in str(refusal.value)


def test_a_file_too_large_to_tidy_is_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "TIDIED_BYTES", 10)
    (tmp_path / "labs.csv").write_bytes((CLEAN + "9,2021-01-01,é,1\n").encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path)


def test_a_skill_settles_the_order_of_day_and_month(tmp_path):
    (tmp_path / "labs.csv").write_text(dated("03/04/2021", "04/05/2021"))
    assert [row[1].month for row in read(tmp_path, dates={"order": "day first"})] == [4, 5]


def test_gzip_parquet_parts_and_duckdb_files_read_alike(tmp_path):
    for folder in ("gz/deep", "parts/Labs"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "gz/deep/LABS.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute('CREATE SCHEMA hosp; CREATE TABLE hosp."Labs" (ID TEXT, "Taken" TIMESTAMP, code TEXT, amount FLOAT)')
        db.executemany("INSERT INTO hosp.labs VALUES (?, ?, ?, ?)", ROWS)
        for part, test in enumerate(("<", ">")):
            db.execute(f"COPY (FROM hosp.labs WHERE amount {test} 5) TO '{tmp_path}/parts/Labs/part-{part}.parquet'")
    before = (tmp_path / "site.duckdb").read_bytes()
    assert read(tmp_path / "gz") == read(tmp_path / "parts") == read(tmp_path / "site.duckdb") == ROWS
    assert (tmp_path / "site.duckdb").read_bytes() == before


def test_two_files_for_one_table_are_refused(tmp_path):
    (tmp_path / "old").mkdir()
    for path in ("labs.csv", "old/labs.csv"):
        (tmp_path / path).write_text(CLEAN)
    with pytest.raises(InputError, match="could be the table labs"):
        read(tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "FROM read_text('{folder}/secret.txt')",
        "FROM site.main.leak",
        "INSERT INTO site.main.labs VALUES (2) RETURNING *",
    ],
)
def test_the_engine_neither_reads_outside_the_source_nor_writes_to_it(tmp_path, statement):
    (tmp_path / "secret.txt").write_text("hidden")
    with duckdb.connect(tmp_path / "site.duckdb") as db:
        db.execute(f"CREATE TABLE labs AS SELECT 1 AS id; CREATE VIEW leak AS FROM read_text('{tmp_path}/secret.txt')")
    engine = sources.connect(str(tmp_path / "site.duckdb"))
    assert engine.query(sqlglot.parse_one("FROM site.main.labs", "duckdb")).num_rows == 1
    with pytest.raises(InputError):
        engine.query(sqlglot.parse_one(statement.format(folder=tmp_path), "duckdb"))
    engine.close()


def test_a_url_is_refused_without_repeating_its_password():
    with pytest.raises(InputError) as refusal:
        sources.locate("mysql://ann:s3cret@localhost/ehr")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(("limit", "rows_after_the_edit"), [(None, 2), ("1GB", 3)])
def test_a_small_file_is_parsed_once_until_it_is_seen_to_change(tmp_path, limit, rows_after_the_edit):
    (tmp_path / "labs.csv").write_text(CLEAN)
    query = compile_binding(Binding(kind="measurement", table="labs", fields=FIELDS), FIELDS)
    with closing(sources.connect(tmp_path, Resources(memory_limit=limit))) as engine:
        before = engine.fingerprint("labs")
        assert engine.query(query).num_rows == 2
        (tmp_path / "labs.csv").write_text(CLEAN + "9,2021-05-01,401,2\n")
        assert engine.query(query).num_rows == rows_after_the_edit
        assert engine.fingerprint("labs") != before
        assert engine.query(query).num_rows == 3


def test_a_broken_file_that_is_parsed_ahead_fails_only_its_own_statement(tmp_path):
    (tmp_path / "labs.csv").write_text(CLEAN)
    (tmp_path / "broken.csv").write_text(CLEAN + "9,2021-05-01,401,2,secret\n")
    labs, broken = (
        compile_binding(Binding(kind="measurement", table=name, fields=FIELDS), FIELDS) for name in ("labs", "broken")
    )
    with closing(sources.connect(tmp_path)) as engine:
        assert engine.columns("broken")
        assert engine.query(labs).num_rows == 2
        with pytest.raises(InputError, match=r"broken\.csv is not well-formed CSV at line 4"):
            engine.query(broken)
