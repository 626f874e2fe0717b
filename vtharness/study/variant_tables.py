"""Named variants beside the study's own results: their findings, their cohorts and their attrition."""

from collections.abc import Callable

from sqlglot import exp

from vtharness.compiler.products import compile_products
from vtharness.contracts.base import digest
from vtharness.contracts.findings import Findings
from vtharness.contracts.study import Contracts, Results
from vtharness.study import patients
from vtharness.study.workspace import Workspace, literal

# Each with the order in which it is exported.
VIEWS = {"variant_cohorts": "variant, patient_id", "variant_attrition": "variant, step, arm"}

_ROWS = {
    "variant_cohorts": "patient_id, arm, index_time, eligible, first_failed "
    "FROM cohort_index JOIN eligibility USING (patient_id, arm)",
    "variant_attrition": "step, criterion_id, arm, n_remaining, n_removed FROM attrition",
}


def with_variants(workspace: Workspace, results: Results, variants: dict[str, Results]) -> Results:
    """The study's findings gain those of each variant, under its name."""
    results = results.model_copy(update={"variants": variants})
    if not variants or not (analysed := results.analysed):
        return results
    whole = Findings.model_validate_json(workspace.stored_value(analysed.findings))
    parts = {part: list(cells) for part, cells in whole if isinstance(cells, tuple)}
    for name, one in variants.items():
        own = (
            Findings.model_validate_json(workspace.stored_value(one.analysed.findings)) if one.analysed else Findings()
        )
        for part, cells in parts.items():
            cells += (cell.model_copy(update={"variant": name}) for cell in getattr(own, part))
    whole = whole.model_copy(update={part: tuple(cells) for part, cells in parts.items()})
    if not workspace.recall(key := digest(whole)):
        workspace.remember(key, whole.model_dump_json())
    return results.model_copy(update={"analysed": analysed.model_copy(update={"findings": key})})


def views(contracts: Contracts, results: Results, table: Callable[[str], exp.Table]) -> dict[str, str]:
    """`table` gives a stored result by its key."""
    parts: dict[str, list[str]] = {view: [] for view in VIEWS if results.variants}
    for name, found in results.variants.items():
        plans, flags = contracts.of_variant(name), {one: table(key) for one, key in found.flags.items()}
        products = compile_products(plans.cohort.arm_names, plans.eligibility.criteria, table(found.cohort), flags)
        steps = ", ".join(f"{product} AS ({query.sql('duckdb')})" for product, query in products.items())
        for view, rows in _ROWS.items():
            parts[view].append(f"(WITH {steps} SELECT {literal(name)} AS variant, {rows})")
    return {view: " UNION ALL ".join(queries) for view, queries in parts.items()}


def with_follow_up(own: str, contracts: Contracts, results: Results) -> str:
    """The study's query of follow-up, with each variant's rows under its name."""
    queries = [own]
    for name, found in results.variants.items():
        if found.analysed:
            rows = patients.views(contracts.of_variant(name), found.analysed)["follow_up"]
            queries.append(f"SELECT * REPLACE ({literal(name)} AS variant) FROM ({rows})")
    return " UNION ALL ".join(queries)
