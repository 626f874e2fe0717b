"""Reads a PostgreSQL column as `cells` reads one in DuckDB, with no function of our own on the server.

A cast of bad text cannot be caught there, so a pattern admits each cell first.
"""

from collections.abc import Mapping

from sqlglot import exp

from vtharness.sources import kinds
from vtharness.sources.cells import BLANKS_SQL, UNREADABLE
from vtharness.sources.postgres_parts import Letters, call, collated, pg
from vtharness.sources.resolving import Cell

# Text that compares byte by byte as it is stored, so an index on it can serve.
_PLAIN_TEXT = ("text", "character varying")
_ZONED = "timestamp with time zone"
_KINDS: dict[str, kinds.Kind] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), "whole"),
    **dict.fromkeys(("real", "double precision"), "double"),
    **dict.fromkeys(("timestamp without time zone", _ZONED), "timestamp"),
    "numeric": "decimal",
    "date": "date",
    "interval": "interval",
    "boolean": "boolean",
}
_OF_THE_DAY = ("time without time zone", "time with time zone")

_BLANK = f"UPPER(BTRIM(:text)) IN ({BLANKS_SQL})"
_NUMBER = r"^\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?[012]?\d?\d)?\s*$"
_LEAP_YEAR = r"(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
_DAY = (
    r"(?!0000)(?:\d{4}[-/](?:(?:0?[1-9]|1[0-2])[-/](?:0?[1-9]|1\d|2[0-8])|(?:0?[13-9]|1[0-2])[-/](?:29|30)"
    rf"|(?:0?[13578]|1[02])[-/]31)|{_LEAP_YEAR}[-/]0?2[-/]29)"
)
_CLOCK = r"(?:(?:[01]?\d|2[0-3]):[0-5]?\d(?::[0-5]?\d(?:\.\d+)?)?|24:00(?::00)?)"
_OFFSET = r"\s*(?:Z|[+-](?:0\d|1[0-5])(?::?[0-5]\d)?)"
_ISO = rf"^\s*{_DAY}(?:[ T]{_CLOCK}(?:{_OFFSET}| UTC)?)?\s*$"
_THEN_A_TIME = rf"(?: {_CLOCK}| (?:0?[1-9]|1[0-2]):[0-5]\d(?::[0-5]\d)? [AaPp][Mm])?\s*$"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The server reads these in one way, whatever its DateStyle.
_UNAMBIGUOUS = (
    rf"^\s*(?:{_DAY}|\d{{8}}|\d{{4}}\.\d\d?\.\d\d?|\d\d?[- ]?{_MONTH}[- ]?\d{{4}}|{_MONTH} \d\d?, \d{{4}})"
    + _THEN_A_TIME
)
_YEAR_LAST = r"^\s*(\d\d?)[-./](\d\d?)[-./](\d{4})"
_YEAR_FIRST = {"day first": r"\3-\2-\1", "month first": r"\3-\1-\2"}
_TRUTH = r"(?i)^(?:t|true|y|yes|1|f|false|n|no|0)$"
_LARGEST = {exp.DType.TINYINT: 2**7 - 1, exp.DType.SMALLINT: 2**15 - 1, exp.DType.INT: 2**31 - 1}


