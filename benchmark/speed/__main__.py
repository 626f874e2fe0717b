"""Builds one cohort with vtharness, hand-tuned SQL and duckcdm, checks that they agree, and prints what each costs."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from .agreement import Disagreement
from .figures import markdown
from .generate import generate
from .race import CONTESTANTS, DUCKCDM, HERE, Race
from .stopwatch import Failure


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    race = Race({who: options.duckcdm_repeats if who == DUCKCDM else options.repeats for who in options.contestants})
    samples = os.environ.get("VTHARNESS_DATA")
    try:
        race.fixed_costs(Path(samples, "mimic-iv-demo") if samples else None, options.mimic_protocol)
        with tempfile.TemporaryDirectory() as scratch:
            for patients in sorted(set(options.patients)):
                source = _source(options.data or Path(scratch), patients)
                for criteria in options.criteria:
                    race.cohort(source, patients, criteria, with_extras=patients == max(options.patients))
    except (Disagreement, Failure) as problem:
        print(problem, file=sys.stderr)
        return 1
    print(markdown(race))
    return 0


def _source(folder: Path, patients: int) -> Path:
    path = folder / f"omop-{patients}.duckdb"
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        generate(path, patients)
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmark.speed", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--patients", nargs="+", type=positive, default=[100_000, 1_000_000], metavar="N", help="sizes of database")
    add("--criteria", nargs="+", type=int, choices=[6, 30], default=[6, 30], help="sizes of protocol")
    add("--contestants", nargs="+", choices=CONTESTANTS, default=CONTESTANTS, help="who takes part")
    add("--repeats", type=positive, default=3, metavar="N", help="runs of vtharness and of the SQL")
    add("--duckcdm-repeats", type=positive, default=1, metavar="N", help="runs of duckcdm")
    add("--data", type=Path, metavar="FOLDER", help="keeps the generated databases for the next run")
    demo = HERE.parents[1] / "protocols" / "demo.md"
    add("--mimic-protocol", type=Path, default=demo, metavar="FILE", help="is run on $VTHARNESS_DATA/mimic-iv-demo")
    return parser


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
