"""Scores `vtharness check` on the real eligibility criteria of the Leaf corpus.

    VTHARNESS_DATA=... python -m benchmark.criteria.leaf [--half tuning|held-out] [--show CLASS ...]

docs/criteria-benchmark.md gives the method. It exits 1 if a misread is confirmed or a disagreement has no verdict.
"""

import argparse
import hashlib
import json
import os
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

import vtharness
from benchmark.criteria.logical_forms import disagreements
from vtharness.contracts.checked import Checked

READ, NEARLY, UNRECORDED, OTHER = CLASSES = ("read", "lacks-codes-or-window", "not-computable", "other")
PROTOCOL = """# One criterion

## Treatment strategies
- Enoxaparin: enoxaparin given
- Heparin: heparin given

## Time zero
The first dose of either drug.

## {side} criteria
{text}
"""


@dataclass(frozen=True)
class Scored:
    text: str
    half: str
    kind: str
    readback: str
    lacks: tuple[str, ...]
    differences: tuple[str, ...]

    @property
    def key(self) -> str:
        """A verdict holds for one text and one reading of it."""
        return hashlib.sha256(f"{self.text}\n{self.readback.partition(chr(10))[0]}".encode()).hexdigest()[:10]


def half_of(trial: str) -> str:
    return "held-out" if hashlib.sha256(trial.encode()).digest()[0] % 2 else "tuning"


def class_of(found: Checked) -> str:
    """A text may come out as several criteria, and then counts as its worst. One that is set aside counts as other."""
    statuses = {one.status for one in found.criteria}
    if not statuses or any(one.about.startswith("stray") or one.topic == "place" for one in found.questions):
        return OTHER
    if len(statuses) == 1 and "asks" not in statuses:
        return READ if "read" in statuses else UNRECORDED
    lacks = {lack for one in found.criteria for lack in one.lacks}
    return NEARLY if "not_computable" not in statuses and lacks <= {"codes", "window"} else OTHER


def score(row: dict[str, str], file: Path) -> Scored:
    side = "Inclusion" if row["polarity"] == "INC" else "Exclusion"
    file.write_text(PROTOCOL.format(side=side, text=row["text"]), "utf-8")
    found = vtharness.check(file)
    kind, readback = class_of(found), " ".join(one.readback for one in found.criteria)
    differences = disagreements(row["logical_form"], readback) if kind in (READ, NEARLY) else []
    if kind == UNRECORDED and any(f"{one}(" in row["logical_form"] for one in ("cond", "proc", "drug", "lab", "vital")):
        differences = ["clinical"]
    lacks = tuple(dict.fromkeys(lack for one in found.criteria for lack in one.lacks))
    return Scored(row["text"], half_of(row["nct"]), kind, readback, lacks, tuple(differences))


def summary(title: str, scored: list[Scored], verdicts: dict[str, str]) -> str:
    counts = Counter(one.kind for one in scored)
    rows = {kind: counts[kind] for kind in CLASSES} | {f"{READ} + {NEARLY}": counts[READ] + counts[NEARLY]}
    lines = [f"{title}: {len(scored)} criteria"]
    lines += [f"  {name:30} {count:4}  {count / len(scored):6.1%}" for name, count in rows.items()]
    for kind in (READ, NEARLY, UNRECORDED):
        own = [one for one in scored if one.kind == kind]
        differing = [one for one in own if one.differences]
        lines.append(
            f"  {kind}: {len(differing)} disagree with the logical form, "
            f"{sum(one.key not in verdicts for one in differing)} of them with no verdict; "
            f"{sum(verdicts.get(one.key) == 'misread' for one in own)} wrong but accepted"
        )
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--half", choices=("tuning", "held-out"))
    parser.add_argument("--show", nargs="*", default=[], choices=(*CLASSES, "unjudged"), help="print these readings")
    arguments = parser.parse_args()
    if "VTHARNESS_DATA" not in os.environ:
        parser.error("VTHARNESS_DATA must name the folder of public samples")
    corpus = Path(os.environ["VTHARNESS_DATA"], "protocols", "leaf-criteria.jsonl")
    rows = [json.loads(line) for line in corpus.read_text("utf-8").splitlines()]
    by_reason = yaml.safe_load(Path(__file__).with_name("verdicts.yaml").read_text("utf-8"))
    verdicts = {key: reason for reason, keys in by_reason.items() for key in keys.split()}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "protocol.md")
        scored = [score(row, file) for row in rows if arguments.half in (None, half_of(row["nct"]))]
    unjudged = [one for one in scored if one.differences and one.key not in verdicts]
    for one in scored:
        if one.kind in arguments.show or ("unjudged" in arguments.show and one in unjudged):
            print(f"{one.key} {one.kind} lacks={','.join(one.lacks)} differs={','.join(one.differences)}")
            print(f"  {one.text}\n  {one.readback}")
    for half in dict.fromkeys(sorted(one.half for one in scored)):
        print(summary(half, [one for one in scored if one.half == half], verdicts))
    if not arguments.half:
        print(summary("all", scored, verdicts))
    return int(bool(unjudged) or any(verdicts.get(one.key) == "misread" for one in scored))


if __name__ == "__main__":
    sys.exit(main())
