"""Rebuilds the products and estimates from stored contracts, with no reasoner, skill or protocol file."""

from math import isclose

from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.findings import Findings
from vtharness.contracts.study import Contracts, Manifest, Results
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.analyse import Analyst, read_source
from vtharness.study.compute import Computer
from vtharness.study.derive import Progress
from vtharness.study.workspace import Workspace

# Another machine's linear algebra may differ in the last digits.
_TOLERANCE = 1e-6


def replay(
    workspace: Workspace, engine: Engine, contracts: Contracts, results: Results, manifest: Manifest, progress: Progress
) -> None:
    """Leaves the rebuilt results in the workspace under their recorded keys, or raises if they differ."""
    workspace.stop_reusing()
    computer, plans = Computer(engine, workspace, contracts.grounding.bindings), contracts.eligibility.criteria
    progress("Building the base cohort")
    computer.cohort(contracts.cohort, results.cohort)
    progress("Assessing eligibility")
    computer.flags(results.cohort, contracts.cohort, {results.flags[plan.id]: plan for plan in plans})
    workspace.show_products(contracts.cohort.arm_names, plans, results.cohort, results.flags)
    differing = [name for name, found in workspace.product_hashes().items() if found != results.hashes[name]]
    if not differing and results.analysed:
        progress("Following patients up, and estimating effects")
        differing = _differences_in_analysis(workspace, computer, contracts, results)
    if differing:
        moved = changed_tables(engine, manifest.tables)
        cause = f" These source tables have changed since: {', '.join(moved)}." if moved else ""
        raise VtharnessError(
            f"The replay differs from the record in {', '.join(differing)}.{cause} The study is unchanged."
        )


def _differences_in_analysis(
    workspace: Workspace, computer: Computer, contracts: Contracts, results: Results
) -> list[str]:
    recorded, plan = results.analysed, contracts.analysis
    assert recorded
    before = _numbers(workspace, recorded.findings)
    read_source(computer, contracts.cohort, results.cohort, plan, recorded)
    criteria = contracts.eligibility.criteria
    again = Analyst(workspace, contracts.cohort.arm_names, criteria, results, plan, recorded).analyse()
    after = _numbers(workspace, again.findings)
    is_same = len(before) == len(after) and all(
        isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE) for one, other in zip(before, after, strict=True)
    )
    return [name for name, found in again.hashes.items() if found != recorded.hashes[name]] + ["estimates"] * (
        not is_same
    )


def _numbers(workspace: Workspace, key: str) -> list[float]:
    comparisons = Findings.model_validate_json(workspace.stored_value(key)).comparisons
    both = [part for one in comparisons if one.effects for part in (one.effects.crude, one.effects.adjusted) if part]
    estimates = [
        found
        for part in both
        for found in (part.hazard_ratio, part.odds_ratio, part.risk_ratio, part.risk_difference)
        if found
    ]
    return [cell for one in estimates for cell in (one.estimate, one.lower, one.upper) if cell is not None]
