"""One patient's rows against each criterion's window. The scale is logarithmic on both sides of time zero."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta

from markupsafe import Markup

from vtharness.contracts.explanation import CriterionEvidence, SourceRow
from vtharness.contracts.protocol import Landmark
from vtharness.contracts.time import Bound
from vtharness.report.page import svg
from vtharness.report.page.svg import ALARM, INK, MUTED, THIRD, TREATED
from vtharness.study.timeline import Timeline, Track

_WIDTH, _LEFT, _RIGHT, _PITCH = 820, 370, 800, 24
_WORDS = 104
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_TICKS = {1: "1 h", 6: "6 h", 24: "1 day", 168: "1 wk", 730: "1 mo", 4_383: "6 mo", 17_532: "2 y", 87_660: "10 y"}
_TICKS |= {876_600: "100 y"}
_TRUTHS = {True: "true", False: "false", None: "unknown"}


def timeline_picture(found: Timeline) -> Markup:
    zero = found.explanation.index_time
    assert zero
    tracks = [track for listed in found.tracks.values() for track in listed]
    hours = [hour for one in tracks for hour in _hours((*one.evidence.rows, *one.others), zero)]
    hours += [end for one in tracks for end in _window(one, found, zero) if end is not None]
    # Dates have no hours, so the first day need not be stretched.
    unit = 24 if all(one.clock == "date" for one in tracks) else 1
    low, high = min([*hours, -24 * unit]) * 1.6, max([*hours, 24 * unit]) * 1.6
    stretched = svg.scale(math.asinh(low / unit), math.asinh(high / unit), _LEFT, _RIGHT)

    def at(hour: float) -> float:
        return stretched(math.asinh(hour / unit))

    rows: list[tuple[str, str, CriterionEvidence | None]] = [("arm", f"Arm: {found.explanation.arm}", None)]
    rows += [(one.id, f"{one.id}  {one.text}", one) for one in found.explanation.criteria]
    shapes, y = [], 70.0
    for name, words, criterion in rows:
        # A score tests the same rows against each of its grades.
        alike = {(one.name, one.window, one.evidence.truth, repr(one.evidence.rows)): one for one in found.tracks[name]}
        lines, listed = svg.fitted(words, _LEFT - _WORDS - 12, 3), list(alike.values())
        below = y + 17 + svg.LINE * len(lines)
        shapes += [svg.rule(0, y, _WIDTH, y, "#e8ebef"), svg.lines(_WORDS, y + 20, lines)]
        if criterion:
            colour = ALARM if not criterion.passed else MUTED if criterion.met is None else THIRD
            shapes.append(svg.text(0, y + 20, verdict(criterion), fill=colour, font_weight=600))
        y = below - 14 if len(listed) > 1 else y
        for track in listed:
            if len(listed) > 1:
                said = f"{_TRUTHS[track.evidence.truth]}: {track.name}"
                shapes.append(svg.text(_WORDS + 12, y + 20, svg.fitted(said, _LEFT - _WORDS - 24)[0], fill=MUTED))
            is_at_fault = (
                criterion and not criterion.passed and (len(listed) == 1 or track.evidence.truth == criterion.met)
            )
            shapes += _track(track, found, zero, at, y + 16, ALARM if is_at_fault else TREATED)
            y += _PITCH
        y = max(y + 8, below)
    return svg.figure("The patient's records against each window", y, [*_axis(at, low, high, unit, y), *shapes], _WIDTH)


def verdict(criterion: CriterionEvidence) -> str:
    """Beside "Platelets below 50", a plain "passes" could be taken either way."""
    if not criterion.parts:
        return "Waived"
    if criterion.met is None:
        return "Unknown: kept" if criterion.passed else "Unknown: out"
    if criterion.met:
        return "Met" if criterion.passed else "Excluded"
    return "Not excluded" if criterion.passed else "Not met"


def _axis(at: svg.Scale, low: float, high: float, unit: int, bottom: float) -> list[Markup]:
    shapes = [svg.rule(at(0), 64, at(0), bottom, INK), svg.text(at(0), 42, "Time zero", "middle", font_weight=600)]
    for side, words, anchor in ((-1, "← before", "end"), (1, "after →", "start")):
        shapes.append(svg.text(at(0) + side * 38, 42, words, anchor, fill=MUTED))
        last = at(0)
        for hour, name in _TICKS.items():
            if hour >= unit and low <= side * hour <= high and abs((x := at(side * hour)) - last) >= 33:
                shapes += [svg.rule(x, 64, x, bottom, "#e8ebef"), svg.text(x, 59, name, "middle", fill=MUTED)]
                last = x
    shapes += [svg.box(0, 3, 26, 14, TREATED, fill_opacity="0.16", rx=3), svg.text(32, 14, "The window")]
    shapes += [_dot(136, 10, 5, TREATED, TREATED), svg.text(147, 14, "Decided it")]
    shapes += [_dot(236, 10, 4.5, "white", TREATED), svg.text(247, 14, "Was looked at")]
    return [*shapes, _dot(358, 10, 3, MUTED, "none"), svg.text(368, 14, "Does not count")]


def _track(track: Track, found: Timeline, zero: datetime, at: svg.Scale, y: float, colour: str) -> list[Markup]:
    shapes = []
    if track.window:
        (start, end), varies = _window(track, found, zero), track.rests_on_a_stay
        left, right = _LEFT - 8 if start is None else at(start), _WIDTH - 1 if end is None else at(end)
        edge = {"stroke": colour, "stroke_dasharray": "3 3"} if varies else {}
        opacity = "0.05" if varies else "0.16"
        shapes.append(svg.box(left, y - 8, max(right - left, 2), 16, colour, fill_opacity=opacity, rx=3, **edge))
    decided, seen = ([row for row in track.evidence.rows if row.decided == did] for did in (True, False))
    for rows, size, fill, stroke in (
        (track.others, 3, MUTED, "none"),
        (seen, 4.5, "white", colour),
        (decided, 5, colour, "white"),
    ):
        for first, last in sorted({(round(at(start)), round(at(end))) for start, end in _lasting(rows, zero)}):
            shapes.append(svg.rule(first, y, min(last, _WIDTH), y, MUTED if size == 3 else colour, stroke_width=1.5))
        shapes += [_dot(x, y, size, fill, stroke) for x in sorted({round(at(hour)) for hour in _hours(rows, zero)})]
    if not shapes:
        shapes.append(svg.text(at(0) - 8, y + 4, "judged at time zero", "end", fill=MUTED))
    return shapes


def _dot(x: float, y: float, size: float, fill: str, stroke: str) -> Markup:
    return svg.tag("circle", cx=x, cy=y, r=size, fill=fill, stroke=stroke, stroke_width=1.2)


def _hours(rows: Sequence[SourceRow], zero: datetime, field: str = "time") -> list[float]:
    times = (row.fields[field] for row in rows if field in row.fields)
    return [(datetime.fromisoformat(one).replace(tzinfo=None) - zero) / _HOUR for one in times]


def _lasting(rows: Sequence[SourceRow], zero: datetime) -> list[tuple[float, float]]:
    ended = [row for row in rows if "time" in row.fields and re.match(r"\d{4}-", row.fields.get("end", ""))]
    return list(zip(_hours(ended, zero), _hours(ended, zero, "end"), strict=True))


def _window(track: Track, found: Timeline, zero: datetime) -> tuple[float | None, float | None]:
    """Hours from time zero. An end that a stay sets is not known here, so it is left open."""
    if not (window := track.window):
        return None, None

    def edge(bound: Bound | None, is_start: bool) -> float | None:
        if not bound or bound.anchor not in ("time_zero", "landmark_event"):
            return None
        minutes = bound.offset.rough_minutes if bound.offset else 0
        if bound.anchor == "landmark_event" and isinstance(found.design, Landmark):
            minutes -= found.design.after.rough_minutes
        moment = zero + timedelta(minutes=minutes)
        if track.clock == "date" or (bound.offset and not bound.offset.is_elapsed):
            # Dates are compared, so the edge is a midnight.
            moment = datetime.combine(moment.date(), time()) + _DAY * (bound.inclusive != is_start)
        return (moment - zero) / _HOUR

    return edge(window.start, True), edge(window.end, False)
