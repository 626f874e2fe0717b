"""Runs the contestants in turn, round after round, so that a change in the machine's speed falls on all of them."""

import json
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from . import agreement, atlas
from .stopwatch import Cost, Failure, measure

HERE = Path(__file__).parent
VTHARNESS = Path(sys.executable).with_name("vtharness")
PRODUCT, BY_HAND, DUCKCDM = CONTESTANTS = ("vtharness", "sql", "duckcdm")
LIMITED, HELP, MIMIC = "vtharness --memory-limit 1GB", "vtharness --help", "MIMIC-IV demo study"
# Each changes what is looked for or the window, so that the source has to be read again.
REVISIONS = {
    "revise age": ("I1", "Aged 40 to 74"),
    "revise a diagnosis": ("E1", "Type 2 diabetes (SNOMED 44054006) at any time before time zero"),
    "revise a drug": ("E2", "Metformin or losartan in the 730 days before time zero"),
    "revise a lab test": ("E3", "Creatinine above 1.2 mg/dL in the 730 days before time zero"),
}


class Case(NamedTuple):
    what: str
    patients: int | None = None
    criteria: int | None = None


class Race:
    def __init__(self, repeats: dict[str, int]) -> None:
        """`repeats` names the contestants that take part."""
        self.repeats = repeats
        self.costs: dict[Case, list[Cost]] = defaultdict(list)
        self.failed: set[Case] = set()

    def cohort(self, source: Path, patients: int, criteria: int, with_extras: bool) -> None:
        """The extras are the product's revisions and its run under a memory limit."""
        _read_into_cache(source)
        for lap in range(max(self.repeats.values())):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                results = {}
                for who in (who for who, repeats in self.repeats.items() if lap < repeats):
                    command, results[who] = entry(who, source, criteria, folder / who)
                    self._time(Case(who, patients, criteria), *command)
                if lap == 0:
                    self._compare(results)
                if with_extras and PRODUCT in results:
                    self._revise(results[PRODUCT], patients, criteria, folder)
                    if lap == 0:
                        self._limited(results[PRODUCT], source, patients, criteria, folder)

    def fixed_costs(self, mimic: Path | None, protocol: Path) -> None:
        for _ in range(self.repeats.get(PRODUCT, 0)):
            self._time(Case(HELP), VTHARNESS, "--help")
            if mimic:
                with tempfile.TemporaryDirectory() as folder:
                    self._time(Case(MIMIC), *_run(protocol, mimic, "mimic-iv", Path(folder, "study")))

    def _compare(self, results: dict[str, Path]) -> None:
        products = [results[who] for who in (PRODUCT, BY_HAND) if who in results]
        if len(products) == 2:
            agreement.check_products(*products)
        if products and DUCKCDM in results:
            agreement.check_duckcdm(products[0], results[DUCKCDM])

    def _revise(self, cold: Path, patients: int, criteria: int, folder: Path) -> None:
        for what, (criterion, text) in REVISIONS.items():
            study = shutil.copytree(cold.parent, folder / what)
            self._time(Case(what, patients, criteria), VTHARNESS, "revise", study, criterion, text)
            agreement.check_revised(cold, study / cold.name, criterion)

    def _limited(self, cold: Path, source: Path, patients: int, criteria: int, folder: Path) -> None:
        case = Case(LIMITED, patients, criteria)
        command, products = entry(PRODUCT, source, criteria, folder / "limited")
        try:
            self._time(case, *command, "--memory-limit", "1GB")
        except Failure as failure:
            print(failure, file=sys.stderr)
            self.failed.add(case)
        else:
            agreement.check_products(cold, products)

    def _time(self, case: Case, *command: object) -> None:
        cost = measure(*command)
        self.costs[case].append(cost)
        print(*filter(None, case), f"{cost.wall:.2f} s", sep=", ", file=sys.stderr)


def entry(who: str, source: Path, criteria: int, out: Path) -> tuple[list[object], Path]:
    """A contestant's command, and the file that will hold its results."""
    if who == PRODUCT:
        return _run(HERE / "protocols" / f"{criteria}.md", source, "omop", out), out / "study.duckdb"
    results = out.with_suffix(".duckdb")
    if who == BY_HAND:
        return [sys.executable, HERE / "by_hand.py", source, criteria, results], results
    definition = out.with_suffix(".json")
    definition.write_text(json.dumps(atlas.definition(source, criteria)))
    return [sys.executable, HERE / "by_duckcdm.py", source, definition, results], results


def _run(protocol: Path, source: Path, skills: str, out: Path) -> list[object]:
    return [VTHARNESS, "run", protocol, "--source", source, "--skills", skills, "--accept-defaults", "--out", out]


def _read_into_cache(path: Path) -> None:
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
