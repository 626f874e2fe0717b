"""Grammar actions for windows."""

from dataclasses import dataclass, replace
from typing import Any

from vtharness.contracts.time import BEFORE, Anchor, Bound, Duration, Stay, Window
from vtharness.reasoners.builtin.amounts import whole
from vtharness.reasoners.builtin.drafts import RECORDS, Clause, Mark, Misfit, Span, When, only
from vtharness.reasoners.builtin.lexer import Word
from vtharness.reasoners.builtin.parser import Parts, values, word

_FORWARD = ("AFTER", "FOLLOWING", "ON_OR_AFTER", "NEXT", "FIRST")


@dataclass(frozen=True)
class Point:
    """`word` is set where the wording names time zero only in some designs: "start" or "landmark"."""

    anchor: Anchor = "time_zero"
    offset: Duration | None = None
    word: str | None = None
    other: Clause | None = None
    is_implied: bool = False

    def bound(self, inclusive: bool) -> Bound:
        return Bound(anchor=self.anchor, offset=self.offset, inclusive=inclusive)


@dataclass(frozen=True)
class _Edge:
    inclusive: bool
    whole_day: bool
    names_zero: bool


def _points(parts: Parts) -> list[Point]:
    points = []
    for part in parts:
        if isinstance(part, Point):
            points.append(part)
        elif zero := word((part,), "ZERO"):
            points.append(Point(word=str(zero.value) if zero.value else None))
    return points


def _when(parts: Parts, start: Bound | None, end: Bound | None, **more: Any) -> When:
    words = frozenset(point.word for point in _points(parts) if point.word)
    others = {point.other for point in _points(parts) if point.anchor == "row"}
    if others and (len(others) > 1 or any(bound.anchor != "row" for bound in (start, end) if bound)):
        raise Misfit
    return When(Window(start=start, end=end), zero_words=words, other=next(iter(others), None), **more)


def _anchor(parts: Parts) -> Point:
    return next(iter(_points(parts)), Point(is_implied=True))


def on_first_dose(parts: Parts) -> Point:
    if not set(values(parts, "MARK")) <= RECORDS | {"drug"}:
        raise Misfit
    return Point(word="start")


def on_stay_anchor(parts: Parts) -> Point:
    stay = word(parts, "ENCOUNTER", "STAY")
    if not stay or stay.value not in ("hospital", "icu"):
        raise Misfit
    said = "landmark" if word(parts, "FIRST") else "some_stay" if stay.article == "a" else None
    return Point("icu" if stay.value == "icu" else "hospital", word=said)


def on_row_anchor(parts: Parts) -> Point:
    return Point("row", other=next(iter(only(parts, Clause)), None))


def on_landmark_anchor(parts: Parts) -> Point:
    if set(values(parts, "MARK")) - {"diagnosis", "procedure"}:
        raise Misfit
    return Point("landmark_event", word="landmark")


def on_assignment_window(parts: Parts) -> When:
    """ "In that window", of a landmark design's arms."""
    if set(values(parts, "MARK")) - {"drug"} or set(values(parts, "ZERO")) - {"landmark"}:
        raise Misfit
    window = Window(start=Bound(anchor="landmark_event", inclusive=True), end=Bound(inclusive=True))
    return When(window, zero_words=frozenset(["landmark", *["assignment"] * (not word(parts, "ZERO"))]))


def on_duration(parts: Parts) -> Duration:
    amount = next(iter(values(parts, "NUMBER")), 1.0)
    if amount < 0:
        raise Misfit
    return Duration(amount=whole(amount), unit=values(parts, "TIME_UNIT")[0])


def on_day(parts: Parts) -> Point:
    if values(parts, "TIME_UNIT") != ["days"]:
        raise Misfit
    return _day(values(parts, "NUMBER")[0])


def _day(number: float) -> Point:
    return Point(offset=Duration(amount=whole(number), unit="days"))


def on_day_zero(parts: Parts) -> Point:
    if values(parts, "TIME_UNIT") != ["days"]:
        raise Misfit
    return replace(_anchor(parts), offset=Duration(amount=0, unit="days"))


