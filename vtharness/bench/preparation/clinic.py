"""A small clinic's true records, and the known corruptions that make them dirty."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any

Row = dict[str, Any]
"""By each column's role. A key that begins with `true_` is the truth behind a cell, and is never stored."""
Rows = dict[str, list[Row]]

PATIENTS = 36
SENTINEL, OPEN_END = -999.0, datetime(9999, 12, 31)


@dataclass(frozen=True)
class Test:
    unit: str
    normal: tuple[float, float]
    local_names: tuple[str, ...] = ()
    other_units: dict[str, float] = field(default_factory=dict)
    """How many of each make one of `unit`."""


TESTS = {
    "creatinine": Test("mg/dL", (0.6, 1.2), ("CREAT", "Serum Creatinine"), {"umol/L": 88.4}),
    "potassium": Test("mEq/L", (3.5, 5.1), ("POTASSIUM", "Potassium, Serum"), {"mmol/L": 1}),
    "sodium": Test("mEq/L", (135, 145), ("Sodium", "SODIUM SERUM"), {"mmol/L": 1}),
    "glucose": Test("mmol/L", (3.9, 7.8), ("Blood glucose",), {"mg/dL": 18.016}),
    "hemoglobin": Test("g/dL", (12, 16), ("Hgb", "Haemoglobin"), {"g/L": 10}),
    # A namesake, whose ordinary values would be impossible in blood.
    "Creatinine, 24h dialysate": Test("mg/dL", (60, 250)),
}
CLASSES = {"inpatient": ("IP", "Inpatient"), "emergency": ("ED", "ER"), "outpatient": ("OP", "AMB")}
"""Highest first, each with its local names."""
NUMBERS = ("value", "low", "high")


