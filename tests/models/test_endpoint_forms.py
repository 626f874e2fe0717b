"""A model's readings of outcomes and the analysis, against their words and against the built-in reading."""

import pytest
from scripted import before, decision_in, play, propose, right_reply, thing
from studies import document

from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Brief, Doubt, ReadTask
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.reasoners.model.conversation import Fault
from vtharness.reasoners.model.endpoint_forms import AnalysisForm, OutcomeForm
from vtharness.reasoners.model.endpoints import EndpointReader, agree
from vtharness.reasoners.model.readings import checked, passage_of

TYPED = BuiltinReasoner(Terminology(load_library([]).sections("Interpretation")))
DEATH, MORTALITY = thing("death", "death"), thing("death", "death", "mortality")
STROKE = thing("diagnosis", "stroke", "stroke", ("ICD10CM", "I63"))
CREATININE = thing("measurement", "creatinine")
AGE, SEX = {"name": "age", "logic": "age"}, {"name": "sex", "logic": "sex"}


def days(amount, **more):
    return {"amount": amount, "unit": "days", **more}


def read(part, words, fields):
    """The reading, and what a person would be asked to confirm."""
    task = ReadTask(part=part, words=words)
    form = (AnalysisForm if part == "analysis" else OutcomeForm).model_validate(propose(**fields)["reply"])
    passage = passage_of(task, form, TYPED.language)
    return checked(form, passage, {}, "", EndpointReader), passage.unverified


RIGHT = [
    (
        "outcome",
        "In-hospital mortality",
        {"things": [MORTALITY], "censoring": ["discharge"], "discharge_competes": True},
    ),
    ("analysis", "As-treated analysis", {"contrasts": ["as_treated"]}),
    ("analysis", "The secondary analysis was per protocol", {"contrasts": ["per_protocol"]}),
    (
        "outcome",
        "Secondary outcome: composite of stroke (ICD-10 I63) and death, from day 7 to day 90",
        {"things": [STROKE, DEATH], "start": days(7, kind="from"), "horizon": days(90)},
    ),
    (
        "outcome",
        "A rise in creatinine of at least 0.3 mg/dL within 48 hours, in the 7 days after time zero",
        {
            "tests": [
                {
                    "id": "a",
                    "kind": "rise",
                    "things": [CREATININE],
                    "limits": [{"op": ">=", "value": 0.3, "unit": "mg/dL"}],
                    "span": {"amount": 48, "unit": "hours"},
                }
            ],
            "logic": "a",
            "horizon": days(7),
        },
    ),
    (
        "follow_up",
        "Patients are censored at discontinuation, with a 30-day grace period, or at switching.",
        {"censoring": ["stopping", "switching"], "grace": days(30)},
    ),
    (
        "analysis",
        "Stabilised IPTW, truncated at the 1st and 99th percentiles, in a Cox model with 95% confidence intervals",
        {"adjustment": "weighting", "model": "cox", "truncate_percentiles": [1, 99]},
    ),
    (
        "analysis",
        "1:2 propensity score matching with a caliper of 0.2 SD; standardised differences below 0.1",
        {"adjustment": "matching", "ratio": 2, "caliper": 0.2},
    ),
    ("analysis", "Stratification by propensity score quintiles", {"adjustment": "strata", "strata": 5}),
    ("analysis", "Intention-to-treat and per-protocol", {"contrasts": ["intention_to_treat", "per_protocol"]}),
    (
        "analysis",
        "Covariates: age, sex, calendar year and most recent creatinine in the 7 days before time zero",
        {
            "tests": [{"id": "a", "kind": "most_recent", "things": [CREATININE], "window": before(7, "days")}],
            "covariates": [AGE, SEX, {"name": "year", "logic": "calendar_year"}, {"name": "creatinine", "logic": "a"}],
        },
    ),
    (
        "analysis",
        "Subgroups: with and without stroke (ICD-10 I63)",
        {
            "tests": [{"id": "a", "kind": "exists", "things": [STROKE]}],
            "subgroups": [{"name": "with stroke", "logic": "a"}, {"name": "without stroke", "logic": "not a"}],
        },
    ),
]


