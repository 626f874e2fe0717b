"""The forms. Each begins a job, and none but a confirmed preview or an approval changes a study."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import cast, get_args

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.study import review
from vtharness.study.editing import Answers, Change, Rerun, Rewording, Undo
from vtharness.study.store import Store
from vtharness.web import tasks, uploads
from vtharness.web.handed import Form, TheDesk, TheForm, TheVisit, Visit
from vtharness.web.jobs import Job
from vtharness.web.rendering import page
from vtharness.web.uploads import Upload

router = APIRouter()

NO_NAME = "Give your name, which goes into the study's history."


def to_job(job: Job) -> Response:
    return RedirectResponse(f"/jobs/{job.id}", 303)


def _begin(visit: Visit, task: tasks.Task, form: Form, tidy: Callable[[], None] = lambda: None) -> Response:
    return to_job(visit.desk.jobs.start(visit.study.name, task, form.typed, tidy))


def _seen(form: Form) -> str:
    if re.fullmatch(r"\d{1,9}-\w+", seen := form.text("seen")):
        return seen
    raise InputError("The form does not say which revision it was filled in on. Open the page again.")


def _preview(visit: Visit, form: Form, change: Change) -> Response:
    return _begin(visit, tasks.Preview(visit.study.store, _seen(form), change), form)


def _protocol(form: Form) -> Upload:
    files, pasted = form.files("file"), form.text("pasted")
    if bool(files) == bool(pasted):
        raise InputError(
            "Choose a file or paste the text, and not both." if files else "Choose a file, or paste the text."
        )
    return files[0] if files else Upload("protocol.md", BytesIO(f"{pasted}\n".encode()))


@router.post("/new")
def start(desk: TheDesk, form: TheForm) -> Response:
    shelf = desk.shelf
    if not shelf.can_start:
        raise HTTPException(404, "This server was started with no source to run new studies on.")
    folder: Path | None = None

    def tidy() -> None:
        if folder and not Store(folder).file.exists():
            shutil.rmtree(folder, ignore_errors=True)

    try:
        if not (source := shelf.sources.get(form.text("source"))):
            raise InputError("Choose one of the sources.")
        protocol, desk.user = _protocol(form), form.needed("by", NO_NAME)
        title = form.text("pasted").partition("\n")[0] or Path(uploads.plain_name(protocol.name)).stem
        folder = shelf.new_folder(form.text("name") or title)
        with Store(folder).writing():
            kept = uploads.keep(folder, protocol, form.files("codes"))
    except InputError as error:
        tidy()
        shown = {"sources": list(shelf.sources), "user": desk.user, "typed": form.typed}
        return page("new", 400, fault=shelf.without_places(str(error)), **shown)
    task = tasks.Start(folder, kept, source, shelf.reasoner, shelf.resources, bool(form.text("blind")), desk.user)
    return to_job(desk.jobs.start(folder.name, task, form.typed, tidy))


@router.post("/studies/{name}/answer")
def answer(visit: TheVisit, form: TheForm) -> Response:
    # By the form's own ids, since the study may have moved on, and is then to say so.
    asked = dict.fromkeys(name.partition(":")[2] for name in form.typed if name.startswith(("option:", "words:")))
    given = {one: form.text(f"option:{one}") or form.text(f"words:{one}") for one in asked}
    if form.text("suggested"):
        given |= {one.id: "default" for one in visit.study.state.questions if one.default and not given.get(one.id)}
    if not (given := {one: text for one, text in given.items() if text}):
        return visit.page("questions", "questions", 400, fault="Answer at least one question first.", typed=form.typed)
    return _preview(visit, form, Answers(given))


@router.post("/studies/{name}/revise")
def revise(visit: TheVisit, form: TheForm) -> Response:
    subject = form.needed("subject", "Choose what to change.")
    match form.text("do"):
        case "remove":
            return _preview(visit, form, Rewording(subject, remove=True))
        case "move":
            return _preview(visit, form, Rewording(subject, before=form.needed("before", "Choose where it should go.")))
        case _:
            return _preview(visit, form, Rewording(subject, form.needed("text", "Write the new words first.")))


@router.post("/studies/{name}/run")
def run_again(visit: TheVisit, form: TheForm) -> Response:
    return _preview(visit, form, Rerun(refresh=bool(form.text("refresh"))))


@router.post("/studies/{name}/protocol")
def replace_protocol(visit: TheVisit, form: TheForm) -> Response:
    return _preview_files(visit, form, _protocol(form), [])


@router.post("/studies/{name}/codes")
def replace_codes(visit: TheVisit, form: TheForm) -> Response:
    if not (codes := form.files("codes")):
        raise InputError("Choose the files of code lists.")
    return _preview_files(visit, form, None, codes)


def _preview_files(visit: Visit, form: Form, protocol: Upload | None, codes: list[Upload]) -> Response:
    store, seen = visit.study.store, _seen(form)
    kept = uploads.keep(store.folder, protocol, codes)

    def tidy() -> None:
        # If the study cannot be read to tell, the files stay.
        with suppress(VtharnessError):
            if not review.was_run_with(store, kept.folder):
                kept.discard()

    return _begin(visit, tasks.Preview(store, seen, Rerun(kept.protocol, kept.codes)), form, tidy)


@router.post("/studies/{name}/undo")
def undo(visit: TheVisit, form: TheForm) -> Response:
    return _preview(visit, form, Undo())


@router.post("/studies/{name}/approve")
def approve(visit: TheVisit, form: TheForm) -> Response:
    visit.desk.user = form.needed("by", NO_NAME)
    return _begin(visit, tasks.Approve(visit.study.store, _seen(form), visit.desk.user), form)


@router.post("/studies/{name}/compare")
def compare(visit: TheVisit, form: TheForm) -> Response:
    numbers = [form.text(name) for name in ("earlier", "later")]
    if not all(re.fullmatch(r"[0-9]{1,9}", one) for one in numbers):
        raise InputError("Choose two revisions.")
    return _begin(visit, tasks.Compare(visit.study.store, *sorted(map(int, numbers))), form)


@router.post("/studies/{name}/timeline")
def timeline(visit: TheVisit, form: TheForm) -> Response:
    """A form, so that the id is in no address and no browser's history."""
    failing = form.text("failing")
    patient = "" if failing else form.needed("patient", "Give the patient's id.")
    return _begin(visit, tasks.Trace(visit.study.store, patient, failing), form)


@router.post("/studies/{name}/sensitivity")
def sensitivity(visit: TheVisit, form: TheForm) -> Response:
    return _begin(visit, tasks.Vary(visit.study.store), form)


@router.post("/studies/{name}/export")
def export(visit: TheVisit, form: TheForm) -> Response:
    if (kind := form.text("kind")) not in get_args(tasks.Download):
        raise InputError("Choose what to download.")
    task = tasks.Export(visit.study.store, _seen(form), cast(tasks.Download, kind), tasks.scratch())
    return _begin(visit, task, form, lambda: shutil.rmtree(task.to, ignore_errors=True))
