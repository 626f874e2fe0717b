"""Which days risks are taken, drawn and counted on."""

import math

import numpy as np

from vtharness.estimation.follow_up import Sample
from vtharness.estimation.inputs import Floats

_CALENDAR = (365, 730, 1825, 30, 60, 90, 180)
_DECIMAL = (1, 2, 5, 7, 3, 4, 1.5, 2.5, 6)


def last_well_followed(samples: list[Sample]) -> float:
    """The last round day on which a tenth of each arm is still followed: in years, months, days or tenths."""
    arms = [sample.time[arm] for sample in samples for arm in (sample.treated, ~sample.treated) if arm.any()]
    day = max(min((float(times[-math.ceil(len(times) / 10)]) for times in arms), default=0), 0)
    for unit, least in ((365, 730), (30, 60), (1, 1)):
        if day >= least:
            return day // unit * unit
    return math.floor(day * 10) / 10


def ticks(end: float) -> list[float]:
    """Five to seven round days from 0, which reach `end` if any do."""
    if end < 1e-3:
        return [0.0]
    power = math.floor(math.log10(end))
    steps = [*_CALENDAR, *(round(digit * 10.0**each, 9) for digit in _DECIMAL for each in (power, power - 1))]
    fitting = [step for step in steps if 4 <= round(end / step, 9) < 7]
    step = min(fitting, key=lambda step: (end > 4 and step % 1 > 0, round(end / step, 9) % 1 > 0.1))
    return [round(step * number, 9) for number in range(int(round(end / step, 9)) + 1)]


def grid(event_times: Floats, end: float, most: int) -> Floats:
    """From 0 to `end`: each event time if they are few enough, and otherwise equal steps."""
    exact = np.unique(np.r_[0.0, event_times[event_times <= end], end])
    return exact if len(exact) <= most else np.linspace(0, end, most)
