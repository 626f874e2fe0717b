"""One statement that dates, for every patient in the base cohort, each outcome and each thing that ends follow-up."""

from collections.abc import Mapping
from math import ceil, floor

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.context import Context, join_cohort, join_patient, whole
from vtharness.compiler.eras import eras
from vtharness.compiler.events import EventRows, stay_events
from vtharness.compiler.flags import compile_flags
from vtharness.compiler.measured import pairing
from vtharness.compiler.scans import COHORT, Scans, selected
from vtharness.compiler.sql import Steps, column, commented, named, over, select, shifted, sql, table, union_all
from vtharness.compiler.windows import Moment, coarsest, compare, from_bound
from vtharness.contracts import outcome_parts, rules
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.plans import CohortPlan, CovariatePlan, EndingPlan, Feed, OnsetPlan, RulePlan
from vtharness.contracts.protocol import AtEvent, Design, Landmark
from vtharness.contracts.time import ANY_TIME, Bound, Clock, Window

Dated = OnsetPlan | EndingPlan

_TREATMENT = ("patient", "time", "end")
_NEVER_FOLLOWED = "CAST(c.index_time AS TIMESTAMP) - INTERVAL 1 DAY"


def compile_values(
    plans: Mapping[str, CovariatePlan | Dated], bindings: Mapping[str, Binding], cohort: CohortPlan
) -> list[exp.Select]:
    """All that the analysis reads of the source: a statement for what is measured, and one for what is dated."""
    measured = {label: plan for label, plan in plans.items() if isinstance(plan, CovariatePlan)}
    dated = {label: plan for label, plan in plans.items() if not isinstance(plan, CovariatePlan)}
    statements = [compile_flags(measured, bindings, cohort.clock)] if measured else []
    return statements + ([_compile_moments(dated, bindings, cohort.clock, cohort.time_zero)] if dated else [])


def _compile_moments(
    plans: Mapping[str, Dated], bindings: Mapping[str, Binding], clock: Clock, design: Design
) -> exp.Select:
    """`patient`, and a timestamp under each label: null if it never comes.

    An ending that is known only by its date is at the end of that day. One that lies before time zero, as when no
    observation period covers it, is a day before.
    """
    scans, steps = Scans(bindings), Steps()
    context = Context(scans, steps, clock)
    query = select(column("patient", "c")).from_(table(COHORT, "c"), copy=False)
    for label, plan in plans.items():
        if isinstance(plan, OnsetPlan):
            moment = _joined(query, _Onset(label, plan, scans, steps, context, clock).step(plan.rule), "time")
        else:
            moment = _Ending(label, plan, scans, steps, context, clock, design).moment(query)
        why = plan.text or plan.id if isinstance(plan, OnsetPlan) else plan.reason
        query.select(commented(named(exp.cast(moment, "TIMESTAMP"), label), why), copy=False)
    return scans.steps(of_cohort=True).before(query, steps)


def _joined(query: exp.Select, step: str, name: str) -> exp.Expr:
    join_patient(query, step, None, "c")
    return column(name, step)


def _over(rows: exp.Query, *columns: exp.Expr | str) -> exp.Select:
    return over(rows, "e", *columns)


def _earliest(rows: exp.Query) -> exp.Select:
    return _over(rows, column("patient", "e"), named(sql("MIN(e.time)"), "time")).group_by(column("patient", "e"))


def _from_the_nth(rows: exp.Query, count: int) -> exp.Query:
    if count == 1:
        return rows
    place = named(sql("ROW_NUMBER() OVER (PARTITION BY patient ORDER BY time)"), "place")
    return _over(_over(rows, "patient", "time", place), "patient", "time").where(sql("place >= $count", count=count))


