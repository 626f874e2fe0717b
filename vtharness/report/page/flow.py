"""Who entered the study and who each criterion removed, as it may be shown."""

from dataclasses import dataclass

from vtharness.contracts.plans import CriterionPlan, EligibilityPlan
from vtharness.contracts.study import Results, Step
from vtharness.report.page.counts import NOBODY, Count, Guard, total

ByArm = dict[str, Count]


@dataclass(frozen=True)
class Screened:
    """One criterion. `met`, `unknown` and `passed` count the whole base cohort."""

    plan: CriterionPlan
    removed: ByArm
    remaining: ByArm
    met: ByArm
    unknown: ByArm
    passed: ByArm


@dataclass(frozen=True)
class Flow:
    left_out: dict[str, Count]
    base: ByArm
    criteria: tuple[Screened, ...]
    eligible: ByArm

    @property
    def candidates(self) -> Count:
        return total([*self.left_out.values(), *self.base.values()])

    @property
    def excluded(self) -> Count:
        return total(self.base[arm] - self.eligible[arm] for arm in self.base)


def flow(results: Results, eligibility: EligibilityPlan, guard: Guard) -> Flow:
    steps = results.steps
    remaining: list[ByArm] = [{} for _ in steps]
    for arm in steps[0].remaining:
        ladder, last = guard.ladder(), len(steps) - 1
        for place in dict.fromkeys([last, 0, *range(last, 0, -1)]):
            remaining[place][arm] = ladder.show(steps[place].remaining[arm])
    criteria = []
    for place, plan in enumerate(eligibility.criteria, start=1):
        one = Screened(plan, {}, remaining[place], {}, {}, {})
        for arm, base in remaining[0].items():
            before = remaining[place - 1][arm]
            one.removed[arm] = before - one.remaining[arm]
            _count(one, arm, steps[place], base, base - before if place > 1 else NOBODY, guard)
        criteria.append(one)
    left_out = {reason: guard.part(count) for reason, count in results.left_out.items()}
    return Flow(left_out, remaining[0], tuple(criteria), remaining[-1])


def _count(one: Screened, arm: str, step: Step, base: Count, gone: Count, guard: Guard) -> None:
    """Those who pass are those who remain, and some of those who were `gone` before this step."""
    if not one.plan.rule:
        one.met[arm], one.unknown[arm], one.passed[arm] = NOBODY, base, base
        return
    gone_but_pass = guard.part(step.passed[arm] - step.remaining[arm], gone)
    passed = _at_most(one.remaining[arm] + gone_but_pass, base)
    failed = _at_most(one.removed[arm] + (gone - gone_but_pass), base - passed)
    unknown_pass = one.plan.if_unknown == "pass"
    unknown = guard.part(step.unknown[arm], passed if unknown_pass else failed)
    is_inclusion = one.plan.id.startswith("I")
    met = (passed if is_inclusion else failed) - (unknown if unknown_pass == is_inclusion else NOBODY)
    one.met[arm], one.unknown[arm], one.passed[arm] = met, unknown, passed


def _at_most(count: Count, limit: Count) -> Count:
    return Count(count.low, min(count.high, limit.high))
