"""When each of a state's results was read from a server, whose fingerprints say nothing of its rows."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from vtharness.contracts.study import Read, Results, State
from vtharness.study.workspace import Workspace

_VARIANT = "the variant "


def with_reads(workspace: Workspace, state: State, now: datetime) -> State:
    """Dates what is fresh in the workspace, also what only an option of a question needed, since it may be reused."""
    for key in (
        *workspace.fresh_tables,
        *workspace.fresh_views,
        *(workspace.surveys.keys() & workspace.fresh_values.keys()),
    ):
        workspace.remember(_key(key), now.isoformat())
    searched: dict[str, set[str]] = defaultdict(set)
    for key, binding in workspace.surveys.items():
        if at := workspace.recall(_key(key)):
            searched[at].add(binding)
    parts = {at: {f"the names and codes ({', '.join(sorted(names))})": None} for at, names in searched.items()}
    seen = set()
    for key, part in _parts(state.results) if state.results else ():
        is_shared = key in seen and part.startswith(_VARIANT)
        if not is_shared and (at := workspace.recall(_key(key))):
            parts.setdefault(at, {})[part] = None
        seen.add(key)
    reads = sorted((Read(at=at, parts=tuple(names)) for at, names in parts.items()), key=lambda one: one.at)
    return state.model_copy(update={"manifest": state.manifest.model_copy(update={"reads": tuple(reads)})})


def _key(result: str) -> str:
    return f"when {result} was read"


def _parts(results: Results) -> Iterator[tuple[str, str]]:
    """The key of each result that came from the source, and what it is."""
    yield results.cohort, "the base cohort"
    yield from ((key, criterion) for criterion, key in results.flags.items())
    if analysed := results.analysed:
        yield from ((key, "covariates") for key in (*analysed.traits.values(), analysed.generated) if key)
        for outcome, onset in analysed.onsets.items():
            keys = (onset, *analysed.endings.get(outcome, ()), *analysed.details.get(outcome, ()))
            yield from ((key, f"the follow-up for {outcome}") for key in keys)
    for name, variant in results.variants.items():
        yield from ((key, f"{_VARIANT}{name}") for key, _ in _parts(variant))
