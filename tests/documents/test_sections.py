"""Finding the primary study in a long document."""

import pytest
from documents.saving import as_text, criteria, passages

BODY = "## Inclusion criteria\n- Aged 18 or older\n- Women\n\n## Exclusion criteria\n- Prior warfarin order\n\n"
PRIMARY = [("inclusion", "Aged 18 or older"), ("inclusion", "Women"), ("exclusion", "Prior warfarin order")]


@pytest.fixture
def saved(tmp_path):
    return lambda text: as_text(f"# A study\n\n{text}", tmp_path / "p.md")


@pytest.mark.parametrize(
    "other",
    [
        "## Version history\n| Version | Change |\n|--|--|\n| 2 | Patients over 80 are excluded |",
        "## Secondary analysis population\n### Inclusion criteria\n- Men",
        "### Subgroups\n- Aged over 65",
        "In a sensitivity analysis, patients over 80 are excluded.",
        "A subgroup analysis will be limited to:\n- Aged over 65",
        "## Withdrawal criteria\n- Platelets < 50 x 10^9/L",
        "## Analysis\n### Balance (must pass)\n- Differences are small",
        "## Synopsis\nInclusion criteria:\n- aged 18 or older.\n- Women",
    ],
)
def test_other_text_gives_no_criterion_and_no_question(saved, other):
    assert criteria(saved(BODY + other)) == PRIMARY


@pytest.mark.parametrize(
    ("other", "asked"),
    [
        ("## Data source\nNo free text data are included.", "No free text data are included."),
        ("- Aged over 80 (sensitivity analysis only)", "Aged over 80 (sensitivity analysis only)"),
        ("A sensitivity analysis is planned. Men are excluded.", "Men are excluded."),
        ("Men are excluded, except in a subgroup analysis.", "Men are excluded, except in a subgroup analysis."),
        ("Patients with prior heparin are eligible.", "Patients with prior heparin are eligible."),
        ("## Appendix B: code lists\n| Code | Excluded |\n|--|--|\n| I50 | No |", "Appendix B: code lists"),
        ("## Variables\nAll diagnosis codes are in Appendix 2.", "All diagnosis codes are in Appendix 2."),
        ("## Outcome\nBleeding is defined in the code book.", "Bleeding is defined in the code book."),
    ],
)
def test_text_that_may_bear_on_the_criteria_is_asked_about(saved, other, asked):
    assert criteria(saved(BODY + other)) == [*PRIMARY, ("stray", asked)]


def test_a_synopsis_that_differs_from_the_body_is_asked_about(saved):
    synopsis = "## Synopsis\n| Item | Summary |\n|--|--|\n| Inclusion | Aged 21 or older<br>Women<br>Adults |\n\n"
    path = saved(synopsis + BODY)
    assert criteria(path) == [("stray", "Aged 21 or older"), ("stray", "Adults"), *PRIMARY]
    assert '"Inclusion criteria"' in passages(path)[0].doubt


def test_criteria_that_stand_only_under_an_amendment_are_asked_about(saved):
    assert criteria(saved("## Amendment 2\n" + BODY.replace("##", "###"))) == [
        ("stray", "Inclusion criteria"),
        ("stray", "Exclusion criteria"),
    ]


def test_a_protocol_that_is_all_synopsis_is_read(saved):
    arms = "### Treatment\n- Heparin: heparin given\n### Comparator\n- Enoxaparin: enoxaparin given\n"
    found = passages(saved(f"## Synopsis\n{arms}{BODY.replace('##', '###')}"))
    assert [one.part for one in found] == ["arm", "arm", *(part for part, _ in PRIMARY)]


def test_rules_under_one_arm_are_one_question(saved):
    arm = "## Exposures\n### Target: heparin given\nInclusion criteria:\n- Men\n- Aged over 40\n"
    *primary, (part, text) = criteria(saved(BODY + arm))
    assert (primary, part) == (PRIMARY, "stray")
    assert text == "Target: heparin given\n  - Men\n  - Aged over 40"


@pytest.mark.parametrize("title", ["Hypersensitivity", "Drug sensitivity", "Patient preferences"])
def test_a_subheading_that_only_resembles_another_analysis_keeps_its_criteria(saved, title):
    assert "Prior heparin order" in [text for _, text in criteria(saved(f"{BODY}### {title}\n- Prior heparin order"))]
