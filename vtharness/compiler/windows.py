"""Comparisons of times. When either side is a date, both are compared as dates."""

from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler.sql import date_of, rounded, shifted, sql
from vtharness.contracts.rules import LengthUnit
from vtharness.contracts.time import Bound, Clock, Duration

_DAYS = {"days": 1, "weeks": 7}


@dataclass(frozen=True)
class Moment:
    tree: exp.Expr
    clock: Clock


@dataclass(frozen=True)
class Span:
    """An event from its start to its end, which is null while it still runs."""

    start: Moment
    end: Moment


@dataclass(frozen=True)
class Edge:
    """One end of a window, as a timestamp."""

    tree: exp.Expr
    inclusive: bool


def compare(event: Moment, operator: str, anchor: Moment, offset: Duration | None = None) -> exp.Expr:
    """`event operator anchor + offset`. A calendar offset compares dates, too."""
    left, right = event.tree, anchor.tree
    if "date" in (event.clock, anchor.clock) or (offset and not offset.is_elapsed):
        left, right = date_of(left), date_of(right)
        if offset and offset.amount and offset.unit in _DAYS:
            # An interval would turn both sides into timestamps, at several times the cost.
            template = f"$left {operator} $right {'+' if offset.amount > 0 else '-'} $days"
            return sql(template, left=left, right=right, days=abs(offset.amount) * _DAYS[offset.unit])
    return sql(f"$left {operator} $right", left=left, right=shifted(right, offset) if offset else right)


def from_bound(event: Moment, bound: Bound, anchor: Moment) -> exp.Expr:
    return compare(event, ">=" if bound.inclusive else ">", anchor, bound.offset)


def up_to_bound(event: Moment, bound: Bound, anchor: Moment) -> exp.Expr:
    return compare(event, "<=" if bound.inclusive else "<", anchor, bound.offset)


def edge(bound: Bound, anchor: Moment, clock: Clock, is_start: bool) -> Edge:
    """For events on this clock. A bound that compares dates lies at a midnight."""
    offset = bound.offset
    is_a_date = "date" in (clock, anchor.clock) or bool(offset and not offset.is_elapsed)
    tree = exp.cast(date_of(anchor.tree), "TIMESTAMP") if is_a_date else anchor.tree
    tree = shifted(tree, offset) if offset else tree
    if not is_a_date:
        return Edge(tree, bound.inclusive)
    return Edge(tree if bound.inclusive == is_start else shifted(tree, Duration(amount=1, unit="days")), is_start)


def closed_end(start: exp.Expr, end: exp.Expr) -> exp.Expr:
    """A row with no end, or with one before its start, ends where it starts."""
    return sql("CASE WHEN $end > $start THEN $end ELSE $start END", start=start, end=end)


def covers(start: Moment, end: Moment, moment: Moment) -> exp.Expr:
    """Both ends are included, and a missing end is open."""
    template = "$started AND ($end IS NULL OR $lasts)"
    return sql(template, started=compare(start, "<=", moment), end=end.tree, lasts=compare(end, ">=", moment))


def length(start: exp.Expr, end: exp.Expr, unit: LengthUnit) -> exp.Expr:
    if unit == "days":
        return sql("DATE_DIFF('day', $start, $end)", start=date_of(start), end=date_of(end))
    return rounded(sql("EXTRACT(EPOCH FROM $end - $start) / 3600.0", start=start, end=end))


def coarsest(clocks: list[Clock]) -> Clock:
    return "date" if "date" in clocks else "timestamp"
