"""Runs independent jobs in worker processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from vtharness.contracts.errors import VtharnessError

K = TypeVar("K")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def completed(jobs: Mapping[K, Callable[[], R]], workers: int) -> Iterator[tuple[K, R]]:
    """Each job's result as it comes. The first error stops those that have not begun."""
    if min(workers, len(jobs)) <= 1:
        yield from ((key, job()) for key, job in jobs.items())
        return
    # DuckDB's threads do not survive a fork.
    pool = ProcessPoolExecutor(min(workers, len(jobs)), multiprocessing.get_context("spawn"), _end_with_parent)
    try:
        keys = {pool.submit(job): key for key, job in jobs.items()}
        yield from ((keys[future], future.result()) for future in as_completed(keys))
    except BrokenProcessPool:
        raise VtharnessError(
            "A worker process was ended, perhaps for lack of memory. Run again with fewer --jobs to carry on."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Quietly on Ctrl-C, and also when the parent is killed, so that no worker goes on asking a model."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
