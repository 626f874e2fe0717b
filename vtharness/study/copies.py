"""The readable copies beside study.duckdb. They are written from a revision, and no result rests on them."""

import json

from sqlglot import exp

from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags
from vtharness.compiler.generated import compile_generated
from vtharness.compiler.moments import Dated, compile_values
from vtharness.compiler.products import compile_products
from vtharness.compiler.sql import formatted
from vtharness.contracts import yaml_text
from vtharness.contracts.base import Contract, digest
from vtharness.contracts.plans import CovariatePlan
from vtharness.contracts.study import FORMAT_VERSION, Approval, Branch, Contracts, Revision
from vtharness.report.readback import report
from vtharness.study import findings
from vtharness.study.analyse import follow_up_query
from vtharness.study.workspace import Workspace

REPORT = "report.txt"
PAGE, EXACT_PAGE, SENSITIVITY_PAGE = "report.html", "report-not-for-sharing.html", "sensitivity.html"
COPIES = (
    *(f"contracts/{name}.yaml" for name in Contracts.model_fields),
    *(f"sql/{name}.sql" for name in ("cohort", "criteria", "products", "analysis", "follow_up", "variants")),
    *("sql/covariates.sql", REPORT, "manifest.json"),
    # Written on request, and removed with every change so that none outlives its revision.
    *(PAGE, EXACT_PAGE, SENSITIVITY_PAGE),
)


class _Variants(Contract):
    variants: dict[str, Branch]


def copies(workspace: Workspace, revision: Revision, approval: Approval | None) -> dict[str, str]:
    text = report(revision, approval, findings=findings.shown(workspace, revision, bool(approval)))
    written = {REPORT: text + "\n", "manifest.json": manifest(revision, approval)}
    if contracts := revision.state.contracts:
        parts = dict(contracts) | {"variants": contracts.variants and _Variants(variants=contracts.variants)}
        written |= {f"contracts/{name}.yaml": yaml_text.dump(contract) for name, contract in parts.items() if contract}
        written |= {f"sql/{name}": script for name, script in sql_files(contracts).items()}
        written |= {"sql/variants.sql": _of_variants(contracts)} if contracts.variants else {}
    return written


def sql_files(contracts: Contracts) -> dict[str, str]:
    plans = contracts.eligibility.criteria
    tables = {plan.id: exp.table_(f"{plan.id.lower()}_met") for plan in plans}
    views = compile_products(contracts.cohort.arm_names, plans, exp.table_("candidates"), tables)
    products = "-- candidates is the result of cohort.sql, and each *_met one column of criteria.sql.\n"
    products += "\n".join(f"CREATE VIEW {name} AS\n{formatted(query)}" for name, query in views.items())
    return _of_cohort(contracts) | _of_criteria(contracts) | {"products.sql": products} | _of_analysis(contracts)


def _of_cohort(contracts: Contracts) -> dict[str, str]:
    query = compile_cohort(contracts.cohort, contracts.grounding.bindings)
    return {"cohort.sql": "-- The base cohort is the rows where left_out is null.\n" + formatted(query)}


def _of_criteria(contracts: Contracts) -> dict[str, str]:
    plans = {plan.id: plan for plan in contracts.eligibility.criteria}
    query = compile_flags(plans, contracts.grounding.bindings, contracts.cohort.clock)
    lead = "-- Whether each criterion is met. base_cohort is the result of cohort.sql.\n"
    return {"criteria.sql": lead + formatted(query)}


def _of_analysis(contracts: Contracts) -> dict[str, str]:
    plan = contracts.analysis
    if not plan.variants:
        return {}
    read: dict[str, CovariatePlan | Dated] = {one.id: one for one in (*plan.covariates, *plan.subgroups) if one.rule}
    labels: dict[str, str] = {}
    follow_up = []
    for outcome in plan.outcomes:
        name = outcome.outcome.id
        endings = [labels.setdefault(digest(one), f"{name}_{one.at}") for one in outcome.endings]
        read |= {name: outcome.found_by} | dict(zip(endings, outcome.endings, strict=True))
        details = {f"{name}_detail_{place}": one for place, one in enumerate(outcome.details, start=1)}
        read |= details
        tables = [exp.table_(label.lower()) for label in (name, *endings, *details)]
        follow_up += [
            f"-- {name}, {variant}\n{formatted(follow_up_query(plan, variant, outcome, tables))}"
            for variant in plan.variants
        ]
    statements = compile_values(read, contracts.grounding.bindings, contracts.cohort)
    generated = {}
    if plan.generated:
        query = compile_generated(plan.generated, contracts.grounding.bindings, contracts.cohort.clock)
        lead = "-- Generated covariates. A row with no patient names one. base_cohort is the result of cohort.sql.\n"
        generated["covariates.sql"] = lead + formatted(query)
    return generated | {
        "analysis.sql": "-- Covariates, outcomes, and what ends follow-up. base_cohort is the result of cohort.sql.\n"
        + "\n".join(map(formatted, statements)),
        "follow_up.sql": "-- Time at risk. Each table but the first is one column of analysis.sql, as `value`.\n"
        + "\n".join(follow_up),
    }


def _of_variants(contracts: Contracts) -> str:
    """Of each variant, the statements that differ from the study's, for the primary outcome."""
    parts = ["-- Where each variant's statements differ, for the primary outcome.\n"]
    study = contracts.analysis
    for name, branch in contracts.variants.items():
        own, plan = contracts.of_variant(name), branch.analysis
        files = (_of_cohort(own) if branch.cohort else {}) | (_of_criteria(own) if branch.eligibility else {})
        if plan.primary and (plan.primary, plan.covariates, plan.generated) != (
            study.primary,
            study.covariates,
            study.generated,
        ):
            primary = plan.model_copy(update={"outcomes": (plan.primary,)})
            files |= _of_analysis(own.model_copy(update={"analysis": primary}))
        parts += [f"-- {' '.join(name.split())}: {file}\n{text}" for file, text in files.items()]
    return "\n".join(parts)


def manifest(revision: Revision, approval: Approval | None, **more: object) -> str:
    """It does not hold the time of writing, so the same revision always gives the same bytes."""
    state = revision.state
    content = {
        "study_format": FORMAT_VERSION,
        "revision": revision.number,
        "hash": revision.hash,
        "approved": bool(approval),
        "approved_by": approval.by if approval else None,
        "post_hoc": revision.post_hoc,
        **more,
        "products": state.results.hashes if state.results else None,
        "versions": state.manifest.versions,
        "skills": state.manifest.skills,
        "source_fingerprint": state.manifest.tables,
    }
    if reads := state.manifest.reads:
        content |= {"reads": [one.model_dump(mode="json") for one in reads], "mixed_reads": len(reads) > 1}
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