class CellReader:
    def __init__(self, letters: Letters, styles: Mapping[str, str | None]) -> None:
        """`styles` has what a column's own cells showed: an order of day and month, or a decimal comma."""
        self._letters, self._styles = letters, styles

    def __call__(self, cell: Cell) -> exp.Expr:
        stored = cell.stored.partition("(")[0]
        kind = _KINDS.get(stored, "text") if stored and stored not in _OF_THE_DAY else None
        # Through text, or a stored 1.2 widens to 1.2000000477 and passes "above 1.2".
        value = pg("CAST(CAST(:x AS TEXT) AS DOUBLE PRECISION)", x=cell.column) if stored == "real" else cell.column
        if cell.is_listed and kind == "whole":
            return kinds.marked(pg("CAST(:x AS BIGINT)", x=value), kind)
        if cell.to:
            return kinds.marked(self._cast(cell, cell.to, value, kind), kinds.of_type(cell.to))
        if kind == "text" and not stored.startswith("enum"):
            cell.refuse_order_of_text()
        if cell.is_sorted:
            return kinds.marked(value, None)
        return kinds.marked(_text(value) if kind == "text" and stored not in _PLAIN_TEXT else value, kind)

    def _cast(self, cell: Cell, to: exp.DataType, value: exp.Expr, kind: kinds.Kind | None) -> exp.Expr:
        wanted, dates = kinds.of_type(to), cell.source.dates
        if wanted in ("date", "timestamp"):
            if cell.stored == _ZONED:
                value = pg(":x AT TIME ZONE :zone", x=value, zone=dates.zone or "UTC")
            elif kind not in ("date", "timestamp") and (cell.stored or dates.zone or dates.order):
                value, kind = self._time(cell, _text(value)), "timestamp"
            elif not cell.stored:
                value = _unless_ambiguous(value, str(cell.source))
        elif wanted in kinds.NUMBERS:
            if kind == "text":
                value, kind = self._number(cell, _text(value)), "double"
            elif not cell.stored and wanted == "double":
                value = _finite(pg("CAST(CAST(:x AS TEXT) AS DOUBLE PRECISION)", x=value))
            elif kind in ("double", "decimal"):
                value = _finite(value)
        elif kind in ("double", "decimal") and wanted == "text":
            return pg(r"REGEXP_REPLACE(:x, '\.0+$', '')", x=_text(_finite(value)))
        elif kind == "text" or (not cell.stored and wanted == "text"):
            value = _id(_text(value)) if cell.is_id else self._code(_text(value))
            return value if wanted == "text" else converted(value, "text", to)
        return converted(value, kind, to)

    def _code(self, text: exp.Expr) -> exp.Expr:
        return pg("NULLIF(:trimmed, '')", trimmed=call("BTRIM", text, self._letters.spaces))

    def _time(self, cell: Cell, text: exp.Expr) -> exp.Expr:
        case, dates = exp.Case(), cell.source.dates

        def read(pattern: str, template: str, **parts: str) -> None:
            case.when(_matches(text.copy(), pattern), pg(template, x=text.copy(), **parts), copy=False)

        if dates.zone:
            zoned = rf"^\s*{_DAY}[ T]{_CLOCK}{_OFFSET}\s*$"
            read(zoned, "CAST(:x AS TIMESTAMPTZ) AT TIME ZONE :zone", zone=dates.zone)
        read(_ISO, "CAST(:x AS TIMESTAMP)")
        read(f"(?i){_UNAMBIGUOUS}", "CAST(:x AS TIMESTAMP)")
        if order := dates.order or self._styles.get(str(cell.source)):
            template = "CAST(REGEXP_REPLACE(:x, :written, :iso) AS TIMESTAMP)"
            read(_YEAR_LAST + _THEN_A_TIME, template, written=_YEAR_LAST, iso=_YEAR_FIRST[order])
        return case.else_(pg("TIMESTAMP 'epoch' + :never * INTERVAL '1 day'", never=_refuse(cell, "time", text)))

    def _number(self, cell: Cell, text: exp.Expr) -> exp.Expr:
        if self._styles.get(str(cell.source)):
            text = pg("REPLACE(:x, ',', '.')", x=text)
        template = "CASE WHEN :x ~ :number THEN CAST(:x AS DOUBLE PRECISION) ELSE :never END"
        return pg(template, never=_refuse(cell, "number", text.copy()), x=text, number=_NUMBER)


def converted(value: exp.Expr, kind: kinds.Kind | None, to: exp.DataType, or_null: bool = False) -> exp.Expr:
    """DuckDB's CAST, or `or_null` its TRY_CAST."""
    wanted = kinds.of_type(to)
    if wanted == "text":
        return as_text(value, kind)
    if wanted == "boolean" and kind in kinds.NUMBERS:
        return pg("(:x <> 0)", x=value)
    if kind == "boolean" and wanted in kinds.NUMBERS:
        value = pg("CAST(:x AS INT)", x=value)
    elif kind == "text" or (kind is None and or_null):
        value = _parsed(value if kind else _text(value), wanted, or_null)
    if or_null and wanted in ("whole", "decimal"):
        value = pg("CASE WHEN ABS(:x) < :limit THEN :x END", x=value, limit=exp.Literal.number(_limit(to)))
    return exp.Cast(this=value, to=_type(to))


