"""Brings a criterion's words into the order that the grammar knows, where only one meaning is possible."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Side
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.drafts import RECORDS, SETTINGS
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.names import Key, Names, names_of
from vtharness.reasoners.builtin.naming import LINKS, LISTED, with_names, with_whole_names, without_aliases
from vtharness.reasoners.builtin.qualifiers import with_labels
from vtharness.reasoners.builtin.shorthand import OF_TIME

_IN_SEQUENCE = ("FOLLOWED", "PRECEDED")
_NEVER_MEANT_TOGETHER = {"pregnancy", "lactation"}
_AGES = "NUMBER TO NUMBER|BETWEEN NUMBER AND NUMBER"
_AGE_GROUPS = {
    **dict.fromkeys(("children", "child", "pediatric", "paediatric"), f"< NUMBER|NUMBER <|{_AGES}"),
    **dict.fromkeys(("elderly", "seniors"), f"> NUMBER|NUMBER >|{_AGES}"),
    "adolescents": _AGES,
}
_REASON = Regex(r"(?i)(?:because|in order to|to avoid|to ensure|to minimi[sz]e|to reduce the)\b")


def phrased(words: Sequence[Word], side: Side, terms: Terminology, defined: Collection[Key]) -> list[Word]:
    """Beside codes a name is only a label, and is left as it stands."""
    names = names_of(terms)
    kept = _with_time_zero(_without_reason(_without_lone_if(list(words))))
    kept = _without_class(kept, terms)
    kept = _with_first_stays(_with_neither(_with_naive(_without_age_group(kept))))
    if any(word.type == "CODES" for word in kept):
        return _with_tense(_with_doses(with_labels(kept, terms)))
    kept = with_labels(with_names(_with_grades(_without_false_frames(kept)), names, defined), terms)
    kept = _without_repeats(without_aliases(with_whole_names(kept, names), names), names)
    return _with_tense(_people_first(_with_alternatives(_with_doses(kept), side, names)))


def _made(kind: str, value: str | None, text: str, beside: Word) -> Word:
    return Word(kind, value, text, beside.start, beside.start)


def with_least_counts(words: Sequence[Word], is_outcome: bool) -> list[Word]:
    """Nobody who has a third record has ceased to have "2 diagnoses 30 days apart", or to have had an outcome."""
    if not is_outcome and all(word.type not in ("APART", "SEPARATED", "DISTINCT_DAYS") for word in words):
        return list(words)
    kept: list[Word] = []
    for word, later in zip(words, [*words[1:], *words[-1:]], strict=True):
        is_counted = later.type == "ENCOUNTER" or later.value in (*RECORDS, *SETTINGS, "diagnosis", "primary")
        opens = not kept or kept[-1].type in ("WITH", "DEFINED", "COLON", "LPAR") or kept[-1].value == "plain"
        opens = opens or (kept[-1].type == "OR" and kept[-2:][0].type != "NUMBER")
        kept += [_made("CMP", ">=", "at least", word)] * (word.type == "NUMBER" and is_counted and opens) + [word]
    return kept


def _without_class(words: list[Word], terms: Terminology) -> list[Word]:
    """ "Any antihypertensive class" is any antihypertensive. A count of classes is something else."""
    if any(word.type == "NUMBER" and later.type == "TERM" for word, later in pairwise(words)):
        return words
    return words[:1] + [
        word
        for earlier, word in pairwise(words)
        if word.text.lower() != "class" or not any(one.name in terms.classes for one in find(earlier.value, Concept))
    ]


def _with_first_stays(words: list[Word]) -> list[Word]:
    """ "The first ICU admission" is the patient's first, as it is in a landmark."""
    kinds = [word.type for word in words if word.value != "plain"]
    if kinds[:3] == ["FIRST", "ENCOUNTER", "IN"] and words[0].type == "FIRST" and "TIME_UNIT" in kinds:
        words[0] = replace(words[0], type="MARK", value="first_ever")
    return words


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


