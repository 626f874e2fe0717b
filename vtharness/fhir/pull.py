"""Copies a server's records into a folder of NDJSON, which is a source once the pull has finished."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from vtharness.contracts.errors import InputError
from vtharness.contracts.progress import Notice
from vtharness.fhir.bulk import Export
from vtharness.fhir.client import Client
from vtharness.fhir.elements import ID, TYPE, Resource, ServerError, objects
from vtharness.fhir.holding import RECORD, check_folder, holding
from vtharness.fhir.paging import pull_type

TYPES = (
    "Patient",
    "Encounter",
    "Condition",
    "Procedure",
    "Observation",
    "Medication",
    "MedicationRequest",
    "MedicationAdministration",
)
# These belong to no patient, so an export of patients need not have them.
_SHARED = ("Medication", "Substance", "Location", "Organization", "Practitioner", "PractitionerRole")


def pull(
    client: Client,
    folder: Path,
    *,
    method: str | None = None,
    group: str | None = None,
    types: Sequence[str] = (),
    page_size: int = 500,
    accept_errors: bool = False,
    restart: bool = False,
) -> Resource:
    """`method` is system, patient or search. Returns the record that it leaves in the folder."""
    _check(method, group, types, page_size)
    check_folder(folder)
    rest = next((one for one in objects(client.capabilities(), "rest") if one.get("mode") == "server"), {})
    method = "group" if group else method or _best_method(rest)
    kinds = _served(client, rest, list(dict.fromkeys(types)))
    settings = {"server": client.url, "method": method, "group": group, "types": kinds}
    path = {"system": "$export", "patient": "Patient/$export", "group": f"Group/{group}/$export"}.get(method, "")
    exported = [kind for kind in kinds if method == "system" or (path and kind not in _SHARED)]
    with holding(folder) as held:
        earlier = held.noted("settings")
        if earlier != settings and held.has_begun and not restart:
            raise InputError(
                f"{folder} holds an unfinished pull with another server, method or types. Run that command again, or "
                "discard it with --restart."
            )
        if restart and earlier and earlier["server"] == client.url:
            Export(client, held, path, exported).cancel()
        if restart or earlier != settings:
            held.begin_again(settings)
        try:
            errors = Export(client, held, path, exported).pull(accept_errors) if exported else 0
            for kind in kinds:
                if kind not in exported:
                    pull_type(client, held, kind, page_size)
        except ServerError as error:
            raise ServerError(f"{error} The pull is unfinished; the same command carries on.", error.status) from None
        counts = {kind: held.count(kind) for kind in kinds}
        for kind in filter(counts.get, kinds):
            client.progress(f"Writing {kind}")
            held.write(kind)
        record = settings | {"counts": counts, "errors": errors, "finished": datetime.now(UTC).isoformat()}
        held.finish(json.dumps(record, indent=1))
    return record


def pulled_from(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / RECORD).read_bytes())["server"])
    except (OSError, ValueError, KeyError):
        return None


def _check(method: str | None, group: str | None, types: Sequence[str], page_size: int) -> None:
    if group is not None and not ID.fullmatch(group):
        raise InputError("--group takes a Group's id: up to 64 letters, digits, hyphens and dots.")
    if group and method:
        raise InputError("--group is an export of its own, so it takes no --method.")
    if wrong := [one for one in types if not TYPE.fullmatch(one)]:
        raise InputError(f'"{wrong[0]}" is not a resource type. Write them as in --types Patient Observation.')
    if page_size < 1:
        raise InputError("--page-size must be at least 1.")


def _best_method(rest: Resource) -> str:
    def offers(where: Resource, *names: str) -> bool:
        return any(str(one.get("name")).lstrip("$") in names for one in objects(where, "operation"))

    if offers(rest, "export"):
        return "system"
    patient = next((one for one in objects(rest, "resource") if one.get("type") == "Patient"), {})
    return "patient" if offers(patient, "export", "patient-export") or offers(rest, "patient-export") else "search"


def _served(client: Client, rest: Resource, asked: list[str]) -> list[str]:
    listed = {one.get("type") for one in objects(rest, "resource")}
    # A server that only exports may list no more than the types on which it offers that.
    if listed <= {"Patient", "Group"}:
        return asked or list(TYPES)
    # An export may answer a misspelt type with no file, as if there were none.
    if unknown := [kind for kind in asked if kind not in listed and kind not in TYPES]:
        raise InputError(f'{client.origin} lists no resource type "{unknown[0]}". Check its spelling.')
    if not asked and (absent := [kind for kind in TYPES if kind not in listed]):
        client.progress(Notice(f"The server does not list {', '.join(absent)}, so the pull has none"))
    return asked or [kind for kind in TYPES if kind in listed]
