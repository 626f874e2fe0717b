"""The simulated population that a benchmark run rests on, and its true products."""

from dataclasses import dataclass
from functools import lru_cache

from vtharness.bench import reference
from vtharness.bench.tasks import Task, tasks
from vtharness.contracts.errors import InputError
from vtharness.contracts.limits import refuse_past
from vtharness.synth.facts import Facts
from vtharness.synth.simulator import simulate

MOST_PATIENTS = 1_000_000
# The reference holds every chart as Python objects, in each worker.
MOST_SCORED_PATIENTS = 50_000


@dataclass(frozen=True)
class Population:
    patients: int
    seed: int

    def __post_init__(self) -> None:
        if self.patients < 1:
            raise InputError(f"--patients must be at least 1, not {self.patients}.")
        if self.seed < 0:
            raise InputError(f"--seed must be 0 or more, not {self.seed}.")
        refuse_past(MOST_PATIENTS, self.patients, "Patients", "Ask for fewer.")

    def check_can_be_scored(self) -> None:
        refuse_past(MOST_SCORED_PATIENTS, self.patients, "Patients to score", "Ask for fewer.")

    def facts(self, relabelled: bool = False) -> Facts:
        facts = simulate(self.patients, self.seed)
        return facts.relabelled(self.seed) if relabelled else facts

    def products(self, protocol: str, clarified: bool, relabelled: bool = False) -> reference.Products:
        return reference.products(protocol, _charts(self, relabelled), clarified)


@lru_cache(maxsize=2)
def _charts(population: Population, relabelled: bool) -> reference.Charts:
    return reference.prepare(population.facts(relabelled))


DEFAULT = Population(2000, 1)


def task_named(name: str) -> Task:
    known = {task.name: task for task in tasks()}
    if name not in known:
        raise InputError(f'There is no benchmark protocol "{name}". Choose among: {", ".join(sorted(known))}.')
    return known[name]


def arm_names(protocol: str, clarified: bool) -> list[str]:
    case = reference.CASES[protocol]
    return list((case.clarified if clarified else case.original).arms)
