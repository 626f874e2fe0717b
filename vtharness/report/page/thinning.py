"""A risk curve without the steps that count single patients."""

from itertools import accumulate, pairwise

from vtharness.contracts.estimates import ArmResult, Curve
from vtharness.report.page.counts import SMALL

_MORE_THAN_SMALL = SMALL + 1e-6


def thinned(result: ArmResult, decimals: int) -> Curve | None:
    """For straight lines between points that are more than 10 events apart. None if too few are left for a shape."""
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
    kept: list[int] = []
    for place in range(last):
        since = events[place] - (events[kept[-1]] if kept else 0)
        if min(since, events[last] - events[place]) > _MORE_THAN_SMALL:
            kept.append(place)
    if not kept and events[last] <= 2 * SMALL + 1:
        return None
    points: list[tuple[float, int | None]] = [(0.0, None)]
    for place in (*kept, last):
        # A sudden rise is not spread over the quiet days before it.
        if steps[place] > _MORE_THAN_SMALL and place and curve.days[place - 1] > points[-1][0]:
            points.append((curve.days[place - 1], points[-1][1]))
        points.append((curve.days[place], place))
    points += [(end, last)] * (end > curve.days[last])
    risk, lower, upper = (
        tuple(0.0 if place is None else round(values[place], decimals) for _, place in points)
        for values in (curve.risk, curve.lower, curve.upper)
    )
    return Curve(days=tuple(day for day, _ in points), risk=risk, lower=lower, upper=upper)
