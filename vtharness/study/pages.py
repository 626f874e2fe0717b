"""Gathers what the HTML pages are written from, and writes them."""

from os import PathLike
from pathlib import Path

from vtharness.contracts.dossier import Dossier
from vtharness.contracts.errors import InputError
from vtharness.contracts.findings import Sensitivity
from vtharness.contracts.study import Revision
from vtharness.study import copies, findings, revisions, sensitivity
from vtharness.study.staleness import staleness
from vtharness.study.workspace import Workspace


def dossier(workspace: Workspace, revision: Revision) -> Dossier:
    contracts, _ = revisions.whole(revision)
    status, is_approved = staleness(workspace, revision), bool(workspace.approval_of(revision))
    return Dossier(
        revision=revision,
        history=tuple(workspace.revisions()[::-1]),
        approval=status.approval,
        approvals=tuple(workspace.approvals()),
        stale=tuple(status.stale),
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


def of_sensitivity(title: str, found: Sensitivity) -> dict[str, str]:
    from vtharness.report.page.html import sensitivity_page

    return {copies.SENSITIVITY_PAGE: sensitivity_page(title, found)}
