"""A task fills a world, says what must become of it, and returns its words with a reference solution."""

from collections.abc import Callable
from dataclasses import dataclass

from vtharness.bench.fhir.clerk import Clerk
from vtharness.bench.fhir.world import World


@dataclass(frozen=True)
class Case:
    text: str
    solve: Callable[[Clerk], list[str]]


@dataclass(frozen=True)
class Task:
    build: Callable[[World], Case]
    held_out: bool

    @property
    def name(self) -> str:
        return self.build.__name__.replace("_", "-")

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]


def split(training: list[Callable[[World], Case]], held_out: list[Callable[[World], Case]]) -> list[Task]:
    return [Task(one, one in held_out) for one in training + held_out]
