"""The approved cohort, and who its patients are on a server."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from vtharness.contracts.errors import InputError, VtharnessError
from vtharness.fhir.client import Client
from vtharness.fhir.elements import ID, Resource, chunks, escaped, objects, reference_to
from vtharness.report.text import counted
from vtharness.study import revisions
from vtharness.study.staleness import staleness
from vtharness.study.store import Store

LARGEST_ARM = 50_000
_IDENTIFIERS_PER_SEARCH = 50
_PATIENT_COLUMNS = re.compile(r"\w+\.patient( and \w+\.patient)*")
_MEMBERS = """
SELECT patient_id, arm, index_time::DATE FROM stored.main.cohort_index
WHERE patient_id IN (SELECT patient_id FROM stored.main.eligibility WHERE eligible) ORDER BY patient_id
"""


@dataclass(frozen=True)
class Member:
    patient: str
    arm: str
    day: date


@dataclass(frozen=True)
class Cohort:
    """All that a push can know of a study. It has no outcome and no estimate."""

    title: str
    revision: int
    hash: str
    approver: str
    arms: Sequence[str]
    members: Sequence[Member]
    source: str
    has_patient_ids: bool
    """If the source is FHIR, the cohort's ids are `Patient.id`. A pack may put an identifier in its place."""
    unchecked: Sequence[str]


def approved_cohort(study: Path) -> Cohort:
    with Store(study).reading(may_read_source=False) as workspace:
        revision = revisions.current(workspace)
        contracts, _ = revisions.whole(revision)
        status = staleness(workspace, revision)
        if status.stale:
            raise VtharnessError("The study is stale, so it cannot be pushed. Run it again, then approve it.")
        if not status.approval:
            raise VtharnessError(f"Revision {revision.number} is not approved. See `vtharness approve`.")
        members = [Member(*row) for row in workspace.rows(_MEMBERS)]
    for arm, size in Counter(one.arm for one in members).items():
        if size > LARGEST_ARM:
            raise InputError(f'The arm "{arm}" has {size:,} patients, and one Group takes at most {LARGEST_ARM:,}.')
    return Cohort(
        title=contracts.protocol.title.strip() or "Emulated trial",
        revision=revision.number,
        hash=revision.hash,
        approver=status.approval.by,
        arms=contracts.cohort.arm_names,
        members=members,
        has_patient_ids=all(
            _PATIENT_COLUMNS.fullmatch(one.value) for one in contracts.cohort.choices if one.topic == "patient"
        ),
        source=revision.state.inputs.source,
        unchecked=status.unchecked,
    )


def find_patients(client: Client, ids: Sequence[str], system: str | None, problems_to: Path) -> dict[str, str]:
    """By the cohort's id: the reference to its one Patient. Those without one go to a file, and not into the error."""
    client.progress(f"Finding {counted(len(ids), 'patient')} on the server")
    found = _by_identifier(client, ids, system) if system else _by_id(client, ids)
    uses = Counter(reference_to(patient) for patients in found.values() for patient in patients)
    problems = {one: why for one in ids if (why := _problem(found.get(one, []), uses))}
    problems_to.unlink(missing_ok=True)
    if problems:
        problems_to.parent.mkdir(exist_ok=True)
        problems_to.write_text(json.dumps(problems, indent=1), encoding="utf-8")
        causes = "; ".join(f"{why}: {count:,}" for why, count in Counter(problems.values()).items())
        hint = " If the study's ids are identifiers, such as record numbers, name their --identifier-system."
        raise InputError(
            f"Nothing was written, since not every patient has one Patient on the server ({causes}). "
            f"They are listed in {problems_to}.{hint * (not system)}"
        )
    return {one: reference_to(found[one][0]) for one in ids}


def _problem(patients: Sequence[Resource], uses: Counter[str]) -> str | None:
    if len(patients) != 1:
        return "several matches" if patients else "no match"
    if _is_replaced(patients[0]):
        return "merged into another Patient"
    return "the same Patient as another of the cohort" if uses[reference_to(patients[0])] > 1 else None


def _is_replaced(patient: Resource) -> bool:
    return any(link.get("type") == "replaced-by" for link in objects(patient, "link"))


def _by_id(client: Client, ids: Sequence[str]) -> dict[str, list[Resource]]:
    return {one["id"]: [one] for one in client.read_many(f"Patient/{one}" for one in ids if ID.fullmatch(one)).values()}


def _by_identifier(client: Client, ids: Sequence[str], system: str) -> dict[str, list[Resource]]:
    found = with_identifiers(client, "Patient", system, ids)
    # After a merge, the survivor often carries the identifier too.
    return {one: [each for each in all_ if not _is_replaced(each)] or all_ for one, all_ in found.items()}


def with_identifiers(client: Client, kind: str, system: str, values: Sequence[str]) -> dict[str, list[Resource]]:
    """By value. Only exact matches count, since a server may ignore letter case, or the whole parameter."""
    found = defaultdict(list)
    for some in chunks(values, _IDENTIFIERS_PER_SEARCH):
        tokens = ",".join(f"{escaped(system)}|{escaped(value)}" for value in some)
        for resource in client.search(kind, {"identifier": tokens, "_count": 2 * _IDENTIFIERS_PER_SEARCH}):
            own = {one.get("value") for one in objects(resource, "identifier") if one.get("system") == system}
            for value in own.intersection(some):
                found[str(value)].append(resource)
    return found
