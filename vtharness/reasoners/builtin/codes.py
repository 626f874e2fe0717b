"""Codes in a sentence: "ICD-10 K70-K77", "OMOP 1118084 without descendants", "ICD-10 I21 except I21.A"."""

import re
from functools import lru_cache

from pydantic import ValidationError

from vtharness.contracts.concepts import ICD, Code, System
from vtharness.contracts.regex import Regex

Run = tuple[list[Code], int]

_SYSTEM = Regex(
    r"""(?:(?P<ICD10PCS>ICD[- ]?10[- ]?(?:PCS|(?:CM[ ])?procedure))
         | (?P<ICD9Proc>ICD[- ]?9(?:[- ]?CM)?[- ]?(?:PCS|procedure|proc|vol(?:ume|\.)?[ ]?3))
         | (?P<ICD10CM>ICD[- ]?10(?:[- ]?CM)?) | (?P<ICD9CM>ICD[- ]?9(?:[- ]?CM)?)
         | (?P<SNOMED>SNOMED(?:[- ]?CT)?|SCTID) | (?P<LOINC>LOINC) | (?P<RxNorm>RxNorm|RxCUI)
         | (?P<OMOP>(?:OMOP|OHDSI)(?:[ ](?:standard|condition|drug|procedure|measurement|visit))?(?:[ ]concepts?)?
            (?:[ _]ids?)?|(?<!SNOMED[ ])(?<!CT[ ])(?<!RxNorm[ ])(?<!LOINC[ ])concept(?:[ _]?ids?|s)?)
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
    "OMOP": r"[1-9]\d{1,9}",
    "local": r"\d{3,}",
}
_NOT_AN_AMOUNT = r"(?![\w*]|\.\w|[- ](?:or[ ]more[ ]|calendar[ ])?(?:minute|hour|day|week|month|year|time|dose))"
_ITEMS = {
    system: Regex(
        rf"(?P<first>{shape}){_WILDCARD}"
        + (rf"(?:(?: ?- ?| to | through )(?P<last>{shape}|\d\d(?:\.\d+)?){_WILDCARD})?" if "ICD" in system else "")
        + _NOT_AN_AMOUNT
    )
    for system, shape in _SHAPES.items()
}
_SEPARATOR = Regex(r" ?[,;/] ?(?:(?:and/or|or|and) )?| (?:and/or|or|and) (?:an? )?| ")
_AFTERWORD = Regex(
    r"(?: codes?\b)?(?:,? (?:and|or|with|including|plus) (?:(?:any|all)(?: of)? )?(?:its |their )?"
    r"(?:descendants?(?: concepts?| codes?)?|sub-?codes?|children)|, descendants included)?",
    re.IGNORECASE,
)
_FLAGS = Regex(
    r"(?:,? (?P<bracket>\()?(?:(?:without|excluding|no|not including) (?:its |their |any )?descendants?(?: concepts)?"
    r"|descendants (?:excluded|not included))(?(bracket)\)))?"
    r"(?P<mapped>,? (?:and |with |including ){1,2}mapped concepts)?",
    re.IGNORECASE,
)
_EXCEPT = Regex(r"(?i)[,;]? (?P<bracket>\()?(?:except(?: for)?|excluding|excl\.?|but not|other than):? ")
_SYSTEM_AFTER = Regex(
    r"(?P<codes>[A-Z]?\d[\w.*]{0,9}+(?:(?: ?[-,] ?| to | or | and )[A-Z]?\d[\w.*]{0,9}+){0,60}+) "
    r"(?:in (?P<bare>ICD[- ]?(?:9|10)(?:-CM|-PCS)?)|\((?P<bracketed>ICD[- ]?(?:9|10)(?:-CM|-PCS)?)\))"
)


def read_codes(text: str, start: int) -> tuple[tuple[Code, ...], int] | None:
    """The codes that begin here, and where they end."""
    codes: list[Code] = []
    end = place = start
    while one := _flagged(text, _one_system(text, place)):
        run, stop = one
        # After an exception, a further run could be more of it.
        if codes and codes[-1].excluded and _narrows(run, codes):
            if run[0].system not in ICD and text[end] != ";":
                break
            run = _left_out(run) if run[0].system in ICD else run
        codes, end = codes + run, stop
        while exception := _exception(text, end, codes):
            codes, end = codes + exception[0], exception[1]
        separator = _SEPARATOR.match(text, end)
        if not separator:
            break
        place = separator.end()
    return (tuple(dict.fromkeys(codes)), end) if codes else None


def _flagged(text: str, run: Run | None) -> Run | None:
    """What is said of descendants and mappings after a run of codes holds for all of it."""
    if not run:
        return None
    codes, end = run
    afterword = _AFTERWORD.match(text, end)
    flags = _FLAGS.match(text, afterword.end()) if afterword else None
    assert afterword and flags
    changes = {"without_descendants": "descendant" in flags[0].lower(), "mapped": bool(flags["mapped"])}
    if not flags[0] or (changes["without_descendants"] and "descendant" in afterword[0].lower()):
        return codes, afterword.end()
    try:
        return [Code.model_validate(code.model_dump() | changes) for code in codes], flags.end()
    except ValidationError:
        return codes, afterword.end()


def _exception(text: str, start: int, codes: list[Code]) -> Run | None:
    if not (opening := _EXCEPT.match(text, start)):
        return None
    found = _flagged(text, _one_system(text, opening.end()) or _items(text, opening.end(), codes[-1].system))
    if not found or not _narrows(found[0], codes) or (opening["bracket"] and text[found[1] : found[1] + 1] != ")"):
        return None
    return _left_out(found[0]), found[1] + bool(opening["bracket"])


def _narrows(run: list[Code], codes: list[Code]) -> bool:
    return all(any(one.lies_in(other) for other in codes) for one in run)


def _left_out(run: list[Code]) -> list[Code]:
    return [code.model_copy(update={"excluded": True}) for code in run]


def _system_after(text: str, start: int) -> re.Match[str] | None:
    return _SYSTEM_AFTER.match(text, start) if text.find("ICD", start, start + 600) >= 0 else None


def _items(text: str, place: int, system: System) -> Run | None:
    codes, end = [], place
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


def _one_system(text: str, start: int) -> Run | None:
    if named := _SYSTEM.match(text, start):
        return _items(text, named.end(), next(system for system in _SHAPES if named[system]))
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
