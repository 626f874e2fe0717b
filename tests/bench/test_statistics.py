import numpy as np
import pytest

from vtharness.bench import statistics
from vtharness.bench.attempts import Cost
from vtharness.bench.folder import Settings
from vtharness.bench.grounding import GroundingTask, TablesRead
from vtharness.bench.report import report
from vtharness.bench.scoring import Agreement, Score
from vtharness.bench.statistics import paired_interval, pass_hat, run_to_run_variance, t_quantile
from vtharness.bench.summary import summarise
from vtharness.bench.workflows import Delivered, Delivery, Workflow

SETTINGS = Settings(patients=10, seed=1)
RUNS = [(True, True, True), (True, False, True), (False, False, True), (False, False, False)]


def delivered(first, revised, policy="staged", hospital="simple", protocol="a", repeat=1):
    def delivery(is_complete):
        rows = Agreement(shared=4, missing=0, extra=0) if is_complete else Agreement(shared=1, missing=2, extra=1)
        score = Score(cause=None if is_complete else "wrong base cohort", agreement={"cohort_index": rows})
        return Delivery(score=score, cost=Cost(input_tokens=100, output_tokens=7, seconds=1.5))

    return Delivered(Workflow(policy, hospital, protocol, repeat), delivery(first), delivery(revised))


def test_pass_hat_is_the_share_of_subsets_that_are_all_complete():
    assert [pass_hat(RUNS, k) for k in (1, 2, 3)] == pytest.approx([6 / 12, (1 + 1 / 3) / 4, 1 / 4])


def test_variance_is_over_repeats():
    # The three repeats complete 2/4, 1/4 and 3/4.
    assert run_to_run_variance(RUNS) == pytest.approx((0 + 1 / 16 + 1 / 16) / 2)


@pytest.mark.parametrize(("comparisons", "interval"), [(1, (0.1, 0.9)), (12, (0, 1))])
def test_the_interval_has_the_binomial_quantiles(comparisons, interval):
    # Resampling five ones and five zeros is Binomial(10, 1/2): P(X <= 0, 1, 2) = 0.001, 0.011, 0.055.
    # The expanded tails are 0.0086, and 0.00003 after adjusting for 12.
    assert paired_interval([1] * 5 + [0] * 5, comparisons, seed=1) == pytest.approx(interval)


@pytest.mark.parametrize(("share", "freedom", "tabled"), [(0.975, 1, 12.706), (0.975, 5, 2.571), (0.995, 23, 2.807)])
def test_t_quantiles_match_the_tables(share, freedom, tabled):
    assert t_quantile(share, freedom) == pytest.approx(tabled, abs=0.001)


def test_intervals_of_six_differences_nearly_keep_their_level(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 2000)
    intervals = [paired_interval(gaps, 1, seed=1) for gaps in np.random.default_rng(0).normal(size=(500, 6))]
    assert 0.03 < np.mean([not low <= 0 <= high for low, high in intervals]) < 0.09


@pytest.mark.parametrize("protocols", [6, 24])
def test_the_report_says_when_protocols_are_few(protocols):
    runs = [delivered(True, True, policy, protocol=str(place)) for policy in "ab" for place in range(protocols)]
    assert ("can be too narrow" in " ".join(report(summarise(SETTINGS, runs)).split())) == (protocols == 6)


def test_the_seed_fixes_the_interval():
    gaps = [0.13, -0.4, 0.77, 0.21, 0.05, 0.9, -0.33, 0.61]
    assert paired_interval(gaps, 1, seed=1) == paired_interval(gaps, 1, seed=1) != paired_interval(gaps, 1, seed=2)


def test_one_protocol_gives_no_interval():
    assert paired_interval([0.5], 1, seed=1) is None


def test_repaired_broken_agreement_and_costs():
    verdicts = [(True, True), (False, True), (False, True), (True, False), (False, False)]
    runs = [delivered(*one, protocol=str(place)) for place, one in enumerate(verdicts)]
    asked = Delivery(score=Score(cause="asked"))
    summary = summarise(SETTINGS, [*runs, Delivered(Workflow("staged", "simple", "z"), asked, asked)])
    figures = summary.policies["staged"]
    first, revised = figures.deliveries.values()
    assert (figures.workflows, first.complete, revised.complete, figures.repaired, figures.broken) == (6, 2, 3, 2, 1)
    assert first.causes == {"wrong base cohort": 3, "asked": 1}
    assert first.matching["cohort_index"] == 2
    assert first.overlap["cohort_index"] == pytest.approx((2 + 3 / 4) / 6)
    assert (first.spending.input_tokens, first.spending.output_tokens, first.spending.seconds) == (500, 35, 7.5)
    assert "2 (33.3%)  3 (50.0%)" in report(summary)


@pytest.mark.parametrize(("patients", "seed", "warns"), [(2000, 1, False), (2000, 2, True), (3000, 1, True)])
def test_the_report_says_when_boundary_coverage_is_untested(patients, seed, warns):
    said = report(summarise(Settings(patients=patients, seed=seed), [delivered(True, True)]))
    assert ("a near miss may pass" in " ".join(said.split())) == warns


def test_repeats_are_grouped_by_hospital_and_protocol():
    pairs = [("simple", "a"), ("simple", "b"), ("clinical", "a"), ("clinical", "b")]
    runs = [
        delivered(outcome, True, "staged", *pair, repeat)
        for pair, outcomes in zip(pairs, RUNS, strict=True)
        for repeat, outcome in enumerate(outcomes, start=1)
    ]
    summary = summarise(SETTINGS, runs[1::2] + runs[::2])
    first = summary.policies["staged"].deliveries["first"]
    assert first.pass_hat == pytest.approx({1: 1 / 2, 2: 1 / 3, 3: 1 / 4})
    assert first.variance == pytest.approx(1 / 16)
    assert "0.500   0.333   0.250   0.06250" in report(summary)


def test_differences_resample_protocols_with_all_their_hospitals():
    # Resampling the 40 pairs would give a much narrower interval than the 10 protocols do.
    runs = [
        delivered(policy == "staged" or protocol < 5, True, policy, hospital, str(protocol))
        for policy in ("staged", "retrieval", "schema-only", "retrieval-no-procedures")
        for hospital in "wxyz"
        for protocol in range(10)
    ]
    first, revised, *others = summarise(SETTINGS, runs).differences
    assert (first.policy, first.against, first.mean, len(others)) == ("staged", "retrieval", 0.5, 10)
    assert first.interval == pytest.approx((0, 1))
    assert (revised.mean, revised.interval) == (0, (0, 0))


def test_recall_and_precision_are_means_over_tasks():
    task = GroundingTask(hospital="simple", words="Any", tables=("A", "b"))
    read = [
        TablesRead(policy="staged", task=task, tables=("a", "b")),
        TablesRead(policy="staged", task=task, tables=("a", "x", "y", "z")),
        TablesRead(policy="staged", task=task, cause="asked"),
    ]
    figures = summarise(SETTINGS, [], read).grounding["staged"]
    assert (figures.recall, figures.precision, figures.exact) == pytest.approx((1.5 / 3, 1.25 / 3, 1))
    assert "missed b; also read x, y, z" in figures.examples[0]
