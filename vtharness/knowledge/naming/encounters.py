"""A recorded kind of encounter as a patient class."""

from vtharness.contracts.base import Contract
from vtharness.knowledge.naming.lexicon import read_lexicon
from vtharness.knowledge.naming.match import Match, left
from vtharness.knowledge.naming.words import Phrases, split


class _Lexicon(Contract):
    classes: dict[str, tuple[str, ...]]
    doubtful: dict[str, tuple[str, ...]]
    filler: tuple[str, ...]


class EncounterNames:
    def __init__(self) -> None:
        self._lexicon = read_lexicon("labels/patient-classes.yaml", _Lexicon)
        classes = self._lexicon.classes
        self._phrases = Phrases({split(one): name for name in classes for one in (name, *classes[name])})

    def match(self, name: str) -> Match:
        words = split(name)
        if meanings := self._lexicon.doubtful.get(" ".join(words)):
            return left("Sites use it for more than one class.", meanings)
        parts = list(self._phrases.scan(words))
        classes = list(dict.fromkeys(meaning for _, meaning in parts if meaning))
        if unknown := [part[0] for part, meaning in parts if not meaning and part[0] not in self._lexicon.filler]:
            return left(f'The word "{unknown[0]}" is not accounted for.', classes)
        if len(classes) != 1:
            return left("It names several classes." if classes else "It names no class.", classes)
        if len(parts) == 1:
            return Match((classes[0],), "curated", "It is a listed name.")
        return Match((classes[0],), "suggested", "Its words name this class alone.")
