"""Statements about preparation steps themselves."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from vtharness.compiler.bindings import Columns, compile_binding, missing_from
from vtharness.compiler.prepare_steps import Rows
from vtharness.compiler.prepared import changed_by, prepared, source_table
from vtharness.compiler.scans import COHORT, selected, selector_fields
from vtharness.compiler.sql import column, named, over, select, some, sql, table
from vtharness.contracts.bindings import PREPARED, Binding, DateStyle
from vtharness.contracts.errors import InputError
from vtharness.contracts.grounding import Selector
from vtharness.contracts.preparation import INFERRED, AnyStep, MergeSameDay, columns_of


def rows_of(name: str, dates: DateStyle) -> Rows:
    return Rows(name, name.rpartition(".")[2], dates)


def compile_table(rows: Rows, steps: Sequence[AnyStep], **cells: exp.Expr) -> exp.Select:
    query = select(*(named(cell, name) for name, cell in cells.items()))
    return prepared(query.from_(source_table(rows.table, None), copy=False), steps, rows.dates)


def compile_inferred(name: str, selectors: Sequence[Selector], bindings: Mapping[str, Binding]) -> exp.Select:
    """The patient of each of the cohort's rows that has an inferred cell. With selectors, one must take it."""
    fields = [field for selector in selectors for field in selector_fields(selector)]
    rows = over(compile_binding(bindings[name], ["patient", PREPARED, *fields]), "e", column("patient", "e"))
    rows.join(table(COHORT, "c"), on=sql("c.patient = e.patient"), copy=False)
    wanted = [some(selected(selector, "e") for selector in selectors)] if selectors else []
    return rows.where(sql("$marks LIKE $mark", marks=column(PREPARED, "e"), mark=f"%{INFERRED}%"), *wanted, copy=False)


def step_fault(step: AnyStep, columns: Columns) -> str | None:
    """Why the step cannot run on a source with these columns."""
    wanted = [(step.table, name) for name in columns_of(step)]
    wanted += [(one.table, one.column) for one in step.pointers] if isinstance(step, MergeSameDay) else []
    for owner, name in wanted:
        if (present := columns(owner)) is None or name not in present:
            return f"the source lacks {'' if present is None else f'the column {name} in '}the table {owner}"
    rows = rows_of(step.table, DateStyle())
    try:
        missing = missing_from(compile_table(rows, [step], changed=changed_by(0, rows.alias)), columns)
    except InputError as error:
        return str(error).rstrip(".")
    return missing and f"the source lacks {missing}"
