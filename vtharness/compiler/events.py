"""The rows of an `Events` node: by their own cells, their sequence, what lies near them, and the window."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler import values
from vtharness.compiler.bindings import has_field
from vtharness.compiler.context import Context, join_patient
from vtharness.compiler.eras import in_sequence
from vtharness.compiler.placing import Placing
from vtharness.compiler.placing import stay_events as stay_events
from vtharness.compiler.qualifiers import wanted
from vtharness.compiler.reach import THE_DAY, Reach
from vtharness.compiler.scans import Scans, selected
from vtharness.compiler.sql import (
    Steps,
    column,
    date_of,
    every,
    named,
    on_clock,
    over,
    select,
    some,
    sql,
    table,
    union_all,
)
from vtharness.compiler.windows import Moment, Span, closed_end, coarsest, compare
from vtharness.contracts.bindings import PREPARED, QUALIFYING
from vtharness.contracts.events import IDENTIFIED_BY, Counted
from vtharness.contracts.grounding import OF_THE_KIDNEY, Scale
from vtharness.contracts.plans import Feed, OnsetPlan, Plan, RulePlan
from vtharness.contracts.rules import ULN, DaysExposed, Events, Near, Range, units_of
from vtharness.contracts.time import Clock, Window

SHOWN = (
    *("end", "encounter", "code", "name", "comparator", "value", "unit", "upper_limit"),
    *(*QUALIFYING, "source_row", PREPARED),
)

_RECORD = "$binding || '|' || CAST(e.time AS TEXT) || '|' || COALESCE(e.source_row, '') || '|' || COALESCE(e.code, '')"


def by_binding(feeds: Sequence[Feed]) -> list[list[Feed]]:
    """Feeds that one SELECT can serve. Each measurement has its own, for its own units."""
    groups: dict[object, list[Feed]] = {}
    for place, feed in enumerate(feeds):
        groups.setdefault(place if feed.scale else feed.binding, []).append(feed)
    return list(groups.values())


def shown(scans: Scans, feed: Feed, fields: Sequence[str]) -> list[exp.Expr]:
    """The columns that describe a source row to a person."""
    scans.also(feed.binding, feed.selector, fields)
    cells = (exp.cast(column(field, "e") if field in fields else exp.null(), "TEXT") for field in SHOWN)
    return [named(exp.convert(feed.binding), "binding"), *map(named, cells, SHOWN)]


def rows_of(
    events: Events, plan: Plan, scans: Scans, steps: Steps, fields: Sequence[str] = ()
) -> list[tuple[exp.Select, Clock]]:
    """Where there is no time zero yet: for each binding, a SELECT of `e.patient` and the clock of `e.time`.

    `e` also has the `fields` asked for, of `end` and `encounter`.
    """
    assert not events.window
    source = EventRows(
        RulePlan(id="", supplies=plan.supplies, periods=plan.periods), scans, Context(scans, steps, "date"), "date"
    )
    return [(over(part, "e", column("patient", "e")), clock) for part, clock in source.unwindowed(events, fields)]


def _needs_the_row(window: Window) -> bool:
    return window.is_around_a_row or window.observed


def _stands_in(feed: Feed) -> bool:
    return bool(feed.scale and feed.scale.stands_in)


@dataclass(frozen=True)
class _Rows:
    """A SELECT of `patient` and `time` from the rows `e` of one binding. An era stands on the rows that begin it."""

    query: exp.Select
    feed: Feed
    span: Span
    is_era: bool

    @property
    def stated_end(self) -> exp.Expr:
        return column("end", "k" if self.is_era else "e")

    def keep(self, condition: exp.Expr) -> None:
        self.query.where(condition, copy=False)


class EventRows:
    def __init__(self, plan: RulePlan, scans: Scans, context: Context, clock: Clock) -> None:
        self._plan, self._scans, self._context, self._clock = plan, scans, context, clock

    def moments(self, events: Events, with_end: bool = False) -> exp.Query:
        """`patient`, `time` and, if asked for, `end`: a row's as the source has it, or an era's."""

        def finish(rows: _Rows) -> None:
            self._usable(rows)
            self._with_fields(rows, ["end"] * with_end)

        return self._union(events, finish)

    def counted(self, events: Events, of: Counted | None) -> exp.Query:
        """`patient`, `time`, and an `item` that is the same for rows that count once."""
        return self._union(
            events, lambda rows: self._usable(rows).select(named(self._item(rows, of), "item"), copy=False)
        )

    def unwindowed(self, events: Events, fields: Sequence[str]) -> list[tuple[exp.Select, Clock]]:
        """For each binding, `patient`, `time` and the `fields`, with their clock."""
        parts = [self._narrowed(events, feeds) for feeds in by_binding(self._plan.feeds_of(events))]
        for rows in parts:
            self._usable(rows)
        return [(self._with_fields(rows, fields), rows.span.start.clock) for rows in parts]

    def clipped(self, exposed: DaysExposed) -> exp.Query:
        """`patient`, and as `time` and `end` the first and last date of each event that lie in the window."""
        window = exposed.spans.window
        assert window

        def clip(rows: _Rows) -> None:
            first, last = self._placing(rows).days(rows.span, window)
            columns = column("patient", "e"), named(first, "time"), named(last, "end")
            self._usable(rows).select(*columns, append=False, copy=False)

        # With no end to the window, a row that still runs would cover days without number.
        return self._union(exposed.spans, clip, may_run_on=bool(window.end))

    def results(self, events: Events, per_upper_limit: bool) -> exp.Query:
        """Distinct usable results: `patient`, `time`, `value` and, if any can be bounded, `comparator`."""
        bounded = self.can_be_bounded(events)

        def add_value(rows: _Rows) -> None:
            feed, query = rows.feed, rows.query
            assert feed.scale
            # So that one result stored in two units is one row, yet a mean still rounds true to 9 decimals.
            value = sql("ROUND($value, 12)", value=self._value(rows, per_upper_limit))
            query.select(named(value, "value"), copy=False)
            if bounded:
                self._scans.also(feed.binding, feed.selector, ["comparator"])
                query.select(named(values.comparator(feed.scale), "comparator"), copy=False)

        rows = self._union(events, add_value).subquery("results", copy=False)
        return select(exp.Star()).from_(rows, copy=False).where(sql("value IS NOT NULL"), copy=False).distinct()

    def evidence(self, events: Events, fields: Mapping[str, Sequence[str]], test: tuple[Range, ...]) -> exp.Query:
        """The rows themselves, with the fields that each binding can show, and each result's verdict."""
        return self._union(events, lambda rows: self._described(rows, fields, test, self.scale(events)))

    def evidence_near(self, events: Events, near: Near, fields: Mapping[str, Sequence[str]]) -> exp.Query:
        """The same for the other events, around any row that only `near` could rule out."""
        alone = events.model_copy(update={"near": ()})
        each = (self._narrowed(alone, feeds) for feeds in by_binding(self._plan.feeds_of(events)))
        found = (others for rows in each for others in self._around(rows, near, events.name)[1])
        return union_all([self._described(others, fields, (), None) for others in found])

    def _described(
        self, rows: _Rows, fields: Mapping[str, Sequence[str]], test: tuple[Range, ...], scale: Scale | None
    ) -> exp.Select:
        feed = rows.feed
        number = self._value(rows, ULN in units_of(test)) if feed.scale else sql("CAST(NULL AS DOUBLE)")
        verdict = sql("CAST(NULL AS BOOLEAN)")
        if test and feed.scale:
            sign = values.comparator(feed.scale) if "comparator" in fields[feed.binding] else None
            verdict = values.NumberTest(test, scale).decides(number, sign)
        era_end = exp.cast(rows.stated_end if rows.is_era else exp.null(), "TEXT")
        computed = named(number, "number"), named(verdict, "verdict"), named(era_end, "era_end")
        return rows.query.select(*shown(self._scans, feed, fields[feed.binding]), *computed, copy=False)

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
            .from_(table(self._scans.rows(feed.binding, feed.selector, ["time"], THE_DAY), "e"))
            .where(selected(feed.selector, "e"), sql("e.time = $day", day=date_of(column("index_time", "e"))))
            for feed in self._plan.feeds_of(events)
            if self._clock == "timestamp" and self._scans.bindings[feed.binding].clock == "date"
        ]

    def _union(self, events: Events, finish: Callable[[_Rows], object], may_run_on: bool = True) -> exp.Query:
        assert events.window, "the eligibility role gives every event a window"
        groups = by_binding(self._plan.feeds_of(events))
        # An onset is sought with no end, and a result from years later must not hide an earlier one.
        yields = not isinstance(self._plan, OnsetPlan)
        recorded = [feeds for feeds in groups if yields and not _stands_in(feeds[0])]
        parts = []
        for feeds in groups:
            rows = self._narrowed(events, feeds, may_run_on)
            if _stands_in(feeds[0]):
                for others in recorded:
                    found = self._usable(self._narrowed(events, others))
                    found.select(column("patient", "e"), append=False, copy=False)
                    rows.keep(exp.not_(column("patient", "e").isin(query=found)))
            finish(rows)
            parts.append(rows.query)
        return union_all(parts)

    def _narrowed(
        self, events: Events, feeds: Sequence[Feed], may_run_on: bool = True, is_inner: bool = False
    ) -> _Rows:
        """Inside `Near`, a window that needs the row is left to `_with_near`."""
        feed = feeds[0]
        window = events.window if events.window and not (is_inner and _needs_the_row(events.window)) else None
        reach = Reach.of(None if events.is_by_sequence else window)
        query = select().from_(table(self._scans.rows(feed.binding, feed.selector, ["time"], reach), "e"), copy=False)
        query.where(wanted(events, feeds, self._scans, query, self._clock), copy=False)
        running = [one for one in feeds if one.cells.endless_count and may_run_on and not events.must_end]
        runs_on = exp.true() if len(running) == len(feeds) else some(selected(one.selector, "e") for one in running)
        runs_on = every([sql('e."end" IS NULL'), runs_on]) if running else exp.false()
        clock = self._scans.bindings[feed.binding].clock
        start, end = column("time", "e"), closed_end(column("time", "e"), column("end", "e"))
        if running:
            end = sql("CASE WHEN NOT $runs_on THEN $end END", runs_on=runs_on, end=end)
        if events.is_by_sequence:
            on = sql("k.patient = e.patient AND k.time = $time", time=on_clock(start, self.clock(events)))
            query.join(table(self._sequence(events), "k"), on=on, copy=False)
        if events.era:
            start, end, clock = column("time", "k"), column("end", "k"), self.clock(events)
        query.select(column("patient", "e"), start.copy(), copy=False)
        rows = _Rows(query, feed, Span(Moment(start, clock), Moment(end, clock)), bool(events.era))
        if events.ongoing:
            zero = Moment(column("index_time", "e"), self._clock)
            rows.keep(some([compare(Moment(rows.stated_end, clock), ">=", zero), runs_on]))
        if window:
            rows.keep(self._inside(rows, window))
        for near in events.near:
            rows.keep(self._with_near(rows, near, events.name))
        return rows

    def _sequence(self, events: Events) -> str:
        whole = events.plain.model_copy(update={"window": None, "ongoing": False})
        parts = [part for part, _ in self.unwindowed(whole, ["end"] * bool(events.era))]
        stem, why = ("eras", "joined into eras") if events.era else ("firsts", "its moments")
        why += ", only the first ever" if events.first_ever else ", only those after a gap" * bool(events.after_gap)
        kept = in_sequence(union_all(parts), events, self.clock(events))
        return self._context.steps.shared(stem, kept, f"{events.name}, in the whole record: {why}")

    def _with_near(self, rows: _Rows, near: Near, name: str) -> exp.Expr:
        """Rows that agree in all that the others are placed by share their verdict."""
        keys, found = self._around(rows, near, name)
        columns = [column(key, "r") for key in keys]
        parts = [one.query.select(*columns, named(self._item(one, near.of), "item"), append=False) for one in found]
        pairs = over(union_all(parts), "pairs", *keys).group_by(*map(column, keys), copy=False)
        pairs.having(sql("COUNT(DISTINCT item) >= $count", count=near.at_least), copy=False)
        step = self._context.steps.shared("near", pairs, f"{name}: those with {near.events.name} around them")
        match = (sql("$key = $own", key=column(key, "n"), own=tree) for key, tree in keys.items())
        has_them = exp.Exists(this=select(exp.convert(1)).from_(table(step, "n")).where(*match))
        return every([sql("e.time IS NOT NULL"), exp.not_(has_them)]) if near.absent else has_them

    def _around(self, rows: _Rows, near: Near, name: str) -> tuple[dict[str, exp.Expr], list[_Rows]]:
        """The cells that make a row `r`, and the other events joined to each `r` that they lie around."""
        window = near.events.window
        assert window
        links = ["encounter"] * near.same_encounter
        keys = {"patient": column("patient", "e"), "time": rows.span.start.tree}
        keys |= {field: column(field, "e") for field in links}
        if any(bound.anchor == "row_end" for bound in window.bounds):
            keys["end"] = rows.span.end.tree
        self._scans.also(rows.feed.binding, rows.feed.selector, links)
        own = rows.query.select(*(named(tree.copy(), key) for key, tree in keys.items()), append=False)
        own.where(sql("e.time IS NOT NULL"), copy=False).distinct(copy=False)
        anchors = self._context.steps.shared("around", own, f"{name}: the moments to look around")
        row = Span(*(Moment(column(field, "r"), rows.span.start.clock) for field in ("time", "end")))
        found = [
            self._narrowed(near.events, one, is_inner=True) for one in by_binding(self._plan.feeds_of(near.events))
        ]
        for others in found:
            self._scans.also(others.feed.binding, others.feed.selector, links)
            same = [sql(f"r.{field} = e.{field}") for field in ("patient", *links)]
            self._usable(others).join(table(anchors, "r"), on=every(same), copy=False)
            if _needs_the_row(window):
                others.keep(self._inside(others, window, row))
        return keys, found

    def _item(self, rows: _Rows, of: Counted | None) -> exp.Expr:
        """What is the same for rows that count once."""
        if of not in IDENTIFIED_BY:
            return date_of(rows.span.start.tree) if of == "days" else rows.span.start.tree.copy()
        self._scans.also(rows.feed.binding, rows.feed.selector, IDENTIFIED_BY[of])
        return sql(_RECORD, binding=rows.feed.binding) if of == "records" else column("code", "e")

    def _placing(self, rows: _Rows, row: Span | None = None) -> Placing:
        return Placing(self._plan, self._scans, self._context, self._clock, rows.query, row)

    def _inside(self, rows: _Rows, window: Window, row: Span | None = None) -> exp.Expr:
        # An era can run through several admissions, so it belongs to one by its times.
        return self._placing(rows, row).inside(rows.span, window, None if rows.is_era else rows.feed)

    def _with_fields(self, rows: _Rows, fields: Sequence[str]) -> exp.Select:
        self._scans.also(rows.feed.binding, rows.feed.selector, fields)
        return rows.query.select(*(rows.stated_end if one == "end" else column(one, "e") for one in fields), copy=False)

    def _usable(self, rows: _Rows) -> exp.Select:
        """A measurement has an event only where it has a usable number."""
        if rows.feed.scale:
            rows.keep(sql("$value IS NOT NULL", value=self._value(rows, False)))
        return rows.query

    def _value(self, rows: _Rows, per_upper_limit: bool) -> exp.Expr:
        feed, query = rows.feed, rows.query
        assert feed.scale
        fields = ["value", *(["unit"] * bool(feed.scale.unit)), *(["upper_limit"] * per_upper_limit)]
        self._scans.also(feed.binding, feed.selector, fields)
        if companion := feed.scale.companion:
            step = self._context.most_recent(companion.concepts[0].name, self.results(companion, False))
            join_patient(query, step, "w", "e")
        if feed.scale.formula in OF_THE_KIDNEY:
            join_patient(query, self._context.person(self._plan.persons, ["age", "sex"]), "p", "e")
        return values.converted(feed.scale, per_upper_limit)
