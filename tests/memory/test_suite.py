import json
from types import SimpleNamespace

import pytest

from vtharness.bench.memory.analyst import site_rules
from vtharness.bench.memory.suite import floor, verdict
from vtharness.bench.memory.trials import Run, halves
from vtharness.bench.memory.wording import lists_left_out, plainly
from vtharness.bench.scoring import Score
from vtharness.bench.tasks import tasks
from vtharness.cli.main import main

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
        (runs(20), runs(0, Score(cause="wrong flags"), "other"), 0, "missed: broke a study"),
        (runs(20, ASKED, ""), runs(0), 0, "met"),
    ],
)
def test_the_target_can_be_missed(without, with_memory, made_stale, expected):
    assert verdict(without, with_memory, made_stale) == expected


def test_the_floor_counts_questions_with_anything_new_in_them():
    def about(*things):
        return [Run(protocol="p", asked={}, things=things, score=RIGHT)]

    assert floor(about(("record",), ("sepsis",)), about(("record",), ("sepsis", "gout"), ("gout",))) == 2


def test_no_drug_comparison_is_in_both_halves():
    first, second = ({one.name.partition("-")[0] for one in half} for half in halves(tasks()))
    assert len(first) == len(second) == 4 and not first & second


def test_plain_wording_leaves_out_only_code_lists_and_the_sites_convention():
    written = "Any statin, given; insulin ordered; received an NSAID; past stroke (ICD-10\nI63) (any)"
    assert plainly(written) == "Any statin; insulin ordered; received an NSAID; past stroke (any)"
    assert lists_left_out(written) == {"stroke": "ICD-10 I63"}


@pytest.mark.parametrize(
    ("studies", "widened"),
    [
        ([["given"], ["given"]], {"given"}),
        ([["given", "given"], []], set()),
        ([["given"], ["given"], ["ordered"]], set()),
    ],
)
def test_a_site_rule_takes_two_studies_and_no_dissent(studies, widened):
    def proposal(answer):
        lesson = SimpleNamespace(role="Eligibility", topic="record", answer=answer)
        return SimpleNamespace(id=answer, may_widen=True, trusts_all_lists=False, lesson=lesson)

    assert site_rules([list(map(proposal, own)) for own in studies]) == widened


@pytest.mark.slow
def test_the_suite_counts_what_each_half_saves_the_other(tmp_path, capsys):
    """The two have the same arms, which in plain words do not say "given", and no condition in common."""
    protocols = ["fibrillation-landmark", "fibrillation-liver"]
    command = ["bench", "memory", "--out", str(tmp_path), "--hospitals", "simple", "--patients", "100"]
    assert main([*command, "--starts", "fresh"]) == 2 and 'no start "fresh"' in capsys.readouterr().err
    assert main([*command, "--starts", "plain", "--protocols", *protocols]) == 0
    assert (tmp_path / "memory.txt").read_text() in capsys.readouterr().out
    (trial,) = json.loads((tmp_path / "memory.json").read_text())["trials"]
    for direction, taught, held_out in zip(trial["directions"], protocols, reversed(protocols), strict=True):
        (before,), (after,) = direction["without"], direction["with_memory"]
        assert direction["learned_from"] == [taught] and after["protocol"] == held_out
        assert before["asked"] == after["asked"] | {"record": 1} and "record" not in after["asked"]
        assert any(topic.startswith("codes for") for topic in after["asked"])
        assert not after["score"]["cause"] and after["products"] == before["products"] and not direction["made_stale"]
