"""Weighted Aalen-Johansen risk, which is Kaplan-Meier's when nothing competes, with infinitesimal-jackknife errors."""

import numpy as np

from vtharness.estimation.follow_up import CENSORED, EVENT, Spells
from vtharness.estimation.inputs import Floats, Ints
from vtharness.estimation.measures import Risks


def incidence(spells: Spells, cluster: Ints, days: Floats, cause: int = EVENT) -> Risks:
    """Of one arm. `cluster` is given for each patient of the pair."""
    ends, ours, weight = spells.ending != CENSORED, spells.ending == cause, spells.weight
    times = np.unique(spells.stop[ends])
    enters, leaves = np.searchsorted(times, spells.start, "right"), np.searchsorted(times, spells.stop, "right")

    def by_time(place: Ints, values: Floats) -> Floats:
        return np.asarray(np.bincount(place, values, len(times) + 1), dtype=np.float64)

    def at_risk(values: Floats) -> Floats:
        return np.cumsum((by_time(leaves, values) - by_time(enters, values))[::-1])[::-1][1:]

    total, ones = at_risk(weight), np.ones(len(weight))
    anyone_left = at_risk(ones) > by_time(leaves, ones * ends)[1:]
    hazard = by_time(leaves, weight * ours)[1:] / total
    surviving = np.where(anyone_left, np.maximum(1 - by_time(leaves, weight * ends)[1:] / total, 0), 0)
    alive_before = np.r_[1, np.cumprod(surviving)][:-1]
    risk = np.cumsum(alive_before * hazard)

    # A spell's influence on the risk at t is a(t) - risk(t) b(t). Each of a and b is a jump where the spell ends in
    # an event, less a sum over the times at risk that is the same for all. Place 0 is before the first event.
    b_jump = np.divide(1, total * surviving, out=np.zeros(len(times)), where=surviving > 0)
    a_sum = np.r_[0, np.cumsum(alive_before * hazard / total + risk * b_jump * (1 - surviving))]
    b_sum = np.r_[0, np.cumsum(b_jump * (1 - surviving))]
    own_jump, risk, b_jump = np.r_[0, alive_before / total], np.r_[0, risk], np.r_[0, b_jump]
    b_end = ends * b_jump[leaves]
    a_end = ours * own_jump[leaves] + risk[leaves] * b_end

    # So each cluster needs three numbers, which change only when one of its spells opens or closes.
    units, unit = np.unique(cluster[spells.patient], return_inverse=True)
    places = np.searchsorted(times, days, "right")
    opening, closing = (_by_day(np.searchsorted(places, place), len(days)) for place in (enters, leaves))
    state = np.zeros((3, len(units)))
    errors, influence = np.zeros(len(days)), np.zeros(len(units))
    for day, (place, opened, closed) in enumerate(zip(places, opening, closing, strict=True)):
        gains = (a_sum[enters[opened]], b_sum[enters[opened]], 1)
        losses = (a_end[closed] - a_sum[leaves[closed]], b_end[closed] - b_sum[leaves[closed]], -1)
        for part, gain, loss in zip(state, gains, losses, strict=True):
            np.add.at(part, unit[opened], weight[opened] * gain)
            np.add.at(part, unit[closed], weight[closed] * loss)
        influence = np.array([1, -risk[place], risk[place] * b_sum[place] - a_sum[place]]) @ state
        errors[day] = np.sqrt(influence @ influence)
    everyone = np.zeros(len(cluster))
    everyone[units] = influence
    return Risks(days, np.minimum(risk[places], 1), errors, everyone)


def _by_day(day: Ints, n_days: int) -> list[Ints]:
    """The rows of each day. Rows after the last day are in none."""
    order = np.argsort(day.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(day, minlength=n_days))[:n_days])[:n_days]
