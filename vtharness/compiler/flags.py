"""One statement that evaluates many criteria for every patient in the base cohort."""

from collections.abc import Mapping
from functools import reduce

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.context import Context, join_patient, whole
from vtharness.compiler.events import EventRows, stay_events
from vtharness.compiler.scans import COHORT, Scans
from vtharness.compiler.sql import (
    Steps,
    column,
    commented,
    identifier,
    named,
    rounded,
    select,
    sql,
    table,
    union_all,
)
from vtharness.compiler.windows import Moment, coarsest, compare
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.grounding import Scale, Selector
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.time import Clock

_SIDE = "CASE comparator WHEN '<' THEN -1 WHEN '>' THEN 1 ELSE 0 END"
_RANKINGS = {"most_recent": "time DESC", "first": "time", "lowest": "value", "highest": "value DESC"}


def absent_column(binding: str) -> str:
    return f"no_row_in_{binding}"


def date_only_column(label: str) -> str:
    return f"{label}_date_only"


def compile_flags(plans: Mapping[str, CriterionPlan], bindings: Mapping[str, Binding], clock: Clock) -> exp.Select:
    """`patient`, a `met` column under each label, and the columns that warnings are counted from."""
    scans, steps = Scans(bindings), Steps()
    context = Context(scans, steps, clock)
    query = select(column("patient", "c")).from_(table(COHORT, "c"), copy=False)
    for label, plan in plans.items():
        criterion = _Criterion(label, plan, scans, steps, context, clock)
        query.select(*criterion.columns(query), copy=False)
    for binding in dict.fromkeys(binding for plan in plans.values() for binding in plan.bindings):
        absent = sql(
            "NOT c.patient IN (SELECT patient FROM $rows)", rows=identifier(scans.rows(binding, Selector(), []))
        )
        query.select(named(absent, absent_column(binding)), copy=False)
    return scans.steps(of_cohort=True).before(query, steps)


