"""How comparisons are named, and what is shown of risks whose counts are hidden."""

from dataclasses import replace

import numpy as np
import pytest
from report.attack import rows
from report.test_page import parsed, text
from report.worlds import World

from vtharness import Study
from vtharness.contracts import rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import Censoring, Outcome
from vtharness.contracts.estimates import Estimate, Method
from vtharness.contracts.grounding import Scale
from vtharness.contracts.plans import CovariatePlan, EndingPlan, OutcomePlan, Supply
from vtharness.contracts.protocol import Protocol, Variant
from vtharness.report.page import plots, spans, wording
from vtharness.report.page.baseline import baselines
from vtharness.report.page.counts import Count, Guard
from vtharness.report.page.document import Document


def ending_at(dossier, name, censoring):
    def changed(plan):
        outcome = plan.outcome.model_copy(update={"censoring": (censoring,)})
        ended = plan.model_copy(update={"outcome": outcome, "endings": (EndingPlan(at=censoring.at),)})
        return ended if outcome.id == name else plan

    return rewrite(dossier, OutcomePlan, changed)


def test_an_outcome_that_is_censored_at_stopping_is_called_as_treated_everywhere():
    page = parsed(ending_at(World(size=700, outcomes=("O1", "O2")).dossier(), "O1", Censoring(at="stopping")))
    assert "as treated" in text(page, "summary") and "intention to treat" not in text(page, "summary")
    for section in ("timeline", "diagnostics", "estimates"):
        said = text(page, section)
        assert "O1, as treated" in said and "O2, intention to treat" in said and "O1, intention" not in said
    assert "As treated (O1)" in text(page, "assumptions") and "uninformative" in text(page, "assumptions")


@pytest.mark.parametrize("second", ["as_treated", "per_protocol"])
def test_intention_to_treat_is_not_drawn_as_censored_beside_another_contrast(second):
    page = parsed(World(size=700, second=second).dossier())
    captions = page.xpath("//table[@class='effects']/caption/text()")
    assert [one.split(", ")[1] for one in captions] == ["intention to treat", second.replace("_", " ")]
    assert len(page.xpath("//section[@id='timeline']//polygon[@stroke-dasharray]")) == 1
    assert ("uninformative" in text(page, "assumptions")) == (second == "as_treated")


@pytest.mark.parametrize("competes", [True, False])
def test_a_discharge_that_competes_is_not_called_censoring(competes):
    page = parsed(ending_at(World(size=1_500).dossier(), "O1", Censoring(at="discharge", competes=competes)))
    assert ("Discharge is a competing event for O1" in text(page, "assumptions")) == competes
    assert ("Discharge censors O1" in text(page, "assumptions")) != competes
    for said in ("Competing risk of death or discharge", "It is the risk before discharge"):
        assert (said in text(page, "estimates")) == competes
    assert "Days since time zero" in text(page, "estimates")


def test_the_competing_risk_of_death_is_shown_unless_few_died():
    world = World(size=2_000)
    dossier = world.dossier()
    found = dossier.findings.comparisons[0].effects
    true = [wording.interval(one.arms.treated.competing_risk, 3) for one in (found.crude, found.adjusted)]
    assert [one.text_content() for one in parsed(dossier).find_class("competing")[0].find_class("estimate")] == true
    world.ended["O1"][np.flatnonzero(world.eligible & (world.arm == 0) & (world.ended["O1"] == "death"))[6:]] = (
        "end of observation"
    )
    assert parsed(world.dossier()).find_class("competing")[0].xpath("td/span/text()") == ["withheld"] * 2


def matched(**method):
    """All but a few of the treated find a match of their own."""
    world = World(size=6_000, criteria=2, method=Method(adjustment="matching", caliper=5, **method))
    world.arm[np.flatnonzero(world.arm == 0)[1_200:]] = 1
    world.values["Age"] += world.chance.normal(0, 0.01, world.size)
    world.binary["Diabetes"][:], world.values["Diabetes"][:] = False, 0
    world.values["Diabetes"][np.flatnonzero(world.eligible & (world.arm == 0))[:7]] = 1
    return world.dossier()


@pytest.mark.parametrize("model", ["cox", "kaplan_meier"])
def test_a_few_unmatched_patients_leave_the_risks_as_ranges_that_hold_them(model):
    dossier = matched(model=model)
    true, shown = dossier.findings.comparisons[0].effects.adjusted, Document(dossier, Guard()).primary[0].main
    pairs = [(getattr(true, name), shown.measures[name]) for name in ("risk_ratio", "risk_difference")]
    for exact, span in (*pairs, (true.arms.treated.risk, shown.sides["Alphamab"].risk)):
        assert span.lower <= exact.lower < span.least <= exact.estimate <= span.most < exact.upper <= span.upper
    page = parsed(dossier)
    assert "withheld" not in text(page, "summary") and "shown as a range" in text(page, "summary")
    assert len(page.xpath("//figure[@class='curves']//polygon")) == 2
    assert "share their matches" not in text(page, "diagnostics")


