"""Rebuilds the products and estimates from stored contracts, with no reasoner, skill or protocol file."""

from math import isclose

from vtharness.compiler import VERSION
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.findings import Findings
from vtharness.contracts.progress import Notice
from vtharness.contracts.study import Contracts, Manifest, Results
from vtharness.report import reads
from vtharness.sources.engine import Engine, changed_tables
from vtharness.study.analyse import Analyst, read_source
from vtharness.study.compute import Computer
from vtharness.study.derive import Progress
from vtharness.study.tally import summarise
from vtharness.study.variant_tables import with_variants
from vtharness.study.watched import Watched
from vtharness.study.workspace import Workspace

# Another machine's linear algebra may differ in the last digits.
_TOLERANCE = 1e-6


def replay(
    workspace: Workspace, engine: Engine, contracts: Contracts, results: Results, manifest: Manifest, progress: Progress
) -> None:
    """Leaves the rebuilt results in the workspace under their recorded keys, or raises if they differ."""
    workspace.stop_reusing()
    watched = Watched(engine, progress)
    computer = Computer(watched, workspace, contracts.grounding.bindings)
    _, differing = _rebuilt(computer, contracts, results, watched.progress)
    if differing:
        cause = _cause(manifest, changed_tables(engine, manifest.tables))
        raise VtharnessError(
            f"The replay differs from the record in {', '.join(differing)}.{cause} The study is unchanged."
        )
    if manifest.reads:
        progress(Notice("A replay keeps the names and codes that were matched then, and does not look for new ones"))


def _cause(manifest: Manifest, moved: list[str]) -> str:
    is_same_compiler = manifest.versions["compiler"] == str(VERSION)
    if not manifest.reads:
        tables = f" These source tables have changed since: {', '.join(moved)}." if moved else ""
        return tables + " The study was made with another version of the compiler." * (not is_same_compiler)
    culprit = "The data" if is_same_compiler else "Either the compiler or the data"
    also = f" So have the columns or the place of {', '.join(moved)}." if moved else ""
    since = reads.moment(manifest.reads[0].at)
    return f" {culprit} has changed since it was read from the server at {since}.{also} {reads.REFRESH}"


def _rebuilt(
    computer: Computer, contracts: Contracts, results: Results, progress: Progress
) -> tuple[Results, list[str]]:
    """With what differs from the record."""
    workspace, cohort, plans = computer.workspace, contracts.cohort, contracts.eligibility.criteria
    progress("Building the base cohort")
    computer.cohort(cohort, results.cohort)
    progress("Assessing eligibility")
    computer.flags(results.cohort, cohort, {results.flags[plan.id]: plan for plan in plans})
    hashes = summarise(workspace, cohort.arm_names, plans, results.cohort, results.flags).hashes
    differing = [name for name, found in hashes.items() if found != results.hashes[name]]
    variants = {}
    for name, recorded in results.variants.items():
        progress(f"Rebuilding the variant {name}")
        variants[name], parts = _rebuilt(computer, contracts.of_variant(name), recorded, lambda _: None)
        differing += [f"{part} ({name})" for part in parts]
    if differing or not (analysed := results.analysed):
        return results, differing
    progress("Following patients up, and estimating effects")
    before = _numbers(workspace, analysed.findings)
    read_source(computer, cohort, results.cohort, contracts.analysis, analysed)
    again = Analyst(workspace, cohort.arm_names, plans, results, contracts.analysis, analysed).analyse()
    rebuilt = with_variants(workspace, results.model_copy(update={"analysed": again}), variants)
    assert rebuilt.analysed
    after = _numbers(workspace, rebuilt.analysed.findings)
    is_same = len(before) == len(after) and all(
        isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE) for one, other in zip(before, after, strict=True)
    )
    differing = [name for name, found in again.hashes.items() if found != analysed.hashes[name]]
    return rebuilt, differing + ["estimates"] * (not is_same)


def _numbers(workspace: Workspace, key: str) -> list[float]:
    comparisons = Findings.model_validate_json(workspace.stored_value(key)).comparisons
    both = [part for one in comparisons if one.effects for part in (one.effects.crude, one.effects.adjusted) if part]
    estimates = [
        found
        for part in both
        for found in (part.hazard_ratio, part.odds_ratio, part.risk_ratio, part.risk_difference)
        if found
    ]
    return [cell for one in estimates for cell in (one.estimate, one.lower, one.upper) if cell is not None]
