"""Circe's groups of criteria: as a truth at time zero, or as the ways in which a row can meet them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import comb, prod
from typing import Literal

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, CellTest
from vtharness.contracts.rules import Events, Near
from vtharness.contracts.time import Anchor, Window
from vtharness.documents.circe import logic
from vtharness.documents.circe.logic import Known
from vtharness.documents.circe.nodes import Node, Uncarried
from vtharness.documents.circe.records import Record, Sets, date_tests, numbers_of, record_of
from vtharness.documents.circe.windows import INDEX_DAY, SAME_DAY, Timing, days

# A row meets one of the ways if all of that way's conditions hold.
Ways = list[tuple[Near, ...]]
Counted = Literal["days", "records", "codes"]

_WAYS = 24
_SEXES: dict[int, Literal["male", "female"]] = {8507: "male", 8532: "female"}
_COUNTED: dict[str, Counted] = {"DOMAIN_CONCEPT": "codes", "START_DATE": "days"}
_AGE = "an age is in completed years here, and in ATLAS a difference of calendar years, which can be one more"


@dataclass(frozen=True)
class _Occurrences:
    """From `least` to `most` of the events, each of which is any of `kinds`."""

    node: Node
    kinds: list[Events]
    least: int
    most: int | None
    of: Counted
    same_visit: bool

    def thresholds(self) -> list[tuple[int, bool]]:
        """Each count, and whether it must not be reached."""
        found = [(self.least, False)] * (self.least > 0) + ([] if self.most is None else [(self.most + 1, True)])
        if len(self.kinds) > 1 and any(count > 1 for count, _ in found):
            raise Uncarried(self.node, "it counts events whose own criteria are alternatives")
        return found


class Groups:
    def __init__(self, sets: Sets) -> None:
        self._sets = sets

    def truth(self, group: Node, index: Sequence[Record]) -> Known:
        """`index` are the entry events."""
        parts = [self.member(one, kind, index) for kind, one in members_of(group)]
        least, most = _bounds(group, len(parts))
        if most is not None and [*find(parts, rules.Age), *find(parts, rules.Sex)]:
            group.omit("", "a person with no recorded age or sex fails this group here, and may pass it in ATLAS")
        return logic.at_least(least, parts) if most is None else logic.negated(logic.at_least(most + 1, parts))

    def member(self, node: Node, kind: str, index: Sequence[Record]) -> Known:
        if kind == "Groups":
            return self.truth(node, index)
        if kind == "DemographicCriteriaList":
            return logic.all_of([*of_the_person(node), dated(index, date_tests(node, "Occurrence"))])
        timing = Timing(node)
        if node.required("Criteria").only_child()[0] == "ObservationPeriod":
            return _observed(node, timing)
        if timing.needs_index_row:
            tied = (with_ways(one.events, self._ways_of(node, one)) for one in index)
            return logic.any_of([on_index_day(events) for kinds in tied for events in kinds])
        found = self._occurrences(node, timing, "time_zero")
        parts = [
            (logic.any_of([_reaches(one, n, found.of) for one in found.kinds]), bar) for n, bar in found.thresholds()
        ]
        return logic.all_of([logic.negated(part) if is_barred else part for part, is_barred in parts])

    def kinds(self, record: Record) -> list[Events]:
        """Its rows that meet its own correlated criteria."""
        group = record.node.child("CorrelatedCriteria")
        return with_ways(record.events, self.ways(group, record)) if group else [record.events]

    def ways(self, group: Node, row: Record, is_barred: bool = False) -> Ways:
        members = members_of(group)
        least, most = _bounds(group, len(members))
        # At most k of n hold when at least n - k do not.
        least, is_negated = (least, False) if most is None else (len(members) - most, True)
        if is_barred:
            least, is_negated = len(members) - least + 1, not is_negated
        parts = [self.ways_of_member(kind, one, row, is_negated) for kind, one in members]
        _refuse_many(group, comb(len(parts), max(least, 0)))
        return either(group, [both(group, chosen) for chosen in combinations(parts, max(least, 0))])

    def ways_of_member(self, kind: str, node: Node, row: Record, is_barred: bool = False) -> Ways:
        if kind == "DemographicCriteriaList":
            raise Uncarried(node, "age, sex and dates are read only at cohort entry")
        return self.ways(node, row, is_barred) if kind == "Groups" else self._ways_of(node, row, is_barred)

    def _ways_of(self, node: Node, row: Record, is_barred: bool = False) -> Ways:
        timing = Timing(node)
        if timing.needs_index_row and (row.concept == DEATH or (timing.same_visit and not row.has_visits)):
            raise Uncarried(node, "it needs the visit or the end of a record that has none")
        found = self._occurrences(node, timing, "row")
        parts: list[Ways] = []
        for count, absent in found.thresholds():
            of = found.of if count > 1 else None
            near = [
                Near(events=one, same_encounter=found.same_visit, at_least=count, of=of, absent=absent != is_barred)
                for one in found.kinds
            ]
            parts.append([tuple(near)] if absent != is_barred else [(one,) for one in near])
        return either(node, parts) if is_barred else both(node, parts)

    def _occurrences(self, node: Node, timing: Timing, anchor: Anchor) -> _Occurrences:
        record, said = record_of(node.required("Criteria"), self._sets), node.required("Occurrence")
        window = timing.window(anchor)
        if (timing.same_visit and not record.has_visits) or (record.concept == DEATH and window.holds):
            raise Uncarried(node, "it needs the visit or the end of a record that has none")
        kinds = self.kinds(record)
        if "CorrelatedCriteria" in record.node and not window.observed:
            kinds = [while_observed(one) for one in kinds]
        least, most = _counts(said)
        column = said.text("CountColumn") or "DOMAIN_CONCEPT"
        if said.flag("IsDistinct") and column not in _COUNTED:
            raise Uncarried(said, f"distinct {column} cannot be counted")
        # A first record is one, however many share its date.
        of = "days" if record.is_first else _COUNTED[column] if said.flag("IsDistinct") else "records"
        kinds = [one.model_copy(update={"window": window}) for one in kinds]
        return _Occurrences(node, kinds, least, most, of, timing.same_visit)


def members_of(group: Node) -> list[tuple[str, Node]]:
    return [(key, one) for key in ("CriteriaList", "DemographicCriteriaList", "Groups") for one in group.children(key)]


def _bounds(group: Node, members: int) -> tuple[int, int | None]:
    """How many of the members must hold, or may. An empty group is always met."""
    if not members:
        group.raw("Type"), group.raw("Count")
        return 0, None
    kind = group.choice("Type", ("ALL", "ANY", "AT_LEAST", "AT_MOST"))
    count = group.whole("Count", None if kind.startswith("AT_") else 0)
    return {"ALL": (members, None), "ANY": (1, None), "AT_LEAST": (count, None), "AT_MOST": (0, count)}[kind]


def _counts(said: Node) -> tuple[int, int | None]:
    """The fewest and the most occurrences. Circe's types are exactly, at most and at least."""
    kind, count = said.whole("Type", 0), said.whole("Count", 0)
    if kind not in range(3):
        raise said.fault("Type", "0, 1 or 2")
    if count < 0:
        raise said.fault("Count", "zero or more")
    return ((count, count), (0, count), (count, None))[kind]


