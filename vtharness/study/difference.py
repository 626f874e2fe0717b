"""Two revisions side by side, whether or not they have products: their words, answers, contracts and patients."""

from dataclasses import dataclass, field, replace
from typing import Any

from vtharness.contracts.study import Edit, Revision, State
from vtharness.report.history import edits
from vtharness.study.changes import changed_patients
from vtharness.study.workspace import Workspace

_LISTED = 25


@dataclass(frozen=True)
class Moved:
    """The patients with one kind of change."""

    by_arm: dict[str, int]
    first: list[dict[str, Any]]


@dataclass(frozen=True)
class Difference:
    words: tuple[Edit, ...]
    answers: tuple[Edit, ...]
    contracts: tuple[Edit, ...]
    base: Revision | None = None
    """The revision that the patients are compared with."""
    moved: dict[str, Moved] = field(default_factory=dict)


def in_words(earlier: Revision | None, later: Revision) -> Difference:
    """It reads no patient."""
    if not earlier:
        return Difference((), _edits({}, _answers(later.state)), ())
    before, after = earlier.state, later.state
    if later.changes.since == earlier.number:
        contracts = later.changes.edits
    else:
        contracts = edits(before.contracts, after.contracts) if before.contracts and after.contracts else ()
    return Difference(_edits(_words(before), _words(after)), _edits(_answers(before), _answers(after)), contracts)


def with_patients(workspace: Workspace, earlier: Revision, later: Revision) -> Difference:
    """Where the earlier has no products, patients are compared with the last before it that has."""
    found = in_words(earlier, later)
    base = earlier if earlier.state.results else workspace.last_with_products(earlier.number)
    if not base or not later.state.results:
        return found
    workspace.db.register("moved", changed_patients(workspace, base.state, later.state))
    arm = "CASE WHEN change LIKE 'ceased%' THEN arm_before ELSE coalesce(arm_after, arm_before) END"
    moved: dict[str, Moved] = {}
    for kind, name, count in workspace.rows(f"SELECT change, {arm}, count(*) FROM moved GROUP BY ALL"):
        moved.setdefault(kind, Moved({}, [])).by_arm[name] = count
    firsts = f"FROM moved QUALIFY row_number() OVER (PARTITION BY change ORDER BY patient_id) <= {_LISTED}"
    for row in workspace.db.sql(f"{firsts} ORDER BY patient_id").to_arrow_table().to_pylist():
        moved[row["change"]].first.append(row)
    return replace(found, base=base, moved=dict(sorted(moved.items())))


def _words(state: State) -> dict[str, str]:
    return {one.id: one.words for one in state.inputs.script.entries if not one.removed}


def _answers(state: State) -> dict[str, str]:
    return {f"{one.question.about}, {one.question.topic}": one.text for one in state.answered}


def _edits(before: dict[str, str], after: dict[str, str]) -> tuple[Edit, ...]:
    names = [name for name in before | after if before.get(name) != after.get(name)]
    return tuple(Edit(subject=name, before=before.get(name), after=after.get(name)) for name in names)
