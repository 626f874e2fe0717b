"""The fourth role: each criterion's rows, window, encounter scope and missing-value policy."""

from collections.abc import Sequence
from typing import Any

from vtharness.contracts import rules, words
from vtharness.contracts.base import find, rewrite
from vtharness.contracts.concepts import Concept
from vtharness.contracts.grounding import OF_THE_KIDNEY, Grounding, Scale
from vtharness.contracts.plans import CohortPlan, CriterionPlan
from vtharness.contracts.protocol import Criterion, Landmark
from vtharness.contracts.time import BEFORE, ON_OR_BEFORE, Bound, Duration, Stay, Window
from vtharness.reasoners.briefs import LookBackTask
from vtharness.roles import cautions
from vtharness.roles.cohort import HOURS_ON_DATES
from vtharness.roles.ground import events_of, uses_hours
from vtharness.roles.loop import KEEP, Subject
from vtharness.roles.organs import scorable
from vtharness.roles.supplies import Supplier

UNLINKED = "rows with no admission"

_EARLIER, _WITH_INDEX = "earlier admissions only", "the index admission too"
_IN_THE_STAY, _AS_DATED = "diagnoses early in a stay", "only admissions that ended in the window"
_ALSO = Stay(relation="also")
_DAYS, _MOMENTS = "on different days", "at different moments"
_BY_TIME, _LEAVE_OUT = "count those inside its dates", "leave them out"
_SO_FAR, _WHOLE = "so far, at time zero", "the whole stay"
_CALENDAR, _ELAPSED = "calendar days", "periods of 24 hours"
# No other unit is in use for what these measure.
_ONLY_UNITS = ("U/L", "mL/min/1.73m2", "kg/m2")
_WHY = {
    "length of stay": (
        "It does not say whether the stay is measured up to time zero or to its end. The whole stay is known only "
        "later and can depend on the treatment, which causes immortal-time bias."
    ),
    "days of a stay": "A stay from one evening to the next morning lasts one calendar day, but less than 24 hours.",
    "current use": (
        "Current use means an order or dispensing that covers time zero, and these records have no such period. "
        "Choose how recent one must be instead, or reword it with your own window."
    ),
    "waive": "No record can show this. Waived, it removes nobody, and `met` is null.",
    "history": (
        "This site codes diagnoses at discharge, so the index admission's codes are dated after time zero. "
        "Earlier admissions alone miss many long-standing conditions; the index admission may add ones that "
        "began later."
    ),
    _IN_THE_STAY: (
        "This site codes diagnoses at discharge, so a window of the first hours or days of a stay finds almost none. "
        "They can count at any time before time zero instead: from earlier admissions, which miss many long-standing "
        "conditions, or from the index admission too, which may add ones that began later."
    ),
    "dose count": "One dose often stands in two tables, minutes apart, so counting moments can count it twice.",
    UNLINKED: "Some rows name no admission, and whether they belong to the index admission changes the result.",
}


def plan_criterion(
    subject: Subject, criterion: Criterion, grounding: Grounding, cohort: CohortPlan | None
) -> CriterionPlan:
    """Without a cohort plan, it still raises the questions that do not depend on one."""
    if isinstance(criterion.rule, rules.Unrecordable):
        if criterion.rule.by_answer:
            subject.note("waive", "waive", "answer")
        else:
            subject.choose("waive", _WHY["waive"], ("waive",), "waive")
        return CriterionPlan(
            id=criterion.id, text=criterion.text, rule=None, if_unknown="pass", choices=tuple(subject.choices)
        )
    fields = settled(subject, criterion.rule, grounding, cohort)
    if_unknown = criterion.if_unknown or ("fail" if criterion.side == "inclusion" else "pass")
    if fields["persons"] or any(
        find(fields["rule"], kind) for kind in (rules.Results, rules.Change, rules.Summary, rules.StayLength)
    ):
        subject.note("if unknown", if_unknown, "protocol" if criterion.if_unknown else "default")
    return CriterionPlan(
        id=criterion.id, text=criterion.text, if_unknown=if_unknown, choices=tuple(subject.choices), **fields
    )


