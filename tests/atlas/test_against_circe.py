"""Random definitions on random records: whatever imports whole gives what duckcdm, a port of Circe, gives.

Everyone is born on 1 January, so both ages agree. No two rows of a table share a start, except measurements, which
are only counted.
"""

import json
import random
from datetime import date, timedelta
from itertools import permutations

import circe
import duckdb
import pytest
from circe import AT_LEAST, AT_MOST, EXACTLY, definition, group, having, ids, item, number, window
from engines.stores import csv_folder

from vtharness.contracts import yaml_text
from vtharness.documents.files import imported
from vtharness.study.study import Study

# For each of Circe's kinds: its table, the prefixes of its concept and date columns, and the first of its concepts.
KINDS = {
    "ConditionOccurrence": ("condition_occurrence", "condition", "condition_start", 100),
    "DrugExposure": ("drug_exposure", "drug", "drug_exposure_start", 200),
    "ProcedureOccurrence": ("procedure_occurrence", "procedure", "procedure", 300),
    "Measurement": ("measurement", "measurement", "measurement", 400),
    "VisitOccurrence": ("visit_occurrence", "visit", "visit_start", 500),
    "DrugEra": ("drug_era", "drug", "drug_era_start", 200),
}
DOMAINS = {100: "Condition", 200: "Drug", 300: "Procedure", 400: "Measurement", 500: "Visit"}
# Under each first concept lie the next three, of which the last is no longer valid. The fifth maps to the second.
SETS = {
    f"{domain} {name}": items
    for base, domain in DOMAINS.items()
    for name, items in {
        "family": [item(base)],
        "but one": [item(base), item(base + 2, excluded=True), item(base + 9)],
        "mapped": [item(base, descendants=False), item(base + 1, mapped=True)],
    }.items()
}


def day(count):
    return date(2020, 1, 1) + timedelta(count)


def row_of(chance, kind, person, serial, start):
    table, prefix, dated, base = KINDS[kind]
    row = {f"{table}_id": serial, "person_id": person, f"{prefix}_concept_id": base + chance.randrange(5)}
    row[f"{dated}_date"] = day(start)
    if dated.endswith("_start"):
        is_open = kind in ("ConditionOccurrence", "DrugExposure") and chance.random() < 0.2
        row[f"{dated[:-6]}_end_date"] = None if is_open else day(start + chance.choice((0, 1, 3, 10, 25)))
    row["visit_occurrence_id"] = serial if kind == "VisitOccurrence" else person * 100 + chance.randrange(8)
    row |= {
        f"{prefix}_type_concept_id": chance.choice((1, 2)),
        f"{prefix}_source_concept_id": base + chance.randrange(5),
    }
    row |= {"days_supply": chance.choice((None, 2, 9)), "value_as_number": chance.choice((None, 1.5, 2, 3))}
    return row | {"unit_concept_id": chance.choice((None, 7, 8)), "quantity": 1, "refills": 0} | FILLER


