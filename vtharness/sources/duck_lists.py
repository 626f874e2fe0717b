"""Tests of an integer column against lists of ids, in the form that DuckDB scans fastest."""

from sqlglot import exp

from vtharness.contracts.marks import SIEVE

_READ_AS_INTEGERS = "integers"
_FEWEST_TO_JOIN = 5


def as_integers(cell: exp.Column) -> exp.Expr:
    """Widened, since a listed id that is too large for the column would be an error."""
    read = exp.cast(cell, "BIGINT", copy=False)
    read.meta[_READ_AS_INTEGERS] = True
    return read


def join_sieves(tree: exp.Query) -> None:
    for test in list(tree.find_all(exp.In)):
        if test.meta_get(SIEVE) and len(test.expressions) >= _FEWEST_TO_JOIN and (scan := _scan_under(test)):
            _join_in_scan(test, scan)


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
    """On the bare column, DuckDB applies a join's filter as it scans, and before any other cell is read."""
    for cell in scan.selects:
        if cell.alias == sieve.this.name and cell.this.meta_get(_READ_AS_INTEGERS):
            ids = exp.Array(expressions=[exp.Literal.number(one.name) for one in sieve.expressions])
            listed = exp.Subquery(this=exp.Select(expressions=[exp.Explode(this=ids)]))
            scan.where(exp.In(this=cell.this.this.copy(), query=listed), copy=False)
            sieve.replace(exp.true())
