"""Translates a compiled tree into one that gives DuckDB's results on PostgreSQL. It needs no connection."""

import re
from collections.abc import Mapping

from sqlglot import exp

from vtharness.contracts.errors import InputError
from vtharness.sources import kinds
from vtharness.sources.kinds import NUMBERS, kind_of
from vtharness.sources.postgres_cells import CellReader, as_text, converted
from vtharness.sources.postgres_joins import join_subqueries
from vtharness.sources.postgres_parts import Letters, bracketed, call, collated, pg, shortened
from vtharness.sources.postgres_patterns import pattern_for
from vtharness.sources.resolving import Cell, Names, resolved

SETTINGS = {
    "standard_conforming_strings": "on",
    "transform_null_equals": "off",
    "array_nulls": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "1",
    # The server guesses that a step has one row, and then loops over a million of them for each of another million.
    "enable_nestloop": "off",
    # Compiling so long a statement takes longer than running it.
    "jit": "off",
}
"""A translated statement counts on these."""

_IS_READ = "is_read"
_DOUBLE = "CAST(:x AS DOUBLE PRECISION)"
_FIELDS = {
    **{name: name for name in "YEAR MONTH DAY HOUR MINUTE SECOND WEEK QUARTER ISODOW ISOYEAR DECADE CENTURY".split()},
    **{"DOY": "DOY", "DAYOFYEAR": "DOY", "MILLISECOND": "MILLISECONDS", "MICROSECOND": "MICROSECONDS"},
}


def translated(
    tree: exp.Query,
    names: Names | None = None,
    inputs: Mapping[str, kinds.Outputs] = {},
    letters: Letters | None = None,
    styles: Mapping[str, str | None] = {},
) -> exp.Query:
    """To be printed in the dialect "postgres". With no `names`, a time that is stored as text must be ISO."""
    letters = letters or Letters()
    reader = CellReader(letters, styles)

    def read(cell: Cell) -> exp.Expr:
        found = reader(cell)
        found.meta[_IS_READ] = True
        return found

    tree = resolved(tree, read, names)
    kinds.infer(tree, inputs)
    rules = _Rules(letters)
    for node in reversed(list(tree.dfs(prune=lambda one: bool(one.meta_get(_IS_READ))))):
        if not node.meta_get(_IS_READ):
            # A rule may move the node into what it returns.
            parent, key, index, kind = node.parent, node.arg_key, node.index, kind_of(node)
            if (new := rules.apply(node)) and parent and key:
                parent.set(key, kinds.marked(new, kind), index)
    join_subqueries(tree)
    for name in tree.find_all(exp.Identifier):
        name.set("this", shortened(name.name))
        name.set("quoted", True)
    return tree


class _Rules:
    """Each sees a node whose operands are translated. It changes the node, or returns another."""

    def __init__(self, letters: Letters) -> None:
        self._letters = letters

    def apply(self, node: exp.Expr) -> exp.Expr | None:
        if isinstance(node, exp.Cast):
            if node.this.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.this.name):
                return converted(node.this, None, node.to)
            return converted(node.this, kind_of(node.this), node.to, or_null=isinstance(node, exp.TryCast))
        _compare_alike(node)
        return _of_numbers(node) or _of_times(node) or self._of_text(node) or self._of_patterns(node)

    def _cased(self, function: str, text: exp.Expr) -> exp.Expr:
        return collated(call(function, collated(text, self._letters.collation)))

    def _of_text(self, node: exp.Expr) -> exp.Expr | None:
        match node:
            case exp.Lower() | exp.Upper():
                return self._cased(node.key.upper(), node.this)
            case exp.Trim():
                function = {"LEADING": "LTRIM", "TRAILING": "RTRIM"}.get(str(node.args.get("position")), "BTRIM")
                return call(function, node.this, node.expression or self._letters.spaces)
            case exp.Length() | exp.StrPosition():
                return pg("CAST(:x AS BIGINT)", x=node)
            case exp.Contains():
                return pg("(:place > 0)", place=call("STRPOS", node.this, node.expression))
            case exp.Left() | exp.Right():
                return call(node.key.upper(), node.this, _integer(node.expression))
            case exp.Substring():
                return _substring(node.this, node.args["start"], node.args.get("length"))
            case exp.Split():
                return call("STRING_TO_ARRAY", node.this, node.expression)
            case exp.SplitPart():
                return _split_part(node.this, node.args["delimiter"], _integer(node.args["part_index"]))
            case exp.Concat():
                return call("CONCAT", *map(_written, node.expressions))
            case exp.DPipe():
                return pg("(:a || :b)", a=_written(node.left), b=_written(node.right))
        return None

    def _of_patterns(self, node: exp.Expr) -> exp.Expr | None:
        if isinstance(node, exp.Like | exp.ILike):
            text, pattern = node.this, node.expression
            if isinstance(node, exp.ILike):
                text, pattern = self._cased("LOWER", text), self._cased("LOWER", pattern)
            # Only here does a backslash escape.
            if not pattern.is_string or "\\" in pattern.name:
                pattern = call("REPLACE", pattern, "\\", "\\\\")
            return exp.Like(this=text, expression=pattern, negate=node.args.get("negate"))
        if not isinstance(node, exp.RegexpLike | exp.RegexpExtract | exp.RegexpReplace):
            return None
        options = "".join(_constant(node, key) for key in ("flag", "parameters", "modifiers"))
        if set(options) - set("gic"):
            raise InputError(f"On PostgreSQL, a skill's pattern cannot have the options '{options}'.")
        written = _constant(node, "expression")
        any_case = "(?i)" * ("i" in options or written.startswith("(?i)"))
        regex = pattern_for(written.removeprefix("(?i)"), takes_text=not isinstance(node, exp.RegexpLike))
        text = collated(node.this, self._letters.collation if any_case else "C")
        if isinstance(node, exp.RegexpLike):
            return pg("(:text ~ :regex)", text=text, regex=any_case + regex)
        if isinstance(node, exp.RegexpReplace):
            by = _constant(node, "replacement").replace(r"\0", r"\&")
            return collated(call("REGEXP_REPLACE", text, any_case + regex, by, "g" * ("g" in options)))
        group = int(_constant(node, "group") or 0)
        groups = call("REGEXP_MATCH", text.copy(), any_case + (regex if group else f"({regex})"))
        template = f"CASE WHEN :text IS NOT NULL THEN COALESCE((:groups)[{group or 1}], '') END"
        return collated(pg(template, text=text, groups=groups))


