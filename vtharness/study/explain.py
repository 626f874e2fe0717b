"""Why one patient is in or out: each criterion's parts, with the source rows that decided them."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from vtharness.compiler.bindings import compile_binding, has_field, missing_from
from vtharness.compiler.events import SHOWN
from vtharness.compiler.evidence import CANDIDATE, COMPANION, COUNTED, NEAR, Leaf, compile_evidence, is_score, leaves
from vtharness.compiler.flags import Evaluated, compile_flags
from vtharness.compiler.scans import COHORT
from vtharness.contracts import rules, words
from vtharness.contracts.base import find
from vtharness.contracts.bindings import QUALIFYING
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.explanation import CriterionEvidence, Explanation, PartEvidence, SourceRow
from vtharness.contracts.plans import CohortPlan, CovariatePlan, CriterionPlan, RulePlan
from vtharness.contracts.protocol import AtEvent, Landmark
from vtharness.contracts.study import Contracts, Manifest, Results
from vtharness.contracts.time import ANY_TIME, Bound, Window
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.workspace import Workspace, literal

Row = dict[str, Any]

_ROLES = {NEAR: "the other event", CANDIDATE: "not an event by itself"}
_POOLED = ("mean", "total")


def explain(
    workspace: Workspace, engine: Engine, contracts: Contracts, results: Results, manifest: Manifest, patient_id: str
) -> Explanation:
    if moved := changed_tables(engine, manifest.tables):
        raise VtharnessError(
            f"The table {moved[0]} has changed since this revision, so its rows may not be the ones that "
            "decided. Run the study again."
        )
    mine = f"WHERE patient_id = {literal(patient_id)}"
    member = workspace.db.sql(f"FROM {workspace.table(results.cohort)} {mine}").to_arrow_table()
    if not member.num_rows:
        raise InputError("That patient has no event that could start follow-up, or is not in the source. Check the id.")
    (row,) = member.to_pylist()
    if row["left_out"]:
        return Explanation(patient_id=patient_id, left_out=row["left_out"])
    evidence = Evidence(engine, contracts, member)
    flags = {
        name: rest
        for name, *rest in workspace.rows(f"SELECT criterion_id, met, passed FROM stored.main.criterion_flags {mine}")
    }
    plans = contracts.eligibility.criteria
    # A server's fingerprints do not show that rows have changed.
    now = evidence.truths({plan.id: plan for plan in plans}) if manifest.reads else {}
    if moved := [name for name, (met, _) in flags.items() if now.get(name, met) != met]:
        raise VtharnessError(
            f"This patient's rows have changed since {', '.join(moved)} was assessed, so they are not the ones that "
            "decided. Run the study again with --refresh."
        )
    parts = {f"{plan.id}p{place}": (plan, leaf) for plan in plans for place, leaf in enumerate(leaves(plan.rule))}
    truths = evidence.truths({label: plan.model_copy(update={"rule": leaf}) for label, (plan, leaf) in parts.items()})
    criteria = [
        CriterionEvidence(
            id=plan.id,
            text=plan.text,
            met=flags[plan.id][0],
            passed=flags[plan.id][1],
            parts=tuple(
                evidence.part(plan, leaf, truths[label]) for label, (owner, leaf) in parts.items() if owner is plan
            ),
        )
        for plan in plans
    ]
    entry = evidence.part(*entry_rule(contracts.cohort, row["arm"]), True)
    return Explanation(
        patient_id=patient_id, arm=row["arm"], index_time=row["index_time"], entry=entry, criteria=tuple(criteria)
    )


def entry_rule(cohort: CohortPlan, arm: str) -> tuple[CriterionPlan, Leaf]:
    """The events that put the patient in the arm, as a rule."""
    design, zero = cohort.time_zero, Bound(inclusive=True)
    (events,) = (one.events for one in cohort.arms if one.name == arm)
    window, near = Window(start=zero, end=zero), events.near
    if isinstance(design, Landmark):
        window = Window(start=Bound(anchor="landmark_event", inclusive=True), end=zero)
    elif isinstance(design, AtEvent) and design.anchor:
        if design.same_encounter:
            near += (rules.Near(events=design.anchor.model_copy(update={"window": window}), same_encounter=True),)
        window = design.assigned or ANY_TIME
    rule = rules.Exists(events=events.model_copy(update={"window": window, "near": near}))
    return CriterionPlan(id="arm", rule=rule, if_unknown="fail", supplies=cohort.supplies, periods=cohort.periods), rule


class Evidence:
    def __init__(self, engine: Engine, contracts: Contracts, member: pa.Table) -> None:
        self._engine, self._inputs = engine, {COHORT: member}
        self._bindings, self._clock = contracts.grounding.bindings, contracts.cohort.clock

    def truths(self, plans: Mapping[str, Evaluated]) -> Row:
        found: list[Row] = self._engine.query(
            compile_flags(plans, self._bindings, self._clock), self._inputs
        ).to_pylist()
        return found[0]

    def part(self, plan: CriterionPlan, leaf: Leaf, truth: bool | None) -> PartEvidence:
        if is_score(leaf):
            return self._score(plan, leaf, truth)
        if isinstance(leaf, rules.InArm):
            return PartEvidence(rule=words.rule(leaf), truth=truth, rows=())
        read = {field for events in find(leaf, rules.Events) for field in rules.qualifying_fields(events)}
        shown = [field for field in SHOWN if field in read or field not in QUALIFYING]
        fields = {name: [field for field in shown if self._can_show(name, field)] for name in plan.bindings}
        rows = self._engine.query(
            compile_evidence(leaf, plan, self._bindings, fields, self._clock), self._inputs
        ).to_pylist()
        if rows and "time" not in rows[0]:
            found = [
                SourceRow(
                    table=self._bindings[row["binding"]].table,
                    fields={
                        name: str(cell)
                        for name, cell in row.items()
                        if name not in ("patient", "binding") and cell is not None
                    },
                    decided=True,
                )
                for row in sorted(rows, key=repr)
            ]
            return PartEvidence(rule=words.rule(leaf), truth=truth, rows=tuple(found))
        rows.sort(key=lambda row: (str(row["time"]), repr(row)))
        numeric = {feed.binding for one in rules.outer_events(leaf) for feed in plan.feeds_of(one) if feed.scale}
        counted, companions, near, candidates = (
            [row for row in rows if row.get("role", COUNTED) == role] for role in (COUNTED, COMPANION, NEAR, CANDIDATE)
        )
        companions = [row for row in companions if row["number"] is not None]
        deciding = _deciding(leaf, truth, counted, numeric) + near
        deciding += [row for row in companions if row["time"] == companions[-1]["time"]]
        deciding += [row for row in candidates if any(_is_in_era(row, first) for first in counted)]
        seen = set(map(_cells, counted))
        found = [
            SourceRow(table=self._bindings[row["binding"]].table, fields=_shown(row), decided=row in deciding)
            for row in rows
            if row.get("role") != CANDIDATE or _cells(row) not in seen
        ]
        said = words.rule(leaf)
        for exposed in find(leaf, rules.DaysExposed):
            said += f" (here {self._number(plan, exposed)})"
        return PartEvidence(rule=said, truth=truth, rows=tuple(found))

    def _number(self, plan: CriterionPlan, value: rules.Value) -> str:
        counted = CovariatePlan(rule=value, **{name: getattr(plan, name) for name in RulePlan.model_fields})
        total = self.truths({"total": counted})["total"]
        return "unknown" if total is None else words.number(total)

    def _score(self, plan: CriterionPlan, leaf: Leaf, truth: bool | None) -> PartEvidence:
        score = find(leaf, rules.Score)[0]
        said = self._number(plan, score)
        assert isinstance(leaf, rules.Compare)
        return PartEvidence(
            rule=f"the {score.name} score, here {said}, is {words.test(leaf.test)}", truth=truth, rows=()
        )

    def _can_show(self, name: str, field: str) -> bool:
        binding = self._bindings[name]
        return has_field(binding, field) and not missing_from(compile_binding(binding, [field]), self._engine.columns)


def _cells(row: Row) -> tuple[object, ...]:
    return tuple(row[name] for name in ("binding", "time", *SHOWN))


def _shown(row: Row) -> dict[str, str]:
    cells = {name: str(row[name]) for name in ("time", *SHOWN, "era_end") if row.get(name) is not None}
    return cells | _tested_as(row) | ({"read_as": _ROLES[row["role"]]} if row.get("role") in _ROLES else {})


def _is_in_era(row: Row, first: Row) -> bool:
    """An era on dates takes in all of its last day."""
    end = first["era_end"]
    return bool(end) and first["time"] <= row["time"] and str(row["time"])[: len(end)] <= end


def _tested_as(row: Row) -> dict[str, str]:
    number = row.get("number")
    return {"tested_as": f"{number:.6g}"} if number is not None and number != float(row["value"]) else {}


def _deciding(leaf: Leaf, truth: bool | None, rows: list[Row], measured: set[str]) -> list[Row]:
    """Of the rows in the window, those without which the verdict could differ."""
    usable = [row for row in rows if row["binding"] not in measured or row.get("number") is not None]
    if isinstance(leaf, rules.Results):
        settles = truth == (leaf.quantifier == "any")
        return [row for row in usable if row["verdict"] is not None and (not settles or row["verdict"] == truth)]
    if (
        isinstance(leaf, rules.Compare)
        and isinstance(leaf.value, rules.Summary)
        and leaf.value.statistic not in _POOLED
    ):
        usable = [row for row in usable if row["verdict"] is not None]
        key = "time" if leaf.value.statistic in ("first", "most_recent") else "number"
        extreme = (min if leaf.value.statistic in ("first", "lowest") else max)(
            (row[key] for row in usable), default=None
        )
        return [row for row in usable if row[key] == extreme]
    return usable
