"""Runs the preparation suite, and reports it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from pydantic import Field

from vtharness.bench import workers
from vtharness.bench.folder import store
from vtharness.bench.preparation.playing import Outcome, Played, play
from vtharness.bench.preparation.tasks import Task
from vtharness.bench.statistics import pass_hat
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError
from vtharness.reasoners.names import EXTERNAL, check_name
from vtharness.report.text import counted, table, wrapped

_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_ARMS = {True: "With the profile", False: "Without the profile"}


class Settings(Contract):
    reasoner: str = "builtin"
    seed: int = 1
    repeats: int = 1
    version: str = Field(default_factory=lambda: version("vtharness"))


class Measured(Contract):
    settings: Settings
    played: tuple[Played, ...]


def run(settings: Settings, tasks: Sequence[Task], out: Path, jobs: int, progress: Callable[[str], None]) -> str:
    check_name(settings.reasoner)
    if settings.reasoner == EXTERNAL:
        raise InputError("The preparation suite takes builtin, anthropic:MODEL or openai:MODEL as its --reasoner.")
    if not 1 <= settings.repeats <= 100:
        raise InputError("--repeats must be from 1 to 100.")
    if jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder for the report.")
    out.mkdir(parents=True, exist_ok=True)
    work = {
        (task.name, repeat, arm): partial(play, task, settings.reasoner, settings.seed, repeat, arm)
        for task in tasks
        for repeat in range(1, settings.repeats + 1)
        for arm in _ARMS
    }
    done = {}
    for key, played in workers.completed(work, jobs):
        done[key] = played
        progress(f"Played {len(done)} of {len(work)}")
    measured = Measured(settings=settings, played=tuple(done[key] for key in work))
    store(out / "preparation.json", measured)
    store(out / "preparation.txt", (text := report(measured)) + "\n")
    return text


def report(measured: Measured) -> str:
    settings, played = measured.settings, measured.played
    head = (
        f"Preparation, reasoner {settings.reasoner}: {counted(len({one.task for one in played}), 'task')}, seed "
        f"{settings.seed}, {counted(settings.repeats, 'repeat')}, vtharness {settings.version}. Asked and failed "
        "changed nothing. WRONG changed the data, and not into the expected rows. Answers are the person's."
    )
    if settings.reasoner != "builtin":
        head += (
            f" The model read {sum(one.by_model for one in played)} of the {len(played)} requests, and the built-in "
            "reasoner the rest."
        )
    arms = [
        _table(title, [one for one in played if one.with_profile == arm], settings.repeats)
        for arm, title in _ARMS.items()
    ]
    return "\n\n".join([wrapped(head), *arms, *_misses(played)])


def _table(title: str, played: Sequence[Played], repeats: int) -> str:
    parts = {group: [one for one in played if one.group == group] for group in dict.fromkeys(p.group for p in played)}
    parts |= {"all": list(played), "of these, held out": [one for one in played if one.held_out]}
    rows: list[list[object]] = [[title, "runs", *_OUTCOMES, "answers", f"pass^{repeats}"]]
    for name, some in (part for part in parts.items() if part[1]):
        counts, by_task = Counter(one.outcome for one in some), defaultdict(list)
        for one in some:
            by_task[one.task].append(one.outcome == "right")
        answers, chance = sum(one.answers for one in some), pass_hat(list(by_task.values()), repeats)
        rows.append([name, len(some), *(counts[one] for one in _OUTCOMES), answers, f"{chance:.1%}"])
    return table(rows, indent=0)


def _misses(played: Sequence[Played]) -> list[str]:
    """The worst first. A held-out wording that changed nothing is only counted, so that it stays unseen."""
    alike: dict[tuple[str, str, str, str], dict[str, None]] = defaultdict(dict)
    for one in sorted(played, key=lambda one: -_OUTCOMES.index(one.outcome)):
        if one.outcome == "WRONG" or (one.outcome != "right" and not one.held_out):
            alike[one.outcome, one.task, one.request, one.detail][_ARMS[one.with_profile].lower()] = None
    lines = [
        wrapped(f'{task}, {"both ways" if len(arms) > 1 else next(iter(arms))}: "{request}". {detail}', 0, f"{how}: ")
        for (how, task, request, detail), arms in alike.items()
    ]
    return ["\n".join(lines)] * bool(lines)
