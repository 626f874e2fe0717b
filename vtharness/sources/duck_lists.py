"""Tests of an integer column against lists of ids, in the form that DuckDB scans fastest. No result changes."""

from collections.abc import Mapping

from sqlglot import exp

_STORED_AS = "integer type"
_LONG = 5
_DIGITS_THAT_FIT = 9


def as_integers(cell: exp.Column, stored: str) -> exp.Expr:
    """Widened, since a listed id that is too large for the column would be an error."""
    read = exp.cast(cell, "BIGINT", copy=False)
    read.meta[_STORED_AS] = stored
    return read


def tune_lists(tree: exp.Query) -> None:
    """A long list becomes a join, whose filter DuckDB applies inside the scan unless a cast stands between."""
    nodes = list(tree.find_all(exp.In, exp.Cast))
    lists = [node for node in nodes if isinstance(node, exp.In)]
    if all(len(one.name) <= _DIGITS_THAT_FIT for node in lists for one in node.expressions):
        for node in nodes:
            if node.meta_get(_STORED_AS) == "INTEGER":
                node.replace(node.this).meta[_STORED_AS] = "INTEGER"
    steps = {step.alias: step.this for step in tree.ctes}
    for node in lists:
        if len(node.expressions) >= _LONG and _sieves_integers(node, steps):
            ids = exp.Array(expressions=[exp.Literal.number(one.name) for one in node.expressions])
            node.set("expressions", None)
            node.set("query", exp.Subquery(this=exp.Select(expressions=[exp.Explode(this=ids)])))


def _sieves_integers(test: exp.In, steps: Mapping[str, exp.Expr]) -> bool:
    """Whether every row of a scan must pass it, and the cell is one of `as_integers`."""
    above = test.parent
    while isinstance(above, exp.And):
        above = above.parent
    origin = above.parent.args.get("from_") if isinstance(above, exp.Where) and above.parent else None
    if not origin or not isinstance(test.this, exp.Column) or test.this.table not in ("", origin.this.alias):
        return False
    scan = origin.this.this if isinstance(origin.this, exp.Subquery) else steps.get(origin.this.name)
    cells = scan.selects if isinstance(scan, exp.Select) else []
    return any(cell.alias == test.this.name and cell.this.meta_get(_STORED_AS) for cell in cells)
