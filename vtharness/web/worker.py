"""A child process that does one task. To cancel it is to press Ctrl-C in it, so a server's query stops too."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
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
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()
        self._has_task, self._is_cancelled, self._lock = False, False, threading.Lock()

    def reports(self, task: Task) -> Iterator[Report]:
        """The stages, and then how it ended."""
        try:
            with self._lock:
                self._has_task = True
                if not self._is_cancelled:
                    self._pipe.send(task)
            while (report := self._pipe.recv())[0] == "stage":
                yield report
        except (EOFError, OSError):
            lost = "The work stopped without warning, perhaps for lack of memory."
            report = ("cancelled", None) if self._is_cancelled else ("failed", lost)
        yield report

    def cancel(self) -> None:
        with self._lock, suppress(OSError):
            self._is_cancelled = True
            self._pipe.send(None)

    def close(self) -> None:
        if not self._has_task:
            self._process.kill()
        self._process.join()
        with self._lock:
            self._pipe.close()


def _serve(pipe: Connection) -> None:
    # Ctrl-C at the server's terminal reaches its children, and the server cancels them itself.
    if hasattr(os, "setpgrp"):
        os.setpgrp()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        if task := pipe.recv():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Thread(target=_interrupt_when_told, args=(pipe,), daemon=True).start()
            # The page has its own banner for a stale study.
            warnings.simplefilter("ignore")
            ending = perform(task, lambda stage: pipe.send(("stage", stage)))
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            pipe.send(ending)


def _interrupt_when_told(pipe: Connection) -> None:
    """Or when the server is gone."""
    with suppress(EOFError, OSError):
        pipe.recv()
    os.kill(os.getpid(), signal.SIGINT)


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
