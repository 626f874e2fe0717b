"""A sentence goes to the part that it speaks of, and time zero keeps only its own."""

import pytest
from documents.saving import as_text, parts

ARMS = "## Arms\n- A: warfarin given\n- B: heparin given\n\n"
ZERO = "Time zero is the first dose of either drug."


@pytest.fixture
def cut(tmp_path):
    return lambda text: parts(as_text(f"# A study\n\n{ARMS}{text}", tmp_path / "p.md"))[2:]


@pytest.mark.parametrize(
    ("sentence", "part"),
    [
        ("Patients with gout were excluded.", "exclusion"),
        ("Patients must have an aspirin order in the year before.", "inclusion"),
        ("Eligible patients were women.", "inclusion"),
        ("The outcome was death within 30 days.", "outcome"),
        ("We use 1:1 matching and a Cox model.", "analysis"),
        ("For everyone, follow-up starts on day 1 and ends at the earliest of death and day 30.", "follow_up"),
        ("Patients given both drugs on that day are excluded.", "time_zero"),
        ("Patients must have no warfarin or heparin in the 90 days before.", "time_zero"),
    ],
)
def test_a_sentence_under_time_zero_goes_to_its_own_part(cut, sentence, part):
    assert cut(f"## Time zero\n{ZERO} {sentence}") == [("time_zero", ZERO), (part, sentence)]


def test_the_only_sentence_that_could_be_time_zero_stays(cut):
    sentence = "Adult patients are included at their first dose."
    assert cut(f"## Time zero\n{sentence}") == [("time_zero", sentence)]


def test_a_criterion_before_the_sentence_that_defines_time_zero_is_not_part_of_it(cut):
    criterion, zero = "Eligible patients were women in their first stay.", "Time zero was the start of that stay."
    assert cut(f"## Design and time zero\n{criterion} {zero}") == [("inclusion", criterion), ("time_zero", zero)]


def test_a_list_of_criteria_ends_time_zero_and_holds_no_arm(cut):
    naive = "Naive: no statin in days -90 to -1"
    text = f"## Population\n**Index date:** the first dose.\n\n**Criteria, in order (see chart):**\n1. {naive}\n2. Men"
    assert cut(text) == [("time_zero", "the first dose."), ("inclusion", naive), ("inclusion", "Men")]
    assert cut(f"## Time zero\n- {naive}") == [("stray", naive)]
    assert cut("## Exposure\nWashout drugs: aspirin, apixaban.") == [
        ("time_zero", "- Washout drugs: aspirin, apixaban.")
    ]


def test_each_row_of_a_table_of_outcomes_is_one(cut):
    table = "| Outcome | Definition |\n|--|--|\n| Falls (primary, 30 days) | Any fall |\n| Negative control | Gout |"
    assert cut(f"## Outcomes\n{table}") == [
        ("outcome", "Primary outcome: Falls (primary, 30 days): Any fall"),
        ("outcome", "Negative control outcome: Gout"),
    ]


@pytest.mark.parametrize("mark", ["[^2]", "12", "[3,4]", "<sup>7</sup>"])
def test_a_heading_over_two_parts_is_no_question_and_a_footnote_joins_no_sentences(cut, mark):
    text = f"Men were excluded (varied in a sensitivity analysis).{mark} The outcome was gout."
    assert [part for part, _ in cut(f"## Cardiac eligibility and outcomes\n{text}")] == ["exclusion", "outcome"]


@pytest.mark.parametrize(
    ("sentence", "is_asked"),
    [
        ("We contrast warfarin to heparin, heparin to aspirin and warfarin to aspirin.", True),
        ("All pairwise comparisons are made.", True),
        ("We contrast warfarin to aspirin and heparin to aspirin.", False),
        ("Participants will also be split by care setting.", True),
        ("We stratify the cohort by region.", True),
        ("Evidence in such patients is limited.", False),
    ],
)
def test_what_the_design_says_and_the_study_does_not_do_is_asked(cut, sentence, is_asked):
    found = cut(f"- C: aspirin given\n\n## Study design\n{sentence}")
    assert found[1:] == [("stray", sentence)] * is_asked


def test_the_start_of_cohort_entry_is_time_zero(cut):
    sentence = "Cohort entry starts with the initiation of therapy."
    assert cut(f"## Study population\n{sentence}") == [("time_zero", sentence)]


def test_calibration_is_analysis_and_a_title_is_no_outcome(cut):
    sentence = "Their estimates are used to compute calibrated intervals."
    found = cut(f"## Analysis\nNegative controls: gout. {sentence}\n\nDescriptive statistics")
    assert found == [("outcome", "Negative control outcome: gout."), ("analysis", sentence)]


def test_a_lead_in_is_one_outcome_with_the_lines_after_it(cut):
    lines = ["The outcome is either:", "Stroke:", "Concept set:", "ICD-10 I63", "Embolism:", "ICD-10 I74"]
    whole = "The outcome is either:\n  - Stroke:\n    - ICD-10 I63\n  - Embolism:\n    - ICD-10 I74"
    assert cut("## Outcomes\n" + "\n\n".join(lines)) == [("outcome", whole)]


def test_numbered_cohorts_are_one_question(cut):
    lines = ["Gout cohort", "Cohort #1: men with gout", "Age over 50", "Cohort #2: women with gout", "Age over 60"]
    found = cut("## Inclusion criteria\n" + "\n\n".join(["Adults", *lines, "No prior stroke"]))
    whole = "\n  - ".join(["Cohorts:", *lines])
    assert found == [("inclusion", "Adults"), ("stray", whole), ("inclusion", "No prior stroke")]


@pytest.mark.parametrize(
    ("end", "kept"),
    [("stroke.12", "stroke."), ("stroke (any).3,7–9", "stroke (any).")]
    + [(end, end) for end in ("code I63.9", "code (I63).9", "INR over 1.5", "INR of approx.5", "file a.codes.12")],
)
def test_reference_numbers_end_a_paragraph_and_codes_stay(cut, end, kept):
    assert cut(f"## Exclusion criteria\n- Any record of {end}") == [("exclusion", f"Any record of {kept}")]
