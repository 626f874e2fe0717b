"""The scores of a finished run."""

from collections import Counter
from collections.abc import Callable

from vtharness.bench.fhir.runs import REFERENCE, Episode, Run, Settings
from vtharness.bench.fhir.tasks import TASKS
from vtharness.bench.fhir.tasks.case import Task
from vtharness.bench.folder import store
from vtharness.bench.statistics import pass_hat
from vtharness.contracts.base import Contract
from vtharness.reasoners.names import EXTERNAL
from vtharness.report.text import counted, table

_LABELS = {
    REFERENCE: "the scripted reference solutions, which only check the harness and measure no model",
    EXTERNAL: "an outside agent, whose own memory the suite cannot turn off",
}


class Score(Contract):
    tasks: int
    runs: int
    passed: int
    pass_hat: tuple[float, ...]
    """For k from 1 to the number of repeats."""


class Report(Contract):
    settings: Settings
    played_by: str
    scores: dict[str, Score]
    faults: dict[str, int]
    failed: tuple[str, ...]
    calls: int
    tokens: int
    notes: int


def saved_report(run: Run) -> str:
    episodes = [one for place in range(len(run.order)) if (one := run.episode(place))]
    groups: dict[str, Callable[[Task], bool]] = {
        "all": lambda _: True,
        "training": lambda task: not task.held_out,
        "held-out": lambda task: task.held_out,
    }
    parts = {name: [one for one in episodes if is_in(TASKS[one.task])] for name, is_in in groups.items()}
    parts |= {task.kind: [one for one in episodes if TASKS[one.task].kind == task.kind] for task in TASKS.values()}
    report = Report(
        settings=run.settings,
        played_by=_LABELS.get(run.settings.reasoner, run.settings.reasoner),
        scores={name: _score(some, run.settings.repeats) for name, some in parts.items() if some},
        faults=dict(Counter(fault for one in episodes for fault in one.faults or ()).most_common()),
        failed=tuple(
            sorted(f"{one.task}, repeat {one.repeat}: {', '.join(one.faults)}" for one in episodes if one.faults)
        ),
        calls=sum(one.steps for one in episodes),
        tokens=sum(one.tokens for one in episodes),
        notes=sum(bool(one.note) for one in episodes),
    )
    store(run.path / "report.json", report)
    store(run.path / "report.txt", (text := _text(report)) + "\n")
    return text


def _score(episodes: list[Episode], repeats: int) -> Score:
    outcomes = [[not one.faults for one in episodes if one.task == task] for task in {one.task for one in episodes}]
    chances = tuple(pass_hat(outcomes, k) for k in range(1, repeats + 1))
    return Score(tasks=len(outcomes), runs=len(episodes), passed=sum(map(sum, outcomes)), pass_hat=chances)


def _text(report: Report) -> str:
    settings = report.settings
    ks = sorted({1, settings.repeats})
    rows = [
        [name, one.tasks, one.runs, one.passed, *(f"{one.pass_hat[k - 1]:.1%}" for k in ks)]
        for name, one in report.scores.items()
    ]
    memory = f"memory on, {counted(report.notes, 'note')} kept" if settings.memory else "memory off"
    tokens = f", {counted(report.tokens, 'token')}" * bool(report.tokens)
    return "\n".join(
        [
            f"FHIR suite, played by {report.played_by}.",
            f"Seed {settings.seed}, {counted(settings.repeats, 'repeat')}, {memory}. "
            f"{counted(report.calls, 'call')}{tokens}.",
            "",
            table([["", "tasks", "runs", "passed", *(f"pass^{k}" for k in ks)], *rows]),
            *["", "Failed:"] * bool(report.failed),
            *(f"  {line}" for line in report.failed),
        ]
    )
