"""One statement that evaluates many rules for every patient in the base cohort."""

from collections.abc import Collection, Mapping, Sequence

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.bindings import compile_binding
from vtharness.compiler.context import Context, whole
from vtharness.compiler.eras import days_covered
from vtharness.compiler.events import EventRows, stay_events
from vtharness.compiler.measured import Measured
from vtharness.compiler.parts import Parts
from vtharness.compiler.scans import COHORT, Scans
from vtharness.compiler.sql import (
    Steps,
    column,
    commented,
    count_true,
    identifier,
    named,
    over,
    select,
    some,
    sql,
    sum_of,
    table,
    union_all,
)
from vtharness.compiler.windows import Moment, compare, length
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.plans import CovariatePlan, CriterionPlan
from vtharness.contracts.time import Clock, Window

Evaluated = CriterionPlan | CovariatePlan


def absent_column(binding: str) -> str:
    return f"no_row_in_{binding}"


def date_only_column(label: str) -> str:
    return f"{label}_date_only"


def compile_flags(
    plans: Mapping[str, Evaluated], bindings: Mapping[str, Binding], clock: Clock, absent: Sequence[str] = ()
) -> exp.Select:
    """`patient`, each rule's truth or number under its label, and the columns that warnings are counted from.

    For the bindings in `absent`, the same scan shows who has no row at all.
    """
    scans, steps = Scans(bindings), Steps()
    context = Context(scans, steps, clock)
    query = select(column("patient", "c")).from_(table(COHORT, "c"), copy=False)
    for label, plan in plans.items():
        rule = _Rule(plan, Parts(label, plan.id, steps, query), EventRows(plan, scans, context, clock), context, clock)
        query.select(*rule.columns(label), copy=False)
    for binding in absent:
        has_none = sql("NOT c.patient IN (SELECT patient FROM $rows)", rows=identifier(scans.everyone(binding)))
        query.select(named(has_none, absent_column(binding)), copy=False)
    return scans.steps(of_cohort=True).before(query, steps)


def keep_labelled(query: exp.Select, labels: Collection[str]) -> exp.Select:
    """Without the columns that warnings are counted from."""
    query.set("expressions", [one for one in query.selects if one.alias_or_name in {"patient", *labels}])
    return query


def compile_absent(bindings: Mapping[str, Binding]) -> exp.Query:
    """For each `binding`, how many patients have no row at all in it."""
    counts = []
    for name, binding in bindings.items():
        rows = over(compile_binding(binding, ["patient"]), "e", "patient").group_by(column("patient"), copy=False)
        count = select(named(exp.convert(name), "binding"), named(sql("COUNT(*) - COUNT(e.patient)"), "n_patients"))
        count.from_(table(COHORT, "c"), copy=False)
        count.join(rows.subquery("e", copy=False), on=sql("e.patient = c.patient"), join_type="left", copy=False)
        counts.append(count)
    return union_all(counts)


