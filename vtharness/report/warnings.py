"""What could bias a cohort without making it wrong."""

from collections.abc import Iterator

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.endpoints import DEVIATIONS
from vtharness.contracts.events import Events, outer_events, sharing_encounters
from vtharness.contracts.grounding import Candidate
from vtharness.contracts.hindsight import reads_the_future
from vtharness.contracts.plans import UNPLANNED, CohortPlan, Plan
from vtharness.contracts.protocol import AtEvent
from vtharness.contracts.rules import DaysExposed
from vtharness.contracts.study import Contracts, Results
from vtharness.report.design import design_warnings
from vtharness.report.text import counted


def is_of_a_model(note: str) -> bool:
    """A model's note goes on from "the model", and the built-in reasoner's is a whole sentence."""
    return not note.endswith(".")


def warnings(contracts: Contracts, results: Results) -> list[str]:
    plans = contracts.eligibility.criteria
    cohort = contracts.cohort
    found = _of_design(contracts)
    found += _of_rows("The base cohort", cohort, contracts)
    for plan in plans:
        found += _of_rows(plan.id, plan, contracts)
        notes = results.notes[plan.id]
        if notes.date_only:
            found.append(
                f"{plan.id}: {counted(notes.date_only, 'patient')} with a date-only event on the day of time "
                "zero, which may fall on either side of it."
            )
    found += [f"In the source: {note}." for note in contracts.grounding.source_notes]
    found += _of_empty_arms(results)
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
    found += [
        f"{counted(count, 'row')} of {binding} with an inferred cell, among the base cohort's that the study matched."
        for binding, count in results.inferred.items()
        if count
    ]
    found += _of_analysis(contracts, results)
    for name, own in results.variants.items():
        plans_there = contracts.of_variant(name)
        # With no count of patients, which beside the study's own could show a small one.
        uncounted = own.model_copy(update={"analysed": None})
        there = [*_of_design(plans_there), *_of_empty_arms(own), *_of_analysis(plans_there, uncounted)]
        found += [f'In the variant "{name}": {one}' for one in there if one not in found]
    noted = [subject for subject, notes in contracts.protocol.notes.items() if any(map(is_of_a_model, notes))]
    noted += [one.concept.name for one in contracts.grounding.concepts if one.notes]
    if noted:
        found.append(f'A model added or left out something in {", ".join(noted)}. Check the lines marked "Model".')
    return found + [f"Set aside unread: {' '.join(words.split())}" for words in contracts.protocol.set_aside]


def _of_design(contracts: Contracts) -> list[str]:
    cohort, rules = contracts.cohort, {plan.id: plan.rule for plan in contracts.eligibility.criteria}
    return design_warnings(cohort.time_zero, cohort.arms, rules, cohort.clock)


def _of_empty_arms(results: Results) -> list[str]:
    return [
        f"The arm {arm} has no patient {f'after {emptied.criterion_id}' if emptied.criterion_id else 'at all'}."
        for arm in results.steps[0].remaining
        if (emptied := next((step for step in results.steps if not step.remaining[arm]), None))
    ]


