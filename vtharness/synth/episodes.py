"""Who the patients of one comparison are, when and how they are treated, and when they die."""

from dataclasses import dataclass

import numpy as np

from vtharness.synth.catalogue import (
    AGE_THRESHOLDS,
    ANALYTES,
    CONFOUNDING_TEST,
    DAY,
    ENROLMENT,
    HOUR,
    Comparison,
)
from vtharness.synth.draws import NEVER, Draws, Flags, Floats, Ints, minute_of

# The log hazard of death is linear in these three, and so are the log odds of each arm.
PER_YEAR_OF_AGE = 0.03
WITH_CONDITION = 0.7
PER_UNIT_OF_TEST = -0.8

YEAR = 365 * DAY


@dataclass(frozen=True)
class Episodes:
    """One entry per patient. Window edges are measured from the `pivot`: the first dose, its order or the landmark."""

    pivot: Ints
    delay: Ints  # from the landmark's anchor to the pivot, or 0 where the pivot is no landmark
    first_order: Ints
    first_dose: Ints
    arm: Ints
    used_before: Flags
    birth: Ints
    has_condition: Flags
    marker: Floats
    observed_from: Ints
    observed_to: Ints
    death: Ints

    def __len__(self) -> int:
        return len(self.pivot)


def draw_episodes(comparison: Comparison, size: int, draws: Draws) -> Episodes:
    pivot, birth = _pivots_and_births(size, draws)
    delay = np.zeros(size, np.int64)
    if landmark := comparison.landmark:
        delay = draws.sometimes(landmark.share, draws.among(landmark.delays, size), delay)
    first_order, first_dose = _first_order_and_dose(comparison, pivot, delay, draws)
    age = (pivot - birth) / (365.25 * DAY)
    has_condition = draws.chance(np.clip(age / 200, 0, 1), size)
    analyte = ANALYTES[CONFOUNDING_TEST]
    marker = np.round(analyte.median * np.exp(draws.random.normal(0, analyte.spread, size)), analyte.decimals)
    log_hazard = (
        PER_YEAR_OF_AGE * (age - 65)
        + WITH_CONDITION * (has_condition - 0.3)
        + PER_UNIT_OF_TEST * (marker - analyte.median)
    )
    leaning = np.outer(log_hazard, [arm.channelling for arm in comparison.arms])
    arm = np.argmax(leaning + draws.random.gumbel(size=leaning.shape), axis=1)
    hazard = comparison.yearly_hazard * np.exp(log_hazard) * np.array([a.hazard_ratio for a in comparison.arms])[arm]

    used_before = draws.chance(0.25 if comparison.setting == "clinic" and not comparison.landmark else 0.05, size)
    # Earlier use decides a washout only if too little observation precedes it to make it time zero itself.
    just_a_year = draws.chance(np.where(used_before, 0.7, 0.15), size)
    history = np.where(just_a_year, draws.among([364, 365, 365, 366], size), draws.between(120, 3000, size))
    observed_to = (pivot // DAY + draws.between(60, 3 * 365, size)) * DAY + DAY - 1
    death = _deaths(comparison, pivot, first_dose, hazard, draws)
    return Episodes(
        pivot=pivot,
        delay=delay,
        first_order=first_order,
        first_dose=first_dose,
        arm=arm,
        used_before=used_before,
        birth=birth,
        has_condition=has_condition,
        marker=marker,
        observed_from=pivot - history * DAY,
        observed_to=np.minimum(observed_to, death),
        death=np.where(death <= observed_to, death, NEVER),
    )


def _pivots_and_births(size: int, draws: Draws) -> tuple[Ints, Ints]:
    opens, closes = (minute_of(day) // DAY for day in ENROLMENT)
    day = draws.between(opens - 365, closes + 2 * 365, size)
    day = draws.sometimes(0.16, draws.among([opens - 1, opens, opens, closes, closes, closes + 1], size), day)
    threshold = draws.among(AGE_THRESHOLDS, size)
    age_in_days = (np.clip(draws.random.normal(66, 14, size), 15, 98) * 365.25).astype(np.int64)
    birthday = _years_earlier(day, threshold) + draws.among([-1, 0, 0, 1], size)
    birth = draws.sometimes(0.3, birthday, day - age_in_days)

    # Born on 29 February, and reaching a threshold on the day of treatment or the day after.
    leapling = draws.chance(0.04, size)
    leap_year = (draws.between(2015, 2021, size) - threshold) // 4 * 4
    birth = np.where(leapling, _first_of_march(leap_year) - 1, birth)
    day = np.where(leapling, _first_of_march(leap_year + threshold) - draws.between(0, 1, size), day)
    time_of_day = draws.sometimes(0.04, draws.among([0, DAY - 1], size), draws.between(0, DAY - 1, size))
    return day * DAY + time_of_day, birth * DAY


def _years_earlier(day: Ints, years: Ints) -> Ints:
    month = day.astype("datetime64[D]").astype("datetime64[M]")
    day_of_month = day - month.astype("datetime64[D]").astype(np.int64)
    earlier = (month.astype(np.int64) - 12 * years).astype("datetime64[M]")
    return earlier.astype("datetime64[D]").astype(np.int64) + day_of_month


def _first_of_march(year: Ints) -> Ints:
    return ((year - 1970) * 12 + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _first_order_and_dose(comparison: Comparison, pivot: Ints, delay: Ints, draws: Draws) -> tuple[Ints, Ints]:
    size = len(pivot)
    wait = draws.between(5, 2 * DAY if comparison.setting == "clinic" else 3 * HOUR, size)
    on_edge = draws.sometimes(0.25, 1, draws.among([-1, 0, 0], size) - delay)
    elsewhere = draws.sometimes(0.55, on_edge, draws.between(-delay, 0, size))
    dose = draws.sometimes(0.3, pivot + elsewhere * (delay > 0), pivot)
    dose = draws.sometimes(comparison.on_order, pivot + wait, dose)
    return dose - wait, dose


def _deaths(comparison: Comparison, pivot: Ints, first_dose: Ints, yearly_hazard: Floats, draws: Draws) -> Ints:
    death = first_dose + 1 + (draws.random.exponential(1 / yearly_hazard) * YEAR).astype(np.int64)
    if comparison.landmark is None:
        return death
    # The earliest deaths move onto the landmark. They stay the earliest, so hazard ratios hardly change.
    early = death < pivot + 0.06 / comparison.yearly_hazard * YEAR
    return np.where(early, np.maximum(pivot + draws.among([-1, 0, 0, 1, 1], len(pivot)), first_dose), death)
