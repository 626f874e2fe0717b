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
