"""The tasks as files, for a system that does not use vtharness. They hold no answer."""

import shutil
from pathlib import Path

import yaml

from vtharness.bench.folder import pack_of
from vtharness.bench.reference import CASES
from vtharness.bench.tasks import tasks
from vtharness.bench.truth import arm_names
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.errors import InputError
from vtharness.knowledge.packs import BASE_PACK, shipped_packs
from vtharness.synth.hospitals import NAMES

_HEAD = """\
# Deliver each protocol's products as NAME.csv. Then apply its clarification, in which each step replaces the
# words of one part, and deliver again. Use the arm names and criterion ids below: I1 is the first inclusion
# criterion as written, E1 the first exclusion criterion, and arm1 the first arm. Any other arm name is a wrong answer.
#
# The rules for windows, time zero, ties, units and unknown values are in vtharness's docs/semantics.md.
# The products have the columns listed below, and these rows, in any order:
#   cohort_index      one per patient of the base cohort. index_time is time zero, with its time of day.
#   criterion_flags   one per such patient and criterion, even after one has failed. met says whether the criterion
#                     holds as written, and is empty if unknown. passed says whether it lets the patient stay.
#   eligibility       one per such patient. first_failed is the first criterion not passed, and empty if eligible.
#   criterion_counts  one per criterion and arm, over the whole base cohort.
#   attrition         one per step and arm. Step 0 is the base cohort, with an empty criterion_id and n_removed 0.
#                     Steps 1, 2, ... are the inclusions and then the exclusions, and remove those who first fail there.
# Every arm has its rows in the last two, with zeros if it is empty. Truth values are true and false.
"""


def write_tasks(to: Path) -> None:
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise InputError(f"{to} exists and is not an empty folder. Choose a new one.")
    (to / "protocols").mkdir(parents=True)
    listed = {}
    for task in tasks():
        shutil.copyfile(task.protocol, to / "protocols" / task.protocol.name)
        listed[task.name] = {
            "protocol": f"protocols/{task.protocol.name}",
            "arms": arm_names(task.name, clarified=False),
            "criteria": list(CASES[task.name].original.criteria),
            "clarification": [vars(step) for step in task.clarification],
            "clarified_arms": arm_names(task.name, clarified=True),
        }
    for pack in (BASE_PACK, *map(pack_of, NAMES)):
        shutil.copytree(shipped_packs()[pack], to / "skills" / pack)
    content = {"products": {name: list(product.columns) for name, product in PRODUCTS.items()}, "tasks": listed}
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
    (to / "tasks.yaml").write_text(_HEAD + text, encoding="utf-8")
