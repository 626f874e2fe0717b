"""What a revision records, and preview, undo and approval."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from studies import AGE, LIVER, OLDER, PLATELETS, WARFARIN, contents, document, edit, exported, products

from vtharness.contracts.errors import InputError
from vtharness.study.study import Study


def criteria(study):
    return [(one.id, one.text) for one in study.contracts().eligibility.criteria]


def eligible(found):
    return {patient for patient, _, is_eligible, _ in found["eligibility"] if is_eligible}


def test_a_revision_records_who_when_why_and_what_changed(study):
    before, started = products(study), datetime.now(UTC)
    study.revise("I1", OLDER, by="Ada", why="The reviewer asked")
    first, second = study.log()
    lost = eligible(before) - eligible(products(study))
    assert (first.number, second.number, second.by) == (1, 2, "Ada")
    assert started <= second.at <= datetime.now(UTC)
    assert "The reviewer asked" in second.why and OLDER in second.why
    (change,) = second.changes.edits
    assert change.subject == "I1" and "40" in change.before and "65" in change.after
    assert lost and second.changes.patients == {"ceased to be eligible": len(lost)}
    assert set(study.changed_patients()["patient_id"].to_pylist()) == lost
    assert study.diff() == second.changes
    assert study.diff(2, 1).patients == {"became eligible": len(lost)}


def test_a_revision_records_who_entered_left_or_changed_arm_or_index_time(own_site, tmp_path):
    study = own_site.run(tmp_path / "study", document([], []))
    own_site.add_drug("X3", "2021-03-05", "Heparin 5000 units")
    own_site.add_drug("X4", "2021-02-01", "Enoxaparin 40 mg")
    edit(own_site.source / "drug_chart.csv", "X1,X1-1,2021-03-05 09:00:00,Heparin", "X1,X1-1,2021-03-05 09:00:00,Water")
    own_site.run(study.path, document([], []))
    rows = {(row["patient_id"], row["change"]): row for row in study.changed_patients().to_pylist()}
    assert set(rows) == {
        ("X3", "entered the base cohort"),
        ("X3", "became eligible"),
        ("X1", "left the base cohort"),
        ("X1", "ceased to be eligible"),
        ("X4", "changed arm"),
        ("X4", "changed index time"),
    }
    moved = rows["X4", "changed arm"]
    assert (moved["arm_before"], moved["arm_after"]) == ("Heparin", "Enoxaparin")
    assert (moved["index_time_before"], moved["index_time_after"]) == (datetime(2021, 3, 5, 9), datetime(2021, 2, 1, 9))
    assert study.revision.changes.patients == {change: 1 for _, change in rows}


def test_the_log_keeps_the_questions_asked_and_compares_across_a_wait(study):
    (question,) = study.revise("exclusion", WARFARIN).questions
    study.answer({question.id: "ordered"})
    _, asked, answered = study.log()
    assert asked.questions == (question,)
    assert [(one.question.id, one.text) for one in answered.state.answered] == [(question.id, "ordered")]
    assert (answered.changes.since, [one.subject for one in answered.changes.edits]) == (1, ["E3"])


def test_preview_changes_no_byte_and_shows_what_the_revision_then_does(study):
    before = contents(study.path)
    shown = study.revise("I1", OLDER, preview=True)
    assert contents(study.path) == before
    made = study.revise("I1", OLDER)
    assert shown.changes.patients
    assert (shown.changes, shown.redone, shown.hash) == (made.changes, made.redone, made.hash)


def test_undo_restores_each_earlier_revision_exactly_without_the_source(own_site, tmp_path):
    study = own_site.run(tmp_path / "study")

    def standing():
        return products(study), contents(study.path / "contracts"), contents(study.path / "sql"), study.revision.hash

    first = standing()
    study.revise("I1", OLDER)
    second = standing()
    study.revise("E1", remove=True)
    assert first != second != standing()
    own_site.source.rename(tmp_path / "elsewhere")
    study.undo()
    assert standing() == second
    study.undo()
    assert standing() == first
    with pytest.raises(InputError, match="no earlier revision"):
        study.undo()
    assert [one.number for one in study.log()] == [1, 2, 3, 4, 5]


def test_an_id_is_not_reused_after_a_removal_or_an_undo(study):
    study.revise("E2", remove=True)
    study.revise("exclusion", "Male")
    assert criteria(study)[1:] == [("E1", PLATELETS), ("E3", "Male")]
    study.undo()
    study.revise("exclusion", "Female", before="E1")
    assert criteria(study)[1:] == [("E4", "Female"), ("E1", PLATELETS)]


def test_an_edited_document_keeps_ids_and_revisions_made_by_hand(site, study):
    study.revise("I1", OLDER)
    lower = PLATELETS.replace("150", "100")
    site.run(study.path, document([AGE], [lower, LIVER, "Male"]))
    assert criteria(study) == [("I1", OLDER), ("E1", lower), ("E2", LIVER), ("E3", "Male")]
    site.run(study.path, document(["Aged 50 or older"], ["Male", lower]))
    assert criteria(study) == [("I1", "Aged 50 or older"), ("E3", "Male"), ("E1", lower)]


def test_approval_signs_one_hash_and_any_later_change_drops_it(site, study, tmp_path):
    def said_by_each():
        signed, stated = study.status().approval, exported(study, tmp_path / "export")
        beside = json.loads((study.path / "manifest.json").read_text())
        reports = [study.report(), (study.path / "report.txt").read_text()]
        assert all(("approved by Ada" in text) != ("not approved" in text) for text in reports)
        return {bool(signed), stated["approved"], beside["approved"], *("approved by Ada" in text for text in reports)}

    assert said_by_each() == {False}
    approval = study.approve("Ada")
    assert (approval.by, approval.revision, approval.hash) == ("Ada", 1, study.revision.hash)
    site.run(study.path)
    assert said_by_each() == {True}
    study.revise("E2", before="E1")
    assert said_by_each() == {False}
    study.undo()
    assert study.status().approval is None
    assert study.approvals() == [approval]


def test_a_contract_edited_by_hand_cannot_give_a_retired_id_to_another_criterion(site, study, tmp_path):
    contract = tmp_path / "contract.yaml"
    study.revise("E1", remove=True)
    contract.write_bytes((study.path / "contracts/protocol.yaml").read_bytes())
    edit(contract, "id: E2", "id: E1")
    with suppress(InputError):
        Study.run(contract, source=site.source, out=study.path)
    assert ("E1", LIVER) not in criteria(study)
