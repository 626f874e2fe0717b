"""Statements on one prepared table, with no binding."""

from collections.abc import Sequence

from sqlglot import exp

from vtharness.compiler.bindings import Columns, missing_from
from vtharness.compiler.prepare_steps import Rows
from vtharness.compiler.prepared import changed_by, prepared, source_table
from vtharness.compiler.sql import named, select
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.contracts.preparation import AnyStep, MergeSameDay, columns_of


def rows_of(table: str, dates: DateStyle = DateStyle()) -> Rows:
    return Rows(table, table.rpartition(".")[2], dates)


def compile_table(rows: Rows, steps: Sequence[AnyStep], **cells: exp.Expr) -> exp.Select:
    query = select(*(named(cell, name) for name, cell in cells.items()))
    return prepared(query.from_(source_table(rows.table, None), copy=False), steps, rows.dates)


def step_fault(step: AnyStep, columns: Columns) -> str | None:
    """Why the step cannot run on a source with these columns."""
    wanted = [(step.table, name) for name in columns_of(step)]
    wanted += [(one.table, one.column) for one in step.pointers] if isinstance(step, MergeSameDay) else []
    for table, name in wanted:
        if (present := columns(table)) is None or name not in present:
            return f"the source lacks {'' if present is None else f'the column {name} in '}the table {table}"
    rows = rows_of(step.table)
    try:
        missing = missing_from(compile_table(rows, [step], changed=changed_by(0, rows.alias)), columns)
    except InputError as error:
        return str(error).rstrip(".")
    return missing and f"the source lacks {missing}"
