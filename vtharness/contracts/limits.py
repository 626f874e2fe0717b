"""Stated limits. Each sits well above real use, and input past one is refused before any work."""

from vtharness.contracts.errors import InputError

PROTOCOL_BYTES = 1_000_000
SKILL_BYTES = 2_000_000
ARMS = 50
CRITERIA = 500
PASSAGES = 1_000
NESTING = 12
SENTENCE_WORDS = 250

BRIEF_TOKENS = 13_000
KNOWLEDGE_TOKENS = 4_000
PAGES = 40
REPLY_BYTES = 100_000
# For one decision by a model.
REPAIRS = 3
CALLS = 8
DECISION_TOKENS = 90_000


def refuse_past(limit: int, found: int, what: str, advice: str) -> None:
    if found > limit:
        raise InputError(f"Too many {what[0].lower()}{what[1:]}: {found:,}, and the limit is {limit:,}. {advice}")
