"""The source-grounding tasks: which tables one criterion's plan reads, against those that it should."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import yaml

from vtharness.bench import attempts
from vtharness.bench.attempts import Cost, Waiting
from vtharness.bench.folder import Folder, store, stored
from vtharness.bench.scoring import Cause, Score
from vtharness.compiler.bindings import source_tables
from vtharness.compiler.flags import compile_flags
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.study import Contracts

# A criterion is planned only within a study. The tables that the arms read are not scored.
_PROTOCOL = """# One criterion

## Treatment strategies
- Enoxaparin: a dose of enoxaparin is given
- Heparin: a dose of heparin is given

## Time zero
The first dose of either drug.

## Inclusion criteria
1. {words}
"""


class GroundingTask(Contract):
    hospital: str
    words: str
    tables: tuple[str, ...]


class TablesRead(Contract):
    policy: str
    task: GroundingTask
    tables: tuple[str, ...] = ()
    cause: Cause | None = None
    detail: str = ""
    cost: Cost = Cost()

    def __str__(self) -> str:
        return self.cause or f"recall {self.recall:.0%}, precision {self.precision:.0%}"

    @property
    def expected(self) -> set[str]:
        return {table.casefold() for table in self.task.tables}

    @property
    def recall(self) -> float:
        return len(self.expected.intersection(self.tables)) / len(self.expected)

    @property
    def precision(self) -> float:
        return len(self.expected.intersection(self.tables)) / len(self.tables) if self.tables else 0.0


@dataclass(frozen=True)
class Lookup:
    """One task under one knowledge policy."""

    policy: str
    task: GroundingTask

    def __str__(self) -> str:
        return f"{self.policy}/{self.task.hospital}/{digest(self.task)[:8]}"

    def home(self, folder: Folder) -> Path:
        return folder.path / "grounding" / str(self)

    def finished(self, folder: Folder) -> TablesRead | None:
        return stored(self.home(folder) / "tables.json", TablesRead)

    def run(self, folder: Folder) -> TablesRead | Waiting:
        home = self.home(folder)
        store(home / "protocol.md", _PROTOCOL.format(words=self.task.words))
        attempt = attempts.start(folder, self.task.hospital, self.policy, home / "protocol.md", home / "study")
        if isinstance(attempt, Waiting):
            return attempt
        read = TablesRead(policy=self.policy, task=self.task, cost=attempt.cost)
        if isinstance(attempt.outcome, Score):
            read = read.model_copy(update={"cause": attempt.outcome.cause, "detail": attempt.outcome.detail})
        elif attempt.outcome.contracts:
            read = read.model_copy(update={"tables": _tables_read(attempt.outcome.contracts)})
        store(home / "tables.json", read)
        return read


def grounding_tasks() -> list[GroundingTask]:
    entries = yaml.safe_load((files("vtharness.benchmark") / "grounding.yaml").read_text(encoding="utf-8"))
    return [GroundingTask(**entry) for entry in entries]


def _tables_read(contracts: Contracts) -> tuple[str, ...]:
    """From the compiled statement, since a plan can name more than it reads."""
    plans = {plan.id: plan for plan in contracts.eligibility.criteria}
    return tuple(source_tables(compile_flags(plans, contracts.grounding.bindings, contracts.cohort.clock)))
