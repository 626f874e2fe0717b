"""Each window of the study around time zero. Distances are in order, and not to scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from markupsafe import Markup

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.protocol import FirstUse, Landmark
from vtharness.contracts.study import Contracts
from vtharness.contracts.time import MINUTES, Bound, Duration, Window
from vtharness.report.page import svg, wording
from vtharness.report.page.svg import COMPARATOR, INK, MUTED, THIRD, TREATED, WIDTH

_UNITS = {"minutes": "min", "hours": "h", "days": "d", "weeks": "wk", "months": "mo", "years": "y"}
_ALWAYS = ("death", "end of observation")
_LEFT, _PITCH, _MOST_ROWS = 300, 20, 40


@dataclass(frozen=True, order=True)
class _Moment:
    """Minutes from time zero, for the order alone."""

    minutes: float
    label: str


_ZERO, _EVER, _OPEN = _Moment(0, "Time zero"), _Moment(-math.inf, "ever"), _Moment(math.inf, "end")
# A stay's ends differ from patient to patient, so they stand next to time zero.
_ADMISSION, _DISCHARGE = _Moment(-0.5, "admission"), _Moment(0.5, "discharge")


@dataclass(frozen=True)
class _Span:
    start: _Moment
    end: _Moment
    varies: bool = False


@dataclass(frozen=True)
class _Row:
    group: str
    label: str
    spans: tuple[_Span, ...]


_COLOURS = {"Treatment": INK, "Eligibility": TREATED, "Covariates": THIRD, "Subgroups": THIRD, "Follow-up": COMPARATOR}


def timeline(contracts: Contracts) -> list[Markup]:
    """Several figures, if one would not fit on a page."""
    rows = list(_rows(contracts))
    ends = {moment for row in rows for span in row.spans for moment in (span.start, span.end)}
    places = sorted({0.0, *(one.minutes for one in ends)})
    labels = {one.minutes: one.label for one in sorted(ends)} | {0.0: _ZERO.label}
    at = svg.scale(0, len(places) - 1, _LEFT + 24, WIDTH - 34)
    x = {minutes: at(place) for place, minutes in enumerate(places)}
    size = math.ceil(len(rows) / math.ceil(len(rows) / _MOST_ROWS))
    return [_drawn(rows[first : first + size], x, labels) for first in range(0, len(rows), size)]


def _drawn(rows: list[_Row], x: dict[float, float], labels: dict[float, str]) -> Markup:
    is_crowded = len(x) > 8
    top = y = 72.0 if is_crowded else 24.0
    shapes, group = [], None
    for row in rows:
        colour = _COLOURS[row.group]
        if row.group != group:
            group, y = row.group, y + _PITCH + 2
            shapes.append(svg.text(0, y - 5, group, fill=colour, font_weight=600))
        shapes.append(svg.text(10, y + 14, svg.fitted(row.label, _LEFT - 6)[0]))
        for span in row.spans:
            shapes.append(_bar(span, x[span.start.minutes], x[span.end.minutes], y + 10, colour))
            y += 13
        y += _PITCH - 13 * bool(row.spans)
    grid = []
    for minutes, at in x.items():
        grid.append(svg.rule(at, top, at, y + 4, svg.RULE if minutes else INK))
        style = {"fill": MUTED} if minutes else {"font_weight": 600}
        if is_crowded:
            grid.append(
                svg.text(0, 0, labels[minutes], transform=f"translate({at + 2:.1f} {top - 5}) rotate(-60)", **style)
            )
        else:
            grid.append(svg.text(at, top - 8, labels[minutes], "middle", **style))
    return svg.figure("Windows of the study around time zero", y + 8, [*grid, *shapes])


def _bar(span: _Span, left: float, right: float, y: float, colour: str) -> Markup:
    if left == right:
        return svg.shape("polygon", [(left - 6, y), (left, y - 6), (left + 6, y), (left, y + 6)], fill=colour)
    back, front = 7 * (span.start == _EVER), 7 * (span.end == _OPEN)
    corners = [
        (left, y),
        (left + back, y - 5),
        (right - front, y - 5),
        (right, y),
        (right - front, y + 5),
        (left + back, y + 5),
    ]
    if span.varies:
        return svg.shape("polygon", corners, fill=colour, fill_opacity="0.2", stroke=colour, stroke_dasharray="3 2")
    return svg.shape("polygon", corners, fill=colour, fill_opacity="0.85")


def _rows(contracts: Contracts) -> Iterator[_Row]:
    design, analysis = contracts.cohort.time_zero, contracts.analysis
    landmark = design.after if isinstance(design, Landmark) else None
    if isinstance(design, FirstUse):
        yield _Row("Treatment", "First use sets the arm", (_Span(_ZERO, _ZERO),))
        since = _at(-design.washout) if design.washout else _EVER
        yield _Row("Treatment", "No earlier use of any arm", (_Span(since, _ZERO),))
        if design.prior_observation:
            yield _Row("Treatment", "Under observation", (_Span(_at(-design.prior_observation), _ZERO),))
    elif isinstance(design, Landmark):
        yield _Row("Treatment", "Treatment that sets the arm", (_Span(_at(-design.after), _ZERO),))
    else:
        yield _Row("Treatment", "Treatment that sets the arm", _spans(design.assigned, None))
        if design.provided:
            yield _Row("Treatment", "What the event must meet", _spans(design.provided, None))
    for one in contracts.eligibility.criteria:
        label = f"{one.id} {'(waived) ' * (not one.rule)}{one.text}"
        yield _Row("Eligibility", label, _spans(one.rule, landmark) if one.rule else ())
    for group, plans in (("Covariates", analysis.covariates), ("Subgroups", analysis.subgroups)):
        yield from (_Row(group, plan.text, _spans(plan.rule, landmark)) for plan in plans)
    rows = []
    for plan, variant in product(analysis.outcomes, analysis.variants):
        outcome, contrast = plan.outcome, analysis.contrast_of(variant, plan).replace("_", " ")
        start = _at(outcome.start.offset if outcome.start else None)
        varies = any(one.reason not in _ALWAYS for one in analysis.endings_in(variant, plan))
        span = _Span(start, _at(outcome.horizon) if outcome.horizon else _OPEN, varies)
        is_a_control = outcome.role == "negative_control"
        label = (
            f"Negative controls, {contrast}"
            if is_a_control
            else f"{outcome.id}, {contrast}: {wording.outcome(outcome)}"
        )
        rows.append(_Row("Follow-up", label, (span,)))
    yield from dict.fromkeys(rows)


def _at(offset: Duration | None) -> _Moment:
    if not offset or not offset.amount:
        return _ZERO
    return _Moment(offset.rough_minutes, f"{offset.amount:+} {_UNITS[offset.unit]}".replace("-", "−"))


def _spans(rule: object, landmark: Duration | None) -> tuple[_Span, ...]:
    spans = [
        _span(window, landmark) for window in find(rule, Window) if all(one.anchor != "row" for one in window.bounds)
    ]
    for one in find(rule, rules.Observed):
        spans.append(_Span(_at(-one.at_least), _ZERO) if one.side == "before" else _Span(_ZERO, _at(one.at_least)))
    for stay in find(rule, rules.StayLength):
        spans.append(_Span(_ADMISSION, _DISCHARGE if stay.until == "discharge" else _ZERO, varies=True))
    return tuple(dict.fromkeys(spans)) or (_Span(_ZERO, _ZERO),)


def _span(window: Window, landmark: Duration | None) -> _Span:
    def moment(bound: Bound | None, otherwise: _Moment) -> _Moment:
        if not bound:
            return otherwise
        if bound.anchor == "landmark_event" and landmark:
            if not bound.offset or not bound.offset.amount:
                return _at(-landmark)
            minutes = bound.offset.rough_minutes - landmark.rough_minutes
            unit = next(unit for unit in reversed(MINUTES) if minutes % MINUTES[unit] == 0)
            return _at(Duration(amount=minutes // MINUTES[unit], unit=unit))
        if bound.anchor == "time_zero":
            return _at(bound.offset)
        if not bound.offset or not bound.offset.amount:
            return _ADMISSION
        shift = _at(bound.offset)
        return _Moment(shift.minutes - 0.5, f"adm. {shift.label}")

    is_within = bool(window.stay and window.stay.relation == "during")
    start, end = (
        moment(window.start, _ADMISSION if is_within else _EVER),
        moment(window.end, _DISCHARGE if is_within else _OPEN),
    )
    varies = bool(window.stay) or any(bound.anchor in ("hospital", "icu") for bound in window.bounds)
    return _Span(min(start, end), max(start, end), varies)
