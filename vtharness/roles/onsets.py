"""The fifth role, for one outcome: what dates it, what else must hold, and who cannot have it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vtharness.contracts import outcome_parts, rules
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, DEVIATIONS, Censoring, Outcome, has_onset, is_late
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.outcome_parts import within
from vtharness.contracts.plans import CohortPlan, CovariatePlan, OnsetPlan
from vtharness.contracts.time import ANY_TIME, Bound, Stay, Window
from vtharness.roles.eligibility import settled
from vtharness.roles.loop import KEEP, Subject
from vtharness.roles.sharing import first_to_ask
from vtharness.roles.supplies import Supplier

_AT_DISCHARGE, _LATER_ONLY = "count it, dated at discharge", "later admissions only"
_NO_ONSET = (
    "This site codes diagnoses at discharge, with no onset. One in the index admission may have begun before time "
    "zero. The answer holds for every outcome that such a diagnosis dates."
)
_IN_THE_ADMISSION = "count it anywhere in the index admission, as a binary outcome with no horizon"
_AFTER_THE_ICU = (
    "This site codes diagnoses at hospital discharge, with no onset, and follow-up ends at ICU discharge. Dated at "
    "discharge, one counts only in patients who leave both on one day, most of whom have died. In any case it may "
    "have begun before time zero."
)
_REWORD = "Reword it so that something with a time dates it, or choose."
_LAST, _UNDATED = "the last of its parts", "none: judge it at its horizon"
_LEFT_OUT, _STAYS_IN = "leave them out too", "they stay at risk"
_IN_THE_GAP = (
    "Patients with an outcome before time zero are left out of it. It does not say what holds for those who have it "
    "from then until risk starts. If they stay, a repeated record of the same episode counts as an event. The "
    "answer holds for every outcome that leaves out prior ones."
)


@dataclass(frozen=True)
class Found:
    """The fields mean what they do in `OutcomePlan`."""

    outcome: Outcome
    found_by: OnsetPlan | CovariatePlan
    provided: CovariatePlan | None
    had_before: tuple[CovariatePlan, ...]


class OutcomeFinder:
    """A question that one of the `others` has asked holds for this outcome too."""

    def __init__(
        self, outcome: Outcome, subject: Subject, others: Sequence[Subject], grounding: Grounding, cohort: CohortPlan
    ) -> None:
        assert outcome.start
        if outcome.role == "negative_control":
            # They are listed by the dozen, and no site is expected to have them all.
            kept = {f"no match of {one.name}": KEEP for one in find(outcome.rule, Concept)}
            subject = replace(subject, forced={**kept, **subject.forced})
        self._outcome, self._start, self._subject, self._others = outcome, outcome.start, subject, others
        self._grounding, self._cohort = grounding, cohort
        self._supplier = Supplier(subject, grounding, cohort.traits)
        self._horizon = Bound(offset=outcome.horizon, inclusive=True) if outcome.horizon else None
        self._has_asked_of_onset = False

    def found(self) -> Found:
        stated = self._supplier.with_records(self._outcome.rule)
        rule, place = self._dated(stated)
        found_by: OnsetPlan | CovariatePlan
        provided = None
        if place is not None:
            assert isinstance(rule, rules.AllOf)
            found_by = self._onset(rule.rules[place])
            rule, provided = self._beside(found_by.rule, rule, place)
        elif has_onset(rule):
            rule = self._beyond_the_icu(rule)
            found_by = self._onset(rule)
            rule = found_by.rule
        else:
            fields = self._at_horizon(rule)
            found_by, rule = CovariatePlan(**fields), fields["rule"]
        prior = self._prior()
        binary = self._outcome.binary or isinstance(found_by, CovariatePlan)
        outcome = self._outcome.model_copy(update={"rule": rule, "dated_by": place, "prior": prior, "binary": binary})
        had_before = [self._had_in(stated, prior)] if prior else []
        return Found(outcome, found_by, provided, (*had_before, *self._used_up(found_by), *self._used_up(provided)))

    def _settled(self, rule: rules.Truth) -> dict[str, Any]:
        needs_times = self._outcome.is_in_hours or self._ends_in_the_icu
        fields = settled(self._subject, rule, self._grounding, self._cohort, needs_times)
        return fields | {"id": self._outcome.id, "text": self._outcome.text}

    def _choose_once(self, topic: str, why: str, options: Sequence[str], default: str | None = None) -> str:
        return first_to_ask(self._subject, self._others, why).choose(topic, why, options, default)

    def _is_coded_at_discharge(self, events: rules.Events) -> bool:
        return any("coded_at_discharge" in binding.caveats for _, binding in self._supplier.chosen(events))

    def _can_date(self, part: rules.Truth) -> bool:
        return has_onset(part) and not any(map(self._is_coded_at_discharge, rules.outer_events(part)))

    def _dated(self, rule: rules.Truth) -> tuple[rules.Truth, int | None]:
        """With the place of the part that dates it. Where all have an onset, the last to come does."""
        place = self._outcome.dated_by
        if not isinstance(rule, rules.AllOf):
            return rule, None
        if place is not None:
            if not has_onset(rule.rules[place]):
                why = (
                    f'"{outcome_parts.name(rule.rules[place])}" does not come true at one moment, so it dates nothing.'
                )
                raise self._subject.block("dated by", f"{why} Reword it.")
            return rule, place
        able = [place for place, part in enumerate(rule.rules) if self._can_date(part)]
        is_binary_anyway = self._outcome.binary and not has_onset(rule) and self._can_be_judged_at_horizon
        if len(able) in (0, len(rule.rules)) or is_binary_anyway:
            return rule, None
        named = outcome_parts.names(list(rule.rules))
        options: dict[str, int | None] = {named[place]: place for place in able}
        options |= {_LAST: None} if has_onset(rule) else {_UNDATED: None} if self._can_be_judged_at_horizon else {}
        lacking = "; ".join(one for place, one in enumerate(named) if place not in able)
        why = (
            f"It does not say which part dates it, and no record shows when this began: {lacking}. The part that you "
            "choose gives the time, and the others need only hold."
        )
        # Dating a fact that is judged at the horizon, such as a "not", would rest on what happens later.
        is_plain = len(able) == 1 and has_onset(rule)
        default = named[able[0]] if is_plain else _UNDATED if _UNDATED in options else None
        return rule, options[self._subject.choose("dated by", why, list(options), default)]

    @property
    def _can_be_judged_at_horizon(self) -> bool:
        return bool(self._horizon) and not self._outcome.censoring

    @property
    def _ends_in_the_icu(self) -> bool:
        return any(one.at == "icu_discharge" for one in self._outcome.censoring)

    def _beyond_the_icu(self, rule: rules.Truth) -> rules.Truth:
        """An outcome that is only diagnoses coded at discharge may be followed to that discharge instead."""
        events, outcome = rules.outer_events(rule), self._outcome
        alone = (one.model_copy(update={"concepts": (concept,)}) for one in events for concept in one.concepts)
        if not self._ends_in_the_icu or not all(self._is_coded_at_discharge(one) and not one.window for one in alone):
            return rule
        answer = self._choose_once("onset in the ICU", _AFTER_THE_ICU, (_IN_THE_ADMISSION, _AT_DISCHARGE))
        self._has_asked_of_onset = True
        if answer == _AT_DISCHARGE:
            return rule
        censoring = (Censoring(at="discharge"), *(one for one in outcome.censoring if one.at in DEVIATIONS))
        self._outcome = outcome.model_copy(update={"censoring": censoring, "horizon": None, "binary": True})
        return within(rule, Window(stay=Stay(relation="during")))

    def _onset(self, rule: rules.Truth) -> OnsetPlan:
        """It is searched for with no end, so that a new horizon does not read the source."""
        return OnsetPlan(start=self._start, **self._settled(self._at_risk(rule, None)))

    def _at_horizon(self, rule: rules.Truth) -> dict[str, Any]:
        if not self._can_be_judged_at_horizon:
            raise self._subject.block(
                "onset",
                "It does not come true at one moment, so it can only be a binary outcome at a horizon, with no "
                "censoring and no per-protocol contrast. Give it a horizon, or word it as an event.",
            )
        return self._settled(self._at_risk(rule, self._horizon))

    def _beside(self, dating: rules.Truth, whole: rules.AllOf, place: int) -> tuple[rules.AllOf, CovariatePlan]:
        """The whole rule as it is applied, and the plan of the parts that need only hold."""
        others = (*whole.rules[:place], *whole.rules[place + 1 :])
        rule = rewrite(rules.AllOf(rules=others) if len(others) > 1 else others[0], rules.Exists, self._by_dating)
        fields = self._settled(self._at_risk(rules.rewrite_outer(rule, self._by_admission), self._horizon, dates=False))
        others = fields["rule"].rules if len(others) > 1 else (fields["rule"],)
        return rules.AllOf(rules=(*others[:place], dating, *others[place:])), CovariatePlan(**fields)

    def _by_admission(self, events: rules.Events) -> rules.Events:
        """A diagnosis of the index admission counts even if the discharge that codes it comes after the horizon."""
        if events.window or not self._is_coded_at_discharge(events):
            return events
        if any(one.at not in DEVIATIONS for one in self._outcome.censoring):
            window, said = Window(stay=Stay(relation="during")), "in the index admission"
        else:
            window = Window(start=self._start, end=self._horizon, stay=Stay(relation="also"))
            said = "in the index admission, or one that ends in the risk window"
        self._subject.note("a diagnosis that does not date it", said, "default")
        return events.model_copy(update={"window": window})

    def _at_risk(self, rule: rules.Truth, end: Bound | None, dates: bool = True) -> rules.Truth:
        def in_risk_window(events: rules.Events) -> rules.Events:
            start = self._start
            if events.concepts == (DEATH,) and start == AFTER_TIME_ZERO:
                start = Bound(inclusive=True)
            window = events.window or Window(start=start, end=end)
            if self._is_coded_at_discharge(events) and not window.is_history and (dates or not window.stay):
                window = self._with_no_onset(window)
            return events.model_copy(update={"window": window})

        return rules.rewrite_outer(rewrite(rule, rules.Exists, self._by_dating), in_risk_window)

    def _with_no_onset(self, window: Window) -> Window:
        if self._has_asked_of_onset or (window.stay and window.stay.relation == "outside"):
            return window
        if self._ends_in_the_icu:
            self._choose_once("onset of a part in the ICU", f"{_AFTER_THE_ICU} {_REWORD}", (_AT_DISCHARGE,))
        elif window.stay and window.stay.relation == "during":
            self._choose_once("onset in the index admission", f"{_NO_ONSET} {_REWORD}", (_AT_DISCHARGE,))
        elif self._choose_once("onset", _NO_ONSET, (_AT_DISCHARGE, _LATER_ONLY)) == _LATER_ONLY:
            return window.model_copy(update={"stay": Stay(relation="outside")})
        return window

    def _by_dating(self, exists: rules.Exists) -> rules.Exists | rules.AnyOf:
        """Death, diagnoses coded at discharge and the rest, each of which has its own window."""
        groups: dict[tuple[bool, bool], list[Concept]] = {}
        for concept in exists.events.concepts:
            alone = exists.events.model_copy(update={"concepts": (concept,)})
            groups.setdefault((concept == DEATH, self._is_coded_at_discharge(alone)), []).append(concept)
        if len(groups) == 1:
            return exists
        if outcome_parts.is_one_history(exists.events):
            why = (
                f'The records of "{outcome_parts.name(exists)}" are dated in different ways, so they have no one order.'
            )
            raise self._subject.block("first of several", f"{why} Say of each part whether it is the first.")
        events = (exists.events.model_copy(update={"concepts": tuple(group)}) for group in groups.values())
        return rules.AnyOf(rules=tuple(rules.Exists(events=one) for one in events))

    def _prior(self) -> Window | None:
        window, before_risk = self._outcome.prior, outcome_parts.up_to(self._start)
        if not window:
            return None
        end = window.end
        if not end or (end.anchor == "time_zero" and _minutes(end) > _minutes(before_risk)):
            why = "The window in which it is a prior outcome must end by the start of risk. Reword it."
            raise self._subject.block("prior outcome", why)
        reaches_time_zero = end.anchor == "time_zero" and not _minutes(end)
        if reaches_time_zero and self._leaves_a_gap(end):
            answer = self._choose_once("outcomes before risk starts", _IN_THE_GAP, (_LEFT_OUT, _STAYS_IN), _LEFT_OUT)
            if answer == _LEFT_OUT:
                return window.model_copy(update={"end": before_risk})
        return window

    def _leaves_a_gap(self, end: Bound) -> bool:
        """Whether more than an instant lies between an end at time zero and the start of risk."""
        if is_late(self._start):
            return True
        chosen = (
            binding for events in rules.outer_events(self._outcome.rule) for _, binding in self._supplier.chosen(events)
        )
        has_dates = "date" in [self._cohort.clock, *(binding.clock for binding in chosen)]
        if self._start.inclusive and not _minutes(self._start):
            return False
        if has_dates or end.offset:
            return not end.inclusive
        return self._start.offset is not None

    def _had_in(self, rule: rules.Truth, window: Window) -> CovariatePlan:
        # A history is not asked about: the index admission's codes may be the outcome itself.
        fields = self._settled(within(rule, ANY_TIME if window.is_history else window))
        return CovariatePlan(**fields | {"rule": within(fields["rule"], window)})

    def _used_up(self, plan: OnsetPlan | CovariatePlan | None) -> list[CovariatePlan]:
        if not plan or not (rule := outcome_parts.used_up(plan.rule, self._start, isinstance(plan, OnsetPlan))):
            return []
        return [CovariatePlan(**{name: cell for name, cell in plan if name != "start"} | {"rule": rule})]


def _minutes(bound: Bound) -> int:
    return bound.offset.rough_minutes if bound.offset else 0
