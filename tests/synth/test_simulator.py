from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pyarrow.compute as pc
import pytest

from vtharness.synth.catalogue import COMPARISONS
from vtharness.synth.facts import SCHEMAS
from vtharness.synth.simulator import simulate, true_hazard_ratios

EVENTS = ("orders", "doses", "diagnoses", "procedures", "results")


def connect(facts):
    db = duckdb.connect(config={"threads": 1})
    for name, table in facts.tables().items():
        db.register(name, table)
    return db


@cache
def default_facts():
    return simulate(2000, 1)


@cache
def default_database():
    return connect(default_facts())


def count(rows):
    return default_database().sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0]


@pytest.mark.parametrize("patients", [1, 2, 9])
def test_any_size_has_the_same_columns(patients):
    for facts in (simulate(patients, 3), simulate(patients, 3).relabelled(1)):
        assert {name: table.schema for name, table in facts.tables().items()} == SCHEMAS
        assert facts.patients.num_rows == facts.observation.num_rows == patients


@pytest.mark.parametrize(("patients", "seed"), [(0, 1), (10, -1)])
def test_an_impossible_size_or_seed_is_refused(patients, seed):
    with pytest.raises(ValueError, match="at least one patient"):
        simulate(patients, seed)


def test_the_seed_alone_decides_the_facts():
    assert simulate(50, 4) == simulate(50, 4) != simulate(50, 5)


@pytest.mark.parametrize("table", EVENTS)
def test_an_event_carries_the_admission_that_covers_it(table):
    rows = f"""{table} e LEFT JOIN encounters h ON h.kind = 'hospital' AND h.patient = e.patient
        AND e.time BETWEEN h.start_time AND coalesce(h.end_time, '2100-01-01')"""
    assert count(f"{rows} WHERE e.admission IS DISTINCT FROM h.encounter") == 0
    assert 0 < count(f"{table} WHERE admission IS NULL") < count(table)


@pytest.mark.parametrize(
    "rows",
    [
        *(f"{table} JOIN patients USING (patient) WHERE time > death" for table in EVENTS),
        *(f"(SELECT 1 FROM {name} GROUP BY {schema.names[0]} HAVING count(*) > 1)" for name, schema in SCHEMAS.items()),
        "encounters WHERE end_time < start_time OR kind = 'hospital' AND admission IS DISTINCT FROM encounter",
        "encounters WHERE kind = 'icu' AND admission IS NULL",
        """doses d ANTI JOIN orders o
            ON o.order_id = d.order_id AND o.patient = d.patient AND o.drug = d.drug AND o.time < d.time""",
        "diagnoses WHERE (system = 'ICD9CM') != (time < '2015-10-01')",
        "procedures WHERE (system = 'ICD9Proc') != (time < '2015-10-01')",
    ],
)
def test_the_facts_never_hold(rows):
    assert count(rows) == 0


@pytest.mark.parametrize(
    "rows",
    [
        "orders ANTI JOIN doses USING (order_id)",
        "patients WHERE birth_date IS NULL",
        "patients WHERE sex IS NULL",
        "encounters WHERE end_time IS NULL",
        "results WHERE value IS NULL",
        "results WHERE comparator = '<'",
        "results WHERE comparator = '>'",
        "results a JOIN results b USING (patient, test, time) WHERE a.value < b.value",
        "doses a JOIN doses b USING (patient, time) WHERE a.drug = 'epinephrine' AND b.drug = 'norepinephrine'",
        "patients JOIN encounters USING (patient) WHERE kind = 'icu' AND death = start_time + INTERVAL 24 HOUR",
        """patients JOIN doses USING (patient) WHERE strftime(birth_date, '%m-%d') = '02-29'
            AND strftime(time, '%m-%d') = '02-28' AND year(time) - year(birth_date) = 65""",
    ],
)
def test_the_facts_hold(rows):
    assert count(rows) > 0


def test_relabelling_changes_every_id_and_their_order():
    facts = default_facts()
    relabelled, mapping = facts.relabelled(2), facts.patient_mapping(2)
    assert list(mapping.values()) != sorted(mapping.values())
    for name, table in facts.tables().items():
        old, new = (set(each.column(0).to_pylist()) for each in (table, relabelled.tables()[name]))
        assert len(old) == len(new) and not old & new
    linked = """SELECT d.patient, d.time, o.time, h.start_time
        FROM doses d JOIN orders o USING (order_id) LEFT JOIN encounters h ON h.encounter = d.admission"""
    before, after = (connect(each).sql(linked).fetchall() for each in (facts, relabelled))
    assert {(mapping[patient], *rest) for patient, *rest in before} == set(after)


@cache
def large_cohort():
    facts = simulate(64_000, 1)
    # Each comparison's query would otherwise scan millions of results that it does not use.
    return connect(replace(facts, results=facts.results.filter(pc.field("test") == "albumin")))


def new_users(comparison):
    """Those whose first dose is of one arm, and follows the confounding test."""
    arms = {(drug, position) for position, arm in enumerate(comparison.arms) for drug in arm.drugs}
    query = f"""
        WITH exposed AS (SELECT * FROM doses JOIN (VALUES {", ".join(map(str, arms))}) arms(drug, arm) USING (drug)),
        earliest AS (SELECT patient, min(time) AS time FROM exposed GROUP BY patient),
        cohort AS (
            SELECT patient, time, min(arm) AS arm FROM exposed JOIN earliest USING (patient, time)
            GROUP BY patient, time HAVING min(arm) = max(arm))
        SELECT arm, death IS NOT NULL AS died, r.value AS albumin,
            (epoch(c.time) - epoch(birth_date)) / 86400 / 365.25 AS age,
            patient IN (SELECT patient FROM diagnoses WHERE title ILIKE '%heart failure') AS heart_failure,
            (epoch(coalesce(death, last_day + INTERVAL 1 DAY)) - epoch(c.time)) / 86400 / 365.25 AS years
        FROM cohort c JOIN patients USING (patient) JOIN observation USING (patient) JOIN results r USING (patient)
        WHERE test = 'albumin' AND r.time < c.time AND birth_date IS NOT NULL"""
    return large_cohort().sql(query).fetchnumpy()


def log_hazard_ratios(cohort, covariates):
    """Coefficients and standard errors of an exponential survival model, by Newton's method."""
    design = np.column_stack([*covariates, np.ones(len(cohort["died"]))]).astype(float)
    beta = np.zeros(design.shape[1])
    for _ in range(25):
        expected = cohort["years"] * np.exp(design @ beta)
        variance = np.linalg.inv(design.T @ (design * expected[:, None]))
        beta += variance @ design.T @ (cohort["died"] - expected)
    return beta, np.sqrt(np.diag(variance))


@pytest.mark.parametrize("comparison", COMPARISONS, ids=lambda comparison: comparison.name)
def test_the_crude_effect_is_biased_and_adjustment_recovers_the_truth(comparison):
    cohort = new_users(comparison)
    *treatments, reference = comparison.arms
    truth = np.log([true_hazard_ratios()[arm.name, reference.name] for arm in treatments])
    arms = [cohort["arm"] == position for position in range(len(treatments))]

    def errors_from_truth(covariates):
        beta, error = log_hazard_ratios(cohort, covariates)
        return np.abs(beta[: len(arms)] - truth) / error[: len(arms)]

    assert errors_from_truth(arms).min() > 4
    assert errors_from_truth([*arms, cohort["age"] - 65, cohort["heart_failure"], cohort["albumin"] - 4]).max() < 3
