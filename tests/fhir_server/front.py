"""Stands before a server on loopback, records each request, and upsets those that a test picks."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLContext
from urllib.parse import urlsplit


@dataclass
class Reply:
    status: int = 200
    body: bytes | dict = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None
    """The connection drops after this many bytes of the body."""

    def json(self) -> dict:
        return json.loads(self.body)


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    upstream: str | None

    @property
    def is_transaction(self) -> bool:
        return self.body.startswith(b"{") and json.loads(self.body).get("type") == "transaction"

    def forward(self) -> Reply:
        """It keeps the Host header, so the server's links lead back to the front."""
        if not self.upstream:
            return Reply(404)
        connection = HTTPConnection(urlsplit(self.upstream).netloc)
        try:
            headers = {name: value for name, value in self.headers.items() if name != "Content-Length"}
            connection.request(self.method, self.path, self.body, headers)
            reply = connection.getresponse()
            kept = ("Content-Type", "Content-Location", "ETag", "Retry-After")
            return Reply(reply.status, reply.read(), {name: one for name, one in reply.getheaders() if name in kept})
        finally:
            connection.close()


@dataclass
class _Fault:
    picks: Callable[[Request], bool]
    act: Callable[[Request], Reply | None]
    after: int
    times: float


class Front(ThreadingHTTPServer):
    """Without an upstream it is a second host, which answers only as it is told to."""

    def __init__(self, upstream: str | None = None, tls: SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.requests, self.faults = upstream, [], []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/fhir"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()

    def upset(self, picks, act, after: int = 0, times: float = 1) -> None:
        """`picks` is a part of the path or a test of the request. `act` is a reply, None to drop the connection, or a
        function of the request that gives either."""
        test = picks if callable(picks) else lambda request: picks in request.path
        self.faults.append(_Fault(test, act if callable(act) else lambda _: act, after, times))

    def answer(self, request: Request) -> Reply | None:
        self.requests.append(request)
        for fault in self.faults:
            if fault.times and fault.picks(request):
                if not fault.after:
                    fault.times -= 1
                    return fault.act(request)
                fault.after -= 1
        return request.forward()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_) -> None:
        pass

    def do_GET(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if reply := self.server.answer(Request(self.command, self.path, self.headers, sent, self.server.upstream)):
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response_only(reply.status)
            for header in {"Content-Length": str(len(body)), **reply.headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body[: reply.cut_at])

    do_POST = do_PUT = do_DELETE = do_GET
