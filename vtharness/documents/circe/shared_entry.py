"""Arms that enter at the same event, such as an intervention, and differ only in their criteria."""

from collections.abc import Iterator, Sequence

from vtharness.contracts.errors import InputError
from vtharness.documents.circe import groups
from vtharness.documents.circe.cohorts import Cohort
from vtharness.documents.circe.nodes import Node, Uncarried

_ADVICE = "Write the study as a protocol with time zero at that event, and give these files to --codes."


def tell_apart(cohorts: Sequence[Cohort]) -> None:
    """Ties to each such arm's events the criteria that the others lack, so that an event belongs to one arm."""
    sharing = [one for one in cohorts if sum(one.events.concepts == other.events.concepts for other in cohorts) > 1]
    try:
        said = [{_truth(one, *member): member for member in _conditions(one)} for one in sharing]
        for cohort, members in zip(sharing, said, strict=True):
            if cohort.entries[1:] or not (cohort.has_one_entry or cohort.which == "first_eligible"):
                raise Uncarried(cohort.root, "its criteria apply only after one of several events is chosen")
            own = [member for truth, member in members.items() if not all(truth in other for other in said)]
            reader = groups.Groups(cohort.sets)
            ways = groups.both(cohort.root, [reader.ways_of_member(*member, cohort.entries[0]) for member in own])
            if len(ways) != 1:
                raise Uncarried(cohort.root, "its own criteria are alternatives")
            cohort.tied = ways[0]
    except Uncarried as cause:
        raise InputError(
            f"Arms with one entry event cannot be told apart: at {cause.node.place()}, {cause}. {_ADVICE}"
        ) from None
    if len({one.events for one in sharing}) < len(sharing):
        raise InputError(f"Two arms have the same entry event and the same criteria: {sharing[0].root.place()}.")


def _truth(cohort: Cohort, kind: str, node: Node) -> object:
    return groups.Groups(cohort.sets).member(node, kind, cohort.entries)


def _conditions(cohort: Cohort) -> Iterator[tuple[str, Node]]:
    """The members of its groups that must each hold."""
    root = cohort.root
    rules = [rule.child("expression") for rule in root.children("InclusionRules")]
    for group in filter(
        None, (cohort.entries[0].node.child("CorrelatedCriteria"), root.child("AdditionalCriteria"), *rules)
    ):
        yield from groups.members_of(group) if group.text("Type").upper() == "ALL" else [("Groups", group)]
