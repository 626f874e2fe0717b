"""Tests a pack against a source, and against what the source was like when the pack was written."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vtharness.knowledge.packs import Library
from vtharness.onboarding.checking import baseline
from vtharness.onboarding.checking.drift import drift
from vtharness.onboarding.checking.findings import LEVELS, Finding
from vtharness.onboarding.checking.observing import Observed, observe
from vtharness.sources.engine import Engine


def check(
    engine: Engine, library: Library, earlier: baseline.Baseline | None = None, accepts: bool = False
) -> tuple[list[Finding], baseline.Baseline]:
    """The findings, the gravest first, and a new baseline. Neither names a value that under 11 patients have.

    `accepts` takes what the source never had as known. What it had at the baseline, it must still have.
    """

    def may_lack(place: str) -> bool:
        if not earlier or place in earlier.lacks:
            return bool(earlier or accepts)
        table, _, column = place.rpartition(".")
        return accepts and place not in earlier.tables and column not in earlier.columns.get(table, {})

    seen = observe(engine, library, may_lack)
    compared = (
        _as_at(earlier, seen, lambda: observe(engine, library, may_lack, False)) if earlier and library.steps else seen
    )
    found = [*seen.findings, *(drift(earlier, compared) if earlier else seen.unnamed)]
    return sorted(dict.fromkeys(found), key=lambda one: LEVELS.index(one.level)), seen.now


def _as_at(earlier: baseline.Baseline, seen: Observed, unprepared: Callable[[], Observed]) -> Observed:
    """A binding whose table got its preparation steps after the baseline is compared without them."""
    then = {name: one.definition for name, one in earlier.bindings.items()}
    changed = [name for name, one in seen.now.bindings.items() if then.get(name, one.definition) != one.definition]
    plain = unprepared() if changed else seen
    same = {name: one for name, one in plain.now.bindings.items() if name in changed and one.definition == then[name]}
    now = seen.now.model_copy(update={"bindings": seen.now.bindings | same})
    return replace(seen, now=now, present=seen.present | {name: plain.present[name] for name in same})


def write_baseline(pack: Path, engine: Engine, library: Library) -> Path:
    return baseline.write(pack, observe(engine, library).now)
