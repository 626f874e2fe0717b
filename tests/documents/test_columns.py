"""A target trial beside its emulation: the emulation is run, and no other cell is lost in silence."""

import pytest
from documents.saving import as_text, parts

from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.builtin.language import Language
from vtharness.reasoners.builtin.outline import outline

LONG, SHORT = "Death within 60 days", "Death within 14 days"


def table(titles, *cells, label="Outcome"):
    rows = [["Component", *titles], ["---"] * (len(titles) + 1), [label, *cells]]
    return "# A study\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


@pytest.fixture
def cut(tmp_path):
    return lambda *args, **named: parts(as_text(table(*args, **named), tmp_path / "p.md"))


@pytest.mark.parametrize("title", ["Operational emulation", "Emulation in the registry", "Observational analogue"])
def test_the_emulation_is_read_wherever_it_stands(cut, title):
    assert cut(["Target trial", title, "Deviations of the emulation"], LONG, SHORT, "Shorter") == [("outcome", SHORT)]
    assert cut([title, "Trial to be emulated"], SHORT, LONG) == [("outcome", SHORT)]


@pytest.mark.parametrize("same", ["Same as for the target trial.", "Identical", "As in the target trial", "", LONG])
def test_the_same_takes_the_trials_cell(cut, same):
    assert cut(["Target trial", "Emulation"], LONG, same) == [("outcome", LONG)]


@pytest.mark.parametrize("changed", ["Same as the target trial but in hospital", "Same. Transfers count too."])
def test_an_exception_to_the_same_is_asked(cut, changed):
    assert cut(["Target trial", "Emulation"], LONG, changed) == [("outcome", LONG), ("stray", changed)]


@pytest.mark.parametrize(
    "titles", [["Plan A", "Plan B"], ["Emulation in A", "Emulation in B"], ["Ours", "Ideal trial"]]
)
def test_where_the_column_is_unclear_the_other_is_asked(cut, titles):
    assert cut(titles, SHORT, LONG) == [("outcome", SHORT), ("stray", LONG)]


def test_the_trials_criteria_are_asked_where_they_differ(cut):
    found = cut(["Target trial", "Emulation"], "Women", "Adults", label="Inclusion criteria")
    assert found == [("inclusion", "Adults"), ("stray", "Women")]


def test_what_is_neither_read_nor_asked_is_listed():
    language = Language(Terminology(load_library([]).sections("Interpretation")))
    found = outline(table(["Target trial", "Emulation", "Limitations"], LONG, SHORT, "Few deaths"), language)
    assert found.background == ('the column "Target trial" (Outcome)', 'the column "Limitations" (Outcome)')
