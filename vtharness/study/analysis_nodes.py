"""The fifth role's part of the graph."""

from collections.abc import Callable

from vtharness.contracts.base import digest
from vtharness.contracts.findings import PRIMARY
from vtharness.contracts.plans import AnalysisPlan, Plan
from vtharness.contracts.study import Node
from vtharness.study.analyse import OF_THE_OUTCOME_MODEL
from vtharness.study.compute import Computer
from vtharness.study.generated import meaning_of


def analysis_nodes(plan: AnalysisPlan, computer: Computer, concepts_of: Callable[[Plan], list[str]]) -> dict[str, Node]:
    if not plan.variants:
        return {}

    def read(one: Plan) -> Node:
        inputs = {"its plan": computer.meaning_of(one)} | computer.inputs(one)
        return Node(inputs=inputs, needs=("base cohort", *concepts_of(one)))

    kinds = {"covariate": plan.covariates, "subgroup": plan.subgroups}
    graph = {f"{kind} {one.text}": read(one) for kind, traits in kinds.items() for one in traits}
    if plan.generated:
        inputs = {"its plan": meaning_of(plan.generated)} | computer.inputs(plan.generated)
        graph["generated covariates"] = Node(inputs=inputs, needs=("base cohort",))
    method = digest(
        plan.variants[PRIMARY].model_dump(exclude=OF_THE_OUTCOME_MODEL), plan.generated and plan.generated.rarest
    )
    graph["weights and balance"] = Node(inputs={"the method": method}, needs=("products", *graph))
    for one in plan.outcomes:
        name = one.outcome.id
        moments = {f"events of {name}": read(one.found_by)}
        moments |= {f"{ending.reason} in {name}": read(ending) for ending in one.endings}
        moments |= {f"detail {place} of {name}": read(each) for place, each in enumerate(one.details, start=1)}
        window = digest(
            one.outcome.model_dump(exclude={"text", "role", "rule", "binary"}), one.if_dead, list(plan.variants)
        )
        graph |= moments
        graph[f"follow-up of {name}"] = Node(inputs={"its risk window": window}, needs=("products", *moments))
        graph[f"estimates of {name}"] = Node(
            inputs={"the method": digest(plan.variants, one.outcome.binary)},
            needs=(f"follow-up of {name}", "weights and balance"),
        )
    return graph
