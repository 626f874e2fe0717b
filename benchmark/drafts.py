"""Drafts a pack for sources that have a hand-written one, takes every default, and compares the cohorts.

    python benchmark/drafts.py [--patients N] [--protocols N] [SITE ...]

A site is one of the four synthetic hospitals, or mimic-iv-demo or eunomia in the folder that VTHARNESS_DATA names.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from vtharness import Study
from vtharness.bench.tasks import tasks
from vtharness.onboarding.draft.pack import DraftedPack
from vtharness.synth import hospitals
from vtharness.synth.simulator import simulate

HOSPITALS = ("simple", "clinical", "federated", "enterprise")
SAMPLES = {"mimic-iv-demo": "mimic-iv", "eunomia": "omop"}
# What the site's analyst says where there is no default.
ANSWERS = ("only CR", "leave them out", "keep")
PROTOCOL = "## Arms\n- A: {}\n- B: {}\n\n## Time zero\nThe first of either drug.\n\n## Exclusion criteria\n- {}\n"
IN_HOSPITAL = (
    "Aged under 60\n- Female\n- In the ICU at time zero\n- History of heart failure (ICD-10 I50; ICD-9 428)\n"
    "- Most recent creatinine above 1.5 mg/dL in the 48 hours before time zero\n"
    "- Lowest platelet count below 150 K/uL in the 7 days before time zero"
)
OF_SAMPLES = {
    "mimic-iv-demo": {
        record: PROTOCOL.format(f"pantoprazole or omeprazole {record}", f"famotidine {record}", IN_HOSPITAL)
        for record in ("given", "ordered")
    },
    "eunomia": {
        name: PROTOCOL.format("celecoxib", "diclofenac", criteria)
        for name, criteria in {
            "plain": "Aged under 40\n- Male\n- Aspirin in the 10 years before time zero",
            "coded": "History of peptic ulcer (SNOMED 13200003)\n- History of arthritis (SNOMED 3723001)",
        }.items()
    },
}


def settle(asking: Study | DraftedPack) -> int:
    """Gives the number of answers, and leaves open what has no answer here."""
    count = 0
    while given := {
        one.id: text
        for one in asking.questions()
        if (text := one.default or next((option for option in ANSWERS if option in one.options), None))
    }:
        asking.answer(given)
        count += len(given)
    return count


def without_ids(study: Study) -> Counter[str]:
    """How many patients have each arm, time zero and set of flags."""
    rows = defaultdict(list)
    for product in ("cohort_index", "criterion_flags"):
        for row in study.product(product).to_pylist():
            rows[row.pop("patient_id")].append(str(row))
    return Counter(str(sorted(one)) for one in rows.values())


def compare(site: str, source: Path, protocols: dict[str, Path], folder: Path) -> None:
    pack = DraftedPack.draft(source, folder / "pack")
    print(f"{site}: {settle(pack)} answers to the draft, {len(pack.questions())} left open", flush=True)
    for name, protocol in protocols.items():
        packs = {"written": SAMPLES.get(site, f"hospital-{site}"), "drafted": str(pack.path)}
        studies = [
            Study.run(protocol, source=source, skills=[one], out=folder / name / key) for key, one in packs.items()
        ]
        answers = [settle(study) for study in studies]
        if asked := [one.topic for study in studies for one in study.questions()]:
            print(f"  {name}: asked ({', '.join(asked)})", flush=True)
            continue
        differing = set()
        for product in ("cohort_index", "criterion_flags"):
            written, drafted = ({tuple(row.values()) for row in one.product(product).to_pylist()} for one in studies)
            differing |= {(row[0], row[1] if product == "criterion_flags" else "cohort") for row in written ^ drafted}
        where = ", ".join(sorted({part for _, part in differing}))
        verdict = f"WRONG for {len({patient for patient, _ in differing})} ({where})" if differing else "exact"
        if differing and without_ids(studies[0]) == without_ids(studies[1]):
            verdict = "the same but for the patients' ids"
        size = studies[0].product("cohort_index").num_rows
        print(f"  {name}: {verdict} of {size}; answers {answers[1]} against {answers[0]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=[*HOSPITALS, *SAMPLES])
    parser.add_argument("--patients", type=int, default=600)
    parser.add_argument("--protocols", type=int, default=4, help="so many of the benchmark's, evenly spread")
    arguments = parser.parse_args()
    for site in arguments.sites:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if site in SAMPLES:
                source = Path(os.environ["VTHARNESS_DATA"]) / site
                protocols = {name: folder / f"{name}.md" for name in OF_SAMPLES[site]}
                for name, path in protocols.items():
                    path.write_text(OF_SAMPLES[site][name])
            else:
                hospitals.write(site, simulate(arguments.patients, 1), source := folder / "site.duckdb")
                protocols = {one.name: one.protocol for one in tasks()[:: len(tasks()) // arguments.protocols]}
            compare(site, source, protocols, folder)


if __name__ == "__main__":
    main()
