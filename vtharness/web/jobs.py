"""The tasks that a server has begun, held in memory until newer ones take their place."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.progress import Notice
from vtharness.web.tasks import Start, Task
from vtharness.web.worker import Ending, Worker

ROLES = {
    "Interpreting": "Read the protocol",
    "Grounding": "Find its terms in the data",
    "Building": "Build the base cohort",
    "Assessing": "Apply the criteria",
    "Following": "Follow up and estimate",
}
_AT_ONCE, _KEPT = 4, 40


@dataclass
class Job:
    study: str
    task: Task
    worker: Worker
    typed: dict[str, str]
    """The form that began it, so that nothing need be typed twice."""
    remove_files: Callable[[], None] | None
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: Literal["running"] | Ending = "running"
    stage: str = "Starting"
    role: int = 0
    notices: list[str] = field(default_factory=list)
    result: Any = None
    is_cancelling: bool = False
    sequel: "Job | None" = None
    """The last that was begun to confirm this preview."""

    @property
    def confirming(self) -> "Job | None":
        """After a failure, as when a command held the lock, the preview may be confirmed again."""
        return self.sequel if self.sequel and self.sequel.state in ("running", "done") else None

    def tidy(self) -> None:
        """Once only, since another job may come to use the same folder."""
        remove, self.remove_files = self.remove_files, None
        if remove:
            remove()

    def cancel(self) -> None:
        if self.state == "running" and not self.is_cancelling:
            self.is_cancelling = True
            self.worker.cancel()


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._threads: list[threading.Thread] = []
        self._spare: Worker | None = None
        self._is_open, self._closing = False, threading.Event()
        self.lock = threading.RLock()

    def open(self) -> None:
        self._is_open, self._spare = True, Worker()

    def get(self, identity: str) -> Job | None:
        return self._jobs.get(identity)

    def running(self) -> list[Job]:
        return [job for job in list(self._jobs.values()) if job.state == "running"]

    def start(self, study: str, task: Task, typed: dict[str, str], tidy: Callable[[], None] = lambda: None) -> Job:
        with self.lock:
            if len(self.running()) >= _AT_ONCE:
                tidy()
                raise VtharnessError(f"The server is busy with {_AT_ONCE} tasks. Wait for one to end, or cancel one.")
            job, self._spare = Job(study, task, self._spare or Worker(), typed, tidy), None
            self._jobs[job.id] = job
            ended = [one for one in self._jobs.values() if "running" not in (one.state, (one.sequel or one).state)]
            for old in ended[:-_KEPT]:
                self.forget(old)
            thread = threading.Thread(target=self._follow, args=(job,), daemon=True)
            self._threads = [*(one for one in self._threads if one.is_alive()), thread]
            thread.start()
            return job

    def forget(self, job: Job) -> None:
        with self.lock:
            self._jobs.pop(job.id, None)
            job.tidy()

    def close(self) -> None:
        with self.lock:
            self._is_open = False
            self._closing.set()
            for job in self.running():
                job.cancel()
        for thread in self._threads:
            thread.join()
        for job in list(self._jobs.values()):
            self.forget(job)
        if self._spare:
            self._spare.close()

    def _follow(self, job: Job) -> None:
        for kind, content in job.worker.reports(job.task):
            if isinstance(content, Notice):
                job.notices += [content] * (content not in job.notices)
            elif kind == "stage":
                job.stage, word = content, content.partition(" ")[0]
                job.role = list(ROLES).index(word) if word in ROLES else job.role
            else:
                if kind != "done":
                    job.tidy()
                elif isinstance(job.task, Start):
                    job.remove_files = None
                job.result, job.state = content, kind
        job.worker.close()
        # A new child would slow the page that shows this one's result.
        self._closing.wait(1)
        with self.lock:
            if self._is_open and not self._spare:
                self._spare = Worker()
