"""Reads the parts of FHIR's JSON that every exchange needs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from vtharness.contracts.errors import VtharnessError

Resource = dict[str, Any]
T = TypeVar("T")

ID = re.compile(r"(?!\.+$)[A-Za-z0-9.-]{1,64}")
TYPE = re.compile(r"[A-Z][A-Za-z]{1,63}")


class ServerError(VtharnessError):
    """`status` is None if there was no usable reply. The text never quotes the server, which may quote a patient."""

    is_passing = False

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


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


def version_of(resource: Resource | None) -> str | None:
    version: str | None = (resource or {}).get("meta", {}).get("versionId")
    return version


def if_match(resource: Resource) -> str:
    """The precondition that the resource is still as it was read."""
    if not (version := version_of(resource)):
        raise ServerError("The server keeps no versions, so a write could overwrite someone's edit.")
    return f'W/"{version}"'


def without_generated_text(resource: Resource) -> Resource:
    """A server may write a narrative from the other elements. It is nobody's edit, and is stale once they change."""
    text = resource.get("text")
    is_generated = isinstance(text, dict) and text.get("status") in ("generated", "extensions")
    return {name: part for name, part in resource.items() if name != "text" or not is_generated}


def escaped(value: str) -> str:
    """As one value of a search parameter."""
    return re.sub(r"([\\,|$])", r"\\\1", value)


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
