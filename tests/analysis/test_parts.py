"""Outcomes of several parts, first and prior outcomes, and eras of treatment, from the contract to the products."""

import pytest
from analysis.random_outcomes import days, on_day
from analysis.test_follow_up import followed, observed, on
from tiny import DRUGS, answer, question, report, rows

from vtharness import Study
from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH, Code, Concept
from vtharness.contracts.endpoints import Censoring, Outcome
from vtharness.contracts.protocol import Arm, AtEvent, FirstUse, Protocol
from vtharness.contracts.time import BEFORE, Window

CODES = {"bleeding": "K92.2", "stroke": "I63"}
PRIOR, FREE = (None, "prior outcome"), (30, "horizon")


def diagnosis(name, **fields):
    concept = Concept(domain="diagnosis", name=name, codes=(Code(system="ICD10CM", code=CODES.get(name, name)),))
    return rules.Exists(events=rules.Events(concepts=(concept,), **fields))


def given(name, **fields):
    return rules.Exists(
        events=rules.Events(concepts=(Concept(domain="drug", name=name),), records=("given",), **fields)
    )


def coded(site, **days_by_name):
    """By diagnosis: {patient: days}."""
    for name, patients in days_by_name.items():
        found = [(patient, day) for patient, listed in patients.items() for day in listed]
        site.add(diagnoses=[{"patient": patient, "time": on(day), "code": CODES[name]} for patient, day in found])


def started(site, *outcomes, time_zero=None):
    """Each outcome is a rule, or the fields of an `Outcome`."""
    stated = [{"horizon": days(30)} | (one if isinstance(one, dict) else {"rule": one}) for one in outcomes]
    protocol = Protocol(
        arms=tuple(Arm(name=name, events=given(name).events) for name in DRUGS),
        time_zero=time_zero or FirstUse(),
        outcomes=tuple(Outcome(id=f"O{place}", **one) for place, one in enumerate(stated, start=1)),
    )
    (path := site.folder / "protocol.json").write_text(protocol.model_dump_json(), encoding="utf-8")
    tables = {name: columns.split() for name, columns in site.schema.items()}
    stored = {
        name: (cells, [list(map(row.get, cells)) for row in site.tables.get(name, [])])
        for name, cells in tables.items()
    }
    source = site.engine(stored, site.folder / "source")
    return Study.run(path, source=source, out=site.folder / "study", skills=site.skills)


def parts(study, outcome="O1"):
    return [part for name, _, part in sorted(rows(study, "follow_up", "outcome_id patient_id part")) if name == outcome]


def test_a_composite_names_its_part_and_a_first_ever_part_bars_only_itself(tiny):
    observed(tiny, *[99] * 6)
    coded(tiny, stroke={1: [5], 2: [-9, 4], 3: [-9], 4: [7], 5: [0]}, bleeding={2: [8], 4: [7], 5: [-3, 2, 20]})
    tiny.add(deaths=[{"patient": 1, "time": on(5, 6)}, {"patient": 3, "time": on(9)}])
    first_stroke, death = diagnosis("stroke", first_ever=True), rules.Exists(events=rules.Events(concepts=(DEATH,)))
    study = started(
        tiny,
        rules.AnyOf(rules=(diagnosis("bleeding"), first_stroke, death)),
        first_stroke,
        {"rule": first_stroke, "start": on_day(6)},
        diagnosis("bleeding", after_gap=days(14)),
    )
    assert followed(study) == [(5, "outcome"), (8, "outcome"), (9, "outcome"), (7, "outcome"), (2, "outcome"), FREE]
    assert parts(study) == ["stroke", "bleeding", "death", "bleeding", "bleeding", None]
    assert followed(study, "O2") == [(5, "outcome"), PRIOR, PRIOR, (7, "outcome"), PRIOR, FREE]
    assert followed(study, "O3") == [PRIOR, PRIOR, PRIOR, (2, "outcome"), PRIOR, (25, "horizon")]
    assert followed(study, "O4")[4] == (20, "outcome")
    assert parts(study, "O2") == [None] * 6
    assert [part for _, part in sorted(rows(study, "analysis", "patient_id part"))] == parts(study)
    said = report(study)
    assert "enoxaparin: bleeding 1; death 1; stroke 1" in said and "Never at risk: 3 (prior outcome 3)" in said
    assert "stays at risk of the other parts" in said
    assert {("O2", "enoxaparin", 1), ("O2", "heparin", 2)} < set(rows(study, "estimates", "outcome_id arm n_patients"))


def test_a_prior_outcome_leaves_a_patient_out_of_that_outcome_alone_and_the_gap_is_one_question(tiny):
    observed(tiny, 99, 99, 99)
    coded(tiny, bleeding={1: [-400, 12], 2: [3, 12], 3: [-5]}, stroke={1: [3]})
    late = {"start": on_day(8), "prior": Window(start=on_day(-365), end=BEFORE.end)}
    study = started(tiny, {"rule": diagnosis("bleeding")} | late, {"rule": diagnosis("stroke")} | late)
    asked, free = question(study), (23, "horizon")
    study.answer({asked.id: asked.default})
    assert [followed(study), followed(study, "O2")] == [[(5, "outcome"), PRIOR, PRIOR], [PRIOR, free, free]]
    study.answer({asked.id: "they stay at risk"})
    assert [followed(study), followed(study, "O2")] == [[(5, "outcome"), (5, "outcome"), PRIOR], [free] * 3]