def settled(
    subject: Subject,
    rule: rules.Truth | rules.Value,
    grounding: Grounding,
    cohort: CohortPlan | None,
    needs_times: bool = False,
) -> dict[str, Any]:
    """The fields of a `RulePlan`: the rule with nothing left open, and the rows that it reads."""
    supplier = Supplier(subject, grounding, cohort.traits if cohort else {}, cohort.arms if cohort else ())
    planner = _Planner(subject, supplier, grounding, cohort)
    cautions.of_ages(subject, rule)
    rule = supplier.with_records(rule)
    rule = rewrite(rule, rules.Score, lambda score: scorable(subject, supplier, grounding, score))
    rule = rewrite(rule, rules.Exists, planner.by_coding)
    rule = rewrite(rule, rules.Events, planner.with_window)
    rule = rewrite(rule, rules.Events, planner.as_current_use)
    rule = rewrite(rule, rules.Count, planner.with_basis)
    rule = rewrite(rule, rules.DaysExposed, planner.clipped)
    rule = rewrite(rule, rules.StayLength, planner.with_end)
    rule = rewrite(rule, rules.Compare, planner.with_days_of_index_stay)
    rule = rewrite(rule, rules.Events, planner.with_days_of_stays)
    for kind in (rules.Results, rules.Change, rules.Compare):
        rule = rewrite(rule, kind, planner.with_units)
    timed = [*find(rule, rules.Events), *find(rule, rules.Change), *find(rule, rules.StayLength)]
    in_hours = [events_of(part)[0] for part in timed if uses_hours(part)]
    for events in in_hours:
        supplier.leave_out_dates(events)
    supplier.charting.read(rule, needs_times)
    supplies = supplier.supplies(rule)
    for events in in_hours:
        if "date" in [*(binding.clock for _, binding in supplier.chosen(events)), cohort.clock if cohort else None]:
            raise subject.block("hours", HOURS_ON_DATES)
    has_formula = any(scale.formula in OF_THE_KIDNEY for scale in find(supplies, Scale))
    needs_person = has_formula or any(find(rule, kind) for kind in (rules.Age, rules.Sex))
    needs_periods = find(rule, rules.Observed) or any(window.observed for window in find(rule, Window))
    return {
        "rule": rule,
        "unlinked_by_time": planner.links_by_time(rule),
        "supplies": supplies,
        "persons": supplier.of_kind("person", "age or sex") if needs_person else (),
        "periods": supplier.of_kind("observation_period", "observation periods") if needs_periods else (),
    }


def _look_backs(lengths: Sequence[Duration]) -> dict[str, Window]:
    return {
        f"in the {words.duration(one)} before time zero": Window(
            start=Bound(offset=-one, inclusive=True), end=BEFORE.end
        )
        for one in lengths
    }


def _in_hours(test: tuple[rules.Range, ...]) -> tuple[rules.Range, ...]:
    return rewrite(test, rules.Limit, lambda days: days.model_copy(update={"value": 24 * days.value}))


