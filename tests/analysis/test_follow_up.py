"""Tiny tables, one outcome at a time, and for each patient the days at risk and why they ended."""

from datetime import datetime, timedelta

import pytest
from tiny import TIME_ZERO, answer, protocol, question, report, rows

BLEED = "Bleeding (ICD-10 K92.2)"


def on(day, hour=12):
    return f"{datetime.fromisoformat(TIME_ZERO[:10]) + timedelta(days=day, hours=hour):%Y-%m-%d %H:%M}"


def observed(site, *last_days):
    """Enrols a patient for each last day of observation. None is still open."""
    site.enrol(len(last_days))
    for patient, day in enumerate(last_days, start=1):
        site.add(periods=[{"patient": patient, "began": "2019-01-01", "ended": None if day is None else on(day)[:10]}])


def bleeds(site, **days):
    site.add(diagnoses=[{"patient": name[1:], "time": at, "code": "K92.2"} for name, at in days.items()])


def followed(study, outcome="O1", variant="primary"):
    """For patients 1, 2, ...: (days, reason). The days are None for one who was never at risk."""
    found = rows(study, "follow_up", "variant outcome_id patient_id days ended_by event")
    assert all(event == (None if days is None else reason == "outcome") for *_, days, reason, event in found)
    return [row[3:5] for row in sorted(found, key=lambda row: int(row[2])) if row[:2] == (variant, outcome)]


def test_it_ends_at_the_earliest_of_the_outcome_death_observation_and_the_horizon(tiny):
    observed(tiny, 99, 99, 20, 99, 99, 99, 99, 0, None)
    bleeds(tiny, p1=on(10), p2=on(31, 0), p3=on(21), p5=on(30, 23), p6=on(7, 20), p7=on(0))
    tiny.add(deaths=[{"patient": 4, "time": on(5)}, {"patient": 6, "time": on(7, 8)}])
    assert followed(tiny.run(outcomes=[f"{BLEED} within 30 days"])) == [
        *[(10, "outcome"), (30, "horizon"), (20, "end of observation"), (5, "death")],
        *[(30, "outcome"), (7, "outcome"), (30, "horizon"), (0, "end of observation"), (30, "horizon")],
    ]


def test_a_patient_who_is_not_observed_or_alive_at_time_zero_is_never_at_risk(tiny):
    observed(tiny, -1, 50, 50)
    tiny.enrol(4)
    bleeds(tiny, p1=on(3), p4=on(3))
    tiny.add(deaths=[{"patient": 2, "time": on(-2)}])
    study = tiny.run(outcomes=[f"{BLEED} within 30 days"])
    unobserved = (None, "end of observation")
    assert followed(study) == [unobserved, (None, "death"), (30, "horizon"), unobserved]
    assert "Never at risk: 3" in report(study)


def test_with_no_horizon_open_observation_ends_where_the_records_do(tiny):
    observed(tiny, None, 40, None)
    bleeds(tiny, p3=on(60))
    expected = [(60, "end of observation"), (40, "end of observation"), (60, "outcome")]
    assert followed(tiny.run(outcomes=[BLEED])) == expected


def test_each_outcome_has_its_own_risk_window(tiny):
    observed(tiny, 400, 400, 6, 400)
    bleeds(tiny, p1=on(6), p2=on(7, 0))
    bleeds(tiny, p1=on(20))
    study = tiny.run(
        outcomes=[f"{BLEED} from day 7 to day 90", f"{BLEED} within 6 months", f"{BLEED} within 160 hours"]
    )
    assert followed(study, "O1") == [(14, "outcome"), (1, "outcome"), (None, "end of observation"), (84, "horizon")]
    assert followed(study, "O2") == [(6, "outcome"), (7, "outcome"), (6, "end of observation"), (183, "horizon")]
    hours = [(round(24 * days), reason) for days, reason in followed(study, "O3")]
    assert hours == [(144, "outcome"), (156, "outcome"), (156, "end of observation"), (160, "horizon")]


def test_a_death_with_only_a_date_counts_on_the_day_of_time_zero_and_nothing_else_does(omop):
    omop.enrol(2)
    period = {"observation_period_start_date": "2020-01-01", "observation_period_end_date": "2020-12-31"}
    omop.add(
        observation_period=[{"person_id": patient, **period} for patient in (1, 2)],
        death="person_id | death_date\n1 | 2020-06-01",
    )
    omop.dose(2, "warfarin", on(0, 20))
    study = omop.run(outcomes=["Death or warfarin within 30 days"])
    assert followed(study) == [(0, "outcome"), (30, "horizon")]


