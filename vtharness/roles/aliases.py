"""The other words by which passages name a study's own lists: abbreviations, spellings, and names that are similar."""

import re
from collections.abc import Iterator, Sequence

from vtharness.contracts.lists import CodeList
from vtharness.contracts.regex import Regex
from vtharness.knowledge.lists import Names, has_flags, key_of
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin import names as spelling
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.glossary import mentions
from vtharness.roles.definitions import Definition
from vtharness.roles.loop import Subject

NONE_OF_THEM = "none of these"
_OFFERED = 6
_WORD = Regex(r"[^\W_]+(?:['’]s)?")
# Names that share only these are not similar.
_COMMON = frozenset(
    "of the and or in with acute chronic disease disorder syndrome event therapy surgery procedure drug failure".split()
)


def abbreviates(short: str, long: str) -> bool:
    """Each word gives its initial, and perhaps more letters: "ICH: intracranial hemorrhage". One more may follow."""
    letters = short.removesuffix("s")
    if not re.fullmatch(r"[A-Z]{2,8}", letters) or re.search(r"[\d,;:(]|\bor\b", long):
        return False
    words = [word for word in words_of(long) if word not in ("of", "and", "the", "for")]
    spans = [f"{word[0]}{''.join(f'{letter}?' for letter in word[1:])}" for word in words]
    if spans[1:] and words[-1] in ("surgery", "procedure"):
        spans[-1] = f"(?:{spans[-1]})?"
    return bool(re.fullmatch("".join(spans), letters.lower()))


class Aliases:
    def __init__(self, lists: Sequence[CodeList], definitions: Sequence[Definition], names: Names) -> None:
        self._lists, self._names = lists, names
        pairs = [(one.names[0], one.meaning.rstrip(".")) for one in definitions]
        pairs += [(one.names[1], one.names[0]) for one in definitions if one.names[1:]]
        self.long_forms = {short: long for short, long in reversed(pairs) if abbreviates(short, long)}
        self._own = {key_of(one.name) for one in lists}
        self._sets = [one for one in lists if has_flags(one)]
        self._tags = {one.tag.casefold() for one in lists} | {one.tag.casefold() for one in definitions}
        self._by_key = {self._key(one.name): one.name for one in reversed(self._sets)}
        self._openings = {key[:length] for key in self._by_key for length in range(1, len(key) + 1)}
        self._chosen: dict[str, str] = {}

    def _key(self, text: str) -> spelling.Key:
        return spelling.key_of(_WORD.sub(lambda word: self.long_forms.get(word[0], word[0]), text))

    def in_own_names(self, text: str) -> str:
        """With "acute MI" as the set "Acute myocardial infarction", and without "(ACS)" after that set's name."""
        if not self._sets:
            return text
        for start, end, name in reversed(list(self._spelled(text))):
            text = text[:start] + name + text[end:]
        for said, name in self._chosen.items():
            for found in reversed(self._free_mentions(text, said)):
                text = text[: found.start()] + name + text[found.end() :]
        for one in self._sets:
            for found in reversed(mentions(text, one.name)):
                alias = re.match(r" \(([^()]{2,250})\)", text[found.end() :])
                again = alias.end() if alias and self._key(alias[1]) == self._key(one.name) else 0
                text = self._untagged(text[: found.start()]) + found[0] + text[found.end() + again :]
        return text

    def _untagged(self, before: str) -> str:
        """Other words in brackets, as in "[fatal] Stroke", are left to be read."""
        tag = re.search(r"\[([^\]]+)\] ?$", before)
        return before[: tag.start()] if tag and tag[1].casefold() in self._tags else before

    def _spelled(self, text: str) -> Iterator[tuple[int, int, str]]:
        words, place = list(_WORD.finditer(text)), 0
        while place < len(words):
            start, longest = words[place].start(), None
            for last in range(place, len(words)):
                said = text[start : words[last].end()]
                if (key := self._key(said)) not in self._openings or re.search(r"[,;:()\n]|\. ", said):
                    break
                if key in self._by_key and words[last][0].lower() != "the":
                    longest = last, said, self._by_key[key]
            if (
                longest
                and key_of(longest[1]) not in self._own
                and not _has_its_own_codes(text, start + len(longest[1]))
            ):
                yield start, start + len(longest[1]), longest[2]
            place = longest[0] + 1 if longest else place + 1

    def _free_mentions(self, text: str, name: str) -> list[re.Match[str]]:
        """Neither in a list's name nor in a passage's label, and not followed by codes."""
        taken = [found.span() for one in self._lists for found in mentions(text, one.name)]
        return [
            found
            for found in mentions(text, name)
            if not any(start <= found.start() and found.end() <= end for start, end in taken)
            if not re.match(r"[^\n.;:(]{0,40}: \S", text[found.end() :]) and not _has_its_own_codes(text, found.end())
        ]

    def settle(self, passages: Sequence[str], defined: Sequence[str], subject: Subject) -> None:
        """One question for each name that no set has, and that is like a set's. The likeliest stands in meanwhile."""
        if not self._sets:
            return
        texts = [self.in_own_names(text) for text in passages]
        for said in self._unlisted_names(texts, defined):
            ranked = sorted(self._sets, key=lambda one: (-self._likeness(said, one), -len(one.name)))
            similar = {one.codes: one.name for one in reversed(ranked) if self._likeness(said, one)}
            offered = [one.name for one in ranked if one.name in similar.values()][:_OFFERED]
            if offered:
                text = f'No list of the study is named "{said}". Which of them does it mean, wherever it stands?'
                answer = subject.regarding(subject.about, said).ask("list", text, (*offered, NONE_OF_THEM))
                self._chosen |= {said: answer or offered[0]} if answer != NONE_OF_THEM else {}

    def _unlisted_names(self, texts: Sequence[str], defined: Sequence[str]) -> list[str]:
        """The terminology's conditions and classes, and abbreviations, longest first and none inside another."""
        known, found = {*self._names.conditions, *self._names.classes}, {}
        skipped = {*self._own, *map(key_of, defined)}
        for text in texts:
            words, end = list(_WORD.finditer(text)), 0
            for place, word in enumerate(words):
                phrases = [text[word.start() : last.end()] for last in reversed(words[place : place + 6])]
                said = next((one for one in phrases if key_of(one) in skipped or self._is_a_name(one, known)), None)
                if said and word.start() >= end:
                    end = word.start() + len(said)
                    if key_of(said) not in skipped and any(one.end() == end for one in self._free_mentions(text, said)):
                        found[key_of(said)] = said if said.isupper() else said.lower()
        return sorted(found.values(), key=lambda said: (-len(said), said))

    def _is_a_name(self, said: str, known: set[str]) -> bool:
        if re.search(r"[,;:()\n]", said) or (len(said) < 4 and not said.isupper()):
            return False
        return key_of(said) in known or any(
            len(said) > 2 and " " in one.name and abbreviates(said, one.name) for one in self._sets
        )

    def _likeness(self, said: str, one: CodeList) -> float:
        """Above zero for names that share a word's stem, an abbreviation, or codes in the terminology."""
        stems, others = ({word[:6] for word in self._key(name) if word not in _COMMON} for name in (said, one.name))
        shared = len(stems & others) / max(len(stems | others), 1)
        usual, own = (self._names.usual_codes(name) for name in (said, one.name))
        overlaps = any(code.overlaps(other) for code in usual for other in own)
        return shared * (shared >= 1 / 3) + overlaps + abbreviates(said, one.name)


def _has_its_own_codes(text: str, end: int) -> bool:
    return text[end : end + 2] == " (" and bool(read_codes(text, end + 2))
