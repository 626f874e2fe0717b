"""Random plans, and records made to sit on their edges.

An example draws its durations and numbers from a few, so that events fall on the ends of windows and results on limits.
"""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from random import Random

from reference import site
from reference.moments import day, shift, stamp
from reference.records import Row
from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.plans import CohortPlan, CovariatePlan, CriterionPlan
from vtharness.contracts.protocol import Arm, FirstUse, Landmark, Period
from vtharness.contracts.time import Bound, Clock, Duration, Stay, Window

DAYS = [date(2020, 2, 29), date(2020, 3, 1), date(2020, 3, 31), date(2021, 2, 28), date(2021, 3, 1), date(2020, 12, 31)]
TIMES = [time(0), time(0, 0, 1), time(12), time(12), time(23, 59, 59)]
AMOUNTS = {
    "minutes": (1, 90),
    "hours": (12, 24, 48),
    "days": (1, 2, 30),
    "weeks": (1, 2),
    "months": (1, 6),
    "years": (1,),
}
NUMBERS = [0.5, 1.0, 1.1, 1.4, 1.5, 2.0]
DOSES = [250, 500, 1000, 2000]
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


class Generator:
    def __init__(self, random: Random, clock: Clock | None = None) -> None:
        self.random, self.pick = random, random.choice
        share = self.pick([0, 0, 0.2, 0.5])
        self.dated = [name for name in site.TIMED if self.chance(0.5 if name in ("deaths", "periods") else share)]
        self.bindings = site.bindings(self.dated, [name for name in site.LINKABLE if self.chance(0.6)])
        units = [self.pick(["minutes", "hours"]), self.pick(["days", "weeks"]), self.pick(["months", "years"])]
        self.durations = [Duration(amount=self.pick(AMOUNTS[unit]), unit=unit) for unit in units]
        self.clock: Clock = clock or ("date" if self.chance(0.25) else "timestamp")

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, value, probability: float = 0.5):
        return value if self.chance(probability) else None

    def cohort(self, patients: int = 60) -> CohortExample:
        drugs = site.DRUGS[: self.pick([2, 3])]
        arms = tuple(Arm(name=drug.name, events=self._events([drug])) for drug in drugs)
        is_dated = any(self._is_dated(arm.events) for arm in arms)
        first, last = sorted(self.random.choices(DAYS, k=2))
        period = self.maybe(self.pick([Period(first=first), Period(last=last), Period(first=first, last=last)]))
        if self.chance(0.35):
            anchor = self._events([self.pick([site.STAYS["icu"], site.STAYS["hospital"], *site.CODED])])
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
            sources = {name: getattr(site.criterion(None), name) for name in ("persons", "periods")}
            plans[f"C{place}"] = CovariatePlan(id=f"C{place}", rule=value, supplies=site.supplies(value), **sources)
        members, rows = {}, []
        for patient in (f"p{n}" for n in range(patients)):
            zero = self._moment()
            event = min(zero, self._near([zero]))
            members[patient] = (stamp(day(zero)), stamp(day(event))) if self.clock == "date" else (zero, event)
            if self.chance(0.95):
                rows += self._history(patient, [zero, zero, zero, event], results=self.pick([3, 8, 20]))
        rows += self._history("no member", [self._moment()], results=8)
        return FlagsExample(self.bindings, rows, plans, self.clock, members)

    def _is_dated(self, events: rules.Events) -> bool:
        return any(feed.binding in self.dated for supply in site.supplies(events) for feed in supply.feeds)

    def _duration(self, *, hours: bool, zero: float = 0) -> Duration:
        if self.chance(zero):
            return Duration(amount=0, unit="days")
        return self.pick(self.durations if hours else self.durations[1:])

    def _events(self, concepts: list[Concept]) -> rules.Events:
        has_drug = any(concept.domain == "drug" for concept in concepts)
        domains, qualifiers = {concept.domain for concept in concepts}, {}
        field = {"drug": "route", "encounter": "admission_type", "measurement": "finding"}.get(concepts[0].domain)
        if field and len(domains) == 1 and (field != "finding" or concepts == [site.SWAB]):
            qualifiers["labels"] = (site.LABELS[field],) * self.chance(0.8 if field == "finding" else 0.3)
        if domains == {"drug"} and self.chance(0.35):
            test = self._test(DOSES, {"mg": 1, "g": 1000})
            qualifiers["dose"] = rules.Dose(test=test, per=self.pick(["dose", "day"]))
        return rules.Events(concepts=tuple(concepts), records=self.pick(RECORDS) if has_drug else (), **qualifiers)

    def _length(self, hours: bool) -> dict:
        unit = "hours" if hours and self.chance(0.5) else "days"
        return {"unit": unit, "test": self._test([0, 12, 24, 48] if unit == "hours" else [0, 1, 2, 7, 30], {None: 1})}

    def _qualified(self, kind: str) -> rules.Events:
        """With one of the qualifiers that rest on time zero."""
        if kind == "lasting":
            events = self._windowed([self.pick([site.STAYS["hospital"], site.STAYS["icu"]])])
            return events.model_copy(update={kind: rules.Lasting(**self._length(not self._is_dated(events)))})
        return self._windowed(self.random.sample(site.DRUGS, self.pick([1, 2, 3]))).model_copy(update={kind: True})

    def _score(self) -> rules.Score:
        def points() -> rules.Points:
            return rules.Points(points=self.pick([1, 1, 2, 3]), rule=self._leaf(scores=False))

        groups = tuple(tuple(points() for _ in range(size)) for size in self.pick([(1, 2), (3,), (1, 1)]))
        return rules.Score(name="score", groups=groups)

    def _windowed(self, concepts: list[Concept]) -> rules.Events:
        events = self._events(concepts)
        hours = self.clock == "timestamp" and not self._is_dated(events)
        relation, kind = self.pick(["during", "outside", "also"]), self.pick(["hospital", "hospital", "icu"])
        stay = self.maybe(Stay(relation=relation, encounter=kind), 0.3)
        while True:
            start, end = self.maybe(self._bound(hours, -1), 0.6), self.maybe(self._bound(hours, 1), 0.75)
            try:
                return events.model_copy(update={"window": Window(start=start, end=end, stay=stay)})
            except ValueError:
                continue

    def _bound(self, hours: bool, outwards: int) -> Bound:
        anchor = self.pick(["time_zero"] * 6 + ["landmark_event", "hospital", "icu"])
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
        kinds = {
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
                count = rules.Count(events=events, of=self.pick(["moments", "days", None]))
                return rules.Compare(value=count, test=self._test([0, 1, 2, 3], {None: 1}))
            case "results":
                test = self._test_of(measurement)
                return rules.Results(events=measured, quantifier=self.pick(["any", "all"]), test=test)
            case "summary":
                statistic = self.pick(["most_recent", "first", "lowest", "highest", "mean"])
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

    def _moment(self) -> datetime:
        return datetime.combine(self.pick(DAYS), self.pick(TIMES))

    def _near(self, anchors: list[datetime]) -> datetime:
        moment = self.pick(anchors)
        if self.chance(0.7):
            moment = shift(moment, self.pick([*self.durations, *(-one for one in self.durations)]))
        if self.chance(0.25):
            moment = datetime.combine(moment, self.pick(TIMES))
        return moment + self.pick([timedelta(0), timedelta(0), timedelta(seconds=1), timedelta(days=1)]) * self.pick(
            [1, -1]
        )

    def _history(self, patient: str, anchors: list[datetime], results: int) -> list[Row]:
        def some(most: int, binding: str) -> list[Row]:
            # Encounter ids repeat between patients, as they do at sites that number each patient's visits.
            return [
                Row(binding, patient, self.maybe(self._near(anchors), 0.95), encounter=self.pick(["a", "b", "c", None]))
                for _ in range(self.random.randint(0, most))
            ]

        kinds = ["hospital", "hospital", "hospital", "emergency", "outpatient"]
        stays = [replace(row, name=self.pick(kinds)) for row in some(6, "visits")] + some(3, "icu_stays")
        rows = [self._span(row, anchors) for row in stays + some(3, "periods")]
        rows += [self._twin(row, anchors) for row in rows if self.chance(0.25)]
        anchors = anchors * 2 + [row.time for row in rows if row.time] + [row.end for row in rows[:2] if row.end]
        drugs = self.random.sample([drug.name for drug in site.DRUGS], self.pick([1, 2, 3]))
        for row in some(6, "given") + some(3, "ordered") + some(3, "dispensed"):
            rows.append(self._drug(replace(row, name=self.pick(drugs)), anchors))
        for row in some(8, "diagnoses") + some(4, "procedures"):
            system, code = self.pick(site.CODES)
            rows.append(replace(row, system=system, code=code, source_code=self.pick(["250", "2500", None, None])))
        measured = some(results, "labs") + some(results // 2, "written_labs")
        bounded = self.pick([0, 0.2, 0.7])
        rows += [self._result(row, bounded) for row in measured + [row for row in measured if self.chance(0.4)]]
        rows += [self._of_the_body(row) for row in some(results, "labs") + some(results // 2, "written_labs")]
        return rows + some(1, "deaths") + self._persons(patient)

    def _span(self, row: Row, anchors: list[datetime]) -> Row:
        start, end = sorted([row.time or self._near(anchors), self._near(anchors)])
        return replace(row, time=row.time and start, end=self.maybe(end, 0.8), admission_type=self.pick(site.SPELLINGS))

    def _drug(self, row: Row, anchors: list[datetime]) -> Row:
        unit = self.pick(["mg", "mg", "g", "IU", "tablets", None])
        return replace(
            row,
            end=self.maybe(self._near(anchors), 0.8),
            route=self.pick(site.SPELLINGS),
            dose=self.maybe(self.pick(DOSES) / (1000 if unit == "g" else 1), 0.9),
            dose_unit=unit,
            doses_per_day=self.pick([1, 2, 4, 0, None]),
        )

    def _of_the_body(self, row: Row) -> Row:
        name = self.pick(["bmi", "weight", "weight", "height", "height", "swab", "swab"])
        if name == "swab":
            return replace(row, name=name, finding=self.pick(site.SPELLINGS))
        factors, numbers = site.BODY[name]
        unit = self.pick(list(factors))
        return replace(
            row, name=name, unit=self.maybe(unit, 0.9), value=self.maybe(self.pick(numbers) / factors[unit], 0.9)
        )

    def _twin(self, row: Row, anchors: list[datetime]) -> Row:
        end = self.pick([row.end, row.end, None, self._near(anchors)])
        return replace(row, end=end, encounter=self.pick("abc"))

    def _result(self, row: Row, bounded: float) -> Row:
        unit = self.pick([*site.CREATININE_UNITS, "mg/dL", "mg/dL", None, "furlongs"])
        name = self.pick(["creatinine", "creatinine", "ratio"])
        factor = site.CREATININE_UNITS.get(unit, 1) if name == "creatinine" else 1
        return replace(
            row,
            name=name,
            unit=unit,
            value=self.maybe(round(self.pick([*NUMBERS * 3, 0, -0.5]) / factor, 6), 0.95),
            comparator=self.maybe(self.pick(["<", "<=", ">", ">="]), bounded),
            upper_limit=self.maybe(round(self.pick([1, 1, 1, 0.5, 2, 0]) / factor, 6), 0.9),
        )

    def _persons(self, patient: str) -> list[Row]:
        births = [date(2000, 2, 29), date(2000, 3, 1), date(2000, 1, 1), date(1956, 2, 29), date(1955, 12, 31)]
        rows, born, sex = [], self.pick(births), self.pick(["F", "M", "female", "male"])
        for _ in range(self.pick([0, 1, 1, 1, 1, 2, 2])):
            if self.chance(0.5):
                row = Row("people", patient, birth_date=self.maybe(born, 0.9))
            else:
                parts = {"birth_year": born.year, "birth_month": born.month, "birth_day": born.day}
                row = Row("registry", patient, **{part: self.maybe(value, 0.85) for part, value in parts.items()})
            rows.append(replace(row, sex=self.maybe(sex, 0.9)))
            if self.chance(0.3):
                born, sex = self.pick(births), self.pick(["F", "M"])
        return rows
