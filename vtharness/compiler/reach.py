"""How far from time zero a scan's rows can matter, so that it need not carry the others through every rule."""

from dataclasses import dataclass
from math import inf, isfinite

from sqlglot import exp

from vtharness.compiler.sql import date_of, every, sql
from vtharness.contracts.time import MINUTES, Bound, Window

# More than a rough count of days can be off by, over the longest duration. Each rule still tests its own window.
_SLACK = 7


@dataclass(frozen=True)
class Reach:
    """In days from the date of time zero."""

    first: float = -inf
    last: float = inf

    @classmethod
    def of(cls, window: Window | None) -> "Reach":
        if not window or window.holds or (window.stay and window.stay.relation == "also"):
            return cls()
        return cls(_days(window.start, -inf) - _SLACK, _days(window.end, inf) + _SLACK)

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(min(self.first, other.first), max(self.last, other.last))

    def holds(self, time: exp.Expr, zero: exp.Expr) -> exp.Expr:
        return every(
            sql(
                f"$day {test} $zero {'-+'[days >= 0]} $days", day=date_of(time), zero=date_of(zero), days=abs(int(days))
            )
            for test, days in ((">=", self.first), ("<=", self.last))
            if isfinite(days)
        )


ANY_DAY, THE_DAY, NO_DAY = Reach(), Reach(0, 0), Reach(inf, -inf)


def _days(bound: Bound | None, otherwise: float) -> float:
    if not bound or bound.anchor != "time_zero":
        return otherwise
    return bound.offset.rough_minutes // MINUTES["days"] if bound.offset else 0
