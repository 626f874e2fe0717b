"""The figures that are clouds of points: balance in generated covariates, and the negative controls."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from markupsafe import Markup

from vtharness.contracts.estimates import Estimate, SystematicError
from vtharness.report.page import svg
from vtharness.report.page.svg import ALARM, COMPARATOR, INK, MUTED, TREATED, WASH, WIDTH

_Z = NormalDist().inv_cdf(0.975)
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, WIDTH - 24, 34, 330
_RATIOS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
_STEPS = 60


def _y_axis(at: svg.Scale, ticks: Sequence[float], title: str) -> list[Markup]:
    turned = f"translate({_LEFT - 48} {(_TOP + _BOTTOM) // 2}) rotate(-90)"
    shapes = [
        svg.text(0, 0, title, "middle", fill=MUTED, transform=turned),
        svg.rule(_LEFT, _TOP, _LEFT, _BOTTOM, MUTED),
    ]
    return shapes + [svg.text(_LEFT - 8, at(tick) + 4, f"{tick:g}", "end", fill=MUTED) for tick in ticks]


def balance_scatter(points: Sequence[tuple[float, float]], limit: float) -> Markup:
    across, up = (svg.round_steps(max([2 * limit, *(point[side] for point in points)])) for side in (0, 1))
    x, y = svg.scale(0, across[-1], _LEFT, _RIGHT), svg.scale(0, up[-1], _BOTTOM, _TOP)
    same = min(across[-1], up[-1])
    shapes = [
        svg.box(_LEFT, y(limit), _RIGHT - _LEFT, _BOTTOM - y(limit), WASH),
        svg.rule(x(0), y(0), x(same), y(same), MUTED, stroke_dasharray="3 3"),
        *svg.x_axis(x, _BOTTOM, across, "Absolute standardised difference before adjustment"),
        *_y_axis(y, up, "After adjustment"),
    ]
    for colour, is_over in ((TREATED, False), (ALARM, True)):
        dots = (svg.tag("circle", cx=x(a), cy=y(b), r=2.5) for a, b in points if (b > limit) == is_over)
        shapes.append(svg.tag("g", *dots, fill=colour, fill_opacity="0.55"))
    return svg.figure("Standardised differences before and after adjustment", _BOTTOM + 44, shapes)


def calibration_plot(controls: Sequence[Estimate], found: Estimate, error: SystematicError, measure: str) -> Markup:
    """Each estimate against its standard error. One that lies off the scale stands at its edge."""
    reach = math.log(_RATIOS[-1])
    up = svg.round_steps(max([0.2, *(one.standard_error or 0 for one in (*controls, found))]))
    linear, y = svg.scale(-reach, reach, _LEFT, _RIGHT), svg.scale(0, up[-1], _BOTTOM, _TOP)

    def x(logarithm: float) -> float:
        return linear(min(max(logarithm, -reach), reach))

    errors = [up[-1] * step / _STEPS for step in range(_STEPS + 1)]
    shapes = []
    for side in (-1, 1):
        edge = [(x(error.mean + side * _Z * math.hypot(one, error.sd)), y(one)) for one in errors]
        corners = [(x(side * reach), _TOP), (x(side * reach), _BOTTOM)]
        shapes.append(svg.shape("polygon", [*edge, *corners], fill=COMPARATOR, opacity="0.16"))
        highest = min(up[-1], reach / _Z)
        shapes.append(svg.rule(x(0), y(0), x(side * _Z * highest), y(highest), MUTED, stroke_dasharray="4 3"))
    shapes.append(svg.rule(x(0), _TOP, x(0), _BOTTOM, INK))
    shapes += svg.x_axis(
        lambda ratio: x(math.log(ratio)), _BOTTOM, _RATIOS, f"{measure.capitalize()}, logarithmic scale"
    )
    shapes += _y_axis(y, up, "Standard error")

    def dot(across: float, down: float) -> Markup:
        return svg.tag("circle", cx=across, cy=down, r=4, fill=TREATED, fill_opacity="0.6")

    def diamond(across: float, down: float) -> Markup:
        corners = [(across - 7, down), (across, down - 7), (across + 7, down), (across, down + 7)]
        return svg.shape("polygon", corners, fill="#f2c230", stroke=INK)

    for mark, listed in ((dot, controls), (diamond, [found])):
        shapes += [
            mark(x(math.log(one.estimate)), y(one.standard_error))
            for one in listed
            if one.estimate and one.standard_error
        ]
    shapes += [dot(_LEFT + 6, 14), svg.text(_LEFT + 18, 18, "Negative control")]
    shapes += [diamond(_LEFT + 150, 14), svg.text(_LEFT + 164, 18, "Outcome, before calibration")]
    return svg.figure("Negative controls and the outcome, against their standard errors", _BOTTOM + 44, shapes)
