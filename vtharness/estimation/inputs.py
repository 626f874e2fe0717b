"""The arrays that go in, one element per patient of a pair of arms, all in the same order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Covariate:
    """NaN is a missing value. A binary covariate is 0 or 1."""

    name: str
    values: Floats
    binary: bool


@dataclass(frozen=True)
class Patients:
    treated: Flags
    covariates: tuple[Covariate, ...] = ()


@dataclass(frozen=True)
class FollowUp:
    """One outcome, by intention to treat. Times are days from the risk start, and are read only where `at_risk`."""

    at_risk: Flags
    time: Floats
    event: Flags
    competing: Flags
    deviation: Floats | None = None  # NaN for a patient who kept to the strategy
    horizon: float | None = None


@dataclass(frozen=True)
class Weights:
    """What the design gave each patient."""

    propensity: Floats  # NaN where none was fitted
    weight: Floats  # 0 for a patient who is left out
    group: Ints  # the stratum or matched set; -1 for none
