"""From the source's patients to those who were analysed."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from vtharness.report.page import svg
from vtharness.report.page.counts import Count, total
from vtharness.report.page.flow import Flow
from vtharness.report.page.svg import LINE, MUTED, RULE, WASH, WIDTH

Lines = Sequence[tuple[str, Count]]

_SPINE, _MAIN, _SIDE, _PAD, _GAP = 140, 280, 320, 10, 18
_ACROSS = 4


def flow_chart(flow: Flow, afterwards: Mapping[str, Lines]) -> Markup:
    """`afterwards` is by arm: what became of its eligible patients."""
    shapes: list[Markup] = []

    def panel(x: float, y: float, width: float, head: tuple[str, Count], listed: Lines, fill: str) -> float:
        """Returns where it ends."""
        rows, at = [], y + _PAD + 11
        for place, (words, count) in enumerate([head, *listed]):
            fitted = svg.fitted(words, width - 2 * _PAD - 8 - 7 * len(str(count)), 1 if len(listed) > 15 else 2)
            style = {"fill": MUTED} if place else {"font_weight": 600}
            number = svg.text(x + width - _PAD, at, str(count), "end", font_weight=None if place else 600)
            rows.append(svg.tag("g", svg.lines(x + _PAD, at, fitted, **style), number))
            at += LINE * len(fitted) + 2
        end = at - LINE + _PAD + 1
        shapes.extend(
            [svg.box(x + 0.5, y, width - 1, end - y, fill, stroke=RULE if fill == WASH else MUTED, rx=4), *rows]
        )
        return end

    def arrow(x1: float, y1: float, x2: float, y2: float) -> None:
        head = [(x2 - 4, y2 - 7), (x2 + 4, y2 - 7)] if x1 == x2 else [(x2 - 7, y2 - 4), (x2 - 7, y2 + 4)]
        shapes.extend([svg.rule(x1, y1, x2, y2, MUTED), svg.shape("polygon", [(x2, y2), *head], fill=MUTED)])

    def step(y: float, head: tuple[str, Count], listed: Lines) -> float:
        end = panel(_SIDE, y + 4, WIDTH - _SIDE, head, listed, WASH) + 4
        arrow(_SPINE, y + 22, _SIDE, y + 22)
        arrow(_SPINE, y, _SPINE, end)
        return end

    y = panel(0, 1, _MAIN, ("Candidates", flow.candidates), (), "white")
    reasons = [(reason.capitalize(), count) for reason, count in flow.left_out.items()]
    y = step(y, ("Left out of the base cohort", total(flow.left_out.values())), reasons)
    y = panel(0, y, _MAIN, ("Base cohort", total(flow.base.values())), list(flow.base.items()), "white")
    criteria = [(f"{one.plan.id}  {one.plan.text}", total(one.removed.values())) for one in flow.criteria]
    y = step(y, ("Not eligible, by first criterion failed", flow.excluded), criteria)
    y = panel(0, y, _MAIN, ("Eligible", total(flow.eligible.values())), (), "white")

    arms = list(flow.eligible.items())
    if len(arms) >= _ACROSS:
        for arm, count in arms:
            shapes.append(svg.rule(_SPINE, y, _SPINE, y + 28, MUTED))
            arrow(_SPINE, y + 28, _SIDE, y + 28)
            end = panel(_SIDE, y + 10, WIDTH - _SIDE, (arm, count), afterwards.get(arm, ()), "white")
            shapes += [svg.rule(_SPINE, y, _SPINE, end, MUTED)] * (arm != arms[-1][0])
            y = end
    else:
        width, fork = (WIDTH - _GAP * (len(arms) - 1)) / len(arms), y + _GAP
        starts = [place * (width + _GAP) for place in range(len(arms))]
        stems = [start + min(width / 2, _SPINE) for start in starts]
        shapes += [svg.rule(_SPINE, y, _SPINE, fork, MUTED), svg.rule(stems[0], fork, stems[-1], fork, MUTED)]
        for start, stem, (arm, count) in zip(starts, stems, arms, strict=True):
            arrow(stem, fork, stem, fork + _GAP)
            y = max(y, panel(start, fork + _GAP, width, (arm, count), afterwards.get(arm, ()), "white"))
    return svg.figure("Flow of patients through the study", y + 2, shapes)
