"""What the passages about outcomes and the analysis leave open, alone or together, is asked."""

import pytest
from tiny import protocol, rows

from vtharness.contracts.endpoints import AnalysisReading, Covariate, OutcomeReading
from vtharness.contracts.outline import Entry
from vtharness.contracts.questions import Answer
from vtharness.contracts.rules import Age
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.selection import Selector
from vtharness.reasoners.briefs import ReadTask
from vtharness.roles.endpoints import read_endpoints
from vtharness.roles.loop import Loop, Subject
from vtharness.study.check import _Forgetful
from vtharness.study.site import builtin_for

LIBRARY = load_library([])
REASONER, SELECTOR = builtin_for(LIBRARY.sections("Interpretation")), Selector(LIBRARY, "staged")
DIABETES, DEATH = "diabetes (ICD-10 E11)", "Death within 90 days"
FIRST = "count the first event after time zero, whatever the history"
ITT, TREATED, PP = "intention_to_treat", "as_treated", "per_protocol"


def joined(outcome=(DEATH,), follow_up=(), analysis=(), choose=None, amend=lambda reading: reading):
    """The reading, and the answers given: the defaults, but for the option `choose`."""
    parts = {"outcome": ("O", outcome), "follow_up": ("follow_up", follow_up), "analysis": ("analysis", analysis)}
    entries = [
        Entry(id=f"{prefix}{place}", part=part, written=text)
        for part, (prefix, texts) in parts.items()
        for place, text in enumerate(texts, start=1)
    ]

    def run(answers):
        loop, subjects = Loop(REASONER, SELECTOR, None, _Forgetful(), answers, accept_defaults=True), {}

        def decide(entry, expected, *_):
            subjects[entry.id] = Subject(loop, "Interpretation", entry.id, entry.words)
            return amend(subjects[entry.id].decide(ReadTask(part=entry.part, words=entry.words), expected))

        found = read_endpoints(entries, decide, subjects)
        assert not any(one.questions for one in subjects.values())
        return found, [answer for one in subjects.values() for answer in one.answers]

    found, given = run({})
    if choose:
        (asked,) = [one.question for one in given if choose in one.question.options]
        found, given = run({asked.id: Answer(question=asked, text=choose)})
    return found, given


@pytest.mark.parametrize(
    ("passages", "default", "said"),
    [
        *(
            ({"outcome": [f"{word} {DIABETES}"]}, FIRST, "add an exclusion")
            for word in ("Incident", "New-onset", "New", "Newly diagnosed", "Development of")
        ),
        ({"outcome": [f"Death or incident {DIABETES}"]}, FIRST, '"incident"'),
        ({"outcome": ["Initiation of insulin within 1 year"]}, FIRST, '"initiation"'),
        ({"outcome": ["Insulin initiation within 1 year"]}, FIRST, '"initiation"'),
        ({"outcome": ["Recurrent stroke (ICD-10 I63)"]}, FIRST, "add an inclusion"),
        ({"outcome": ["Rate of hospital admission"]}, "count only each patient's first event", "every event"),
        ({"outcome": ["Readmission within 30 days"]}, "admissions from day 2 on", "emergency room"),
        ({"outcome": [f"{DIABETES} from the index date"]}, "only events after time zero count", "that date"),
        ({"follow_up": ["Follow-up began on day 30.", "Follow-up lasted 120 days."]}, "make no estimate", "length"),
        ({"outcome": ["Death within 30 days"], "follow_up": ["From day 30."]}, "set it aside", "no later than"),
        ({"analysis": ["In a sensitivity analysis we used TMLE."]}, "set it aside", "sensitivity"),
        ({"analysis": ["Analyses were stratified by sex."]}, "subgroups by sex", "strata"),
        ({"analysis": ["Intervals used model-based standard errors."]}, "make no estimate", "robust"),
        ({"analysis": ["Per protocol.", "The secondary analysis was per protocol."]}, "make no estimate", "alone"),
    ],
)
def test_it_is_asked_with_this_default(passages, default, said):
    (given,) = joined(**passages)[1]
    assert given.text == default and said in given.question.text


@pytest.mark.parametrize(
    "passages",
    [
        {"outcome": [f"Time to first {DIABETES} within 30 days of treatment initiation"]},
        {"outcome": ["Death from the index date"]},
        {"outcome": [f"First-ever {DIABETES}"]},
        {"analysis": ["Proportional hazards were checked with Schoenfeld residuals."]},
        {"outcome": ["Readmission from day 7 to day 30"]},
        {"follow_up": ["Follow-up began at time zero and ended at 90 days."]},
        {"follow_up": ["Follow-up began on day 1.", "Follow-up lasted 90 days."]},
    ],
)
def test_what_is_clear_is_not_asked(passages):
    found, given = joined(**passages)
    assert found.outcomes and not given


