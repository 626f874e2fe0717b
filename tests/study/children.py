"""Commands in child processes. A fork server imports this module once, so each child starts warm."""

import contextlib
import io
import os
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from studies import OLDER, Site, document

from vtharness.cli.main import main

FILE_OPERATIONS = ("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.copyfile", "shutil.rmtree")


def quietly(arguments):
    os.environ.pop("VTHARNESS_DEBUG", None)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        return main(arguments), said.getvalue()


def on_each_file_operation(folder, do):
    def hook(event, details):
        if event in FILE_OPERATIONS and str(details[0]).startswith(str(folder)):
            do(event, Path(details[0]).relative_to(folder).as_posix())

    sys.addaudithook(hook)


def trace(pipe, folder, arguments):
    """Sends each file operation in the folder with its time, between a start and an end."""
    operations = [("start", "", time.monotonic())]
    on_each_file_operation(folder, lambda *operation: operations.append((*operation, time.monotonic())))
    assert quietly(arguments)[0] == 0
    pipe.send([*operations, ("end", "", time.monotonic())])


def await_the_kill(pipe, folder, arguments, place, at_once):
    """Just before the file operation that `trace` lists at `place`, it dies or tells the parent to take aim."""
    places = iter(range(sys.maxsize))

    def arrive(*_):
        if next(places) == place:
            pipe.send("there")
            if at_once:
                os.kill(os.getpid(), signal.SIGKILL)

    arrive()
    on_each_file_operation(folder, arrive)
    quietly(arguments)
    pipe.recv()


def pause_in_the_commit(pipe, folder, arguments):
    def pause(event, name):
        if event == "os.rename" and name.endswith("study.duckdb"):
            pipe.send("paused")
            pipe.recv()

    on_each_file_operation(folder, pause)
    pipe.send(quietly(arguments))


def with_a_full_disk(pipe, arguments, size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    pipe.send(quietly(arguments))


def hold_open(pipe, file, read_only):
    with duckdb.connect(file, read_only=read_only) as db:
        while True:
            pipe.send(db.sql("FROM eligibility ORDER BY ALL").fetchall())
            pipe.recv()


if os.environ.get("VTHARNESS_TEST_WARM_UP"):
    with tempfile.TemporaryDirectory() as scratch:
        Site.make(Path(scratch)).run(Path(scratch, "study"), document(exclusion=[])).revise("I1", OLDER)
