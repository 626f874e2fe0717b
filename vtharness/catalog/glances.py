"""A first look at a table. Its first rows suggest what to measure, and no figure comes from them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from vtharness.catalog.columns import Setting, described
from vtharness.catalog.links import ROWS_PER_KEY
from vtharness.catalog.probes import Probes
from vtharness.catalog.tallies import Count, Tally
from vtharness.contracts.profile import ColumnProfile
from vtharness.sources.engine import Table

_TRIED = 200


@dataclass(frozen=True)
class Glance:
    table: Table
    rows: int
    is_whole: bool
    columns: Mapping[str, ColumnProfile]
    samples: Mapping[str, list[str]]
    """Some distinct values of each column that could be joined."""
    keys: Mapping[str, pa.Array]
    """The values of each of those that is nearly unique."""


def glance(probes: Probes, table: Table, most: int, units: Collection[str]) -> Glance:
    rows = probes.first_rows(table.name, [one.name for one in table.columns], most)
    declared = {*table.keys, *(name for name, _, _ in table.references)}
    columns, samples, keys = {}, {}, {}
    for column in table.columns:
        cells, counts = pc.value_counts(rows[column.name].cast(pa.string()).drop_null()).flatten()
        tried = pa.array(range(0, len(cells), len(cells) // _TRIED + 1), pa.int64())
        values = list(map(Count, cells.take(tried).to_pylist(), counts.take(tried).to_pylist()))
        filled = len(rows) - rows[column.name].null_count
        found = described(column, Tally(values, len(cells), filled), Setting(table.name, len(rows), units))
        columns[column.name] = found
        is_token = not any(" " in one.text for one in values) and not found.separator
        is_whole_number = found.kind == "number" and bool(found.numbers and found.numbers.whole)
        if column.name in declared or found.kind in ("id", "code") or is_whole_number or (found.values and is_token):
            samples[column.name] = [one.text.removesuffix(".0") for one in values]
            if filled >= 0.9 * len(rows) and filled <= ROWS_PER_KEY["same name"] * len(cells):
                keys[column.name] = pc.replace_substring_regex(cells, r"\.0$", "")
    return Glance(table, len(rows), len(rows) < most, columns, samples, keys)
