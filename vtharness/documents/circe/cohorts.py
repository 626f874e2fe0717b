"""One cohort definition as an arm: its entry events, which of them is time zero, and its rules."""

from dataclasses import dataclass, field
from typing import Literal

from vtharness.contracts.base import find
from vtharness.contracts.concepts import DateTest
from vtharness.contracts.errors import InputError
from vtharness.contracts.rules import Events, Near, Truth
from vtharness.documents.circe import groups, logic
from vtharness.documents.circe.logic import Known
from vtharness.documents.circe.nodes import Node, Uncarried
from vtharness.documents.circe.records import Record, Sets, concept_sets, record_of

Which = Literal["first_qualifying", "first_eligible"]

_TIES = "of several entry events on one day, any may meet a rule here, while ATLAS tries one record at a time"


@dataclass
class Cohort:
    name: str
    root: Node
    sets: Sets
    entries: list[Record] = field(default_factory=list)
    provided: Known = True
    which: Which = "first_eligible"
    criteria: list[tuple[str, Truth, str]] = field(default_factory=list)
    """Each with its name and its place."""
    tied: tuple[Near, ...] = ()
    """What tells its events from those of an arm with the same entry event."""

    @property
    def events(self) -> Events:
        """Every row that could be an entry. Of several kinds, `provided` tells those that are."""
        if len(self.entries) == 1:
            return groups.with_ways(self.entries[0].events, [self.tied])[0]
        return Events(concepts=tuple(dict.fromkeys(one.events.concepts[0] for one in self.entries)))

    @property
    def has_one_entry(self) -> bool:
        return len(self.entries) == 1 and self.entries[0].is_first


def opened(root: Node, name: str) -> Cohort:
    for key in ("Title", "cdmVersionRange", "description"):
        root.raw(key)
    return Cohort(root.text("name") or name, root, concept_sets(root))


def limits_of(root: Node) -> list[tuple[Node | None, str]]:
    """On the entry events, on those that meet the additional criteria, and on those that meet every rule."""
    nodes = (
        root.required("PrimaryCriteria").child("PrimaryCriteriaLimit"),
        *map(root.child, ("QualifiedLimit", "ExpressionLimit")),
    )
    kinds = [node.choice("Type", ("First", "All", "Last"), "First") if node else "First" for node in nodes]
    # Circe applies the second only where there are additional criteria, even an empty group of them.
    kinds[1] = kinds[1] if root.child("AdditionalCriteria") else "All"
    return list(zip(nodes, kinds, strict=True))


def no_entry(root: Node) -> InputError:
    causes = "".join(f" {one.in_words}." for one in root.omissions[:1])
    return InputError(f"{root.place('PrimaryCriteria')} has no entry event that can be carried over.{causes}")


def read_cohort(root: Node, name: str) -> Cohort:
    cohort = opened(root, name)
    primary, reader = root.required("PrimaryCriteria"), groups.Groups(cohort.sets)
    conditions = []
    for wrapper in primary.children("CriteriaList"):
        with wrapper.or_left_out("this entry event"):
            record = record_of(wrapper, cohort.sets)
            conditions.append(_conditions(record, reader))
            cohort.entries.append(record)
    if not cohort.entries:
        raise no_entry(root)
    if len(cohort.entries) > 1 and any(
        own is not True or one.is_first or one.visits for one, own in zip(cohort.entries, conditions, strict=True)
    ):
        pairs = zip(cohort.entries, conditions, strict=True)
        conditions = [logic.all_of([groups.on_index_day(one.events), own]) for one, own in pairs]
    window = primary.required("ObservationWindow")
    before, after = (window.whole(key, 0) for key in ("PriorDays", "PostDays"))
    if min(before, after) < 0 or max(before, after) > 70_000:
        raise window.fault("PriorDays" if not 0 <= before <= 70_000 else "PostDays", "from 0 to 70,000")
    provided = [groups.observed_around(before, after), logic.any_of(conditions)]

    stage = _first_limit(cohort)
    cohort.which = "first_eligible" if stage == 2 else "first_qualifying"
    if group := root.child("AdditionalCriteria"):
        with group.or_left_out("the group of additional criteria"):
            truth = _possible(group, reader.truth(group, cohort.entries))
            provided += [truth] * (stage > 0)
            _add(cohort, "The entry event's additional criteria", truth if stage == 0 else True, group)
    for place, rule in enumerate(root.children("InclusionRules"), start=1):
        title = rule.text("name") or f"Inclusion rule {place}"
        rule.raw("description")
        with rule.or_left_out(f'the rule "{title}"'):
            _add(cohort, title, _possible(rule, reader.truth(rule.required("expression"), cohort.entries)), rule)
    _censor_window(cohort)
    cohort.provided = logic.all_of(provided)
    if cohort.provided is False:
        raise InputError(f"{primary.place()} has criteria that no event can meet.")
    said = [cohort.events, cohort.provided, *(rule for _, rule, _ in cohort.criteria)]
    if any(one.near and (not one.window or one == groups.on_index_day(one).events) for one in find(said, Events)):
        primary.omit("CriteriaList", _TIES, decisive=False)
    return cohort


def _conditions(record: Record, reader: groups.Groups) -> Known:
    """What an entry event itself asks of the person and of other events."""
    parts = groups.of_the_person(record.node, "Age" if "Age" in record.node else "AgeAtStart")
    if group := record.node.child("CorrelatedCriteria"):
        with group.or_left_out("the entry event's group of criteria"):
            parts.append(reader.truth(group, [record]))
    return logic.all_of(parts)


def _first_limit(cohort: Cohort) -> int:
    """The stage at which each person is left with one event."""
    limits = limits_of(cohort.root)
    for stage, (node, kind) in enumerate(limits):
        if kind == "Last" and node and not cohort.has_one_entry:
            node.omit("", "the latest event cannot be time zero, and the earliest is taken")
        if kind != "All":
            return stage
    if not cohort.has_one_entry:
        cohort.root.omit("ExpressionLimit", "a person enters once, on the first date, and not again", decisive=False)
    return len(limits) - 1


def _possible(node: Node, truth: Known) -> Known:
    if truth is False:
        raise Uncarried(node, "nobody can meet it")
    return truth


def _add(cohort: Cohort, title: str, truth: Known, node: Node) -> None:
    if not isinstance(truth, bool):
        cohort.criteria.append((title, truth, node.place()))


def _censor_window(cohort: Cohort) -> None:
    if not (window := cohort.root.child("CensorWindow")):
        return
    if "StartDate" in window:
        window.omit("StartDate", "an entry before this date is not moved to it")
    if "EndDate" in window:
        with window.or_left_out("the last date"):
            test = DateTest(cell="time", operator="<=", limits=(window.day("EndDate"),))
            _add(cohort, f"Entry by {test.limits[0]}", groups.dated(cohort.entries, [test]), window)
