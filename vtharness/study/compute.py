"""Runs plans on the source, unless their results are already known by key."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

import pyarrow as pa
from sqlglot import exp

from vtharness.compiler import VERSION
from vtharness.compiler.bindings import missing_from
from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import absent_column, compile_absent, compile_flags, date_only_column
from vtharness.compiler.moments import Dated, compile_values
from vtharness.compiler.scans import COHORT
from vtharness.contracts.base import digest
from vtharness.contracts.bindings import Binding
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.plans import CohortPlan, CovariatePlan, CriterionPlan, Plan
from vtharness.contracts.preparation import as_inputs
from vtharness.contracts.study import FlagNotes
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.workspace import Workspace, patient_id


class Reads(Protocol):
    @property
    def bindings(self) -> list[str]: ...


class Computer:
    def __init__(self, engine: Engine, workspace: Workspace, bindings: Mapping[str, Binding]) -> None:
        self._engine, self.workspace, self._bindings = engine, workspace, bindings
        self.fingerprints: dict[str, str] = {}
        self._members: dict[str, pa.Table] = {}
        self._rest_on: dict[tuple[str, ...], dict[str, str]] = {}

    def inputs(self, plan: Reads) -> dict[str, str]:
        """What a plan's result rests on besides the plan."""
        return self._inputs_of(tuple(plan.bindings))

    def _inputs_of(self, names: tuple[str, ...]) -> dict[str, str]:
        if names in self._rest_on:
            return self._rest_on[names]
        bindings = {name: self._bindings[name] for name in names}
        tables = sorted({table.casefold() for binding in bindings.values() for table in binding.tables})
        states = {table: self.fingerprints.setdefault(table, self._engine.fingerprint(table)) for table in tables}
        meaning = {
            name: binding.model_dump(exclude={"traits", "caveats", "timestamps"}) for name, binding in bindings.items()
        }
        self._rest_on[names] = {
            "the compiler": str(VERSION),
            "the skills' bindings": digest(meaning),
            "the last refresh": str(self.workspace.generation),
            **as_inputs(step for binding in bindings.values() for step in binding.prepared),
        } | {f"table {name}": state for name, state in states.items()}
        return self._rest_on[names]

    def cohort_key(self, plan: CohortPlan) -> str:
        wording = {"choices": True, "traits": True, "time_zero": {"text"}, "arms": {"__all__": {"text"}}}
        return digest(plan.model_dump(mode="json", exclude=wording), self.inputs(plan))  # type: ignore[arg-type]

    def flags_key(self, cohort: str, plan: CriterionPlan) -> str:
        return digest(
            cohort, plan.model_dump(mode="json", exclude={"id", "text", "if_unknown", "choices"}), self.inputs(plan)
        )

    def cohort(self, plan: CohortPlan, key: str | None = None) -> str:
        key = key or self.cohort_key(plan)
        if not self.workspace.has(key):
            query = compile_cohort(plan, self._bindings)
            self._require(query, "the base cohort")
            self.workspace.put_patients(key, self._engine.query(query))
        return key

    def meaning_of(self, plan: Plan) -> str:
        return digest(type(plan).__name__, plan.model_dump(mode="json", exclude={"id", "text", "choices"}))

    def value_key(self, cohort: str, plan: CovariatePlan | Dated) -> str:
        return digest(cohort, self.meaning_of(plan), self.inputs(plan))

    def values(self, cohort: str, cohort_plan: CohortPlan, plans: Mapping[str, CovariatePlan | Dated]) -> None:
        """`plans` are by key. Each is stored as `patient_id` and `value`, for the whole base cohort."""
        pending = {key: plan for key, plan in plans.items() if not self.workspace.has(key)}
        if not pending:
            return
        labels = {key: f"{getattr(plan, 'id', 'end')}v{place}" for place, (key, plan) in enumerate(pending.items())}
        for query in compile_values({labels[key]: plan for key, plan in pending.items()}, self._bindings, cohort_plan):
            self._require(query, "the analysis")
            rows = self._for_each_member(cohort, query, pending.values())
            found = {key: rows[label] for key, label in labels.items() if label in rows.column_names}
            self.workspace.put_columns(rows["patient"], found, "value")

    def flags(self, cohort: str, cohort_plan: CohortPlan, plans: Mapping[str, CriterionPlan]) -> None:
        """`plans` are by key. All that are not known yet share one statement, so one scan of each binding."""
        pending = {key: plan for key, plan in plans.items() if not self.workspace.has(key)}
        if not pending:
            return
        labels = {key: f"{plan.id}v{place}" for place, (key, plan) in enumerate(pending.items())}
        read = dict.fromkeys(name for plan in pending.values() for name in plan.bindings)
        absent = self._known_absent(cohort, cohort_plan, read)
        uncounted = [name for name in read if name not in absent]
        in_the_scan = [] if self._engine.rereads_cheaply() else uncounted
        rules = {labels[key]: plan for key, plan in pending.items()}
        query = compile_flags(rules, self._bindings, cohort_plan.clock, in_the_scan)
        if missing_from(query, self._engine.columns):
            for plan in pending.values():
                self._require(compile_flags({plan.id: plan}, self._bindings, cohort_plan.clock), plan.id)
        rows = self._for_each_member(cohort, query, pending.values())
        self.workspace.put_columns(rows["patient"], {key: rows[label] for key, label in labels.items()}, "met")

        def total(name: str) -> int:
            return sum(chunk.true_count for chunk in rows[name].chunks) if name in rows.column_names else 0

        if in_the_scan:
            absent |= {name: total(absent_column(name)) for name in in_the_scan}
        elif uncounted:
            absent |= self._count_absent(cohort, uncounted)
        for name in uncounted:
            self.workspace.remember(self._absent_key(cohort, name), str(absent[name]))
        for key, plan in pending.items():
            counts = {name: absent[name] for name in plan.bindings if absent[name]}
            notes = FlagNotes(absent=counts, date_only=total(date_only_column(labels[key])))
            self.workspace.remember(key, notes.model_dump_json())

    def _known_absent(self, cohort: str, plan: CohortPlan, bindings: Iterable[str]) -> dict[str, int]:
        """By binding: members with no row at all in it. Each has one where all arms come from."""
        counts = {name: self.workspace.recall(self._absent_key(cohort, name)) for name in bindings}
        of_arms = {feed.binding for arm in plan.arms for feed in plan.feeds_of(arm.events)}
        known = {name: int(count) for name, count in counts.items() if count}
        return known | dict.fromkeys(of_arms, 0) if len(of_arms) == 1 else known

    def _absent_key(self, cohort: str, binding: str) -> str:
        return digest("absent", cohort, self._inputs_of((binding,)))

    def _count_absent(self, cohort: str, names: list[str]) -> dict[str, int]:
        counts = self._on_cohort(cohort, compile_absent({name: self._bindings[name] for name in names}))
        return {row["binding"]: row["n_patients"] for row in counts.to_pylist()}

    def _on_cohort(self, cohort: str, query: exp.Query) -> pa.Table:
        if cohort not in self._members:
            self._members = {cohort: self.workspace.members(cohort)}
        return self._engine.query(query, {COHORT: self._members[cohort]})

    def _for_each_member(self, cohort: str, query: exp.Query, plans: Iterable[Reads]) -> pa.Table:
        rows = self._on_cohort(cohort, query)
        if len(rows) > len(self._members[cohort]):
            tables = sorted({self._bindings[name].table for plan in plans for name in plan.bindings})
            raise InputError(
                f"Two spellings of one patient's id, such as 1 and 01, are in {' or '.join(tables)}. "
                "CAST the patient to the same type in all of the skill's bindings."
            )
        return rows

    def of_cohort(self, cohort: str, query: Callable[[Mapping[str, Binding]], exp.Query], subject: str) -> pa.Table:
        """The rows of a statement on the base cohort, each with `patient_id`."""
        tree = query(self._bindings)
        self._require(tree, subject)
        rows = self._on_cohort(cohort, tree)
        return self.workspace.db.from_arrow(rows).select(f"{patient_id(rows['patient'])}, *").to_arrow_table()

    def check_source_held_still(self) -> None:
        if moved := changed_tables(self._engine, self.fingerprints):
            raise VtharnessError(f"The table {moved[0]} changed while it was being read. Run again once it is still.")

    def _require(self, query: exp.Query, subject: str) -> None:
        if missing := missing_from(query, self._engine.columns, self._engine.whereabouts):
            raise InputError(f"The source lacks {missing}, which {subject} needs.")
