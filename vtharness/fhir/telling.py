"""A plan in words. It counts patients, and names none."""

from collections import Counter
from pathlib import Path

from vtharness.fhir.planning import Plan, some_of
from vtharness.fhir.pull import pulled_from
from vtharness.fhir.resources import OWN_ELEMENTS, type_of
from vtharness.report.text import counted, table, wrapped

_ACTIONS = ("create", "update", "retire", "delete", "keep")
_DOUBT = (
    "Warning: patients are matched by Patient.id, but {}. Confirm only if an id means the same person in both; "
    "otherwise use --identifier-system."
)


def plan_text(plan: Plan) -> str:
    counts = Counter((type_of(key), plan.actions.get(key, "keep")) for key in plan.wanted)
    rows = [[kind, *(counts[kind, action] for action in _ACTIONS)] for kind in OWN_ELEMENTS]
    parts = [_heading(plan), table([["", *_ACTIONS], *rows]), *map(wrapped, _notes(plan))]
    return "\n\n".join(parts)


def _heading(plan: Plan) -> str:
    if not (cohort := plan.cohort):
        return f"Withdraw what {plan.request.study} wrote to {plan.ledger.server}"
    sizes = Counter(one.arm for one in cohort.members)
    return "\n".join(
        [
            f'Push "{cohort.title}" to {plan.ledger.server}',
            f"Revision {cohort.revision} ({cohort.hash}), approved by {cohort.approver}",
            *(f"  {arm}: {counted(sizes[arm], 'eligible patient')}" for arm in cohort.arms),
        ]
    )


def _notes(plan: Plan) -> list[str]:
    notes = []
    if cohort := plan.cohort:
        if plan.identifier_system:
            notes.append(f"Patients are matched by their identifier in {plan.identifier_system}.")
        elif pulled_from(Path(cohort.source)) != plan.ledger.server:
            notes.append(_DOUBT.format("the source is not a pull from this server"))
        elif not cohort.has_patient_ids:
            notes.append(_DOUBT.format("the study's skills know patients by another id"))
        else:
            notes.append("Patients are matched by Patient.id. The source was pulled from this server.")
        if plan.ledger.other_servers and not plan.ledger.owned:
            notes.append(
                f"Warning: this study has written to {', '.join(sorted(plan.ledger.other_servers))}. If that is the "
                "same server, use that address, or it will have the study twice."
            )
        notes += cohort.unchecked
        if moves := sum(_changes_arm(plan, key) for key in plan.actions):
            notes.append(f"Changing arm: {counted(moves, 'patient')}.")
    if "retire" in plan.actions.values():
        notes.append("What is retired stays on the server, marked as out of the study and with no arm or members.")
    if plan.actions and plan.ledger.is_elsewhere:
        notes.append("This folder takes over what another wrote.")
    if plan.edited:
        notes.append(f"Left as it is, so the server will differ from the study: {some_of(plan.edited)}.")
    return notes


def _changes_arm(plan: Plan, key: str) -> bool:
    before, after = plan.found.get(key, {}).get("assignedArm"), plan.wanted[key].get("assignedArm")
    return bool(before and after and before != after)
