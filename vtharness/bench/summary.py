"""A run's figures. This is what `report.json` holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from statistics import fmean, median
from typing import TypeVar

from vtharness.bench import statistics
from vtharness.bench.attempts import Cost
from vtharness.bench.folder import Settings
from vtharness.bench.grounding import TablesRead
from vtharness.bench.workflows import DELIVERIES, Delivered
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.base import Contract

T = TypeVar("T")
K = TypeVar("K")

_EXAMPLES = 8


class Spending(Contract):
    """Totals."""

    input_tokens: int
    output_tokens: int
    tokens_are_estimates: bool
    seconds: float


class Timing(Contract):
    studies: int
    median: float
    slowest: float


class DeliveryFigures(Contract):
    complete: int
    complete_by_hospital: dict[str, int]
    matching: dict[str, int]
    """By product: the deliveries in which it is exactly right on the original database."""
    overlap: dict[str, float]
    """By product: the mean Jaccard index of its rows."""
    causes: dict[str, int]
    pass_hat: dict[int, float]
    variance: float | None
    spending: Spending


class PolicyFigures(Contract):
    workflows: int
    deliveries: dict[str, DeliveryFigures]
    repaired: int
    broken: int
    examples: list[str]
    timing: Timing | None


class Difference(Contract):
    """In the share of complete workflows: `policy` less `against`."""

    policy: str
    against: str
    delivery: str
    mean: float
    interval: tuple[float, float] | None


class GroundingFigures(Contract):
    tasks: int
    recall: float
    precision: float
    exact: int
    causes: dict[str, int]
    examples: list[str]
    spending: Spending
    timing: Timing | None


class Summary(Contract):
    settings: Settings
    hospitals: list[str]
    protocols: int
    repeats: int
    policies: dict[str, PolicyFigures]
    differences: list[Difference]
    grounding: dict[str, GroundingFigures]


def summarise(settings: Settings, delivered: Sequence[Delivered], read: Sequence[TablesRead] = ()) -> Summary:
    by_policy = _grouped(delivered, lambda one: one.workflow.policy)
    hospitals = [*(one.workflow.hospital for one in delivered), *(one.task.hospital for one in read)]
    return Summary(
        settings=settings,
        hospitals=list(dict.fromkeys(hospitals)),
        protocols=len({one.workflow.protocol for one in delivered}),
        repeats=max((one.workflow.repeat for one in delivered), default=1),
        policies={policy: _policy(some) for policy, some in by_policy.items()},
        differences=_differences(by_policy, settings.seed),
        grounding={policy: _grounding(some) for policy, some in _grouped(read, lambda one: one.policy).items()},
    )


def _policy(delivered: Sequence[Delivered]) -> PolicyFigures:
    verdicts = Counter((one.first.score.is_complete, one.revised.score.is_complete) for one in delivered)
    failures = [
        (f"{one.workflow.hospital}/{one.workflow.protocol}, {name}", f"{score.cause}. {score.detail}")
        for one in delivered
        for name in DELIVERIES
        if not (score := one.delivery(name).score).is_complete
    ]
    return PolicyFigures(
        workflows=len(delivered),
        deliveries={name: _delivery(delivered, name) for name in DELIVERIES},
        repaired=verdicts[False, True],
        broken=verdicts[True, False],
        examples=_examples(failures),
        timing=_timing(one.first.cost for one in delivered),
    )


def _delivery(delivered: Sequence[Delivered], name: str) -> DeliveryFigures:
    def complete(some: Sequence[Delivered]) -> list[bool]:
        return [one.delivery(name).score.is_complete for one in sorted(some, key=lambda one: one.workflow.repeat)]

    scores = [one.delivery(name).score for one in delivered]
    agreement = {
        product: [one.agreement[product] for one in scores if product in one.agreement] for product in PRODUCTS
    }
    by_hospital = _grouped(delivered, lambda one: one.workflow.hospital)
    by_pair = _grouped(delivered, lambda one: (one.workflow.hospital, one.workflow.protocol))
    outcomes = [complete(repeats) for repeats in by_pair.values()]
    repeats = len(outcomes[0])
    return DeliveryFigures(
        complete=sum(complete(delivered)),
        complete_by_hospital={hospital: sum(complete(some)) for hospital, some in by_hospital.items()},
        matching={product: sum(one.matches for one in found) for product, found in agreement.items()},
        overlap={product: sum(one.overlap for one in found) / len(scores) for product, found in agreement.items()},
        causes=dict(Counter(one.cause for one in scores if one.cause).most_common()),
        pass_hat={k: statistics.pass_hat(outcomes, k) for k in range(1, repeats + 1)},
        variance=statistics.run_to_run_variance(outcomes) if repeats > 1 else None,
        spending=_spending([one.delivery(name).cost for one in delivered]),
    )


def _differences(by_policy: dict[str, list[Delivered]], seed: int) -> list[Difference]:
    """A protocol's hospitals and repeats are not independent, so they are resampled together."""

    def shares(policy: str, name: str) -> list[float]:
        by_protocol = sorted(_grouped(by_policy[policy], lambda one: one.workflow.protocol).items())
        return [fmean(one.delivery(name).score.is_complete for one in some) for _, some in by_protocol]

    family = [(*pair, name) for pair in combinations(by_policy, 2) for name in DELIVERIES]
    found = []
    for policy, against, name in family:
        gaps = [one - other for one, other in zip(shares(policy, name), shares(against, name), strict=True)]
        interval = statistics.paired_interval(gaps, len(family), seed)
        found.append(Difference(policy=policy, against=against, delivery=name, mean=fmean(gaps), interval=interval))
    return found


def _grounding(read: Sequence[TablesRead]) -> GroundingFigures:
    def fault(one: TablesRead) -> str:
        if one.cause:
            return f"{one.cause}. {one.detail}"
        parts = {"missed": one.expected.difference(one.tables), "also read": set(one.tables) - one.expected}
        return "; ".join(f"{what} {', '.join(sorted(tables))}" for what, tables in parts.items() if tables)

    inexact = [one for one in read if set(one.tables) != one.expected]
    return GroundingFigures(
        tasks=len(read),
        recall=fmean(one.recall for one in read),
        precision=fmean(one.precision for one in read),
        exact=len(read) - len(inexact),
        causes=dict(Counter(one.cause or "wrong tables" for one in inexact).most_common()),
        examples=_examples([(f'{one.task.hospital}, "{one.task.words}"', fault(one)) for one in inexact]),
        spending=_spending([one.cost for one in read]),
        timing=_timing(one.cost for one in read),
    )


def _examples(failures: Sequence[tuple[str, str]]) -> list[str]:
    """The commonest faults, each with the first place where it occurred."""
    by_fault = sorted(_grouped(failures, lambda one: one[1]).values(), key=len, reverse=True)
    return [
        f"{same[0][0]}{f' (and {len(same) - 1} more)' * (len(same) > 1)}: {same[0][1]}" for same in by_fault[:_EXAMPLES]
    ]


def _spending(costs: Sequence[Cost]) -> Spending:
    return Spending(
        input_tokens=sum(one.input_tokens for one in costs),
        output_tokens=sum(one.output_tokens for one in costs),
        tokens_are_estimates=any(one.tokens_are_estimates for one in costs),
        seconds=round(sum(one.seconds for one in costs), 1),
    )


def _timing(costs: Iterable[Cost]) -> Timing | None:
    seconds = [one.grounding_seconds for one in costs if one.grounding_seconds is not None]
    return Timing(studies=len(seconds), median=round(median(seconds), 3), slowest=max(seconds)) if seconds else None


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
