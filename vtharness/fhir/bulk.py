"""Pulls by Bulk Data export: kick-off, polling, the manifest, its files, and clean-up."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count

from vtharness.contracts.base import digest
from vtharness.contracts.progress import Notice
from vtharness.fhir.client import Client
from vtharness.fhir.elements import Resource, ServerError, next_link, objects, reports_error
from vtharness.fhir.holding import Holding
from vtharness.fhir.transport import GONE, LONGEST_WAIT, json_in, retry_after

ERRORS = "export-errors.txt"
LONGEST_EXPORT = 24 * 3600


class Export:
    def __init__(self, client: Client, held: Holding, path: str, types: Sequence[str]) -> None:
        self._client, self._held, self._path, self._types = client, held, path, types
        self._status: str | None = held.noted("export")

    def pull(self, accept_errors: bool) -> int:
        """Returns how many errors the server reported."""
        if self._held.noted("exported") is None:
            manifest = self._resumed() or self._started()
            errors = self._save_outcomes(manifest)
            if errors and not accept_errors:
                raise ServerError(
                    f"The export is incomplete: the server's reasons are in {self._held.folder / ERRORS}. "
                    "Use --restart to export again, or --accept-errors to take it as it is."
                )
            self._fetch(manifest)
            with self._held.together():
                self._held.note("exported", errors)
        self.cancel()
        return int(self._held.noted("exported"))

    def cancel(self) -> None:
        """Lets the server delete its files. It need not offer that."""
        if self._status:
            with suppress(ServerError):
                self._client.request("DELETE", self._status)

    def _resumed(self) -> Resource | None:
        if not self._status:
            return None
        try:
            return self._manifest(self._status)
        except ServerError as error:
            if error.status not in GONE:
                raise
        self._client.progress(Notice("The server no longer has the export, so a new one is started"))
        return None

    def _started(self) -> Resource:
        self._forget()
        self._client.progress("Starting the export")
        target = f"{self._path}?_type={','.join(self._types)}"
        try:
            reply = self._client.request("GET", target, headers={"Prefer": "respond-async"})
        except ServerError as error:
            raise ServerError(f"No export was started. {error} `--method search` needs none.", error.status) from None
        if reply.status_code != 202 or not (status := reply.headers.get("Content-Location")):
            raise ServerError(f"{self._client.origin} did not start an export. `--method search` needs none.")
        self._status = status
        if not self._client.holds_token(status):
            with self._held.together():
                self._held.note("export", status)
        return self._manifest(status)

    def _forget(self) -> None:
        """Files of two exports never mix, since they show the records at different times."""
        self._held.begin_again(self._held.noted("settings"))

    def _manifest(self, status: str) -> Resource:
        waited = 0.0
        for polls in count():
            try:
                reply = self._client.request("GET", status, headers={"Accept": "application/json"})
            except ServerError as error:
                if error.is_passing or error.status not in (400, 422, 500):
                    raise
                self.cancel()
                self._forget()
                raise ServerError(f"The export failed. {error}") from None
            if reply.status_code != 202:
                break
            if waited >= LONGEST_EXPORT:
                raise ServerError("The export is not ready after a day.")
            self._client.progress("Waiting for the export")
            wait = min(max(retry_after(reply) or min(2**polls, 60), 1), LONGEST_WAIT)
            self._client.sleep(wait)
            waited += wait
        manifest = page = self._checked(json_in(reply))
        followed = set()
        while link := next_link(page):
            if link in followed:
                raise ServerError("The pages of the export's manifest run in a circle.")
            followed.add(link)
            page = self._checked(json_in(self._client.request("GET", link, headers={"Accept": "application/json"})))
            manifest |= {name: objects(manifest, name) + objects(page, name) for name in ("output", "error", "outcome")}
        return manifest

    def _checked(self, manifest: Resource) -> Resource:
        files = manifest.get("output", [])
        is_whole = isinstance(files, list) and all(
            isinstance(one, dict) and {"type", "url"} <= set(one) for one in files
        )
        if not is_whole or "transactionTime" not in manifest:
            raise ServerError(f"{self._client.origin} did not answer with an export's manifest.")
        return manifest

    def _save_outcomes(self, manifest: Resource) -> int:
        outcomes: list[tuple[Resource, bytes]] = []
        for file in objects(manifest, "error") + objects(manifest, "outcome"):
            outcomes += self._client.download(
                str(file.get("url")), lambda data: list(_resources(data)), _wants_token(manifest)
            )
        (self._held.folder / ERRORS).unlink(missing_ok=True)
        if outcomes:
            text = "".join(f"{json.dumps(one)}\n" for one, _ in outcomes)
            (self._held.folder / ERRORS).write_text(self._client.without_token(text), encoding="utf-8")
        return sum(reports_error(one) for one, _ in outcomes)

    def _fetch(self, manifest: Resource) -> None:
        files = [one for one in objects(manifest, "output") if one["type"] in self._types]
        listing = digest(manifest["transactionTime"], _names(files))
        if self._held.noted("listing") != listing:
            with self._held.together():
                for kind in self._types:
                    self._held.drop(kind)
                self._held.note("listing", listing)
                self._held.note("files", 0)
        for done in range(self._held.noted("files"), len(files)):
            file = files[done]
            self._client.progress(f"Reading file {done + 1:,} of {len(files):,}: {file['type']}")
            try:
                self._client.download(str(file["url"]), partial(self._take, file, done + 1), _wants_token(manifest))
            except ServerError as error:
                if error.status in GONE:
                    self.cancel()
                    self._forget()
                raise

    def _take(self, file: Resource, number: int, data: Iterator[bytes]) -> None:
        with self._held.together():
            lines = self._held.add(_of_type(file["type"], _resources(data)))
            if isinstance(promised := file.get("count"), int) and lines != promised:
                raise ServerError(
                    f"A file of {file['type']} has {lines:,} resources, and its manifest says {promised:,}."
                )
            self._held.note("files", number)


def _names(files: Sequence[Resource]) -> list[str]:
    """Without the query, whose signature may change with each manifest, unless only that tells the files apart."""
    whole = [str(one["url"]) for one in files]
    paths = [one.partition("?")[0] for one in whole]
    return paths if len(set(paths)) == len(set(whole)) else whole


def _wants_token(manifest: Resource) -> bool:
    return manifest.get("requiresAccessToken") in (True, "true")


def _resources(data: Iterator[bytes]) -> Iterator[tuple[Resource, bytes]]:
    """Split as bytes, since text would also be split at the line separators that a JSON string may hold."""
    rest = b""
    for chunk in chain(data, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in filter(None, (one.removeprefix(b"\xef\xbb\xbf").strip() for one in lines)):
            try:
                resource = json.loads(line)
            except ValueError:
                resource = None
            if not isinstance(resource, dict):
                raise ServerError("A file of the export is cut short, or is not NDJSON.")
            yield resource, line


def _of_type(kind: str, resources: Iterator[tuple[Resource, bytes]]) -> Iterator[tuple[Resource, bytes]]:
    for resource, line in resources:
        if resource.get("resourceType") != kind or not isinstance(resource.get("id"), str):
            raise ServerError(f"A file of the export holds something other than a {kind} with an id.")
        yield resource, line
