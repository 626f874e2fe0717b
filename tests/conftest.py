import gc
import os
import signal
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
from engines.stores import ENGINES, Files
from tiny import Mimic, Omop, Tiny


def pytest_addoption(parser):
    parser.addoption(
        "--engine", action="append", choices=ENGINES, help="where tests store their tables (default: csv); may repeat"
    )


def pytest_configure():
    # A job in the background ignores Ctrl-C, so a test that presses it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # At its usual pace, the collector takes a seventh of the suite's time.
    gc.set_threshold(50_000)
    # There is a worker for each core, so a second thread of linear algebra would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_finish():
    gc.freeze()


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engine") or ["csv"], indirect=True, scope="session")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any("VTHARNESS_DATA" in mark.kwargs.get("reason", "") for mark in item.iter_markers("skipif")):
            item.add_marker("samples")
        if item.get_closest_marker("files_only") and item.callspec.params["engine"] != "csv":
            item.add_marker(pytest.mark.skip(reason="it reads or edits the source's files"))


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    """Gives the store of an engine, whose server starts on first use and stops with the session."""
    with ExitStack() as running:

        @cache
        def start(name):
            if not ENGINES[name]:
                return Files()
            return running.enter_context(import_module(ENGINES[name]).started(tmp_path_factory.mktemp(name)))

        yield start


@pytest.fixture(scope="session")
def engine(request, started):
    """Stores tables as a source."""
    return started(request.param)


@pytest.fixture(scope="session")
def sample(engine):
    """Gives the public sample of that name as a source."""
    return cache(lambda name: engine.copy_of(Path(os.environ["VTHARNESS_DATA"]) / name))


@pytest.fixture
def on_each_engine(engine, monkeypatch):
    """The seeded examples are stored there."""
    monkeypatch.setattr("reference.compare.STORE", engine)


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