class _Onset:
    def __init__(self, label: str, plan: OnsetPlan, scans: Scans, steps: Steps, context: Context, clock: Clock) -> None:
        self._label, self._plan, self._steps, self._clock = label.lower(), plan, steps, clock
        self._rows = EventRows(plan, scans, context, clock)
        self._count = 0

    def step(self, rule: rules.Truth) -> str:
        """`patient` and `time`, for those of whom the rule comes true."""
        match rule:
            case rules.AnyOf() | rules.AllOf() | rules.AtLeast():
                needed = outcome_parts.needed(rule)
                parts = [select("patient", "time").from_(table(self.step(part))) for part in rule.rules]
                return self._add(_earliest(_from_the_nth(union_all(parts), needed)), f"when {needed} of its parts hold")
            case rules.Exists(events=rules.Events(window=Window(holds="end"))):
                ends = _over(self._rows.moments(rule.events, with_end=True), "patient", named(column("end"), "time"))
                return self._first(ends, rule.events, "to end")
            case rules.Exists():
                return self._first(self._rows.moments(rule.events), rule.events, "event")
            case rules.Results():
                results = self._rows.results(rule.events, rules.ULN in rules.units_of(rule.test))
                sign = column("comparator") if self._rows.can_be_bounded(rule.events) else None
                passes = values.NumberTest(rule.test, self._rows.scale(rule.events)).decides(column("value"), sign)
                return self._first(_over(results, "patient", "time").where(passes), rule.events, "result that passes")
            case rules.Change():
                results_step = self._add(self._rows.results(rule.events, False), "the usable results")
                pair = pairing(rule, self._rows)
                later = select(column("patient", "later"), column("time", "later"))
                later.from_(table(results_step, "earlier"), copy=False)
                later.join(table(results_step, "later"), on=pair.on, copy=False).where(pair.reached, copy=False)
                return self._first(later, rule.events, f"result that completes a {rule.direction}")
            case rules.Compare(value=rules.Count() as count, test=(rules.Range(lower=rules.Limit() as least),)):
                needed = ceil(least.value) if least.inclusive else floor(least.value) + 1
                moments = _over(self._rows.moments(count.events), "patient", named(sql("MIN(time)"), "time"))
                moments.group_by("patient", sql("CAST(time AS DATE)" if count.of == "days" else "time"), copy=False)
                return self._first(_from_the_nth(moments, needed), count.events, f"event that makes {needed}")
        raise AssertionError("only a rule with an onset is dated")

    def _first(self, rows: exp.Query, events: rules.Events, what: str) -> str:
        first = _earliest(rows)
        start = self._plan.start
        if events.concepts == (DEATH,) and not start.offset:
            start = Bound(inclusive=True)
        if events.window and (events.window.start != start or _adds_a_stay(events.window)):
            join_cohort(first, "e")
            event = Moment(column("time", "e"), self._rows.clock(events))
            first.where(from_bound(event, start, Moment(column("index_time", "c"), self._clock)), copy=False)
        return self._add(first, f"{' or '.join(one.name for one in events.concepts)}: the first {what}")

    def _add(self, query: exp.Query, why: str) -> str:
        self._count += 1
        return self._steps.add(f"{self._label}_{self._count}", query, f"{self._plan.id}, {why}")


