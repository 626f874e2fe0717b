import pytest

from vtharness.bench.memory.suite import verdict
from vtharness.bench.memory.trials import Run, halves
from vtharness.bench.scoring import Score
from vtharness.bench.tasks import tasks

RIGHT, ASKED = Score(cause=None), Score(cause="asked")


def runs(questions, score=RIGHT, products="true"):
    return [Run(protocol="p", asked={"record": questions}, score=score, products=products)]


@pytest.mark.parametrize(
    ("without", "with_memory", "made_stale", "expected"),
    [
        (runs(20), runs(10), 0, "met"),
        (runs(20), runs(11), 0, "missed"),
        (runs(19), runs(0), 0, "under 20 to halve"),
        (runs(20), runs(0), 1, "missed: broke a study"),
        (runs(20), runs(0, ASKED, ""), 0, "missed: broke a study"),
        (runs(20, ASKED, ""), runs(0), 0, "met"),
    ],
)
def test_the_target_can_be_missed(without, with_memory, made_stale, expected):
    assert verdict(without, with_memory, made_stale) == expected


def test_no_drug_comparison_is_in_both_halves():
    first, second = ({one.name.partition("-")[0] for one in half} for half in halves(tasks()))
    assert len(first) == len(second) == 4 and not first & second
