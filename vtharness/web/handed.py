"""What a route is handed: the desk, the study or job that its address names, and the form."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any, cast

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from vtharness.contracts.errors import InputError
from vtharness.documents.code_lists import FILES
from vtharness.web.desk import Desk, Opened
from vtharness.web.jobs import Job
from vtharness.web.rendering import page
from vtharness.web.uploads import Upload

_FIELDS = 5_000


async def _desk(request: Request) -> Desk:
    return cast(Desk, request.app.state.desk)


TheDesk = Annotated[Desk, Depends(_desk)]


@dataclass(frozen=True)
class Visit:
    desk: Desk
    study: Opened
    earlier: Job | None
    """The job whose form the visitor comes back to."""
    done: Job | None = None
    """The one that has just changed the study."""

    def page(self, template: str, tab: str, status: int = 200, **shown: Any) -> HTMLResponse:
        typed = self.earlier.typed if self.earlier else {}
        busy = [job for job in self.desk.jobs.running() if job.study == self.study.name]
        usual = {"typed": typed, "user": self.desk.user, "busy": busy, "done": self.done}
        return page(template, status, here=self.study, tab=tab, **usual | shown)


def _visit(desk: TheDesk, name: str, after: str = "", done: str = "") -> Visit:
    earlier, ended = (job if job and job.study == name else None for job in map(desk.jobs.get, (after, done)))
    return Visit(desk, desk.study(name), earlier, ended)


def _job(desk: TheDesk, identity: str) -> Job:
    if job := desk.jobs.get(identity):
        return job
    raise HTTPException(404, "This page has expired. The study itself is as it was.")


@dataclass(frozen=True)
class Form:
    data: FormData

    @property
    def typed(self) -> dict[str, str]:
        return {name: cell.replace("\r\n", "\n") for name, cell in self.data.items() if isinstance(cell, str)}

    def text(self, name: str) -> str:
        cell = self.data.get(name)
        return cell.replace("\r\n", "\n").strip() if isinstance(cell, str) else ""

    def needed(self, name: str, otherwise: str) -> str:
        if text := self.text(name):
            return text
        raise InputError(otherwise)

    def files(self, name: str) -> list[Upload]:
        sent = (one for one in self.data.getlist(name) if isinstance(one, UploadFile))
        return [Upload(one.filename, one.file) for one in sent if one.filename]


async def _form(request: Request) -> AsyncIterator[Form]:
    async with request.form(max_files=FILES + 1, max_fields=_FIELDS) as data:
        yield Form(data)


TheVisit = Annotated[Visit, Depends(_visit)]
TheJob = Annotated[Job, Depends(_job)]
TheForm = Annotated[Form, Depends(_form)]
