"""One patient's explanation, with each part's window and the rows of its kind that do not count."""

from contextlib import closing
from dataclasses import dataclass

from vtharness.compiler.evidence import Leaf, is_score, leaves
from vtharness.compiler.windows import coarsest
from vtharness.contracts import rules
from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.explanation import Explanation, PartEvidence, SourceRow
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.protocol import Design
from vtharness.contracts.time import ANY_TIME, Clock, Window
from vtharness.study import findings, revisions
from vtharness.study.explain import Evidence, entry_rule, explain
from vtharness.study.store import Store
from vtharness.study.workspace import literal


@dataclass(frozen=True)
class Track:
    name: str
    evidence: PartEvidence
    window: Window | None
    clock: Clock
    others: tuple[SourceRow, ...]

    @property
    def rests_on_a_stay(self) -> bool:
        window = self.window
        return bool(window and (window.stay or any(one.anchor in ("hospital", "icu") for one in window.bounds)))


@dataclass(frozen=True)
class Timeline:
    revision: int
    explanation: Explanation
    design: Design
    tracks: dict[str, list[Track]]
    """By criterion, after those of the "arm"."""


def timeline(store: Store, patient_id: str) -> Timeline:
    with store.reading() as workspace:
        revision = revisions.current(workspace)
        contracts, results = revisions.whole(revision)
        cohort, bindings = contracts.cohort, contracts.grounding.bindings
        is_blind = findings.hides_estimates(revision, bool(workspace.approval_of(revision)))
        with closing(workspace.access.connect(revision.state.inputs.source)) as engine:
            found = explain(workspace, engine, contracts, results, revision.state.manifest, patient_id)
            if not (found.entry and found.arm):
                return Timeline(revision.number, found, cohort.time_zero, {})
            member = f"FROM {workspace.table(results.cohort)} WHERE patient_id = {literal(patient_id)}"
            reader = Evidence(engine, contracts, workspace.db.sql(member).to_arrow_table())
            whole_records: dict[str, tuple[SourceRow, ...]] = {}

            def track(plan: CriterionPlan, leaf: Leaf, evidence: PartEvidence) -> Track:
                if is_score(leaf) or not (outer := rules.outer_events(leaf)):
                    return Track(evidence.rule, evidence, None, cohort.clock, ())
                ever = outer[0].plain.model_copy(update={"window": ANY_TIME, "ongoing": False})
                shown = {_identity(row) for row in evidence.rows}
                if (key := digest(ever, plan.feeds_of(ever))) not in whole_records:
                    whole_records[key] = reader.part(plan, rules.Exists(events=ever), None).rows
                others = [row for row in whole_records[key] if _identity(row) not in shown]
                # What follows time zero may be the outcome.
                others = [row for row in others if not is_blind or row.fields["time"] <= str(found.index_time)]
                clocks = [cohort.clock, *(bindings[one.binding].clock for one in plan.feeds_of(outer[0]))]
                return Track(outer[0].name, evidence, outer[0].window, coarsest(clocks), tuple(others))

            tracks = {"arm": [track(*entry_rule(cohort, found.arm), found.entry)]}
            for plan, one in zip(contracts.eligibility.criteria, found.criteria, strict=True):
                tracks[plan.id] = [track(plan, *pair) for pair in zip(leaves(plan.rule), one.parts, strict=True)]
            return Timeline(revision.number, found, cohort.time_zero, tracks)


def one_who_fails(store: Store, criterion: str) -> str:
    """With the fewest other failures, and among those the first by id."""
    with store.reading() as workspace:
        revisions.whole(revisions.current(workspace))
        found = workspace.rows(
            "SELECT patient_id FROM stored.main.criterion_flags WHERE NOT passed GROUP BY patient_id "
            f"HAVING bool_or(criterion_id = {literal(criterion)}) ORDER BY count(*), patient_id LIMIT 1"
        )
    if not found:
        raise InputError(f"No patient fails {criterion}.")
    return str(found[0][0])


def _identity(row: SourceRow) -> tuple[str | None, ...]:
    return (row.table, *(row.fields.get(name) for name in ("time", "code", "name", "value")))
