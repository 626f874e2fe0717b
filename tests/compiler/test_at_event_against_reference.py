"""Time zero at an event gives the same patients, arms and times in SQL as in plain Python."""

from dataclasses import replace
from random import Random

import pytest
from reference import cohort, options, site
from reference.compare import _run, evaluated
from reference.generate import CohortExample, Generator
from reference.moments import precedes

from vtharness.compiler.cohort import compile_cohort
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.plans import CohortPlan
from vtharness.contracts.protocol import Arm, AtEvent, Period
from vtharness.contracts.time import Bound, Window

pytestmark = pytest.mark.usefixtures("on_each_engine")

KINDS = ("first_ever", "first_qualifying", "first_eligible")


class Entering(Generator):
    def at_event(self, which: str) -> CohortExample:
        arms = tuple(Arm(name=drug.name, events=self._events([drug])) for drug in site.DRUGS[:2])
        anchor = self.maybe(self._events([self.pick([site.STAYS["hospital"], *site.CODED])]), 0.8)
        timing = [anchor] if anchor else [arm.events for arm in arms]
        self.clock = "date" if any(map(self._is_dated, timing)) else "timestamp"
        hours = self.clock == "timestamp" and not any(self._is_dated(arm.events) for arm in arms)
        start, end = (
            self.maybe(Bound(offset=self.maybe(offset, 0.8), inclusive=self.chance(0.6)), 0.85)
            for offset in (-self._duration(hours=hours), self._duration(hours=hours, zero=0.5))
        )
        same = bool(anchor) and self.chance(0.3)
        window = Window(start=start, end=end, holds=self.pick([None, None, "end", "any_part"]))
        provided = self.maybe(self._judged("I"))
        design = AtEvent(
            anchor=anchor,
            assigned=window if anchor and not (same and self.chance(0.5)) else None,
            same_encounter=same,
            which=which,
            provided=provided and provided.rule,
            period=self.maybe(Period(first=self._moment().date()), 0.3),
        )
        plan = CohortPlan(
            arms=arms,
            time_zero=design,
            clock=self.clock,
            supplies=site.supplies((arms, anchor)),
            provided=provided,
            gates=(self._judged("I"), self._judged("E")) if which == "first_eligible" else (),
        )
        # Several episodes each, mostly of one drug, so that more than one event can qualify.
        rows = [
            row
            for n in range(24)
            for _ in range(4)
            for row in self._history(f"p{n}", [self._moment()], results=2)
            if n % 5 == 0 or row.name != arms[n % 2].name
        ]
        return CohortExample(self.bindings, rows, plan)

    def _judged(self, side: str):
        """An event is no landmark, so nothing counts from one."""
        drawn = iter(lambda: self._rule(depth=1), None)
        rule = next(one for one in drawn if all(bound.anchor != "landmark_event" for bound in find(one, Bound)))
        return site.criterion(rule, id=side, if_unknown=self.pick(["pass", "fail"]))


def compiled(example):
    def entry(row):
        member = cohort.Member(row["arm"], row["index_time"], assigned_at=row["assigned_at"])
        return cohort.LEFT_OUT if row["left_out"] else member

    rows = _run(example, compile_cohort(example.plan, example.bindings), {})
    return {(row["patient"], "entry"): entry(row) for row in rows}


def check(seeds):
    examples = [Entering(Random(seed)).at_event(KINDS[seed % 3]) for seed in seeds]
    for seed, example in zip(seeds, examples, strict=True):
        assert compiled(example) == evaluated(example), seed
    return examples


@pytest.mark.slow
def test_the_sql_agrees_with_the_evaluator():
    examples = check(range(12))
    reached = set().union(*(options.used(one.plan.time_zero) for one in examples))
    assert {one for one in options.offered(AtEvent) if one.startswith("AtEvent")} <= reached
    assert any(one.plan.provided for one in examples) and any(find(one.plan.gates, rules.Events) for one in examples)


@pytest.mark.slow
def test_on_more_examples_in_which_the_choice_of_event_matters():
    def differs(example, **changes):
        return evaluated(example) != evaluated(replace(example, plan=example.plan.model_copy(update=changes)))

    examples = check(range(12, 36))
    assert any(differs(one, gates=()) for one in examples) and any(differs(one, provided=None) for one in examples)
    assert any(differs(one, time_zero=one.plan.time_zero.model_copy(update={"which": KINDS[0]})) for one in examples)


@pytest.mark.slow
def test_an_evaluator_that_drops_the_ends_of_windows_is_noticed(monkeypatch):
    monkeypatch.setattr(cohort, "precedes", lambda first, second, **_: precedes(first, second, or_equal=False))
    with pytest.raises(AssertionError):
        check(range(12))
