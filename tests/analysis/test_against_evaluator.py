"""Onsets, endings and follow-up in SQL agree with a plain-Python evaluator, on seeded random outcomes and records.

Set VTHARNESS_EXAMPLES to a multiple, such as 20, for a longer search.
"""

import os
from collections import defaultdict
from contextlib import closing
from itertools import product

import duckdb
import pyarrow as pa
import pytest
from analysis import following
from analysis.random_outcomes import HOSPITAL, ICU, Trial
from reference import compare, options, site
from reference.moments import day, stamp
from reference.records import Chart
from sqlglot import exp

from vtharness.compiler.follow_up import ELIGIBLE, compile_follow_up
from vtharness.compiler.moments import compile_values
from vtharness.contracts.plans import RulePlan
from vtharness.sources import connect

pytestmark = pytest.mark.usefixtures("on_each_engine")

EFFORT = int(os.environ.get("VTHARNESS_EXAMPLES", "1"))
SETTINGS = list(product(["timestamp", "date"], ["at_event", "first_use", "landmark"]))


def compiled(trial, folder):
    """{(outcome, patient): (days, reason, the place of the part)}"""
    folder.mkdir()
    site.write(folder, trial.bindings, trial.rows)
    members, db = pa.Table.from_pylist(trial.members), duckdb.connect()
    db.from_arrow(members).select("patient AS patient_id, *").create(ELIGIBLE)
    read = dict.fromkeys(one.model_dump_json() for plan in trial.plans for one in _read(plan))
    labels = {text: f"v{place}" for place, text in enumerate(read)}
    plans = {labels[one.model_dump_json()]: one for plan in trial.plans for one in _read(plan)}
    with closing(connect(compare.STORE.copy_of(folder))) as engine:
        for query in compile_values(plans, trial.bindings, trial.cohort):
            rows = engine.query(query, {"base_cohort": members})
            for label in set(plans) & set(rows.column_names):
                db.register(label, pa.table({"patient_id": rows["patient"], "value": rows[label]}))
    found = {}
    for plan in trial.plans:
        onset, *rest = (exp.table_(labels[one.model_dump_json()]) for one in _read(plan))
        endings = list(zip((one.reason for one in plan.endings), rest, strict=False))
        query = compile_follow_up(plan, onset, endings, rest[len(endings) :])
        for row in db.sql(query.sql("duckdb")).to_arrow_table().to_pylist():
            assert row["event"] == (row["ended_by"] == "outcome" if row["at_risk"] else None)
            part = plan.parts.index(row["part"]) if row.get("part") else None
            found[plan.outcome.id, row["patient_id"]] = (_rounded(row["days"]), row["ended_by"], part)
    return found


def _read(plan):
    return [plan.found_by, *plan.endings, *plan.details]


def _rounded(days):
    return None if days is None else round(days, 6)


def evaluated(trial):
    on_clock, found = day if trial.clock == "date" else stamp, {}
    records = defaultdict(list)
    for row in trial.rows:
        records[row.patient].append(row)
    for plan in trial.plans:
        supplies = site.supplies((plan.outcome, trial.arms, [trial.events(HOSPITAL, ICU)]))
        for member in trial.members:
            followed = following.Followed(
                Chart(records[member["patient"]], RulePlan(id="any", supplies=supplies), trial.bindings),
                on_clock(member["index_time"]),
                landmark_event=on_clock(member["landmark_event"]),
                arm=member["arm"],
                arms=trial.arms,
                design=trial.design,
                assigned_at=on_clock(member["assigned_at"]),
            )
            days, *rest = followed.follow_up(plan.outcome)
            found[plan.outcome.id, member["patient"]] = (_rounded(days), *rest)
    return found


def check(trial, folder):
    found, expected = compiled(trial, folder), evaluated(trial)
    assert found.keys() == expected.keys()
    if wrong := [key for key in expected if found[key] != expected[key]]:
        name, patient = key = wrong[0]
        lines = [f"{len(wrong)} differ. {key}: SQL gives {found[key]}, the evaluator {expected[key]}"]
        lines += [str(trial.members[int(patient[1:])]), trial.clock, trial.design]
        lines += [trial.plans[int(name[1:]) - 1].outcome.model_dump_json(exclude_none=True)]
        pytest.fail("\n".join(lines + [repr(row) for row in trial.rows if row.patient == patient]), pytrace=False)
    return found


def test_the_sql_agrees_with_the_evaluator(tmp_path):
    found = check(Trial(3, "date", "at_event", outcomes=6, patients=40), tmp_path / "source")
    assert {"outcome", "prior outcome", "stopping"} < {reason for _, reason, _ in found.values()}


@pytest.mark.slow
def test_it_agrees_on_every_node_reason_and_design(tmp_path):
    reached, answers = set(), set()
    for seed, setting in enumerate(SETTINGS * EFFORT, start=100):
        trial = Trial(seed, *setting, outcomes=7, patients=60)
        answers |= {(days is None, *rest) for days, *rest in check(trial, tmp_path / str(seed)).values()}
        reached |= options.used([plan.outcome for plan in trial.plans])
    nodes = {"Exists", "Results", "Change", "Count", "AnyOf", "AllOf", "AtLeast", "Not", "Near", "Era"}
    said = {"Events.first_ever=True", "Window.holds=end", "Censoring.stockpiling=True", "Outcome.dated_by=0"}
    assert nodes | said < reached
    assert {reason for is_out, reason, _ in answers if not is_out} == set(following.ORDER)
    assert {(True, "prior outcome", None), (True, "stopping", None), (False, "outcome", 2)} < answers


@pytest.mark.slow
def test_an_evaluator_that_lets_a_tie_go_the_other_way_is_noticed(tmp_path, monkeypatch):
    trial = Trial(0, "date", "first_use", outcomes=2, patients=60)
    found = check(trial, tmp_path / "source")
    monkeypatch.setattr(following, "ORDER", following.ORDER[::-1])
    assert found != evaluated(trial)
