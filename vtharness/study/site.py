"""A study's surroundings: its source, skills and reasoner, opened together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from vtharness.catalog.boundary import Boundary
from vtharness.compiler.surveys import compile_any_cell
from vtharness.contracts.base import digest
from vtharness.contracts.progress import Notice
from vtharness.contracts.questions import AnswerFile
from vtharness.contracts.study import Inputs, State, Unread
from vtharness.documents.files import Document
from vtharness.knowledge import packs
from vtharness.knowledge.lists import with_lists
from vtharness.knowledge.packs import Library
from vtharness.knowledge.selection import Selector
from vtharness.knowledge.skills import Section
from vtharness.knowledge.terminology import Terminology
from vtharness.reasoners.briefs import Awaited
from vtharness.reasoners.builtin.reasoner import BuiltinReasoner
from vtharness.reasoners.names import reasoner_named
from vtharness.report import reads
from vtharness.roles.definitions import with_definitions
from vtharness.roles.interpret import script_of
from vtharness.roles.loop import Loop, Subject
from vtharness.sources.engine import Engine
from vtharness.study.answers import with_saved
from vtharness.study.derive import Progress, derive, halted
from vtharness.study.folding import folded
from vtharness.study.reads import with_reads
from vtharness.study.recalling import recalled
from vtharness.study.watched import Watched
from vtharness.study.workspace import Workspace

_PROTOCOL = "protocol"


@dataclass(frozen=True)
class Site:
    engine: Engine
    packs: tuple[str, ...]
    library: Library

    def derive(self, inputs: Inputs, workspace: Workspace, progress: Progress, retries: bool = False) -> State:
        """`retries` puts to a model again the decisions on which it failed."""
        began, engine = datetime.now(UTC), Watched(self.engine, progress)
        workspace.generation, workspace.surveys = inputs.generation, {}
        state = self._derive(inputs, workspace, engine, retries)
        if inputs.is_on_server and workspace.may_read_source:
            state = with_reads(workspace, state, began)
            engine.record(workspace, state)
            if reused := reads.reused(state.manifest.reads, began):
                progress(Notice(f"{reused} {reads.REFRESH}"))
        progress("Finishing")
        return state

    def _derive(self, inputs: Inputs, workspace: Workspace, engine: Watched, retries: bool) -> State:
        progress = engine.progress
        boundary = Boundary(engine, self.library, workspace, with_comments=inputs.knowledge != "schema-only")

        def loop(inputs: Inputs, library: Library) -> Loop:
            reasoner = reasoner_named(
                inputs.reasoner, builtin_for(library.sections("Interpretation")), workspace.folder
            )
            selector = Selector(library, inputs.knowledge)
            return Loop(reasoner, selector, boundary, workspace, inputs.answers, inputs.accept_defaults, retries)

        def walked(inputs: Inputs) -> State:
            defined = with_definitions(library, inputs.script)
            terms = builtin_for(defined.sections("Interpretation")).language.terminology
            return folded(inputs, lambda now: derive(now, loop(now, defined), terms, engine, workspace, progress))

        library = with_lists(self.library, inputs.codes.lists)
        try:
            if unread := inputs.unread:
                name = Path(inputs.protocol).name
                subject = Subject(loop(inputs, library), "Interpretation", _PROTOCOL, f"{name} ({inputs.document[:8]})")
                script = script_of(subject, unread, inputs.script, name)
                if not script:
                    return halted(inputs, self.library, [subject])
                inputs = inputs.model_copy(update={"script": script, "unread": None})
                inputs, unused = with_saved(inputs, unread.answers) if unread.answers else (inputs, [])
                for about in unused:
                    progress(Notice(f"Not using the saved answer for {about}, whose words are not in this protocol"))
            return recalled(inputs, library, lambda: not workspace.revisions("has_products", 1), walked)
        except Awaited as awaited:
            if not awaited.request:
                raise
            return halted(inputs, self.library, []).model_copy(update={"awaited": awaited.request})


def handed(inputs: Inputs, document: Document, answers: AnswerFile | None = None) -> Inputs:
    unread = Unread(text=document.text, is_contract=document.is_contract, answers=answers)
    return inputs.model_copy(update={"document": digest(document.text), "unread": unread})


@lru_cache(maxsize=4)
def builtin_for(sections: tuple[Section, ...]) -> BuiltinReasoner:
    return BuiltinReasoner(Terminology(sections))


def shipped_for(engine: Engine, needs_pack: bool = True) -> str:
    return packs.recognise(
        lambda table, column: column in (engine.columns(table) or ()),
        None if needs_pack else packs.BASE_PACK,
        lambda *mark: bool(engine.query(compile_any_cell(*mark)).num_rows),
    )


@contextmanager
def open_site(workspace: Workspace, source: str, named: Sequence[str], needs_pack: bool = True) -> Iterator[Site]:
    """With no pack named, the shipped one that describes the source is used."""
    engine = workspace.access.connect(source)
    try:
        chosen = tuple(named) or (shipped_for(engine, needs_pack),)
        yield Site(engine, chosen, packs.load_library(chosen))
    finally:
        workspace.close_aside(engine)
