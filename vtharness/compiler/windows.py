"""Comparisons of times. When either side is a date, both are compared as dates."""

from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler.sql import date_of, rounded, shifted, sql
from vtharness.contracts.rules import LengthUnit
from vtharness.contracts.time import Bound, Clock, Duration


@dataclass(frozen=True)
class Moment:
    tree: exp.Expr
    clock: Clock


def compare(event: Moment, operator: str, anchor: Moment, offset: Duration | None = None) -> exp.Expr:
    """`event operator anchor + offset`. A calendar offset compares dates, too."""
    left, right = event.tree, anchor.tree
    if "date" in (event.clock, anchor.clock) or (offset and not offset.is_elapsed):
        left, right = date_of(left), date_of(right)
    return sql(f"$left {operator} $right", left=left, right=shifted(right, offset) if offset else right)


def from_bound(event: Moment, bound: Bound, anchor: Moment) -> exp.Expr:
    return compare(event, ">=" if bound.inclusive else ">", anchor, bound.offset)


def up_to_bound(event: Moment, bound: Bound, anchor: Moment) -> exp.Expr:
    return compare(event, "<=" if bound.inclusive else "<", anchor, bound.offset)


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
