"""Tests of an integer column against lists of ids, in the form that DuckDB scans fastest."""

from sqlglot import exp

from vtharness.contracts.marks import SIEVE

_INTEGER_TYPE = "integer_type"
_FEWEST_TO_JOIN = 5
_DIGITS_THAT_FIT = 9


def as_integers(cell: exp.Column, stored: str) -> exp.Expr:
    """Widened, since a listed id that is too large for the column would be an error."""
    read = exp.cast(cell, "BIGINT", copy=False)
    read.meta[_INTEGER_TYPE] = stored
    return read


def tune_lists(tree: exp.Query) -> None:
    """In place. The widening goes where every id fits, since it slows the scan, and long sieves become joins."""
    nodes = list(tree.find_all(exp.In, exp.Cast))
    lists = [node for node in nodes if isinstance(node, exp.In)]
    ids = (one.name.removeprefix("-") for node in lists for one in node.expressions)
    if not any(one.isdigit() and len(one) > _DIGITS_THAT_FIT for one in ids):
        for cast in nodes:
            if cast.meta_get(_INTEGER_TYPE) == "INTEGER":
                cast.replace(cast.this).meta[_INTEGER_TYPE] = "INTEGER"
    for node in lists:
        if node.meta_get(SIEVE) and len(node.expressions) >= _FEWEST_TO_JOIN and (scan := _scan_under(node)):
            _join_in_scan(node, scan)


def _scan_under(sieve: exp.In) -> exp.Select | None:
    """The one whose every row must pass, if it computes nothing but its cells.

    DuckDB would compute a filter or a join's key before the sieve, and so could stumble on a row that nobody wants.
    """
    above = sieve.parent
    while isinstance(above, exp.And):
        above = above.parent
    if not isinstance(above, exp.Where) or not above.parent:
        return None
    origin = above.parent.args["from_"].this
    beside = sieve.find_ancestor(exp.With)
    steps = {step.alias: step.this for step in beside.expressions} if beside else {}
    scan = origin.this if isinstance(origin, exp.Subquery) else steps.get(origin.name)
    if not isinstance(scan, exp.Select):
        return None
    rest = (part for part in scan.iter_expressions() if part.arg_key != "expressions")
    is_plain = all(isinstance(part, exp.From | exp.Join) and not part.find(exp.Func, exp.Query) for part in rest)
    return scan if is_plain else None


def _join_in_scan(sieve: exp.In, scan: exp.Select) -> None:
    """DuckDB applies a join's filter while it scans. Inside the scan, it comes before any cell is read."""
    for cell in scan.selects:
        if cell.alias == sieve.this.name and cell.this.meta_get(_INTEGER_TYPE):
            ids = exp.Array(expressions=[exp.Literal.number(one.name) for one in sieve.expressions])
            listed = exp.Subquery(this=exp.Select(expressions=[exp.Explode(this=ids)]))
            scan.where(exp.In(this=cell.this.copy(), query=listed), copy=False)
            sieve.replace(exp.true())
