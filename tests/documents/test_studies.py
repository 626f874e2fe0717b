"""Studies run from documents."""

import json

import pytest
from documents.saving import as_pdf, as_text, as_word
from documents.test_registry import record
from studies import AGE, Site, document

from vtharness import Study
from vtharness.documents.blocks import UNREADABLE
from vtharness.study import staleness


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    site = Site.make(tmp_path_factory.mktemp("site"))
    return lambda path: Study.run(path, source=site.source, skills=[site.pack], out=path.parent / "study")


def test_a_new_place_alone_changes_nothing_and_an_unchanged_file_is_not_converted(run, tmp_path, monkeypatch):
    text, path = document(exclusion=()), tmp_path / "p.pdf"
    study = run(as_pdf(text, path))
    assert "Inclusion criteria, page 1" in study.report()
    with monkeypatch.context() as patched:
        patched.delattr(staleness, "read_document")
        assert not study.status().stale
    as_pdf(text.replace("## Inclusion", "## Rationale\n" + "It is common.\n\n" * 40 + "## Inclusion"), path)
    assert not study.status().stale
    revision = run(path).revision
    assert revision.state.contracts.protocol.places == {"I1": "Inclusion criteria, page 2"}
    assert not revision.redone and not revision.changes.edits
    as_pdf(text.replace(AGE, "Aged 50 or older"), path)
    assert "flags of I1" in study.status().stale


def test_a_sign_that_cannot_be_read_is_a_question(run, tmp_path):
    study = run(as_word(document([f"Aged {UNREADABLE} 40 years"], ()), tmp_path / "p.docx"))
    assert [one.about for one in study.questions()] == ["I1"]


def test_a_registry_record_asks_for_time_zero_and_a_comparator_and_then_runs(run, tmp_path):
    content = record("Inclusion Criteria:\n\n* Women", minimumAge="40 Years")
    content["protocolSection"]["armsInterventionsModule"]["armGroups"][1]["interventionNames"] = ["Drug: heparin given"]
    study = run(as_text(json.dumps(content), tmp_path / "record.json"))
    asked = {one.about: one for one in study.questions()}
    assert set(asked) == {"time_zero", "arm2"}
    assert "placebo" in asked["arm2"].text
    study.answer({asked["time_zero"].id: "The first dose of either drug"})
    study.answer({asked["arm2"].id: "Enoxaparin: enoxaparin given"})
    assert set(study.product("cohort_index")["arm"].to_pylist()) == {"Heparin", "Enoxaparin"}
