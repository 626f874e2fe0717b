import pytest
from browsing import Browser, InProcess
from studies import own_site, site, study, waiting

from vtharness.web import jobs
from vtharness.web.shelf import Shelf, named_sources

__all__ = ["own_site", "site", "study", "waiting"]


@pytest.fixture
def browse(tmp_path, monkeypatch):
    """Serves the test's folder, with the given site as the source "ward". Tasks run in this process."""
    monkeypatch.setattr(jobs, "Worker", InProcess)
    opened = []

    def serve(site, source=None):
        sources = named_sources([f"ward={source or site.source}"], [str(site.pack)])
        opened.append(Browser(Shelf(tmp_path, sources)))
        return opened[-1]

    yield serve
    for one in opened:
        one.close()


@pytest.fixture
def browser(browse, site):
    return browse(site)
