"""Drafts of four very different schemas, against the cohort that follows from the simulator's facts."""

import shutil
from dataclasses import replace
from functools import cache

import pytest
import shapes

from vtharness.onboarding.draft.pack import DraftedPack

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def drafted(engine, tmp_path_factory):
    @cache
    def draft(schema):
        folder = tmp_path_factory.mktemp(schema)
        source = engine.copy_of(shapes.write(schema, folder / "source"))
        return source, DraftedPack.draft(source, folder / "pack")

    def own_copy(schema):
        source, pack = draft(schema)
        return source, replace(pack, path=shutil.copytree(pack.path, tmp_path_factory.mktemp("own") / "pack"))

    return own_copy


def answered(pack, **by_topic):
    """Takes each default, or else the first option. Gives the number of answers."""
    count = 0
    while asked := pack.questions():
        pack.answer(
            {one.id: by_topic.get(one.topic.replace(" ", "_")) or one.default or one.options[0] for one in asked}
        )
        count += len(asked)
    return count


def by_time_of_day(cohort):
    return {identity: (arm, zero.time(), *met) for identity, (arm, zero, *met) in cohort.items()}


@pytest.mark.parametrize(("schema", "record"), [("network", "given"), ("star", "ordered"), ("warehouse", "given")])
def test_a_study_finds_the_true_cohort(drafted, schema, record, tmp_path):
    source, pack = drafted(schema)
    assert answered(pack) == 1
    study = shapes.run(source, pack.path, tmp_path, record, accept_defaults=True)
    assert len(study.questions(answered=True)) <= 2
    assert shapes.cohort(study) == shapes.truth(record, by_stay=False)


def test_a_study_on_offsets_finds_the_true_cohort_and_states_its_limits(drafted, tmp_path):
    source, pack = drafted("offsets")
    assert answered(pack) == 2
    study = shapes.run(source, pack.path, tmp_path, period=", between 2012 and 2015")
    (question,) = study.questions()
    assert (question.topic, question.options, question.default) == ("calendar period", ("drop the period",), None)
    study.answer({question.id: "1"})
    assert by_time_of_day(shapes.cohort(study)) == by_time_of_day(shapes.truth("ordered", by_stay=True))
    report = " ".join(study.report().split())
    for limit in ("one person can enter twice", "offsets and no calendar", "Only deaths in hospital"):
        assert limit in report
    study.revise("I1", "Aged 95 or older")
    assert [one.topic for one in study.questions() if one.about == "source"] == ["hidden ages"]


@pytest.mark.parametrize("unit", ["each admission", "each person who was admitted only once"])
def test_another_unit_of_study_keeps_each_stay_whole(drafted, unit, tmp_path):
    source, pack = drafted("offsets")
    answered(pack, unit_of_study=unit)
    found = by_time_of_day(shapes.cohort(shapes.run(source, pack.path, tmp_path)))
    true = by_time_of_day(shapes.truth("ordered", by_stay=True))
    if unit != "each admission":
        true = {person: true[stay] for stay, person in shapes.only_admissions().items() if stay in true}
    assert len(true) > 10
    assert found == true
