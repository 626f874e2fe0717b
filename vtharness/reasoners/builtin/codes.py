"""Code lists in a sentence: "ICD-10 K70-K77; ICD-9 570-573", "SNOMED 74474003 and descendants"."""

import re
from functools import lru_cache

from pydantic import ValidationError

from vtharness.contracts.concepts import Code, System

_SYSTEM = re.compile(
    r"""(?:(?P<ICD10PCS>ICD[- ]?10[- ]?(?:PCS|(?:CM[ ])?procedure))
         | (?P<ICD9Proc>ICD[- ]?9(?:[- ]?CM)?[- ]?(?:PCS|procedure|proc|vol(?:ume|\.)?[ ]?3))
         | (?P<ICD10CM>ICD[- ]?10(?:[- ]?CM)?) | (?P<ICD9CM>ICD[- ]?9(?:[- ]?CM)?)
         | (?P<SNOMED>SNOMED(?:[- ]?CT)?|SCTID) | (?P<LOINC>LOINC) | (?P<RxNorm>RxNorm|RxCUI)
         | (?P<CPT4>CPT(?:-?4)?) | (?P<local>item[ ]?id|item|local))
        (?![\w])(?:[ ](?:diagnosis|codes?|concept[ ]codes?|concepts?(?![ ]id)|prefix(?:es)?|categor(?:y|ies)|chapter))*
        (?:[ ](?:(?:beginning|starting)(?:[ ]with)?|in[ ]the[ ]range|range|from|in|of))?[ ]?[:=]?[ ]?""",
    re.IGNORECASE | re.VERBOSE,
)
_WILDCARD = r"(?:\.[xX*%-]{1,2}|x{1,2}|[*%]|\.(?=[;,)]))?"
_ICD10 = r"[A-Z]\d[0-9A-Z](?:\.?(?!X{1,2}\b)[0-9A-Z]{1,4})?|\d[0-9A-Z]{2,6}"
_ICD9 = r"[VE]\d{2,3}(?:\.?\d{1,2})?|\d{2,3}\.\d{1,2}|\d{2,5}"
_SHAPES: dict[System, str] = {
    "ICD10CM": _ICD10,
    "ICD10PCS": r"(?=[A-Z]*\d)[0-9A-Z]{2,7}",
    "ICD9CM": _ICD9,
    "ICD9Proc": r"\d{2}(?:\.?\d{1,2})?",
    "SNOMED": r"\d{6,18}",
    "LOINC": r"\d{1,7}-\d",
    "RxNorm": r"\d{1,8}",
    "CPT4": r"\d{4}[0-9A-Z]",
    "local": r"\d{3,}",
}
_NOT_AN_AMOUNT = r"(?![\w*]|\.\w|[- ](?:or[ ]more[ ]|calendar[ ])?(?:minute|hour|day|week|month|year|time|dose))"
_ITEMS = {
    system: re.compile(
        rf"(?P<first>{shape}){_WILDCARD}"
        + (rf"(?:(?: ?- ?| to | through )(?P<last>{shape}|\d\d(?:\.\d+)?){_WILDCARD})?" if "ICD" in system else "")
        + _NOT_AN_AMOUNT
    )
    for system, shape in _SHAPES.items()
}
_SEPARATOR = re.compile(r" ?[,;/] ?(?:(?:and/or|or|and) )?| (?:and/or|or|and) (?:an? )?| ")
_AFTERWORD = re.compile(
    r"(?: codes?\b)?(?:,? (?:and|or|with|including|plus) (?:(?:any|all)(?: of)? )?(?:its |their )?"
    r"(?:descendants?(?: concepts?| codes?)?|sub-?codes?|children)|, descendants included)?",
    re.IGNORECASE,
)
_SYSTEM_AFTER = re.compile(
    r"(?P<codes>[A-Z]?\d[\w.*]{0,9}+(?:(?: ?[-,] ?| to | or | and )[A-Z]?\d[\w.*]{0,9}+){0,60}+) "
    r"(?:in (?P<bare>ICD[- ]?(?:9|10)(?:-CM|-PCS)?)|\((?P<bracketed>ICD[- ]?(?:9|10)(?:-CM|-PCS)?)\))"
)


def read_codes(text: str, start: int) -> tuple[tuple[Code, ...], int] | None:
    """The codes that begin here, and where they end."""
    codes: list[Code] = []
    end = place = start
    while one := _one_system(text, place):
        codes += one[0]
        afterword = _AFTERWORD.match(text, one[1])
        end = afterword.end() if afterword else one[1]
        separator = _SEPARATOR.match(text, end)
        if not separator:
            break
        place = separator.end()
    return (tuple(dict.fromkeys(codes)), end) if codes else None


def _system_after(text: str, start: int) -> re.Match[str] | None:
    return _SYSTEM_AFTER.match(text, start) if text.find("ICD", start, start + 600) >= 0 else None


def _one_system(text: str, start: int) -> tuple[list[Code], int] | None:
    if named := _SYSTEM.match(text, start):
        system = next(system for system in _SHAPES if named[system])
        codes, end = [], start
        place = named.end()
        while (item := _ITEMS[system].match(text, place)) and not _system_after(text, place):
            try:
                codes.append(_code(system, item["first"], item.groupdict().get("last")))
            except ValidationError:
                return None
            end = item.end()
            separator = _SEPARATOR.match(text, end)
            if not separator or separator[0] == " ":
                break
            place = separator.end()
        return (codes, end) if codes else None
    if after := _system_after(text, start):
        reordered = f"{after['bare'] or after['bracketed']} {after['codes']}"
        one = _one_system(reordered, 0)
        return (one[0], after.end()) if one and one[1] == len(reordered) else None
    return None


@lru_cache(maxsize=20_000)
def _code(system: System, first: str, last: str | None) -> Code:
    if system == "ICD10CM" and first[0].isdigit():
        system = "ICD10PCS"
    if system == "ICD9CM" and re.fullmatch(r"\d\d(\.\d+)?", first):
        system = "ICD9Proc"
    if last and first[0].isalpha() and last[0].isdigit():
        last = first[0] + last
    return Code(system=system, code=first, through=last)
