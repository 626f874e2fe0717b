"""What kinds of value an expression can have, as far as the tree and the catalog show."""

from collections import defaultdict
from typing import Literal, get_args

from sqlglot import exp

Kind = Literal["text", "whole", "decimal", "float", "double", "date", "timestamp", "zoned", "boolean", "interval"]
Kinds = frozenset[Kind]

KINDS = "spark_kinds"
"""The key in `meta` of what is known of a node already."""
ANY: Kinds = frozenset(get_args(Kind))
# From narrow to wide.
NUMBERS: tuple[Kind, ...] = ("whole", "decimal", "float", "double")
TIMES: tuple[Kind, ...] = ("date", "timestamp", "zoned")

_STORED: dict[Kind, tuple[str, ...]] = {
    "text": ("string", "char", "varchar"),
    "whole": ("tinyint", "smallint", "int", "bigint"),
    "timestamp": ("timestamp_ntz",),
    "zoned": ("timestamp", "timestamp_ltz"),
    **{kind: (kind,) for kind in get_args(Kind) if kind in ("decimal", "float", "double", "date", "boolean")},
    "interval": ("interval",),
}
_RESULTS: dict[Kind, tuple[type[exp.Expr], ...]] = {
    "text": (
        *(exp.Lower, exp.Upper, exp.Trim, exp.Left, exp.Right, exp.Substring, exp.Concat, exp.DPipe, exp.Replace),
        *(exp.SplitPart, exp.RegexpExtract, exp.RegexpReplace),
    ),
    "whole": (
        *(exp.Length, exp.StrPosition, exp.Year, exp.Month, exp.Day, exp.DateDiff),
        *(exp.Count, exp.Rank, exp.DenseRank, exp.RowNumber),
    ),
    "double": (exp.Avg, exp.Pow, exp.Round),
    "boolean": (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.RegexpLike, exp.LogicalOr, exp.LogicalAnd),
    "date": (exp.DateStrToDate,),
    "interval": (exp.Interval,),
}
_AS_THEIR_OPERAND = (
    *(exp.Paren, exp.Neg, exp.Abs, exp.Floor, exp.Nullif, exp.Alias),
    *(exp.Min, exp.Max, exp.Sum, exp.Lag, exp.Window, exp.Filter),
)


def only(kind: Kind) -> Kinds:
    return frozenset([kind])


def of_stored(stored: str) -> Kinds:
    """Of a type as Spark writes it."""
    word = stored.lower().replace("(", " ").partition(" ")[0]
    return frozenset(kind for kind, words in _STORED.items() if word in words) or ANY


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
    same = ("TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DATE", "BOOLEAN", "INTERVAL")
    if isinstance(to.this, exp.DType) and to.this.name in same:
        return str(to.this.name)
    return "BIGINT" if to.is_type(*exp.DataType.INTEGER_TYPES) else ""


def results_of(node: exp.Expr) -> list[exp.Expr]:
    """The operands of which a CASE, COALESCE or the like gives one."""
    match node:
        case exp.Case():
            found = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        case exp.If():
            found = [node.args["true"], node.args.get("false")]
        case exp.Coalesce() | exp.Least() | exp.Greatest():
            found = [node.this, *node.expressions]
        case _:
            found = []
    return [one for one in found if one is not None]


class Typing:
    """A step's column may be whatever any expression of that name is, anywhere in the statement."""

    def __init__(self, tree: exp.Expr) -> None:
        aliases = list(tree.find_all(exp.Alias))
        self._named: dict[str, Kinds] = defaultdict(lambda: ANY, {one.alias: frozenset() for one in aliases})
        is_settled = False
        while not is_settled:
            is_settled = True
            for one in aliases:
                if not (kinds := self.of(one)) <= self._named[one.alias]:
                    self._named[one.alias] |= kinds
                    is_settled = False

    def kind(self, node: exp.Expr) -> Kind | None:
        kinds = self.of(node)
        return next(iter(kinds)) if len(kinds) == 1 else None

    def of(self, node: exp.Expr) -> Kinds:
        """Empty for a plain NULL."""
        known: Kinds | None = node.meta_get(KINDS)
        if known is not None:
            return known
        match node:
            case exp.Column():
                return self._named[node.name]
            case exp.Null():
                return frozenset()
            case exp.Literal():
                digits = "double" if "e" in node.name.lower() else "decimal" if "." in node.name else "whole"
                return of_stored("string") if node.is_string else frozenset(one for one in NUMBERS if one == digits)
            case exp.Cast():
                return of_stored(spark_type(node.to))
            case exp.Extract():
                return only("double" if node.name.upper() == "EPOCH" else "whole")
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                lefts, rights = self.of(node.left), self.of(node.right)
                return frozenset(kind for left in lefts for right in rights if (kind := _result(node, left, right)))
        if isinstance(node, _AS_THEIR_OPERAND):
            return self.of(node.this)
        if results := results_of(node):
            return frozenset(kind for one in results for kind in self.of(one))
        return frozenset(kind for kind, nodes in _RESULTS.items() if isinstance(node, nodes)) or ANY


def _result(node: exp.Expr, left: Kind, right: Kind) -> Kind | None:
    if left in NUMBERS and right in NUMBERS:
        wider = max(left, right, key=NUMBERS.index)
        return "double" if isinstance(node, exp.Div) and wider != "float" else wider
    if left in TIMES and right in TIMES:
        return "whole" if left == right == "date" else "interval"
    if "interval" in (left, right):
        return "timestamp" if left in TIMES or right in TIMES else "interval"
    return "date" if {left, right} == {"date", "whole"} else None
