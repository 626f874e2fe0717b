"""The rows of an `Events` node: its concepts, inside its window."""

from collections.abc import Callable, Mapping, Sequence

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.bindings import has_field
from vtharness.compiler.context import Context, join_cohort, join_patient
from vtharness.compiler.qualifiers import wanted
from vtharness.compiler.scans import Scans, selected
from vtharness.compiler.sql import column, date_of, every, named, select, some, sql, table, union_all
from vtharness.compiler.windows import Moment, coarsest, covers, from_bound, up_to_bound
from vtharness.contracts.bindings import QUALIFYING
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import OF_THE_KIDNEY, Scale
from vtharness.contracts.plans import Feed, OnsetPlan, RulePlan
from vtharness.contracts.rules import ULN, Events, Range, units_of
from vtharness.contracts.time import Anchor, Clock, Stay, Window

SHOWN = ("end", "encounter", "code", "name", "comparator", "value", "unit", "upper_limit", *QUALIFYING, "source_row")

_HAS_ID = "EXISTS (SELECT 1 FROM $stays AS s WHERE s.patient = e.patient AND s.encounter = e.encounter)"


def stay_events(kind: str) -> Events:
    return Events(concepts=(Concept(domain="encounter", name=kind),))


def by_binding(feeds: Sequence[Feed]) -> list[list[Feed]]:
    """Feeds that one SELECT can serve. Each measurement has its own, for its own units."""
    groups: dict[object, list[Feed]] = {}
    for place, feed in enumerate(feeds):
        groups.setdefault(place if feed.scale else feed.binding, []).append(feed)
    return list(groups.values())


def shown(scans: Scans, feed: Feed, fields: Sequence[str]) -> list[exp.Expr]:
    """The columns that describe a source row to a person."""
    scans.rows(feed.binding, feed.selector, fields)
    cells = (exp.cast(column(field, "e") if field in fields else exp.null(), "TEXT") for field in SHOWN)
    return [named(exp.convert(feed.binding), "binding"), *map(named, cells, SHOWN)]


def _stands_in(feed: Feed) -> bool:
    return bool(feed.scale and feed.scale.stands_in)


