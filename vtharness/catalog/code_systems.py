"""Tells code systems by the form of their codes. Where several share a form, the column's name decides."""

from collections.abc import Sequence

from stdnum import luhn, verhoeff

from vtharness.catalog.tallies import Count
from vtharness.contracts.profile import Codes, CodeSystem
from vtharness.contracts.regex import Regex

CODE_NAME = Regex(r"code|(?<![a-z])(?:cd|dx|px|atc)(?![a-z])|icd|item_?id|concept_id|loinc|snomed|ndc|cpt|rxcui|rxnorm")
_FORMS: dict[CodeSystem, Regex] = {
    "LOINC": Regex(r"\d{1,6}-\d"),
    "SNOMED": Regex(r"[1-9]\d{2,14}[01]0\d"),
    "NDC": Regex(r"\d{4,5}-\d{3,4}-\d\d?|\d{9,11}"),
    "ATC": Regex(r"[A-DGHJLMNPRSV]\d\d(?:[A-Z](?:[A-Z](?:\d\d)?)?)?"),
    "ICD10PCS": Regex(r"[0-9BCDFGHX][0-9A-HJ-NP-Z]{6}"),
    "ICD9Proc": Regex(r"\d\d\.\d\d?|\d{2,4}"),
    "CPT4": Regex(r"\d{4}[0-9FTU]"),
    "ICD9CM": Regex(r"(?:\d{3}|V\d\d)(?:\.?\d\d?)?|E[089]\d\d(?:\.?\d)?"),
    "ICD10CM": Regex(r"[A-Z]\d[0-9AB](?:\.?[0-9A-Z]{1,4})?"),
    "RxNorm": Regex(r"[1-9]\d{2,6}"),
}
_PROCEDURE = Regex(r"proc|(?<![a-z])px|surg|operation")
_DIAGNOSIS = Regex(r"icd|diag|(?<![a-z])dx|condition|problem")
_DRUG = Regex(r"drug|med(?:ication|icine)?s?(?![a-z])|rx|prescri|pharm")
_ATC = Regex(r"(?<![a-z])atc")
_LIST = Regex(r"[;|,]")
_LEAST_SHARE, _MOSTLY = 0.02, 0.8


def separator_of(values: Sequence[Count]) -> str | None:
    """Items of a list stand alone in other cells, or are codes. A comma within a name or a number is neither."""
    if not any(_LIST.search(one.text) for one in values):
        return None
    alone = {one.text for one in values}
    for mark in ";|,":
        lists = [[item.strip() for item in one.text.split(mark)] for one in values if mark in one.text]
        items = [item for found in lists for item in found if item]
        known = sum(item in alone or _is_icd(item) for item in items)
        # However few they are, lists of dotted codes can be nothing else.
        is_plain = any(all(_is_icd(item) and "." in item for item in found) for found in lists)
        if (is_plain or len(lists) >= max(2, 0.05 * len(values))) and known >= 0.7 * len(items) > 0:
            return mark
    return None


def _is_icd(item: str) -> bool:
    return bool(_FORMS["ICD10CM"].fullmatch(item) or _FORMS["ICD9CM"].fullmatch(item))


def systems_of(table: str, column: str, values: Sequence[Count], separator: str | None) -> tuple[Codes, ...]:
    """Empty unless most rows have the form of a standard code."""
    if separator:
        values = [Count(item.strip(), one.rows) for one in values for item in one.text.split(separator) if item.strip()]
    total = sum(one.rows for one in values)
    found, left = [], list(values)
    for system, form in _FORMS.items():
        formed = [one for one in left if form.fullmatch(one.text)]
        if system == "ICD9CM":
            formed = _without_icd10(formed, left)
        own = [one for one in formed if _checks(system, one.text)]
        rows = sum(one.rows for one in own)
        # One number in ten has a right check digit by chance.
        if own and len(own) >= _MOSTLY * len(formed) and _is_meant(system, table, column, own, len(values)):
            left = [one for one in left if not form.fullmatch(one.text)] if system != "ICD9CM" else _minus(left, own)
            dotted = any("." in one.text for one in own)
            found += [Codes(system=system, share=round(rows / total, 3), dotted=dotted)] * (
                rows >= _LEAST_SHARE * total
            )
    is_coded = sum(one.share for one in found) >= (0.5 if CODE_NAME.search(column) else _MOSTLY)
    return tuple(sorted(found, key=lambda one: -one.share)) * is_coded


def _minus(values: list[Count], taken: list[Count]) -> list[Count]:
    gone = set(taken)
    return [one for one in values if one not in gone]


def _without_icd10(formed: list[Count], values: list[Count]) -> list[Count]:
    """Codes in V and E may be of either revision. With no code of digits beside them, they go with other letters."""
    has_letters = any(one.text[0] not in "VE" and _FORMS["ICD10CM"].fullmatch(one.text) for one in values)
    return [] if has_letters and not any(one.text[0].isdigit() for one in formed) else formed


def _checks(system: CodeSystem, code: str) -> bool:
    if system == "LOINC":
        return bool(luhn.is_valid(code.replace("-", "")))
    return system != "SNOMED" or bool(verhoeff.is_valid(code))


def _is_meant(system: CodeSystem, table: str, column: str, own: list[Count], distinct: int) -> bool:
    is_named = bool(CODE_NAME.search(column)) and not column.endswith("id")
    is_named |= column == "value" and bool(_DIAGNOSIS.search(table))
    words = f"{table} {column}" if is_named else column
    has_letters = any(not one.text.replace(".", "").isdigit() for one in own)
    is_most = len(own) >= _MOSTLY * distinct
    match system:
        case "LOINC" | "SNOMED":
            return is_named or len(own) >= 4
        case "NDC":
            is_coded = is_named or (not column.endswith("id") and all(len(one.text) == 11 for one in own))
            return "ndc" in column or has_letters or (is_coded and is_most and bool(_DRUG.search(words)))
        case "ATC":
            # Only a code of the lowest level has a form that no diagnosis has.
            is_lowest = sum(len(one.text) == 7 for one in own) >= _MOSTLY * distinct
            return bool(_ATC.search(column)) or (is_lowest and not _PROCEDURE.search(words))
        case "ICD10PCS":
            return has_letters and bool(_PROCEDURE.search(words) or "icd" in column or "pcs" in column)
        case "ICD9Proc":
            is_icd = "icd" in words or any("." in one.text or one.text[0] == "0" for one in own)
            return is_named and is_icd and bool(_PROCEDURE.search(words))
        case "CPT4":
            return "cpt" in column or "hcpcs" in column or (is_named and is_most and bool(_PROCEDURE.search(words)))
        case "ICD9CM":
            is_diagnosis = bool(_DIAGNOSIS.search(words)) and not column.endswith(("id", "key"))
            is_varied = len({one.text[:3] for one in own}) >= 3
            has_digits = any(one.text[0].isdigit() for one in own)
            return (is_diagnosis and (is_named or is_most)) or (has_letters and has_digits and is_varied)
        case "ICD10CM":
            return bool(_DIAGNOSIS.search(words)) or len({one.text[0] for one in own}) >= 4
    return "rxcui" in column or "rxnorm" in column or (column == "code" and is_most and bool(_DRUG.search(table)))
