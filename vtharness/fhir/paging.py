"""Pulls one type by paged search. Pages can shift while the records change, so the result is checked."""

import json
from dataclasses import asdict, dataclass

from vtharness.contracts.progress import Notice
from vtharness.fhir.client import Client
from vtharness.fhir.elements import Resource, ServerError, matches, next_link
from vtharness.fhir.holding import Holding

PASSES = 3


@dataclass
class _Place:
    """The last page that is held."""

    link: str
    ids: list[str]
    total: int | None


class _Shifted(Exception):
    """Going on could skip a resource."""


def pull_type(client: Client, held: Holding, kind: str, page_size: int) -> None:
    for _ in range(PASSES):
        if held.noted(kind) == "done":
            return
        try:
            return _read_pages(client, held, kind, page_size)
        except _Shifted:
            client.progress(Notice(f"The pages of {kind} have changed or expired, so they are read from the start"))
            with held.together():
                held.drop(kind)
    raise ServerError(
        f"In {PASSES} passes, the pages of {kind} never added up to the server's own count. Use a bulk export, or pull "
        "while the records do not change."
    )


def _read_pages(client: Client, held: Holding, kind: str, page_size: int) -> None:
    link: str | None = f"{kind}?_count={page_size}&_total=accurate"
    total = None
    followed: set[str] = set()
    if noted := held.noted(kind):
        place = _Place(**noted)
        # If the last page is as it was, the next one still begins where that ended.
        page = _later_page(client, place.link)
        if [one["id"] for one in matches(page, kind)] != place.ids:
            raise _Shifted
        link, total = next_link(page), place.total
    count = held.count(kind)
    while link:
        client.progress(f"Reading {kind}: {count:,}" + (f" of {total:,}" if total else ""))
        if link in followed:
            raise ServerError(f"The pages of {kind} from {client.origin} run in a circle.")
        page = _later_page(client, link) if followed or noted else client.get(link, "Bundle")
        followed.add(link)
        if isinstance(now := page.get("total"), int):
            if total and now < total:
                raise _Shifted
            total = now
        found = matches(page, kind)
        with held.together():
            count += held.add((one, json.dumps(one, separators=(",", ":")).encode()) for one in found)
            if not client.holds_token(link):
                held.note(kind, asdict(_Place(link, [one["id"] for one in found], total)))
        link = next_link(page)
    if total is not None and held.count(kind) < total:
        raise _Shifted
    if total is None:
        client.progress(Notice(f"The server gives no count of {kind}, so nothing shows that none was skipped"))
    with held.together():
        held.note(kind, "done")


def _later_page(client: Client, link: str) -> Resource:
    try:
        return client.get(link, "Bundle")
    except ServerError as error:
        # Each is some server's way to say that a search has expired.
        if error.status in (400, 404, 410):
            raise _Shifted from None
        raise
