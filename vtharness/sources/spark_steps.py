"""Reshapes a statement so that Spark reads each table once, and joins by hash."""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
from sqlglot import exp

from vtharness.contracts.marks import SOURCE_TABLE

INPUT = "vtharness_input_"
"""Before the name of an input, this makes that of its temporary view."""
_KEY = "patient"


def with_inputs(query: exp.Query, inputs: Mapping[str, pa.Schema]) -> None:
    """As a step, an input is shared like any other."""
    steps = [
        exp.CTE(
            this=exp.select(*map(exp.column, columns.names)).from_(exp.table_(INPUT + name)),
            alias=exp.TableAlias(this=exp.to_identifier(name)),
        )
        for name, columns in inputs.items()
    ]
    if steps:
        query.set("with_", exp.With(expressions=[*steps, *query.ctes]))


def share_steps(query: exp.Query) -> None:
    """Spark would run a step again for each use, unless it is random. Then every use reads one shuffle of it.

    With that shuffle by patient, the joins, groups and windows that follow need none of their own.
    """
    steps = {step.alias: step for step in query.ctes}
    uses = Counter(table.name for table in query.find_all(exp.Table) if SOURCE_TABLE not in table.meta)
    for name, step in steps.items():
        if uses[name] > 1 and step.args.get("materialized") is not False:
            shared = exp.select("*").from_(step.this.subquery("shared", copy=False), copy=False)
            shared.where(exp.LT(this=exp.Rand(), expression=exp.Literal.number(2)), copy=False)
            if _has_key(shared, steps):
                shared.set("distribute", exp.Distribute(expressions=[exp.column(_KEY)]))
            step.set("this", shared)
    for step in query.find_all(exp.CTE):
        step.set("materialized", None)


def _has_key(rows: exp.Expr, steps: Mapping[str, exp.CTE]) -> bool:
    if isinstance(rows, exp.Table):
        return SOURCE_TABLE not in rows.meta and rows.name in steps and _has_key(steps[rows.name].this, steps)
    if isinstance(rows, exp.Subquery | exp.Union):
        return _has_key(rows.this, steps)
    if not isinstance(rows, exp.Select):
        return False
    first = rows.args.get("from_")
    passes_all = first and any(one.is_star and one.text("table") in ("", first.alias_or_name) for one in rows.selects)
    return _KEY in rows.named_selects or bool(first and passes_all and _has_key(first.this, steps))


def as_exists(query: exp.Query) -> None:
    """To tell false from unknown, Spark's IN compares every pair of rows. No statement of ours lists a null."""
    for test in list(query.find_all(exp.In)):
        if listed := test.args.get("query"):
            listed.set("alias", exp.TableAlias(this=exp.to_identifier("listed"), columns=[exp.to_identifier("member")]))
            same = exp.EQ(this=exp.column("member", "listed"), expression=test.this)
            test.replace(exp.Exists(this=exp.select("1").from_(listed, copy=False).where(same, copy=False)))
