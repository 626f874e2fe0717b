"""What a definition says that a thing is called at the site: 'drugs named "LR" or "Lactated Ringers"'."""

import re

from vtharness.contracts.concepts import Code, Domain
from vtharness.contracts.lists import CodeList
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import words_of

HOW_TO_WRITE = (
    "Say what it is called here as drugs, tests, procedures or diagnoses, with each name in double quotes: 'drugs "
    'named "A" or "B"\', \'tests with item codes 123 or 456, in mg/dL\', or for drugs alone '
    "'drugs with the ingredient \"c\"'."
)
_DOMAINS: dict[str, Domain] = {"test": "measurement", "lab": "measurement", "measurement": "measurement"}
_DOMAINS |= {"procedure": "procedure", "diagnosis": "diagnosis", "diagnoses": "diagnosis"}
_OPENING = Regex(
    r"(?i)(?:(?:the|an?|any) )?(?:(?:drug|medication|fluid)s?|(?P<kind>test|lab|measurement|procedure|diagnos[ie]s)s?) "
    r"(?:(?P<name>named|called)|with (?:the )?(?:(?P<local>item ?(?:code|id)s?)|(?P<ingredient>ingredients?))):? "
)
_QUOTED = r"[\"“]([^\"“”]*[^\W_][^\"“”]*)[\"”]"
_OR = r"(?:[,;]? or |[,;] ?)"
_ITEMS = {"name": _QUOTED, "local": rf"{_QUOTED}|(\w*\d\w*)", "ingredient": rf"{_QUOTED}|([^\W\d_]{{4,}})"}


def is_of_the_site(meaning: str) -> bool:
    return bool(_OPENING.match(meaning))


def read_site_names(name: str, meaning: str, origin: str) -> CodeList | None:
    """None unless the whole meaning is of this form."""
    if not (opening := _OPENING.match(meaning)):
        return None
    how = next(one for one in _ITEMS if opening[one])
    item, rest = f"(?:{_ITEMS[how]})", meaning[opening.end() :].rstrip(" .;")
    domain = _DOMAINS.get((opening["kind"] or "").lower(), "drug")
    whole = re.fullmatch(rf'(?P<items>{item}(?:{_OR}{item})*)(?:,? in (?P<unit>[^"“”,;]+))?', rest)
    if not whole or (how == "ingredient" and domain != "drug") or (whole["unit"] and domain != "measurement"):
        return None
    said = [" ".join((found[1] or found[0]).split()) for found in re.finditer(item, whole["items"])]
    if how == "ingredient":
        return CodeList(name=name, drugs=tuple(dict.fromkeys(" ".join(words_of(one)) for one in said)), origin=origin)
    codes = tuple(Code(system="name" if how == "name" else "local", code=one) for one in dict.fromkeys(said))
    return CodeList(name=name, codes=codes, domain=domain, unit=whole["unit"], origin=origin)
