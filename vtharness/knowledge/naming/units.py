"""A recorded unit as one of the terminology's."""

import re

from vtharness.contracts.base import Contract
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.naming.match import Match, left
from vtharness.knowledge.naming.words import folded
from vtharness.knowledge.terminology import Terminology, fold_unit, plain


class _Lexicon(Contract):
    spellings: dict[str, tuple[str, ...]]
    parts: dict[str, tuple[str, ...]]
    doubtful: dict[str, tuple[str, ...]]
    annotations: tuple[str, ...]


_POWER = re.compile(r"^(?:1\s*)?[x*]?\s*10\s*(?:\*\*|\^|\*|e\+?|exp)?\s*\(?(3|6|9|12)\)?(?=\s*(?:/|cells|per))")


class UnitNames:
    def __init__(self, terminology: Terminology) -> None:
        lexicon = read_lexicon("units/local-names.yaml", _Lexicon)
        local = {fold_unit(one): name for name, spellings in lexicon.spellings.items() for one in spellings}
        self._listed = local | terminology.unit_spellings
        self._parts = {one: part for part, spellings in lexicon.parts.items() for one in spellings}
        self._doubtful = lexicon.doubtful
        self._annotation = re.compile(rf"\{{(?:{'|'.join(map(re.escape, lexicon.annotations))})\}}")

    def match(self, spelling: str) -> Match:
        if meanings := self._doubtful.get("".join(plain(spelling).split())):
            return left("Written this way, it has more than one meaning.", meanings)
        if name := self._listed.get(fold_unit(spelling)):
            return Match((name,), "curated", "It is a listed spelling.")
        text = self._annotation.sub("", folded(spelling).strip())
        text = _POWER.sub(r"10^\1", re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", text))
        text = re.sub(r"[a-z]+", lambda part: self._parts.get(part[0], part[0]), re.sub(r"\.(?!\d)", "", text))
        if name := self._listed.get(fold_unit(text).replace("/100ml", "/dl")):
            return Match((name,), "suggested", f'Its parts spell "{name}".')
        return left("It is no unit of the terminology.")
