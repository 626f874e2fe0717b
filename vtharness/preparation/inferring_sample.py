"""The rows that an inference learns from. The engine picks them, so no more than these ever leave it."""

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.sql import column, over, sql
from vtharness.preparation.tables import Tables

_MOST_LABELLED, _MOST_UNLABELLED = 200_000, 20_000


def sample(tables: Tables, table: str, target: str) -> pa.Table:
    """Every column as text. Rows are picked by a hash of their cells, so the order in which they lie cannot matter."""
    names, rows = tables.columns[table], tables.rows(table)
    cells = {f"c{place}": rows.text(name) for place, name in enumerate(names)}
    label = column(f"c{names.index(target)}")
    whole = exp.Concat(expressions=[sql("COALESCE($cell, '') || '|'", cell=column(name)) for name in cells])
    parts = [
        over(tables.select(table, **cells), "t", *cells)
        .where(sql(test, label=label))
        .order_by(exp.MD5(this=whole))
        .limit(most)
        for test, most in (("$label IS NOT NULL", _MOST_LABELLED), ("$label IS NULL", _MOST_UNLABELLED))
    ]
    return pa.concat_tables(map(tables.run, parts), promote_options="default").rename_columns(names)
