"""`Study`, the Python API. The command line is thin over it."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import get_args

import pyarrow as pa

from vtharness import sources
from vtharness.compiler.products import PRODUCTS
from vtharness.contracts.errors import InputError
from vtharness.contracts.exchanges import Exchange
from vtharness.contracts.explanation import Explanation
from vtharness.contracts.findings import Findings, Sensitivity
from vtharness.contracts.progress import Notice
from vtharness.contracts.questions import Question
from vtharness.contracts.resources import Resources
from vtharness.contracts.study import Approval, Changes, Contracts, Inputs, Knowledge, Revision, Status
from vtharness.documents.files import file_hash, read_document
from vtharness.knowledge import packs
from vtharness.reasoners.model.transcript import Transcript
from vtharness.reasoners.names import check_name
from vtharness.report import reads
from vtharness.report.readback import report
from vtharness.study import agent, changes, copies, export, findings, lists, pages, revisions, sensitivity
from vtharness.study import answers as answering
from vtharness.study.derive import Progress
from vtharness.study.editing import Answers, Change, Editor, Rewording, Undo, commit_state, refuse_if_stale
from vtharness.study.explain import explain
from vtharness.study.replay import replay
from vtharness.study.site import handed, open_site
from vtharness.study.staleness import staleness
from vtharness.study.store import Store
from vtharness.study.watched import Recorded

Location = str | PathLike[str]


def _quiet(_stage: str) -> None:
    pass


class Study:
    """A study folder. It holds nothing open between calls, so several may be used at once."""

    def __init__(
        self,
        path: Location,
        *,
        progress: Progress = _quiet,
        source: object = None,
        threads: int | None = None,
        memory_limit: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """`source` is the study's own again, where that takes a password or a session."""
        self.path, self._progress = Path(path), progress
        self._store = Store(self.path, sources.Access(Resources(threads, memory_limit, timeout), source))

    @classmethod
    def run(
        cls,
        protocol: Location,
        *,
        source: object,
        out: Location,
        skills: Sequence[Location] = (),
        codes: Location | Sequence[Location] | None = None,
        reasoner: str = "builtin",
        knowledge: str = "staged",
        accept_defaults: bool = False,
        blind: bool = False,
        answers: Location | None = None,
        refresh: bool = False,
        by: str | None = None,
        why: str | None = None,
        progress: Progress = _quiet,
        threads: int | None = None,
        memory_limit: str | None = None,
        timeout: float | None = None,
    ) -> "Study":
        """Makes the study, or revises it if `out` is one. It may end with open `questions`, or with a `brief`.

        A study that was once `blind` stays so.
        """
        check_name(reasoner)
        if knowledge not in get_args(Knowledge):
            raise InputError(
                f'There is no knowledge policy "{knowledge}". Use one of: {", ".join(get_args(Knowledge))}.'
            )
        study = cls(out, progress=progress, source=source, threads=threads, memory_limit=memory_limit, timeout=timeout)
        path = Path(protocol).resolve()
        file, document = file_hash(Path(protocol)), read_document(Path(protocol))
        located = sources.locate(source)
        if path in [(study.path / name).resolve() for name in copies.COPIES]:
            raise InputError(f"{protocol} is rewritten with each revision. Copy it out of the study, and run the copy.")
        named = [packs.locate(str(pack)) for pack in ([skills] if isinstance(skills, str | PathLike) else skills)]
        with study._store.writing() as workspace:
            previous = workspace.revision()
            kept = previous.state.inputs if previous else None
            named = named or (list(kept.packs) if kept and kept.source == located else [])
            with open_site(workspace, located, named, needs_pack=reasoner == "builtin") as site:
                if not named and site.packs != (packs.BASE_PACK,):
                    progress(Notice(f"Using the skill pack {site.packs[0]}, whose tables the source has"))
                inputs = Inputs(
                    protocol=str(path),
                    document="",
                    file=file,
                    source=located,
                    packs=site.packs,
                    codes=lists.for_run(codes, kept, site.library, progress),
                    reasoner=reasoner,
                    knowledge=knowledge,
                    accept_defaults=accept_defaults,
                    blind=blind or bool(kept and kept.blind),
                )
                if previous and kept:
                    # Two servers with the same columns have the same fingerprints.
                    has_moved = inputs.is_on_server and located != kept.source
                    generation = previous.number + 1 if refresh or has_moved else kept.generation
                    inputs = inputs.model_copy(
                        update={"script": kept.script, "answers": kept.answers, "generation": generation}
                    )
                inputs = handed(inputs, document, answering.read_saved(Path(answers)) if answers else None)
                state = site.derive(inputs, workspace, progress, retries=True)
            commit_state(study._store, workspace, previous, state, by, why or f"Ran {path.name}")
        return study

    # Reading

    @property
    def revision(self) -> Revision:
        with self._store.reading() as workspace:
            return revisions.current(workspace)

    def questions(self, *, answered: bool = False) -> list[Question]:
        """The open questions, or with `answered` those whose answers the study rests on."""
        state = self.revision.state
        return [one.question for one in state.answered] if answered else list(state.questions)

    def contracts(self) -> Contracts:
        return revisions.whole(self.revision)[0]

    def product(self, name: str) -> pa.Table:
        """Warns when the product is stale."""
        with self._store.reading(may_read_source=False) as workspace:
            revision = revisions.current(workspace)
            revisions.whole(revision)
            stale = staleness(workspace, revision).stale
            if "products" in stale or (stale and name not in PRODUCTS):
                warnings.warn(f"The products of {self.path} are stale. See Study.status().", stacklevel=2)
            return workspace.db.sql(export.product_query(workspace, name)).to_arrow_table()

    def status(self) -> Status:
        """Reads no event from the source."""
        with self._store.reading(may_read_source=False) as workspace:
            return staleness(workspace, revisions.current(workspace))

    def report(self) -> str:
        with self._store.reading(may_read_source=False) as workspace:
            revision = revisions.current(workspace)
            status = staleness(workspace, revision)
            found = findings.shown(workspace, revision, bool(workspace.approval_of(revision)))
        return report(revision, status.approval, list(status.stale), found)

    def findings(self) -> Findings | None:
        """Balance, diagnostics, curves and estimates. None if no estimate is made."""
        with self._store.reading() as workspace:
            revision = revisions.current(workspace)
            revisions.whole(revision)
            return findings.shown(workspace, revision, bool(workspace.approval_of(revision)))

    def write_report(self, to: Location | None = None, *, exact_counts: bool = False) -> Path:
        """One HTML file, in the study unless `to` names another. Counts from 1 to 10 are hidden by default."""
        with self._store.reading(may_read_source=False) as workspace:
            return pages.write_report(workspace, revisions.current(workspace), to, exact_counts)

    def sensitivity(self) -> Sensitivity:
        """Takes each decision otherwise, one at a time. The result is kept for the report, and drawn in the study."""
        with self._store.revising() as workspace:
            revision = revisions.current(workspace)
            revisions.whole(revision)
            refuse_if_stale(workspace, revision, "compared with other choices")
            approval = workspace.approval_of(revision)
            hidden = findings.hides_estimates(revision, bool(approval))
            # Nothing shows whether a server's rows have changed since the last time.
            if revision.state.inputs.is_on_server or not sensitivity.recalled(workspace, revision, hidden):
                self._note_later_read(revision, "The rows that another answer needs")
                with open_site(workspace, revision.state.inputs.source, revision.state.inputs.packs) as site:
                    sensitivity.explore(workspace, site, revision, self._progress)
            found = sensitivity.recalled(workspace, revision, hidden)
            assert found
            drawn = pages.of_sensitivity(workspace, revision)
            self._store.commit(workspace, revision, copies.copies(workspace, revision, approval) | drawn)
            return found

    def log(self) -> list[Revision]:
        with self._store.reading() as workspace:
            return workspace.revisions()[::-1]

    def approvals(self) -> list[Approval]:
        """Every approval ever given. Only `status().approval` is in force."""
        with self._store.reading() as workspace:
            return workspace.approvals()

    def diff(self, earlier: int | None = None, later: int | None = None) -> Changes:
        with self._store.reading() as workspace:
            before, after = revisions.pair(workspace, earlier, later)
            return changes.changes(workspace, before, after.state)

    def changed_patients(self, earlier: int | None = None, later: int | None = None) -> pa.Table:
        with self._store.reading() as workspace:
            before, after = revisions.pair(workspace, earlier, later)
            return changes.changed_patients(workspace, (before or after).state, after.state)

    def explain(self, patient_id: str | int) -> Explanation:
        with self._store.reading() as workspace:
            revision = revisions.current(workspace)
            self._note_later_read(revision, "The rows")
            with closing(workspace.access.connect(revision.state.inputs.source)) as engine:
                return explain(workspace, engine, *revisions.whole(revision), revision.state.manifest, str(patient_id))

    def export(self, to: Location, *, format: str = "csv") -> list[Path]:
        with self._store.reading(may_read_source=False) as workspace:
            revision = revisions.current(workspace)
            contracts, results = revisions.whole(revision)
            status = staleness(workspace, revision)
            if status.stale:
                warnings.warn(
                    f"{self.path} is stale, and the export is marked so. See `vtharness status`.", stacklevel=2
                )
            return export.export(
                workspace,
                contracts,
                results,
                Path(to),
                format,
                copies.manifest(revision, status.approval, stale=status.stale),
            )

    def sql(self, dialect: str, *, product: str | None = None) -> str:
        """A script that yields the products, or one of them, from the source's tables. It needs only SELECT."""
        # Imported late, since it loads every dialect.
        from vtharness.study.sql_script import sql_script

        with self._store.reading(may_read_source=False) as workspace:
            revision = revisions.current(workspace)
            status, seen = staleness(workspace, revision), Recorded(workspace, revision.state)
        script = sql_script(revision, status, seen, dialect, product)
        if status.stale:
            warnings.warn(f"{self.path} is stale, and the script is marked so. See `vtharness status`.", stacklevel=2)
        return script

    def save_answers(self, to: Location) -> None:
        """Writes the answers and rewordings as a file that `run` takes as `answers`."""
        Path(to).write_text(answering.saved(self.revision.state), encoding="utf-8")

    def exchanges(self) -> list[Exchange]:
        """Every request to a model and every reply, in order. A run that failed leaves them too."""
        if not (found := Transcript(self.path, "").exchanges):
            self._store.reading().close()
        return found

    # For an outside agent

    def brief(self) -> agent.Turn:
        """The next decision or the open questions, holding nothing that the privacy boundary withholds."""
        return agent.turn(self.revision.state, self.path)

    def submit(self, reply: str, *, brief: str | None = None) -> agent.Turn:
        """Checks the JSON reply to the brief, and carries on. With `brief`, its id, a late reply is refused."""
        with self._store.revising() as workspace:
            previous = revisions.current(workspace)
            inputs = agent.handed_in(previous.state, self.path, reply, brief)
            with agent.without_causes(), open_site(workspace, inputs.source, inputs.packs) as site:
                state = site.derive(inputs, workspace, _quiet)
            if previous.state.awaited:
                before = workspace.revision(previous.number - 1)
                revision = revisions.following(workspace, before, state, previous.by, previous.why)
                revision = revision.model_copy(update={"undoes_to": previous.undoes_to})
                self._store.commit(workspace, revision, copies.copies(workspace, revision, None), is_new=True)
            else:
                commit_state(self._store, workspace, previous, state, agent.BY, "Answered questions")
        return agent.turn(state, self.path)

    # Changing

    def answer(
        self, answers: Mapping[str, str | int], *, preview: bool = False, by: str | None = None, why: str | None = None
    ) -> Revision:
        """By question id: an option, or the sentence reworded. All go into one revision."""
        return self._change(Answers({one: str(text) for one, text in answers.items()}), preview, by, why)

    def revise(
        self,
        subject: str,
        text: str | None = None,
        *,
        remove: bool = False,
        before: str | None = None,
        preview: bool = False,
        by: str | None = None,
        why: str | None = None,
    ) -> Revision:
        """Rewords, removes or moves one part. The subject "inclusion", "exclusion", "outcome" or "arm" adds one."""
        return self._change(Rewording(subject, text, remove, before), preview, by, why)

    def undo(self, *, by: str | None = None, why: str | None = None) -> Revision:
        """Restores the revision before the last change, as a new revision. It does not read the source."""
        return self._change(Undo(), False, by, why)

    def approve(self, by: str) -> Approval:
        return Editor(self._store, self._progress).approve(by)

    def replay(self, *, source: object = None) -> dict[str, str]:
        """Rebuilds the products from the stored contracts alone, and returns their verified hashes."""
        with self._store.revising() as workspace:
            revision = revisions.current(workspace)
            contracts, results = revisions.whole(revision)
            access = replace(workspace.access, given=source) if source else workspace.access
            with closing(access.connect(sources.locate(source) if source else revision.state.inputs.source)) as engine:
                replay(workspace, engine, contracts, results, revision.state.manifest, self._progress)
            self._store.commit(workspace, revision, copies.copies(workspace, revision, workspace.approval_of(revision)))
            return dict(results.hashes)

    def _note_later_read(self, revision: Revision, rows: str) -> None:
        if earlier := revision.state.manifest.reads:
            then = reads.moment(earlier[0].at)
            self._progress(Notice(f"{rows} are as the server has them now, and may have changed since {then}"))

    def _change(self, change: Change, preview: bool, by: str | None, why: str | None) -> Revision:
        editor = Editor(self._store, self._progress)
        if not preview:
            return editor.apply(change, by, why)
        with editor.trying(change, by, why) as (_, _, following):
            return following
