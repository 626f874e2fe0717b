"""Random records, made to sit on the edges of the plans that share their durations and numbers."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from random import Random

from reference import site
from reference.moments import shift
from reference.records import Row
from vtharness.contracts.time import Duration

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
_SPANS = ("visits", "icu_stays", "periods")


class Histories:
    def __init__(self, random: Random) -> None:
        self.random, self.pick = random, random.choice
        units = [self.pick(["minutes", "hours"]), self.pick(["days", "weeks"]), self.pick(["months", "years"])]
        self.durations = [Duration(amount=self.pick(AMOUNTS[unit]), unit=unit) for unit in units]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, value, probability: float = 0.5):
        return value if self.chance(probability) else None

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
            row = replace(self._lasting(row, anchors), position=self.pick(site.SPELLINGS), source_row=self.pick("12"))
            rows.append(replace(row, system=system, code=code, source_code=self.pick(["250", "2500", None, None])))
        rows += [self._twin(row, anchors) for row in rows if row.binding not in _SPANS and self.chance(0.15)]
        measured = some(results, "labs") + some(results // 2, "written_labs")
        measured = [self._lasting(row, anchors) for row in measured]
        bounded = self.pick([0, 0.2, 0.7])
        rows += [self._result(row, bounded) for row in measured + [row for row in measured if self.chance(0.4)]]
        rows += [self._of_the_body(row) for row in some(results, "labs") + some(results // 2, "written_labs")]
        return rows + some(1, "deaths") + self._persons(patient)

    def _span(self, row: Row, anchors: list[datetime]) -> Row:
        start, end = sorted([row.time or self._near(anchors), self._near(anchors)])
        return replace(row, time=row.time and start, end=self.maybe(end, 0.8), admission_type=self.pick(site.SPELLINGS))

    def _lasting(self, row: Row, anchors: list[datetime]) -> Row:
        """Its end may be missing, or come before its start."""
        return replace(row, end=self.maybe(self._near([row.time or anchors[0], self.pick(anchors)]), 0.8))

    def _drug(self, row: Row, anchors: list[datetime]) -> Row:
        unit = self.pick(["mg", "mg", "g", "IU", "tablets", None])
        return replace(
            self._lasting(row, anchors),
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
