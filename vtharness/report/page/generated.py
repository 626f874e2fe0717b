"""Generated covariates and the model that chose among them, as they may be shown.

They overlap in countless ways, so a page for sharing gives none of their counts, and names none that few patients have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vtharness.contracts.estimates import Design, GeneratedBalance, GeneratedRow, Lasso, Pair, Term
from vtharness.report.generated import n_over
from vtharness.report.page.counts import Guard

RARE = "a covariate that 10 patients or fewer have, or lack"

_LISTED = 15


@dataclass(frozen=True)
class Many:
    by_family: dict[str, int]
    n_covariates: int
    n_rare: int
    is_adjusted: bool
    n_over: tuple[int, int]
    """Before and after adjustment."""
    largest: list[GeneratedRow]
    points: list[tuple[float, float]]
    """The distinct pairs of absolute differences, rounded."""


@dataclass(frozen=True)
class Model:
    lasso: Lasso
    kept: list[Term]
    deciding: list[Term]


def many(found: GeneratedBalance, design: Design, guard: Guard) -> Many:
    everyone = design.n_before.treated + design.n_before.comparator

    def shown(row: GeneratedRow) -> GeneratedRow:
        having = row.n_patients.treated + row.n_patients.comparator
        name = RARE if guard.is_small(having) or guard.is_small(everyone - having) else row.name
        if not guard.hides:
            return row
        unsaid: dict[str, object] = {
            "n_patients": Pair(treated=0, comparator=0),
            "before": Pair(treated=None, comparator=None),
        }
        return row.model_copy(update=unsaid | {"name": name, "after": None})

    pairs = [(one.smd_before, one.smd_after) for one in found.rows]
    # Thousands of points that coincide would only make the page heavy.
    points = {(_rounded_up(a), _rounded_up(b)) for a, b in pairs if a is not None and b is not None}
    return Many(
        by_family=found.by_family,
        n_covariates=len(found.rows),
        n_rare=found.n_rare,
        is_adjusted=any(one.after for one in found.rows),
        n_over=(n_over([before for before, _ in pairs]), n_over([after for _, after in pairs])),
        largest=[shown(one) for one in found.rows[:_LISTED]],
        points=sorted(points),
    )


def _rounded_up(difference: float) -> float:
    """So that none which is over the limit seems within it."""
    return math.ceil(abs(difference) * 200) / 200


def model(found: Lasso, guard: Guard) -> Model:
    def shown(terms: Sequence[Term]) -> list[Term]:
        return [
            one.model_copy(update={"name": RARE}) if guard.is_small(one.n_patients) else one for one in terms[:_LISTED]
        ]

    return Model(found, shown(found.kept), shown(found.deciding))
