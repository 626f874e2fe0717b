"""The interactions of FHIR R4 that vtharness uses. Every write is a transaction of the entries made here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import urlencode

from httpx2 import Response

from vtharness.fhir.elements import (
    TYPE,
    Resource,
    ServerError,
    checked,
    chunks,
    if_match,
    matches,
    next_link,
    objects,
    reference_to,
    status_of,
)
from vtharness.fhir.transport import GONE, PASSING, PassingError, Transport, json_in

Query = Mapping[str, str | int | Sequence[str]]

READS_PER_BATCH = 100


class Client(Transport):
    def capabilities(self) -> Resource:
        try:
            found = self.get("metadata", "CapabilityStatement")
        except ServerError as error:
            if error.status not in GONE:
                raise
            raise ServerError(f"{error} Give the server's base address, under which /metadata is.") from None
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
            for reference, entry in zip(some, self.batch(list(map(checked, some))), strict=True):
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
        form = {"Content-Type": "application/x-www-form-urlencoded", "Prefer": "handling=strict"}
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

    def batch(self, targets: Sequence[str]) -> list[Resource]:
        """An entry for each read, in order, with a status of its own."""

        def check(reply: Response) -> None:
            # A server may throttle each entry by itself.
            for status in map(status_of, objects(json_in(reply), "entry")):
                if status in PASSING:
                    raise PassingError(f"{self.origin} answered {status} to a part of a batch.", status)

        reads = [{"request": {"method": "GET", "url": one}} for one in targets]
        bundle = {"resourceType": "Bundle", "type": "batch", "entry": reads}
        return self._entries(self.request("POST", self.url, bundle, repeatable=True, check=check), len(reads))

    def putting(self, resource: Resource, over: Resource | None) -> Resource:
        """The entry that replaces just the version `over`, or without one creates the resource under its id."""
        url = checked(reference_to(resource))
        condition = {"ifMatch": if_match(over)} if over else {"ifNoneMatch": "*"}
        request = {"method": "PUT", "url": url, **condition}
        return {"fullUrl": f"{self.url}/{url}", "resource": resource, "request": request}

    def deleting(self, resource: Resource) -> Resource:
        """The entry that deletes just this version."""
        return {"request": {"method": "DELETE", "url": checked(reference_to(resource)), "ifMatch": if_match(resource)}}

    def transact(self, entries: Sequence[Resource]) -> list[Resource]:
        """The reply's entries, in order. After an error, some or all of the writes may have been made."""
        bundle = {"resourceType": "Bundle", "type": "transaction", "entry": entries}
        reply = self.request("POST", self.url, bundle, {"Prefer": "return=representation"})
        replies = self._entries(reply, len(entries))
        for entry in replies:
            if not 200 <= (status := status_of(entry)) < 300:
                raise ServerError(f"{self.origin} refused a part of a transaction ({status}).", status)
        return replies

    def _entries(self, reply: Response, asked: int) -> list[Resource]:
        found = objects(self.resource_in(reply, "Bundle"), "entry")
        if len(found) != asked:
            raise ServerError(f"{self.origin} answered {len(found)} of the {asked} entries of a Bundle.")
        return found

    def resource_in(self, reply: Response, kind: str) -> Resource:
        found = json_in(reply)
        if found.get("resourceType") != kind:
            raise ServerError(f"{self.origin} did not answer with a FHIR {kind} in JSON. Check the address.")
        return found
