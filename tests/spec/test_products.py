"""The five products."""

from collections import Counter
from itertools import combinations

import duckdb
from tiny import F, T, U, assert_the_report_counts_the_products, flags, rows

COLUMNS = {
    "cohort_index": "patient_id arm index_time",
    "criterion_flags": "patient_id criterion_id met passed",
    "eligibility": "patient_id arm eligible first_failed",
    "criterion_counts": "criterion_id arm n_met n_unknown n_passed",
    "attrition": "step criterion_id arm n_remaining n_removed",
}


def product(study, name):
    return Counter(rows(study, name, COLUMNS[name]))


def assert_stored(study):
    """Each product is in `study.duckdb`, with its columns first."""
    with duckdb.connect(str(study.path / "study.duckdb"), read_only=True) as db:
        types = {}
        for name, columns in COLUMNS.items():
            described = {column: kind for column, kind, *_ in db.sql(f"DESCRIBE {name}").fetchall()}
            assert list(described)[: len(columns.split())] == columns.split()
            types[name] = described
    assert types["cohort_index"]["patient_id"] == "VARCHAR"
    assert types["cohort_index"]["index_time"] == "TIMESTAMP"
    assert types["criterion_flags"]["met"] == types["criterion_flags"]["passed"] == "BOOLEAN"
    assert types["eligibility"]["eligible"] == "BOOLEAN"
    assert_the_report_counts_the_products(study)


def test_the_five_products(tiny):
    """The exclusion is written first, and still comes last. Nobody is in the arm "Old"."""
    tiny.enrol(5)
    tiny.add(
        people="""
        patient | born       | sex
        1       | 1950-01-01 | female
        2       | 2010-01-01 | male
        3       |            | female
        4       | 1950-01-01 | male
        5       | 1950-01-01 | female
        """,
        doses="patient\n2\n5",
    )
    study = tiny.run(
        """
        # A tiny trial

        ## Treatment strategies
        - New: a dose of enoxaparin is given
        - Usual care: a dose of heparin is given
        - Old: a dose of dalteparin is given

        ## Time zero
        The first dose of any study drug.

        ## Exclusion criteria
        1. Warfarin given before time zero

        ## Inclusion criteria
        1. Aged 18 or older
        2. Female
        """
    )
    assert_stored(study)
    assert flags(study, "met") == {"I1": [T, F, U, T, T], "I2": [T, F, T, F, T], "E1": [F, T, F, F, T]}
    assert flags(study, "passed") == {"I1": [T, F, F, T, T], "I2": [T, F, T, F, T], "E1": [T, F, T, T, F]}
    assert product(study, "eligibility") == Counter(
        [
            ("1", "New", T, None),
            ("2", "Usual care", F, "I1"),
            ("3", "New", F, "I1"),
            ("4", "Usual care", F, "I2"),
            ("5", "New", F, "E1"),
        ]
    )
    assert product(study, "criterion_counts") == Counter(
        [
            *[("I1", "New", 2, 1, 2), ("I1", "Usual care", 1, 0, 1), ("I1", "Old", 0, 0, 0)],
            *[("I2", "New", 3, 0, 3), ("I2", "Usual care", 0, 0, 0), ("I2", "Old", 0, 0, 0)],
            *[("E1", "New", 1, 0, 2), ("E1", "Usual care", 1, 0, 1), ("E1", "Old", 0, 0, 0)],
        ]
    )
    assert product(study, "attrition") == Counter(
        [
            *[(0, None, "New", 3, 0), (0, None, "Usual care", 2, 0), (0, None, "Old", 0, 0)],
            *[(1, "I1", "New", 2, 1), (1, "I1", "Usual care", 1, 1), (1, "I1", "Old", 0, 0)],
            *[(2, "I2", "New", 2, 0), (2, "I2", "Usual care", 0, 1), (2, "I2", "Old", 0, 0)],
            *[(3, "E1", "New", 1, 1), (3, "E1", "Usual care", 0, 0), (3, "E1", "Old", 0, 0)],
        ]
    )


def test_an_empty_cohort_still_has_five_products(tiny):
    tiny.add(doses="patient\n1")
    study = tiny.run(include=["Aged 18 or older"], exclude=["Warfarin given before time zero"])
    assert_stored(study)
    assert not any(product(study, name) for name in ("cohort_index", "criterion_flags", "eligibility"))
    arms = ("Enoxaparin", "Heparin")
    assert product(study, "criterion_counts") == Counter((one, arm, 0, 0, 0) for one in ("I1", "E1") for arm in arms)
    assert product(study, "attrition") == Counter(
        (step, one, arm, 0, 0) for step, one in enumerate((None, "I1", "E1")) for arm in arms
    )


def test_with_no_criteria_everyone_is_eligible(tiny):
    tiny.enrol(2)
    study = tiny.run()
    assert_stored(study)
    assert product(study, "eligibility") == Counter([("1", "Enoxaparin", T, None), ("2", "Heparin", T, None)])
    assert product(study, "attrition") == Counter([(0, None, "Enoxaparin", 1, 0), (0, None, "Heparin", 1, 0)])


def test_70_criteria_work_like_7(tiny):
    """Patient N is N years old, and criterion N asks for an age over N."""
    tiny.enrol(71)
    patients, steps = range(1, 72), range(1, 71)
    tiny.add(people=[{"patient": age, "born": f"{2020 - age}-01-01"} for age in patients])
    study = tiny.check({f"Age over {step} years": [age > step for age in patients] for step in steps})
    assert dict(rows(study, "eligibility", "patient_id first_failed")) == {
        str(age): f"I{age}" if age in steps else None for age in patients
    }
    remaining = Counter()
    for step, criterion, count in rows(study, "attrition", "step criterion_id n_remaining"):
        remaining[step, criterion] += count
    assert remaining == {(0, None): 71} | {(step, f"I{step}"): 71 - step for step in steps}


def test_a_hash_changes_with_its_product_and_only_then(tiny):
    tiny.enrol(4)
    tiny.add(people="patient | born\n1 | 1950-01-01\n2 | 1950-01-01\n3 | 2010-01-01\n4 |")
    study = tiny.run(include=["Aged 18 or older"], exclude=["Aged over 100"])

    def state():
        hashes = study.revision.state.results.hashes
        return {name: (hashes[name], product(study, name)) for name in COLUMNS}

    states = [state()]
    for subject, text in (("E1", "Aged over 99"), ("E1", "Aged under 18"), ("I1", "Aged under 18")):
        study.revise(subject, text)
        study.answer({one.id: one.default for one in study.questions()})
        states.append(state())
    for name in COLUMNS:
        for one, other in combinations(states, 2):
            assert (one[name][0] == other[name][0]) == (one[name][1] == other[name][1]), name
    assert len({one["criterion_flags"][0] for one in states}) == 3
