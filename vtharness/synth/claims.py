"""Simulated claims in the OMOP model: coronary interventions, the antiplatelet drug that follows, and its effects.

Sicker patients get clopidogrel. Most of their sickness is on record, and their frailty is not.
"""

import csv
import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from math import exp
from pathlib import Path

from vtharness.synth.claims_vocabulary import LOCAL, TERMS, UNRELATED, Term, source_of, vocabulary_tables

PATIENTS = 6_000
# The true hazard ratios of ticagrelor and prasugrel against clopidogrel.
ISCHAEMIC, BLEEDING = 0.7, 1.4

_TICAGRELOR, _CLOPIDOGREL, _PRASUGREL = 40241186, 1322184, 40163718
_INFARCTIONS = (312327, 434376, LOCAL + 1)
_INTERVENTIONS = (4006788, LOCAL + 6, 2001506)
_STROKES = (443454, LOCAL + 3)
_BLEEDS = (192671, 4103703, LOCAL + 5, 194158, 376713, LOCAL + 4, 432923)
# Each illness, its share of patients, what it adds to their log hazard, and the drug that treats it.
_ILLNESSES = (
    (201826, 0.3, 0.5, 1503297),
    (313217, 0.15, 0.6, 1310149),
    (46271022, 0.15, 0.6, None),
    (316139, 0.2, 0.5, None),
    (320128, 0.6, 0.1, 1545958),
)
_INPATIENT, _OUTPATIENT, _EMERGENCY = 9201, 9202, 9203
_BY_ID = {term.id: term for term in TERMS}

Tables = dict[str, list[dict[str, object]]]


def write_claims(folder: Path, patients: int = PATIENTS, unrelated: Sequence[Term] = UNRELATED, seed: int = 1) -> None:
    tables: Tables = defaultdict(list, vocabulary_tables([*TERMS, *unrelated]))
    chance = random.Random(seed)
    for person in range(1, patients + 1):
        _Life(person, chance, tables).live(unrelated)
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


