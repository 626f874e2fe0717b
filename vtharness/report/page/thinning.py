"""A risk curve without the steps that count single patients."""

import math
from bisect import bisect_left
from itertools import accumulate, pairwise

from vtharness.contracts.estimates import ArmResult, Curve
from vtharness.report.page.counts import SMALL

_MORE_THAN_SMALL = SMALL + 1e-6


def thinned(result: ArmResult) -> Curve | None:
    """Each step is more than 10 events, and stands on the day of the middle one. None if they are too few."""
    curve = result.curve
    followed = [one for one in result.at_risk if one.n_patients > SMALL]
    if not curve or not followed:
        return None
    # Among 10 patients or fewer, every step is one patient's.
    end = curve.days[-1] if followed[-1] == result.at_risk[-1] else min(followed[-1].day, curve.days[-1])
    # An event adds at most one part in the number at risk, which is no less than on the next day that is counted.
    steps = [
        (risk - before) / (1 - before) * next((one for one in followed if one.day >= day), followed[-1]).n_patients
        if before < 1
        else 0
        for day, (before, risk) in zip(curve.days, pairwise([0, *curve.risk]), strict=True)
        if day <= end
    ]
    events = list(accumulate(steps))
    last = max((place for place, step in enumerate(steps) if step > 0), default=0)
    days, places, done = [0.0], [], 0.0
    for place in range(last + 1):
        if min(events[place] - done, math.inf if place == last else events[last] - events[place]) > _MORE_THAN_SMALL:
            days.append(curve.days[bisect_left(events, (done + events[place]) / 2)])
            places.append(place)
            done = events[place]
    if done <= 2 * SMALL:
        return None
    risk, lower, upper = (
        (0.0, *(values[place] for place in (*places, last))) for values in (curve.risk, curve.lower, curve.upper)
    )
    return Curve(days=(*days, end), risk=risk, lower=lower, upper=upper)


def rounded(curve: Curve, decimals: int) -> Curve:
    heights = {name: tuple(round(one, decimals) for one in getattr(curve, name)) for name in ("risk", "lower", "upper")}
    return curve.model_copy(update=heights)