def _without_age_group(words: list[Word]) -> list[Word]:
    """ "Children (< 18 years)" says what it means by the word. "Children over 5" does not."""
    shape = _AGE_GROUPS.get(words[0].text.lower()) if words else None
    rest = words[2:] if words[1:] and words[1].type == "PEOPLE" else words[1:]
    if rest and rest[0].type == "LPAR" and rest[-1].type == "RPAR":
        rest = rest[1:-1]
    said = [str(one.value)[0] if one.type.endswith("CMP") else one.type for one in rest if one.type != "AGE"]
    if shape and re.fullmatch(shape, " ".join(one for one in said if one not in ("UNIT", "TIME_UNIT", "FROM"))):
        return [replace(words[0], type="PEOPLE", value=None), *rest]
    return words


def _with_naive(words: list[Word]) -> list[Word]:
    """ "Statin-naive" is no earlier statin."""
    if [word.type for word in words] in (["TERM", "STOP"], ["TERM", "STOP", "PEOPLE"]):
        if words[1].text.lower() in ("naive", "naïve") and find(words[0].value, Concept)[0].domain == "drug":
            return [replace(words[1], type="NOT"), _made("PRIOR", None, "prior", words[1]), words[0]]
    return words


def _with_neither(words: list[Word]) -> list[Word]:
    """ "Received neither" names no drug, and so means those of the arms."""
    for place, (earlier, word) in enumerate(pairwise(words), start=1):
        is_bare = all(one.type in ("WINDOW", "IN", "FROM", "BETWEEN", "BEFORE") for one in words[place + 1 : place + 2])
        if word.text.lower() == "neither" and earlier.value in RECORDS and is_bare:
            return [*words[: place + 1], _made("STUDY_DRUG", None, "drug", word), *words[place + 1 :]]
    return words


def _with_time_zero(words: list[Word]) -> list[Word]:
    """ "Within 6 months" is within 6 months of time zero, unless something changes within them."""
    if any(word.type in ("CHANGE", "STAY", "BEFORE", "AFTER", "LAST", "PRECEDING", *_IN_SEQUENCE) for word in words):
        return words
    kept: list[Word] = []
    for place, word in enumerate(words):
        kept.append(word)
        opening = next((one for one in reversed(words[max(place - 2, 0) : place]) if one.type != "NUMBER"), word)
        is_last = all(one.type in ("SEMICOLON", "COMMA", "OR") for one in words[place + 1 :])
        if word.type == "TIME_UNIT" and opening.text.lower() == "within" and is_last:
            kept += [_made("OF", None, "of", word), _made("ZERO", None, "time zero", word)]
    return kept


def _without_repeats(words: list[Word], names: Names) -> list[Word]:
    """ "Heart failure or a history of heart failure" is heart failure at time zero or before."""
    for place in reversed(range(len(words) - 4)):
        five = words[place : place + 5]
        if [word.type for word in five] == ["WORD", "OR", "HISTORY", "OF", "WORD"] and five[0].value == LISTED:
            if names.listed(five[0].text) == names.listed(five[4].text):
                words[place : place + 5] = [_made("MARK", "by_zero", "past or present", five[0]), five[0]]
    return words


def _with_grades(words: list[Word]) -> list[Word]:
    """They may begin a name that a test then defines: "uncontrolled diabetes (HbA1c > 9%)". So may "other"."""
    opening = next((one for one in words if one.type not in ("MARK", "PEOPLE", "WITH", "HISTORY", "OF")), None)
    return [
        replace(one, type="WORD")
        if one.text.lower() in ("uncontrolled", "controlled") or (one is opening and one.text.lower() == "other")
        else one
        for one in words
    ]


def _without_false_frames(words: list[Word]) -> list[Word]:
    """ "Not eligible for surgery" is not about the study."""
    for place, (word, later) in enumerate(pairwise(words)):
        if word.type == "FRAME" and word.text.lower().endswith("eligible") and later.type in ("FOR", "TO"):
            words[place] = replace(word, type="STOP", value=None)
    return words


def _with_doses(words: list[Word]) -> list[Word]:
    """ "20 mg a day" has lost its article, and a "measured" clearance is not the computed one."""
    kept = words[:1]
    for earlier, word in pairwise(words):
        if earlier.type == "UNIT" and word.text == "day" and word.start > earlier.end + 2:
            word = replace(word, type="MARK", value="per_day")
        if earlier.text.lower() == "measured" and re.search(r"(?i)clearance|gfr|filtration|crcl", word.text):
            kept[-1] = replace(earlier, type="STOP", value=None)
        kept.append(word)
    return kept


