"""Stated limits. Each sits well above real use, and input past one is refused before any work."""

from vtharness.contracts.errors import InputError

PROTOCOL_BYTES = 1_000_000
SKILL_BYTES = 2_000_000
ARMS = 50
CRITERIA = 500
PASSAGES = 1_000
NESTING = 12
SENTENCE_WORDS = 250


def refuse_past(limit: int, found: int, what: str, advice: str) -> None:
    if found > limit:
        raise InputError(f"Too many {what[0].lower()}{what[1:]}: {found:,}, and the limit is {limit:,}. {advice}")
