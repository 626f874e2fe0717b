"""The analysis as part of a study: what a change redoes, what is hidden, and what is handed out."""

import csv
import json

import duckdb
import numpy as np
import pytest
from studies import document, edit, with_analysis

from vtharness import InputError, VtharnessError
from vtharness.cli.main import main
from vtharness.sources.duck import DuckEngine


def ratio(study, analysis="adjusted", **where):
    wanted = {"measure": "hazard_ratio", "analysis": analysis, "subgroup": None} | where
    (row,) = [one for one in study.product("estimates").to_pylist() if wanted.items() <= one.items()]
    return row


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def queries(monkeypatch):
    """The statements that reach the source with the base cohort."""
    seen, query = [], DuckEngine.query

    def noting(self, tree, inputs=None, *rest, **options):
        seen.extend([tree] * bool(inputs))
        return query(self, tree, *([inputs] if inputs else []), *rest, **options)

    monkeypatch.setattr(DuckEngine, "query", noting)
    return seen


def test_a_new_horizon_redoes_only_follow_up_and_estimates_and_reads_no_source(study, queries):
    before = ratio(study)
    revision = study.revise("O1", "Death within 30 days")
    assert list(revision.redone) == ["reading of O1", "follow-up of O1", "estimates of O1"]
    assert not queries
    assert ratio(study)["n_events"] < before["n_events"]
    study.undo()
    assert ratio(study) == before


def test_a_new_covariate_is_all_that_is_read(study, queries):
    revision = study.revise("analysis", "Adjusted for hypertension (ICD-10 I10) before time zero.")
    assert not [name for name in revision.redone if name.startswith(("flags", "base", "products", "follow-up"))]
    assert len(queries) == 1
    assert len(study.findings().designs[0].design.balance) == 4


def test_dropping_a_criterion_reads_no_source_and_equals_a_fresh_study(study, hospital, tmp_path, queries):
    study.revise("E2", remove=True)
    assert not queries
    text = with_analysis(exclusion=["Warfarin in the 30 days before time zero"])
    assert ratio(study) == ratio(hospital.run(tmp_path / "fresh", text, accept_defaults=True))


def test_the_exported_table_gives_the_estimates_again(study, tmp_path):
    study.export(tmp_path / "out")
    patients = read(tmp_path / "out/analysis.csv")
    assert [row["column"] for row in read(tmp_path / "out/analysis_dictionary.csv")] == list(patients[0])
    assert len(patients) == sum(study.revision.state.results.steps[-1].remaining.values())
    creatinine = next(name for name in patients[0] if "creatinine" in name)
    missing = study.findings().designs[0].design.balance[2].n_missing
    assert sum(not row[creatinine] for row in patients) == missing.treated + missing.comparator > 0
    # Nobody is censored early here, so a weighted risk is a weighted mean.
    for arm in ("Enoxaparin", "Heparin"):
        events, weights = ([float(row[name]) for row in patients if row["arm"] == arm] for name in ("event", "weight"))
        assert ratio(study, measure="risk", arm=arm)["estimate"] == pytest.approx(np.average(events, weights=weights))


def test_a_formula_stays_text_in_every_exported_cell(hospital, tmp_path):
    arms = ["=1+1: a dose of enoxaparin is given", "@SUM(A1): a dose of heparin is given"]
    study = hospital.run(tmp_path / "study", with_analysis(arms=arms), accept_defaults=True)
    for path in [one for one in study.export(tmp_path / "out") if one.suffix == ".csv"]:
        cells = {cell for row in read(path) for cell in row.values()}
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))], path
    assert read(tmp_path / "out/estimates.csv")[0]["comparator"] == "'@SUM(A1)"


def test_blind_hides_estimates_everywhere_until_approval_and_later_changes_are_post_hoc(hospital, tmp_path, capsys):
    study = hospital.run(tmp_path / "study", with_analysis(), accept_defaults=True, blind=True)

    def shown():
        for command in ("report", "sensitivity"):
            assert main([command, str(study.path)]) == 0
        study.export(tmp_path / "out")
        files = [path for folder in (study.path, tmp_path / "out") for path in folder.rglob("*.*") if path.is_file()]
        texts = [path.read_text(encoding="utf-8") for path in files if path.suffix != ".duckdb"]
        return " ".join([capsys.readouterr().out, *texts, study.revision.model_dump_json()])

    assert not study.revise("I1", "Aged 45 or older").post_hoc
    while_hidden = shown()
    assert study.product("estimates").num_rows == 0 < study.product("diagnostics").num_rows
    assert not {"analysis.csv", "follow_up.csv", "estimates.csv"} & {one.name for one in (tmp_path / "out").iterdir()}
    with pytest.raises(InputError, match="hidden until approval"):
        study.product("analysis")
    study.approve("A reviewer")
    found = ratio(study)
    written = f"{found['lower']:#.3g} to {found['upper']:#.3g}"
    assert written in shown() and written not in while_hidden
    assert study.revise("I1", "Aged 50 or older").post_hoc
    assert study.product("estimates").num_rows == 0
    assert not (study.path / "report.html").exists()
    hospital.run(study.path, with_analysis(), accept_defaults=True)
    assert study.product("estimates").num_rows == 0


def test_without_blinding_every_change_after_the_first_estimate_is_post_hoc(study):
    study.revise("I1", "Aged 45 or older")
    study.undo()
    assert [one.post_hoc for one in study.log()] == [False, True, True]
    assert "post hoc" in study.write_report().read_text(encoding="utf-8").lower()


