"""What a server holds between requests: what it has read of each study, and never a lock or an open file."""

import re
import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from time import monotonic
from urllib.parse import quote

from starlette.exceptions import HTTPException

from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.study import Approval, Revision, Status
from vtharness.report import readback, reads
from vtharness.report.page.counts import Guard
from vtharness.report.page.document import Document
from vtharness.report.page.wording import without_places
from vtharness.study import review
from vtharness.study.editing import stamp
from vtharness.study.staleness import staleness
from vtharness.study.store import Store
from vtharness.web import passages
from vtharness.web.jobs import Jobs
from vtharness.web.shelf import Shelf

_IN_PAGE_WORDS = {
    reads.REFRESH: "To read everything again, choose “Read the data afresh” below the protocol.",
    "See `vtharness status`, then run it again.": "Preview a new run first.",
    "Run the study again with --refresh.": "Choose “Read the data afresh” below the protocol.",
    "See `vtharness questions`.": "See Questions.",
    "`vtharness questions` lists them.": "",
    "`vtharness log` lists them.": "",
    "in a file for --codes": "in a file, which you can upload below the protocol",
    "`revise` or `answer` brings": "new words bring",
    " with `revise`": " below the protocol",
}


class Opened:
    """One study, as its file stood at one moment. A writer replaces the file, and then this is read anew."""

    def __init__(self, shelf: Shelf, name: str, folder: Path, earlier: "Opened | None") -> None:
        self.name, self.url, self._shelf = name, f"/studies/{quote(name, safe='')}", shelf
        self.head = review.head(Store(folder))
        self.revision, self.state = self.head.revision, self.head.revision.state
        self.plans = self.state.contracts or self.state.plans_so_far
        self.title = self.state.inputs.script.title or name
        self.stamp = stamp(self.revision)
        self.source = shelf.source_of(self.state.inputs)
        self.store = shelf.store(folder, self.state.inputs)
        self.status: Status | None = earlier.status if earlier and earlier.stamp == self.stamp else None
        """As last checked."""
        self.checked_at = 0.0
        self._earlier = lru_cache(maxsize=4)(partial(review.numbered, self.store))

    @property
    def is_stale(self) -> bool:
        return bool(self.status and self.status.stale)

    @property
    def approval(self) -> Approval | None:
        return self.head.signed if self.status and not self.is_stale else None

    def in_page_words(self, message: str) -> str:
        """Without the server's paths, and pointing to pages in place of commands."""
        for command, words in _IN_PAGE_WORDS.items():
            message = message.replace(command, words)
        return self._shelf.without_places(message, self.state.inputs)

    def reason(self, why: str) -> str:
        """A question's id means nothing on a page. The rest is the user's own words, shown as in the report."""
        return without_places(re.sub(r"\bq[0-9a-f]{7} \((\w+)\)", lambda found: passages.label(found[1]), why))

    @cached_property
    def passages(self) -> dict[str, passages.Passage]:
        contracts = self.state.contracts
        return passages.passages(self.state, readback.parts(contracts, with_matches=False) if contracts else {})

    @cached_property
    def log(self) -> list[review.Logged]:
        return review.log(self.store)

    @cached_property
    def document(self) -> Document | None:
        return Document(review.results(self.store, self.head), Guard(hides=False)) if self.state.results else None

    def numbered(self, number: int) -> Revision:
        return self.revision if number == self.revision.number else self._earlier(number)


@dataclass
class Desk:
    shelf: Shelf
    jobs: Jobs = field(default_factory=Jobs)
    user: str = ""
    """The name that was last given, to offer again."""
    _opened: dict[str, tuple[object, Opened]] = field(default_factory=dict)
    # The built-in reasoner is shared, and not made for threads.
    _checking: threading.Lock = field(default_factory=threading.Lock)

    def study(self, name: str) -> Opened:
        if not (folder := self.shelf.studies().get(name)):
            raise HTTPException(404, "There is no such study here.")
        return self.opened(name, folder)

    def opened(self, name: str, folder: Path) -> Opened:
        found = Store(folder).file.stat()
        mark = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        known, earlier = self._opened.get(name, (None, None))
        if earlier and known == mark:
            return earlier
        study = Opened(self.shelf, name, folder, earlier)
        self._opened[name] = mark, study
        return study

    def check(self, study: Opened) -> None:
        """Compares it with its protocol, skills and source. That can be slow, so no page waits for it."""
        asked_at = monotonic()
        with self._checking:
            if study.checked_at < asked_at:
                began = monotonic()
                try:
                    with study.store.reading(may_read_source=False) as workspace:
                        study.status = staleness(workspace, study.revision)
                except VtharnessError:
                    # An earlier check would go on vouching for the approval.
                    study.status = study.status if study.is_stale else None
                    raise
                study.checked_at = began
