"""The fifth role, for one outcome: what ends its follow-up."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Literal

from vtharness.contracts import rules
from vtharness.contracts.base import find
from vtharness.contracts.concepts import DEATH, Concept
from vtharness.contracts.endpoints import AFTER_TIME_ZERO, DEVIATIONS, Censoring, Outcome
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.outcome_parts import alternatives, names
from vtharness.contracts.plans import CohortPlan, CovariatePlan, EndingPlan, OnsetPlan, OutcomePlan
from vtharness.contracts.time import MINUTES, Duration
from vtharness.roles.ground import VISITS
from vtharness.roles.loop import Subject
from vtharness.roles.onsets import OutcomeFinder
from vtharness.roles.sharing import first_to_ask
from vtharness.roles.supplies import Supplier

_FROM_MIDNIGHT = "count it from the start of its day"
THROUGHOUT = "until the horizon"
_DEATHS = "deaths"
_LAST_VISIT = "until the last visit or death"
_OBSERVED = {
    "until the last discharge": None,
    "until a year after the last discharge": Duration(amount=1, unit="years"),
    THROUGHOUT: None,
}
_IF_DEAD: dict[str, Literal["absent", "present", "unknown"]] = {
    "as not having it": "absent",
    "as having it": "present",
    "leave them out": "unknown",
}
_GRACES = {f"{days} days": Duration(amount=days, unit="days") for days in (2, 7, 30, 60, 90)}
_NO_TIME = Duration(amount=0, unit="days")
_STAYS = {"discharge": "hospital", "icu_discharge": "icu", "last_discharge": "hospital"}


def stays_of(outcome: Outcome) -> list[rules.Events]:
    """The encounters that its censoring reads."""
    return [_stay(one.at) for one in outcome.censoring if one.at in _STAYS]


def _stay(ending: str) -> rules.Events:
    return rules.Events(concepts=(Concept(domain="encounter", name=_STAYS[ending]),))


def _observed_as(outcome: Outcome) -> list[str]:
    concepts = find(outcome.rule, Concept)
    return ["other outcomes"] * (concepts != [DEATH]) + [_DEATHS] * (DEATH in concepts)


class OutcomePlanner:
    """`shared` is the subject of the questions that hold for all the `outcomes`, and `others` are their own."""

    def __init__(
        self,
        subject: Subject,
        shared: Subject,
        grounding: Grounding,
        cohort: CohortPlan,
        others: Sequence[Subject] = (),
        outcomes: Sequence[Outcome] = (),
    ) -> None:
        self._outcomes = outcomes
        self._subject, self._grounding, self._cohort, self._others = subject, grounding, cohort, others
        self._shared = subject.regarding(shared.about, shared.words)
        self._supplier = Supplier(subject, grounding, cohort.traits)

    def plan(self, outcome: Outcome, on_treatment: bool) -> OutcomePlan:
        if not outcome.start:
            self._subject.note("start of risk", "after time zero", "default")
        outcome = outcome.model_copy(
            update={"start": outcome.start or AFTER_TIME_ZERO, "censoring": self._censoring(outcome, on_treatment)}
        )
        found = OutcomeFinder(outcome, self._subject, self._others, self._grounding, self._cohort).found()
        outcome = found.outcome
        self._check_hours(outcome, found.found_by)
        endings = [*self._death(), *self._observation(outcome), *map(self._ending, outcome.censoring)]
        if_dead, parts = None, []
        if isinstance(found.found_by, OnsetPlan):
            parts = alternatives(found.found_by.rule)
        elif DEATH not in find(outcome.rule, Concept) and self._death():
            why = "It is judged at its horizon. How does a patient count who dies before that?"
            if_dead = _IF_DEAD[self._subject.choose("death first", why, list(_IF_DEAD), next(iter(_IF_DEAD)))]
        return OutcomePlan(
            **vars(found), endings=tuple(endings), if_dead=if_dead, parts=tuple(names(parts)) if len(parts) > 1 else ()
        )

    def _censoring(self, outcome: Outcome, on_treatment: bool) -> tuple[Censoring, ...]:
        listed = outcome.censoring
        records = {record for arm in self._cohort.arms for record in arm.events.records}
        if on_treatment and not any(one.at in DEVIATIONS for one in listed):
            added = (Censoring(at="stopping"),) * bool(records) + (Censoring(at="switching"),)
            self._subject.note("leaving the strategy", " or ".join(one.at for one in added), "default")
            listed += added

        def with_grace(one: Censoring) -> Censoring:
            if one.at != "stopping":
                return one
            if not all(arm.events.records for arm in self._cohort.arms):
                raise self._subject.block("stopping", "Only a drug can be stopped, and an arm is no drug. Reword it.")
            if any(length and length.is_elapsed for length in (one.grace, one.gap)) and self._cohort.clock == "date":
                raise self._subject.block("hours", "Its grace period or gap is in hours, but this site has only dates.")
            if one.grace:
                return one
            if one.gap:
                self._subject.note("time at risk after treatment ends", "none", "default")
                return one.model_copy(update={"grace": _NO_TIME})
            why = "It does not say how long a gap in treatment counts as stopping. Choose, or reword it with your own."
            usual = "2 days" if records == {"given"} and self._cohort.clock == "timestamp" else "30 days"
            return one.model_copy(update={"grace": _GRACES[self._shared.choose("grace", why, list(_GRACES), usual)]})

        return tuple(map(with_grace, listed))

    def _check_hours(self, outcome: Outcome, found_by: OnsetPlan | CovariatePlan) -> None:
        if not outcome.is_in_hours:
            return
        dated = {
            supply.concept
            for events in rules.outer_events(found_by.rule)
            for supply in found_by.supplies_of(events)
            if any(self._grounding.bindings[feed.binding].clock == "date" for feed in supply.feeds)
        }
        if self._cohort.clock == "date" or dated - {DEATH}:
            raise self._subject.block("hours", "It is followed for hours, but this site has only dates. Use days.")
        if dated:
            why = "Follow-up is in hours, and some deaths are recorded only as a date. Use days, or choose."
            first_to_ask(self._subject, self._others, why).choose(
                "deaths with no time", why, (_FROM_MIDNIGHT,), _FROM_MIDNIGHT
            )

    def _is_recorded(self, events: rules.Events) -> bool:
        chosen = self._supplier.chosen(events)
        return bool(chosen) and not any(candidate.missing for candidate, _ in chosen)

    def _quietly_supplied(self, at: str, events: rules.Events, plus: Duration | None = None) -> EndingPlan:
        """The protocol did not name these rows, so it is no question that there are none."""
        supplies = Supplier(self._subject.supposing({}), self._grounding, self._cohort.traits).supplies(events)
        return EndingPlan.model_validate({"at": at, "plus": plus, "supplies": supplies})

    def _death(self) -> list[EndingPlan]:
        deaths = rules.Events(concepts=(DEATH,))
        if self._is_recorded(deaths):
            return [self._quietly_supplied("death", deaths)]
        self._subject.note("death", "not recorded at this site, so it ends no follow-up", "skill")
        return []

    def _observation(self, outcome: Outcome) -> list[EndingPlan]:
        if any(binding.kind == "observation_period" for binding in self._grounding.bindings.values()):
            periods = self._supplier.of_kind("observation_period", "observation periods")
            return [EndingPlan(at="observation_period", periods=periods)]
        stays, kinds = _stay("last_discharge"), _observed_as(outcome)
        has_stays = self._is_recorded(stays)
        if has_stays and any(one.at == "discharge" for one in outcome.censoring):
            # Follow-up ends by then, however long the records run on.
            return [self._quietly_supplied("last_discharge", stays)]

        visits = self._supplier.chosen(VISITS)
        has_visits = any(candidate.found for candidate, _ in visits)
        has_end = has_visits if visits else has_stays

        def observed(what: str) -> str:
            why = (
                f"This site has no observation periods. For how long would its records show {what}? A patient who is "
                "followed for longer than that counts as free of the outcome."
            )
            options = [_LAST_VISIT] * has_visits + list(_OBSERVED)
            horizons = [one.horizon for one in self._outcomes if one.horizon and what in _observed_as(one)]
            longest = max((ceil(one.rough_minutes / MINUTES["days"]) for one in horizons), default=0)
            shared = replace(self._shared, followed_days=longest if outcome.horizon else 0)
            return shared.choose(f"observation of {what}", why, options, options[0] if has_end else THROUGHOUT)

        answer = observed(kinds[0])
        ends_in_hospital = any(one.at in _STAYS for one in outcome.censoring)
        if _DEATHS in kinds and not ends_in_hospital and (of_deaths := observed(_DEATHS)) != answer:
            why = (
                f"This site shows deaths {of_deaths}, and a composite's other parts {answer}. Following all parts as "
                "deaths are misses the others outside hospital; the alternative loses deaths that are known."
            )
            subject = first_to_ask(self._subject, self._others, why)
            answer = subject.choose("observation of a composite", why, (of_deaths, answer), of_deaths)
        if answer == THROUGHOUT and not outcome.horizon:
            raise self._subject.block("horizon", "Nothing at this site says when observation ends. Give it a horizon.")
        if answer == _LAST_VISIT:
            contacts = (self._quietly_supplied("last_visit", VISITS), *self._death())
            return [EndingPlan(at="last_visit", supplies=tuple(each for one in contacts for each in one.supplies))]
        if answer != THROUGHOUT and not has_stays:
            raise self._subject.block("stays", "The skills do not say how to find a discharge at this site.")
        return [] if answer == THROUGHOUT else [self._quietly_supplied("last_discharge", stays, _OBSERVED[answer])]

    def _ending(self, censoring: Censoring) -> EndingPlan:
        if censoring.at in _STAYS:
            return EndingPlan(at=censoring.at, supplies=self._supplier.supplies(_stay(censoring.at)))
        arms = tuple(arm.model_copy(update={"text": ""}) for arm in self._cohort.arms)
        supplies = tuple(supply for arm in arms for supply in self._cohort.supplies_of(arm.events))
        era = {"plus": censoring.grace, "gap": censoring.gap, "stockpiling": censoring.stockpiling}
        return EndingPlan.model_validate({"at": censoring.at, "arms": arms, "supplies": supplies} | era)