class _Criterion:
    def __init__(
        self, label: str, plan: CriterionPlan, scans: Scans, steps: Steps, context: Context, clock: Clock
    ) -> None:
        self._label, self._plan, self._scans, self._steps = label, plan, scans, steps
        self._context, self._clock = context, clock
        self._rows = EventRows(plan, scans, context, clock)
        self._parts = 0
        self._query = select(column("patient", "c")).from_(table(COHORT, "c"), copy=False)

    def columns(self, outer: exp.Select) -> list[exp.Expr]:
        plan = self._plan
        met = self._truth(plan.rule) if plan.rule else sql("CAST(NULL AS BOOLEAN)")
        step = f"{self._label.lower()}_met"
        self._steps.add(step, self._query.select(named(met, "met"), copy=False), f"{plan.id}: {plan.text}")
        join_patient(outer, step, None, "c")
        columns = [commented(named(column("met", step), self._label), plan.text or plan.id)]
        if dated := [
            part for events in find(plan.rule, rules.Events) for part in self._rows.dated_on_index_day(events)
        ]:
            on_the_day = exp.In(this=column("patient", "c"), query=union_all(dated).subquery(copy=False))
            columns.append(named(on_the_day, date_only_column(self._label)))
        return columns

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
            case rules.InEncounter():
                step, _ = self._context.covering(rule.encounter, self._plan.feeds_of(stay_events(rule.encounter)))
                return sql("$patient IS NOT NULL", patient=self._joined(step, "patient"))
            case rules.Observed():
                return self._observed(rule)
            case rules.Exists():
                return sql("$count > 0", count=self._count(rules.Count(events=rule.events)))
            case rules.Results():
                return self._results(rule)
            case rules.Change():
                return self._change(rule)
            case rules.Compare(value=rules.Summary() as summary):
                return self._summary(summary, rule.test)
            case rules.Compare():
                number = self._count(rule.value) if isinstance(rule.value, rules.Count) else self._person("age")
                return values.NumberTest(rule.test).passes(number)

    def _joined(self, step: str, name: str) -> exp.Expr:
        join_patient(self._query, step, None, "c")
        return column(name, step)

    def _part(self, query: exp.Expr, why: str, events: rules.Events) -> str:
        self._parts += 1
        names = " or ".join(concept.name for concept in events.concepts)
        return self._steps.add(f"{self._label.lower()}_{self._parts}", query, f"{self._plan.id}, {names}: {why}")

    def _per_patient(self, rows: str, result: exp.Expr, why: str, events: rules.Events) -> exp.Expr:
        query = (
            select("patient", named(result, "result")).from_(table(rows), copy=False).group_by("patient", copy=False)
        )
        return self._joined(self._part(query, why, events), "result")

    def _person(self, fact: str) -> exp.Expr:
        return self._joined(self._context.person(self._plan.persons, [fact]), fact)

    def _observed(self, rule: rules.Observed) -> exp.Expr:
        step, clock = self._context.covering("observation", whole(self._plan.periods))
        zero = Moment(column("index_time", "c"), self._clock)
        start, end = (Moment(self._joined(step, field), clock) for field in ("time", "end"))
        if rule.side == "before":
            return sql("COALESCE($began, FALSE)", began=compare(start, "<=", zero, -rule.at_least))
        lasts = compare(end, ">=", zero, rule.at_least)
        return sql("$start IS NOT NULL AND COALESCE($lasts, TRUE)", start=start.tree, lasts=lasts)

    def _count(self, count: rules.Count) -> exp.Expr:
        rows = self._part(self._rows.moments(count.events), "the events in the window", count.events)
        total = sql("COUNT(DISTINCT CAST(time AS DATE))" if count.of == "days" else "COUNT(DISTINCT time)")
        return sql(
            "COALESCE($count, 0)",
            count=self._per_patient(rows, total, f"distinct {count.of or 'moments'}", count.events),
        )

    def _scale(self, events: rules.Events) -> Scale | None:
        return self._plan.supplies_of(events)[0].scale

    def _usable(self, events: rules.Events, test: tuple[rules.Range, ...] = ()) -> tuple[str, exp.Expr | None]:
        """The step with the results, and their comparator if they can have one."""
        per_upper_limit = rules.ULN in rules.units_of(test)
        scale = self._scale(events)
        unit = "multiples of the upper limit" if per_upper_limit else scale.unit if scale else None
        why = "the usable results in the window" + (f", in {unit}" if unit else "")
        step = self._part(self._rows.results(events, per_upper_limit), why, events)
        return step, column("comparator") if self._rows.can_be_bounded(events) else None

    def _results(self, rule: rules.Results) -> exp.Expr:
        rows, sign = self._usable(rule.events, rule.test)
        verdict = values.NumberTest(rule.test, self._scale(rule.events)).decides(column("value"), sign)
        pooled = sql("BOOL_OR($verdict)" if rule.quantifier == "any" else "BOOL_AND($verdict)", verdict=verdict)
        return self._per_patient(rows, pooled, f"whether {rule.quantifier} of them pass", rule.events)

    def _summary(self, summary: rules.Summary, ranges: tuple[rules.Range, ...]) -> exp.Expr:
        events, statistic = summary.events, summary.statistic.replace("_", " ")
        rows, sign = self._usable(events, ranges)
        test = values.NumberTest(ranges, self._scale(events))
        if order := _RANKINGS.get(summary.statistic):
            if sign and order.startswith("value"):
                order = order.replace("value", "ROUND(value, 9)") + ", " + order.replace("value", _SIDE)
            ranked = select(exp.Star(), named(sql(f"RANK() OVER (PARTITION BY patient ORDER BY {order})"), "place"))
            ranked.from_(table(rows), copy=False)
            if sign:
                ranked.where(sql("$verdict IS NOT NULL", verdict=test.decides(column("value"), sign)), copy=False)
            first = select(exp.Star()).from_(ranked.subquery("ranked", copy=False), copy=False).where(sql("place = 1"))
            rows = self._part(first, f"the {statistic} results", events)
        if not sign:
            return self._per_patient(rows, test.decides(sql("AVG(value)"), None), "their mean, tested", events)
        pooled = select(
            "patient",
            named(sql("AVG(value)"), "value"),
            named(sql(values.POOLED_COMPARATOR), "comparator"),
            named(sql("AVG(CASE WHEN comparator IS NULL THEN value END)"), "exact"),
        )
        rows = self._part(pooled.from_(table(rows)).group_by("patient"), "their mean, and that of exact ones", events)
        verdict = sql("COALESCE($a, $b)", a=test.decides(column("value"), sign), b=test.decides(column("exact"), None))
        tested = select("patient", named(verdict, "result")).from_(table(rows))
        return self._joined(
            self._part(tested, 'the test. A result such as "<10" counts where it decides', events), "result"
        )

    def _change(self, rule: rules.Change) -> exp.Expr:
        rows, sign = self._usable(rule.events)
        clock = coarsest([self._scans.bindings[feed.binding].clock for feed in self._plan.feeds_of(rule.events)])
        low, high = ("earlier", "later") if rule.direction == "rise" else ("later", "earlier")
        step = sql("$high - $low", high=column("value", high), low=column("value", low))
        if rule.relative:
            step = sql("CASE WHEN earlier.value > 0 THEN 100 * $step / earlier.value END", step=step)
        amount = rule.by.value if rule.relative else values.in_own_unit(rule.by, self._scale(rule.events))
        pair = [sql("later.patient = earlier.patient"), sql("later.time > earlier.time")]
        if rule.within:
            later, earlier = (Moment(column("time", side), clock) for side in ("later", "earlier"))
            pair.append(compare(later, "<=", earlier, rule.within))
        reached = sql(f"$step {'>=' if rule.by.inclusive else '>'} $amount", step=rounded(step), amount=amount)
        moments = sql("COUNT(DISTINCT earlier.time)")
        if sign:
            signs = {"low": column("comparator", low), "high": column("comparator", high)}
            pair.append(sql("COALESCE($low, '<') LIKE '<%' AND COALESCE($high, '>') LIKE '>%'", **signs))
            template = "$reached OR ($step = $amount AND ($low = '<' OR $high = '>'))"
            reached = sql(template, reached=reached, step=rounded(step), amount=amount, **signs)
            moments = sql("COUNT(DISTINCT CASE WHEN earlier.comparator IS NULL THEN earlier.time END)")
        verdict = sql("CASE WHEN BOOL_OR($reached) THEN TRUE WHEN $n >= 2 THEN FALSE END", reached=reached, n=moments)
        pairs = select(column("patient", "earlier"), named(verdict, "result")).from_(table(rows, "earlier"), copy=False)
        pairs.join(table(rows, "later"), on=exp.and_(*pair, copy=False), join_type="left", copy=False)
        pairs.group_by(column("patient", "earlier"), copy=False)
        return self._joined(
            self._part(pairs, f"each result against each later one, for a {rule.direction}", rule.events), "result"
        )


def _at_least(count: int, truths: list[exp.Expr]) -> exp.Expr:
    def total(template: str) -> exp.Expr:
        terms = [sql(template, truth=truth) for truth in truths]
        return reduce(lambda left, right: exp.Add(this=left, expression=right), terms)

    return sql(
        "CASE WHEN $certain >= $count THEN TRUE WHEN $possible < $count THEN FALSE END",
        certain=total("CASE WHEN $truth THEN 1 ELSE 0 END"),
        possible=total("CASE WHEN NOT $truth THEN 0 ELSE 1 END"),
        count=count,
    )