def test_results_changes_counts_and_composites_are_dated_when_they_come_true(tiny):
    observed(tiny, 99, 99)
    levels = {-1: 1.0, 1: 1.4, 4: 1.5, 5: 1.8, 9: 2.1}
    tiny.add(labs=[{"patient": 1, "time": on(day), "test": "creatinine", "result": one} for day, one in levels.items()])
    for day in (2, 2, 8, 12):
        tiny.dose(1, "warfarin", on(day))
    bleeds(tiny, p1=on(11), p2=on(3))
    study = tiny.run(
        outcomes=[
            "Creatinine above 2 mg/dL within 30 days",
            "A rise in creatinine of at least 0.3 mg/dL within 48 hours, in the 30 days after time zero",
            "At least 2 doses of warfarin given in the 30 days after time zero",
            f"{BLEED} or creatinine above 2 mg/dL within 30 days",
            f"Both {BLEED} and creatinine above 2 mg/dL within 30 days",
        ]
    )
    free = (30, "horizon")
    assert [followed(study, f"O{place}") for place in range(1, 6)] == [
        *([(day, "outcome"), free] for day in (9, 5, 8)),
        [(9, "outcome"), (3, "outcome")],
        [(11, "outcome"), free],
    ]


def test_an_outcome_with_no_onset_is_binary_and_may_be_unknown(tiny):
    observed(tiny, 99, 99, 99, 5, 99)
    tiny.add(deaths=[{"patient": 5, "time": on(4)}])
    levels = [(1, 3, 3.0), (1, 20, 1.0), (2, 3, 1.0), (2, 20, 3.0), (2, 31, 1.0), (4, 3, 3.0), (5, 3, 3.0)]
    tiny.add(labs=[{"patient": p, "time": on(day), "test": "creatinine", "result": one} for p, day, one in levels])
    study = tiny.start(outcomes=["Most recent creatinine above 2 mg/dL in the 30 days after time zero"])
    asked, unknown = question(study), (None, "outcome unknown")
    for option, dead in zip(asked.options, [(4, "death"), (4, "outcome"), unknown], strict=True):
        study.answer({asked.id: option})
        assert followed(study) == [(30, "horizon"), (30, "outcome"), unknown, unknown, dead]
    assert {measure for (measure,) in rows(study, "estimates", "measure")} == {
        *("odds_ratio", "risk", "risk_difference", "risk_ratio")
    }


def test_discharge_censors(tiny):
    observed(tiny, 99, 99, 99, 99)
    stays = [(1, on(4)), (2, on(4)), (3, None)]
    tiny.add(admissions=[{"patient": p, "stay": p, "began": on(-1), "ended": end} for p, end in stays])
    tiny.add(deaths=[{"patient": 1, "time": on(4)}, {"patient": 2, "time": on(5)}])
    study = tiny.run(outcomes=["In-hospital mortality within 30 days"])
    assert followed(study) == [(4, "outcome"), (4, "discharge"), (30, "horizon"), (None, "discharge")]


def test_a_discharge_competes_even_where_it_is_the_last_that_the_records_show(mimic):
    mimic.enrol(4)
    stays = [(1, 9), (2, 9), (3, 2), (4, 2)]
    mimic.add(admissions=[{"subject_id": p, "hadm_id": p, "admittime": on(-1), "dischtime": on(b)} for p, b in stays])
    for patient in (1, 2):
        mimic.dose(patient, "warfarin", on(5))
    study = mimic.run(outcomes=["Warfarin given within 30 days, with discharge as a competing risk"])
    assert followed(study)[2:] == [(2, "discharge")] * 2
    assert [risk for measure, risk in rows(study, "estimates", "measure estimate") if measure == "risk"] == [0.5, 0.5]


def treated(site):
    """1 goes on to day 8, 2 has a gap, 3 switches on day 3, and 4 bleeds in the grace period."""
    observed(site, 99, 99, 99, 99)
    for patient, drug, days in ((1, "enoxaparin", (4, 8)), (2, "heparin", (1, 6, 7)), (3, "heparin", (3,))):
        for day in days:
            site.dose(patient, drug, on(day))
    bleeds(site, p1=on(20), p4=on(4))


def test_stopping_and_switching_censor(tiny):
    treated(tiny)
    study = tiny.run(outcomes=[f"{BLEED} within 30 days, censored at switching or stopping with a 4-day grace period"])
    assert followed(study) == [(12, "stopping"), (5, "stopping"), (3, "switching"), (4, "outcome")]


def test_with_both_contrasts_only_the_per_protocol_one_is_censored(tiny):
    treated(tiny)
    study = tiny.start(
        protocol(outcomes=[f"{BLEED} within 30 days"]) + "\n## Analysis\nIntention-to-treat and per-protocol.\n"
    )
    assert (question(study).topic, question(study).default) == ("grace", "2 days")
    answer(study, "7 days")
    assert followed(study) == [(20, "outcome"), (30, "horizon"), (30, "horizon"), (4, "outcome")]
    per_protocol = [(15, "stopping"), (14, "stopping"), (3, "switching"), (4, "outcome")]
    assert followed(study, variant="per_protocol") == per_protocol


