"""The studies and sources that a server was started with. The browser knows each by its name alone."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from vtharness import sources
from vtharness.contracts.errors import InputError
from vtharness.contracts.resources import UNLIMITED, Resources
from vtharness.contracts.study import Inputs
from vtharness.knowledge import packs
from vtharness.report.page.wording import without_places
from vtharness.study.store import Store

_NAMED = re.compile(r"(\w[\w .-]*)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Source:
    name: str
    given: str = field(repr=False)
    """It may hold a password."""
    located: str
    packs: tuple[str, ...] = ()


def named_sources(given: Sequence[str], skills: Sequence[str]) -> dict[str, Source]:
    """From NAME=PATH_OR_URL, and from NAME=PACK or a bare PACK, which is for every source."""
    found: dict[str, str] = {}
    for one in given:
        if not (pair := _NAMED.fullmatch(one)):
            raise InputError("Give each source a name for the page to show, as in --source hospital=data/hospital.")
        if pair[1] in found:
            raise InputError(f'Two sources are named "{pair[1]}". Rename one.')
        found[pair[1]] = pair[2]
    owned = [(pair[1], pair[2]) if (pair := _NAMED.fullmatch(one)) else (None, one) for one in skills]
    for owner, pack in owned:
        if not found or owner not in (None, *found):
            raise InputError(f'The skill pack "{pack}" is for no source that --source names.')
    return {
        name: Source(
            name,
            text,
            sources.locate(text),
            tuple(packs.locate(pack) for owner, pack in owned if owner in (None, name)),
        )
        for name, text in found.items()
    }


@dataclass(frozen=True)
class Shelf:
    folder: Path
    """A study, or a folder of studies."""
    sources: dict[str, Source] = field(default_factory=dict)
    reasoner: str = "builtin"
    resources: Resources = UNLIMITED

    @property
    def is_one_study(self) -> bool:
        return Store(self.folder).file.is_file()

    @property
    def can_start(self) -> bool:
        return bool(self.sources) and not self.is_one_study

    def studies(self) -> dict[str, Path]:
        """A name from the browser is only ever looked up here, and never joined to a path."""
        folders = [self.folder] if self.is_one_study else sorted(self.folder.iterdir())
        return {one.name: one for one in folders if one.name.isprintable() and _is_a_study(one)}

    def source_of(self, inputs: Inputs) -> Source | None:
        return next((one for one in self.sources.values() if one.located == inputs.source), None)

    def store(self, folder: Path, inputs: Inputs) -> Store:
        source = self.source_of(inputs)
        return Store(folder, sources.Access(self.resources, source and source.given))

    def new_folder(self, title: str) -> Path:
        letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
        stem = "-".join(re.findall(r"[a-z0-9]+", letters))[:50].strip("-") or "study"
        for place in count(1):
            folder = self.folder / (stem if place == 1 else f"{stem}-{place}")
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            except OSError as error:
                raise InputError(f"The study's folder could not be made: {error.strerror}.") from error
            return folder
        raise AssertionError

    def without_places(self, text: str, inputs: Inputs | None = None) -> str:
        """A message may name the server's files and hosts. Known ones become their names, and others a blank."""
        names = {str(self.folder): self.folder.name, f"{self.folder}/": ""}
        paths = [pack for one in self.sources.values() for pack in one.packs]
        paths += [inputs.protocol, *inputs.packs, *inputs.codes.paths] if inputs else []
        names |= {path: Path(path).name for path in paths if Path(path).is_absolute()}
        places = {inputs.source: "of this study"} if inputs else {}
        places |= {one.located: f"“{one.name}”" for one in self.sources.values()}
        for place in sorted(names | places, key=len, reverse=True):
            text = text.replace(place, (names | places)[place])
        text = without_places(re.sub(r"[^\s\"']*uploads/[0-9a-f]{12}/(?:codes/)?", "", text))
        for host in filter(None, (urlsplit(place).hostname for place in places if "://" in place)):
            text = re.sub(rf"(?i)(?<![\w.-]){re.escape(host)}(?::\d+)?(?![\w-])", "[the server]", text)
        return text


def _is_a_study(folder: Path) -> bool:
    try:
        return Store(folder).file.is_file()
    except PermissionError:
        return False