class _Planner:
    def __init__(self, subject: Subject, supplier: Supplier, grounding: Grounding, cohort: CohortPlan | None) -> None:
        self._subject, self._supplier, self._grounding = subject, supplier, grounding
        self._clock, self._arms = (cohort.clock, cohort.arms) if cohort else ("timestamp", ())
        self._design = cohort.time_zero if cohort else None

    def _has_caveat(self, events: rules.Events, caveat: str) -> bool:
        return any(caveat in binding.caveats for _, binding in self._supplier.chosen(events))

    def _coded_at_discharge(self, events: rules.Events) -> list[Concept]:
        alone = (events.model_copy(update={"concepts": (concept,)}) for concept in events.concepts)
        return [one.concepts[0] for one in alone if self._has_caveat(one, "coded_at_discharge")]

    def by_coding(self, exists: rules.Exists) -> rules.Exists | rules.AnyOf:
        """Diagnoses coded at discharge apart from the rest, so that a choice about them leaves the rest alone."""
        late = self._coded_at_discharge(exists.events)
        groups = (late, [concept for concept in exists.events.concepts if concept not in late])
        parts = [
            rules.Exists(events=exists.events.model_copy(update={"concepts": tuple(one)})) for one in groups if one
        ]
        return rules.AnyOf(rules=tuple(parts)) if len(parts) > 1 else exists

    def with_window(self, events: rules.Events) -> rules.Events:
        window = events.window or self._ask_window(events)
        if self._has_caveat(events, "coded_at_discharge"):
            if window.is_history:
                is_mixed = len(self._coded_at_discharge(events)) < len(events.concepts)
                options = (_EARLIER,) if is_mixed else (_EARLIER, _WITH_INDEX)
                if self._subject.choose("history", _WHY["history"], options, _EARLIER) == _WITH_INDEX:
                    window = window.model_copy(update={"stay": _ALSO})
            elif window.stay and (
                window.stay.encounter != "hospital" or (window.stay.relation == "during" and window.bounds)
            ):
                text = (
                    "This site codes diagnoses at discharge, so no record shows when in the admission one began. "
                    "Reword it."
                )
                raise self._subject.block("onset", text)
            elif self._begins_in_the_stay(window):
                is_mixed = len(self._coded_at_discharge(events)) < len(events.concepts)
                ways = {} if is_mixed else {_EARLIER: BEFORE, _WITH_INDEX: Window(end=BEFORE.end, stay=_ALSO)}
                ways[_AS_DATED] = window
                # A criterion that nobody meets shows in the attrition. Such a covariate would go unseen.
                default = _AS_DATED if self._subject.role == "Eligibility" else None
                window = ways[self._subject.choose(_IN_THE_STAY, _WHY[_IN_THE_STAY], list(ways), default)]
            elif window.bounds:
                self._subject.note("time of a diagnosis", "the admission's discharge", "skill")
        return events.model_copy(update={"window": window})

    def _begins_in_the_stay(self, window: Window) -> bool:
        if not (start := window.start) or window.stay:
            return False
        if start.anchor == "landmark_event":
            return isinstance(self._design, Landmark) and self._design.anchor.concepts[0].domain == "encounter"
        is_hours_ago = start.offset and start.offset.is_elapsed and start.offset.amount < 0
        return start.anchor in ("hospital", "icu") or bool(start.anchor == "time_zero" and is_hours_ago)

    def _ask_window(self, events: rules.Events) -> Window:
        name = events.name
        options = {"at any time before time zero": BEFORE, "on or before time zero": ON_OR_BEFORE}
        default = None
        if events.concepts[0].domain == "measurement":
            usual = self._subject.loop.propose(
                "Eligibility", LookBackTask(measurement=name), Duration, self._subject.thread()
            )
            lengths = [usual] if isinstance(usual, Duration) else []
            offered = _look_backs(lengths + [Duration(amount=days, unit="days") for days in (7, 30, 365)])
            options, default = offered | options, next(iter(offered)) if isinstance(usual, Duration) else None
        else:
            options |= _look_backs([Duration(amount=days, unit="days") for days in (30, 365)])
        why = f'It does not say when "{name}" counts. Choose a window, or reword it with your own.'
        return options[self._subject.choose("window", why, list(options), default, name)]

    def as_current_use(self, events: rules.Events) -> rules.Events:
        if not events.ongoing:
            return events
        if events.era or self._supplier.has_periods_of_use(events):
            self._subject.note("current use", "a record that has begun by time zero and not yet ended", "default")
            self._ask_if_study_drug(events)
            return events
        options = _look_backs([Duration(amount=days, unit="days") for days in (1, 7, 30, 90)])
        answer = self._subject.ask("current use", _WHY["current use"], list(options), open_to_agents=True)
        return events.model_copy(update={"ongoing": False, "window": options[answer or next(iter(options))]})

    def _ask_if_study_drug(self, events: rules.Events) -> None:
        used, studied = (
            {name for one in find(part, Concept) for name in self._grounding.ingredients.get(one.name, ())}
            for part in (events, self._arms)
        )
        if used & studied and not events.other_arm:
            why = (
                f"It includes {' and '.join(sorted(used & studied))}, and the order for the study treatment itself "
                "covers time zero. Name only the other drugs, or give a window before time zero."
            )
            self._subject.ask("current use of a study drug", why, (KEEP,))

    def with_end(self, length: rules.StayLength) -> rules.StayLength:
        if length.until:
            return length
        answer = self._subject.ask("length of stay", _WHY["length of stay"], (_SO_FAR, _WHOLE), open_to_agents=True)
        return length.model_copy(update={"until": "discharge" if answer == _WHOLE else "time_zero"})

    def with_days_of_index_stay(self, rule: rules.Compare) -> rules.Compare:
        length = rule.value
        if isinstance(length, rules.StayLength) and length.unit == "days" and self._are_elapsed(events_of(length)[0]):
            return rules.Compare(value=length.model_copy(update={"unit": "hours"}), test=_in_hours(rule.test))
        return rule

    def with_days_of_stays(self, events: rules.Events) -> rules.Events:
        if events.lasting and events.lasting.unit == "days" and self._are_elapsed(events):
            lasting = rules.Lasting(test=_in_hours(events.lasting.test), unit="hours")
            return events.model_copy(update={"lasting": lasting})
        return events

    def _are_elapsed(self, stays: rules.Events) -> bool:
        """Whether these stays' days are periods of 24 hours."""
        if "date" in [self._clock, *(binding.clock for _, binding in self._supplier.chosen(stays))]:
            return False
        topic = "days of a stay"
        return self._subject.ask(topic, _WHY[topic], (_CALENDAR, _ELAPSED), _CALENDAR, open_to_agents=True) == _ELAPSED

    def clipped(self, exposed: rules.DaysExposed) -> rules.DaysExposed:
        window = exposed.events.window
        if window and window.stay and window.stay.relation != "during":
            text = "Days are counted inside one stretch of time, not with or without a stay besides. Reword it."
            raise self._subject.block("days covered", text)
        if exposed.events.era:
            self._subject.note("days covered", "all those of an era, with its bridged gaps and grace", "default")
        return exposed

    def with_basis(self, count: rules.Count) -> rules.Count:
        if count.of:
            return count
        by_days = False
        if self._has_caveat(count.events, "repeats_doses"):
            by_days = self._subject.choose("dose count", _WHY["dose count"], (_DAYS, _MOMENTS), _DAYS) == _DAYS
        else:
            self._subject.note("count", _MOMENTS, "default")
        return count.model_copy(update={"of": "days" if by_days else "moments"})

    def with_units(self, rule: Any) -> Any:
        grounded = self._grounding.of(find(rule, Concept)[0]) if rules.takes_a_unit(rule) else None
        if grounded and grounded.is_coded:
            text = f"The results of {grounded.concept.name} are words, not numbers. Say positive or negative."
            raise self._subject.block("coded result", text)
        if not grounded or not grounded.scale or not grounded.scale.unit:
            return rule
        scale, name = grounded.scale, grounded.concept.name

        def with_unit(limit: rules.Limit) -> rules.Limit:
            if limit.unit:
                return limit
            # Where the usual units are all the same size, as mEq/L and mmol/L are for sodium, any will do.
            alike = len(scale.factors) > 1 and set(scale.factors.values()) == {1}
            why = f"The number for {name} has no unit, and the wrong one would move the threshold."
            unit = self._subject.choose(
                "unit",
                why,
                list(scale.factors),
                scale.unit if alike or scale.unit in _ONLY_UNITS else None,
                name,
            )
            return limit.model_copy(update={"unit": unit})

        # The events that lie near these results may have limits of their own.
        field = "by" if isinstance(rule, rules.Change) else "test"
        return rule.model_copy(update={field: rewrite(getattr(rule, field), rules.Limit, with_unit)})

    def links_by_time(self, rule: object) -> bool:
        for events in find(rule, rules.Events):
            stay = events.window.stay if events.window else None
            if (
                stay
                and not events.era
                and stay.encounter == "hospital"
                and any(one.unlinked_rows for one, _ in self._supplier.chosen(events))
            ):
                return self._subject.choose(UNLINKED, _WHY[UNLINKED], (_LEAVE_OUT, _BY_TIME)) == _BY_TIME
        return False
