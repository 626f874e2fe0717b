"""Makes a revision from a state, and finds the ones that a command needs."""

import getpass
from datetime import UTC, datetime

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError, WaitingForAnswers
from vtharness.contracts.study import Contracts, Results, Revision, State
from vtharness.report.text import counted
from vtharness.study import changes, graph
from vtharness.study.findings import hides_estimates
from vtharness.study.workspace import Workspace


def substance(state: State) -> str:
    """Whether defaults may be accepted matters only through those that were."""
    only_shown = {"readings": True, "plans_so_far": True}
    return digest(state.model_dump(mode="json", exclude={**only_shown, "inputs": {"accept_defaults", "file"}}))


def following(workspace: Workspace, previous: Revision | None, state: State, by: str | None, why: str) -> Revision:
    number = previous.number + 1 if previous else 1
    return Revision(
        number=number,
        at=datetime.now(UTC),
        by=by or login_name(),
        why=why,
        hash=digest(state.contracts, _content(state)),
        post_hoc=bool(previous and (previous.post_hoc or _showed_estimates(workspace, previous))),
        undoes_to=previous.number if previous else None,
        redone=graph.stale(previous.state.graph if previous else {}, state.graph),
        changes=changes.changes(workspace, workspace.last_with_products(number), state),
        state=state,
    )


def _content(state: State) -> object:
    return _hashes(state.results) if state.results else [one.id for one in state.questions]


def _hashes(results: Results) -> dict[str, object]:
    of_variants = {f"variant {name}": _hashes(one) for name, one in results.variants.items()}
    return {**results.hashes, **(results.analysed.hashes if results.analysed else {}), **of_variants}


def _showed_estimates(workspace: Workspace, revision: Revision) -> bool:
    results = revision.state.results
    return bool(results and results.analysed) and not hides_estimates(revision, bool(workspace.approval_of(revision)))


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def current(workspace: Workspace, number: int | None = None) -> Revision:
    if revision := workspace.revision(number):
        return revision
    raise InputError(f"The study has no revision {number}. `vtharness log` lists them.")


def whole(revision: Revision) -> tuple[Contracts, Results]:
    state = revision.state
    if state.awaited:
        raise WaitingForAnswers(
            f"Revision {revision.number} has no products, because it waits for an outside agent. See `vtharness brief`."
        )
    if not state.contracts or not state.results:
        waiting = counted(len(state.questions), "answer")
        raise WaitingForAnswers(
            f"Revision {revision.number} has no products, because it waits for {waiting}. See `vtharness questions`."
        )
    return state.contracts, state.results


def pair(workspace: Workspace, earlier: int | None, later: int | None) -> tuple[Revision | None, Revision]:
    after = current(workspace, later)
    before = workspace.last_with_products(after.number) if earlier is None else current(workspace, earlier)
    for revision in filter(None, (before, after)):
        whole(revision)
    return before, after
