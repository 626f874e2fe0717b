"""A benchmark run's folder: its settings, hospitals, studies and scores. What is stored is never redone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from vtharness.bench.prose import stripped
from vtharness.bench.truth import Population
from vtharness.compiler import VERSION
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.synth import hospitals

C = TypeVar("C", bound=Contract)

_SETTINGS, _LOCK = "settings.json", ".lock"


class Settings(Contract):
    """What all the scores in one folder have in common."""

    patients: int
    seed: int
    reasoner: str = "builtin"
    prose_only: bool = False
    version: str = Field(default_factory=lambda: f"{version('vtharness')}, compiler {VERSION}")

    @property
    def population(self) -> Population:
        return Population(self.patients, self.seed)


@dataclass(frozen=True)
class Folder:
    path: Path
    settings: Settings

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Makes the folder or checks that it fits the settings, and keeps other runs out."""
        file = self.path / _SETTINGS
        is_ours = file.exists() or (self.path / _LOCK).exists()
        if self.path.exists() and not is_ours and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not a benchmark run. Choose a new or empty folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise VtharnessError(f"Another benchmark run is using {self.path}. Wait for it to finish.") from None
        try:
            if earlier := stored(file, Settings):
                self._check_same(earlier)
            else:
                store(file, self.settings)
            yield
        finally:
            lock.release()

    def _check_same(self, earlier: Settings) -> None:
        for name, then in earlier:
            if then != (now := getattr(self.settings, name)):
                raise InputError(
                    f"{self.path} was made with {name.replace('_', '-')} {then}, and this run has {now}. "
                    "Use the same settings, or another --out."
                )

    def database(self, hospital: str, relabelled: bool = False) -> Path:
        return self.path / "hospitals" / f"{hospital}{'-relabelled' * relabelled}.duckdb"

    def pack(self, hospital: str) -> str:
        name = pack_of(hospital)
        return str(self.path / "skills" / name) if self.settings.prose_only else name

    def build(self, hospital: str, relabelled: bool) -> None:
        hospitals.write(hospital, self.settings.population.facts(relabelled), self.database(hospital, relabelled))

    def write_pack(self, hospital: str) -> None:
        if self.settings.prose_only and not (pack := Path(self.pack(hospital))).exists():
            draft = pack.with_name(f".{pack.name}")
            shutil.rmtree(draft, ignore_errors=True)
            stripped(pack_of(hospital), draft).replace(pack)


def pack_of(hospital: str) -> str:
    return f"hospital-{hospital}"


def stored(file: Path, kind: type[C]) -> C | None:
    try:
        return kind.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InputError(
            f"{file} is damaged, or is not from a benchmark run. Delete it, or use another --out."
        ) from None


def store(file: Path, content: Contract | str) -> None:
    """All or nothing."""
    text = content if isinstance(content, str) else content.model_dump_json(indent=1) + "\n"
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}")
    draft.write_text(text, encoding="utf-8", newline="\n")
    draft.replace(file)
