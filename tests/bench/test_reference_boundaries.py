"""The default facts tell every benchmark protocol apart from its near misses."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from functools import cache

import pytest

from vtharness.bench.reference import CASES, prepare, products
from vtharness.bench.reference.bounds import Edge, Limit
from vtharness.bench.reference.rules import Unrecorded, Value
from vtharness.bench.truth import DEFAULT, Population

each_protocol = pytest.mark.parametrize("name", CASES)

# No recorded number lands exactly on these thresholds, so they are moved by one unit and not flipped.
COMPUTED = {("eGFR", None), ("glucose", "mg/dL")}


@cache
def charts():
    return prepare(DEFAULT.facts())


@cache
def truth(name, clarified):
    return products(name, charts(), clarified)


def near_misses(node, path="", computed=False) -> Iterator[tuple[str, object]]:
    """Copies, each with one boundary flipped, widened by one unit, or in elapsed instead of calendar days."""
    if isinstance(node, Limit) and computed:
        yield path, replace(node, value=node.value + 1)
    elif isinstance(node, Limit):
        yield path, replace(node, closed=not node.closed)
    elif isinstance(node, Edge):
        yield path, replace(node, closed=not node.closed)
        yield f"{path} widened", replace(node, offset=node.offset + (-1 if path.endswith(".start") else 1))
        if node.unit == "days":
            yield f"{path} elapsed", replace(node, offset=24 * node.offset, unit="hours")
    elif isinstance(node, tuple):
        for position, part in enumerate(node):
            for where, changed in near_misses(part, f"{path}[{position}]"):
                yield where, (*node[:position], changed, *node[position + 1 :])
    elif is_dataclass(node):
        computed |= isinstance(node, Value) and (node.test, node.unit) in COMPUTED
        for field in fields(node):
            for where, changed in near_misses(getattr(node, field.name), f"{path}.{field.name}", computed):
                yield where, replace(node, **{field.name: changed})


def unnoticed_boundaries(trial, charts):
    treated = tuple(chart for chart in charts if any(events.of(chart) for events in trial.arms.values()))
    entries = [trial.cohort((chart,)) for chart in treated]
    cohort = [member for entry in entries for member in entry]
    for where, design in near_misses(trial.design, "design"):
        changed = trial.revised(design=design)
        if all(changed.cohort((chart,)) == entry for chart, entry in zip(treated, entries, strict=True)):
            yield where
    for criterion, rule in trial.criteria.items():
        truths = [rule.met(chart, zero) for chart, _, zero in cohort]
        for where, changed in near_misses(rule, criterion):
            if all(changed.met(chart, zero) == met for (chart, _, zero), met in zip(cohort, truths, strict=True)):
                yield where


# Hydrochlorothiazide comes only in one pill with an arm's drug, so an earlier dose would move time zero.
CANNOT_MATTER = {"hypertension-monitoring": ["E1.window.start widened", "E1.window.start elapsed"]}


@each_protocol
@pytest.mark.parametrize("clarified", [False, True])
def test_every_near_miss_changes_the_products(name, clarified):
    """If a change to the simulator fails this by chance, try another `stream` for the protocol's comparison."""
    assert list(unnoticed_boundaries(CASES[name][clarified], charts())) == CANNOT_MATTER.get(name, [])


def test_every_end_of_a_rule_is_a_boundary():
    rule = CASES["diabetes-washout"].original.criteria["I2"]
    found = dict(near_misses(rule))
    assert list(found) == [
        *(".range.low", ".range.high"),
        *(".window.start", ".window.start widened", ".window.start elapsed", ".window.end", ".window.end widened"),
    ]
    assert found[".window.start widened"].window.start == Edge(-181, "days")
    assert found[".window.start elapsed"].window.start == Edge(-180 * 24, "hours")


@each_protocol
def test_the_clarification_changes_the_products(name):
    assert truth(name, False) != truth(name, True)


@each_protocol
def test_every_criterion_is_true_and_false_and_removes_someone(name):
    found = truth(name, False)
    for criterion, rule in CASES[name].original.criteria.items():
        flags = {(met, passed) for _, about, met, passed in found["criterion_flags"] if about == criterion}
        if isinstance(rule, Unrecorded):
            assert flags == {(None, True)}
        else:
            assert {met for met, _ in flags} >= {True, False}, criterion
            assert criterion in {first_failed for *_, first_failed in found["eligibility"]}


@each_protocol
@pytest.mark.parametrize("clarified", [False, True])
def test_every_arm_has_eligible_patients(name, clarified):
    eligibility = truth(name, clarified)["eligibility"]
    assert {arm for _, arm, eligible, _ in eligibility if eligible} == set(CASES[name][clarified].arms)


def test_relabelling_changes_only_the_ids():
    facts = Population(400, 1).facts()
    original, relabelled = prepare(facts), prepare(facts.relabelled(7))
    new_id = {str(old): str(new) for old, new in facts.patient_mapping(7).items()}
    for name in CASES:
        for clarified in (False, True):
            before, after = products(name, original, clarified), products(name, relabelled, clarified)
            for product in ("cohort_index", "criterion_flags", "eligibility"):
                assert {(new_id[patient], *rest) for patient, *rest in before[product]} == set(after[product])
            for product in ("criterion_counts", "attrition"):
                assert before[product] == after[product]
