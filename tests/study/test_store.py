"""Crashes, a full disk and other processes leave the last committed revision whole."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import time
from contextlib import contextmanager
from multiprocessing import forkserver
from pathlib import Path

import duckdb
import pytest
from studies import AGE, OLDER, contents, copy_of, document, products

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.study import FORMAT_VERSION
from vtharness.sources.duck import DuckEngine
from vtharness.study.study import Study

pytest.importorskip("resource", reason="These tests need fork, signals and resource limits")

from study import children

PATIENCE = 120
"""Seconds. It only keeps a child that hangs from hanging the tests."""


@pytest.fixture(scope="module")
def child(tmp_path_factory):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["vtharness.cli.commands", children.__name__])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        patch.setenv("VTHARNESS_TEST_WARM_UP", "1")
        # A killed child cannot remove its temporary folders.
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("children")))
        forkserver.ensure_running()

    @contextmanager
    def start(target, *arguments):
        ours, theirs = context.Pipe()
        process = context.Process(target=target, args=(theirs, *arguments))
        process.start()
        theirs.close()
        try:
            yield process, ours
        finally:
            process.kill()
            process.join()
            ours.close()

    return start


def heard(pipe):
    assert pipe.poll(PATIENCE)
    return pipe.recv()


def readable_copies(folder):
    return {name: held for name, held in contents(folder).items() if not name.startswith((".", "study.duckdb"))}


def standing(study):
    """None until there is a first revision."""
    if (study.path / "study.duckdb").exists():
        revision = study.revision
        return revision.number, revision.hash, products(study)


def kill_points(operations, chance, count):
    """Each is a file operation and a delay: at any moment, while DuckDB writes, or between two steps of the commit."""
    times = [moment for *_, moment in operations]
    commit = [place for place, (_, name, _) in enumerate(operations) if "draft" in name]
    swap = next(place for place in commit if operations[place][:2] == ("os.rename", ".vtharness/draft/study.duckdb"))
    build = max(range(commit[0], swap), key=lambda place: times[place + 1] - times[place])
    anywhere = [(0, chance.uniform(0.01, 1) * (times[-1] - times[0])) for _ in range(count // 3)]
    writing = [(build, chance.uniform(0.01, 1) * (times[build + 1] - times[build])) for _ in range(count // 4)]
    others = [place for place in range(commit[0], commit[-1] + 1) if place not in (swap, swap + 1)]
    steps = [swap, swap + 1, *chance.sample(others, count - len(anywhere) - len(writing) - 2)]
    return anywhere + writing + [(place, 0) for place in steps]


@pytest.mark.parametrize(("command", "count"), [("run", 10), ("revise", 40)])
@pytest.mark.slow
def test_kill_9_leaves_the_last_revision_whole_and_the_next_command_carries_on(site, child, tmp_path, command, count):
    protocol, start, study = tmp_path / "start.md", Study(tmp_path / "start"), Study(tmp_path / "study")
    protocol.write_text(document([AGE], []))
    arguments = site.arguments(study.path, protocol)
    if command == "revise":
        site.run(start.path, protocol.read_text())
        arguments = ["revise", str(study.path), "I1", OLDER]

    def reset():
        shutil.rmtree(study.path, ignore_errors=True)
        if start.path.exists():
            copy_of(start, study.path)

    reset()
    with child(children.trace, study.path, arguments) as (_, pipe):
        operations = heard(pipe)
    before, after = ((standing(one), readable_copies(one.path)) for one in (start, study))
    inside_the_commit, committed, wrecks = 0, 0, set()
    for place, delay in kill_points(operations, random.Random(command), count):
        where = f"Killed {delay:.3f} s after {operations[place][:2]}"
        reset()
        with child(children.await_the_kill, study.path, arguments, place, not delay) as (process, pipe):
            heard(pipe)
            time.sleep(delay) if delay else process.join(PATIENCE)
        assert process.exitcode == -signal.SIGKILL, where
        found = standing(study)
        assert found in (before[0], after[0]), where
        is_in = found == after[0]
        assert readable_copies(study.path).items() <= (after if is_in else before)[1].items(), where
        inside_the_commit += (study.path / ".vtharness/draft").exists()
        committed += is_in

        # Many kills leave the same kinds of file, and carrying on is slow, so it is tried once from each such wreck.
        wreck = is_in, frozenset((".vtharness" in path.parts, path.suffix) for path in study.path.rglob("*"))
        if wreck in wrecks:
            continue
        wrecks.add(wreck)
        assert children.quietly(arguments)[0] == 0, where
        assert (standing(study), readable_copies(study.path)) == after, where
        assert not (study.path / ".vtharness/draft").exists(), where
    assert inside_the_commit >= count // 3
    assert 0 < committed < count


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_revision_whole(study, child):
    before = contents(study.path)
    size = len(before["study.duckdb"])
    # In a readable copy, in copying the file, in its last byte, and in DuckDB's own writing.
    for limit in (100, 100_000, size - 1, size):
        with child(children.with_a_full_disk, ["revise", str(study.path), "I1", OLDER], limit) as (_, pipe):
            code, said = heard(pipe)
        assert code == 1, limit
        assert "could not be written" in said and "last revision is unchanged" in said, limit
        assert contents(study.path) == before, limit
    assert study.revise("I1", OLDER).number == 2


def test_a_full_disk_in_a_first_run_leaves_a_folder_that_can_be_used(site, study, child, tmp_path):
    out = tmp_path / "new"
    for limit in (100, 100_000):
        with child(children.with_a_full_disk, site.arguments(out), limit) as (_, pipe):
            code, said = heard(pipe)
        assert code == 1 and "could not be written" in said, limit
        assert not (out / "study.duckdb").exists()
    assert products(site.run(out)) == products(study)


def test_a_second_writer_is_told_to_wait_and_damages_nothing(site, study, child):
    first = products(study)
    with child(children.pause_in_the_commit, study.path, ["revise", str(study.path), "I1", OLDER]) as (_, pipe):
        assert heard(pipe) == "paused"
        during = contents(study.path)
        writers = [lambda: study.revise("E1", remove=True), lambda: study.approve("Ada"), study.undo, study.replay]
        for write in [*writers, lambda: site.run(study.path)]:
            with pytest.raises(VtharnessError, match="Another command is changing"):
                write()
        assert (study.status().revision, products(study), contents(study.path)) == (1, first, during)
        pipe.send("go on")
        assert heard(pipe)[0] == 0
    assert [one.number for one in study.log()] == [1, 2]
    assert products(study) != first
    assert json.loads((study.path / "manifest.json").read_text())["revision"] == 2


def test_a_read_only_client_blocks_no_revision_and_keeps_its_own_view(study, child):
    with child(children.hold_open, study.path / "study.duckdb", True) as (_, pipe):
        seen = heard(pipe)
        assert study.revise("I1", OLDER).number == 2
        pipe.send("again")
        assert heard(pipe) == seen != products(study)["eligibility"]


def test_a_client_that_may_write_is_named_as_the_obstacle(study, child):
    with child(children.hold_open, study.path / "study.duckdb", False) as (_, pipe):
        heard(pipe)
        with pytest.raises(InputError, match="open it read-only"):
            study.revise("I1", OLDER)
    assert study.revision.number == 1


def test_a_newer_format_is_refused_and_left_alone(site, study):
    with duckdb.connect(study.path / "study.duckdb") as db:
        db.execute("UPDATE record.format SET version = version + 1")
    before = contents(study.path)
    for use in (study.status, study.log, study.replay, lambda: study.revise("I1", OLDER), lambda: site.run(study.path)):
        with pytest.raises(InputError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
            use()
    assert contents(study.path) == before


@pytest.mark.parametrize("name", ["notes.txt", "report.txt", "sql/cohort.sql", ".hidden", "study.duckdb"])
def test_out_never_overwrites_a_folder_that_is_not_a_study(site, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match=r"not a (vtharness )?study"):
            site.run(out)
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == (before, {name: b"mine"})


def test_out_never_overwrites_another_database_of_the_same_name(site, tmp_path):
    with duckdb.connect(tmp_path / "study.duckdb") as db:
        db.execute("CREATE TABLE mine AS SELECT 1")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not a vtharness study"):
        site.run(tmp_path)
    assert contents(tmp_path) == before


def test_a_study_that_lost_its_hidden_folder_can_still_be_revised(study):
    shutil.rmtree(study.path / ".vtharness")
    assert study.revise("E1", remove=True).number == 2


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError("stuck"), VtharnessError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failure_to_close_the_source_is_told_and_changes_nothing(study, monkeypatch, failure, raised):
    before, close = contents(study.path), DuckEngine.close

    def failing(engine):
        close(engine)
        raise failure

    monkeypatch.setattr(DuckEngine, "close", failing)
    with pytest.raises(raised):
        study.revise("I1", OLDER)
    assert contents(study.path) == before


def test_a_connection_of_this_process_that_may_write_is_named_as_the_obstacle(site, study, tmp_path):
    with duckdb.connect(study.path / "study.duckdb"), pytest.raises(InputError, match="open for writing"):
        study.log()
    with duckdb.connect(source := tmp_path / "site.duckdb"), pytest.raises(InputError, match="is writing to"):
        Study.run(site.protocol, source=source, out=tmp_path / "other")


def test_a_damaged_file_is_not_taken_for_a_locked_one_by_its_name(site, tmp_path):
    (source := tmp_path / "locked.duckdb").write_bytes(b"\0" * 20_000)
    with pytest.raises(InputError, match="is not a DuckDB file"):
        Study.run(site.protocol, source=source, out=tmp_path / "study")
