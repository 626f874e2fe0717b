"""Random outcomes, and records that crowd the few days around time zero, so that ties are common."""

from datetime import datetime, timedelta
from random import Random

from reference import site
from reference.moments import day, stamp
from reference.records import Row

from vtharness.contracts import outcome_parts, rules
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, FROM_DAY_0, FROM_DAY_1, Censoring, Outcome
from vtharness.contracts.plans import CohortPlan, CovariatePlan, EndingPlan, OnsetPlan, OutcomePlan
from vtharness.contracts.protocol import Arm, AtEvent, FirstUse, Landmark
from vtharness.contracts.time import ANY_TIME, Bound, Duration, Window

ZERO = datetime(2020, 2, 26, 12)
DIABETES, INFARCTION = site.CODED[:2]
HOSPITAL, ICU = site.STAYS["hospital"], site.STAYS["icu"]


def days(amount):
    return Duration(amount=amount, unit="days")


def hours(amount):
    return Duration(amount=amount, unit="hours")


def on_day(amount, anchor="time_zero"):
    return Bound(anchor=anchor, offset=days(amount), inclusive=True)


class Trial:
    def __init__(self, seed, clock, design, outcomes=10, patients=80):
        self.random = random = Random(seed)
        self.pick, self.clock, self.design = random.choice, clock, design
        dated = site.TIMED if clock == "date" else random.sample(["deaths", "periods"], self.pick([0, 1, 2]))
        self.bindings = site.bindings(dated, ["diagnoses"])
        self.arms = tuple(Arm(name=one.name, events=self.events(one)) for one in site.DRUGS[:2])
        anchor = self.events(ICU)
        time_zero = {
            "first_use": FirstUse(),
            "landmark": Landmark(anchor=anchor, after=days(2)),
            "at_event": AtEvent(anchor=anchor, assigned=Window(start=on_day(-3), end=on_day(2))),
        }[design]
        self.cohort = CohortPlan(arms=self.arms, time_zero=time_zero, clock=clock)
        self.plans = [self._plan(self._outcome(f"O{place + 1}")) for place in range(outcomes)]
        self.members, self.rows = [], []
        for place in range(patients):
            self._enrol(f"p{place}", self.arms[place % 2].name)

    def _chance(self, probability):
        return self.random.random() < probability

    def events(self, *concepts, **fields):
        records = ("given",) * any(one.domain == "drug" for one in concepts)
        return rules.Events(concepts=concepts, records=records, **fields)

    def _outcome(self, name):
        in_hours = self.clock == "timestamp" and self._chance(0.25)
        starts = [AFTER_TIME_ZERO, AFTER_TIME_ZERO, FROM_DAY_0, FROM_DAY_1, on_day(3)]
        starts += [Bound(offset=days(2), inclusive=False), *[Bound(offset=hours(12), inclusive=False)] * in_hours]
        start, horizon = self.pick(starts), hours(156) if in_hours else days(self.pick([6, 12]))
        rule, dated_by = self._rule(start, None, depth=2), None
        if self._chance(0.3):
            others = [self._rule(start, Bound(offset=horizon, inclusive=True), depth=self.pick([0, 1]))]
            others += [rules.Not(rule=self._leaf(start, None))] * self._chance(0.3)
            dated_by = self.random.randint(0, len(others))
            rule = rules.AllOf(rules=(*others[:dated_by], rule, *others[dated_by:]))
        stopping = Censoring(
            at="stopping",
            grace=self.pick([days(0), days(1), days(3), *[hours(12)] * in_hours]),
            gap=self.pick([None, days(0), days(2)]),
            stockpiling=self._chance(0.5),
        )
        ends = [Censoring(at=one) for one in ("discharge", "icu_discharge", "switching") if self._chance(0.2)]
        prior = Window(start=self.pick([None, on_day(-2)]), end=Bound(inclusive=self._chance(0.5)))
        return Outcome(
            id=name,
            rule=rule,
            dated_by=dated_by,
            start=start,
            horizon=horizon,
            censoring=(*ends, *[stopping] * self._chance(0.5)),
            prior=prior if self._chance(0.3) else None,
        )

    def _rule(self, start, end, depth):
        if not depth or self._chance(0.7 - 0.2 * depth):
            return self._leaf(start, end)
        parts = tuple(self._rule(start, end, depth - 1) for _ in range(self.pick([2, 3])))
        any_of = rules.AnyOf(rules=parts)
        return self.pick([any_of, any_of, any_of, rules.AllOf(rules=parts), rules.AtLeast(count=2, rules=parts)])

    def _leaf(self, start, end):
        window = Window(start=on_day(-2) if self._chance(0.15) else start, end=end)
        kind = self.pick(["coded"] * 5 + ["death", "results", "change", "count", "era", "ends"])
        creatinine, limit = self.events(site.CREATININE, window=window), {"inclusive": True, "unit": "mg/dL"}
        if kind == "death":
            since = start if start.offset else Bound(inclusive=True)
            return rules.Exists(events=self.events(DEATH, window=Window(start=since, end=end)))
        if kind == "results":
            return rules.Results(events=creatinine, test=(rules.Range(lower=rules.Limit(value=2, **limit)),))
        if kind == "change":
            by, direction = rules.Limit(value=0.5, **limit), self.pick(["rise", "fall"])
            return rules.Change(events=creatinine, direction=direction, by=by, within=self.pick([None, days(2)]))
        if kind == "era":
            return rules.Exists(events=self.events(site.DRUGS[2], window=window, era=rules.Era(gap=days(1))))
        if kind == "ends":
            return rules.Exists(events=self.events(ICU, window=window.model_copy(update={"holds": "end"})))
        around = Window(start=on_day(-1, "row"), end=on_day(self.pick([0, 2]), "row"))
        near = [
            rules.Near(events=self.events(site.DRUGS[2], window=around), absent=self._chance(0.3)),
            rules.Near(events=self.events(HOSPITAL, window=ANY_TIME), same_encounter=True),
        ]
        events = self.events(
            *self.random.sample([DIABETES, INFARCTION], self.pick([1, 1, 2])),
            window=window,
            near=(self.pick(near),) * self._chance(0.3),
            **self.pick([{}, {}, {"first_ever": True}, {"first_ever": True}, {"after_gap": days(3)}]),
        )
        if kind == "coded":
            return rules.Exists(events=events)
        count = rules.Count(events=events.plain, of=self.pick(["moments", "days"]))
        return rules.Compare(value=count, test=(rules.Range(lower=rules.Limit(value=1, inclusive=False)),))

    def _plan(self, outcome):
        def measured(rule):
            return CovariatePlan(id=outcome.id, rule=rule, supplies=site.supplies(rule))

        dating, provided = outcome.rule, None
        if outcome.dated_by is not None:
            others = list(outcome.rule.rules)
            dating = others.pop(outcome.dated_by)
            provided = rules.AllOf(rules=tuple(others)) if len(others) > 1 else others[0]
        before = [
            outcome.prior and outcome_parts.within(outcome.rule, outcome.prior),
            outcome_parts.used_up(dating, outcome.start, True),
            outcome_parts.used_up(provided, outcome.start, False),
        ]
        parts = outcome_parts.alternatives(dating)
        endings = [
            EndingPlan(at="death", supplies=(site.supply(DEATH),)),
            EndingPlan(at="observation_period", periods=("periods",)),
            *map(self._ending, outcome.censoring),
        ]
        return OutcomePlan(
            outcome=outcome,
            found_by=OnsetPlan(id=outcome.id, rule=dating, start=outcome.start, supplies=site.supplies(dating)),
            endings=tuple(endings),
            parts=tuple(outcome_parts.names(parts)) if len(parts) > 1 else (),
            provided=provided and measured(provided),
            had_before=tuple(map(measured, filter(None, before))),
        )

    def _ending(self, one):
        if "discharge" in one.at:
            return EndingPlan(at=one.at, supplies=(site.supply(HOSPITAL if one.at == "discharge" else ICU),))
        era = {"plus": one.grace, "gap": one.gap, "stockpiling": one.stockpiling}
        return EndingPlan(at=one.at, arms=self.arms, supplies=site.supplies(self.arms), **era)

    def _at(self, first, last):
        return ZERO + timedelta(days=self.random.randint(first, last), hours=self.pick([-12, 0, 0, 6]))

    def _enrol(self, patient, arm):
        def some(most, binding, first=-4, last=13, **cells):
            count = self.random.randint(0, most)
            return [
                Row(binding, patient, self._at(first, last), encounter=self.pick("ab"), **cells) for _ in range(count)
            ]

        def span(binding, start, longest, **cells):
            end = start + timedelta(days=self.random.randint(0, longest), hours=self.pick([0, 6]))
            return Row(binding, patient, start, end if self._chance(0.9) else None, **cells)

        event = ZERO - timedelta(days=2)
        assigned = {"first_use": ZERO, "landmark": self._at(-1, -1), "at_event": self._at(-3, 2)}[self.design]
        times = {"index_time": ZERO, "landmark_event": event, "assigned_at": assigned}
        on_clock = {name: stamp(day(at)) if self.clock == "date" else at for name, at in times.items()}
        self.members.append({"patient": patient, "arm": arm} | on_clock)
        doses = [(arm, assigned), *((arm, self._at(-7, 9)) for _ in range(self.pick([1, 3, 6])))]
        doses += [(self.pick(site.DRUGS).name, self._at(-4, 13)) for _ in range(5)]
        self.rows += [span("given", at, 3, name=name) for name, at in doses]
        self.rows += [span("periods", self._at(-5, 0), 60), span("icu_stays", self._at(-2, 0), 14)]
        self.rows += [span("visits", self._at(-3, 0), 20, name="hospital", encounter="a")]
        self.rows += some(3, "diagnoses", system="ICD10CM", code="E11") + some(
            3, "diagnoses", system="ICD10CM", code="I22"
        )
        for value in (1.0, 1.5, 2.0):
            self.rows += some(2, "labs", name="creatinine", unit="mg/dL", value=value)
        self.rows += some(self._chance(0.4), "deaths", first=-1)
