"""The codes in one cell of a code list. What could be two things, or was damaged by a spreadsheet, is refused."""

import re
from collections.abc import Sequence

from pydantic import ValidationError

from vtharness.contracts.base import first_problem
from vtharness.contracts.concepts import ICD, Code, System
from vtharness.contracts.regex import Regex
from vtharness.documents.sheets import Cell

_SYSTEMS: dict[System, str] = {
    "ICD10PCS": r"icd ?10 ?(?:cm )?(?:pcs|proc\w*|px|pr)|(?:px|procedures?) icd ?10",
    "ICD9Proc": r"icd ?0?9 ?(?:cm )?(?:pcs|proc\w*|px|pr|vol\w* ?3)|(?:px|procedures?) icd ?9",
    "ICD10CM": r"icd ?10 ?(?:cm|dx)?",
    "ICD9CM": r"icd ?0?9 ?(?:cm|dx)?",
    "SNOMED": r"snomed ?(?:ct)?|sct(?:id)?",
    "LOINC": r"loinc",
    "RxNorm": r"rx ?norm|rxcui",
    "CPT4": r"cpt ?4?",
    "OMOP": r"omop",
    "local": r"local|item ?id",
}
_UNSUPPORTED = (
    r"atc|ndc|read(?: ?v?2)?|ctv ?3|opcs ?4?|dm ?d|bnf|hcpcs|icd ?(?:8|11|o)|icpc ?2?|medcode(?:id)?|meddra|drg"
)
_SHAPES: dict[System, str] = {
    "ICD10CM": r"[A-Z]\d[0-9A-Z](?:\.?[0-9A-Z]{1,4})?",
    "ICD9CM": r"(?:\d{3}|V\d\d)(?:\.?\d{1,2})?|E\d{3}(?:\.?\d)?",
    "ICD10PCS": r"[0-9A-HJ-NP-Z]{3,7}",
    "ICD9Proc": r"\d\d(?:\.?\d{1,2})?",
    "SNOMED": r"[1-9]\d{5,17}",
    "LOINC": r"\d{1,7}-\d",
    "RxNorm": r"[1-9]\d{0,7}",
    "CPT4": r"\d{4}[0-9A-Z]",
    "OMOP": r"[1-9]\d{0,9}",
    "local": r".+",
}
_PREFIX = Regex(r"(?i)(ICD[- ]?(?:9|10)(?:[- ]?(?:CM|PCS))?|SNOMED(?:[- ]CT)?|LOINC|RxNorm|CPT-?4?)[: ]\s*(.+)")
_WILDCARD = Regex(r"\.[xX*%-]{0,3}$|[*%]$|(?<=\d)x{1,2}$|(?<=\.\d)X$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = Regex(rf"(?i)\d+[- ]{_MONTH}(?:[- ]\d+)?|{_MONTH}[- ]\d+|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}")
_AS_TEXT = "Format the column as text, and enter the codes again from their source."
_NAME_IT = 'Add a column "system", or name the system in the header, as in "icd10_code".'
_NAMES = "ICD-9-CM, ICD-10-CM, ICD-9 procedure, ICD-10-PCS, SNOMED, LOINC, RxNorm, CPT, OMOP, local, or ingredient"


def spaced(title: str) -> str:
    """ "ICD10Code" and "icd10_code" as "icd10 code"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])", " ", title).casefold()))


def systems_in(title: str) -> list[System]:
    """Those that a header, a cell or a file's name speaks of."""
    text, found = spaced(title), []
    for system, pattern in _SYSTEMS.items():
        text, count = re.subn(rf"\b(?:{pattern})(?:\b|(?=code))", "", text)
        found += [system] * bool(count)
    return found


def without_systems(title: str) -> str:
    return " ".join(re.sub(rf"\b(?:{'|'.join(_SYSTEMS.values())})(?:\b|(?=code))", "", spaced(title)).split())


def without_other_systems(title: str) -> str:
    return re.sub(rf"\b(?:{_UNSUPPORTED})(?:\b|(?=code))", "", spaced(title))


def names_another_system(title: str) -> bool:
    return bool(re.search(rf"\b(?:{_UNSUPPORTED})(?:\b|(?=code))", spaced(title)))


def system_of(cell: Cell) -> System:
    """As a system column names it. MIMIC's `icd_version` is a bare 9 or 10."""
    found = systems_in(f"ICD {cell.text}" if cell.text in ("9", "09", "10") else cell.text)
    if len(found) != 1:
        raise unknown_system(cell)
    return found[0]


def unknown_system(cell: Cell) -> Exception:
    return cell.fault(f"that is not one system that can be searched. Use one of: {_NAMES}.")


def codes_in(cell: Cell, system: System | None) -> list[Code]:
    _check_undamaged(cell, system)
    counted, *exceptions = re.split(r"(?i),? (?:except|excluding) ", cell.text) if system != "local" else [cell.text]
    codes = _listed(cell, counted, system)
    for text in exceptions:
        for code in _listed(cell, text, codes[-1].system if codes else system):
            if not any(code.lies_in(other) for other in codes):
                raise cell.fault(f"{code.written} is left out, and no code before it in the cell holds it.")
            codes.append(code.model_copy(update={"excluded": True}))
    return codes


