"""A FHIR R4 server over HTTP. Every request passes here, so this decides where the token goes and what is retried."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

import httpx2
import tenacity
from httpx2 import URL, Response

from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.progress import Notice
from vtharness.fhir.addresses import TOKEN_VARIABLE, base_address, check_token, origin

Resource = dict[str, Any]
Query = Mapping[str, str | int | Sequence[str]]
T = TypeVar("T")

FHIR_JSON = "application/fhir+json"
ID = re.compile(r"(?!\.+$)[A-Za-z0-9.-]{1,64}")
TYPE = re.compile(r"[A-Z][A-Za-z]{1,63}")
ATTEMPTS, LONGEST_WAIT, REDIRECTS, READS_PER_BATCH = 7, 600, 5, 100
GONE = (404, 410)

# Some servers answer a repeated search from a cache.
_ALWAYS = {"Accept-Encoding": "gzip", "Cache-Control": "no-cache"}
_BACK_OFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)


class ServerError(VtharnessError):
    """`status` is None if there was no usable reply. The text never quotes the server, which may quote a patient."""

    is_passing = False

    def __init__(self, message: str, status: int | None = None, outcome: Resource | None = None) -> None:
        super().__init__(message)
        self.status, self.outcome = status, outcome or {}


class _Passing(ServerError):
    """A failure that may not happen again."""

    is_passing = True
    wait: float | None = None


class Client:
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
        return self.without_token(text) != text

    def without_token(self, text: str) -> str:
        for form in (self._token, quote(self._token, safe="")) if self._token else ():
            text = text.replace(form, "[the token]")
        return text

    # Interactions

    def capabilities(self) -> Resource:
        found = self.get("metadata", "CapabilityStatement")
        if not str(found.get("fhirVersion")).startswith("4.0"):
            raise ServerError(f"{self.origin} does not serve FHIR R4 (4.0) at that address.")
        return found

    def get(self, target: str, kind: str) -> Resource:
        return self.resource_in(self.request("GET", target), kind)

    def read(self, reference: str) -> Resource | None:
        """`reference` is such as `Patient/1`. None if it is absent or deleted."""
        try:
            return self.get(checked(reference), reference.partition("/")[0])
        except ServerError as error:
            if error.status in GONE:
                return None
            raise

    def read_many(self, references: Iterable[str]) -> dict[str, Resource]:
        """Those that exist. Reads, unlike searches, never lag behind a write."""
        found = {}
        for some in chunks(list(references), READS_PER_BATCH):
            entries = [{"request": {"method": "GET", "url": checked(one)}} for one in some]
            for reference, entry in zip(some, self._bundle("batch", entries, repeatable=True), strict=True):
                if (status := status_of(entry)) in GONE:
                    continue
                if status != 200 or reference_to(entry.get("resource", {})) != reference:
                    raise ServerError(f"{self.origin} did not give a resource that was asked for ({status}).", status)
                found[reference] = entry["resource"]
        return found

    def search(self, kind: str, query: Query | None = None) -> Iterator[Resource]:
        """Each match once, over all pages. A server may ignore a parameter, so check what matters."""
        if not TYPE.fullmatch(kind):
            raise ValueError("not a resource type")
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        # As a form, the query stays out of the logs of whatever stands before the server.
        content = urlencode(query or {}, doseq=True).encode()
        reply = self.request("POST", f"{kind}/_search", content, form, repeatable=True)
        page, seen, followed = self.resource_in(reply, "Bundle"), set(), set()
        while True:
            for one in matches(page, kind):
                if one["id"] not in seen:
                    seen.add(one["id"])
                    yield one
            if not (link := next_link(page)):
                return
            if link in followed:
                raise ServerError(f"The pages of {kind} from {self.origin} run in a circle.")
            followed.add(link)
            page = self.get(link, "Bundle")

    def batch(self, reads: Sequence[Resource]) -> list[Resource]:
        """The reply's entries, in order, each with a status of its own."""
        return self._bundle("batch", reads, repeatable=True)

    def transact(self, entries: Sequence[Resource]) -> list[Resource]:
        """The reply's entries, in order. After an error, some or all of the writes may have been made."""
        replies = self._bundle("transaction", entries, repeatable=False)
        for entry in replies:
            if not 200 <= (status := status_of(entry)) < 300:
                raise ServerError(f"{self.origin} refused a part of a transaction ({status}).", status)
        return replies

    def _bundle(self, kind: str, entries: Sequence[Resource], repeatable: bool) -> list[Resource]:
        bundle = {"resourceType": "Bundle", "type": kind, "entry": entries}
        reply = self.request("POST", self.url, bundle, {"Prefer": "return=representation"}, repeatable=repeatable)
        replies: list[Resource] = self.resource_in(reply, "Bundle").get("entry", [])
        if len(replies) != len(entries):
            raise ServerError(f"{self.origin} answered {len(replies)} of the {len(entries)} entries of a {kind}.")
        return replies

    def resource_in(self, reply: Response, kind: str) -> Resource:
        found = json_in(reply)
        if found.get("resourceType") != kind:
            raise ServerError(f"{self.origin} did not answer with a FHIR {kind} in JSON. Check the address.")
        return found

    # HTTP

    def request(
        self,
        method: str,
        target: str,
        body: Resource | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool | None = None,
    ) -> Response:
        """`target` is relative to the base, or on its origin. A write is repeated only if it cannot have been made."""
        repeats = method == "GET" if repeatable is None else repeatable
        sent = {"Accept": FHIR_JSON, **({"Content-Type": FHIR_JSON} if body is not None else {}), **(headers or {})}
        content = json.dumps(body).encode() if isinstance(body, dict) else body

        def attempt() -> Response:
            with closing(self._open(method, target, content, sent, repeats, with_token=True, may_leave=False)) as reply:
                reply.read()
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
        if status in (401, 403):
            text += " The token may have expired or lack a scope." if had_token else f" Is {TOKEN_VARIABLE} set?"
        is_passing = status in (408, 502, 503, 504) or (status >= 500 and "transient" in codes)
        if status != 429 and not (repeats and is_passing):
            return ServerError(text, status, outcome)
        error = _Passing(text, status, outcome)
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
                kind = _Passing if repeats or was_not_sent else ServerError
                raise kind(f"The connection to {self.origin} failed ({type(error).__name__}).") from None

        def wait(state: tenacity.RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, _Passing)
            seconds = _BACK_OFF(state) if error.wait is None else error.wait
            if state.attempt_number < ATTEMPTS:
                self.progress(Notice(f"{error} Trying again in {seconds:.0f} s"))
            return seconds

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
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


