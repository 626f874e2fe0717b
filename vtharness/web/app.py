"""Puts the routes behind the guards, and serves them on loopback."""

import gc
import secrets
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files

import uvicorn
from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from vtharness.contracts.dossier import Dossier
from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.contracts.findings import Findings
from vtharness.contracts.study import Revision
from vtharness.knowledge import packs
from vtharness.report.page import html
from vtharness.study.review import Logged
from vtharness.web import actions, outcomes, pages, rendering
from vtharness.web.desk import Desk
from vtharness.web.guards import LOOPBACK, Guards
from vtharness.web.shelf import Shelf


def app_for(shelf: Shelf, port: int, token: str) -> FastAPI:
    desk = Desk(shelf)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        desk.jobs.open()
        try:
            yield
        finally:
            desk.jobs.close()

    def refused(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            fault = "There is no such page." if error.detail == "Not Found" else error.detail
            return rendering.page("refused", error.status_code, fault=fault)
        fault = shelf.without_places(str(error))
        return rendering.page("refused", 400 if isinstance(error, InputError) else 409, fault=fault)

    handlers = dict.fromkeys((HTTPException, VtharnessError), refused)
    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers=handlers)  # type: ignore[arg-type]
    app.state.desk = desk
    app.add_middleware(Guards, port=port, token=token)
    for router in (pages.router, actions.router, outcomes.router):
        app.include_router(router)
    style = html.environment().globals["style"]
    app.add_api_route("/report.css", lambda: Response(style, media_type="text/css"))
    app.mount("/static", StaticFiles(directory=str(files(__package__) / "static")))
    return app


def serve(shelf: Shelf, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 takes a free one."""
    if not 0 <= port <= 65535:
        raise InputError(f"The port must be from 1 to 65535, not {port}.")
    if not shelf.folder.is_dir() and (shelf.folder.exists() or not shelf.sources):
        raise InputError(f"{shelf.folder} is not a study or a folder. To start new studies there, name a --source.")
    try:
        listening = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used, as it is taken or not allowed. Choose another.") from error
    # Otherwise a page's body waits 40 ms for its headers to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listening, suppress(KeyboardInterrupt):
        shelf.folder.mkdir(parents=True, exist_ok=True)
        port, token = listening.getsockname()[1], secrets.token_urlsafe(24)
        app = app_for(shelf, port, token)
        _warm_up()
        # An access log would hold the token.
        config = uvicorn.Config(
            app, access_log=False, log_level="error", server_header=False, proxy_headers=False, ws="none"
        )
        server = uvicorn.Server(config)
        # A closed terminal must not leave the downloads behind. Under `nohup` the signal stays ignored.
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
        announce(f"http://{LOOPBACK}:{port}/?token={token}")
        server.run([listening])


def _warm_up() -> None:
    """So that the first page is as quick as the others."""
    for model in (Revision, Findings, Dossier, Logged):
        model.model_rebuild()
    templates = rendering.environment()
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    packs.load_library(())
    # Otherwise the collector walks all that is loaded, in the middle of some request.
    gc.freeze()
    # Many short pauses suit a page better than the few long ones that suit a command.
    gc.set_threshold(2_000, 10, 10)
