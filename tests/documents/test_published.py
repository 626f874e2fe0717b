"""The structure of published protocols: variants, named outcomes, tables of codes and ATLAS's own text."""

import pytest
from documents.saving import as_text, passages

from vtharness.contracts.outline import DEFINED_TWICE

BODY = "# A study\n\n## Time zero\nFirst dose.\n\n## Exclusion criteria\n- Prior warfarin order\n\n"
CASES = {
    "## Sensitivity analyses\nWe will run the following analyses:\n1. Shorter: stop at day 7\n2. **S2.** Men only": [
        ("variant", "Shorter: stop at day 7"),
        ("variant", "S2: Men only"),
    ],
    "## Analysis\nSensitivity analyses will include (1) overlap weights; and (2) men only.": [
        ("variant", "overlap weights"),
        ("variant", "men only."),
    ],
    "## 4.2 Population for sensitivity analysis\nFrom 2015 on.\n- Men": [
        ("variant", "Population for sensitivity analysis: From 2015 on.\n  - Men")
    ],
    "## Time-at-risk\nPrimary analysis\n\n-Short: 30 days\n\nSecondary analysis\n\n-Long: 90 days": [
        ("follow_up", "Short: 30 days"),
        ("variant", "Long: 90 days"),
    ],
    "## Follow-up\nWe use two windows:\n- Short (primary): 30 days\n- Long (secondary): 90 days": [
        ("follow_up", "Short: 30 days"),
        ("variant", "Long: 90 days"),
    ],
    "## Analysis\nCox model.\n### Quality control\nWe check the outcome model by\n- Looking at it": [
        ("analysis", "Cox model.")
    ],
    "## Analysis\nCox model.\n### Diagnostics\nScores are plotted. Scores are trimmed at 5%.": [
        ("analysis", "Cox model."),
        ("analysis", "Scores are trimmed at 5%."),
    ],
    "## Covariates\n| Domain | Variables | Window |\n|--|--|--|\n| Labs | INR | admission |": [
        ("analysis", "Covariates:\n  - Labs: INR (admission)")
    ],
    "## Question\n### Primary estimand\n- The ATT\n### Secondary estimands\n- Others": [
        ("analysis", "Causal contrast: The ATT")
    ],
    "## Output\nA Cox model gives the hazard ratio.": [("analysis", "A Cox model gives the hazard ratio.")],
    "## Sample size\nPatients over 80 are excluded.": [("stray", "Patients over 80 are excluded.")],
    "## Outcomes\n### Primary outcome: Harm\nStroke or sepsis. Each needs an admission.": [
        ("outcome", "Primary outcome: Harm: Stroke or sepsis. Each needs an admission.")
    ],
    "## Outcomes\n### Gout\nIndex rule defining the index date:\n- A gout code\n- First only": [
        ("outcome", "Gout: A gout code\n  - First only")
    ],
    "## Outcomes\n### Primary outcome: gout\n- Narrow (primary): A\n- Wide (sensitivity): B\n### Death\n"
    "- Early (primary)\n- Late (secondary)": [
        ("outcome", "Primary outcome: Narrow: A"),
        *(("outcome", f"Secondary outcome: {one}") for one in ("Wide: B", "Early", "Late")),
    ],
    "## Outcomes\n- Gout. Earlier cases are excluded from this outcome.": [
        ("outcome", "Gout. Earlier cases are excluded from this outcome.")
    ],
    "## Negative controls\nThey have no effect.\n\n| Concept ID | Concept Name |\n|--|--|\n| 1234 | Warts |": [
        ("outcome", "Negative control outcome: Warts (OMOP concept 1234)")
    ],
    "- Shock\n### Shock thresholds (first 6 h)\n- Lactate > 2 mmol/L": [
        ("exclusion", "Shock"),
        ("definition", "Shock: Lactate > 2 mmol/L (first 6 h)"),
    ],
    "- Prior AF\n## Abbreviations\nAF atrial fibrillation\n\nRCT randomised trial": [
        ("exclusion", "Prior AF"),
        ("definition", "AF: atrial fibrillation"),
    ],
}


