"""Scores, weights, matching, strata and Table 1, on cohorts small enough to check by hand."""

import math

import numpy as np
import pytest
from cohorts import clinic, diagnostic, patients, split

from vtharness.contracts.estimates import Limits, Method, Trim
from vtharness.estimation.design import design
from vtharness.estimation.matching import match

# Of the well, 2 in 8 are treated. Of the ill, 3 in 4.
TREATED = [1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0]
ILL = [0] * 8 + [1] * 4
ONE_OF_EACH = [0, 2, 8, 11]  # Well and treated, well and not, ill and treated, ill and not.


def designed(pair, adjustment="weighting", **choices):
    return design(pair, Method(adjustment=adjustment, **choices))


def left_out(found):
    return {each.reason: (each.n_patients.treated, each.n_patients.comparator) for each in found.left_out}


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, [5 / 3, 7 / 9, 5 / 9, 7 / 3]),
        ({"estimand": "att"}, [1, 1 / 3, 1, 3]),
        ({"adjustment": "overlap"}, [3 / 4, 1 / 4, 1 / 4, 3 / 4]),
        ({"adjustment": "strata"}, [5 / 3, 7 / 9, 5 / 9, 7 / 3]),
        ({"adjustment": "strata", "estimand": "att"}, [1, 7 / 15, 1, 21 / 5]),
        ({"adjustment": "matching"}, [1, 1 / 3, 1 / 3, 1]),
        ({"adjustment": "matching", "ratio": 3}, [1, 1 / 3, 1 / 3, 1]),
    ],
)
def test_weights_balance_one_binary_covariate_exactly(choices, expected):
    found, weights = designed(patients(TREATED, ill=ILL), **choices)
    assert weights.propensity[ONE_OF_EACH] == pytest.approx([1 / 4, 1 / 4, 3 / 4, 3 / 4])
    assert weights.weight[ONE_OF_EACH] == pytest.approx(expected)
    assert found.balance[0].smd_after == pytest.approx(0)
    assert diagnostic(found, "balance").passed


def test_scores_are_summarised():
    found, _ = designed(patients(TREATED, ill=ILL), estimand="att")
    assert found.scores.auc == pytest.approx((3 * 6 + (2 * 6 + 3 * 1) / 2) / 35)
    assert found.scores.equipoise == pytest.approx(8 / 12)  # Preference scores are 7/22 and 21/26.
    assert {place: n for place, n in enumerate(found.scores.propensity.counts.treated) if n} == {5: 2, 15: 3}
    assert found.effective_size.comparator == pytest.approx(5**2 / (6 / 9 + 9))
    assert not diagnostic(found, "effective_sample_size").passed


def test_table_one_describes_known_values_and_counts_the_rest():
    pair = patients([1, 1, 1, 0, 0, 0], age=[50, 70, np.nan, 40, 50, 60], ill=[1, 1, 0, 1, 0, 0])
    found, weights = designed(pair, "none")
    age, ill = found.balance
    assert (age.n_missing.treated, age.n_missing.comparator, age.after) == (1, 0, None)
    assert (age.before.treated.mean, age.before.treated.sd) == pytest.approx((60, math.sqrt(200)))
    assert age.smd_before == pytest.approx(10 / math.sqrt(150))
    assert age.missing_smd_before == pytest.approx(1)
    assert (ill.n_true.treated, ill.n_true.comparator, ill.smd_before) == (2, 1, pytest.approx(math.sqrt(0.5)))
    assert diagnostic(found, "balance").value == pytest.approx(1)
    assert weights.weight.tolist() == [1] * 6


def test_being_missing_is_adjusted_for_or_leaves_a_patient_out():
    pair = patients([*TREATED, 1, 0, 0], ill=[*ILL, np.nan, np.nan, np.nan])
    assert designed(pair)[1].propensity[-3:] == pytest.approx([1 / 3] * 3)
    found, weights = designed(pair, missing="complete_case")
    assert left_out(found) == {"incomplete": (1, 2)}
    assert weights.weight[[0, -1]] == pytest.approx([5 / 3, 0])


def test_trimming_by_percentile_and_truncation():
    pair, _ = split(clinic())
    _, whole = designed(pair)
    found, weights = designed(pair, trim=Trim(lower=0.05, upper=0.95, by="percentile"))
    assert (weights.weight[np.argsort(whole.propensity)] > 0).tolist() == [False] * 30 + [True] * 540 + [False] * 30
    assert sum(left_out(found)["trimmed"]) == 60
    found, weights = designed(pair, truncate=Limits(lower=0, upper=0.99))
    assert found.weights.n_truncated == 6
    assert found.weights.maximum == pytest.approx(np.quantile(whole.weight, 0.99))


