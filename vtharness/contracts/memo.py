"""What the roles may remember from one revision to the next."""

from typing import Protocol


class Memo(Protocol):
    """Small results, by the hash of their inputs."""

    may_read_source: bool
    generation: int
    """Part of every key. A refresh raises it, so nothing older is reused and nothing older is overwritten."""
    surveys: dict[str, str]
    """By key, the binding of each look at the source's names and codes that the decisions rest on."""

    def recall(self, key: str) -> str | None: ...

    def remember(self, key: str, value: str) -> None: ...
