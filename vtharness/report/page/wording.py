"""Estimates and verdicts in words, the same in tables and figures."""

import re
from collections.abc import Iterable

from vtharness.contracts.endpoint_words import outcome_rule
from vtharness.contracts.endpoints import Outcome
from vtharness.contracts.estimates import DiagnosticName, Estimate, Moments
from vtharness.report.page.counts import Count
from vtharness.report.page.spans import Span

MEASURES = {
    "hazard_ratio": "hazard ratio",
    "risk_ratio": "risk ratio",
    "odds_ratio": "odds ratio",
    "risk_difference": "risk difference",
}
CHECKS = {
    "balance": "balance",
    "equipoise": "equipoise",
    "effective_sample_size": "sample size",
    "minimum_detectable_ratio": "power",
}

_LEAD_IN = re.compile(
    r"(?i)^(?:[\w -]*(?:outcome|end ?point)s?: )?"
    r"(?:(?:(?:the|our|an?|main|key|primary|secondary|safety|efficacy|study|negative|control)[ -])+"
    r"(?:outcome|end ?point)s?(?: measures?| of interest)? (?:is|was|are|were|will be)(?: defined as)?:? )?"
)
_PLACE = re.compile(r"\b[a-z][a-z0-9+]*://\S*[^\s.,;)]|(?<![\w)/^%])(?:~?/[\w.@-]+/|[A-Z]:\\)\S*[^\s.,;:)]")


def ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 100 else f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.2g}"


def _percents(values: list[float], decimals: int) -> list[str]:
    """`decimals` is the most that the proportions may have. Only small ones use a fourth."""
    places = min(decimals, 3 if max(map(abs, values)) >= 0.02 else 4) - 2
    return [f"{100 * value:z.{places}f}".replace("-", "−") for value in values]


def interval(one: Estimate, decimals: int | None = None, unit: str = "%") -> str:
    """A ratio, or with `decimals` a proportion."""
    if one.estimate is None:
        return "not estimable" if one.not_estimable else "withheld"
    ends = (one.least, one.most) if isinstance(one, Span) else (one.estimate, one.estimate)
    cells = [cell for cell in (*ends, one.lower, one.upper) if cell is not None]
    least, most, *limits = map(ratio, cells) if decimals is None else _percents(cells, decimals)
    value = least if least == most else f"{least}{' to ' if '−' in least else '–'}{most}"
    return value + unit * (decimals is not None) + f" ({' to '.join(limits)})" * bool(limits)


def outcome(one: Outcome) -> str:
    """Without the heading or the opening words that a passage may have brought along."""
    return _LEAD_IN.sub("", one.text or outcome_rule(one)).rstrip(".")


def by_day(day: float | None) -> str:
    return "" if day is None else f" by day {day:,.5g}"


def share(part: Count, whole: Count) -> str:
    return f"{part} ({part.percent(whole)})" if part.high and whole.low else str(part)


def mean(one: Moments) -> str:
    places = 0 if one.sd >= 100 else 1 if one.sd >= 1 else 2 if one.sd >= 0.1 or not one.sd else 4
    return f"{one.mean:z.{places}f} ({one.sd:.{places}f})".replace("-", "−")


def failures(failed: Iterable[DiagnosticName]) -> str:
    names = [CHECKS[name] for name in failed]
    return f"Failed: {', '.join(names)}" if names else ""


def without_places(text: str) -> str:
    """An error or a reason for a revision may name a folder or a server."""
    return _PLACE.sub("[a path]", text)
