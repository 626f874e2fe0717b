"""What changed between two states: in the contracts, and for each patient."""

import pyarrow as pa

from vtharness.contracts.study import Changes, Revision, State
from vtharness.report.history import edits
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
    kinds = changed_patients(workspace, earlier.state, later)["change"].value_counts().to_pylist()
    counts = {one["values"]: one["counts"] for one in kinds}
    patients = {kind: counts[kind] for kind in _KINDS if kind in counts}
    return Changes(since=earlier.number, edits=edits(earlier.state.contracts, later.contracts), patients=patients)


def changed_patients(workspace: Workspace, earlier: State, later: State) -> pa.Table:
    """One row per patient and kind of change."""
    for name, state in (("a", earlier), ("b", later)):
        assert state.contracts and state.results
        arms = state.contracts.cohort.arm_names
        workspace.show_products(arms, state.contracts.eligibility.criteria, state.results.cohort, state.results.flags)
        workspace.db.execute(
            f"CREATE OR REPLACE TABLE {name} AS FROM cohort_index JOIN eligibility USING (patient_id, arm)"
        )
    kinds = ", ".join(f"CASE WHEN {holds} THEN '{kind}' END" for kind, holds in _KINDS.items())
    return workspace.db.sql(
        f"""FROM (
            SELECT coalesce(a.patient_id, b.patient_id) AS patient_id, unnest([{kinds}]) AS change,
                a.arm AS arm_before, b.arm AS arm_after,
                a.index_time AS index_time_before, b.index_time AS index_time_after
            FROM a FULL JOIN b ON a.patient_id = b.patient_id
        ) WHERE change IS NOT NULL ORDER BY change, patient_id"""
    ).to_arrow_table()
