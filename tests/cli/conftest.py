from collections import namedtuple

import pytest
from studies import own_site, site, study, waiting

from vtharness.cli.main import main

__all__ = ["own_site", "site", "study", "waiting"]

Outcome = namedtuple("Outcome", ["out", "err"])


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command, and checks its exit code and that it ended in a sentence and not a crash."""
    monkeypatch.delenv("VTHARNESS_DEBUG", raising=False)

    def run(*arguments, code=0):
        capsys.readouterr()
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        out, err = capsys.readouterr()
        assert "Traceback" not in out + err
        assert "met an unexpected" not in err
        assert found == code, out + err
        return Outcome(out, err)

    return run
