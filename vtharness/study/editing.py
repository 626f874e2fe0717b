"""Changes to a study, each of which can be previewed, and refused unless the study is still as its author saw it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.progress import Notice
from vtharness.contracts.questions import Question
from vtharness.contracts.study import Approval, Inputs, Revision, State
from vtharness.documents.files import file_hash, read_document
from vtharness.knowledge import packs
from vtharness.roles import script as scripts
from vtharness.study import answers as answering
from vtharness.study import copies, lists, revisions
from vtharness.study.derive import Progress
from vtharness.study.site import handed, open_site
from vtharness.study.staleness import staleness
from vtharness.study.store import Store
from vtharness.study.workspace import Workspace


class Outdated(VtharnessError):
    """The study has moved on from the revision that a change was made on."""


@dataclass(frozen=True)
class Answers:
    by_question: Mapping[str, str]


@dataclass(frozen=True)
class Rewording:
    subject: str
    text: str | None = None
    remove: bool = False
    before: str | None = None


@dataclass(frozen=True)
class Rerun:
    """With the study's own source, skills and settings. A `protocol` or `codes` take the place of its own."""

    protocol: Path | None = None
    codes: tuple[Path, ...] = ()
    refresh: bool = False


@dataclass(frozen=True)
class Undo:
    pass


Change = Answers | Rewording | Rerun | Undo


@dataclass(frozen=True)
class Editor:
    store: Store
    progress: Progress
    seen: str | None = None
    """The `stamp` of the revision that the author saw. None takes whichever is current."""

    @contextmanager
    def trying(
        self, change: Change, by: str | None = None, why: str | None = None
    ) -> Iterator[tuple[Workspace, Revision, Revision]]:
        """Where the results are, the current revision, and the one that would follow. Nothing is written."""
        with self.store.reading() as workspace:
            current = self._current(workspace)
            following = self._following(workspace, current, change, by, why)
            if following.state.awaited:
                raise InputError("A preview of this needs the outside agent. Make the change, and undo it if need be.")
            yield workspace, current, following

    def apply(
        self, change: Change, by: str | None = None, why: str | None = None, previewed: str | None = None
    ) -> Revision:
        """`previewed` is the `outcome` that it must come to."""
        with self.store.revising() as workspace:
            current = self._current(workspace)
            following = self._following(workspace, current, change, by, why)
            if previewed not in (None, outcome(workspace, current, following)):
                raise VtharnessError(
                    "The data, the skills, the protocol or the approval changed after the preview, and the result "
                    "would differ from it. Nothing was changed. Preview it again."
                )
            is_new = isinstance(change, Undo) or differs(current, following.state)
            return commit(self.store, workspace, following if is_new else current, is_new)

    def approve(self, by: str) -> Approval:
        if not by.strip():
            raise InputError("An approval needs the name of the person who gives it.")
        with self.store.revising() as workspace:
            revision = self._current(workspace)
            revisions.whole(revision)
            refuse_if_stale(workspace, revision, "approved")
            approval = Approval(revision=revision.number, hash=revision.hash, by=by.strip(), at=datetime.now(UTC))
            self.store.commit(workspace, revision, copies.copies(workspace, revision, approval), approval=approval)
            return approval

    def _current(self, workspace: Workspace) -> Revision:
        current = revisions.current(workspace)
        if self.seen not in (None, stamp(current)):
            raise Outdated(f"The study is now at revision {current.number}, so this change was not made.")
        return current

    def _following(
        self, workspace: Workspace, current: Revision, change: Change, by: str | None, why: str | None
    ) -> Revision:
        given: list[tuple[Question, str]] = []
        match change:
            case Undo():
                return _undone(workspace, current, by, why)
            case Answers():
                given = [
                    (answering.find_question(current.state, one), text) for one, text in change.by_question.items()
                ]
                inputs, said = _answered(current.state.inputs, given, self.progress)
            case Rewording():
                inputs, said = _reworded(current.state.inputs, change)
            case Rerun():
                inputs, said = _read_again(current, change, self.progress)
        with open_site(workspace, inputs.source, inputs.packs) as site:
            state = site.derive(inputs, workspace, self.progress, retries=isinstance(change, Rerun))
        for question, text in given:
            with answering.naming(question, len(given)):
                answering.check_understood(state, question, text)
        return revisions.following(workspace, current, state, by, f"{said}. {why}" if why else said)