def on_offset(parts: Parts) -> Point:
    (duration,) = only(parts, Duration)
    if _anchor(parts).offset and duration.is_elapsed:
        raise Misfit
    return replace(_anchor(parts), offset=duration if word(parts, *_FORWARD) else -duration)


def on_at_zero(parts: Parts) -> tuple[Mark, ...]:
    point = _anchor(parts)
    if (point.offset and point.offset.amount) or set(values(parts, "TIME_UNIT")) - {"days"}:
        raise Misfit
    kind = "on_the_day" if word(parts, "ON") else "by_zero" if word(parts, "BY") else "at_zero"
    return Mark(kind), *([Mark(f"zero_{point.word}")] if point.word else [])


def on_span(parts: Parts) -> Span:
    if not set(values(parts, "MARK")) <= {"any", "result", "plain"} or set(values(parts, "CMP")) - {"<="}:
        raise Misfit
    return Span(only(parts, Duration)[0])


def on_open_ended(parts: Parts) -> When:
    edge = _anchor(parts).bound(bool(word(parts, "ON_OR_BEFORE", "ON_OR_AFTER")))
    return _when(parts, edge, None) if word(parts, *_FORWARD) else _when(parts, None, edge)


def on_since(_parts: Parts) -> When:
    raise Misfit('"Since" leaves the end open. Write "from ... to time zero".')


def on_near(parts: Parts, **more: Any) -> When:
    (duration,), anchor = only(parts, Duration), _anchor(parts)
    forward = bool(word(parts, *_FORWARD))
    if anchor.offset and duration.is_elapsed:
        raise Misfit
    if forward and word(parts, "BEFORE", "PRECEDING", "ON_OR_BEFORE", "PRIOR", "LAST"):
        raise Misfit
    # The first hours of a stay begin with the stay itself.
    is_of_a_stay = anchor.anchor not in ("time_zero", "row")
    more["is_loose"] = anchor.anchor == "row" and all("strictly" not in one.text for one in only(parts, Word))
    near = anchor.bound(bool(word(parts, "ON_OR_BEFORE", "ON_OR_AFTER")) or (forward and is_of_a_stay))
    far = replace(anchor, offset=duration if forward else -duration).bound(True)
    return _when(parts, near, far, **more) if forward else _when(parts, far, near, **more)


def on_near_or_that_day(parts: Parts) -> When:
    (duration,), anchor = only(parts, Duration), _anchor(parts)
    day = replace(anchor, offset=Duration(amount=0, unit="days")).bound(True)
    if duration.is_elapsed:
        raise Misfit
    window = on_near(parts).window
    return _when(parts, day, window.end) if word(parts, *_FORWARD) else _when(parts, window.start, day)


def on_near_throughout(parts: Parts) -> When:
    """ "No warfarin for 30 days" is a window; "warfarin for 30 days" is a length of treatment."""
    return on_near(parts, needs="negation")


def on_near_without_preposition(parts: Parts) -> When:
    return on_near(parts, needs="pause")


def on_undirected(parts: Parts) -> When:
    return on_near(parts, undirected=only(parts, Duration)[0])


def on_around(parts: Parts) -> When:
    (duration,), anchor = only(parts, Duration), _anchor(parts)
    return _when(parts, replace(anchor, offset=-duration).bound(True), replace(anchor, offset=duration).bound(True))


def on_distant(parts: Parts) -> When:
    (operator,) = values(parts, "CMP")
    edge, near = on_offset(parts).bound("=" in operator), on_open_ended(parts).window
    if word(parts, *_FORWARD):
        return _when(parts, edge, None, needs="event") if ">" in operator else _when(parts, near.start, edge)
    return _when(parts, None, edge, needs="event") if ">" in operator else _when(parts, edge, near.end)


def on_from_to(parts: Parts) -> When:
    points = _points(parts)[: -1 if word(parts, "RELATIVE_TO") else None]
    first, last = [*points, *map(_day, values(parts, "NUMBER"))]
    # In "from 2 hours before to 6 hours after admission", both ends count from the admission.
    if first.is_implied and last.offset:
        first = replace(first, anchor=last.anchor)
    if not word(parts, "FROM", "BETWEEN", "ON", "IN") and not (first.offset and last.offset):
        raise Misfit
    if (
        first.anchor == last.anchor
        and first.offset
        and last.offset
        and first.offset.rough_minutes > last.offset.rough_minutes
    ):
        raise Misfit("The window ends before it starts.")
    return _when(parts, first.bound(True), last.bound(True))