class _Rule:
    def __init__(self, plan: Evaluated, parts: Parts, rows: EventRows, context: Context, clock: Clock) -> None:
        self._plan, self._parts, self._rows, self._context, self._clock = plan, parts, rows, context, clock
        self._measured = Measured(parts, rows)

    def columns(self, label: str) -> list[exp.Expr]:
        plan = self._plan
        columns = [commented(named(self._result(plan.rule), label), plan.text or plan.id)]
        of_zero = [one for one in find(plan.rule, rules.Events) if one.window and _rests_on_time_zero(one.window)]
        of_zero = list(dict.fromkeys([*rules.outer_events(plan.rule), *of_zero]))
        if dated := [part for events in of_zero for part in self._rows.dated_on_index_day(events)]:
            on_the_day = exp.In(this=column("patient", "c"), query=union_all(dated).subquery(copy=False))
            columns.append(named(on_the_day, date_only_column(label)))
        return columns

    def _result(self, rule: rules.Truth | rules.Value | None) -> exp.Expr:
        if isinstance(rule, rules.Number):
            return exp.cast(self._number(rule), "DOUBLE")
        return self._truth(rule) if rule else sql("CAST(NULL AS BOOLEAN)")

    def _number(self, value: rules.Value) -> exp.Expr:
        match value:
            case rules.Age():
                return self._person("age")
            case rules.Count():
                return self._count(value)
            case rules.Summary():
                return self._measured.number(value)
            case rules.StayLength():
                feeds = self._plan.feeds_of(stay_events(value.encounter))
                step, _ = self._context.covering(value.encounter, feeds)
                end = self._parts.joined(step, "end") if value.until == "discharge" else column("index_time", "c")
                return length(self._parts.joined(step, "time"), end, value.unit)
            case rules.DaysExposed():
                spans = self._parts.add(self._rows.clipped(value), "their dates inside the window", value.events)
                days = days_covered(select(exp.Star()).from_(table(spans)))
                step = self._parts.add(days, "the distinct days that they cover", value.events)
                return sql("COALESCE($days, 0)", days=self._parts.joined(step, "result"))
            case rules.Score():
                groups = [[(one.points, self._truth(one.rule)) for one in group] for group in value.groups]
                return _score(groups, value.unknown_is_normal)

    def _truth(self, rule: rules.Truth) -> exp.Expr:
        """SQL's own logic is three-valued, so null is unknown throughout."""
        match rule:
            case rules.Not():
                return sql("NOT $rule", rule=self._truth(rule.rule))
            case rules.AllOf():
                return exp.and_(*map(self._truth, rule.rules), copy=False)
            case rules.AnyOf():
                return exp.or_(*map(self._truth, rule.rules), copy=False)
            case rules.IfThen():
                return sql(
                    "NOT $condition OR $then", condition=self._truth(rule.condition), then=self._truth(rule.then)
                )
            case rules.AtLeast():
                return _at_least(rule.count, [self._truth(part) for part in rule.rules])
            case rules.Sex():
                return sql("$sex = $wanted", sex=self._person("sex"), wanted=rule.sex)
            case rules.InArm():
                return sql("c.arm = $arm", arm=rule.arm)
            case rules.InEncounter():
                step, _ = self._context.covering(rule.encounter, self._plan.feeds_of(stay_events(rule.encounter)))
                return sql("$patient IS NOT NULL", patient=self._parts.joined(step, "patient"))
            case rules.Observed():
                return self._observed(rule)
            case rules.Exists():
                having = over(self._rows.moments(rule.events), "e", "patient").distinct(copy=False)
                step = self._parts.add(having, "those with an event in the window", rule.events)
                return sql("$patient IS NOT NULL", patient=self._parts.joined(step, "patient"))
            case rules.Results():
                return self._measured.results(rule)
            case rules.Change():
                return self._measured.change(rule)
            case rules.Compare(value=rules.Summary() as summary):
                return self._measured.summary(summary, rule.test)
            case rules.Compare():
                return values.NumberTest(rule.test).passes(self._number(rule.value))

    def _person(self, fact: str) -> exp.Expr:
        return self._parts.joined(self._context.person(self._plan.persons, [fact]), fact)

    def _observed(self, rule: rules.Observed) -> exp.Expr:
        step, clock = self._context.covering("observation", whole(self._plan.periods))
        zero = Moment(column("index_time", "c"), self._clock)
        start, end = (Moment(self._parts.joined(step, field), clock) for field in ("time", "end"))
        if rule.side == "before":
            return sql("COALESCE($began, FALSE)", began=compare(start, "<=", zero, -rule.at_least))
        lasts = compare(end, ">=", zero, rule.at_least)
        return sql("$start IS NOT NULL AND COALESCE($lasts, TRUE)", start=start.tree, lasts=lasts)

    def _count(self, count: rules.Count) -> exp.Expr:
        rows = self._parts.add(self._rows.counted(count.events, count.of), "the events in the window", count.events)
        total = sql("COUNT(DISTINCT item)")
        return sql(
            "COALESCE($count, 0)",
            count=self._parts.per_patient(rows, total, f"distinct {count.of or 'moments'}", count.events),
        )


def _rests_on_time_zero(window: Window) -> bool:
    return any(bound.anchor == "time_zero" for bound in window.bounds)


def _at_least(count: int, truths: list[exp.Expr]) -> exp.Expr:
    return sql(
        "CASE WHEN $certain >= $count THEN TRUE WHEN $possible < $count THEN FALSE END",
        certain=count_true(truths),
        possible=sum_of(sql("CASE WHEN NOT $truth THEN 0 ELSE 1 END", truth=truth) for truth in truths),
        count=count,
    )


def _score(groups: list[list[tuple[int, exp.Expr]]], unknown_is_normal: bool) -> exp.Expr:
    def most(group: list[tuple[int, exp.Expr]]) -> exp.Expr:
        """Null if an unknown rule has more points than every true one, unless that counts as normal."""
        case = exp.Case()
        for points in sorted({points for points, _ in group}, reverse=True):
            truth = some(truth for worth, truth in group if worth == points)
            case.when(truth, exp.convert(points), copy=False)
            if not unknown_is_normal:
                case.when(sql("$truth IS NULL", truth=truth), exp.null(), copy=False)
        return case.else_(exp.convert(0))

    return sum_of(map(most, groups))
