"""Compares what a study should have on a server with what is there. It only reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vtharness.contracts.base import digest
from vtharness.contracts.errors import InputError
from vtharness.fhir import resources
from vtharness.fhir.client import Client
from vtharness.fhir.cohort import Cohort, approved_cohort, find_patients, with_identifiers
from vtharness.fhir.elements import Resource, ServerError, if_match, objects, reference_to
from vtharness.fhir.ledger import FOLDER, Ledger
from vtharness.fhir.resources import OWN_ELEMENTS, STUDY, type_of


@dataclass(frozen=True)
class Request:
    study: Path
    withdraws: bool = False
    deletes: bool = False
    identifier_system: str | None = None
    skips_edited: bool = False
    has_moved: bool = False
    as_new: bool = False


@dataclass
class Plan:
    request: Request
    ledger: Ledger
    cohort: Cohort | None = None
    identifier_system: str | None = None
    found: dict[str, Resource] = field(default_factory=dict)
    """By key: what the study owns, as the server has it."""
    edited: dict[str, str] = field(default_factory=dict)
    """By key: what someone else did to it. These are not written."""
    wanted: dict[str, Resource] = field(default_factory=dict)
    actions: dict[str, str] = field(default_factory=dict)
    """By key: create, update, retire or delete. The others are as they should be."""

    @property
    def id(self) -> str:
        """Changes with the folder, the server, the revision, any write, and the version that it would replace."""
        writes = [
            (key, action, self.wanted[key], if_match(self.found[key]) if key in self.found else None)
            for key, action in sorted(self.actions.items())
        ]
        revision = self.cohort and (self.cohort.revision, self.cohort.hash)
        return digest(self.ledger.place, self.ledger.server, self.ledger.system, revision, writes, self.edited)[:12]


def make_plan(client: Client, request: Request) -> Plan:
    cohort = None if request.withdraws else approved_cohort(request.study)
    ledger = _ledger(client, request)
    _check_server(client)
    system = ledger.identifier_system if request.identifier_system is None else request.identifier_system or None
    plan = Plan(request, ledger, cohort, system, read_owned(client, ledger))
    if cohort:
        ids = [one.patient for one in cohort.members]
        patients = find_patients(client, ids, system, request.study / FOLDER / "unmatched.json")
        plan.wanted = resources.wanted(cohort, patients)
    for key in plan.found.keys() - plan.wanted.keys():
        own = resources.own_part(plan.found[key], client.url)
        # One that an earlier withdrawal left, and that is not wanted now, stays as it is.
        is_withdrawn = request.withdraws or own.get("status") == "withdrawn"
        plan.wanted[key] = resources.retired(type_of(key), own, is_withdrawn)
        plan.actions[key] = "delete" if request.deletes else "retire"
    _set_edited_aside(client, plan)
    references = {key: reference_to(one) for key, one in plan.found.items()}
    for key, own in plan.wanted.items():
        if key not in plan.found:
            plan.actions[key] = "create"
        elif resources.own_part(plan.found[key], client.url) != resources.linked(own, references):
            plan.actions.setdefault(key, "update")
        elif plan.actions.get(key) == "retire":
            del plan.actions[key]
    if plan.actions and STUDY in plan.wanted:
        plan.actions.setdefault(STUDY, "update")
    return plan


def _ledger(client: Client, request: Request) -> Ledger:
    ledger = Ledger(request.study, client.url)
    if request.as_new:
        # So that running the same command again, as after a failure, does not make a third.
        if ledger.is_elsewhere or not _has_study(client, ledger):
            ledger.disown()
    elif ledger.is_elsewhere and not request.has_moved:
        raise InputError(
            f"{request.study} is a copy of a study that wrote to this server, or it was moved. If it takes the "
            "original's place, add --moved. To push it as a study of its own, add --as-new."
        )
    if request.withdraws and not ledger.system:
        others = f" It has written to {', '.join(sorted(ledger.other_servers))}." * bool(ledger.other_servers)
        raise InputError(f"{request.study} has written nothing to {client.url}.{others}")
    return ledger


def _has_study(client: Client, ledger: Ledger) -> bool:
    return STUDY not in ledger.references or bool(client.read(ledger.references[STUDY]))


def _check_server(client: Client) -> None:
    rests = objects(client.capabilities(), "rest")
    if not any(one.get("code") == "transaction" for rest in rests for one in objects(rest, "interaction")):
        raise ServerError(f"{client.origin} does not offer transactions, which a push needs.")
    for one in (one for rest in rests for one in objects(rest, "resource") if one.get("type") in OWN_ELEMENTS):
        if one.get("versioning") == "no-version":
            raise ServerError(f"{client.origin} keeps no versions of {one['type']}, so a push could overwrite an edit.")
        if one.get("conditionalCreate") is False:
            raise ServerError(f"{client.origin} has no conditional create of {one['type']}, so a push could double it.")


def read_owned(client: Client, ledger: Ledger) -> dict[str, Resource]:
    """By the logged ids, so a look-alike is never taken for one. Only a create without a reply is searched for."""
    client.progress("Reading what the study has on the server")
    references = ledger.references
    there = client.read_many(references.values())
    found = {key: there[one] for key, one in references.items() if one in there}
    for kind in OWN_ELEMENTS:
        unsure = [key for key in ledger.owned if key not in references and type_of(key) == kind]
        for key, made in with_identifiers(client, kind, str(ledger.system), unsure).items():
            if len(made) > 1:
                listed = " and ".join(map(reference_to, made))
                raise ServerError(f"{listed} have the same identifier. Delete all but one on the server.")
            found[key] = made[0]
    return found


def _set_edited_aside(client: Client, plan: Plan) -> None:
    references = {key: reference_to(one) for key, one in plan.found.items()}
    for key, owned in plan.ledger.owned.items():
        if resource := plan.found.get(key):
            own = resources.own_part(resource, client.url)
            is_as_wanted = key not in plan.actions and own == resources.linked(plan.wanted[key], references)
            is_as_left = digest(own) in owned.digests or if_match(resource) == owned.replaced or is_as_wanted
            if not is_as_left or not is_marked(resource, plan.ledger, key):
                plan.edited[key] = f"{references[key]} was edited"
            elif plan.request.deletes and resources.has_additions(resource):
                plan.edited[key] = f"{references[key]} was added to"
        elif owned.reference and key in plan.wanted and not owned.is_being_deleted:
            plan.edited[key] = f"{owned.reference} was deleted"
    if STUDY in plan.edited and STUDY not in plan.found:
        raise InputError(
            "The ResearchStudy is no longer on the server. To start afresh, withdraw what is left, then push with "
            "--as-new."
        )
    if plan.edited and not plan.request.skips_edited:
        raise ServerError(
            f"Nothing was written, since someone else changed what the study wrote: {some_of(plan.edited)}. "
            "Undo that on the server, or add --skip-edited to leave it as it is and write the rest."
        )
    for key in plan.edited:
        plan.wanted.pop(key, None)
        plan.actions.pop(key, None)
    if study := plan.wanted.get(STUDY):
        deleted = plan.edited.keys() - plan.found.keys()
        if groups := [one for one in study.pop("enrollment", []) if one["reference"] not in deleted]:
            study["enrollment"] = groups
        if plan.edited and plan.request.deletes:
            # What is left may refer to it.
            plan.actions[STUDY] = "retire"


def is_marked(resource: Resource, ledger: Ledger, key: str) -> bool:
    return any((one.get("system"), one.get("value")) == (ledger.system, key) for one in objects(resource, "identifier"))


def some_of(texts: Mapping[str, str], most: int = 10) -> str:
    listed = sorted(texts.values())
    return ", ".join(listed[:most]) + f" and {len(listed) - most:,} more" * (len(listed) > most)
