"""Balance, overlap, risk curves and the forest plot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from vtharness.contracts.estimates import Curve, Estimate
from vtharness.report.page import svg, wording
from vtharness.report.page.baseline import Bar, Row
from vtharness.report.page.counts import Count
from vtharness.report.page.results import Side
from vtharness.report.page.svg import ALARM, COMPARATOR, INK, LINE, MUTED, TREATED, WASH, WIDTH

# Dashes tell the arms apart on paper without colour.
_PENS = ((TREATED, None), (COMPARATOR, "6 3"))
_RATIO_LIMIT = 20


def balance_plot(rows: Sequence[Row], threshold: float) -> Markup:
    """Love's plot of absolute standardised differences."""
    listed = [(row.name, row.differences) for row in rows]
    listed += [(f"Missing: {row.name}", row.of_missing) for row in rows if any(row.of_missing)]
    drawn = [
        (name, [abs(one.value) if one and one.value is not None else None for one in pair], pair[1] or pair[0])
        for name, pair in listed
    ]
    drawn.sort(key=lambda one: -1 if one[1][0] is None else one[1][0], reverse=True)
    ticks = svg.round_steps(max([2 * threshold, *(value or 0 for _, values, _ in drawn for value in values)]))
    left, top, pitch = 270, 34, 20 if len(drawn) <= 45 else 14
    at, bottom = svg.scale(0, ticks[-1], left, WIDTH - 24), top + pitch * len(drawn)
    shapes = [
        svg.box(left, top, at(threshold) - left, bottom - top, WASH),
        svg.rule(at(threshold), top, at(threshold), bottom, MUTED, stroke_dasharray="3 3"),
        *svg.x_axis(at, bottom, ticks, "Absolute standardised difference"),
    ]

    def dot(x: float, y: float, is_after: bool, colour: str = TREATED) -> Markup:
        return svg.tag(
            "circle", cx=x, cy=y, r=4, fill=colour if is_after else "white", stroke=colour if is_after else INK
        )

    for place, (name, (before, after), last) in enumerate(drawn):
        y = top + pitch * (place + 0.5)
        shapes.append(svg.text(left - 12, y + 4, _with_unit(name, left - 14), "end"))
        if before is None:
            is_over = last and not last.is_balanced
            why = f"hidden; {'over' if is_over else 'within'} the limit" if last else "cannot be computed"
            shapes.append(
                svg.text(at(threshold) + 6, y + 4, why, fill=ALARM if is_over else MUTED, font_style="italic")
            )
        elif after is None:
            shapes.append(dot(at(before), y, False))
        else:
            shapes += [svg.rule(at(before), y, at(after), y, stroke_width=2), dot(at(before), y, False)]
            shapes.append(dot(at(after), y, True, ALARM if after > threshold else TREATED))
    shapes += [dot(left + 4, 14, False), svg.text(left + 14, 18, "Before adjustment")]
    if any(row.differences[1] for row in rows):
        shapes += [dot(left + 144, 14, True), svg.text(left + 154, 18, "After adjustment")]
    return svg.figure("Standardised difference of each covariate", bottom + 44, shapes)


def _with_unit(name: str, width: float) -> str:
    """A name that is cut short keeps what stands in brackets at its end."""
    fitted, (words, bracket, unit) = svg.fitted(name, width)[0], name.rpartition(" (")
    if fitted == name or not (words and unit.endswith(")") and len(unit) <= 16):
        return fitted
    return svg.fitted(words, width - 7 * len(bracket + unit))[0] + bracket + unit


