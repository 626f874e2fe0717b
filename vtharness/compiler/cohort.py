"""One statement that finds every candidate patient's arm and time zero, or the reason to leave them out."""

from collections.abc import Mapping

from sqlglot import exp

from vtharness.compiler.at_event import at_event
from vtharness.compiler.context import whole
from vtharness.compiler.entry import (
    TWO_ARMS,
    UNTIMED,
    Entry,
    Reason,
    barred_at,
    first_of,
    first_that_holds,
    outside,
    stage_of,
)
from vtharness.compiler.sql import column, count_true, every, named, select, shifted, sql, table, union_all
from vtharness.compiler.windows import Moment, compare, covers
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.plans import CohortPlan
from vtharness.contracts.protocol import AtEvent, FirstUse, Landmark
from vtharness.contracts.rules import Events
from vtharness.contracts.time import Clock

_MOMENTS = "SELECT patient, time, MIN(arm) AS arm, $two_arms AS two_arms FROM exposures GROUP BY patient, time"
_SAME_DAY = """MIN(MIN(arm)) OVER (PARTITION BY patient, CAST(time AS DATE))
    <> MAX(MAX(arm)) OVER (PARTITION BY patient, CAST(time AS DATE))"""


def compile_cohort(plan: CohortPlan, bindings: Mapping[str, Binding]) -> exp.Select:
    """`patient`, `arm`, `index_time`, `left_out` (null for a member), and `landmark_event` or `assigned_at`."""
    cohort = _Cohort(plan, bindings)
    match design := plan.time_zero:
        case FirstUse():
            return cohort.statement(cohort.first_use(design))
        case Landmark():
            return cohort.statement(cohort.landmark(design))
        case AtEvent():
            return cohort.statement(at_event(cohort, design))


