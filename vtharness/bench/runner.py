"""Runs a selection of the benchmark in a folder, carrying on from whatever the folder holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

from vtharness.bench import report, workers
from vtharness.bench.attempts import Waiting
from vtharness.bench.folder import Folder, store
from vtharness.bench.grounding import Lookup, TablesRead, grounding_tasks
from vtharness.bench.summary import Summary, summarise
from vtharness.bench.tasks import tasks
from vtharness.bench.truth import task_named
from vtharness.bench.workflows import Delivered, Workflow
from vtharness.contracts.errors import InputError
from vtharness.contracts.limits import refuse_past
from vtharness.contracts.study import Knowledge
from vtharness.reasoners.names import check_name
from vtharness.report.text import counted
from vtharness.study.derive import Progress
from vtharness.synth.hospitals import NAMES

POLICIES: tuple[str, ...] = get_args(Knowledge)
MOST_REPEATS = 100

Job = Workflow | Lookup
Outcome = Delivered | TablesRead | Waiting


@dataclass(frozen=True)
class Selection:
    """No hospitals, or no protocols, means all of them."""

    hospitals: Sequence[str] = ()
    protocols: Sequence[str] = ()
    policies: Sequence[str] = ("staged",)
    repeats: int = 1
    workflows: bool = True
    grounding: bool = False

    def jobs(self) -> list[Job]:
        if self.repeats < 1:
            raise InputError(f"--repeats must be at least 1, not {self.repeats}.")
        refuse_past(MOST_REPEATS, self.repeats, "Repeats", "Ask for fewer.")
        hospitals = _among(self.hospitals or NAMES, NAMES, "synthetic hospital")
        policies = _among(self.policies, (*POLICIES, "all"), "knowledge policy")
        policies = list(POLICIES) if "all" in policies else policies
        protocols = dict.fromkeys(
            task.name for task in (map(task_named, self.protocols) if self.protocols else tasks())
        )
        jobs: list[Job] = []
        if self.workflows:
            jobs += (Workflow(*one) for one in product(policies, hospitals, protocols, range(1, self.repeats + 1)))
        if self.grounding:
            chosen = [task for task in grounding_tasks() if task.hospital in hospitals]
            jobs += (Lookup(*one) for one in product(policies, chosen))
        return jobs


def run(folder: Folder, selection: Selection, processes: int, progress: Progress) -> Summary | list[Waiting]:
    """The figures, which are also saved, or the studies that wait for an outside agent."""
    check_name(folder.settings.reasoner)
    folder.settings.population.check_can_be_scored()
    if processes < 1:
        raise InputError(f"--jobs must be at least 1, not {processes}.")
    jobs = selection.jobs()
    with folder.claimed():
        outcomes: dict[Job, Outcome | None] = {job: job.finished(folder) for job in jobs}
        pending: dict[Job, Callable[[], Outcome]] = {job: partial(job.run, folder) for job in jobs if not outcomes[job]}
        if len(pending) < len(jobs):
            progress(f"Keeping the stored scores of {counted(len(jobs) - len(pending), 'task')}")
        _prepare(folder, list(pending), processes, progress)
        for count, (job, outcome) in enumerate(workers.completed(pending, processes), start=1):
            outcomes[job] = outcome
            progress(f"[{count}/{len(pending)}] {job}: {'waits' if isinstance(outcome, Waiting) else outcome}")
        if waiting := [one for one in outcomes.values() if isinstance(one, Waiting)]:
            return waiting
        delivered = [one for one in outcomes.values() if isinstance(one, Delivered)]
        summary = summarise(
            folder.settings, delivered, [one for one in outcomes.values() if isinstance(one, TablesRead)]
        )
        name = "report" if delivered else "grounding"
        if dropped := _replace_task_list(folder.path / f".{name}-tasks", jobs):
            progress(
                f"This run replaces a report with {counted(dropped, 'task')} that it leaves out. Their scores are "
                "kept: run the earlier command again to report them."
            )
        store(folder.path / f"{name}.json", summary)
        store(folder.path / f"{name}.txt", report.report(summary) + "\n")
        if delivered:
            store(folder.path / "deliveries.csv", report.deliveries_csv(delivered))
        return summary


def _replace_task_list(file: Path, jobs: Sequence[Job]) -> int:
    """Records what a report covers, and counts the tasks of the last one that it lacks."""
    earlier = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    names = [repr(job) for job in jobs]
    store(file, "\n".join(names))
    return len(set(earlier).difference(names))


def _prepare(folder: Folder, jobs: Sequence[Job], processes: int, progress: Progress) -> None:
    needed = {(job.hospital if isinstance(job, Workflow) else job.task.hospital, False) for job in jobs}
    needed |= {(job.hospital, True) for job in jobs if isinstance(job, Workflow)}
    for hospital in {hospital for hospital, _ in needed}:
        folder.write_pack(hospital)
    builds = {
        path: partial(folder.build, *one) for one in sorted(needed) if not (path := folder.database(*one)).exists()
    }
    for path, _ in workers.completed(builds, processes):
        progress(f"Built {path.name}")


def _among(chosen: Sequence[str], known: Sequence[str], kind: str) -> list[str]:
    if unknown := [name for name in chosen if name not in known]:
        raise InputError(f'There is no {kind} "{unknown[0]}". Choose among: {", ".join(known)}.')
    return [name for name in known if name in chosen]
