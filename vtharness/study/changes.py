"""What changed between two states: in the contracts, and for each patient."""

import pyarrow as pa

from vtharness.contracts.study import Changes, Revision, State
from vtharness.report.history import edits
from vtharness.study.tally import is_eligible, with_verdicts
from vtharness.study.workspace import Workspace

_KINDS = {
    "entered the base cohort": "a.patient_id IS NULL",
    "left the base cohort": "b.patient_id IS NULL",
    "changed arm": "a.arm <> b.arm",
    "changed index time": "a.index_time <> b.index_time",
    "became eligible": "b.eligible AND NOT coalesce(a.eligible, FALSE)",
    "ceased to be eligible": "a.eligible AND NOT coalesce(b.eligible, FALSE)",
}


def changes(workspace: Workspace, earlier: Revision | None, later: State) -> Changes:
    if not earlier or not earlier.state.contracts or not later.contracts:
        return Changes()
    counts = ", ".join(f"count(*) FILTER ({holds})" for holds in _KINDS.values())
    (found,) = workspace.rows(f"SELECT {counts} FROM {_paired(workspace, earlier.state, later)}")
    patients = {kind: count for kind, count in zip(_KINDS, found, strict=True) if count}
    return Changes(since=earlier.number, edits=edits(earlier.state.contracts, later.contracts), patients=patients)


def changed_patients(workspace: Workspace, earlier: State, later: State) -> pa.Table:
    """One row per patient and kind of change."""
    kinds = ", ".join(f"CASE WHEN {holds} THEN '{kind}' END" for kind, holds in _KINDS.items())
    return workspace.db.sql(
        f"""FROM (
            SELECT coalesce(a.patient_id, b.patient_id) AS patient_id, unnest([{kinds}]) AS change,
                a.arm AS arm_before, b.arm AS arm_after,
                a.index_time AS index_time_before, b.index_time AS index_time_after
            FROM {_paired(workspace, earlier, later)}
        ) WHERE change IS NOT NULL ORDER BY change, patient_id"""
    ).to_arrow_table()


def _paired(workspace: Workspace, earlier: State, later: State) -> str:
    """Each patient before, as `a`, and after, as `b`."""
    assert earlier.contracts and earlier.results and later.contracts and later.results
    cohort = earlier.results.cohort
    before = earlier.contracts.eligibility.criteria, earlier.results.flags
    after = later.contracts.eligibility.criteria, later.results.flags
    if cohort != later.results.cohort:
        a, b = with_verdicts(workspace, cohort, *before), with_verdicts(workspace, later.results.cohort, *after)
        return f"({a}) AS a FULL JOIN ({b}) AS b ON a.patient_id = b.patient_id"
    # Most revisions keep the base cohort, which then need not be joined to itself.
    a, b = (f"struct_pack(patient_id, arm, index_time, eligible := {is_eligible(*one)})" for one in (before, after))
    return f"(SELECT {a} AS a, {b} AS b {workspace.beside(cohort, [*before[1].values(), *after[1].values()])})"
