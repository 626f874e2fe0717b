"""The SOFA score of the 24 hours up to time zero, against Python that shares nothing with the product."""

import csv
import gzip
import os
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import duckdb
import pytest
from tiny import F, T, U, answer, flags, protocol, question, report
from tiny_icu import Icu

from vtharness.study.study import Study

DATA = os.environ.get("VTHARNESS_DATA")
HOUR = timedelta(hours=1)
URINE = {226557, 226558, 226559, 226560, 226561, 226563, 226564, 226565, 226567, 226584, 227488, 227489}
TABLES = ("labevents", "chartevents", "inputevents", "outputevents", "procedureevents")
AS_COVARIATE = "\n## Analysis\nAdjusted for SOFA score.\n"


@pytest.fixture
def icu(engine, tmp_path):
    return Icu(engine, tmp_path)


class Chart:
    """One patient's rows."""

    def __init__(self, tables, zero):
        self.tables, self.zero, self.first = tables, zero, zero - 24 * HOUR

    def rows(self, table, *items):
        return [row for row in self.tables[table] if int(row["itemid"]) in items]

    def timed(self, table, *items, cell="valuenum"):
        found = (row for row in self.rows(table, *items) if row.get(cell) not in (None, ""))
        return [(datetime.fromisoformat(row["charttime"]), float(row[cell]), row) for row in found]

    def recent(self, table, *items, cell="valuenum"):
        return [one for one in self.timed(table, *items, cell=cell) if self.first <= one[0] < self.zero]

    def spans(self, table, *items):
        return [
            (*(datetime.fromisoformat(row[end]) for end in ("starttime", "endtime")), row)
            for row in self.rows(table, *items)
        ]

    def grade(self, item, limits, is_past):
        return max(
            (sum(is_past(x, limit) for limit in limits) for _, x, _ in self.recent("labevents", item)), default=0
        )

    def respiration(self):
        def fractions(found):
            return [(t, x / 100 if x > 1 else x, row) for t, x, row in found if 20 < x <= 100 or 0.2 < x <= 1]

        arterial = {row["specimen_id"] for row in self.rows("labevents", 52033) if row["value"] == "ART."}
        own = {row["specimen_id"]: x for _, x, row in fractions(self.timed("labevents", 50816))}
        charted = fractions(self.timed("chartevents", 223835))
        worst = 0
        for time, po2, row in self.recent("labevents", 50821):
            before = [(t, x) for t, x, _ in charted if time - 4 * HOUR <= t <= time]
            fio2 = own.get(row["specimen_id"]) or (max(before)[1] if before else None)
            if fio2 and row["specimen_id"] in arterial:
                ventilated = any(start <= time <= end for start, end, _ in self.spans("procedureevents", 225792))
                points = sum(round(po2 / fio2, 9) < limit for limit in (400, 300, 200, 100))
                worst = max(worst, points if ventilated else min(points, 2))
        return worst

    def circulation(self):
        def rate(*items):
            running = self.spans("inputevents", *items)
            return max((float(r["rate"] or 0) for a, b, r in running if a < self.zero and b >= self.first), default=0)

        dopamine, strong = rate(221662), rate(221906, 221289, 229617)
        is_low = any(0 < x < 70 for _, x, _ in self.recent("chartevents", 220052, 220181, 225312))
        grades = [is_low, dopamine or rate(221653), dopamine > 5 or strong, dopamine > 15 or strong > 0.1]
        return max((points for points, holds in enumerate(grades, start=1) if holds), default=0)

    def nervous_system(self):
        parts = defaultdict(list)
        for time, number, row in self.recent("chartevents", 220739, 223900, 223901):
            parts[time] += [number] * (row["value"] != "No Response-ETT")
        lowest = min((sum(one) for one in parts.values() if len(one) == 3), default=15)
        return sum(lowest <= limit for limit in (14, 12, 9, 5))

    def kidneys(self):
        found = self.recent("outputevents", *URINE, cell="value")
        passed = {(time, -x if int(row["itemid"]) == 227488 else x) for time, x, row in found}
        by_urine = 0
        if passed and min(passed)[0] <= self.first + 6 * HOUR and max(passed)[0] >= self.zero - 6 * HOUR:
            total = sum(volume for _, volume in passed)
            by_urine = 4 if total < 200 else 3 if total < 500 else 0
        return max(by_urine, self.grade(50912, (1.2, 2, 3.5, 5), float.__ge__))

    def organs(self):
        coagulation = self.grade(51265, (150, 100, 50, 20), float.__lt__)
        liver = self.grade(50885, (1.2, 2, 6, 12), float.__ge__)
        return self.respiration(), coagulation, liver, self.circulation(), self.nervous_system(), self.kidneys()


def expected(study, tables):
    """{patient: the points of each organ}"""
    own = defaultdict(lambda: defaultdict(list))
    for name, rows in tables.items():
        for row in rows:
            own[str(row["subject_id"])][name].append(row)
    members = study.product("cohort_index").to_pylist()
    return {one["patient_id"]: Chart(own[one["patient_id"]], one["index_time"]).organs() for one in members}


def scores(study):
    with duckdb.connect(study.path / "study.duckdb", read_only=True) as db:
        return dict(db.sql("SELECT patient_id, sofa_score FROM analysis").fetchall())


