"""Each product as one statement over the source's tables alone, for an account that can create nothing."""

from sqlglot import exp

from vtharness.compiler.bindings import source_tables
from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags, keep_labelled
from vtharness.compiler.moments import Dated, compile_values
from vtharness.compiler.products import PRODUCTS, compile_products
from vtharness.compiler.scans import COHORT
from vtharness.compiler.sql import Steps, column, named, rename_steps, select, sql, table
from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.contracts.plans import AnalysisPlan, CovariatePlan
from vtharness.contracts.study import Contracts

VALUES = "analysis_values"


def compile_standalone(contracts: Contracts, product: str) -> exp.Select:
    cohort, bindings = contracts.cohort, contracts.grounding.bindings
    steps = _Chain()
    steps.add("entrants", compile_cohort(cohort, bindings), "Everyone who could start follow-up", "cohort")
    members = select(exp.Star()).from_(table("entrants"), copy=False).where(sql("left_out IS NULL"), copy=False)
    steps.add(COHORT, members, "The base cohort", materialized=True)
    query = _values(steps, contracts) if product == VALUES else _product(steps, contracts, product)
    return steps.before(query)


def labelled(plan: AnalysisPlan) -> dict[str, CovariatePlan | Dated]:
    """What the analysis reads of each patient, by the name of its column."""
    found: dict[str, CovariatePlan | Dated] = {one.id: one for one in (*plan.covariates, *plan.subgroups) if one.rule}
    for outcome in plan.outcomes:
        name = outcome.outcome.id
        found[name] = outcome.found_by
        for place, ending in enumerate(outcome.endings, start=1):
            found[f"{name}_{ending.at}" + f"_{place}" * (f"{name}_{ending.at}" in found)] = ending
        found |= {f"{name}_detail_{place}": one for place, one in enumerate(outcome.details, start=1)}
    return found if plan.variants else {}


def _product(steps: "_Chain", contracts: Contracts, product: str) -> exp.Select:
    plans = {plan.id: plan for plan in contracts.eligibility.criteria}
    judged = compile_flags(plans, contracts.grounding.bindings, contracts.cohort.clock)
    steps.add("criteria", keep_labelled(judged, plans), "Whether each criterion is met", "criteria", materialized=True)
    flags = {}
    for name in plans:
        one = select(_patient_id(), named(column(name), "met")).from_(table("criteria"), copy=False)
        flags[name] = table(steps.add(f"{name.lower()}_flags", one, name))
    entrants = select(_patient_id(), "arm", "index_time", "left_out").from_(table("entrants"), copy=False)
    with_ids = table(steps.add("candidates", entrants, "With ids as text"))
    for name, query in compile_products(contracts.cohort.arm_names, list(plans.values()), with_ids, flags).items():
        steps.add(name, query, f"The product {name}", name)
    rows = select(*PRODUCTS[product].columns).from_(table(product), copy=False)
    return rows.order_by(*map(column, PRODUCTS[product].order.split(", ")), copy=False)


def _values(steps: "_Chain", contracts: Contracts) -> exp.Select:
    plans = labelled(contracts.analysis)
    query = select(_patient_id("c")).from_(table(COHORT, "c"), copy=False)
    for place, found in enumerate(compile_values(plans, contracts.grounding.bindings, contracts.cohort), start=1):
        step = steps.add(f"values_{place}", keep_labelled(found, plans), "For the analysis", f"values_{place}")
        query.select(*(column(label, step) for label in found.named_selects if label in plans), copy=False)
        query.join(table(step), on=sql(f"{step}.patient = c.patient"), copy=False)
    values = table(steps.add(VALUES, query, "One row for each patient in the base cohort"))
    return select(*query.named_selects).from_(values, copy=False).order_by(column("patient_id"), copy=False)


def _patient_id(alias: str | None = None) -> exp.Expr:
    return named(sql("CAST($patient AS TEXT)", patient=column("patient", alias)), "patient_id")


class _Chain:
    """Several statements' steps in one flat list, which is what a dialect's translation expects."""

    def __init__(self) -> None:
        self._steps: dict[str, exp.CTE] = {}

    def add(self, name: str, query: exp.Expr, why: str, prefix: str = "", materialized: bool = False) -> str:
        own = list(query.ctes) if isinstance(query, exp.Query) else []
        rename_steps(query, {step.alias: f"{prefix}_{step.alias}" for step in own})
        query.set("with_", None)
        last = Steps()
        last.add(name, query, why, materialized)
        for step in (*own, *last.before(select()).ctes):
            assert step.alias not in self._steps
            self._steps[step.alias] = step
        return name

    def before(self, query: exp.Select) -> exp.Select:
        """With the steps that it needs, none of which may hide a table of the source."""
        needed, kept = _steps_read(query), []
        for name, step in reversed(self._steps.items()):
            if name in needed:
                needed |= _steps_read(step.this)
                kept.append(step)
        query.set("with_", exp.With(expressions=kept[::-1]))
        rename_steps(query, {name: f"our_{name}" for name in source_tables(query) if name in needed})
        return query


def _steps_read(query: exp.Expr) -> set[str]:
    return {one.name for one in query.find_all(exp.Table) if SOURCE_TABLE not in one.meta}
