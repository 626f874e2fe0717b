"""Turns subqueries into joins where PostgreSQL would otherwise run one again for every row."""

from sqlglot import exp

from vtharness.sources.kinds import sources_of
from vtharness.sources.postgres_parts import call, pg


def join_subqueries(tree: exp.Query) -> None:
    """The server itself joins only an IN, EXISTS or NOT EXISTS that a WHERE requires outright."""
    tests = [node for node in tree.find_all(exp.In, exp.Exists) if node.args.get("query") or type(node) is exp.Exists]
    for number, test in enumerate(reversed(tests), start=1):
        outer, alias = test.parent_select, f"matched_{number}"
        assert outer
        if _is_required(test) or isinstance(test.find_ancestor(exp.Join, exp.Select), exp.Join):
            continue
        joined = _of_list(test, alias) if isinstance(test, exp.In) else _of_exists(test.this, alias)
        if joined:
            rows, keys, truth = joined
            on = [pg(":a = :b", a=exp.column(f"key_{place}", alias), b=key) for place, key in enumerate(keys)]
            _name_stars(outer)
            outer.join(rows.subquery(alias, copy=False), on=exp.and_(*on, copy=False), join_type="left", copy=False)
            test.replace(truth)


Joined = tuple[exp.Select, list[exp.Expr], exp.Expr]
"""One row for each key, what the keys must equal, and what stands in for the test."""


def _is_required(test: exp.Expr) -> bool:
    above = test.parent
    while isinstance(above, exp.Paren):
        above = above.parent
    if isinstance(above, exp.Not) and isinstance(test, exp.Exists):
        above = above.parent
    while isinstance(above, exp.And | exp.Paren):
        above = above.parent
    return isinstance(above, exp.Where) and isinstance(above.parent, exp.Select)


def _of_list(test: exp.In, alias: str) -> Joined:
    """The compiler's lists hold no null, and never read the outer row."""
    listed = test.args["query"].copy()
    listed.set("alias", exp.TableAlias(this=exp.to_identifier("listed"), columns=[exp.to_identifier("key_0")]))
    truth = pg("CASE WHEN :x IS NOT NULL THEN :key IS NOT NULL END", x=test.this.copy(), key=exp.column("key_0", alias))
    return exp.select("key_0").distinct().from_(listed, copy=False), [test.this.copy()], truth


def _of_exists(inner: exp.Select, alias: str) -> Joined | None:
    """Rows that must meet more than equalities are gathered into arrays, so each test reads only its own."""
    source, *others = sources_of(inner)
    name, where = source.alias_or_name, inner.args.get("where")

    def is_inner(side: exp.Expr) -> set[bool]:
        return {column.table == name for column in side.find_all(exp.Column)}

    pairs, rest = [], []
    for part in _conjuncts(where.this) if where else []:
        sides = sorted(part.iter_expressions(), key=lambda side: is_inner(side) != {True})
        if isinstance(part, exp.EQ) and [is_inner(side) for side in sides] == [{True}, {False}]:
            pairs.append([side.copy() for side in sides])
        else:
            rest.append(part.copy())
    if others or not pairs:
        return None
    rows = exp.select(*(exp.alias_(own, f"key_{place}") for place, (own, _) in enumerate(pairs)))
    rows.from_(source.copy(), copy=False).group_by(*(own for own, _ in pairs), copy=False)
    truth = pg("(:key IS NOT NULL)", key=exp.column("key_0", alias))
    read = sorted({column.name for part in rest for column in part.find_all(exp.Column) if column.table == name})
    if read:
        for place, column in enumerate(read):
            rows.select(exp.alias_(call("ARRAY_AGG", exp.column(column, name)), f"cells_{place}"), copy=False)
        columns = exp.TableAlias(this=exp.to_identifier(name), columns=[exp.to_identifier(one) for one in read])
        own = exp.Unnest(expressions=[exp.column(f"cells_{place}", alias) for place in range(len(read))], alias=columns)
        truth = exp.Exists(this=exp.select("1").from_(own, copy=False).where(*rest, copy=False))
    elif rest:
        truth = pg("COALESCE(:all, FALSE)", all=exp.and_(truth, *rest))
    return rows, [other for _, other in pairs], truth


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return [*_conjuncts(condition.left), *_conjuncts(condition.right)]
    return [condition]


def _name_stars(query: exp.Select) -> None:
    """So that `*` does not take in the new join's columns."""
    stars = [exp.Column(this=exp.Star(), table=exp.to_identifier(one.alias_or_name)) for one in sources_of(query)]
    columns = (stars if isinstance(one, exp.Star) else [one] for one in query.expressions)
    query.set("expressions", [column for group in columns for column in group])
