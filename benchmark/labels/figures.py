"""Shares with their intervals, and tables of them."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest

_RESAMPLES = 2000


def share(part: int, whole: int) -> str:
    """With Wilson's 95% interval."""
    if not whole:
        return "-"
    low, high = binomtest(int(part), int(whole)).proportion_ci(method="wilson")
    return f"{part:,}/{whole:,} = {part / whole:.2%} ({low:.2%} to {high:.2%})"


def share_by_patient(parts: Sequence[int], wholes: Sequence[int]) -> str:
    """A patient's rows err together, so patients are resampled. That is too narrow for few errors, so Wilson's
    interval widens it."""
    part, whole = np.asarray(parts), np.asarray(wholes)
    if not whole.sum():
        return "-"
    drawn = np.random.default_rng(0).integers(len(whole), size=(_RESAMPLES, len(whole)))
    drawn = drawn[whole[drawn].sum(axis=1) > 0]
    low, high = np.quantile(part[drawn].sum(axis=1) / whole[drawn].sum(axis=1), (0.025, 0.975))
    wilson = binomtest(int(part.sum()), int(whole.sum())).proportion_ci(method="wilson")
    interval = f"{min(low, wilson.low):.2%} to {max(high, wilson.high):.2%}"
    return f"{part.sum():,}/{whole.sum():,} = {part.sum() / whole.sum():.2%} ({interval})"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
