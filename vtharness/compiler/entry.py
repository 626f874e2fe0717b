"""What every design shares in choosing a patient's time zero."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from vtharness.compiler.events import rows_of
from vtharness.compiler.scans import Scans
from vtharness.compiler.sql import Steps, column, named, select, some, sql
from vtharness.compiler.windows import Moment, compare
from vtharness.contracts.bindings import Binding
from vtharness.contracts.plans import CohortPlan
from vtharness.contracts.protocol import Period
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Clock

UNTIMED = "no event has a time"
TWO_ARMS = "qualifies for two arms"

Reason = tuple[str, exp.Expr]


class Entry:
    def __init__(self, plan: CohortPlan, bindings: Mapping[str, Binding]) -> None:
        self.plan, self.scans, self.steps = plan, Scans(bindings), Steps()

    def rows(self, events: Events, fields: Sequence[str] = ()) -> list[tuple[exp.Select, Clock]]:
        """For each binding, a query of `patient` from the rows `e`."""
        return rows_of(events, self.plan, self.scans, self.steps, fields)

    @property
    def time(self) -> exp.Expr:
        """That of the row `e`, on the study's clock."""
        time = column("time", "e")
        return named(exp.cast(time, "DATE") if self.plan.clock == "date" else time, "time")

    def statement(self, query: exp.Select) -> exp.Select:
        return self.scans.steps(of_cohort=False).before(query, self.steps)


def outside(period: Period | None, moment: Moment) -> list[Reason]:
    if not period:
        return []
    ends = [("<", period.first), (">", period.last)]
    holds = some(compare(moment, operator, Moment(exp.convert(day), "date")) for operator, day in ends if day)
    return [("outside the enrolment period", holds)]


def first_that_holds(cases: Sequence[tuple[int | str, exp.Expr]]) -> exp.Case:
    case = exp.Case()
    for result, holds in cases:
        case.when(holds, exp.convert(result), copy=False)
    return case


def stage_of(barred: Sequence[Reason]) -> exp.Expr:
    """How many of the conditions a moment meets in turn."""
    stage = first_that_holds([(place, holds) for place, (_, holds) in enumerate(barred)])
    return named(stage.else_(exp.convert(len(barred))), "stage")


def barred_at(barred: Sequence[Reason]) -> list[Reason]:
    """The same reasons, told from `stage`."""
    return [(reason, sql("stage = $place", place=place)) for place, (reason, _) in enumerate(barred)]


def first_of(rows: exp.Table, order: str) -> exp.Select:
    """Each patient's first row."""
    place = named(sql(f"ROW_NUMBER() OVER (PARTITION BY patient ORDER BY {order})"), "place")
    ranked = select(exp.Star(), place).from_(rows, copy=False).subquery("ranked", copy=False)
    return select(exp.Star()).from_(ranked, copy=False).where(sql("place = 1"), copy=False)