class _Cohort(Entry):
    def first_use(self, design: FirstUse) -> exp.Select:
        clock = self.plan.clock
        exposures = [
            query.select(self.time, named(exp.convert(arm.name), "arm"))
            for arm in self.plan.arms
            for query, _ in self.rows(arm.events)
        ]
        self.steps.add("exposures", union_all(exposures), "Every event of every arm")
        if design.washout:
            moments = sql(_MOMENTS, two_arms=sql(_SAME_DAY if design.tie == "day" else "MIN(arm) <> MAX(arm)"))
            self.steps.add("moments", moments, "One row per patient and moment")
        else:
            self._first_moments(design)
        zero = Moment(column("time", "m"), clock)
        barred: list[Reason] = [(UNTIMED, sql("m.time IS NULL")), *outside(design.period, zero)]
        ranked = select(sql("m.*")).from_(table("moments", "m"), copy=False)
        if design.prior_observation:
            self._observation_starts()
            began = compare(Moment(column("began", "o"), "date"), "<=", zero, -design.prior_observation)
            barred.append(("too little prior observation", sql("NOT COALESCE($began, FALSE)", began=began)))
            ranked.join(
                table("observed", "o"),
                on=sql("o.patient = m.patient AND o.time = m.time"),
                join_type="left",
                copy=False,
            )
        if design.washout:
            previous = Moment(sql("LAG(m.time) OVER (PARTITION BY m.patient ORDER BY m.time)"), clock)
            barred.append(("a study treatment in the washout", compare(previous, ">=", zero, -design.washout)))
        staged = ranked.select(stage_of(barred), copy=False)
        chosen = self.steps.add("staged", staged, "How many conditions each moment meets")
        if design.washout:
            earliest = first_of(table(chosen), "stage DESC, time")
            chosen = self.steps.add("chosen", earliest, "The earliest moment that qualifies")
        left_out = first_that_holds([*barred_at(barred), (TWO_ARMS, column("two_arms"))])
        index_time = named(sql("CAST(time AS TIMESTAMP)"), "index_time")
        return select("patient", "arm", index_time, named(left_out, "left_out")).from_(table(chosen), copy=False)

    def _first_moments(self, design: FirstUse) -> None:
        """With no washout only the first moment counts, and one grouping by patient finds it."""
        starts = {arm.name: f"start_{place}" for place, arm in enumerate(self.plan.arms, start=1)}
        firsts = select("patient", named(sql("MIN(time)"), "time")).from_(table("exposures"), copy=False)
        for arm, start in starts.items():
            firsts.select(named(sql("MIN(CASE WHEN arm = $arm THEN time END)", arm=arm), start), copy=False)
        self.steps.add("firsts", firsts.group_by("patient", copy=False), "Each patient's first event, and each arm's")
        is_first = [(arm, sql("$start = time", start=column(start))) for arm, start in starts.items()]
        tie = "CAST($start AS DATE) = CAST(time AS DATE)" if design.tie == "day" else "$start = time"
        two_arms = sql("$arms > 1", arms=count_true(sql(tie, start=column(start)) for start in starts.values()))
        moments = select("patient", "time", named(first_that_holds(is_first), "arm"), named(two_arms, "two_arms"))
        self.steps.add("moments", moments.from_(table("firsts"), copy=False), "The first ever, with its arm")

    def landmark(self, design: Landmark) -> exp.Select:
        anchors = [query.select(self.time) for query, _ in self.rows(design.anchor)]
        first = sql("CAST(MIN(time) AS TIMESTAMP)")
        anchored = select(
            "patient", named(first, "landmark_event"), named(shifted(first.copy(), design.after), "index_time")
        )
        anchored.from_(union_all(anchors).subquery("anchors", copy=False), copy=False).group_by("patient", copy=False)
        self.steps.add("anchored", anchored, "Each patient's first anchor event, and time zero after it")
        start, zero = (Moment(column(name, "a"), self.plan.clock) for name in ("landmark_event", "index_time"))

        def up_to_zero(events: Events, since: Moment | None) -> list[tuple[exp.Select, Clock]]:
            found = []
            for query, clock in self.rows(events):
                event = Moment(column("time", "e"), clock)
                query.join(table("anchored", "a"), on=sql("a.patient = e.patient"), copy=False)
                query.where(compare(event, ">=", since) if since else None, compare(event, "<=", zero), copy=False)
                found.append((query, clock))
            return found

        treated = [
            query.select(named(exp.convert(arm.name), "arm"))
            for arm in self.plan.arms
            for query, _ in up_to_zero(arm.events, start)
        ]
        arms = select("patient", named(sql("MIN(arm)"), "arm"), named(sql("MIN(arm) <> MAX(arm)"), "two_arms"))
        arms.from_(union_all(treated).subquery("exposures", copy=False), copy=False).group_by("patient", copy=False)
        self.steps.add("treated", arms, "The arms with an event from the anchor to time zero, both included")
        deaths = []
        for query, clock in up_to_zero(Events(concepts=(DEATH,)), None):
            unsure = clock == "date" and self.plan.clock == "timestamp"
            earlier = compare(Moment(column("time", "e"), clock), "<", zero) if unsure else exp.true()
            deaths.append(query.select(named(earlier, "certain")))
        died = select("patient", named(sql("BOOL_OR(certain)"), "certain"))
        died.from_(union_all(deaths).subquery("deaths", copy=False), copy=False).group_by("patient", copy=False)
        self.steps.add("died", died, "Patients known to have died by time zero")
        left_out = first_that_holds(
            [
                (UNTIMED, sql("a.index_time IS NULL")),
                *outside(design.period, start),
                ("died by time zero", sql("d.certain")),
                ("died on the day of time zero, at an unrecorded hour", sql("NOT d.certain")),
                ("no study treatment by time zero", sql("t.arm IS NULL")),
                (TWO_ARMS, sql("t.two_arms")),
            ]
        )
        query = select(
            *map(sql, ("a.patient", "t.arm", "a.index_time", "a.landmark_event")), named(left_out, "left_out")
        )
        query.from_(table("anchored", "a"), copy=False)
        for step, alias in (("treated", "t"), ("died", "d")):
            query.join(table(step, alias), on=sql(f"{alias}.patient = a.patient"), join_type="left", copy=False)
        return query

    def _observation_starts(self) -> None:
        parts = []
        for feed in whole(self.plan.periods):
            clock = self.scans.bindings[feed.binding].clock
            start, end = (Moment(column(field, "o"), clock) for field in ("time", "end"))
            part = select(sql("m.patient"), sql("m.time"), named(sql("o.time"), "began")).from_(table("moments", "m"))
            inside = every(
                [sql("o.patient = m.patient"), covers(start, end, Moment(column("time", "m"), self.plan.clock))]
            )
            parts.append(
                part.join(table(self.scans.rows(feed.binding, feed.selector, ["time", "end"]), "o"), on=inside)
            )
        latest = select("patient", "time", named(sql("MAX(began)"), "began"))
        latest.from_(union_all(parts).subquery("periods", copy=False), copy=False).group_by(
            "patient", "time", copy=False
        )
        self.steps.add("observed", latest, "When the observation period that covers each moment began")
