"""The five products, as queries over a stored base cohort and one stored `met` column per criterion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from vtharness.compiler.sql import Steps, column, named, select, sql, union_all
from vtharness.contracts.plans import CriterionPlan


@dataclass(frozen=True)
class Product:
    columns: tuple[str, ...]
    order: str


PRODUCTS = {
    "cohort_index": Product(("patient_id", "arm", "index_time"), "patient_id"),
    "criterion_flags": Product(("patient_id", "criterion_id", "met", "passed"), "patient_id, step"),
    "eligibility": Product(("patient_id", "arm", "eligible", "first_failed"), "patient_id"),
    "criterion_counts": Product(("criterion_id", "arm", "n_met", "n_unknown", "n_passed"), "step, arm"),
    "attrition": Product(("step", "criterion_id", "arm", "n_remaining", "n_removed"), "step, arm"),
}

_NO_FLAGS = """SELECT CAST(NULL AS TEXT) AS patient_id, CAST(NULL AS TEXT) AS criterion_id,
    CAST(NULL AS BOOLEAN) AS met, CAST(NULL AS BOOLEAN) AS passed, 0 AS step WHERE FALSE"""
_ELIGIBILITY = """SELECT c.patient_id, c.arm, f.step IS NULL AS eligible, steps.criterion_id AS first_failed
    FROM cohort_index AS c
    LEFT JOIN (SELECT patient_id, MIN(step) AS step FROM criterion_flags WHERE NOT passed GROUP BY patient_id) AS f
        ON f.patient_id = c.patient_id
    LEFT JOIN steps ON steps.step = f.step"""
_COUNTS = """SELECT steps.criterion_id, arms.arm, COALESCE(n.n_met, 0) AS n_met, COALESCE(n.n_unknown, 0) AS n_unknown,
        COALESCE(n.n_passed, 0) AS n_passed, steps.step
    FROM steps CROSS JOIN arms
    LEFT JOIN (
        SELECT f.step, c.arm, COUNT(*) FILTER (WHERE met) AS n_met, COUNT(*) FILTER (WHERE met IS NULL) AS n_unknown,
            COUNT(*) FILTER (WHERE passed) AS n_passed
        FROM criterion_flags AS f JOIN cohort_index AS c ON c.patient_id = f.patient_id GROUP BY f.step, c.arm
    ) AS n ON n.step = steps.step AND n.arm = arms.arm
    WHERE steps.step > 0"""
_ATTRITION = """SELECT steps.step, steps.criterion_id, arms.arm,
        CAST(COALESCE(SUM(n.patients) FILTER (WHERE n.step IS NULL OR n.step > steps.step), 0) AS BIGINT)
            AS n_remaining,
        CAST(COALESCE(SUM(n.patients) FILTER (WHERE n.step = steps.step), 0) AS BIGINT) AS n_removed
    FROM steps CROSS JOIN arms
    LEFT JOIN (
        SELECT e.arm, failed.step, COUNT(*) AS patients
        FROM eligibility AS e LEFT JOIN steps AS failed ON failed.criterion_id = e.first_failed
        GROUP BY e.arm, failed.step
    ) AS n ON n.arm = arms.arm
    GROUP BY steps.step, steps.criterion_id, arms.arm"""


def passed(plan: CriterionPlan, met: exp.Expr | None = None) -> exp.Expr:
    decided = "$met" if plan.id.startswith("I") else "NOT $met"
    unknown = exp.convert(plan.if_unknown == "pass")
    return sql(f"COALESCE({decided}, $unknown)", met=met or column("met"), unknown=unknown)


def compile_products(
    arms: Sequence[str], plans: Sequence[CriterionPlan], cohort: exp.Table, flags: Mapping[str, exp.Table]
) -> dict[str, exp.Expr]:
    """In an order in which each reads only those before it."""
    per_criterion = [
        select(
            "patient_id",
            named(exp.convert(plan.id), "criterion_id"),
            "met",
            named(passed(plan), "passed"),
            named(exp.convert(step), "step"),
        ).from_(flags[plan.id])
        for step, plan in enumerate(plans, start=1)
    ]

    def over_steps(template: str) -> exp.Expr:
        ids = [sql("CAST(NULL AS TEXT)"), *(exp.convert(plan.id) for plan in plans)]
        steps = Steps()
        numbered = exp.values(list(enumerate(ids)), "s", ["step", "criterion_id"])
        steps.add("steps", select(exp.Star()).from_(numbered), "The base cohort, then inclusions, then exclusions")
        steps.add(
            "arms",
            select("arm").from_(exp.values([(arm,) for arm in arms], "a", ["arm"])),
            "Every arm, even an empty one",
        )
        query = sql(template)
        assert isinstance(query, exp.Select)
        return steps.before(query)

    return {
        "cohort_index": select("patient_id", "arm", "index_time").from_(cohort).where(sql("left_out IS NULL")),
        "criterion_flags": union_all(per_criterion) if per_criterion else sql(_NO_FLAGS),
        "eligibility": over_steps(_ELIGIBILITY),
        "criterion_counts": over_steps(_COUNTS),
        "attrition": over_steps(_ATTRITION),
    }
