import random
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pytest

from vtharness.compiler.fragments import parse_fragment
from vtharness.contracts.bindings import DateStyle
from vtharness.contracts.errors import InputError
from vtharness.preparation import inferring_sample
from vtharness.preparation.inferring import learn, wanted_accuracy
from vtharness.preparation.preparer import Preparer

# A unit, an upper limit and a usual value. Nothing tells ALT from AST.
TESTS = {
    "sodium": ("mEq/L", None, 140),
    "potassium": ("mEq/L", None, 4),
    "creatinine": ("mg/dL", "1.2", 1),
    "bilirubin": ("mg/dL", "1.5", 1),
    "ALT": ("U/L", "40", 30),
    "AST": ("U/L", "40", 30),
    "D'Arcy score": ("o'clock", None, 5),
}


def results(patients=60, label=True, tests=TESTS):
    chance = random.Random(patients)
    return [
        {"who": f"p{patient}", "truth": name, "test": name if label else None, "unit": unit, "upper": upper}
        | {"value": f"{usual * chance.uniform(0.9, 1.1):.2f}"}
        for patient in range(patients)
        for name, (unit, upper, usual) in tests.items()
        for _ in range(3)
    ]


def learned(rows, **options):
    return learn(pa.Table.from_pylist(rows).drop_columns("truth"), "test", "who", **options)


def answers(rules, rows):
    """By the rules' own SQL, as (truth, answer)."""
    for rule in rules:
        parse_fragment(rule.when, {"t": "t"}, frozenset(), DateStyle())
    cases = " ".join(f"WHEN {rule.when} THEN ${place + 1}" for place, rule in enumerate(rules))
    connection = duckdb.connect()
    connection.register("t", pa.Table.from_pylist(rows))
    return set(connection.execute(f"SELECT truth, CASE {cases} END FROM t", [one.then for one in rules]).fetchall())


def test_rules_answer_what_the_row_tells_and_abstain_on_the_rest():
    found = learned(results(), accuracy=0.99)
    unseen = {"magnesium": ("mg/dL", "2.6", 2), "chloride": ("mmol/L", None, 100)}
    assert answers(found.rules, results(20, tests=TESTS | unseen)) == {
        (name, None if name in ("ALT", "AST", *unseen) else name) for name in TESTS | unseen
    }
    assert (found.accuracy, found.answered) == (1, pytest.approx(5 / 7, abs=0.02))


def test_the_order_of_the_rows_changes_nothing():
    rows = results()
    assert learned(random.Random(0).sample(rows, len(rows))) == learned(rows)


@pytest.mark.parametrize(("patients", "has_rule"), [(10, False), (11, True)])
def test_no_rule_rests_on_under_eleven_patients(patients, has_rule):
    rare = results(patients, tests={"viral load": ("copies", "20", 987)}) * 20
    text = str(learned(results() + rare).rules)
    assert ("viral load" in text, "copies" in text) == (has_rule, has_rule)


