"""The third role: which id is the patient, which rows count as treatment, and which time anchors."""

from vtharness.compiler.windows import coarsest
from vtharness.contracts.base import find
from vtharness.contracts.bindings import Binding
from vtharness.contracts.grounding import Grounding
from vtharness.contracts.plans import CohortPlan
from vtharness.contracts.protocol import Arm, AtEvent, Design, FirstUse
from vtharness.contracts.time import Window
from vtharness.roles import cautions
from vtharness.roles.ground import CLOCK, WITH_TIMES, uses_hours
from vtharness.roles.loop import KEEP, Subject
from vtharness.roles.mixed import AS_DATES, AT_MIDNIGHT, NO_HOUR, PARTIAL_DATES, why_dates_matter, why_hours_matter
from vtharness.roles.supplies import Supplier

_DROP_PERIOD = "drop the period"
_SHIFTED = "This site shifts each patient's dates, so a calendar period selects patients by chance, not by era."
_UNDATED = "This site's times are offsets with no calendar date, so no patient can be placed in a calendar period."
_HOURS = (
    "The protocol counts in hours or minutes, and this site's clock is the date. Its columns with a time of day "
    "may be empty or hold midnight."
)
HOURS_ON_DATES = "It counts in hours or minutes, but the source has only dates here. Reword it in days."


def choose_traits(subject: Subject, grounding: Grounding) -> dict[str, str]:
    """One option, for the whole study, wherever the site has alternatives."""
    options: dict[str, list[str]] = {}
    for binding in grounding.bindings.values():
        for topic, option in binding.traits.items():
            options.setdefault(topic, []).append(option)
    chosen = {}
    for topic, offered in options.items():
        if topic == CLOCK:
            chosen[topic] = subject.choose(topic, _HOURS + " Use them, or reword the protocol in days.", (WITH_TIMES,))
        elif topic == PARTIAL_DATES:
            chosen[topic] = subject.choose(topic, why_dates_matter(grounding), list(dict.fromkeys(offered)))
        elif topic == NO_HOUR:
            why, default = why_hours_matter(grounding)
            chosen[topic] = subject.choose(topic, why, (AT_MIDNIGHT, AS_DATES), default)
        elif len(set(offered)) > 1:
            why = f'This site has more than one "{topic}", and they can give different cohorts.'
            chosen[topic] = subject.choose(topic, why, list(dict.fromkeys(offered)))
    return chosen


def plan_cohort(subject: Subject, arms: tuple[Arm, ...], design: Design, grounding: Grounding) -> CohortPlan:
    of_zero = subject.regarding("time_zero", design.text)
    cautions.of_the_study(subject, grounding)
    traits = choose_traits(of_zero, grounding)
    supplier = Supplier(subject, grounding, traits)
    says_otherwise = {arm.events.records for arm in arms} - {(), ("given",)}
    arms = supplier.with_records(arms, None if says_otherwise else "given")
    of_anchor = Supplier(of_zero, grounding, traits)
    # What an event must make true is planned apart, once there is a cohort.
    apart = {"provided": design.provided} if isinstance(design, AtEvent) else {}
    design = of_anchor.with_records(design.model_copy(update=dict.fromkeys(apart)))
    supplies = supplier.supplies(arms) + of_anchor.supplies(design)
    anchor = None if isinstance(design, FirstUse) else design.anchor
    timing = [anchor] if anchor else [arm.events for arm in arms]
    timed = [one for events in timing for one in (of_anchor if anchor else supplier).chosen(events)]
    bindings = [binding for _, binding in timed]
    clock = coarsest([binding.clock for binding in bindings])
    treated = [binding for arm in arms for _, binding in supplier.chosen(arm.events)]
    if uses_hours(design) and coarsest([binding.clock for binding in bindings + treated]) == "date":
        raise of_zero.block("hours", HOURS_ON_DATES)
    if design.period and any("shifted_dates" in binding.caveats for binding in bindings):
        is_undated = any("no_calendar" in binding.caveats for binding in bindings)
        why, options = (_UNDATED, (_DROP_PERIOD,)) if is_undated else (_SHIFTED, (KEEP, _DROP_PERIOD))
        if of_zero.choose("calendar period", why, options) == _DROP_PERIOD:
            design = design.model_copy(update={"period": None})
    if isinstance(design, AtEvent):
        for events in (*timing, *(arm.events for arm in arms)) if design.same_encounter else ():
            of_anchor.check_encounters(events)
        if design.assigned and design.assigned.holds:
            _check_ends(of_zero, treated)
    if any(feed.scale and feed.scale.formula for one in supplies for feed in one.feeds):
        raise of_zero.block(
            "anchor", "A computed value cannot anchor time zero, because it needs the age at time zero."
        )
    is_proposed = any(one.binding in grounding.proposed for one, _ in timed)
    for topic, field in (("patient", "patient"), ("time", "time")):
        columns = (
            f"{binding.table}.{binding.fields[field]}"
            if binding.fields[field].isidentifier()
            else binding.fields[field]
            for binding in bindings
        )
        subject.note(topic, " and ".join(dict.fromkeys(columns)), "model" if is_proposed else "skill")
    needs_periods = (isinstance(design, FirstUse) and design.prior_observation) or any(
        getattr(one, "observed", False) for one in find((arms, design), Window)
    )
    return CohortPlan(
        arms=arms,
        time_zero=design.model_copy(update=apart),
        clock=clock,
        traits=traits,
        supplies=supplies,
        periods=of_anchor.of_kind("observation_period", "observation periods") if needs_periods else (),
        choices=tuple(subject.choices),
    )


def _check_ends(subject: Subject, treated: list[Binding]) -> None:
    if endless := [one.table for one in treated if "end" not in one.fields]:
        raise subject.block("end", f"The rows of {endless[0]} have no end. Assign arms by when use starts.")
    subject.note("a treatment with no end", "ends where it starts", "default")
