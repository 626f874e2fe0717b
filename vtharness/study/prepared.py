"""What a study records of the preparation steps that it reads through."""

from collections.abc import Mapping, Sequence
from functools import partial

from vtharness.compiler.prepare_tables import compile_inferred
from vtharness.contracts.base import digest
from vtharness.contracts.plans import Plan
from vtharness.contracts.preparation import NODE, AnyStep, Infer, MergeSameDay
from vtharness.contracts.study import Contracts, Node, Results
from vtharness.study.compute import Computer


def with_step_nodes(graph: Mapping[str, Node], steps: Sequence[AnyStep]) -> dict[str, Node]:
    """Each node that has a step among its inputs comes to need that step's own node."""
    needs = {name: [key for key in node.inputs if key.startswith(NODE)] for name, node in graph.items()}
    used = {key for keys in needs.values() for key in keys}
    own = {f"{NODE}{step.name}": Node(inputs={"its definition": digest(_own(step))}) for step in steps}
    return {name: node for name, node in own.items() if name in used} | {
        name: node.model_copy(update={"needs": (*needs[name], *node.needs)}) for name, node in graph.items()
    }


def _own(step: AnyStep) -> AnyStep:
    """What follows a merge is a matter for those that follow it."""
    return step.model_copy(update={"pointers": ()}) if isinstance(step, MergeSameDay) else step


def with_inferred(computer: Computer, contracts: Contracts, results: Results) -> Results:
    """Counts the base cohort's rows, at any time, that the study's concepts match and an inference has filled."""
    plans, counts = contracts.plans, {}
    feeds = [feed for plan in plans for supply in plan.supplies for feed in supply.feeds]
    for name in dict.fromkeys(name for plan in plans for name in plan.bindings):
        if not any(isinstance(step, Infer) for step in contracts.grounding.bindings[name].prepared):
            continue
        selectors = [feed.selector for feed in feeds if feed.binding == name]
        key = digest("inferred", results.cohort, selectors, computer.inputs(Plan(persons=(name,))))
        if not (known := computer.workspace.recall(key)):
            query = partial(compile_inferred, name, selectors)
            known = str(computer.of_cohort(results.cohort, query, "the count of inferred rows").num_rows)
            computer.workspace.remember(key, known)
        counts[name] = int(known)
    return results.model_copy(update={"inferred": counts})
