"""Whether a rule is true, false or unknown (None) of one patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from reference.moments import Moment, day, edge, length, precedes, stamp
from reference.records import Chart, Row, winners
from reference.results import (
    ABOVE,
    BELOW,
    EXACT,
    Result,
    Threshold,
    changed,
    ckd_epi_2021,
    cockcroft_gault,
    exact,
    quantified,
    statistic_of,
    summarised,
)
from vtharness.contracts import rules
from vtharness.contracts.plans import Feed
from vtharness.contracts.time import Bound, Window


def at_least(count: int, verdicts: Sequence[bool | None]) -> bool | None:
    if verdicts.count(True) >= count:
        return True
    return None if verdicts.count(True) + verdicts.count(None) >= count else False


def negated(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


@dataclass
class Assessment:
    chart: Chart
    zero: Moment
    landmark_event: Moment | None = None
    arm: str | None = None

    def met(self, rule: rules.Truth | None) -> bool | None:
        match rule:
            case None:
                return None
            case rules.Not():
                return negated(self.met(rule.rule))
            case rules.AllOf():
                return at_least(len(rule.rules), [self.met(part) for part in rule.rules])
            case rules.AnyOf():
                return at_least(1, [self.met(part) for part in rule.rules])
            case rules.AtLeast():
                return at_least(rule.count, [self.met(part) for part in rule.rules])
            case rules.IfThen():
                return at_least(1, [negated(self.met(rule.condition)), self.met(rule.then)])
            case rules.Sex():
                return self.chart.sex and self.chart.sex == rule.sex
            case rules.InEncounter():
                return any(stay.covers(self.zero) for stay in self.chart.stays(rule.encounter))
            case rules.Observed():
                return self.chart.is_observed(self.zero, rule.side, rule.at_least)
            case rules.Exists():
                return bool(self._times(rule.events))
            case rules.Change():
                return changed(self._results(rule.events), rule, self._factors(rule.events))
            case rules.Results():
                test = Threshold(rule.test, self._factors(rule.events))
                return quantified(self._results(rule.events, rule.test), rule.quantifier, test)
            case rules.Compare(value=rules.Summary(events=events, statistic=statistic)):
                test = Threshold(rule.test, self._factors(events))
                return summarised(self._results(events, rule.test), statistic, test)
            case rules.Compare():
                number = self.number(rule.value)
                return None if number is None else Threshold(rule.test, {}).holds(Fraction(number))
        raise NotImplementedError(rule)

    def number(self, value: rules.Value) -> Fraction | int | None:
        match value:
            case rules.Age():
                return self._age
            case rules.Count():
                return len(set(map(day if value.of == "days" else stamp, self._times(value.events))))
            case rules.Summary():
                return statistic_of(self._results(value.events), value.statistic)
            case rules.StayLength():
                stay = next(iter(winners(self.chart.stays(value.encounter), self.zero)), None)
                end = stay and (stay.end if value.until == "discharge" else self.zero)
                return end and length(stay.time, end, value.unit)
            case rules.Score():
                least, most = (
                    sum(max(one.points * (self.met(one.rule) in counted) for one in group) for group in value.groups)
                    for counted in ((True,), (True, None))
                )
                return least if least == most else None
        raise NotImplementedError(value)

    @property
    def _age(self) -> int | None:
        return self.chart.age(self.zero)

    def _factors(self, events: rules.Events) -> dict[str, float]:
        (supply,) = (supply for supply in self.chart.plan.supplies if supply.concept in events.concepts)
        return supply.scale.factors if supply.scale else {}

    def _rows(self, events: rules.Events) -> list[tuple[Row, Feed]]:
        rows = [
            (row, feed)
            for row, feed in self.chart.timed(events)
            if self._is_in(row, events.window or Window()) and self._qualifies(events, row, feed)
        ]
        recorded = [(row, feed) for row, feed in rows if not (feed.scale and feed.scale.stands_in)]
        has_own = any(feed.scale and self._result(row, feed, by_limit=False) for row, feed in recorded)
        return recorded if has_own else rows

    def _qualifies(self, events: rules.Events, row: Row, feed: Feed) -> bool:
        if events.other_arm and feed.cells.own_arm == self.arm:
            return False
        if events.ongoing and not (precedes(self.zero, row.end) if row.end else feed.cells.endless_count):
            return False
        if events.lasting:
            is_over = bool(row.end) and not row.covers(self.zero)
            return is_over and Threshold(events.lasting.test, {}).holds(length(row.time, row.end, events.lasting.unit))
        return True

    def _times(self, events: rules.Events) -> list[Moment]:
        return [
            row.time for row, feed in self._rows(events) if not feed.scale or self._result(row, feed, by_limit=False)
        ]

    def _results(self, events: rules.Events, test: tuple[rules.Range, ...] = ()) -> list[Result]:
        by_limit = any(limit and limit.unit == rules.ULN for part in test for limit in (part.lower, part.upper))
        return [result for row, feed in self._rows(events) if (result := self._result(row, feed, by_limit=by_limit))]

    def _result(self, row: Row, feed: Feed, *, by_limit: bool) -> Result | None:
        factor = feed.scale.factors.get(row.unit or "") if feed.scale and feed.scale.unit else 1
        if row.value is None or factor is None or (by_limit and not row.upper_limit):
            return None
        value = exact(row.value) / exact(row.upper_limit) if by_limit else exact(row.value) * exact(factor)
        side = {"<": BELOW, "<=": BELOW, ">": ABOVE, ">=": ABOVE, None: EXACT}[row.comparator]
        if formula := feed.scale and feed.scale.formula:
            other = feed.scale.companion and statistic_of(self._results(feed.scale.companion), "most_recent")
            if by_limit or value <= 0 or (feed.scale.companion and (not other or other < 0)):
                return None
            if formula == "bmi":
                value = value / (other / 100) ** 2
            elif self._age is None or not self.chart.sex:
                return None
            elif formula == "cockcroft_gault":
                value, side = cockcroft_gault(value, self._age, self.chart.sex, other), -side
            else:
                value, side = ckd_epi_2021(value, self._age, self.chart.sex), -side
        return Result(stamp(row.time), value, side, row.comparator in ("<", ">"))

    def _is_in(self, row: Row, window: Window) -> bool:
        inside = True
        if window.start:
            start = self._edge(window.start)
            inside &= bool(start) and precedes(start, row.time, or_equal=window.start.inclusive)
        if window.end:
            end = self._edge(window.end)
            inside &= bool(end) and precedes(row.time, end, or_equal=window.end.inclusive)
        if not window.stay:
            return inside
        belongs = self._belongs(row, window.stay.encounter)
        by_relation = {"during": inside and belongs, "outside": inside and not belongs, "also": inside or belongs}
        return by_relation[window.stay.relation]

    def _edge(self, bound: Bound) -> Moment | None:
        if bound.anchor in ("hospital", "icu"):
            anchor = next((stay.time for stay in winners(self.chart.stays(bound.anchor), self.zero)), None)
        else:
            anchor = {"time_zero": self.zero, "landmark_event": self.landmark_event}[bound.anchor]
        return anchor and edge(anchor, bound.offset)

    def _belongs(self, row: Row, kind: str) -> bool:
        stays = winners(self.chart.stays(kind), self.zero)
        if kind == "hospital" and "encounter" in self.chart.bindings[row.binding].fields:
            if row.encounter is not None:
                return any(stay.encounter == row.encounter for stay in stays)
            if not self.chart.plan.unlinked_by_time:
                return False
        return any(stay.covers(row.time) for stay in stays)
