"""A plan in words. It counts patients, and names none."""

from collections import Counter
from pathlib import Path

from vtharness.fhir.planning import Plan, some_of
from vtharness.fhir.pull import pulled_from
from vtharness.fhir.resources import OWN_ELEMENTS, type_of
from vtharness.report.text import counted, table, wrapped

_ACTIONS = ("create", "update", "retire", "delete", "keep")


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
        elif pulled_from(Path(cohort.source)) == plan.ledger.server:
            notes.append("Patients are matched by Patient.id. The source was pulled from this server.")
        else:
            notes.append(
                "Warning: patients are matched by Patient.id, but the source is not a pull from this server. Confirm "
                "only if an id means the same person in both; otherwise use --identifier-system."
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
