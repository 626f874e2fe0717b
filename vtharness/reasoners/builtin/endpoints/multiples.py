"""Outcomes that compare a result with a baseline. The rules know only the change from one result to a later one."""

import re

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.regex import Regex
from vtharness.reasoners.builtin.endpoints.pieces import Reader

_KDIGO = Regex(
    r"(?i)(?:KDIGO(?:[- ]defined)? (?:AKI|acute kidney injury)|(?:AKI|acute kidney injury(?: \(AKI\))?)"
    r",? (?:(?:as )?defined )?(?:by|per|according to|using) (?:the )?KDIGO|(?:AKI|acute kidney injury) \(KDIGO\))"
    r"(?: by)?(?: (?:serum )?creatinine)?(?: criteri(?:a|on)| definition)?(?!,? (?:defined|stage)| ?[:(])"
)
_BY_CREATININE = (
    "a rise in creatinine of at least 0.3 mg/dL within 48 hours or a rise in creatinine of at least 50% within 7 days"
)
_OPENS = r"(?:^|(?<=\bor )|(?<=: )|(?<=\bas ))(?:an? )?"
_TEST = r"(?:(?!(?:or|and|as|to|of|in|within|at|rise|increase|value|level|result)\b)[a-z][\w-]* ?){1,3}?"
_EARLIER = r"(?:the |its |their |an?y? )?(?P<earlier>baseline|earlier|previous|prior)"
_MULTIPLE = Regex(
    rf"(?i){_OPENS}(?:(?:rise|increase) (?:(?:in|of) (?P<inner>{_TEST}) )?|(?P<outer>{_TEST}) (?:(?:rise|increase) )?)?"
    r"(?:to |of )?(?P<sign>at least |>= ?|> ?|more than )?(?P<factor>\d+(?:\.\d+)?) ?(?:times|x|×|-?fold)"
    rf"(?: or more)? (?:of |from )?{_EARLIER}(?: (?P<last>{_TEST}))??(?: (?:value|level|result))?"
    r"(?=$|[,;.)]| (?:within|in|or|before|during|by)\b)"
)
_DOUBLING = Regex(
    rf"(?i){_OPENS}doubling of (?:the )?(?:baseline )?({_TEST})(?: from baseline)?(?=$|[,;.)]| (?:within|in|or|by)\b)"
)
_FROM_BASELINE = Regex(
    r"(?i)(\b(?:rise|increase|fall|drop|decline|decrease|reduction)\b(?:(?!within|\bor\b)[^,;])*?)"
    r" from (?:the )?baseline"
)
_NO_BASELINE = (
    "No baseline can be defined: a result is compared with each earlier one, and both must lie in follow-up. So a "
    "change from a result before time zero is missed."
)
_FROM_ANY = "compare with any earlier result in follow-up"


def as_changes(reader: Reader, text: str) -> str:
    if _KDIGO.search(text) and not re.search(r"(?i)\b(?:stages?|severe|moderate|persistent)\b", text):
        why = f"Of KDIGO's definition, urine output and dialysis would not be counted. {_NO_BASELINE}"
        reader.chosen("KDIGO", why, f"count {_BY_CREATININE}")
        text = _KDIGO.sub(f"({_BY_CREATININE})", text)

    def as_a_rise(found: re.Match[str]) -> str:
        named = [one for one in found.group("inner", "outer", "last") if one]
        said = [word for one in named or [text[: found.start()]] for word in reader.language.words(one)]
        tests = {one.name for word in said for one in find(word.value, Concept) if one.domain == "measurement"}
        if len(tests) != 1 or float(found["factor"]) <= 1 or (named and any(word.type != "TERM" for word in said)):
            return found[0]
        if found["earlier"].lower() == "baseline":
            reader.chosen("baseline", _NO_BASELINE, _FROM_ANY)
        sign = "more than" if (found["sign"] or "").strip().lower() in (">", "more than") else "at least"
        return f"a rise in {tests.pop()} of {sign} {100 * (float(found['factor']) - 1):g}%"

    text = _MULTIPLE.sub(as_a_rise, _DOUBLING.sub(r"\1 at least 2 times baseline", text))
    if _FROM_BASELINE.search(text) and reader.has(text, "TERM"):
        reader.chosen("baseline", _NO_BASELINE, _FROM_ANY)
        # A baseline stays where it is, so the days that follow are the horizon.
        text = re.sub(r"(?i)(?<=from baseline) within \w+ (?:hours|days)$", r"\g<0> after time zero", text)
        text = _FROM_BASELINE.sub(r"\1", text)
    return text