def objects(parent: Resource, name: str) -> list[Resource]:
    found = parent.get(name)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []


def matches(page: Resource, kind: str) -> list[Resource]:
    """Without what was only included. A page that reports an error is not whole."""
    found = [entry.get("resource") or {} for entry in objects(page, "entry")]
    if any(reports_error(one) for one in found):
        raise ServerError(f"The server reported an error within a page of {kind}, which may be incomplete.")
    found = [one for one in found if one.get("resourceType") == kind]
    if not all(isinstance(one.get("id"), str) for one in found):
        raise ServerError(f"The server sent a {kind} without an id.")
    return found


def reports_error(resource: Resource) -> bool:
    issues = objects(resource, "issue") if resource.get("resourceType") == "OperationOutcome" else []
    return any(one.get("severity") in ("error", "fatal") for one in issues)


def next_link(page: Resource) -> str | None:
    return next((str(one.get("url")) for one in objects(page, "link") if one.get("relation") == "next"), None)


def status_of(entry: Resource) -> int:
    found = re.match("[0-9]{3}", str(entry.get("response", {}).get("status")))
    return int(found[0]) if found else 0


def reference_to(resource: Resource) -> str:
    return f"{resource.get('resourceType')}/{resource.get('id')}"


def checked(reference: str) -> str:
    """So that an id cannot steer a request."""
    kind, _, name = reference.partition("/")
    if not (TYPE.fullmatch(kind) and ID.fullmatch(name)):
        raise ServerError("A resource's type or id is not valid in FHIR.")
    return reference


def if_match(resource: Resource) -> str:
    """The precondition that the resource is still as it was read."""
    if not (version := resource.get("meta", {}).get("versionId")):
        raise ServerError("The server keeps no versions, so a write could overwrite someone's edit.")
    return f'W/"{version}"'


def escaped(value: str) -> str:
    """As one value of a search parameter."""
    return re.sub(r"([\\,|$])", r"\\\1", value)


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
