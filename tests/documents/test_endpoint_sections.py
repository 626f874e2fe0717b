"""Passages about outcomes and the analysis keep their heading's meaning, and never become criteria."""

import pytest
from documents.saving import as_text, passages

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
        ("analysis", "Subgroups:\n  - Sex")
    ],
    "## Sensitivity analyses\n### Covariates\n- Age": [],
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
}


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
