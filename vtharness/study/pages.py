"""Gathers what the HTML pages are written from, and writes them."""

from os import PathLike
from pathlib import Path

from vtharness.contracts.dossier import Dossier
from vtharness.contracts.errors import InputError
from vtharness.contracts.study import Approval, Revision
from vtharness.study import copies, findings, revisions, sensitivity
from vtharness.study.staleness import staleness
from vtharness.study.workspace import Workspace


def dossier(workspace: Workspace, revision: Revision) -> Dossier:
    status = staleness(workspace, revision)
    return _gathered(workspace, revision, status.approval, tuple(status.stale))


def _gathered(workspace: Workspace, revision: Revision, approval: Approval | None, stale: tuple[str, ...]) -> Dossier:
    contracts, _ = revisions.whole(revision)
    is_approved = bool(workspace.approval_of(revision))
    return Dossier(
        revision=revision,
        history=tuple(workspace.revisions()[::-1]),
        approval=approval,
        approvals=tuple(workspace.approvals()),
        stale=stale,
        findings=findings.shown(workspace, revision, is_approved),
        sensitivity=sensitivity.recalled(workspace, revision, findings.hides_estimates(revision, is_approved)),
        sql=copies.sql_files(contracts),
    )


def write_report(workspace: Workspace, revision: Revision, to: str | PathLike[str] | None, exact_counts: bool) -> Path:
    # Imported late, since most commands draw no page.
    from vtharness.report.page.html import report_page

    path = Path(to) if to else workspace.folder / (copies.EXACT_PAGE if exact_counts else copies.PAGE)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so {path} must end in .html.")
    if path.resolve() == Path(revision.state.inputs.protocol):
        raise InputError(f"{path} is the study's protocol. Name another file.")
    path.write_text(
        report_page(dossier(workspace, revision), exact_counts=exact_counts), encoding="utf-8", newline="\n"
    )
    return path


def of_sensitivity(workspace: Workspace, revision: Revision) -> dict[str, str]:
    from vtharness.report.page.html import sensitivity_page

    current = _gathered(workspace, revision, workspace.approval_of(revision), stale=())
    return {copies.SENSITIVITY_PAGE: sensitivity_page(current)}
