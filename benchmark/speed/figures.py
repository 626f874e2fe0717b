"""A race's figures and targets, in Markdown."""

import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median

from .race import BY_HAND, DUCKCDM, HELP, LIMITED, MIMIC, PRODUCT, REVISIONS, Case, Race

TARGET_PATIENTS = 1_000_000
GB = 1e9
UNMEASURED = ("", "not measured")
Row = tuple[str, ...]


def markdown(race: Race) -> str:
    costs = _table(("Process", "Patients", "Criteria", "Runs", "Wall, s", "CPU, s", "Peak memory, GB"), _costs(race))
    targets = _table((f"Target, at {TARGET_PATIENTS:,} patients", "Measured", "Result"), _targets(race))
    return "\n\n".join([_machine(race), costs, targets])


def _machine(race: Race) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / GB
    packages = ["vtharness", "duckdb"] + ([DUCKCDM] if DUCKCDM in race.repeats else [])
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()} {platform.machine()}. "
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in packages)}.\n"
        "Times are medians, and memory is the highest of the runs. A cold run is a new process and a new study, "
        "with the source in the operating system's cache."
    )


def _processor() -> str:
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    return named[1] if named else platform.processor()


def _costs(race: Race) -> Iterator[Row]:
    for case, costs in race.costs.items():
        yield (
            case.what,
            f"{case.patients:,}" if case.patients else "",
            str(case.criteria or ""),
            str(len(costs)),
            f"{median(cost.wall for cost in costs):.2f}",
            f"{median(cost.cpu for cost in costs):.2f}",
            f"{max(cost.peak_bytes for cost in costs) / GB:.2f}",
        )


def _targets(race: Race) -> Iterator[Row]:
    """A target is judged only at the size for which it is set."""
    wall = {case: median(cost.wall for cost in costs) for case, costs in race.costs.items()}

    def ratio(case: Case, to: Case) -> float | None:
        return wall[case] / wall[to] if case in wall and to in wall else None

    for criteria in (6, 30):
        cold = Case(PRODUCT, TARGET_PATIENTS, criteria)
        start = f"{criteria} criteria:"
        yield _at_most(f"{start} cold run over hand-tuned SQL", ratio(cold, cold._replace(what=BY_HAND)), 1.5)
        if criteria == 30:
            yield _under(f"{start} cold run over duckcdm", ratio(cold, cold._replace(what=DUCKCDM)), 0.5)
        shares = [share for what in REVISIONS if (share := ratio(cold._replace(what=what), cold))]
        yield _at_most(f"{start} median revision over cold run", median(shares) if shares else None, 0.5)
        yield _at_most(f"{start} slowest revision over cold run", max(shares, default=None), 0.5)
        ours = [cost for what in (PRODUCT, *REVISIONS) for cost in race.costs.get(cold._replace(what=what), [])]
        yield _under(f"{start} peak memory in GB", max((cost.peak_bytes / GB for cost in ours), default=None), 3)
        limited = cold._replace(what=LIMITED)
        outcome = ("no", "missed") if limited in race.failed else ("yes", "met") if limited in wall else UNMEASURED
        yield (f"{start} the same products with `--memory-limit 1GB`", *outcome)
        tenth = cold._replace(patients=TARGET_PATIENTS // 10)
        yield _at_most(f"{start} cold run over that on a tenth of the data", ratio(cold, tenth), 11)
    yield _at_most(f"`{HELP}` in seconds", wall.get(Case(HELP)), 0.3)
    yield _at_most(f"{MIMIC} in seconds", wall.get(Case(MIMIC)), 3)


def _at_most(what: str, value: float | None, limit: float) -> Row:
    return f"{what}, at most {limit}", *(UNMEASURED if value is None else _judged(value, value <= limit))


def _under(what: str, value: float | None, limit: float) -> Row:
    return f"{what}, under {limit}", *(UNMEASURED if value is None else _judged(value, value < limit))


def _judged(value: float, is_met: bool) -> Row:
    return f"{value:.2f}", "met" if is_met else "missed"


def _table(header: Row, rows: Iterator[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows))
