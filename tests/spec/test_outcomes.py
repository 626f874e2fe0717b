"""Follow-up: outcomes are read into the contract."""

import pytest
from tiny import answer, protocol, question, rows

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


def started(tiny, outcomes=("Death within 30 days",), accept_defaults=False, **sections):
    if not tiny.runs:
        tiny.enrol(2)
        tiny.add(
            people="patient | born | sex\n1 | 1950-01-01 | F\n2 | 1960-01-01 | M",
            periods="patient | began | ended\n1 | 2019-01-01 | 2022-01-01\n2 | 2019-01-01 | 2022-01-01",
            deaths="patient | time\n1 | 2020-06-10 12:00",
            admissions="patient | stay | began | ended\n1 | 1 | 2020-05-30 00:00 | 2020-06-20 00:00",
        )
    more = "".join(f"\n## {title.replace('_', '-').title()}\n{text}\n" for title, text in sections.items())
    return tiny.start(protocol(outcomes=outcomes) + more, accept_defaults=accept_defaults)


def days(amount):
    return Duration(amount=amount, unit="days")


def test_follow_up_holds_for_every_outcome_that_does_not_say_otherwise(tiny):
    outcomes = ["Death", "In-hospital mortality from day 2 to day 10", "Secondary outcome: death"]
    follow_up = (
        "From day 1 until the primary outcome or day 90. Patients are censored at switching. "
        "For secondary outcomes, follow-up is 60 days."
    )
    read = started(tiny, outcomes, follow_up=follow_up).contracts().protocol.outcomes
    assert [(one.start.offset, one.horizon, [end.at for end in one.censoring]) for one in read] == [
        (days(1), days(90), ["switching"]),
        (days(2), days(10), ["switching", "discharge"]),
        (days(1), days(60), ["switching"]),
    ]


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        ({"analysis": "We will use TMLE."}, "targeted maximum likelihood"),
        ({"analysis": "Overlap weights. Propensity score matching."}, "contradicts earlier words"),
        ({"analysis": "Covariates: age and frailty."}, 'The covariate "frailty"'),
        ({"analysis": "A Cox model for stroke."}, "none of the outcomes"),
        ({"outcomes": ["Death. Patients are followed until transplantation."]}, '"transplantation" ends'),
        ({"follow_up": "Until death, transplantation or day 30."}, '"transplantation" ends follow-up'),
        ({"follow_up": "Censored at switching.", "analysis": "Intention to treat."}, "ignores stopping"),
    ],
)
def test_what_cannot_be_followed_leaves_the_products_and_no_estimate_by_default(tiny, sections, said):
    study = started(tiny, accept_defaults=True, **sections)
    (given,) = [one for one in study.revision.state.answered if said in one.question.text]
    assert given.text == "make no estimate" and "set it aside" in given.question.options
    assert study.contracts().protocol.analysis.not_followed and not study.contracts().analysis.outcomes
    assert len(rows(study, "eligibility", "patient_id")) == 2


def test_a_method_that_is_set_aside_leaves_the_rest(tiny):
    study = answer(started(tiny, analysis="We will use TMLE. Breslow ties."), "set it aside")
    read = study.contracts().protocol
    assert (read.set_aside, read.analysis.ties) == (("We will use TMLE.",), "breslow")
    assert study.contracts().analysis.outcomes


def test_a_secondary_outcome_does_not_pass_for_an_unread_primary_one(tiny):
    study = started(tiny, ["Cardiovascular death within 30 days", "Death within 30 days"], accept_defaults=True)
    assert [(one.id, one.role) for one in study.contracts().protocol.outcomes] == [("O2", "secondary")]


def test_passages_add_up_and_what_is_only_implied_gives_way(tiny):
    analysis = (
        "Kaplan-Meier curves. A weighted Cox model. Overlap weights. Propensity score from age. "
        "Covariates: age, sex and number of admissions. Covariates are measured in the 90 days before time zero."
    )
    read = started(tiny, analysis=analysis).contracts().protocol.analysis
    assert (read.model, read.adjustment, read.death) == ("cox", "overlap", "censored")
    assert [one.name for one in read.covariates] == ["age", "sex", "number of admissions"]
    assert read.covariates[2].rule.events.window.start.offset == days(-90)


def test_a_revision_adds_a_passage_or_rewords_one(tiny):
    def method():
        read = study.contracts().protocol.analysis
        return read.adjustment, read.ties, [one.name for one in read.covariates]

    study = started(tiny, accept_defaults=True, analysis="Unadjusted Cox model with Breslow ties.")
    study.revise("analysis", "Adjust for age and sex")
    assert question(study).default is None
    answer(study, "replace the earlier words")
    assert method() == (None, "breslow", ["age", "sex"])
    study.revise("analysis1", "Overlap weights")
    assert method() == ("overlap", None, ["age", "sex"])


def test_risks_are_only_given_at_a_horizon_and_no_outcome_outlasts_follow_up_unasked(tiny):
    study = started(
        tiny, ["Death", "Death within 1 year"], follow_up="90 days.", analysis="Risk difference at 14 days."
    )
    asked = {one.about: one for one in study.questions()}
    assert {name: one.default for name, one in asked.items()} == {
        "O2": "the outcome's own horizon",
        "analysis1": "make no estimate",
    }
    study.answer({one.id: one.options[1] for one in asked.values()})
    assert [one.outcome.horizon for one in study.contracts().analysis.outcomes] == [days(90), days(90)]


def test_names_take_the_shipped_codes_when_asked_or_those_of_an_outcome(tiny):
    analysis = "Covariates: hypertension, and gastrointestinal bleeding in the year before time zero."
    tiny.add(diagnoses="patient | code\n1 | K92.2\n2 | I10")
    study = started(tiny, [BLEEDING], analysis=analysis, follow_up="Until gastrointestinal bleeding or death.")
    assert question(study).options[1:] == ("leave it out", "make no estimate", "set it aside")
    study.answer({question(study).id: question(study).options[0]})
    read = study.contracts().protocol.analysis.covariates
    assert [one.rule.events.concepts[0].codes[0].first for one in read] == ["I10", "K922"]


def test_an_outcome_that_is_set_aside_stays_so_when_its_name_gets_codes_elsewhere(tiny):
    tiny.enrol(2)
    study = tiny.start(outcomes=["Stroke within 90 days", "Stroke within 30 days"])
    study.answer({"O2": "set it aside", "O1": "Stroke (ICD-10 I63) within 90 days"})
    while asked := study.questions():
        study.answer({one.id: one.default or one.options[0] for one in asked})
    assert [one.id for one in study.contracts().protocol.outcomes] == ["O1"]
