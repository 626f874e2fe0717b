"""Model-written. The NDJSON files as site.md describes them, for both cases."""

import calendar
import gzip
import json
import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from statistics import fmean


def clock(text):
    return datetime.fromisoformat(text[:19])


def patient_of(resource):
    return resource["subject"]["reference"].removeprefix("Patient/")


def codes_of(concept):
    return {coding["code"] for coding in concept["coding"]}


class Events(list):
    """One patient's (time, value) pairs."""

    def before(self, zero, days=0, years=0, inclusive=False):
        start = date.min
        if days or years:
            year = zero.year - years
            day = min(zero.day, calendar.monthrange(year, zero.month)[1])
            start = date(year, zero.month, day) - timedelta(days)
        return Events((t, v) for t, v in set(self) if t.date() >= start and (t <= zero if inclusive else t < zero))

    def latest(self):
        last = max(self)[0]
        return fmean(v for t, v in self if t == last)

    def test(self, summary, holds):
        """Unknown without a value."""
        if not self:
            return None
        values = [v for _, v in self]
        return holds(round(self.latest() if summary == "latest" else summary(values), 9))


class Export:
    def __init__(self, folder):
        self.folder = folder
        self.people = {person["id"]: person for person in self.read("Patient", [""])}

    def read(self, kind, words, among=None):
        """Only lines that hold one of the words, for a patient `among` those wanted, are parsed, to save time."""
        wanted = re.compile("|".join(words).encode())
        with gzip.open(self.folder / f"{kind}.ndjson.gz") as file:
            lines = file.read().split(b"\n")
        if among is not None:
            lines = [line for line in lines if line.partition(b'"Patient/')[2].partition(b'"')[0].decode() in among]
        return [json.loads(line) for line in lines if line and wanted.search(line)]

    def age(self, patient, t):
        born = date.fromisoformat(self.people[patient]["birthDate"])
        return t.year - born.year - ((t.month, t.day) < (born.month, born.day))

    def orders(self, *drugs):
        found = defaultdict(Events)
        for order in self.read("MedicationRequest", [f"(?i:{drug})" for drug in drugs]):
            for drug in drugs:
                if re.search(rf"\b{drug}\b", order["medicationCodeableConcept"]["text"], re.IGNORECASE):
                    found[patient_of(order)].append((clock(order["authoredOn"]), drug))
        return found

    def diagnoses(self, *codes):
        found = defaultdict(Events)
        for condition in self.read("Condition", codes):
            if codes_of(condition["code"]) & set(codes):
                found[patient_of(condition)].append((clock(condition["onsetDateTime"]), None))
        return found

    def visits(self, kind):
        found = defaultdict(Events)
        for visit in self.read("Encounter", [kind]):
            if visit["class"]["code"] == kind:
                found[patient_of(visit)].append((clock(visit["period"]["start"]), None))
        return found

    def results(self, tests, among):
        """Events by test and patient, given the test of each LOINC code."""
        found = defaultdict(Events)
        for result in self.read("Observation", [f'"{code}"' for code in tests], among):
            for part in [result, *result.get("component", [])]:
                for code in codes_of(part["code"]) & tests.keys():
                    event = clock(result["effectiveDateTime"]), part["valueQuantity"]["value"]
                    found[tests[code], patient_of(result)].append(event)
        return found
