"""The shape of a definition, "Heart failure: ICD-10 I50", and where other words use its name."""

import re
from functools import lru_cache

from vtharness.contracts.regex import Regex
from vtharness.documents.blocks import Text, read_item

STUDY_DRUGS = Regex(r"(?:study|trial|index) (?:drug|treatment|medication|medicine|agent)")
_NAME = r"[\"“]?(?P<name>[^\W\d_][\w'’ /,+-]{0,70}?)[\"”]?(?: \((?P<short>[^\W\d_][\w-]{1,11})\))?"
# In brackets after a name, these are no abbreviation of it.
_NARROWS = Regex(
    r"(?i)oral|topical|systemic|inhaled|parenteral|intravenous|iv|po|sc|im|(?:in|out)patient|hospital|icu|primary"
    r"|principal|fatal|non-?fatal|severe|major|acute|chronic|active|recent|current|(?:high|low)-dose|excluded?"
)
_IN_PROSE = Regex(
    rf"(?:An? |The )?{_NAME} (?:(?:is|are|was|were|will be) (?:defined|identified|ascertained) (?:as|by|using|from):?"
    r"|means|refers to) ?(?P<meaning>.*)"
)
_LABELLED = Regex(rf"{_NAME}(?::| [-–—=] |—) ?(?:defined as )?(?P<meaning>.*)")
_TAG = Regex(r"\[([^\]]*)\] ")
_SET = Regex(
    f"(?:{_TAG.pattern})?"
    r"(?P<name>\w[\w' /,+-]{0,250}?)(?: \((?P<short>[A-Z][A-Z\d]+s?)\))?: (?P<meaning>OMOP [a-z ]*\d.*)"
)
_BEFORE = Regex(
    r"(?i)(?:^|[,;:(.]|^ *-|\b(?:an?|the|of|or|and|no|not|with|without|for|on|to|by|from|is|are|any|prior|previous|has"
    r"|have|had|either|neither|nor|except|unless|known|first|new|given|received|prescribed|ordered|dispensed|taking"
    r"|versus|vs|exclude|excluding|until))\s*\Z",
    re.MULTILINE,
)
_AFTER = Regex(
    r"(?i)[ \t]*(?:$|[,;).]|(?:in|within|during|before|after|at|on|or|and|nor|from|ever|prior|between|is|are|was|were"
    r"|will|up|over|by|given|ordered|prescribed|dispensed|use|recorded|diagnosed|diagnosis|versus|vs|except|unless)\b)",
    re.MULTILINE,
)
_POINTS_TO_CODES = Regex(
    r"(?i)(?:(?:all|the|our|full|study|diagnosis|procedure|drug|and|ICD[\w-]*) )*(?:code ?(?:lists?|sets?|book)|codes)"
    r"(?: used)?(?: for (?:each|every|all) \w+)?(?::| (?:are|is))(?: \w+)?(?: (?:in|from|at|as|see))?(?: \S+){1,5}"
)


def split_definition(text: str, in_prose_only: bool = False) -> tuple[tuple[str, ...], str] | None:
    """Its name and any abbreviation, and its meaning on one line."""
    item = read_item(text)
    # ATLAS's names are often long, and may begin with a digit.
    if not in_prose_only and not item.children and (of_a_set := _SET.fullmatch(item.text)):
        return tuple(filter(None, of_a_set.group("name", "short"))), of_a_set["meaning"]
    found = [one for shape in (_IN_PROSE, *[_LABELLED] * (not in_prose_only)) if (one := shape.fullmatch(item.text))]
    if not found or len(found[0]["name"].split()) > 8:
        return None
    names = tuple(filter(None, found[0].group("name", "short")))
    if len(names) > 1 and _NARROWS.fullmatch(names[1]):
        return None
    meaning = " ".join(filter(None, (found[0]["meaning"], "; ".join(map(_in_line, item.children)))))
    return (names, meaning) if meaning else None


def tag_of(text: str) -> str:
    """A study's tag before a set's name, as in "[LEGEND] Stroke"."""
    return found[1] if (found := _TAG.match(read_item(text).text)) else ""


def is_a_set(text: str) -> bool:
    return bool(_SET.fullmatch(text))


def _in_line(item: Text) -> str:
    below = "; ".join(map(_in_line, item.children))
    return f"{item.text.rstrip('.;,')} ({below})" if below else item.text.rstrip(".;,")


@lru_cache(maxsize=4096)
def _pattern(name: str) -> re.Pattern[str]:
    """A short name in capitals, such as AS or ALL, is no ordinary word."""
    words = r"[\W_]{1,3}".join(re.findall(r"[^\W_]+", re.sub(r"(?<=\w[a-zA-Z])s$", "", name)))
    flags = re.NOFLAG if name.isupper() and len(name) < 4 else re.IGNORECASE
    return re.compile(rf"(?<![^\W_]){words}s?(?![^\W_])", flags)


def mentions(text: str, name: str) -> list[re.Match[str]]:
    return list(_pattern(name).finditer(text))


def stands_alone(mention: re.Match[str]) -> bool:
    """No word beside it could be a part of a longer name, and it has no definition of its own."""
    text = mention.string
    return bool(_BEFORE.search(text[: mention.start()]) and _AFTER.match(text, mention.end()))


def only_points_to_codes(sentence: str) -> bool:
    """ "The code lists are in codes.xlsx" states no rule."""
    return bool(_POINTS_TO_CODES.fullmatch(sentence))
