"""A passage as the built-in lexer sees it, without the words that a reply sets apart."""

from collections.abc import Iterable
from typing import Any

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import Terminology, has_words, words_of
from vtharness.reasoners.briefs import ReadTask
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.model.conversation import Fault


class Passage:
    def __init__(self, task: ReadTask, apart: Iterable[str], language: Language) -> None:
        self.task, self.text, self.terms, self._language = task, task.words, language.terminology, language
        self.notes: list[str] = []
        """What the model added or left out."""
        self.unverified: list[str] = []
        """What the words neither show nor contradict, for a person to confirm."""
        self.kept = self.text
        for quote in map(str.strip, apart):
            place = self.kept.lower().find(quote.lower())
            if place < 0:
                raise Fault(f'The words "{quote}" are not in the passage.')
            self.kept = f"{self.kept[:place]} {self.kept[place + len(quote) :]}" if quote else self.kept
        self.words = [word for line in self.kept.split("\n") for word in self.lexed(line)]

    def lexed(self, text: str) -> list[Word]:
        return self._language.words(text.strip().removeprefix("- "))

    def values(self, *types: str) -> list[Any]:
        return [word.value for word in self.words if word.type in types]

    def has(self, *types: str) -> bool:
        return bool(self.values(*types))

    def quoted(self, quote: str) -> list[Word]:
        if not words_of(quote) or not has_words(self.text, quote):
            raise Fault(f'The words "{quote}" are not in the passage.')
        return self.lexed(quote)

    def names(self, text: str) -> list[str]:
        """The terminology's conditions and procedures that it names."""
        return conditions_in(text, self.terms)

    def note_left_out(self, quotes: Iterable[str]) -> None:
        for quote in filter(str.strip, quotes):
            self.unverified.append(f'it leaves out "{quote}"')
            self.notes.append(f'left out "{quote}"')

    def unless(self, is_shown: object, claim: str) -> None:
        self.unverified += [claim] * (not is_shown)


def conditions_in(text: str, terms: Terminology) -> list[str]:
    return [name for name, one in terms.conditions.items() if any(has_words(text, each) for each in (name, *one.names))]


def terms_in(words: Iterable[Word]) -> list[Concept]:
    return [one for word in words if word.type == "TERM" for one in find(word.value, Concept)]
