"""Finds the names in a criterion that has no codes, and makes each one word."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.names import ALLERGY, BODY_PARTS, Key, Names, is_acronym, key_of

# The values of a WORD that is a whole name.
LISTED, DEFINED = "listed", "defined"
LINKS = ("OR", "AND", "COMMA", "SLASH")

_LONGEST_NAME = 8
_IN_A_LIST = ("WORD", "TERM", "OR", "COMMA")
_KINDS = frozenset("procedure procedures therapy drug drugs agent agents medication medications event events".split())
_OF_A_DRUG = Regex(rf"{ALLERGY.pattern}|abuse|dependence|addiction|resistance|toxicity|overdose")
_OF_A_PERSON = Regex(r"(?i)\w+(?:ers?|ing|ics?|ive|ant|ese)|breast feeding")
_ADJECTIVE = Regex(r"(?i)(?:ic|ive|al|ous|ant|ese|ting|sing|ding)$")


def _spanning(words: Sequence[Word], value: str | None) -> Word:
    text = words[0].text
    for earlier, later in pairwise(words):
        text += (" " * (later.start > earlier.end) + later.text) * (later.start != earlier.start)
    return Word("WORD", value, text, words[0].start, words[-1].end, words[0].article)


def with_names(words: list[Word], names: Names, defined: Collection[Key]) -> list[Word]:
    """A known name is one word, whatever words it has: "alcohol use disorder"."""
    openings = {key[:length] for key in defined for length in range(1, len(key) + 1)}
    kept: list[Word] = []
    place = 0
    while place < len(words):
        found, end = words[place], place + 1
        for stop in range(place + 1, min(place + _LONGEST_NAME, len(words)) + 1):
            if not key_of(words[stop - 1].text) and words[stop - 1].type != "SLASH":
                break
            span = _spanning(words[place:stop], None)
            key = key_of(span.text)
            if key not in openings and key not in names.openings:
                break
            is_name = words[stop - 1].type != "SLASH" and (stop > place + 1 or words[place].type in ("WORD", "STOP"))
            if is_name and (key in defined or names.listed(span.text)):
                found, end = replace(span, value=DEFINED if key in defined else LISTED), stop
        kept.append(found)
        place = end
    return kept


def _with_denials(words: list[Word]) -> list[Word]:
    """A non-smoker does not smoke, but non-cardiac surgery is surgery."""
    for place, (word, later) in enumerate(pairwise(words)):
        is_last = all(one.type != "WORD" for one in words[place + 2 : place + 3])
        if word.text.lower() == "non" and later.value == LISTED and _OF_A_PERSON.fullmatch(later.text) and is_last:
            words[place] = replace(word, type="NOT")
    return words


def _with_allergies(words: list[Word]) -> list[Word]:
    """ "Allergy to penicillin or sulfonamides" is one name, and no use of those drugs."""
    for place, (word, later) in enumerate(pairwise(words)):
        if ALLERGY.fullmatch(word.text) and later.text.lower() == "to":
            start = place - 2 * bool(
                place > 1 and words[place - 1].type == "OR" and ALLERGY.match(words[place - 2].text)
            )
            end = next((at for at in range(place + 2, len(words)) if words[at].type not in _IN_A_LIST), len(words))
            while words[end - 1].type in LINKS:
                end -= 1
            if end > place + 2 and not any(one.value == LISTED for one in words[place + 2 : end]):
                return [*words[:start], _spanning(words[start:end], None), *words[end:]]
    return words


def _runs(words: Sequence[Word]) -> list[Word]:
    """Each run of unknown words and names as one word."""
    kept: list[Word] = []
    for word in words:
        if kept and _goes_on(kept[-1], word):
            word = _spanning([kept.pop(), word], None)
        elif word.type == "WORD" and kept[1:] and kept[-2].type == "WORD" and kept[-1].text.lower() in ("in", "on"):
            if set(key_of(word.text)[-1:]) & BODY_PARTS:
                word, kept = _spanning([*kept[-2:], word], None), kept[:-2]
        kept.append(word)
    return kept


def _goes_on(earlier: Word, word: Word) -> bool:
    if earlier.type == "WORD":
        return word.type == "WORD" or (word.text.lower() in _KINDS and not earlier.value)
    if earlier.type == "TERM":
        return word.type == "WORD" and bool(_OF_A_DRUG.fullmatch(word.text))
    return word.type == "WORD" and not word.value and earlier.text.lower() in ("drug", "medication")


def with_whole_names(words: list[Word], names: Names) -> list[Word]:
    """ "Drug or alcohol abuse" is drug abuse or alcohol abuse, and "hepatitis B or C" two kinds of hepatitis."""
    words = _runs(_with_allergies(_with_denials(words)))
    for place in reversed(range(len(words))):
        later = place + 1
        while later < min(place + 3, len(words)) and words[later].type in LINKS:
            later += 1
        if place + 1 < later < len(words) and words[later].type == "WORD" and words[place].type not in LINKS:
            is_alone = not place or words[place - 1].type not in ("WORD", "TERM")
            if is_alone and (completed := _with_ending(words[place], words[later], names)):
                words[place] = completed
    for place in range(2, len(words)):
        link = place - 1 - (words[place - 2].type == "COMMA")
        if words[place - 1].type in LINKS and link and words[link - 1].value == LISTED and not words[place].value:
            opening = words[link - 1].text.split()[:-1]
            if opening and names.listed(text := " ".join((*opening, words[place].text))):
                words[place] = replace(words[place], type="WORD", value=LISTED, text=text)
    return words


def _with_ending(word: Word, later: Word, names: Names) -> Word | None:
    is_whole = word.type == "WORD" and (word.value or names.is_codable(word.text))
    ending = later.text.split()
    if word.value == DEFINED or (is_whole and not (_ADJECTIVE.search(word.text) and len(word.text.split()) == 1)):
        return None
    for start in range(1, len(ending)):
        if names.listed(text := " ".join((word.text, *ending[start:]))):
            return replace(word, type="WORD", value=LISTED, text=text)
    if {word.text.lower(), ending[0].lower()} == {"acute", "chronic"} and ending[1:]:
        return replace(word, text=" ".join((word.text, *ending[1:])))
    if len(ending) < 2 or (is_whole and later.value) or not names.is_codable(later.text):
        return None
    # "Heparin or warfarin allergy" is not about taking heparin.
    if word.type == "TERM":
        is_shared = _OF_A_DRUG.fullmatch(ending[-1])
        return replace(word, type="WORD", value=None, text=f"{word.text} {ending[-1]}") if is_shared else None
    is_a_kind = word.type == "WORD" and not word.text.isupper() and (len(ending) == 2 or _ADJECTIVE.search(word.text))
    return replace(word, value=None, text=f"{word.text} {ending[-1]}") if is_a_kind else None


def without_aliases(words: list[Word], names: Names) -> list[Word]:
    """ "Myocardial infarction (MI)" names one thing."""
    for place in reversed(range(len(words) - 3)):
        if [word.type for word in words[place : place + 4]] == ["WORD", "LPAR", "WORD", "RPAR"]:
            name, alias = words[place], words[place + 2]
            if names.listed(whole := f"{name.text} {alias.text}"):
                name, is_same = replace(name, value=LISTED, text=whole), True
            elif name.value and alias.value:
                is_same = names.listed(name.text) == names.listed(alias.text) is not None
            else:
                is_same = is_acronym(alias.text, words_of(name.text)) or is_acronym(name.text, words_of(alias.text))
            if is_same:
                words[place : place + 4] = [max(name, alias, key=lambda one: (bool(one.value), len(one.text)))]
    return words
