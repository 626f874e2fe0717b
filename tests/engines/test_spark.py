"""Reaching Spark: addresses, names, the user's session, secrets, and work that is stopped."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress

import pyarrow as pa
import pytest
from tiny import Tiny, cohort, flags, protocol

from vtharness import sources
from vtharness.catalog.probes import rows_of
from vtharness.cli.main import main
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.sql import select
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.resources import Resources
from vtharness.study.study import Study

slow = pytest.mark.slow
SECRET = "hunter2"
TASKS = 7
ENDLESS = f"""SELECT id AS patient, DATE '2000-01-01' AS born, 'F' AS sex
    FROM range(0, {10**15}, 1, {TASKS}) WHERE sin(id) > 2"""


@pytest.fixture(scope="module")
def spark(started):
    return started("spark")


def read(source, table, resources=Resources(), **fields):  # noqa: B008
    with closing(sources.connect(source, resources)) as engine:
        return engine.query(compile_binding(rows_of(table, fields), fields)).to_pydict()


@pytest.mark.parametrize(
    ("address", "located"),
    [
        ("sc://Spark.example", "sc://spark.example:15002/"),
        (f"sc://[::1]:443/;token={SECRET}==;use_ssl=true;x-key={SECRET}", "sc://[::1]:443/;use_ssl=true"),
        ("sc://spark.example:1/;databases=lake.ehr, a%2Cb", "sc://spark.example:1/;databases=a%2Cb,lake.ehr"),
    ],
)
def test_a_study_remembers_an_address_without_its_secrets(address, located):
    assert sources.locate(address) == located == sources.locate(located)


@pytest.mark.parametrize(
    "address",
    [
        *("sc://me:{}@spark.example", "sc://spark.example/?token={}", "sc://spark.example/;{}", "sc://;token={}"),
        *("sc:/spark.example/;token={}", "spark.example:15002/;token={}", "sc://spark.example:99999/;token={}"),
        *("sc://spark.example/;databases=;token={}", "sc://spark.example/;database=ehr;token={}"),
    ],
)
def test_an_unclear_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError) as refusal:
        sources.locate(address.format(SECRET))
    assert SECRET not in str(refusal.value)


def test_without_pyspark_the_error_says_what_to_install(monkeypatch):
    for name in ("pyspark", "pyspark.logger"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=r"pip install 'vtharness\[spark\]'"):
        sources.connect("sc://127.0.0.1:1")


def test_a_study_of_a_session_says_how_to_open_it():
    with pytest.raises(InputError, match=r"Study\(path, source=\(session, \['ehr'\]\)\)"):
        sources.Access().connect("spark-session://ehr")


@slow
def test_databases_views_and_odd_names_are_read(spark):
    odd = "Patient `No.` ${x}"
    first = spark.database({"People": pa.table({odd: [1]}), "twice": pa.table({"id": [1]})})
    second = spark.database({"twice": pa.table({"id": [2]})})
    spark.session.sql(f"CREATE VIEW {second}.Seen (Name COMMENT 'In full') AS SELECT 'Ann' COLLATE UTF8_LCASE AS n")
    spark.session.sql(f"CREATE TABLE {second}.gone (id INT) USING parquet")
    spark.session.sql(f"CREATE VIEW {second}.broken AS SELECT * FROM {second}.gone")
    spark.session.sql(f"DROP TABLE {second}.gone")
    source = spark.address(first, f"spark_catalog.{second.upper()}")
    assert read(source, "PEOPLE", patient=f'"{odd}"') == {"patient": [1]}
    assert read(source, f"{second}.twice", patient="id") == {"patient": [2]}
    assert read(source, "seen", patient="name = 'ANN'") == {"patient": [False]}
    with closing(sources.connect(source)) as engine:
        listed = {table.name: table.columns for table in engine.catalog()}
        assert set(listed) == {"people", "seen", "broken", f"{first}.twice", f"{second}.twice"}
        assert not listed["broken"]
        assert (listed["seen"][0].comment, listed["people"][0].type) == ("In full", "BIGINT")
        assert engine.columns("absent") is None
        with pytest.raises(InputError, match="could be"):
            engine.columns("twice")
        with pytest.raises(InputError, match="broken: Spark cannot read"):
            engine.columns("broken")
    with pytest.raises(InputError, match=r"no database spark_catalog\.absent"):
        sources.connect(spark.address("absent"))


@slow
def test_a_fingerprint_changes_with_the_columns_and_not_the_rows(spark):
    session, found = spark.session.newSession(), []
    for rows in ("1 AS id", "2 AS id", "'2' AS id", "2 AS id, 3 AS other"):
        session.sql(f"CREATE OR REPLACE TEMPORARY VIEW people AS SELECT {rows}")
        with closing(sources.connect(session)) as engine:
            found.append(engine.fingerprint("people"))
    assert found[0] == found[1]
    assert len(set(found)) == 3


@slow
@pytest.mark.parametrize("is_remote", [False, True])
def test_a_session_is_left_as_it_was_and_inputs_come_back_as_they_went(spark, is_remote):
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.session import SparkSession as Remote

    address = spark.address().partition(";databases")[0]
    session = Remote(address) if is_remote else spark.session.newSession()
    session.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    session.range(3).cache().createOrReplaceTempView("own")

    def state():
        views = session.sql("SHOW TABLES").collect()
        return session.sql("SET").collect(), views, session.catalog.isCached("own"), SparkSession._activeSession

    before = state()
    times = pa.array(["1500-02-28 12:00", "2020-03-08 02:30", None]).cast(pa.timestamp("us"))
    given = pa.table({"patient": ["007", "é", None], "index_time": times, "id": pa.array([1, 2, 3], pa.int32())})
    with closing(sources.connect(session)) as engine:
        assert engine.columns("own") == {"id"}
        for rows in (given, given[:0]):
            assert engine.query(select(*given.column_names).from_("given"), {"given": rows}).sort_by("id") == rows
    if is_remote:
        assert read(f"{address};session_id={session.session_id}", "own", patient="id") == {"patient": [0, 1, 2]}
    assert state() == before
    session.table("own").unpersist()


@slow
@pytest.mark.parametrize("is_remote", [False, True])
def test_no_error_or_log_quotes_a_cell(spark, is_remote, caplog, capfd):
    database = spark.database({"notes": pa.table({"note": [SECRET]})})
    spark.session.sql(f"CREATE VIEW {database}.counts AS SELECT CAST(note AS INT) AS n FROM {database}.notes")
    source = spark.address(database) if is_remote else (spark.session, database)
    failures = [
        ("notes", {"time": "note"}, r"notes\.note holds a cell shaped like aaaaaa9,"),
        ("notes", {"patient": "note = 1"}, "Add a CAST"),
        ("counts", {"patient": "n"}, "Add a CAST"),
    ]
    sources.connect(source).close()
    logging.getLogger("SQLQueryContextLogger").addHandler(caplog.handler)
    try:
        for table, fields, said in failures:
            with pytest.raises(InputError, match=said) as refusal:
                read(source, table, **fields)
            assert SECRET not in f"{refusal.value} {refusal.value.__context__} {refusal.value.__cause__}"
    finally:
        logging.getLogger("SQLQueryContextLogger").removeHandler(caplog.handler)
    assert SECRET not in caplog.text + "".join(capfd.readouterr())


@slow
def test_a_token_comes_from_the_address_or_the_environment(spark, monkeypatch):
    address = spark.address(spark.database({"people": pa.table({"id": [1]})}))
    with pytest.raises(InputError, match="refused the token") as refusal:
        sources.connect(address.replace(spark.token, SECRET))
    assert SECRET not in str(refusal.value)
    monkeypatch.setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", spark.token)
    assert read(sources.locate(address), "people", patient="id") == {"patient": [1]}


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_in_the_endless_job(spark):
    tracker = spark.session.sparkContext.statusTracker()
    stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
    return any(stage and stage.numTasks == TASKS for stage in stages)


def wait_for_the_only_core(spark):
    """No other job can run while a task of the endless one does."""
    other = threading.Thread(target=spark.session.range(1).count, daemon=True)
    other.start()
    wait_until(lambda: not other.is_alive())
    wait_until(lambda: not is_in_the_endless_job(spark))


@slow
@pytest.mark.parametrize(("is_remote", "stop"), [(False, "Ctrl-C"), (False, "time-out"), (True, "time-out")])
def test_a_stopped_statement_ends_on_the_server(spark, is_remote, stop):
    database = spark.database({"quick": pa.table({"id": [1]})})
    spark.session.sql(f"CREATE VIEW {database}.people AS {ENDLESS}")
    source, has_begun = spark.address(database) if is_remote else (spark.session, database), threading.Event()

    assert read(source, "quick", patient="id") == {"patient": [1]}

    def watch():
        wait_until(lambda: is_in_the_endless_job(spark))
        has_begun.set()
        if stop == "Ctrl-C":
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()
    # pyspark's own handler would cancel every job, whatever the engine does.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    expected = (
        pytest.raises(KeyboardInterrupt) if stop == "Ctrl-C" else pytest.raises(VtharnessError, match="was cancelled")
    )
    try:
        with expected:
            read(source, "people", Resources(timeout=6 if stop == "time-out" else None), patient="patient")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert has_begun.is_set()
    wait_for_the_only_core(spark)


@contextmanager
def relay(port):
    """Gives a port that leads to the other, and a function that cuts it for good."""
    listener, links = socket.create_server(("127.0.0.1", 0)), []

    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                links.extend([listener.accept()[0], socket.create_connection(("127.0.0.1", port))])
                for pair in (links[-2:], links[:-3:-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    def cut():
        for one in (listener, *links):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield listener.getsockname()[1], cut
    finally:
        cut()


@slow
def test_a_command_keeps_the_token_out_and_the_study_whole_when_it_is_stopped(spark, tmp_path, monkeypatch, capsys):
    with relay(spark.port) as (port, cut):
        databases = []

        def through_the_relay(tables, folder):
            databases.extend(spark(tables, folder)[1])
            return spark.address(*databases).replace(f":{spark.port}/", f":{port}/")

        site = Tiny(through_the_relay, tmp_path)
        site.keep_only("doses")
        site.enrol(2)
        study = site.run()
        assert set(cohort(study)) == {1, 2}
        kept = {path: path.read_bytes() for path in study.path.rglob("*") if path.is_file()}
        assert not any(spark.token.encode() in content for content in kept.values())

        spark.session.sql(f"CREATE VIEW {databases[0]}.people AS {ENDLESS}")
        (tmp_path / "run1" / "protocol.md").write_text(protocol(include=["Aged 18 or older"]))
        monkeypatch.setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", spark.token)
        source = study.revision.state.inputs.source
        command = ["run", str(tmp_path / "run1" / "protocol.md"), "--source", source, "--out", str(study.path)]
        start = "import sys; from vtharness.cli.main import main; sys.exit(main())"
        with subprocess.Popen([sys.executable, "-c", start, *command], stderr=subprocess.PIPE, text=True) as process:
            wait_until(lambda: process.poll() is not None or is_in_the_endless_job(spark))
            process.send_signal(signal.SIGINT)
            said = process.communicate()[1]
        assert said.splitlines()[-1] == "Stopped. The last revision is unchanged."
        assert "Warning" not in said
        wait_for_the_only_core(spark)

        threading.Thread(target=lambda: (wait_until(lambda: is_in_the_endless_job(spark)), cut())).start()
        try:
            assert main(command) == 1
        finally:
            spark.session.sparkContext.cancelAllJobs()
    said += capsys.readouterr().err
    assert f"The Spark server at localhost:{port} cannot be reached" in said
    assert spark.token not in said
    assert {path: path.read_bytes() for path in kept} == kept


@slow
def test_a_study_of_temporary_views_is_revised_and_explained(spark, tmp_path):
    session = spark.session.newSession()

    def as_views(tables, folder):
        (database,) = spark(tables, folder)[1]
        for name in tables:
            session.table(f"{database}.{name}").createOrReplaceTempView(name)
        return session

    site = Tiny(as_views, tmp_path)
    site.keep_only("doses", "people")
    site.enrol(2)
    site.add(people="patient | born \n 1 | 1950-01-01 \n 2 | 1990-01-01")
    study = Study(site.run(include=["Aged 18 or older"]).path, source=session)
    study.revise("I1", "Aged 65 or older")
    assert flags(study) == {"I1": [True, False]}
    assert "1990-01-01" in study.explain(2).model_dump_json()
