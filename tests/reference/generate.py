"""Random plans, with their records.

An example draws its durations and numbers from a few, so that events fall on the ends of windows and results on limits.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from random import Random

from reference import site
from reference.histories import DAYS, DOSES, NUMBERS, Histories
from reference.moments import day, stamp
from reference.records import Row
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.events import INSTANT
from vtharness.contracts.plans import CohortPlan, CovariatePlan, CriterionPlan
from vtharness.contracts.protocol import Arm, FirstUse, Landmark, Period
from vtharness.contracts.time import ANY_TIME, Bound, Clock, Duration, Stay, Window

RECORDS = [("given",), ("given",), ("ordered",), ("dispensed",), ("given", "ordered")]


@dataclass(frozen=True)
class CohortExample:
    bindings: dict[str, Binding]
    rows: list[Row]
    plan: CohortPlan


@dataclass(frozen=True)
class FlagsExample:
    bindings: dict[str, Binding]
    rows: list[Row]
    plans: dict[str, CriterionPlan | CovariatePlan]
    clock: Clock
    members: dict[str, tuple[datetime, datetime]]  # Time zero and the landmark's event, by patient.


class Generator(Histories):
    def __init__(self, random: Random, clock: Clock | None = None) -> None:
        super().__init__(random)
        share = self.pick([0, 0, 0.2, 0.5])
        self.dated = [name for name in site.TIMED if self.chance(0.5 if name in ("deaths", "periods") else share)]
        self.bindings = site.bindings(self.dated, [name for name in site.LINKABLE if self.chance(0.6)])
        self.clock: Clock = clock or ("date" if self.chance(0.25) else "timestamp")

    def cohort(self, patients: int = 60) -> CohortExample:
        drugs = site.DRUGS[: self.pick([2, 3])]
        arms = tuple(Arm(name=drug.name, events=self._entering([drug])) for drug in drugs)
        is_dated = any(self._is_dated(arm.events) for arm in arms)
        first, last = sorted(self.random.choices(DAYS, k=2))
        period = self.maybe(self.pick([Period(first=first), Period(last=last), Period(first=first, last=last)]))
        if self.chance(0.35):
            anchor = self._entering([self.pick([site.STAYS["icu"], site.STAYS["hospital"], *site.CODED])])
            after = self._duration(hours=not is_dated and not self._is_dated(anchor), zero=0.1)
            design, is_dated = Landmark(anchor=anchor, after=after, period=period), self._is_dated(anchor)
        else:
            washout = self.maybe(self._duration(hours=not is_dated), 0.65)
            prior = washout and self.maybe(self._duration(hours=False, zero=0.2))
            design = FirstUse(period=period, washout=washout, prior_observation=prior, tie=self.pick(["moment", "day"]))
        plan = CohortPlan(
            arms=arms,
            time_zero=design,
            clock="date" if is_dated else "timestamp",
            supplies=site.supplies((arms, design)),
            periods=("periods",),
        )
        rows = [row for n in range(patients) for row in self._history(f"p{n}", [self._moment()], results=0)]
        return CohortExample(self.bindings, rows, plan)

    def flags(self, criteria: int = 20, patients: int = 40) -> FlagsExample:
        plans = {}
        for label in (f"I{n + 1}" for n in range(criteria)):
            rule = self.maybe(self._rule(depth=2), 0.97)
            if_unknown = self.pick(["pass", "fail"])
            plans[label] = site.criterion(rule, id=label, if_unknown=if_unknown, unlinked_by_time=self.chance(0.5))
        for place, value in enumerate(find([plan.rule for plan in plans.values()], rules.Number)[::2]):
            plans[f"C{place}"] = site.covariate(f"C{place}", value)
        members, rows = {}, []
        for patient in (f"p{n}" for n in range(patients)):
            zero = self._moment()
            event = min(zero, self._near([zero]))
            members[patient] = (stamp(day(zero)), stamp(day(event))) if self.clock == "date" else (zero, event)
            if self.chance(0.95):
                rows += self._history(patient, [zero, zero, zero, event], results=self.pick([3, 8, 20]))
        rows += self._history("no member", [self._moment()], results=8)
        return FlagsExample(self.bindings, rows, plans, self.clock, members)

    def numbers(self, each: int = 6) -> FlagsExample:
        """Only days covered, and counts of events that are judged by others."""
        values = [make() for make in (self._exposure, self._count_in_context) for _ in range(each)]
        plans = {f"C{place}": site.covariate(f"C{place}", value) for place, value in enumerate(values)}
        return replace(self.flags(criteria=0), plans=plans)

    def _count_in_context(self) -> rules.Count:
        common = [
            site.DRUGS,
            site.DRUGS,
            site.CODED[3:4],
            [site.STAYS["hospital"], *site.DRUGS],
            [site.CREATININE],
            [site.BMI],
        ]
        return rules.Count(events=self._in_context(self._windowed(self.pick(common)), depth=2))

    def _is_dated(self, events: rules.Events) -> bool:
        return any(feed.binding in self.dated for supply in site.supplies(events.plain) for feed in supply.feeds)

    def _duration(self, *, hours: bool, zero: float = 0) -> Duration:
        if self.chance(zero):
            return Duration(amount=0, unit="days")
        return self.pick(self.durations if hours else self.durations[1:])

    def _events(self, concepts: list[Concept]) -> rules.Events:
        has_drug = any(concept.domain == "drug" for concept in concepts)
        domains, qualifiers = {concept.domain for concept in concepts}, {}
        fields = {"drug": "route", "encounter": "admission_type", "measurement": "finding", "death": None}
        field = fields.get(concepts[0].domain, "position")
        if field and len(domains) == 1 and (field != "finding" or concepts == [site.SWAB]):
            qualifiers["labels"] = (site.LABELS[field],) * self.chance(0.8 if field == "finding" else 0.3)
        if domains == {"drug"} and self.chance(0.35):
            test = self._test(DOSES, {"mg": 1, "g": 1000})
            qualifiers["dose"] = rules.Dose(test=test, per=self.pick(["dose", "day"]))
        return rules.Events(concepts=tuple(concepts), records=self.pick(RECORDS) if has_drug else (), **qualifiers)

    def _entering(self, concepts: list[Concept]) -> rules.Events:
        """Events that can define time zero."""
        events = self._events(concepts)
        return self._in_context(events, depth=1, has_zero=False) if self.chance(0.3) else events

    def _in_context(self, events: rules.Events, depth: int, has_zero: bool = True) -> rules.Events:
        """Judged by their sequence, or by what lies near them."""
        hours, changes = not self._is_dated(events), {}
        if not depth or self.chance(0.5):
            if all(one.domain not in INSTANT for one in events.concepts) and self.chance(0.6):
                changes["era"] = self._era(hours)
            changes |= self.pick([{}, {"first_ever": True}, {"after_gap": self._duration(hours=hours)}][not changes :])
        if depth and (not changes or self.chance(0.3)):
            changes["near"] = tuple(self._around(hours, depth - 1, has_zero) for _ in range(self.pick([1, 1, 1, 2])))
        return events.model_copy(update=changes)

    def _era(self, hours: bool) -> rules.Era:
        gap, grace = self._duration(hours=hours, zero=0.3), self.maybe(self._duration(hours=hours), 0.4)
        return rules.Era(gap=gap, grace=grace, stockpiling=self.chance(0.5))

    def _around(self, hours: bool, depth: int, has_zero: bool) -> rules.Near:
        common = [site.DRUGS, [site.CODED[3]], site.CODED[:3], [site.STAYS["hospital"]], [site.CREATININE]]
        others = self._events(self.pick(common + [[site.BMI]] * has_zero))
        others = self._in_context(others, depth, has_zero) if self.chance(0.35) else others
        hours = hours and not self._is_dated(others) and self.clock == "timestamp"
        anchors = ["row"] * 6 + ["row_end"] * 2 + ["time_zero", "icu"] * has_zero
        same_encounter = self.chance(0.3)
        while True:
            window = ANY_TIME if same_encounter and self.chance(0.6) else self._window(hours, anchors, 0.1 * has_zero)
            of = self.pick([None, None, "days", "records", "codes"])
            counts = {"at_least": self.pick([1, 1, 2, 3]), "of": of, "absent": self.chance(0.3)}
            with suppress(ValueError):
                return rules.Near(
                    events=others.model_copy(update={"window": window}), same_encounter=same_encounter, **counts
                )

    def _length(self, hours: bool) -> dict:
        unit = "hours" if hours and self.chance(0.5) else "days"
        return {"unit": unit, "test": self._test([0, 12, 24, 48] if unit == "hours" else [0, 1, 2, 7, 30], {None: 1})}

    def _qualified(self, kind: str) -> rules.Events:
        """With one of the qualifiers that rest on time zero."""
        if kind == "lasting":
            events = self._windowed([self.pick([site.STAYS["hospital"], site.STAYS["icu"]])])
            return events.model_copy(update={kind: rules.Lasting(**self._length(not self._is_dated(events)))})
        drugs = self._windowed(self.random.sample(site.DRUGS, self.pick([1, 2, 3]))).model_copy(update={kind: True})
        return self._in_context(drugs, depth=0) if self.chance(0.3) else drugs

    def _exposure(self) -> rules.DaysExposed:
        events = self._windowed(self.pick([site.DRUGS, site.DRUGS, site.CODED[3:4], [site.STAYS["hospital"]]]))
        stay = events.window.stay and events.window.stay.model_copy(update={"relation": "during"})
        changes = {"window": events.window.model_copy(update={"stay": stay, "holds": None})}
        changes["era"] = self.maybe(self._era(not self._is_dated(events)), 0.6)
        return rules.DaysExposed(events=events.model_copy(update=changes))

    def _score(self) -> rules.Score:
        def points() -> rules.Points:
            return rules.Points(points=self.pick([1, 1, 2, 3]), rule=self._leaf(scores=False))

        groups = tuple(tuple(points() for _ in range(size)) for size in self.pick([(1, 2), (3,), (1, 1)]))
        return rules.Score(name="score", groups=groups, unknown_is_normal=self.chance(0.4))

    def _windowed(self, concepts: list[Concept]) -> rules.Events:
        events = self._events(concepts)
        hours = self.clock == "timestamp" and not self._is_dated(events)
        window = self._window(hours, ["time_zero"] * 6 + ["landmark_event", "hospital", "icu"], stays=0.3)
        return events.model_copy(update={"window": window})

    def _window(self, hours: bool, anchors: list[str], stays: float) -> Window:
        relation, kind = self.pick(["during", "outside", "also"]), self.pick(["hospital", "hospital", "icu"])
        stay = self.maybe(Stay(relation=relation, encounter=kind), stays)
        holds = self.pick([None, None, None, "end", "any_part", "any_part", "throughout"])
        stay, observed = self.maybe(stay, holds != "throughout"), self.chance(0.15)
        watched = {"observed": observed, "ends_observed": observed and self.chance(0.4)}
        while True:
            start, end = (self.maybe(self._bound(hours, anchors, way), share) for way, share in ((-1, 0.6), (1, 0.75)))
            with suppress(ValueError):
                return Window(start=start, end=end, stay=stay, holds=holds, **watched)

    def _bound(self, hours: bool, anchors: list[str], outwards: int) -> Bound:
        anchor = self.pick(anchors)
        hours = hours and {"hospital": "visits", "icu": "icu_stays"}.get(anchor) not in self.dated
        offset = self._duration(hours=hours, zero=0.1)
        offset = offset if self.chance(0.5 + 0.35 * outwards) else -offset
        return Bound(anchor=anchor, offset=self.maybe(offset, 0.65), inclusive=self.chance(0.5))

    def _rule(self, depth: int) -> rules.Truth:
        if not depth or self.chance(0.8):
            return self._leaf()
        parts = tuple(self._rule(depth - 1) for _ in range(self.pick([2, 2, 3])))
        count = self.random.randint(1, len(parts))
        joined = [rules.AllOf(rules=parts), rules.AnyOf(rules=parts), rules.AtLeast(count=count, rules=parts)]
        return self.pick([*joined, rules.Not(rule=parts[0]), rules.IfThen(condition=parts[0], then=parts[1])])

    def _leaf(self, scores: bool = True) -> rules.Truth:
        measurement = self.pick([site.CREATININE, site.CREATININE, site.RATIO, site.EGFR, site.CLEARANCE, site.BMI])
        measured = self._windowed([measurement])
        anything = [*site.DRUGS, *site.CODED, *site.STAYS.values(), DEATH, measurement, measurement]
        events = self._windowed(list(dict.fromkeys(self.random.choices(anything, k=self.pick([1, 1, 2])))))
        measured = self._in_context(measured, depth=1) if self.chance(0.15) else measured
        kinds = {
            "context": 7,
            "exposed": 3,
            "arm": 1,
            "age": 1,
            "sex": 1,
            "in": 2,
            "seen": 1,
            "exists": 3,
            "count": 3,
            "results": 2,
            "summary": 5,
            "change": 3,
            "qualified": 5,
            "coded": 1,
            "length": 2,
            "score": scores,
        }
        match self.random.choices(list(kinds), list(kinds.values()))[0]:
            case "context":
                return rules.Compare(value=self._count_in_context(), test=self._test([0, 1, 2], {None: 1}))
            case "exposed":
                return rules.Compare(value=self._exposure(), test=self._test([0, 1, 2, 8, 31], {None: 1}))
            case "arm":
                return rules.InArm(arm=self.pick(site.DRUGS).name)
            case "age":
                return rules.Compare(value=rules.Age(), test=self._test([19, 20, 21, 64, 65], {None: 1}))
            case "sex":
                return rules.Sex(sex=self.pick(["female", "male"]))
            case "in":
                return rules.InEncounter(encounter=self.pick(list(site.STAYS)))
            case "seen":
                side = self.pick(["before", "after"])
                return rules.Observed(side=side, at_least=self._duration(hours=False, zero=0.2))
            case "exists":
                return rules.Exists(events=events)
            case "qualified":
                count = rules.Count(events=self._qualified(self.pick(["lasting", "ongoing", "other_arm"])))
                return rules.Compare(value=count, test=self._test([0, 1, 2], {None: 1}))
            case "coded":
                return rules.Exists(events=self._windowed([site.SWAB]))
            case "length":
                kind, until = self.pick(["hospital", "icu"]), self.pick(["time_zero", "discharge"])
                is_dated = self._is_dated(rules.Events(concepts=(site.STAYS[kind],)))
                length = self._length(self.clock == "timestamp" and not is_dated)
                value = rules.StayLength(encounter=kind, until=until, unit=length["unit"])
                return rules.Compare(value=value, test=length["test"])
            case "score":
                return rules.Compare(value=self._score(), test=self._test([0, 1, 2, 3], {None: 1}))
            case "count":
                count = rules.Count(events=events, of=self.pick(["moments", "days", "records", "codes", None]))
                return rules.Compare(value=count, test=self._test([0, 1, 2, 3], {None: 1}))
            case "results":
                test = self._test_of(measurement)
                return rules.Results(events=measured, quantifier=self.pick(["any", "all"]), test=test)
            case "summary":
                statistic = self.pick(["most_recent", "first", "lowest", "highest", "mean", "total"])
                summary = rules.Summary(events=measured, statistic=statistic)
                return rules.Compare(value=summary, test=self._test_of(measurement))
        return self._change(measured)

    def _change(self, events: rules.Events) -> rules.Change:
        relative = self.chance(0.4)
        amounts, units = [0.3, 0.5, 1.0], self._units(events.concepts[0])
        if relative or events.concepts[0] in (site.EGFR, site.CLEARANCE):
            amounts, units = [10, 25, 50], {None: 1} if relative else units
        return rules.Change(
            events=events,
            direction=self.pick(["rise", "fall"]),
            by=self._limit(self.pick(amounts), units),
            relative=relative,
            within=self.maybe(self._duration(hours=self.clock == "timestamp" and not self._is_dated(events)), 0.7),
        )

    def _units(self, measurement: Concept) -> dict[str | None, float]:
        scale = site.supply(measurement).scale
        return scale.factors if scale else {None: 1}

    def _test_of(self, measurement: Concept) -> tuple[rules.Range, ...]:
        if measurement == site.BMI:
            return self._test([16, 20, 25, 30], self._units(measurement))
        if measurement in (site.EGFR, site.CLEARANCE):
            return self._test([30, 45, 60, 75, 90], self._units(measurement))
        return self._test(NUMBERS, {rules.ULN: 1} if self.chance(0.25) else self._units(measurement))

    def _test(self, numbers: list[float], units: dict[str | None, float]) -> tuple[rules.Range, ...]:
        ranges = []
        for _ in range(self.pick([1, 1, 1, 2])):
            lower, upper = (self._limit(number, units) for number in sorted(self.random.sample(numbers, 2)))
            point = lower.model_copy(update={"inclusive": True})
            ends = self.pick(
                [(lower, None), (upper, None), (None, lower), (None, upper), (lower, upper), (point, point)]
            )
            ranges.append(rules.Range(lower=ends[0], upper=ends[1]))
        return tuple(ranges)

    def _limit(self, number: float, units: dict[str | None, float]) -> rules.Limit:
        unit = self.pick(list(units))
        return rules.Limit(value=round(number / units[unit], 6), inclusive=self.chance(0.5), unit=unit)
