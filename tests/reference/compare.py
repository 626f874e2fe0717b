"""Runs an example through the product and through the evaluator."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from engines.stores import Files
from sqlglot import exp

from reference import site
from reference.cohort import LEFT_OUT, Member, entry
from reference.criteria import Assessment
from reference.generate import CohortExample, FlagsExample
from reference.moments import day, stamp
from reference.records import Chart, Row
from vtharness.compiler.cohort import compile_cohort
from vtharness.compiler.flags import compile_flags
from vtharness.contracts.rules import Number
from vtharness.sources import connect

# The fixture `on_each_engine` replaces it.
STORE = Files()

Example = CohortExample | FlagsExample
# By patient and label. A cohort has the one label `ENTRY`.
Answers = dict[tuple[str, str], object]
ENTRY = "entry"


def base_cohort(example: FlagsExample) -> pa.Table:
    zeros, events = zip(*example.members.values(), strict=True)
    arms = [_arm(zero) for zero in zeros]
    return pa.table({"patient": list(example.members), "index_time": zeros, "landmark_event": events, "arm": arms})


def _arm(zero: datetime) -> str:
    """By time zero, so that it does not depend on an id."""
    return site.DRUGS[zero.toordinal() % 2].name


def compiled(example: Example) -> Answers:
    if isinstance(example, CohortExample):
        rows = _run(example, compile_cohort(example.plan, example.bindings), {})
        return {(row["patient"], ENTRY): _entry(row) for row in rows}
    tree = compile_flags(example.plans, example.bindings, example.clock)
    rows = _run(example, tree, {"base_cohort": base_cohort(example)})
    return {(row["patient"], label): _comparable(row[label]) for row in rows for label in example.plans}


def evaluated(example: Example) -> Answers:
    records: dict[str, list[Row]] = defaultdict(list)
    for row in example.rows:
        records[row.patient].append(row)
    if isinstance(example, CohortExample):
        entries = {patient: entry(Chart(rows, example.plan, example.bindings)) for patient, rows in records.items()}
        return {(patient, ENTRY): found for patient, found in entries.items() if found}
    on_clock = day if example.clock == "date" else stamp
    answers: Answers = {}
    for patient, times in example.members.items():
        for label, plan in example.plans.items():
            chart = Chart(records[patient], plan, example.bindings)
            assessment = Assessment(chart, *map(on_clock, times), _arm(times[0]))
            evaluate = assessment.number if isinstance(plan.rule, Number) else assessment.met
            answers[patient, label] = _comparable(evaluate(plan.rule))
    return answers


def _comparable(answer: object) -> object:
    """A number as text, moved off the halves at which rounding could go either way."""
    return answer if answer is None or isinstance(answer, bool) else f"{float(answer) + 1e-7 * math.pi:.5f}"


def differences(first: Answers, second: Answers) -> list[tuple[str, str]]:
    return sorted(key for key in first | second if first.get(key, "no row") != second.get(key, "no row"))


def disagreement(example: Example) -> str | None:
    """The first difference, cut down to one patient, one criterion and the rows that it needs."""
    found = differences(compiled(example), evaluated(example))
    return describe(example, *found[0]) if found else None


def describe(example: Example, patient: str, label: str) -> str:
    def differs(smaller: Example) -> bool:
        return bool(differences(compiled(smaller), evaluated(smaller)))

    small = replace(example, rows=[row for row in example.rows if row.patient == patient])
    if isinstance(small, FlagsExample):
        small = replace(small, plans={label: small.plans[label]}, members={patient: small.members[patient]})
        plan = small.plans[label]
        asked = f"{small.clock} clock, time zero and landmark event {[str(time) for time in small.members[patient]]}"
    else:
        plan, asked = small.plan, "base cohort"
    if not differs(small):
        return f"{label} differs for {patient}, but only beside the other criteria and patients"
    small = _fewest_rows(small, differs)
    lines = [
        f"{asked}: {plan.model_dump_json(exclude={'supplies'}, exclude_defaults=True)}",
        f"date clocks: {[name for name in plan.bindings if small.bindings[name].clock == 'date']}",
        f"linked: {[name for name in plan.bindings if 'encounter' in small.bindings[name].fields]}",
        *map(repr, small.rows),
        f"SQL gives {compiled(small)}, the evaluator {evaluated(small)}",
    ]
    return "\n".join(lines)


def _fewest_rows(example: Example, differs: Callable[[Example], bool]) -> Example:
    for size in (16, 4, 1):
        for start in reversed(range(0, len(example.rows), size)):
            smaller = replace(example, rows=example.rows[:start] + example.rows[start + size :])
            example = smaller if differs(smaller) else example
    return example


def _run(example: Example, tree: exp.Query, inputs: Mapping[str, pa.Table]) -> list[dict]:
    with TemporaryDirectory() as folder:
        site.write(Path(folder), example.bindings, example.rows)
        with closing(connect(STORE.copy_of(folder))) as engine:
            rows = engine.query(tree, inputs).to_pylist()
    assert len({row["patient"] for row in rows}) == len(rows), "a patient has two rows"
    return rows


def _entry(row: dict) -> Member | str:
    if row["left_out"] is not None:
        return LEFT_OUT
    event = row.get("landmark_event")
    return Member(row["arm"], stamp(row["index_time"]), event and stamp(event))