def overlap_plot(bars: Mapping[str, Sequence[Bar]]) -> Markup:
    """The two arms' preference scores, mirrored. A bar's area is its share of the arm."""
    left, middle, reach = 24, 122, 96
    at = svg.scale(0, 1, left, WIDTH - 24)
    heights = {
        arm: [count.middle / sum(one.middle for *_, one in listed) / (end - start) for start, end, count in listed]
        for arm, listed in bars.items()
    }
    tallest = max((height for listed in heights.values() for height in listed), default=1)
    bottom = middle + reach + 24
    shapes = [
        svg.box(at(0.3), 0, at(0.7) - at(0.3), bottom, WASH),
        svg.text(at(0.5), 15, "equipoise", "middle", fill=MUTED),
    ]
    for (arm, listed), (colour, _), is_up in zip(bars.items(), _PENS, (True, False), strict=True):
        for (start, end, _count), height in zip(listed, heights[arm], strict=True):
            length = float(round(reach * height / tallest))
            y = middle - length * is_up
            shapes.append(svg.box(at(start), y, at(end) - at(start), length, colour, opacity="0.8", stroke="white"))
        name = svg.fitted(arm, at(0.3) - left - 8)[0]
        shapes.append(svg.text(left, 15 if is_up else bottom - 8, name, fill=colour, font_weight=600))
    shapes.append(svg.rule(at(0), middle, at(1), middle, MUTED))
    shapes += svg.x_axis(at, bottom, [tenth / 10 for tenth in range(11)], "Preference score")
    return svg.figure("Distribution of the preference score in each arm", bottom + 44, shapes)


def risk_plot(sides: Mapping[str, Side]) -> Markup:
    """Cumulative risk with its 95% band, over the numbers at risk."""
    curves = [side.curve for side in sides.values() if side.curve]
    days = sorted({day for side in sides.values() for day in side.at_risk})
    end = max([*days, *(curve.days[-1] for curve in curves)])
    ticks = svg.round_steps(max([0.001, *(max(curve.upper) for curve in curves)]))
    left, right, top, bottom = 176, WIDTH - 44, 40, 280
    x, y = svg.scale(0, end, left, right), svg.scale(0, ticks[-1], bottom, top)
    shapes = [
        svg.text(0, 0, "Cumulative risk", "middle", fill=MUTED, transform=f"translate({left - 58} 160) rotate(-90)")
    ]
    for tick in ticks:
        shapes += [svg.rule(left, y(tick), right, y(tick), "#e8ebef")]
        shapes += [svg.text(left - 8, y(tick) + 4, f"{100 * tick:g}%", "end", fill=MUTED)]
    shapes.append(svg.rule(left, bottom, right, bottom, MUTED))
    shapes += svg.x_axis(x, bottom, days or [0, end], "Days since time zero")
    shapes.append(svg.text(0, bottom + 50, "Number at risk", font_weight=600))

    def corners(curve: Curve, values: Sequence[float]) -> list[tuple[float, float]]:
        points = [(x(day), y(value)) for day, value in zip(curve.days, values, strict=True)]
        return [
            corner
            for before, now in zip([points[0], *points], points, strict=False)
            for corner in ((now[0], before[1]), now)
        ]

    for place, ((arm, side), (colour, dashes)) in enumerate(zip(sides.items(), _PENS, strict=True)):
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes, "fill": "none"}
        if curve := side.curve:
            band = [*corners(curve, curve.upper), *corners(curve, curve.lower)[::-1]]
            shapes.append(svg.shape("polygon", band, fill=colour, opacity="0.13"))
            shapes.append(svg.shape("polyline", corners(curve, curve.risk), **pen))
        key, row = left + 270 * place, bottom + 69 + 18 * place
        shapes.append(svg.shape("polyline", [(key, 14), (key + 26, 14)], **pen))
        shapes.append(svg.text(key + 34, 18, svg.fitted(arm + " (not drawn)" * (not curve), 230)[0]))
        shapes.append(svg.text(0, row, svg.fitted(arm, left - 40)[0], fill=colour))
        shapes += [svg.text(x(day), row, _short(n), "middle", font_size=11) for day, n in side.at_risk.items()]
    return svg.figure("Cumulative risk in each arm, with the numbers at risk", bottom + 98, shapes)


