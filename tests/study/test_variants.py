"""A named variant gives what the study would if it were rewritten so, and reads nothing twice."""

import pytest

from vtharness.contracts import variant_words
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import Analysis, Censoring, Covariate, Outcome, RiskWindow
from vtharness.contracts.errors import InputError
from vtharness.contracts.generated import Family, Generated
from vtharness.contracts.outline import Script
from vtharness.contracts.protocol import Arm, FirstUse, Landmark, Variant
from vtharness.contracts.rules import Compare, Events, Exists
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Window
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.scores import score
from vtharness.reasoners.briefs import Brief, Doubt, ReadTask, Setting
from vtharness.roles.endpoints import Endpoints
from vtharness.roles.reading import Reading
from vtharness.roles.variants import varied
from vtharness.sources.duck import DuckEngine
from vtharness.study.site import builtin_for
from vtharness.study.study import Study
from vtharness.synth.demo import write_hospital

PROTOCOL = """# Early prophylaxis
## Treatment strategies
- Enoxaparin: a dose of enoxaparin is {record}
- Heparin: a dose of heparin is {record}
## Time zero
{hours} hours after the first hospital admission.
## Inclusion criteria
1. Aged 40 or older
## Exclusion criteria
1. Any platelet count below 100 x 10^9/L in the first {hours} hours after hospital admission
{more}
## Outcome
Death from any cause within {days} days.
## Analysis
Cox model with {method}.

Covariates: age; most recent creatinine in the {hours} hours before time zero.
"""
STUDY = {"record": "given", "hours": 48, "more": "", "days": 365, "method": "inverse probability of treatment weights"}
LIVER = "a history of liver disease (ICD-10 K70-K77)"
VARIANTS = {
    "Early": ("the landmark is at 24 hours", {"hours": 24}),
    "Orders": ("arms by orders instead of administrations", {"record": "ordered"}),
    "Short": ("follow-up ends at 90 days", {"days": 90}),
    "Matched": ("1:1 propensity score matching", {"method": "1:1 propensity score matching"}),
    "Healthy liver": (f"exclude patients with {LIVER}", {"more": f"2. {LIVER}"}),
}


