"""Balance in thousands of generated covariates, with the definitions of Table 1 and no dense copy."""

import math

import numpy as np

from vtharness.contracts.estimates import GeneratedBalance, GeneratedRow, Pair
from vtharness.estimation.inputs import Flags, Floats, Sparse


class SparseBalance:
    """Its arrays have a row for each arm, the treated first, and a column for each covariate."""

    def __init__(self, covariates: Sparse, treated: Flags, weight: Floats | None) -> None:
        self._covariates, self._is_adjusted = covariates, weight is not None
        values, arms = covariates.values, np.array([treated, ~treated], dtype=np.float64)

        def sums(by: Floats, cells: Floats) -> Floats:
            return np.asarray(by @ type(values)((cells, values.indices, values.indptr), shape=values.shape))

        def among(by: Floats) -> tuple[Floats, Floats]:
            having = sums(by, np.ones(values.nnz))
            return having, np.where(covariates.measured, having, by.sum(axis=1, keepdims=True))

        self._binary = ~covariates.measured
        self._binary[values.indices[values.data != 1]] = False
        self._having, sizes = among(arms)
        with np.errstate(divide="ignore", invalid="ignore"):
            self._before = self._after = sums(arms, values.data) / sizes
            if weight is not None:
                self._after = sums(arms * weight, values.data) / among(arms * weight)[1]
            square = sums(arms, values.data**2) / sizes
            variance = square - self._before**2
            variance[variance <= 1e-12 * square] = 0
            variance *= np.where(self._binary, 1, sizes / np.maximum(sizes - 1, 1))
            spread = np.where(covariates.measured & (sizes.min(axis=0) < 2), np.nan, np.sqrt(variance.mean(axis=0)))
            self._differences = [
                np.where(np.isclose(ours, theirs, rtol=1e-12, atol=0), 0, (ours - theirs) / spread)
                for ours, theirs in (self._before, self._after)
            ]
        # A value that under two patients of an arm have has no difference. Having a value is a covariate of its own.
        self._remaining = np.nan_to_num(np.abs(self._differences[1]), nan=0, posinf=np.inf)

    @property
    def largest(self) -> float:
        return float(self._remaining.max(initial=0))

    def described(self, n_offered: int) -> GeneratedBalance:
        covariates = self._covariates
        before, after = (np.where(np.isnan(one), 0, one).tolist() for one in self._differences)
        having, means, adjusted = (one.T.tolist() for one in (self._having, self._before, self._after))

        def pair(cells: list[float]) -> Pair[float | None]:
            return Pair(treated=_short(cells[0]), comparator=_short(cells[1]))

        rows = (
            GeneratedRow(
                name=covariates.names[column],
                binary=bool(self._binary[column]),
                n_patients=Pair(treated=int(having[column][0]), comparator=int(having[column][1])),
                before=pair(means[column]),
                after=pair(adjusted[column]) if self._is_adjusted else None,
                smd_before=_short(before[column]),
                smd_after=_short(after[column]),
            )
            for column in np.argsort(-self._remaining.round(9), kind="stable").tolist()
        )
        counts = np.bincount(covariates.family, minlength=len(covariates.families)).tolist()
        return GeneratedBalance(
            by_family=dict(zip(covariates.families, counts, strict=True)),
            n_rare=n_offered - len(covariates.names),
            rows=tuple(rows),
        )


def _short(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None
