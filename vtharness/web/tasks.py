"""The work that is too long for a request. Each task runs in a child process, so it and its result can be pickled."""

import tempfile
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from vtharness.contracts.resources import Resources
from vtharness.contracts.study import Revision
from vtharness.study import difference, revisions
from vtharness.study.derive import Progress
from vtharness.study.difference import Difference
from vtharness.study.editing import Change, Editor, Outdated, Undo, differs, outcome, stamp
from vtharness.study.store import Store
from vtharness.study.study import Study
from vtharness.study.timeline import Timeline, one_who_fails, timeline
from vtharness.web.shelf import Source
from vtharness.web.uploads import Kept

Download = Literal["report", "csv", "parquet"]


class Task:
    title: ClassVar[str]
    success: ClassVar[str] = ""
    """What the next page says, with {} for the result."""

    @property
    def walks_roles(self) -> bool:
        return False

    def do(self, progress: Progress) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Start(Task):
    title = "Starting the study"
    walks_roles = True
    folder: Path
    files: Kept
    source: Source
    reasoner: str
    resources: Resources
    blind: bool
    by: str

    def do(self, progress: Progress) -> None:
        assert self.files.protocol
        Study.run(
            self.files.protocol,
            source=self.source.given,
            out=self.folder,
            skills=self.source.packs,
            codes=self.files.codes,
            reasoner=self.reasoner,
            blind=self.blind,
            by=self.by,
            progress=progress,
            **asdict(self.resources),
        )


@dataclass(frozen=True)
class Compared:
    earlier: Revision
    later: Revision
    difference: Difference


@dataclass(frozen=True)
class Previewed(Compared):
    is_a_change: bool
    outcome: str


@dataclass(frozen=True)
class _Edit(Task):
    store: Store
    seen: str
    change: Change

    @property
    def walks_roles(self) -> bool:
        return not isinstance(self.change, Undo)


@dataclass(frozen=True)
class Preview(_Edit):
    title = "Working out what would change"

    def do(self, progress: Progress) -> Previewed:
        with Editor(self.store, progress, self.seen).trying(self.change) as (workspace, current, following):
            is_a_change = isinstance(self.change, Undo) or differs(current, following.state)
            found = difference.with_patients(workspace, current, following)
            return Previewed(current, following, found, is_a_change, outcome(workspace, current, following))


@dataclass(frozen=True)
class Confirm(_Edit):
    title = "Making the change"
    success = "The change is saved, as revision {}."
    previewed: str
    by: str
    why: str

    def do(self, progress: Progress) -> int:
        return Editor(self.store, progress, self.seen).apply(self.change, self.by, self.why, self.previewed).number


@dataclass(frozen=True)
class Approve(Task):
    title = "Recording the approval"
    success = "Your approval of revision {} is recorded."
    store: Store
    seen: str
    by: str

    def do(self, progress: Progress) -> int:
        return Editor(self.store, progress, self.seen).approve(self.by).revision


@dataclass(frozen=True)
class Compare(Task):
    title = "Comparing the revisions"
    store: Store
    earlier: int
    later: int

    def do(self, progress: Progress) -> Compared:
        with self.store.reading() as workspace:
            earlier, later = (revisions.current(workspace, number) for number in (self.earlier, self.later))
            return Compared(earlier, later, difference.with_patients(workspace, earlier, later))


@dataclass(frozen=True)
class Trace(Task):
    title = "Reading the patient's records"
    store: Store
    patient_id: str
    failing: str = ""
    """With no id, the criterion that the patient is to fail."""

    def do(self, progress: Progress) -> Timeline:
        return timeline(self.store, self.patient_id or one_who_fails(self.store, self.failing))


@dataclass(frozen=True)
class Vary(Task):
    title = "Trying each decision another way"
    store: Store

    def do(self, progress: Progress) -> None:
        study_of(self.store, progress).sensitivity()


@dataclass(frozen=True)
class Export(Task):
    title = "Preparing the files"
    store: Store
    seen: str
    kind: Download
    to: Path

    def do(self, progress: Progress) -> list[Path]:
        study = study_of(self.store, progress)
        if self.kind == "report":
            files = [study.write_report(self.to / "report.html")]
        else:
            files = study.export(self.to, format=self.kind)
            with zipfile.ZipFile(self.to / "tables.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for file in files:
                    archive.write(file, file.name)
            files.insert(0, self.to / "tables.zip")
        if stamp(study.revision) != self.seen:
            raise Outdated("The study has a newer revision than the one that you asked to download.")
        return files


def scratch() -> Path:
    """Only this user can read it."""
    return Path(tempfile.mkdtemp(prefix="vtharness-download-"))


def study_of(store: Store, progress: Progress) -> Study:
    return Study(store.folder, progress=progress, source=store.access.given, **asdict(store.access.resources))
