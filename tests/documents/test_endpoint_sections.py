"""Passages about outcomes and the analysis keep their heading's meaning, and never become criteria."""

import pytest
from documents.saving import as_text, passages

from vtharness.study.check import check

BODY = "# A study\n\n## Time zero\nFirst dose.\n\n## Exclusion criteria\n- Prior warfarin order\n\n"
COVARIATES = "Covariates:\n  - Age\n  - Drugs: statins"
CASES = {
    "## Confounders\n- Age\n- Drugs: statins": [("analysis", COVARIATES)],
    "**Adjustment variables:**\n\n1. Age\n2. Drugs: statins": [("analysis", COVARIATES)],
    "## Covariates included in the model\n### Drugs\n- Statins": [("analysis", "Covariates:\n  - Statins")],
    "## Covariates (prior 365 days)\n### Labs\n- INR": [("analysis", "Covariates (prior 365 days):\n  - INR")],
    "Covariates: age and sex": [("analysis", "Covariates: age and sex")],
    "## Analysis\nWe adjust for:\n- Age": [("analysis", "We adjust for:\n  - Age")],
    "## Causal contrast\nPer protocol.": [("analysis", "Causal contrast: Per protocol.")],
    "## Subgroup analyses\n### Inclusion criteria\n- Men": [("analysis", "Subgroups:\n  - Men")],
    "## Subgroups\nExclusion criteria:\n- Men": [("analysis", "Subgroups:\n  - Men")],
    "## Subgroup and sensitivity analyses\nSubgroups:\n- Sex\n\nSensitivity analyses:\n- Men are excluded": [
        ("analysis", "Subgroups:\n  - Sex"),
        ("variant", "Men are excluded"),
    ],
    "## Sensitivity analyses\n### Covariates\n- Age": [("variant", "Covariates:\n  - Age")],
    "## Censoring\n- Death\n- Switching": [("follow_up", "Censoring:\n  - Death\n  - Switching")],
    "## Follow-up\nDeath within 30 days": [("outcome", "Death within 30 days")],
    "## Follow-up\nDeath or 30 days, whichever is first": [("follow_up", "Death or 30 days, whichever is first")],
    "## Outcomes (within 90 days)\n### Primary\nDeath\n### Secondary outcomes\n- Stroke": [
        ("outcome", "Primary outcome: Death within 90 days"),
        ("outcome", "Secondary outcome: Stroke within 90 days"),
    ],
    "## Outcomes\nThe secondary outcomes are:\n- Stroke\n- Sepsis": [
        ("outcome", "Secondary outcome: Stroke"),
        ("outcome", "Secondary outcome: Sepsis"),
    ],
    "## Outcome\nA composite of:\n- Stroke\n- Death": [("outcome", "A composite of:\n  - Stroke\n  - Death")],
    "## Negative control outcomes\n- Cataract": [("outcome", "Negative control outcome: Cataract")],
    "## Negative controls\n- Secondary cataract": [("outcome", "Negative control outcome: Secondary cataract")],
    "## Outcomes\nThe outcomes are the first of:\n- Stroke\n- Death": [
        ("outcome", "The outcomes are the first of:\n  - Stroke\n  - Death")
    ],
}
BLEED = "bleeding (ICD-10 K92.2)"


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_a_passage_keeps_its_headings_meaning(tmp_path, text, expected):
    found = [(one.part, one.text) for one in passages(as_text(BODY + text, tmp_path / "p.md"))]
    assert found == [("time_zero", "First dose."), ("exclusion", "Prior warfarin order"), *expected]


def test_the_start_of_follow_up_is_time_zero_if_nothing_else_is(tmp_path):
    text = "## Follow-up\nPatients are followed from the first dose of either drug, until death."
    for before, zero in (("# A study\n\n", "the first dose of either drug."), (BODY, "First dose.")):
        found = passages(as_text(before + text, tmp_path / "p.md"))
        assert [one.text for one in found if one.part == "time_zero"] == [zero]


@pytest.mark.parametrize(
    "title", ["### Baseline characteristics", "**Baseline characteristics**", "Baseline characteristics"]
)
def test_criteria_are_not_taken_for_covariates(tmp_path, title):
    found = passages(as_text(f"{BODY}{title}\n- Aged over 80", tmp_path / "p.md"))
    assert found[-1].text == "Aged over 80" and found[-1].part in ("exclusion", "stray")


