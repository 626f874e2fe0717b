"""The reference's own parts, against answers worked out from the semantics page."""

import ast
import re
from datetime import date, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pytest
import yaml

from vtharness.bench import reference
from vtharness.bench.reference import CASES, terms
from vtharness.bench.reference.bounds import BEFORE, above, at_least, below, days_before, months_before
from vtharness.bench.reference.charts import Chart, Record
from vtharness.bench.reference.designs import FirstUse
from vtharness.bench.reference.events import given
from vtharness.bench.reference.rules import Age, AtLeast, Has, Sex, Value
from vtharness.bench.reference.trials import Trial
from vtharness.bench.tasks import tasks
from vtharness.synth.histories import DRUGS

ZERO = datetime(2019, 3, 31, 12)


def chart(patient=1, born=date(1969, 3, 31), sex="female", **sources):
    one = Chart(patient, born, sex, None, date(2010, 1, 1), date(2020, 1, 1))
    for source, by_name in sources.items():
        one.records[source].update(by_name)
    return one


def at(hours, value=None, comparator=None):
    return Record(ZERO + timedelta(hours=hours), None, value=value, comparator=comparator)


@pytest.mark.parametrize(
    ("window", "first_inside"), [(days_before(7), datetime(2019, 3, 24)), (months_before(1), datetime(2019, 2, 28))]
)
def test_calendar_windows_open_at_midnight(window, first_inside):
    assert window.holds(first_inside, ZERO)
    assert not window.holds(first_inside - timedelta(minutes=1), ZERO)


def test_a_leap_birthday_falls_on_the_first_of_march():
    leapling = chart(born=date(2000, 2, 29))
    assert [leapling.age_on(day) for day in (date(2018, 2, 28), date(2018, 3, 1))] == [17, 18]


@pytest.mark.parametrize(
    ("numbers", "stored", "verdict"),
    [
        (at_least(10), (10, "<"), False),
        (above(5), (10, "<"), None),
        (below(10), (10, "<"), True),
        (below(5), (10, "<"), None),
        (above(200), (200, ">"), True),
        (above(300), (200, ">"), None),
        (below(100), (200, ">"), False),
        (at_least(0.3), (1.4 - 1.1, None), True),
    ],
)
def test_a_bound_counts_only_where_it_decides(numbers, stored, verdict):
    assert numbers.verdict(*stored) is verdict


@pytest.mark.parametrize(
    ("which", "number"), [("first", 1), ("most recent", 4), ("lowest", 1), ("highest", 5), ("mean", 3)]
)
def test_summaries_ignore_repeats_and_average_one_moment(which, number):
    patient = chart(result={"lactate": [at(-3, 1), at(-1, 3), at(-1, 5), at(-1, 5)]})
    assert Value(which, "lactate", at_least(number), BEFORE).met(patient, ZERO)
    assert Value(which, "lactate", above(number), BEFORE).met(patient, ZERO) is False


@pytest.mark.parametrize(("sex", "creatinine", "rate"), [("female", 1.0, 68), ("male", 1.0, 91), ("female", 0.5, 114)])
def test_egfr_at_fifty(sex, creatinine, rate):
    patient = chart(sex=sex, result={"creatinine": [at(-1, creatinine)]})
    assert [Value("any", "eGFR", above(limit), BEFORE).met(patient, ZERO) for limit in (rate, rate + 1)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(("needed", "met"), [(1, True), (2, None), (3, False)])
def test_an_unknown_part_matters_only_if_it_could_decide(needed, met):
    rule = AtLeast(needed, (Age(at_least(50)), Age(above(50)), Sex("male")))
    assert rule.met(chart(sex=None), ZERO) is met


def test_the_five_products_of_a_small_trial():
    trial = Trial(
        {"A": given("a"), "B": given("b")}, FirstUse(), {"I1": Sex("female"), "E1": Has(given("c"), days_before(7))}
    )
    charts = (
        chart(1, given={"a": [at(0)], "b": [at(1)]}),
        chart(2, sex=None, given={"a": [at(0)], "c": [at(-1)]}),
        chart(3, given={"a": [at(0)], "b": [at(0)]}),
    )
    assert trial.products(charts) == {
        "cohort_index": [("1", "A", ZERO), ("2", "A", ZERO)],
        "criterion_flags": [
            ("1", "I1", True, True),
            ("1", "E1", False, True),
            ("2", "I1", None, False),
            ("2", "E1", True, False),
        ],
        "eligibility": [("1", "A", True, None), ("2", "A", False, "I1")],
        "criterion_counts": [("I1", "A", 1, 1, 1), ("I1", "B", 0, 0, 0), ("E1", "A", 1, 0, 1), ("E1", "B", 0, 0, 0)],
        "attrition": [
            (0, None, "A", 2, 0),
            (0, None, "B", 0, 0),
            (1, "I1", "A", 1, 1),
            (1, "I1", "B", 0, 0),
            (2, "E1", "A", 1, 0),
            (2, "E1", "B", 0, 0),
        ],
    }


def test_each_class_holds_every_member_that_the_simulator_uses():
    skill = (files("vtharness.skills") / "clinical/drugs/SKILL.md").read_text(encoding="utf-8")
    classes = yaml.safe_load(re.search(r"^classes:.*?(?=```)", skill, re.M | re.S)[0])["classes"]
    used = {ingredient for drug in DRUGS for ingredient in drug.split(" / ")}
    as_used = [used & set(each["members"]) for each in classes.values()]
    lists = {name: set(drugs) for name, drugs in vars(terms).items() if isinstance(drugs, tuple)}
    # Insulin is a word in each of its forms' names, and not a class.
    assert [name for name, drugs in lists.items() if drugs not in as_used] == ["INSULINS"]


def test_every_document_has_a_task_and_a_reference():
    documents = {task.protocol for task in tasks()}
    assert documents == set(next(iter(documents)).parent.iterdir())
    assert len(documents) == 24
    assert [task.name for task in tasks()] == list(CASES)


def test_most_clarifications_come_before_the_criteria():
    of_criteria = {task.name for task in tasks() if task.clarification[0].subject in CASES[task.name].original.criteria}
    assert of_criteria == {name for name, case in CASES.items() if case.original.criteria != case.clarified.criteria}
    assert len(of_criteria) <= len(CASES) / 3


def test_the_reference_imports_only_the_facts():
    modules = set()
    for path in Path(reference.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules |= {getattr(node, "module", None) or alias.name for alias in node.names}
    ours = {name for name in modules if name.startswith("vtharness") and not name.startswith(reference.__name__)}
    assert ours == {"vtharness.synth.facts"}