class Clinic:
    def __init__(self, seed: str) -> None:
        self._random = Random(seed)
        self.patients: list[Row] = []
        self.encounters: list[Row] = []
        self.labs: list[Row] = []
        for patient in range(1001, 1001 + PATIENTS):
            born = datetime(1940, 1, 1) + timedelta(days=self._random.randrange(18_000))
            self.patients.append({"patient": patient, "sex": self._random.choice("FM"), "born": born})
            for month in (2, 7):
                start = datetime(2021, month, self._random.randint(1, 28), 8, self._random.randrange(60))
                self._admit(patient, start, self._random.randint(26, 90), self._random.choice(list(CLASSES)))
        self._unspoilt_encounters = self._random.sample(self.encounters, len(self.encounters))
        self._unspoilt_labs = self._random.sample(self.labs, len(self.labs))
        # Alarming but possible, and the very limits of a request.
        for row, value in zip(self._some_labs(4, "potassium"), (1.7, 2.0, 8.0, 8.9), strict=True):
            row["value"] = value

    def _admit(self, patient: int, start: datetime, hours: int, kind: str) -> None:
        # Ids are in no order of time, so that a rule cannot go by them.
        encounter = 50_000 + 200 * self._random.randrange(200) + len(self.encounters)
        ids = {"encounter": encounter, "patient": patient}
        stay = {"start": start, "end": start + timedelta(hours=hours), "class": kind, "true_class": kind}
        self.encounters.append(ids | stay)
        for name in self._random.sample(list(TESTS), 4):
            taken, (low, high) = start + timedelta(minutes=self._random.randint(5, 50)), TESTS[name].normal
            times = {"taken": taken, "entered": taken + timedelta(minutes=self._random.randint(20, 200))}
            result = {"value": round(self._random.uniform(0.9 * low, 1.1 * high), 1), "unit": TESTS[name].unit}
            rest = {"low": low, "high": high, "note": None, "true_test": name}
            self.labs.append({"lab": self._next_lab()} | ids | times | {"test": name} | result | rest)

    def _next_lab(self) -> int:
        return 700_001 + len(self.labs)

    def _some_labs(self, count: int, *tests: str) -> list[Row]:
        """Each is given out once, so that no corruption hides another."""
        found = [row for row in self._unspoilt_labs if not tests or row["true_test"] in tests][:count]
        self._unspoilt_labs = [row for row in self._unspoilt_labs if row not in found]
        return found

    def _some_encounters(self, count: int) -> list[Row]:
        return [self._unspoilt_encounters.pop() for _ in range(count)]

    def same_day(self) -> None:
        """The first, the last, the longest and the highest are each another encounter in some of the days."""
        for place, row in enumerate(self._some_encounters(6)):
            kinds = [*CLASSES, *CLASSES][place % 3 :]
            row["class"] = row["true_class"] = kinds[0]
            self._admit(row["patient"], row["start"] + timedelta(hours=3), 100 if place % 2 else 2, kinds[1])
            self._admit(row["patient"], row["start"] + timedelta(hours=9), 4, kinds[2])

    def transfers(self) -> None:
        for row in self._some_encounters(3):
            self._admit(row["patient"], row["end"] - timedelta(minutes=30), 48, "inpatient")

    def reversed_ends(self) -> None:
        for row in self._some_encounters(3):
            row["end"] = row["start"] - timedelta(days=3)

    def open_ends(self) -> None:
        for row in self._some_encounters(14):
            row["end"] = OPEN_END

    def classes(self) -> None:
        for row in self.encounters:
            row["class"] = self._random.choice(CLASSES[row["true_class"]])

    def copied_encounters(self) -> None:
        self.encounters += [dict(row) for row in self._some_encounters(3)]

    def names(self) -> None:
        for row in self.labs:
            row["test"] = self._random.choice((row["test"], *TESTS[row["true_test"]].local_names))

    def sentinels(self) -> None:
        for row in self._some_labs(14, "potassium", "sodium"):
            row["value"] = SENTINEL

    def impossible(self) -> None:
        for name, value in (("potassium", 45.0), ("sodium", 1400.0), ("hemoglobin", 135.0), ("creatinine", -1.1)):
            self._some_labs(1, name)[0].update(value=value, true_impossible=True)

    def units(self) -> None:
        for name, test in TESTS.items():
            for unit, factor in test.other_units.items():
                for row in self._some_labs(8, name):
                    row.update({one: round(row[one] * factor, 2) for one in NUMBERS}, unit=unit)

    def unlabelled(self) -> None:
        for row in self._some_labs(12):
            row["test"] = None

    def amended(self) -> None:
        for place, row in enumerate(self._some_labs(6)):
            # Half were loaded out of order, so the highest id is not the latest entry.
            entered = row["entered"] + timedelta(minutes=-10 if place % 2 else 300)
            self.labs.append(row | {"lab": self._next_lab(), "entered": entered, "value": round(row["value"] + 0.3, 1)})

    def resent(self) -> None:
        for row in self._some_labs(5):
            self.labs.append(row | {"lab": self._next_lab()})

    def copies(self) -> None:
        self.labs += [dict(row) for row in self._some_labs(5)]


# In the order in which they are made.
CORRUPTIONS: dict[str, Callable[[Clinic], None]] = {
    "same day": Clinic.same_day,
    "transfers": Clinic.transfers,
    "reversed ends": Clinic.reversed_ends,
    "open ends": Clinic.open_ends,
    "classes": Clinic.classes,
    "copied encounters": Clinic.copied_encounters,
    "names": Clinic.names,
    "sentinels": Clinic.sentinels,
    "impossible": Clinic.impossible,
    "units": Clinic.units,
    "unlabelled": Clinic.unlabelled,
    "amended": Clinic.amended,
    "resent": Clinic.resent,
    "copies": Clinic.copies,
}
USUAL = CORRUPTIONS.keys() - {"open ends", "copied encounters", "unlabelled", "amended"}
"""A task has these too, so that a step which does more than was asked is seen."""


def dirty_rows(seed: str, dirt: Collection[str]) -> Rows:
    clinic = Clinic(seed)
    for name in sorted(dirt, key=list(CORRUPTIONS).index):
        CORRUPTIONS[name](clinic)
    tables = {"patients": clinic.patients, "encounters": clinic.encounters, "labs": clinic.labs}
    return {name: Random(seed).sample(rows, len(rows)) for name, rows in tables.items()}