def test_mimic_sees_deaths_for_a_year_after_the_last_discharge_and_the_rest_only_until_it(mimic):
    mimic.enrol(2)
    mimic.add(
        patients=f"subject_id | dod\n1 | {on(100)[:10]}",
        admissions=[{"subject_id": p, "hadm_id": p, "admittime": on(-1), "dischtime": on(5)} for p in (1, 2)],
    )
    outcomes = ["Death within 2 years", "Warfarin given within 30 days", "Warfarin given or death within 1 year"]
    study = mimic.start(outcomes=outcomes, accept_defaults=True)
    assert "observation of a composite" in [one.topic for one in study.questions(answered=True)]
    assert followed(study, "O3") == [(100, "outcome"), (365, "horizon")]
    assert "O2: follow-up ends at the last discharge" in report(study)
    assert followed(study, "O1") == [(100, "outcome"), (370, "end of observation")]
    assert followed(study, "O2") == [(5, "end of observation")] * 2


def test_a_diagnosis_coded_at_discharge_counts_as_answered(mimic):
    mimic.enrol(2)
    stays = [(1, 10, -1, 5), (1, 11, 15, 20)]
    mimic.add(
        admissions=[{"subject_id": p, "hadm_id": s, "admittime": on(a), "dischtime": on(b)} for p, s, a, b in stays],
        diagnoses_icd=[{"subject_id": 1, "hadm_id": one, "icd_code": "K922", "icd_version": 10} for one in (10, 11)],
    )
    study = mimic.start(outcomes=[f"{BLEED} within 30 days"], accept_defaults=True)
    asked = question(study)
    assert followed(answer(study, "later admissions"))[0] == (20, "outcome")
    study.answer({asked.id: "count it, dated at discharge"})
    assert followed(study)[0] == (5, "outcome")


def test_an_outcome_that_the_source_cannot_show_is_a_question_and_costs_no_product(tiny):
    observed(tiny, 99, 99)
    tiny.drop("diagnoses")
    study = tiny.start(outcomes=[f"{BLEED} within 30 days"])
    assert "diagnoses" in question(study).text
    answer(study, "set it aside")
    assert len(rows(study, "eligibility", "eligible")) == 2
    assert rows(study, "estimates", "estimate") == []
    assert "O1, outcome (not computed)" in report(study)


def test_a_death_before_a_later_start_is_never_at_risk_and_risks_count_from_time_zero(tiny):
    observed(tiny, 99, 99, 99, 99, 99)
    tiny.add(deaths=[{"patient": 1, "time": on(0, 20)}, {"patient": 2, "time": on(9)}])
    study = tiny.run(outcomes=["Death from day 1 to day 30", "Death from day 7 to day 30"])
    assert followed(study, "O1")[:2] == [(None, "death"), (9, "outcome")]
    found = rows(study, "estimates", "outcome_id measure arm risk_day estimate person_days")
    assert ("O2", "risk", "Heparin", 30, 0.5, 3 + 24) in found


def test_an_old_stay_with_no_end_does_not_keep_observation_open(mimic):
    mimic.enrol(2)
    stays = [(1, 1, -50, None), (1, 2, -1, on(5)), (2, 3, -1, None)]
    mimic.add(admissions=[{"subject_id": p, "hadm_id": s, "admittime": on(a), "dischtime": b} for p, s, a, b in stays])
    assert followed(mimic.run(outcomes=["Warfarin given within 30 days"])) == [
        (5, "end of observation"),
        (30, "horizon"),
    ]


def test_a_hazard_ratio_uses_the_days_of_each_patients_own_month(tiny):
    """Enoxaparin starts in February, so nobody on it is at risk when the heparin patient dies on day 30."""
    starts = {"enoxaparin": datetime(2021, 2, 1), "heparin": datetime(2021, 3, 1)}
    deaths = [("enoxaparin", 5), ("heparin", 5), ("heparin", 30), *[("enoxaparin", None)] * 2, ("heparin", None)]
    for patient, (drug, day) in enumerate(deaths, start=1):
        tiny.dose(patient, drug, starts[drug])
        tiny.add(periods=[{"patient": patient, "began": "2019-01-01"}])
        tiny.add(deaths=[{"patient": patient, "time": starts[drug] + timedelta(days=day)}] if day else [])
    found = rows(tiny.run(outcomes=["Death within 1 month"]), "estimates", "measure estimate")
    assert [value for measure, value in found if measure in ("hazard_ratio", "risk")] == pytest.approx(
        [1, 1 / 3, 2 / 3]
    )
