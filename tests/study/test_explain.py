"""`explain` shows the source rows that decided each criterion."""

from datetime import datetime

import pytest
from studies import contents

from vtharness.contracts.errors import InputError


def rows_of(part, field):
    return [(row.table, row.fields[field], row.decided) for row in part.rows]


def test_each_criterion_comes_with_the_rows_that_decided_it(study):
    before = contents(study.path)
    found = study.explain("X2")
    assert (found.arm, found.index_time) == ("Enoxaparin", datetime(2021, 3, 5, 9))
    assert rows_of(found.entry, "name") == [("drug_chart", "Enoxaparin 40 mg", True)]
    assert [(one.id, one.met, one.passed) for one in found.criteria] == [
        ("I1", True, True),
        ("E1", True, False),
        ("E2", True, False),
    ]
    (age,), (platelets,), (liver,) = (one.parts for one in found.criteria)
    assert rows_of(age, "age") == [("people", "71", True)]
    counts = [(table, float(value), decided) for table, value, decided in rows_of(platelets, "value")]
    assert counts == [("lab_results", 73, True), ("lab_results", 210, False)]
    assert [(table, code.replace(".", "")) for table, code, _ in rows_of(liver, "code")] == [("problems", "K760")]
    assert contents(study.path) == before


def test_an_age_comes_with_the_birth_date_that_the_source_holds(study):
    (row,) = study.explain("X2").criteria[0].parts[0].rows
    assert any("1950" in cell for cell in row.fields.values())


def test_a_criterion_with_no_rows_shows_none(study):
    _, platelets, liver = study.explain("X1").criteria
    assert (platelets.met, platelets.passed, platelets.parts[0].rows) == (None, True, ())
    assert (liver.met, liver.passed, liver.parts[0].rows) == (False, True, ())


@pytest.mark.parametrize("patient", ["X3", "O'Neil"])
def test_a_patient_outside_the_cohort_is_bad_input(study, patient):
    with pytest.raises(InputError, match="Check the id"):
        study.explain(patient)
