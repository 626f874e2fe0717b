"""Each pair of arms before any outcome is looked at, as it may be shown: Table 1, overlap and who was left out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import TypeVar

from vtharness.contracts import rules
from vtharness.contracts.estimates import Balance, Design, Histogram, Moments, Pair
from vtharness.contracts.findings import PRIMARY, Balanced
from vtharness.contracts.plans import AnalysisPlan, CovariatePlan
from vtharness.report.page.counts import Count, Guard, Ladder, total
from vtharness.report.page.flow import ByArm
from vtharness.report.page.generated import Many, Model, many, model
from vtharness.report.page.related import families

T = TypeVar("T")
Bar = tuple[float, float, Count]
"""From one score to another, so many patients."""


@dataclass(frozen=True)
class Difference:
    """A standardised difference. One that would give a count away keeps only its verdict."""

    value: float | None
    is_balanced: bool


@dataclass(frozen=True)
class Row:
    """By arm. Moments that would give a count away are absent, and those that nobody has are None."""

    name: str
    missing: ByArm
    known: ByArm
    true: ByArm | None
    before: dict[str, Moments | None]
    after: dict[str, Moments | None]
    differences: tuple[Difference | None, Difference | None]
    of_missing: tuple[Difference | None, Difference | None]


@dataclass
class Baseline:
    """`design` is for its sentences and verdicts alone. It is None when an arm is too small to be described."""

    arm: str
    comparator: str
    eligible: ByArm
    kept: ByArm
    design: Design | None = None
    left_out: dict[str, ByArm] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    bars: dict[str, list[Bar]] = field(default_factory=dict)
    effective: ByArm = field(default_factory=dict)
    checked: dict[str, str] = field(default_factory=dict)
    weights: str = ""
    limit: float = 0.1
    many: Many | None = None
    model: Model | None = None


def by_arm(pair: Pair[T], arms: Iterable[str]) -> dict[str, T]:
    return dict(zip(arms, (pair.treated, pair.comparator), strict=True))


def baselines(designs: Sequence[Balanced], plan: AnalysisPlan, eligible: ByArm, guard: Guard) -> dict[str, Baseline]:
    """By treated arm."""
    describer = _Describer(plan, eligible, guard)
    return {one.arm: describer.baseline(one) for one in designs if not one.subgroup}


def _label(plan: CovariatePlan) -> str:
    """With its unit or the sex that is counted, unless the name says so."""
    name, unit = plan.text, None
    match plan.rule:
        case rules.Sex(sex=sex) if sex not in name.lower():
            return f"{name}: {sex}"
        case rules.Age():
            unit = "years"
        case rules.StayLength() as stay:
            unit = stay.unit.replace("_", " ")
        case rules.Summary(events=events):
            unit = next((one.scale.unit for one in plan.supplies_of(events) if one.scale), None)
    return f"{name} ({unit})" if unit and unit.lower() not in name.lower() else name


class _Describer:
    def __init__(self, plan: AnalysisPlan, eligible: ByArm, guard: Guard) -> None:
        self._guard, self._eligible = guard, eligible
        self._rules = {one.text: one.rule for one in plan.covariates}
        self._labels = {one.text: _label(one) for one in plan.covariates}
        self._family = families({name: rule for name, rule in self._rules.items() if not self._is_whole_number(name)})
        self._categories = [f"{one.name}: " for one in (plan.generated.families if plan.generated else ()) if one.name]
        self._is_matched = PRIMARY in plan.variants and plan.variants[PRIMARY].adjustment == "matching"
        self._ladders: dict[tuple[str, str | None], Ladder] = {}

    def _ladder(self, arm: str, family: str | None = None) -> Ladder:
        """With no family, for those who lack a value or are left out: they are often nearly the same patients."""
        return self._ladders.setdefault((arm, family), self._guard.ladder(self._eligible[arm]))

    def _is_whole_number(self, name: str) -> bool:
        return self._rules.get(name) is None or isinstance(self._rules[name], rules.Count | rules.Score)

    def baseline(self, one: Balanced) -> Baseline:
        design, sizes = one.design, {arm: self._eligible[arm] for arm in (one.arm, one.comparator)}
        shown = Baseline(one.arm, one.comparator, sizes, sizes)
        if self._guard.conceals(*sizes.values()):
            if design.left_out and not design.not_estimable:
                shown.kept = {arm: Count(0, size.high) for arm, size in sizes.items()}
            return shown
        shown.design = design
        if not design.not_estimable:
            self._leave_out(shown, design)
        shown.limit = next((each.threshold for each in design.diagnostics if each.name == "balance"), shown.limit)
        shown.rows = [self._row(row, shown, self._has_small_sibling(row, design)) for row in design.balance]
        shown.many = many(design.generated, design, self._guard) if design.generated else None
        shown.model = model(design.lasso, self._guard) if design.lasso else None
        if design.scores:
            shown.bars = {arm: self._bars(design.scores.preference, arm == one.arm) for arm in sizes}
        for arm, size in by_arm(design.effective_size, sizes).items() if design.effective_size else ():
            kept = shown.kept[arm]
            is_kept = not kept.is_exact and size >= kept.low
            shown.effective[arm] = kept if is_kept else self._guard.part(round(size))
        shown.checked = self._values(shown, design)
        shown.weights = self._weights(design)
        return shown

    def _leave_out(self, shown: Baseline, design: Design) -> None:
        before, after = by_arm(design.n_before, shown.eligible), by_arm(design.n_after, shown.eligible)
        shown.kept = self._matched(shown, design) or {
            arm: size - self._ladder(arm).show(before[arm] - after[arm]) for arm, size in shown.eligible.items()
        }
        for arm, size in shown.eligible.items() if design.left_out else ():
            *earlier, _ = accumulate(by_arm(one.n_patients, shown.eligible)[arm] for one in design.left_out)
            sums = [Count.of(0), *map(self._ladder(arm).show, earlier), size - shown.kept[arm]]
            for one, (without, including) in zip(design.left_out, pairwise(sums), strict=True):
                shown.left_out.setdefault(one.reason, {})[arm] = including - without

    def _matched(self, shown: Baseline, design: Design) -> ByArm | None:
        """Matching ties the arms' sizes together, so that one exact size would give the other away."""
        sets, controls = design.n_after.treated, design.n_after.comparator
        kept = by_arm(design.n_after, shown.eligible)
        if not (self._is_matched and sets and controls % sets == 0):
            return None
        if all(self._guard.part(kept[arm], size).is_exact for arm, size in shown.eligible.items()):
            return None
        ratio = controls // sets
        most = min(design.n_before.treated, design.n_before.comparator // ratio)
        near = self._guard.part(min(sets, most - 1), Count.of(most))
        low, high = near.low, most if near.high == most - 1 else near.high
        return {shown.arm: Count(low, high), shown.comparator: Count(low * ratio, high * ratio)}

    def _has_small_sibling(self, row: Balance, design: Design) -> bool:
        """The categories of one fact add up to the arm, so the others' counts would give a small one away."""
        leads = tuple(lead for lead in self._categories if row.name.startswith(lead))
        counts = [n for one in design.balance if one.name.startswith(leads) for _, n in one.n_true or ()]
        return any(map(self._guard.is_small, counts))

    def _row(self, row: Balance, shown: Baseline, in_ranges: bool) -> Row:
        arms = shown.eligible
        missing = {arm: self._ladder(arm).show(count) for arm, count in by_arm(row.n_missing, arms).items()}
        known = {arm: size - missing[arm] for arm, size in arms.items()}
        before, after = by_arm(row.before, arms), by_arm(row.after, arms) if row.after else {}
        true = None
        if row.n_true:
            true = {
                arm: self._guard.ladder(known[arm]).band(n) if in_ranges else self._true(row.name, arm, n, known[arm])
                for arm, n in by_arm(row.n_true, arms).items()
            }
            plain = [arm for arm in arms if true[arm].is_exact and known[arm].is_exact]
            after = {arm: one for arm, one in after.items() if not self._counts_matched(one, arm, true[arm], shown)}
        else:
            plain = [arm for arm in arms if not self._rests_on_few(row.name, before[arm], known[arm])]

        def difference(value: float | None, is_plain: bool) -> Difference | None:
            return None if value is None else Difference(value if is_plain else None, abs(value) <= shown.limit)

        is_counted = all(one.is_exact for one in missing.values())
        return Row(
            self._labels.get(row.name, row.name),
            missing,
            known,
            true,
            {arm: before[arm] for arm in plain},
            {arm: after[arm] for arm in plain if arm in after},
            (difference(row.smd_before, len(plain) == 2), difference(row.smd_after, len(plain) == 2)),
            (difference(row.missing_smd_before, is_counted), difference(row.missing_smd_after, is_counted)),
        )

    def _true(self, name: str, arm: str, count: int, known: Count) -> Count:
        shown = self._guard.part(count, known)
        return self._ladder(arm, self._family.get(name, name)).show(count) if shown.is_exact else shown

    def _counts_matched(self, moments: Moments | None, arm: str, true: Count, shown: Baseline) -> bool:
        """Matched patients weigh the same, so their percentage is a count, which may be a hidden one."""
        kept = shown.kept[arm]
        if not (self._is_matched and moments):
            return False
        if not kept.is_exact:
            return True
        return not self._guard.cell(round(moments.mean * kept.low), true, kept, shown.eligible[arm]).is_exact

    def _rests_on_few(self, name: str, moments: Moments | None, known: Count) -> bool:
        """The mean of a number that is the same in nearly everyone counts the patients in whom it is not."""
        if not moments or self._guard.conceals(known):
            return self._guard.conceals(known)
        square = moments.mean**2
        not_zero = known.low * square / (square + moments.sd**2) if square else 0
        return self._is_whole_number(name) and any(
            self._guard.is_small(least * 0.95) for least in (not_zero, known.low * moments.sd**2)
        )

    def _bars(self, histogram: Histogram, is_treated: bool) -> list[Bar]:
        """Bins are joined until each holds more than 10 patients."""
        counts, edges = histogram.counts.treated if is_treated else histogram.counts.comparator, histogram.edges
        joined: list[tuple[float, float, int]] = []
        for (start, end), count in zip(pairwise(edges), counts, strict=True):
            if joined and self._guard.is_small(joined[-1][2]):
                joined[-1] = (joined[-1][0], end if count else joined[-1][1], joined[-1][2] + count)
            elif count:
                joined.append((start, end, count))
        if joined[1:] and self._guard.is_small(joined[-1][2]):
            joined[-2:] = [(joined[-2][0], joined[-1][1], joined[-2][2] + joined[-1][2])]
        return [(start, end, self._guard.ladder().band(count)) for start, end, count in joined]

    def _values(self, shown: Baseline, design: Design) -> dict[str, str]:
        """Of the diagnostics, by name. One that would give a count away has none."""
        values: dict[str, str] = {}
        for one in design.diagnostics:
            if one.value is None:
                values[one.name] = "cannot be computed"
            elif one.name == "balance":
                last = [pair[1] or pair[0] for row in shown.rows for pair in (row.differences, row.of_missing)]
                if any(each and each.value is not None and math.isclose(abs(each.value), one.value) for each in last):
                    values[one.name] = f"{one.value:.3f}"
                for row in shown.many.largest[:1] if shown.many else ():
                    if math.isclose(abs(row.smd_after or 0), one.value, rel_tol=1e-5):
                        values[one.name] = f"{one.value:.3f}"
            elif one.name == "equipoise":
                everyone = total(shown.eligible.values())
                share = self._guard.ladder(everyone).band(round(one.value * everyone.middle)).percent(everyone)
                values[one.name] = share if self._guard.hides else f"{one.value:.1%}"
            elif shown.effective:
                sizes = shown.effective.values()
                values[one.name] = str(Count(min(each.low for each in sizes), min(each.high for each in sizes)))
        return values

    def _weights(self, design: Design) -> str:
        found = design.weights
        if not found or self._is_matched:
            return ""
        capped = f" The weights of {self._guard.magnitude(found.n_truncated, 'patient')} were truncated."
        # The largest weight is one patient's.
        ceiling = next(
            step * 10**power for power in range(400) for step in (1, 2, 5) if found.maximum < step * 10**power
        )
        span = (
            f"are all below {ceiling:,}"
            if self._guard.hides
            else f"run from {found.minimum:.3g} to {found.maximum:.3g}"
        )
        return f"Weights average {found.mean:.2f}, and {span}." + capped * bool(found.n_truncated)
