"""What only a server has: accounts, schemas, column types, snapshots and cancelling."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime

import psycopg
import pyarrow as pa
import pytest
from engines.postgres_server import PASSWORD
from studies import Site, contents, products, statements

from vtharness import sources
from vtharness.cli.main import main
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.sql import sql
from vtharness.contracts.bindings import Binding, DateStyle, Latest
from vtharness.contracts.errors import AccessError, InputError, VtharnessError
from vtharness.contracts.resources import Resources
from vtharness.sources.engine import Column, Table
from vtharness.sources.postgres_sql import translated
from vtharness.study.study import Study

RUNNING = "SELECT pid FROM pg_stat_activity WHERE usename = 'reader' AND wait_event = 'PgSleep'"


@pytest.fixture
def server(started):
    return started("postgres")


@pytest.fixture
def opened(server):
    """Gives an engine on a new schema with what the script creates."""
    engines = []

    def open_one(script, **resources):
        engines.append(sources.connect(server.url(server.schema(script)), Resources(**resources)))
        return engines[-1]

    yield open_one
    for engine in engines:
        engine.close()


def reading(table, steps=(), dates=None, **fields):
    binding = Binding.model_construct(kind="death", table=table, steps=steps, fields=fields, dates=dates or DateStyle())
    return compile_binding(binding, fields)


def cells(engine, table, **parts):
    return engine.query(reading(table, **parts))[0].to_pylist()


def column_of(kind, *values):
    rows = ", ".join(f"('{value}')" for value in values)
    return f"CREATE TABLE t (c {kind}); INSERT INTO t VALUES {rows}"


# Names


def test_views_partitions_and_mixed_case_names_are_read(opened):
    engine = opened(
        """CREATE TABLE "Lab Results" ("PatientID" int, "user" text) PARTITION BY LIST ("PatientID");
        CREATE TABLE part_one PARTITION OF "Lab Results" FOR VALUES IN (1);
        INSERT INTO "Lab Results" VALUES (1, 'a');
        CREATE VIEW "Seen" AS TABLE "Lab Results"; CREATE MATERIALIZED VIEW kept AS TABLE "Lab Results" """
    )
    assert [table.name for table in engine.catalog()] == ["lab results", "seen", "kept"]
    for table in ("lab results", "SEEN", "kept"):
        assert engine.query(reading(table, patient="patientid", name='"user"')).to_pylist() == [
            {"patient": 1, "name": "a"}
        ]


def test_a_table_in_two_schemas_is_not_guessed(server):
    first, second = (server.schema(column_of("int", number)) for number in (1, 2))
    with closing(sources.connect(server.url(first, second))) as engine:
        with pytest.raises(InputError, match=f"{first}.t.* Name the schemas|{second}.t.* Name the schemas"):
            engine.columns("t")
        assert cells(engine, f"{second}.t", patient="c") == [2]
        assert {table.name for table in engine.catalog()} == {f"{first}.t", f"{second}.t"}
    for url in (server.url(first.upper()), f"{server.url()}&options=-csearch_path%3D{first}"):
        with closing(sources.connect(url)) as engine:
            assert cells(engine, "t", patient="c") == [1]
    with pytest.raises(InputError, match="no schema absent"):
        sources.connect(server.url(first, "absent"))


def test_names_that_differ_only_in_case_are_not_guessed(opened):
    engine = opened('CREATE TABLE a (x int); CREATE TABLE "A" (x int); CREATE TABLE b (x int, "X" int)')
    for table in "ab":
        with pytest.raises(InputError, match="differ only in letter case"):
            cells(engine, table, patient="x")


def test_the_catalog_has_comments_and_keys_and_only_what_the_account_can_read(opened):
    engine = opened(
        """CREATE DOMAIN day AS date; CREATE TABLE hidden (id int PRIMARY KEY); REVOKE ALL ON hidden FROM reader;
        CREATE TABLE people (id int PRIMARY KEY, born day, surname text UNIQUE);
        REVOKE ALL ON people FROM reader; GRANT SELECT (id, born) ON people TO reader;
        CREATE TABLE stays (who int REFERENCES people, why int REFERENCES hidden);
        COMMENT ON TABLE people IS 'Everyone'; COMMENT ON COLUMN people.born IS 'Shifted'"""
    )
    assert engine.catalog() == [
        Table("people", (Column("id", "INTEGER"), Column("born", "DATE", "Shifted")), "Everyone", keys=("id",)),
        Table("stays", (Column("who", "INTEGER"), Column("why", "INTEGER")), references=(("who", "people", "id"),)),
    ]
    assert cells(engine, "people", patient="id") == []
    for table, column, named in (("hidden", "id", r"table \w+\.hidden"), ("people", "surname", "column surname .*")):
        assert column in engine.columns(table)
        with pytest.raises(AccessError, match=f"{named} exists, but this account may not read it"):
            cells(engine, table, name=column)


def test_a_fingerprint_changes_with_the_columns_and_the_account_but_not_the_rows(server):
    url, found = server.url(server.schema(column_of("int", 1))), []
    for change in ("", "INSERT INTO t VALUES (2)", "ALTER TABLE t ALTER c TYPE text"):
        server.admin.execute(change)
        with closing(sources.connect(url)) as engine:
            found.append(engine.fingerprint("t"))
    assert found[0] == found[1] != found[2]
    server.admin.execute(f"CREATE ROLE other LOGIN PASSWORD '{PASSWORD}' IN ROLE reader")
    with closing(sources.connect(url.replace("reader:", "other:"))) as engine:
        assert engine.fingerprint("t") != found[2]


# Cells

NOON = datetime(2024, 1, 31, 12)
WRITTEN = ("2024-01-31T12:00Z", "20240131 12:00", "31 Jan 2024 12:00 PM", "January 31, 2024 12:00", "31jan2024 12:00")
WRITTEN += ("2024.01.31 12:00:00", "2024/1/31 12:00:00 pm", "31-JAN-2024 12:00")
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("kind", "stored", "field", "expected"),
    [
        ("real", (1.2, "NaN"), "value", [1.2, None]),
        ("numeric", ("1.20", "NaN", "Infinity"), "value", [1.2, None, None]),
        ("float8", (0.1 + 0.2, "-Infinity"), "value", [0.1 + 0.2, None]),
        ("text", (" 1e3", "NA", ""), "value", [1000, None, None]),
        ("text", ("1,25", "1,250"), "value", [1.25, 1.25]),
        ("char(6)", ("0389", ""), "code", ["0389", None]),
        ("numeric(9, 2)", (250,), "code", ["250"]),
        ("float8", (123456789012,), "encounter", ["123456789012"]),
        ("text", ("123.0", "007", "NULL"), "encounter", ["123", "007", None]),
        ("uuid", (UUID,), "patient", [UUID]),
        ("char(6)", ("ab",), "patient", ["ab"]),
        ("numeric", (10**20 + 1, "2.0"), "patient", [10**20 + 1, 2]),
        ("timestamptz", ("2024-01-31 14:00+02",), "time", [NOON]),
        ("varchar(40)", (*WRITTEN, "NaT"), "time", [*[NOON] * len(WRITTEN), None]),
        ("text", ("31/01/2024 12:00", "01/02/2024"), "time", [NOON, datetime(2024, 2, 1)]),
        ("text", ("01/31/2024 12:00", "01/02/2024"), "time", [NOON, datetime(2024, 1, 2)]),
        ("int", (20240131,), "time", [datetime(2024, 1, 31)]),
    ],
)
def test_a_column_is_read_by_its_type(opened, kind, stored, field, expected):
    assert cells(opened(column_of(kind, *stored)), "t", **{field: "c"}) == expected


@pytest.mark.parametrize("kind", ["timestamptz", "text"])
def test_a_skill_gives_the_zone(opened, kind):
    engine = opened(column_of(kind, "2024-01-31 17:00Z"))
    assert cells(engine, "t", time="c", dates=DateStyle(zone="America/New_York")) == [NOON]


def test_with_no_catalog_a_date_that_could_be_read_two_ways_fails(server):
    statement = translated(reading("t", time="c")).sql("postgres")
    for kind in ("timestamp", "text"):
        with server.connection(server.url(server.schema(column_of(kind, NOON)))) as db:
            db.execute("SET standard_conforming_strings = on")
            assert db.execute(statement).fetchall() == [(NOON,)]
    with server.connection(server.url(server.schema(column_of("text", "06/01/2020")))) as db:
        db.execute("SET standard_conforming_strings = on")
        with pytest.raises(psycopg.DataError, match=r"t\.c has a date that is not like"):
            db.execute(statement)


def test_an_infinite_time_stays_later_or_earlier_than_any_other(opened):
    engine = opened(column_of("date", "infinity", "-infinity"))
    times = engine.query(reading("t", time="c"))
    assert times[0].cast(pa.int64()).to_pylist() == [2**63 - 1, -(2**63) + 1]
    query = sql("SELECT time > CAST('2020-01-01' AS DATE) AS late, YEAR(time) AS year FROM given ORDER BY time DESC")
    assert engine.query(query, {"given": times}).to_pydict() == {"late": [True, False], "year": [None, None]}


@pytest.mark.parametrize(
    ("field", "cell", "shape"),
    [
        *(("time", "01/02/2024", "99/99/9999"), ("time", "now", "aaa"), ("time", "31-Jan-24", "99-aaa-99")),
        ("time", "2023-02-29", "9999-99-99"),
        *(("value", "Zoë 12", "aaa 99"), ("value", "1,250", "9,999")),
    ],
)
def test_an_unreadable_cell_names_its_column_and_only_its_shape(opened, field, cell, shape):
    engine = opened(column_of("text", cell))
    with pytest.raises(InputError, match=f"t.c holds a cell shaped like {shape},"):
        cells(engine, "t", **{field: "c"})
    assert cells(engine, "t", name="c") == [cell]


def test_a_column_whose_collation_ignores_case_is_still_compared_exactly(opened):
    loose = "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
    engine = opened(loose + column_of("text COLLATE loose", "a1", "A1"))
    assert len(engine.query(reading("t", patient="c").distinct())) == 2


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_need_not_be_in_unicode(server, encoding):
    name = encoding.lower()
    server.admin.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE_PROVIDER libc TEMPLATE template0")
    with psycopg.connect(
        server.admin.info.dsn, password=server.admin.info.password, dbname=name, client_encoding="utf8"
    ) as admin:
        admin.execute(column_of("text", " Déjà ") + "; GRANT SELECT ON t TO reader")
    with closing(sources.connect(server.url().replace("/postgres?", f"/{name}?"))) as engine:
        assert cells(engine, "t", name="LOWER(CAST(c AS TEXT))") == ["déjà"]


@pytest.mark.slow
def test_more_columns_than_the_server_allows_are_refused_with_the_cause(opened):
    wide = sql("SELECT " + ", ".join(f"1 AS c{number}" for number in range(1665)))
    with pytest.raises(InputError, match="larger statement than PostgreSQL allows"):
        opened(column_of("int", 1)).query(wide)


def test_text_does_not_pick_the_latest_version(opened):
    with pytest.raises(InputError, match="9 comes after 10"):
        cells(opened(column_of("text", 9, 10)), "t", patient="c", steps=(Latest(latest="c", per=("c",)),))


def test_an_error_in_a_site_s_function_is_not_passed_on(opened):
    engine = opened(
        """CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'Ann Lee' USING ERRCODE = '42501'; END $$;
        CREATE VIEW t AS SELECT f() AS c"""
    )
    with pytest.raises(VtharnessError, match="42501") as failure:
        cells(engine, "t", patient="c")
    assert "Ann" not in str(failure.value)


def test_one_patient_is_looked_up_in_an_index(opened):
    engine = opened("CREATE TABLE t AS SELECT generate_series(0, 5000) AS c; CREATE INDEX ON t (c); ANALYZE t")
    query = sql(
        "SELECT e.patient FROM ($rows) AS e JOIN given AS c ON c.patient = e.patient", rows=reading("t", patient="c")
    )
    with statements() as seen:
        assert engine.query(query, {"given": pa.table({"patient": [7]})})[0].to_pylist() == [7]
    assert "Index Cond" in str(engine._rows(f"EXPLAIN {seen[0]}", "{7}"))


# One snapshot


def test_rows_that_arrive_later_are_not_seen_and_a_new_index_does_no_harm(opened, server):
    engine = opened(column_of("int", 1))
    server.admin.execute("INSERT INTO t VALUES (2); CREATE INDEX ON t (c); ANALYZE t")
    assert cells(engine, "t", patient="c") == [1]


def test_a_table_that_is_loaded_anew_does_not_pass_for_empty(opened, server):
    engine = opened(column_of("int", 1) + "; CREATE VIEW seen AS TABLE t")
    server.admin.execute("TRUNCATE t; INSERT INTO t VALUES (1)")
    with pytest.raises(VtharnessError, match="was replaced"):
        cells(engine, "seen", patient="c")


def test_nothing_is_written_even_by_a_view_that_may(opened):
    engine = opened("CREATE SEQUENCE s; GRANT ALL ON s TO reader; CREATE VIEW t AS SELECT nextval('s') AS c")
    with pytest.raises(VtharnessError, match="ReadOnlySqlTransaction"):
        cells(engine, "t", patient="c")


def test_the_time_out_ends_the_statement_on_the_server(opened, server):
    engine = opened("CREATE VIEW t AS SELECT 1 AS c FROM pg_sleep(60)", timeout=1.5)
    with pytest.raises(VtharnessError, match=r"time-out of 1\.5 s"):
        cells(engine, "t", patient="c")
    assert not server.admin.execute(RUNNING).fetchall()


# Whole commands


@pytest.fixture
def site(tmp_path):
    return Site.make(tmp_path / "site")


def run(site, url, study):
    return ["run", str(site.protocol), "--source", url, "--skills", str(site.pack), "--out", str(study)]


@pytest.mark.slow
def test_a_study_is_that_of_the_files_and_never_holds_the_password(server, site, tmp_path, capsys, monkeypatch):
    url, study = server.copy_of(site.source), tmp_path / "study"
    sessions = []
    monkeypatch.setattr(sources, "connect", lambda *given, real=sources.connect: sessions.append(1) or real(*given))
    assert main(run(site, url, study)) == 0
    assert len(sessions) == 1, "a second session is a second snapshot"
    assert main(run(site, str(site.source), tmp_path / "files")) == 0
    assert products(Study(study)) == products(Study(tmp_path / "files")) != {}

    monkeypatch.delenv("PGPASSWORD", raising=False)
    assert main(["explain", str(study), "X2"]) == 2
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert main(["explain", str(study), "X2"]) == 0
    out, err = capsys.readouterr()
    assert "PGPASSWORD or ~/.pgpass" in err
    assert "73" in out
    assert not any(PASSWORD.encode() in held for held in [(out + err).encode(), *contents(study).values()])


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["ctrl-c", "kill", "drop"])
def test_a_stopped_command_leaves_no_statement_running_and_the_study_whole(server, site, tmp_path, stop):
    command = run(site, server.copy_of(site.source), tmp_path / "study")
    assert main(command) == 0
    before = contents(tmp_path / "study")
    server.admin.execute(
        "ALTER TABLE people RENAME TO kept; CREATE VIEW people AS SELECT kept.* FROM kept, pg_sleep(600)"
    )
    program = "import sys, signal; signal.signal(2, signal.default_int_handler); from vtharness.cli.main import main; "
    arguments = [sys.executable, "-c", program + "sys.exit(main())", *command, "--refresh"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            ((backend,),) = wait_for(lambda: server.admin.execute(RUNNING).fetchall())
            if stop == "drop":
                server.admin.execute("SELECT pg_terminate_backend(%s)", [backend])
            else:
                process.send_signal(signal.SIGINT if stop == "ctrl-c" else signal.SIGKILL)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    if stop == "kill":
        wait_for(lambda: not server.admin.execute(RUNNING).fetchall())
    else:
        assert not server.admin.execute(RUNNING).fetchall()
        assert (process.returncode, "Traceback" in said) == (1, False)
        assert ("Stopped." if stop == "ctrl-c" else "connection to the server was lost") in said
    assert contents(tmp_path / "study") == before


def wait_for(found):
    for _ in range(1200):
        if result := found():
            return result
        time.sleep(0.1)
    pytest.fail("it did not come about")
