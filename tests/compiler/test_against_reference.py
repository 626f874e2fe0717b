"""The compiled SQL gives the same answers as a plain-Python evaluator, on random plans and records.

Set VTHARNESS_EXAMPLES to a multiple, such as 20, for a longer search.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from reference import cohort, criteria, options, site
from reference.compare import Example, compiled, differences, disagreement, evaluated
from reference.generate import CohortExample, FlagsExample, Generator
from reference.moments import precedes
from reference.records import Row

from vtharness.contracts.concepts import CellTest
from vtharness.contracts.plans import Choice, CohortPlan, CriterionPlan
from vtharness.contracts.protocol import Arm, Landmark
from vtharness.contracts.rules import Compare, Events, Limit, Range, Summary
from vtharness.contracts.time import BEFORE, Duration

pytestmark = pytest.mark.usefixtures("on_each_engine")

EFFORT = int(os.environ.get("VTHARNESS_EXAMPLES", "1"))
KINDS = pytest.mark.parametrize("make", [Generator.flags, Generator.cohort], ids=["flags", "cohort"])
# A choice only records where a decision came from. Grounding turns a concept's flags into a selector, and its tests
# of cells are compared with Circe. Time zero at an event has a file of its own.
ELSEWHERE = ("AtEvent", "Code.excluded", "Code.without", "Code.mapped", "Concept.by_", "Concept.recorded_as")


def for_random_examples(count: int, check: Callable[[Random], None]) -> None:
    # A seed has nothing to shrink. `disagreement` cuts a failing example down instead.
    @settings(
        max_examples=count * EFFORT,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(st.randoms(use_true_random=True))
    def run(random: Random) -> None:
        check(random)

    run()


def thinned(example: FlagsExample, reached: set[str]) -> FlagsExample:
    """Every tenth rule, and any other that reaches something new."""
    kept, seen = {}, set(reached)
    for place, (label, plan) in enumerate(example.plans.items()):
        if place % 10 == 0 or options.used(plan) - seen:
            kept[label] = plan
            seen |= options.used(plan)
    return replace(example, plans=kept)


@pytest.mark.slow
def test_the_sql_agrees_with_the_evaluator_on_every_node_and_option():
    reached: set[str] = set()

    def compare(example: Example) -> None:
        if isinstance(example, FlagsExample):
            example = thinned(example, reached)
        if found := disagreement(example):
            pytest.fail(found, pytrace=False)
        is_flags = isinstance(example, FlagsExample)
        reached.update(options.used(list(example.plans.values()) if is_flags else example.plan))

    for_random_examples(6, lambda random: compare(Generator(random, "timestamp").flags(criteria=50)))
    for_random_examples(3, lambda random: compare(Generator(random, "date").flags(criteria=50)))
    for_random_examples(24, lambda random: compare(Generator(random).cohort()))

    wanted = options.offered(CriterionPlan | CohortPlan) - options.offered(Choice | CellTest)
    wanted = {option for option in wanted if not option.startswith(ELSEWHERE)}
    assert {"IfThen", "Landmark", "Stay.relation=also", "Summary.statistic=mean", "Bound.inclusive=False"} < wanted
    assert wanted - reached == set()


@pytest.mark.slow
def test_the_sql_agrees_on_the_numbers_of_covered_days_and_anchored_events():
    """A number shows a slip of one, which a test of it mostly hides."""

    def check(random: Random) -> None:
        if found := disagreement(Generator(random).numbers()):
            pytest.fail(found, pytrace=False)

    for_random_examples(5, check)


def test_each_arm_of_a_landmark_keeps_its_own_clock():
    arms = tuple(
        Arm(name=drug.name, events=Events(concepts=(drug,), records=(record,)))
        for drug, record in zip(site.DRUGS[:2], ("given", "dispensed"), strict=True)
    )
    design = Landmark(anchor=Events(concepts=(site.STAYS["icu"],)), after=Duration(amount=1, unit="days"))
    plan = CohortPlan(arms=arms, time_zero=design, clock="timestamp", supplies=site.supplies((arms, design)))
    rows = [Row("given", "p1", datetime(2020, 1, 1, 8), name="alpha"), Row("icu_stays", "p1", datetime(2020, 1, 1, 12))]
    assert disagreement(CohortExample(site.bindings(dated=["dispensed"]), rows, plan)) is None


@pytest.mark.parametrize(
    ("concept", "limit"),
    [
        (site.CREATININE, Limit(value=0.9, inclusive=True, unit="mg/dL")),
        (site.EGFR, Limit(value=115, inclusive=True, unit="mL/min")),
    ],
    ids=["creatinine", "egfr"],
)
def test_one_result_in_two_units_counts_once_in_a_mean(concept, limit):
    mean = Summary(events=Events(concepts=(concept,), window=BEFORE), statistic="mean")
    plan = site.criterion(Compare(value=mean, test=(Range(lower=limit),)))
    rows = [Row("people", "p1", sex="M", birth_date=date(2000, 1, 1))] + [
        Row("labs", "p1", datetime(2021, 1, day), name="creatinine", value=value, unit=unit)
        for day, value, unit in [(1, 0.5, "mg/dL"), (1, 44.2, "umol/L"), (2, 1.5, "mg/dL")]
    ]
    members = {"p1": (datetime(2021, 2, 1),) * 2}
    assert disagreement(FlagsExample(site.bindings(), rows, {"I1": plan}, "timestamp", members)) is None


def test_a_formula_does_not_split_one_result_in_two_units():
    mean = Summary(events=Events(concepts=(site.CLEARANCE,), window=BEFORE), statistic="mean")
    plan = site.criterion(Compare(value=mean, test=(Range(lower=Limit(value=90, inclusive=True, unit="mL/min")),)))
    results = [(1, "weight", 64, "kg"), (1, "creatinine", 1, "mg/dL")]
    results += [(2, "creatinine", 0.5, "mg/dL"), (2, "creatinine", 44.2, "umol/L")]
    rows = [Row("people", "p1", sex="F", birth_date=date(1956, 1, 1))] + [
        Row("labs", "p1", datetime(2021, 1, day), name=name, value=value, unit=unit)
        for day, name, value, unit in results
    ]
    members = {"p1": (datetime(2021, 2, 1),) * 2}
    assert compiled(FlagsExample(site.bindings(), rows, {"I1": plan}, "timestamp", members)) == {("p1", "I1"): False}


@KINDS
@pytest.mark.slow
def test_ids_row_order_and_repeated_rows_change_nothing(make):
    def check(random: Random) -> None:
        example = make(Generator(random))
        patients = sorted({row.patient for row in example.rows} | set(getattr(example, "members", ())))
        renamed = dict(zip(patients, map(str, random.sample(range(10_000), len(patients))), strict=True))
        encounters = {"a": "9", "b": "10", "c": "1", None: None}
        rows = [
            replace(row, patient=renamed[row.patient], encounter=encounters[row.encounter])
            for row in example.rows
            for _ in range(random.choice([1, 1, 2, 3]))
        ]
        random.shuffle(rows)
        disguised = replace(example, rows=rows)
        if isinstance(example, FlagsExample):
            members = {renamed[patient]: example.members[patient] for patient in reversed(example.members)}
            disguised = replace(disguised, members=members)

        expected = {(renamed[patient], label): answer for (patient, label), answer in compiled(example).items()}
        assert differences(compiled(disguised), expected) == []

    for_random_examples(2 if make is Generator.flags else 6, check)


@KINDS
def test_an_evaluator_that_drops_the_ends_of_windows_is_noticed(make, monkeypatch):
    for module in (cohort, criteria):
        monkeypatch.setattr(module, "precedes", lambda first, second, **_: precedes(first, second, or_equal=False))
    examples = (make(Generator(Random(seed))) for seed in range(10))
    assert any(differences(compiled(example), evaluated(example)) for example in examples)
