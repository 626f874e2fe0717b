"""The terminology's drugs in a recorded name: as a study finds them, and by brands, foreign spellings and ATC codes."""

import re
import unicodedata
from collections import defaultdict
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

import yaml

from vtharness.knowledge.facts import GroundingFacts
from vtharness.knowledge.naming import Namer
from vtharness.knowledge.terminology import has_words, words_of
from vtharness.onboarding.draft.words import phrases

Drugs = frozenset[str]

# Languages write these sounds of a generic name in different ways.
_SOUNDS = (
    ("ph", "f"),
    ("th", "t"),
    ("y", "i"),
    ("[ao]e", "e"),
    ("ch|k|qu", "c"),
    (r"(.)\1", r"\1"),
    ("(um|[eao])$", ""),
)
_SHORTEST_SPELLING, _LONGEST_NAME = 6, 80


def _sound(word: str) -> str:
    word = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    for written, heard in _SOUNDS:
        word = re.sub(written, heard, word)
    return word


def _listed() -> dict[str, dict[str, list[str]]]:
    lists: dict[str, dict[str, list[str]]] = yaml.safe_load((files(__package__) / "drugs.yaml").read_bytes())
    return lists


class Ingredients:
    def __init__(self, namer: Namer, facts: GroundingFacts) -> None:
        self.doubts = {
            *phrases("no treatment"),
            *phrases("local form"),
            *facts.suspect_drug_words,
            *facts.local_form_words,
        }
        """With one of these words, a name may be no treatment with its drug."""
        self._namer = namer
        self._starts: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        self._fluids: list[str] = []
        for key, drug in namer.terminology.drugs.items():
            for name in (key, *drug.names, *drug.brands):
                if drug.fluid or drug.carrier:
                    self._fluids.append(name)
                else:
                    self._starts[words_of(name)[0]].append((name, key, name in drug.brands))
        entries = [one for listed in self._starts.values() for one in listed]
        self._run_together = {"".join(words_of(name)): key for name, key, _ in entries}
        self._sounds = {_sound(name.casefold()): key for name, key, is_brand in entries if not is_brand}
        self._abroad: dict[str, set[str]] = defaultdict(set)
        for listing in _listed().values():
            for key, words in listing.items():
                for word in words:
                    self._abroad[word.casefold()].add(key)
        self.generic, self.of, self.is_fluid = cache(self._generic), cache(self._of), cache(self._is_fluid)
        self._misspelt = cache(self._by_the_matcher)

    def _generic(self, name: str) -> Drugs:
        """Those that a study finds with no help."""
        return frozenset(key for _, key, is_brand in self._met(name) if not is_brand)

    def _of(self, name: str) -> Drugs:
        return frozenset(key for _, key, _ in self._met(name)).union(*map(self._foreign, words_of(name)))

    def _is_fluid(self, name: str) -> bool:
        return any(has_words(name, fluid) for fluid in self._fluids)

    def is_respelled(self, name: str) -> bool:
        return not self.generic(name) and any(_sound(word) in self._sounds for word in words_of(name))

    def other_names(self, name: str) -> set[tuple[str, str]]:
        """Each drug that a study would miss in it, with the words that name it. The rest may be free text."""
        found = {(key, each) for each, key, is_brand in self._met(name) if is_brand and self._is_sure(each, key, name)}
        for word in (one for one in words_of(name) if one not in self._starts):
            is_tried = not self.of(name) and len(name) <= _LONGEST_NAME and len(word) > 4 and word.isalpha()
            found |= {(key, word) for key in self._foreign(word) or (self._misspelt(word) if is_tried else ())}
        return {(key, words) for key, words in found if key not in self.generic(name)}

    def _met(self, name: str) -> list[tuple[str, str, bool]]:
        return [one for word in words_of(name) for one in self._starts.get(word, ()) if has_words(name, one[0])]

    def _foreign(self, word: str) -> set[str]:
        is_spelling = len(word) >= _SHORTEST_SPELLING and word not in self._starts and _sound(word) in self._sounds
        return self._abroad.get(word) or ({self._sounds[_sound(word)]} if is_spelling else set())

    def _is_sure(self, brand: str, key: str, name: str) -> bool:
        """An abbreviation may be part of something else, so the matcher must account for the whole name."""
        return (brand[0].isupper() and not brand.isupper() and len(brand) > 3) or key in self._namer.drug(name).targets

    def _by_the_matcher(self, word: str) -> tuple[str, ...]:
        if key := self._run_together.get(word):
            return (key,)
        keys = self._namer.drug(word).targets
        # A product of several ingredients is listed as such. Another brand of one may be of eye drops.
        near = get_close_matches(word, self._run_together, 1, 0.8) if len(keys) == 1 else []
        return keys if keys[1:] or (near and self._run_together[near[0]] == keys[0]) else ()
