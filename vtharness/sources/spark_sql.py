"""A compiled tree as Spark SQL that gives what DuckDB gives. It needs no Spark, and no catalog."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import pyarrow as pa
from sqlglot import exp
from sqlglot.generator import Generator

from vtharness.contracts.errors import InputError
from vtharness.sources import spark_casts, spark_steps, spark_text
from vtharness.sources.kinds import infer, kind_of, marked
from vtharness.sources.resolving import Cell, Names, resolved
from vtharness.sources.spark_types import IS_SINGLE, align, choices_of, kind_named, outputs_of, spark_type

SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
    # All criteria run in one task, where each hash aggregate would hold memory that the others cannot make it spill.
    "spark.sql.execution.useHashAggregateExec": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.interval.enabled": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.exchange.reuse": "true",
    # It would narrow a shared step, and so lose the step's shuffle by patient.
    "spark.sql.optimizer.excludedRules": (
        "org.apache.spark.sql.catalyst.optimizer.PushdownPredicatesAndPruneColumnsForCTEDef"
    ),
    # Its work grows steeply with the number of criteria.
    "spark.sql.constraintPropagation.enabled": "false",
}
"""What a session must have for the SQL to mean what it should."""

_PLAIN_PARTS = {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOY", "HOUR", "MINUTE", "SECOND"}
_UNITS = {"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"}
# DuckDB rounds a double's exact value, Spark its shortest digits. Split in two, a double scales with no error.
_HEAD = "(ABS(x) * 268435457 - (ABS(x) * 268435457 - ABS(x)))"
_BELOW = "DOUBLE(FLOOR(ABS(x) * {scale}))"
_ROUNDED = (
    f"CASE WHEN ABS(x) * {{scale}} < {2**52} THEN SIGNUM(x) * ({_BELOW} + "
    f"INT({_HEAD} * {{scale}} - ({_BELOW} + 0.5) + (ABS(x) - {_HEAD}) * {{scale}} >= 0)) / {{scale}} "
    "WHEN ABS(x) < 1E290 THEN x * {scale} / {scale} ELSE x END"
)


def spark_sql(
    tree: exp.Query,
    names: Names | None = None,
    *,
    styles: Mapping[str, str | None] = {},
    inputs: Mapping[str, pa.Schema] = {},
    pretty: bool = False,
) -> str:
    """`styles` are what text columns have shown of their dates and decimal marks. `pretty` keeps the comments."""

    def read(cell: Cell) -> exp.Expr:
        if cell.is_listed and kind_named(cell.stored) == "whole":
            cell = replace(cell, to=exp.DataType.build("BIGINT"))
        column = ".".join(spark_text.name(part.name) for part in cell.column.parts)
        written = exp.Var(this=spark_casts.read(cell, column, styles.get(str(cell.source))))
        name = spark_type(cell.to) if cell.to else cell.stored
        written.meta[IS_SINGLE] = name.lower() == "float"
        return marked(written, kind_named(name))

    query = resolved(tree, read, names)
    infer(query, {name: outputs_of(schema) for name, schema in inputs.items()})
    align(query)
    spark_steps.as_exists(query)
    spark_steps.with_inputs(query, inputs)
    spark_steps.share_steps(query)
    return _Writer(dialect="spark", pretty=pretty, comments=pretty, max_text_width=100).generate(query, copy=False)


def _constant(node: exp.Expr | None, what: str) -> str:
    if node is not None and not node.is_string:
        raise InputError(f"On Spark, {what} in a skill must be a quoted text, not an expression.")
    return node.name if node else ""


def _is_at_least(node: exp.Expr | None, least: int) -> bool:
    return isinstance(node, exp.Literal) and node.is_int and int(node.name) >= least


def _unit(node: exp.Expr, known: Iterable[str]) -> str:
    if (unit := node.name.upper().removesuffix("S")) not in known:
        raise InputError(f"A skill uses the unit of time {node.name}, which is not supported on Spark.")
    return unit


class _Writer(Generator):
    """Each method writes one type of node. The rest is standard SQL, which both read alike."""

    TRANSFORMS: ClassVar[dict[type[exp.Expr], Any]] = {
        exp.Union: Generator.set_operations,
        exp.LogicalOr: lambda self, node: self.func("BOOL_OR", node.this),
        exp.LogicalAnd: lambda self, node: self.func("BOOL_AND", node.this),
        exp.Pow: lambda self, node: self.func("POWER", node.this, node.expression),
        exp.Least: lambda self, node: self.func("LEAST", *choices_of(node), *["NULL"] * (not node.expressions)),
        exp.Greatest: lambda self, node: self.func("GREATEST", *choices_of(node), *["NULL"] * (not node.expressions)),
        exp.Lower: lambda self, node: spark_text.lower(self.sql(node.this)),
        exp.Upper: lambda self, node: spark_text.upper(self.sql(node.this)),
        exp.DateStrToDate: lambda self, node: f"DATE {self.sql(node.this)}",
        exp.StrPosition: lambda self, node: f"BIGINT({self.func('INSTR', node.this, node.args['substr'])})",
        exp.DateDiff: lambda self, node: self.days_between(node),
        **{
            kind: lambda self, node: f"BIGINT({self.func(node.key, node.this)})"
            for kind in (exp.Year, exp.Month, exp.Day, exp.Length)
        },
    }

    def _as(self, node: exp.Expr, to: str) -> str:
        if kind_of(node) == kind_named(to) and not node.meta_get(IS_SINGLE):
            return f"({self.sql(node)})" if isinstance(node, exp.Binary) else self.sql(node)
        return f"CAST({self.sql(node)} AS {to})"

    def _text(self, node: exp.Expr) -> str:
        written = self.sql(node)
        return spark_casts.text(f"({written})" if isinstance(node, exp.Binary) else written, kind_of(node))

    def identifier_sql(self, expression: exp.Identifier) -> str:
        return spark_text.name(expression.name)

    def literal_sql(self, expression: exp.Literal) -> str:
        return spark_text.literal(expression.name) if expression.is_string else expression.name

    def sanitize_comment(self, comment: str) -> str:
        # A comment that begins with a plus sign is a hint.
        return super().sanitize_comment(f" {comment.strip()}").replace("${", "$ {")

    def ordered_sql(self, expression: exp.Ordered) -> str:
        nulls = "FIRST" if expression.args.get("nulls_first") else "LAST"
        return f"{self.sql(expression.this)}{' DESC' * bool(expression.args.get('desc'))} NULLS {nulls}"

    def window_sql(self, expression: exp.Window) -> str:
        written = super().window_sql(expression)
        return f"BIGINT({written})" if isinstance(expression.this, exp.RowNumber | exp.Rank) else written

    def unnest_sql(self, expression: exp.Unnest) -> str:
        return f"LATERAL {self.func('EXPLODE', *expression.expressions)} AS {self.sql(expression, 'alias')}"

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        value, written = expression.this, self.sql(expression.this)
        if isinstance(value, exp.Binary | exp.Predicate | exp.Not):
            written = f"({written})"
        return spark_casts.cast(written, kind_of(value), expression.to, is_tried=bool(safe_prefix))

    def avg_sql(self, expression: exp.Avg) -> str:
        return f"AVG({self._as(expression.this, 'DOUBLE')})"

    def floor_sql(self, expression: exp.Floor) -> str:
        written = self.func("FLOOR", expression.this)
        return written if kind_of(expression.this) == "decimal" else f"DOUBLE({written})"

    def round_sql(self, expression: exp.Round) -> str:
        scale = f"1E{expression.text('decimals') or 0}"
        return f"TRANSFORM(ARRAY({self._as(expression.this, 'DOUBLE')}), x -> {_ROUNDED.format(scale=scale)})[0]"

    def div_sql(self, expression: exp.Div) -> str:
        """Always in floating point, where a division by zero is infinite."""
        divisor = expression.right
        if kind_of(expression) == "interval":
            return self.binary(expression, "/")
        left, right = (self._as(side, "DOUBLE") for side in (expression.left, divisor))
        if divisor.is_number and divisor.to_py():
            quotient = f"({left} / {right})"
        else:
            quotient = f"COALESCE(TRY_DIVIDE({left}, {right}), {left} * POWER({right}, -1))"
        return f"FLOAT({quotient})" if expression.meta_get(IS_SINGLE) else quotient

    def add_sql(self, expression: exp.Add) -> str:
        return self._moved(expression, "+")

    def sub_sql(self, expression: exp.Sub) -> str:
        if kind_of(expression.left) == kind_of(expression.right) == "date":
            return self.days_between(expression)
        return self._moved(expression, "-")

    def _moved(self, node: exp.Binary, sign: str) -> str:
        """A date and an interval make a timestamp, which in Spark would be a date or have a zone."""
        sides = [node.left, node.right]
        kinds = [kind_of(side) for side in sides]
        if "interval" in kinds:
            parts = (
                self.sql(side) if kind == "interval" else self._as(side, "TIMESTAMP_NTZ")
                for side, kind in zip(sides, kinds, strict=True)
            )
        elif set(kinds) == {"date", "whole"}:
            parts = (
                self.sql(side) if kind == "date" else f"INT({self.sql(side)})"
                for side, kind in zip(sides, kinds, strict=True)
            )
        else:
            parts = (self.sql(side) for side in sides)
        return f" {sign} ".join(parts)

    def days_between(self, node: exp.Expr) -> str:
        assert node.text("unit").upper() in ("", "DAY"), "the compiler counts only days"
        return f"BIGINT({self.func('DATEDIFF', node.this, node.expression)})"

    def interval_sql(self, expression: exp.Interval) -> str:
        if not expression.unit:
            return f"INTERVAL {spark_text.literal(_constant(expression.this, 'an interval with no unit'))}"
        unit, amount = _unit(expression.unit, _UNITS), expression.this
        if isinstance(amount, exp.Literal) and re.fullmatch(r"-?\d+", amount.name):
            return f"INTERVAL {amount.name} {unit}"
        number = f"DOUBLE({self.sql(amount)})"
        return f"({number if unit == 'SECOND' else f'BIGINT({number})'} * INTERVAL 1 {unit})"

    def extract_sql(self, expression: exp.Extract) -> str:
        part, of = _unit(expression.this, {*_PLAIN_PARTS, "EPOCH", "ISODOW"}), expression.expression
        if part == "EPOCH":
            start, end = "TIMESTAMP_NTZ '1970-01-01'", of.unnest()
            if isinstance(end, exp.Sub) and kind_of(end.right) != "interval":
                start, end = self._as(end.right, "TIMESTAMP_NTZ"), end.left
            return f"(TIMESTAMPDIFF(MICROSECOND, {start}, {self._as(end, 'TIMESTAMP_NTZ')}) / 1E6)"
        field = "DOW_ISO" if part == "ISODOW" else part
        return f"BIGINT(EXTRACT({field} FROM {self.sql(of)}))"

    def dpipe_sql(self, expression: exp.DPipe) -> str:
        return self.func("CONCAT", *map(self._text, expression.flatten(unnest=False)))

    def concat_sql(self, expression: exp.Concat) -> str:
        return self.func("CONCAT_WS", "''", *map(self._text, expression.expressions))

    def trim_sql(self, expression: exp.Trim) -> str:
        characters, side = self.sql(expression, "expression"), expression.args.get("position") or ""
        return spark_text.trimmed(self.sql(expression.this), characters, side)

    def left_sql(self, expression: exp.Left | exp.Right) -> str:
        text, count = self.sql(expression.this), self.sql(expression.expression)
        if not _is_at_least(expression.expression, 0):
            count = f"IF(({count}) < 0, LENGTH({text}), 0) + ({count})"
        return self.func(expression.key, text, count)

    right_sql = left_sql

    def substring_sql(self, expression: exp.Substring) -> str:
        """In DuckDB, 0 is the place before the first, and a negative length reaches backwards."""
        start, length = expression.args.get("start"), expression.args.get("length")
        if _is_at_least(start, 1) and (not length or _is_at_least(length, 0)):
            return self.func("SUBSTRING", expression.this, start, length)
        text, place = self.sql(expression.this), f"({self.sql(start) or 1})"
        one_end = f"IF({place} < 0, LENGTH({text}) + {place}, {place} - 1)"
        reach = f"({self.sql(length)})" if length else f"({place} * 0 + 1000000000)"
        first, last = (f"{one_end} + ({reach} {sign} ABS({reach})) DIV 2" for sign in "-+")
        return f"SUBSTRING(LEFT({text}, {last}), GREATEST({first}, 0) + 1)"

    def split_sql(self, expression: exp.Split) -> str:
        separator = re.escape(_constant(expression.expression, "a separator"))
        return self.func("SPLIT", expression.this, spark_text.literal(separator))

    def splitpart_sql(self, expression: exp.SplitPart) -> str:
        text, separator, place = (expression.args[key] for key in ("this", "delimiter", "part_index"))
        part = self.func("SPLIT_PART", text, separator, place)
        return part if _is_at_least(place, 1) else f"IF(({self.sql(place)}) = 0, LEFT({self.sql(text)}, 0), {part})"

    def like_sql(self, expression: exp.Like | exp.ILike) -> str:
        """In DuckDB, a backslash is itself."""
        text, pattern = self.sql(expression.this), expression.expression
        if pattern.is_string:
            written = spark_text.literal(pattern.name.replace("\\", "\\\\"))
        else:
            written = self.func("REPLACE", pattern, spark_text.literal("\\"), spark_text.literal("\\\\"))
        if isinstance(expression, exp.ILike):
            text, written = spark_text.lower(text), spark_text.lower(written)
        return f"({text} {'NOT ' * bool(expression.args.get('negate'))}LIKE {written})"

    ilike_sql = like_sql

    def _pattern(self, node: exp.Expr, options: str) -> str:
        pattern = _constant(node.expression, "a regular expression")
        pattern = spark_text.java_pattern(pattern, _constant(node.args.get(options), "its options"))
        return spark_text.literal(rf"\A(?:{pattern})\z" if node.args.get("full_match") else pattern)

    def regexplike_sql(self, expression: exp.RegexpLike) -> str:
        return self.func("REGEXP_LIKE", expression.this, self._pattern(expression, "flag"))

    def regexpextract_sql(self, expression: exp.RegexpExtract) -> str:
        group = expression.args.get("group") or "0"
        return self.func("REGEXP_EXTRACT", expression.this, self._pattern(expression, "parameters"), group)

    def regexpreplace_sql(self, expression: exp.RegexpReplace) -> str:
        parts = (expression.args.get(key) for key in ("expression", "replacement", "modifiers"))
        java = spark_text.java_replacement(*(_constant(one, "each part of a replacement") for one in parts))
        return self.func("REGEXP_REPLACE", expression.this, *map(spark_text.literal, java))
