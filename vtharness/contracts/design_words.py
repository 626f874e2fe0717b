"""Time zero in plain language."""

from vtharness.contracts.protocol import AtEvent, Design, Landmark, Period
from vtharness.contracts.words import duration, rule, subject, window


def period_of(period: Period | None) -> str:
    ends = (
        [f"on or {side} {day}" for side, day in (("after", period.first), ("before", period.last)) if day]
        if period
        else []
    )
    return " and ".join(ends)


def time_zero(design: Design) -> str:
    period = period_of(design.period)
    if isinstance(design, AtEvent):
        return _at_event(design)
    if isinstance(design, Landmark):
        return (
            f"{duration(design.after)} after the patient's first "
            f"{subject(design.anchor)}{f', which must be {period}' * bool(period)}. "
            "The arm is the one with an event from then to time zero, both included. "
            "Patients in no arm or in two, or known to have died by time zero, are left out; discharged patients stay."
        )
    if design.washout:
        conditions = [f"is {period}"] * bool(period) + [
            f"has no event of any arm in the {duration(design.washout)} before it"
        ]
        conditions += (
            [f"has {duration(design.prior_observation)} of prior observation"] if design.prior_observation else []
        )
        first = f"the patient's earliest event of any arm that {' and '.join(conditions)}"
    else:
        first = f"the patient's first ever event of any arm{f', which must be {period}' * bool(period)}"
    return (
        f"{first}. That event's arm is the patient's. Two arms "
        f"{'on that day' if design.tie == 'day' else 'at that moment'} leave the patient out."
    )


def _at_event(design: AtEvent) -> str:
    event = f"event of [{subject(design.anchor)}]" if design.anchor else "event of any arm"
    conditions = [f"is {period_of(design.period)}"] * bool(design.period) + ["has exactly one arm"]
    conditions += [f"as time zero makes this true: [{rule(design.provided)}]"] if design.provided else []
    qualifies = " and ".join(conditions)
    chosen = {
        "first_ever": f"the patient's first ever {event}. The patient is left out unless it {qualifies}.",
        "first_qualifying": f"the patient's earliest {event} that {qualifies}.",
        "first_eligible": (
            f"the patient's earliest {event} that {qualifies}, and at which every criterion passes. "
            "If they pass at none, it is the earliest of those, and the patient is not eligible."
        ),
    }[design.which]
    if not design.anchor:
        return f"{chosen} That event's arm is the patient's."
    places = [window(design.assigned)] if design.assigned else []
    places += ["in the same encounter"] * design.same_encounter
    return f"{chosen} The arm is the one with an event {', '.join(places)}."
