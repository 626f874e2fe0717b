"""Covariates as the terms of a model: filled in, expanded into splines, and standardised."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vtharness.contracts.estimates import Dropped
from vtharness.estimation.fitting import Fit
from vtharness.estimation.inputs import Covariate, Floats, Patients

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_CONSTANT = "It is the same for all patients in the model."
_COLLINEAR = "It adds nothing to the terms before it."


@dataclass(frozen=True)
class Terms:
    """`values` has a row per term: the intercept if any, then the covariates, then the treatment if any."""

    values: Floats
    covariates: dict[int, tuple[str, bool]]  # By row: the name, and whether it is binary.
    constant: tuple[str, ...]

    def dropped(self, fit: Fit) -> tuple[Dropped, ...]:
        collinear = [name for row, (name, _) in self.covariates.items() if not fit.identified[row]]
        return (
            *(Dropped(name=name, reason=_CONSTANT) for name in self.constant),
            *(Dropped(name=name, reason=_COLLINEAR) for name in collinear),
        )

    def unbounded(self, fit: Fit) -> dict[str, bool]:
        return dict(term for row, term in self.covariates.items() if fit.unbounded[row])


def model_terms(
    patients: Patients, *, intercept: bool = False, treatment: bool = False, splines: bool = False
) -> Terms:
    # Room for the most terms there can be. Rows that are never written take no memory.
    values = np.empty((len(patients.covariates) * len(_KNOTS) + 2, len(patients.treated)))
    values[0] = 1
    row, covariates, constant = int(intercept), {}, []
    for covariate in patients.covariates:
        for name, column, binary in _columns(covariate, splines):
            if np.ptp(column) <= 1e-12 * np.abs(column).max():
                constant.append(name)
                continue
            centred = (column - column.mean()) / np.ptp(column)
            values[row] = centred / np.sqrt(centred @ centred / len(centred))
            covariates[row] = (name, binary)
            row += 1
    if treatment:
        values[row] = patients.treated
    return Terms(values[: row + treatment], covariates, tuple(constant))


def _columns(covariate: Covariate, splines: bool) -> Iterator[tuple[str, Floats, bool]]:
    missing = np.isnan(covariate.values)
    if missing.all():
        yield covariate.name, np.zeros(len(missing)), covariate.binary
        return
    filled = known = covariate.values
    if missing.any():
        known = covariate.values[~missing]
        typical = float(known.mean() > 0.5) if covariate.binary else float(np.median(known))
        filled = np.where(missing, typical, covariate.values)
    yield covariate.name, filled, covariate.binary
    if splines and not covariate.binary:
        for number, column in enumerate(_spline(filled, np.unique(np.quantile(known, _KNOTS))), start=1):
            yield f"{covariate.name} (spline {number})", column, False
    if missing.any():
        yield f"{covariate.name} (missing)", missing.astype(float), True


def _spline(values: Floats, knots: Floats) -> list[Floats]:
    """The terms of a restricted cubic spline beyond the linear one. Fewer than three knots give none."""
    if len(knots) < 3:
        return []
    beyond = [np.maximum(values - knot, 0) / (knots[-1] - knots[0]) for knot in knots]
    cubes = [part * part * part for part in beyond]
    shares = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return [cube - share * cubes[-2] + (share - 1) * cubes[-1] for cube, share in zip(cubes, shares, strict=False)]