def _of_numbers(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Literal() if kind_of(node) == "double":
            return pg(_DOUBLE, x=node)
        case exp.Div() if kind_of(node) == "double":
            parts = {"a": pg(_DOUBLE, x=node.left), "b": node.right}
            if node.right.is_number and node.right.to_py():
                return pg("(:a / :b)", **parts)
            return pg("CASE WHEN :b = 0 THEN :a * 'Infinity' ELSE :a / :b END", **parts)
        case exp.Round() if kind_of(node) not in ("whole", "decimal"):
            return _rounded(pg(_DOUBLE, x=node.this), int(_constant(node, "decimals") or 0))
        case exp.Avg() | exp.Pow():
            for operand in list(node.iter_expressions()):
                _wrap(operand, _DOUBLE)
    return None


def _rounded(number: exp.Expr, decimals: int) -> exp.Expr:
    """DuckDB rounds a double's exact value. A plain cast to a decimal would keep only 15 digits of it."""
    digits = pg("CAST(:x AS NUMERIC)", x=call("TO_CHAR", number.copy(), f"9.{'9' * 34}EEEE"))
    exact = call("ROUND", digits, exp.convert(decimals))
    # A large number is only scaled there and back. The power of two keeps that from overflowing, and changes no digit.
    template = "CASE WHEN ABS(:x) < :large THEN CAST(:exact AS DOUBLE PRECISION) ELSE :x * :scale / :scale END"
    large, scale = exp.convert(2**52 / 10**decimals), exp.convert(10**decimals / 2**40)
    return pg(template, x=number, exact=exact, large=large, scale=scale)


def _of_times(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Year() | exp.Month() | exp.Day():
            return _field(node.key.upper(), node.this)
        case exp.Extract() if node.name.upper() == "EPOCH":
            return call("DATE_PART", "EPOCH", node.expression)
        case exp.Extract():
            return _field(node.name.upper(), node.expression)
        case exp.DateDiff():
            assert node.text("unit").upper() == "DAY", "the compiler takes differences only in days"
            template = "CASE WHEN ISFINITE(:a) AND ISFINITE(:b) THEN CAST(:a - :b AS BIGINT) END"
            return pg(template, a=exp.cast(node.this, "DATE"), b=exp.cast(node.expression, "DATE"))
        case exp.Interval() if node.unit and not re.fullmatch(r"-?\d+", node.this.name if node.this.is_string else ""):
            unit, amount = node.text("unit").upper(), pg(_DOUBLE, x=node.this)
            amount = amount if unit.startswith("SEC") else call("TRUNC", amount)
            return pg("(:amount * CAST(:one AS INTERVAL))", amount=amount, one=f"1 {unit}")
        case exp.Add() | exp.Sub() if kind_of(node) == "date":
            for days in [side for side in (node.left, node.right) if kind_of(side) == "whole" and not side.is_number]:
                _wrap(days, "CAST(:x AS INT)")
        case exp.Sub() if kind_of(node.left) == kind_of(node.right) == "date":
            return pg("CAST(:x AS BIGINT)", x=node)
    return None


def _field(name: str, moment: exp.Expr) -> exp.Expr:
    if name not in _FIELDS:
        raise InputError(f"On PostgreSQL, a skill cannot extract {name} from a time.")
    template = "CAST(NULLIF(NULLIF(TRUNC(:part), 'Infinity'), '-Infinity') AS BIGINT)"
    return pg(template, part=call("DATE_PART", _FIELDS[name], moment))


def _compare_alike(node: exp.Expr) -> None:
    """Text is ordered by code point, whatever the database's language, and meets a number as DuckDB lets it."""
    match node:
        case exp.GT() | exp.GTE() | exp.LT() | exp.LTE() | exp.Between() | exp.Greatest() | exp.Least():
            if texts := [one for one in node.iter_expressions() if kind_of(one) == "text"]:
                _collate(texts[-1])
        case exp.Min() | exp.Max() | exp.Ordered() if kind_of(node.this) == "text":
            _collate(node.this)
        case exp.EQ() | exp.NEQ() | exp.In() if any(kind_of(one) in NUMBERS for one in node.iter_expressions()):
            for one in list(node.iter_expressions()):
                if kind_of(one) == "boolean":
                    _wrap(one, "CAST(:x AS INT)")
                elif kind_of(one) == "text" and not one.is_string:
                    _wrap(one, "CAST(:x AS NUMERIC)")
        case exp.Select() if order := node.args.get("order"):
            # An output's name cannot take a collation in ORDER BY.
            outputs = {one.alias_or_name: one for one in node.expressions if isinstance(one, exp.Alias)}
            for key in order.expressions:
                if kind_of(output := outputs.get(key.this.name)) == "text" and output:
                    _collate(output.this)
        case exp.Union() if not isinstance(node.parent, exp.Union):
            _type_alike([one for one in node.dfs(prune=lambda one: type(one) is not exp.Union) if one.key == "select"])


def _type_alike(branches: list[exp.Expr]) -> None:
    """The server types a union pair by pair, so two nulls become text. Nor does it let an id be text in one branch."""
    if any(branch.is_star for branch in branches):
        return
    for columns in zip(*(branch.expressions for branch in branches), strict=False):
        kind = kinds.widest(kind_of(one) for one in columns if not one.unalias().is_string)
        for one in columns:
            is_null = isinstance(one.unalias(), exp.Null)
            if kind and (is_null or (kind == "text" and kind_of(one) == "whole")):
                to = {"whole": "INT", "double": "DOUBLE PRECISION"}.get(kind, kind)
                cast = pg(f"CAST(:x AS {to})", x=one.unalias().copy())
                one.replace(exp.alias_(cast, one.alias_or_name or "nothing"))


def _substring(text: exp.Expr, start: exp.Expr, length: exp.Expr | None) -> exp.Expr:
    """In DuckDB a negative start counts from the end, and a negative length backwards."""
    first = _integer(start)
    if not isinstance(start, exp.Literal):
        first = pg("CASE WHEN :n < 0 THEN LENGTH(:text) + :n + 1 ELSE :n END", n=first, text=text.copy())
    if length is None or isinstance(length, exp.Literal):
        return call("SUBSTR", text, first, *([length] if length else []))
    size = _integer(length)
    return call("SUBSTR", text, pg(":first + LEAST(:n, 0)", first=first, n=size.copy()), call("ABS", size))


def _split_part(text: exp.Expr, by: exp.Expr, place: exp.Expr) -> exp.Expr:
    if not by.is_string or not by.name:
        raise InputError("On PostgreSQL, a skill's SPLIT_PART needs a separator that is written out and not empty.")
    return call("SPLIT_PART", text, by, place)


def _constant(node: exp.Expr, key: str) -> str:
    part = node.args.get(key)
    if part and not isinstance(part, exp.Literal):
        raise InputError("On PostgreSQL, a skill's pattern and its options must be written out, not computed.")
    return str(part.name) if part else ""


def _written(part: exp.Expr) -> exp.Expr:
    return part if kind_of(part) == "text" else as_text(part, kind_of(part))


def _integer(number: exp.Expr) -> exp.Expr:
    return number if number.is_number else pg("CAST(:x AS INT)", x=number)


def _wrap(node: exp.Expr, template: str) -> None:
    node.replace(kinds.marked(bracketed(pg(template, x=node.copy())), kind_of(node)))


def _collate(text: exp.Expr) -> None:
    text.replace(kinds.marked(collated(text.copy()), "text"))
