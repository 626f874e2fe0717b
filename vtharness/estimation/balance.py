"""Table 1: each covariate by arm, before and after adjustment."""

import math

import numpy as np

from vtharness.contracts.estimates import Balance, Moments, Pair
from vtharness.estimation.inputs import Covariate, Flags, Floats

_Arms = list[Moments | None]


def count(flags: Flags, treated: Flags) -> Pair[int]:
    return Pair(treated=int(np.count_nonzero(flags & treated)), comparator=int(np.count_nonzero(flags & ~treated)))


def table_one(
    covariates: tuple[Covariate, ...], treated: Flags, weight: Floats | None
) -> tuple[tuple[Balance, ...], float]:
    """The rows, and the largest standardised difference that remains. It is infinite if the arms share no value."""
    arms = [np.flatnonzero(treated), np.flatnonzero(~treated)]
    equal = [np.ones(len(arm)) for arm in arms]
    weights = equal if weight is None else [weight[arm] for arm in arms]

    def compare(values: Floats, binary: bool) -> tuple[_Arms, _Arms, float, float]:
        split = [values[arm] for arm in arms]
        before, after = (
            [_moments(part, each, binary) for part, each in zip(split, weighting, strict=True)]
            for weighting in (equal, weights)
        )
        return before, after, _difference(before, before), _difference(after, before)

    rows, remaining = [], [0.0]
    for covariate in covariates:
        missing = np.isnan(covariate.values)
        before, after, smd_before, smd_after = compare(covariate.values, covariate.binary)
        gap_before, gap_after = compare(missing.astype(float), True)[2:] if missing.any() else (math.nan, math.nan)
        remaining += [smd_after, gap_after]
        rows.append(
            Balance(
                name=covariate.name,
                binary=covariate.binary,
                n_missing=count(missing, treated),
                n_true=count(covariate.values == 1, treated) if covariate.binary else None,
                before=Pair(treated=before[0], comparator=before[1]),
                after=None if weight is None else Pair(treated=after[0], comparator=after[1]),
                smd_before=_finite(smd_before),
                smd_after=None if weight is None else _finite(smd_after),
                missing_smd_before=_finite(gap_before),
                missing_smd_after=None if weight is None else _finite(gap_after),
            )
        )
    return tuple(rows), float(np.nanmax(np.abs(remaining)))


def _moments(values: Floats, weight: Floats, binary: bool) -> Moments | None:
    counted = ~np.isnan(values) & (weight > 0)
    if not counted.all():
        values, weight = values[counted], weight[counted]
    if not len(values):
        return None
    if not np.ptp(values):
        return Moments(mean=float(values[0]), sd=0)
    share = weight / weight.sum()
    mean = float(share @ values)
    variance = float(share @ np.square(values - mean))
    # With equal weights, the divisor is that of the sample variance.
    return Moments(mean=mean, sd=math.sqrt(variance if binary else variance / max(1 - float(share @ share), 1e-12)))


def _difference(means: _Arms, spreads: _Arms) -> float:
    """In units of the unadjusted spread, so that only a change in the means can shrink it."""
    if not (means[0] and means[1] and spreads[0] and spreads[1]):
        return math.nan
    gap, spread = means[0].mean - means[1].mean, math.hypot(spreads[0].sd, spreads[1].sd) / math.sqrt(2)
    if not spread:
        return math.inf if gap else 0.0
    return gap / spread


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
