"""The study's graph from top to bottom, with the steps that a change makes stale."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from vtharness.contracts.study import Node
from vtharness.report.page import svg
from vtharness.report.page.svg import INK, MUTED, RULE, WASH
from vtharness.web.passages import label

# Each layer, with how the names of its nodes begin. Any other is read for each patient.
_LAYERS = {
    "Words and data": ("reading of", "grounding of"),
    "Plans": ("plan of",),
    "Base cohort": ("base cohort",),
    "Each patient": (),
    "Who is eligible": ("products", "cohort of the variant"),
    "Analysis": ("weights and balance", "follow-up of"),
    "Estimates": ("estimates of",),
}
_PLAIN = {r"^products$": "Eligible patients", r"^flags of": "Who meets", r"^grounding of( the \w+)?": "Matches for"}
_WIDTH, _LEFT, _ACROSS, _GAP, _HEIGHT, _PITCH = 820, 104, 5, 10, 38, 64
_AMBER, _PALE_AMBER = "#a86a00", "#fcf1d6"


@dataclass(frozen=True)
class _Chip:
    words: str
    nodes: list[str]
    is_stale: bool
    x: float
    y: float


def graph_picture(graph: Mapping[str, Node], stale: Collection[str]) -> Markup:
    width = (_WIDTH - _LEFT) / _ACROSS - _GAP
    shapes, chips, y = [], [], 34.0
    needed = {need for node in graph.values() for need in node.needs}
    # What nothing rests on is the first to lose its own box.
    shown = sorted(graph, key=lambda name: name not in needed)
    for layer in _LAYERS:
        if not (names := [name for name in shown if _layer_of(name) == layer]):
            continue
        groups = _grouped([name for name in names if name in stale], [name for name in names if name not in stale])
        # A row that is wholly kept stands aside, so that no stale line seems to pass through it.
        left = _LEFT + (_ACROSS - len(groups)) * (width + _GAP) / (2 if any(name in stale for name in names) else 1)
        chips += [
            _Chip(words, nodes, nodes[0] in stale, left + place * (width + _GAP), y)
            for place, (words, nodes) in enumerate(groups)
        ]
        shapes.append(svg.text(0, y + 23, layer, fill=MUTED))
        y += _PITCH
    home = {name: chip for chip in chips for name in chip.nodes}
    edges = [(home[need], home[name]) for name in home for need in graph[name].needs if need in home]
    ends = {
        (a.is_stale and b.is_stale, a.x + width / 2, a.y + _HEIGHT, b.x + width / 2, b.y) for a, b in edges if a.y < b.y
    }
    for is_stale, x1, y1, x2, y2 in sorted(ends):
        path = f"M{x1:.0f} {y1:.0f}C{x1:.0f} {y1 + 18:.0f} {x2:.0f} {y2 - 18:.0f} {x2:.0f} {y2:.0f}"
        shapes.append(svg.tag("path", d=path, fill="none", stroke=_AMBER if is_stale else RULE, stroke_width=1.2))
    for chip in chips:
        lines = svg.fitted(chip.words, width - 12, 2)
        style = {"fill": INK, "font_weight": 600} if chip.is_stale else {"fill": MUTED}
        shapes += [
            _box(chip.x, chip.y, width, _HEIGHT, chip.is_stale),
            svg.lines(chip.x + width / 2, chip.y + 30.5 - 7.5 * len(lines), lines, "middle", **style),
        ]
    for x, is_stale, words in ((_LEFT, True, "Goes stale, and is worked out again"), (_LEFT + 260, False, "Is kept")):
        shapes += [_box(x, 3, 22, 14, is_stale), svg.text(x + 29, 14, words)]
    title = f"{sum(name in stale for name in graph)} of the study's {len(graph)} steps are worked out again"
    return svg.figure(title, y - _PITCH + _HEIGHT + 2, shapes, _WIDTH)


def _box(x: float, y: float, width: float, height: float, is_stale: bool) -> Markup:
    fill, stroke = (_PALE_AMBER, _AMBER) if is_stale else (WASH, RULE)
    return svg.box(x, y, width, height, fill, stroke=stroke, stroke_width=1.5 if is_stale else 1, rx=6)


def _layer_of(name: str) -> str:
    return next((layer for layer, starts in _LAYERS.items() if name.startswith(starts)), "Each patient")


def _grouped(stale: list[str], kept: list[str]) -> list[tuple[str, list[str]]]:
    """At most a row of them. The stale ones have first claim to a box of their own."""
    first = _boxes(stale, _ACROSS - bool(kept), "{} more")
    return first + _boxes(kept, _ACROSS - len(first), "{} others")


def _boxes(names: list[str], room: int, others: str) -> list[tuple[str, list[str]]]:
    alone = names if len(names) <= room else names[: room - 1]
    rest = names[len(alone) :]
    return [(_plain(name), [name]) for name in alone] + [(others.format(len(rest)), rest)] * bool(rest)


def _plain(name: str) -> str:
    if name.startswith("reading of "):
        return f"Reading of {label(name.removeprefix('reading of '))}"
    for pattern, words in _PLAIN.items():
        name = re.sub(pattern, words, name)
    return label(name)
