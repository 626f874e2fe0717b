"""HTTP to one server. Every request passes here, so this decides where the token goes and what is retried."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self, TypeVar
from urllib.parse import quote, unquote

import httpx2
import tenacity
from httpx2 import URL, Response

from vtharness.contracts.progress import Notice
from vtharness.fhir.addresses import TOKEN_VARIABLE, base_address, check_token, origin
from vtharness.fhir.elements import Resource, ServerError, objects

T = TypeVar("T")

FHIR_JSON = "application/fhir+json"
ATTEMPTS, LONGEST_WAIT, REDIRECTS = 7, 600, 5
GONE, PASSING = (404, 410), (408, 429, 502, 503, 504)

# Some servers answer a repeated search from a cache.
_ALWAYS = {"Accept-Encoding": "gzip", "Cache-Control": "no-cache"}
_BACK_OFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)


class PassingError(ServerError):
    """A failure that may not happen again."""

    is_passing = True
    wait: float | None = None


class Transport:
    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        progress: Callable[[str], None] = lambda _: None,
        sleep: Callable[[float], None] | None = None,
        timeout: float = 120,
    ) -> None:
        if token:
            check_token(token)
        self._base, self._token = base_address(url, bool(token)), token
        self.url, self.origin = str(self._base).rstrip("/"), origin(self._base)
        self.progress, self.sleep = progress, sleep or time.sleep
        # A proxy tunnels https, but would read the token in plain http.
        self._http = httpx2.Client(timeout=timeout, trust_env=self._base.scheme == "https")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def holds_token(self, text: str) -> bool:
        return bool(self._token and (self._token in text or self._token in unquote(text)))

    def without_token(self, text: str) -> str:
        for form in (self._token, quote(self._token, safe="")) if self._token else ():
            text = text.replace(form, "[the token]")
        return text

    def request(
        self,
        method: str,
        target: str,
        body: Resource | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool | None = None,
        check: Callable[[Response], None] = lambda _: None,
    ) -> Response:
        """`target` is relative to the base, or on its origin. A write is repeated only if it cannot have been made.

        `check` may find a passing failure inside a successful reply.
        """
        repeats = method == "GET" if repeatable is None else repeatable
        sent = {"Accept": FHIR_JSON, **({"Content-Type": FHIR_JSON} if body is not None else {}), **(headers or {})}
        content = json.dumps(body).encode() if isinstance(body, dict) else body

        def attempt() -> Response:
            with closing(self._open(method, target, content, sent, repeats, with_token=True, may_leave=False)) as reply:
                reply.read()
            check(reply)
            return reply

        return self._retrying(attempt, repeats)

    def download(self, target: str, take: Callable[[Iterator[bytes]], T], with_token: bool) -> T:
        """A file, which may be on another host. If the transfer breaks, `take` is called again from the start."""
        if with_token and self._token and (elsewhere := origin(self._resolve(self._base, target))) != self.origin:
            raise ServerError(f"The export wants the token sent to {self._named(elsewhere)}, not to {self.origin}.")

        def attempt() -> T:
            accept = {"Accept": "application/fhir+ndjson"}
            with closing(self._open("GET", target, None, accept, True, with_token, may_leave=True)) as reply:
                return take(reply.iter_bytes())

        return self._retrying(attempt, True)

    def _open(
        self,
        method: str,
        target: str,
        content: bytes | None,
        headers: Mapping[str, str],
        repeats: bool,
        with_token: bool,
        may_leave: bool,
    ) -> Response:
        url = self._resolve(self._base, target)
        for _ in range(REDIRECTS + 1):
            if origin(url) != self.origin:
                if not may_leave or url.scheme not in ("https", self._base.scheme) or self.holds_token(str(url)):
                    raise ServerError(
                        f"{self.origin} points to {self._named(origin(url))}, which is not followed. "
                        "If that is the server's own address, name it instead."
                    )
                with_token = False
            bearer = {"Authorization": f"Bearer {self._token}"} if with_token and self._token else {}
            # Not the client's own kind of request, which would carry cookies to the host's other ports.
            request = httpx2.Request(method, url, content=content, headers={**_ALWAYS, **headers})
            request.headers.update(bearer)
            reply = self._http.send(request, stream=True)
            if reply.is_success:
                return reply
            with closing(reply):
                if not reply.has_redirect_location or (method != "GET" and reply.status_code not in (307, 308)):
                    reply.read()
                    raise self._refusal(reply, repeats, bool(bearer))
            url = self._resolve(url, reply.headers["Location"])
        raise ServerError(f"{self.origin} redirects more than {REDIRECTS} times.")

    def _resolve(self, base: URL, target: str) -> URL:
        try:
            return base.join(target).copy_with(userinfo=b"")
        except (httpx2.InvalidURL, ValueError):
            raise ServerError(f"{self.origin} gave a link that is no address.") from None

    def _named(self, elsewhere: str) -> str:
        return "another host" if self._token and self._token.lower() in elsewhere.lower() else elsewhere

    def _refusal(self, reply: Response, repeats: bool, had_token: bool) -> ServerError:
        status, outcome = reply.status_code, json_in(reply)
        codes = sorted({str(one.get("code")) for one in objects(outcome, "issue")})
        said = "".join(f", {one}" for one in codes if re.fullmatch("[a-z-]{1,16}", one) and not self.holds_token(one))
        text = f"{self._named(origin(reply.url))} answered {status} ({httpx2.codes.get_reason_phrase(status)}{said})."
        if status in (401, 403) and (had_token or not self._token):
            text += " The token may have expired or lack a scope." if had_token else f" Is {TOKEN_VARIABLE} set?"
        is_passing = status in PASSING or (status >= 500 and "transient" in codes)
        if status != 429 and not (repeats and is_passing):
            return ServerError(text, status)
        error = PassingError(text, status)
        error.wait = retry_after(reply)
        if error.wait and error.wait > LONGEST_WAIT:
            return ServerError(f"{text} It asks for a wait of {error.wait / 60:,.0f} minutes. Try again then.", status)
        return error

    def _retrying(self, attempt: Callable[[], T], repeats: bool) -> T:
        def guarded() -> T:
            try:
                return attempt()
            except httpx2.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise ServerError(
                        f"A certificate was not trusted on the way to {self.origin}. Name your authority's in "
                        "SSL_CERT_FILE."
                    ) from None
                was_not_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                kind = PassingError if repeats or was_not_sent else ServerError
                raise kind(f"The connection to {self.origin} failed ({type(error).__name__}).") from None

        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, PassingError)
            seconds = _BACK_OFF(state) if error.wait is None else error.wait
            if state.attempt_number < ATTEMPTS:
                self.progress(Notice(f"{error} Trying again in {seconds:.0f} s"))
            return seconds

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=wait,
            sleep=self.sleep,
            reraise=True,
        )(guarded)


def retry_after(reply: Response) -> float | None:
    """A date is measured on the server's own clock, where the reply gives that."""
    text = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch("[0-9]{1,12}", text):
        return float(text)
    if not (then := _moment(text)):
        return None
    return max(0.0, (then - (_moment(reply.headers.get("Date", "")) or datetime.now(UTC))).total_seconds())


def _moment(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def json_in(reply: Response) -> Resource:
    with suppress(ValueError):
        if isinstance(found := reply.json(), dict):
            return found
    return {}