def _with_alternatives(words: list[Word], side: Side, names: Names) -> list[Word]:
    """Where a comma, slash or "and" between conditions can only mean "or"."""
    words = [word for place, word in enumerate(words) if not _adds_nothing(words, place, names)]
    links = [place for place, word in enumerate(words[:-1]) if word.type in (*LINKS, "SEMICOLON")]
    for place in links:
        pair = words[place - 1], words[place + 1]
        listed = {names.listed(one.text) if one.value == LISTED else None for one in pair}
        if (words[place].type in ("SLASH", "AND") and listed == _NEVER_MEANT_TOGETHER) or (
            words[place].type == "SLASH" and None not in listed
        ):
            words[place] = replace(words[place], type="OR")
    is_a_series = all(
        words[place].type in ("COMMA", "SEMICOLON")
        and all(
            one.type == "WORD" and (one.value or names.is_codable(one.text)) for one in words[place - 1 : place + 2 : 2]
        )
        for place in links
    )
    if side == "exclusion" and links and is_a_series and not any(map(_says_how_many, words)):
        words[links[-1]] = replace(words[links[-1]], type="OR")
    return words


def _says_how_many(word: Word) -> bool:
    return word.type in ("NOT", "WITHOUT", "FOLLOWING", "BOTH", "COLON", "CMP", "POST_CMP") or word.value == "all"


def _adds_nothing(words: list[Word], place: int, names: Names) -> bool:
    """ "Other" in "schizophrenia or other psychosis", and "women" in "pregnant women or nursing mothers"."""
    earlier, word, later = words[place - 1], words[place], words[min(place + 1, len(words) - 1)]
    if place and (word.text.lower() == "other" or (word.text.lower() == "any" and words[0].type == "HISTORY")):
        first = place - 1 - (words[place - 2].type == "COMMA")
        is_listed = first and words[first - 1].type in ("WORD", "TERM") and words[first - 1].type == later.type
        return bool(earlier.type == "OR" and is_listed and (later.value or names.is_codable(later.text)))
    if (
        not place
        or word.value != "female"
        or earlier.value != LISTED
        or (later is not word and later.type not in LINKS)
    ):
        return False
    is_first_women = next(one for one in words if one.value == "female") is word
    is_in_a_list = any(one.value == LISTED for one in words[place:]) or not is_first_women
    return is_in_a_list and names.listed(earlier.text) in _NEVER_MEANT_TOGETHER


def _people_first(words: list[Word]) -> list[Word]:
    """ "Pregnant or lactating women" are women with either."""
    end = next((place for place, word in enumerate(words) if word.type not in ("WORD", "NOT", *LINKS)), 0)
    described, rest = words[:end], words[end + 1 :]
    if not end or words[end].type not in ("SEX", "PEOPLE") or described[-1].type != "WORD":
        return words
    if any(word.type == "WORD" and not word.value for word in described) or words[0].type in LINKS:
        return words
    rest = rest[1:] if rest and rest[0].type == "PEOPLE" else rest
    if any(word.type not in ("COMMA", "SEMICOLON", "OR") for word in rest):
        return words
    if words[end].type == "PEOPLE":
        return [*described, *rest]
    if "NOT" in (kinds := [word.type for word in described]):
        if not re.fullmatch(r"NOT WORD(?:(?: COMMA)?(?: AND)? NOT WORD)*", " ".join(kinds)):
            return words
        link = _made("AND", None, "and", words[end])
        denied = [one for word in described if word.type not in LINKS for one in [link] * (word.type == "NOT") + [word]]
        return [words[end], *denied, *rest]
    return [words[end], _made("WITH", None, "with", words[end]), *described, *rest]


def _with_tense(words: list[Word]) -> list[Word]:
    """With no other word of time, "has had" and "underwent" speak of the past, and "is taking" of the present."""
    if any(word.type in OF_TIME or word.value in ("by_zero", "current", "still") for word in words):
        return words
    for place, word in enumerate(words):
        said, earlier = word.text.lower(), [one.text.lower() for one in words[max(place - 2, 0) : place]]
        if said in ("underwent", "undergone") or (said == "had" and {"has", "have"} & set(earlier)):
            return [*words[: place + 1], _made("PRIOR", None, "previously", word), *words[place + 1 :]]
        if said in ("taking", "receiving") and "been" not in earlier:
            return [*words[:place], _made("MARK", "current", "currently", word), *words[place:]]
    return words
