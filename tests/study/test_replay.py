"""Replay, the manifest, and exports that are the same bytes everywhere."""

import json
import os
import shutil
import subprocess
import sys

import duckdb
import pyarrow.parquet as pq
import pytest
from studies import OLDER, PRODUCTS, contents, edit, exported, products, statements, tables_read

from vtharness.contracts.errors import InputError, VtharnessError

ELSEWHERE = """
import os, sys
study, to, threads = sys.argv[1:]
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])

# DuckDB counts the machine's cores, which may be fewer than are wanted here, and may ignore the affinity.
import duckdb
connect = duckdb.connect
duckdb.connect = lambda *where, config={}: connect(*where, config=config | {"threads": threads})

from vtharness.cli.main import main
sys.exit(
    main(["replay", study])
    or main(["export", study, "--to", to])
    or main(["export", study, "--to", to, "--format", "parquet"])
)
"""


def export_both(study, to):
    for kind in ("csv", "parquet"):
        study.export(to, format=kind)
    return contents(to)


def test_replay_needs_no_protocol_skill_or_reasoner(own_site, tmp_path, monkeypatch):
    study = own_site.run(tmp_path / "study")
    study.revise("I1", OLDER)
    study.approve("Ada")
    before, revision = products(study), study.revision
    own_site.protocol.unlink()
    shutil.rmtree(own_site.pack)
    monkeypatch.setattr("vtharness.roles.loop.Loop.propose", lambda *_: pytest.fail("A reasoner was asked"))
    with statements() as seen:
        hashes = study.replay()
    assert tables_read(seen) == {"drug_chart", "people", "lab_results", "problems"}
    assert list(hashes) == list(PRODUCTS) and hashes == revision.state.results.hashes
    assert (products(study), study.revision) == (before, revision)
    assert json.loads((study.path / "manifest.json").read_text())["approved_by"] == "Ada"


def test_replay_accepts_the_same_rows_elsewhere_and_detects_one_changed_cell(site, study, tmp_path):
    moved = shutil.copytree(site.source, tmp_path / "moved")
    for file in moved.iterdir():
        header, *rows = file.read_text().splitlines()
        file.write_text("\n".join([header, *reversed(rows)]) + "\n")
    study.replay(source=moved)

    before = contents(study.path)
    edit(moved / "lab_results.csv", "2021-03-04 18:00:00,PLT,73,", "2021-03-04 18:00:00,PLT,173,")
    with pytest.raises(VtharnessError, match=r"differs from the record in criterion_flags.*lab_results") as caught:
        study.replay(source=moved)
    assert caught.value.exit_code == 1
    assert contents(study.path) == before


def test_flags_that_were_stored_in_no_order_are_joined_by_id(study):
    expected = study.revise("I1", "Aged 60 or older", preview=True)
    with duckdb.connect(study.path / "study.duckdb") as db:
        db.execute("DELETE FROM record.memo WHERE key LIKE 'ordered sheet with %'")
    found = study.revise("I1", "Aged 60 or older")
    assert found.changes.patients and (found.hash, found.changes) == (expected.hash, expected.changes)


def alter_flags(study, criterion, statement):
    key = study.revision.state.results.flags[criterion]
    with duckdb.connect(study.path / "study.duckdb") as db:
        ((sheet,),) = db.execute(f"FROM duckdb_columns() SELECT table_name WHERE column_name = 'c_{key}'").fetchall()
        db.execute(statement.format(sheet=f"results.{sheet}", flag=f"c_{key}"))


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM {sheet} WHERE rowid = 3",
        "DELETE FROM {sheet} WHERE rowid = (SELECT max(rowid) FROM {sheet})",
        "CREATE OR REPLACE TABLE {sheet} AS FROM {sheet} ORDER BY rowid DESC",
    ],
)
def test_flags_that_no_longer_line_up_with_the_cohort_are_refused_until_a_replay(study, damage):
    expected = study.revise("I1", OLDER, preview=True)
    alter_flags(study, "E1", damage)
    with pytest.raises(InputError, match=r"damaged: its stored flags.*replay"):
        study.revise("I1", OLDER)
    study.replay()
    assert study.revise("I1", OLDER).hash == expected.hash


def test_replay_rebuilds_stored_results_that_were_altered(study):
    before = products(study)
    alter_flags(study, "E1", "UPDATE {sheet} SET {flag} = NOT {flag}")
    assert products(study) != before
    study.replay()
    assert products(study) == before


@pytest.mark.parametrize(
    ("threads", "zone", "locale"), [(1, "Pacific/Kiritimati", "C"), (8, "America/St_Johns", "tr_TR.UTF-8")]
)
@pytest.mark.slow
def test_exports_are_the_same_bytes_after_a_replay_elsewhere(study, tmp_path, threads, zone, locale):
    study.approve("Zoë Işık")
    here = export_both(study, tmp_path / "here")
    assert set(here) == {"export.json", *(f"{name}.{kind}" for name in PRODUCTS for kind in ("csv", "parquet"))}
    settings = {"TZ": zone, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONHASHSEED": str(threads)}
    command = [sys.executable, "-c", ELSEWHERE, study.path, tmp_path / "there", str(threads)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "there") == here


def test_a_study_built_again_exports_the_same_bytes(site, study, tmp_path):
    again = site.run(tmp_path / "again")
    assert export_both(again, tmp_path / "second") == export_both(study, tmp_path / "first")
    assert pq.read_table(tmp_path / "first/eligibility.parquet").to_pylist() == study.product("eligibility").to_pylist()


def test_an_export_never_leaves_files_of_two_revisions_side_by_side(study, tmp_path):
    study.export(tmp_path / "export", format="parquet")
    study.revise("E2", remove=True)
    assert exported(study, tmp_path / "export")["revision"] == 2
    assert set(contents(tmp_path / "export")) == {"export.json", *(f"{name}.csv" for name in PRODUCTS)}


def test_an_export_does_not_overwrite_other_peoples_files(study, tmp_path):
    (tmp_path / "attrition.csv").write_text("mine")
    with pytest.raises(InputError, match=r"attrition\.csv exists"):
        study.export(tmp_path)
    assert (tmp_path / "attrition.csv").read_text() == "mine"


def test_the_manifest_holds_versions_skill_hashes_and_the_source_fingerprint(study):
    manifest = json.loads((study.path / "manifest.json").read_text())
    assert {"vtharness", "duckdb", "sqlglot", "compiler"} <= set(manifest["versions"])
    assert manifest["skills"]["demo-tables"] and manifest["skills"]["drug-names"]
    assert set(manifest["source_fingerprint"]) == {"drug_chart", "people", "lab_results", "problems"}
    assert (manifest["study_format"], list(manifest["products"])) == (1, list(PRODUCTS))
