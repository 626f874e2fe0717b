"""Puts a request to a model, which sees the source only as the privacy boundary and the shareable profile show it."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from vtharness.catalog.boundary import Boundary
from vtharness.catalog.sharing import shareable
from vtharness.catalog.summary import summary
from vtharness.contracts.preparing import Asked
from vtharness.knowledge.packs import Library
from vtharness.knowledge.selection import Shown
from vtharness.preparation.layout import Layout
from vtharness.reasoners.model.conversation import Line
from vtharness.reasoners.model.preparing import read_request
from vtharness.reasoners.model.servers import SERVERS
from vtharness.reasoners.model.transcript import Transcript
from vtharness.sources.engine import Engine

_CATALOG_TOKENS = 3_000


@dataclass
class _Forgetful:
    """There is no study to remember anything in."""

    may_read_source: bool = True
    generation: int = 0
    surveys: dict[str, str] = field(default_factory=dict)

    def recall(self, key: str) -> str | None:
        return None

    def remember(self, key: str, value: str) -> None:
        return


def consult(request: str, reasoner: str, engine: Engine, library: Library, layout: Layout) -> Asked:
    boundary = Boundary(engine, library, _Forgetful())

    def catalog(room: int) -> str:
        budget = min(room, _CATALOG_TOKENS)
        if profile := layout.profile(None):
            return summary(shareable(profile, library), budget, boundary.ranked(request, Shown())[:3])
        return boundary.overview(request, Shown(), budget, None)

    provider, _, model = reasoner.partition(":")
    with tempfile.TemporaryDirectory(prefix="vtharness-") as folder:
        line = Line(reasoner, SERVERS[provider](model) if model else None, Transcript(Path(folder), reasoner))
        return read_request(request, line, boundary, catalog)
