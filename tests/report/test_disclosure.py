"""Whole pages, read as someone would who wanted to find a small count."""

import re

import lxml.html
import numpy as np
import pytest
from report.attack import Reader, attacked, rows
from report.worlds import HORIZON, World, awkward

from vtharness.contracts import rules
from vtharness.contracts.base import rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.estimates import Method
from vtharness.contracts.study import Analysed, Results
from vtharness.report.page.counts import Guard
from vtharness.report.page.document import Document
from vtharness.report.page.html import report_page, sensitivity_page


@pytest.mark.parametrize("seeds", [(*range(8), 3307), pytest.param(range(8, 160), marks=pytest.mark.slow)])
def test_no_small_count_follows_from_the_numbers_on_a_page(seeds):
    readers = {seed: attacked(seed) for seed in seeds}
    assert sum(len(one.few()) for one in readers.values()) > 20 * len(seeds)
    assert {seed: pinned for seed, one in readers.items() if (pinned := one.pinned())} == {}


def test_the_reader_undoes_a_page_that_only_hides_small_counts():
    world = World(seed=1, size=600, rare=0.5)
    page = re.sub(
        r'(<td class="n">)(?:[1-9]|10)(?=<| \()', r"\g<1>1–10", report_page(world.dossier(), exact_counts=True)
    )
    reader = Reader(world, page)
    assert any(reader.limits.get(name) == (1, 10) for name, _ in reader.pinned())


def test_a_large_study_keeps_its_exact_numbers():
    world = World(size=6_000)
    page = lxml.html.fromstring(report_page(world.dossier()))
    for table in page.xpath("//table[@id='numbers' or @id='attrition' or @id='criteria' or @id='endings']"):
        assert "–" not in table.text_content()
    for table in page.xpath("//table[@class='baseline' or @class='effects']"):
        assert not re.search("–|hidden|withheld", table.find("tbody").text_content())
    events = world.by_arm(world.eligible & (world.ended["O1"] == "outcome"))
    assert [int(row[4]) for row in rows(page.get_element_by_id("numbers"))] == list(events.values())


def with_events(count):
    """So many in the treated arm."""
    world = World(size=800, has_sensitivity=True, criteria=2)
    spared = np.flatnonzero((world.ended["O1"] == "outcome") & (world.arm == 0))
    spared = np.setdiff1d(spared, spared[world.eligible[spared]][:count])
    world.ended["O1"][spared], world.days["O1"][spared] = "horizon", HORIZON
    return world.dossier()


def test_an_estimate_that_rests_on_few_events_is_withheld_everywhere():
    dossier = with_events(7)
    for html in (report_page(dossier), sensitivity_page(dossier)):
        page = lxml.html.fromstring(html)
        assert not re.search(r"\d \(\S+ to \S+\)", page.text_content())
        assert not page.xpath("//polyline") and page.xpath("//td/span[.='withheld']")
    page = lxml.html.fromstring(report_page(dossier))
    assert rows(page.find_class("checks")[0])[-1][2].count("–") == 1, "the detectable ratio counts the events"
    assert lxml.html.fromstring(report_page(dossier, exact_counts=True)).find_class("estimate")


def test_a_percentage_and_its_difference_do_not_count_a_rare_trait():
    def diabetes(count):
        world = World(size=800)
        world.values["Diabetes"][world.arm == 0] = 0
        world.values["Diabetes"][np.flatnonzero(world.eligible & (world.arm == 0))[:count]] = 1
        table = lxml.html.fromstring(report_page(world.dossier())).find_class("baseline")[0]
        _, treated, _, difference, after, *_ = next(row for row in rows(table) if row[0] == "Diabetes")
        return treated, difference, after

    assert diabetes(2) == diabetes(9) == ("1–10 (0–5%)", "> 0.1", "hidden")


def test_the_mean_of_a_count_that_is_nearly_always_zero_is_hidden():
    world = World(size=800)
    world.values["Age"][:] = 0
    world.values["Age"][np.flatnonzero(world.eligible)[:12]] = 1
    visits = rules.Count(events=rules.Events(concepts=(Concept(domain="encounter", name="emergency"),)))
    assert len(Document(world.dossier(), Guard()).baselines["Alphamab"].rows[0].before) == 2
    dossier = rewrite(world.dossier(), rules.Age, lambda _: visits)
    assert Document(dossier, Guard()).baselines["Alphamab"].rows[0].before == {}


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_rises_by_more_than_ten_events_at_a_time_and_keeps_its_shape(seed):
    world = World(seed=seed, size=2_000, has_covariates=False)
    dossier = world.dossier()
    side = Document(dossier, Guard()).primary[0].main.sides["Alphamab"]
    days = world.days["O1"][world.eligible & (world.arm == 0) & (world.ended["O1"] == "outcome")]
    true = dossier.findings.comparisons[0].effects.crude.arms.treated.curve
    # The height of a step is that of the true curve on some day, which says how many events there were by then.
    reached = [true.days[np.abs(np.array(true.risk) - risk).argmin()] for risk in side.curve.risk[1:-1]]
    so_far = [(days <= day).sum() for day in reached]
    assert len(so_far) > 4 and so_far[-1] == len(days) and np.diff([0, *so_far]).min() > 10
    drawn = np.array(side.curve.risk)[np.searchsorted(side.curve.days, true.days, "right") - 1]
    assert np.abs(drawn - true.risk).max() < 15 / side.patients.low


