"""The counts and hashes of the five products, from one pass over the base cohort with its flags side by side."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vtharness.compiler.products import passed
from vtharness.compiler.sql import column
from vtharness.contracts.base import digest
from vtharness.contracts.plans import CriterionPlan
from vtharness.contracts.study import FlagNotes, Results, Step
from vtharness.study.workspace import Workspace, column_of, literal

_PASSED, _MET, _UNKNOWN = 1, 2, 4


def with_verdicts(workspace: Workspace, cohort: str, plans: Sequence[CriterionPlan], flags: Mapping[str, str]) -> str:
    """A query of the base cohort's `patient_id`, `arm`, `index_time` and `eligible`."""
    eligible = " AND ".join(_passes(plan, flags[plan.id]) for plan in plans) or "TRUE"
    return f"SELECT patient_id, arm, index_time, {eligible} AS eligible {workspace.beside(cohort, flags.values())}"


def summarise(
    workspace: Workspace, arms: Sequence[str], plans: Sequence[CriterionPlan], cohort: str, flags: Mapping[str, str]
) -> Results:
    cells = [
        f"CAST(CASE {column_of(key)} WHEN TRUE THEN {_MET} WHEN FALSE THEN 0 ELSE {_UNKNOWN} END "
        f"+ CAST({_passes(plan, key)} AS INT) AS TINYINT) AS {plan.id}"
        for plan in plans
        for key in [flags[plan.id]]
    ]
    place = " ".join(f"WHEN {literal(name)} THEN {place}" for place, name in enumerate(sorted(arms)))
    cells += [f"CAST(CASE arm {place} END AS SMALLINT) AS arm", "epoch_us(index_time) AS index_time", "patient_id"]
    query = f"SELECT {', '.join(cells)} {workspace.beside(cohort, flags.values())} ORDER BY patient_id"
    rows: Mapping[str, Any] = workspace.db.execute(query).fetchnumpy()
    in_arm = {name: rows["arm"] == sorted(arms).index(name) for name in arms}

    def by_arm(holds: NDArray[Any]) -> dict[str, int]:
        return {name: int(np.count_nonzero(holds & members)) for name, members in in_arm.items()}

    remaining = np.ones(len(rows["arm"]), dtype=bool)
    steps, failures = [Step(criterion_id=None, remaining=by_arm(remaining))], {}
    for plan in plans:
        has_passed, met, unknown = (rows[plan.id] & bit > 0 for bit in (_PASSED, _MET, _UNKNOWN))
        if (fails_first := remaining & ~has_passed).any():
            failures[plan.id] = _hash(np.packbits(fails_first))
        remaining &= has_passed
        counts = {"met": by_arm(met), "unknown": by_arm(unknown), "passed": by_arm(has_passed)}
        steps.append(Step(criterion_id=plan.id, remaining=by_arm(remaining), **counts))

    patients = sha256("\x1f".join(rows["patient_id"]).encode()).hexdigest()
    in_arms = digest(patients, sorted(arms), _hash(rows["arm"]))
    hashes = {
        "cohort_index": digest(in_arms, _hash(rows["index_time"])),
        "criterion_flags": digest(patients, {plan.id: _hash(rows[plan.id]) for plan in plans}),
        "eligibility": digest(in_arms, failures),
        "criterion_counts": digest({one.criterion_id: (one.met, one.unknown, one.passed) for one in steps[1:]}),
        "attrition": digest([(one.criterion_id, one.remaining) for one in steps]),
    }
    reasons = f"SELECT left_out, count(*) FROM {workspace.table(cohort)} WHERE left_out IS NOT NULL GROUP BY ALL"
    notes = {name: FlagNotes.model_validate_json(workspace.recall(one) or "{}") for name, one in flags.items()}
    left_out = dict(sorted(workspace.rows(reasons)))
    return Results(cohort=cohort, flags=dict(flags), left_out=left_out, notes=notes, steps=tuple(steps), hashes=hashes)


def _passes(plan: CriterionPlan, key: str) -> str:
    return passed(plan, column(column_of(key))).sql("duckdb", copy=False)


def _hash(cells: NDArray[Any]) -> str:
    """The same on a machine of either byte order."""
    return sha256(cells.astype(cells.dtype.newbyteorder("<"), copy=False).tobytes()).hexdigest()