FILLER = dict.fromkeys(("range_high", "range_low", "drug_exposure_count", "gap_days"), 1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    chance, tables = random.Random(1), {"person": [], "observation_period": [], "death": []}
    for person in range(1, 121):
        born = {"year_of_birth": chance.randrange(1970, 1990), "gender_concept_id": chance.choice((8507, 8532))}
        tables["person"].append({"person_id": person, **born})
        for place, (first, last) in enumerate(chance.choice(([(0, 120)], [(5, 50), (60, 110)], [(20, 100)]))):
            period = {"observation_period_start_date": day(first), "observation_period_end_date": day(last)}
            tables["observation_period"].append(
                {"observation_period_id": person * 2 + place, "person_id": person, **period}
            )
        for kind, (table, *_) in KINDS.items():
            count = chance.randrange(12)
            starts = (
                chance.choices(range(0, 120, 8), k=count) if kind == "Measurement" else chance.sample(range(120), count)
            )
            rows = [row_of(chance, kind, person, person * 100 + place, start) for place, start in enumerate(starts)]
            tables.setdefault(table, []).extend(rows)
    tables["death"] = [{"person_id": 0, "death_date": day(0)}]
    plain = {"concept_name": "x", "vocabulary_id": "x", "concept_class_id": "x", "concept_code": "x"}
    tables["concept"] = [
        {"concept_id": base + place, "domain_id": domain, "invalid_reason": "D" if place == 3 else None, **plain}
        for base, domain in DOMAINS.items()
        for place in range(5)
    ]
    tables["concept_ancestor"] = [
        {"ancestor_concept_id": base, "descendant_concept_id": base + place} for base in DOMAINS for place in range(4)
    ]
    tables["concept_relationship"] = [
        {"concept_id_1": base + source, "concept_id_2": base + 1, "relationship_id": name, "invalid_reason": reason}
        for base in DOMAINS
        for source, name, reason in ((4, "Maps to", None), (2, "Maps to", "D"), (3, "Is a", None))
    ]
    stored = {name: (list(rows[0]), [list(row.values()) for row in rows]) for name, rows in tables.items()}
    folder = csv_folder(stored, tmp_path_factory.mktemp("cdm") / "source")
    return folder, circe.load(folder)


class Definitions(random.Random):
    def maybe(self, share, **keys):
        return keys if self.random() < share else {}

    def criteria(self, depth, kinds=tuple(KINDS), of_entry=False):
        kind = self.choice(kinds)
        _, prefix, _, base = KINDS[kind]
        is_era, is_counted = kind == "DrugEra", kind == "Measurement"
        key = f"{prefix.title()}SourceConcept" if not is_era and self.random() < 0.15 else "CodesetId"
        keys = {key: (base // 100 - 1) * 3 + self.randrange(3)} | self.maybe(0.2 * (not is_counted), First=True)
        dates = number(self.choice(("bt", "!bt", "gte")), "2020-01-20", "2020-03-25")
        keys |= self.maybe(0.1, **{"EraStartDate" if is_era else "OccurrenceStartDate": dates})
        keys |= self.maybe(0.3 * is_era, EraLength=number(self.choice(("gt", "lte", "!eq")), 3))
        keys |= self.maybe(0.5 * is_counted, ValueAsNumber=number(self.choice(("gte", "lt", "bt")), 2, 2.5))
        keys |= self.maybe(0.3 * is_counted, Unit=ids(7))
        if kind in ("ConditionOccurrence", "DrugExposure", "ProcedureOccurrence"):
            types = {f"{prefix.title()}Type": ids(1), f"{prefix.title()}TypeExclude": self.random() < 0.5}
            keys |= self.maybe(0.15, **types) | self.maybe(0.15, VisitType=ids(500, 501, 502))
        keys |= self.maybe(0.2 * of_entry, **{"AgeAtStart" if is_era else "Age": number("gt", 35)})
        return {kind: keys | (self.maybe(0.3, CorrelatedCriteria=self.group(depth - 1, 2)) if depth else {})}

    def member(self, depth):
        first, last = self.choice(((None, 0), (None, -1), (-30, 0), (-20, 20), (1, 40), (0, None), (None, None)))
        kind, count = self.choice(((AT_LEAST, 1),) * 4 + ((EXACTLY, 0), (AT_MOST, 1), (AT_LEAST, 2), (EXACTLY, 1)))
        criteria = self.criteria(depth)
        # Circe writes faulty SQL for distinct concepts of events that have criteria of their own.
        distinct = self.choice((None, None, "START_DATE", None if "Correlated" in str(criteria) else "DOMAIN_CONCEPT"))
        found = having(kind, count, criteria, first, last, distinct)
        found["StartWindow"] |= self.maybe(0.1, UseEventEnd=True) | self.maybe(0.1, UseIndexEnd=True)
        overlap = {
            "StartWindow": window(None, self.choice((-1, 0, 9))),
            "EndWindow": window(self.choice((-9, 0)), None),
        }
        return (
            found
            | self.maybe(0.15, **overlap)
            | self.maybe(0.2, IgnoreObservationPeriod=True)
            | self.maybe(0.06, RestrictVisit=True)
        )

    def group(self, depth, most=3, persons=False):
        members = [self.member(depth) for _ in range(self.randint(1, most))]
        members += [self.group(depth - 1, 2)] if depth and self.random() < 0.2 else []
        kind = self.choice(("ALL", "ANY", "ANY", "AT_LEAST", "AT_MOST"))
        person = self.choice(({"Gender": ids(8532)}, {"Age": number("!bt", 38, 42)}))
        members += [person] * (persons and kind != "AT_MOST" and self.random() < 0.3)
        return group(*members, kind=kind, count=self.randint(kind == "AT_LEAST", len(members) - (kind == "AT_MOST")))

    def definition(self, is_arm):
        kinds = self.sample(
            ("ConditionOccurrence", "DrugExposure", "ProcedureOccurrence", "VisitOccurrence", "DrugEra"), 2
        )
        entries = [self.criteria(1, (kind,), is_arm) for kind in kinds[: self.choice((1, 1, 2))]]
        end = {"DateField": self.choice(("StartDate", "EndDate")), "Offset": self.choice((0, 7))}
        others = self.maybe(0.7, EndStrategy={"DateOffset": end}) if not is_arm else {}
        others |= self.maybe(0.5, AdditionalCriteria=self.group(is_arm, 2, is_arm))
        rules = {
            f"Rule {place}": self.group(is_arm, 3 if is_arm else 1, is_arm)
            for place in range(self.randint(0, 1 + is_arm))
        }
        observed = self.choice(((0, 0), (10, 0), (5, 20))) if is_arm else (0, 0)
        return definition(SETS, entries, rules, observed, self.choices(("First", "All", "All"), k=3), **others)


def run(folder, source, arms, outcomes=()):
    """None unless all of it is carried over."""
    paths = [folder / f"cohort{place}.json" for place in range(len(arms) + len(outcomes))]
    for path, one in zip(paths, (*arms, *outcomes), strict=True):
        path.write_text(json.dumps(one))
    protocol = imported(paths[: len(arms)], paths[len(arms) :])
    if any(one.decisive for one in protocol.not_carried):
        return None
    (folder / "protocol.yaml").write_text(yaml_text.dump(protocol))
    study = Study.run(
        folder / "protocol.yaml", source=source, skills=["omop"], out=folder / "study", accept_defaults=True
    )
    assert not study.revision.questions
    return study


def first_whole(seed, folder, source, make):
    chance = Definitions(seed)
    for _ in range(50):
        if study := run(folder, source, *(made := make(chance))):
            return study, *made
    raise AssertionError("No definition imports whole")


def follow_up(study):
    with duckdb.connect(study.path / "study.duckdb", read_only=True) as products:
        rows = products.sql("SELECT patient_id, days, event FROM follow_up WHERE at_risk").fetchall()
    return {patient: (days, event) for patient, days, event in rows}


def seeds(quick, count):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, count))]


