"""The words before a list of codes are only its label, unless they name two things and the codes are for one."""

import re
from collections.abc import Sequence

from vtharness.contracts.concepts import Code
from vtharness.contracts.regex import Regex
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.names import names_of

PROCEDURE_NAME = Regex(
    r"ectomy|plasty|otomy|ostomy|scopy|graphy|surg|dialysis|ventilat|bypass|graft|replacement|transplant|transfusion"
    r"|catheter|intubation|insertion|repair|stent|biopsy|intervention|centesis|nutrition|line\b|cabg|pci\b",
    re.IGNORECASE,
)
_BETWEEN_NAMES = Regex(
    r",? (?:or|and|with|without|in|on|complicating|causing|requiring|needing|necessitating|resulting in"
    r"|\w+ed (?:by|with|to)|(?:due|secondary|owing|leading) to) |, |/"
)
_KINDS = {
    **dict.fromkeys(("ICD9CM", "ICD10CM"), "diagnosis"),
    **dict.fromkeys(("ICD10PCS", "ICD9Proc", "CPT4"), "procedure"),
}


def left_without_codes(terms: Terminology, name: str, codes: Sequence[Code]) -> str | None:
    """In "PCI or infarction (codes)", the name that the codes are not for."""
    names, parts = names_of(terms), _BETWEEN_NAMES.split(name)
    lists = [terms.suggested_codes(names.listed(part) or part) for part in parts]
    kinds = [
        _kinds(known) or ({"procedure"} if PROCEDURE_NAME.search(part) else set())
        for part, known in zip(parts, lists, strict=True)
    ]
    # A narrower code, as that of a complication, may well be for both.
    is_the_lasts = all(any(a.overlaps(b) and len(a.code) <= len(b.code) for b in lists[-1]) for a in codes)
    for part, known, kind in zip(parts[:-1], lists, kinds, strict=False):
        if is_the_lasts and (kind or names.is_codable(part)) and not any(a.overlaps(b) for a in codes for b in known):
            return part
    said = _kinds(codes)
    # A diagnosis may say that a procedure was once done.
    if any(one.code[0] in "ZV" and _KINDS.get(one.system) == "diagnosis" for one in codes):
        return None
    if not said:
        return next(
            (part for part, kind in zip(parts, kinds, strict=True) if kind and kinds[-1] and not kind & kinds[-1]), None
        )
    strays = [part for part, known, kind in zip(parts, lists, kinds, strict=True) if known and not kind & said]
    if said == kinds[-1] == {"procedure"} and re.search(r" (?:requiring|needing|necessitating|\w+ed with) ", name):
        strays += [part for part, kind in zip(parts, kinds, strict=True) if "procedure" not in kind]
    return strays[0] if 0 < len(set(strays)) < len(parts) else None


def _kinds(codes: Sequence[Code]) -> set[str]:
    return {_KINDS[one.system] for one in codes if one.system in _KINDS}
