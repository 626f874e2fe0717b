"""Events, follow-up and estimates, as they may be shown."""

from collections import Counter
from dataclasses import dataclass, field

from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.estimates import ArmResult, Calibration, Comparison, Curve, DiagnosticName, Estimate, EValue
from vtharness.contracts.findings import PRIMARY, Compared, Findings
from vtharness.contracts.plans import AnalysisPlan
from vtharness.report.estimates import OWN_DESIGN
from vtharness.report.page import checks, spans
from vtharness.report.page.baseline import Baseline, by_arm
from vtharness.report.page.counts import NOBODY, Count, Guard, Ladder, total
from vtharness.report.page.flow import ByArm
from vtharness.report.page.related import families
from vtharness.report.page.thinning import rounded, thinned

WITHHELD = Estimate()
"""It has neither a value nor a reason for having none."""
_RATIOS = ("hazard_ratio", "odds_ratio", "risk_ratio")


@dataclass
class Side:
    """One arm in one analysis."""

    patients: Count
    events: Count
    risk: Estimate = WITHHELD
    competing: Estimate | None = None
    mean_days: float | None = None
    curve: Curve | None = None
    at_risk: dict[float, Count] = field(default_factory=dict)


@dataclass
class Result:
    """One analysis of one outcome in one pair of arms. `measures` starts with the ratio that stands for it."""

    analysis: str
    sides: dict[str, Side]
    measures: dict[str, Estimate]
    risk_day: float | None
    decimals: int = 4
    e_value: EValue | None = None
    notes: tuple[str, ...] = ()

    @property
    def has_spans(self) -> bool:
        risks = [one for side in self.sides.values() for one in (side.risk, side.competing)]
        return any(isinstance(one, spans.Span) for one in risks)

    @property
    def measure(self) -> str:
        return next(iter(self.measures))

    @property
    def ratio(self) -> Estimate:
        return self.measures[self.measure]


@dataclass
class Contrast:
    """While estimates are hidden it has no results."""

    arm: str
    comparator: str
    subgroup: str | None
    variant: str
    outcome_id: str
    verdicts: dict[DiagnosticName, bool]
    results: list[Result] = field(default_factory=list)
    events: Count | None = None
    detectable: str | None = None
    values: dict[DiagnosticName, str | None] = field(default_factory=dict)
    """Of a subgroup's failed diagnostics."""
    calibration: Calibration | None = None

    @property
    def failed(self) -> list[DiagnosticName]:
        return [name for name, passed in self.verdicts.items() if not passed]

    def has_competing(self, arm: str) -> bool:
        return any(one.sides[arm].competing for one in self.results)

    @property
    def main(self) -> Result:
        """The adjusted analysis, if there is one."""
        return self.results[-1]


@dataclass(frozen=True)
class Endings:
    """Why follow-up ended: by reason, then by arm."""

    variant: str
    outcome_id: str
    reasons: dict[str, ByArm]
    never_at_risk: ByArm
    at_risk: ByArm
    parts: dict[str, ByArm] = field(default_factory=dict)
    """Of a composite: which was the event. Empty where an arm has too few events to divide."""


