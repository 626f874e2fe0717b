"""What a revision shows of its analysis: the findings, and the tables beside the five products."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from vtharness.contracts.estimates import Comparison, Estimate
from vtharness.contracts.findings import Compared, Findings
from vtharness.contracts.study import Revision, State
from vtharness.report.estimates import failures
from vtharness.study.workspace import Workspace

TABLES = ("estimates", "diagnostics")

_TEXT, _NUMBER, _COUNT = pa.string(), pa.float64(), pa.int64()
_SUBJECT = {"variant": _TEXT, "outcome_id": _TEXT, "subgroup": _TEXT, "arm": _TEXT, "comparator": _TEXT}
_ESTIMATES = {
    **_SUBJECT,
    **{"analysis": _TEXT, "measure": _TEXT, "estimate": _NUMBER, "lower": _NUMBER, "upper": _NUMBER},
    **{"n_patients": _COUNT, "n_events": _COUNT, "person_days": _NUMBER},
    **{"risk_day": _NUMBER, "e_value": _NUMBER, "e_value_limit": _NUMBER},
    **{"not_estimable": _TEXT, "failed_diagnostics": _TEXT},
}
_DIAGNOSTICS = {**_SUBJECT, "diagnostic": _TEXT, "value": _NUMBER, "threshold": _NUMBER, "passed": pa.bool_()}


def hides_estimates(revision: Revision, is_approved: bool) -> bool:
    return revision.state.inputs.blind and not is_approved


def shown(workspace: Workspace, revision: Revision, is_approved: bool) -> Findings | None:
    found = stored(workspace, revision.state)
    return found.blinded() if found and hides_estimates(revision, is_approved) else found


def stored(workspace: Workspace, state: State) -> Findings | None:
    analysed = state.results and state.results.analysed
    return Findings.model_validate_json(workspace.stored_value(analysed.findings)) if analysed else None


def tables(findings: Findings | None) -> dict[str, pa.Table]:
    """`estimates` has no rows while they are hidden."""
    comparisons = findings.comparisons if findings else ()
    diagnostics = [
        dict(one) | dict(found) | {"diagnostic": found.name} for one in comparisons for found in one.diagnostics
    ]
    return {
        "estimates": pa.Table.from_pylist([row for one in comparisons for row in _rows(one)], pa.schema(_ESTIMATES)),
        "diagnostics": pa.Table.from_pylist(diagnostics, pa.schema(_DIAGNOSTICS)),
    }


def _rows(compared: Compared) -> Iterator[dict[str, Any]]:
    for analysis in ("crude", "adjusted"):
        found: Comparison | None = getattr(compared.effects, analysis, None)
        if not found:
            continue
        common = dict(compared) | {"analysis": analysis, "failed_diagnostics": failures(compared.failed) or None}
        treated, reference = found.arms.treated, found.arms.comparator
        mirrored = {"arm": compared.comparator, "comparator": compared.arm}
        measures: list[tuple[str, Estimate | None, dict[str, Any]]] = [
            ("hazard_ratio", found.hazard_ratio, dict(treated)),
            ("odds_ratio", found.odds_ratio, dict(treated)),
            ("risk", treated.risk, dict(treated)),
            ("risk", reference.risk, dict(reference) | mirrored),
            ("risk_difference", found.risk_difference, dict(treated)),
            ("risk_ratio", found.risk_ratio, dict(treated)),
        ]
        for measure, estimate, of_arm in measures:
            if estimate:
                row = common | of_arm | dict(estimate) | {"measure": measure}
                row["risk_day"] = found.risk_day if measure.startswith("risk") else None
                if found.e_value and found.e_value.of == measure:
                    row |= {"e_value": found.e_value.estimate, "e_value_limit": found.e_value.limit}
                yield row
