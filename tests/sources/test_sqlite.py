import signal
import sqlite3
import threading
from contextlib import closing
from datetime import datetime

import pytest
import sqlglot
from studies import contents

from vtharness import InputError, VtharnessError, sources
from vtharness.compiler.bindings import compile_binding
from vtharness.contracts.bindings import Binding
from vtharness.contracts.resources import Resources
from vtharness.sources import sqlite, sqlite_copy
from vtharness.sources.engine import Column, Table

FIELDS = {"patient": "id", "time": "taken", "code": "code", "value": "amount"}
ROWS = [("7", datetime(2021, 3, 25, 10, 15), "0389", 1.25), ("8", datetime(2021, 4, 2), "250.5", 30.0)]
CLEAN = "(7, '2021-03-25 10:15:00', '0389', 1.25), (8, '2021-04-02', '250.5', 30)"
LABS = f"CREATE TABLE labs (id INTEGER, taken TEXT, code TEXT, amount REAL); INSERT INTO labs VALUES {CLEAN};"
LOOSE = "CREATE TABLE labs (id, taken, code, amount); INSERT INTO labs VALUES "
ENDLESS = """CREATE VIEW labs AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n)
    SELECT id, '' AS taken, '' AS code, 0 AS amount FROM n"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a site #1?.db"


def write(file, script):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)
    return file


def read(engine, fields=FIELDS, **binding):
    query = compile_binding(Binding(kind="measurement", table="labs", fields=FIELDS, **binding), fields)
    return sorted((tuple(row.values()) for row in engine.query(query).to_pylist()), key=str)


def read_once(source, resources=sources.UNLIMITED, **binding):
    with closing(sources.connect(source, resources)) as engine:
        return read(engine, **binding)


@pytest.mark.parametrize(
    "script",
    [
        "PRAGMA encoding = 'UTF-16le';" + LABS,
        "PRAGMA journal_mode = WAL;" + LABS,
        LABS.replace("labs (id INTEGER, taken", 'Labs (ID INTEGER, "Taken"'),
        LOOSE + "(7.0, '2021-03-25T10:15:00Z', CAST('0389' AS BLOB), ' 1.25'), ('8', 20210402, 250.5, 30)",
    ],
    ids=["utf-16", "wal", "mixed case", "mixed cells"],
)
def test_a_file_reads_like_a_clean_one_and_nothing_is_made_beside_it(file, script):
    before = contents(write(file, script).parent)
    assert read_once(f"sqlite:///{file}") == ROWS
    assert sources.locate(f"sqlite:///{file}") == sources.locate(file) == str(file)
    assert contents(file.parent) == before


def test_ids_join_whatever_their_types_and_an_empty_cell_is_missing(file):
    script = LOOSE + "(7, '', 'a', 1), (x'00ff', '', 'b', ''), (9007199254740993, '', 'c', 9), (7, '', 'a', 10);"
    write(file, script + "CREATE TABLE kept (id); INSERT INTO kept VALUES ('7.0'), (x'00ff'), (9007199254740993), (.5)")
    steps = [{"join": "kept", "match": "kept.id = labs.id"}, {"latest": "amount", "per": ["code"]}]
    assert read_once(file, steps=steps) == [
        ("00ff", None, "b", None),
        ("7", None, "a", 10.0),
        ("9007199254740993", None, "c", 9.0),
    ]


@pytest.mark.parametrize(
    ("table", "layout", "copies"),
    [("labs", "", 1), ("labs", "WITHOUT ROWID", 1), ("hidden", "; CREATE VIEW labs AS SELECT * FROM hidden", 2)],
    ids=["table", "without rowid", "view"],
)
def test_columns_that_are_copied_at_different_times_stay_in_their_rows(file, monkeypatch, table, layout, copies):
    rows = ", ".join(f"({one}, '2021-01-0{one}', 'c{9 - one}', {one}, 'private')" for one in range(1, 6))
    write(file, f"CREATE TABLE {table} (id PRIMARY KEY, taken, code, amount, note) {layout}")
    write(file, f"CREATE INDEX in_another_order ON {table} (code); INSERT INTO {table} VALUES {rows}")
    monkeypatch.setattr(sqlite_copy, "BATCH_ROWS", 2)
    seen = []
    with closing(sources.connect(file)) as engine:
        engine._tables._source.set_trace_callback(seen.append)
        read(engine, ["code"])
        for _ in range(2):
            assert read(engine) == [(str(one), datetime(2021, 1, one), f"c{9 - one}", one) for one in range(1, 6)]
    assert sum('blob_text("code")' in one for one in seen) == copies
    assert not any('"note"' in one for one in seen)


def test_one_engine_sees_one_state_of_a_file_that_is_being_written(file):
    with closing(sqlite3.connect(file)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + LABS)
        with closing(sources.connect(file)) as engine:
            before = engine.fingerprint("labs")
            read(engine, ["patient"])
            writer.executescript("DELETE FROM labs WHERE id = 7")
            assert (read(engine), engine.fingerprint("labs")) == (ROWS, before)
        with closing(sources.connect(file)) as engine, closing(sources.connect(file)) as again:
            assert read(engine) == ROWS[1:]
            assert before != engine.fingerprint("labs") == again.fingerprint("labs")


def test_the_catalog_has_types_and_keys_and_leaves_out_a_broken_view(file):
    write(
        file,
        """CREATE TABLE People (ID INTEGER PRIMARY KEY, mrn TEXT UNIQUE); CREATE VIEW broken AS SELECT * FROM gone;
        CREATE TABLE stays (person REFERENCES People, day DATE, PRIMARY KEY (person, day))""",
    )
    with closing(sources.connect(file)) as engine:
        assert engine.catalog() == [
            Table("broken", ()),
            Table("people", (Column("id", "INTEGER"), Column("mrn", "TEXT")), keys=("id", "mrn")),
            Table("stays", (Column("person", ""), Column("day", "DATE")), references=(("person", "people", "id"),)),
        ]
        assert engine.columns("gone") is None
        with pytest.raises(InputError, match="cannot read broken"):
            engine.columns("broken")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (LOOSE + "(7, 1616667300, 'Smith', 1)", "labs.taken holds a cell shaped like 9999999999"),
        (LOOSE + "(7, '', 'a', 1), (8, '', 'a', 'Smith')", "labs.amount holds a cell shaped like aaaaa"),
        (LOOSE + "(7, '', 'Smith' || CAST(x'e9' AS TEXT), 1)", "labs in .* not UTF-8"),
    ],
    ids=["seconds", "words", "encoding"],
)
def test_an_unclear_cell_is_refused_without_being_shown(file, script, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_once(write(file, script))
    assert "Smith" not in str(refusal.value)


def test_a_locked_or_damaged_file_is_refused_with_the_cause(file, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(write(file, LABS))) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match="Another program is writing"):
            read_once(file)
    file.write_bytes(file.read_bytes()[:4000])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_once(file)


@pytest.mark.parametrize("is_copying", [True, False], ids=["sqlite", "duckdb"])
def test_a_time_out_or_ctrl_c_stops_an_endless_statement(file, is_copying):
    def endless(engine):
        if is_copying:
            return read(engine)
        return engine.query(sqlglot.parse_one("SELECT sum(hash(range)) FROM range(10000000000000)", "duckdb"))

    write(file, ENDLESS)
    hurried = Resources(timeout=0.05)
    with closing(sources.connect(file, hurried)) as engine, pytest.raises(VtharnessError, match=r"time-out of 0\.05 s"):
        endless(engine)
    with closing(sources.connect(file)) as engine, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        endless(engine)
