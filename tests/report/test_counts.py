"""Against a reader who knows the method: of all the truths that give one page, none fixes a small count."""

from collections import defaultdict
from itertools import combinations, product

import pytest

from vtharness.report.page.counts import Count, Guard

GUARD = Guard()


def fixed(cases):
    """`cases` pairs what is shown with the sizes of some groups. Gives what is shown where a small size is certain."""
    possible = defaultdict(lambda: defaultdict(set))
    for shown, sizes in cases:
        for place, size in enumerate(sizes):
            possible[shown][place].add(size)
    return [
        (shown, sizes)
        for shown, groups in possible.items()
        for sizes in groups.values()
        if len(sizes) == 1 and 1 <= min(sizes) <= 10
    ]


def holds(shown, count):
    return shown.low <= count <= shown.high


@pytest.mark.parametrize("last", ["show", "band"])
@pytest.mark.parametrize("whole", [11, 12, 21, 22, 23, 32, 33, 34, 45, 56])
def test_no_difference_of_two_counts_and_their_whole_is_fixed(whole, last):
    def case(first, second):
        ladder = GUARD.ladder(Count.of(whole))
        shown = (ladder.show(first), getattr(ladder, last)(second))
        assert holds(shown[0], first) and holds(shown[1], second)
        return shown, [abs(a - b) for a, b in combinations((0, first, second, whole), 2)]

    assert fixed(case(*pair) for pair in product(range(whole + 1), repeat=2)) == []


@pytest.mark.parametrize("low", [1, 11, 21, 22, 35])
def test_a_part_does_not_narrow_a_whole_that_is_a_range(low):
    whole = Count(low, low + 9)
    cases = [(GUARD.part(part, whole), size, part) for size in range(low, low + 10) for part in range(size + 1)]
    assert all(holds(shown, part) for shown, _, part in cases)
    assert fixed((shown, (size, part, size - part)) for shown, size, part in cases) == []


def test_no_cell_of_a_table_with_known_margins_is_fixed():
    margins = [0, 11, 12, 22, 25, 36, 48, 59, 70]
    for row, column in product(margins, repeat=2):
        cases = []
        for count in range(max(0, row + column - 70), min(row, column) + 1):
            shown = GUARD.cell(count, Count.of(row), Count.of(column), Count.of(70))
            assert holds(shown, count)
            cases.append((shown, (count, row - count, column - count, 70 - row - column + count)))
        assert fixed(cases) == []


def test_hiding_small_counts_alone_would_fail_these_checks():
    assert fixed(((part if part > 10 else None), (part, 40 - part)) for part in range(41))


def test_counts_that_are_far_apart_stay_exact():
    ladder = GUARD.ladder()
    assert [str(ladder.show(count)) for count in (1_200, 1_203, 1_211, 0, 7)] == [
        "1,200",
        "1,201–1,210",
        "1,211",
        "0",
        "1–10",
    ]


def test_counts_in_sentences_become_orders_of_magnitude():
    text = "Heparin 5000 units (1,090 rows, 1 patient), and 0 patients"
    assert GUARD.in_text(text) == "Heparin 5000 units (hundreds of rows, up to 20 patients), and 0 patients"
    assert Guard(hides=False).in_text(text) == text
