"""Read-only engines over a site's data."""

import re
import warnings
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from vtharness.contracts.errors import InputError
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.sources.duck import DuckEngine
from vtharness.sources.engine import Engine

# The module that serves each scheme of URL. It is imported only when a source needs it.
_SERVERS = {
    **dict.fromkeys(("postgresql", "postgres"), "postgres"),
    **dict.fromkeys(("sc", "spark-session"), "spark"),
}


class _Server(Protocol):
    def locate(self, source: object) -> str: ...

    def connect(self, source: object, resources: Resources) -> Engine: ...


def _path_of(source: object) -> str:
    """As in SQLAlchemy, a SQLite URL has three slashes before a relative path, and four before an absolute one."""
    return re.sub(r"(?i)^sqlite(?:\+pysqlite)?:///(?=.)", "", str(source))


def _server_of(source: object) -> _Server | None:
    """None for files."""
    session = source[0] if isinstance(source, tuple) and source else source
    is_session = any(kind.__name__ == "SparkSession" for kind in type(session).__mro__)
    text = "spark-session://" if is_session else _path_of(source)
    scheme, is_url, _ = text.partition("://")
    # SQLAlchemy's addresses name a driver, which says nothing of the database.
    if is_url and (module := _SERVERS.get(re.sub(r"^(postgres\w*)\+\w+$", r"\1", scheme.lower()))):
        return cast(_Server, import_module(f"{__name__}.{module}"))
    if is_url or re.search(r"(?i)^sc:|(password|token)\s*=|\bpwd\s*=|^postgres[\w+]*:|^[^/\\]{2,}:.*@", text):
        # The address may hold a password, so it is not repeated.
        raise InputError(
            "This kind of database address is not supported. Give a URL such as postgresql://USER@HOST/DATABASE, "
            "a folder of CSV or Parquet files, or a DuckDB or SQLite file."
        )
    return None


def locate(source: object) -> str:
    """The form in which a study remembers its source. It holds no password."""
    server = _server_of(source)
    return server.locate(source) if server else str(Path(_path_of(source)).resolve())


def connect(source: object, resources: Resources = UNLIMITED) -> Engine:
    server = _server_of(source)
    return server.connect(source, resources) if server else DuckEngine(Path(_path_of(source)), resources)


@dataclass(frozen=True)
class Access:
    """How this process reaches a source. None of it is stored."""

    resources: Resources = UNLIMITED
    given: object = field(default=None, repr=False)
    """The source as it was handed in, which may hold a password or be a live session."""

    def connect(self, located: str) -> Engine:
        if self.given is not None:
            if (named := locate(self.given)) == located:
                return connect(self.given, self.resources)
            warnings.warn(f"The study's source is {located}, so {named} is not read. `run` changes it.", stacklevel=2)
        return connect(located, self.resources)
