"""What could bias a cohort without making it wrong."""

from vtharness.contracts.plans import Plan
from vtharness.contracts.study import Contracts, Results
from vtharness.report.design import design_warnings
from vtharness.report.text import counted


def is_of_a_model(note: str) -> bool:
    """A model's note goes on from "the model", and the built-in reasoner's is a whole sentence."""
    return not note.endswith(".")


def warnings(contracts: Contracts, results: Results) -> list[str]:
    plans = contracts.eligibility.criteria
    cohort = contracts.cohort
    found = design_warnings(cohort.time_zero, cohort.arms, {plan.id: plan.rule for plan in plans}, cohort.clock)
    found += _of_rows("The base cohort", cohort, contracts)
    for plan in plans:
        found += _of_rows(plan.id, plan, contracts)
        notes = results.notes[plan.id]
        if notes.date_only:
            found.append(
                f"{plan.id}: {counted(notes.date_only, 'patient')} with a date-only event on the day of time "
                "zero, which may fall on either side of it."
            )
    for arm in results.steps[0].remaining:
        if emptied := next((step for step in results.steps if not step.remaining[arm]), None):
            found.append(
                f"The arm {arm} has no patient {f'after {emptied.criterion_id}' if emptied.criterion_id else 'at all'}."
            )
    absent: dict[tuple[str, int], list[str]] = {}
    for plan in plans:
        for binding, count in results.notes[plan.id].absent.items():
            if contracts.grounding.bindings[binding].kind != "death":
                absent.setdefault((binding, count), []).append(plan.id)
    for (binding, count), ids in absent.items():
        found.append(
            f"{', '.join(ids)}: {counted(count, 'patient')} with no row at all in {binding} "
            f"({contracts.grounding.bindings[binding].table})."
        )
    noted = [subject for subject, notes in contracts.protocol.notes.items() if any(map(is_of_a_model, notes))]
    noted += [one.concept.name for one in contracts.grounding.concepts if one.notes]
    if noted:
        found.append(f'A model added or left out something in {", ".join(noted)}. Check the lines marked "Model".')
    return found + [f"Set aside unread: {' '.join(words.split())}" for words in contracts.protocol.set_aside]


def _of_rows(subject: str, plan: Plan, contracts: Contracts) -> list[str]:
    found = []
    for supply in plan.supplies:
        grounded = contracts.grounding.of(supply.concept)
        used = (
            [one for one in grounded.candidates if one.binding in {feed.binding for feed in supply.feeds}]
            if grounded
            else []
        )
        name = supply.concept.name
        if untimed := sum(one.untimed_rows for one in used):
            found.append(
                f"{subject}: {counted(untimed, 'row')} of {name} in the source with no time, and so in no window."
            )
        if unusable := sum(one.unusable_rows for one in used):
            found.append(
                f"{subject}: {counted(unusable, 'row')} of {name} in the source not used, for a unit that "
                "cannot be converted."
            )
        if numberless := sum(one.numberless_rows for one in used):
            found.append(f"{subject}: {counted(numberless, 'row')} of {name} in the source with no number.")
        searchable = {system for one in used for system in contracts.grounding.bindings[one.binding].searchable}
        if used and supply.concept.codes and not searchable & {code.system for code in supply.concept.codes}:
            found.append(f"{subject}: the source cannot be searched by the codes of {name}, so its name was used.")
        searched = {
            system
            for one in used
            for system in contracts.grounding.bindings[one.binding].systems
            if system.startswith("ICD")
        }
        if lacking := searched - {code.system for code in supply.concept.codes}:
            found.append(
                f"{subject}: {name} has no {' or '.join(sorted(lacking))} code, though the source uses that system too."
            )
    return found
