"""Steps as nodes of a study: what they make stale, their replay, and the same-day rule's sensitivity."""

import random
from datetime import datetime, timedelta

import duckdb
import pytest
from tiny import F, T, flags

from vtharness.contracts.errors import InputError
from vtharness.preparation.preparer import Preparer
from vtharness.report import estimates
from vtharness.study.study import Study

pytestmark = pytest.mark.slow

RULES = ["Most recent potassium above 5 mmol/L in the 7 days before time zero", "Age 18 or older"]


def prepare(tiny, request):
    with Preparer.open(tiny.source, tiny.skills, with_profile=False) as preparer:
        preparer.apply(preparer.propose(request) if request else preparer.propose_removal([preparer.steps[0].name]))


def again(tiny, study):
    return Study.run(study.path.parent / "protocol.md", source=tiny.source, out=study.path, skills=tiny.skills)


@pytest.mark.files_only
def test_a_step_redoes_only_its_table_and_outlives_the_pack(tiny, caplog, tmp_path):
    tiny.enrol(2)
    tiny.add(people="patient | born\n1 | 1950-01-01\n2 | 1950-01-01")
    tiny.add(labs="patient | test | result | unit\n1 | POTASSIUM | 6 | mmol/L\n2 | POTASSIUM | 999 | mmol/L")
    tiny.add_skill("Cohort", "choices: {}")
    study = tiny.run(include=RULES)
    assert flags(study)["I1"] == [T, T]

    prepare(tiny, "drop impossible labs")
    stale = study.status().stale
    assert stale["preparation step drop-impossible-labs"] == "new"
    assert "preparation step drop-impossible-labs" in stale["flags of I1"]
    assert not {"base cohort", "flags of I2"} & stale.keys()
    with caplog.at_level("DEBUG", "vtharness.sql"):
        caplog.clear()
        study = again(tiny, study)
    assert caplog.messages and not any("file:people" in one or "file:doses" in one for one in caplog.messages)
    assert flags(study)["I1"] == [T, None]

    with duckdb.connect() as db:
        for path in tiny.source.iterdir():
            db.execute(f"CREATE VIEW {path.stem} AS FROM read_csv('{path}', all_varchar = true)")
        printed = db.sql(study.sql("duckdb", product="eligibility")).to_arrow_table()
    assert sorted(zip(*(printed[name].to_pylist() for name in ("patient_id", "eligible")), strict=True)) == [
        ("1", T),
        ("2", F),
    ]

    before = {path.name: path.read_bytes() for path in study.export(tmp_path / "before")}
    prepare(tiny, None)
    assert "no longer reads through preparation step drop-impossible-labs" in study.status().stale.values()
    study.replay()
    prepare(tiny, "drop impossible labs")
    assert {path.name: path.read_bytes() for path in study.export(tmp_path / "after")} == before


@pytest.mark.parametrize(
    ("place", "fault"),
    [
        ("table: main.labs, column: tst", "the column tst in the table labs"),
        ("table: lab, column: test", "the table lab"),
    ],
)
def test_a_step_that_does_not_fit_the_source_stops_the_study(tiny, place, fault):
    tiny.enrol(1)
    tiny.add_skill("Preparation", f"steps: [{{name: old, step: map names, {place}, names: {{K: x}}}}]")
    with pytest.raises(InputError, match=f'"old" cannot run: the source lacks {fault}'):
        tiny.start(include=RULES[:1])


def test_sensitivity_shows_the_revisit_rate_under_each_same_day_rule(tiny):
    chance, zero, stays = random.Random(11), datetime(2020, 6, 1, 12), {}
    tiny.enrol(120)
    for patient in range(1, 121):
        starts = [zero - timedelta(hours=4)]
        starts += [zero + timedelta(hours=chance.randint(1, 9))] * (chance.random() < 0.4)
        starts += [zero + timedelta(days=chance.randint(3, 160))] * (chance.random() < 0.3)
        kinds = ("inpatient", "emergency")
        stays[patient] = [(one, one + timedelta(hours=chance.randint(1, 30)), chance.choice(kinds)) for one in starts]
        tiny.add(periods=[{"patient": patient, "began": "2019-01-01", "ended": "2022-01-01"}])
        for place, (began, ended, kind) in enumerate(stays[patient]):
            row = {"patient": patient, "stay": 10 * patient + place, "began": began, "ended": ended, "type": kind}
            tiny.add(admissions=[row])
    merge = "step: merge same day, table: admissions, id: stay, patient: patient, start: began, end: ended"
    ranks = "label: type, classes: [inpatient, emergency]"
    tiny.add_skill("Preparation", f"steps: [{{name: days, {merge}, rule: span, {ranks}}}]")
    study = tiny.start(outcomes=["90-day revisit rate"], accept_defaults=True)
    (asked,) = (one.question for one in study.revision.state.answered if "day 2" in one.text)
    study.answer({asked.id: "any admission after time zero"})

    def revisits(choose):
        def kept(own):
            return [
                one for day in {one[0].date() for one in own} for one in choose([s for s in own if s[0].date() == day])
            ]

        return sum(any(zero < one[0] <= zero + timedelta(days=90) for one in kept(own)) for own in stays.values())

    expected = {
        "as planned": revisits(lambda day: day[:1]),
        "same-day encounters left apart": revisits(lambda day: day),
        "keep the first": revisits(lambda day: day[:1]),
        "keep the last": revisits(lambda day: day[-1:]),
        "keep the longest": revisits(lambda day: [max(day, key=lambda one: one[1] - one[0])]),
        "keep the one of the highest class": revisits(lambda day: [max(day, key=lambda one: one[2] == "inpatient")]),
    }
    found = study.sensitivity()
    assert len(set(expected.values())) == 4
    assert expected == {
        one.change.removeprefix("of same-day encounters, "): sum(events for events, _ in one.events.values())
        for one in found.scenarios
        if one.kind in ("as planned", "other preparation")
    }
    assert f"{expected['keep the last']}/120 ({expected['keep the last'] / 120:.1%})" in estimates.sensitivity(found)
