"""Which columns an inference must not use, and why."""

import re

import numpy as np

from vtharness.catalog.privacy import is_personal
from vtharness.preparation.inferring_features import EMPTY, Cells, Codes, Mask, patients_of
from vtharness.sources.engine import Column

_ID = re.compile(r"(?<!flu)(?<!val)(?<!ac)id$|(?:^|[\W_])(?:key|sk|no|nr|num|number|csn|mrn|accession)$")
_TRAIT = re.compile(r"(?:^|[\W_])(?:race|sex)|ethnic|religio|language|marital|gender|nationalit")
_NAMING = re.compile(r"code|_cd$|type|class|name|label|desc|item|test|loinc|concept")
_OF_THE_RESULT = re.compile(r"unit|uom|range|ref|normal|low|high|upper|limit")
_NEARLY_ALL = 0.99
_FEW_VALUES, _WORDY, _LONG_NUMBER = 12, 7, 1e6


def objection(cells: Cells, labels: Codes, patients: Codes, filled_without_label: Mask) -> str | None:
    """`cells`, `labels` and `patients` are of the labelled rows."""
    is_filled = cells.places != EMPTY
    if not is_filled.any():
        return "is empty in the labelled rows"
    if len(filled_without_label) and filled_without_label.mean() < (1 - _NEARLY_ALL) * is_filled.mean():
        return "is empty whenever the label is"
    if cells.is_time:
        return "is a date of birth" if re.search("birth|born|dob", cells.name) else None
    if _TRAIT.search(cells.name):
        return "is a personal trait"
    if _restates(cells, labels):
        return "restates the label"
    numbers = cells.numbers()
    is_number = ~np.isnan(numbers)
    if _ID.search(cells.name) or (is_number.any() and np.median(np.abs(numbers[is_number])) >= _LONG_NUMBER):
        return "is an identifier"
    if is_personal(Column(cells.name, "")):
        return "may hold dates, people or free text"
    texts = cells.texts.to_pylist()
    if np.array([len(text.split()) for text in texts])[cells.places[is_filled]].mean() > _WORDY:
        return "is free text"
    pairs = patients_of(cells.places[is_filled], patients[is_filled], len(texts))
    has_one_each = pairs.sum() < 1.1 * len(np.unique(patients[is_filled])) < is_filled.sum() / 2
    return "is a personal trait" if has_one_each and np.count_nonzero(pairs) > _FEW_VALUES else None


def _restates(cells: Cells, labels: Codes) -> bool:
    """It gives the label away, and is one to one with it or is named as a code is. A unit may differ for each test."""
    is_filled = cells.places != EMPTY
    own, labels = cells.places[is_filled], labels[is_filled]
    if not 1 < len(np.unique(own)) <= len(own) / 2 or len(np.unique(labels)) < 2 or not _decides(own, labels):
        return False
    return not _OF_THE_RESULT.search(cells.name) and (bool(_NAMING.search(cells.name)) or _decides(labels, own))


def _decides(given: Codes, other: Codes) -> bool:
    width = int(other.max()) + 1
    pairs, counts = np.unique(given * width + other, return_counts=True)
    likeliest = np.zeros(int(given.max()) + 1, np.intp)
    np.maximum.at(likeliest, pairs // width, counts)
    # Measured against always guessing the commonest, which is nearly right where one label prevails.
    return bool(len(given) - likeliest.sum() <= (1 - _NEARLY_ALL) * (len(given) - np.bincount(other).max()))
