"""DuckDB's casts and its readers of a source's cells, as Spark SQL.

A cast that fails in Spark quotes the cell, in Spark's own logs too. So each is tried, and stops with our words.
"""

from sqlglot import exp

from vtharness.contracts.errors import InputError
from vtharness.sources import cells
from vtharness.sources.kinds import NUMBERS, Kind
from vtharness.sources.resolving import Cell
from vtharness.sources.spark_text import literal, trimmed
from vtharness.sources.spark_types import TIMES, kind_named, spark_type

MISFIT = "a cell that does not fit its cast"

_BLANKS = ", ".join(map(literal, cells.BLANKS))
# Spark alone would also read 1d and 2f as numbers, and 2024 as a date.
_NUMBER = literal(r"(?i)^\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)\s*$")
_ISO = literal(r"^\s*\d{4}[-/]\d\d?[-/]\d\d?(\s*$|[ T]\d\d?:\d\d)")
_HAS_OFFSET = literal(r":\d\d(\.\d+)?\s*(Z|[+-]\d\d(:?\d\d)?)\s*$")
_TIMES_OF_DAY = ("[ H:m[:s[.SSSSSSSSS]]]", " h:m[:s] a")
_TWELVE_HOURS = ("yyyy-M-d h:m[:s] a", "yyyy/M/d h:m[:s] a")
_UNAMBIGUOUS = "yyyyMMdd|yyyy.M.d|d MMM yyyy|d MMMM yyyy|d-MMM-yyyy|dMMMyyyy|MMM d, yyyy|MMMM d, yyyy".split("|")
_ORDERED = {
    None: (),
    "day first": ("d/M/yyyy", "d.M.yyyy", "d-M-yyyy"),
    "month first": ("M/d/yyyy", "M.d.yyyy", "M-d-yyyy"),
}


def cast(value: str, kind: Kind | None, to: exp.DataType, is_tried: bool = False) -> str:
    if not (name := spark_type(to)):
        raise InputError(f"A skill casts to {to.sql('duckdb')}, which Spark does not have.")
    target = kind_named(name)
    fits = (kind, name) == ("whole", "BIGINT") or (target in ("double", *TIMES) and kind not in (None, "text"))
    if fits or value == "NULL":
        return f"CAST({value} AS {name})"
    if target == "text":
        return text(value, kind)
    tried = f"TRY_CAST({value} AS {name})"
    exact = f"TRY_CAST(ROUND(TRY_CAST({value} AS DECIMAL(38, 10))) AS {name})"
    if kind == "text" and target in TIMES:
        tried = f"CAST({_iso(value)} AS {name})"
    elif kind == "text" and target in NUMBERS:
        tried = f"CASE WHEN {value} RLIKE {_NUMBER} THEN {exact if target == 'whole' else tried} END"
    elif target == "whole" and kind not in ("whole", "boolean"):
        # DuckDB rounds where Spark cuts off: a double's half to even, and a decimal's away from zero.
        tried = _by_type(value, kind, f"TRY_CAST(RINT(TRY_CAST({value} AS DOUBLE)) AS {name})", exact)
    elif kind is None and not is_tried:
        return f"CAST({value} AS {name})"
    if is_tried:
        return tried
    return f"COALESCE({tried}, CASE WHEN {value} IS NOT NULL THEN RAISE_ERROR('{MISFIT}') END)"


def _by_type(value: str, kind: Kind | None, if_double: str, otherwise: str) -> str:
    """With no catalog, Spark settles it while it plans."""
    if kind is None:
        return f"IF(TYPEOF({value}) IN ('float', 'double'), {if_double}, {otherwise})"
    return if_double if kind == "double" else otherwise


def text(value: str, kind: Kind | None) -> str:
    plain = value if kind == "text" else f"CAST({value} AS STRING)"
    # Spark writes an exponent from 1.0E7 up and below 0.001, DuckDB from 1e+16 up and below 0.0001.
    in_full = _replaced(f"CAST(TRY_CAST({plain} AS DECIMAL(38, 21)) AS STRING)", r"(\.\d+?)0*$", "$1")
    short = _replaced(_replaced(_replaced(plain, r"E(?=\d)", "E+"), r"E-(?=\d$)", "E-0"), r"\.0E", "E")
    fraction = (
        f"CASE WHEN {plain} RLIKE 'E(-4|[7-9]|1[0-5])$' THEN {in_full} "
        f"ELSE LOWER(REPLACE({short}, 'Infinity', 'inf')) END"
    )
    return _by_type(value, kind, fraction, plain)


