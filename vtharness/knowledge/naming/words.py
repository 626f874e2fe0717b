"""Names as words: phrases among them, and the one word that a misspelt or cut word can be."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA

from vtharness.knowledge.terminology import plain

T = TypeVar("T")
Words = tuple[str, ...]

_SHORTEST_MISSPELT = 7
_SHORTEST_CUT = 6


def folded(text: str) -> str:
    """Lower case, with no accent or apostrophe."""
    letters = unicodedata.normalize("NFKD", plain(text.replace("®", " ").replace("™", " ")).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter) and letter not in "'’")


def split(text: str) -> Words:
    """The signs that change what a test is count as words."""
    return tuple(re.findall(r"[^\W_]+|[%#]|\+\+", folded(text)))


class Phrases(Generic[T]):
    def __init__(self, meanings: Mapping[Words, T]) -> None:
        self._meanings = meanings
        self._longest = max(map(len, meanings), default=0)

    def scan(self, words: Words) -> Iterator[tuple[Words, T | None]]:
        """From the left, the longest phrase with its meaning, or else one word with none."""
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + self._longest), start, -1)
            end = next((end for end in ends if words[start:end] in self._meanings), start + 1)
            yield words[start:end], self._meanings.get(words[start:end])
            start = end


class Speller:
    """`others` are real words that mean something else. They are never corrected, and make a near word doubtful."""

    def __init__(self, words: Iterable[str], others: Iterable[str]) -> None:
        self._words = frozenset(words)
        self._known = self._words | frozenset(others)
        self._listed = sorted(self._known)

    def correct(self, word: str, is_last: bool) -> str:
        """Only a name's last word can have been cut off by the width of a column."""
        if word in self._known or not word.isalpha() or len(word) < _SHORTEST_CUT:
            return word
        near = self._near(word, 2)
        fitting = {one for one in self._listed if is_last and one.startswith(word) and 3 * len(word) >= 2 * len(one)}
        rivals = {one for one in self._listed if one.startswith(word)} | set(near)
        fitting |= {
            one for one, edits in near.items() if edits == 1 and len(one) >= _SHORTEST_MISSPELT and one[0] == word[0]
        }
        return fitting.pop() if len(rivals) == 1 and fitting & self._words else word

    def like(self, word: str) -> list[str]:
        return [one for one in self._near(word, min(2, len(word) // 4)) if one in self._words]

    def _near(self, word: str, edits: int) -> dict[str, int]:
        found = process.extract(word, self._listed, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return {one: int(distance) for one, distance, _ in found}
