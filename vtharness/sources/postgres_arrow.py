"""Arrow tables to and from PostgreSQL, with the types that DuckDB would give."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.pq import Format
from sqlglot import exp

from vtharness.sources.kinds import Kind, Outputs
from vtharness.sources.postgres_parts import call, pg, shortened

BATCH = 10_000

_TYPES: dict[str, tuple[pa.DataType, Kind]] = {
    "text": (pa.string(), "text"),
    "bool": (pa.bool_(), "boolean"),
    "int2": (pa.int16(), "whole"),
    "int4": (pa.int32(), "whole"),
    "int8": (pa.int64(), "whole"),
    "float4": (pa.float32(), "double"),
    "float8": (pa.float64(), "double"),
    "date": (pa.date32(), "date"),
    "timestamp": (pa.timestamp("us"), "timestamp"),
}
# Times travel as the server's own integers, which count from 2000. Python's have no infinity, and are slow.
_DAYS = (date(2000, 1, 1) - date(1970, 1, 1)).days
_TIMES = {"date": ("int4", _DAYS, 2**31 - 1), "timestamp": ("int8", _DAYS * 86_400_000_000, 2**63 - 1)}


def load_times_as_integers(connection: psycopg.Connection[Any]) -> None:
    adapters = connection.adapters
    for name, (integer, _, _) in _TIMES.items():
        loader = adapters.get_loader(adapters.types[integer].oid, Format.BINARY)
        assert loader
        adapters.register_loader(name, loader)


def batches(rows: Iterator[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    return iter(lambda: list(islice(rows, BATCH)), [])


def arrays(described: Sequence[psycopg.Column], rows: Iterable[tuple[Any, ...]]) -> list[pa.Array]:
    columns = list(zip(*rows, strict=True)) or [()] * len(described)
    return [_array(one, cells) for one, cells in zip(described, columns, strict=True)]


def _array(column: psycopg.Column, cells: Sequence[Any]) -> pa.Array:
    name = psycopg.postgres.types[column.type_code].name
    if name == "numeric":
        return _decimals(cells, column.precision, column.scale)
    if name not in _TIMES:
        return pa.array(cells, _TYPES.get(name, _TYPES["text"])[0])
    integer, offset, infinity = _TIMES[name]
    counted = pa.array(cells, _TYPES[integer][0])
    endless = pc.if_else(pc.less(counted, 0), -infinity, infinity)
    is_endless = pc.or_(pc.equal(counted, infinity), pc.less(counted, -infinity))
    return pc.if_else(is_endless, endless, pc.add(counted, offset)).cast(counted.type).cast(_TYPES[name][0])


def _decimals(cells: Sequence[Decimal | None], precision: int | None, scale: int | None) -> pa.Array:
    """A column that declares no scale is taken to hold whole numbers, such as ids, as long as it does."""
    finite = [cell if cell is not None and cell.is_finite() else None for cell in cells]
    if scale is None and any(cell and cell != cell.to_integral_value() for cell in finite):
        return pa.array([None if cell is None else float(cell) for cell in finite], pa.float64())
    return pa.array(finite, pa.decimal128(min(precision or 38, 38), scale or 0))


def kinds_of(rows: pa.Table) -> Outputs:
    return [(field.name, _type_of(field.type)[1]) for field in rows.schema]


def as_steps(name: str, rows: pa.Table, parameters: list[str]) -> list[exp.CTE]:
    """Steps that give the rows under that name. Each column is added to `parameters` as one array."""
    query, columns = exp.Select(), [shortened(one) for one in rows.column_names]
    for column, cells in zip(columns, rows.columns, strict=True):
        parameters.append(_written(cells))
        array = f"CAST(${len(parameters)} AS {_type_of(cells.type)[0]}[])"
        # A single patient is a constant, which the server can look up in an index.
        given = pg(f"({array})[1]") if len(rows) == 1 else call("UNNEST", pg(array))
        query.select(exp.alias_(given, column, quoted=True), copy=False)
    if len(rows) < 2 or pc.count_distinct(rows[0]).as_py() < len(rows):
        return [_step(name, query, materialized=len(rows) != 1)]
    # Unless it can see that each patient stands once, the server hashes a whole table to join it to the cohort.
    once = exp.select("*").distinct(exp.column(columns[0], quoted=True)).from_(exp.table_(f"{name}:given", quoted=True))
    return [_step(f"{name}:given", query, materialized=True), _step(name, once, materialized=False)]


def _step(name: str, query: exp.Select, materialized: bool) -> exp.CTE:
    alias = exp.TableAlias(this=exp.to_identifier(name, quoted=True))
    return exp.CTE(this=query, alias=alias, materialized=materialized)


def _type_of(arrow: pa.DataType) -> tuple[str, Kind]:
    if pa.types.is_decimal(arrow):
        return "numeric", "decimal"
    return next(((name, kind) for name, (one, kind) in _TYPES.items() if one == arrow), ("text", "text"))


def _written(cells: pa.ChunkedArray) -> str:
    name, texts = _type_of(cells.type)[0], cells.cast(pa.string())
    if name in _TIMES:
        integer, _, infinity = _TIMES[name]
        for number, word in ((infinity, "infinity"), (-infinity, "-infinity")):
            texts = pc.if_else(pc.equal(cells.cast(_TYPES[integer][0]), number), word, texts)
    escaped = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"')
    quoted = pc.binary_join_element_wise('"', escaped, '"', "").fill_null("NULL")
    return "{" + ",".join(quoted.to_pylist()) + "}"