class EventRows:
    def __init__(self, plan: RulePlan, scans: Scans, context: Context, clock: Clock) -> None:
        self._plan, self._scans, self._context, self._clock = plan, scans, context, clock

    def moments(self, events: Events, with_end: bool = False) -> exp.Query:
        """`patient`, `time` and, if asked for, `end`. A measurement has an event only where it has a usable number."""

        def finish(feed: Feed, query: exp.Select) -> None:
            query.where(self._usable(feed, query), copy=False)
            if with_end:
                self._scans.rows(feed.binding, feed.selector, ["end"])
                query.select(column("end", "e"), copy=False)

        return self._union(events, finish)

    def results(self, events: Events, per_upper_limit: bool) -> exp.Query:
        """Distinct usable results: `patient`, `time`, `value` and, if any can be bounded, `comparator`."""
        bounded = self.can_be_bounded(events)

        def add_value(feed: Feed, query: exp.Select) -> None:
            assert feed.scale
            # So that one result stored in two units is one row, yet a mean still rounds true to 9 decimals.
            value = sql("ROUND($value, 12)", value=self._value(feed, query, per_upper_limit))
            query.select(named(value, "value"), copy=False)
            if bounded:
                self._scans.rows(feed.binding, feed.selector, ["comparator"])
                query.select(named(values.comparator(feed.scale), "comparator"), copy=False)

        rows = self._union(events, add_value).subquery("results", copy=False)
        return select(exp.Star()).from_(rows, copy=False).where(sql("value IS NOT NULL"), copy=False).distinct()

    def evidence(self, events: Events, fields: Mapping[str, Sequence[str]], test: tuple[Range, ...]) -> exp.Query:
        """The rows themselves, with the fields that each binding can show, and each result's verdict."""
        per_upper_limit = ULN in units_of(test)

        def describe(feed: Feed, query: exp.Select) -> None:
            query.select(*shown(self._scans, feed, fields[feed.binding]), copy=False)
            number = self._value(feed, query, per_upper_limit) if feed.scale else sql("CAST(NULL AS DOUBLE)")
            verdict = sql("CAST(NULL AS BOOLEAN)")
            if test and feed.scale:
                sign = values.comparator(feed.scale) if "comparator" in fields[feed.binding] else None
                verdict = values.NumberTest(test, self.scale(events)).decides(number, sign)
            query.select(named(number, "number"), named(verdict, "verdict"), copy=False)

        return self._union(events, describe)

    def scale(self, events: Events) -> Scale | None:
        """For the units that the protocol uses."""
        return self._plan.supplies_of(events)[0].scale

    def clock(self, events: Events) -> Clock:
        return coarsest([self._scans.bindings[feed.binding].clock for feed in self._plan.feeds_of(events)])

    def can_be_bounded(self, events: Events) -> bool:
        bindings = (self._scans.bindings[feed.binding] for feed in self._plan.feeds_of(events))
        return any(has_field(binding, "comparator") for binding in bindings)

    def dated_on_index_day(self, events: Events) -> list[exp.Select]:
        """Patients with a date-only event that could fall on either side of a timestamp time zero."""
        return [
            select(column("patient", "e"))
            .from_(table(self._scans.rows(feed.binding, feed.selector, ["time"]), "e"))
            .where(selected(feed.selector, "e"), sql("e.time = $day", day=date_of(column("index_time", "e"))))
            for feed in self._plan.feeds_of(events)
            if self._clock == "timestamp" and self._scans.bindings[feed.binding].clock == "date"
        ]

    def _union(self, events: Events, finish: Callable[[Feed, exp.Select], object]) -> exp.Query:
        groups = by_binding(self._plan.feeds_of(events))
        # An onset is sought with no end, and a result from years later must not hide an earlier one.
        yields = not isinstance(self._plan, OnsetPlan)
        recorded = [feeds for feeds in groups if yields and not _stands_in(feeds[0])]
        parts = []
        for feeds in groups:
            query = self._select(events, feeds)
            if _stands_in(feeds[0]):
                for others in recorded:
                    found = self._select(events, others).select(column("patient", "e"), append=False, copy=False)
                    found.where(self._usable(others[0], found), copy=False)
                    query.where(exp.not_(column("patient", "e").isin(query=found)), copy=False)
            finish(feeds[0], query)
            parts.append(query)
        return union_all(parts)

    def _select(self, events: Events, feeds: Sequence[Feed]) -> exp.Select:
        assert events.window, "the eligibility role gives every event a window"
        step = self._scans.rows(feeds[0].binding, feeds[0].selector, ["time"])
        query = select(column("patient", "e"), column("time", "e")).from_(table(step, "e"), copy=False)
        is_wanted = wanted(events, feeds, self._scans, query, self._clock)
        return query.where(every([is_wanted, self._inside(events.window, feeds[0], query)]), copy=False)

    def _usable(self, feed: Feed, query: exp.Select) -> exp.Expr | None:
        return sql("$value IS NOT NULL", value=self._value(feed, query, False)) if feed.scale else None

    def _value(self, feed: Feed, query: exp.Select, per_upper_limit: bool) -> exp.Expr:
        assert feed.scale
        fields = ["value", *(["unit"] * bool(feed.scale.unit)), *(["upper_limit"] * per_upper_limit)]
        self._scans.rows(feed.binding, feed.selector, fields)
        if companion := feed.scale.companion:
            step = self._context.most_recent(companion.concepts[0].name, self.results(companion, False))
            join_patient(query, step, "w", "e")
        if feed.scale.formula in OF_THE_KIDNEY:
            join_patient(query, self._context.person(self._plan.persons, ["age", "sex"]), "p", "e")
        return values.converted(feed.scale, per_upper_limit)

    def _inside(self, window: Window, feed: Feed, query: exp.Select) -> exp.Expr:
        event = Moment(column("time", "e"), self._scans.bindings[feed.binding].clock)
        bounds = []
        if window.start:
            bounds.append(from_bound(event, window.start, self._anchor(window.start.anchor, query)))
        if window.end:
            bounds.append(up_to_bound(event, window.end, self._anchor(window.end.anchor, query)))
        timed = sql("e.time IS NOT NULL")
        if not window.stay:
            return every(bounds or [timed])
        belongs = self._belongs(event, window.stay, feed, query)
        if window.stay.relation == "also":
            return every([timed, some([every(bounds), belongs])])
        return every([timed, *bounds, belongs if window.stay.relation == "during" else exp.not_(belongs)])

    def _anchor(self, anchor: Anchor, query: exp.Select) -> Moment:
        if anchor == "time_zero":
            return Moment(column("index_time", "e"), self._clock)
        if anchor == "landmark_event":
            join_cohort(query, "e")
            return Moment(column("landmark_event", "c"), self._clock)
        return self._stay(anchor, query)[0]

    def _stay(self, kind: str, query: exp.Select) -> tuple[Moment, Moment]:
        step, clock = self._context.covering(kind, self._plan.feeds_of(stay_events(kind)))
        join_patient(query, step, None, "e")
        return Moment(column("time", step), clock), Moment(column("end", step), clock)

    def _belongs(self, event: Moment, stay: Stay, feed: Feed, query: exp.Select) -> exp.Expr:
        """An admission's events are those that name it. Otherwise they are those inside its times."""

        def by_time() -> exp.Expr:
            return sql("COALESCE($inside, FALSE)", inside=covers(*self._stay(stay.encounter, query), event))

        if stay.encounter != "hospital" or not has_field(self._scans.bindings[feed.binding], "encounter"):
            return by_time()
        self._scans.rows(feed.binding, feed.selector, ["encounter"])
        step, _ = self._context.covering("hospital", self._plan.feeds_of(stay_events("hospital")), with_ids=True)
        by_id = sql(_HAS_ID, stays=column(step).this)
        if self._plan.unlinked_by_time:
            return some([by_id, every([sql("e.encounter IS NULL"), by_time()])])
        return by_id
