"""Spark's types, and the casts that make two types meet where they do in DuckDB."""

import re

import pyarrow as pa
from sqlglot import exp

from vtharness.sources.kinds import NUMBERS, Kind, Outputs, kind_of, marked

IS_SINGLE = "is_single"
"""In `meta`: a number of four bytes, which is of the kind "double" too."""
TIMES = ("timestamp", "date")

_KINDS: dict[Kind, str] = {
    "text": "string|(var)?char|large_string",
    "whole": r"(tiny|small|big)?int\d*",
    "decimal": r"decimal\d*",
    "double": "double|float",
    "timestamp": "timestamp(_ntz|_ltz)?",
    "date": r"date\d*",
    "boolean": "bool(ean)?",
    "interval": "interval",
}
_SAME = ("TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DATE", "BOOLEAN", "INTERVAL")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between, exp.Nullif)


def kind_named(name: str) -> Kind | None:
    """Of a type as Spark or Arrow writes it."""
    return next((kind for kind, words in _KINDS.items() if re.match(rf"(?i)({words})\b", name)), None)


def outputs_of(schema: pa.Schema) -> Outputs:
    return [(one.name, kind_named(str(one.type))) for one in schema]


def spark_type(to: exp.DataType) -> str:
    """Empty if Spark has no such type."""
    if to.is_type(*exp.DataType.TEXT_TYPES):
        return "STRING"
    if to.this == exp.DType.DECIMAL:
        return f"DECIMAL({', '.join(part.name for part in to.expressions) or '18, 3'})"
    if to.this in (exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME):
        return "TIMESTAMP_NTZ"
    if to.this == exp.DType.TIMESTAMPTZ:
        return "TIMESTAMP_LTZ"
    if isinstance(to.this, exp.DType) and to.this.name in _SAME:
        return str(to.this.name)
    return "BIGINT" if to.is_type(*exp.DataType.INTEGER_TYPES) else ""


def choices_of(node: exp.Expr) -> list[exp.Expr]:
    """The operands of which a CASE, COALESCE or the like gives one."""
    match node:
        case exp.Case():
            found = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        case exp.If() if node.arg_key != "ifs":
            found = [node.args["true"], node.args.get("false")]
        case exp.Coalesce() | exp.Least() | exp.Greatest():
            found = [node.this, *node.expressions]
        case _:
            found = []
    return [one for one in found if one is not None]


def align(query: exp.Query) -> None:
    """After `infer`. Left alone, Spark would choose another common type, or quote a text that does not fit it."""
    for node in reversed(list(query.dfs())):
        if isinstance(node, exp.Case) and node.this:
            _meet([node.this, *(branch.this for branch in node.args["ifs"])])
        if isinstance(node, exp.Union) and not isinstance(node.parent, exp.Union):
            _unite(node)
        elif isinstance(node, exp.Cast):
            node.meta[IS_SINGLE] = node.to.this == exp.DType.FLOAT
        elif isinstance(node, _ARITHMETIC + _COMPARISONS):
            node.meta[IS_SINGLE] = _meet(list(node.iter_expressions())) and kind_of(node) == "double"
        elif isinstance(node, exp.Paren | exp.Neg | exp.Abs):
            node.meta[IS_SINGLE] = node.this.meta_get(IS_SINGLE)
        elif choices := choices_of(node):
            node.meta[IS_SINGLE] = _meet(choices)


def _meet(operands: list[exp.Expr]) -> bool:
    """Whether they meet as numbers of four bytes."""
    kinds = {kind_of(one) for one in operands}
    is_single = "double" in kinds and all(one.meta_get(IS_SINGLE) for one in operands if kind_of(one) == "double")
    casts: dict[Kind | None, str] = {}
    if is_single:
        casts = {"whole": "FLOAT", "decimal": "FLOAT", "text": "FLOAT"}
    elif kinds & {"double", "decimal"}:
        casts = {"text": "DOUBLE", "boolean": "INT"}
    elif "whole" in kinds:
        casts = {"text": "BIGINT", "boolean": "INT"}
    elif other := next((kind for kind in (*TIMES, "boolean") if kind in kinds), None):
        casts = {"text": other}
    for operand in operands:
        if to := casts.get(kind_of(operand)):
            _cast(operand, to)
    return is_single


def _unite(union: exp.Union) -> None:
    """Ids that are text in one table and numbers in another are all text, or 007 would be 7."""
    parts = [part for part in union.flatten() if isinstance(part, exp.Select) and not part.is_star]
    for column in zip(*(part.selects for part in parts), strict=True):
        if any(kind_of(one) == "text" for one in column):
            for one in (one for one in column if kind_of(one) in NUMBERS):
                named = one if isinstance(one, exp.Alias) else one.replace(exp.alias_(one.copy(), one.output_name))
                _cast(named.this, "TEXT")


def _cast(operand: exp.Expr, to: str) -> None:
    if to == "BIGINT" and operand.is_string and re.fullmatch(r"\d{1,18}", operand.name):
        operand.replace(marked(exp.Literal.number(int(operand.name)), "whole"))
    else:
        cast = operand.replace(exp.Cast(to=exp.DataType.build(to)))
        marked(cast, kind_named(spark_type(cast.args["to"]))).set("this", operand)
