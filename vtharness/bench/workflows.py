"""One workflow: a protocol's first delivery, its scripted clarification, and the revised delivery."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from vtharness import sources
from vtharness.bench import attempts
from vtharness.bench.attempts import Attempt, Cost, Waiting
from vtharness.bench.folder import Folder, store, stored
from vtharness.bench.reference import Products
from vtharness.bench.scoring import Score, compare
from vtharness.bench.truth import arm_names, task_named
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.base import Contract
from vtharness.contracts.study import Contracts
from vtharness.study.compute import Computer
from vtharness.study.store import Store
from vtharness.study.workspace import Workspace

DELIVERIES = ("first", "revised")


class Delivery(Contract):
    score: Score
    cost: Cost = Cost()


@dataclass(frozen=True)
class Workflow:
    policy: str
    hospital: str
    protocol: str
    repeat: int = 1

    def __str__(self) -> str:
        return f"{self.policy}/{self.hospital}/{self.protocol}/{self.repeat}"

    def home(self, folder: Folder) -> Path:
        return folder.path / "workflows" / str(self)

    def finished(self, folder: Folder) -> "Delivered | None":
        first, revised = (stored(self.home(folder) / f"{name}.json", Delivery) for name in DELIVERIES)
        return Delivered(self, first, revised) if first and revised else None

    def run(self, folder: Folder) -> "Delivered | Waiting":
        first = self.first(folder)
        if isinstance(first, Waiting):
            return first
        study = self.home(folder) / "study"
        if first.score.cause == "error" and not Store(study).file.exists():
            revised = Delivery(score=first.score)
        else:
            attempt = attempts.clarify(study, task_named(self.protocol).clarification, first.cost)
            if isinstance(attempt, Waiting):
                return attempt
            revised = self._scored(folder, attempt, clarified=True)
        store(self.home(folder) / "revised.json", revised)
        return Delivered(self, first, revised)

    def first(self, folder: Folder) -> Delivery | Waiting:
        file = self.home(folder) / "first.json"
        if known := stored(file, Delivery):
            return known
        protocol = task_named(self.protocol).protocol
        attempt = attempts.start(folder, self.hospital, self.policy, protocol, self.home(folder) / "study")
        if isinstance(attempt, Waiting):
            return attempt
        store(file, delivery := self._scored(folder, attempt, clarified=False))
        return delivery

    def _scored(self, folder: Folder, attempt: Attempt, clarified: bool) -> Delivery:
        if isinstance(attempt.outcome, Score):
            return Delivery(score=attempt.outcome, cost=attempt.cost)
        study = self.home(folder) / "study"
        return Delivery(score=score_study(study, folder, self.hospital, self.protocol, clarified), cost=attempt.cost)


@dataclass(frozen=True)
class Delivered:
    workflow: Workflow
    first: Delivery
    revised: Delivery

    def __str__(self) -> str:
        return f"first {self.first.score.cause or 'complete'}, revised {self.revised.score.cause or 'complete'}"

    def delivery(self, name: str) -> Delivery:
        return self.first if name == "first" else self.revised


def score_study(study: Path, folder: Folder, hospital: str, protocol: str, clarified: bool) -> Score:
    """Scores the products that a study holds, and then those that its contracts give on the relabelled copy."""
    with Store(study).reading(may_read_source=False) as workspace:
        revision = workspace.revision()
        assert revision and revision.state.contracts
        contracts, products = revision.state.contracts, _products(workspace, "stored.main")
    names = _true_names(contracts.cohort.arm_names, arm_names(protocol, clarified))

    def scored(found: Products, relabelled: bool) -> Score:
        return compare(_renamed(found, names), folder.settings.population.products(protocol, clarified, relabelled))

    def on_copy() -> Score:
        try:
            found = _computed(contracts, folder.database(hospital, relabelled=True), study)
        except Exception as error:
            if attempts.is_outside_fault(error):
                raise
            return attempts.failed(error)
        return scored(found, relabelled=True)

    return scored(products, relabelled=False).with_copy(on_copy)


def _computed(contracts: Contracts, database: Path, study: Path) -> Products:
    """With no reasoner, and in an empty workspace, so that no result of the original can be reused."""
    with closing(sources.connect(str(database))) as engine, Workspace(study / "absent.duckdb") as workspace:
        computer, plans = Computer(engine, workspace, contracts.grounding.bindings), contracts.eligibility.criteria
        cohort = computer.cohort(contracts.cohort)
        keys = {plan.id: computer.flags_key(cohort, plan) for plan in plans}
        computer.flags(cohort, contracts.cohort, {keys[plan.id]: plan for plan in plans})
        workspace.show_products(contracts.cohort.arm_names, plans, cohort, keys)
        return _products(workspace, "memory.main")


def _products(workspace: Workspace, schema: str) -> Products:
    return {
        name: workspace.rows(f"SELECT {', '.join(product.columns)} FROM {schema}.{name}")
        for name, product in PRODUCTS.items()
    }


def _true_names(given: Sequence[str], true: Sequence[str]) -> dict[str, str]:
    """A protocol in prose leaves an arm's label open, so a new label stands for the arm in its place."""
    shared = {name.casefold() for name in given} & {name.casefold() for name in true}
    unmatched = ([name for name in names if name.casefold() not in shared] for names in (given, true))
    return dict(zip(*unmatched, strict=True)) if len(given) == len(true) else {}


def _renamed(products: Products, arms: dict[str, str]) -> Products:
    return {
        name: [
            tuple(
                arms.get(cell, cell) if column == "arm" else cell
                for column, cell in zip(PRODUCTS[name].columns, row, strict=True)
            )
            for row in rows
        ]
        for name, rows in products.items()
    }