def test_a_histogram_has_no_bar_of_few_patients():
    dossier = World(size=500).dossier()
    histogram = dossier.findings.designs[0].design.scores.preference
    assert any(0 < count <= 10 for count in histogram.counts.treated)
    middles = np.convolve(histogram.edges, [0.5, 0.5], "valid")
    bars = Document(dossier, Guard()).baselines["Alphamab"].bars["Alphamab"]
    held = [np.array(histogram.counts.treated)[(middles > start) & (middles < end)].sum() for start, end, _ in bars]
    assert min(held) > 10 and sum(held) == sum(histogram.counts.treated)
    assert not any(count.is_exact for *_, count in bars)


def test_one_arm_of_a_matched_pair_does_not_give_the_other_away():
    world = World(size=1_500, method=Method(adjustment="matching", caliper=5))
    world.arm[np.flatnonzero(world.arm == 0)[150:]] = 1
    for values in world.values.values():
        values += 0 if set(np.unique(values[~np.isnan(values)])) <= {0, 1} else world.chance.normal(0, 0.01, world.size)
    world.binary["Diabetes"][:], world.values["Diabetes"][:] = False, 0
    world.values["Diabetes"][np.flatnonzero(world.eligible & (world.arm == 0))[:3]] = 1
    dossier = world.dossier()
    design = dossier.findings.designs[0].design
    assert design.n_after.comparator == design.n_after.treated == design.n_before.treated - 3
    treated, comparator = Document(dossier, Guard()).baselines["Alphamab"].kept.values()
    assert treated == comparator and treated.high - treated.low >= 9


def test_the_reader_knows_blind_pages_and_per_protocol_variants():
    blind, varied = attacked(5), attacked(4)
    assert blind.world.is_blind and any("pooled" in name for name in blind.limits)
    assert any(name[-1] == "stopping" for name in varied.limits)


def test_a_warning_about_follow_up_does_not_count_few_patients():
    analysed = Analysed(traits={}, onsets={}, endings={}, at_once={"O1": 3})
    dossier = rewrite(World(size=200).dossier(), Results, lambda one: one.model_copy(update={"analysed": analysed}))
    dossier = rewrite(dossier, Concept, lambda one: Concept(domain="encounter", name="hospital") if one.codes else one)
    assert "O1: up to 20 patients with it on the day of time zero" in report_page(dossier)


@pytest.mark.parametrize("seed", [269, 271, 276])
def test_the_sensitivity_page_has_the_same_ranges_as_the_report(seed):
    world = awkward(seed)
    world.outcomes, world.is_blind = (), False
    dossier = world.dossier()
    one, other = (
        rows(lxml.html.fromstring(page(dossier)).get_element_by_id("scenarios"))
        for page in (report_page, sensitivity_page)
    )
    assert one == other and "–" in str(one)


def test_event_rates_under_other_same_day_rules_give_no_small_difference():
    dossier = World(size=800, has_sensitivity=True, criteria=1).dossier()
    planned = dossier.sensitivity.scenarios[0]
    first = planned.headlines[0]

    def with_more(events):
        more = first.n_events.model_copy(update={"treated": first.n_events.treated + events})
        headlines = (first.model_copy(update={"n_events": more}),)
        return planned.model_copy(update={"kind": "other preparation", "change": "x", "headlines": headlines})

    found = dossier.sensitivity.model_copy(update={"scenarios": (planned, with_more(3), with_more(-14))})
    page = lxml.html.fromstring(sensitivity_page(dossier.model_copy(update={"sensitivity": found})))
    cells = [one.text for one in page.xpath("//table[@class='event-rates'][1]//td[1]")]
    n, of = first.n_events.treated, first.n_patients.treated
    assert cells == [f"{n} of {of}", f"{n + 1}–{n + 10} of {of}", f"{n - 20}–{n - 11} of {of}"]
