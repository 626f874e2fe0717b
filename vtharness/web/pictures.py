"""Counts of patients as bars."""

from collections.abc import Sequence

from markupsafe import Markup

from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.study import Step
from vtharness.report.page import svg
from vtharness.report.page.svg import COMPARATOR, MUTED, RULE, THIRD, TREATED

_WIDTH, _LEFT, _RIGHT, _PITCH = 820, 320, 690, 26
_OTHERS = (THIRD, "#7a4f9c", "#8a7a1e", "#3d8a96")


def colours(arms: Sequence[str]) -> dict[str, str]:
    """As in the report: the first arm is blue, and the reference orange."""
    between = {arm: _OTHERS[place % len(_OTHERS)] for place, arm in enumerate(arms[1:-1])}
    return {arms[-1]: COMPARATOR, arms[0]: TREATED} | between


def share_bar(counts: dict[str, int], arm: str, most: int) -> Markup:
    """It stands beside its number, so a screen reader skips it."""
    bar = svg.box(0, 0, 100 * counts[arm] / (most or 1), 6, colours(list(counts))[arm])
    attributes = {"viewBox": "0 0 100 6", "preserveAspectRatio": "none", "aria_hidden": "true", "class": "bar"}
    return svg.tag("svg", svg.box(0, 0, 100, 6, "#e8ebef"), bar, **attributes)


def attrition_picture(steps: Sequence[Step], criteria: Sequence[CriterionPlan]) -> Markup:
    arms, texts = list(steps[0].remaining), {one.id: one.text for one in criteria}
    colour, totals = colours(arms), [sum(one.remaining.values()) for one in steps]
    at = svg.scale(0, totals[0], 0, _RIGHT - _LEFT)
    shapes, x, y = [], float(_LEFT), 12.0
    for arm in arms:
        name = svg.fitted(arm, 200)[0]
        if x + 7 * len(name) > _WIDTH - 20:
            x, y = _LEFT, y + 18
        shapes += [svg.box(x, y - 10, 11, 11, colour[arm]), svg.text(x + 16, y, name)]
        x += 36 + 7 * len(name)
    y += 32
    shapes += [
        svg.text(x, y - 14, name, "end", fill=MUTED) for x, name in ((_WIDTH - 68, "Remain"), (_WIDTH, "Removed"))
    ]
    y += 8
    for place, step in enumerate(steps):
        name = f"{step.criterion_id}  {texts[step.criterion_id]}" if step.criterion_id else "Base cohort"
        weight = 600 if place in (0, len(steps) - 1) else None
        shapes.append(svg.text(0, y, svg.fitted(name, _LEFT - 4)[0]))
        x = _LEFT
        for arm in arms:
            shapes.append(svg.box(x, y - 13, at(step.remaining[arm]), 17, colour[arm], fill_opacity="0.9"))
            x += at(step.remaining[arm])
        shapes.append(svg.text(_WIDTH - 68, y, f"{totals[place]:,}", "end", font_weight=weight))
        if place:
            removed = totals[place - 1] - totals[place]
            shapes += [
                svg.box(x, y - 13, at(removed), 17, RULE),
                svg.text(_WIDTH, y, f"{removed:,}", "end", fill=MUTED),
            ]
        y += _PITCH
    return svg.figure("Patients who remain after each criterion, by arm", y - 14, shapes, _WIDTH)
