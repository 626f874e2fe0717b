"""Grows a decision tree whose every test and leaf rests on enough patients. Libraries' trees count only rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from vtharness.catalog.privacy import SMALL
from vtharness.preparation.inferring_features import EMPTY, RARE, Amount, Choice, Codes, Feature, Mask, patients_of

Tests = dict[Feature, Mask]
"""The codes that each feature may have."""

_LEAST_GAIN = 4.0
"""In nats over all of a node's rows. Less is too often chance."""
_TRIES = 30
_BY_CHANCE = 0.001


@dataclass(frozen=True)
class Leaf:
    tests: Tests
    label: int
    rows: int
    right: int

    @property
    def confidence(self) -> float:
        return (self.right + 0.5) / (self.rows + 1)

    def holding(self, rows: Codes) -> Codes:
        for feature, allowed in self.tests.items():
            rows = rows[allowed[feature.codes[rows]]]
        return rows


class Tree:
    def __init__(self, features: Sequence[Feature], labels: Codes, patients: Codes, pure: float) -> None:
        """A node in which `pure` of the rows have one label is split no further."""
        self._features, self._labels, self._patients, self._pure = features, labels, patients, pure

    def leaves(self, rows: Codes) -> list[Leaf]:
        """No row is in two of them."""
        shares = {one: np.bincount(one.codes[rows], minlength=one.size) / len(rows) for one in self._features}
        found = []
        nodes: list[tuple[Codes, Tests]] = [(rows, {})]
        while nodes:
            rows, tests = nodes.pop()
            counts = np.bincount(self._labels[rows])
            if not self._are_many(rows):
                continue
            split = None if counts.max() >= self._pure * len(rows) else self._split(rows)
            if split:
                feature, yes = split
                for side in (yes, ~yes):
                    nodes.append((rows[side[feature.codes[rows]]], tests | {feature: side & tests.get(feature, True)}))
            elif leaf := self._leaf(rows, tests, int(counts.argmax()), shares):
                found.append(leaf)
        return found

    def _are_many(self, rows: Codes) -> bool:
        return len(rows) >= SMALL and len(np.unique(self._patients[rows])) >= SMALL

    def _split(self, rows: Codes) -> tuple[Feature, Mask] | None:
        candidates = sorted(self._candidates(rows), key=lambda one: -round(one[0], 6))
        for _, feature, code in candidates:
            steps = np.arange(feature.size)
            is_threshold = isinstance(feature, Amount) and code != EMPTY
            yes = (steps != EMPTY) & (steps <= code) if is_threshold else steps == code
            goes = yes[feature.codes[rows]]
            # A value rests on those who have it, but a threshold on those at both its sides.
            beyond = rows[feature.codes[rows] > code]
            if self._are_many(rows[goes]) and (not is_threshold or self._are_many(beyond)):
                return feature, yes
        return None

    def _candidates(self, rows: Codes) -> Iterator[tuple[float, Feature, int]]:
        _, labels = np.unique(self._labels[rows], return_inverse=True)
        whole = np.bincount(labels)
        for feature in self._features:
            codes = feature.codes[rows]
            present = np.flatnonzero(np.bincount(codes))
            if len(present) < 2:
                continue
            places = np.zeros(feature.size, np.intp)
            places[present] = np.arange(len(present))
            sides = np.bincount(places[codes] * len(whole) + labels, minlength=len(present) * len(whole))
            sides = sides.reshape(len(present), -1)
            if isinstance(feature, Amount):
                sides[present != EMPTY] = sides[present != EMPTY].cumsum(axis=0)
            gains = _disorder(whole) - _disorder(sides) - _disorder(whole - sides)
            gains[(sides.sum(axis=1) < SMALL) | ((present == RARE) & isinstance(feature, Choice))] = 0
            for place in np.argsort(-gains.round(6), kind="stable")[:_TRIES]:
                if gains[place] >= _LEAST_GAIN:
                    yield float(gains[place]), feature, int(present[place])

    def _leaf(self, rows: Codes, tests: Tests, label: int, shares: dict[Feature, NDArray[np.float64]]) -> Leaf | None:
        """It also asks for each value that all its label's rows share, so a test never seen is seldom taken for it."""
        own = rows[self._labels[rows] == label]
        if not self._are_many(own):
            return None
        holders = int(patients_of(np.zeros(len(own), np.intp), self._patients[own], 1)[0])
        for feature in (one for one in self._features if isinstance(one, Choice) and not one.is_of_form):
            code = feature.codes[own[0]]
            is_shared = code != RARE and (feature.codes[own] == code).all()
            if is_shared and shares[feature][code] ** holders < _BY_CHANCE:
                tests = tests | {feature: np.arange(feature.size) == code}
                rows = rows[feature.codes[rows] == code]
        return Leaf(tests, label, len(rows), len(own))


def _disorder(counts: Codes) -> NDArray[np.float64]:
    """Entropy times the number of rows."""
    total = counts.sum(axis=-1)
    return np.asarray(xlogy(total, total) - xlogy(counts, counts).sum(axis=-1), np.float64)
