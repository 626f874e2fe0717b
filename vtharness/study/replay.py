"""Rebuilds the products from stored contracts, with no reasoner, skill or protocol file."""

from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.study import Contracts, Manifest, Results
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.compute import Computer
from vtharness.study.derive import Progress
from vtharness.study.workspace import Workspace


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
    if differing := [name for name, found in workspace.product_hashes().items() if found != results.hashes[name]]:
        moved = changed_tables(engine, manifest.tables)
        cause = f" These source tables have changed since: {', '.join(moved)}." if moved else ""
        raise VtharnessError(
            f"The replay differs from the record in {', '.join(differing)}.{cause} The study is unchanged."
        )
