"""Text to tokens: code lists, dates, numbers with their units, and the longest known phrases."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from vtharness.contracts.concepts import Concept
from vtharness.knowledge.terminology import Terminology, fold_unit, plain
from vtharness.reasoners.builtin.codes import read_codes
from vtharness.reasoners.builtin.dates import read_date


@dataclass(frozen=True)
class Word:
    type: str
    value: Hashable
    text: str
    start: int
    end: int
    article: str = ""
    """With "a" it is any, and with "the" a certain one."""


Entry = tuple[tuple[str, Hashable], ...]
Phrases = dict[tuple[str, ...], list[Entry]]

_ATOM = re.compile(
    r"(?:\d{1,3}(?:,\d{3})+(?![\d,]*\d)|\d+)(?:\.\d+)?|\.\d+|e\.g\b|i\.e\b|[^\W\d_][^\W_]*(?:'[a-z]+)?|[<>]=|=[<>]|\S",
    re.IGNORECASE,
)
_SIGNS = str.maketrans(
    {"≥": ">=", "⩾": ">=", "≧": ">=", "≤": "<=", "⩽": "<=", "≦": "<=", "’": "'", "·": ".", "[": "(", "]": ")"}
)
_SILENT = frozenset(
    ("the", "a", "an", "their", "his", "her", "its", "patient's", "person's", "own", '"', "“", "”", ".")
)
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: value for value, word in enumerate(_ONES.split()) if value}
_NUMBER_WORDS |= {word: 20 + 10 * place for place, word in enumerate(_TENS.split())}
_GRADED = re.compile(
    r"(?:type|stage|stages|grade|class|covid)[ -]\d{1,2}[a-d]?(?:(?:-| to | or | and )(?:type )?\d)?\b", re.IGNORECASE
)
_UNIT_END = re.compile(r"\S(?![\w^]|/(?! ?(?:day|d|dose)\b))")
_folded_unit = lru_cache(maxsize=20_000)(fold_unit)
_ARTICLE = re.compile(r"(?i)\b(an?|the) $")
_PLAIN_WORDS = re.compile("[A-Za-z ]*")
_YEAR = re.compile(r"\d{4}")
# Far past the longest sentence. What follows is one word that is not understood, until it is lexed by sentences.
_MOST_WORDS = 5_000
# After these, "A" is no article.
_LETTERED = re.compile(r"(?i)(?:hepatitis|vitamin|philia|influenza) $")
VISIT = ("ZERO", "visit")
_BEFORE_A_VISIT = ("BEFORE", "PRECEDING", "ON_OR_BEFORE", "AT", "OF", "AFTER")
_LONGEST_UNIT = 40


def normalised(text: str) -> str:
    text = plain(text.translate(_SIGNS))
    text = re.sub(r"\s+(?:—|--)\s+|—|(?<=[^\d\s])\s+[–-]\s+(?=\S)", ": ", text)
    text = re.sub(r"[‐‑–−]", "-", text)
    text = re.sub(
        (
            r"(?<![Dd]ischarged )(?<![Dd]ischarge )\bfrom "
            r"(?=the (?:\S+ ){1,2}(?:before|preceding|prior|leading)\b(?!.*(?<!prior)(?<! up) (?:to|until"
            r"|through) (?:time|the|day)))"
        ),
        "in ",
        text,
    )
    text = re.sub(r", (?=[^,]+,? or both\b)", " or ", text)
    text = re.sub(r",? or both\b(?! of)", "", text)
    text = re.sub(
        r"(?i)\b(?:reached|passed|had) (?:their|his or her|the) (\d+)(?:st|nd|rd|th) birthday",
        r"aged at least \1",
        text,
    )
    text = re.sub(r"(?i)\breached (?=\d[^,;]{0,20} or (?:more|higher|above|greater))", "was ", text)
    # Articles are dropped, and without one "over the 30 days" would read as "more than 30 days".
    return re.sub(r"\bover (?=(?:the|any|a) (?!age|upper|uln))", "during ", " ".join(text.split()), flags=re.IGNORECASE)


class Lexer:
    def __init__(self, terminology: Terminology, *lexicons: str) -> None:
        """A phrase of a later lexicon comes before the same phrase of an earlier one."""
        self._units = terminology.unit_spellings
        own: Phrases = {_key(name): [(("WORD", None),)] for name in terminology.own_names}
        scores = _scores(terminology) if lexicons else {}
        self._phrases = _terms(terminology) | own | _lexicon("lexicon.txt") | scores
        for name in lexicons:
            self._phrases |= {key: entries + self._phrases.get(key, []) for key, entries in _lexicon(name).items()}
        self._openings = _openings(own | scores).union(
            _term_openings(terminology), *map(_lexicon_openings, ("lexicon.txt", *lexicons))
        )

    def words(self, text: str) -> list[Word]:
        """`text` is normalised."""
        atoms = [atom for atom in _ATOM.finditer(text) if not _is_silent(atom, text)]
        words: list[Word] = []
        place = 0
        while place < len(atoms):
            start = atoms[place].start()
            if len(words) >= _MOST_WORDS:
                return [*words, Word("STOP", None, "...", start, len(text))]
            entry, end = self._special(text, start, words) or self._phrase(atoms, place, words)
            found = _ARTICLE.search(text, max(start - 4, 0), start)
            article = found[1].lower().removesuffix("n") if found else ""
            words += [Word(kind, value, text[start:end], start, end, article) for kind, value in entry]
            while place < len(atoms) and atoms[place].start() < end:
                place += 1
        return words

    def _special(self, text: str, start: int, before: list[Word]) -> tuple[Entry, int] | None:
        if text[start] in ",;)":
            return None
        if codes := read_codes(text, start):
            return (("CODES", codes[0]),), codes[1]
        if _YEAR.search(text, start, start + 30) and (day := read_date(text, start)):
            return (("DATE" if day[0] else "STOP", day[0]),), day[1]
        if graded := _GRADED.match(text, start):
            return (("WORD", None),), graded.end()
        if before and before[-1].type in ("NUMBER", "POST_CMP", "AGE_POST_CMP"):
            for end in reversed([one.end() for one in _UNIT_END.finditer(text, start, start + _LONGEST_UNIT + 8)]):
                if end <= start + _LONGEST_UNIT and (unit := self._units.get(_folded_unit(text[start:end]))):
                    return (("UNIT", unit),), end
        return None

    def _phrase(self, atoms: list[re.Match[str]], place: int, before: list[Word]) -> tuple[Entry, int]:
        keys = [atom[0].casefold() for atom in atoms[place : place + 2]]
        while tuple(keys[:-1]) in self._openings and place + len(keys) < len(atoms):
            keys.append(atoms[place + len(keys)][0].casefold())
        for length in range(len(keys), 0, -1):
            for entry in self._phrases.get(tuple(keys[:length]), ()):
                is_misplaced = entry[0] == VISIT and not (before and before[-1].type in _BEFORE_A_VISIT)
                if _fits(entry[0][0], "".join(keys[length : length + 1])) and not is_misplaced:
                    return entry, atoms[place + length - 1].end()
        atom, key = atoms[place], keys[0]
        if key in _NUMBER_WORDS:
            if _NUMBER_WORDS[key] >= 20 and _NUMBER_WORDS.get("".join(keys[1:2]), 10) < 10:
                return (("NUMBER", float(_NUMBER_WORDS[key] + _NUMBER_WORDS[keys[1]])),), atoms[place + 1].end()
            return (("NUMBER", float(_NUMBER_WORDS[key])),), atom.end()
        # In much of the world, 100.000 is a hundred thousand.
        if _is_digits(key) and not re.fullmatch(r"[1-9]\d{0,2}\.\d00", key):
            return (("NUMBER", float(key.replace(",", ""))),), atom.end()
        if key == "-" and _is_digits("".join(keys[1:2])):
            follows_amount = bool(before) and before[-1].type in ("NUMBER", "UNIT", "DATE")
            if not follows_amount and atoms[place + 1].start() == atom.end():
                return (("NUMBER", -float(keys[1].replace(",", ""))),), atoms[place + 1].end()
            return (("TO", None),), atom.end()
        return (("WORD" if key[0].isalpha() else "STOP", None),), atom.end()


def _is_digits(key: str) -> bool:
    return bool(re.fullmatch(r"[0-9,]{0,15}\.?[0-9]{1,15}", key))


def _is_silent(atom: re.Match[str], text: str) -> bool:
    """Articles, quotation marks, and the hyphens in "28-day" and "beta-blocker"."""
    if atom[0] == "-":
        before, after = text[atom.start() - 1 : atom.start()], text[atom.end() : atom.end() + 1]
        return (before.isalnum() and after.isalpha()) or (before.isupper() and after.isdigit())
    if atom[0] in "Aa" and _LETTERED.search(text, max(atom.start() - 12, 0), atom.start()):
        return False
    return atom[0].casefold() in _SILENT


def _fits(kind: str, after: str) -> bool:
    """Tells "18 or over" from "under 4 or over 12", and "minimum 30 days" from "minimum sodium"."""
    amount = _is_digits(after) or after in _NUMBER_WORDS or after in ("-", "once", "twice", "uln", "upper")
    if kind in ("POST_CMP", "AGE_POST_CMP"):
        return not amount and after != "than"
    if kind in ("CMP", "AGE_CMP"):
        return amount or after in ("year", "month", "week")
    return True


def _key(phrase: str) -> tuple[str, ...]:
    return tuple(phrase.lower().split()) if _are_plain_words(phrase) else _intricate_key(phrase)


def _are_plain_words(text: str) -> bool:
    """Nearly all of some 20,000 phrases are, and need no closer look."""
    return bool(_PLAIN_WORDS.fullmatch(text)) and _SILENT.isdisjoint(text.lower().split())


@lru_cache(maxsize=10_000)
def _intricate_key(phrase: str) -> tuple[str, ...]:
    text = phrase if phrase.isascii() else normalised(phrase)
    return tuple(atom[0].casefold() for atom in _ATOM.finditer(text) if not _is_silent(atom, text))


@lru_cache(maxsize=4)
def _terms(terminology: Terminology) -> Phrases:
    meanings: dict[tuple[str, ...], list[Concept]] = {}

    def add(concept: Concept, names: tuple[str, ...], plural: bool) -> None:
        for name in (concept.name, *names):
            for key in (_key(name), *([_key(name + "s")] * plural)):
                if key and concept not in meanings.setdefault(key, []):
                    meanings[key].append(concept)

    for name, drug in terminology.drugs.items():
        add(Concept(domain="drug", name=name), drug.names + drug.brands, plural=False)
    for name, drug_class in terminology.classes.items():
        add(Concept(domain="drug", name=name), drug_class.names, plural=True)
    for name, measurement in terminology.measurements.items():
        add(Concept(domain="measurement", name=name), measurement.names, plural=True)
    return {key: [(("TERM", tuple(concepts)),)] for key, concepts in meanings.items() if concepts}


def _scores(terminology: Terminology) -> Phrases:
    return {
        _key(f"{said} {noun}"): [(("SCORE", (name, "organs" if score.organs else "score")),)]
        for name, score in terminology.scores.items()
        for said in (name, *score.names)
        for noun in ("", "score", "index", "risk score")
    }


@cache
def _lexicon(name: str) -> Phrases:
    phrases: Phrases = {}
    entry: Entry = ()
    for line in files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines():
        if line[:1].isupper():
            tokens, _, line = line.partition(":")
            parts = [token.partition("=") for token in tokens.split()]
            entry = tuple((kind, float(value) if kind == "NUMBER" else value or None) for kind, _, value in parts)
        if line.strip() and not line.startswith("#"):
            for key in _keys(_expansions(line)):
                phrases.setdefault(key, []).append(entry)
    return phrases


def _keys(phrases: list[str]) -> Iterator[tuple[str, ...]]:
    """A line can stand for thousands of phrases, so they are looked at together."""
    together = " ".join(phrases)
    if together.islower() and _are_plain_words(together):
        return map(tuple, map(str.split, phrases))
    return (_key(phrase.replace("{", "(").replace("}", ")")) for phrase in phrases)


def _openings(phrases: Phrases) -> set[tuple[str, ...]]:
    """Each phrase, and each way that one begins."""
    found = shorter = set(phrases)
    while shorter := {key[:-1] for key in shorter} - found:
        found |= shorter
    return found - {()}


@lru_cache(maxsize=4)
def _term_openings(terminology: Terminology) -> set[tuple[str, ...]]:
    return _openings(_terms(terminology))


@cache
def _lexicon_openings(name: str) -> set[tuple[str, ...]]:
    return _openings(_lexicon(name))


def _expansions(pattern: str) -> list[str]:
    groups: list[list[list[str]]] = [[[""]]]
    for mark in re.findall(r"[()\[\]|]|[^()\[\]|]+", pattern):
        if mark in "([":
            groups.append([[""]])
        elif mark == "|":
            groups[-1].append([""])
        else:
            endings = [mark]
            if mark in ")]":
                endings = [phrase for choice in groups.pop() for phrase in choice] + [""] * (mark == "]")
            groups[-1][-1] = [start + ending for start in groups[-1][-1] for ending in endings]
    return [phrase for choice in groups[0] for phrase in choice]
