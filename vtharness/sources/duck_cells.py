"""Turns the compiler's plain casts into careful readers for the column types that files really have."""

from sqlglot import exp

from vtharness.sources.cells import BLANKS_SQL, UNREADABLE
from vtharness.sources.duck_lists import as_integers
from vtharness.sources.resolving import Cell

ZONED = "TIMESTAMP WITH TIME ZONE"
UNUSUAL = "vtharness: an unusual time"

_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_TIMES_OF_DAY = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%n", " %I:%M:%S %p", " %I:%M %p")
_TWELVE_HOURS = [day + time for day in ("%Y-%m-%d", "%Y/%m/%d") for time in _TIMES_OF_DAY if "%p" in time]
_UNAMBIGUOUS = ("%Y%m%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y")
_ORDERED = {
    None: (),
    "day first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    "month first": ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"),
}

MACROS = rf"""
CREATE MACRO is_blank(cell) AS cell IS NULL
    OR upper(trim(cell)) IN ({BLANKS_SQL});
CREATE MACRO refuse(cell, kind, place) AS CASE WHEN NOT is_blank(cell) THEN error(concat_ws('|',
    '{UNREADABLE}', kind, place, regexp_replace(regexp_replace(left(cell, 30), '\pL', 'a', 'g'), '\pN', '9', 'g'))) END;
CREATE MACRO usual_time(cell) AS CASE
    WHEN cell LIKE '____-__-__' OR cell LIKE '____-__-__ __:__:__' THEN try_cast(cell AS TIMESTAMP) END;
CREATE MACRO read_usual_time(cell) AS coalesce(usual_time(cell), CASE WHEN cell <> '' THEN error('{UNUSUAL}') END);
CREATE MACRO read_time(cell, place, formats) AS coalesce(
    usual_time(cell),
    -- A cast would take PM for the name of a zone, and drop it.
    CASE WHEN regexp_matches(cell, '^\s*\d{{4}}[-/]') THEN CASE
        WHEN regexp_matches(cell, '(?i)\d\s*[ap]\.?m\b') THEN try_strptime(trim(cell), {_TWELVE_HOURS})
        ELSE try_cast(cell AS TIMESTAMP) END END,
    CASE WHEN regexp_matches(cell, '\d{{8}}|[^\d:]\d{{4}}(\s|$)|^\s*\d{{4}}\.')
        THEN CAST(try_strptime(trim(cell), formats) AS TIMESTAMP) END,
    refuse(cell, 'time', place));
CREATE MACRO read_zoned_time(cell, place, formats, zone) AS CASE
    WHEN regexp_matches(cell, ':\d\d(\.\d+)?\s*(Z|[+-]\d\d(:?\d\d)?)\s*$') AND try_cast(cell AS TIMESTAMPTZ) IS NOT NULL
    THEN timezone(zone, try_cast(cell AS TIMESTAMPTZ)) ELSE read_time(cell, place, formats) END;
CREATE MACRO finite(number) AS CASE WHEN isfinite(number) THEN number END;
CREATE MACRO read_number(cell, place) AS coalesce(finite(try_cast(cell AS DOUBLE)), refuse(cell, 'number', place));
CREATE MACRO read_comma_number(cell, place) AS read_number(replace(cell, ',', '.'), place);
-- Trimming is slow, and a cell of ASCII with no space at either end needs none.
CREATE MACRO read_code(cell) AS CASE WHEN cell >= '!' AND NOT ends_with(cell, ' ') AND strlen(cell) = length(cell)
    THEN cell ELSE nullif(trim(cell), '') END;
CREATE MACRO read_id(cell) AS CASE
    WHEN ends_with(cell, '.0') THEN regexp_replace(cell, '^(-?\d+)\.0$', '\1')
    WHEN (cell >= '0' AND cell < ':') OR NOT is_blank(cell) THEN cell END;
CREATE MACRO whole_number_text(number) AS regexp_replace(CAST(finite(number) AS TEXT), '\.0+$', '');
"""


def reader(use: Cell, stored: str, style: str | None, has_loose_ids: bool, any_time: bool = True) -> exp.Expr:
    """`style` is what the column's own cells showed: an order of day and month, or a decimal comma.

    Without `any_time`, a statement is planned far faster, and stops with UNUSUAL at a time that is not ISO's.
    """
    cell, source, to = use.column, use.source, use.to
    if not to:
        if stored == "VARCHAR":
            use.refuse_order_of_text()
        text = cell if stored == "VARCHAR" else exp.cast(cell, "TEXT")
        return _call("read_id", text) if use.is_id and has_loose_ids else cell
    place, zone = exp.Literal.string(str(source)), source.dates.zone
    is_fraction = stored.startswith(("DOUBLE", "FLOAT", "DECIMAL"))
    read: exp.Expr = cell
    if use.is_listed and stored in _INTEGERS:
        return as_integers(cell)
    if to.is_type(*exp.DataType.TEMPORAL_TYPES):
        if stored == ZONED:
            read = _call("timezone", exp.Literal.string(zone or "UTC"), cell)
        elif stored == "VARCHAR" and not any_time:
            read = _call("read_usual_time", cell)
        elif not stored.startswith(("DATE", "TIMESTAMP")):
            days = _UNAMBIGUOUS + _ORDERED[source.dates.order or style]
            formats = exp.array(*(exp.Literal.string(day + time) for day in days for time in _TIMES_OF_DAY))
            arguments = (exp.cast(cell, "TEXT"), place, formats)
            read = (
                _call("read_zoned_time", *arguments, exp.Literal.string(zone))
                if zone
                else _call("read_time", *arguments)
            )
    elif to.is_type(*exp.DataType.NUMERIC_TYPES):
        if stored == "VARCHAR":
            read = _call("read_comma_number" if style else "read_number", cell, place)
        elif stored == "FLOAT":
            # Through text, or a stored 1.2 widens to 1.2000000477 and passes "above 1.2".
            read = _call("finite", exp.cast(exp.cast(cell, "TEXT"), "DOUBLE"))
        elif stored == "DOUBLE":
            read = _call("finite", cell)
    elif stored == "VARCHAR":
        read = _call("read_id" if use.is_id else "read_code", cell)
    elif is_fraction:
        read = _call("whole_number_text", cell)
    return exp.Cast(this=read, to=to)


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))