def test_constant_and_collinear_covariates_are_dropped_by_name():
    pair = patients(TREATED, ill=ILL, well=1 - np.array(ILL), dose=[0.1] * 12, never=[np.nan] * 12)
    found, weights = designed(pair)
    assert {each.name: "same" in each.reason for each in found.dropped} == {"well": False, "dose": True, "never": True}
    assert weights.propensity[0] == pytest.approx(1 / 4)


def test_the_few_with_a_trait_of_one_arm_are_left_out_and_the_trait_is_named():
    found, weights = designed(patients([*TREATED, 1], ill=[*ILL, 0], transplant=[0] * 12 + [1]))
    assert left_out(found) == {"no_counterpart": (1, 0)}
    assert weights.weight[[0, -1]] == pytest.approx([5 / 3, 0])
    assert [each.name for each in found.dropped] == ["transplant"]
    assert "marked out by transplant are" in found.notes[0]


def test_a_level_of_one_arm_is_found_though_it_has_no_column():
    found, _ = designed(patients([*TREATED, 0], ill=[*ILL, 0], well=[*(1 - np.array(ILL)), 0]))
    assert left_out(found) == {"no_counterpart": (0, 1)}


@pytest.mark.parametrize(
    ("pair", "choices", "reason"),
    [
        (patients(TREATED, ill=ILL, ward=TREATED), {}, "separated by ward"),
        (patients([0] * 6 + [1] * 6, age=range(50, 62)), {}, "separated by age"),
        (patients(TREATED, transplant=[1, 1] + [0] * 10), {}, "separated by transplant"),
        (patients([1] * 12, ill=ILL), {}, "comparator arm has no patients"),
        (patients([], ill=[]), {}, "treated arm has no patients"),
        (patients([1, 0, 0, 0], age=[2, 1, 3, 4]), {}, "treated arm has too few"),
        (patients([1, 1, 0, 0, 0, 0], age=[2, 5, 1, 3, 4, 6], ill=[0, 1] * 3), {}, "fewer patients than"),
        (patients(TREATED, ill=ILL), {"trim": Trim(lower=0.4, upper=0.6)}, "Trimming"),
        (patients(TREATED, ill=[np.nan] * 12), {"missing": "complete_case"}, "every covariate"),
        (patients([1, 0, 1, 0, 1, 0], age=range(6)), {"adjustment": "matching"}, "caliper"),
    ],
)
def test_a_design_that_cannot_be_made_says_why(pair, choices, reason):
    found, weights = designed(pair, **choices)
    assert reason in found.not_estimable
    assert not weights.weight.any()
    assert not diagnostic(found, "effective_sample_size").passed


def test_a_covariate_on_which_the_arms_share_nothing_fails_the_balance_check():
    check = diagnostic(designed(patients(TREATED, ward=TREATED), "none")[0], "balance")
    assert (check.value, check.passed) == (None, False)


def test_a_stratum_with_one_arm_is_left_out():
    found, weights = designed(patients([0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 1], age=range(12)), "strata", strata=3)
    assert weights.group.tolist() == [-1] * 4 + [1] * 4 + [2] * 4
    assert left_out(found) == {"no_counterpart": (0, 4)}


@pytest.mark.parametrize("ratio", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_matching_takes_the_closest_pairs_first(seed, ratio):
    draw = np.random.default_rng(seed)
    treated = draw.random(80) < 0.3
    logit = draw.normal(size=80) + treated
    pairs = sorted((abs(logit[a] - logit[b]), a, b) for a in np.flatnonzero(treated) for b in np.flatnonzero(~treated))
    sets, taken = {a: [] for a in np.flatnonzero(treated)}, set()
    for found_so_far in range(ratio):
        for gap, a, b in pairs:
            if gap <= 0.2 * logit.std(ddof=1) and len(sets[a]) == found_so_far and b not in taken:
                sets[a].append(b)
                taken.add(b)
    weight, group = match(logit, treated, 0.2, ratio)
    assert np.count_nonzero(weight) == len(taken) + sum(map(bool, sets.values()))
    for a, comparators in sets.items():
        if comparators:
            assert set(np.flatnonzero(group == group[a])) == {a, *comparators}
            assert weight[[a, *comparators]] == pytest.approx([1] + [1 / len(comparators)] * len(comparators))
