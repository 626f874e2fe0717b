"""What every request must pass, and what every response says. It stands before all routes, the static files too."""

import os
import secrets
import sys
import traceback

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vtharness.contracts import limits

LOOPBACK = "127.0.0.1"
UPLOAD_BYTES = limits.DOCUMENT_BYTES

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        # A browser leaves port 80 unsaid.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        # Cookies are shared by all ports of a host.
        self._cookie = f"vtharness-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received, has_begun = Request(scope), 0, False

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if max(received, int(request.headers.get("content-length", 0))) > UPLOAD_BYTES:
                raise HTTPException(413, f"The upload is larger than the limit of {UPLOAD_BYTES / 1e6:g} MB.")
            return message

        async def marked(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await (self._instead(request) or self._app)(scope, limited, marked)
        except Exception as error:
            said = unexpected(error)
            if not has_begun:
                await PlainTextResponse(said, 500)(scope, receive, marked)

    def _instead(self, request: Request) -> Response | None:
        host, origin, site = (request.headers.get(name) for name in ("host", "origin", "sec-fetch-site"))
        if host not in self._hosts:
            return _refusal("This server answers only at the address that it printed.")
        if request.method == "GET" and self._is_token(request.query_params.get("token")):
            # The token leaves the address bar at once.
            entered = RedirectResponse("/", 303)
            entered.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
            return entered
        if not self._is_token(request.cookies.get(self._cookie)):
            return _refusal(
                "This page needs the server's whole address, with its token, which is new at each start. Ask whoever "
                "started the server for it, and paste it into the address bar."
            )
        # Under `no-referrer`, a browser gives the origin of the page's own forms as "null".
        is_own = origin == f"http://{host}" or (origin in ("null", None) and site == "same-origin")
        is_a_visit = request.method in ("GET", "HEAD") and origin is None and site in ("none", None)
        return None if is_own or is_a_visit else _refusal("The request came from another site, so it is refused.")

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())


def _refusal(why: str) -> Response:
    return PlainTextResponse(why, 403)


def unexpected(error: BaseException) -> str:
    """The error's own message could quote a patient's row, so it reaches neither the page nor the log."""
    said = (
        f"vtharness met an unexpected {type(error).__name__}. Serve with VTHARNESS_DEBUG=1 to see where, and report it."
    )
    print("".join(traceback.format_exception(error)) if os.environ.get("VTHARNESS_DEBUG") else said, file=sys.stderr)
    return said
