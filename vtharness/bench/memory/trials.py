"""One hospital: draft its pack, run every protocol, learn from one half, and run the other half again."""

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vtharness.bench import attempts
from vtharness.bench.folder import Folder, pack_of, store, stored
from vtharness.bench.memory.analyst import Analyst, site_rules
from vtharness.bench.memory.wording import lists_left_out, plainly
from vtharness.bench.scoring import Score
from vtharness.bench.tasks import Task
from vtharness.bench.workflows import score_study
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.questions import Question
from vtharness.onboarding.draft.pack import DraftedPack
from vtharness.onboarding.memory.learning import ALL, Learning
from vtharness.onboarding.memory.notebook import Notebook
from vtharness.study.study import Study

Start = Literal["plain", "open", "answered"]
STARTS: tuple[Start, ...] = ("plain", "open", "answered")
OF_THE_DRAFT = "the draft's open questions"
_BY = "the simulated analyst"


class Run(Contract):
    protocol: str
    asked: dict[str, int]
    """By topic, as a person sees them: questions that are put as one count once."""
    things: tuple[tuple[str, ...], ...] = ()
    """What each of those questions is about."""
    score: Score
    products: str = ""
    """Their hash, if there are any."""


class Direction(Contract):
    """Learning from one half, and the other half without and with what was learned."""

    learned_from: tuple[str, ...]
    lessons: int
    widened: tuple[str, ...]
    """The topics that were made the site's rule."""
    conflicts: int
    made_stale: int
    """Of the studies that were there before the learning."""
    without: tuple[Run, ...]
    with_memory: tuple[Run, ...]


class Trial(Contract):
    hospital: str
    start: Start
    draft_questions: int
    answered_first: int
    directions: tuple[Direction, ...]


@dataclass(frozen=True)
class Hospital:
    name: str
    source: Path
    analyst: Analyst
    score: Callable[[Path, Task], Score]
    """Of the study in that folder."""


def halves(tasks: Sequence[Task]) -> tuple[Sequence[Task], Sequence[Task]]:
    """The tasks are listed by drug comparison, so of all 24 no comparison is in both."""
    return tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :]


def trials_of(folder: Folder, hospital: str, tasks: Sequence[Task], starts: Sequence[Start]) -> list[Trial]:
    home = folder.path / "memory" / hospital / digest([one.name for one in tasks])[:8]
    known = {start: stored(home / f"{start}.json", Trial) for start in starts}
    if not all(known.values()):
        for relabelled in (False, True):
            if not folder.database(hospital, relabelled).exists():
                folder.build(hospital, relabelled)
        shutil.rmtree(home / "drafted", ignore_errors=True)
        DraftedPack.draft(folder.database(hospital), home / "drafted")

    def score(study: Path, task: Task) -> Score:
        return score_study(study, folder, hospital, task.name, clarified=False)

    trials, place = [], Hospital(hospital, folder.database(hospital), Analyst(pack_of(hospital)), score)
    for start in starts:
        trials.append(known[start] or Experiment(place, start, home / start).trial(home / "drafted", tasks))
        store(home / f"{start}.json", trials[-1])
    return trials


class Experiment:
    def __init__(self, hospital: Hospital, start: Start, home: Path) -> None:
        self._hospital, self._start, self._home = hospital, start, home
        self._pack, self._analyst = home / "pack", hospital.analyst

    def trial(self, drafted: Path, tasks: Sequence[Task]) -> Trial:
        shutil.rmtree(self._home, ignore_errors=True)
        pack = DraftedPack(shutil.copytree(drafted, self._pack))
        left = len(pack.record.decisions)
        answered = self._analyst.settle(pack, is_thorough=self._start != "open")
        without = {one.name: self._run(one, "without") for one in tasks}
        first, second = halves(tasks)
        directions = tuple(self._direction(*pair, without) for pair in ((first, second), (second, first)))
        return Trial(
            hospital=self._hospital.name,
            start=self._start,
            draft_questions=left,
            answered_first=answered,
            directions=directions,
        )

    def _direction(self, taught: Sequence[Task], held_out: Sequence[Task], without: dict[str, Run]) -> Direction:
        paths = {name: self._home / "without" / name for name in without}
        studies = {name: Study(path) for name, path in paths.items() if (path / "study.duckdb").exists()}
        notebook, conflicts = Notebook(self._pack), 0
        teachers = [studies[one.name] for one in taught if one.name in studies]
        proposed = [Learning(one).proposals() for one in teachers]
        rules = site_rules(proposed)
        for study, own in zip(teachers, proposed, strict=True):
            learning = Learning(study, widen=rules & {one.id for one in own})
            conflicts += sum(bool(one.conflicts) for one in learning.proposals())
            learning.accept([ALL], _BY)
        direction = Direction(
            learned_from=tuple(one.name for one in taught),
            lessons=len(notebook.read()),
            widened=tuple(sorted({one.lesson.topic for own in proposed for one in own if one.id in rules})),
            conflicts=conflicts,
            made_stale=sum(bool(one.status().stale) for one in studies.values()),
            without=tuple(without[one.name] for one in held_out),
            with_memory=tuple(self._run(one, "with") for one in held_out),
        )
        if notebook.file.exists():
            # Out of the pack, so that the other direction starts with no memory.
            notebook.file.parent.rename(self._home / f"learned-from-{taught[0].name}")
        return direction

    def _worded(self, task: Task) -> tuple[Path, dict[str, str]]:
        """The protocol to run, and the code lists that only the analyst knows."""
        if self._start != "plain":
            return task.protocol, {}
        text, file = task.protocol.read_text(encoding="utf-8"), self._home / "protocols" / task.protocol.name
        if not file.exists():
            store(file, plainly(text))
        return file, lists_left_out(text)

    def _run(self, task: Task, arm: str) -> Run:
        out, seen = self._home / arm / task.name, dict[str, Question]()
        source, products = self._hospital.source, ""
        protocol, lists = self._worded(task)
        try:
            study = Study.run(protocol, source=source, out=out, skills=[self._pack], by=_BY)
            while new := [one for one in study.questions() if one.id not in seen]:
                seen |= {one.id: one for one in new}
                if given := self._analyst.answers(new, lists):
                    study.answer(given, by=_BY)
            state = study.revision.state
            if state.results:
                products = digest(state.results.hashes)
                score = self._hospital.score(out, task)
            else:
                score = Score(cause="asked", detail=f"{state.questions[0].about}: {state.questions[0].text}")
        except VtharnessError as error:
            if attempts.is_outside_fault(error):
                raise
            score = attempts.failed(error)
        topics = (OF_THE_DRAFT if one.topic.startswith("open question") else one.topic for one in seen.values())
        things = tuple(map(self._analyst.things_in, seen.values()))
        return Run(protocol=task.name, asked=Counter(topics), things=things, score=score, products=products)
