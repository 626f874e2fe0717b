"""The values of diagnostics that rest on counts shown as ranges."""

import math

from vtharness.contracts.estimates import Design, DiagnosticName
from vtharness.contracts.findings import Compared
from vtharness.report.page.counts import SMALL, Count, Guard, total


def detectable(one: Compared, events: Count) -> str | None:
    """The ratio is a function of the number of events, so it is given for both ends of that number's range."""
    value = one.power.diagnostic.value
    if value is None:
        return "cannot be computed" if events.is_exact else None
    if events.is_exact:
        return f"{value:.3g}"
    if events.may_be_small:
        return None
    ends = (value ** ((one.power.n_events / count) ** 0.5) for count in (events.high, events.low))
    return "–".join(dict.fromkeys(f"{end:.3g}" for end in ends))


def of_subgroup(
    one: Compared, design: Design, patients: list[Count], events: Count, arms: list[Count], guard: Guard
) -> dict[DiagnosticName, str | None]:
    """Those that failed. `patients` are the subgroup's and `arms` everyone's. None would give a count away."""
    values: dict[DiagnosticName, str | None] = {}
    for check in one.failed:
        shown = None
        if guard.conceals(*patients):
            pass
        elif check.value is None:
            shown = "cannot be computed"
        elif check.name == "minimum_detectable_ratio":
            shown = detectable(one, events)
        elif check.name == "balance":
            tenth = math.floor(10 * check.value) / 10
            shown = f"{tenth:.1f}–{tenth + 0.1:.1f}" if _has_rare_trait(design, guard) else f"{check.value:.3f}"
        elif check.name == "equipoise":
            everyone = total(patients)
            share = guard.ladder(everyone).band(round(check.value * everyone.middle)).percent(everyone)
            shown = share if guard.hides else f"{check.value:.1%}"
        # In a small arm, the size could say how few are outside the subgroup.
        elif not guard.hides or min(arm.low for arm in arms) > check.threshold + 2 * SMALL:
            shown = str(guard.ladder().band(round(check.value)))
        values[check.name] = shown
    return values


def _has_rare_trait(design: Design, guard: Guard) -> bool:
    pairs = [pair for row in design.balance for pair in (row.n_missing, row.n_true) if pair]
    sizes = dict(design.n_before)
    return bool(design.generated and guard.hides) or any(
        guard.is_small(n) or guard.is_small(sizes[arm] - n) for pair in pairs for arm, n in pair
    )
