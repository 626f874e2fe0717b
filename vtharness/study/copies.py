"""The readable copies beside study.duckdb. They are written from a revision and never read back."""

import json

from sqlglot import exp

from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags
from vtharness.compiler.products import compile_products
from vtharness.compiler.sql import formatted
from vtharness.contracts import yaml_text
from vtharness.contracts.study import FORMAT_VERSION, Approval, Contracts, Revision
from vtharness.report.readback import report

COPIES = (
    *(f"contracts/{name}.yaml" for name in Contracts.model_fields),
    *("sql/cohort.sql", "sql/criteria.sql", "sql/products.sql", "report.txt", "manifest.json"),
)


def copies(revision: Revision, approval: Approval | None) -> dict[str, str]:
    written = {"report.txt": report(revision, approval) + "\n", "manifest.json": manifest(revision, approval)}
    if contracts := revision.state.contracts:
        written |= {f"contracts/{name}.yaml": yaml_text.dump(contract) for name, contract in contracts}
        cohort, plans, bindings = contracts.cohort, contracts.eligibility.criteria, contracts.grounding.bindings
        written["sql/cohort.sql"] = "-- The base cohort is the rows where left_out is null.\n" + formatted(
            compile_cohort(cohort, bindings)
        )
        flags = compile_flags({plan.id: plan for plan in plans}, bindings, cohort.clock)
        written["sql/criteria.sql"] = (
            "-- Whether each criterion is met. base_cohort is the result of cohort.sql.\n" + formatted(flags)
        )
        tables = {plan.id: exp.table_(f"{plan.id.lower()}_met") for plan in plans}
        views = compile_products(cohort.arm_names, plans, exp.table_("candidates"), tables)
        written["sql/products.sql"] = (
            "-- candidates is the result of cohort.sql, and each *_met one column of criteria.sql.\n"
            + "\n".join(f"CREATE VIEW {name} AS\n{formatted(query)}" for name, query in views.items())
        )
    return written


def manifest(revision: Revision, approval: Approval | None, **more: object) -> str:
    """It holds no time of its own, so the same revision always gives the same bytes."""
    state = revision.state
    content = {
        "study_format": FORMAT_VERSION,
        "revision": revision.number,
        "hash": revision.hash,
        "approved": bool(approval),
        "approved_by": approval.by if approval else None,
        **more,
        "products": state.results.hashes if state.results else None,
        "versions": state.manifest.versions,
        "skills": state.manifest.skills,
        "source_fingerprint": state.manifest.tables,
    }
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