class _Ending:
    def __init__(
        self, label: str, plan: EndingPlan, scans: Scans, steps: Steps, context: Context, clock: Clock, design: Design
    ) -> None:
        self._label, self._plan, self._scans, self._steps = label.lower(), plan, scans, steps
        self._context, self._clock, self._design = context, clock, design
        self._rows = EventRows(RulePlan(id=label, supplies=plan.supplies), scans, context, clock)

    def moment(self, query: exp.Select) -> exp.Expr:
        plan = self._plan
        feeds = [feed for supply in plan.supplies for feed in supply.feeds]
        if plan.at == "observation_period":
            return self._end_of(query, *self._context.covering("observation", whole(plan.periods)))
        if plan.at in ("discharge", "icu_discharge"):
            kind = "icu" if plan.at == "icu_discharge" else "hospital"
            return self._end_of(query, *self._context.covering(kind, plan.feeds_of(stay_events(kind))))
        if plan.at in ("last_discharge", "last_visit"):
            return self._end_of(query, self._add(self._last_discharge(feeds)), "timestamp")
        if plan.at == "death":
            rows = self._each(feeds, "time")
        else:
            rows = self._stops() if plan.at == "stopping" else self._others()
        return _joined(query, self._add(_earliest(rows)), "time")

    def _add(self, query: exp.Query) -> str:
        return self._steps.add(f"{self._label}_at", query, f"Each patient's {self._plan.at.replace('_', ' ')}")

    def _end_of(self, query: exp.Select, step: str, clock: Clock) -> exp.Expr:
        end = _latest_in(_joined(query, step, "end"), clock)
        template = f"CASE WHEN $patient IS NULL THEN {_NEVER_FOLLOWED} ELSE $end END"
        return sql(template, patient=column("patient", step), end=end)

    def _each(self, feeds: list[Feed], field: str) -> exp.Query:
        parts = []
        for feed in feeds:
            step = self._scans.rows(feed.binding, feed.selector, ["time", field])
            moment = _latest_in(column(field), self._scans.bindings[feed.binding].clock)
            part = select("patient", named(moment, "time"), named(column("time", "s"), "began"))
            part.from_(table(step, "s"), copy=False)
            parts.append(part.where(selected(feed.selector), sql("s.time IS NOT NULL"), copy=False))
        return union_all(parts)

    def _last_discharge(self, feeds: list[Feed]) -> exp.Query:
        """A stay with no end is still open, unless a later one follows it."""
        last = shifted(sql("MAX(time)"), self._plan.plus) if self._plan.plus else sql("MAX(time)")
        is_open = sql("MAX(CASE WHEN time IS NULL THEN began END) = MAX(began)")
        end = sql("CASE WHEN $is_open THEN NULL ELSE $last END", is_open=is_open, last=last)
        return _over(self._each(feeds, "end"), "patient", named(end, "end")).group_by("patient")

    def _of_arms(self, since: Bound, operator: str) -> tuple[exp.Query, Clock]:
        """Where an event assigns the arm, it may lie on either side of time zero, so the whole record is read."""
        window = ANY_TIME if isinstance(self._design, AtEvent) else Window(start=since)
        parts = []
        for arm in self._plan.arms:
            events = arm.events.plain.model_copy(update={"window": window})
            part = _over(self._rows.moments(events, with_end=True), *(column(one, "e") for one in _TREATMENT))
            join_cohort(part, "e")
            parts.append(part.where(sql(f"c.arm {operator} $arm", arm=arm.name), copy=False))
        return union_all(parts), coarsest([self._rows.clock(arm.events.plain) for arm in self._plan.arms])

    def _since_assigned(self, rows: exp.Query, moment: Moment, operator: str, ending: exp.Expr) -> exp.Query:
        query = _over(rows, column("patient", "e"), named(ending, "time"))
        if isinstance(self._design, AtEvent):
            join_cohort(query, "e")
            query.where(compare(moment, operator, Moment(column("assigned_at", "c"), self._clock)), copy=False)
        return query

    def _others(self) -> exp.Query:
        rows, clock = self._of_arms(Bound(inclusive=False), "<>")
        began = Moment(column("time", "e"), clock)
        return self._since_assigned(rows, began, ">", _latest_in(began.tree, clock))

    def _stops(self) -> exp.Query:
        """The end of each era of the patient's own arm, from the one that assigned it on, and the grace after it."""
        plan = self._plan
        assert plan.plus
        start = Bound(anchor="landmark_event" if isinstance(self._design, Landmark) else "time_zero", inclusive=True)
        rows, clock = self._of_arms(start, "=")
        used = eras(rows, rules.Era(gap=plan.gap or plan.plus, stockpiling=plan.stockpiling), clock)
        end = Moment(column("end", "e"), clock)
        stop = _latest_in(shifted(end.tree, plan.plus), clock if plan.plus.is_elapsed else "date")
        return self._since_assigned(used, end, ">=", stop)


def _latest_in(moment: exp.Expr, clock: Clock) -> exp.Expr:
    if clock == "timestamp":
        return moment
    return sql("CAST(CAST($day AS DATE) AS TIMESTAMP) + INTERVAL 86399 SECOND", day=moment)


def _adds_a_stay(window: Window) -> bool:
    return bool(window.stay and window.stay.relation == "also")
