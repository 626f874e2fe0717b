import os

import pytest
from filelock import FileLock

from vtharness.bench.folder import Folder, Settings, store
from vtharness.cli.main import main

PATIENTS, SEED = 600, 1


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives the folder of small hospitals, building the named one first. Parallel test workers share it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if os.environ.get("PYTEST_XDIST_WORKER") else root
    folder = Folder(root / "bench-hospitals", Settings(patients=PATIENTS, seed=SEED))

    def with_hospital(hospital):
        for relabelled in (False, True):
            with FileLock(root / f"bench-{hospital}-{relabelled}.lock"):
                if not folder.database(hospital, relabelled).exists():
                    folder.build(hospital, relabelled)
        return folder

    return with_hospital


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs a command, checks its exit code, and returns its output and its messages."""
    monkeypatch.setenv("VTHARNESS_DEBUG", "1")

    def run(*arguments, code=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        said = capsys.readouterr()
        assert found == code, said
        return said

    return run


@pytest.fixture
def bench(built, command, tmp_path):
    """Runs `vtharness bench` in `tmp_path / "run"`, on a hospital that is built already."""

    def run(*arguments, hospital="simple", reasoner="builtin", prose_only=False, code=0):
        out, shared = tmp_path / "run", built(hospital)
        if not out.exists():
            store(
                out / "settings.json", Settings(patients=PATIENTS, seed=SEED, reasoner=reasoner, prose_only=prose_only)
            )
            (out / "hospitals").symlink_to(shared.path / "hospitals")
        fixed = ["--out", out, "--patients", PATIENTS, "--hospitals", hospital, "--reasoner", reasoner, "--jobs", 1]
        return command("bench", *arguments, *fixed, *["--prose-only"] * prose_only, code=code)

    return run
