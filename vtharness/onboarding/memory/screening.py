"""Keeps what could be a patient's out of a skill: a text passes only if each of its words is accounted for."""

import re
from collections.abc import Iterable
from contextlib import closing
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from vtharness.catalog.privacy import SMALL, may_show
from vtharness.compiler.sql import some, sql
from vtharness.compiler.surveys import compile_survey, name_holds
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.grounding import Candidate, Found
from vtharness.contracts.study import State
from vtharness.knowledge.packs import Library
from vtharness.knowledge.terminology import has_words
from vtharness.onboarding.memory.scopes import KINDS
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.roles.vocabulary import sieve
from vtharness.sources import connect

_WORD, _NUMBER = re.compile(r"[^\W\d_]+"), re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ARTICLES = {"a", "an", "the"}
_LITERAL = re.compile(r"'((?:[^']|'')*)'|(?<![\w.])(\d+)")
# A date is at most this many words long.
_DATE_WORDS = 3


class Screen:
    def __init__(self, state: State, library: Library) -> None:
        self._state, self._library = state, library
        self._document = set(_WORD.findall(" ".join(one.written for one in state.inputs.script.entries)))
        so_far = state.contracts or state.plans_so_far
        self._bindings = so_far.grounding.bindings if so_far else {}
        candidates = find(so_far.grounding.concepts, Candidate) if so_far else []
        self._found = [(one.binding, found) for one in candidates for found in find(one, Found)]
        self._patients = cache(self._count_patients)

    @cached_property
    def _known(self) -> set[str]:
        """The words of the grammar, of the terminology and of the questions' topics."""
        texts = [block for one in self._library.sections("Interpretation") for block in one.blocks]
        grammar = Path(str(files("vtharness.reasoners.builtin")))
        texts += [lexicon.read_text(encoding="utf-8") for lexicon in grammar.rglob("*.txt")]
        return set(_WORD.findall(" ".join([*texts, *KINDS]).casefold())) | _ARTICLES

    def suspects(self, text: str, about: str = "") -> set[str]:
        """Names, dates, ids and numbers in the words of the passage `about`, but for those that are its meaning."""
        meaning = " ".join(self._state.readings.get(about, {}).values())
        text, meant = _without_icd_codes(text), set(_WORD.findall(meaning.casefold()))
        found = {word for word in _WORD.findall(text) if not self._is_plain(word, meant)}
        numbers = {_value(one) for one in _NUMBER.findall(meaning)}
        # Such as the 10 and 9 of a unit, which the meaning may spell otherwise.
        found |= {one for one in _NUMBER.findall(text) if _value(one) not in numbers and _value(one) > 10}
        chunks = [one for one in text.split() if not self.is_common(one.strip("(),.;"), is_code=True)]
        for length in range(1, _DATE_WORDS + 1):
            runs = (" ".join(chunks[start : start + length]) for start in range(len(chunks)))
            found |= {run for run in runs if not may_show(run[:80], False) and not any(one in run for one in found)}
        return found

    def _is_plain(self, word: str, meant: set[str]) -> bool:
        """A word that only an answer has, or that the protocol writes only with a capital, may be a name."""
        low = word.casefold()
        is_known = len(low) == 1 or low in self._known or low.removesuffix("s") in self._known
        return is_known or low in self._document or (word in self._document and low in meant)

    def is_common(self, value: str, is_code: bool = False) -> bool:
        """Whether a name or code of the source is one that enough patients share."""
        found = ((name, one) for name, one in self._found if one.rows >= SMALL and has_words(one.label, value))
        counts = (self._patients(name, value) if one.patients is None else one.patients for name, one in found)
        return may_show(value, is_code) and any(count >= SMALL for count in counts)

    def _count_patients(self, name: str, value: str) -> int:
        """A study does not count them in a very large source, where one patient may have thousands of rows."""
        binding = self._bindings[name]
        labels = [field for field in ("code", "name") if field in binding.fields]
        tests = [sql("LOWER(e.code) = $value", value=value.lower())] * ("code" in labels)
        tests += [name_holds([sieve(value)])] * ("name" in labels)
        with closing(connect(self._state.inputs.source)) as engine:
            rows = engine.query(compile_survey(binding, labels, some(tests), with_links=False)).to_pylist()
        having = (row for row in rows if any(has_words(row[field] or "", value) for field in labels))
        return max((int(row["n_patients"]) for row in having), default=0)


def quotes(stored: Iterable[str], suspects: Iterable[str]) -> bool:
    text = "\n".join(stored)
    return any(re.search(rf"(?i)(?<![^\W_]){re.escape(one)}(?![^\W_])", text) for one in suspects)


def has_safe_literals(binding: Binding, is_shown: Iterable[str]) -> bool:
    """Each constant of its SQL is short, or stands in what the privacy boundary let a model see. None is an id."""
    fragments = [*binding.fields.values(), *binding.timestamps.values()]
    fragments += [str(value) for step in binding.steps for _, value in step if isinstance(value, str)]
    fragments += [one for step in binding.steps for one in getattr(step, "per", ())]
    literals = {text or number for one in fragments for text, number in _LITERAL.findall(one)}
    ids = [binding.fields[name].rpartition(".")[2] for name in ("patient", "encounter") if name in binding.fields]
    if any(_LITERAL.search(one) and has_words(one, name) for one in fragments for name in ids if name.isidentifier()):
        return False
    shown = list(is_shown)
    return all(
        len(one) <= 2 or (may_show(one, False) and any(has_words(text, one) for text in shown)) for one in literals
    )


def _value(number: str) -> float:
    return float(number.replace(",", ""))


def _without_icd_codes(text: str) -> str:
    """They name no patient, and their ranges look like dates."""
    for opening in reversed(list(re.finditer(r"(?i)\bICD", text))):
        if (found := read_codes(text, opening.start())) and all(one.system.startswith("ICD") for one in found[0]):
            text = text[: opening.start()] + text[found[1] :]
    return text
