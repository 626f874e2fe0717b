"""Which table each column points to: the profile's joins, and those that the names suggest and the values bear out."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from vtharness.catalog.probes import rows_of
from vtharness.onboarding.draft.source import Cell, Source, Table
from vtharness.onboarding.draft.words import divided, squeezed

_ENOUGH, _MOST, _ALL = 0.5, 0.7, 0.99
_LARGE = 100
_MOST_TRIED = 6


@dataclass(frozen=True)
class Link:
    cell: Cell
    key: Cell
    overlap: float
    only: tuple[Cell, str] | None = None
    """In a table of several systems' ids or codes, the rows of one."""


def copies(source: Source) -> dict[str, str]:
    """Tables whose rows another with the same columns has too, each with that one."""
    alike = defaultdict(list)
    for table in source.tables.values():
        alike[frozenset(one.name for one in table.profile.columns)].append(table)
    found = {}
    for tables in alike.values():
        names = [one.name for one in tables]
        first, *others = sorted(
            tables,
            key=lambda one: (one.says("copy"), any(one.name.startswith(f"{name}_") for name in names), -one.rows),
        )
        for other in others:
            # Tables that only share a layout number their own rows alike, so more than an id must agree.
            cells = [one for one in other.cells if one.filled == 1 and first.cell(one.name)][:3]
            fields = {slot: one.ref for slot, one in zip(("encounter", "code", "name"), cells, strict=False)}
            is_measured = other.rows >= _LARGE or other.says("copy") or other.name.startswith(first.name)
            if fields and is_measured:
                if source.probes.found_in(rows_of(other.name, fields), rows_of(first.name, fields)).share >= _MOST:
                    found[other.name] = first.name
    return found


def is_own_number(cell: Cell) -> bool:
    """Such as `id` and `row_id`, which each table has for itself."""
    return (
        bool(cell.tags)
        and cell.tags <= {"id", "row", "value", "limit"}
        and len(divided(cell.name)) <= 2
        and (cell.has("row") or len(divided(cell.name)) == 1)
    )


class Joins:
    def __init__(self, source: Source, tables: dict[str, Table]) -> None:
        self._source, self._tables = source, tables
        self._by_name: dict[str, list[Cell]] = defaultdict(list)
        for table in tables.values():
            for key in table.cells:
                # A dictionary may list a code once for each place in its hierarchy.
                is_code = key.has("code") and (key.profile.distinct or 0) >= 0.8 * table.rows
                if key in table.keys or is_code:
                    for name in _names_for(table, key):
                        self._by_name[name].append(key)
        self._hinted = _hinted(tables)
        self._general = [table.keys[0] for table in tables.values() if _lists_all_codes(table)]
        self.of = cache(self._of)

    def pointing_at(self, key: Cell) -> int:
        """How many other tables have a column that is named for it."""
        names = _names_for(self._tables[key.table], key)
        others = (table for table in self._tables.values() if table.name != key.table)
        return sum(any(squeezed(cell.name) in names for cell in table.cells) for table in others)

    def _of(self, cell: Cell) -> list[Link]:
        """The likeliest first."""
        if is_own_number(cell) or cell.is_moment or cell.profile.kind == "text":
            return []
        table = self._tables[cell.table]
        measured = {
            key: join
            for join in table.profile.joins
            if join.column == cell.name and join.target in self._tables and join.fan_out < 1.2
            # Serial numbers overlap with any others.
            if join.basis != "overlap only" or not cell.profile.numbers
            if (key := self._tables[join.target].cell(join.key))
        }
        named = [key for key in self._named(cell) if key.table != cell.table]
        named.sort(key=lambda key: (key is not self._tables[key.table].cells[0], -self._tables[key.table].rows))
        links = [
            Link(
                cell,
                key,
                measured[key].overlap if key in measured else self._source.overlap(cell, key),
                self._part(cell, key),
            )
            for key in dict.fromkeys([*measured, *named[:_MOST_TRIED]])
        ]

        if not any(link.overlap >= _ENOUGH for link in links):
            own = squeezed(cell.name)
            hinted = self._hinted.get(own) or self._hinted.get(own.removesuffix("id"), [])
            keys = (key for key in hinted[:_MOST_TRIED] + self._general * cell.has("code") if key.table != cell.table)
            tried = (Link(cell, key, self._source.overlap(cell, key), self._part(cell, key)) for key in keys)
            links = [link for link in tried if link.overlap >= (_ENOUGH if link.key in hinted else _ALL)]

        def rank(link: Link) -> tuple[bool, float, bool, int]:
            target = self._tables[link.key.table]
            is_declared = link.key in measured and measured[link.key].basis == "declared"
            return not is_declared, -round(link.overlap, 2), target.tags.isdisjoint(cell.tags - {"id"}), -target.rows

        return sorted((link for link in links if link.overlap >= _ENOUGH), key=rank)

    def _part(self, cell: Cell, key: Cell) -> tuple[Cell, str] | None:
        """A dictionary of both drugs and tests may give one code to each, and say which table it is for."""
        listing, own = self._tables[key.table], squeezed(str(cell))
        marks = (one for one in listing.cells if one.has_at_most(12) and one.filled == 1 and key not in listing.keys)
        parts = [(one, each.text) for one in marks for each in one.profile.values if squeezed(each.text) in own]
        return next((part for part in parts if len(part[1]) > 2), None)

    def _named(self, cell: Cell) -> list[Cell]:
        """Keys that its name, the end of its name or its comment names."""
        words = divided(cell.name)
        endings = ["".join(words[start:]) for start in range(max(len(words) - 1, 1))]
        endings += [re.sub("sid$", "id", ending) for ending in endings]
        stated = [
            key
            for table, name in re.findall(r"(\w+)\.(\w+)", cell.comment.casefold())
            if table in self._tables and (key := self._tables[table].cell(name)) and key in self._tables[table].keys
        ]
        named = next((self._by_name[ending] for ending in endings if ending in self._by_name), [])
        return stated + named


def _lists_all_codes(table: Table) -> bool:
    """Its name says that it has codes, and not of what."""
    is_plain = table.has("code") and table.tags <= {"code", "value", "type", "limit", "name"}
    return is_plain and bool(table.keys) and any(cell.has("name") for cell in table.cells)


def _hinted(tables: dict[str, Table]) -> dict[str, list[Cell]]:
    """By the name of a column, the dictionaries that may be its own. They are tried only where nothing else fits."""
    found = defaultdict(list)
    for table in (one for one in tables.values() if one.keys and not any(cell.is_moment for cell in one.cells)):
        key, words = table.keys[0], table.keys[0].name.split("_")
        # A short list's key may have a longer name: member_sex_c for sex_c.
        names = {"".join(words[start:]) for start in range(1, len(words) - 1) if table.rows <= _LARGE}
        # A dictionary of all codes may have a column that says which column each is for.
        subjects = (one for one in table.cells if one.has("name", "type") and one.profile.distinct < table.rows)
        names |= {squeezed(value.text) for one in subjects for value in one.profile.values}
        for name in names:
            found[name].append(key)
    return found


def _names_for(table: Table, key: Cell) -> set[str]:
    own, stem = squeezed(key.name), squeezed(table.name.rpartition(".")[2]).removesuffix("s")
    if key.has("row") and is_own_number(key):
        return set()
    return {stem, stem + own, f"{stem}id"} if is_own_number(key) or own == "code" else {own}
