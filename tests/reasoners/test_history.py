"""History codes count over the whole record before time zero, and nowhere else."""

import pytest
from studies import document

import vtharness
from vtharness.contracts.questions import WITHOUT_HISTORY
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import USE_THE_LIST, Setting
from vtharness.reasoners.builtin.asking import answered
from vtharness.reasoners.builtin.context import Context, Undecided
from vtharness.reasoners.builtin.language import Language

COUNTED = {
    "History of stroke": "Z86.73",
    "No prior myocardial infarction": "I25.2",
    "Current or former smoker": "Z87.891",
    "Former smoker": "Z87.891",
    "History of cancer": "Z85",
    "Prior coronary stent": "Z95.5",
    "History of CABG or PCI": "V45.81",
    "Prior hysterectomy": "Z90.710",
    "History of COVID-19 infection": "Z86.16",
    "Prior chemotherapy": "Z92.21",
}
NOT_COUNTED = {
    "History of stroke in the past 6 months": "Z86.73",
    "At least 2 diagnoses of stroke before time zero": "Z86.73",
    "History of pulmonary embolism (ICD-10 I26)": "Z86.711",
    "Stroke during the index admission": "Z86.73",
    "Stroke more than 6 months before time zero": "Z86.73",
    "Current smoker": "Z87.891",
    "Active cancer": "Z85",
    "CABG in the 90 days before time zero": "Z95.1",
    "Chemotherapy in the 30 days before time zero": "Z92.21",
}


@pytest.fixture(scope="module")
def read_back(tmp_path_factory):
    file = tmp_path_factory.mktemp("history") / "protocol.md"
    file.write_text(document([], [*COUNTED, *NOT_COUNTED]))
    return {one.text: one.readback.splitlines() for one in vtharness.check(file).criteria}


@pytest.mark.parametrize(("text", "code"), (COUNTED | NOT_COUNTED).items())
def test_a_history_code_counts_only_over_the_whole_record(read_back, text, code):
    assert (code in read_back[text][0]) == (text in COUNTED)


def test_the_read_back_says_what_else_the_codes_mean_and_when_they_are_left_out(read_back):
    assert "which also stand for a past TIA" in read_back["History of stroke"][-1]
    assert "are left out" in read_back["At least 2 diagnoses of stroke before time zero"][1]


@pytest.mark.parametrize(
    ("earlier", "counts"),
    [("MI in the past 30 days", True), ("MI (ICD-10 I21, I22; ICD-9 410) in the past 30 days", False)],
)
def test_only_the_protocols_own_codes_settle_a_name_for_later_criteria(tmp_path, earlier, counts):
    (tmp_path / "protocol.md").write_text(document([], [earlier, "History of MI"]))
    assert ("I25.2" in vtharness.check(tmp_path / "protocol.md").criteria[-1].readback) == counts


def test_chemotherapy_is_found_by_its_drugs_in_any_window(read_back):
    assert "cytotoxic drug, from the date 30 days" in read_back["Chemotherapy in the 30 days before time zero"][0]


def test_the_confirmation_shows_the_history_codes_and_can_refuse_them():
    terms = Terminology(load_library([]).sections("Interpretation"))
    language = Language(terms)

    def read(answers):
        return answered("History of stroke", "exclusion", language, Context(terms, Setting(), answers))

    with pytest.raises(Undecided) as asked:
        read({})
    doubt = asked.value.doubt
    assert "Z86.73" in doubt.text and doubt.options == (USE_THE_LIST, WITHOUT_HISTORY)
    taken, refused = (read({doubt.topic: option}) for option in doubt.options)
    assert "Z86.73" in repr(taken.proposal) and not taken.notes
    assert "Z86.73" not in repr(refused.proposal) and "are left out" in refused.notes[0]
