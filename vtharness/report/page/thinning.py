"""A risk curve without the steps that count single patients."""

from vtharness.contracts.estimates import ArmResult, Curve
from vtharness.report.page.counts import SMALL


def thinned(result: ArmResult, decimals: int) -> Curve | None:
    """Keeps points that are more than 10 events apart. None if they are too few to show a shape."""
    curve = result.curve
    if not curve or not result.at_risk:
        return None

    def are_apart(earlier: int, later: int) -> bool:
        """An event adds at most one part in the number at risk, which is no less than on the next day counted."""
        day = curve.days[later]
        at_risk = next((one for one in result.at_risk if one.day >= day), result.at_risk[-1]).n_patients
        return (curve.risk[later] - curve.risk[earlier]) * at_risk > SMALL * (1 - curve.risk[later]) + 1e-6

    last = len(curve.days) - 1
    kept = [0]
    for place in range(1, last):
        if curve.days[place] <= result.at_risk[-1].day and are_apart(kept[-1], place):
            kept.append(place)
    if result.at_risk[-1].n_patients > SMALL:
        while kept[1:] and not are_apart(kept[-1], last):
            kept.pop()
        kept.append(last)
    if len(kept) < 3:
        return None
    # Events on day 0 may be few, so they are drawn with those that follow.
    risk, lower, upper = (
        (0.0, *(round(values[place], decimals) for place in kept[1:]))
        for values in (curve.risk, curve.lower, curve.upper)
    )
    return Curve(days=tuple(curve.days[place] for place in kept), risk=risk, lower=lower, upper=upper)
