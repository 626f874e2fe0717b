"""Many ways to say one thing, and what must not be taken for it."""

from pathlib import Path

import pytest
import yaml

from vtharness.contracts.preparing import Unclear
from vtharness.knowledge.naming import Namer
from vtharness.knowledge.packs import load_library
from vtharness.knowledge.terminology import Terminology
from vtharness.preparation.layout import Layout
from vtharness.preparation.wording import read

WORDINGS = yaml.safe_load(Path(__file__).with_name("wordings.yaml").read_text(encoding="utf-8"))
COLUMNS = {
    "patients": "patient_id sex birth_date",
    "encounters": "encounter_id patient_id admit_time discharge_time patient_class",
    "labs": "lab_id patient_id encounter_id collected_at entered_at test_name value unit ref_low ref_high note",
}
LAYOUT = Layout({table: tuple(names.split()) for table, names in COLUMNS.items()}, {}, {}, lambda _: None)


@pytest.fixture(scope="module")
def namer():
    return Namer(Terminology(load_library([]).sections("Interpretation")))


def meaning(request, namer):
    try:
        asked = read(request, LAYOUT, namer, is_last_resort=True)
    except Unclear:
        return "question"
    # Sentinels that are named are all that a step looks for.
    return (
        "advice"
        if asked.is_advice
        else [one.model_dump(exclude={"only"} if one.given else None) for one in asked.wishes]
    )


@pytest.mark.parametrize("plain", WORDINGS)
def test_wordings_mean_what_the_plain_request_does(plain, namer):
    is_a_request = plain not in ("advice", "question")
    expected = meaning(plain, namer) if is_a_request else plain
    assert isinstance(expected, list) == is_a_request
    assert [one for one in WORDINGS[plain] if meaning(one, namer) != expected] == []


def test_words_that_are_passed_over_are_named(namer):
    reason = read("dedupe labs because the auditors complained", LAYOUT, namer)
    advice = read("how many duplicate labs are from cardiology?", LAYOUT, namer, is_last_resort=True)
    assert "because the auditors complained" in reason.notes[0]
    assert "cardiology" in advice.notes[0]