def _listed(cell: Cell, written: str, system: System | None) -> list[Code]:
    codes = []
    text = re.sub(r"(?<=\S)\s*(?:[‐‑–—−]|(?<!\.)-| to | through )\s*(?=\S)", "-", written)
    for part in filter(None, map(str.strip, re.split(r"[,;|\n]| or | and ", written if system == "local" else text))):
        if prefixed := _PREFIX.fullmatch(part):
            system, part = systems_in(prefixed[1])[0], prefixed[2]
        codes += [_code(cell, one, system) for one in ([part] if system == "local" else part.split())]
    return codes


def _check_undamaged(cell: Cell, system: System | None) -> None:
    if cell.stored_as == "formula":
        raise cell.fault("a formula whose value was not saved. Put the code itself there.")
    if cell.stored_as == "date" or _DATE.fullmatch(cell.text):
        raise cell.fault(f"a spreadsheet has turned the code into a date. {_AS_TEXT}")
    # Excel keeps 15 digits of a number, and writes zeros for the rest.
    if re.fullmatch(r"(?i)\d(?:[.,]\d+)?E\+\d+", cell.text) or (system == "SNOMED" and _is_rounded(cell.text)):
        raise cell.fault(f"a spreadsheet has turned the code into a number, and rounded it. {_AS_TEXT}")
    if cell.stored_as == "number" and system in (*ICD, None):
        raise cell.fault(f"it is stored as a number, which drops zeros, so that 038.9 and 428.0 change. {_AS_TEXT}")
    if system in ("ICD9CM", "ICD9Proc") and re.fullmatch(r"\d+,\d\d?", cell.text):
        raise cell.fault(f"that could be two codes, or one with a decimal comma. {_AS_TEXT}")


def _is_rounded(text: str) -> bool:
    """A SNOMED concept's id ends in 00 or 10 and a check digit, so 16 digits with zeros from there may be real."""
    return bool(re.fullmatch(r"\d{15}0{2,3}", text)) and not _has_its_check_digit(text)


def _has_its_check_digit(digits: str) -> bool:
    """Verhoeff's, in the dihedral group of order 10."""
    total = 0
    for place, digit in enumerate(map(int, reversed(digits))):
        for _ in range(place % 8):
            digit = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)[digit]
        total = (total + (digit if total < 5 else -digit)) % 5 + 5 * ((total < 5) != (digit < 5))
    return total == 0


def _code(cell: Cell, written: str, system: System | None) -> Code:
    if system == "local":
        return Code(system=system, code=written)
    system = system or _evident_system(cell, written)
    ends = re.split(r"(?<!\.)-", written, maxsplit=1) if system in ICD else [written]
    if system in ICD:
        ends = [_WILDCARD.sub("", end.rstrip("†+")).upper() for end in ends]
    if system == "ICD10CM":
        # The NHS fills a category without subcodes with an X: I10X.
        ends = [re.sub(r"(?<=^[A-Z]\d\d)X$", "", end) for end in ends]
    if len(ends) == 2 and ends[0][:1].isalpha() and ends[1][:2].isdigit():
        ends[1] = ends[0][0] + ends[1]
    for end in ends:
        if system == "ICD9CM" and re.fullmatch(r"\d\d?(?:\.\d+)?", end):
            restored = end.partition(".")[0].zfill(3) + end[len(end.partition(".")[0]) :]
            raise cell.fault(
                f"{end} is no ICD-9 diagnosis. If it lost a zero, write {restored}; if it is a procedure, give its "
                'system as "ICD-9 procedure".'
            )
        if not re.fullmatch(_SHAPES[system], end.upper()):
            zero = " It may have lost a leading zero." * (end.replace(".", "").isdigit() and len(end) < 5)
            raise cell.fault(f"{written} is not written as a {system} code is.{zero} Correct it, or its system.")
    try:
        return Code(system=system, code=ends[0], through=ends[1] if len(ends) == 2 else None)
    except ValidationError as error:
        raise cell.fault(f"{first_problem(error)}.") from None


def _evident_system(cell: Cell, written: str) -> System:
    """Only where no other system's codes look like it."""
    if re.match(r"(?i)V\d\d|E(?:0[0-3]|[89]\d)\d", written):
        raise cell.fault(f"{written} could be ICD-9 or ICD-10. {_NAME_IT}")
    # A Read code is filled to five characters with dots, and an ATC code has letters after its third.
    if re.fullmatch(r"(?i)(?:[A-Z]\d\d(?:\.[\dx*%-]\w{0,3}|\d{1,2}|[x*%])?[*%]?(?:-(?=.)|$))+", written):
        return "ICD10CM"
    # One other number in 500 has both a SNOMED id's ending and its check digit.
    if re.fullmatch(r"[1-9]\d{2,14}[01]0\d", written) and _has_its_check_digit(written):
        return "SNOMED"
    raise cell.fault(f"nothing says which system {written} belongs to, such as ICD-9 or SNOMED. {_NAME_IT}")


def check_zeros(cell: Cell, codes: Sequence[Code], usual: Sequence[Code]) -> None:
    """Without its dot, 0389 (sepsis) less its zero is a code too: 389, hearing loss. Only the list's name tells."""
    for code in codes:
        if code.system in ("ICD9CM", "ICD9Proc") and code.code.isdigit() and not any(map(code.overlaps, usual)):
            for restored in (f"0{code.code}", f"00{code.code}"):
                if any(map(Code(system=code.system, code=restored).overlaps, usual)):
                    raise cell.fault(f"{code.code} seems to be {restored} without its zero. Write it with its dot.")