def _of_analysis(contracts: Contracts, results: Results) -> list[str]:
    plan, cohort = contracts.analysis, contracts.cohort
    found = [
        f"No estimate is made, because of: {' '.join(text.split())}"
        for text in contracts.protocol.analysis.not_followed
    ]
    found += [
        f"{one.topic.removeprefix(f'{UNPLANNED}: ')} {UNPLANNED}, and the answer was: {one.value}."
        for one in plan.choices
        if one.topic.startswith(UNPLANNED)
    ]
    for one in plan.outcomes:
        name, ends = one.outcome.id, {ending.at: ending for ending in one.endings}
        stays = [each for each in one.outcome.censoring if each.at not in DEVIATIONS]
        found += _of_rows(name, one.found_by, contracts)
        if "last_discharge" in ends and not ends["last_discharge"].plus and not stays:
            found.append(
                f"{name}: follow-up ends at the last discharge, so only patients who come back are followed for "
                "long, and risks will be too high."
            )
        if "last_visit" in ends and not stays:
            found.append(
                f"{name}: follow-up ends at the last visit, so risks are too high if healthy patients stay away."
            )
        if any(not each.competes for each in stays) and not one.outcome.binary:
            found.append(
                f"{name}: discharge censors, so a risk is what it would be if nobody were discharged. For the share "
                "of patients, treat discharge as a competing risk."
            )
        is_admission = any(concept.domain == "encounter" for concept in find(one.outcome.rule, Concept))
        if is_admission and results.analysed and (count := results.analysed.at_once.get(name)):
            found.append(
                f"{name}: {counted(count, 'patient')} with it on the day of time zero, perhaps in the index stay."
            )
    for trait in (*plan.covariates, *plan.subgroups):
        found += _of_rows(trait.text, trait, contracts)
        if reads_the_future(trait.rule, cohort.time_zero, cohort.clock):
            found.append(f"{trait.text} counts diagnoses of the index admission, which may have begun after time zero.")
    return found


def _of_ends_and_links(plan: Plan, concept: Concept, used: list[Candidate]) -> Iterator[str]:
    spans = [
        one
        for one in find(plan, Events) + [one.spans for one in find(plan, DaysExposed)]
        if one.are_spans and concept in one.concepts
    ]
    ends = [each for one in used for each in one.spellings.get("end", ()) if spans]
    if backwards := sum(one.rows for one in ends if one.text == "reversed"):
        rows = f"{counted(backwards, 'row')} of {concept.name} in the source"
        yield f"{rows} with an end before the start, taken to last no longer than the start."
    design = plan.time_zero if isinstance(plan, CohortPlan) else None
    linked = sharing_encounters(plan)
    if isinstance(plan, CohortPlan) and isinstance(design, AtEvent) and design.same_encounter:
        linked += outer_events((design.anchor, plan.arms))
    if any(concept in one.concepts for one in linked) and (unlinked := sum(one.unlinked_rows for one in used)):
        yield f"{counted(unlinked, 'row')} of {concept.name} in the source with no encounter, and so sharing none."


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
        if grounded := contracts.grounding.of(supply.concept):
            found += [f"{subject}: in {name}, {remark}." for remark in grounded.remarks]
        if untimed := sum(one.untimed_rows for one in used):
            found.append(
                f"{subject}: {counted(untimed, 'row')} of {name} in the source with no time, and so in no window."
            )
        found += (f"{subject}: {text}" for text in _of_ends_and_links(plan, supply.concept, used))
        if unusable := sum(one.unusable_rows for one in used):
            found.append(
                f"{subject}: {counted(unusable, 'row')} of {name} in the source not used, for a unit that "
                "cannot be converted."
            )
        if numberless := sum(one.numberless_rows for one in used):
            found.append(f"{subject}: {counted(numberless, 'row')} of {name} in the source with no number.")
        if any(code.system == "name" for code in supply.concept.codes):
            continue
        searchable = {system for one in used for system in contracts.grounding.bindings[one.binding].searchable}
        if used and supply.concept.codes and not searchable & {code.system for code in supply.concept.codes}:
            found.append(
                f"{subject}: {name} was found only where the site charts it with a time; one that has only a dated "
                "code is missed."
                if supply.concept.by_name
                else f"{subject}: the source cannot be searched by the codes of {name}, so its name was used."
            )
        searched = {
            system
            for one in used
            for system in contracts.grounding.bindings[one.binding].systems
            if system.startswith("ICD")
        }
        # A list with codes of several kinds is several concepts of one name.
        listed = {code.system for one in plan.supplies if one.concept.name == name for code in one.concept.codes}
        if lacking := searched - listed:
            found.append(
                f"{subject}: {name} has no {' or '.join(sorted(lacking))} code, though the source uses that system too."
            )
    return found
