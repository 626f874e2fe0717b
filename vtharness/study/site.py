"""A study's surroundings: its source, skills and reasoner, opened together."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from vtharness import sources
from vtharness.contracts.base import digest
from vtharness.contracts.study import Inputs, State
from vtharness.documents.files import Document
from vtharness.knowledge import packs
from vtharness.knowledge.packs import Library
from vtharness.knowledge.skills import Section
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners import reasoner_named
from vtharness.reasoners.briefs import Reasoner
from vtharness.roles.interpret import script_of
from vtharness.roles.loop import Loop
from vtharness.sources.engine import Engine
from vtharness.study.derive import Progress, derive
from vtharness.study.workspace import Workspace


@dataclass(frozen=True)
class Site:
    engine: Engine
    packs: tuple[str, ...]
    library: Library

    def _loop(self, inputs: Inputs, workspace: Workspace) -> tuple[Loop, Terminology]:
        workspace.generation = inputs.generation
        terminology, reasoner = _reader(inputs.reasoner, self.library.sections("Interpretation"))
        return Loop(
            reasoner,
            self.library,
            workspace,
            inputs.answers,
            inputs.accept_defaults,
        ), terminology

    def with_document(self, inputs: Inputs, document: Document, workspace: Workspace) -> Inputs:
        script = script_of(self._loop(inputs, workspace)[0], document, inputs.script, Path(inputs.protocol).name)
        return inputs.model_copy(update={"script": script, "document": digest(document.text)})

    def derive(self, inputs: Inputs, workspace: Workspace, progress: Progress) -> State:
        return derive(inputs, *self._loop(inputs, workspace), self.engine, workspace, progress)


@lru_cache(maxsize=4)
def _reader(name: str, sections: tuple[Section, ...]) -> tuple[Terminology, Reasoner]:
    terminology = Terminology(sections)
    return terminology, reasoner_named(name, terminology)


@contextmanager
def open_site(source: str, named: Sequence[str]) -> Iterator[Site]:
    """With no pack named, the shipped one that describes the source is used."""
    with closing(sources.connect(source)) as engine:
        chosen = tuple(named) or (packs.recognise(lambda table, column: column in (engine.columns(table) or ())),)
        yield Site(engine, chosen, packs.load_library(chosen))
