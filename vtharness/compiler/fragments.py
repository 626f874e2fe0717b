"""Checks a skill's or a model's SQL fragment: one expression, of allowed nodes, over its own binding's tables."""

from collections.abc import Mapping
from functools import lru_cache

import sqlglot
from sqlglot import exp

from vtharness.compiler.sql import column
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.contracts.marks import SOURCE_COLUMN, SourceColumn

ALLOWED = frozenset(
    (
        *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.Var, exp.Interval),
        *(exp.And, exp.Or, exp.Not, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Is, exp.In, exp.Between),
        *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Abs, exp.Floor, exp.Least, exp.Greatest),
        *(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Cast, exp.TryCast, exp.DataType, exp.DataTypeParam),
        *(exp.Like, exp.ILike, exp.Lower, exp.Upper, exp.Trim, exp.Length, exp.Left, exp.Right, exp.Substring),
        *(exp.Concat, exp.DPipe, exp.Replace, exp.SplitPart, exp.RegexpLike, exp.RegexpExtract, exp.RegexpReplace),
        *(exp.Extract, exp.Year, exp.Month, exp.Day),
    )
)
_TYPES = (
    exp.DataType.NUMERIC_TYPES
    | exp.DataType.TEXT_TYPES
    | exp.DataType.TEMPORAL_TYPES
    | {exp.DType.BOOLEAN, exp.DType.INTERVAL}
)
# Cast to a time, these texts read the clock on some engines.
_CLOCK_WORDS = frozenset(("now", "today", "tomorrow", "yesterday"))


def parse_fragment(text: str, tables: Mapping[str, str], own: frozenset[str], dates: DateStyle) -> exp.Expr:
    """`tables` maps aliases to tables; a bare column belongs to the first, unless it is one of the binding's `own`."""
    tree = _checked(text).copy()
    for found in list(tree.find_all(exp.Column)):
        name, alias = found.name.casefold(), found.table.casefold()
        if not alias and name in own:
            placed = column(name, name)
        else:
            alias = alias or next(iter(tables))
            if alias not in tables or found.db:
                raise InputError(f"`{text}` reads {found.sql()}, whose table the binding does not join.")
            placed = column(name, alias)
            placed.meta[SOURCE_COLUMN] = SourceColumn(tables[alias], name, dates)
        found.replace(placed)
        tree = placed if found is tree else tree
    return tree


@lru_cache(maxsize=4096)
def _checked(text: str) -> exp.Expr:
    try:
        trees = sqlglot.parse(text, dialect="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise InputError(f"`{text}` is not a SQL expression.") from None
    if len(trees) != 1 or trees[0] is None:
        raise InputError(f"`{text}` must be exactly one SQL expression.")
    for node in trees[0].walk():
        node.comments = None
        is_time = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
        reads_clock = is_time and not node.find(exp.Column) and not node.this.name[:4].isdigit()
        reads_clock |= (
            node.is_string and node.name.strip().casefold() in _CLOCK_WORDS and bool(node.find_ancestor(exp.Cast))
        )
        if type(node) not in ALLOWED or reads_clock or (isinstance(node, exp.In) and not node.expressions):
            raise InputError(f"`{text}` uses {node.sql('duckdb')[:60]}, which a fragment may not.")
        if isinstance(node, exp.Var) and not node.name.isalpha():
            raise InputError(f"`{text}` uses {node.name}, which is no unit of time.")
        if isinstance(node, exp.DataType) and node.this not in _TYPES:
            raise InputError(f"`{text}` casts to an unknown type.")
    return trees[0]
