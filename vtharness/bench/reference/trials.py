"""A protocol as the reference declares it, and its five products."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from vtharness.bench.reference.charts import Chart, Charts
from vtharness.bench.reference.designs import Design
from vtharness.bench.reference.events import Events
from vtharness.bench.reference.rules import Rule, Unrecorded

Products = dict[str, list[tuple[Any, ...]]]


class Member(NamedTuple):
    chart: Chart
    arm: str
    zero: datetime


@dataclass(frozen=True)
class Trial:
    """`criteria` are keyed by id, inclusions first. `if_unknown` holds a protocol's own word on who then passes."""

    arms: dict[str, Events]
    design: Design
    criteria: dict[str, Rule]
    if_unknown: dict[str, bool] = field(default_factory=dict)

    def revised(self, arms: dict[str, Events] | None = None, design: Design | None = None, **criteria: Rule) -> "Trial":
        return replace(self, arms=arms or self.arms, design=design or self.design, criteria=self.criteria | criteria)

    def cohort(self, charts: Charts) -> list[Member]:
        members = []
        for chart in charts:
            exposures = [(record.time, arm) for arm, events in self.arms.items() for record in events.of(chart)]
            if exposures and (entry := self.design.entry(chart, exposures)):
                zero, arms = entry
                if len(arms) == 1:
                    members.append(Member(chart, arms.pop(), zero))
        return members

    def products(self, charts: Charts) -> Products:
        index, flags, eligibility = [], [], []
        tally: Counter[tuple[str | None, str, str]] = Counter()
        for chart, arm, zero in self.cohort(charts):
            patient, first_failed = str(chart.patient), None
            for name, rule in self.criteria.items():
                met = rule.met(chart, zero)
                passed = self._passes(name, met)
                flags.append((patient, name, met, passed))
                tally[name, arm, "met"] += met is True
                tally[name, arm, "unknown"] += met is None
                tally[name, arm, "passed"] += passed
                if not passed and first_failed is None:
                    first_failed = name
            index.append((patient, arm, zero))
            eligibility.append((patient, arm, first_failed is None, first_failed))
            tally[first_failed, arm, "removed"] += 1

        remaining = Counter(arm for _, arm, _ in index)
        attrition: list[tuple[Any, ...]] = [(0, None, arm, remaining[arm], 0) for arm in self.arms]
        counts = []
        for step, name in enumerate(self.criteria, start=1):
            for arm in self.arms:
                counts.append((name, arm, *(tally[name, arm, what] for what in ("met", "unknown", "passed"))))
                remaining[arm] -= tally[name, arm, "removed"]
                attrition.append((step, name, arm, remaining[arm], tally[name, arm, "removed"]))
        return {
            "cohort_index": index,
            "criterion_flags": flags,
            "eligibility": eligibility,
            "criterion_counts": counts,
            "attrition": attrition,
        }

    def _passes(self, name: str, met: bool | None) -> bool:
        inclusion = name.startswith("I")
        if met is not None:
            return met == inclusion
        return isinstance(self.criteria[name], Unrecorded) or self.if_unknown.get(name, not inclusion)


class Case(NamedTuple):
    original: Trial
    clarified: Trial