def test_a_range_of_risks_is_the_same_whatever_the_counts_inside_it():
    def shown(events, patients):
        ours = spans.Fraction(events, patients, Count(25, 35), Count(90, 100))
        theirs = spans.Fraction(40, 100, Count.of(40), Count.of(100))
        errors = [np.sqrt(one.true * (1 - one.true) / one.n_patients) for one in (ours, theirs)]
        risks = [around(one.true, error) for one, error in zip((ours, theirs), errors, strict=True)]
        ratio, reach = ours.true / 0.4, np.exp(1.96 * np.hypot(errors[0] / ours.true, errors[1] / 0.4))
        return (
            wording.interval(spans.risk(risks[0], ours), 4),
            wording.interval(spans.difference(around(ours.true - 0.4, np.hypot(*errors)), risks, ours, theirs), 4),
            wording.interval(
                spans.ratio(Estimate(estimate=ratio, lower=ratio / reach, upper=ratio * reach), ours, theirs)
            ),
        )

    def around(value, error):
        return Estimate(estimate=value, lower=value - 1.96 * error, upper=value + 1.96 * error)

    (only,) = {shown(events, patients) for events in range(25, 36) for patients in range(90, 101)}
    assert only[0].startswith("25.0–38.9%")


def test_shared_matches_are_explained_and_their_weighted_risks_are_shown():
    world = World(size=3_000, criteria=2, method=Method(adjustment="matching"))
    world.arm[np.flatnonzero((world.arm == 1) & world.binary["Diabetes"])[40:]] = 0
    world.arm[np.flatnonzero((world.arm == 1) & ~world.binary["Diabetes"])[::4]] = 0
    world.values = {"Diabetes": world.values["Diabetes"], "Anaemia": np.zeros(world.size)}
    world.values["Anaemia"][np.flatnonzero(world.eligible & (world.arm == 0))[:7]] = 1
    dossier = world.dossier()
    shown = Document(dossier, Guard()).primary[0].main
    assert not shown.sides["Alphamab"].patients.is_exact
    assert shown.measures["risk_difference"] == dossier.findings.comparisons[0].effects.adjusted.risk_difference
    assert "By weight, the arms are equally large" in text(parsed(dossier), "diagnostics")


@pytest.mark.parametrize(
    ("words", "quoted"),
    [
        ("The primary outcome was all-cause mortality at 1 year.", "all-cause mortality at 1 year"),
        ("Primary outcome: the primary end point is defined as stroke", "stroke"),
        ("Safety outcomes: bleeding", "bleeding"),
        ("A birth whose outcome is stillbirth", "A birth whose outcome is stillbirth"),
    ],
)
def test_an_outcome_is_quoted_without_its_opening_words(words, quoted):
    assert wording.outcome(Outcome(id="O1", text=words, rule=rules.Sex(sex="female"))) == quoted


def test_a_continuous_covariate_has_its_unit():
    concept = Concept(domain="measurement", name="creatinine")
    measured = {
        "rule": rules.Summary(events=rules.Events(concepts=(concept,)), statistic="most_recent"),
        "supplies": (Supply(concept=concept, feeds=(), scale=Scale(unit="mg/dL")),),
    }
    dossier = rewrite(
        World(size=700).dossier(),
        CovariatePlan,
        lambda one: one.model_copy(update=measured) if one.text == "Creatinine" else one,
    )
    contracts = dossier.revision.state.contracts
    shown = baselines(
        dossier.findings.designs,
        contracts.analysis,
        {"Alphamab": Count.of(999), "Betanol": Count.of(999)},
        Guard(False),
    )
    assert [one.name for one in shown["Alphamab"].rows[:3]] == ["Age (years)", "Creatinine (mg/dL)", "Aged 70 or older"]
    long = replace(shown["Alphamab"].rows[1], name="most recent creatinine in the 48 hours before time zero (mg/dL)")
    assert "… (mg/dL)" in plots.balance_plot([long], 0.1)


def test_a_subgroup_has_the_value_of_each_diagnostic_that_failed():
    dossier = World(size=1_500, has_subgroups=True, method=Method()).dossier()
    failed = next(one for one in dossier.findings.comparisons if one.subgroup).failed[0]
    table = parsed(dossier).find_class("subgroups")[0]
    assert f"Largest standardised difference: {failed.value:.3f} (must be at most 0.1)" in rows(table)[0][-1]


def test_one_arm_is_followed_and_compared_with_nothing(tiny):
    tiny.enrol(4)
    tiny.add(deaths="patient | time\n1 | 2020-06-09 12:00", periods="patient | began\n1 | 2019-01-01\n3 | 2019-01-01")
    two = tiny.run(outcomes=["Death within 30 days"])
    protocol, folder = two.contracts().protocol, two.path.parent
    (folder / "one.yaml").write_text(protocol.model_copy(update={"arms": protocol.arms[:1]}).model_dump_json())
    study = Study.run(folder / "one.yaml", source=tiny.source, out=folder / "one", skills=tiny.skills)
    assert study.product("analysis")["event"].to_pylist() == [1, 0] and not study.product("estimates")
    assert "nothing is compared Ended: horizon 1; outcome 1" in " ".join(study.report().split())
    assert "There is one arm, so nothing is compared." in study.write_report().read_text(encoding="utf-8")


def test_a_variant_that_was_not_computed_is_listed():
    stated = {"variants": (Variant(name="For ever", open_ended=True),)}
    dossier = rewrite(World(size=100).dossier(), Protocol, lambda one: one.model_copy(update=stated))
    assert "The variant “For ever” was not computed." in text(parsed(dossier), "assumptions")
