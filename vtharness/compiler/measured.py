"""What a measurement's results come to for each patient: a test of them, a summary, or a change."""

from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.events import EventRows
from vtharness.compiler.parts import Parts
from vtharness.compiler.sql import column, named, rounded, select, sql, table
from vtharness.compiler.windows import Moment, compare
from vtharness.contracts import rules

_SIDE = "CASE comparator WHEN '<' THEN -1 WHEN '>' THEN 1 ELSE 0 END"
_RANKINGS = {"most_recent": "time DESC", "first": "time", "lowest": "value", "highest": "value DESC"}


@dataclass(frozen=True)
class Pairing:
    """Conditions on two rows of `EventRows.results`, called `earlier` and `later`."""

    on: exp.Expr
    """The two can be compared."""
    reached: exp.Expr
    """They differ by enough."""


def pairing(rule: rules.Change, rows: EventRows) -> Pairing:
    low, high = ("earlier", "later") if rule.direction == "rise" else ("later", "earlier")
    step = sql("$high - $low", high=column("value", high), low=column("value", low))
    if rule.relative:
        step = sql("CASE WHEN earlier.value > 0 THEN 100 * $step / earlier.value END", step=step)
    amount = values.in_own_unit(rule.by, rows.scale(rule.events), is_difference=True)
    pair = [sql("later.patient = earlier.patient"), sql("later.time > earlier.time")]
    if rule.within:
        later, earlier = (Moment(column("time", side), rows.clock(rule.events)) for side in ("later", "earlier"))
        pair.append(compare(later, "<=", earlier, rule.within))
    reached = sql(f"$step {'>=' if rule.by.inclusive else '>'} $amount", step=rounded(step), amount=amount)
    if rows.can_be_bounded(rule.events):
        signs = {"low": column("comparator", low), "high": column("comparator", high)}
        pair.append(sql("COALESCE($low, '<') LIKE '<%' AND COALESCE($high, '>') LIKE '>%'", **signs))
        template = "$reached OR ($step = $amount AND ($low = '<' OR $high = '>'))"
        reached = sql(template, reached=reached, step=rounded(step), amount=amount, **signs)
    return Pairing(exp.and_(*pair, copy=False), reached)


def _pooling(summary: rules.Summary) -> tuple[str, str]:
    return ("SUM", "total") if summary.statistic == "total" else ("AVG", "mean")


class Measured:
    def __init__(self, parts: Parts, rows: EventRows) -> None:
        self._parts, self._rows = parts, rows

    def results(self, rule: rules.Results) -> exp.Expr:
        rows, sign = self._usable(rule.events, rule.test)
        verdict = values.NumberTest(rule.test, self._rows.scale(rule.events)).decides(column("value"), sign)
        pooled = sql("BOOL_OR($verdict)" if rule.quantifier == "any" else "BOOL_AND($verdict)", verdict=verdict)
        return self._parts.per_patient(rows, pooled, f"whether {rule.quantifier} of them pass", rule.events)

    def number(self, summary: rules.Summary) -> exp.Expr:
        """In the measurement's own unit. A result such as "<10" counts at its bound."""
        rows, _ = self._usable(summary.events)
        pool, what = _pooling(summary)
        rows = self._foremost(rows, summary, _RANKINGS.get(summary.statistic), None)
        return self._parts.per_patient(rows, rounded(sql(f"{pool}(value)")), f"their {what}", summary.events)

    def summary(self, summary: rules.Summary, ranges: tuple[rules.Range, ...]) -> exp.Expr:
        events, parts = summary.events, self._parts
        rows, sign = self._usable(events, ranges)
        test = values.NumberTest(ranges, self._rows.scale(events))
        order = _RANKINGS.get(summary.statistic)
        if sign and order and order.startswith("value"):
            order = order.replace("value", "ROUND(value, 9)") + ", " + order.replace("value", _SIDE)
        decisive = sql("$verdict IS NOT NULL", verdict=test.decides(column("value"), sign)) if sign else None
        rows = self._foremost(rows, summary, order, decisive)
        pool, what = _pooling(summary)
        if not sign:
            return parts.per_patient(rows, test.decides(sql(f"{pool}(value)"), None), f"their {what}, tested", events)
        pooled = select(
            "patient",
            named(sql(f"{pool}(value)"), "value"),
            named(sql(values.POOLED_COMPARATOR), "comparator"),
        )
        verdict, why = test.decides(column("value"), sign), f"their {what}"
        # The exact results alone would understate a total.
        if summary.statistic != "total":
            pooled.select(named(sql("AVG(CASE WHEN comparator IS NULL THEN value END)"), "exact"), copy=False)
            verdict = sql("COALESCE($a, $b)", a=verdict, b=test.decides(column("exact"), None))
            why += ", and that of exact ones"
        rows = parts.add(pooled.from_(table(rows)).group_by("patient"), why, events)
        tested = select("patient", named(verdict, "result")).from_(table(rows))
        why = 'the test. A result such as "<10" counts where it decides'
        return parts.joined(parts.add(tested, why, events), "result")

    def change(self, rule: rules.Change) -> exp.Expr:
        rows, sign = self._usable(rule.events)
        pair = pairing(rule, self._rows)
        exact = "CASE WHEN earlier.comparator IS NULL THEN earlier.time END" if sign else "earlier.time"
        template = f"CASE WHEN BOOL_OR($reached) THEN TRUE WHEN COUNT(DISTINCT {exact}) >= 2 THEN FALSE END"
        pairs = select(column("patient", "earlier"), named(sql(template, reached=pair.reached), "result"))
        pairs.from_(table(rows, "earlier"), copy=False)
        pairs.join(table(rows, "later"), on=pair.on, join_type="left", copy=False)
        pairs.group_by(column("patient", "earlier"), copy=False)
        why = f"each result against each later one, for a {rule.direction}"
        return self._parts.joined(self._parts.add(pairs, why, rule.events), "result")

    def _usable(self, events: rules.Events, test: tuple[rules.Range, ...] = ()) -> tuple[str, exp.Expr | None]:
        """The step with the results, and their comparator if they can have one."""
        per_upper_limit = rules.ULN in rules.units_of(test)
        scale = self._rows.scale(events)
        unit = "multiples of the upper limit" if per_upper_limit else scale.unit if scale else None
        why = "the usable results in the window" + (f", in {unit}" if unit else "")
        step = self._parts.add(self._rows.results(events, per_upper_limit), why, events)
        return step, column("comparator") if self._rows.can_be_bounded(events) else None

    def _foremost(self, rows: str, summary: rules.Summary, order: str | None, among: exp.Expr | None) -> str:
        """Each patient's rows that tie for first place. With no order, all of them."""
        if not order:
            return rows
        ranked = select(exp.Star(), named(sql(f"RANK() OVER (PARTITION BY patient ORDER BY {order})"), "place"))
        ranked.from_(table(rows), copy=False).where(among, copy=False)
        first = select(exp.Star()).from_(ranked.subquery("ranked", copy=False), copy=False).where(sql("place = 1"))
        return self._parts.add(first, f"the {summary.statistic.replace('_', ' ')} results", summary.events)