@pytest.fixture
def cut(tmp_path):
    return lambda text: [(one.part, one.text) for one in passages(as_text(text, tmp_path / "p.md"))]


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_a_section_is_cut_by_its_heading(cut, text, expected):
    assert cut(BODY + text) == [("time_zero", "First dose."), ("exclusion", "Prior warfarin order"), *expected]


@pytest.mark.parametrize("lead", ["criteria: (note: {})", "criteria (note {}):"])
def test_time_zero_may_stand_among_the_criteria(cut, lead):
    note, event = "the index date is the day of surgery", "A hip operation (index event)"
    text = f"# A study\n## Population\nPatients must meet the following {lead.format(note)}\n\n- {event}\n- Men"
    assert cut(text) == [("time_zero", note), ("inclusion", event), ("time_zero", event), ("inclusion", "Men")]


WHEN = "where event starts between 9 days Before and 0 days After index start date"
OLDER = f"""### {{role}}: {{own}} users
**Initial Event Cohort**

People having any of the following:

- a procedure of surgery
    - with age >= 50

with continuous observation of at least 90 days prior and 0 days after event index date.

For people matching the Primary Events, include:
Having all of the following criteria:

- at least 1 occurrences of a drug exposure of {{own}}

    {WHEN}
- and at most 0 occurrences of a drug exposure of {{other}} {WHEN}{{more}}

Limit qualifying cohort to: earliest event per person.

End Date Strategy

- allowing 5 days between exposures

"""
GOUT = f"at most 0 occurrences of a condition occurrence of gout {WHEN}"
COHORTS = (
    "## Exposures\n"
    + OLDER.format(role="Target", own="heparin", other="enoxaparin", more="")
    + OLDER.format(role="Comparator", own="enoxaparin", other="heparin", more=f"\n- and {GOUT}")
)


def test_cohorts_in_atlas_words_are_cut_into_time_zero_and_criteria(cut):
    assert cut(f"# A study\n{COHORTS}## Sensitivity analyses\n- On-treatment") == [
        ("arm", "Target: heparin"),
        ("arm", "Comparator: enoxaparin"),
        (
            "time_zero",
            "a procedure of surgery, with age >= 50, with continuous observation of at least 90 days prior and 0 days "
            "after event index date.",
        ),
        ("time_zero", f"at least 1 occurrences of a drug exposure of any study drug {WHEN}"),
        ("time_zero", "- Limit qualifying cohort to: earliest event per person."),
        ("inclusion", f"at most 0 occurrences of a drug exposure of the other study drug {WHEN}"),
        ("inclusion", f"In the enoxaparin arm: {GOUT}"),
        ("variant", "On-treatment\n  - Treatment ends with the drug era, allowing 5 days between exposures"),
    ]


def test_a_cohort_that_is_defined_twice_is_one_question_that_names_a_difference(tmp_path):
    (stray,) = [one for one in passages(as_text(BODY + COHORTS, tmp_path / "p.md")) if one.part == "stray"]
    assert stray.doubt.startswith(DEFINED_TWICE) and GOUT in stray.doubt


def test_an_appendix_in_atlas_words_defines_the_outcome_that_the_body_names(cut):
    text = (
        "## Outcomes\nThe primary outcome is gout.\n## Outcome cohort definitions\n### Gout\n#### Cohort Entry Events\n"
        "People may enter the cohort when observing any of the following:\n1. condition occurrences of 'Gout'.\n"
        "#### Inclusion Criteria\n##### 1. Treated\nEntry events having at least 1 drug exposure of 'colchicine'.\n"
        "#### Cohort Exit\nThe person exits the cohort at the end of continuous observation."
    )
    rules = "condition occurrences of Gout\n  - at least 1 drug exposure of colchicine"
    assert cut(BODY + text)[2:] == [("outcome", f"Primary outcome: Gout: {rules}")]