def run(folder, name, variants=(), accept_defaults=True, **changes):
    listed = "".join(f"- {line}\n" for line in variants)
    text = PROTOCOL.format(**STUDY | changes) + f"\n## Sensitivity analyses\n{listed}" * bool(variants)
    (folder / f"{name}.md").write_text(text)
    return Study.run(
        folder / f"{name}.md",
        source=folder / "hospital",
        out=folder / name,
        skills=["demo-hospital"],
        accept_defaults=accept_defaults,
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("variants")
    write_hospital(made / "hospital", 500)
    return made


@pytest.fixture(scope="module")
def study(folder):
    return run(folder, "all", [f"{name}: {words}" for name, (words, _) in VARIANTS.items()])


def rows(study, table, variant, columns):
    found = study.product(table).to_pylist()
    return [[row[one] for one in columns.split()] for row in found if row.get("variant") == variant]


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_equals_the_study_rewritten(study, folder, name):
    rewritten = run(folder, name, **VARIANTS[name][1])
    for table, own, columns in (
        ("variant_cohorts", "eligibility", "patient_id arm eligible"),
        ("variant_attrition", "attrition", "step arm n_remaining n_removed"),
    ):
        assert rows(study, table, name, columns) == rows(rewritten, own, None, columns)
    for table, columns in (("estimates", "analysis measure estimate lower"), ("follow_up", "patient_id days event")):
        assert rows(study, table, name, columns) == rows(rewritten, table, "primary", columns)
    estimates = rows(study, "estimates", name, "estimate")
    assert any(one for (one,) in estimates) and estimates != rows(study, "estimates", "primary", "estimate")


def test_variants_share_every_result_that_is_the_same(study):
    results = study.revision.state.results
    early, short, matched, liver = (results.variants[name] for name in ("Early", "Short", "Matched", "Healthy liver"))
    assert early.cohort != results.cohort
    assert (short.cohort, short.flags, short.analysed.weights) == (
        results.cohort,
        results.flags,
        results.analysed.weights,
    )
    assert matched.analysed.follow_up == results.analysed.follow_up
    assert results.flags.items() < liver.flags.items() and liver.analysed.traits == results.analysed.traits


@pytest.mark.slow
def test_variants_are_read_back_exported_and_replayed(study, tmp_path):
    said = " ".join(study.report().split())
    assert "Differs: time zero: 24 hours after" in said and "Eligible patients in each variant" in said
    assert {"variant_cohorts.csv", "variant_attrition.csv"} < {one.name for one in study.export(tmp_path)}
    assert "-- Early: cohort.sql" in (study.path / "sql/variants.sql").read_text()
    assert study.replay() and not study.status().stale


def test_a_new_risk_window_reads_nothing_and_a_misfit_is_a_question(folder, monkeypatch):
    study = run(folder, "revised")
    with monkeypatch.context() as patched:
        patched.setattr(DuckEngine, "query", None)
        revision = study.revise("variant", "Short: follow-up ends at 90 days")
    assert set(revision.redone) == {
        "reading of variant1",
        "cohort of the variant Short",
        "estimates of the variant Short",
    }
    study = run(folder, "revised", ["Fewer: without E7"], accept_defaults=False)
    (asked,) = study.questions()
    assert "no criterion E7" in asked.text
    study.answer({asked.id: "default"})
    assert set(study.revision.state.results.variants) == {"Short"} and "not computed" in study.report()


def read(text):
    drugs = (Concept(domain="drug", name=name) for name in ("enoxaparin", "heparin"))
    arms = tuple(Arm(name=one.name, events=Events(concepts=(one,), records=("given",))) for one in drugs)
    stay = Events(concepts=(Concept(domain="encounter", name="icu"),))
    setting = Setting(arms=arms, time_zero=Landmark(anchor=stay, after=Duration(amount=24, unit="hours")))
    reasoner = builtin_for(load_library([]).sections("Interpretation"))
    found = reasoner.propose(Brief(ReadTask(part="variant", words=text, setting=setting), ()))
    return None if isinstance(found, Doubt) else {one.name: variant_words.variant(one) for one in found.variants}


@pytest.mark.parametrize(
    ("text", "meanings"),
    [
        (
            "Timing: repeat with landmarks at 12 and 6 h",
            {"Timing (12 hours)": "is 12 hours", "Timing (6 hours)": "is 6 h"},
        ),
        ("A 6-hour landmark", {"Landmark (6 hours)": "is 6 hours"}),
        ("Both: a 6-hour landmark, and follow-up ends at 30 days", {"Both": "30 days"}),
        ("Source: prescriptions versus administrations", {"Source": "those ordered"}),
        ("Late: enrolment from 1 March 2013 to 2016-12-31", {"Late": "after 2013-03-01 and on or before 2016-12-31"}),
        ("Fewer: without E2 and I3", {"Fewer": "without E2, I3"}),
        ("Elderly: restrict to patients aged 75 or older", {"Elderly": "one more inclusion: [age"}),
        ("In women: follow-up ends at 30 days", {"In women": "sex is female"}),
        ("Long: follow-up from day 29 to day 1825", {"Long": "1825 days"}),
        ("Per protocol: 1:1 matching", {"Per protocol": "per protocol"}),
        ("Excluding women: follow-up ends at 30 days", {"Excluding women": "one more exclusion: [sex is female"}),
        ("More: also adjust for sex", {"More": "join the study's"}),
        ("Women: follow-up ends at 30 days", {"Women": "one more inclusion: [sex is female"}),
        ("Without I1: follow-up ends at 30 days", {"Without I1": "without I1"}),
        ("Strata: stratify into 10 propensity score strata", {"Strata": "10 strata"}),
    ],
)
def test_wordings(text, meanings):
    found = read(text)
    assert list(found) == list(meanings) and all(meanings[name] in said for name, said in found.items()), found


@pytest.mark.parametrize(
    "text",
    [
        "Again: repeat the analysis",
        "Odd: a 6-hour landmark in patients with sepsis on Tuesdays",
        "Two: a 6-hour landmark; a 12-hour landmark",
        "Source: prescriptions versus dispensings",
        "Dates: enrolment from 01/02/2013 to 2016-12-31",
        "Imputed: multiple imputation by chained equations",
        "Willing: exclude patients unable to give consent",
        "Reduced: covariates: age",
        "In the frail: follow-up ends at 30 days",
    ],
)
def test_what_is_unclear_is_asked(text):
    assert read(text) is None


def test_a_moved_landmark_drops_the_grades_that_need_a_whole_day():
    stay = Events(concepts=(Concept(domain="encounter", name="icu"),))
    day, early = (Duration(amount=hours, unit="hours") for hours in (24, 6))
    terms = builtin_for(load_library([]).sections("Interpretation")).language.terminology
    name = next(name for name, one in terms.scores.items() if one.organs)

    def within(length):
        start = Bound(anchor="landmark_event", inclusive=True)
        return score(terms, name, Window(start=start, end=start.model_copy(update={"offset": length})))

    def moved(rule):
        analysis = Analysis(covariates=(Covariate(name="it", rule=rule),))
        reading = Reading(
            Script(), time_zero=Landmark(anchor=stay, after=day), endpoints=Endpoints(passages={"a": analysis})
        )
        return (
            varied(reading, "variant1", Variant(name="Early", landmark=early))
            .endpoints.passages["a"]
            .covariates[0]
            .rule
        )

    assert moved(within(day)) == within(early) != within(day)
    total = next(one for one in find(within(day), Compare) if getattr(one.value, "statistic", "") == "total")
    with pytest.raises(InputError, match="total"):
        moved(total)


def test_a_variant_keeps_what_it_does_not_change():
    days = {amount: Duration(amount=amount, unit="days") for amount in (-90, 7, 14, 29, 30)}
    look_back = Window(start=Bound(offset=days[-90], inclusive=True), end=BEFORE.end)
    drugs, procedures = (Family(of=domain, window=look_back) for domain in ("drug", "procedure"))
    stopping = Censoring(at="stopping", gap=days[14], grace=days[7], stockpiling=True)
    outcome = Outcome(id="O1", rule=Exists(events=Events(concepts=(DEATH,))), censoring=(stopping,), prior=ON_OR_BEFORE)
    study = Endpoints([outcome], Analysis(generated=Generated(families=(drugs,), rarest=0.01)))

    def changed(**changes):
        reading = Reading(Script(), time_zero=FirstUse(), endpoints=study)
        return varied(reading, "variant1", Variant(name="it", **changes)).endpoints

    more = Analysis(generated=Generated(families=(procedures,)))
    assert changed(analysis=more).analysis.generated == Generated(families=(drugs, procedures), rarest=0.01)
    assert changed(analysis=more, own_covariates=True).analysis.generated == more.generated
    with pytest.raises(InputError, match="a window"):
        changed(analysis=Analysis(generated=Generated(families=(Family(of="procedure"),))))
    risk = RiskWindow(start=Bound(offset=days[29], inclusive=True), censoring=(Censoring(at="stopping", gap=days[30]),))
    (later,) = changed(follow_up=risk).outcomes
    assert later.censoring == (stopping.model_copy(update={"gap": days[30]}),)
    assert later.prior == Window(end=Bound(offset=days[29], inclusive=False))