class Outcomes:
    def __init__(self, findings: Findings, plan: AnalysisPlan, baselines: dict[str, Baseline], guard: Guard) -> None:
        self._findings, self._plan, self._baselines, self._guard = findings, plan, baselines, guard
        self._eligible = {arm: size for one in baselines.values() for arm, size in one.eligible.items()}
        self._designs = {(one.arm, one.subgroup): one.design for one in findings.designs}
        self._family = families({one.outcome.id: one.outcome.rule for one in plan.outcomes})
        self._fatal = [one.outcome.id for one in plan.outcomes if DEATH in find(one.outcome.rule, Concept)]
        self._ladders: dict[tuple[str, str | None], Ladder] = {}
        self._counted: dict[tuple[str, str, str], tuple[Count, Count]] = {}
        self._leaders: dict[str, str] = {}
        self._primary = (PRIMARY, plan.primary_id)
        # The primary estimate comes first, so that its counts are the ones that stay exact.
        names = [self._primary[1], *(one.outcome.id for one in plan.outcomes)]
        ordered = sorted(
            findings.comparisons,
            key=lambda one: (bool(one.subgroup), names.index(one.outcome_id), one.variant != PRIMARY),
        )
        for one in ordered:
            if one.effects and not one.subgroup:
                self._count(one, one.effects.crude)
        followed = dict.fromkeys((one.variant, one.outcome_id) for one in ordered if one.effects)
        self._ended = {} if findings.hidden else {one: self._endings(*one) for one in followed}
        self.endings = list(self._ended.values())
        self.contrasts = [self._contrast(one) for one in ordered]

    def _ladder(self, arm: str, family: str | None = None) -> Ladder:
        """For a family of outcomes' events, or with none for the patients who are at risk."""
        return self._ladders.setdefault((arm, family), self._guard.ladder(self._eligible[arm]))

    def _contrast(self, one: Compared) -> Contrast:
        verdicts = {each.name: each.passed for each in one.diagnostics}
        shown = Contrast(one.arm, one.comparator, one.subgroup, one.variant, one.outcome_id, verdicts)
        baseline = self._baselines[one.arm]
        if one.effects and not self._findings.hidden:
            crude, adjusted = one.effects.crude, one.effects.adjusted
            if one.subgroup:
                last = adjusted or crude
                sides = self._in_ranges(one, last)
                shown.results = [self._result(one, "adjusted" if adjusted else "crude", last, sides)]
                shown.values = checks.of_subgroup(
                    one,
                    self._designs[one.arm, one.subgroup],
                    [side.patients for side in sides.values()],
                    total(side.events for side in sides.values()),
                    [self._counted[one.variant, one.outcome_id, arm][0] for arm in sides],
                    self._guard,
                )
            else:
                sides = {arm: Side(*self._counted[one.variant, one.outcome_id, arm]) for arm in baseline.eligible}
                shown.results = [self._result(one, "crude", crude, sides)]
                if adjusted:
                    is_own = one.has_own_design
                    sides = (
                        self._in_ranges(one, adjusted) if is_own else self._in_design(adjusted, shown.main, baseline)
                    )
                    shown.results.append(self._result(one, "adjusted", adjusted, sides))
                    shown.main.notes += (OWN_DESIGN,) * is_own
                for result, found in zip(shown.results, filter(None, (crude, adjusted)), strict=True):
                    self._compete(one, result, found)
            shown.events = total(side.events for side in shown.main.sides.values())
            shown.calibration = _calibration(one.effects.calibration, shown.main.ratio)
        elif not one.subgroup and NOBODY not in baseline.eligible.values():
            shown.events = self._guard.ladder(total(baseline.eligible.values())).band(one.power.n_events)
        if shown.events and baseline.design and not one.subgroup:
            shown.detectable = checks.detectable(one, shown.events)
        return shown

    def _count(self, one: Compared, found: Comparison) -> None:
        family = self._family[one.outcome_id]
        leads = self._leaders.setdefault(family, one.outcome_id) == one.outcome_id
        for arm, result in by_arm(found.arms, (one.arm, one.comparator)).items():
            patients = self._ladder(arm).show(result.n_patients)
            events = self._guard.part(result.n_events, patients)
            if events.is_exact:
                # Two related outcomes in two variants are four counts, whose differences could be subtracted in turn.
                ladder = self._ladder(arm, family)
                events = (ladder.show if one.variant == PRIMARY or leads else ladder.band)(result.n_events)
            self._counted.setdefault((one.variant, one.outcome_id, arm), (patients, events))

    def _in_design(self, found: Comparison, crude: Result, baseline: Baseline) -> dict[str, Side]:
        """Among the patients whom the design kept."""
        sides = {}
        for arm, result in by_arm(found.arms, crude.sides).items():
            everyone, kept, eligible = crude.sides[arm], baseline.kept[arm], baseline.eligible[arm]
            if kept == eligible:
                sides[arm] = Side(everyone.patients, everyone.events)
                continue
            patients = kept
            if everyone.patients != eligible:
                patients = self._guard.cell(result.n_patients, kept, everyone.patients, eligible)
            sides[arm] = Side(patients, self._guard.cell(result.n_events, patients, everyone.events, everyone.patients))
        return sides

    def _in_ranges(self, one: Compared, found: Comparison) -> dict[str, Side]:
        """Subgroups overlap each other in unknown ways, and so do the designs of outcomes that have their own."""
        sides = {}
        for arm, result in by_arm(found.arms, (one.arm, one.comparator)).items():
            patients, events = map(self._guard.ladder, self._counted[one.variant, one.outcome_id, arm])
            sides[arm] = Side(patients.band(result.n_patients), events.band(result.n_events))
        return sides

    def _result(self, compared: Compared, analysis: str, found: Comparison, sides: dict[str, Side]) -> Result:
        ratios = {name: ratio for name in _RATIOS if (ratio := getattr(found, name))}
        measures = dict(sorted(ratios.items(), key=lambda item: item[0] == "odds_ratio"))
        measures["risk_difference"] = found.risk_difference
        shown = Result(analysis, sides, dict.fromkeys(measures, WITHHELD), found.risk_day)
        cells = [cell for side in sides.values() for cell in (side.events, side.patients - side.events)]
        if self._guard.conceals(*cells, *(side.patients for side in sides.values())):
            if any(side.events == NOBODY for side in sides.values()):
                shown.measures = dict.fromkeys(measures, Estimate(not_estimable=_lacking(sides)))
            return shown
        shown.measures, shown.e_value = measures, found.e_value
        shown.notes = (*found.notes, *(f"{one.name} is not in the model: {one.reason}" for one in found.dropped))
        results = by_arm(found.arms, sides)
        fractions = {
            arm: spans.Fraction(results[arm].n_events, results[arm].n_patients, side.events, side.patients)
            for arm, side in sides.items()
        }
        unweighted = [sides[arm] for arm in self._unweighted(analysis, compared) if sides[arm].patients.high]
        shown.decimals = min((self._guard.decimals(one.events, one.patients) or 0 for one in unweighted), default=4)
        for arm, side in sides.items():
            self._follow(arm, side, results[arm])
        if not shown.decimals:
            self._span(shown, found, fractions)
            return shown
        for arm, side in sides.items():
            side.risk, side.curve = results[arm].risk, results[arm].curve
            if self._guard.hides:
                side.curve = rounded(curve, shown.decimals) if (curve := thinned(results[arm])) else None
        return shown

    def _span(self, shown: Result, found: Comparison, fractions: dict[str, spans.Fraction]) -> None:
        """Risks as ranges, where no rounding would hide their counts."""
        results, both = by_arm(found.arms, fractions), tuple(fractions.values())
        shown.measures = {
            name: one if name == "hazard_ratio" or one.not_estimable else WITHHELD
            for name, one in shown.measures.items()
        }
        shown.e_value = found.e_value if found.e_value and found.e_value.of == "hazard_ratio" else None
        shown.decimals = 3 if all(one.n_patients and one.is_narrow for one in both) else 2
        for arm, side in shown.sides.items():
            result = results[arm]
            side.risk = spans.risk(result.risk, fractions[arm])
            # Among fewer patients, even whole percents would show what one event adds.
            if shown.decimals == 3 and (curve := thinned(result)):
                side.curve = rounded(spans.curve(curve, fractions[arm]), 2)
        risks = (found.arms.treated.risk, found.arms.comparator.risk)
        shown.measures["risk_difference"] = spans.difference(found.risk_difference, risks, *both)
        shown.measures["risk_ratio"] = spans.ratio(found.risk_ratio, *both)

    def _unweighted(self, analysis: str, one: Compared) -> list[str]:
        """The arms in which nearly all patients weigh the same, so that a risk is a fraction of two counts."""
        arms, design = [one.arm, one.comparator], self._designs[one.arm, one.subgroup]
        if analysis == "adjusted" and self._plan.variants[PRIMARY].adjustment != "matching":
            return []
        if analysis == "crude" or not design.effective_size:
            return arms
        effective, kept = by_arm(design.effective_size, arms), by_arm(design.n_after, arms)
        return [arm for arm in arms if effective[arm] > 0.9 * kept[arm]]

    def _compete(self, one: Compared, shown: Result, found: Comparison) -> None:
        """It rests on the counts in the table of endings, and tells no more than they do."""
        ended = self._ended[one.variant, one.outcome_id]
        causes = competing(self._plan, one.variant, one.outcome_id)
        for arm, result in by_arm(found.arms, shown.sides).items():
            side, everyone = shown.sides[arm], ended.at_risk[arm]
            count = total(ended.reasons.get(why, {}).get(arm, NOBODY) for why in causes)
            if not result.competing_risk or count == NOBODY:
                continue
            side.competing = WITHHELD
            if shown.ratio == WITHHELD or side.risk == WITHHELD or self._guard.conceals(count, everyone - count):
                continue
            keeps_all = self._baselines[one.arm].kept[arm] == self._eligible[arm] and not one.has_own_design
            is_everyone = shown.analysis == "crude" or keeps_all
            if not self._guard.hides or arm not in self._unweighted(shown.analysis, one):
                if is_everyone or not self._guard.conceals(count - (everyone - side.patients)):
                    side.competing = result.competing_risk
            elif is_everyone and count.is_exact and everyone.is_exact:
                side.competing = result.competing_risk
            elif is_everyone:
                fraction = spans.Fraction(result.n_competing, result.n_patients, count, everyone)
                side.competing = spans.risk(result.competing_risk, fraction)

    def _follow(self, arm: str, side: Side, result: ArmResult) -> None:
        if result.n_patients:
            days = result.person_days / result.n_patients
            side.mean_days = float(f"{days:.2g}") if self._guard.hides else days
        # Always ranges: the curve counts the events between any two of these days.
        ladder = self._guard.ladder(side.patients)
        others = [events for (*_, its), (n, events) in self._counted.items() if (its, n) == (arm, side.patients)]
        for spared in (side.patients - events for events in (side.events, *others)):
            if spared.is_exact:
                ladder.show(spared.low)
        side.at_risk = {
            one.day: side.patients if not one.day and not result.n_deviated else ladder.band(one.n_patients)
            for one in result.at_risk
        }

    def _endings(self, variant: str, outcome_id: str) -> Endings:
        shown = Endings(variant, outcome_id, {"outcome": {}}, {}, {})
        for arm, eligible in self._eligible.items():
            patients, events = self._counted[variant, outcome_id, arm]
            shown.at_risk[arm], shown.reasons["outcome"][arm] = patients, events
            counts: Counter[str] = Counter()
            for one in self._findings.endings:
                if (one.variant, one.outcome_id, one.arm) != (variant, outcome_id, arm):
                    continue
                if not one.at_risk:
                    shown.never_at_risk[arm] = eligible - patients
                elif one.reason != "outcome":
                    counts[one.reason] += one.n_patients
            for why, count in self._reasons(variant, outcome_id, arm, dict(counts.most_common())).items():
                shown.reasons.setdefault(why, {})[arm] = count
        shown.parts.update(self._parts(variant, outcome_id, shown.reasons["outcome"]))
        return shown

    def _parts(self, variant: str, outcome_id: str, events: ByArm) -> dict[str, ByArm]:
        """A part is often an outcome of its own, so its counts are ranges. The commonest is what the others leave."""
        names = next(one.parts for one in self._plan.outcomes if one.outcome.id == outcome_id)
        if not names or any(self._guard.is_small(count.low) for count in events.values()):
            return {}
        same = [one for one in self._findings.endings if (one.variant, one.outcome_id) == (variant, outcome_id)]
        counts = Counter({(one.part, one.arm): one.n_patients for one in same if one.part})
        shown: dict[str, ByArm] = {name: {} for name in names}
        for arm, whole in events.items():
            most = max((counts[name, arm], name) for name in names)[1]
            others = {name: self._guard.ladder(whole).band(counts[name, arm]) for name in names if name != most}
            for name, count in ({most: whole - total(others.values())} | others).items():
                shown[name][arm] = count
        return shown

    def _reasons(self, variant: str, outcome_id: str, arm: str, counts: dict[str, int]) -> dict[str, Count]:
        """Deaths and discharges recur from one outcome to the next, so only the primary one's can be exact."""
        patients, events = self._counted[variant, outcome_id, arm]
        rest = patients - events
        fatal = next((self._family[name] for name in self._fatal if name != outcome_id), None)
        is_first = (variant, outcome_id) == self._primary and not fatal
        if not counts or (is_first and rest.is_exact and not any(map(self._guard.is_small, counts.values()))):
            return {why: Count.of(count) for why, count in counts.items()}
        # The commonest reason is given only as what the others leave. Deaths go with any outcome that counts them.
        ladders = {"death": self._ladder(arm, fatal)} if fatal else {}
        last = next((why for why in counts if why not in ladders), "death")
        others = {why: ladders.get(why, self._guard.ladder(rest)).band(n) for why, n in counts.items() if why != last}
        return {last: rest - total(others.values())} | others


def competing(plan: AnalysisPlan, variant: str, outcome_id: str) -> list[str]:
    """The reasons for which follow-up ends that are competing events, and not censoring."""
    found = next(one for one in plan.outcomes if one.outcome.id == outcome_id)
    stays = {one.at for one in found.outcome.censoring if one.competes}
    return ["death"] * (plan.variants[variant].death == "competing") + [
        one.reason for one in plan.endings_in(variant, found) if one.at in stays
    ]


def _calibration(found: Calibration | None, ratio: Estimate) -> Calibration | None:
    """The calibrated ratio would give away one that is withheld."""
    if found and found.estimate.estimate and (not ratio.estimate or isinstance(ratio, spans.Span)):
        return found.model_copy(update={"estimate": WITHHELD, "p_value": None})
    return found


def _lacking(sides: dict[str, Side]) -> str:
    empty = [arm for arm, side in sides.items() if side.patients == NOBODY]
    without = empty or [arm for arm, side in sides.items() if side.events == NOBODY]
    return f"There are no {'patients at risk' if empty else 'events'} in the arm {' or the arm '.join(without)}."
