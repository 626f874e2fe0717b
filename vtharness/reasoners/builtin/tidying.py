"""Undoes what copying from a PDF or a registry does to a criterion: stray list markers, and spaces inside words."""

import re
from collections.abc import Container

from vtharness.contracts.regex import Regex

_MARKERS = Regex(r"^(?:(?:[-*–] +(?!-?\d+ ?\)? *$)|[•◦▪‣·●○■] *|(?:\( ?)?\d{1,2} ?[.)] +(?=[^\d\s]|\d+ ?[-a-z])))+")
_SPACED_MARK = Regex(r" (?=[,;:)\]%]|\.(?!\d)|['’]s\b)|(?<=[(\[]) ")
# "18 ≤ age < 75"
_SANDWICH = Regex(r"^(\d[\d.]*(?: ?years| ?kg ?/ ?m ?[2²]| ?%)?) ?(≤|<=?) ?([A-Za-z]\w*) ?(?=[≤<])")
_GRADES_LISTED = Regex(r"(?i)(\b(?:score|status|scale|ECOG|PS)\)?:?(?: of| is)? )(\d(?:, \d)*,? or \d)(?!\.?\d)")
_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}
_GRADE = r"(?:I{1,3}|IV|VI?|[1-6])\b"
_IN_ROMAN = Regex(
    r"(?:(?i:American Society of Anesthesiologists?|New York Heart Association) \()?\b(ASA|NYHA)\b\)?"
    r"(?i: (?:physical|functional|status|classification|class(?:es)?|grades?|score|PS|of))*:? ?([<>≤≥]=? ?)?"
    rf"({_GRADE}(?:(?:,? (?:or|and) |, | ?[-–/] ?| to )(?:\1 )?{_GRADE})*)(?![.,]?\d| ?(?:m?g|day|week|month|times))"
    r"(?: patients(?=[ .;,]*$))?"
)
_FAILURE, _NYHA = r"((?i:(?:congestive )?heart failure)|C?HF)", r"(NYHA class (?:[<>≤≥]=? ?)?\d(?: to \d)?)"
_CLASS_OF_FAILURE = Regex(rf"{_FAILURE},? \(?{_NYHA}\)?(?=[ .;,]*$)|{_NYHA} {_FAILURE}")
_PREFIXES = frozenset("non pre post anti co self sub peri intra inter extra re hyper hypo multi semi ex".split())
_SUFFIXES = frozenset(
    """old olds related induced associated dependent resistant acquired based containing free term onset stage risk
    grade dose feeding speaking up positive negative like naive naïve proven diagnosed confirmed acting""".split()
)


def tidied(text: str, spellings: Container[str]) -> str:
    """`spellings` are the known words, and pairs of words with a hyphen between, in lower case."""
    text = _MARKERS.sub("", " ".join(text.split()))
    is_tokenised = bool(_SPACED_MARK.search(text))
    text = re.sub(r"\b([ei]) \. ?([ge])\b ?", r"\1.\2", _SPACED_MARK.sub("", text) if is_tokenised else text)
    text = re.sub(r"\b([ei]\.[ge])(?=\w)", r"\1 ", re.sub(r"\b([ei])\. ([ge])\b", r"\1.\2", text))

    def word(split: re.Match[str]) -> str:
        pieces = split[0].split()
        for count in range(len(pieces), 1, -1):
            if (joined := "".join(pieces[:count])).lower() in spellings:
                return " ".join((joined, *pieces[count:]))
        return split[0]

    def hyphen(split: re.Match[str]) -> str:
        left, right = split[1].lower(), split[2]
        pair = f"{left}-{right.lower()}"
        is_known = left in _PREFIXES or right.lower() in _SUFFIXES or pair.removesuffix("s") in spellings
        is_known = is_known or pair in spellings
        is_length = left.isdigit() and re.fullmatch(r"minute|hour|day|week|month|year|mo|fold", right)
        is_one_word = is_known or is_length or (is_tokenised and left.isalpha() and right.isalpha() and right.islower())
        return f"{split[1]}-" if is_one_word else split[0]

    text = re.sub(r"\b[A-Za-z]+ \d\w*(?: [A-Z]{1,2} \d+\b| [A-Za-z]\b| \d+\b)?", word, text)
    text = _IN_ROMAN.sub(_in_digits, re.sub(r"(?<=[x×*] 10) (?=(?:3|6|9|12) ?/)", "^", text))
    text = _CLASS_OF_FAILURE.sub(lambda one: f"{one[1] or one[4]} with {one[2] or one[3]}", text)
    text = _SANDWICH.sub(lambda one: f"{one[3]} {'>' if one[2] == '<' else '≥'} {one[1]} and ", text)
    return _GRADES_LISTED.sub(_as_a_range, re.sub(r"\b(\w+) - (?=(\w+))", hyphen, text))


def _in_digits(graded: re.Match[str]) -> str:
    """ "ASA I, II and III" is a class from 1 to 3. Nobody is in two classes."""
    grades = [int(_ROMAN.get(one, one)) for one in re.findall(rf"\b{_GRADE}", graded[3])]
    is_span = len(grades) == 2 and bool(re.search(r"[-–]| to ", graded[3]))
    if (graded[2] and grades[1:]) or not (is_span or grades == [*range(grades[0], grades[-1] + 1)]):
        return graded[0]
    name = "ASA physical status" if graded[1] == "ASA" else "NYHA class"
    is_one = not graded[2] and not grades[1:] and not re.match(r" (?:or|and) ", graded.string[graded.end() :])
    # "ASA IV" may be aspirin given by vein, and NYHA has four classes.
    if graded[0] == "ASA IV" or (graded[1] == "NYHA" and max(grades) > 4):
        return graded[0]
    return f"{name} {graded[2] or ''}{grades[0]}" + f" to {grades[-1]}" * bool(is_one or grades[1:])


def _as_a_range(listed: re.Match[str]) -> str:
    """ "A score of 0, 1 or 2" is one from 0 to 2."""
    grades = [int(grade) for grade in re.findall(r"\d", listed[2])]
    return f"{listed[1]}{grades[0]} to {grades[-1]}" if grades == [*range(grades[0], grades[-1] + 1)] else listed[0]


def with_pressures(text: str, link: str, signs: str) -> str:
    """ "BP > 140/90 mmHg" as two tests, where its comparison is among `signs`."""
    return re.sub(
        rf"(?i)\b(?:blood pressure(?: \(BP\))?|BP)(?: of| is)? ?({signs}) ?(\d{{2,3}}) ?/ ?(\d{{2,3}})( ?mm ?Hg)?",
        rf"(systolic blood pressure \1 \2\4 {link} diastolic blood pressure \1 \3\4)",
        text,
    )
