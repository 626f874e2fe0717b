"""Follow-up: outcomes are read into the contract."""

from tiny import question

from vtharness.contracts.concepts import DEATH
from vtharness.contracts.time import Duration

BLEEDING = "Gastrointestinal bleeding (ICD-10 K92.2) within 30 days"


def test_outcomes_are_read_into_the_contract(tiny):
    tiny.enrol(2)
    tiny.add(diagnoses="patient | code\n1 | K92.2")
    death, bleeding = tiny.run(outcomes=["Death from any cause within 90 days", BLEEDING]).contracts().protocol.outcomes
    assert (death.id, death.horizon) == ("O1", Duration(amount=90, unit="days"))
    assert death.rule.events.concepts == (DEATH,)
    assert (bleeding.id, bleeding.horizon) == ("O2", Duration(amount=30, unit="days"))
    assert [(code.system, code.first) for code in bleeding.rule.events.concepts[0].codes] == [("ICD10CM", "K922")]


def test_a_diagnosis_coded_at_discharge_is_a_question_with_no_default(mimic):
    mimic.enrol(2)
    mimic.add(
        admissions="subject_id | hadm_id | admittime | dischtime\n1 | 10 | 2020-05-30 00:00 | 2020-06-05 00:00",
        diagnoses_icd="subject_id | hadm_id | icd_code | icd_version\n1 | 10 | K922 | 10",
    )
    asked = question(mimic.start(outcomes=[BLEEDING], accept_defaults=True))
    assert (asked.about, asked.default) == ("O1", None)
