"""What names, comments and cells are signs of, by the lexicon."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files

import yaml

from vtharness.knowledge.terminology import has_words, words_of

Tags = frozenset[str]

# In a name, each of these says when. In a sentence it says nothing.
_SMALL_WORDS = frozenset("in to from out no on at by of is was has when until through term set".split())
_UNKNOWN_LETTER = 1.2
# These say what form a thing has, and not what it is.
_OF_FORM = frozenset(("id", "time", "code", "type", "flag", "other"))
# In a sentence, "number of" and "the record" make no id, and "per day" no offset.
_OF_NAMES_ONLY = frozenset(("id", "row", "time", "day", "hour", "minute", "second"))


@cache
def _lexicon() -> dict[str, dict[str, str | list[str]]]:
    lexicon: dict[str, dict[str, str | list[str]]] = yaml.safe_load((files(__package__) / "lexicon.yaml").read_bytes())
    return lexicon


@cache
def _tags_by_word() -> dict[str, Tags]:
    found = defaultdict(set)
    for tag, words in _lexicon()["names"].items():
        for word in str(words).split():
            found[word].add(tag)
    plurals = {f"{word}s": tags for word, tags in found.items() if len(word) > 2}
    return {word: frozenset(tags) for word, tags in (plurals | found).items()}


@cache
def _tags_by_skeleton() -> dict[str, Tags]:
    long = ((word, tags) for word, tags in _tags_by_word().items() if len(word) >= 5)
    return {word[0] + re.sub(r"[aeiou]", "", word[1:]): tags for word, tags in long}


@lru_cache(maxsize=50_000)
def divided(name: str) -> tuple[str, ...]:
    """A name's words. Sources give names in lower case, so camelCase is run together like the rest."""
    return tuple(word for token in re.findall(r"[^\W\d_]+|\d+", name.casefold()) for word in _divided(token))


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _divided(token: str) -> tuple[str, ...]:
    known = _tags_by_word()
    if token in known or token.isdigit() or (len(token) > 3 and token in _tags_by_skeleton()):
        return (token,)
    # The cheapest division of each prefix. A word of two letters is believed only at either end.
    best: list[tuple[float, tuple[str, ...]]] = [(0, ())]
    for end in range(1, len(token) + 1):
        ways = []
        for start in range(end):
            piece, (cost, words) = token[start:end], best[start]
            is_word = piece in known and (len(piece) > 2 or start == 0 or end == len(token))
            ways.append((cost + 1 + (0 if is_word else _UNKNOWN_LETTER * len(piece)), (*words, piece)))
        best.append(min(ways))
    words = best[-1][1]
    if all(word in known for word in words):
        return words
    # Beside letters that mean nothing, a short word is likelier to be a part of them.
    return _rejoined(
        words, [word in known and (len(word) > 3 or word in ("id", "key", "icd", "icu", "lab")) for word in words]
    )


def _rejoined(words: tuple[str, ...], is_sure: list[bool]) -> tuple[str, ...]:
    joined = "".join(f" {word} " if sure else word for word, sure in zip(words, is_sure, strict=True))
    return tuple(joined.split())


@lru_cache(maxsize=50_000)
def name_tags(name: str) -> Tags:
    known, skeletons = _tags_by_word(), _tags_by_skeleton()
    # An unknown word of some length names something else, and a short one may be a prefix for the system.
    return frozenset().union(
        *(known.get(word) or (skeletons.get(word, {"other"}) if len(word) > 3 else ()) for word in divided(name))
    )


@lru_cache(maxsize=50_000)
def comment_tags(comment: str) -> Tags:
    """Of what a comment says that the thing is: not its list of codes, nor the moment that an offset counts from."""
    said = re.sub(r"(?i)\b(?:from|since|after)\b.*?(?:\b(?:that|when|at which|until)\b|$)", " since ", comment[:300])
    words = words_of(re.split(r"[:(]|, (?:if|with)\b", said)[0])
    known = _tags_by_word()
    return frozenset().union(*(known.get(word, ()) for word in words if word not in _SMALL_WORDS)) - {"other"}


@lru_cache(maxsize=50_000)
def is_opaque(name: str) -> bool:
    """It is cryptic, or of another language."""
    is_unknown = (word not in _tags_by_word() and not word.isdigit() for word in divided(name))
    return name_tags(name) <= _OF_FORM and any(is_unknown)


@lru_cache(maxsize=50_000)
def meant_tags(name: str, comment: str) -> Tags:
    """Those of a name, for which the comment stands in where the name says nothing."""
    stated = comment_tags(comment) - _OF_NAMES_ONLY if is_opaque(name) else frozenset()
    return (name_tags(name) - {"other"}) | stated if stated else name_tags(name)


@lru_cache(maxsize=50_000)
def value_tags(cell: str) -> Tags:
    whole = cell.strip().casefold()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)
    return frozenset(
        tag
        for tag, phrases in _lexicon()["values"].items()
        if any(whole == one[1:] if one[0] == "=" else has_words(spaced, one) or has_words(cell, one) for one in phrases)
    )


def in_english(label: str) -> str:
    """A test's name, with the words that the lexicon has another for."""
    meant = _test_words()
    changed = re.sub(r"[^\W\d_]+(?:'s)?", lambda word: meant.get(word[0].casefold(), word[0]), label)
    return changed.replace("()", "").strip()


@cache
def _test_words() -> dict[str, str]:
    return {word.casefold(): key for key, words in _lexicon()["tests"].items() for word in str(words).split()}


def phrases(tag: str) -> list[str]:
    return list(_lexicon()["values"][tag])


@cache
def _value_words() -> frozenset[str]:
    return frozenset(word for listed in _lexicon()["values"].values() for one in listed for word in words_of(one))


def is_vocabulary(cell: str) -> bool:
    """It has only the lexicon's words, or is a code too short to name anyone."""
    return len(cell) <= 3 or all(word in _value_words() or word in _tags_by_word() for word in words_of(cell))


def legend(comment: str, codes: list[str]) -> dict[str, str]:
    """What a comment such as "1 = male, 2 = female", "F (final)" or "9 for ICD-9" says of each code."""
    # As REDCap writes it: "1, Yes | 0, No".
    found, comma = {}, "," if "|" in comment else "="
    for code in codes:
        before = r"(?:^|[:;,(|]|\bor\b|\band\b|\.\s)\s*['\"]?"
        between = rf"['\"]?(?:\s*[=:(]|\s+[-–]\s|\s+for\b|{comma}|\s)\s*"
        meaning = r"(?!or\b|and\b)([^\W\d][^,;()|=]*?)(?=\s+or\s|\.\s|\.?$|[,;()|]|\s+\S+\s*=)"
        said = re.search(before + re.escape(code) + between + meaning, comment)
        if said:
            found[code] = said[1].strip()
    return found
