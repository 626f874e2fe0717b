"""Reads of the study file alone, for pages that must answer at once. None opens the source or the skills."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import ConfigDict

from vtharness.contracts.base import Contract
from vtharness.contracts.dossier import Dossier
from vtharness.contracts.study import Approval, Changes, Revision
from vtharness.study import findings, revisions, sensitivity
from vtharness.study.store import Store


@dataclass(frozen=True)
class Head:
    revision: Revision
    signed: Approval | None
    """It is in force only while the study is not stale."""

    @property
    def hides_estimates(self) -> bool:
        return findings.hides_estimates(self.revision, bool(self.signed))


class Logged(Contract):
    """A revision without its state, which is slow to read."""

    model_config = ConfigDict(extra="ignore")

    number: int
    at: datetime
    by: str
    why: str
    post_hoc: bool = False
    changes: Changes = Changes()
    has_products: bool = False
    approvals: tuple[Approval, ...] = ()


def head(store: Store) -> Head:
    with store.reading() as workspace:
        revision = revisions.current(workspace)
        return Head(revision, workspace.approval_of(revision))


def log(store: Store) -> list[Logged]:
    """The latest first."""
    with store.reading() as workspace:
        approvals = workspace.approvals()
        rows = workspace.rows("SELECT number, has_products, content FROM stored.record.revisions ORDER BY number DESC")
    return [
        Logged.model_validate_json(content).model_copy(
            update={"has_products": is_whole, "approvals": tuple(one for one in approvals if one.revision == number)}
        )
        for number, is_whole, content in rows
    ]


def numbered(store: Store, number: int) -> Revision:
    with store.reading() as workspace:
        return revisions.current(workspace, number)


def was_run_with(store: Store, folder: Path) -> bool:
    """Whether any revision's protocol or code lists are in the folder."""
    with store.reading() as workspace:
        inputs = [one.state.inputs for one in workspace.revisions()]
    return any(
        Path(path).is_relative_to(folder.resolve()) for one in inputs for path in (one.protocol, *one.codes.paths)
    )


def results(store: Store, of: Head) -> Dossier:
    """Without the history, the SQL and what is stale."""
    with store.reading() as workspace:
        return Dossier(
            revision=of.revision,
            history=(of.revision,),
            approval=of.signed,
            approvals=(),
            stale=(),
            findings=findings.shown(workspace, of.revision, bool(of.signed)),
            sensitivity=sensitivity.recalled(workspace, of.revision, of.hides_estimates),
            sql={},
        )
