"""Reshapes a statement so that Spark reads each table once, and joins by hash."""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa
from sqlglot import exp

from vtharness.contracts.marks import SOURCE_TABLE
from vtharness.sources.kinds import Outputs, infer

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
    uses = Counter(table.name for table in query.find_all(exp.Table) if SOURCE_TABLE not in table.meta)
    outputs: dict[str, Outputs] = {}
    for step in query.ctes:
        outputs[step.alias] = infer(step.this, outputs)
        if uses[step.alias] > 1 and step.args.get("materialized") is not False:
            step.set("this", _shared(step, [name for name, _ in outputs[step.alias]]))
    for step in query.find_all(exp.CTE):
        step.set("materialized", None)


def _shared(step: exp.CTE, columns: list[str]) -> exp.Select:
    rows, key = exp.select("*").from_(step.this.subquery("shared", copy=False), copy=False), exp.column(_KEY)
    rows.where(exp.LT(this=exp.Rand(), expression=exp.Literal.number(2)), copy=False)
    if _KEY in columns:
        rows.set("distribute", exp.Distribute(expressions=[key]))
    if step.args.get("materialized") and columns[:1] == [_KEY]:
        # Spark drops a shuffle by the key of the join before it, and would then repeat that join for each use.
        disguised = exp.Greatest(this=key.copy(), expressions=[key.copy()]).as_(_KEY)
        rows.set("expressions", [disguised, exp.Star(except_=[key.copy()])])
    return rows


def as_exists(query: exp.Query) -> None:
    """To tell false from unknown, Spark's IN compares every pair of rows. No statement of ours lists a null."""
    for test in list(query.find_all(exp.In)):
        if listed := test.args.get("query"):
            listed.set("alias", exp.TableAlias(this=exp.to_identifier("listed"), columns=[exp.to_identifier("member")]))
            same = exp.EQ(this=exp.column("member", "listed"), expression=test.this)
            test.replace(exp.Exists(this=exp.select("1").from_(listed, copy=False).where(same, copy=False)))
