"""Whether an event lies in its window, and which days of it do."""

from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler.bindings import has_field
from vtharness.compiler.context import Context, join_cohort, join_patient, whole
from vtharness.compiler.scans import Scans
from vtharness.compiler.sql import column, date_of, every, select, some, sql, table
from vtharness.compiler.windows import Edge, Moment, Span, compare, covers, edge, from_bound, up_to_bound
from vtharness.contracts.concepts import Concept
from vtharness.contracts.plans import Feed, RulePlan
from vtharness.contracts.rules import Events
from vtharness.contracts.time import OF_THE_ROW, Anchor, Bound, Clock, Stay, Window

_HAS_ID = "EXISTS (SELECT 1 FROM $stays AS s WHERE s.patient = e.patient AND s.encounter = e.encounter)"


def stay_events(kind: str) -> Events:
    return Events(concepts=(Concept(domain="encounter", name=kind),))


@dataclass(frozen=True)
class Placing:
    """For the row `e` of `query`, which gains the joins that the anchors need. `row` is set inside `Near`."""

    plan: RulePlan
    scans: Scans
    context: Context
    clock: Clock
    query: exp.Select
    row: Span | None = None

    def inside(self, span: Span, window: Window, feed: Feed | None) -> exp.Expr:
        """With no feed, the event names no encounter."""
        timely = self._throughout(span, window) if window.holds == "throughout" else self._in_time(span, window, feed)
        return every([timely, self._is_observed(span, window.ends_observed)]) if window.observed else timely

    def _throughout(self, span: Span, window: Window) -> exp.Expr:
        start, end = window.bounds
        last = self._anchor(end.anchor)
        runs_on = sql("$end IS NULL AND $anchor IS NOT NULL", end=span.end.tree, anchor=last.tree)
        begun = up_to_bound(span.start, start, self._anchor(start.anchor))
        return every([begun, some([runs_on, from_bound(span.end, end, last)])])

    def _is_observed(self, event: Span, to_its_end: bool) -> exp.Expr:
        centre = self.row.start if self.row else self._anchor("time_zero")
        found = []
        for feed in whole(self.plan.periods):
            start, end = (Moment(column(one, "o"), self.scans.bindings[feed.binding].clock) for one in ("time", "end"))
            periods = table(self.scans.rows(feed.binding, feed.selector, ["time", "end"]), "o")
            both = sql("o.patient = e.patient"), covers(start, end, event.start), covers(start, end, centre)
            lasts = [some([sql('o."end" IS NULL'), compare(end, ">=", event.end)])] if to_its_end else []
            found.append(exp.Exists(this=select(exp.convert(1)).from_(periods).where(*both, *lasts)))
        assert found, "the roles ask for observation periods"
        return some(found)

    def _in_time(self, span: Span, window: Window, feed: Feed | None) -> exp.Expr:
        first, last = (span.end if window.holds == "end" else span.start), (span.end if window.holds else span.start)

        def reaches(test: exp.Expr) -> exp.Expr:
            return some([sql("$end IS NULL", end=last.tree), test]) if window.holds == "any_part" else test

        bounds = []
        if window.start:
            bounds.append(reaches(from_bound(last, window.start, self._anchor(window.start.anchor))))
        if window.end:
            bounds.append(up_to_bound(first, window.end, self._anchor(window.end.anchor)))
        if window.holds == "any_part" and window.start:
            bounds.append(self._is_not_empty(window.start, window.end, first.clock))
        timed = [sql("$time IS NOT NULL", time=time) for time in dict.fromkeys((span.start.tree, first.tree))]
        if not window.stay:
            return every([*timed, *bounds] if window.holds else bounds or timed)

        def by_time(stay: Stay) -> exp.Expr:
            held = self._stay(stay.encounter)
            begun = reaches(compare(held.start, "<=", last))
            lasts = some([sql("$end IS NULL", end=held.end.tree), compare(held.end, ">=", first)])
            template = "$start IS NOT NULL AND COALESCE($inside, FALSE)"
            return sql(template, start=held.start.tree, inside=every([begun, lasts]))

        belongs = self._by_id(window.stay, feed)
        if belongs is None:
            belongs = by_time(window.stay)
        elif self.plan.unlinked_by_time:
            belongs = some([belongs, every([sql("e.encounter IS NULL"), by_time(window.stay)])])
        if window.stay.relation == "also":
            return every([*timed, some([every(bounds), belongs])])
        return every([*timed, *bounds, belongs if window.stay.relation == "during" else exp.not_(belongs)])

    def days(self, span: Span, window: Window) -> tuple[exp.Expr, exp.Expr]:
        """The first and last date in the window, of an event that has some part in it."""
        firsts, lasts = [date_of(span.start.tree)], [date_of(span.end.tree)]
        if window.start:
            firsts.append(date_of(self._edge(window.start, span.start.clock, True).tree))
        if window.end:
            end = self._edge(window.end, span.start.clock, False)
            lasts.append(date_of(end.tree if end.inclusive else sql("$end - INTERVAL 1 SECOND", end=end.tree)))
        if window.stay:
            assert window.stay.relation == "during", "the eligibility role refuses the others"
            held = self._stay(window.stay.encounter)
            firsts.append(date_of(held.start.tree))
            lasts.append(date_of(held.end.tree))
        # Both functions pass over a null, which here is an end that is open.
        return exp.func("GREATEST", *firsts, dialect="duckdb"), exp.func("LEAST", *lasts, dialect="duckdb")

    def _is_not_empty(self, start: Bound, end: Bound | None, clock: Clock) -> exp.Expr:
        """A long event reaches over both bounds of a window that ends before it starts, or has no anchor."""
        first = self._edge(start, clock, True)
        if not end:
            return sql("$first IS NOT NULL", first=first.tree)
        last = self._edge(end, clock, False)
        return sql(f"$first <{'=' * (first.inclusive and last.inclusive)} $last", first=first.tree, last=last.tree)

    def _edge(self, bound: Bound, clock: Clock, is_start: bool) -> Edge:
        return edge(bound, self._anchor(bound.anchor), clock, is_start)

    def _anchor(self, anchor: Anchor) -> Moment:
        if anchor == "time_zero":
            return Moment(column("index_time", "e"), self.clock)
        if anchor == "landmark_event":
            join_cohort(self.query, "e")
            return Moment(column("landmark_event", "c"), self.clock)
        if anchor in OF_THE_ROW:
            assert self.row, "the roles refuse this anchor outside `Near`"
            return self.row.start if anchor == "row" else self.row.end
        return self._stay(anchor).start

    def _stay(self, kind: str) -> Span:
        step, clock = self.context.covering(kind, self.plan.feeds_of(stay_events(kind)))
        join_patient(self.query, step, None, "e")
        return Span(Moment(column("time", step), clock), Moment(column("end", step), clock))

    def _by_id(self, stay: Stay, feed: Feed | None) -> exp.Expr | None:
        """An admission's events are those that name it. None where they are those inside its times."""
        if stay.encounter != "hospital" or not feed or not has_field(self.scans.bindings[feed.binding], "encounter"):
            return None
        self.scans.also(feed.binding, feed.selector, ["encounter"])
        step, _ = self.context.covering("hospital", self.plan.feeds_of(stay_events("hospital")), with_ids=True)
        return sql(_HAS_ID, stays=column(step).this)