def as_text(value: exp.Expr, kind: kinds.Kind | None) -> exp.Expr:
    if kind == "double":
        return pg(r"REGEXP_REPLACE(CAST(:x AS TEXT), '^(-?\d+)$', '\1.0')", x=value)
    return pg("CAST(:x AS TEXT)", x=value)


def _parsed(text: exp.Expr, wanted: kinds.Kind | None, or_null: bool) -> exp.Expr:
    if wanted in ("date", "timestamp"):
        # Left to itself the server would guess at 01/02/2024, and read the clock for "now".
        otherwise = "" if or_null else "ELSE CAST('not a date: ' || LEFT(:x, 0) AS TIMESTAMP)"
        return pg(f"CASE WHEN :x ~ :iso THEN CAST(:x AS TIMESTAMP) {otherwise} END", x=text, iso=_ISO)
    if or_null and wanted in (*kinds.NUMBERS, "boolean"):
        text = pg("CASE WHEN :x ~ :form THEN :x END", x=text, form=_TRUTH if wanted == "boolean" else _NUMBER)
    return pg("CAST(:x AS NUMERIC)", x=text) if wanted in ("whole", "decimal") else text


def _limit(to: exp.DataType) -> str:
    """The least size that the type cannot hold."""
    if kinds.of_type(to) == "decimal":
        digits, decimals, *_ = [*(int(one.name) for one in to.expressions), 0, 0]
        return f"1e{(digits or 38) - decimals}"
    return f"{_LARGEST.get(to.this, 2**63 - 1)}.5"


def _type(to: exp.DataType) -> exp.DataType:
    wanted = kinds.of_type(to)
    if wanted == "whole" and to.this not in _LARGEST:
        return exp.DataType.build("BIGINT")
    if wanted == "timestamp" and not to.is_type("TIMESTAMPTZ"):
        return exp.DataType.build("TIMESTAMP")
    return to.copy()


def _text(value: exp.Expr) -> exp.Expr:
    return collated(pg("CAST(:x AS TEXT)", x=value))


def _unless_ambiguous(time: exp.Expr, place: str) -> exp.Expr:
    """A column of unknown type may be text, where the server would read 06/01/2020 by its DateStyle."""
    template = r"""CASE WHEN PG_TYPEOF(:x) IN ('date', 'timestamp', 'timestamptz') OR :text ~ '^\d{4}-\d\d-\d\d'
        THEN CAST(:x AS TIMESTAMP) ELSE CAST(:problem || LEFT(:text, 0) AS TIMESTAMP) END"""
    return pg(template, text=_text(time.copy()), x=time, problem=f"{place} has a date that is not like 2024-01-31")


def _matches(text: exp.Expr, pattern: str) -> exp.Expr:
    return pg(":text ~ :pattern", text=text, pattern=pattern)


def _finite(number: exp.Expr) -> exp.Expr:
    """NaN counts as the largest number."""
    return pg("CASE WHEN ABS(:x) < CAST('Infinity' AS DOUBLE PRECISION) THEN :x END", x=number)


def _id(text: exp.Expr) -> exp.Expr:
    whole = r"REGEXP_REPLACE(:text, '^(-?\d+)\.0$', '\1')"
    return pg(f"CASE WHEN :text LIKE '%.0' THEN {whole} WHEN NOT {_BLANK} THEN :text END", text=text)


def _refuse(cell: Cell, kind: str, text: exp.Expr) -> exp.Expr:
    """A null integer for a blank cell. For any other a cast fails, and its message has the cell's shape alone."""
    shape = r"REGEXP_REPLACE(REGEXP_REPLACE(LEFT(:text, 30), '[^ -@\[-`{-~]', 'a', 'g'), '\d', '9', 'g')"
    template = f"CASE WHEN NOT {_BLANK} THEN CAST(:about || {shape} || '|' AS INT) END"
    return pg(template, text=text, about=f"{UNREADABLE}|{kind}|{cell.source}|")
