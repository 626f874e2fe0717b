"""Stated limits. Each sits well above real use, and input past one is refused before any work."""

from vtharness.contracts.errors import InputError

PROTOCOL_BYTES = 1_000_000
PROTOCOL_LINES = 20_000
# Of a Word, PDF, HTML or registry file, whose text must then fit the limit above.
DOCUMENT_BYTES = 50_000_000
UNPACKED_BYTES = 200_000_000
MARKUP_BYTES = 20_000_000
DOCUMENT_PAGES = 300
# Past these, a table's spans are cut short, and a PDF page is taken for a drawing and not searched for tables.
COLUMNS = 64
RULED_LINES = 10_000
SKILL_BYTES = 2_000_000
ARMS = 50
CRITERIA = 500
PASSAGES = 1_000
NESTING = 12
SENTENCE_WORDS = 250
# In a source with more, grounding counts each code's rows but not its patients, which takes three times as long.
COUNTED_PATIENTS = 250_000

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