def _short(count: Count) -> str:
    """A long range does not repeat its thousands."""
    if count.is_exact or count.low < 10_000 or count.low // 1000 != count.high // 1000:
        return str(count)
    return f"{count.low:,}–{count.high % 1000:03}"


@dataclass(frozen=True)
class Tree:
    """One row of a forest plot. `caveat` stands under its estimate."""

    label: str
    estimate: Estimate
    caveat: str = ""
    remark: str = ""
    is_planned: bool = False


def forest_plot(trees: Sequence[Tree], measure: str, planned: float | None = None) -> Markup:
    """On a logarithmic scale. An interval that runs off it ends in an arrow."""
    ends = [cell for one in trees for cell in (one.estimate.lower, one.estimate.estimate, one.estimate.upper) if cell]
    ticks = _ratio_ticks(max(min([0.8, *ends]), 1 / _RATIO_LIMIT), min(max([1.25, *ends]), _RATIO_LIMIT))
    left, right, column = 322, 566, 588
    linear = svg.scale(math.log(ticks[0]), math.log(ticks[-1]), left, right)

    def at(value: float) -> float:
        return linear(math.log(min(max(value, ticks[0]), ticks[-1])))

    top = y = 26.0
    backs, shapes = [], [svg.text(column, 15, f"{measure.capitalize()} (95% CI)", font_weight=600)]
    for place, one in enumerate(trees):
        label, found, weight = svg.fitted(one.label, left - 24, 3), one.estimate, 600 if one.is_planned else None
        caveat = svg.fitted(one.caveat, WIDTH - column, 4) if one.caveat else []
        height = 10 + LINE * max(len(label) + bool(one.remark), 1 + len(caveat))
        backs += [svg.box(0, y, WIDTH, height, WASH)] * (place % 2 == 0)
        middle, colour = y + 12.5, ALARM if one.caveat else TREATED
        row = [svg.lines(6, y + 17, label, font_weight=weight)]
        row += [svg.text(6, y + 17 + LINE * len(label), one.remark, fill=MUTED)] * bool(one.remark)
        row.append(svg.text(column, y + 17, wording.interval(found), font_weight=weight))
        row.append(svg.lines(column, y + 17 + LINE, caveat, fill=ALARM))
        if found.lower and found.upper:
            row.append(svg.rule(at(found.lower), middle, at(found.upper), middle, colour, stroke_width=1.5))
            for is_cut, tip, back in ((found.lower < ticks[0], left, 7), (found.upper > ticks[-1], right, -7)):
                arrow = [(tip, middle), (tip + back, middle - 4), (tip + back, middle + 4)]
                row += [svg.shape("polygon", arrow, fill=colour)] * is_cut
        if found.estimate and ticks[0] <= found.estimate <= ticks[-1]:
            row.append(svg.box(at(found.estimate) - 4, middle - 4, 8, 8, colour))
        shapes.append(svg.tag("g", *row))
        y += height
    backs.append(svg.rule(at(1), top, at(1), y, INK))
    if planned:
        backs.append(svg.rule(at(planned), top, at(planned), y, MUTED, stroke_dasharray="3 3"))
    axis = svg.x_axis(at, y, ticks, f"{measure.capitalize()}, logarithmic scale")
    return svg.figure(f"Forest plot of the {measure}", y + 44, [*backs, *shapes, *axis])


def _ratio_ticks(low: float, high: float) -> list[float]:
    """The finest round values that cover the range in at most seven ticks."""
    for above in ((1.25, 1.5, 2, 3), (2, 4, 8), (2, 5, 10, 20), (5, 20)):
        steps = sorted({1, *above, *(round(1 / one, 2) for one in above)})
        if steps[0] <= low and steps[-1] >= high:
            first, last = max(one for one in steps if one <= low), min(one for one in steps if one >= high)
            if len(ticks := [one for one in steps if first <= one <= last]) <= 7:
                return ticks
    raise ValueError(f"{low} to {high} is past the limits of the scale")
