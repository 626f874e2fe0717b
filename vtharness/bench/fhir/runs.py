"""A run's folder: its settings, and each task as far as it has been played."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from random import Random

from filelock import FileLock, Timeout
from pydantic import Field

from vtharness.bench.fhir import SETTINGS
from vtharness.bench.fhir.judging import Answer, Fault
from vtharness.bench.fhir.tasks import TASKS
from vtharness.bench.folder import store, stored
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError, VtharnessError

REFERENCE = "reference"
_LOCK = ".fhir-lock"


class Settings(Contract):
    url: str
    reasoner: str
    tasks: tuple[str, ...]
    seed: int = 1
    repeats: int = 1
    memory: bool = False
    version: str = Field(default_factory=lambda: version("vtharness"))


class Episode(Contract):
    """One task in one repeat."""

    task: str
    repeat: int
    seeding: str = ""
    """The server's, while it holds this task. Empty during a call, so that a crash starts the task again."""
    history: tuple[str, ...] = ()
    steps: int = 0
    tokens: int = 0
    answer: Answer | None = None
    faults: tuple[Fault, ...] | None = None
    """None until it is judged."""
    note_tries: int = 0
    """How many are left, while a note is awaited."""
    note: str = ""

    @property
    def is_over(self) -> bool:
        return self.faults is not None and not self.note_tries


def chosen(names: list[str], split: str) -> tuple[str, ...]:
    """A name is a task's, or a kind's."""
    known = {*TASKS, *(one.kind for one in TASKS.values())}
    if unknown := [name for name in names if name not in known]:
        raise InputError(f'There is no FHIR task "{unknown[0]}". Choose from: {", ".join(sorted(known))}.')
    named = [one for one in TASKS.values() if not names or one.name in names or one.kind in names]
    if not (tasks := tuple(one.name for one in named if split in ("all", "held-out" if one.held_out else "training"))):
        raise InputError(f"None of those tasks is in the {split} split.")
    return tasks


@dataclass(frozen=True)
class Run:
    path: Path
    settings: Settings

    @classmethod
    def at(cls, path: Path) -> "Run":
        if not (settings := stored(path / SETTINGS, Settings)):
            raise InputError(f"{path} is not a run of the FHIR suite.")
        return cls(path, settings)

    def claim(self) -> None:
        """Makes the folder, or checks that it fits the settings."""
        if earlier := stored(self.path / SETTINGS, Settings):
            if other := [name for name, then in earlier if then != getattr(self.settings, name)]:
                raise InputError(f"{self.path} was made with other settings ({', '.join(other)}). Use another --out.")
        elif self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not a run of the FHIR suite. Choose a new or empty folder.")
        else:
            store(self.path / SETTINGS, self.settings)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            # An agent may make several calls at once.
            with FileLock(self.path / _LOCK, timeout=60):
                yield
        except Timeout:
            raise VtharnessError(f"Another command is using {self.path}. Wait for it to finish.") from None

    @property
    def order(self) -> list[tuple[int, str]]:
        """Shuffled, so that a task's place gives nothing away. Each repeat has its training split first."""
        tasks = self.settings.tasks
        return [
            (repeat, name)
            for repeat in range(1, self.settings.repeats + 1)
            for name in sorted(
                Random(f"{self.settings.seed} {repeat}").sample(tasks, len(tasks)), key=lambda one: TASKS[one].held_out
            )
        ]

    def episode(self, place: int) -> Episode | None:
        return stored(self._file(place), Episode)

    def keep(self, place: int, episode: Episode) -> None:
        store(self._file(place), episode)

    def _file(self, place: int) -> Path:
        return self.path / "episodes" / f"{place + 1:04}.json"