@pytest.mark.slow
def test_each_scenario_equals_the_study_revised_so(study, capsys):
    before = study.revision
    scenarios = {(one.kind, one.about): one for one in study.sensitivity().scenarios[::-1]}
    assert study.revision == before
    assert set(scenarios) >= {("criterion dropped", "I1"), ("other policy", "E2"), ("other policy", "analysis")}
    assert main(["sensitivity", str(study.path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scenarios"][0]["eligible"] == before.state.results.steps[-1].remaining
    (asked,) = study.questions(answered=True)
    changes = {
        ("criterion dropped", "I1"): lambda: study.revise("I1", remove=True),
        ("other answer", "E1"): lambda: study.answer({asked.id: "ordered"}),
        ("other policy", "analysis"): lambda: study.revise("analysis", "Complete case analysis."),
    }
    for name, change in changes.items():
        assert scenarios[name].eligible == change().state.results.steps[-1].remaining
        assert scenarios[name].headlines[0].estimate.estimate == pytest.approx(ratio(study)["estimate"])
        study.undo()


def test_a_replay_notices_a_changed_death(hospital, tmp_path):
    moved = type(hospital).make(tmp_path / "site")
    study = moved.run(tmp_path / "study", with_analysis(), accept_defaults=True)
    study.replay()
    edit(moved.source / "people.csv", "X1,1950-01-01,F,", "X1,1950-01-01,F,2021-03-20")
    assert "estimates of O1" in study.status().stale
    with pytest.raises(VtharnessError, match="differs from the record in follow-up of O1"):
        study.replay()


def test_each_arm_and_subgroup_is_compared_with_the_reference(hospital, tmp_path):
    arms = [f"{drug}: a dose of {drug} is given" for drug in ("Warfarin", "Enoxaparin", "Heparin")]
    text = with_analysis(arms=arms, analysis="Overlap weights, adjusted for age. Subgroups by sex.")
    study = hospital.run(tmp_path / "study", text, accept_defaults=True)
    found = [(one.arm, one.comparator, one.design.n_before.comparator) for one in study.findings().designs]
    assert [row[:2] for row in found] == [("Warfarin", "Heparin"), ("Enoxaparin", "Heparin")] * 3
    assert found[0][2] == found[2][2] + found[4][2]
    with duckdb.connect(study.path / "study.duckdb", read_only=True) as db:
        weighed = db.sql("SELECT arm, count(weight_1) > 0, count(weight_2) > 0 FROM analysis GROUP BY 1 ORDER BY 1")
        assert weighed.fetchall() == [("Enoxaparin", False, True), ("Heparin", True, True), ("Warfarin", True, False)]
    failed = ratio(study, arm="Warfarin")["failed_diagnostics"]
    assert "effective sample size" in failed and "Adjusted (FAILED: " in study.report()


def test_a_covariate_from_after_time_zero_is_a_question_and_by_default_no_estimate_is_made(hospital, tmp_path):
    text = with_analysis(analysis="Adjusted for age and warfarin given from day -30 to day 0.")
    study = hospital.run(tmp_path / "study", text, accept_defaults=True)
    (asked,) = study.questions(answered=True)
    assert "time zero" in asked.text
    assert study.findings() is None and "no estimate is made" in " ".join(study.report().split())
    study.answer({asked.id: "leave it out"})
    assert [one.name for one in study.findings().designs[0].design.balance] == ["age"]


def test_with_no_covariate_the_result_is_crude_and_with_no_event_there_is_none(hospital, tmp_path):
    text = with_analysis(["Death within 90 days", "Stroke (ICD-10 I63) within 30 days"], "Overlap weights.")
    study = hospital.run(tmp_path / "study", text, accept_defaults=True)
    assert set(study.product("estimates")["analysis"].to_pylist()) == {"crude"}
    assert "no covariate is named" in " ".join(study.report().split())
    none = ratio(study, "crude", outcome_id="O2")
    assert (none["estimate"], none["lower"], none["n_events"]) == (None, None, 0) and none["not_estimable"]


def test_undo_keeps_a_study_blind(hospital, tmp_path):
    hospital.run(tmp_path / "study", document(), accept_defaults=True)
    study = hospital.run(tmp_path / "study", document(), accept_defaults=True, blind=True)
    study.undo()
    study.revise("outcome", "Death within 30 days")
    assert study.product("estimates").num_rows == 0 < study.product("diagnostics").num_rows


def test_sensitivity_is_taken_again_when_an_excluded_patients_record_changes(hospital, tmp_path):
    site = type(hospital).make(tmp_path / "site")

    def events_without_e1():
        study = site.run(tmp_path / "study", with_analysis(analysis="Crude."), accept_defaults=True)
        return next(one for one in study.sensitivity().scenarios if one.about == "E1").headlines[0].n_events.treated

    site.add("lab_results", "X9,X9-1,2021-03-05 06:00:00,PLT,20,10^9/L")
    site.add("people", "X9,1950-01-01,F,")
    site.add_drug("X9", "2021-03-05", "Enoxaparin 40 mg")
    before = events_without_e1()
    edit(site.source / "people.csv", "X9,1950-01-01,F,", "X9,1950-01-01,F,2021-03-20")
    assert events_without_e1() == before + 1


def test_no_other_outcome_takes_the_place_of_a_primary_that_is_set_aside(tiny):
    tiny.enrol(2)
    tiny.drop("diagnoses")
    outcomes = ["Stroke (ICD-10 I63) within 30 days", "Death within 30 days"]
    study = tiny.start(outcomes=outcomes, accept_defaults=True)
    assert study.contracts().analysis.primary is None
    assert {"time", "time_o2"} & set(study.product("analysis").column_names) == {"time_o2"}
