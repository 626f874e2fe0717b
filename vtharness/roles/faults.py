"""What no reading may do, whoever proposed it."""

from vtharness.contracts.base import find
from vtharness.contracts.concepts import Concept
from vtharness.contracts.protocol import Design, FirstUse, Landmark
from vtharness.contracts.rules import ULN, Change, Compare, Limit, Results
from vtharness.contracts.time import Bound
from vtharness.knowledge.terminology import Terminology


def fault_of(proposal: object, terms: Terminology, time_zero: Design | None, is_model: bool) -> str | None:
    for concept in find(proposal, Concept):
        is_known = terms.ingredients(concept.name) if concept.domain == "drug" else concept.name in terms.measurements
        # A model says in grounding how a drug that the terminology lacks is named at the site.
        is_known = is_known or (concept.domain == "drug" and is_model)
        if concept.domain in ("drug", "measurement") and not is_known and not concept.codes:
            return (
                f'The {concept.domain} "{concept.name}" is not in the skills\' terminology. Correct it, or add '
                "it to a skill."
            )
    tests: list[Results | Change | Compare] = [
        *find(proposal, Results),
        *find(proposal, Change),
        *find(proposal, Compare),
    ]
    for rule in tests:
        names = [one.name for one in find(rule, Concept) if one.domain == "measurement"]
        # A score's parts, and the events near these, have limits of their own.
        limits = find(rule.by if isinstance(rule, Change) else rule.test, Limit)
        for unit in {limit.unit for limit in limits} - {None} if names else ():
            known = terms.measurements.get(names[0])
            if unit == ULN and known and known.formula:
                return f"{names[0]} is computed, so it has no upper limit of normal."
            if unit and unit != ULN and not (known and terms.factor(names[0], unit)):
                advice = f"Use {known.unit}" if known and known.unit else "It has no unit"
                return f"{unit} cannot be converted for {names[0]}. {advice}."
    anchors = {bound.anchor for bound in find(proposal, Bound)}
    if "landmark_event" in anchors and time_zero and not isinstance(time_zero, Landmark):
        other = "the first use of a treatment" if isinstance(time_zero, FirstUse) else "an event itself"
        return f"It counts from a landmark's event, but time zero is {other}."
    return None
