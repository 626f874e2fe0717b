"""Takes one study as far as it can go, and records what that cost."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import duckdb

from vtharness import sources
from vtharness.bench.folder import Folder
from vtharness.bench.scoring import Score
from vtharness.bench.tasks import Rewording
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.exchanges import Reply
from vtharness.contracts.study import State
from vtharness.reasoners.model.transcript import Transcript
from vtharness.study.store import Store
from vtharness.study.study import Study

TIMED_HOSPITAL = "enterprise"
_BY = "the benchmark"


class Cost(Contract):
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_are_estimates: bool = False
    seconds: float = 0
    grounding_seconds: float | None = None
    """Reading the catalog and grounding, where the timed hospital's study did both in one go."""


@dataclass(frozen=True)
class Attempt:
    """`outcome` is a state with products, or the zero that the study earned."""

    outcome: State | Score
    cost: Cost


@dataclass(frozen=True)
class Waiting:
    """A study that an outside agent has yet to finish."""

    study: Path


def start(folder: Folder, hospital: str, policy: str, protocol: Path, out: Path) -> Attempt | Waiting:
    stages: list[tuple[str, float]] = []

    def run() -> None:
        # Running it again would give a model a second try at the decisions on which it failed.
        if not Store(out).file.exists():
            Study.run(
                protocol,
                source=folder.database(hospital),
                out=out,
                skills=[folder.pack(hospital)],
                reasoner=folder.settings.reasoner,
                knowledge=policy,
                accept_defaults=True,
                by=_BY,
                progress=lambda stage: stages.append((stage, time.perf_counter())),
            )

    attempt = _attempt(out, run, replies_before=0)
    if isinstance(attempt, Waiting) or hospital != TIMED_HOSPITAL or (grounding := _grounding_seconds(stages)) is None:
        return attempt
    seconds = round(grounding + _catalog_seconds(folder.database(hospital)), 3)
    return Attempt(attempt.outcome, attempt.cost.model_copy(update={"grounding_seconds": seconds}))


def clarify(out: Path, steps: Sequence[Rewording], first: Cost) -> Attempt | Waiting:
    def revise() -> None:
        study = Study(out)
        log = study.log()
        # A protocol that was never divided into parts has none to revise, and its questions stand.
        for number, step in enumerate(() if log[0].state.inputs.unread else steps, start=1):
            mark = f"Step {number} of the clarification"
            if not any(revision.why.endswith(mark) for revision in log):
                study.revise(step.subject, step.text, by=_BY, why=mark)

    return _attempt(out, revise, first.replies)


def _attempt(out: Path, act: Callable[[], None], replies_before: int) -> Attempt | Waiting:
    known, began = len(_replies(out)), time.perf_counter()
    outcome: State | Score
    try:
        act()
        outcome = _settled(Study(out))
    except Exception as error:
        if is_outside_fault(error) or any(reply.stop == "failed" for reply in _replies(out)[known:]):
            raise
        outcome = failed(error)
    if isinstance(outcome, State) and outcome.awaited:
        return Waiting(out)
    if isinstance(outcome, State) and outcome.questions:
        outcome = Score(cause="asked", detail=f"{outcome.questions[0].about}: {outcome.questions[0].text}")
    replies = _replies(out)
    spent = [reply for reply in replies[replies_before:] if reply.stop != "failed"]
    earlier = sum(reply.seconds for reply in replies[replies_before:known] if reply.stop != "failed")
    cost = Cost(
        replies=len(replies) - replies_before,
        input_tokens=sum(reply.input_tokens for reply in spent),
        output_tokens=sum(reply.output_tokens for reply in spent),
        tokens_are_estimates=any(reply.is_estimate for reply in spent),
        seconds=round(earlier + time.perf_counter() - began, 3),
    )
    return Attempt(outcome, cost)


def _settled(study: Study) -> State:
    state = study.revision.state
    if state.awaited and Transcript(study.path, "").reply_to(state.awaited):
        # The agent replied and the study did not move. Walking it again either moves it or raises the cause.
        return study.answer({}, by=_BY).state
    return state


def is_outside_fault(error: Exception) -> bool:
    """Ctrl-C, a full disk or a held lock says nothing about a workflow, so it must not be stored as a zero."""
    faults = OSError | MemoryError | duckdb.IOException | duckdb.OutOfMemoryException | duckdb.InterruptException
    link: BaseException | None = error
    while link:
        # DuckDB turns Ctrl-C into a RuntimeError, and does not always chain the KeyboardInterrupt.
        if isinstance(link, faults | KeyboardInterrupt) or repr(link) == "RuntimeError('Query interrupted')":
            return True
        link = link.__cause__ or link.__context__
    return False


def failed(error: Exception) -> Score:
    return Score(cause="error", detail=str(error) if isinstance(error, VtharnessError) else repr(error))


def _replies(out: Path) -> list[Reply]:
    return [one.reply for one in Transcript(out, "").exchanges if one.reply]


def _grounding_seconds(stages: Sequence[tuple[str, float]]) -> float | None:
    """Up to the next stage, so planning is counted too."""
    spans = pairwise(stages)
    return next((end - began for (stage, began), (_, end) in spans if stage.startswith("Grounding")), None)


def _catalog_seconds(database: Path) -> float:
    began = time.perf_counter()
    with closing(sources.connect(str(database))) as engine:
        engine.catalog()
        return time.perf_counter() - began
