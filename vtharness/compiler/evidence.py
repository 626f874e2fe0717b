"""The statements behind `explain`: the source rows that each part of a rule reads, for the patients given."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from vtharness.compiler.context import BIRTH_FIELDS, Context, whole
from vtharness.compiler.events import EventRows, shown, stay_events
from vtharness.compiler.scans import Scans, selected
from vtharness.compiler.sql import Steps, column, named, over, select, table, union_all
from vtharness.compiler.windows import Moment, covers
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.grounding import Scale
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.time import ANY_TIME, Clock

Leaf = (
    rules.Compare
    | rules.Exists
    | rules.Results
    | rules.Change
    | rules.Sex
    | rules.InArm
    | rules.InEncounter
    | rules.Observed
)
COUNTED, COMPANION, NEAR, CANDIDATE = "counted", "companion", "near", "candidate"


def leaves(rule: rules.Truth | None) -> list[Leaf]:
    """A score comes before its items."""
    return find(rule, Leaf)  # type: ignore[arg-type]


def is_score(leaf: Leaf) -> bool:
    """It has no rows but those of its items."""
    return isinstance(leaf, rules.Compare) and isinstance(leaf.value, rules.Score)


def _of_events(
    events: rules.Events,
    test: tuple[rules.Range, ...],
    source: EventRows,
    plan: CriterionPlan,
    fields: Mapping[str, Sequence[str]],
) -> exp.Query:
    """Each row has a `role`: it counts, is a formula's second input, lies near another, or may have counted."""
    parts = [(COUNTED, source.evidence(events, fields, test))]
    companions = dict.fromkeys(scale.companion for scale in find(plan.feeds_of(events), Scale) if scale.companion)
    parts += [(COMPANION, source.evidence(one, fields, ())) for one in companions]
    parts += [(NEAR, source.evidence_near(events, near, fields)) for near in events.near]
    if events != events.plain:
        whole_record = {"window": ANY_TIME, "ongoing": False} if events.is_by_sequence else {}
        parts.append((CANDIDATE, source.evidence(events.plain.model_copy(update=whole_record), fields, ())))
    return union_all([over(rows, "part", exp.Star(), named(exp.convert(role), "role")) for role, rows in parts])


def compile_evidence(
    leaf: Leaf, plan: CriterionPlan, bindings: Mapping[str, Binding], fields: Mapping[str, Sequence[str]], clock: Clock
) -> exp.Select:
    scans, steps = Scans(bindings), Steps()
    context = Context(scans, steps, clock)
    stays = [one.encounter for one in find(leaf, rules.InEncounter)]
    stays += [one.encounter for one in find(leaf, rules.StayLength)]
    if events := [one.spans for one in find(leaf, rules.DaysExposed)] or rules.outer_events(leaf):
        test = leaf.test if isinstance(leaf, rules.Results | rules.Compare) else ()
        rows = _of_events(events[0], test, EventRows(plan, scans, context, clock), plan, fields)
    elif stays or isinstance(leaf, rules.Observed):
        parts = []
        for feed in plan.feeds_of(stay_events(stays[0])) if stays else whole(plan.periods):
            start, end = (Moment(column(field, "e"), bindings[feed.binding].clock) for field in ("time", "end"))
            part = select(column("time", "e"), *shown(scans, feed, fields[feed.binding]))
            part.from_(table(scans.rows(feed.binding, feed.selector, ["time", "end"]), "e"), copy=False)
            parts.append(
                part.where(selected(feed.selector, "e"), covers(start, end, Moment(column("index_time", "e"), clock)))
            )
        rows = union_all(parts)
    else:
        facts = ("sex",) if isinstance(leaf, rules.Sex) else BIRTH_FIELDS
        rows = union_all(
            [
                select(named(exp.convert(feed.binding), "binding"), *facts).from_(
                    table(scans.rows(feed.binding, feed.selector, facts))
                )
                for feed in whole(plan.persons)
            ]
        )
        if facts == BIRTH_FIELDS:
            rows = (
                select(exp.Star())
                .from_(rows.subquery("born"))
                .join(table(context.person(plan.persons, ["age"])), join_type="cross")
            )
    query = select(exp.Star()).from_(rows.subquery("evidence", copy=False), copy=False).distinct()
    return scans.steps(of_cohort=True).before(query, steps)
