"""Whether a rule is true, false or unknown (None) of one patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from reference.eras import closed, eras, on_one_clock
from reference.moments import Moment, day, edge, length, precedes, stamp
from reference.placing import Placing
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
from vtharness.contracts.time import Window


def at_least(count: int, verdicts: Sequence[bool | None]) -> bool | None:
    if verdicts.count(True) >= count:
        return True
    return None if verdicts.count(True) + verdicts.count(None) >= count else False


def negated(verdict: bool | None) -> bool | None:
    return None if verdict is None else not verdict


def distinct(rows: Sequence[Row], of: str | None) -> int:
    keys = {
        "days": lambda row: day(row.time),
        "records": lambda row: (row.binding, row.time, row.source_row, row.code),
        "codes": lambda row: row.code,
    }
    return len(set(map(keys.get(of, lambda row: stamp(row.time)), rows)) - {None})


@dataclass
class Assessment:
    chart: Chart
    zero: Moment | None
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
            case rules.InArm():
                return self.arm == rule.arm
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
                return distinct(self._usable(self._rows(value.events)), value.of)
            case rules.DaysExposed():
                window = value.events.window.model_copy(update={"holds": "any_part"})
                rows = self._rows(value.events.model_copy(update={"window": window}), may_run_on=bool(window.end))
                placing = Placing(self.chart, self.zero, self.landmark_event)
                return len(set().union(*(placing.days(row, window) for row in self._usable(rows))))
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
                return least if least == most or value.unknown_is_normal else None
        raise NotImplementedError(value)

    @property
    def _age(self) -> int | None:
        return self.chart.age(self.zero)

    def _factors(self, events: rules.Events) -> dict[str, float]:
        (supply,) = (supply for supply in self.chart.plan.supplies if supply.concept in events.concepts)
        return supply.scale.factors if supply.scale else {}

    def _rows(self, events: rules.Events, *, may_run_on: bool = True) -> list[tuple[Row, Feed]]:
        rows = self.narrowed(events, may_run_on=may_run_on)
        recorded = [(row, feed) for row, feed in rows if not (feed.scale and feed.scale.stands_in)]
        has_own = any(feed.scale and self._result(row, feed, by_limit=False) for row, feed in recorded)
        return recorded if has_own else rows

    def narrowed(
        self, events: rules.Events, around: Row | None = None, *, may_run_on: bool = True
    ) -> list[tuple[Row, Feed]]:
        """Each row has the end that it is judged by, which is None while it still runs."""
        placing = Placing(self.chart, self.zero, self.landmark_event, around)
        kept = []
        for row, feed in self._in_sequence(events):
            runs_on = not row.end and feed.cells.endless_count and may_run_on and not events.must_end
            event = replace(row, end=None if runs_on else closed(row.time, row.end)[1])
            if (
                (not events.ongoing or runs_on or (row.end and precedes(self.zero, row.end)))
                and placing.holds(event, events.window or Window(), is_era=bool(events.era))
                and all(self._has_near(event, near) for near in events.near)
            ):
                kept.append((event, feed))
        return kept

    def _in_sequence(self, events: rules.Events) -> list[tuple[Row, Feed]]:
        rows = [(row, feed) for row, feed in self.chart.timed(events.plain) if self._qualifies(events, row, feed)]
        if not (events.era or events.first_ever or events.after_gap):
            return rows
        is_dated = any(self.chart.bindings[feed.binding].clock == "date" for feed in self.chart.plan.feeds_of(events))
        spans = [tuple(on_one_clock(one, is_dated) for one in (row.time, row.end)) for row in self._usable(rows)]
        spans = eras(spans, events.era) if events.era else [(start, start) for start, _ in spans]

        def follows_none(start: Moment) -> bool:
            earlier = [end for began, end in spans if began < start]
            if events.first_ever:
                return not earlier
            return not events.after_gap or not any(precedes(edge(start, -events.after_gap), end) for end in earlier)

        ends = {start: end for start, end in spans if follows_none(start)}
        return [
            (replace(row, time=start, end=ends[start]) if events.era else row, feed)
            for row, feed in rows
            if (start := on_one_clock(row.time, is_dated)) in ends
        ]

    def _has_near(self, event: Row, near: rules.Near) -> bool:
        others = self._usable(self.narrowed(near.events, event))
        if near.same_encounter:
            others = [other for other in others if other.encounter is not None and other.encounter == event.encounter]
        return (distinct(others, near.of) >= near.at_least) != near.absent

    def _qualifies(self, events: rules.Events, row: Row, feed: Feed) -> bool:
        if events.other_arm and feed.cells.own_arm == self.arm:
            return False
        if events.lasting:
            is_over = bool(row.end) and not row.covers(self.zero)
            return is_over and Threshold(events.lasting.test, {}).holds(length(row.time, row.end, events.lasting.unit))
        return True

    def _usable(self, rows: list[tuple[Row, Feed]]) -> list[Row]:
        return [row for row, feed in rows if not feed.scale or self._result(row, feed, by_limit=False)]

    def _times(self, events: rules.Events) -> list[Moment]:
        return [row.time for row in self._usable(self._rows(events))]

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
