"""Learns rules that fill a missing label from the rest of its row, and keeps those that hold for other patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, TypeAdapter, ValidationError
from scipy.special import betaincinv

from vtharness.catalog.privacy import SMALL, is_personal, may_show
from vtharness.contracts.errors import InputError
from vtharness.contracts.inference import Inferred
from vtharness.preparation.inferring_columns import objection
from vtharness.preparation.inferring_features import (
    EMPTY,
    RARE,
    Amount,
    Cells,
    Choice,
    Codes,
    Feature,
    of_times,
    of_values,
)
from vtharness.preparation.inferring_tree import Leaf, Tree
from vtharness.sources.engine import Column

FOR_MEASUREMENTS, FOR_CLASSES = 0.998, 0.92

_Accuracy = Annotated[float, Field(gt=0.5, lt=1)]

_FOLDS = 5
_MOST_CLASSES = 12
_DOUBT = 0.2
"""The chance that accuracy is under the bound that is held against the aim."""
_WORST_RULE = 3
"""How many times the allowed share of errors a single rule may have, so that good rules cannot carry a bad one."""
_BY_CHANCE = 0.05


class HeldOut(NamedTuple):
    """Labelled rows, each judged by rules that were learned without its patient."""

    rows: int
    answered: int
    right: int


@dataclass(frozen=True)
class Learned:
    rules: tuple[Inferred, ...]
    held_out: HeldOut
    aim: float
    used: tuple[str, ...]
    unused: dict[str, str]
    """The columns that were ruled out, with why."""

    @property
    def accuracy(self) -> float:
        return self.held_out.right / self.held_out.answered

    @property
    def answered(self) -> float:
        return self.held_out.answered / self.held_out.rows


def learn(
    rows: pa.Table,
    target: str,
    patient: str | None,
    *,
    accuracy: float | None = None,
    columns: Sequence[str] | None = None,
) -> Learned:
    """`rows` has rows with and without the label, in any order. With no `accuracy`, a few labels count as classes."""
    _check(rows, target, patient, columns or ())
    has_label = pc.fill_null(pc.not_equal(pc.utf8_trim_whitespace(rows[target].cast(pa.string())), ""), False)
    labelled, unlabelled = (
        rows.filter(pc.and_(has_label, pc.is_valid(rows[patient]))),
        rows.filter(pc.invert(has_label)),
    )
    labels, patients = Cells.of(target, labelled[target]), Cells.of("", labelled[patient]).places
    if len(np.unique(patients)) < 2 * SMALL:
        raise InputError(f"Fewer than {2 * SMALL} patients have a value of {target}, which is too few to learn from.")
    names = labels.texts.to_pylist()
    aim = accuracy or (FOR_CLASSES if len(names) - 1 <= _MOST_CLASSES else FOR_MEASUREMENTS)
    offered = sorted(set(columns or rows.column_names) - {target, patient})
    features, unused = _features(offered, labelled, unlabelled, labels.places, patients)
    tree = Tree(features, labels.places, patients, pure=1 - (1 - aim) / 4)

    def grow(among: Codes) -> list[Leaf]:
        return [
            leaf
            for leaf in tree.leaves(among)
            if leaf.tests and not _is_bad(leaf, aim) and may_show(names[leaf.label], is_code=True)
        ]

    trials = []
    for fold in range(_FOLDS):
        held = np.flatnonzero(patients % _FOLDS == fold)
        for leaf in grow(np.flatnonzero(patients % _FOLDS != fold)):
            truths = labels.places[leaf.holding(held)]
            trials.append((leaf.confidence, len(truths), int(np.count_nonzero(truths == leaf.label))))
    least, held_out = _calibrated(trials, aim, len(patients))
    leaves = [leaf for leaf in grow(np.arange(len(patients))) if leaf.confidence >= least]
    if not leaves:
        ruled_out = "".join(f" {name} {why}." for name, why in unused.items())
        raise InputError(
            f"The other columns do not tell {target} with {aim:.1%} accuracy for patients that were held out, "
            f"so nothing is inferred.{ruled_out}"
        )
    leaves.sort(key=lambda leaf: (names[leaf.label], -leaf.rows))
    rules = tuple(Inferred(when=_condition(leaf), then=names[leaf.label]) for leaf in leaves)
    used = sorted({name for leaf in leaves for feature in leaf.tests for name in feature.columns})
    return Learned(rules, held_out, aim, tuple(used), unused)


def wanted_accuracy(given: object) -> float | None:
    """From a step as a person wrote it."""
    try:
        return TypeAdapter(_Accuracy).validate_python(given) if given is not None else None
    except ValidationError:
        raise InputError(f"`accuracy` must be a number above 0.5 and below 1, and {given} is not.") from None


def _check(rows: pa.Table, target: str, patient: str | None, columns: Sequence[str]) -> None:
    if not patient:
        raise InputError(f"To infer {target}, name the column of the patient: rules are tested on other patients.")
    if absent := [name for name in (target, patient, *columns) if name not in rows.column_names]:
        raise InputError(f"The table has no column {absent[0]}.")
    if target == patient or is_personal(Column(target, "")):
        raise InputError(f"{target} may hold dates, people or free text, which cannot be inferred.")


def _features(
    names: Sequence[str], labelled: pa.Table, unlabelled: pa.Table, labels: Codes, patients: Codes
) -> tuple[list[Feature], dict[str, str]]:
    features, times, unused = [], [], {}
    for name in names:
        cells = Cells.of(name, labelled[name])
        if why := objection(cells, labels, patients, Cells.of(name, unlabelled[name]).places != EMPTY):
            unused[name] = why
        elif cells.is_time:
            times.append(cells)
        else:
            features += of_values(cells, patients)
    # Of tests that gain the same, the first is taken, and a value reads better than a threshold.
    return sorted([*features, *of_times(times)], key=lambda one: isinstance(one, Amount)), unused


def _is_bad(leaf: Leaf, aim: float) -> bool:
    """It errs more than chance explains. One stray row among a hundred is not enough to tell."""
    wrong = leaf.rows - leaf.right
    return bool(wrong and betaincinv(wrong, leaf.right + 1, _BY_CHANCE) > _WORST_RULE * (1 - aim))


def _calibrated(trials: list[tuple[float, int, int]], aim: float, rows: int) -> tuple[float, HeldOut]:
    """The least confidence at which the held-out answers still meet the aim. With too few to bound it, none may err."""
    best = (np.inf, HeldOut(rows, 0, 0))
    answered = right = 0
    for least in sorted({confidence for confidence, _, _ in trials}, reverse=True):
        answered += sum(one[1] for one in trials if one[0] == least)
        right += sum(one[2] for one in trials if one[0] == least)
        if right >= SMALL and (right == answered or betaincinv(right, answered - right + 1, _DOUBT) >= aim):
            best = (least, HeldOut(rows, answered, right))
    return best


def _condition(leaf: Leaf) -> str:
    """A column that must have one value needs no other test."""
    settled = {
        feature.cell: feature
        for feature, allowed in leaf.tests.items()
        if isinstance(feature, Choice) and not allowed[RARE]
    }
    tests = [
        (feature.cell not in settled, feature.sql(allowed))
        for feature, allowed in leaf.tests.items()
        if settled.get(feature.cell, feature) is feature
    ]
    return " AND ".join(sql for _, sql in sorted(tests))
