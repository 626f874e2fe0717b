"""The arrays that go in, one element per patient of a pair of arms, all in the same order."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vtharness.contracts.errors import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]

_LARGEST = 1e100  # Its square, summed over a cohort, is still a number.


@dataclass(frozen=True)
class Covariate:
    """NaN is a missing value. A binary covariate is 0 or 1."""

    name: str
    values: Floats
    binary: bool

    def __post_init__(self) -> None:
        if (np.abs(self.values) > _LARGEST).any():
            raise InputError(f"The covariate {self.name} has an infinite or impossibly large value.")
        if self.binary and not (np.isnan(self.values) | (self.values == 0) | (self.values == 1)).all():
            raise InputError(f"The binary covariate {self.name} has a value other than 0 and 1.")


@dataclass(frozen=True)
class Sparse:
    """Generated covariates, a column each. A cell that is not stored is 0, or in a `measured` column is missing."""

    values: Any  # A SciPy CSR array with sorted indices.
    names: tuple[str, ...]
    family: Ints  # Each column's place in `families`.
    families: tuple[str, ...]
    measured: Flags
    rarest: float = 0  # The least share of patients that must have a covariate.

    def common(self) -> "Sparse":
        counts = np.bincount(self.values.indices, minlength=len(self.names))
        kept = np.flatnonzero(counts >= max(self.rarest * self.values.shape[0], 1))
        names = tuple(self.names[column] for column in kept)
        return replace(
            self, values=self.values[:, kept], names=names, family=self.family[kept], measured=self.measured[kept]
        )

    def fingerprints(self) -> Floats:
        """A number for each row that only its cells decide."""
        stored = self.values.copy()
        stored.data = stored.data + np.pi
        return np.asarray(stored @ np.random.default_rng(0).random(len(self.names)))


@dataclass(frozen=True)
class Patients:
    treated: Flags
    covariates: tuple[Covariate, ...] = ()
    generated: Sparse | None = None

    def __post_init__(self) -> None:
        _require_flags(treated=self.treated)
        require_length(len(self.treated), {covariate.name: covariate.values for covariate in self.covariates})

    def take(self, rows: Ints | Flags) -> "Patients":
        covariates = tuple(replace(each, values=each.values[rows]) for each in self.covariates)
        generated = self.generated and replace(self.generated, values=self.generated.values[rows])
        return Patients(self.treated[rows], covariates, generated)

    @property
    def has_covariates(self) -> bool:
        return bool(self.covariates or self.generated)

    def content_order(self, *further: Floats) -> Ints:
        """An order of the rows that their values decide, so that not even rounding error depends on the order given.

        A last digit can decide a match, and a nearly separated model magnifies it. A hash sorts faster than columns.
        """
        key = self.treated.astype(np.uint64)
        generated = [self.generated.fingerprints()] if self.generated else []
        for values in (*(covariate.values for covariate in self.covariates), *generated, *further):
            key = key * np.uint64(0x9E3779B97F4A7C15) + values.astype(np.float64, copy=False).view(np.uint64)
            key ^= key >> np.uint64(31)
        return np.argsort(key)


@dataclass(frozen=True)
class FollowUp:
    """One outcome, by intention to treat. Times are days from time zero, and are read only where `at_risk`."""

    at_risk: Flags
    time: Floats
    event: Flags
    competing: Flags
    deviation: Floats | None = None  # NaN for a patient who kept to the strategy
    horizon: float | None = None
    # Followed with no event to a horizon of their own, such as six calendar months. `horizon` is then the longest.
    completed: Flags | None = None
    start: float = 0  # The days before risk starts, which are nobody's time at risk

    def __post_init__(self) -> None:
        _require_flags(at_risk=self.at_risk, event=self.event, competing=self.competing)
        require_length(len(self.at_risk), {"time": self.time, "event": self.event, "competing": self.competing})
        if self.deviation is not None:
            require_length(len(self.at_risk), {"deviation": self.deviation})
        if self.completed is not None:
            _require_flags(completed=self.completed)
            require_length(len(self.at_risk), {"completed": self.completed})
        if not (np.isfinite(self.time) & (self.time >= 0))[self.at_risk].all():
            raise InputError("A patient at risk has a follow-up time that is missing, infinite or negative.")
        if self.horizon is not None and not 0 <= self.horizon < np.inf:
            raise InputError(f"The horizon must be a number of days from 0 up, not {self.horizon}.")


@dataclass(frozen=True)
class Weights:
    """What the design gave each patient."""

    propensity: Floats  # NaN where none was fitted
    weight: Floats  # 0 for a patient who is left out
    group: Ints  # the stratum or matched set; -1 for none


def require_length(n_patients: int, arrays: Mapping[str, Sized]) -> None:
    for name, values in arrays.items():
        if len(values) != n_patients:
            raise InputError(f"There are {n_patients} patients, but {len(values)} values of {name}.")


def _require_flags(**arrays: Flags) -> None:
    # Zeros and ones would be taken for row numbers, with no error.
    for name, values in arrays.items():
        if values.dtype != np.bool_:
            raise InputError(f"{name} must be true or false, not {values.dtype}.")
