"""A source's tables, as they are after some preparation steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler.prepare_steps import Rows
from vtharness.compiler.prepare_tables import compile_table, rows_of, step_fault
from vtharness.compiler.prepared import bears_on, changed_by, changes
from vtharness.compiler.sql import column, named, over, some, sql
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.preparation import AnyStep, Infer, MergeSameDay, steps_for
from vtharness.sources.engine import Engine
from vtharness.sources.resolving import UnreadableCell

PREPARED_BY = "prepared_by"


@dataclass(frozen=True)
class Tables:
    engine: Engine
    columns: dict[str, tuple[str, ...]]
    """Of each table, in their order."""
    dates: dict[str, DateStyle]
    steps: tuple[AnyStep, ...]
    sound: list[AnyStep] = field(default_factory=list)
    """The steps that were found able to run. `after` shares it, since checking one means compiling it."""

    def after(self, *steps: AnyStep) -> "Tables":
        return replace(self, steps=(*self.steps, *steps))

    def rows(self, table: str) -> Rows:
        return rows_of(table, self.dates.get(table, DateStyle()))

    def changed(self, table: str, step: AnyStep) -> exp.Expr:
        """Whether that step changed a row."""
        return changed_by(self.steps.index(step), self.rows(table).alias)

    def select(self, table: str, **cells: exp.Expr) -> exp.Select:
        for step in (one for one in steps_for([table], self.steps) if one not in self.sound):
            if fault := step_fault(step, self.engine.columns):
                raise InputError(
                    f'The step "{step.name}" cannot run: {fault}. Correct it in the skills, or take it out with '
                    "--remove."
                )
            self.sound.append(step)
        return compile_table(self.rows(table), self.steps, **cells)

    def run(self, query: exp.Select) -> pa.Table:
        try:
            return self.engine.query(query)
        except InputError:
            raise
        except VtharnessError:
            # A dropped connection or a busy server may pass, and reading twice does no harm.
            return self.engine.query(query)

    def count(self, table: str, **tests: exp.Expr) -> dict[str, int]:
        """The `rows`, and those that pass each test."""
        counts = [named(sql("COUNT(CASE WHEN $test THEN 1 END)", test=column(name)), name) for name in tests]
        query = over(self.select(table, **tests or {"a": exp.true()}), "t", named(sql("COUNT(*)"), "n_rows"), *counts)
        return dict(zip(("rows", *tests), (int(cells[0].as_py()) for cells in self.run(query).columns), strict=True))

    def tally(self, table: str, names: Sequence[str | None]) -> dict[tuple[Any, ...], int]:
        """The rows of each combination of these columns' cells, as text."""
        rows = self.rows(table)
        cells = {f"c{place}": rows.text(name) for place, name in enumerate(names) if name}
        query = over(self.select(table, **cells), "t", *cells, named(sql("COUNT(*)"), "n"))
        found = self.run(query.group_by(*cells, copy=False)).to_pylist()
        counts = {tuple(row.get(f"c{place}") for place in range(len(names))): int(row["n"]) for row in found}
        return dict(sorted(counts.items(), key=lambda item: [cell or "" for cell in item[0]]))

    def distinct(self, table: str, names: Sequence[str]) -> int:
        cells = {f"c{place}": self.rows(table).cell(name) for place, name in enumerate(names)}
        return int(self.run(over(self.select(table, **cells).distinct(), "t", sql("COUNT(*) AS n")))[0][0].as_py())

    def reads_as(self, table: str, name: str, kind: str) -> bool:
        """Whether every cell is empty, or of that type."""
        try:
            self.count(table, filled=sql("$cell IS NOT NULL", cell=self.rows(table).cell(name, kind)))
        except UnreadableCell:
            return False
        return True

    def whole(self, table: str) -> pa.Table:
        query, names = self.marked(table)
        return self.run(query).rename_columns(names)

    def marked(self, table: str) -> tuple[exp.Select, list[str]]:
        """Every column, then whether each that a step infers was inferred, and the steps that changed the row."""
        steps = [step for step in self.steps if bears_on(step, table)]
        marks: dict[str, exp.Expr] = {}
        for name in dict.fromkeys(step.column for step in steps if isinstance(step, Infer)):
            inferring = (step for step in steps if isinstance(step, Infer) and step.column == name)
            marks[f"{name}_inferred"] = some(self.changed(table, step) for step in inferring)
        marks |= {PREPARED_BY: changes(self.steps, {self.rows(table).alias: table})} if steps else {}
        if taken := marks.keys() & set(self.columns[table]):
            raise InputError(f"The table {table} has a column {min(taken)}, which is the name of a row's mark.")
        cells = {name: self.rows(table).cell(name) for name in self.columns[table]} | marks
        query = self.select(table, **{f"c{place}": cell for place, cell in enumerate(cells.values())})
        return query, list(cells)

    @property
    def touched(self) -> list[str]:
        """The tables that any step bears on."""
        following = (one.table for step in self.steps if isinstance(step, MergeSameDay) for one in step.pointers)
        return sorted({*(step.table for step in self.steps), *following})
