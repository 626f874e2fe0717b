"""Brings a criterion's words into the order that the grammar knows, where only one meaning is possible."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from vtharness.knowledge.terminology import words_of
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.names import Key, Names, is_acronym, key_of

# The values of a WORD that is a whole name.
LISTED, DEFINED = "listed", "defined"

_LONGEST_NAME = 8
_LINKS = ("OR", "AND", "COMMA", "SLASH")
_OF_TIME = frozenset(
    "PRIOR HISTORY BEFORE AFTER ON_OR_BEFORE PRECEDING TIME_UNIT ZERO STAY ANYTIME SINCE EARLIER_STAYS".split()
)
_ADJECTIVE = re.compile(r"(?i)(?:ic|ive|al|ous|ant|ese|ting|sing|ding)$")
_REASON = re.compile(r"(?i)(?:because|in order to|to avoid|to ensure|to minimi[sz]e|to reduce the)\b")


def phrased(words: Sequence[Word], names: Names, defined: Collection[Key]) -> list[Word]:
    """Beside codes a name is only a label, and is left as it stands."""
    kept = _with_time_zero(_without_reason(_without_lone_if(list(words))))
    if any(word.type == "CODES" for word in kept):
        return kept
    kept = _with_shared_words(with_names(kept, names, defined), names)
    return _with_tense(_people_first(_without_repeats(_without_aliases(kept, names), names)))


def _spanning(words: Sequence[Word], value: str | None) -> Word:
    text = words[0].text
    for earlier, later in pairwise(words):
        text += (" " * (later.start > earlier.end) + later.text) * (later.start != earlier.start)
    return Word("WORD", value, text, words[0].start, words[-1].end)


def _made(kind: str, value: str | None, text: str, beside: Word) -> Word:
    return Word(kind, value, text, beside.start, beside.start)


def _without_lone_if(words: list[Word]) -> list[Word]:
    """ "If the patient took warfarin", under a heading that says what then."""
    is_lone = all(word.type not in ("COMMA", "THEN", "IF") for word in words[1:])
    return words[1:] if words and words[0].text.lower() == "if" and is_lone else words


def _without_reason(words: list[Word]) -> list[Word]:
    """A closing bracket that says why, such as "(to avoid confounding)", tests nothing."""
    opening = next((place for place, word in enumerate(words) if word.type == "LPAR"), 0)
    inside = words[opening + 1 : -1]
    is_one = opening and words[-1].type == "RPAR" and all(word.type not in ("LPAR", "RPAR", "FRAME") for word in inside)
    return words[:opening] if is_one and _REASON.match(" ".join(word.text for word in inside)) else words


def _with_time_zero(words: list[Word]) -> list[Word]:
    """ "Within 6 months" is within 6 months of time zero, unless something changes within them."""
    if any(word.type in ("CHANGE", "STAY", "BEFORE", "AFTER", "LAST", "PRECEDING") for word in words):
        return words
    kept: list[Word] = []
    for place, word in enumerate(words):
        kept.append(word)
        opening = next((one for one in reversed(words[max(place - 2, 0) : place]) if one.type != "NUMBER"), word)
        is_last = all(one.type in ("SEMICOLON", "COMMA", "OR") for one in words[place + 1 :])
        if word.type == "TIME_UNIT" and opening.text.lower() == "within" and is_last:
            kept += [_made("OF", None, "of", word), _made("ZERO", None, "time zero", word)]
    return kept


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


def _runs(words: Sequence[Word]) -> list[Word]:
    """Each run of unknown words and names as one word."""
    kept: list[Word] = []
    for word in words:
        if kept and word.type == kept[-1].type == "WORD":
            word = _spanning([kept.pop(), word], None)
        kept.append(word)
    return kept


def _with_shared_words(words: list[Word], names: Names) -> list[Word]:
    """ "Drug or alcohol abuse" is drug abuse or alcohol abuse, and "hepatitis B or C" two kinds of hepatitis."""
    words = _runs(words)
    for place in reversed(range(len(words))):
        later = place + 1
        while later < min(place + 3, len(words)) and words[later].type in _LINKS:
            later += 1
        if place + 1 < later < len(words) and words[later].type == "WORD" and words[place].type not in _LINKS:
            is_alone = not place or words[place - 1].type not in ("WORD", "TERM")
            if is_alone and (completed := _with_ending(words[place], words[later], names)):
                words[place] = completed
    for place in range(2, len(words)):
        link = place - 1 - (words[place - 2].type == "COMMA")
        if words[place - 1].type in _LINKS and link and words[link - 1].value == LISTED and not words[place].value:
            opening = words[link - 1].text.split()[:-1]
            if opening and names.listed(text := " ".join((*opening, words[place].text))):
                words[place] = replace(words[place], type="WORD", value=LISTED, text=text)
    for place in range(1, len(words) - 1):
        if words[place].type == "SLASH" and words[place - 1].value == words[place + 1].value == LISTED:
            words[place] = replace(words[place], type="OR")
    return words


def _with_ending(word: Word, later: Word, names: Names) -> Word | None:
    is_whole = word.type == "WORD" and (word.value or names.is_codable(word.text))
    ending = later.text.split()
    if word.value == DEFINED or (is_whole and not (_ADJECTIVE.search(word.text) and len(word.text.split()) == 1)):
        return None
    for start in range(1, len(ending)):
        if names.listed(text := " ".join((word.text, *ending[start:]))):
            return replace(word, type="WORD", value=LISTED, text=text)
    if len(ending) < 2 or (is_whole and later.value) or not names.is_codable(later.text):
        return None
    # "Heparin or warfarin allergy" is not about taking heparin.
    if word.type == "TERM":
        is_shared = key_of(later.text)[-1] in ("abuse", "dependence", "allergy", "intolerance", "hypersensitivity")
        return replace(word, type="WORD", value=None, text=f"{word.text} {ending[-1]}") if is_shared else None
    is_a_kind = word.type == "WORD" and not word.text.isupper() and (len(ending) == 2 or _ADJECTIVE.search(word.text))
    return replace(word, value=None, text=f"{word.text} {ending[-1]}") if is_a_kind else None


def _without_aliases(words: list[Word], names: Names) -> list[Word]:
    """ "Myocardial infarction (MI)" names one thing."""
    for place in reversed(range(len(words) - 3)):
        if [word.type for word in words[place : place + 4]] == ["WORD", "LPAR", "WORD", "RPAR"]:
            name, alias = words[place], words[place + 2]
            if name.value and alias.value:
                is_same = names.listed(name.text) == names.listed(alias.text) is not None
            else:
                is_same = is_acronym(alias.text, words_of(name.text)) or is_acronym(name.text, words_of(alias.text))
            if is_same:
                words[place : place + 4] = [max(name, alias, key=lambda one: (bool(one.value), len(one.text)))]
    return words


def _without_repeats(words: list[Word], names: Names) -> list[Word]:
    """ "Heart failure or a history of heart failure" is heart failure at time zero or before."""
    for place in reversed(range(len(words) - 4)):
        five = words[place : place + 5]
        if [word.type for word in five] == ["WORD", "OR", "HISTORY", "OF", "WORD"] and five[0].value == LISTED:
            if names.listed(five[0].text) == names.listed(five[4].text):
                words[place : place + 5] = [_made("MARK", "by_zero", "past or present", five[0]), five[0]]
    return words


def _people_first(words: list[Word]) -> list[Word]:
    """ "Pregnant or lactating women" are women with either."""
    end = next((place for place, word in enumerate(words) if word.type not in ("WORD", *_LINKS)), 0)
    if not end or words[end].type not in ("SEX", "PEOPLE") or words[0].type != "WORD" or words[end - 1].type != "WORD":
        return words
    rest = words[end + 1 :]
    if any(word.type == "WORD" and not word.value for word in words[:end]):
        return words
    if words[end].type == "PEOPLE" and all(word.type in ("COMMA", "SEMICOLON", "OR") for word in rest):
        return [*words[:end], *rest]
    if any(word.type not in ("COMMA", "SEMICOLON", "OR") for word in rest):
        return words
    return [words[end], _made("WITH", None, "with", words[end]), *words[:end], *rest]


def _with_tense(words: list[Word]) -> list[Word]:
    """With no other word of time, "has had" and "underwent" speak of the past."""
    if any(word.type in _OF_TIME or word.value in ("by_zero", "current") for word in words):
        return words
    for place, word in enumerate(words):
        said, earlier = word.text.lower(), [one.text.lower() for one in words[max(place - 2, 0) : place]]
        if said in ("underwent", "undergone") or (said == "had" and {"has", "have"} & set(earlier)):
            return [*words[: place + 1], _made("PRIOR", None, "previously", word), *words[place + 1 :]]
    return words
