"""Profiles a source: a glance at each table, then its joins, then one scan of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from vtharness.catalog import privacy
from vtharness.catalog.columns import Setting, described, grain_of
from vtharness.catalog.glances import Glance, glance
from vtharness.catalog.joins import as_link, find_joins
from vtharness.catalog.links import looks_like_id
from vtharness.catalog.patients import find_patient, paths_to, repeating_joins
from vtharness.catalog.probes import Probes
from vtharness.catalog.tallies import Grain, Scan, Tally, Whose, scanned
from vtharness.contracts.errors import VtharnessError
from vtharness.contracts.profile import ColumnProfile, JoinProfile, Patient, Profile, TableProfile
from vtharness.knowledge.facts import InterpretationFacts
from vtharness.knowledge.packs import Library, load_library, merged
from vtharness.sources.engine import Engine

_OF_KEYS = ("id", "code")
_GLANCED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 50_000_000, 2_000, 50_000


def profile(
    engine: Engine,
    library: Library | None = None,
    tables: Collection[str] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Profile:
    """Exact, and so not to be shared. The skills may name the patient, joins and dictionaries."""
    library, probes = library or load_library([]), Probes(engine, sample=None)
    listed = engine.catalog()
    catalog = [table for table in listed if table.columns and (not tables or table.name in tables)]
    unread = {*(tables or (table.name for table in listed))} - {table.name for table in catalog}
    glances, unreadable = {}, {name: _why_unread(engine, name) for name in sorted(unread)}
    most = min(_MOST_ROWS, max(_FEWEST_ROWS, _GLANCED_CELLS // max(sum(len(one.columns) for one in catalog), 1)))
    units = unit_spellings(library)
    for place, table in enumerate(catalog):
        progress(f"Looking at the tables: {5 * place // len(catalog) / 5:.0%} done")
        try:
            glances[table.name] = glance(probes, table, most, units)
        except VtharnessError as error:
            unreadable[table.name] = str(error)
    progress("Measuring joins")
    joins = find_joins(glances, library.sections("Grounding"), probes)
    patient = find_patient(glances, joins, library.patient)
    joins += repeating_joins(glances, joins, patient, probes) if patient else []
    paths = paths_to(patient, joins, glances) if patient else {}
    source = _Source(probes, patient, paths, joins, units, library.listed("dictionaries") - paths.keys())
    found = []
    for place, (name, one) in enumerate(glances.items()):
        progress(f"Scanning the tables: {10 * place // len(glances) / 10:.0%} done")
        try:
            found.append(source.table(one))
        except VtharnessError as error:
            unreadable[name] = str(error)
    return Profile(patient=patient, tables=tuple(found), unreadable=unreadable)


def _why_unread(engine: Engine, name: str) -> str:
    try:
        return "It has no column." if engine.columns(name) is not None else "The source has no such table."
    except VtharnessError as error:
        return str(error)


def unit_spellings(library: Library) -> frozenset[str]:
    units = merged(library.sections("Interpretation"), InterpretationFacts).units
    return frozenset(spelling.casefold() for name, unit in units.items() for spelling in (name, *unit.spellings))


@dataclass
class _Source:
    probes: Probes
    patient: Patient | None
    paths: dict[str, list[JoinProfile]]
    joins: Sequence[JoinProfile]
    units: frozenset[str]
    dictionaries: frozenset[str]

    def __post_init__(self) -> None:
        self._from: dict[str, list[JoinProfile]] = defaultdict(list)
        self._linking: dict[str, set[str]] = defaultdict(set)
        for join in self.joins:
            self._from[join.table].append(join)
            if join.target in self.paths:
                self._linking[join.table].add(join.column)
                self._linking[join.target].add(join.key)
        if self.patient:
            self._linking[self.patient.table].add(self.patient.column)

    def table(self, first: Glance) -> TableProfile:
        name, path = first.table.name, self.paths.get(first.table.name)
        is_sure = path is not None and all(join.basis != "overlap only" or join.keys > 20 for join in path)
        whose = Whose(list(map(as_link, path or ())), self.patient.column) if self.patient and is_sure else None
        coded = {join.column for join in self._from[name] if join.target in self.dictionaries}
        found = table_profile(self.probes, first, whose, self._linking[name], coded, self.units)
        return found.model_copy(
            update={"joins": tuple(self._from[name]), "path": None if path is None else tuple(path)}
        )


def table_profile(
    probes: Probes,
    first: Glance,
    whose: Whose | None,
    linking: Collection[str],
    coded: Collection[str],
    units: Collection[str],
    most: int | None = None,
) -> TableProfile:
    """Without its joins. The columns in `linking` lead to the patient, and those in `coded` to a dictionary."""
    name = first.table.name
    ids = {column for column, one in first.columns.items() if one.kind == "id" or column in linking}
    grains: dict[str, Grain] = {key: "ids" if key in ids else grain_of(one) for key, one in first.columns.items()}
    # A row that was loaded twice has two row numbers.
    serial = (ids & first.keys.keys()) - set(linking) if whose and whose.path else set()
    compared = [column for column in grains if column not in serial]
    empty = Scan(0, 0, 0, dict.fromkeys(grains, Tally()))
    scan = scanned(probes, name, grains, whose, compared, most=most) if first.rows else empty
    columns = []
    for column in first.table.columns:
        tally = scan.tallies[column.name]
        found = described(column, tally, Setting(name, scan.rows, units, column.name in ids))
        is_id = found.kind == "id" or (looks_like_id(column.name) and column.name not in coded)
        is_wordy = privacy.looks_personal(tally, scan.patients)
        personal = is_id or is_wordy or found.kind == "time" or privacy.is_personal(column)
        columns.append(found.model_copy(update={"personal": personal}))
    return TableProfile(
        name=name,
        comment=first.table.comment,
        rows=scan.rows,
        patients=scan.patients if whose else None,
        columns=_with_units(columns),
        keys=tuple(one.name for one in columns if one.distinct == scan.rows > 0 and one.kind in _OF_KEYS),
        duplicates=scan.duplicates,
    )


def _with_units(columns: list[ColumnProfile]) -> tuple[ColumnProfile, ...]:
    """A unit belongs to the numbers that are named like it, or else to the nearest before it."""
    owners: dict[str, str] = {}
    for place, unit in enumerate(columns):
        if unit.is_unit:
            stem = re.sub(r"_?(?:uom|units?).*", "", unit.name)
            numbers = [one.name for one in columns if one.kind == "number"]
            before = [one.name for one in columns[:place] if one.kind == "number"]
            named = [name for name in numbers if stem and name.startswith(stem)]
            owners = dict.fromkeys(named or before[-1:] or numbers[:1], unit.name) | owners
    return tuple(one.model_copy(update={"unit_column": owners.get(one.name)}) for one in columns)
