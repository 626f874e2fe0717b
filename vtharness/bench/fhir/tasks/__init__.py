"""The tasks. A held-out one is a situation that no training task has, not just other parameters."""

from vtharness.bench.fhir.tasks import enrolling, finding, genetics, visits
from vtharness.bench.fhir.tasks.case import Case
from vtharness.bench.fhir.world import World

TASKS = {one.name: one for module in (finding, enrolling, visits, genetics) for one in module.TASKS}


def drawn(name: str, seed: int, repeat: int) -> tuple[World, Case]:
    world = World(f"{seed} {repeat} {name}")
    return world, TASKS[name].build(world)
