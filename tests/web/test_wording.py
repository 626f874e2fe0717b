"""What a clinician could misread."""

import pytest
from studies import document

from vtharness.contracts.study import Edit
from vtharness.web.rendering import changed_lines


def test_a_rule_that_an_answer_completed_is_compared_as_it_was_applied():
    before = "E1\n  Words:   Warfarin\n  Read as: warfarin, with no window\n  Applied: warfarin, given, within 30 days"
    after = "E1\n  Words:   Warfarin given within 90 days\n  Read as: warfarin, given, within 90 days"
    marked = changed_lines(Edit(subject="E1", before=before, after=after))
    assert marked.strip() == "Read as: warfarin, given, within <del>30</del><ins>90</ins> days"


def test_a_timeline_says_whether_a_criterion_is_met_or_excludes(browser, study):
    page = browser.get("/studies/study/patients").submit("/timeline", patient="X2")
    assert [one.text for one in page.soup.select("summary span")] == ["Met", "Excluded", "Excluded"]


@pytest.mark.slow
def test_a_unit_keeps_its_small_letters_and_the_example_is_understood(browser, site, tmp_path):
    site.run(tmp_path / "unit", document(exclusion=["Creatinine above 2 in the 7 days before time zero"]))
    assert "mg/dL" in [one.text.split()[0] for one in browser.get("/studies/unit/questions").soup.select(".option")]
    example = site.run(tmp_path / "example", browser.get("/new").soup.select_one("#example").text)
    assert all(example.revision.state.readings.get(one.id) for one in example.revision.state.inputs.script.entries)