def _reaches(events: Events, count: int, of: Counted) -> Known:
    return (
        rules.Exists(events=events) if count == 1 else logic.compared(rules.Count(events=events, of=of), ">=", [count])
    )


def _observed(node: Node, timing: Timing) -> Known:
    """A period that starts by one day and ends from another, with the index between them."""
    said, period = node.required("Occurrence"), node.required("Criteria").only_child()[1]
    before, after = timing.day(of_end=False, is_upper=True), timing.day(of_end=True, is_upper=False)
    is_bounded = timing.day(False, False) is not None or timing.day(True, True) is not None
    is_around = (timing.is_observed or None not in (before, after)) and (before or 0) <= 0 <= (after or 0)
    is_one = _counts(said) in ((1, 1), (1, None))
    if is_bounded or timing.needs_index_row or not is_around or not is_one:
        raise Uncarried(period, "an observation period is read only as one that covers days around the index")
    said.drop()
    return observed_around(-(before or 0), after or 0)


def observed_around(before: int, after: int) -> Known:
    sides = [rules.Observed(at_least=days(before))] + [rules.Observed(side="after", at_least=days(after))] * bool(after)
    return logic.all_of(sides)


def of_the_person(node: Node, age: str = "Age") -> list[Known]:
    parts = []
    if said := node.child(age):
        parts.append(logic.compared(rules.Age(), *numbers_of(said, are_whole=True)))
        node.omit(age, _AGE, decisive=False)
    if genders := dict.fromkeys(node.concept_ids("Gender")):
        if not genders.keys() <= _SEXES.keys():
            raise Uncarried(node, "only the genders male and female are read")
        parts.append(logic.any_of([rules.Sex(sex=_SEXES[one]) for one in genders]))
    return parts


def dated(index: Sequence[Record], tests: Sequence[CellTest]) -> Known:
    if not tests:
        return True
    if any(one.concept == DEATH for one in index):
        raise Uncarried(index[0].node, "the date of a death is not tested")
    concepts = (one.concept.model_copy(update={"only": (*one.tests, *tests)}) for one in index)
    return on_index_day(Events(concepts=tuple(dict.fromkeys(concepts))))


def on_index_day(events: Events) -> rules.Exists:
    return rules.Exists(events=events.model_copy(update={"window": INDEX_DAY}))


def while_observed(events: Events) -> Events:
    """Only rows that lie in an observation period."""
    if any(not one.absent and one.events.window and one.events.window.observed for one in events.near):
        return events
    itself = Events(concepts=events.concepts, window=Window(start=SAME_DAY.start, end=SAME_DAY.end, observed=True))
    return events.model_copy(update={"near": (*events.near, Near(events=itself))})


def with_ways(events: Events, ways: Ways) -> list[Events]:
    return [events.model_copy(update={"near": tuple(dict.fromkeys((*events.near, *way)))}) for way in ways]


def both(node: Node, parts: Sequence[Ways]) -> Ways:
    _refuse_many(node, prod(map(len, parts)))
    return [tuple(near for way in chosen for near in way) for chosen in product(*parts)]


def either(node: Node, parts: Iterable[Ways]) -> Ways:
    ways = list(dict.fromkeys(way for part in parts for way in part))
    _refuse_many(node, len(ways))
    return ways


def _refuse_many(node: Node, ways: int) -> None:
    if ways > _WAYS:
        raise Uncarried(node, f"a record can meet its criteria in more than {_WAYS} ways")
