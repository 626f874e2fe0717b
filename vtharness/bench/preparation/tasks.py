"""The suite's tasks: one for each wording of each template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import yaml
from pydantic import Field

from vtharness.bench.preparation.rules import Rule
from vtharness.contracts.base import Contract
from vtharness.contracts.errors import InputError


class Template(Contract):
    say: tuple[str, ...]
    does: tuple[str | tuple[Any, ...], ...] = ()
    """With none, the request must change nothing."""
    dirt: tuple[str, ...] = ()
    clean: tuple[str, ...] = ()
    """Corruptions beside the usual ones, and usual ones that are left out."""
    schema_name: str = "plain"
    knows: dict[str, str] = Field(default_factory=dict)
    """What the person answers, by topic. They also know their tables and columns."""
    saved: tuple[str, ...] = ()
    """Steps on the labs that the pack has at the start, each named as its rule is."""
    fault: tuple[Any, ...] = ()
    planted: Literal["cells", "column names", "comments", "dictionary"] | None = None

    @property
    def rules(self) -> list[Rule]:
        return [(one,) if isinstance(one, str) else one for one in (*self.saved, *self.does)]


@dataclass(frozen=True)
class Task:
    group: str
    kind: str
    number: int
    template: Template

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.number}"

    @property
    def wording(self) -> str:
        return self.template.say[self.number - 1]

    @property
    def is_held_out(self) -> bool:
        return self.number == len(self.template.say)


@cache
def tasks() -> tuple[Task, ...]:
    groups = yaml.safe_load((files(__package__) / "templates.yaml").read_text(encoding="utf-8"))
    return tuple(
        Task(group, kind.replace(" ", "-"), number, Template(**fields))
        for group, templates in groups.items()
        for kind, fields in templates.items()
        for number in range(1, len(fields["say"]) + 1)
    )


def chosen(names: Sequence[str], split: str) -> list[Task]:
    """A name is a task's, a template's or a group's."""
    called = [(one, {one.name, one.kind, one.group.replace(" ", "-")}) for one in tasks()]
    if unknown := set(names).difference(*(own for _, own in called)):
        known = dict.fromkeys(name for one in tasks() for name in (one.group.replace(" ", "-"), one.kind))
        raise InputError(f'There is no preparation task "{min(unknown)}". Choose from: {", ".join(known)}.')
    named = [one for one, own in called if not names or own & set(names)]
    if not (found := [one for one in named if split in ("all", "held-out" if one.is_held_out else "training")]):
        raise InputError(f"None of those tasks is in the {split} split.")
    return found
