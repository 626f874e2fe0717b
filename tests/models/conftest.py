from functools import cache

import pytest
from loopback import Loopback
from scripted import in_prose, play, shared_prose_site
from studies import copy_of, site, study

__all__ = ["site", "study"]


@pytest.fixture
def prose(tmp_path_factory):
    """The demo hospital with skills that are only prose. Shared, so never to be changed."""
    return shared_prose_site(tmp_path_factory.getbasetemp())


@pytest.fixture
def own_prose(tmp_path):
    return in_prose(tmp_path / "site")


@pytest.fixture
def server(monkeypatch):
    found = Loopback()
    settings = {"ANTHROPIC_BASE_URL": found.url, "OPENAI_BASE_URL": f"{found.url}/v1", "NO_PROXY": "127.0.0.1"}
    for name, value in (settings | dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "sk-secret")).items():
        monkeypatch.setenv(name, value)
    yield found
    found.stop()


@cache
def _paused(site, until, text):
    study = site.run(site.folder / f"paused-{len(list(site.folder.glob('paused-*')))}", text, reasoner="external")
    play(study, until)
    return study


@pytest.fixture
def paused(prose, tmp_path):
    """A study whose outside agent has come as far as a decision."""
    return lambda until, text=None: copy_of(_paused(prose, until, text), tmp_path / "paused")