@pytest.mark.slow
def test_a_window_for_prior_outcomes_may_not_reach_into_follow_up(tiny):
    observed(tiny, 99, 99)
    coded(tiny, bleeding={1: [2]})
    study = started(tiny, {"rule": diagnosis("bleeding"), "prior": Window(end=on_day(5))})
    assert "must end by the start of risk" in question(study).text


def test_a_diagnosis_coded_at_discharge_confirms_what_another_part_dates(mimic):
    """1 is discharged after the horizon, 2 has no diagnosis, 3 has one only later, and 4 was treated only before."""
    mimic.enrol(4)
    stays = [(1, 1, -1, 40), (2, 2, -1, 9), (3, 3, -1, 9), (3, 33, 12, 14), (4, 4, -1, 9)]
    mimic.add(
        admissions=[{"subject_id": p, "hadm_id": s, "admittime": on(a), "dischtime": on(b)} for p, s, a, b in stays],
        diagnoses_icd=[{"subject_id": s % 10, "hadm_id": s, "icd_code": "K922", "icd_version": 10} for s in (1, 33, 4)],
    )
    for patient, day in ((1, 3), (2, 3), (3, 3), (4, -1)):
        mimic.dose(patient, "warfarin", on(day))
    both = {
        "rule": rules.AllOf(rules=(diagnosis("bleeding"), given("warfarin"))),
        "censoring": [Censoring(at="discharge")],
    }
    study = started(mimic, both, both | {"dated_by": 1})
    asked = question(study)
    assert (asked.about, asked.options, asked.default) == ("O1", ("warfarin", "the last of its parts"), "warfarin")
    answer(study, "warfarin")
    assert followed(study) == followed(study, "O2") == [(3, "outcome"), *[(9, "discharge")] * 3]
    assert "dated by part 2 (warfarin)" in report(study)


@pytest.mark.slow
def test_the_onset_of_diagnoses_is_one_question_and_negative_controls_raise_none(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions=[{"subject_id": 1, "hadm_id": 1, "admittime": on(-1), "dischtime": on(5)}],
        diagnoses_icd=[{"subject_id": 1, "hadm_id": 1, "icd_code": "K922", "icd_version": 10}],
    )
    controls = [{"rule": diagnosis(f"L{60 + place}"), "role": "negative_control"} for place in range(3)]
    study = started(mimic, diagnosis("bleeding"), *controls)
    assert question(study).topic == "onset"
    said = report(answer(study, "dated at discharge"))
    assert "3 negative controls" in said and "Control: O4, a diagnosis of L62 (ICD-10 L62)" in said


@pytest.mark.slow
def test_a_diagnosis_that_is_coded_after_the_icu_stay_can_be_counted_for_the_whole_admission(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions=[{"subject_id": p, "hadm_id": p, "admittime": on(-1), "dischtime": on(40)} for p in (1, 2)],
        icustays=[{"subject_id": p, "hadm_id": p, "stay_id": p, "intime": on(-1), "outtime": on(3)} for p in (1, 2)],
        diagnoses_icd=[{"subject_id": 1, "hadm_id": 1, "icd_code": "K922", "icd_version": 10}],
    )
    study = started(mimic, {"rule": diagnosis("bleeding"), "censoring": [Censoring(at="icu_discharge")]})
    asked = question(study)
    assert followed(answer(study, "anywhere in the index admission")) == [(40, "outcome"), (40, "discharge")]
    study.answer({asked.id: "count it, dated at discharge"})
    assert followed(study) == [(3, "ICU discharge")] * 2


def test_only_a_part_that_exists_dates_an_outcome():
    for rule in (diagnosis("stroke"), rules.AllOf(rules=(diagnosis("stroke"), diagnosis("bleeding")))):
        with pytest.raises(ValueError, match="one of several parts"):
            Outcome(id="O1", rule=rule, dated_by=2)


def test_treatment_ends_with_the_era_that_holds_the_assigning_event(tiny):
    """1 began long before, 2 starts after time zero, 3 had stopped by then, and 4 switches."""
    tiny.add(periods=[{"patient": patient, "began": "2019-01-01"} for patient in (1, 2, 3, 4)])
    coded(tiny, stroke={patient: [0] for patient in (1, 2, 3, 4)}, bleeding={1: [29]})
    doses = {1: (-20, -2, 1, 4, 9), 2: (-30, 2, 5), 3: (-5, 8), 4: (-1, 2, 5)}
    for patient, listed in doses.items():
        for day in listed:
            tiny.dose(patient, DRUGS[(patient - 1) % 2], on(day))
    tiny.dose(4, DRUGS[0], on(4))
    censoring = [Censoring(at="stopping", gap=days(3), grace=days(1)), Censoring(at="switching")]
    study = started(
        tiny,
        {"rule": diagnosis("bleeding"), "censoring": censoring},
        time_zero=AtEvent(anchor=diagnosis("stroke").events, assigned=Window(start=on_day(-7), end=on_day(2))),
    )
    assert followed(study) == [(5, "stopping"), (6, "stopping"), (None, "stopping"), (4, "switching")]
