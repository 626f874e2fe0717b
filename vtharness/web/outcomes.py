"""A job's page: its progress while it runs, and then what came of it."""

from typing import Any

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response

from vtharness.study import difference
from vtharness.study.editing import Answers, Rewording, Undo
from vtharness.web import tasks
from vtharness.web.actions import NO_NAME, to_job
from vtharness.web.desk import Opened
from vtharness.web.handed import TheDesk, TheForm, TheJob, Visit
from vtharness.web.jobs import Job
from vtharness.web.rendering import page

router = APIRouter(prefix="/jobs/{identity}")

_TABS: dict[type, str] = {
    Answers: "questions",
    Undo: "history",
    tasks.Approve: "approval",
    tasks.Compare: "history",
    tasks.Export: "downloads",
    tasks.Trace: "patients",
    tasks.Vary: "results",
}
_TEMPLATES: dict[type, str] = {
    tasks.Preview: "preview",
    tasks.Compare: "comparison",
    tasks.Export: "files",
    tasks.Trace: "timeline",
}


def _tab(job: Job) -> str:
    return _TABS.get(type(getattr(job.task, "change", job.task)), "protocol")


def _form_of(job: Job, study: Opened) -> str:
    """The page on which it was begun."""
    change = getattr(job.task, "change", None)
    if isinstance(change, Rewording) and change.subject in study.passages:
        return f"{study.url}/passages/{change.subject}?after={job.id}#change"
    return f"{study.url}/{_tab(job)}?after={job.id}".replace("/protocol?", "?")


@router.get("")
def show(desk: TheDesk, job: TheJob) -> Response:
    task, state = job.task, job.state
    if isinstance(task, tasks.Start) and state != "done":
        fault = desk.shelf.without_places(job.result) if state == "failed" else ""
        return page("progress" if state == "running" else "stopped", job=job, fault=fault, back=f"/new?after={job.id}")
    if confirming := job.confirming:
        return to_job(confirming)
    study = desk.study(job.study)
    visit = Visit(desk, study, None)
    shown: dict[str, Any] = {"job": job, "back": _form_of(job, study)}
    if state == "running":
        return visit.page("progress", _tab(job), busy=(), **shown)
    if state == "outdated" or (state == "done" and isinstance(task, tasks.Preview) and task.seen != study.stamp):
        return _refused(visit, job, shown)
    if state != "done":
        fault = study.in_page_words(job.result) if state == "failed" else ""
        return visit.page("stopped", _tab(job), fault=fault, **shown)
    if template := _TEMPLATES.get(type(task)):
        return visit.page(template, _tab(job), **shown)
    if isinstance(task, tasks.Vary):
        return RedirectResponse(f"{study.url}/results#sensitivity", 303)
    following = "/approval" if isinstance(task, tasks.Approve) else "/questions" * bool(study.state.questions)
    return RedirectResponse(f"{study.url}{following}?done={job.id}", 303)


def _refused(visit: Visit, job: Job, shown: dict[str, Any]) -> Response:
    assert isinstance(job.task, tasks.Preview | tasks.Confirm | tasks.Approve | tasks.Export)
    study = visit.study
    number = min(int(job.task.seen.partition("-")[0]), study.revision.number)
    seen = study.numbered(number)
    since = [one for one in study.log if one.number > number]
    found = difference.in_words(seen, study.revision)
    return visit.page("outdated", _tab(job), 409, seen=seen, since=since, found=found, **shown)


@router.get("/progress")
def progress(desk: TheDesk, job: TheJob) -> Response:
    stage = "Stopping" if job.is_cancelling else desk.shelf.without_places(job.stage)
    return JSONResponse({"running": job.state == "running", "role": job.role, "stage": stage})


@router.post("/cancel")
def cancel(job: TheJob) -> Response:
    job.cancel()
    return to_job(job)


@router.post("/confirm")
def confirm(desk: TheDesk, job: TheJob, form: TheForm) -> Response:
    """The change is the one that the server kept from the preview. The form adds only who and why."""
    if not (isinstance(preview := job.task, tasks.Preview) and job.state == "done"):
        raise HTTPException(404, "There is no such preview.")
    desk.user = form.needed("by", NO_NAME)
    task = tasks.Confirm(preview.store, preview.seen, preview.change, job.result.outcome, desk.user, form.text("why"))
    with desk.jobs.lock:
        job.sequel = job.confirming or desk.jobs.start(job.study, task, job.typed)
    return to_job(job.sequel)


@router.get("/files/{name}")
def file(job: TheJob, name: str) -> Response:
    is_ready = isinstance(job.task, tasks.Export) and job.state == "done"
    if not (path := next((one for one in (job.result if is_ready else ()) if one.name == name), None)):
        raise HTTPException(404, "There is no such file.")
    return FileResponse(path, filename=name, media_type="application/octet-stream")
