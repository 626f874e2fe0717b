"""Ranks short texts against a query, and measures them in tokens."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")

_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\n\s*|[^ ]")
_COMMON = frozenset(
    """a an and any are as at be been but by can do does for from had has have if in is it its may must no not of on
    one only or so than that the their them they this to was were when where which who whose with""".split()
)


def tokens(text: str) -> int:
    """On the high side, since each model has its own tokenizer and none is at hand."""
    return len(_PIECE.findall(text)) + 2 * (len(text.encode()) - len(text))


def within(budget: int, items: Iterable[T], text_of: Callable[[T], str] = str) -> list[T]:
    """In order, each item that still fits."""
    kept = []
    for item in items:
        if (cost := tokens(text_of(item)) + 1) <= budget:
            kept.append(item)
            budget -= cost
    return kept


def clipped(text: str, budget: int) -> str:
    while tokens(text) > budget:
        text = text[: int(len(text) * 0.9 * budget / tokens(text))] + "..."
    return text


class Index:
    """BM25 over stemmed words. A word in a title counts for more than one in a body."""

    def __init__(self, documents: Sequence[tuple[str, str]]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(title, body, tokenize = 'porter unicode61')")
        self._db.executemany("INSERT INTO texts VALUES (?, ?)", documents)

    def __del__(self) -> None:
        self._db.close()

    def ranked(self, query: str, prefixes: bool = False) -> list[tuple[int, float]]:
        """The place and score of each document with a word of the query, the best first."""
        words = sorted(set(re.findall(r"[^\W_]{2,}", query.casefold())) - _COMMON)[:300]
        match = " OR ".join(f'"{word}"' + "*" * (prefixes and len(word) > 2) for word in words)
        found = "SELECT rowid - 1, -bm25(texts, 4, 1) FROM texts WHERE texts MATCH ? ORDER BY 2 DESC, 1"
        return self._db.execute(found, [match]).fetchall() if words else []
