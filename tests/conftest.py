import pytest
from tiny import ENGINES, Mimic, Omop, Tiny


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