def stamp(revision: Revision) -> str:
    """A revision that waits for an outside agent is carried on under its number, so the number is not enough."""
    return f"{revision.number}-{revision.hash}"


def outcome(workspace: Workspace, current: Revision, following: Revision) -> str:
    """A hash of what a change does. While questions are open, the revision's own hash covers only their ids."""
    state = following.state
    words = (state.inputs.script, state.inputs.codes, state.readings)
    return digest(following.hash, words, workspace.approval_of(current) is None)


def differs(previous: Revision, state: State) -> bool:
    return revisions.substance(previous.state) != revisions.substance(state)


def commit(store: Store, workspace: Workspace, revision: Revision, is_new: bool) -> Revision:
    store.commit(workspace, revision, copies.copies(workspace, revision, workspace.approval_of(revision)), is_new)
    return revision


def commit_state(
    store: Store, workspace: Workspace, previous: Revision | None, state: State, by: str | None, why: str
) -> Revision:
    """As a new revision, unless nothing has changed."""
    if previous and not differs(previous, state):
        return commit(store, workspace, previous, is_new=False)
    return commit(store, workspace, revisions.following(workspace, previous, state, by, why), is_new=True)


def refuse_if_stale(workspace: Workspace, revision: Revision, action: str) -> None:
    workspace.may_read_source = False
    if staleness(workspace, revision).stale:
        raise VtharnessError(
            f"The study is stale, so it cannot be {action}. See `vtharness status`, then run it again."
        )
    workspace.may_read_source = True


def _answered(inputs: Inputs, given: list[tuple[Question, str]], progress: Progress) -> tuple[Inputs, str]:
    after = answering.with_answers(inputs, given)
    was, now = ({one.id: one.words.split() for one in each.script.entries} for each in (inputs, after))
    said = []
    for one, text in given:
        option, recorded = answering.option_of(one, text), after.answers.get(one.id)
        # A recorded option holds only for the words that it was asked about.
        if recorded and recorded.text == option and was.get(one.about) != now.get(one.about):
            progress(Notice(f'Not using "{option}" for {one.about}, since another answer rewords it'))
        else:
            said.append(f"{one.id} ({one.about}): {option or text}")
    return after, f"Answered {'; '.join(said)}"


def _reworded(inputs: Inputs, change: Rewording) -> tuple[Inputs, str]:
    subject, text, before = change.subject, change.text.strip() if change.text else None, change.before
    if change.remove == bool(text or before):
        raise InputError("Give the new words, or a place to move it to, or remove it.")
    if inputs.unread:
        raise InputError("The protocol is not yet divided into its parts. See `vtharness status`.")
    inputs = inputs.model_copy(update={"script": scripts.revised(inputs.script, subject, text, change.remove, before)})
    if change.remove:
        return inputs, f"Removed {subject}"
    return inputs, f"Revised {subject}: {text}" if text else f"Moved {subject} before {before}"


def _read_again(current: Revision, change: Rerun, progress: Progress) -> tuple[Inputs, str]:
    kept = current.state.inputs
    path = (change.protocol or Path(kept.protocol)).resolve()
    update = {
        "protocol": str(path),
        "file": file_hash(path),
        "codes": lists.for_run(change.codes or None, kept, packs.load_library(kept.packs), progress),
        "generation": current.number + 1 if change.refresh else kept.generation,
    }
    return handed(kept.model_copy(update=update), read_document(path)), f"Ran {path.name}"


def _undone(workspace: Workspace, current: Revision, by: str | None, why: str | None) -> Revision:
    target = workspace.revision(current.undoes_to) if current.undoes_to else None
    if not target:
        raise InputError("There is no earlier revision to go back to.")
    now, script = current.state.inputs, target.state.inputs.script
    retired = {*now.script.retired, *(one.id for one in now.script.entries)}
    script = script.model_copy(update={"retired": tuple(sorted(retired - {one.id for one in script.entries}))})
    inputs = target.state.inputs.model_copy(update={"script": script, "blind": now.blind})
    state = target.state.model_copy(update={"inputs": inputs})
    revision = revisions.following(workspace, current, state, by, why or f"Restored revision {target.number}")
    return revision.model_copy(update={"undoes_to": target.undoes_to, "hash": target.hash})
