"""Caliper matching without replacement, closest pairs first. Patients with one score share its matches equally."""

import heapq
from collections.abc import Iterator

import numpy as np

from vtharness.estimation.inputs import Flags, Floats, Ints


def match(scores: Floats, treated: Flags, caliper: float, ratio: int) -> tuple[Floats, Ints]:
    """Each patient's weight and matched set. A set's comparators weigh as much as its treated patients."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A node is the patients of one arm with one score. Nodes are in the order of their scores.
    levels, level = np.unique(scores, return_inverse=True)
    keys, node, size = np.unique(2 * level + treated, return_inverse=True, return_counts=True)
    score, is_treated = levels[keys // 2], keys % 2 == 1
    width = caliper * float(scores.std(ddof=1))

    free, rounds = size, []
    for _ in range(ratio):
        pairs = np.array(list(_closest_first(score, is_treated, free, width)), dtype=np.int64).reshape(-1, 3)
        rounds.append(pairs)
        if not len(pairs):
            break
        # Only a treated patient who found a comparator looks for another.
        used = (np.bincount(pairs[:, side], pairs[:, 2], len(keys)).astype(np.int64) for side in (0, 1))
        free = np.where(is_treated, next(used), free - next(used))

    ours, theirs, count = np.concatenate(rounds).T
    matched = np.bincount(rounds[0][:, 0], rounds[0][:, 2], len(keys))
    share = count * matched[ours] / np.bincount(ours, count, len(keys))[ours]
    weight = ((matched + np.bincount(theirs, share, len(keys))) / size)[node]
    _, component = connected_components(coo_array((count, (ours, theirs)), shape=(len(keys),) * 2), directed=False)
    group = np.full(len(scores), -1)
    group[weight > 0] = np.unique(component[node][weight > 0], return_inverse=True)[1]
    return weight, group


def _closest_first(score: Floats, is_treated: Flags, free: Ints, width: float) -> Iterator[tuple[int, int, int]]:
    """The treated node, the comparator node and how many pairs they make. The closest two are always neighbours."""
    present = np.flatnonzero(free)
    nodes, at, arm, left = (values.tolist() for values in (present, score[present], is_treated[present], free[present]))
    before, after = list(range(-1, len(nodes) - 1)), list(range(1, len(nodes) + 1))
    queue: list[tuple[float, int, int]] = []

    def offer(low: int, high: int) -> None:
        if low >= 0 and high < len(nodes) and arm[low] != arm[high] and at[high] - at[low] <= width:
            heapq.heappush(queue, (at[high] - at[low], low, high))

    for low in range(len(nodes) - 1):
        offer(low, low + 1)
    while queue:
        _, low, high = heapq.heappop(queue)
        count = min(left[low], left[high])
        if not count:
            continue
        yield (nodes[low], nodes[high], count) if arm[low] else (nodes[high], nodes[low], count)
        left[low] -= count
        left[high] -= count
        low, high = low if left[low] else before[low], high if left[high] else after[high]
        if low >= 0:
            after[low] = high
        if high < len(nodes):
            before[high] = low
        offer(low, high)
