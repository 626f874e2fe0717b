"""Reads one sentence to its single meaning, or says why it has none."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import ValidationError

from vtharness.contracts import limits
from vtharness.contracts.base import first_problem, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import CODES_FOR, NO_CODES, Doubt
from vtharness.reasoners.builtin import amounts, groups, logic, modifiers, spacing, stretches, subjects, ties, times
from vtharness.reasoners.builtin.context import Undecided
from vtharness.reasoners.builtin.drafts import Misfit
from vtharness.reasoners.builtin.effort import spend
from vtharness.reasoners.builtin.lexer import Lexer, Word, normalised
from vtharness.reasoners.builtin.parser import Action, actions_of, parse

T = TypeVar("T")

_ACTIONS = actions_of(amounts, times, ties, spacing, stretches, subjects, modifiers, logic, groups)
_CODED = ("diagnosis", "procedure", "coded")
_FINISHING_STEPS, _LETTER_STEPS = 30, 8
UNFITTING = "The words are known, but not how they fit together."
_ADVICE = "Reword it in plainer terms."


class Unread(Undecided):
    def __init__(self, text: str, unknown: str = "") -> None:
        super().__init__(Doubt(text=text, unknown=unknown))


class Ambiguous(Unread):
    def __init__(self, meanings: Sequence[Any]) -> None:
        super().__init__(f"It can be read in {len(meanings)} ways. Add brackets, or split it into sub-items.")
        self.meanings = meanings


class Language:
    def __init__(self, terminology: Terminology) -> None:
        self.terminology = terminology
        self._lexer = Lexer(terminology)
        # The outline, the reading and a question each want the words of one passage.
        self._lexed = lru_cache(maxsize=64)(lambda lexer, text: lexer.words(normalised(text)))

    def words(self, text: str) -> list[Word]:
        return list(self._lexed(self._lexer, text))

    @cached_property
    def _trial_lexer(self) -> Lexer:
        return Lexer(self.terminology, "trial_lexicon.txt")

    def criterion_words(self, text: str) -> list[Word]:
        spend(_LETTER_STEPS * len(text))
        return list(self._lexed(self._trial_lexer, text))

    def meanings(self, words: Sequence[Word], start: str, more: dict[str, Action] | None = None) -> "Meanings":
        opening = " ".join(word.text for word in words[:6])
        limits.refuse_past(
            limits.SENTENCE_WORDS, len(words), f'Words in the sentence "{opening} ..."', "Split it into a list."
        )
        depth = deepest = 0
        for word in words:
            depth += (word.type == "LPAR") - (word.type == "RPAR")
            deepest = max(deepest, depth)
        limits.refuse_past(limits.NESTING, deepest, "Levels of brackets", "Simplify the sentence.")
        parsed = parse(words, start, _ACTIONS | (more or {}))
        return Meanings(words, parsed.meanings, parsed.objections)


def _essence(meaning: object) -> object:
    """Codes decide what a concept is, so parses that only differ in how many words name it agree."""
    nameless = rewrite(
        meaning,
        Concept,
        lambda one: one.model_copy(update={"name": "-"}) if one.domain in _CODED and NO_CODES not in one.codes else one,
    )
    return nameless[0] if isinstance(nameless, tuple) else nameless


class Meanings:
    def __init__(self, words: Sequence[Word], drafts: list[Any], objections: list[str]) -> None:
        self.words, self.drafts, self._objections = words, drafts, objections

    def the_one(self, finish: Callable[[Any], T]) -> T:
        """What every parse that makes sense agrees on."""
        found: dict[object, list[T]] = {}
        objections: list[str] = []
        undecided = None
        for draft in self.drafts:
            spend(_FINISHING_STEPS * len(self.words))
            try:
                meaning = finish(draft)
                found.setdefault(_essence(meaning), []).append(meaning)
            except Misfit as misfit:
                objections += misfit.args
            except ValidationError as error:
                objections.append(first_problem(error).capitalize() + ".")
            except Undecided as choice:
                undecided = choice
        # "Stroke or TIA (codes)" also parses as a stroke with no codes, which is no reading at all.
        if undecided:
            topic = undecided.doubt.topic
            agreeing = ("skills know", f'seems to be for "{topic.removeprefix(CODES_FOR).strip()}"')
            is_refuted = found or any(all(said not in one for said in agreeing) for one in objections)
            if not (topic.startswith(CODES_FOR) and is_refuted):
                raise undecided
        distinct = [max(alike, key=lambda meaning: (len(repr(meaning)), repr(meaning))) for alike in found.values()]
        if distinct[1:]:
            raise Ambiguous(distinct)
        if distinct:
            return distinct[0]
        raise self.failure(objections)

    def failure(self, objections: Sequence[str] = ()) -> Unread:
        if any(word.type == "PLACEBO" for word in self.words):
            return Unread(
                "Records show no placebo or untreated arm, and no time zero for one. Name an active comparator."
            )
        for earlier, word in pairwise(() if self.drafts or self._objections else self.words):
            if earlier.type == "NUMBER" and word.type in ("WORD", "SLASH"):
                return Unread(f'The unit or word "{word.text}" after {earlier.text} is not known. {_ADVICE}')
        if said := [*objections, *self._objections]:
            return Unread(min(said, key=lambda text: ("skills know" in text, len(text))))
        # Beside codes, any words may make the name.
        kinds = ("STOP",) if any(word.type == "CODES" for word in self.words) else ("WORD", "STOP")
        if unknown := [word.text for word in self.words if word.type in kinds and not word.value]:
            quoted = ", ".join(f'"{text}"' for text in list(dict.fromkeys(unknown))[:6])
            return Unread(f"Not understood: {quoted}. {_ADVICE}", quoted)
        return Unread(f"{UNFITTING} {_ADVICE}")
