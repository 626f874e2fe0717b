"""A recorded drug name as its ingredients. Any word but a strength, a salt or a form could be one more ingredient."""

import re

from vtharness.contracts.base import Contract
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.naming.match import Match, left
from vtharness.knowledge.naming.words import Phrases, Speller, Words, folded
from vtharness.knowledge.terminology import Terminology

Part = tuple[Words, Words | None]
"""A phrase with its ingredients or its kind, or a word that is not listed."""

_WORD = re.compile(r"\d*\.?\d+ ?%|\d+/\d+(?= ?(?:ns|normal|saline|strength))|[a-z]+\d+[a-z]*|\d*\.?\d+|[^\W\d_]+|#")
_NUMBER = re.compile(r"[\d.]+%?")
_STRENGTHS = re.compile(r"\d ?(?:mg|mcg)? ?[/-] ?\d[\d.]* ?(?:mg|mcg|tab|cap|\)|$)")
_FILLER, _SALT, _DOUBT = ("filler",), ("salt",), ("doubt",)


class _Lexicon(Contract):
    names: dict[str, tuple[str, ...]]
    products: dict[str, tuple[str, ...]]
    salts: tuple[str, ...]
    esters: tuple[str, ...]
    leading_salts: tuple[str, ...]
    filler: tuple[str, ...]
    doubts: tuple[str, ...]
    local_forms: tuple[str, ...]
    electrolytes: tuple[str, ...]
    fluid_words: tuple[str, ...]
    other_words: tuple[str, ...]


def _split(name: str) -> Words:
    text = re.sub(r"(?<=\d),(?=\d{3})", "", folded(name).replace("_", " "))
    text = re.sub(r"(?<![\d.])\.(?=\d)", "0.", re.sub(r"(?<=[a-z]{5})(?=\d)", " ", text))
    return tuple(word.replace(" ", "") for word in _WORD.findall(text))


class DrugNames:
    def __init__(self, terminology: Terminology) -> None:
        self._drugs = terminology.drugs
        self._lexicon = lexicon = read_lexicon("drugs/local-names.yaml", _Lexicon)
        self._names: dict[Words, tuple[str, ...]] = {}
        for key, drug in self._drugs.items():
            for name in (*drug.brands, *lexicon.names.get(key, ())):
                self._names[_split(name)] = (key,)
        self._names |= {_split(name): keys for name, keys in lexicon.products.items()}
        for key, drug in self._drugs.items():
            for name in (key, *drug.names):
                self._names[_split(name)] = lexicon.products.get(key, (key,))
        kinds = (
            (_FILLER, (*lexicon.filler, *lexicon.local_forms)),
            (_SALT, lexicon.salts),
            (_DOUBT, lexicon.doubts),
        )
        plain = {_split(one): kind for kind, phrases in kinds for one in phrases}
        self._phrases: Phrases[tuple[str, ...]] = Phrases(plain | self._names)
        generic = {word for key, drug in self._drugs.items() for name in (key, *drug.names) for word in _split(name)}
        others = {word for words in (*self._names, *plain) for word in words} | set(lexicon.other_words)
        self._speller = Speller(generic, others)

    def match(self, name: str) -> Match:
        words = _split(name)
        spelt = tuple(self._speller.correct(word, place == len(words) - 1) for place, word in enumerate(words))
        parts = self._without_esters(self._without_vehicle(list(self._phrases.scan(spelt))))
        keys = self._narrowest([key for part, _ in parts for key in self._names.get(part, ())])
        if doubt := self._doubt(parts, keys):
            alike = [one for word in words for one in self._speller.like(word) if (one,) in self._names]
            return left(doubt, keys or [key for one in alike for key in self._names[(one,)]])
        if len(keys) == 1 and not keys[0].startswith("insulin") and _STRENGTHS.search(folded(name).replace("_", " ")):
            return left("It has two strengths, and may have two ingredients.", keys)
        if words in self._names:
            return Match(keys, "curated", "It is a listed name.")
        if changed := [f'"{old}" as "{new}"' for old, new in zip(words, spelt, strict=True) if old != new]:
            return Match(keys, "suggested", f"It reads {' and '.join(changed)}.")
        return Match(keys, "suggested", "Its other words are of strength, salt or form.")

    def _is_fluid(self, key: str) -> bool:
        return self._drugs[key].fluid or self._drugs[key].carrier

    def _without_vehicle(self, parts: list[Part]) -> list[Part]:
        """The fluid after "in" only carries what stands before it."""
        at = next((place for place, (part, _) in enumerate(parts) if part == ("in",)), len(parts))
        before = [key for part, _ in parts[:at] for key in self._names.get(part, ())]
        if not before or any(map(self._is_fluid, before)):
            return parts
        return parts[:at] + [one for one in parts[at:] if not any(map(self._is_fluid, self._names.get(one[0], ())))]

    def _without_esters(self, parts: list[Part]) -> list[Part]:
        """Sodium phosphate is a drug, but not in "dexamethasone sodium phosphate"."""
        return [
            (part, kind)
            for (before, _), (part, kind) in zip([((), None), *parts], parts, strict=False)
            if " ".join(part) not in self._lexicon.esters
            or before not in self._names
            or before[0] in self._lexicon.salts
        ]

    def _narrowest(self, keys: list[str]) -> tuple[str, ...]:
        """In "Insulin (Lantus)", insulin is no second ingredient."""
        wider = {key for key in keys for other in keys if other.startswith(f"{key} ")}
        wider |= {"sodium chloride"} if any(key.endswith("saline") for key in keys) else set()
        wider |= {"vitamin d"} if any(key.endswith("calciferol") for key in keys) else set()
        return tuple(sorted(set(keys) - wider))

    def _is_of_the_bag(self, text: str, rest: list[Part], fluid: str) -> bool:
        """A number that is no volume is a strength, and "0.45 NS" is not normal saline."""
        is_volume = text[0].isdigit() and "%" not in text and bool(rest) and rest[0][0] in (("ml",), ("l",), ("cc",))
        is_own_strength = "%" in text and any(text in name.split() for name in self._drugs[fluid].names)
        return is_volume or is_own_strength or text in self._lexicon.fluid_words

    def _doubt(self, parts: list[Part], keys: tuple[str, ...]) -> str:
        if not keys:
            return "It names no drug of the terminology."
        is_fluid = any(map(self._is_fluid, keys))
        if is_fluid and len(keys) > 1:
            return "It is a mixture with a fluid, and a fluid counts only by itself."
        is_after_drug = False
        for place, (part, kind) in enumerate(parts):
            text = " ".join(part)
            if part in self._names:
                is_after_drug = True
                continue
            if kind == _DOUBT:
                return f'With "{text}", it may be no treatment with the drug.'
            if kind is None and not _NUMBER.fullmatch(text):
                return f'The word "{text}" is not accounted for, and may be another ingredient.'
            if self._drugs[keys[0]].fluid and not self._is_of_the_bag(text, parts[place + 1 :], keys[0]):
                return f'With "{text}", it may be no plain fluid for a vein.'
            # "Calcium" is a salt in "atorvastatin calcium", but an ingredient in "calcium with vitamin D".
            is_ingredient = not is_after_drug or keys[0].startswith(("vitamin", "multivitamin", "cholecalciferol"))
            if text in self._lexicon.electrolytes and (is_ingredient or parts[place - 1][0] not in self._names):
                return f'"{text}" may be another ingredient.'
            if kind == _SALT and not is_after_drug and text not in self._lexicon.leading_salts:
                return f'"{text}" may be another ingredient.'
        return ""
