import os

import pytest
from tiny import ENGINES, Mimic, Omop, Tiny


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any("VTHARNESS_DATA" in mark.kwargs.get("reason", "") for mark in item.iter_markers("skipif")):
            item.add_marker("samples")


@pytest.fixture(params=ENGINES)
def engine(request):
    """Stores tables as a source. Each entry of `ENGINES` runs every spec test."""
    return ENGINES[request.param]


@pytest.fixture
def tiny(engine, tmp_path):
    return Tiny(engine, tmp_path)


@pytest.fixture
def mimic(engine, tmp_path):
    return Mimic(engine, tmp_path)


@pytest.fixture
def omop(engine, tmp_path):
    return Omop(engine, tmp_path)


@pytest.fixture(autouse=True)
def no_real_api(monkeypatch):
    """Whatever this machine has set up, no test can reach a model's real server with it."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "AWS_", "CLOUD_ML_"))]:
        monkeypatch.delenv(name)
