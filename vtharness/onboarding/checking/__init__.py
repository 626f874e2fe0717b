"""Tests a pack against a source, and against what the source was like when the pack was written."""

from pathlib import Path

from vtharness.knowledge.packs import Library
from vtharness.onboarding.checking import baseline
from vtharness.onboarding.checking.drift import drift
from vtharness.onboarding.checking.findings import LEVELS, Finding
from vtharness.onboarding.checking.observing import observe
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
    found = [*seen.findings, *(drift(earlier, seen) if earlier else seen.unnamed)]
    return sorted(dict.fromkeys(found), key=lambda one: LEVELS.index(one.level)), seen.now


def write_baseline(pack: Path, engine: Engine, library: Library) -> Path:
    return baseline.write(pack, observe(engine, library).now)
