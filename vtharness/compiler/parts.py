"""The steps that one rule is built from, each joined to the query of the base cohort."""

from sqlglot import exp

from vtharness.compiler.context import join_patient
from vtharness.compiler.sql import Steps, column, named, select, table
from vtharness.contracts.rules import Events


class Parts:
    def __init__(self, label: str, about: str, steps: Steps, query: exp.Select) -> None:
        self._label, self._about, self._steps = label.lower(), about, steps
        self._count = 0
        self._query = query

    def joined(self, step: str, name: str) -> exp.Expr:
        """A column of a step that has at most one row per patient."""
        join_patient(self._query, step, None, "c")
        return column(name, step)

    def add(self, query: exp.Expr, why: str, events: Events) -> str:
        self._count += 1
        return self._steps.add(f"{self._label}_{self._count}", query, f"{self._about}, {events.name}: {why}")

    def per_patient(self, rows: str, result: exp.Expr, why: str, events: Events) -> exp.Expr:
        query = select("patient", named(result, "result")).from_(table(rows), copy=False)
        return self.joined(self.add(query.group_by("patient", copy=False), why, events), "result")
