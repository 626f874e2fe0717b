"""What a raw name was found to mean."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Basis = Literal["curated", "suggested"]


@dataclass(frozen=True)
class Match:
    targets: tuple[str, ...]
    """Keys of the terminology. Empty where the name is left for a person."""
    basis: Basis | None
    """`curated` is a listed name or code. `suggested` was reached by words or spelling."""
    reason: str
    candidates: tuple[str, ...] = ()
    """What a person might choose, where there is no target."""

    @property
    def target(self) -> str | None:
        return self.targets[0] if len(self.targets) == 1 else None


def left(reason: str, candidates: Iterable[str] = ()) -> Match:
    return Match((), None, reason, tuple(dict.fromkeys(candidates)))