def texts(tmp_path, text, part):
    found = passages(as_text(BODY + text, tmp_path / "p.md"))[2:]
    assert {one.part for one in found} - {"definition"} == {part}
    return [one.text for one in found if one.part == part]


@pytest.mark.parametrize(
    "words",
    [
        f"Primary outcome: {BLEED} and death, whichever comes first, within 30 days",
        f"Primary outcome: {BLEED}, sepsis (ICD-10 A41) and death",
        f"Primary outcomes: {BLEED} and death within 30 days, whichever comes first",
        f"{BLEED} and death within 30 days",
        f"- {BLEED}, sepsis (ICD-10 A41) and death",
        "Death within 30 days, from cardiovascular causes",
        f"{BLEED} within 30 days, requiring hospital admission",
        f"{BLEED}, confirmed by endoscopy",
        "Secondary outcomes: stroke, ischaemic",
        f"Secondary outcomes: {BLEED} and death within 30 days, and sepsis (ICD-10 A41) within 1 year",
    ],
)
def test_what_may_be_one_outcome_is_not_divided(tmp_path, words):
    assert len(texts(tmp_path, f"## Outcomes\n{words}", "outcome")) == 1


def test_each_outcome_of_a_sentence_keeps_all_the_follow_up(tmp_path):
    text = (
        "## Secondary outcomes\nZest and death within 30 days, censored at discharge\n## Definitions\nZest: ICD-10 I50"
    )
    assert texts(tmp_path, text, "outcome") == [
        f"Secondary outcome: {one} within 30 days, censored at discharge" for one in ("Zest", "death")
    ]


@pytest.mark.parametrize("layout", ["- {}\n- {}", "{}\n\n{}", "{}\n- {}"])
@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("Outcomes", "Negative control outcome: cataract", "Death within 30 days"),
        ("Outcomes", "Safety outcome: bleeding", "Efficacy outcome: death"),
        ("Outcomes", "Primary outcome: bleeding", "Exploratory outcome: death"),
        ("Outcomes", "Primary outcome: bleeding", "Other outcomes: death"),
        ("Analysis", "Causal contrast: per protocol", "Overlap weights"),
    ],
)
def test_an_inline_label_holds_for_its_own_item_only(tmp_path, layout, title, first, second):
    part = "outcome" if title == "Outcomes" else "analysis"
    assert texts(tmp_path, f"## {title}\n{layout.format(first, second)}", part) == [first, second]


@pytest.mark.parametrize(
    "words",
    [
        "The secondary analysis was per protocol, with a 30-day grace period.",
        "In a sensitivity analysis we used matching. It had a caliper of 0.1 SD.",
        "We ran two sensitivity analyses. First, we used overlap weights. Second, we excluded men.",
        "We ran sensitivity analyses. First, we used overlap weights.",
        "Sensitivity analysis: men are excluded. Overlap weights are used.",
    ],
)
@pytest.mark.parametrize("layout", ["- {}\n- {}", "{}\n\n{}"])
def test_another_analysis_is_a_passage_of_its_own(tmp_path, layout, words):
    found = passages(as_text(f"{BODY}## Analysis\n{layout.format(words, 'Cox model')}", tmp_path / "p.md"))[2:]
    part = "analysis" if "per protocol" in words else "variant"
    assert [(one.part, one.text) for one in found] == [(part, words), ("analysis", "Cox model")]


def test_a_covariate_of_another_analysis_is_not_among_the_primary_ones(tmp_path):
    found = passages(as_text(f"{BODY}## Covariates\n- Age\n- BMI in a sensitivity analysis\n- Sex", tmp_path / "p.md"))
    assert [(one.part, one.text) for one in found[2:]] == [
        ("analysis", "Covariates:\n  - Age"),
        ("variant", "BMI in a sensitivity analysis"),
        ("analysis", "Covariates:\n  - Sex"),
    ]


def test_the_read_back_names_only_what_is_not_read(tmp_path):
    more = "## Analysis\nCox model.\n\n## Output\nA table.\n## Outcome\nDeath. Sensitivity analyses too."
    found = check(as_text(BODY + more, tmp_path / "p.md"))
    assert found.background == ("Output", "part of Outcome")
