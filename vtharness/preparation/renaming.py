"""What a table's names are to become: those in its own rows, or those of a dictionary that its rows point to."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from vtharness.catalog.privacy import SMALL
from vtharness.contracts.preparation import Entry
from vtharness.contracts.preparing import Unclear
from vtharness.knowledge.naming import Match
from vtharness.knowledge.terminology import Terminology, is_same_name
from vtharness.preparation import mapping
from vtharness.preparation.layout import Dictionary, Held, Layout
from vtharness.preparation.tables import Tables
from vtharness.report.text import counted


@dataclass
class Renaming:
    fields: dict[str, Any] = field(default_factory=dict)
    """Of the step. With none, no name is to change."""
    notes: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    left_rows: int = 0


class _Item(NamedTuple):
    """A dictionary's row."""

    id: str
    name: str
    specimen: str | None
    category: str | None
    loinc: str | None

    def __str__(self) -> str:
        return f"{self.name} [{self.id}]"


@dataclass(frozen=True)
class Renamer:
    table: str
    tables: Tables
    layout: Layout
    terminology: Terminology

    def in_rows(self, column: str, kind: mapping.Kind) -> Renaming:
        parts = ("unit", "specimen", "loinc") if kind == "measurement" else ()
        tally = self.tables.tally(self.table, [column, *(self.layout.part(self.table, one) for one in parts)])
        seen = {key: rows for key, rows in tally.items() if key[0]}
        if all(key[0].isdigit() for key in seen):
            return Renaming(notes=[f"{self.table}.{column} holds no names, and no dictionary of them is known."])
        found = mapping.map_names((mapping.Local(*key) for key in seen), kind, self.terminology)
        # The skills have the last word on the site's own codes.
        held = {name: one[0] for name, one in self._held(column, seen).items()}
        terms = found.names | (held if kind == "measurement" else {})
        names = {name: term for name, term in terms.items() if name != term}
        left = {name: why for name, why in found.left.items() if name not in held}
        notes = [_suggested(name, names[name]) for name in found.suggested if name not in held]
        fields = {"column": column, "names": names} if names else {}
        return Renaming(fields, notes, left, sum(rows for key, rows in seen.items() if key[0] in left))

    def in_dictionary(self, book: Dictionary, kind: mapping.Kind) -> Renaming:
        """Each entry that is in use is judged by itself, since one name is often that of several tests."""
        items, (rows, matches) = self._items(book), self._judged(book, kind)
        used = sorted(matches, key=lambda item: -rows[item.id])
        terms = {
            item: mapping.term_of(item.name, matches[item], kind, self.terminology)
            for item in used
            if matches[item].targets
        }
        left = {str(item): mapping.why_left(matches[item]) for item in used if item not in terms}
        notes = [
            _suggested(str(item), term)
            for item, term in terms.items()
            if matches[item].basis == "suggested" and term != item.name
        ]
        apart = _set_apart([item for item in items if item not in terms], set(terms.values()))
        apart = apart if kind == "measurement" else {}
        entries = [Entry(id=one.id, name=one.name, term=to) for one, to in (terms | apart).items() if to != one.name]
        if not entries:
            return Renaming(left=left, left_rows=len(left))
        known = sum(rows[key] for key in {item.id for item in terms})
        notes.insert(0, f"The known entries name {known:,} of the {counted(rows.total(), 'row')} of {self.table}.")
        notes += ["An entry that only shares a term's name gets its specimen or id, to be told apart."] * bool(apart)
        fields = {"table": book.table, "column": book.name, "id": book.key, "entries": entries}
        return Renaming(fields, notes, left, len(left))

    def meanings(self, label: str, seen: Iterable[tuple[Any, ...]]) -> Held:
        """What the labels in that column are, by the skills or else by their dictionary."""
        found = defaultdict(set)
        if (book := self.layout.dictionary(self.table)) and book.column == label:
            for item, match in self._judged(book, "measurement")[1].items():
                found[item.id].add(match.target)
        listed: Held = {key: (term, None) for key, (term, *others) in found.items() if term and not others}
        return listed | self._held(label, seen)

    def _held(self, label: str, seen: Iterable[tuple[Any, ...]]) -> Held:
        known = self.layout.held(self.table, self.table, label)
        return {name: known[name.casefold()] for name, *_ in seen if name and name.casefold() in known}

    def _items(self, book: Dictionary) -> list[_Item]:
        beside = (self.layout.part(book.table, one) for one in ("specimen", "category", "loinc"))
        rows = self.tables.tally(book.table, [book.key, book.name, *beside])
        return [_Item(*cells) for cells in rows if all(cells[:2])]

    def _judged(self, book: Dictionary, kind: mapping.Kind) -> tuple[Counter[str], dict[_Item, Match]]:
        """The rows of each id, and a match for each entry that has any."""
        rows, beside = Counter[str](), defaultdict(list)
        columns = [book.column, *(self.layout.part(self.table, one) for one in ("unit", "specimen"))]
        for (key, *cells), count in self.tables.tally(self.table, columns).items():
            rows[key] += count
            beside[key].append(cells)
        self._check_shared(book, len(rows))
        by_id = self.layout.held(self.table, self.table, book.column)
        by_name = self.layout.held(self.table, book.table, book.name)
        recorded = replace(self.tables, steps=()).tally(book.table, [book.key, book.name])
        matches = {}
        for item in (item for item in self._items(book) if item.id in rows):
            held = by_id.get(item.id.casefold()) or by_name.get(item.name.casefold())
            if held and kind == "measurement":
                matches[item] = Match((held[0],), "curated", "The skills list it.")
            elif (item.id, item.name) not in recorded and item.name in self.terminology.measurements:
                matches[item] = Match((item.name,), "curated", "A step maps it.")
            else:
                contexts = [
                    mapping.Local(item.name, unit, _joined(specimen or item.specimen, item.category), item.loinc)
                    for unit, specimen in beside[item.id]
                ]
                # A row with no unit neither confirms nor contradicts those that have one.
                telling = [one for one in contexts if one.unit] or contexts
                matches[item] = mapping.agreed(telling, kind, self.terminology)
        return rows, matches

    def _check_shared(self, book: Dictionary, ids: int) -> None:
        """Whatever they are called, ids that no two patients share are not written into a skill."""
        if ids < SMALL or not (patient := self.layout.part(self.table, "patient")):
            return
        pairs, patients = (self.tables.distinct(self.table, one) for one in ([book.column, patient], [patient]))
        if pairs == ids and patients >= SMALL:
            raise Unclear(
                f"No two patients share a {book.column}, so {book.table} is no dictionary. To map its names, give "
                "them with --step."
            )


def _set_apart(items: list[_Item], terms: set[str]) -> dict[_Item, str]:
    """Studies find a term in any letter case, so a urine "Glucose" would pass for "glucose"."""
    alike = (item for item in items if any(is_same_name(item.name, term) for term in terms))
    return {item: f"{item.name} ({item.specimen or item.id})" for item in alike}


def _joined(*words: str | None) -> str | None:
    return ", ".join(filter(None, words)) or None


def _suggested(name: str, term: str) -> str:
    return f'Suggested, not curated: "{name}" is {term}.'