def invent(icu, patient, random):
    """Values on and beside each limit, at times on and beside the window's ends."""
    pick = random.choice

    def hours(most=2):
        return random.sample([-28, -25, -24, -20, -18, -17, -12, -7, -6, -3, 0, 1], random.randint(0, most))

    for item, values in {
        51265: (19, 20, 49, 50, 99, 100, 149, 150),
        50885: (1.1, 1.2, 1.9, 2, 5.9, 6, 11.9, 12),
        50912: (1.1, 1.2, 1.9, 2, 3.4, 3.5, 4.9, 5),
    }.items():
        for hour in hours():
            icu.lab(patient, hour, item, pick(values))
    for hour in hours(3):
        icu.gas(patient, hour, pick((49, 50, 99, 100, 150, 199, 200)), pick((None, None, 50, 0.5, 8)), pick(KINDS))
    for hour in hours(6):
        icu.chart(patient, hour, 223835, pick((0.4, 50, 100, 4)))
    for hour in hours(2):
        icu.procedure(patient, hour, hour + pick((1, 4, 30)), pick((225792, 225792, 225794)))
    for hour in hours():
        icu.chart(patient, hour, pick((220052, 220181, 225312)), pick((0, 69, 70)))
        item, rates = pick(RATES)
        icu.infuse(patient, hour, hour + pick((1, 2)), item, rate=pick(rates), rateuom="mcg/kg/min")
    for hour in hours(3):
        for item, most in pick((PARTS, PARTS, PARTS[1:])):
            text = pick(("Confused", "Confused", "No Response-ETT")) if item == 223900 else None
            icu.chart(patient, hour, item, pick((1, most - 1, most, most)), text)
    for hour in hours(6):
        icu.void(patient, hour, pick((0, 50, 100, 250)), pick((226559, 226560, 227489, 227488, 226627)))


KINDS = ("ART.", "ART.", "ART.", "VEN.")
PARTS = ((220739, 4), (223900, 5), (223901, 6))
RATES = ((221662, (0, 5, 5.1, 15, 15.1)), (221653, (0, 2)), (221906, (0.1, 0.11)), (221289, (0.1, 0.11)))


def test_with_a_chart_all_six_organs_are_scored_and_nothing_is_asked(icu):
    icu.enrol(400)
    random = Random(1)
    for patient in range(1, 401):
        invent(icu, patient, random)
    study = icu.run(protocol(outcomes=["Death within 30 days"]) + AS_COVARIATE)
    organs = expected(study, icu.tables)
    assert all(set(points) == set(range(5)) for points in zip(*organs.values(), strict=True))
    assert scores(study) == {patient: sum(points) for patient, points in organs.items()}


@pytest.mark.slow
@pytest.mark.skipif(not DATA, reason="VTHARNESS_DATA does not name the public samples")
def test_on_the_demo(sample, tmp_path):
    demo = Path(DATA) / "mimic-iv-demo"
    text = protocol(
        arms=["Insulin: a dose of insulin is given", "Vancomycin: a dose of vancomycin is given"],
        time_zero="24 hours after the first ICU admission.",
        outcomes=["Death within 30 days"],
    )
    (tmp_path / "protocol.md").write_text(text + AS_COVARIATE, encoding="utf-8")
    study = Study.run(tmp_path / "protocol.md", source=sample(demo.name), out=tmp_path / "study", accept_defaults=True)
    tables = {}
    for path in (path for name in TABLES for path in demo.rglob(f"{name}.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            tables[path.name.partition(".")[0]] = list(csv.DictReader(file))
    organs = expected(study, tables)
    assert [any(points) for points in zip(*organs.values(), strict=True)] == [T, T, T, T, F, T]
    assert scores(study) == {patient: sum(points) for patient, points in organs.items()}


@pytest.mark.slow
def test_without_a_chart_one_question_names_what_cannot_be_scored(icu):
    icu.enrol(2)
    for item in (51265, 50885, 50912):
        icu.lab(3, 0, item, 1)
    icu.gas(3, 0, 80, 50)
    icu.void(3, 0, 100)
    icu.lab(1, -2, 51265, 90)
    icu.drop("chartevents")
    study = icu.start(include=["SOFA score of 2 or more"])
    text = question(study).text
    assert "nervous system cannot be scored" in text and "chartevents" in text
    assert "circulation is scored without mean arterial pressure" in text
    assert "respiration is scored without some of PaO2/FiO2" in text
    assert "liver" not in text and "kidneys" not in text
    assert flags(answer(study, "score the rest")) == {"I1": [T, F]}
    assert "counts as normal" in report(study) and "nervous system cannot be scored" in report(study)


@pytest.mark.slow
def test_a_site_may_leave_a_score_with_an_unmeasured_organ_unknown(icu):
    """1 has every organ measured, and no infusion or urine. 2 has no bilirubin."""
    icu.enrol(2)
    for patient in (1, 2):
        icu.gas(patient, -2, 100, 21)
        icu.lab(patient, -2, 51265, 90)
        icu.lab(patient, -2, 50912, 1)
        for item, number in (*PARTS, (220052, 80)):
            icu.chart(patient, -2, item, number)
    icu.lab(1, -2, 50885, 1)
    icu.void(3, 0, 100)
    icu.add_skill("Eligibility", "choices: {unmeasured organ: {use: leaves the score unknown}}")
    icu.check({"SOFA score of 2 or more": [T, U]})
