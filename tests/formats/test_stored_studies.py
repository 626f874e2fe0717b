"""Each folder here is a study, skill pack and contract as one format version stored them. They are never rewritten."""

import gzip
import shutil
from pathlib import Path

import pytest

from vtharness import Study
from vtharness.cli.main import main
from vtharness.contracts.study import FORMAT_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request):
    return HERE / f"v{request.param}"


@pytest.fixture
def study(stored, tmp_path):
    return unpacked(stored, tmp_path)


def unpacked(stored, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/study.duckdb").write_bytes(gzip.decompress((stored / "study.duckdb.gz").read_bytes()))
    return Study(tmp_path / "study")


def tables(folder):
    """Those with sentences in them are left out, since wording may change."""
    worded = ("estimates", "diagnostics", "analysis_dictionary")
    return {path.name: path.read_bytes() for path in folder.glob("*.csv") if path.stem not in worded}


def exported(study, folder):
    study.export(folder)
    return tables(folder)


def test_it_opens_whole(stored, study, tmp_path):
    assert [(one.number, one.by) for one in study.log()] == [(1, "analyst"), (2, "analyst"), (3, "analyst")]
    assert study.log()[0].questions[0].about == "E2"
    assert study.status().approval.by == "reviewer"
    assert "Aged 60 or older" in study.report()
    assert study.findings().comparisons[0].effects.crude.arms.treated.person_days == 180
    assert len(tables(stored / "products")) == 7
    assert exported(study, tmp_path / "out") == tables(stored / "products")


def test_it_replays_and_undoes(stored, study):
    assert study.replay(source=stored / "hospital") == study.revision.state.results.hashes
    assert study.undo().hash == study.log()[1].hash


def test_it_runs_again_with_its_answers_and_rewording(stored, study, tmp_path):
    Study.run(stored / "protocol.md", source=stored / "hospital", out=study.path, skills=[stored / "pack"])
    assert exported(study, tmp_path / "out") == tables(stored / "products")


def test_its_contract_and_pack_start_a_new_study(stored, tmp_path):
    site = {"source": stored / "hospital", "skills": [stored / "pack"]}
    again = Study.run(stored / "protocol.yaml", out=tmp_path / "again", accept_defaults=True, **site)
    assert exported(again, tmp_path / "out") == tables(stored / "products")


def test_a_drafted_pack_with_steps_and_lessons_asks_nothing_and_gives_the_same(stored, tmp_path):
    pack = shutil.copytree(stored / "onboarded/pack", tmp_path / "pack")
    assert main(["questions", str(pack)]) == 0
    assert main(["skills", "check", str(stored / "hospital"), "--skills", str(pack)]) == 0
    again = Study.run(stored / "protocol.md", source=stored / "hospital", skills=[pack], out=tmp_path / "again")
    assert exported(again, tmp_path / "out") == tables(stored / "onboarded/products")


def test_a_study_of_prepared_tables_replays(stored, tmp_path):
    study = unpacked(stored / "onboarded", tmp_path)
    assert study.replay(source=stored / "hospital") == study.revision.state.results.hashes
    assert exported(study, tmp_path / "out") == tables(stored / "onboarded/products")
