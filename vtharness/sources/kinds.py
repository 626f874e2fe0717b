"""Which kind of value each node of a compiled tree has in DuckDB, for dialects that convert less freely."""

from collections.abc import Iterable, Mapping
from typing import Literal, cast

from sqlglot import exp

Kind = Literal["text", "double", "decimal", "whole", "timestamp", "date", "interval", "boolean"]
NUMBERS = ("double", "decimal", "whole")

_KIND = "kind"
_WIDEST_FIRST: tuple[Kind, ...] = ("text", "double", "decimal", "whole", "timestamp", "date", "interval", "boolean")
_FIXED: dict[Kind, tuple[type, ...]] = {
    "boolean": (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.RegexpLike, exp.Contains),
    "text": (
        *(exp.Lower, exp.Upper, exp.Trim, exp.Left, exp.Right, exp.Substring, exp.Concat, exp.DPipe, exp.Replace),
        *(exp.SplitPart, exp.RegexpExtract, exp.RegexpReplace),
    ),
    "whole": (
        *(exp.Count, exp.Rank, exp.RowNumber, exp.Length, exp.StrPosition, exp.DateDiff),
        *(exp.Year, exp.Month, exp.Day),
    ),
    "double": (exp.Avg, exp.Pow),
    "date": (exp.DateStrToDate,),
    "interval": (exp.Interval,),
}
_AS_THEIR_OPERAND = (
    *(exp.Paren, exp.Alias, exp.Neg, exp.Abs, exp.Round, exp.Nullif, exp.Window, exp.Filter),
    *(exp.Min, exp.Max, exp.Sum, exp.Lag, exp.LogicalOr, exp.LogicalAnd),
)


def of_type(to: exp.DataType) -> Kind | None:
    types: dict[Kind, Iterable[exp.DType]] = {
        "text": exp.DataType.TEXT_TYPES,
        "double": exp.DataType.FLOAT_TYPES,
        "decimal": exp.DataType.REAL_TYPES,
        "whole": exp.DataType.INTEGER_TYPES,
        "date": [exp.DType.DATE],
        "timestamp": exp.DataType.TEMPORAL_TYPES - {exp.DType.TIME, exp.DType.TIMETZ},
        "interval": [exp.DType.INTERVAL],
        "boolean": [exp.DType.BOOLEAN],
    }
    return next((kind for kind, members in types.items() if to.this in members), None)


def marked(node: exp.Expr, kind: Kind | None) -> exp.Expr:
    node.meta[_KIND] = kind
    return node


def kind_of(node: exp.Expr | None) -> Kind | None:
    """After `infer`. None where it is not known, as for a null or a source's column with no catalog."""
    return cast(Kind | None, node.meta_get(_KIND)) if node else None


def widest(kinds: Iterable[Kind | None]) -> Kind | None:
    found = set(kinds)
    return next((kind for kind in _WIDEST_FIRST if kind in found), None)


Outputs = list[tuple[str, Kind | None]]


def infer(query: exp.Expr, tables: Mapping[str, Outputs], outer: Mapping[str, Outputs] = {}) -> Outputs:
    """Marks every node that is not `marked` yet, and gives the query's columns."""
    if steps := query.args.get("with_"):
        tables = dict(tables)
        for step in steps.expressions:
            tables[step.alias] = infer(step.this, tables)
    if isinstance(query, exp.Subquery):
        return infer(query.this, tables, outer)
    if isinstance(query, exp.SetOperation):
        sides = zip(infer(query.left, tables, outer), infer(query.right, tables, outer), strict=False)
        return [(name, widest([left, right])) for (name, left), (_, right) in sides]
    own = {source.alias_or_name: _outputs(source, tables) for source in sources_of(query)}
    scope = own | {alias: columns for alias, columns in outer.items() if alias not in own}
    parts = [part for part in query.iter_expressions() if not isinstance(part, exp.With | exp.From | exp.Join)]
    parts += [join.args["on"] for join in query.args.get("joins") or [] if join.args.get("on")]
    for part in parts:
        for node in reversed(list(part.dfs(prune=lambda one: _KIND in one.meta or isinstance(one, exp.Query)))):
            if isinstance(node, exp.Query):
                infer(node, tables, scope)
            elif _KIND not in node.meta:
                marked(node, _of_column(node, scope) if isinstance(node, exp.Column) else _of_node(node))
    outputs: Outputs = []
    for one in query.expressions:
        if one.is_star:
            outputs += [column for alias in own if one.text("table") in ("", alias) for column in own[alias]]
        else:
            outputs.append((one.alias_or_name, kind_of(one)))
    return outputs


def sources_of(query: exp.Expr) -> list[exp.Expr]:
    return [part.this for part in (query.args.get("from_"), *(query.args.get("joins") or [])) if part]


def _outputs(source: exp.Expr, tables: Mapping[str, Outputs]) -> Outputs:
    if isinstance(source, exp.Subquery):
        return infer(source.this, tables)
    if isinstance(source, exp.Unnest):
        return [(name, "text") for name in source.alias_column_names]
    return [] if source.args.get("db") else tables.get(source.name, [])


def _of_column(column: exp.Column, scope: Mapping[str, Outputs]) -> Kind | None:
    sources = [scope.get(column.table, [])] if column.table else scope.values()
    return next((kind for columns in sources for name, kind in columns if name == column.name), None)


def _of_node(node: exp.Expr) -> Kind | None:
    for kind, types in _FIXED.items():
        if isinstance(node, types):
            return kind
    match node:
        case exp.Literal(is_string=True):
            return "text"
        case exp.Literal():
            return "double" if "e" in node.name.lower() else "decimal" if "." in node.name else "whole"
        case exp.Cast():
            return of_type(node.to)
        case exp.Extract():
            return "double" if node.name.upper() == "EPOCH" else "whole"
        case exp.Floor():
            return "decimal" if kind_of(node.this) == "decimal" else "double"
        case exp.Div():
            return "interval" if kind_of(node.left) == "interval" else "double"
        case exp.Add() | exp.Sub() | exp.Mul():
            return _of_arithmetic(kind_of(node.left), kind_of(node.right))
        case exp.If():
            return _of_choices([node.args.get("true"), node.args.get("false")])
        case exp.Case():
            return _of_choices([*node.args["ifs"], node.args.get("default")])
        case exp.Coalesce() | exp.Greatest() | exp.Least():
            return _of_choices([node.this, *node.expressions])
    return kind_of(node.this) if isinstance(node, _AS_THEIR_OPERAND) else None


def _of_choices(choices: list[exp.Expr | None]) -> Kind | None:
    """A quoted literal takes the type of the others."""
    others = [one for one in choices if one and not one.is_string and not isinstance(one, exp.Null)]
    return widest(map(kind_of, others or choices))


def _of_arithmetic(left: Kind | None, right: Kind | None) -> Kind | None:
    sides = {left, right}
    if None in sides:
        return "double" if "double" in sides else None
    if sides <= {"date", "timestamp"}:
        return "whole" if sides == {"date"} else "interval"
    if "interval" in sides:
        return "timestamp" if sides & {"date", "timestamp"} else "interval"
    return "date" if "date" in sides else widest(sides)
