"""Measures memory on the MIMIC-IV demo, with a drafted pack and the protocols that were written blind.

python tests/blind/learning.py OUT
"""

import sys
from functools import cache
from pathlib import Path

import verdicts

from vtharness.bench.folder import store
from vtharness.bench.memory.analyst import Analyst
from vtharness.bench.memory.suite import results
from vtharness.bench.memory.trials import Experiment, Hospital
from vtharness.bench.scoring import CAUSES, Score
from vtharness.bench.tasks import Task
from vtharness.onboarding.draft.pack import DraftedPack

SAMPLE, PACK = verdicts.SITES["mimic"]
reference = cache(verdicts.reference)


def score(study, task):
    found, expected = verdicts.delivered(study), reference(task.protocol.parent, verdicts.unpacked(SAMPLE))
    for name, cause in CAUSES.items():
        if differing := expected[name] - found[name] or found[name] - expected[name]:
            return Score(cause=cause, detail=f"at least {differing.total()} rows differ")
    return Score(cause=None)


def measure(out):
    protocols = sorted(Path(__file__).resolve().parent.glob("set*/mimic-*/protocol.*"))
    tasks = [Task(f"{one.parents[1].name}-{one.parent.name}", one, ()) for one in protocols]
    hospital = Hospital(SAMPLE, verdicts.unpacked(SAMPLE), Analyst(PACK), score)
    DraftedPack.draft(hospital.source, out / "drafted")
    trial = Experiment(hospital, "answered", out / "answered").trial(out / "drafted", tasks)
    store(out / "memory.json", trial)
    return results([trial])


if __name__ == "__main__":
    print(measure(Path(sys.argv[1]).resolve()))
