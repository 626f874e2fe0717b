"""Tells a secondary or sensitivity analysis from the primary one, which it must never change."""

import re

from vtharness.contracts.endpoints import DEVIATIONS, AnalysisReading, RiskWindow
from vtharness.contracts.regex import Regex

ONLY_ONE = (
    "It is a secondary or sensitivity analysis. Only another contrast, or subgroups, can stand beside the primary "
    "analysis. For any other, revise the study afterwards, or run `vtharness sensitivity`."
)

_KIND = (
    r"(?:secondary|sensitivity|supplementary|supplemental|exploratory|additional|alternative|robustness|post[- ]hoc)"
)
_LABEL = (
    r"(?:(?:in|as|for) )?(?:(?:an?|the|one|another|our|several|two|three|further|pre-?specified|planned) )*"
    rf"(?:{_KIND}(?: (?:and|or) {_KIND})?(?= (?:(?!outcome|end ?point|covariate|was|were|is|are)[\w-]+ ){{0,2}}?"
    r"(?:analys[ie]s|models?|checks?|approach|contrast)\b)"
    r"(?: (?:analys[ie]s|checks?)(?: \d+)?)?|alternatively|to (?:assess|test|check) (?:the )?robustness"
    r"(?!.* to unmeasured))\b"
)
_SECONDARY = Regex(rf"(?i)\b{_LABEL}")
_CLAUSE = Regex(rf"(?i)(?:;|,? (?:and|while|whereas)) (?={_LABEL}.{{8}})")
_OF_ALL = Regex(
    rf"(?i)\b(?:primary|main)(?: analysis)?(?:,| and) (?:(?:all|the|in) )*{_KIND}(?:,? and {_KIND})? analyses"
)
_OF_OTHER_OUTCOMES = Regex(r"(?i)\b(?:secondary|safety|negative[- ]control|exploratory) (?:outcome|end ?point)")
_PRIMARY = Regex(r"(?i)\b(?:primary|main|principal)\b(?! (?:outcome|end ?point))")


def is_secondary(text: str) -> bool:
    return bool(_SECONDARY.search(text)) and not _OF_ALL.search(text)


def is_of_other_outcomes(text: str) -> bool:
    return bool(_OF_OTHER_OUTCOMES.search(text)) and not re.search(r"(?i)\b(?:primary|main|all outcomes)\b", text)


def clauses(text: str) -> list[str]:
    """As in "We used weights, and in a sensitivity analysis matching"."""
    found = None if _OF_ALL.search(text) else _CLAUSE.search(text)
    return [text[: found.start()], text[found.end() :]] if found and not is_secondary(text[: found.start()]) else [text]


def holds_the_primary_too(text: str) -> bool:
    """Then to set it aside would change the primary analysis."""
    found = _SECONDARY.search(text)
    before, after = (text[: found.start()], text[found.end() :]) if found else ("", "")
    if _PRIMARY.search(before):
        return not re.search(r"(?i)\b(?:repeat|re-?r[au]n|redo)", before)
    is_second = re.search(r"(?i);|, (?:with|and)\b|\b(?:while|whereas)\b", before)
    return bool(is_second or re.search(r"(?i)(?:;|\b(?:and|while|whereas)) (?:the|our) (?:primary|main)", after))


def unlabelled(text: str) -> str:
    return _SECONDARY.sub("", text).strip(" ,:")


def beside_the_primary(reading: AnalysisReading) -> AnalysisReading | None:
    """None unless it says only what can stand there."""
    window = reading.follow_up or RiskWindow()
    leaves = set(reading.contrasts) - {"intention_to_treat"}
    if window.start or window.horizon or any(one.at not in DEVIATIONS or not leaves for one in window.censoring):
        return None
    # A contrast with subgroups could be meant for those alone.
    if reading.contrasts and reading.subgroups:
        return None
    kept = {name: getattr(reading, name) for name in ("text", "contrasts", "follow_up", "subgroups", "set_aside")}
    if reading.model_copy(update={"implied": (), "secondary": ()}) != AnalysisReading(**kept):
        return None
    return AnalysisReading(**kept, secondary=reading.contrasts, implied=("contrasts",) * bool(reading.contrasts))
