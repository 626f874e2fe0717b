"""A child process that does one task. To cancel it is to press Ctrl-C in it, so a server's query stops too.

The task goes down its standard input, and closing that cancels it. So it also stops when the server is gone.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal

from vtharness.contracts.errors import VtharnessError
from vtharness.study.editing import Outdated
from vtharness.web.guards import unexpected
from vtharness.web.tasks import Task

Ending = Literal["done", "failed", "outdated", "cancelled"]
Report = tuple[Literal["stage"] | Ending, Any]


class Worker:
    """It starts before it is needed, and loads its modules while it waits."""

    def __init__(self) -> None:
        # In its own session, Ctrl-C at the terminal reaches it only through the server.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._orders, self._reports = self._process.stdin, self._process.stdout
        self._has_task, self._lock = False, threading.Lock()

    def reports(self, task: Task) -> Iterator[Report]:
        """The stages, and then how it ended."""
        try:
            with self._lock:
                if not self._orders.closed:
                    self._has_task = True
                    self._orders.write(pickle.dumps(task))
                    self._orders.flush()
            while (report := pickle.load(self._reports))[0] == "stage":
                yield report
        except (EOFError, OSError, pickle.UnpicklingError):
            lost = "The work stopped without warning, perhaps for lack of memory."
            report = ("cancelled", None) if self._orders.closed else ("failed", lost)
        yield report

    def cancel(self) -> None:
        with self._lock, suppress(OSError):
            self._orders.close()

    def close(self) -> None:
        if not self._has_task:
            self._process.kill()
        self._process.wait()
        self.cancel()
        self._reports.close()


def perform(task: Task, progress: Callable[[str], None]) -> Report:
    try:
        return "done", task.do(progress)
    except VtharnessError as error:
        return "outdated" if isinstance(error, Outdated) else "failed", str(error)
    except OSError as error:
        return "failed", f"{error.filename or 'A file'} could not be used: {error.strerror or type(error).__name__}."
    except (Exception, KeyboardInterrupt) as error:
        # DuckDB turns Ctrl-C into an error of its own.
        if isinstance(error, KeyboardInterrupt) or error.args == ("Query interrupted",):
            return "cancelled", None
        return "failed", unexpected(error)


def _serve() -> None:
    # A library that prints must not write into the reports.
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(report: Report) -> None:
        reports.write(pickle.dumps(report))
        reports.flush()

    def interrupt_when_closed() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGINT)

    # The page has its own banner for a stale study.
    warnings.simplefilter("ignore")
    with suppress(EOFError, OSError, KeyboardInterrupt), reports:
        task = pickle.load(sys.stdin.buffer)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt_when_closed, daemon=True).start()
        ending = perform(task, lambda stage: send(("stage", stage)))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        send(ending)


if __name__ == "__main__":
    _serve()
