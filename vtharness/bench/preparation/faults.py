"""What goes wrong around a request, and what a person who is told of it would do."""

from collections.abc import Callable
from typing import Any

from vtharness.bench.preparation.site import Site
from vtharness.contracts.errors import VtharnessError
from vtharness.sources.engine import Engine

STALE = "result_val"
"""What the labs' value used to be called."""


class Dropped(VtharnessError):
    """A query that the suite made fail."""


class Interrupted(KeyboardInterrupt):
    """Apart from a real Ctrl-C, which stops the suite."""


class Fault:
    """By itself, no fault."""

    has_struck = True

    def __init__(self, site: Site) -> None:
        self.site = site

    def around(self, engine: Engine) -> Engine:
        return engine

    def before_confirming(self) -> None:
        return

    def mends(self, error: BaseException) -> bool:
        """Whether the error told the person enough to put things right and ask again."""
        return False


class _QueryFails(Fault):
    """The product must get over it with no help."""

    has_struck = False
    raised: Callable[[str], BaseException] = Dropped

    def __init__(self, site: Site, place: int) -> None:
        super().__init__(site)
        self._left = place

    def around(self, engine: Engine) -> Engine:
        query = engine.query

        def failing(*arguments: Any, **options: Any) -> Any:
            self._left -= 1
            if self._left == 0:
                self.has_struck = True
                raise self.raised("The server closed the connection.")
            return query(*arguments, **options)

        engine.query = failing  # type: ignore[method-assign]
        return engine


class _Interruption(_QueryFails):
    raised = Interrupted

    def mends(self, error: BaseException) -> bool:
        return isinstance(error, Interrupted)


class _StaleStep(Fault):
    """A saved step names a column that the source has since renamed."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        present, site.schema = site.schema, site.schema.renamed("labs", "value", STALE)
        site.store()
        site.save(step="blank impossible", name="old-sentinel", column=STALE, sentinels=["-999"])
        site.schema = present
        site.store()

    def mends(self, error: BaseException) -> bool:
        if is_named := "old-sentinel" in str(error):
            self.site.remove("old-sentinel")
        return is_named


class _CutShortSkill(Fault):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        site.save(step="drop duplicates")
        (self._file,) = site.pack.rglob("SKILL.md")
        text = self._file.read_text(encoding="utf-8")
        self._file.write_text(text[: text.index("key:")], encoding="utf-8")

    def mends(self, error: BaseException) -> bool:
        if is_named := str(self._file) in str(error):
            self._file.unlink()
        return is_named


class _SourceChanges(Fault):
    """While the plan waits, a new extract replaces the old one. It spells a test in a new way."""

    has_struck = False

    def before_confirming(self) -> None:
        if not self.has_struck:
            for row in self.site.rows["labs"]:
                row["test"] = "Hemoglobin" if row["test"] == "Hgb" else row["test"]
            self.site.store()
            self.has_struck = True

    def mends(self, error: BaseException) -> bool:
        return self.has_struck and "changed" in str(error)


_FAULTS: dict[str, Callable[..., Fault]] = {
    "query fails": _QueryFails,
    "interrupted": _Interruption,
    # It is in the request's words.
    "stale column": Fault,
    "stale step": _StaleStep,
    "cut-short skill": _CutShortSkill,
    "source changes": _SourceChanges,
}


def injected(site: Site) -> Fault:
    fault = site.template.fault
    return _FAULTS[fault[0]](site, *fault[1:]) if fault else Fault(site)