@pytest.mark.parametrize(("part", "words", "fields"), RIGHT)
def test_a_right_form_troubles_nobody_and_agrees_with_the_built_in_reading(part, words, fields):
    reading, unverified = read(part, words, fields)
    second = TYPED.propose(Brief(ReadTask(part=part, words=words), ()))
    assert not unverified and not isinstance(second, Doubt)
    assert agree(reading, second, TYPED.language.terminology)


def test_readings_of_different_passages_do_not_agree():
    for is_analysis in (False, True):
        readings = [read(*one)[0] for one in RIGHT if (one[0] == "analysis") == is_analysis]
        terms = TYPED.language.terminology
        assert all(agree(one, other, terms) == (one is other) for one in readings for other in readings)


@pytest.mark.parametrize(
    ("part", "words", "fields", "fault"),
    [
        ("outcome", "Cardiovascular death", {"things": [DEATH]}, "cause of death"),
        ("outcome", "Death from day 7 to day 90", {"things": [DEATH], "horizon": days(90)}, '"7"'),
        ("analysis", "TMLE adjusted for age", {"adjustment": "weighting", "covariates": [AGE]}, "targeted"),
        ("analysis", "A sensitivity analysis used matching", {"adjustment": "matching"}, "secondary analysis"),
        ("analysis", "A Cox model with 90% intervals", {"model": "cox"}, "other than 95%"),
        ("analysis", "Adjusted for age and sex", {"covariates": [AGE]}, "names sex"),
        ("analysis", "Matching with a caliper of 0.1", {"adjustment": "matching"}, '"0.1"'),
        ("analysis", "Overlap weights and a caliper of 0.1", {"adjustment": "overlap", "caliper": 0.1}, "together"),
    ],
)
def test_what_the_words_contradict_is_sent_back(part, words, fields, fault):
    with pytest.raises(Fault, match=fault):
        read(part, words, fields)


@pytest.mark.parametrize(
    ("part", "words", "fields", "doubt"),
    [
        ("outcome", "In-hospital mortality", {"things": [MORTALITY]}, "does not censor at discharge"),
        ("outcome", "Death in hospital", {"things": [DEATH], "censoring": ["discharge"]}, "cannot happen"),
        ("follow_up", "Censored at discharge", {"censoring": ["discharge"], "discharge_competes": True}, "compete"),
        ("outcome", "Death", {"things": [DEATH], "censoring": ["switching"]}, "it censors at"),
        ("outcome", "Stroke (ICD-10 I63) or death", {"things": [STROKE]}, "no use of death"),
        ("outcome", "Stroke (ICD-10 I63) and death", {"things": [STROKE, DEATH]}, "several outcomes"),
        ("outcome", "Death", {"things": [DEATH], "role": "negative_control"}, "calls the outcome"),
        ("outcome", "Cardiovascular death", {"things": [DEATH], "left_out": ["Cardiovascular"]}, "leaves out"),
        ("analysis", "Overlap weights", {"adjustment": "weighting"}, 'does not follow "overlap weights"'),
        ("analysis", "A per-protocol Cox model", {"model": "cox"}, 'does not follow "per protocol"'),
        ("analysis", "A Cox model", {"model": "cox", "adjustment": "matching"}, "it chooses matching"),
        ("analysis", "Adjusted for age, frailty and sex", {"covariates": [AGE, SEX]}, '"frailty"'),
        ("analysis", "Adjusted for age", {"covariates": [AGE, SEX]}, "it adds sex"),
    ],
)
def test_what_the_words_do_not_show_goes_to_a_person(part, words, fields, doubt):
    assert doubt in "; ".join(read(part, words, fields)[1])


@pytest.mark.slow
def test_an_outside_agents_analysis_reaches_the_plan(prose, tmp_path):
    words = "The groups are made alike in age and sex by overlap weights."
    study = prose.run(
        tmp_path / "played",
        f"{document((), ())}\n## Outcome\nDeath within 30 days\n",
        reasoner="external",
        accept_defaults=True,
    )
    replies = {words: propose(adjustment="overlap", covariates=[AGE, SEX]), "observation_period": propose(bindings=[])}

    def reply(brief):
        return replies.get(decision_in(brief)) or right_reply(brief)

    play(study, reply=reply)
    study.revise("analysis", words)
    play(study, reply=reply)
    plan = study.contracts().analysis
    assert (plan.variants["primary"].adjustment, [one.text for one in plan.covariates]) == ("overlap", ["age", "sex"])
