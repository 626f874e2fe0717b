"""Compares a revision with its protocol, code lists, skills and source as they are now.

A server is never asked. It could not say cheaply whether its rows have changed, and it may be out of reach.
"""

from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

from vtharness.compiler import VERSION
from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError
from vtharness.contracts.study import Inputs, Revision, State, Status
from vtharness.documents.files import file_hash, read_document
from vtharness.knowledge import packs
from vtharness.reasoners.briefs import Awaited
from vtharness.report import reads
from vtharness.sources.engine import changed_tables
from vtharness.study import graph, lists
from vtharness.study.recalling import lessons_taken
from vtharness.study.site import Site, handed, open_site
from vtharness.study.watched import NotRecorded, Recorded
from vtharness.study.workspace import Workspace


def staleness(workspace: Workspace, revision: Revision) -> Status:
    """Takes every decision again, without reading an event, and compares the two graphs."""
    assert not workspace.may_read_source
    state = revision.state
    inputs, manifest = state.inputs, state.manifest
    stale: dict[str, str] = {}
    unchecked = [reads.unchecked(manifest.reads, datetime.now(UTC))] if inputs.is_on_server else []
    edited = None
    try:
        if file_hash(Path(inputs.protocol)) != inputs.file:
            document = read_document(Path(inputs.protocol))
            edited = document if digest(document.text) != inputs.document else None
    except InputError as error:
        unchecked.append(str(error))
    changed = ["the protocol"] * bool(edited)
    try:
        folders = [packs.locate(pack) for pack in inputs.packs]
        # A skill that is there but no longer loads has changed.
        changed.append("a skill")
        library = packs.load_library(folders)
        if {skill.name: skill.hash for skill in library.skills} == manifest.skills:
            changed.pop()
        changed += ["a learned skill"] * (not library.memory.has_all(lessons_taken(state)))
        if absent := [path for path in inputs.codes.paths if not Path(path).exists()]:
            unchecked.append(f"The code list {absent[0]} does not exist, so the study's copy stands.")
        elif inputs.codes.paths:
            changed.append("a code list")
            inputs = inputs.model_copy(update={"codes": lists.read_files(inputs.codes.paths, library)})
            if inputs.codes == state.inputs.codes:
                changed.pop()
        with (
            nullcontext(Site(Recorded(workspace, state), inputs.packs, library))
            if inputs.is_on_server
            else open_site(workspace, inputs.source, inputs.packs)
        ) as site:
            changed += [f"table {name}" for name in changed_tables(site.engine, manifest.tables)]
            changed += ["the compiler"] * (manifest.versions["compiler"] != str(VERSION))
            if changed:
                now = site.derive(handed(inputs, edited) if edited else inputs, workspace, lambda _: None)
                stale = _between(state, now) if now.graph else _all_of(changed)
    except (Awaited, NotRecorded):
        stale = _all_of(changed)
    except InputError as error:
        unchecked.append(str(error))
        stale = _all_of(changed)
    approval = None if stale else workspace.approval_of(revision)
    return Status(
        revision=revision.number,
        questions=state.questions,
        waits_for_agent=bool(state.awaited),
        stale=stale,
        unchecked=tuple(unchecked),
        reads=manifest.reads,
        approval=approval,
    )


def documents_may_differ(inputs: Inputs) -> bool:
    """Answers and rewordings take the skills and the source as they are, so only these can leave them stale."""
    try:
        return bool(inputs.codes.paths) or file_hash(Path(inputs.protocol)) != inputs.file
    except InputError:
        return True


def _between(state: State, now: State) -> dict[str, str]:
    """A part that was taken out, or that an open question holds back, has no node to compare."""
    known = {one.id for one in state.questions}
    reopened = {f"plan of {one.about}": "it would be asked about" for one in now.questions if one.id not in known}
    gone = {name: "no longer in the study" for name in state.graph if name not in now.graph}
    return graph.stale(state.graph, now.graph) or reopened or gone


def _all_of(changed: list[str]) -> dict[str, str]:
    """Where the decisions cannot be taken again, as when that needs a model or a server."""
    return {"products": f"{', '.join(changed)} changed"} if changed else {}