def on_from_to_shared(parts: Parts) -> When:
    last = on_offset(parts)
    assert last.offset
    amount = whole(values(parts, "NUMBER")[0]) * (1 if word(parts, *_FORWARD) else -1)
    if amount == 0 or last.offset.amount == 0:
        raise Misfit('Say whether time zero itself counts, for example "from day -30 to day 0".')
    first = replace(last, offset=Duration(amount=amount, unit=last.offset.unit))
    start, end = (first, last) if amount <= last.offset.amount else (last, first)
    return _when(parts, start.bound(True), end.bound(True))


def on_edge(parts: Parts) -> _Edge:
    if set(values(parts, "TIME_UNIT")) - {"days"}:
        raise Misfit
    inclusive = not word(parts, "NOT_INCLUDING", "NOT_INCLUDED", "EXCEPT")
    return _Edge(
        inclusive, bool(word(parts, "TIME_UNIT", "THAT_DAY_TOO")), any(one.word != "pronoun" for one in _points(parts))
    )


def on_window(parts: Parts) -> When:
    (when,) = only(parts, When)
    if word(parts, "ANYTIME"):
        if when.needs not in (None, "event"):
            raise Misfit
        when = replace(when, needs=None)
    for edge in only(parts, _Edge):
        window = when.window
        sides = [side for side in ("end", "start") if (bound := getattr(window, side)) and _is_zero(bound)]
        if sides:
            day = Duration(amount=0, unit="days") if edge.whole_day else getattr(window, sides[0]).offset
            bound = Bound(anchor=getattr(window, sides[0]).anchor, offset=day, inclusive=edge.inclusive)
            if bound.anchor == "row" and edge.names_zero:
                raise Misfit
            when = replace(when, window=window.model_copy(update={sides[0]: bound}), is_loose=False)
        elif not (edge.inclusive and all(bound.inclusive for bound in window.bounds)):
            raise Misfit
    return when


def _is_zero(bound: Bound) -> bool:
    return bound.anchor in ("time_zero", "row") and not (bound.offset and bound.offset.amount)


def _stay(parts: Parts, relation: Any) -> Stay:
    stay = word(parts, "STAY", "ENCOUNTER")
    if not stay or stay.value not in ("hospital", "icu"):
        raise Misfit
    return Stay(relation=relation, encounter="icu" if stay.value == "icu" else "hospital")


def on_during_stay(parts: Parts) -> When:
    is_same = any(one.text.lower().startswith("same") for one in only(parts, Word))
    return When(Window(stay=_stay(parts, "during")), zero_words=frozenset(["same_stay"] * is_same))


def on_during_index_stay(parts: Parts) -> When:
    if any(one.text.lower().startswith(("same visit", "same encounter")) for one in only(parts, Word)):
        raise Misfit('Only a hospital stay can be that of time zero. Write "during the index admission".')
    return replace(_when(parts, None, None), window=Window(stay=Stay(relation="during")))


def on_known_window(parts: Parts) -> When:
    return only(tuple(values(parts, "WINDOW")), When)[0]


def on_held(parts: Parts) -> When:
    """What of an event with a start and an end must lie in the window."""
    zero = Bound(inclusive=True)
    when = next(iter(only(parts, When)), None) or _when(parts, zero, zero)
    if when.other or not when.window.bounds:
        raise Misfit
    return replace(
        when, window=when.window.model_copy(update={"holds": "end" if word(parts, "ENDING") else "any_part"})
    )


def on_outside_stay(parts: Parts) -> When:
    return When(Window(stay=_stay(parts, "outside")))


def on_also_stay(parts: Parts) -> When:
    return When(Window(stay=_stay(parts, "also")))


def on_earlier_stay(parts: Parts) -> When:
    if set(values(parts, "ENCOUNTER")) - {"hospital"} or set(values(parts, "MARK")) - {"any"}:
        raise Misfit
    return When(Window(end=BEFORE.end, stay=Stay(relation="outside")), zero_words=frozenset({"earlier_stay"}))
