"""Checks that the contestants' results are the same, since otherwise their times mean nothing."""

from pathlib import Path

import duckdb

PRODUCTS = {
    "cohort_index": "patient_id::TEXT, arm::TEXT, index_time",
    "criterion_flags": "patient_id::TEXT, criterion_id::TEXT, met, passed, step",
    "eligibility": "patient_id::TEXT, arm::TEXT, eligible, first_failed::TEXT",
    "criterion_counts": "criterion_id::TEXT, arm::TEXT, n_met, n_unknown, n_passed, step",
    "attrition": "step, criterion_id::TEXT, arm::TEXT, n_remaining, n_removed",
}
# duckcdm has no arms. Its mask has a bit for each rule that is passed, and mode 1 counts persons.
AGAINST_DUCKCDM = {
    "eligible patients and their dates": (
        "SELECT patient_id::TEXT, index_time::DATE FROM one.cohort_index JOIN one.eligibility USING (patient_id)"
        " WHERE eligible",
        "SELECT subject_id::TEXT, cohort_start_date FROM other.results.cohort",
    ),
    "attrition": (
        "SELECT step, sum(n_remaining) FROM one.attrition GROUP BY step",
        "SELECT step, sum(if(~inclusion_rule_mask & ((1::BIGINT << step) - 1) = 0, person_count, 0))"
        " FROM other.results.cohort_inclusion_result, (SELECT DISTINCT step FROM one.attrition)"
        " WHERE mode_id = 1 GROUP BY step",
    ),
    "patients who pass each criterion": (
        "SELECT step, sum(n_passed) FROM one.criterion_counts GROUP BY step",
        "SELECT rule_sequence + 1, person_count FROM other.results.cohort_inclusion_stats WHERE mode_id = 1",
    ),
}


class Disagreement(Exception):
    pass


def check_products(one: Path, other: Path) -> None:
    """Both files hold the same five products, row for row."""
    queries = {
        name: (f"SELECT {columns} FROM one.{name}", f"SELECT {columns} FROM other.{name}")
        for name, columns in PRODUCTS.items()
    }
    _check(one, other, queries)


def check_duckcdm(products: Path, results: Path) -> None:
    _check(products, results, AGAINST_DUCKCDM)


def check_revised(before: Path, after: Path, criterion: str) -> None:
    """A revision changed the counts of its criterion, and of no other."""
    counts = f"SELECT {PRODUCTS['criterion_counts']} FROM"
    changed = f"SELECT DISTINCT #1 FROM ({counts} one.criterion_counts EXCEPT {counts} other.criterion_counts)"
    with _attached(before, after) as database:
        found = sorted(name for (name,) in database.execute(changed).fetchall())
    if found != [criterion]:
        raise Disagreement(f"Revising {criterion} changed the counts of {', '.join(found) or 'no criterion'}.")


def _check(one: Path, other: Path, queries: dict[str, tuple[str, str]]) -> None:
    differences = []
    with _attached(one, other) as database:
        for name, (left, right) in queries.items():
            sides = f"SELECT *, 1 AS side FROM ({left}) UNION ALL SELECT *, -1 FROM ({right})"
            unmatched = f"SELECT * EXCLUDE (side) FROM ({sides}) GROUP BY ALL HAVING sum(side) <> 0"
            [(rows,)] = database.execute(f"SELECT count(*) FROM ({unmatched})").fetchall()
            if rows:
                differences.append(f"{name} (unmatched rows: {rows:,})")
    if differences:
        raise Disagreement(f"{one} and {other} differ in {', '.join(differences)}.")


def _attached(one: Path, other: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    for name, path in (("one", one), ("other", other)):
        database.execute(f"ATTACH {duckdb.ConstantExpression(str(path))} AS {name} (READ_ONLY)")
    return database