def read(cell: Cell, column: str, style: str | None) -> str:
    """As `cells.reader`. A column of unknown type is read as text, which loses nothing."""
    stored = kind_named(cell.stored)
    if "collate" in cell.stored:
        column = f"COLLATE({column}, 'UTF8_BINARY')"
    if stored == "text":
        cell.refuse_order_of_text()
    if cell.to is None:
        return column
    written, target = column if stored == "text" else f"CAST({column} AS STRING)", kind_named(spark_type(cell.to))
    if target in TIMES:
        return cast(_time(cell, column, written, style), "timestamp", cell.to)
    if target in NUMBERS and stored in (None, "text"):
        written = f"REPLACE({written}, ',', '.')" if style else written
        number = _finite(f"CASE WHEN {written} RLIKE {_NUMBER} THEN TRY_CAST({written} AS DOUBLE) END")
        checked = f"COALESCE({number}, {_refused(cell, written, 'number')})"
        read = cast(_by_type(column, stored, number, checked), "double", cell.to)
        as_exact = cast(f"TRY_CAST({column} AS DECIMAL(38, 10))", "decimal", cell.to)
        return read if stored or target == "double" else f"IF({_is_exact(column)}, {as_exact}, {read})"
    if target in NUMBERS and stored == "double":
        # Through text, or a stored 1.2 widens to 1.2000000477 and passes "above 1.2".
        return cast(_finite(f"CAST({written} AS DOUBLE)" if cell.stored == "float" else column), stored, cell.to)
    if target in NUMBERS or stored not in (None, "text", "decimal", "double"):
        return cast(column, stored, cell.to)
    return cast(_code(cell, column, written), "text", cell.to)


def _is_exact(column: str) -> str:
    return f"TYPEOF({column}) RLIKE 'int$|^decimal|^boolean'"


def _code(cell: Cell, column: str, written: str) -> str:
    stored = kind_named(cell.stored)
    of_text = f"NULLIF({trimmed(written)}, '')"
    if cell.is_id:
        bare = _replaced(written, r"^(-?\d+)\.0\z", "$1")
        of_text = f"CASE WHEN NOT {_is_blank(written)} THEN {bare} END"
    digits = _replaced(text(column, stored), r"\.0+$", "")
    of_number = f"CASE WHEN {written} NOT IN ('NaN', 'Infinity', '-Infinity') THEN {digits} END"
    if stored:
        return of_text if stored == "text" else of_number
    return f"IF(TYPEOF({column}) RLIKE '^(float|double|decimal)', {of_number}, {of_text})"


def _time(cell: Cell, column: str, written: str, style: str | None) -> str:
    stored, zone = kind_named(cell.stored), cell.source.dates.zone

    def on_the_wall(instant: str) -> str:
        in_utc = f"CAST({instant} AS TIMESTAMP_NTZ)"
        return f"CONVERT_TIMEZONE('UTC', {literal(zone)}, {in_utc})" if zone else in_utc

    if stored in TIMES:
        return on_the_wall(column) if cell.stored == "timestamp" else column
    days = (*_UNAMBIGUOUS, *_ORDERED[cell.source.dates.order or style])
    formats = ", ".join(map(literal, [*_TWELVE_HOURS, *(day + time for day in days for time in _TIMES_OF_DAY)]))
    ways = [
        _iso(written),
        f"CAST(ARRAY_MIN(TRANSFORM(ARRAY({formats}), way -> TRY_TO_TIMESTAMP(TRIM({written}), way))) AS TIMESTAMP_NTZ)",
        _refused(cell, written, "time"),
    ]
    if zone:
        is_instant = f"{written} RLIKE {_HAS_OFFSET}" + ("" if stored else f" OR TYPEOF({column}) = 'timestamp'")
        ways.insert(0, f"CASE WHEN {is_instant} THEN {on_the_wall(f'TRY_CAST({written} AS TIMESTAMP_LTZ)')} END")
    return f"COALESCE({', '.join(ways)})"


def _iso(written: str) -> str:
    return f"CASE WHEN {written} RLIKE {_ISO} THEN TRY_CAST(REPLACE({written}, '/', '-') AS TIMESTAMP_NTZ) END"


def _finite(number: str) -> str:
    return f"CASE WHEN ABS({number}) < CAST('Infinity' AS DOUBLE) THEN {number} END"


def _is_blank(written: str) -> str:
    return f"UPPER(TRIM({written})) IN ({_BLANKS})"


def _refused(cell: Cell, written: str, kind: str) -> str:
    shape = _replaced(_replaced(f"LEFT({written}, 30)", r"\pL", "a"), r"\pN", "9")
    about = literal(f"{cells.UNREADABLE}|{kind}|{cell.source}|")
    return f"CASE WHEN NOT {_is_blank(written)} THEN RAISE_ERROR({about} || {shape} || '|end') END"


def _replaced(written: str, pattern: str, by: str) -> str:
    return f"REGEXP_REPLACE({written}, {literal(pattern)}, {literal(by)})"
