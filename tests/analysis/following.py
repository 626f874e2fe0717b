"""One patient's follow-up, in plain Python. It reads the outcome as it is stated, and none of the plan's details."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import permutations

from reference.criteria import Assessment
from reference.moments import Moment, day, edge, precedes, shift, stamp
from reference.records import Row, winners
from reference.results import Threshold, changed, quantified

from vtharness.contracts import rules
from vtharness.contracts.concepts import DEATH
from vtharness.contracts.endpoints import Censoring, Outcome
from vtharness.contracts.protocol import Arm
from vtharness.contracts.time import ANY_TIME, Bound, Window

ORDER = ("outcome", "death", "horizon", "discharge", "ICU discharge", "end of observation", "switching", "stopping")
DAY = timedelta(days=1)


def last_instant(moment: Moment) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time(23, 59, 59))


def changed_to(node, **fields):
    return node.model_copy(update=fields)


@dataclass
class Followed(Assessment):
    arms: tuple[Arm, ...] = ()
    design: str = "first_use"
    assigned_at: Moment | None = None

    def follow_up(self, outcome: Outcome) -> tuple[float | None, str, int | None]:
        """The days at risk, why they ended, and the place of the part that was the event."""
        dating = outcome.rule if outcome.dated_by is None else outcome.rule.rules[outcome.dated_by]
        others = [] if outcome.dated_by is None else [one for one in outcome.rule.rules if one is not dating]
        had_it = outcome.prior and self.met(_in(outcome.rule, outcome.prior))
        is_barred = not all(self._can_come(one, outcome.start, one is dating) for one in (dating, *others))
        if had_it or is_barred:
            return None, "prior outcome", None

        def days(moment: datetime) -> float:
            return (moment - stamp(self.zero)) / DAY if outcome.is_in_hours else (day(moment) - day(self.zero)).days

        ends = self._endings(outcome)
        ends["outcome"] = self.onset(dating, outcome.start) if all(map(self.met, others)) else None
        last, _, reason = min((days(at), ORDER.index(why), why) for why, at in ends.items() if at)
        offset = outcome.start.offset
        first = offset and edge(self.zero, offset)
        if offset and not offset.is_elapsed:
            first = last_instant(first - DAY * outcome.start.inclusive)
        lag = max(days(first), 0) if first else 0
        if reason != "outcome":
            is_at_risk = last > lag if offset and offset.amount else last >= 0
            return (last - lag if is_at_risk else None), reason, None
        onsets = [self.onset(part, outcome.start) for part in _parts(dating)]
        place = next(place for place, at in enumerate(onsets) if at and days(at) == last)
        return max(last - lag, 0), reason, place if len(onsets) > 1 else None

    def onset(self, rule: rules.Truth, start: Bound) -> datetime | None:
        if hasattr(rule, "rules"):
            onsets = sorted(filter(None, (self.onset(part, start) for part in rule.rules)))
            return onsets[_needed(rule) - 1] if len(onsets) >= _needed(rule) else None
        events = rule.value.events if isinstance(rule, rules.Compare) else rule.events
        if events.concepts == (DEATH,) and not start.offset:
            start = Bound(inclusive=True)
        at_risk = (one for one in self._completing(rule, events) if self._has_started(start, one))
        return min(map(stamp, at_risk), default=None)

    def _has_started(self, start: Bound, moment: Moment) -> bool:
        return precedes(edge(self.zero, start.offset), moment, or_equal=start.inclusive)

    def _completing(self, rule: rules.Truth, events: rules.Events) -> list[Moment]:
        """The moments at which something makes the rule true."""
        if isinstance(rule, rules.Exists):
            return [row.end for row, _ in self._rows(events)] if events.window.holds else self._times(events)
        if isinstance(rule, rules.Compare):
            same = day if rule.value.of == "days" else stamp
            firsts = {same(one): one for one in sorted(self._times(events), key=stamp, reverse=True)}
            ordered = sorted(firsts.values(), key=stamp)
            return [one for count, one in enumerate(ordered, start=1) if Threshold(rule.test, {}).holds(count)]
        factors = self._factors(events)
        results = [(row.time, self._result(row, feed, by_limit=False)) for row, feed in self._rows(events)]
        results = [(at, one) for at, one in results if one]
        if isinstance(rule, rules.Results):
            return [at for at, one in results if quantified([one], "any", Threshold(rule.test, factors))]
        pairs = permutations(results, 2)
        return [at for (then, one), (at, other) in pairs if then < at and changed([one, other], rule, factors)]

    def _can_come(self, rule: rules.Truth, start: Bound, dates: bool) -> bool:
        """A first-ever event cannot, once it has come before the start of risk."""
        if hasattr(rule, "rules"):
            return sum(self._can_come(part, start, dates) for part in rule.rules) >= _needed(rule)
        if not isinstance(rule, rules.Exists | rules.Results) or not rule.events.first_ever:
            return True
        if not dates and rule.events.window.start != start:
            return True
        ever = self._times(changed_to(rule.events, window=ANY_TIME, near=()))
        return all(self._has_started(start, one) for one in ever)

    def _endings(self, outcome: Outcome) -> dict[str, datetime | None]:
        deaths = [last_instant(row.time) for row in self.chart.rows_of("deaths") if row.time]
        ends = {
            "death": min(deaths, default=None),
            "horizon": last_instant(edge(self.zero, outcome.horizon)),
            "end of observation": self._end_of(self.chart.rows_of("periods")),
        }
        for one in outcome.censoring:
            if one.at == "stopping":
                ends["stopping"] = self._stop(one)
            elif one.at == "switching":
                since = self.assigned_at if self.design == "at_event" else self.zero
                later = [row.time for row in self._doses(own=False) if precedes(since, row.time, or_equal=False)]
                ends["switching"] = min(map(last_instant, later), default=None)
            else:
                reason, kind = ("discharge", "hospital") if one.at == "discharge" else ("ICU discharge", "icu")
                ends[reason] = self._end_of(self.chart.stays(kind))
        return ends

    def _end_of(self, spans: list[Row]) -> datetime | None:
        covering = winners(spans, self.zero)
        return covering[0].end and last_instant(covering[0].end) if covering else stamp(self.zero) - DAY

    def _doses(self, own: bool) -> list[Row]:
        return [row for arm in self.arms if (arm.name == self.arm) == own for row, _ in self.chart.timed(arm.events)]

    def _stop(self, stopping: Censoring) -> datetime | None:
        """Walks through the supply, a row at a time, to the first break after the event that assigned the arm."""
        since = {"first_use": self.zero, "landmark": self.landmark_event}.get(self.design)
        rows = [row for row in self._doses(own=True) if not since or precedes(since, row.time)]
        covered = None
        for began, ended in sorted({(row.time, max(row.end or row.time, row.time)) for row in rows}):
            if covered and not precedes(began, edge(covered, stopping.gap or stopping.grace)):
                if since or precedes(self.assigned_at, covered):
                    break
            elif covered and stopping.stockpiling:
                free = covered if isinstance(covered, datetime) else covered + DAY
                ended += max(free, began) - began
            covered = max(covered or ended, ended)
        if not covered or not (since or precedes(self.assigned_at, covered)):
            return None
        return last_instant(shift(covered if stopping.grace.is_elapsed else day(covered), stopping.grace))


def _needed(rule) -> int:
    return {"any_of": 1, "all_of": len(rule.rules)}.get(rule.kind) or rule.count


def _parts(rule: rules.Truth) -> list[rules.Truth]:
    if isinstance(rule, rules.AnyOf):
        return [one for part in rule.rules for one in _parts(part)]
    events = rule.events if isinstance(rule, rules.Exists) else None
    if not events or events.first_ever or events.after_gap or events.era:
        return [rule]
    return [rules.Exists(events=changed_to(events, concepts=(one,))) for one in events.concepts]


def _in(rule, window: Window):
    if hasattr(rule, "rules"):
        return changed_to(rule, rules=tuple(_in(part, window) for part in rule.rules))
    for inner in ("rule", "value"):
        if hasattr(rule, inner):
            return changed_to(rule, **{inner: _in(getattr(rule, inner), window)})
    return changed_to(rule, events=changed_to(rule.events, window=window))
