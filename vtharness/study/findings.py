"""What a revision shows of its analysis: the findings, and the tables beside the five products."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from vtharness.contracts.estimates import Comparison, Estimate
from vtharness.contracts.findings import Balanced, Compared, Findings
from vtharness.contracts.study import Revision, State
from vtharness.report.estimates import failures
from vtharness.study.workspace import Workspace

TABLES = ("estimates", "diagnostics", "generated_covariates")

_TEXT, _NUMBER, _COUNT = pa.string(), pa.float64(), pa.int64()
_SUBJECT = {"variant": _TEXT, "outcome_id": _TEXT, "subgroup": _TEXT, "arm": _TEXT, "comparator": _TEXT}
_ESTIMATES = {
    **_SUBJECT,
    **{"analysis": _TEXT, "measure": _TEXT, "estimate": _NUMBER, "lower": _NUMBER, "upper": _NUMBER},
    **{"n_patients": _COUNT, "n_events": _COUNT, "person_days": _NUMBER},
    **{"risk_day": _NUMBER, "e_value": _NUMBER, "e_value_limit": _NUMBER},
    **{"not_estimable": _TEXT, "failed_diagnostics": _TEXT},
    **{"calibrated_estimate": _NUMBER, "calibrated_lower": _NUMBER, "calibrated_upper": _NUMBER},
    **{"calibrated_p": _NUMBER, "not_calibrated": _TEXT},
}
_DIAGNOSTICS = {**_SUBJECT, "diagnostic": _TEXT, "value": _NUMBER, "threshold": _NUMBER, "passed": pa.bool_()}
_GENERATED = {
    **dict.fromkeys(("variant", "arm", "comparator", "covariate"), _TEXT),
    **{"n_treated": _COUNT, "n_comparator": _COUNT},
    **{f"mean_{when}_{side}": _NUMBER for when in ("before", "after") for side in ("treated", "comparator")},
    **dict.fromkeys(("smd_before", "smd_after", "coefficient"), _NUMBER),
}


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
    generated = [row for one in (findings.designs if findings else ()) for row in _generated_rows(one)]
    return ({"generated_covariates": _table(generated, _GENERATED)} if generated else {}) | {
        "estimates": _table([row for one in comparisons for row in _rows(one)], _ESTIMATES),
        "diagnostics": _table(diagnostics, _DIAGNOSTICS),
    }


def _table(rows: list[dict[str, Any]], columns: dict[str, pa.DataType]) -> pa.Table:
    # Even with no rows, `from_pylist` would import pandas wherever that is installed.
    return pa.Table.from_pylist(rows, pa.schema(columns)) if rows else pa.Table.from_batches([], pa.schema(columns))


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
                calibration = compared.effects and found is compared.effects.main and compared.effects.calibration
                if calibration and calibration.measure == measure:
                    row |= {f"calibrated_{name}": cell for name, cell in calibration.estimate}
                    row |= {"calibrated_p": calibration.p_value, "not_calibrated": calibration.estimate.not_estimable}
                yield row


def _generated_rows(one: Balanced) -> Iterator[dict[str, Any]]:
    design = one.design
    coefficients = {term.name: term.value for term in design.lasso.kept} if design.lasso else {}
    for row in design.generated.rows if design.generated and not one.subgroup else ():
        pairs: dict[str, Any] = {"n": row.n_patients, "mean_before": row.before, "mean_after": row.after or ()}
        yield (
            dict(one)
            | {"covariate": row.name, "coefficient": coefficients.get(row.name, 0.0) if design.lasso else None}
            | {"smd_before": row.smd_before, "smd_after": row.smd_after if row.after else None}
            | {f"{name}_{side}": cell for name, pair in pairs.items() for side, cell in pair}
        )
