"""Masks the labels of a fifth of MIMIC-IV's patients at a time, and has `prepare` infer them from the other patients.

VTHARNESS_DATA=... python -m benchmark.labels.inference [TASK ...] [--accuracy 0.7 | --ceiling]
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmark.labels.cases import HERE
from benchmark.labels.ceiling import print_ceiling
from benchmark.labels.figures import print_table, share_by_patient, verdict
from vtharness.preparation.preparer import Preparer

_FOLDS = 5
_FEWEST_PATIENTS = 11


class Task(NamedTuple):
    table: str
    key: str
    truth: str
    restating: tuple[str, ...]
    """Columns that are masked with the label."""
    aim: float | None = None
    masks_whole_tests: bool = False


TASKS = {
    "measurement": Task("labevents", "labevent_id", "measurement", ("itemid", "comments"), 0.998),
    "unseen-test": Task("labevents", "labevent_id", "measurement", ("itemid", "comments"), masks_whole_tests=True),
    "patient-class": Task("admissions", "hadm_id", "patient_class", ("admission_type",), 0.92),
    "admission-type": Task("admissions", "hadm_id", "raw_type", ("admission_type",)),
    "two-classes": Task("admissions", "hadm_id", "two_classes", ("admission_type",)),
    "planned": Task("admissions", "hadm_id", "planned", ("admission_type",)),
}


def infer_fold(db: duckdb.DuckDBPyConnection, task: Task, fold: int, accuracy: float | None) -> int:
    """Adds the masked rows' answers to `answers`, and gives the number of rules."""
    is_masked = f"{'fold_of_test' if task.masks_whole_tests else 'fold'} = {fold}"
    masked = ", ".join(f"CASE WHEN NOT {is_masked} THEN {one} END AS {one}" for one in task.restating)
    with tempfile.TemporaryDirectory() as name:
        source, pack = Path(name, "source"), Path(name, "pack")
        source.mkdir()
        db.sql(
            f"""SELECT t.* REPLACE ({masked}), CASE WHEN NOT {is_masked} THEN {task.truth} END AS label
            FROM {task.table} t JOIN {task.table}_truth USING ({task.key})"""
        ).write_csv(str(source / "masked.csv"))
        with Preparer.open(source, [pack]) as preparer:
            proposal = preparer.propose(
                {"step": "infer", "table": "masked", "column": "label", "patient": "subject_id", "accuracy": accuracy}
            )
            if proposal.status == "question":
                raise SystemExit(proposal.question)
            if proposal.status == "plan":
                preparer.apply(proposal)
            db.register("prepared", preparer.table("masked").select([task.key, "label"]))
    db.execute(
        f"""INSERT INTO answers
        SELECT subject_id, sex, age_group, care_unit, {task.truth}, label
        FROM {task.table}_truth JOIN prepared USING ({task.key}) WHERE {is_masked}"""
    )
    return sum(len(one.step.rules) for one in proposal.steps)


def figures(db: duckdb.DuckDBPyConnection, group: str) -> list[list[object]]:
    """Groups of few patients are pooled."""
    groups = db.sql(
        f"""WITH sized AS (
            SELECT *, CASE WHEN count(DISTINCT patient) OVER (PARTITION BY {group}) >= {_FEWEST_PATIENTS}
                THEN {group} ELSE 'others' END AS name FROM answers
        ), patients AS (
            SELECT name, patient, count(*) AS n, count(answer) AS answered, count(*) FILTER (answer = truth) AS correct
            FROM sized GROUP BY ALL
        )
        SELECT name, list(n ORDER BY patient), list(answered ORDER BY patient), list(correct ORDER BY patient)
        FROM patients GROUP BY name ORDER BY name = 'others', name"""
    ).fetchall()
    return [
        [name, len(rows), share_by_patient(answered, rows), share_by_patient(right, answered)]
        for name, rows, answered, right in groups
    ]


def measure(db: duckdb.DuckDBPyConnection, name: str, accuracy: float | None) -> None:
    task = TASKS[name]
    columns = ", ".join(f"{one} TEXT" for one in ("patient", "sex", "age_group", "care_unit", "truth", "answer"))
    db.execute(f"CREATE OR REPLACE TABLE answers ({columns})")
    rules = [infer_fold(db, task, fold, accuracy) for fold in range(_FOLDS)]
    rows, answered, right, labels, given = db.sql(
        "SELECT count(*), count(answer), count(*) FILTER (answer = truth), count(DISTINCT truth), "
        "count(DISTINCT answer) FROM answers"
    ).fetchall()[0]
    print(
        f"## {name}\n\nReasoner: builtin. Labels: {labels}, of which {given} are ever given. Rules by fold: {rules}.\n"
    )
    groups = ["'all'", *("sex", "age_group", "care_unit") * bool(task.aim), *["truth"] * (labels < 10)]
    print_table(("Group", "Patients", "Answered", "Right"), [row for group in groups for row in figures(db, group)])
    if task.aim:
        is_met = answered >= 0.8 * rows and right > task.aim * answered
        print(f"Above {task.aim:.1%} right with 80% answered: {verdict(is_met)}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TASKS)}; all by default")
    parser.add_argument("--accuracy", type=float, help="the step's own, in place of its default")
    parser.add_argument("--ceiling", action="store_true", help="what a forest and boosting reach on the admissions")
    options = parser.parse_args()
    tasks = [name for name, task in TASKS.items() if task.table == "admissions" or not options.ceiling]
    names = options.tasks or tasks
    if unknown := set(names) - set(tasks):
        parser.error(f"{min(unknown)} is not one of {', '.join(tasks)}")
    with duckdb.connect() as db:
        db.execute("SET VARIABLE folder = ?", [str(Path(os.environ["VTHARNESS_DATA"], "mimic-iv-demo", "hosp"))])
        db.execute((HERE / "masked.sql").read_text())
        for name in names:
            if options.ceiling:
                print(f"## {name}\n")
                print_ceiling(db, TASKS[name].truth)
            else:
                measure(db, name, options.accuracy)


if __name__ == "__main__":
    main()