def test_an_answer_counts_the_events_of_the_index_date():
    passages = {"outcome": [DIABETES], "follow_up": ["Follow-up began on the index date and ended at 30 days."]}
    assert joined(**passages)[0].outcomes[0].start is None
    start = joined(**passages, choose="events on that date count too")[0].outcomes[0].start
    assert (start.offset.amount, start.inclusive) == (0, True)


def test_survival_says_that_its_risk_is_of_death():
    assert joined(["Survival at 90 days."])[0].outcomes[0].text.endswith("90 days (estimated as the risk of death)")


@pytest.mark.parametrize(
    ("analysis", "contrasts", "censoring"),
    [
        (["As-treated analysis."], (TREATED,), []),
        (["Intention-to-treat and as-treated analyses, with a 30-day grace period."], (ITT, TREATED), [30, None]),
        (["The secondary analysis was per protocol, with a 30-day grace period."], (ITT, PP), [30, None]),
        (["Per protocol, censored at discontinuation, with a 30-day grace period."], (PP,), [30]),
        (["The secondary analysis was per protocol.", "As-treated analysis."], (TREATED, PP), []),
        (["A sensitivity analysis was as treated, with a 60-day grace period.", "As treated."], (TREATED,), []),
        (["Patients were censored at switching.", "A secondary analysis was per protocol."], (TREATED, PP), [None]),
    ],
)
def test_a_secondary_contrast_leaves_the_primary_one(analysis, contrasts, censoring):
    found = joined(analysis=analysis)[0]
    assert (found.analysis.contrasts, found.analysis.not_followed) == (contrasts, ())
    assert [one.grace and one.grace.amount for one in found.outcomes[0].censoring] == censoring


def test_what_is_set_aside_is_on_the_record_and_leaves_the_rest():
    analysis = ["Overlap weights, with a log-rank test.", "A sensitivity analysis adjusted for age by matching."]
    found = joined(analysis=analysis)[0]
    assert (found.analysis.adjustment, found.analysis.covariates, found.analysis.not_followed) == ("overlap", (), ())
    assert found.set_aside == ["log-rank test", analysis[1]]


def test_what_is_said_of_extra_output_alone_does_not_change_the_method():
    assert not joined(analysis=["Incidence rates were adjusted for age."])[0].analysis.covariates


def test_an_outcome_on_treatment_clashes_with_intention_to_treat_alone():
    passages = {"outcome": ["Death while on treatment"], "analysis": ["Intention-to-treat."]}
    found, (given,) = joined(**passages)
    assert given.question.about == "O1" and len(found.outcomes[0].censoring) == 2
    assert not joined(**passages, choose="ignore stopping and switching")[0].outcomes[0].censoring


def test_discharge_competes_only_for_the_outcome_that_is_in_hospital():
    found = joined(["In-hospital mortality", DEATH], ["Censored at discharge."])[0]
    assert [one.censoring[0].competes for one in found.outcomes] == [True, False]


def test_covariates_in_an_outcomes_passage_reach_the_planner():
    def with_age(reading: OutcomeReading):
        return reading.model_copy(update={"analysis": AnalysisReading(covariates=(Covariate(name="age", rule=Age()),))})

    assert [one.name for one in joined(amend=with_age)[0].passages["O1"].covariates] == ["age"]


@pytest.mark.parametrize(
    ("outcomes", "roles"),
    [
        (["Cardiovascular death", DEATH], ["secondary"]),
        ([DEATH, "Cardiovascular death was the primary outcome"], ["secondary"]),
        ([DEATH, "Cardiovascular death"], [None]),
        (["Safety outcome: fatal stroke", DEATH], [None]),
        (["Cardiovascular death", f"Primary outcome: {DEATH}", DIABETES], ["primary", None]),
    ],
)
def test_no_outcome_takes_the_place_of_an_unread_primary_one(outcomes, roles):
    assert [one.role for one in joined(outcomes)[0].outcomes] == roles


def test_an_admission_just_after_the_first_dose_is_no_readmission_and_an_early_death_still_counts(tiny):
    tiny.enrol(3)
    tiny.add(
        periods=[{"patient": patient, "began": "2019-01-01", "ended": "2022-01-01"} for patient in (1, 2, 3)],
        deaths="patient | time\n3 | 2020-06-02 12:00",
        admissions="""patient | stay | began | ended
            1 | 1 | 2020-06-01 15:00 | 2020-06-05 00:00
            2 | 2 | 2020-06-01 15:00 | 2020-06-05 00:00
            2 | 3 | 2020-06-11 15:00 | 2020-06-15 00:00""",
    )
    study = tiny.start(protocol(outcomes=["Death or readmission within 30 days"]), accept_defaults=True)
    found = rows(study, "follow_up", "days event")
    assert sorted(found) == [(1, True), (10, True), (30, False)]
