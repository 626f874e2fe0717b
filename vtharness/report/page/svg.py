"""The few shapes that the figures are made of. All text is escaped, and a figure needs no style sheet."""

import math
import textwrap
from collections.abc import Callable, Iterable, Sequence

from markupsafe import Markup

from vtharness.report.text import printable

WIDTH = 760
INK, MUTED, RULE, WASH, ALARM = "#1c2430", "#5b6675", "#d5dae1", "#f4f6f8", "#a8271b"
TREATED, COMPARATOR, THIRD = "#1f5f9e", "#c2620f", "#2b7a5b"
SIZE, LINE = 12, 15

_FONT = "-apple-system, 'Segoe UI', 'Liberation Sans', Arial, sans-serif"
# Of the font size. No font is measured, so this is on the wide side.
_LETTER = 0.52

Scale = Callable[[float], float]


def tag(name: str, *children: str, **attributes: object) -> Markup:
    written = Markup().join(
        Markup(' {}="{}"').format(key.replace("_", "-"), round(value, 1) if isinstance(value, float) else value)
        for key, value in attributes.items()
        if value is not None
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, Markup().join(children))


def figure(title: str, height: float, shapes: Iterable[Markup], width: int = WIDTH) -> Markup:
    return tag(
        "svg",
        tag("title", printable(title)),
        *shapes,
        viewBox=f"0 0 {width} {math.ceil(height)}",
        role="img",
        font_family=_FONT,
        font_size=SIZE,
        fill=INK,
    )


def text(x: float, y: float, words: str, anchor: str | None = None, **style: object) -> Markup:
    return tag("text", printable(words), x=x, y=y, text_anchor=anchor, **style)


def lines(x: float, y: float, listed: Sequence[str], anchor: str | None = None, **style: object) -> Markup:
    return Markup().join(text(x, y + LINE * place, one, anchor, **style) for place, one in enumerate(listed))


def fitted(words: str, width: float, most: int = 1) -> list[str]:
    """At most `most` lines that fit the width. What is left over becomes an ellipsis."""
    letters = max(int(width / (SIZE * _LETTER)), 2)
    wrapped = textwrap.wrap(words, letters) or [""]
    if len(wrapped) <= most:
        return wrapped
    return [*wrapped[: most - 1], " ".join(wrapped[most - 1 :])[: letters - 1].rstrip() + "…"]


def rule(x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **style: object) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **style)


def box(x: float, y: float, width: float, height: float, fill: str, **style: object) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, fill=fill, **style)


def shape(name: str, corners: Iterable[tuple[float, float]], **style: object) -> Markup:
    return tag(name, points=" ".join(f"{x:.1f},{y:.1f}" for x, y in corners), **style)


def scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: start + (value - low) / ((high - low) or 1) * (end - start)


def round_steps(highest: float) -> list[float]:
    """From 0 to a round number that is at least `highest`, in at most six steps."""
    power = 10 ** math.floor(math.log10(highest / 6))
    step = next(digit * power for digit in (1, 2, 5, 10) if highest / (digit * power) <= 6)
    return [round(step * place, 12) for place in range(math.ceil(highest / step - 1e-9) + 1)]


def x_axis(at: Scale, y: float, ticks: Sequence[float], title: str) -> list[Markup]:
    left, right = at(ticks[0]), at(ticks[-1])
    shapes = [rule(left, y, right, y, MUTED), text((left + right) / 2, y + 35, title, "middle", fill=MUTED)]
    for tick in ticks:
        shapes += [
            rule(at(tick), y, at(tick), y + 4, MUTED),
            text(at(tick), y + 18, f"{tick:,g}", "middle", fill=MUTED),
        ]
    return shapes
