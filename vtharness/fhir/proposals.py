"""What an agent may ask for. A fault repeats only the agent's own words."""

import json
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl

from fhirclient.models.fhirabstractbase import FHIRValidationError

from vtharness.contracts.errors import InputError
from vtharness.fhir.elements import ID, Resource
from vtharness.fhir.seeding import TYPES

LONGEST_RESOURCE, LONGEST_QUERY = 20_000, 4_000
# No chain or `_has`, which search other resources, and no `:in`, which names a value set for the server to fetch.
_PARAMETER = re.compile(r"_id|_sort|[a-z][a-z-]*(:(exact|contains|missing|not|text))?")


class Refused(InputError):
    """The request is at fault, and another may succeed."""


def checked_type(kind: object) -> str:
    if kind not in TYPES:
        raise Refused(f"The type must be one of: {', '.join(TYPES)}.")
    return str(kind)


def checked_reference(kind: object, name: object) -> str:
    if not (isinstance(name, str) and ID.fullmatch(name)):
        raise Refused('The id must be a bare FHIR id, without its type: "p1", not "Patient/p1".')
    return f"{checked_type(kind)}/{name}"


def checked_query(text: str) -> dict[str, list[str]]:
    if len(text) > LONGEST_QUERY:
        raise Refused(f"A query may have {LONGEST_QUERY:,} characters.")
    query: dict[str, list[str]] = {}
    # A plus is that of a time zone, not a space.
    for name, value in parse_qsl(text.removeprefix("?").replace("+", "%2B"), keep_blank_values=True):
        if not _PARAMETER.fullmatch(name):
            raise Refused(
                f"The parameter {name[:40]!r} is not allowed. Use the type's own parameters, _id and _sort, without "
                "chains. The tool does the paging."
            )
        if not value:
            raise Refused(f"The parameter {name[:40]!r} has no value.")
        query.setdefault(name, []).append(value)
    return query


def checked_resource(given: Resource | str) -> Resource:
    """Valid in structure, which a test server may not check. Codes and invariants are left to the server."""
    text = given if isinstance(given, str) else json.dumps(given)
    if len(text) > LONGEST_RESOURCE:
        raise Refused(f"A resource may have {LONGEST_RESOURCE:,} characters.")
    try:
        resource = json.loads(text)
        json.dumps(resource, allow_nan=False, ensure_ascii=False).encode()
        found = leaves(resource)
    except (ValueError, RecursionError):
        resource = None
    if not isinstance(resource, dict):
        raise Refused("The resource must be one JSON object.")
    kind = checked_type(resource.get("resourceType"))
    if "contained" in resource:
        raise Refused("A resource may not contain others. Create each by itself.")
    if empty := [path for path, value in found.items() if value in (None, "", [], {})]:
        raise Refused(f"FHIR has no empty elements. Leave out {empty[0]}.")
    try:
        getattr(import_module(f"fhirclient.models.{kind.lower()}"), kind)(resource, strict=True)
    except (FHIRValidationError, RecursionError) as error:
        said = re.sub(r" (on|in|for) <fhirclient[^>]*>", "", " ".join(str(error).split()))
        said = (
            re.sub(r"<class '(?:\w+\.)*(\w+)'>", r"\1", said).replace("`with_json()` on ", "").replace("{root}: ", "")
        )
        raise Refused(f"That is not a valid R4 {kind}: {said[:400]}") from None
    return resource


def leaves(resource: Resource | None) -> dict[str, Any]:
    """Each value by its path, such as `name[0].family`."""

    def walk(node: Any, path: str) -> Iterator[tuple[str, Any]]:
        if node and isinstance(node, dict):
            for name, part in node.items():
                yield from walk(part, f"{path}.{name}" if path else name)
        elif node and isinstance(node, list):
            for place, part in enumerate(node):
                yield from walk(part, f"{path}[{place}]")
        else:
            yield path, node

    return dict(walk(resource, "")) if resource else {}


def references_in(resource: Resource | None) -> set[str]:
    return {str(value) for path, value in leaves(resource).items() if path.endswith(".reference")}
