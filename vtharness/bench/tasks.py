"""The benchmark's protocols, each with its scripted clarification."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import yaml


@dataclass(frozen=True)
class Rewording:
    """The arguments of one `vtharness revise`."""

    subject: str
    text: str


@dataclass(frozen=True)
class Task:
    name: str
    protocol: Path
    clarification: tuple[Rewording, ...]


def tasks() -> tuple[Task, ...]:
    entries = yaml.safe_load((files("vtharness.benchmark") / "tasks.yaml").read_text(encoding="utf-8"))
    folder = Path(str(files("vtharness.protocols") / "benchmark"))
    return tuple(
        Task(Path(document).stem, folder / document, tuple(Rewording(**step) for step in steps))
        for document, steps in entries.items()
    )
