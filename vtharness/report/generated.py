"""Generated covariates and the model that chose among them, for a terminal."""

from collections.abc import Sequence

from vtharness.contracts.estimates import Design, GeneratedBalance, Lasso, Term
from vtharness.report.text import counted, wrapped

LIMIT = 0.1
DECIDING = "These nearly decide the arm, and may be part of the treatment. If so, leave them out"

_LISTED = 10


def n_over(differences: Sequence[float | None]) -> int:
    """None stands for one that is infinite."""
    return sum(one is None or abs(one) > LIMIT for one in differences)


def signed(value: float | None) -> str:
    return "infinite" if value is None else f"{value:+z.3f}"


def described(design: Design) -> list[str]:
    return [*(_balance(design.generated) if design.generated else ()), *(_model(design.lasso) if design.lasso else ())]


def _balance(found: GeneratedBalance) -> list[str]:
    rows, is_adjusted = found.rows, any(one.after for one in found.rows)
    made = f"{counted(len(rows), 'generated covariate')}, and {found.n_rare:,} more that are too rare."
    lines = [wrapped(made, 2)]
    if empty := [name for name, count in found.by_family.items() if not count]:
        lines.append(wrapped("; ".join(empty), 2, "None of: "))
    over = f"{n_over([one.smd_before for one in rows]):,}"
    over += f" before adjustment, and {n_over([one.smd_after for one in rows]):,} after" * is_adjusted
    lines.append(wrapped(f"Standardised differences over {LIMIT}: {over}. The largest:", 2))
    for one in rows[:_LISTED]:
        lead = signed(one.smd_before) + f" to {signed(one.smd_after)}" * is_adjusted
        lines.append(wrapped(one.name, 4, f"{lead}  "))
    return lines


def _model(found: Lasso) -> list[str]:
    def listed(terms: Sequence[Term]) -> list[str]:
        return [wrapped(one.name, 4, f"{signed(one.value)}  ") for one in terms[:_LISTED]]

    kept = f"The propensity model kept {len(found.kept):,} of {counted(found.n_offered, 'distinct term')}"
    penalty = f"with an L1 penalty of {found.penalty:.3g} from {found.folds}-fold cross-validation."
    lines = [wrapped(f"{kept}, {penalty}" + " The largest coefficients:" * bool(found.kept), 2), *listed(found.kept)]
    if found.deciding:
        lines += [wrapped(f"{DECIDING}. Correlations with the arm:", 2, "WARNING: "), *listed(found.deciding)]
    return lines
