"""What changed between two states: in the contracts, and for each patient."""

import pyarrow as pa

from vtharness.contracts.study import Changes, Revision, State
from vtharness.report.history import edits
from vtharness.study.tally import is_eligible, with_verdicts
from vtharness.study.workspace import Workspace

_OF_COHORT = {
    "entered the base cohort": "arm_before IS NULL",
    "left the base cohort": "arm_after IS NULL",
    "changed arm": "arm_before <> arm_after",
    "changed index time": "index_time_before <> index_time_after",
}
_OF_CRITERIA = {
    "became eligible": "is_eligible AND NOT coalesce(was_eligible, FALSE)",
    "ceased to be eligible": "was_eligible AND NOT coalesce(is_eligible, FALSE)",
}


def changes(workspace: Workspace, earlier: Revision | None, later: State) -> Changes:
    if not earlier or not earlier.state.contracts or not later.contracts:
        return Changes()
    kinds, pairs = _compared(workspace, earlier.state, later)
    counts = ", ".join(f"count(*) FILTER ({holds})" for holds in kinds.values())
    (found,) = workspace.rows(f"SELECT {counts} FROM ({pairs})")
    patients = {kind: count for kind, count in zip(kinds, found, strict=True) if count}
    return Changes(since=earlier.number, edits=edits(earlier.state.contracts, later.contracts), patients=patients)


def changed_patients(workspace: Workspace, earlier: State, later: State) -> pa.Table:
    """One row per patient and kind of change."""
    kinds, pairs = _compared(workspace, earlier, later)
    each = ", ".join(f"CASE WHEN {holds} THEN '{kind}' END" for kind, holds in kinds.items())
    return workspace.db.sql(
        f"""FROM (
            SELECT patient_id, unnest([{each}]) AS change, arm_before, arm_after, index_time_before, index_time_after
            FROM ({pairs})
        ) WHERE change IS NOT NULL ORDER BY change, patient_id"""
    ).to_arrow_table()


def _compared(workspace: Workspace, earlier: State, later: State) -> tuple[dict[str, str], str]:
    """The kinds of change that there can be, and a query of each patient before and after."""
    assert earlier.contracts and earlier.results and later.contracts and later.results
    cohort = earlier.results.cohort
    before = earlier.contracts.eligibility.criteria, earlier.results.flags
    after = later.contracts.eligibility.criteria, later.results.flags
    # Most revisions keep the base cohort, which then need not be joined to itself.
    if cohort == later.results.cohort:
        return (
            _OF_CRITERIA,
            f"""SELECT patient_id, arm AS arm_before, arm AS arm_after, index_time AS index_time_before,
                index_time AS index_time_after, {is_eligible(*before)} AS was_eligible,
                {is_eligible(*after)} AS is_eligible
            {workspace.beside(cohort, [*before[1].values(), *after[1].values()])}""",
        )
    return (
        _OF_COHORT | _OF_CRITERIA,
        f"""SELECT patient_id, a.arm AS arm_before, b.arm AS arm_after, a.index_time AS index_time_before,
            b.index_time AS index_time_after, a.eligible AS was_eligible, b.eligible AS is_eligible
        FROM ({with_verdicts(workspace, cohort, *before)}) AS a
        FULL JOIN ({with_verdicts(workspace, later.results.cohort, *after)}) AS b USING (patient_id)""",
    )
