"""The demo: a small synthetic hospital, and an example protocol run on it."""

import csv
import random
import shutil
from collections import defaultdict
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.study.derive import Progress
from vtharness.study.store import Store
from vtharness.study.study import Study

_PATIENTS = 1_500
_HEADERS = {
    "people": ("person", "born", "sex", "died"),
    "stays": ("stay", "person", "arrived", "departed"),
    "drug_chart": ("person", "stay", "charted", "drug", "outcome"),
    "drug_orders": ("person", "stay", "charted", "drug"),
    "lab_results": ("person", "stay", "charted", "test", "result", "unit"),
    "problems": ("person", "stay", "noted", "icd10"),
}
_PROBLEMS = {"I10": 0.4, "E11.9": 0.25, "K70.30": 0.04, "K76.0": 0.05, "N18.3": 0.12}

Tables = dict[str, list[tuple[object, ...]]]


def run_demo(folder: Path, progress: Progress) -> Study:
    hospital, protocol = folder / "hospital", folder / "protocol.md"
    with Store(folder).writing() as workspace:
        earlier = workspace.revision()
        if earlier and earlier.state.inputs.packs != ("demo-hospital",):
            raise InputError(f"{folder} holds a study that is not the demo. Choose another folder.")
        if not earlier or not protocol.exists() or not hospital.exists():
            progress(f"Making a synthetic hospital of {_PATIENTS:,} patients")
            write_hospital(hospital)
            shutil.copyfile(str(files("vtharness.protocols") / "demo.md"), protocol)
    return Study.run(
        protocol, source=hospital, out=folder, skills=["demo-hospital"], accept_defaults=True, progress=progress
    )


def write_hospital(folder: Path, patients: int = _PATIENTS) -> None:
    tables: Tables = defaultdict(list)
    chance = random.Random(1)
    for number in range(1, patients + 1):
        _patient(f"P{number:04}", chance, tables)
    folder.mkdir(parents=True, exist_ok=True)
    for name, header in _HEADERS.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *tables[name]])


def _patient(person: str, chance: random.Random, tables: Tables) -> None:
    arrived = datetime(2021, 1, 1) + timedelta(minutes=chance.randrange(500 * 1440))
    born = arrived.date() - timedelta(days=chance.randrange(16 * 365, 92 * 365))
    creatinine, platelets = chance.lognormvariate(0.05, 0.4), chance.gauss(220, 85)
    for visit in range(chance.choice((1, 1, 2, 3))):
        stay, left = f"{person}-{visit + 1}", arrived + timedelta(hours=chance.randrange(60, 300))
        tables["stays"].append((stay, person, arrived, left))
        tables["problems"] += [
            (person, stay, arrived, code) for code, share in _PROBLEMS.items() if chance.random() < share
        ]
        for hour in range(1, 50, 16):
            at, level = arrived + timedelta(hours=hour), creatinine * chance.uniform(0.9, 1.1)
            result = (round(level, 2), "mg/dL") if chance.random() < 0.7 else (round(level * 88.4), "umol/L")
            count = round(platelets + chance.gauss(0, 12))
            tables["lab_results"] += [(person, stay, at, "CREA", *result)] * (chance.random() < 0.8)
            tables["lab_results"].append((person, stay, at, "PLT", count if count >= 20 else "<20", "10^9/L"))
        drugs = [("Warfarin 5 mg tablet", 2, 0.06), ("Heparin flush 10 units/mL", 3, 0.3)]
        drugs.append(
            ("Heparin 5000 units" if chance.random() < 0.1 + 0.4 * creatinine else "Enoxaparin 40 mg", 20, 0.75)
        )
        for drug, hour, share in drugs:
            if chance.random() < share:
                ordered = arrived + timedelta(hours=hour, minutes=chance.randrange(240))
                tables["drug_orders"].append((person, stay, ordered, drug))
                for dose in range(3):
                    outcome = "given" if chance.random() < 0.85 else "refused"
                    tables["drug_chart"].append((person, stay, ordered + timedelta(hours=1 + 12 * dose), drug, outcome))
        arrived = left + timedelta(days=chance.randrange(20, 300))
    # Neither drug has an effect. Poor kidneys lead both to heparin and to death.
    risk = 0.04 + 0.2 * creatinine**2 * (left.year - born.year) / 60
    died = (left + timedelta(days=chance.randrange(1, 100))).date() if chance.random() < risk else None
    tables["people"].append((person, born, chance.choice("FM"), died))