class _Life:
    """Days count from the first intervention. Nothing is recorded outside the observation period."""

    def __init__(self, person: int, chance: random.Random, tables: Tables) -> None:
        self._person, self._chance, self._tables = person, chance, tables
        self._zero = date(2012, 1, 1) + timedelta(days=chance.randrange(6 * 365))
        self._first, self._last = -chance.choice((200, 364, 365, *[chance.randrange(365, 2000)] * 17)), 0
        self._age = 19 if chance.random() < 0.01 else min(95, max(20, round(chance.gauss(64, 11))))

    def live(self, unrelated: Sequence[Term]) -> None:
        chance = self._chance
        frailty = chance.gauss(0, 0.35)
        risk = self._history() + 0.025 * (self._age - 64) + frailty - 0.5
        observed, dies = chance.randrange(120, 2200), self._wait(0.03 * exp(risk))
        self._last = min(observed, dies)
        if dies <= observed:
            self._add("death", death_date=self._day(dies))
        self._register()
        if chance.random() < 0.3 * max(frailty, 0):
            self._device(LOCAL + 9, -chance.randrange(1, 200))
        is_potent = chance.random() < 1 / (1 + exp(0.2 + 1.2 * risk))
        self._intervene(0, chance.choice((_TICAGRELOR,) * 4 + (_PRASUGREL,)) if is_potent else _CLOPIDOGREL)
        ischaemic, bleeding = (exp(risk) * (ratio if is_potent else 1) for ratio in (ISCHAEMIC, BLEEDING))
        self._episodes(_INFARCTIONS, 0.1 * ischaemic)
        self._episodes(_STROKES, 0.03 * ischaemic)
        self._episodes(_BLEEDS, 0.06 * bleeding)
        self._episodes((312437,), 0.1 * (1.5 if is_potent else 1), admitted=0.1)
        if (again := self._wait(0.08 * ischaemic)) <= self._last:
            self._intervene(again, chance.choice((_TICAGRELOR, _CLOPIDOGREL, None)))
        if (bypass := self._wait(0.01 * ischaemic)) <= self._last:
            self._procedure(2001514, bypass, self._visit(_INPATIENT, bypass, 6))
        for term in unrelated:
            if (day := self._first + self._wait(0.025 * exp(2 * frailty))) <= self._last:
                self._condition(term, day, self._visit(_OUTPATIENT, day))

    def _register(self) -> None:
        chance = self._chance
        born = self._zero - timedelta(days=round(365.25 * self._age) + chance.randrange(1, 364))
        self._add(
            "person",
            gender_concept_id=chance.choice((8507, 8507, 8532)),
            year_of_birth=born.year,
            month_of_birth=born.month,
            day_of_birth=born.day,
            race_concept_id=chance.choice((8527, 8527, 8527, 8516, 8515, 0)),
        )
        self._add(
            "observation_period",
            observation_period_start_date=self._day(self._first),
            observation_period_end_date=self._day(self._last),
        )

    def _history(self) -> float:
        chance, risk = self._chance, 0.0
        for illness, share, weight, drug in _ILLNESSES:
            if chance.random() < share:
                risk, day = risk + weight, -chance.randrange(1, min(360, -self._first))
                self._condition(_BY_ID[illness], day, visit := self._visit(_OUTPATIENT, day))
                if drug:
                    self._dispense(drug, day, 90, visit)
        if chance.random() < 0.08:
            day = -chance.choice((0, 1, chance.randrange(-self._first)))
            self._condition(_BY_ID[chance.choice(_STROKES + _BLEEDS)], day, self._visit(_OUTPATIENT, day))
        if chance.random() < 0.1:
            drug = chance.choice((_TICAGRELOR, _CLOPIDOGREL, _PRASUGREL))
            self._dispense(drug, -chance.choice((7, 8, 30, 31, 90)), 30, None)
        if chance.random() < 0.6:
            self._add(
                "measurement",
                measurement_concept_id=3016723,
                measurement_date=self._day(-chance.randrange(30)),
                value_as_number=round(chance.lognormvariate(0.15 * risk, 0.2), 2),
                unit_concept_id=8840,
                range_high=1.3,
                value_as_concept_id=None,
                value_source_value=None,
                visit_occurrence_id=None,
            )
        return risk

    def _intervene(self, day: int, drug: int | None) -> None:
        chance = self._chance
        waited = chance.choice((0, 0, 0, 1, 1, 2, 3, 7, 8))
        visit = self._visit(_INPATIENT, day - waited, waited + chance.randrange(1, 5))
        cause = chance.choice((*_INFARCTIONS, *_INFARCTIONS, 315296, LOCAL + 2))
        self._condition(_BY_ID[cause], day - waited, visit, is_primary=chance.random() < 0.9)
        self._procedure(chance.choice(_INTERVENTIONS), day, visit)
        self._procedure(LOCAL + 7, day, visit)
        self._device(LOCAL + 8, day)
        for other, share in ((1112807, 0.9), (948078, 0.3)):
            if chance.random() < share:
                self._dispense(other, day, 90, visit)
        if not drug:
            return
        start = day + chance.choice((0, 0, 0, 0, 0, 0, 0, 0, -waited, 1))
        self._dispense(drug, start, 30, visit if chance.random() < 0.95 else None)
        while chance.random() < 0.92 and start < day + 365:
            start += 30 + chance.choice((-8, -4, 0, 0, 0, 2, 6, 7, 20))
            self._dispense(drug := drug if chance.random() < 0.98 else _CLOPIDOGREL, start, 30, None)

    def _episodes(self, concepts: Sequence[int], yearly: float, admitted: float = 0.85) -> None:
        """Each is coded again at a later clinic visit, which is no new event."""
        chance, day = self._chance, 0
        while (day := day + self._wait(yearly)) <= self._last:
            term = _BY_ID[chance.choice(concepts)]
            place = chance.choice((_INPATIENT, _INPATIENT, _EMERGENCY)) if chance.random() < admitted else _OUTPATIENT
            self._condition(term, day, self._visit(place, day, 3 * (place == _INPATIENT)), chance.random() < 0.85)
            later = day + chance.randrange(7, 25)
            self._condition(term, later, self._visit(_OUTPATIENT, later))

    def _wait(self, yearly: float) -> int:
        return 1 + int(365 * min(self._chance.expovariate(yearly), 100))

    def _day(self, day: int) -> date:
        return self._zero + timedelta(days=day)

    def _add(self, table: str, on: int | None = None, **cells: object) -> int | None:
        if on is not None and not self._first <= on <= self._last:
            return None
        number = len(self._tables[table]) + 1
        self._tables[table].append({f"{table}_id": number, "person_id": self._person, **cells})
        return number

    def _visit(self, kind: int, day: int, nights: int = 0) -> int | None:
        ends = {"visit_start_date": self._day(day), "visit_end_date": self._day(day + nights)}
        return self._add("visit_occurrence", day, visit_concept_id=kind, **ends)

    def _condition(self, term: Term, day: int, visit: int | None, is_primary: bool = False) -> None:
        self._add(
            "condition_occurrence",
            day,
            condition_concept_id=term.id,
            condition_start_date=self._day(day),
            condition_end_date=None,
            condition_type_concept_id=32810,
            condition_status_concept_id=32902 if is_primary else 32908,
            condition_source_concept_id=source_of(term),
            visit_occurrence_id=visit,
        )

    def _procedure(self, concept: int, day: int, visit: int | None) -> None:
        self._add(
            "procedure_occurrence",
            day,
            procedure_concept_id=concept,
            procedure_date=self._day(day),
            procedure_source_concept_id=0,
            visit_occurrence_id=visit,
        )

    def _device(self, concept: int, day: int) -> None:
        self._add(
            "device_exposure",
            day,
            device_concept_id=concept,
            device_exposure_start_date=self._day(day),
            device_exposure_end_date=None,
            visit_occurrence_id=None,
        )

    def _dispense(self, ingredient: int, day: int, supply: int, visit: int | None) -> None:
        self._add(
            "drug_exposure",
            day,
            drug_concept_id=LOCAL + ingredient,
            drug_exposure_start_date=self._day(day),
            drug_exposure_end_date=self._day(day + supply - 1),
            days_supply=supply,
            route_concept_id=0,
            route_source_value="oral",
            visit_occurrence_id=visit,
        )