@pytest.mark.parametrize("seed", seeds(1, 3))
def test_entries(seed, site, tmp_path):
    source, database = site
    study, (cohort,), _ = first_whole(seed, tmp_path, source, lambda chance: ([chance.definition(True)], []))
    assert circe.eligible(study) == circe.entries(database, cohort)


def by_standard_concept(sql):
    """Circe's eras read source concepts too, which the import names as a difference."""
    return sql.replace("de.drug_source_concept_id = cs.concept_id", "FALSE")


USERS = definition(SETS, [{"DrugExposure": {"CodesetId": 3}}])
ENDS = [{}, {"EndStrategy": {"DateOffset": {"Offset": 40}}}]
ENDS += [{"EndStrategy": {"CustomEra": {"DrugCodesetId": 3, "GapDays": 10, "Offset": 6}}}]


@pytest.mark.parametrize("seed", seeds(0, 3))
def test_outcomes_and_the_end_of_follow_up(seed, site, tmp_path):
    source, database = site
    arm = USERS | ENDS[seed % 3]
    nobody = json.loads(
        json.dumps(arm).replace('"CONCEPT_ID": 200', '"CONCEPT_ID": 299').replace("Drug family", "Other")
    )
    study, _, (outcome,) = first_whole(
        seed, tmp_path, source, lambda chance: ([arm, nobody], [chance.definition(False)])
    )
    onsets, expected = circe.episodes(database, outcome), {}
    for person, start, end in circe.episodes(database, arm, by_standard_concept):
        onset = next((when for who, when, _ in onsets if who == person and start < when <= end), None)
        expected |= {person: (((onset or end) - start).days, bool(onset))} if end > start else {}
    found = follow_up(study)
    assert found == {person: expected[person] for person in found}
    assert not any(event for person, (_, event) in expected.items() if person not in found)
    assert len(found) == len(expected) or '"First"' in json.dumps(outcome)


@pytest.mark.slow
def test_arms_that_enter_at_one_event_are_told_apart_by_their_criteria(site, tmp_path):
    source, database = site
    arms = [
        definition(
            SETS,
            [{"ProcedureOccurrence": {"CodesetId": 6, "First": True}}],
            {"Adults": group({"Age": number("gt", 33)}), "Not the other": group(having(EXACTLY, 0, other, -10, 0))},
            AdditionalCriteria=group(having(AT_LEAST, 1, own, -30, 0)),
        )
        for own, other in permutations([{"DrugExposure": {"CodesetId": 3}}, {"DrugEra": {"CodesetId": 3}}])
    ]
    first, second = (circe.entries(database, one) for one in arms)
    assert first.keys() & second.keys() and first.keys() - second.keys() and second.keys() - first.keys()
    assert circe.eligible(run(tmp_path, source, arms)) == dict(first.items() ^ second.items())
