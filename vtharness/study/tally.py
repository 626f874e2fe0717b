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


def is_eligible(plans: Sequence[CriterionPlan], flags: Mapping[str, str]) -> str:
    """A condition on the rows of `Workspace.beside`."""
    passes = (passed(plan, column(column_of(flags[plan.id]))) for plan in plans)
    return " AND ".join(one.sql("duckdb", copy=False) for one in passes) or "TRUE"


def with_verdicts(workspace: Workspace, cohort: str, plans: Sequence[CriterionPlan], flags: Mapping[str, str]) -> str:
    """A query of the base cohort's `patient_id`, `arm`, `index_time` and `eligible`."""
    eligible = is_eligible(plans, flags)
    return f"SELECT patient_id, arm, index_time, {eligible} AS eligible {workspace.beside(cohort, flags.values())}"


def summarise(
    workspace: Workspace, arms: Sequence[str], plans: Sequence[CriterionPlan], cohort: str, flags: Mapping[str, str]
) -> Results:
    cells = [f"{column_of(flags[plan.id])} AS {plan.id}" for plan in plans]
    place = " ".join(f"WHEN {literal(name)} THEN {place}" for place, name in enumerate(sorted(arms)))
    cells += [f"CAST(CASE arm {place} END AS SMALLINT) AS arm", "epoch_us(index_time) AS index_time"]
    patients = workspace.recall(of_patients := f"hash of the patients of {cohort}")
    cells += ["patient_id"] * (not patients)
    query = f"SELECT {', '.join(cells)} {workspace.beside(cohort, flags.values())}"
    rows: Mapping[str, Any] = workspace.db.execute(query).fetchnumpy()
    in_arm = {name: rows["arm"] == sorted(arms).index(name) for name in arms}

    def by_arm(holds: NDArray[Any]) -> dict[str, int]:
        return {name: int(np.count_nonzero(holds & members)) for name, members in in_arm.items()}

    remaining = np.ones(len(rows["arm"]), dtype=bool)
    steps, verdicts, failures = [Step(criterion_id=None, remaining=by_arm(remaining))], {}, {}
    for plan in plans:
        met, unknown = np.ma.filled(rows[plan.id], False), np.ma.getmaskarray(rows[plan.id])
        has_passed = np.where(unknown, plan.if_unknown == "pass", met == plan.id.startswith("I"))
        verdicts[plan.id] = _hash(np.packbits([met, unknown, has_passed]))
        if (fails_first := remaining & ~has_passed).any():
            failures[plan.id] = _hash(np.packbits(fails_first))
        remaining &= has_passed
        counts = {"met": by_arm(met), "unknown": by_arm(unknown), "passed": by_arm(has_passed)}
        steps.append(Step(criterion_id=plan.id, remaining=by_arm(remaining), **counts))

    if not patients:
        workspace.remember(of_patients, patients := sha256("\x1f".join(rows["patient_id"]).encode()).hexdigest())
    in_arms = digest(patients, sorted(arms), _hash(rows["arm"]))
    hashes = {
        "cohort_index": digest(in_arms, _hash(rows["index_time"])),
        "criterion_flags": digest(patients, verdicts),
        "eligibility": digest(in_arms, failures),
        "criterion_counts": digest({one.criterion_id: (one.met, one.unknown, one.passed) for one in steps[1:]}),
        "attrition": digest([(one.criterion_id, one.remaining) for one in steps]),
    }
    reasons = f"SELECT left_out, count(*) FROM {workspace.table(cohort)} WHERE left_out IS NOT NULL GROUP BY ALL"
    notes = {name: FlagNotes.model_validate_json(workspace.recall(one) or "{}") for name, one in flags.items()}
    left_out = dict(sorted(workspace.rows(reasons)))
    return Results(cohort=cohort, flags=dict(flags), left_out=left_out, notes=notes, steps=tuple(steps), hashes=hashes)


def _hash(cells: NDArray[Any]) -> str:
    """The same on a machine of either byte order."""
    return sha256(cells.astype(cells.dtype.newbyteorder("<"), copy=False).tobytes()).hexdigest()