def test_columns_that_give_the_label_away_or_identify_are_not_used():
    def widened(row):
        place = list(TESTS).index(row["truth"])
        return row | {
            "alias": f"T{place}",
            "panel": row["test"] and f"P{place % 2}",
            "analyser_id": str(place // 5),
            "race": f"R{place // 5}",
            "comment": f"C{place // 5}",
        }

    found = learned([widened(row) for row in results() + results(5, label=False)])
    assert found.unused == {
        "alias": "restates the label",
        "panel": "is empty whenever the label is",
        "analyser_id": "is an identifier",
        "race": "is a personal trait",
        "comment": "may hold dates, people or free text",
    }
    assert found.used == ("unit", "upper", "value")


def test_a_class_is_told_by_how_long_it_lasts_and_by_no_date():
    def visits(year):
        start, hours = datetime(year, 3, 1), {"inpatient": 70, "outpatient": 0.4}
        return [
            {"who": str(patient), "truth": name, "test": name, "start": str(start)}
            | {"stop": str(start + timedelta(hours=length + patient / 100))}
            for patient in range(40)
            for name, length in hours.items()
        ]

    rules = learned(visits(2011)).rules
    assert "2011" not in str(rules)
    assert answers(rules, visits(2024)) == {("inpatient", "inpatient"), ("outpatient", "outpatient")}


@pytest.mark.parametrize(
    "cells",
    [
        {"booked": "2020-03-{:02} 07:15:00", "urgent": "2020-03-{:02} 22:40:00"},
        {"two places": "{}.50", "one place": "{}.5"},
    ],
)
def test_the_hour_of_the_day_and_the_decimal_places_tell(cells, engine, tmp_path):
    rows = [
        (n, name, name if n < 40 else None, cell.format(n % 28 + 1)) for n in range(43) for name, cell in cells.items()
    ]
    source = engine({"t": (["who", "truth", "label", "value"], rows)}, tmp_path / "source")
    with Preparer.open(source, [tmp_path / "pack"], with_profile=False) as preparer:
        step = {"step": "infer", "table": "t", "column": "label", "patient": "who", "columns": ["value"]}
        preparer.apply(preparer.propose(step))
        prepared = preparer.table("t").to_pylist()
    assert [row["label"] for row in prepared] == [row["truth"] for row in prepared]


def test_one_stray_row_does_not_cost_a_rule():
    rows = results(tests={"sodium": TESTS["sodium"]}) * 10 + results(20, tests={"iron": ("ug/dL", None, 90)})
    found = learned([*rows, rows[-1] | {"test": "zinc"}], accuracy=0.998)
    assert {rule.then for rule in found.rules} == {"sodium", "iron"}


def test_what_holds_only_for_the_patients_learned_from_is_refused():
    chance = random.Random(0)
    rows = []
    for patient in range(200):
        name, value = chance.choice("ab"), str(chance.randrange(1000))
        rows += [{"who": str(patient), "truth": name, "test": name, "value": value}] * 10
    with pytest.raises(InputError, match="nothing is inferred"):
        learned(rows)


def test_bad_requests_name_their_cause():
    with pytest.raises(InputError, match="Fewer than 22 patients"):
        learned(results(21))
    with pytest.raises(InputError, match="no column colour"):
        learned(results(), columns=["colour"])
    with pytest.raises(InputError, match="below 1"):
        wanted_accuracy(92)


def test_a_step_learns_from_a_sample_and_fills_the_empty_labels(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(inferring_sample, "_MOST_LABELLED", 1000)
    rows = results() + results(2, label=False)
    source = engine({"labs": (list(rows[0]), [list(row.values()) for row in rows])}, tmp_path / "source")
    step = {"step": "infer", "table": "labs", "column": "test", "patient": "who", "columns": ["unit", "value"]}
    with Preparer.open(source, [tmp_path / "pack"]) as preparer:
        proposal = preparer.propose(step | {"accuracy": "0.99"})
        preparer.apply(proposal)
        prepared = preparer.table("labs").to_pylist()
    assert "of 1,000 rows" in str(proposal)
    assert {(row["truth"], row["test"]) for row in prepared if row["test_inferred"]} == {
        (name, name) for name in ("sodium", "potassium", "D'Arcy score")
    }


@pytest.mark.slow
def test_an_inference_goes_before_a_conversion_that_would_mislead_it(engine, tmp_path):
    tests = {"creatinine": ("mg/dL", None, 1), "glucose": ("mg/dL", None, 100)}
    rows = results(tests=tests) + results(2, label=False, tests=tests)
    source = engine({"labs": (list(rows[0]), [list(row.values()) for row in rows])}, tmp_path / "source")
    step = {"step": "infer", "table": "labs", "column": "test", "patient": "who", "columns": ["unit", "value"]}
    with Preparer.open(source, [tmp_path / "pack"], with_profile=False) as preparer:
        for request in ("map the units in labs", step):
            preparer.apply(preparer.propose(request))
        found = {(row["truth"], row["test"], row["unit"]) for row in preparer.table("labs").to_pylist()}
    assert found == {("creatinine", "creatinine", "mg/dL"), ("glucose", "glucose", "mmol/L")}
