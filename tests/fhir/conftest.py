from collections import namedtuple
from functools import cache, partial

import httpcore2
import pytest
from fhir_server import front, medplum, medplum_url
from fhir_server.front import Front
from studies import own_site, site, study, waiting

from vtharness.cli.main import _parser, main

__all__ = ["front", "medplum", "medplum_url", "own_site", "site", "study", "waiting"]

Outcome = namedtuple("Outcome", ["out", "err"])


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("VTHARNESS_FHIR_TOKEN", secret := "s3cret/t0ken+x")
    return secret


@pytest.fixture
def waits(monkeypatch):
    """The seconds that a client would have slept."""
    slept = []
    monkeypatch.setattr("vtharness.fhir.transport.time", namedtuple("Clock", "sleep")(slept.append))
    return slept


@pytest.fixture
def cli(capsys, monkeypatch, token, waits):
    """Runs a command with a token, which it must never print, and checks its exit code."""
    monkeypatch.setenv("VTHARNESS_DEBUG", "1")

    def run(*arguments, code=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == code, out + err
        assert token not in out + err
        return Outcome(out, err)

    return run


@pytest.fixture
def other():
    """A second host on loopback."""
    with Front() as one:
        yield one


_plain_context, _one_parser = cache(partial(httpcore2.default_ssl_context, _trust_env=False)), cache(_parser)


@pytest.fixture(autouse=True)
def made_once(monkeypatch):
    """Each of some hundred commands would build the parser again, and read all certificates for plain http."""
    monkeypatch.setattr("vtharness.cli.main._parser", _one_parser)
    fresh = httpcore2.default_ssl_context
    monkeypatch.setattr("httpcore2.default_ssl_context", lambda _trust_env: fresh() if _trust_env else _plain_context())


@pytest.fixture(autouse=True)
def own_record_of_seeding(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("VTHARNESS_FHIR_STATE", str(tmp_path_factory.mktemp("seeded")))
