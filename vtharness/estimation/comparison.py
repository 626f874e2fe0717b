"""One analysis of one outcome, crude or adjusted. Each measure stands or falls on its own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vtharness.contracts.estimates import ArmResult, AtRisk, Comparison, Curve, Estimate, Method, Pair
from vtharness.estimation import measures
from vtharness.estimation.censoring import adherent_spells
from vtharness.estimation.cox import Cox
from vtharness.estimation.days import grid, ticks
from vtharness.estimation.design import require_two_arms
from vtharness.estimation.fitting import NotEstimable
from vtharness.estimation.follow_up import CENSORED, COMPETING, EVENT, Sample, Spells
from vtharness.estimation.incidence import incidence
from vtharness.estimation.inputs import Flags
from vtharness.estimation.measures import Risks
from vtharness.estimation.regression import CoxRegression, LogisticRegression, hazard_ratio

_POINTS, _STANDARDISED_POINTS = 200, 50
_NAMES = {True: "treated", False: "comparator"}


def compare(sample: Sample, method: Method, day: float, notes: list[str], failure: str | None = None) -> Comparison:
    """`method.adjustment` is none for the crude analysis. With a `failure`, there are only counts."""
    if not failure:
        try:
            return _Analysis(sample, method, day, notes).result()
        except NotEstimable as reason:
            failure = str(reason)
    nothing = Estimate(not_estimable=failure)
    treated, comparator = (_arm(sample, method, arm, day, nothing) for arm in (sample.treated, ~sample.treated))
    return Comparison(
        arms=Pair(treated=treated, comparator=comparator),
        risk_day=None,
        hazard_ratio=nothing if method.model == "cox" else None,
        odds_ratio=nothing if method.model == "logistic" else None,
        risk_difference=nothing,
        risk_ratio=nothing,
    )


class _Analysis:
    def __init__(self, sample: Sample, method: Method, day: float, notes: list[str]) -> None:
        require_two_arms(sample.treated)
        self.sample, self.method, self.day, self.notes = sample, method, day, list(notes)
        self.binary = method.model == "logistic"
        self.adherent = adherent_spells(sample, method, method.adjustment != "none", self.notes)
        self.spells = replace(self.adherent, weight=self.adherent.weight * sample.weight[self.adherent.patient])
        if self.binary:
            # With every follow-up ending at one moment, the cumulative risk is the weighted proportion.
            self.spells = replace(self.spells, stop=np.zeros(len(self.spells.stop)))
        self.regression = self._regression() if method.adjustment == "regression" else None

    def result(self) -> Comparison:
        (treated, ours), (comparator, theirs) = self._arm_result(True), self._arm_result(False)

        def contrast(measure: Callable[[Risks, Risks], Estimate]) -> Estimate:
            if ours and theirs:
                return measure(ours, theirs)
            return comparator.risk if ours else treated.risk

        risk_ratio, hazard, odds = contrast(measures.risk_ratio), None, None
        share = float(np.mean(self.sample.ending == EVENT))
        e_value = measures.e_value("risk_ratio", risk_ratio, share)
        if self.method.model == "cox":
            hazard = self._hazard_ratio()
            e_value = measures.e_value("hazard_ratio", hazard, share) or e_value
        if self.binary:
            odds = self.regression.ratio if self.regression else contrast(measures.odds_ratio)
        return Comparison(
            arms=Pair(treated=treated, comparator=comparator),
            risk_day=None if self.binary else self.day,
            hazard_ratio=hazard,
            odds_ratio=odds,
            risk_difference=contrast(measures.risk_difference),
            risk_ratio=risk_ratio,
            e_value=e_value,
            dropped=self.regression.dropped if self.regression else (),
            notes=tuple(self.notes),
        )

    def _regression(self) -> CoxRegression | LogisticRegression:
        if self.method.model == "kaplan_meier":
            raise NotEstimable("Kaplan-Meier has no outcome model to put covariates in.")
        self._require_events()
        self.notes.append("The model's ratio is conditional on the covariates. Risks are averaged over all patients.")
        if self.binary:
            return LogisticRegression(self.sample, self.spells, self.notes)
        return CoxRegression(self.sample, self.spells, self.method.ties == "efron", self.notes)

    def _require_events(self) -> None:
        without = [name for arm, name in _NAMES.items() if EVENT not in self.sample.ending[self.sample.treated == arm]]
        if without:
            raise NotEstimable(f"There are no events in {'either' if without[1:] else f'the {without[0]}'} arm.")

    def _hazard_ratio(self) -> Estimate:
        if self.regression:
            return self.regression.ratio
        sample, stratified = self.sample, self.method.is_conditional
        try:
            self._require_events()
            cox = Cox(
                sample.treated[None].astype(float),
                self._within_groups() if stratified else self.spells,
                self.method.ties == "efron",
                "Cox model",
                stratum=sample.group if stratified else None,
            )
            return hazard_ratio(cox, sample)
        except NotEstimable as reason:
            return Estimate(not_estimable=str(reason))

    def _within_groups(self) -> Spells:
        """Unweighted, but for a set that tied scores have joined: its patients need not all be alike."""
        sample = self.sample
        if self.method.adjustment == "strata":
            return self.adherent
        is_joined = (np.bincount(sample.group, sample.treated)[sample.group] > 1)[self.adherent.patient]
        return replace(self.adherent, weight=np.where(is_joined, self.spells.weight, self.adherent.weight))

    def _arm_result(self, treated: bool) -> tuple[ArmResult, Risks | None]:
        """The risks are given back only if the last of them is the estimate."""
        sample, arm, name = self.sample, self.sample.treated == treated, _NAMES[treated]
        spells = self.spells.take(arm[self.spells.patient])
        last = float(spells.stop.max())
        # Once the last patients have all had an event or died, the risk can change no more.
        followed = self.binary or last >= self.day - 1e-9 or CENSORED not in spells.ending[spells.stop == last]
        end = 0.0 if self.binary else self.day if followed else max(last, 0)
        if self.regression:
            days = grid(self.spells.stop[self.spells.ending != CENSORED], end, _STANDARDISED_POINTS)
            risks = self.regression.risks(treated, days)
        else:
            risks = incidence(spells, sample.cluster, grid(spells.stop[spells.ending == EVENT], end, _POINTS))

        competing = None
        if not followed:
            risk = Estimate(not_estimable=f"Nobody in the {name} arm was followed to day {self.day:g}.")
        elif EVENT not in spells.ending[spells.stop <= end]:
            by_then = f" by day {end:g}" if EVENT in spells.ending else ""
            risk = Estimate(not_estimable=f"There are no events in the {name} arm{by_then}.")
        else:
            risk = measures.risk(risks)
        if followed and not self.regression and COMPETING in spells.ending[spells.stop <= end]:
            competing = measures.risk(incidence(spells, sample.cluster, np.array([end]), COMPETING))
        result = _arm(sample, self.method, arm, self.day, risk, competing, None if self.binary else risks.curve())
        return result, None if risk.not_estimable else risks


def _arm(
    sample: Sample,
    method: Method,
    arm: Flags,
    day: float,
    risk: Estimate,
    competing: Estimate | None = None,
    curve: Curve | None = None,
) -> ArmResult:
    time = sample.time[arm]
    days = [] if method.model == "logistic" else ticks(day)
    return ArmResult(
        n_patients=len(time),
        n_events=int(np.count_nonzero(sample.ending[arm] == EVENT)),
        n_competing=int(np.count_nonzero(sample.died[arm])),
        n_deviated=int(np.count_nonzero(sample.deviated[arm])),
        person_days=float(sample.days_followed[arm].sum()),
        risk=risk,
        competing_risk=competing,
        curve=curve,
        at_risk=tuple(AtRisk(day=day, n_patients=len(time) - int(np.searchsorted(time, day))) for day in days),
    )
