"""Time zero at an event, with the arm assigned around it."""

from collections.abc import Mapping

from sqlglot import exp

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
from vtharness.compiler.flags import compile_flags, keep_labelled
from vtharness.compiler.products import passed
from vtharness.compiler.scans import COHORT
from vtharness.compiler.sql import column, every, identifier, named, rename_steps, select, sql, table, union_all
from vtharness.compiler.windows import Moment, closed_end, compare, from_bound, up_to_bound
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.protocol import AtEvent
from vtharness.contracts.rules import Events

# Of the events that give the arm: the latest up to time zero, else the earliest after it.
_MOMENTS = """SELECT patient, time, MIN(arm) AS arm, MIN(arm) <> MAX(arm) AS two_arms,
        COALESCE(MAX(CASE WHEN by_then THEN used END), MIN(used)) AS assigned_at
    FROM exposures GROUP BY patient, time"""
_FIRST_EVER = """SELECT * FROM (SELECT *, MIN(time) OVER (PARTITION BY patient) AS earliest FROM moments) AS m
    WHERE time = earliest OR earliest IS NULL"""
# Each event stands in for a patient, so that rules compile as they do for the base cohort.
_CANDIDATES = """SELECT ROW_NUMBER() OVER (ORDER BY m.patient, m.time) AS patient, m.patient AS person, m.time, m.arm,
        CAST(m.time AS TIMESTAMP) AS index_time
    FROM $moments AS m"""
_PROVIDED = "provided"
_TIMES = (("time", "index_time"), ("assigned_at", "assigned_at"))


def at_event(entry: Entry, design: AtEvent) -> exp.Select:
    plan, steps = entry.plan, entry.steps
    steps.add("exposures", _around(entry, design, design.anchor) if design.anchor else _own(entry), "Each arm's events")
    moments = steps.add("moments", sql(_MOMENTS), "One row per patient and possible time zero, with its arm")
    if design.which == "first_ever":
        moments = steps.add("earliest", sql(_FIRST_EVER), "Only the first ever")
    barred: list[Reason] = [
        (UNTIMED, sql("m.time IS NULL")),
        *outside(design.period, Moment(column("time", "m"), plan.clock)),
        ("no study treatment around the event", sql("m.arm IS NULL")),
        (TWO_ARMS, sql("m.two_arms")),
    ]
    staged = select(sql("m.*")).from_(table(moments, "m"), copy=False)
    rules = {f"gate{place}": gate for place, gate in enumerate(plan.gates, start=1)}
    passes = [passed(gate, column(label, "j")) for label, gate in rules.items()]
    rules |= {_PROVIDED: plan.provided} if plan.provided else {}
    if rules:
        _judge(entry, moments, barred, rules)
        on = sql("c.person = m.patient AND c.time = m.time")
        staged.join(table(COHORT, "c"), on=on, join_type="left", copy=False)
        staged.join(table("judged", "j"), on=sql("j.patient = c.patient"), join_type="left", copy=False)
    if plan.provided:
        barred.append(("the event does not qualify", exp.not_(passed(plan.provided, column(_PROVIDED, "j")))))
    # An event at which a criterion fails comes second, but leaves nobody out: attrition is to show it.
    stage = stage_of([*barred, *[("", exp.not_(every(passes)))] * bool(passes)])
    steps.add("staged", staged.select(stage, copy=False), "How many conditions each event meets in turn")
    steps.add("chosen", first_of(table("staged"), "stage DESC, time"), "The earliest of those that meet the most")
    times = (named(exp.cast(column(name), "TIMESTAMP"), label) for name, label in _TIMES)
    left_out = named(first_that_holds(barred_at(barred)), "left_out")
    return select("patient", "arm", *times, left_out).from_(table("chosen"), copy=False)


def _own(entry: Entry) -> exp.Query:
    return union_all(
        [
            query.select(entry.time, *_exposure(arm.name, entry.time.this, exp.true()))
            for arm in entry.plan.arms
            for query, _ in entry.rows(arm.events)
        ]
    )


def _exposure(arm: str | None, used: exp.Expr, by_then: exp.Expr) -> list[exp.Expr]:
    cells = {"arm": exp.cast(exp.convert(arm), "TEXT"), "used": exp.cast(used, "TIMESTAMP"), "by_then": by_then}
    return [named(cell, name) for name, cell in cells.items()]


def _around(entry: Entry, design: AtEvent, anchor: Events) -> exp.Query:
    linked = ["encounter"] * design.same_encounter
    anchors = [
        query.select(entry.time, *(column(name, "e") for name in linked)) for query, _ in entry.rows(anchor, linked)
    ]
    entry.steps.add("anchors", union_all(anchors), "Every event that could be time zero")
    zero, window = Moment(column("time", "a"), entry.plan.clock), design.assigned
    parts = [select("patient", "time", *_exposure(None, exp.null(), exp.false())).from_(table("anchors"), copy=False)]
    for arm in entry.plan.arms:
        for query, clock in entry.rows(arm.events, [*linked, *["end"] * bool(window and window.holds)]):
            used = Moment(column("time", "e"), clock)
            tests = [sql("a.patient = e.patient"), sql("e.time IS NOT NULL")]
            tests += [sql("a.encounter = e.encounter")] * design.same_encounter
            if window:
                ended = Moment(closed_end(used.tree, column("end", "e")), clock)
                tests += [from_bound(ended if window.holds else used, window.start, zero)] if window.start else []
                tests += [up_to_bound(ended if window.holds == "end" else used, window.end, zero)] if window.end else []
            query.join(table("anchors", "a"), on=every(tests), copy=False)
            parts.append(query.select(zero.tree.copy(), *_exposure(arm.name, used.tree, compare(used, "<=", zero))))
    return union_all(parts)


def _judge(entry: Entry, moments: str, barred: list[Reason], rules: Mapping[str, CriterionPlan]) -> None:
    """Adds the step `judged`: each rule's truth, with each event that may still qualify as time zero."""
    candidates = sql(_CANDIDATES, moments=identifier(moments))
    assert isinstance(candidates, exp.Select)
    candidates.where(*(exp.not_(holds) for _, holds in barred), copy=False)
    entry.steps.add(COHORT, candidates, "Each of those events, numbered as if it were a patient", materialized=True)
    query = keep_labelled(compile_flags(rules, entry.scans.bindings, entry.plan.clock), rules)
    inner = {step.alias: step for step in query.ctes}
    rename_steps(query, {name: f"at_{name}" for name in inner})
    query.set("with_", None)
    sources = {f"{name}_source" for name in entry.scans.bindings}
    for name, step in inner.items():
        rows = _for_each_candidate(step.this) if name in sources else step.this
        entry.steps.add(f"at_{name}", rows, " ".join(step.comments or ()), bool(step.args.get("materialized")))
    entry.steps.add("judged", query, "What is true at each event")


def _for_each_candidate(source: exp.Select) -> exp.Select:
    cells = (column(name, "c" if name == "patient" else "e") for name in source.named_selects)
    rows = select(*cells).from_(source.subquery("e", copy=False), copy=False)
    return rows.join(table(COHORT, "c"), on=sql("c.person = e.patient"), copy=False)
